#include "drive/growth.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"

/* The site's index plus one, or 0 if the host is out of memory. */
static uint32_t site_number(growth_watch *watch, const char *what, unsigned kind, uint32_t stack)
{
    const uint64_t key = stacks_site(&watch->blocks->stacks, stack) + kind + 1;
    const uint32_t known = number_map_get(&watch->known_sites, key);
    if (known != 0)
        return known;
    watch->has_failed |=
        !ARRAY_PUSH(&watch->sites, (site_tally){.key = key, .what = what, .stack = stack}) ||
        !number_map_put(&watch->known_sites, key, (uint32_t)watch->sites.count);
    return watch->has_failed ? 0 : (uint32_t)watch->sites.count;
}

static void note_object(void *context, const emu16_object_event *event)
{
    growth_watch *watch = context;
    if (event->change == EMU16_OBJECT_CREATED && event->kind != EMU16_OBJECT_INTERNAL)
        watch->objects[event->id] = (watched_object){
            ++watch->object_serial, regions_stack(watch->blocks, true), event->kind};
    else if (event->change == EMU16_OBJECT_DESTROYED)
        watch->objects[event->id].serial = 0;
}

emu16_status growth_start(growth_watch *watch)
{
    watch->observer = (emu16_observer){.object = note_object, .context = watch};
    watch->objects = calloc(EMU16_OBJECT_IDS, sizeof *watch->objects);
    emu16 *m = watch->blocks->m;
    return watch->objects != NULL ? emu16_add_observer(m, &watch->observer)
                                  : error_no_memory(machine_error(m));
}

void growth_end(growth_watch *watch)
{
    emu16_remove_observer(watch->blocks->m, &watch->observer);
    free(watch->sites.items);
    free(watch->known_sites.entries);
    free(watch->objects);
}

void growth_reset(growth_watch *watch)
{
    free(watch->known_sites.entries);
    watch->known_sites = (number_map){0};
    watch->sites.count = watch->measures = 0;
    memset(watch->objects, 0, EMU16_OBJECT_IDS * sizeof *watch->objects);
}

/*
 * Counts a block or an object. Wrapper functions put many callers at one site. The caller to blame
 * is that of what has lasted longest, of all that the repeats have made. So `serial` counts from
 * the end of the first round, and is 0 for anything older.
 */
static void add_to_site(growth_watch *watch, const char *what, unsigned kind, uint32_t stack,
                        uint32_t serial, uint32_t bytes)
{
    const uint32_t number = site_number(watch, what, kind, stack);
    if (number == 0)
        return;
    site_tally *site = &watch->sites.items[number - 1];
    site->count++;
    site->bytes += bytes;
    if (serial != 0 && (site->serial == 0 || serial < site->serial)) {
        site->serial = serial;
        site->stack = stack;
    }
}

unsigned growth_measure(growth_watch *watch)
{
    static const char *const names[LEVEL_COUNT] = {"global block", "local block", "heap block",
                                                   "pool block"};
    /* The first measure comes before any round. */
    if (watch->measures++ < 2) {
        watch->first_round_block = watch->blocks->state->serial;
        watch->first_round_object = watch->object_serial;
    }
    for (size_t i = 0; i < watch->sites.count; i++) {
        site_tally *site = &watch->sites.items[i];
        site->old_count = site->count;
        site->old_bytes = site->bytes;
        site->count = site->bytes = site->serial = 0;
    }
    for (size_t id = 0; id < EMU16_OBJECT_IDS; id++) {
        const watched_object *made = &watch->objects[id];
        if (made->serial != 0)
            add_to_site(watch, emu16_object_kind_name(made->kind), LEVEL_COUNT + made->kind,
                        made->stack, excess(made->serial, watch->first_round_object), 0);
    }
    for (region_level level = 0; level < LEVEL_COUNT; level++) {
        CATALOG_EACH (r, &watch->blocks->catalog, level, 0, UINT32_MAX) {
            if (r->state == REGION_LIVE &&
                !(r->flags & (REGION_ARENA | REGION_PERMANENT | REGION_SELECTOR)))
                add_to_site(watch, names[level], level, r->allocated,
                            excess(r->serial, watch->first_round_block), r->size);
        }
    }
    unsigned most = 0;
    for (size_t i = 0; i < watch->sites.count; i++) {
        site_tally *site = &watch->sites.items[i];
        site->rises =
            site->count > site->old_count || site->bytes > site->old_bytes ? site->rises + 1 : 0;
        most = larger(most, site->rises);
    }
    return most;
}

void growth_describe(const growth_watch *watch, const site_tally *site, emu16_growth *growth)
{
    *growth = (emu16_growth){.what = site->what,
                             .count = excess(site->count, site->old_count),
                             .bytes = excess(site->bytes, site->old_bytes)};
    stacks_get(&watch->blocks->stacks, site->stack, &growth->site);
}

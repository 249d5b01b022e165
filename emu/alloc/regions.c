#include "alloc/regions.h"

#include <stdio.h>

#include "alloc/swapped.h"
#include "decode/opcodes.h"

const region *regions_innermost(const tracker *t, emu16_far pointer)
{
    const region *r = NULL;
    for (region_level level = LEVEL_COUNT; t != NULL && r == NULL && level-- > 0;)
        r = catalog_at(&t->catalog, level, location_of(t, pointer));
    return r != NULL && !(r->flags & REGION_ARENA) ? r : NULL;
}

const region *regions_named(const tracker *t, region_level level, emu16_far pointer)
{
    const location at = location_of(t, pointer);
    const region *r = catalog_live_at(&t->catalog, level, at);
    return r != NULL && r->start == at ? r : NULL;
}

/* Searches of the catalog are most of the tracker's time, so empty levels are passed over. */
static bool is_in_use(const tracker *t, unsigned level)
{
    return level == LEVEL_LOCAL ? t->space->selector_bits != 0
                                : level != LEVEL_POOL || t->users.count != 0;
}

const region *regions_parent(const tracker *t, region_level level, location at)
{
    const region *r = NULL;
    while (r == NULL && level-- > 0)
        r = is_in_use(t, level) ? catalog_live_at(&t->catalog, level, at) : NULL;
    return r;
}

emu16_label regions_describe(const tracker *t, const region *r)
{
    const char *kind = r->flags & REGION_ROOT     ? t->space->program_block_name
                       : r->level == LEVEL_SYSTEM ? t->space->block_name
                       : r->level == LEVEL_LOCAL  ? "local block"
                                                  : "block";
    emu16_label name;
    if (r->flags & REGION_SELECTOR)
        snprintf(name.text, sizeof name.text, "selector %04X", emu16_segment_of(r->pointer));
    else if (r->flags & REGION_SWAPPED)
        snprintf(name.text, sizeof name.text, "%u-byte swapped-out block with handle %u", r->size,
                 r->handle);
    else if ((r->flags & REGION_XMS) && r->handle == 0)
        snprintf(name.text, sizeof name.text, "HMA");
    else if (r->flags & (REGION_EMS | REGION_XMS))
        snprintf(name.text, sizeof name.text, "%u-byte %s block with handle %u", r->size,
                 r->flags & REGION_EMS ? "EMS" : "XMS", r->handle);
    else
        snprintf(name.text, sizeof name.text, "%u-byte %s at %04X:%04X", r->size, kind,
                 emu16_segment_of(r->pointer), emu16_offset_of(r->pointer));
    return name;
}

uint32_t regions_stack(tracker *t, bool is_in_service)
{
    if (!machine_tracks_calls(t->m))
        return 0;
    emu16_far frames[EMU16_MAX_FRAMES];
    const size_t count = emu16_backtrace(t->m, frames, COUNT_OF(frames));
    const emu16_far previous = emu16_far_add(frames[0], -2);
    const uint8_t *code = is_in_service ? machine_view(t->m, previous, 1) : NULL;
    if (code != NULL && *code == OPCODE_INT)
        frames[0] = previous;
    return stacks_add(&t->stacks, t->m, frames, count);
}

static emu16_block_place place_of(const tracker *t, const region *r)
{
    emu16_block_place place = {.pointer = r->pointer, .size = r->room};
    (void)t->space->resolve(t->m, r->start, 1, &place.address);
    return place;
}

void regions_publish(tracker *t, emu16_block_event event, block_news news)
{
    const region *old = news.old;
    const region *r = news.block;
    if (r != NULL && event.change != EMU16_BLOCK_BAD_FREE) {
        event.source = (emu16_block_source)r->level;
        event.place = event.place.pointer != 0 ? event.place : place_of(t, r);
        event.handle = r->handle;
        event.requested = event.requested != 0 ? event.requested : r->size;
        event.is_for_heap |= (r->flags & REGION_ARENA) != 0;
    }
    if (old != NULL) {
        event.old_place = event.old_place.pointer != 0 ? event.old_place : place_of(t, old);
        event.old_requested = old->size;
    }
    t->news = news;

    machine_publish_block(t->m, &event);
}

static void count_arena(tracker *t, const region *r, uint32_t old_room, uint32_t room)
{
    if (r->level == LEVEL_SYSTEM && (r->flags & REGION_ARENA))
        tracker_edit(t)->arena_bytes += room - old_room;
}

static void mark_dead(tracker *t, const region *r, region_state state, uint32_t stack)
{
    if (r->state == REGION_LIVE)
        count_arena(t, r, r->room, 0);
    if (r->state == REGION_LIVE && (r->flags & REGION_SWAPPED))
        swapped_discard(t, r);
    region *dead = catalog_edit(&t->catalog, r);
    dead->state = (uint8_t)state;
    dead->freed = stack;
}

static void end_unasked(tracker *t, const region *r, region_state state, uint32_t stack,
                        emu16_block_cause cause)
{
    mark_dead(t, r, state, stack);
    regions_publish(t, (emu16_block_event){.change = EMU16_BLOCK_FREED, .cause = cause},
                    (block_news){.block = r, .stack = stack});
}

/* A dead block keeps what is left of it, so that a later use of that part is still explained. */
static void forget_level(tracker *t, region_level level, location start, location end)
{
    const region *r;
    while ((r = catalog_before(&t->catalog, level, end - 1)) != NULL &&
           r->start + r->extent > start) {
        const location its_end = r->start + r->extent;
        if (r->state == REGION_LIVE) {
            end_unasked(t, r, REGION_FREED, 0, EMU16_CAUSE_OTHER);
        } else if (its_end > end) {
            region *kept = catalog_edit(&t->catalog, r);
            kept->start = end;
            kept->extent = its_end - end;
            continue;
        } else if (r->start < start) {
            catalog_edit(&t->catalog, r)->extent = start - r->start;
            break;
        }
        const bool is_last = r->start <= start;
        catalog_remove(&t->catalog, r);
        if (is_last)
            break;
    }
}

/* Drops all that lies in a range, from one level on. */
static void forget(tracker *t, region_level level, location start, uint32_t extent)
{
    for (; level < LEVEL_COUNT; level++) {
        if (is_in_use(t, level))
            forget_level(t, level, start, start + extent);
    }
}

static uint32_t extent_for(const tracker *t, const region *r)
{
    const uint32_t granule = r->level == LEVEL_SYSTEM ? t->space->block_granule : 1;
    return (larger(r->room, 1) + granule - 1) / granule * granule;
}

const region *regions_add(tracker *t, region fresh)
{
    if (!(fresh.flags & (REGION_EMS | REGION_XMS | REGION_SWAPPED)))
        fresh.start = location_of(t, fresh.pointer);
    fresh.extent = extent_for(t, &fresh);
    fresh.serial = fresh.serial != 0 ? fresh.serial : ++tracker_edit(t)->serial;
    forget(t, fresh.level, fresh.start, fresh.extent);
    const region *r = catalog_insert(&t->catalog, &fresh);
    if (r != NULL)
        count_arena(t, r, 0, r->room);
    else
        tracker_edit(t)->is_full = true;
    return r;
}

static void end_inside(tracker *t, const region *outer, location start, location end,
                       uint32_t stack, emu16_block_cause cause)
{
    const region_state state = outer->state != REGION_LIVE ? outer->state : REGION_FREED;
    for (region_level level = outer->level + 1; level < LEVEL_COUNT; level++) {
        if (!is_in_use(t, level))
            continue;
        CATALOG_EACH (r, &t->catalog, level, start, end) {
            if (r->state == REGION_LIVE)
                end_unasked(t, r, state, stack, cause);
        }
    }
}

void regions_resize(tracker *t, const region *r, uint32_t size, uint32_t room)
{
    const region old = *r;
    region *changed = catalog_edit(&t->catalog, r);
    count_arena(t, r, old.room, room);
    changed->size = size;
    changed->room = room;
    const uint32_t extent = extent_for(t, r);
    if (extent > old.extent)
        forget(t, r->level, r->start + old.extent, extent - old.extent);
    changed->extent = extent;
    if (room < old.room)
        end_inside(t, r, r->start + room, r->start + old.room, 0, EMU16_CAUSE_ENCLOSING);
}

void regions_end(tracker *t, const region *r, region_state state, uint32_t stack,
                 emu16_block_cause cause)
{
    mark_dead(t, r, state, stack);
    end_inside(t, r, r->start, r->start + r->extent, stack,
               state == REGION_ENDED ? cause : EMU16_CAUSE_ENCLOSING);
    if (t->pieces != NULL && r->level == LEVEL_SYSTEM && (r->flags & REGION_ARENA)) {
        const location swapped = swapped_location(emu16_segment_of(r->pointer), 0);
        end_inside(t, r, swapped, swapped + SWAPPED_HANDLES, stack,
                   state == REGION_ENDED ? cause : EMU16_CAUSE_ENCLOSING);
    }
}

const region *regions_move(tracker *t, const region *r, emu16_far to, uint32_t room, uint32_t stack)
{
    region moved = *r;
    moved.pointer = to;
    moved.room = room;
    regions_end(t, r, REGION_MOVED, stack, EMU16_CAUSE_COMPACTION);
    return regions_add(t, moved);
}

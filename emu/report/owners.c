#include "report/owners.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SELECTOR_REACH 0x10000U
#define EARLIER_OWNER "(at start-up)"
#define OTHER_OWNERS "(others)"

static size_t share_of(owners *all, const char *owner, emu16_object_kind kind)
{
    for (size_t i = 0; i < all->share_count; i++) {
        if (all->shares[i].kind == kind && strcmp(all->shares[i].owner, owner) == 0)
            return i;
    }
    /* The last two are kept for all other selectors and all other objects. */
    if (all->share_count >= OWNERS_MAX_SHARES - 2 && strcmp(owner, OTHER_OWNERS) != 0)
        return share_of(all, OTHER_OWNERS,
                        kind == EMU16_OBJECT_SELECTOR ? kind : EMU16_OBJECT_INTERNAL);
    owners_share *added = &all->shares[all->share_count];
    (void)snprintf(added->owner, sizeof added->owner, "%s", owner);
    added->kind = kind;
    return all->share_count++;
}

static void count(owners *all, size_t share, int change)
{
    all->counts[share] = (uint16_t)(all->counts[share] + change);
    *(all->shares[share].kind == EMU16_OBJECT_SELECTOR ? &all->selectors : &all->objects) +=
        (uint32_t)change;
}

static bool count_segment(void *context, const emu16_segment *segment)
{
    owners *all = context;
    const size_t share = share_of(all, segment->owner_name, EMU16_OBJECT_SELECTOR);
    count(all, share, segment->selectors);
    /* Without the entry, the owner's next block costs another walk. */
    if (segment->owner != 0)
        (void)number_map_put(&all->selector_shares, segment->owner, (uint32_t)share + 1);
    return true;
}

void owners_update(owners *all, emu16 *m)
{
    if (!all->is_stale && all->selectors == emu16_selector_count(m))
        return;
    for (size_t i = 0; i < all->share_count; i++) {
        if (all->shares[i].kind == EMU16_OBJECT_SELECTOR)
            count(all, i, -all->counts[i]);
    }
    owners_free(all);
    (void)emu16_each_segment(m, count_segment, all);
    all->is_stale = false;
}

/* A selector without memory is an object too, but it is counted only as a selector. */
static bool is_counted(emu16_object_kind kind)
{
    return kind != EMU16_OBJECT_SELECTOR && kind != EMU16_OBJECT_ALIAS;
}

void owners_start(owners *all, emu16 *m)
{
    owners_update(all, m);
    for (emu16_object_kind kind = 0; kind < EMU16_OBJECT_INTERNAL; kind++) {
        const unsigned objects = emu16_object_count(m, EMU16_OBJECTS_OF(kind));
        if (objects != 0 && is_counted(kind))
            count(all, share_of(all, EARLIER_OWNER, kind), (int)objects);
    }
}

void owners_note_block(owners *all, const emu16_block_event *event)
{
    if (event->source != EMU16_FROM_SYSTEM || event->change == EMU16_BLOCK_MOVED ||
        event->change > EMU16_BLOCK_FREED)
        return;
    const uint32_t known = number_map_get(&all->selector_shares, event->owner);
    const int selectors = (int)((event->place.size + SELECTOR_REACH - 1) / SELECTOR_REACH);
    const bool is_plain = known != 0 && selectors != 0 && !all->is_stale &&
                          event->cause == EMU16_CAUSE_REQUEST &&
                          event->segment_kind == EMU16_SEGMENT_BLOCK;
    if (is_plain && event->change == EMU16_BLOCK_ALLOCATED)
        count(all, known - 1, selectors);
    else if (is_plain && event->change == EMU16_BLOCK_FREED)
        count(all, known - 1, -selectors);
    else
        all->is_stale = true;
}

bool owners_note_object(owners *all, emu16 *m, const emu16_object_event *event)
{
    if (!is_counted(event->kind) || event->change > EMU16_OBJECT_DESTROYED)
        return false;
    uint8_t *number = &all->object_shares[event->id];
    if (event->change == EMU16_OBJECT_DESTROYED) {
        count(all, *number != 0 ? *number - 1U : share_of(all, EARLIER_OWNER, event->kind), -1);
        *number = 0;
        return true;
    }
    owners_update(all, m);
    const uint32_t known = number_map_get(&all->selector_shares, event->owner);
    const char *owner = known != 0 ? all->shares[known - 1].owner : "(host)";
    const bool is_other = strcmp(owner, OTHER_OWNERS) == 0;
    char name[sizeof all->shares->owner];
    (void)snprintf(name, sizeof name, "%s", owner);
    *number = (uint8_t)(share_of(all, name, is_other ? EMU16_OBJECT_INTERNAL : event->kind) + 1);
    count(all, *number - 1U, 1);
    return true;
}

const char *owners_kind_name(const owners_share *share)
{
    return share->kind == EMU16_OBJECT_SELECTOR   ? "selector"
           : share->kind == EMU16_OBJECT_INTERNAL ? "object"
                                                  : emu16_object_kind_name(share->kind);
}

void owners_free(owners *all)
{
    free(all->selector_shares.entries);
    all->selector_shares = (number_map){0};
}

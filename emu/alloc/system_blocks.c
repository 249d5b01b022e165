/* What the events of DOS and KERNEL mean for the catalog. */
#include "alloc/regions.h"

#include "base/bytes.h"

static bool is_asked_for(const emu16_block_event *event)
{
    return event->source == EMU16_FROM_LOCAL_HEAP ||
           (event->segment_kind == EMU16_SEGMENT_BLOCK && event->cause != EMU16_CAUSE_OTHER);
}

static uint32_t size_of(const emu16_block_event *event)
{
    return is_asked_for(event) ? smaller(event->requested, event->place.size) : event->place.size;
}

static uint16_t flags_for(tracker *t, const emu16_block_event *event)
{
    if (event->source == EMU16_FROM_SYSTEM && event->segment_kind == EMU16_SEGMENT_ALIAS) {
        /* The first of a run of selectors stands for them all. */
        const uint64_t now = emu16_get_counts(t->m).instructions;
        const bool is_first = t->state->selector_moment != now;
        tracker_edit(t)->selector_moment = now;
        return REGION_SELECTOR | (is_first ? 0 : REGION_PERMANENT);
    }
    if (!is_asked_for(event))
        return REGION_PERMANENT | (event->segment_kind == EMU16_SEGMENT_PROGRAM ? REGION_ROOT : 0);
    const uint16_t flags = (event->source == EMU16_FROM_LOCAL_HEAP ? REGION_NEAR : 0) |
                           (event->is_moveable ? REGION_MOVEABLE : 0);
    /* Without symbols, the C library's segments cannot be told from the program's own. */
    return flags |
           (event->is_for_heap                                              ? REGION_ARENA
            : program_is_starting(t) || !(t->has_symbols || t->has_no_heap) ? REGION_OF_LIBRARY
                                                                            : 0);
}

static const region *add(tracker *t, const emu16_block_event *event)
{
    const uint16_t flags = flags_for(t, event);
    const bool has_site = is_asked_for(event) || (flags & REGION_SELECTOR);
    return regions_add(t, (region){.level = (uint8_t)event->source,
                                   .pointer = event->place.pointer,
                                   .size = size_of(event),
                                   .room = event->place.size,
                                   .allocated = has_site ? regions_stack(t, true) : 0,
                                   .handle = event->handle,
                                   .owner = event->owner,
                                   .flags = flags});
}

static const region *resize(tracker *t, const emu16_block_event *event, const region *r)
{
    if (r != NULL && r->pointer == event->place.pointer) {
        regions_resize(t, r, size_of(event), event->place.size);
        catalog_edit(&t->catalog, r)->owner = event->owner;
        return r;
    }
    if (r != NULL)
        regions_end(t, r, REGION_RESIZED, regions_stack(t, true), event->cause);
    return add(t, event);
}

static void end(tracker *t, const emu16_block_event *event, const region *r, block_news *news)
{
    const bool is_request = event->cause == EMU16_CAUSE_REQUEST;
    const bool has_site = !(r->flags & REGION_PERMANENT) || (r->flags & REGION_ROOT) || is_request;
    news->stack = has_site && event->cause != EMU16_CAUSE_TASK_END ? regions_stack(t, true) : 0;

    /* The program may not free an arena while a heap has a block in it. */
    const region *inner = catalog_after(&t->catalog, LEVEL_HEAP, r->start);
    if (event->change == EMU16_BLOCK_FREED && is_request && !event->is_for_heap &&
        (r->flags & REGION_ARENA) && inner != NULL && inner->state == REGION_LIVE &&
        inner->start - r->start < r->room && !tracker_maker(t, inner)->heap->is_recognised)
        regions_publish(t,
                        (emu16_block_event){.change = EMU16_BLOCK_BAD_FREE,
                                            .source = event->source,
                                            .place = event->place,
                                            .function = event->function},
                        (block_news){.block = inner, .detail = "", .stack = news->stack});
    regions_end(t, r,
                event->change == EMU16_BLOCK_DISCARDED ? REGION_DISCARDED
                : is_request                           ? REGION_FREED
                                                       : REGION_ENDED,
                news->stack, event->cause);
}

/* KERNEL also refuses to free a live block, if that is locked or is a module's. */
static bool names_live_block(const tracker *t, const emu16_block_event *event)
{
    emu16_far pointer = event->place.pointer;
    const bool is_indirect = event->source == EMU16_FROM_LOCAL_HEAP && event->handle % 4 != 0;
    const uint8_t *entry = is_indirect ? machine_view(t->m, pointer, 2) : NULL;
    if (entry != NULL)
        pointer = emu16_make_far(emu16_segment_of(pointer), load16(entry));
    /* Any variable may point to a block, but only one word is its handle. */
    const region *r = regions_named(t, (region_level)event->source, pointer);
    return r != NULL && (!is_indirect || r->handle == event->handle);
}

void system_blocks_on_event(void *context, emu16_block_event *event)
{
    tracker *t = context;
    if (emu16_is_ems_or_xms(event->segment_kind)) {
        handle_blocks_on_event(t, event);
        return;
    }
    const region_level level = (region_level)event->source;
    const bool has_old_place =
        event->change == EMU16_BLOCK_RESIZED || event->change == EMU16_BLOCK_MOVED;
    const emu16_far pointer = has_old_place ? event->old_place.pointer : event->place.pointer;
    const region *r = regions_named(t, level, pointer);
    const region old = r != NULL ? *r : (region){0};
    block_news news = {.block = r};
    event->is_for_heap = tracker_inside(t, IN_ANY_ALLOCATOR) != 0;

    if (event->change == EMU16_BLOCK_ALLOCATED) {
        news.block = add(t, event);
    } else if (event->change == EMU16_BLOCK_RESIZED) {
        news = (block_news){.block = resize(t, event, r), .old = r != NULL ? &old : NULL};
    } else if (event->change == EMU16_BLOCK_BAD_FREE) {
        if (event->is_for_heap || names_live_block(t, event))
            return;
        news = (block_news){.stack = regions_stack(t, true)};
    } else if (r == NULL || event->change == EMU16_BLOCK_REFUSED) {
        /* The handle of a discarded block is freed. */
        r = event->change == EMU16_BLOCK_FREED
                ? catalog_at(&t->catalog, level, location_of(t, pointer))
                : NULL;
        if (r != NULL && r->pointer == pointer)
            end(t, event, r, &news);
        news.block = NULL;
    } else if (event->change == EMU16_BLOCK_MOVED && pointer != event->place.pointer) {
        news = (block_news){.block = regions_move(t, r, event->place.pointer, event->place.size,
                                                  regions_stack(t, true)),
                            .old = &old};
    } else if (event->change == EMU16_BLOCK_DISCARDED || event->change == EMU16_BLOCK_FREED) {
        end(t, event, r, &news);
    } else if (event->change == EMU16_BLOCK_MEASURED && !event->is_for_heap && r->size < r->room) {
        regions_resize(t, r, r->room, r->room);
        news.old = &old;
    }
    regions_publish(t, *event, news);
}

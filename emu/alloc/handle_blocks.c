/* EMS and XMS blocks in the catalog. No pointer leads to one, so its location is its address. */
#include <stdlib.h>

#include "alloc/regions.h"

/* The blocks that an allocator has made inside it go along. */
static const region *relocate(tracker *t, const region *r, location to)
{
    ARRAY(region) inside = {0};
    region moved = *r;
    for (region_level level = LEVEL_HEAP; level < LEVEL_COUNT; level++) {
        for (const region *inner;
             (inner = catalog_after(&t->catalog, level, moved.start)) != NULL &&
             inner->start - moved.start < moved.extent;) {
            tracker_edit(t)->is_full |= !ARRAY_PUSH(&inside, *inner);
            catalog_remove(&t->catalog, inner);
        }
    }
    catalog_remove(&t->catalog, r);
    const uint32_t distance = to - moved.start;
    moved.start = to;
    r = regions_add(t, moved);
    for (size_t i = 0; i < inside.count; i++) {
        inside.items[i].start += distance;
        (void)catalog_insert(&t->catalog, &inside.items[i]);
    }
    free(inside.items);
    return r;
}

void handle_blocks_on_event(tracker *t, const emu16_block_event *event)
{
    const emu16_block_place *place = &event->place;
    const location at = event->old_place.address != 0 ? event->old_place.address : place->address;
    const region *r = at != 0 ? catalog_live_at(&t->catalog, LEVEL_SYSTEM, at) : NULL;
    const region old = r != NULL ? *r : (region){0};
    block_news news = {.block = r};
    if (event->change == EMU16_BLOCK_ALLOCATED && r != NULL)
        return;
    if (event->change == EMU16_BLOCK_ALLOCATED) {
        const bool is_ems = event->segment_kind == EMU16_SEGMENT_EMS;
        news.block = regions_add(
            t,
            (region){.start = at,
                     .size = place->size,
                     .room = place->size,
                     .allocated = event->cause == EMU16_CAUSE_REQUEST ? regions_stack(t, true) : 0,
                     .handle = event->handle,
                     .owner = event->owner,
                     .flags = REGION_PERMANENT | (is_ems ? REGION_EMS : REGION_XMS)});
    } else if (r != NULL && event->change == EMU16_BLOCK_MOVED) {
        news.block = relocate(t, r, place->address);
    } else if (r != NULL && event->change == EMU16_BLOCK_RESIZED) {
        regions_resize(t, r, place->size, place->size);
        news.old = &old;
    } else if (r != NULL) {
        news.stack = regions_stack(t, true);
        regions_end(t, r, REGION_FREED, news.stack, event->cause);
    }
    emu16_block_event told = *event;
    told.is_for_heap |= event->change == EMU16_BLOCK_ALLOCATED && tracker_inside(t, IN_HEAP) != 0;
    regions_publish(t, told, news);
}

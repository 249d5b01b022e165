/* The life of a block in the catalog. Those that end with another get events of their own. */
#ifndef EMU16_REGIONS_H
#define EMU16_REGIONS_H

#include "alloc/tracker.h"

static inline location location_of(const tracker *t, emu16_far pointer)
{
    return t->space->location_of(t->m, pointer);
}

/* The location of offset 0 in the segment that the block's pointer has. */
static inline location regions_window(const tracker *t, const region *r)
{
    return location_of(t, emu16_make_far(emu16_segment_of(r->pointer), 0));
}

/* The innermost block that holds or held this byte, or NULL. `t` may be NULL. */
const region *regions_innermost(const tracker *t, emu16_far pointer);

/* The live block of this level that starts at `pointer`, or NULL. */
const region *regions_named(const tracker *t, region_level level, emu16_far pointer);

/* The innermost live block of an earlier level that holds `at`, or NULL. */
const region *regions_parent(const tracker *t, region_level level, location at);

/* "64-byte local block at 0117:0420". */
emu16_label regions_describe(const tracker *t, const region *r);

/* The backtrace now, or 0 if calls are not tracked. In a service, it starts at the INT. */
uint32_t regions_stack(tracker *t, bool is_in_service);

/* Fills in the start, and the serial if that is 0. NULL if the catalog is full. */
const region *regions_add(tracker *t, region fresh);

/* In place, keeping what lies inside. */
void regions_resize(tracker *t, const region *r, uint32_t size, uint32_t room);

/* Ends a block, and those inside it. It stays in the catalog to explain later uses. */
void regions_end(tracker *t, const region *r, region_state state, uint32_t stack,
                 emu16_block_cause cause);

/* Ends it as moved, and gives the same block at its new place. NULL if the catalog is full. */
const region *regions_move(tracker *t, const region *r, emu16_far to, uint32_t room,
                           uint32_t stack);

/* Completes the event from the news, and tells the observers. */
void regions_publish(tracker *t, emu16_block_event event, block_news news);

#endif

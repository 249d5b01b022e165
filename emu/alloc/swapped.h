/*
 * Blocks that a handle heap has swapped out. Each stays live in the catalog, at a location beyond
 * all memory. The tracker keeps a copy of its bytes, since the store may be a file, or gone by the
 * time that leaks are looked for.
 */
#ifndef EMU16_SWAPPED_H
#define EMU16_SWAPPED_H

#include "alloc/tracker.h"

/* Each paragraph at which an arena may start has this many locations, one for each handle. */
#define SWAPPED_HANDLES 0x2000U
#define SWAPPED_START 0x80000000U

static inline location swapped_location(uint16_t arena, uint16_t handle)
{
    return SWAPPED_START + arena * SWAPPED_HANDLES + handle % SWAPPED_HANDLES;
}

/* Where the block lies, or if it is swapped out, where its arena does. */
static inline location swapped_home(const region *r)
{
    return r->flags & REGION_SWAPPED ? (r->start - SWAPPED_START) / SWAPPED_HANDLES * 16 : r->start;
}

/* Returns the number of the copy of the block's bytes; or 0, and the catalog counts as full. */
uint32_t swapped_save(tracker *t, const region *r);

/* Writes the `r->size` bytes that a swapped block had when it went out. */
void swapped_read(const tracker *t, const region *r, uint8_t *bytes);

void swapped_discard(tracker *t, const region *r);

#endif

/* The places that local blocks have just left, which new blocks avoid while reuse is delayed. */
#ifndef EMU16_VACATED_H
#define EMU16_VACATED_H

#include "os/win16/arenas.h"
#include "os/win16/kernel.h"

void vacated_note(kernel *k, local_heap *heap, uint16_t arena);

/*
 * Claims the lowest `size` bytes that are clear of the latest places, counting back until those
 * add up to `most_avoided` bytes. Returns the new arena, or 0.
 */
uint16_t vacated_claim_clear(const kernel *k, local_heap *heap, uint16_t size, arena_type type,
                             uint32_t most_avoided);

#endif

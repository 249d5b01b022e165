/*
 * arena.c and resize.c are compiled twice, because an 8086 has no register to spare for a pointer
 * to the arena, and DGROUP cannot have its arena at offset 0 as other segments do. By themselves
 * they serve the heap that malloc uses; with FAST_OTHER_ARENA defined, the other one.
 */
#ifndef HEAP16_FAST_ARENA_H
#define HEAP16_FAST_ARENA_H

#include "fast/fast.h"

#if FAST_FAR_DATA != defined(FAST_OTHER_ARENA)
#define ARENA_IS_FAR 1
#define ARENA (heap16_origin.arena)
#define ARENA_CALL(name) heap16_far_##name
#define BIN_FOR_SMALL(size) SEGMENT_BINS((size)-FAST_MIN_BLOCK)
#else
#define ARENA_IS_FAR 0
#define ARENA heap16_near_arena
#define ARENA_CALL(name) heap16_near_##name
#define BIN_FOR_SMALL(size) SMALL_BIN(ARENA, size)
#endif

#define BIN_FOR_HUGE (ARENA.bins + FAST_BINS - 1)

/* For a size from FAST_SMALL, below FAST_HUGE. */
#define BIN_FOR_MEDIUM(size)                                                                       \
    ((uint16_t __near *)((char __near *)(ARENA.bins + FAST_SMALL_BINS - FAST_SMALL / 128) +        \
                         twice_128ths(size)))

#endif

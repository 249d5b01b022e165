/*
 * arena.c, resize.c and lowest.c are compiled twice, because an 8086 has no register to spare for a
 * pointer to the arena, and DGROUP cannot have its arena at offset 0 as other segments do. By
 * themselves they serve the heap that malloc uses; with FAST_OTHER_ARENA defined, the other one.
 */
#ifndef HEAP16_FAST_ARENA_H
#define HEAP16_FAST_ARENA_H

#include "fast/fast.h"

#if FAST_FAR_DATA != defined(FAST_OTHER_ARENA)
#define ARENA_IS_FAR 1
#define ARENA (heap16_origin.arena)
#define ARENA_CALL(name) heap16_far_##name
#define MAY_BE_ALL(block) ((block) == FAST_FIRST_BLOCK) /* that the segment holds */
#define NOTE_OPENED(block) (MAY_BE_ALL(block) ? heap16_far_note_first() : (void)0)
#define BIN_FOR_SMALL(size) SEGMENT_BINS((size)-FAST_MIN_BLOCK)
#else
#define ARENA_IS_FAR 0
#define ARENA heap16_near_arena
#define ARENA_CALL(name) heap16_near_##name
#define MAY_BE_ALL(block) 0
#define NOTE_OPENED(block) ((void)0)
#define BIN_FOR_SMALL(size) SMALL_BIN(ARENA, size)
#endif

/* Calls `merge` from a function that has not saved SI and DI. */
void merge_saving(uint16_t block, uint16_t flagged_end);

/* These two store a new bound of the open block, and return the old one. */
uint16_t exchange_open(uint16_t block);
uint16_t exchange_open_end(uint16_t end);

/* The C89 form of a static assertion, for the offsets below. */
typedef char open_block_is_where_expected[offsetof(fast_segment, arena.open) == 12 &&
                                                  offsetof(fast_arena, open) == 2 &&
                                                  offsetof(fast_arena, open_end) == 4
                                              ? 1
                                              : -1];

/* clang-format off */
#if ARENA_IS_FAR
#define CALL_MERGE "call heap16_far_merge"
#define EXCHANGE_OPEN "xchg si,word ptr heap16_origin+12"
#define EXCHANGE_OPEN_END "xchg di,word ptr heap16_origin+14"
#else
#define CALL_MERGE "call heap16_near_merge"
#define EXCHANGE_OPEN "xchg si,word ptr heap16_near_arena+2"
#define EXCHANGE_OPEN_END "xchg di,word ptr heap16_near_arena+4"
#endif
#pragma aux merge_saving = "push si" "push di" "mov si,bx" "xchg ax,di" CALL_MERGE "pop di" "pop si" \
    parm [bx] [ax] modify exact [ax bx es]
#pragma aux exchange_open = EXCHANGE_OPEN parm [si] value [si] modify exact [si]
#pragma aux exchange_open_end = EXCHANGE_OPEN_END parm [di] value [di] modify exact [di]
/* clang-format on */

/*
 * The arena's `release`, in line. A block just below the open one joins it, which is all the work
 * when blocks are freed in the opposite order to that in which they came.
 */
static inline void release_quickly(uint16_t block)
{
    uint16_t end = HEADER(block) + block;

    if (end != ARENA.open) {
        merge_saving(block, end);
    } else {
        ARENA.open = block;
        FLAG(into_bx(end))++;
        NOTE_OPENED(ARENA.open);
    }
}

/* With far data the near heap is little used, and does without what only tunes an arena. */
#define ARENA_IS_TUNED (ARENA_IS_FAR || !FAST_FAR_DATA)

#define BIN_FOR_HUGE (ARENA.bins + FAST_BINS - 1)

/* For a size from FAST_SMALL, below FAST_HUGE. */
#define BIN_FOR_MEDIUM(size)                                                                       \
    ((uint16_t __near *)((char __near *)(ARENA.bins + FAST_SMALL_BINS - FAST_SMALL / 128) +        \
                         twice_128ths(size)))

#endif

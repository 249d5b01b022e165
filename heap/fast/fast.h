/* What the fast heap's files share. They lie in one code segment, so all these calls are near. */
#ifndef HEAP16_FAST_H
#define HEAP16_FAST_H

#include "fast/layout.h"
#include "fast/machine.h"

#include <stddef.h>

/* ---- Blocks of the segment in DS ---- */

#define WORDS(offset) ((uint16_t __near *)(offset))
#define HEADER(block) (WORDS(block)[-1])
#define FOOTER_BELOW(block) (WORDS(block)[-2])
#define LINKS(block) ((fast_links __near *)(block))
#define SIZE_IN(header) ((uint16_t)((header) & ~FAST_BELOW_IS_FREE))

/* Below FAST_MIN_BLOCK for requests of 0 to 2 bytes, and for those from 65,533, which wrap. */
#define BLOCK_SIZE(request) ((uint16_t)(((request) + FAST_HEADER_SIZE + 1) & ~1U))

/* The block size for any request; 0 if it is for no bytes or too many. */
uint16_t __near heap16_block_size(size_t request);

/* The bin of each block size, in steps of 64 bytes, as an offset into fast_arena's `bins`. */
#define FAST_TOP_BIN_FROM 4096U
extern const uint8_t __based(__segname("_CODE")) heap16_bin_offsets[FAST_TOP_BIN_FROM / 64];

/* ---- Arenas: arena.h describes these calls, and defines them for each kind ---- */

#define DECLARE_ARENA(kind)                                                                        \
    uint16_t __near heap16_##kind##_take(uint16_t size);                                           \
    int __near heap16_##kind##_release(uint16_t block);                                            \
    uint16_t __near heap16_##kind##_resize(uint16_t block, uint16_t size);                         \
    void __near heap16_##kind##_close(void);                                                       \
    uint16_t __near heap16_##kind##_free_below(uint16_t end);                                      \
    void __near heap16_##kind##_move_end(uint16_t end, uint16_t new_end)

DECLARE_ARENA(far);
DECLARE_ARENA(near);

/* clang-format off */
#pragma aux heap16_far_release parm [si] value [ax] modify exact [ax bx dx si di]
#pragma aux heap16_near_release parm [si] value [ax] modify exact [ax bx dx si di]
/* clang-format on */

/* Offset 0 of the segment in DS. The compiler addresses a variable better than a constant. */
extern fast_segment __near heap16_origin;
extern fast_arena __near heap16_near_arena;

/* ---- Segments, far and based ---- */

#define SEGMENT(segment) ((fast_segment __far *)FAR_POINTER(segment, 0))
#define FAR_HEADER(segment, block) (((uint16_t __far *)FAR_POINTER(segment, block))[-1])
#define FAST_MAX_SHARED_BLOCK (FAST_MAX_END - FAST_FIRST_BLOCK)

/* The system is asked for multiples of the first, and of the second when memory is short. */
#define FAST_STEP 1024U
#define FAST_LEAST_STEP 16U

/* 0 while _heapenable forbids asking the system for more. */
extern int __near heap16_may_grow;

/*
 * A new segment with room for a block of `size`, a lone one if need be, which joins the ring that
 * `*ring` names and becomes `*ring`. Returns 0 if the system refuses.
 */
uint16_t __near heap16_segment_add(uint16_t __near *ring, uint16_t size, uint16_t step);

/* Gives it back to the system. If it was `*ring`, another member or 0 takes its place. */
void __near heap16_segment_remove(uint16_t __near *ring, uint16_t segment);

/* Grows the segment until the free block at its end has `size` bytes. Returns 0 if it cannot. */
int __near heap16_segment_grow(uint16_t segment, uint16_t size, uint16_t step);

/* Gives back the free block at its end. */
void __near heap16_segment_trim(uint16_t segment);

int __near heap16_segment_is_empty(uint16_t segment);

/* An arena's `take`, from outside the segment. After a failure the arena has no open block. */
uint16_t __near heap16_segment_take(uint16_t segment, uint16_t size);

/* Resizes a block where it lies, growing the segment if that helps. Returns 0 if it cannot. */
int __near heap16_segment_resize_block(uint16_t segment, uint16_t block, uint16_t size);

/* ---- The far heap ---- */

/* The segment that is asked first, and the only one with an open block; or 0. */
extern uint16_t __near heap16_current;

/* A ring of all its segments, named by the one that is grown first; or 0. */
extern uint16_t __near heap16_segments;

/* For when the current segment has no room. Ends with the near heap, and then with NULL. */
void __far *__near heap16_far_find(size_t request);

/* For when `release` reports that a segment has no used block left. */
void __near heap16_far_emptied(uint16_t segment);

/* Gives back the empty segment, and the free ends of others that have `least` bytes in a piece. */
void __near heap16_far_shrink(uint16_t least);

/* ---- The near heap ---- */

#define REGION(region) ((fast_region __near *)(region))

/* The newest region, or 0. */
extern uint16_t __near heap16_regions;

/* For when `take` has failed. Returns the block, or 0. */
uint16_t __near heap16_near_find(uint16_t size);

/* Makes the free block at the heap's end at least `size` bytes. Returns 0 if it cannot. */
int __near heap16_near_grow(uint16_t size, uint16_t step);

/* As heap16_segment_resize_block. */
int __near heap16_near_resize_block(uint16_t block, uint16_t size);

/* Pieces of DGROUP from the system. Each returns 0 if it is refused. */
uint16_t __near heap16_region_get(uint16_t bytes);
int __near heap16_region_resize(uint16_t region, uint16_t new_end);
int __near heap16_region_return(uint16_t region);

#endif

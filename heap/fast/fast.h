/*
 * What the fast heap's files share. They lie in one code segment, so most of these calls are
 * near.
 */
#ifndef HEAP16_FAST_H
#define HEAP16_FAST_H

#include "fast/growth.h"
#include "fast/layout.h"
#include "fast/machine.h"

#include <stddef.h>

/* ---- Blocks of the segment in DS ---- */

#define WORDS(offset) ((uint16_t __near *)(offset))
#define HEADER(block) (WORDS(block)[-1])
#define FOOTER_BELOW(block) (WORDS(block)[-2])
#define LINKS(block) ((fast_links __near *)(block))
#define SIZE_IN(header) ((uint16_t)((header) & ~FAST_BELOW_IS_FREE))

/* The header's low byte, which is the cheaper way to reach FAST_BELOW_IS_FREE. */
#define FLAG(block) (((uint8_t __near *)(block))[-2])

/* Below FAST_MIN_BLOCK for requests of 0 to 2 bytes, and for those from 65,533, which wrap. */
#define BLOCK_SIZE(request) ((uint16_t)(((request) + FAST_HEADER_SIZE + 1) & ~1U))

/* The block size for any request; 0 if it is for no bytes or too many. */
uint16_t __near heap16_block_size(size_t request);

#define SMALL_BIN(arena, size)                                                                     \
    ((uint16_t __near *)((char __near *)(arena).bins - FAST_MIN_BLOCK + (size)))

/* So many bytes into the bins of the segment in DS. As a constant, this offset takes one byte. */
#define SEGMENT_BINS(bytes) WORDS(offsetof(fast_segment, arena.bins) + (bytes))

/* The size of the open block, or 0. */
#define OPEN_SIZE(arena) ((uint16_t)((arena).open_end - (arena).open))

/* False if the arena is sure to refuse. It says nothing of a lone block's segment. */
#define MAY_FIT(arena, size) ((size) <= OPEN_SIZE(arena) || (size) <= (arena).largest)

/* The open block's header need only say that the block below it is in use. */
#define MOVE_OPEN(arena, to) ((arena).open = (to), FLAG(to) = 0)

/* For when memory is short: brings back any blocks that an impatient search passed over. */
#define SEARCH_THOROUGHLY(arena)                                                                   \
    ((arena).search == FAST_CUT_SHORT &&                                                           \
     ((arena).search = FAST_THOROUGH, (arena).largest = UINT16_MAX))

/* ---- Arenas. arena.c, resize.c and lowest.c define these calls for each kind. ---- */

#define DECLARE_ARENA(kind)                                                                        \
    uint16_t __near heap16_##kind##_take(uint16_t size);                                           \
    void __near heap16_##kind##_release(uint16_t block);                                           \
    void __near heap16_##kind##_merge(uint16_t block, uint16_t flagged_end);                       \
    void __near heap16_##kind##_put_in_bin(uint16_t block, uint16_t end);                          \
    void __near heap16_##kind##_close(void);                                                       \
    uint16_t __near heap16_##kind##_free_below(uint16_t end);                                      \
    void __near heap16_##kind##_move_end(uint16_t end, uint16_t new_end);                          \
    uint16_t __near heap16_##kind##_resize(uint16_t block, uint16_t size);                         \
    uint16_t __near heap16_##kind##_resize_within(uint16_t block, uint16_t least, uint16_t most);  \
    uint16_t __near heap16_##kind##_take_lowest(uint16_t size)

DECLARE_ARENA(far);
DECLARE_ARENA(near);

/*
 * The paths that most calls take are chains of small functions, each ending in a call of the next.
 * With their registers fixed here, the compiler turns those calls into jumps and spills nothing.
 */
/* clang-format off */
#pragma aux fast_free_step parm [si] [di] [bx] modify exact [ax bx si di es]
#pragma aux fast_take_step parm [di] [si] value [dx] modify exact [ax bx dx si di es]
#pragma aux fast_resize_step parm [si] [dx] [di] value [di] modify exact [ax bx si di es]
#pragma aux (fast_take_step) heap16_far_take
#pragma aux (fast_take_step) heap16_near_take
#pragma aux (fast_free_step) heap16_far_release
#pragma aux (fast_free_step) heap16_near_release
#pragma aux (fast_free_step) heap16_far_merge
#pragma aux (fast_free_step) heap16_near_merge
#pragma aux (fast_free_step) heap16_far_put_in_bin
#pragma aux (fast_free_step) heap16_near_put_in_bin
#pragma aux (fast_resize_step) heap16_far_resize
#pragma aux (fast_take_step) heap16_far_take_lowest
#pragma aux (fast_take_step) heap16_near_take_lowest
#pragma aux (fast_resize_step) heap16_near_resize
/* clang-format on */

/* Offset 0 of the segment in DS. The compiler addresses a variable better than a constant. */
extern fast_segment __near heap16_origin;
extern fast_arena __near heap16_near_arena;

/* The spare bytes that realloc may leave in a block of this size. */
#define SLACK_FOR(size) ((size) < 2048 ? (size) / 4 : 512)

/*
 * The most that realloc lets a block of `have` bytes keep when `size` are asked for. One that grows
 * by small steps gets room for more of them, so that it is not copied each time.
 */
uint16_t __near heap16_roomy_size(uint16_t have, uint16_t size);

/* ---- Segments, far and based ---- */

#define SEGMENT(segment) ((fast_segment __far *)far_make(segment, 0))
#define FAR_HEADER(pointer) (((const uint16_t __far *)(pointer))[-1])
#define FAST_MAX_SHARED_BLOCK (FAST_MAX_END - FAST_FIRST_BLOCK)

/*
 * An even step is a power of two that the heap rounds its requests up to. An odd one is the
 * program's _amblksiz plus one: the least to ask for.
 */
#define IS_PROGRAMS_STEP(step) ((step)&1)

/* The step to try first, or 0 if the heap may not grow. */
uint16_t __near heap16_first_step(void);

/* When the system refuses, the heap tries again with a much smaller step. */
#define FAST_LEAST_STEP 16U
#define NEXT_STEP(step) ((step) == FAST_LEAST_STEP ? 0 : FAST_LEAST_STEP)

/* `end` moved up by `bytes` and then as `step` says, within `last`; 0 if that is too far. */
uint16_t __near heap16_end_after(uint16_t end, uint16_t bytes, uint16_t step, uint16_t last);

/*
 * A new segment with room for a block of `size`, a lone one if need be. It joins the ring whose
 * oldest member is `*ring`. Returns 0 if the system refuses.
 */
uint16_t __near heap16_segment_add(uint16_t __near *ring, uint16_t size);

/* Makes memory of `end` bytes an empty segment of the ring. */
void __near heap16_segment_set_up(uint16_t segment, uint16_t end, uint16_t __near *ring);

/* Gives it back to the system. If it was `*ring`, the next member or 0 takes its place. */
void __near heap16_segment_remove(uint16_t __near *ring, uint16_t segment);

/* The bytes from its first block to the end of its last used one. */
uint16_t __near heap16_segment_extent(uint16_t segment);

/* Grows the segment in DS until the free block at its end has `size` bytes; 0 if it cannot. */
int __near heap16_segment_grow(uint16_t size);

/* Win16: grows the segment in DS to FAST_MAX_END, if it can. */
void __near heap16_segment_fill(void);

/* Gives back the free block at the end of the segment in DS. */
void __near heap16_segment_trim(void);

/* An arena's `resize_within`, which grows the segment if that helps. Returns 0 if it fails. */
int __near heap16_segment_resize(void __far *block, uint16_t least, uint16_t most);

/* Gives a lone block any size up to FAST_LONE_SIZE. Returns 0 if the system refuses. */
int __near heap16_lone_resize(uint16_t segment, uint16_t size);

/* Gives a block `size` bytes where it lies, or returns 0 and leaves it as it was. */
typedef int(__near *fast_resizer)(void __far *block, uint16_t size);

/* _expand for any heap. Returns 0 if the request is too large, with the block as large as can be.
 */
int __near heap16_expand(void __far *block, size_t request, fast_resizer resize);

/* ---- The far heap ---- */

/*
 * Each of these is 0 unless the object that defines it is linked: see origin.asm. The first two
 * come with the default __fmemneed and __nmemneed. The last comes with _heapenable, and gives back
 * the empty segments that the heap then keeps.
 */
extern const uint8_t __near heap16_far_hook_is_default, __near heap16_near_hook_is_default;
extern void(__near *const __near heap16_give_back_pool)(void);

/* A program tends to take a block of this size, use it and free it, over and over. */
#define FAST_BUFFER 512U

/* The segment that a smaller request asks first, or 0. */
extern uint16_t __near heap16_current;

/*
 * A buffer looks at FAST_WINDOW segments from this one, or 0, and takes the oldest that has
 * room. Always going back to the last that served would leave the holes in older ones unused.
 */
extern uint16_t __near heap16_first_for_large;
#define FAST_WINDOW 4

/* The oldest of its ring of segments, or 0. */
extern uint16_t __near heap16_segments;

/* Tries the segments, the system, __fmemneed and the near heap in turn. DS is left anywhere. */
void __far *__near heap16_far_find(uint16_t size);

/* The open block begins the segment in DS. If it is all there is, the segment becomes the spare. */
void __near heap16_far_note_first(void);

/* Gives back the lone block's segment, which is in DS. Leaves DGROUP there instead. */
void __near heap16_far_free_lone(void);

/* clang-format off */
#pragma aux heap16_far_find parm [cx] value [dx ax] modify exact [ax bx cx dx si di es]
#pragma aux heap16_far_note_first modify exact [ax es]
#pragma aux (fast_free_step) heap16_far_free_lone
/* clang-format on */

/* Takes it out of the far heap, and gives it to the system. */
void __near heap16_far_give_back(uint16_t segment);

/* Gives back empty segments, and the free ends of those with a piece of more than `above` bytes. */
void __near heap16_far_shrink(uint16_t above);

/* For when the system has refused. It wraps to keep everything while _heapenable bars growth. */
#define FAST_WORTH_SHRINKING ((uint16_t)(heap16_step - 1))

/* ---- The near heap ---- */

#define REGION(region) ((fast_region __near *)(region))
#define FAST_LAST_NEAR_END 0xFFFEU

/* The newest region, or 0. */
extern uint16_t __near heap16_regions;

/* Like `take`, but grows the heap if need be. */
uint16_t __near heap16_near_find(uint16_t size);

/* Makes the free block at the newest region's end at least `size` bytes. Returns 0 if it cannot. */
int __near heap16_near_extend(uint16_t size);

/* The same, or else in a new region. */
int __near heap16_near_grow(uint16_t size);

/* As heap16_segment_resize. */
int __near heap16_region_resize(uint16_t block, uint16_t least, uint16_t most);

/* Pieces of DGROUP from the system. Each returns 0 if it is refused, as a piece of 0 bytes is. */
uint16_t __near heap16_region_get(uint16_t bytes);
int __near heap16_region_move_end(uint16_t region, uint16_t new_end);
#ifdef __WINDOWS__
int __near heap16_region_return(uint16_t region);
#else
#define heap16_region_return(region) heap16_region_move_end(region, region)
#endif

/* The callers of these have saved the registers already. */
/* clang-format off */
#pragma aux fast_inner_call modify [ax bx cx dx si di es]
#pragma aux (fast_inner_call) heap16_roomy_size
#pragma aux fast_resize_within parm [si] [cx] [dx] value [di] modify exact [ax bx dx di es]
#pragma aux (fast_resize_within) heap16_far_resize_within
#pragma aux (fast_resize_within) heap16_near_resize_within
#pragma aux heap16_far_shrink modify [ax bx dx si di es]
#pragma aux heap16_near_find parm [cx] value [dx] modify exact [ax bx cx dx si di es]
#pragma aux heap16_near_grow parm [cx] modify exact [ax bx dx si di es]
#pragma aux heap16_segment_add parm [bx] [cx] value [dx] modify exact [ax bx dx si di es]
#pragma aux heap16_segment_set_up parm [ax] [di] [bx] modify exact [ax bx dx si di es]
#pragma aux heap16_segment_grow parm [cx] modify exact [ax bx dx si di es]
#pragma aux heap16_segment_trim modify [ax bx dx es]
#pragma aux heap16_near_extend parm [cx] modify exact [ax bx dx si di es]
#pragma aux heap16_region_get modify [ax bx dx es]
#pragma aux heap16_region_move_end parm [bx] [dx] modify [ax bx dx es]
#pragma aux heap16_end_after parm [bx] [dx] [ax] [di] value [di] modify exact [ax bx dx di]
#pragma aux (fast_free_step) heap16_far_move_end
#pragma aux (fast_free_step) heap16_near_move_end
#pragma aux heap16_far_free_below parm [bx] modify exact [ax bx]
#pragma aux heap16_near_free_below parm [bx] modify exact [ax bx]
#pragma aux heap16_segment_extent parm [dx] modify exact [ax bx]
#pragma aux heap16_first_step modify exact [ax]
/* clang-format on */

#endif

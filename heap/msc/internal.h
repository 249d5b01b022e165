/* What the near, far and based heaps share. */
#ifndef HEAP16_MSC_INTERNAL_H
#define HEAP16_MSC_INTERNAL_H

#include <stddef.h>

#include "heap16/msc.h"
#include "msc/layout.h"
#include "os/far.h"

typedef msc_region __far *msc_region_ptr;
typedef msc_descriptor __far *msc_descriptor_ptr;
typedef msc_heap __near *msc_heap_ptr;

extern int __near heap16_msc_version;
extern msc_heap __near heap16_msc_near;
extern msc_heap __near heap16_msc_far;
extern msc_heap __near heap16_msc_based;

#define msc_is_510() (heap16_msc_version == HEAP16_MSC_510)
#define msc_dgroup() far_segment(&heap16_msc_version)
#define msc_is_near(pointer) (far_segment(pointer) == msc_dgroup())

/* Where a function takes a segment to choose among a heap's regions. */
#define MSC_ANY_SEGMENT 0U
#define msc_matches(region, segment)                                                               \
    ((segment) == MSC_ANY_SEGMENT || far_segment(region) == (segment))

#define MSC_SEGMENT_SIZE 0x10000UL
#define MSC_PARAGRAPH_MASK 15U
#define MSC_LARGEST_510 65516U

/* Sizes from 65,535 must not come here: they would wrap to 0. */
#define msc_even(size) (((size) + 1U) & ~1U)

/* `within` is any pointer into the segment. */
#define msc_word(within, offset) (*(uint16_t __far *)far_make(far_segment(within), offset))
#define msc_header_of(block) ((uint16_t)(far_offset(block) - MSC_HEADER_SIZE))
#define msc_size_in(word) ((word) & ~MSC_FREE)
#define msc_after(header, word) ((uint16_t)((header) + MSC_HEADER_SIZE + msc_size_in(word)))

#define msc_head(heap) ((msc_region_ptr)(heap)->head)
#define msc_next(region) ((msc_region_ptr)(region)->next)
#define msc_top(region) ((uint32_t)(region)->end + MSC_HEADER_SIZE)
#define msc_has_descriptor(region) (!msc_is_510() || msc_is_near(region))
#define msc_descriptor_of(of)                                                                      \
    ((msc_descriptor_ptr)((char __far *)(of)-offsetof(msc_descriptor, region)))
#define msc_flags(region)                                                                          \
    (msc_has_descriptor(region) ? msc_descriptor_of(region)->flags : MSC_FLAG_OWNED)

/* ---- region.c: the blocks of one region. Sizes are even. ---- */

/* Gives the block `size` bytes and marks it used. What is left over becomes a free block. */
void heap16_msc_cut(uint16_t __far *header, uint16_t size);

/* The data's offset; or 0, with the rover back at the start. scan stops at the end; search wraps.
 */
uint16_t heap16_msc_scan(msc_region_ptr region, uint16_t size);
uint16_t heap16_msc_search(msc_region_ptr region, uint16_t size);

/* Makes everything from `header` to below `top` one free block and the end marker. */
void heap16_msc_close(msc_region_ptr region, uint16_t header, uint16_t top);

/* True for a near heap of 5.10 that has not grown yet: see MSC_FLAG_PREAMBLE. */
int heap16_msc_lacks_filler(msc_region_ptr region);

/* The header at which a walk starts: past the preamble, if there is one. */
uint16_t heap16_msc_walk_start(msc_region_ptr region);

/* ---- grow.c ---- */

/* Moves the region's top, as far as the system is concerned. */
int heap16_msc_resize(msc_region_ptr region, uint32_t top);

/* Adds a free block that takes at least `bytes`. Returns its header's offset, or 0. */
uint16_t heap16_msc_extend(msc_region_ptr region, uint16_t bytes);

/* The offset of the highest header. Steps over every block. */
uint16_t heap16_msc_last(msc_region_ptr region);

/* After a failed search: grows the region and allocates. The data's offset, or 0. */
uint16_t heap16_msc_grow(msc_region_ptr region, uint16_t size);

/* ---- list.c: the regions of one heap ---- */

/* Both make the region one free block, from `first` to below `top`, and the heap's current one. */
void heap16_msc_append(msc_heap_ptr heap, msc_region_ptr region, uint16_t first, uint16_t top);
msc_region_ptr heap16_msc_describe(msc_heap_ptr heap, msc_descriptor_ptr descriptor, uint16_t first,
                                   uint16_t top, uint16_t flags);

/* The same for memory that is to start with its own descriptor. A size of 0 is 65,536. */
msc_region_ptr heap16_msc_adopt(msc_heap_ptr heap, void __far *memory, uint16_t size,
                                uint16_t flags);

/* Makes the next search begin at the very start of the heap. */
void heap16_msc_rewind(msc_heap_ptr heap);

/* Searches each region from the current one, then grows each. NULL if all fail. */
void __far *heap16_msc_allocate(msc_heap_ptr heap, uint16_t segment, uint16_t size);

/* Allocates from a region that has just been made for this request, if there is one. */
void __far *heap16_msc_first_block(msc_region_ptr region, uint16_t size);

/* NULL if no region of the heap holds the block. */
msc_region_ptr heap16_msc_find(msc_heap_ptr heap, const void __far *block);

/* The bytes that a new region needs for a block of `size`. 0 is 65,536. */
#define msc_region_size_for(size)                                                                  \
    ((uint16_t)(((size) + sizeof(msc_descriptor) + MSC_EMPTY_SIZE + MSC_PARAGRAPH_MASK) &          \
                ~MSC_PARAGRAPH_MASK))

/* ---- segment.c: whole segments of 6.00 ---- */

/* A new segment with room for `size` bytes, or NULL. */
msc_region_ptr heap16_msc_new_segment(msc_heap_ptr heap, uint16_t size);

/* Takes the region off the list, and returns its segment to the system if it owns one. */
void heap16_msc_release(msc_heap_ptr heap, msc_region_ptr region);

/* ---- add.c ---- */

/* heapadd, once the heap is chosen. */
int heap16_msc_donate(msc_heap_ptr heap, void __far *memory, uint16_t size);

/* ---- near.c ---- */

/* Makes the near heap if there is none yet. It stays empty if DGROUP has no room. */
msc_heap_ptr heap16_msc_open_near(void);

/* nmalloc with a far result. `segment` is unused: this is an msc_allocator. */
void __far *heap16_msc_near_block(uint16_t segment, uint16_t size);

#define msc_near_pointer(block) ((void __near *)far_offset(block))
#define msc_from_near(block) ((block) != 0 ? far_make(msc_dgroup(), (uint16_t)(block)) : NULL)

/* ---- The calls that differ between heaps only in where a new block comes from ---- */

typedef void __far *msc_allocator(uint16_t segment, uint16_t size);

void __far *heap16_msc_far_block(uint16_t segment, uint16_t size);

void __far *heap16_msc_allocate_zeroed(msc_allocator *allocate, uint16_t segment, uint16_t count,
                                       uint16_t size);
void __far *heap16_msc_reallocate(msc_allocator *allocate, uint16_t segment, void __far *block,
                                  uint16_t size);

/* ---- dos/room.c and win16/room.c: where the two systems differ ---- */

/* A new segment, or 0. */
uint16_t heap16_msc_get_segment(uint32_t bytes);
int heap16_msc_resize_segment(uint16_t segment, uint32_t old_top, uint32_t top);

/* Space in DGROUP: its offset, which is even, or 0. */
uint16_t heap16_msc_get_near(uint16_t bytes);
int heap16_msc_resize_near(uint16_t start, uint32_t old_top, uint32_t top);

/* How far a near region that ends at `top` could grow. */
uint32_t heap16_msc_near_ceiling(uint32_t top);

#endif

#include "fast/fast.h"
#include "heap16.h"

/* clang-format off */
#pragma aux (fast_far_step) allocate
#pragma aux (fast_far_step) allocate_small
#pragma aux (fast_far_step) allocate_slowly
#pragma aux (fast_far_step) allocate_unusual
/* clang-format on */

static void __far *FAST_TAIL allocate_small(uint16_t size, uint16_t segment);
static void __far *FAST_TAIL allocate_slowly(uint16_t size);
static void __far *FAST_TAIL allocate_unusual(uint16_t size, uint16_t segment);
static void __far *FAST_TAIL allocate(size_t request);

#if FAST_FAR_DATA
void *malloc(size_t request)
{
    return _fmalloc(request);
}
#endif

void __far *_fmalloc(size_t request)
{
#if FAST_DS_FLOATS
    return allocate(request);
#else
    void __far *block;

    enter_segment(current_segment());
    block = allocate(request);
    leave_segment();
    return block;
#endif
}

/* This and the next three leave DS as they please. */
static void __far *FAST_TAIL allocate(size_t request)
{
    uint16_t size = BLOCK_SIZE(request);
    uint16_t segment;

    heap16_os_enter();
    segment = heap16_current;
    if (size >= FAST_SMALL || size < FAST_MIN_BLOCK || segment == 0)
        return allocate_unusual(size, segment);
    return allocate_small(size, segment);
}

static void __far *FAST_TAIL allocate_small(uint16_t size, uint16_t segment)
{
    uint16_t block;

    set_segment(segment);
    block = *SMALL_BIN(heap16_origin.arena, size);
    if (block != 0) {
        FLAG(block + size)--;
        block = unlink_block(block);
    } else {
        block = heap16_origin.arena.open;
        if (!FITS_OPEN(heap16_origin.arena, block, size))
            return allocate_slowly(size);
        CUT_OPEN(heap16_origin.arena, block, size);
    }
    return far_make(current_segment(), block);
}

static void __far *FAST_TAIL allocate_unusual(uint16_t size, uint16_t segment)
{
    if (size < FAST_MIN_BLOCK)
        return size == BLOCK_SIZE(1) ? allocate(FAST_MIN_BLOCK - FAST_HEADER_SIZE) : NULL;
    if (size >= FAST_HUGE)
        segment = heap16_current_for_huge;
    if (segment == 0)
        return heap16_far_find(size);
    set_segment(segment);
    return allocate_slowly(size);
}

static void __far *FAST_TAIL allocate_slowly(uint16_t size)
{
    uint16_t block = heap16_far_take(size);

    if (block != 0)
        return far_make(current_segment(), block);
    set_segment(heap16_origin.home);
    return heap16_far_find(size);
}

void _ffree(void __far *pointer)
{
    uint16_t segment = far_segment(pointer);

    if (segment == data_segment()) {
        heap16_os_enter();
        heap16_near_release(far_offset(pointer));
    } else if (segment != 0) {
        visit_segment(segment);
        heap16_far_release(far_offset(pointer));
        end_visit();
    }
}

#if FAST_FAR_DATA
void free(void *pointer)
{
    _ffree(pointer);
}
#endif

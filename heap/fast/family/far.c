#include "fast/fast.h"
#include "heap16.h"

static void __far *FAST_TAIL allocate(size_t request);
static void __far *FAST_TAIL allocate_small(uint16_t excess, uint16_t segment);
static void __far *FAST_TAIL allocate_other(uint16_t excess, uint16_t segment);
static void __far *FAST_TAIL allocate_large(uint16_t size, uint16_t segment);
static void __far *__near allocate_slowly(uint16_t size);

/* clang-format off */
#pragma aux fast_far_step parm [ax] [dx] value [dx ax] modify exact [ax dx es]
#pragma aux (fast_far_step) allocate
#pragma aux (fast_far_step) allocate_small
#pragma aux (fast_far_step) allocate_other
#pragma aux (fast_far_step) allocate_large
#pragma aux allocate_slowly parm [bx] value [dx ax] modify exact [ax bx dx es]
/* clang-format on */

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

    save_segment();
    block = allocate(request);
    leave_segment();
    return block;
#endif
}

/* This and the functions that it leads to leave DS as they please. */
static void __far *FAST_TAIL allocate(size_t request)
{
    /* The size above the least block's. It wraps below that, so one test finds small sizes. */
    uint16_t excess = BLOCK_SIZE(request - FAST_MIN_BLOCK);
    uint16_t segment;

    heap16_os_enter();
    segment = heap16_current;
    if (excess >= FAST_SMALL - FAST_MIN_BLOCK || segment == 0)
        return allocate_other(excess, segment);
    return allocate_small(excess, segment);
}

static void __far *FAST_TAIL allocate_small(uint16_t excess, uint16_t segment)
{
    uint16_t block;

    set_segment(segment);
    excess = into_bx(excess);
    block = *SEGMENT_BINS(excess);
    if (block != 0) {
        block = take_whole(block, excess);
    } else {
        uint16_t open = heap16_origin.arena.open;
        uint16_t size = excess + FAST_MIN_BLOCK;

        if (!FITS_OPEN(heap16_origin.arena, open, size))
            return allocate_slowly(size);
        heap16_origin.arena.open = size = head_and_pass(open, size);
        FLAG(size) = 0;
        block = open;
    }
    return far_make(current_segment(), block);
}

static void __far *FAST_TAIL allocate_other(uint16_t excess, uint16_t segment)
{
    uint16_t size = excess + FAST_MIN_BLOCK;

    if (size >= FAST_BUFFER) {
        segment = heap16_current_for_buffers;
    } else if (size < FAST_MIN_BLOCK) {
        if (size != BLOCK_SIZE(1))
            return NULL;
        if (segment != 0)
            return allocate_small(0, segment);
        size = FAST_MIN_BLOCK;
    }
    return allocate_large(size, segment);
}

/* Inline, so that a large request makes no second call. */
static inline void __far *take_or_find(uint16_t size)
{
    uint16_t block = heap16_far_take(size);

    if (block == 0) {
        set_segment(heap16_origin.home);
        return heap16_far_find(size);
    }
    return far_make(current_segment(), block);
}

static void __far *FAST_TAIL allocate_large(uint16_t size, uint16_t segment)
{
    if (segment == 0)
        return heap16_far_find(size);
    set_segment(segment);
    return take_or_find(size);
}

static void __far *__near allocate_slowly(uint16_t size)
{
    return take_or_find(size);
}

/* clang-format off */
#pragma aux release_unusual parm [si] [dx] modify exact [ax bx dx si di es]
/* clang-format on */

static void __near release_unusual(uint16_t block, uint16_t segment)
{
    if (segment == data_segment()) {
        set_segment(segment);
        heap16_near_release(block);
    } else if (segment != 0) {
        visit_segment(segment);
        heap16_far_release(block);
        end_visit();
    }
}

void _ffree(void __far *pointer)
{
    /* One test rules out NULL and DGROUP, and most segments pass it. */
    if (far_segment(pointer) <= data_segment()) {
        release_unusual(far_offset(pointer), far_segment(pointer));
    } else {
        visit_segment(far_segment(pointer));
        heap16_far_release(into_si(far_offset(pointer)));
        end_visit();
    }
}

#if FAST_FAR_DATA
void free(void *pointer)
{
    _ffree(pointer);
}
#endif

#include "fast/fast.h"
#include "heap16.h"

static void __far *FAST_TAIL allocate(size_t request);
static void __far *FAST_TAIL allocate_small(uint16_t size, uint16_t segment);
static void __far *FAST_TAIL allocate_large(uint16_t size, uint16_t segment);
static void __far *__near allocate_slowly(uint16_t size);

/* clang-format off */
#pragma aux (fast_far_step) allocate
#pragma aux (fast_far_step) allocate_small
#pragma aux (fast_far_step) allocate_large
#pragma aux allocate_slowly parm [bx] value [dx ax] modify exact [ax bx dx si es]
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

    if (size < FAST_MIN_BLOCK) {
        if (size != BLOCK_SIZE(1))
            return NULL;
        size = FAST_MIN_BLOCK;
    }
    heap16_os_enter();
    segment = heap16_current;
    if (size >= FAST_SMALL || segment == 0)
        return allocate_large(size, segment);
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

static void __far *FAST_TAIL allocate_large(uint16_t size, uint16_t segment)
{
    if (size >= FAST_BUFFER)
        segment = heap16_current_for_buffers;
    if (segment == 0)
        return heap16_far_find(size);
    set_segment(segment);
    return allocate_slowly(size);
}

static void __far *__near allocate_slowly(uint16_t size)
{
    uint16_t block = heap16_far_take(size);

    if (block != 0)
        return far_make(current_segment(), block);
    set_segment(heap16_origin.home);
    return heap16_far_find(size);
}

/* clang-format off */
#pragma aux release_unusual parm [si] [dx] modify exact [ax bx dx si di es]
/* clang-format on */

static void __near release_unusual(uint16_t block, uint16_t segment)
{
    if (segment == data_segment()) {
        heap16_os_enter();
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

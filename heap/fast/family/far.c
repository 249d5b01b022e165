#include "fast/arena.h"
#include "heap16.h"

static void __far *FAST_TAIL allocate(size_t request);
static void __far *FAST_TAIL allocate_small(uint16_t excess, uint16_t segment);
static void __far *FAST_TAIL allocate_other(uint16_t excess, uint16_t segment);
static void __far *FAST_TAIL allocate_large(uint16_t size, uint16_t segment);
static void __far *FAST_TAIL allocate_anywhere(uint16_t size, uint16_t segment);
static void __far *FAST_TAIL search_window(uint16_t size, uint16_t left);
static void __far *__near allocate_slowly(uint16_t size, uint16_t segment);

/* clang-format off */
#pragma aux fast_far_step parm [ax] [dx] value [dx ax] modify exact [ax dx es]
#pragma aux (fast_far_step) allocate
#pragma aux (fast_far_step) allocate_small
#pragma aux (fast_far_step) allocate_other
#pragma aux (fast_far_step) allocate_large
#pragma aux (fast_far_step) allocate_anywhere
#pragma aux (fast_far_step) search_window
#pragma aux allocate_slowly parm [bx] [dx] value [dx ax] modify exact [ax bx dx es]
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
        uint16_t end;

        block = heap16_origin.arena.open;
        end = excess + FAST_MIN_BLOCK + block;
        if (end > heap16_origin.arena.small_limit || end < block)
            return allocate_slowly(end - block, current_segment());
        MOVE_OPEN(heap16_origin.arena, end);
        block = head_block(block, end);
    }
    return far_make(current_segment(), block);
}

static void __far *FAST_TAIL allocate_other(uint16_t excess, uint16_t segment)
{
    uint16_t size = excess + FAST_MIN_BLOCK;

    if (size >= FAST_BUFFER)
        return allocate_large(size, heap16_first_for_large);
    if (size >= FAST_MIN_BLOCK)
        return allocate_anywhere(size, segment);
    if (size != BLOCK_SIZE(1))
        return NULL;
    if (segment != 0)
        return allocate_small(0, segment);
    return allocate_anywhere(FAST_MIN_BLOCK, segment);
}

/* Asks `segment` first, if it is not 0. */
static void __far *FAST_TAIL allocate_anywhere(uint16_t size, uint16_t segment)
{
    return allocate_slowly(size, segment);
}

static void __far *FAST_TAIL allocate_large(uint16_t size, uint16_t segment)
{
    if (segment == 0)
        return allocate_anywhere(size, segment);
    set_segment(segment);
    return search_window(size, FAST_WINDOW);
}

/*
 * Looks at `left` segments, from the one in DS. A buffer that is taken and dropped over and over is
 * cut from the open block here, and free joins it to that again.
 */
static void __far *FAST_TAIL search_window(uint16_t size, uint16_t left)
{
    do {
        uint16_t room = OPEN_SIZE(heap16_origin.arena);

        if (size <= room && !FAST_IS_LONE(&heap16_origin)) {
            if (room - size < FAST_MIN_BLOCK)
                return allocate_slowly(size, current_segment());
            room = into_bx(size);
            size = heap16_origin.arena.open;
            room += size;
            MOVE_OPEN(heap16_origin.arena, room);
            size = head_block(size, room);
            return far_make(current_segment(), size);
        }
        if (size <= heap16_origin.arena.largest)
            return allocate_slowly(size, current_segment());
        set_next_segment();
    } while (--left != 0);
    set_home_segment();
    return allocate_slowly(size, left);
}

/* The same, for a caller that has not saved CX, SI and DI. With no segment, DS must be DGROUP. */
static void __far *__near allocate_slowly(uint16_t size, uint16_t segment)
{
    if (segment != 0) {
        uint16_t block;

        set_segment(segment);
        block = heap16_far_take(size);
        if (block != 0)
            return far_make(current_segment(), block);
        set_home_segment();
    }
    return heap16_far_find(size);
}

/* clang-format off */
#pragma aux release_unusual parm [ax] [dx] modify exact [ax bx dx es]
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
#if FAST_FAR_DATA
        release_quickly(into_bx(far_offset(pointer)));
#else
        heap16_far_release(into_si(far_offset(pointer)));
#endif
        end_visit();
    }
}

#if FAST_FAR_DATA
void free(void *pointer)
{
    _ffree(pointer);
}
#endif

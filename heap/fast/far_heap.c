/* The far heap's choices: which segment serves a request, and when memory is taken or returned. */
#include "fast/fast.h"
#include "heap16.h"

/* How much looking at other segments a request pays for before the heap grows. */
#define EFFORT 24
#define EFFORT_OF_SEARCH 5
#ifdef __WINDOWS__
#define EFFORT_OF_GROWING 8
#else
#define EFFORT_OF_GROWING EFFORT /* only the newest segment is likely to have room above it */
#endif
#define ALL_EFFORT 0x7FFF

uint16_t __near heap16_current;
uint16_t __near heap16_current_for_huge;
uint16_t __near heap16_segments;

/* Where the last look at other segments ran out of effort, or 0. */
static uint16_t __near rover;

/* One empty segment is kept, so that a loop does not take and return one each time round. */
static uint16_t __near spare;

static void __near give_back(uint16_t segment)
{
    if (heap16_current == segment)
        heap16_current = 0;
    heap16_current_for_huge = rover = 0;
    heap16_segment_remove(&heap16_segments, segment);
}

static void __near give_back_spare(void)
{
    if (spare != 0 && heap16_segment_is_empty(spare))
        give_back(spare);
    spare = 0;
}

static void __near keep_as_spare(uint16_t segment)
{
    if (segment != spare) {
        give_back_spare();
        spare = segment;
    }
}

void __near heap16_far_note_first(uint16_t size)
{
    if (size + FAST_FIRST_BLOCK == heap16_origin.end && heap16_origin.home != 0) {
        uint16_t segment = current_segment();

        enter_segment(heap16_origin.home);
        keep_as_spare(segment);
        leave_segment();
    }
}

void __near heap16_far_free_lone(void)
{
    uint16_t segment = current_segment();

    set_segment(heap16_origin.home);
    give_back(segment);
}

void __near heap16_far_shrink(uint16_t least)
{
    uint16_t oldest;

    give_back_spare();
    oldest = heap16_segments;
    if (oldest == 0)
        return;
    enter_segment(oldest);
    do {
        if (!FAST_IS_LONE(&heap16_origin)) {
            (void)SEARCH_THOROUGHLY(heap16_origin.arena);
            heap16_origin.room = FAST_MAX_END - heap16_origin.end;
            heap16_far_close();
            if (heap16_origin.arena.largest >= least)
                heap16_segment_trim();
        }
        set_segment(heap16_origin.next);
    } while (current_segment() != oldest);
    leave_segment();
}

/*
 * The rest start with DGROUP in DS. They return a block of the segment in DS, or 0 with DGROUP
 * still there. None preserves a register, which saves more code than anything else here.
 */
/* clang-format off */
#pragma aux find_step parm [cx] [dx] [bx] value [dx] modify exact [ax bx dx si di es]
#pragma aux (find_step) take_from_any
#pragma aux (find_step) grow_any
#pragma aux (find_step) add_segment
#pragma aux (find_step) attempt
/* clang-format on */

static uint16_t __near take_from_any(uint16_t size, int effort)
{
    uint16_t first = rover != 0 ? rover : heap16_segments;
    uint16_t next = first;

    do {
        set_segment(next);
        if (size <= heap16_origin.arena.largest) {
            uint16_t block = heap16_far_take(size);

            if (block != 0)
                return block;
            effort -= EFFORT_OF_SEARCH;
        }
        next = heap16_origin.next;
    } while (next != first && --effort > 0);
    set_segment(heap16_origin.home);
    rover = next != first ? next : 0;
    return 0;
}

static uint16_t __near grow_any(uint16_t size, uint16_t step, int effort)
{
    uint16_t oldest = heap16_segments;

    set_segment(oldest);
    do {
        set_segment(heap16_origin.previous);
        if (heap16_origin.room != 0) {
            if (heap16_segment_grow(size, step))
                return heap16_far_take(size);
            effort -= EFFORT_OF_GROWING;
        }
    } while (current_segment() != oldest && --effort > 0);
    set_segment(heap16_origin.home);
    return 0;
}

static uint16_t __near add_segment(uint16_t size, uint16_t step)
{
    uint16_t home = current_segment();
    uint16_t segment;

    give_back_spare();
#if !FAST_FAR_DATA && !defined(__WINDOWS__)
    heap16_os_data_reserve();
#endif
    segment = heap16_segment_add(&heap16_segments, size, step);
    if (segment == 0)
        return 0;
    set_segment(segment);
    heap16_origin.home = home;
    return size > FAST_MAX_SHARED_BLOCK ? FAST_LONE_BLOCK : heap16_far_take(size);
}

static uint16_t __near attempt(uint16_t size, uint16_t step, int effort)
{
    uint16_t block;

    if (heap16_segments != 0) {
        block = take_from_any(size, effort);
        if (block != 0)
            return block;
        /* Small blocks start again from the oldest segment, where they are least in the way. */
        heap16_current = 0;
        block = grow_any(size, step, effort);
        if (block != 0)
            return block;
    }
    return add_segment(size, step);
}

void __far *FAST_TAIL heap16_far_find(uint16_t size)
{
    uint16_t block;
    uint16_t segment;

    if (size > FAST_LONE_SIZE)
        return NULL;
    /* Other requests have been refused by the current segment, which closed its open block. */
    if (size >= FAST_HUGE && heap16_current != 0) {
        enter_segment(heap16_current);
        heap16_far_close();
        leave_segment();
    }
    while ((block = attempt(size, heap16_step, EFFORT)) == 0) {
        block = heap16_near_find(size);
        if (block != 0)
            return far_make(current_segment(), block);
        heap16_far_shrink(FAST_STEP);
        block = attempt(size, LEAST_STEP(heap16_step), ALL_EFFORT);
        if (block != 0)
            break;
        if (!__fmemneed(size - FAST_HEADER_SIZE))
            return NULL;
        heap16_os_enter();
    }
    segment = current_segment();
    if (block != FAST_LONE_BLOCK) {
        if (size >= FAST_SMALL)
            heap16_far_close();
        set_segment(heap16_origin.home);
        if (size < FAST_SMALL)
            heap16_current = segment;
        else if (size >= FAST_HUGE)
            heap16_current_for_huge = segment;
    }
    return far_make(segment, block);
}

/* The far heap's choices: which segment serves a request, and when memory is taken or returned. */
#include "fast/fast.h"
#include "heap16.h"

/* How much looking at other segments a request pays for before the heap grows. */
#define EFFORT_OF_SEARCH 5
#ifdef __WINDOWS__
#define EFFORT 48 /* the heap may have more segments here */
#define EFFORT_OF_PASSING 4
#define EFFORT_OF_GROWING 16
#define NEARLY_FULL 8192U
#else
#define EFFORT 24
#define EFFORT_OF_PASSING EFFORT /* only the newest segment is likely to have room above it */
#endif
#define ALL_EFFORT INT16_MAX

#define NO_HOOKS (heap16_far_hook_is_default & heap16_near_hook_is_default)

uint16_t __near heap16_current;
uint16_t __near heap16_current_for_buffers;
uint16_t __near heap16_segments;

/* Where the last look at other segments ran out of effort, or 0. */
static uint16_t __near rover;

/* One empty segment is kept, so that a loop does not take and return one each time round. */
static uint16_t __near spare;

static void __near give_back(uint16_t segment)
{
    if (heap16_current == segment)
        heap16_current = 0;
    heap16_current_for_buffers = rover = 0;
    heap16_segment_remove(&heap16_segments, segment);
}

static void __near give_back_spare(void)
{
    if (spare != 0 && !heap16_keeps_empty_segments && heap16_segment_extent(spare) == 0)
        give_back(spare);
    spare = 0;
}

uint16_t __near heap16_far_note_first(uint16_t size)
{
    if (size + FAST_FIRST_BLOCK == heap16_origin.end && !heap16_origin.is_based) {
        uint16_t segment = current_segment();

        enter_segment(heap16_origin.home);
        if (segment != spare)
            give_back_spare();
        spare = segment;
        leave_segment();
    }
    return size;
}

void __near heap16_far_free_lone(void)
{
    uint16_t segment = current_segment();

    set_segment(heap16_origin.home);
    give_back(segment);
}

static void __near give_back_all_empty(void)
{
    uint16_t segment = heap16_segments;

    while (segment != 0) {
        uint16_t next = SEGMENT(segment)->next;

        if (next == heap16_segments)
            next = 0;
        if (!FAST_IS_LONE(SEGMENT(segment)) && heap16_segment_extent(segment) == 0)
            give_back(segment);
        segment = next;
    }
}

void __near heap16_far_shrink(uint16_t above)
{
    uint16_t oldest;

    if (heap16_keeps_empty_segments && above != UINT16_MAX)
        give_back_all_empty();
    give_back_spare();
    oldest = heap16_segments;
    if (oldest == 0)
        return;
    enter_segment(oldest);
    do {
        if (!FAST_IS_LONE(&heap16_origin)) {
            (void)SEARCH_THOROUGHLY(heap16_origin.arena);
            heap16_far_close();
            if (heap16_origin.arena.largest > above)
                heap16_segment_trim();
        }
        set_segment(heap16_origin.next);
    } while (current_segment() != oldest);
    leave_segment();
}

/*
 * The rest start with DGROUP in DS. They return a block of the segment in DS, or 0 with DGROUP
 * still there. They preserve only `size`, which saves more code than anything else here.
 */
/* clang-format off */
#pragma aux find_step parm [cx] [bx] value [dx] modify exact [ax bx dx si di es]
#pragma aux (find_step) grow_any
#pragma aux (find_step) add_segment
#pragma aux (find_step) attempt
/* clang-format on */

static uint16_t __near add_segment(uint16_t size)
{
    uint16_t segment;

    give_back_spare();
    segment = heap16_segment_add(&heap16_segments, size);
    if (segment == 0)
        return 0;
    set_segment(segment);
    return size > FAST_MAX_SHARED_BLOCK ? FAST_LONE_BLOCK : heap16_far_take(size);
}

static uint16_t __near grow_any(uint16_t size, int effort)
{
    uint16_t oldest = heap16_segments;

    /* Small blocks start again from the oldest segment, where they are least in the way. */
    heap16_current = 0;
    set_segment(oldest);
    do {
        set_segment(heap16_origin.previous);
        if (heap16_origin.end < FAST_MAX_END) {
            if (heap16_segment_grow(size))
                return heap16_far_take(size);
#ifdef __WINDOWS__
            /* Nobody will come back for the last few KiB, and unused they add up to selectors. */
            if (heap16_origin.end >= FAST_MAX_END - NEARLY_FULL)
                heap16_segment_fill();
            effort -= EFFORT_OF_GROWING;
#endif
        }
    } while (current_segment() != oldest && (effort -= EFFORT_OF_PASSING) > 0);
    set_segment(heap16_origin.home);
    return add_segment(size);
}

/* Looks in the segments, and failing that grows the heap. */
static uint16_t __near attempt(uint16_t size, int effort)
{
    uint16_t first = rover;
    int left = effort;

    if (first == 0 && (first = heap16_segments) == 0)
        return add_segment(size);
    set_segment(first);
    for (;;) {
        uint16_t next;

        if (size <= heap16_origin.arena.largest) {
            uint16_t block = heap16_far_take(size);

            if (block != 0)
                return block;
            left -= EFFORT_OF_SEARCH;
        }
        next = heap16_origin.next;
        if (next == first || --left <= 0) {
            set_segment(heap16_origin.home);
            rover = next != first ? next : 0;
            return grow_any(size, effort);
        }
        set_segment(next);
    }
}

static void __far *__near take_from_dgroup(uint16_t size)
{
    uint16_t block;

    if (NO_HOOKS || (block = heap16_near_find(size)) == 0)
        return NULL;
    return far_make(current_segment(), block);
}

void __far *__near heap16_far_find(uint16_t size)
{
    uint16_t block;
    uint16_t segment;

    if (size > FAST_LONE_SIZE)
        return NULL;
    /* Other requests have been refused by the current segment, which closed its open block. */
    if (size >= FAST_BUFFER && heap16_current != 0) {
        enter_segment(heap16_current);
        heap16_far_close();
        leave_segment();
    }
    while ((block = attempt(size, EFFORT)) == 0) {
        /* DGROUP comes last, but with no hook to notice the order it can spare a long search. */
        if (NO_HOOKS && (block = heap16_near_find(size)) != 0)
            return far_make(current_segment(), block);
        heap16_far_shrink(FAST_WORTH_SHRINKING);
        block = attempt(size, ALL_EFFORT);
        if (block != 0)
            break;
        block = __fmemneed(size - FAST_HEADER_SIZE);
        heap16_os_enter();
        if (block == 0)
            return take_from_dgroup(size);
    }
    segment = current_segment();
    if (size < FAST_SMALL) {
        set_segment(heap16_origin.home);
        heap16_current = segment;
    } else if (block != FAST_LONE_BLOCK) {
        heap16_far_close();
        set_segment(heap16_origin.home);
        if (size >= FAST_BUFFER)
            heap16_current_for_buffers = segment;
    }
    return far_make(segment, block);
}

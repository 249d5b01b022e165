/* The far heap's choices: which segment serves a request, and when memory is taken or returned. */
#include "fast/fast.h"
#include "heap16.h"

/* How much looking at other segments a request pays for before the heap grows. */
#define EFFORT_OF_SEARCH 8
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

#define NO_HOOKS ((uint8_t)(heap16_far_hook_is_default & heap16_near_hook_is_default))

uint16_t __near heap16_current;
uint16_t __near heap16_first_for_large;
uint16_t __near heap16_segments;

/* Where the last look at other segments ran out of effort, or 0. */
static uint16_t __near rover;

/* One empty segment is kept, so that a loop does not take and return one each time round. */
static uint16_t __near spare;

void __near heap16_far_give_back(uint16_t segment)
{
    if (heap16_current == segment)
        heap16_current = 0;
    heap16_first_for_large = rover = 0;
    heap16_segment_remove(&heap16_segments, segment);
}

static void __near give_back_spare(void)
{
    if (spare == 0)
        return;
    SEGMENT(spare)->keeping = 0;
    if (heap16_give_back_pool == NULL && heap16_segment_extent(spare) == 0)
        heap16_far_give_back(spare);
    spare = 0;
}

static void __near keep_as_spare(void)
{
    uint16_t segment = current_segment();

    heap16_origin.keeping = FAST_SPARE;
    save_segment();
    set_home_segment();
    give_back_spare();
    spare = segment;
    leave_segment();
}

void __near heap16_far_note_first(void)
{
    if (heap16_origin.keeping == 0 && heap16_origin.arena.open_end == heap16_origin.end)
        keep_as_spare();
}

void __near heap16_far_free_lone(void)
{
    uint16_t segment = current_segment();

    set_home_segment();
    heap16_far_give_back(segment);
}

void __near heap16_far_shrink(uint16_t above)
{
    uint16_t oldest;

    give_back_spare();
    if (heap16_give_back_pool != NULL && above != UINT16_MAX)
        heap16_give_back_pool();
    oldest = heap16_segments;
    if (oldest == 0)
        return;
    enter_segment(oldest);
    do {
        if (!FAST_IS_LONE(&heap16_origin)) {
            (void)SEARCH_THOROUGHLY(heap16_origin.arena);
            heap16_far_close();
            if (heap16_origin.arena.largest > above && heap16_origin.keeping != FAST_FIXED)
                heap16_segment_trim();
        }
        set_next_segment();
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
#pragma aux find_pointer parm [cx] [si] value [dx ax] modify exact [ax bx cx dx si di es]
#pragma aux (find_pointer) remember
#pragma aux (find_pointer) find_when_refused
#pragma aux (find_pointer) take_from_dgroup
#pragma aux start_of_window parm [ax] [cx] modify exact [ax cx es]
#pragma aux take parm [cx] value [dx] modify exact [ax dx di es]
#pragma aux grow parm [cx] modify exact [ax dx di es]
/* clang-format on */

/* These two keep the registers of the loops below. */
static uint16_t __near take(uint16_t size)
{
    return heap16_far_take(size);
}

static int __near grow(uint16_t size)
{
    return heap16_segment_grow(size);
}

static uint16_t __near add_segment(uint16_t size)
{
    uint16_t segment;

    give_back_spare();
    segment = heap16_segment_add(&heap16_segments, size);
    if (segment == 0)
        return 0;
    set_segment(segment);
    return size > FAST_MAX_SHARED_BLOCK ? FAST_LONE_BLOCK : take(size);
}

static uint16_t __near grow_any(uint16_t size, int effort)
{
    uint16_t oldest = heap16_segments;

    /* Small blocks start again from the oldest segment, where they are least in the way. */
    heap16_current = 0;
    set_segment(oldest);
    do {
        set_previous_segment();
        if (heap16_origin.end < FAST_MAX_END) {
            if (grow(size))
                return take(size);
#ifdef __WINDOWS__
            /* Nobody will come back for the last few KiB, and unused they add up to selectors. */
            if (heap16_origin.end >= FAST_MAX_END - NEARLY_FULL)
                heap16_segment_fill();
            effort -= EFFORT_OF_GROWING;
#endif
        }
    } while (current_segment() != oldest && (effort -= EFFORT_OF_PASSING) > 0);
    set_home_segment();
    return add_segment(size);
}

/* Looks in the segments, and failing that grows the heap. */
static uint16_t __near attempt(uint16_t size, int effort)
{
    uint16_t segment = rover;

    if (segment == 0 && (segment = heap16_segments) == 0)
        return add_segment(size);
    set_segment(segment);
    do {
        if (MAY_FIT(heap16_origin.arena, size) && !FAST_IS_LONE(&heap16_origin)) {
            uint16_t block = take(size);

            if (block != 0)
                return block;
            effort -= EFFORT_OF_SEARCH;
        }
        set_next_segment();
    } while (--effort > 0 && current_segment() != segment);
    segment = effort > 0 ? 0 : current_segment();
    set_home_segment();
    rover = segment;
    return grow_any(size, effort);
}

/* The first of `left` segments that end with this one, or the oldest if there are fewer. */
static uint16_t __near start_of_window(uint16_t segment, uint16_t left)
{
    while (segment != heap16_segments && --left != 0)
        segment = segment_before(segment);
    return segment;
}

/* Makes the segment in DS the first that a request of this size will try. */
static void __far *__near remember(uint16_t size, uint16_t block)
{
    uint16_t segment = current_segment();

    set_home_segment();
    if (size < FAST_SMALL)
        heap16_current = segment;
    else
        heap16_first_for_large = start_of_window(segment, FAST_WINDOW);
    return far_make(segment, block);
}

static void __far *__near take_from_dgroup(uint16_t size)
{
    uint16_t block = heap16_near_find(size);

    return block != 0 ? far_make(current_segment(), block) : NULL;
}

/* For when the system has refused to give more. */
static void __far *__near find_when_refused(uint16_t size)
{
    void __far *pointer;
    uint16_t block;

    /* DGROUP comes last, but with no hook to notice the order it can spare a long search. */
    if (NO_HOOKS && far_segment(pointer = take_from_dgroup(size)) != 0)
        return pointer;
    heap16_far_shrink(FAST_WORTH_SHRINKING);
    block = attempt(size, ALL_EFFORT);
    if (block != 0)
        return remember(size, block);
    block = __fmemneed(size - FAST_HEADER_SIZE);
    heap16_os_enter();
    if (block != 0)
        return heap16_far_find(size);
    return take_from_dgroup(size);
}

void __far *__near heap16_far_find(uint16_t size)
{
    uint16_t block;

    if (size > FAST_LONE_SIZE)
        return NULL;
    block = attempt(size, EFFORT);
    return block != 0 ? remember(size, block) : find_when_refused(size);
}

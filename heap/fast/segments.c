/* Segments with an arena each, for the far heap and for based heaps. */
#include "fast/fast.h"

/* An arena notices that it is empty only if that makes a free block which is not small. */
#define LEAST_ROOM FAST_SMALL

#define free_at_end() heap16_far_free_below(heap16_origin.end)

#ifdef __WINDOWS__
#define resize_segment(end, flags) heap16_os_resize_with(current_segment(), end, flags)
#else
#define resize_segment(end, flags) heap16_os_resize_exactly(current_segment(), end)
#endif

/* clang-format off */
#pragma aux move_end modify [ax bx dx di es]
#pragma aux set_up modify [ax bx dx si di es]
/* clang-format on */

static void __near move_end(uint16_t new_end)
{
    heap16_far_move_end(heap16_origin.end, new_end);
    heap16_origin.end = new_end;
}

/* Readies the new segment in DS. */
static void __near set_up(uint16_t end, uint16_t oldest)
{
    uint16_t newest;

    far_fill_words(SEGMENT(current_segment()), 0, FAST_FIRST_BLOCK / 2);
    heap16_origin.previous = current_segment();
    heap16_origin.next = oldest;
    heap16_origin.previous = newest = SEGMENT(oldest)->previous;
    SEGMENT(newest)->next = SEGMENT(oldest)->previous = current_segment();
    if (end == FAST_LONE_END) {
        heap16_origin.end = end;
        HEADER(FAST_LONE_BLOCK) = FAST_LONE_SIZE + FAST_BELOW_IS_FREE;
    } else {
        heap16_origin.arena.search = FAST_COMPLETE;
        heap16_origin.end = FAST_FIRST_BLOCK;
        move_end(end);
    }
}

uint16_t __near heap16_segment_add(uint16_t __near *ring, uint16_t size)
{
    if (size < LEAST_ROOM)
        size = LEAST_ROOM;
    for (uint16_t step = FIRST_STEP(heap16_step); step != 0; step = NEXT_STEP(step)) {
        uint16_t end = heap16_end_after(FAST_FIRST_BLOCK, size, step, FAST_MAX_END);
        uint16_t segment;

        if (end == 0)
            end = FAST_LONE_END;
        segment = heap16_os_get_for_malloc(end);
        if (segment != 0) {
            if (*ring == 0)
                *ring = segment;
            size = *ring;
            enter_segment(segment);
            set_up(end, size);
            leave_segment();
            SEGMENT(segment)->home = current_segment();
            return segment;
        }
    }
    return 0;
}

void __near heap16_segment_remove(uint16_t __near *ring, uint16_t segment)
{
    uint16_t next = SEGMENT(segment)->next;
    uint16_t previous = SEGMENT(segment)->previous;

    SEGMENT(next)->previous = previous;
    SEGMENT(previous)->next = next;
    if (*ring == segment)
        *ring = next == segment ? 0 : next;
    heap16_os_return(segment);
}

uint16_t __near heap16_segment_extent(uint16_t segment)
{
    uint16_t used;

    enter_segment(segment);
    used = free_at_end();
    used = heap16_origin.end - FAST_FIRST_BLOCK - used;
    leave_segment();
    return used;
}

int __near heap16_segment_grow(uint16_t size)
{
    uint16_t have = free_at_end();
    uint16_t step;
#ifdef __WINDOWS__
    uint16_t flags;
#endif

    if (have >= size)
        return 1;
    size -= have;
    if (size > FAST_MAX_END - heap16_origin.end)
        return 0;
    enter_segment(heap16_origin.home);
    step = FIRST_STEP(heap16_step);
#ifdef __WINDOWS__
    flags = heap16_os_growth_flags();
#endif
    leave_segment();
    for (; step != 0; step = NEXT_STEP(step)) {
        uint16_t end = heap16_end_after(heap16_origin.end, size, step, FAST_MAX_END);

        if (resize_segment(end, flags)) {
            move_end(end);
            return 1;
        }
    }
    return 0;
}

#ifdef __WINDOWS__
void __near heap16_segment_fill(void)
{
    (void)heap16_segment_grow(free_at_end() + FAST_MAX_END - heap16_origin.end);
    heap16_far_close();
}
#endif

void __near heap16_segment_trim(void)
{
    uint16_t end = heap16_end_after(heap16_origin.end - free_at_end(), LEAST_ROOM, FAST_LEAST_STEP,
                                    heap16_origin.end);

    if (end != 0 && end != heap16_origin.end) {
        move_end(end);
        heap16_far_close();
        (void)heap16_os_resize(current_segment(), end);
    }
}

int __near heap16_segment_resize(void __far *pointer, uint16_t least, uint16_t most)
{
    uint16_t block = far_offset(pointer);
    uint16_t obstacle;

    enter_segment(far_segment(pointer));
    while ((obstacle = heap16_far_resize_within(block, least, most)) == heap16_origin.end &&
           heap16_segment_grow(least - SIZE_IN(HEADER(block))))
        heap16_far_close();
    leave_segment();
    return obstacle == 0;
}

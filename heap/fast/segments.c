/* Segments with an arena each, for the far heap and for based heaps. */
#include "fast/fast.h"

/* An arena notices that it is empty only if that makes a free block which is not small. */
#define LEAST_ROOM FAST_SMALL

#define free_at_end() heap16_far_free_below(heap16_origin.end)

#ifdef __WINDOWS__
#define resize_segment(end, flags) heap16_os_resize_with(current_segment(), end, flags)
#define shrink_segment(end) heap16_os_resize(current_segment(), end)
#define get_segment heap16_os_get_for_malloc
#else
#define resize_segment(end, flags) heap16_os_resize_exactly(current_segment(), end)
#define shrink_segment(end) resize_segment(end, 0)
#define get_segment heap16_os_get_anywhere
#endif

/* clang-format off */
#pragma aux move_end parm [di] modify exact [ax bx si di es]
/* clang-format on */

static void __near move_end(uint16_t new_end)
{
    uint16_t end = heap16_origin.end;

    heap16_origin.end = new_end;
    heap16_far_move_end(end, new_end);
}

void __near heap16_segment_set_up(uint16_t segment, uint16_t end, uint16_t __near *ring)
{
    uint16_t home = current_segment();
    uint16_t oldest;
    uint16_t newest;

    if (*ring == 0)
        *ring = segment;
    oldest = *ring;
    enter_segment(segment);
    far_fill_words(SEGMENT(segment), 0, FAST_FIRST_BLOCK / 2);
    heap16_origin.home = home;
    heap16_origin.next = oldest;
    heap16_origin.previous = segment;
    set_next_segment();
    newest = heap16_origin.previous;
    heap16_origin.previous = segment;
    set_segment(newest);
    heap16_origin.next = segment;
    set_next_segment();
    heap16_origin.previous = newest;
    heap16_origin.end = end;
    if (end == FAST_LONE_END) {
        HEADER(FAST_LONE_BLOCK) = FAST_LONE_SIZE + FAST_BELOW_IS_FREE;
    } else {
        heap16_origin.arena.search = FAST_COMPLETE;
        heap16_origin.arena.open = FAST_FIRST_BLOCK;
        heap16_origin.arena.open_end = end;
        FOOTER_BELOW(end) = FAST_OPEN_MARK;
        HEADER(end) = FAST_BELOW_IS_FREE;
    }
    leave_segment();
}

uint16_t __near heap16_segment_add(uint16_t __near *ring, uint16_t size)
{
    for (uint16_t step = heap16_first_step(); step != 0; step = NEXT_STEP(step)) {
        uint16_t end = heap16_end_after(FAST_FIRST_BLOCK, size < LEAST_ROOM ? LEAST_ROOM : size,
                                        step, FAST_MAX_END);
        uint16_t segment;

        if (end == 0)
            end = FAST_LONE_END;
        segment = get_segment(end);
        if (segment != 0) {
            heap16_segment_set_up(segment, end, ring);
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
    used = free_at_end() + FAST_FIRST_BLOCK;
    used = heap16_origin.end - used;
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
    save_segment();
    set_home_segment();
    step = heap16_first_step();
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
}
#endif

void __near heap16_segment_trim(void)
{
    uint16_t end = heap16_end_after(heap16_origin.end - free_at_end(), LEAST_ROOM, FAST_LEAST_STEP,
                                    heap16_origin.end);

    if (end != 0 && end != heap16_origin.end) {
        move_end(end);
        (void)shrink_segment(end);
    }
}

int __near heap16_segment_resize(void __far *pointer, uint16_t least, uint16_t most)
{
    uint16_t block = far_offset(pointer);
    uint16_t obstacle;

    enter_segment(far_segment(pointer));
    while ((obstacle = heap16_far_resize_within(block, least, most)) == heap16_origin.end &&
           heap16_segment_grow(least - SIZE_IN(HEADER(block))))
        continue;
    leave_segment();
    return obstacle == 0;
}

/* Segments with an arena each, for the far heap and for based heaps. */
#include "fast/fast.h"

/* The new end for `bytes` more past `end`, or 0 if that is too far. */
static uint16_t __near end_for(uint16_t end, uint16_t bytes, uint16_t step)
{
    if (bytes > FAST_MAX_END - end)
        return 0;
    end = ((end + bytes - 1) | (step - 1)) + 1;
    return end == 0 || end > FAST_MAX_END ? FAST_MAX_END : end;
}

static void __near move_end(uint16_t segment, uint16_t new_end)
{
    enter_segment(segment);
    heap16_far_move_end(heap16_origin.end, new_end);
    heap16_origin.end = new_end;
    heap16_origin.room = FAST_MAX_END - new_end;
    leave_segment();
}

static uint16_t __near free_at_end(uint16_t segment)
{
    uint16_t size;

    enter_segment(segment);
    size = heap16_far_free_below(heap16_origin.end);
    leave_segment();
    return size;
}

uint16_t __near heap16_segment_add(uint16_t __near *ring, uint16_t size, uint16_t step)
{
    uint16_t end = end_for(FAST_FIRST_BLOCK, size, step);
    uint16_t segment;
    uint16_t next = *ring;
    uint16_t previous;

    if (!heap16_may_grow)
        return 0;
    segment = heap16_os_get(end != 0 ? end : FAST_LONE_END, heap16_os_module_flags());
    if (segment == 0)
        return 0;
    clear_words(SEGMENT(segment), FAST_FIRST_BLOCK / 2);
    if (end != 0) {
        SEGMENT(segment)->end = FAST_FIRST_BLOCK;
        move_end(segment, end);
    } else {
        SEGMENT(segment)->end = FAST_LONE_END;
        FAR_HEADER(segment, FAST_LONE_BLOCK) =
            FAST_LONE_END - FAST_LONE_BLOCK + FAST_HEADER_SIZE + FAST_BELOW_IS_FREE;
    }

    if (next == 0)
        previous = next = segment;
    else
        previous = SEGMENT(next)->previous;
    SEGMENT(segment)->next = next;
    SEGMENT(segment)->previous = previous;
    SEGMENT(next)->previous = segment;
    SEGMENT(previous)->next = segment;
    return *ring = segment;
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

int __near heap16_segment_grow(uint16_t segment, uint16_t size, uint16_t step)
{
    uint16_t have;
    uint16_t end;

    if (SEGMENT(segment)->room == 0 || !heap16_may_grow)
        return 0;
    have = free_at_end(segment);
    if (have >= size)
        return 1;
    end = end_for(SEGMENT(segment)->end, size - have, step);
    if (end == 0)
        return 0;
    if (!heap16_os_resize(segment, end)) {
        SEGMENT(segment)->room = 0;
        return 0;
    }
    move_end(segment, end);
    return 1;
}

void __near heap16_segment_trim(uint16_t segment)
{
    uint16_t old_end = SEGMENT(segment)->end;
    uint16_t end;

    if (old_end == FAST_LONE_END)
        return;
    end = end_for(old_end - free_at_end(segment), FAST_MIN_BLOCK, FAST_LEAST_STEP);
    if (end != 0 && end < old_end) {
        move_end(segment, end);
        (void)heap16_os_resize(segment, end);
    }
}

int __near heap16_segment_is_empty(uint16_t segment)
{
    return !FAST_IS_LONE(SEGMENT(segment)) &&
           free_at_end(segment) == SEGMENT(segment)->end - FAST_FIRST_BLOCK;
}

uint16_t __near heap16_segment_take(uint16_t segment, uint16_t size)
{
    uint16_t block;

    enter_segment(segment);
    block = heap16_far_take(size);
    leave_segment();
    return block;
}

int __near heap16_segment_resize_block(uint16_t segment, uint16_t block, uint16_t size)
{
    uint16_t obstacle;
    uint16_t more;

    if (block == FAST_LONE_BLOCK)
        return 1;
    for (;;) {
        enter_segment(segment);
        obstacle = heap16_far_resize(block, size);
        more = size - SIZE_IN(HEADER(block));
        leave_segment();
        if (obstacle != SEGMENT(segment)->end)
            return obstacle == 0;
        if (!heap16_segment_grow(segment, more, FAST_STEP)) {
            SEGMENT(segment)->room = FAST_MAX_END - obstacle;
            if (!heap16_segment_grow(segment, more, FAST_LEAST_STEP))
                return 0;
        }
    }
}

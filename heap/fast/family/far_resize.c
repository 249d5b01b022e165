#include "fast/fast.h"
#include "heap16.h"

static void __far *__near take_lowest(uint16_t least, uint16_t most)
{
    uint16_t segment = heap16_segments;

    do {
        uint16_t block = 0;
        uint16_t next;

        enter_segment(segment);
        if (heap16_origin.arena.largest >= least)
            block = heap16_far_take_lowest(least, most);
        next = heap16_origin.next;
        leave_segment();
        if (block != 0)
            return far_make(segment, block);
        segment = next;
    } while (segment != heap16_segments);
    return NULL;
}

/* `to` may be NULL. */
static void __far *__near move(void __far *from, void __far *to)
{
    if (far_segment(to) != 0) {
        uint16_t size = FAR_HEADER(from);

        if (size > FAR_HEADER(to))
            size = FAR_HEADER(to);
        far_copy_words(to, from, size / 2 - 1);
        _ffree(from);
    }
    return to;
}

static void __far *FAST_TAIL reallocate(void __far *pointer, size_t request)
{
    uint16_t size = heap16_block_size(request);
    void __far *moved = NULL;

    if (far_segment(pointer) == 0)
        return _fmalloc(request);
    if (size == 0) {
        if (request == 0)
            _ffree(pointer);
        return NULL;
    }
    heap16_os_enter();
    if (far_segment(pointer) != current_segment() && far_offset(pointer) != FAST_LONE_BLOCK) {
        uint16_t most = heap16_roomy_size(SIZE_IN(FAR_HEADER(pointer)), size);

        if (heap16_segment_resize(pointer, size, most))
            return pointer;
        if (most != size) {
            moved = take_lowest(size, most);
            if (far_segment(moved) == 0)
                moved = _fmalloc(most - FAST_HEADER_SIZE);
        }
    }
    if (far_segment(moved) == 0)
        moved = _fmalloc(request);
    if (far_segment(moved) == 0 && size <= FAR_HEADER(pointer))
        return pointer;
    return move(pointer, moved);
}

/* clang-format off */
#pragma aux move_small parm [si] [cx] [ax] value [dx ax] modify exact [ax bx cx dx si di es]
/* clang-format on */

/* The quick way to move a block that grows. */
static void __far *__near move_small(uint16_t block, uint16_t segment, size_t request)
{
    void __far *to = _fmalloc(request);

    if (far_segment(to) != 0) {
        visit_segment(segment);
        copy_block(to, block);
        heap16_far_release(block);
        end_visit();
    }
    return to;
}

void __far *_frealloc(void __far *pointer, size_t request)
{
    uint16_t segment = far_segment(pointer);
    uint16_t block = far_offset(pointer);
    uint16_t size = BLOCK_SIZE(request);

    if (size < FAST_MIN_BLOCK || segment == 0 || segment == data_segment() ||
        block == FAST_LONE_BLOCK)
        return reallocate(pointer, request);
    visit_segment(segment);
    if (size >= FAST_SMALL) {
        uint16_t have = HEADER(block);

        end_visit();
        return have >= size && have - size <= SLACK_FOR(size) ? pointer
                                                              : reallocate(pointer, request);
    }
    if (heap16_far_resize(block, size) == 0) {
        end_visit();
        return pointer;
    }
    end_visit();
    return move_small(block, segment, request);
}

#if FAST_FAR_DATA
void *realloc(void *pointer, size_t request)
{
    return _frealloc(pointer, request);
}
#endif

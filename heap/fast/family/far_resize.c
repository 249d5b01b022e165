#include "fast/fast.h"
#include "heap16.h"

/* clang-format off */
#pragma aux (fast_inner_call) take_roomy
#pragma aux (fast_inner_call) reallocate
/* clang-format on */

/* A new place, with room to spare if that can be had, for a block that grows by small steps. */
static void __far *__near take_roomy(uint16_t least, uint16_t most)
{
    uint16_t segment = heap16_segments;

    do {
        uint16_t block = 0;
        uint16_t next;

        enter_segment(segment);
        if (heap16_origin.arena.largest >= least && (block = heap16_far_take_lowest(least)) != 0)
            (void)heap16_far_resize_within(block, least, most);
        next = heap16_origin.next;
        leave_segment();
        if (block != 0)
            return far_make(segment, block);
        segment = next;
    } while (segment != heap16_segments);
    return _fmalloc(most - FAST_HEADER_SIZE);
}

static void __far *__near reallocate(void __far *pointer, size_t request)
{
    uint16_t size = heap16_block_size(request);
    uint16_t have;
    void __far *moved;

    if (far_segment(pointer) == 0)
        return _fmalloc(request);
    if (request == 0)
        _ffree(pointer);
    if (size == 0)
        return NULL;
    heap16_os_enter();
    have = SIZE_IN(FAR_HEADER(pointer));
    if (far_segment(pointer) == current_segment()) {
        if (heap16_region_resize(far_offset(pointer), size, size))
            return pointer;
    } else if (far_offset(pointer) != FAST_LONE_BLOCK) {
        uint16_t most = heap16_roomy_size(have, size);

        if (heap16_segment_resize(pointer, size, most))
            return pointer;
        if (most != size && far_segment(moved = take_roomy(size, most)) != 0)
            goto copy;
    }
    moved = _fmalloc(request);
    if (far_segment(moved) == 0) {
        if (far_offset(pointer) != FAST_LONE_BLOCK ||
            !heap16_lone_resize(far_segment(pointer), size))
            return NULL;
        return pointer;
    }
copy:
    far_copy_words(moved, pointer, (size < have ? size : have) / 2 - 1);
    _ffree(pointer);
    return moved;
}

/* These work on a block of the segment in DS, and leave DS as they please. */
/* clang-format off */
#pragma aux resize_large parm [ax] [bx] value [dx ax] modify exact [ax bx cx dx si di es]
#pragma aux resize_small parm [ax] [dx] value [dx ax] modify exact [ax bx cx dx si di es]
#pragma aux move_small parm [bx] [dx] value [dx ax] modify exact [ax bx cx dx si di es]
#pragma aux release_and_give parm [si] [cx] [dx] value [dx ax] modify exact [ax bx cx dx si di es]
/* clang-format on */

static void __far *__near resize_large(uint16_t block, size_t request)
{
    uint16_t have = HEADER(block) - FAST_HEADER_SIZE;
    void __far *pointer = far_make(current_segment(), block);

    if (have > request && request >= FAST_SMALL) {
        if (have - request > SLACK_FOR(request))
            (void)heap16_far_resize(block, BLOCK_SIZE(request));
        return pointer;
    }
    set_home_segment();
    return reallocate(pointer, request);
}

static void __far *__near release_and_give(uint16_t block, uint16_t offset, uint16_t segment)
{
    heap16_far_release(block);
    return far_make(segment, offset);
}

static void __far *__near move_small(uint16_t block, uint16_t size)
{
    void __far *to;

    enter_for_call(heap16_origin.home);
    to = _fmalloc(size - FAST_HEADER_SIZE);
    leave_segment();
    if (far_segment(to) == 0)
        return to;
    to = copy_block(to, block);
    return release_and_give(block, far_offset(to), far_segment(to));
}

/* `excess` is the request less 3, which is what tells small requests from others. */
static void __far *__near resize_small(uint16_t block, uint16_t excess)
{
    uint16_t size = (excess & ~1U) + FAST_MIN_BLOCK;

    if (heap16_far_resize(block, size) == 0)
        return far_make(current_segment(), block);
    return move_small(block, size);
}

void __far *_frealloc(void __far *pointer, size_t request)
{
    if (far_segment(pointer) == 0 || far_segment(pointer) == data_segment() ||
        far_offset(pointer) == FAST_LONE_BLOCK)
        return reallocate(pointer, request);
    visit_segment(far_segment(pointer));
    if (request - 3 < FAST_SMALL - FAST_MIN_BLOCK)
        pointer = resize_small(far_offset(pointer), request - 3);
    else
        pointer = resize_large(far_offset(pointer), request);
    end_visit();
    return pointer;
}

#if FAST_FAR_DATA
void *realloc(void *pointer, size_t request)
{
    return _frealloc(pointer, request);
}
#endif

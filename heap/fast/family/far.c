#include "fast/fast.h"
#include "heap16.h"

void __far *_fmalloc(size_t request)
{
    uint16_t size = BLOCK_SIZE(request);
    uint16_t segment;
    uint16_t block;

    heap16_os_enter();
    segment = heap16_current;
    if (size < FAST_MIN_BLOCK && (size = heap16_block_size(request)) == 0)
        return NULL;
    if (segment != 0) {
        enter_segment(segment);
        block = heap16_origin.arena.open;
        if (size <= (uint16_t)(heap16_origin.arena.open_limit - block)) {
            HEADER(block) = size;
            HEADER(block + size) = 0;
            heap16_origin.arena.open = block + size;
        } else {
            block = heap16_far_take(size);
        }
        leave_segment();
        if (block != 0)
            return FAR_POINTER(segment, block);
    }
    return heap16_far_find(size - FAST_HEADER_SIZE);
}

void _ffree(void __far *pointer)
{
    uint16_t segment = SEGMENT_OF(pointer);
    int emptied;

    if (segment == 0)
        return;
    heap16_os_enter();
    if (segment == current_segment()) {
        (void)heap16_near_release(OFFSET_OF(pointer));
        return;
    }
    enter_segment(segment);
    emptied = heap16_far_release(OFFSET_OF(pointer));
    leave_segment();
    if (emptied)
        heap16_far_emptied(segment);
}

#if FAST_FAR_DATA
void *malloc(size_t request)
{
    return _fmalloc(request);
}

void free(void *pointer)
{
    _ffree(pointer);
}
#endif

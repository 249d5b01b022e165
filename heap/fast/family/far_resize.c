#include "fast/fast.h"
#include "heap16.h"

void __far *_fexpand(void __far *pointer, size_t request)
{
    uint16_t segment = SEGMENT_OF(pointer);
    uint16_t size;

    heap16_os_enter();
    size = heap16_block_size(request + (request == 0));
    if (size == 0 || segment == 0)
        return NULL;
    if (segment == current_segment())
        return heap16_near_resize_block(OFFSET_OF(pointer), size) ? pointer : NULL;
    return heap16_segment_resize_block(segment, OFFSET_OF(pointer), size) ? pointer : NULL;
}

void __far *_frealloc(void __far *pointer, size_t request)
{
    void __far *moved;

    if (pointer == NULL)
        return _fmalloc(request);
    if (request == 0) {
        _ffree(pointer);
        return NULL;
    }
    if (_fexpand(pointer, request) != NULL)
        return pointer;
    moved = _fmalloc(request);
    if (moved != NULL) {
        copy_words(moved, pointer, ((uint16_t __far *)pointer)[-1] / 2 - 1);
        _ffree(pointer);
    }
    return moved;
}

#if FAST_FAR_DATA
void *realloc(void *pointer, size_t request)
{
    return _frealloc(pointer, request);
}
#endif

#include "fast/fast.h"
#include "heap16.h"

size_t _fmsize(void __far *pointer)
{
    return SIZE_IN(FAR_HEADER(pointer)) - FAST_HEADER_SIZE;
}

void __far *_fexpand(void __far *pointer, size_t request)
{
    uint16_t size = heap16_block_size(request != 0 ? request : 1);
    int fits;

    heap16_os_enter();
    if (size == 0 || far_segment(pointer) == 0)
        return NULL;
    if (far_segment(pointer) == current_segment())
        fits = heap16_region_resize(far_offset(pointer), size, size);
    else
        fits = far_offset(pointer) == FAST_LONE_BLOCK || heap16_segment_resize(pointer, size, size);
    return fits ? pointer : NULL;
}

#if FAST_FAR_DATA
size_t _msize(void *pointer)
{
    return _fmsize(pointer);
}

void *_expand(void *pointer, size_t request)
{
    return _fexpand(pointer, request);
}
#endif

#include "fast/fast.h"
#include "heap16.h"

size_t _fmsize(void __far *pointer)
{
    return SIZE_IN(FAR_HEADER(pointer)) - FAST_HEADER_SIZE;
}

static int __near resize(void __far *block, uint16_t size)
{
    if (far_segment(block) == current_segment())
        return heap16_region_resize(far_offset(block), size, size);
    if (far_offset(block) == FAST_LONE_BLOCK)
        return heap16_lone_resize(far_segment(block), size);
    return heap16_segment_resize(block, size, size);
}

void __far *_fexpand(void __far *pointer, size_t request)
{
    heap16_os_enter();
    return far_segment(pointer) != 0 && heap16_expand(pointer, request, resize) ? pointer : NULL;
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

#include "fast/fast.h"
#include "heap16.h"

size_t _nmsize(void __near *pointer)
{
    heap16_os_enter();
    return SIZE_IN(HEADER(pointer)) - FAST_HEADER_SIZE;
}

void __near *_nexpand(void __near *pointer, size_t request)
{
    uint16_t size = heap16_block_size(request != 0 ? request : 1);

    heap16_os_enter();
    if (size == 0 || pointer == 0 || !heap16_region_resize((uint16_t)pointer, size, size))
        return 0;
    return pointer;
}

#if !FAST_FAR_DATA
size_t _msize(void *pointer)
{
    return _nmsize(pointer);
}

void *_expand(void *pointer, size_t request)
{
    return _nexpand(pointer, request);
}
#endif

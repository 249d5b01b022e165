#include "fast/fast.h"
#include "heap16.h"

void __near *_nexpand(void __near *pointer, size_t request)
{
    uint16_t size;

    heap16_os_enter();
    size = heap16_block_size(request + (request == 0));
    if (size == 0 || pointer == 0 || !heap16_near_resize_block((uint16_t)pointer, size))
        return 0;
    return pointer;
}

void __near *_nrealloc(void __near *pointer, size_t request)
{
    void __near *moved;

    if (pointer == 0)
        return _nmalloc(request);
    if (request == 0) {
        _nfree(pointer);
        return 0;
    }
    if (_nexpand(pointer, request) != 0)
        return pointer;
    moved = _nmalloc(request);
    if (moved != 0) {
        copy_words(moved, pointer, HEADER(pointer) / 2 - 1);
        _nfree(pointer);
    }
    return moved;
}

#if !FAST_FAR_DATA
void *realloc(void *pointer, size_t request)
{
    return _nrealloc(pointer, request);
}
#endif

#include "fast/fast.h"
#include "heap16.h"

void __near *_ncalloc(size_t count, size_t size)
{
    uint32_t bytes = far_multiply(count, size);
    void __near *pointer = _nmalloc(bytes >> 16 ? 0 : (size_t)bytes);

    if (pointer != 0)
        far_fill_words(pointer, 0, ((uint16_t)bytes + 1) / 2);
    return pointer;
}

#if !FAST_FAR_DATA
void *calloc(size_t count, size_t size)
{
    return _ncalloc(count, size);
}
#endif

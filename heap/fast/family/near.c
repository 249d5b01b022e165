#include "fast/fast.h"
#include "heap16.h"

void __near *_nmalloc(size_t request)
{
    uint16_t size = BLOCK_SIZE(request);
    uint16_t block;

    heap16_os_enter();
    if (size < FAST_MIN_BLOCK && (size = heap16_block_size(request)) == 0)
        return 0;
    block = heap16_near_arena.open;
    if (size <= (uint16_t)(heap16_near_arena.open_limit - block)) {
        HEADER(block) = size;
        HEADER(block + size) = 0;
        heap16_near_arena.open = block + size;
    } else if ((block = heap16_near_take(size)) == 0 && heap16_block_size(size - 2) != 0) {
        block = heap16_near_find(size);
    }
    return (void __near *)block;
}

void _nfree(void __near *pointer)
{
    heap16_os_enter();
    if (pointer != 0)
        (void)heap16_near_release((uint16_t)pointer);
}

#if !FAST_FAR_DATA
void *malloc(size_t request)
{
    return _nmalloc(request);
}

void free(void *pointer)
{
    _nfree(pointer);
}
#endif

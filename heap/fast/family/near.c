#include "fast/fast.h"
#include "heap16.h"

/* clang-format off */
#pragma aux take parm [bx] value [si] modify exact [ax bx si es]
/* clang-format on */

static void __near *__near take(uint16_t size)
{
    uint16_t block = heap16_near_take(size);

    return (void __near *)(block != 0 ? block : heap16_near_find(size));
}

void __near *_nmalloc(size_t request)
{
    uint16_t size = BLOCK_SIZE(request);

    heap16_os_enter();
    if (size < FAST_SMALL) {
        uint16_t block;

        if (size < FAST_MIN_BLOCK) {
            if (size != BLOCK_SIZE(1))
                return 0;
            size = FAST_MIN_BLOCK;
        }
        block = *SMALL_BIN(heap16_near_arena, size);
        if (block != 0) {
            FLAG(block + size)--;
            return (void __near *)unlink_block(block);
        }
        block = heap16_near_arena.open;
        if (FITS_OPEN(heap16_near_arena, block, size)) {
            CUT_OPEN(heap16_near_arena, block, size);
            return (void __near *)block;
        }
    }
    return take(size);
}

void _nfree(void __near *pointer)
{
    heap16_os_enter();
    if (pointer != 0)
        heap16_near_release(into_si((uint16_t)pointer));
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

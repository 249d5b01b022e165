#include "fast/arena.h"
#include "heap16.h"

/* clang-format off */
#pragma aux allocate_slowly parm [bx] value [ax] modify exact [ax bx es]
/* clang-format on */

/* It saves the registers that the paths below do without. */
static uint16_t __near allocate_slowly(uint16_t size)
{
    return heap16_near_find(size);
}

void __near *_nmalloc(size_t request)
{
    /* The size above the least block's. It wraps below that, so one test finds small sizes. */
    uint16_t excess = into_bx(BLOCK_SIZE(request - FAST_MIN_BLOCK));
    uint16_t block;
    uint16_t end;

    heap16_os_enter();
    if (excess >= FAST_SMALL - FAST_MIN_BLOCK) {
        excess += FAST_MIN_BLOCK;
        if (excess >= FAST_MIN_BLOCK)
            return (void __near *)allocate_slowly(excess);
        if (excess != BLOCK_SIZE(1))
            return 0;
        excess = 0;
    }
    block = *SMALL_BIN(heap16_near_arena, excess + FAST_MIN_BLOCK);
    if (block != 0)
        return (void __near *)take_whole_near(block, excess);
    block = heap16_near_arena.open;
    end = excess + FAST_MIN_BLOCK + block;
    if (end > heap16_near_arena.small_limit || end < block)
        return (void __near *)allocate_slowly(end - block);
    MOVE_OPEN(heap16_near_arena, end);
    return (void __near *)head_block(block, end);
}

void _nfree(void __near *pointer)
{
    heap16_os_enter();
    if (pointer == 0)
        return;
#if FAST_FAR_DATA
    heap16_near_release(into_si((uint16_t)pointer));
#else
    release_quickly(into_bx((uint16_t)pointer));
#endif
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

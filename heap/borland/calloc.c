/* This has its own product, since os/huge.c would add 500 bytes of code that it does not need. */
#include "borland/internal.h"

#define high_word(value) ((uint16_t)((value) >> 16))

void __far *heap16_bc_farcalloc(unsigned long count, unsigned long size)
{
    uint32_t larger = count > size ? count : size;
    uint32_t smaller = count > size ? size : count;
    uint32_t low = far_multiply((uint16_t)larger, (uint16_t)smaller);
    uint32_t high = far_multiply(high_word(larger), (uint16_t)smaller) + high_word(low);

    /* A product that wrapped would give a block that is too small. */
    if (high_word(smaller) != 0 || high_word(high) != 0)
        return NULL;
    return heap16_bc_allocate(high << 16 | (uint16_t)low,
                              heap16_bc_win_alloc_flag | HEAP16_OS_ZEROED);
}

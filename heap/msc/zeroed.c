#include "msc/internal.h"

void __far *heap16_msc_allocate_zeroed(msc_allocator *allocate, uint16_t segment, uint16_t count,
                                       uint16_t size)
{
    uint32_t bytes = far_multiply(count, size);
    void __far *block = bytes <= 0xFFFF ? allocate(segment, (uint16_t)bytes) : NULL;

    if (block != NULL)
        far_fill_words(block, 0, msc_even((uint16_t)bytes) / 2);
    return block;
}

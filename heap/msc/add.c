#include "msc/internal.h"

int heap16_msc_donate(msc_heap_ptr heap, void __far *memory, uint16_t size)
{
    uint16_t start = far_offset(memory);

    if (msc_is_510() || memory == NULL || ((start | size) & 1) != 0)
        return -1;
    if (size < sizeof(msc_descriptor) + MSC_EMPTY_SIZE || (uint32_t)start + size > MSC_SEGMENT_SIZE)
        return -1;
    (void)heap16_msc_adopt(heap, memory, size, 0);
    return 0;
}

int heap16_msc_heapadd(void __far *memory, unsigned size)
{
    return heap16_msc_donate(msc_is_near(memory) ? heap16_msc_open_near() : &heap16_msc_far, memory,
                             size);
}

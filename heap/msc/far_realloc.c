#include "msc/internal.h"

void __far *heap16_msc_fcalloc(unsigned count, unsigned size)
{
    return heap16_msc_allocate_zeroed(heap16_msc_far_block, MSC_ANY_SEGMENT, count, size);
}

void __far *heap16_msc_frealloc(void __far *block, unsigned size)
{
    return heap16_msc_reallocate(heap16_msc_far_block, MSC_ANY_SEGMENT, block, size);
}

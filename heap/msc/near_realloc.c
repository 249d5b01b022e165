#include "msc/internal.h"

void __near *heap16_msc_ncalloc(unsigned count, unsigned size)
{
    return msc_near_pointer(
        heap16_msc_allocate_zeroed(heap16_msc_near_block, MSC_ANY_SEGMENT, count, size));
}

void __near *heap16_msc_nrealloc(void __near *block, unsigned size)
{
    return msc_near_pointer(
        heap16_msc_reallocate(heap16_msc_near_block, MSC_ANY_SEGMENT, msc_from_near(block), size));
}

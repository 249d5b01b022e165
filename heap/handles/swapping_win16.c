/* KERNEL has all of extended memory, and in 386 enhanced mode a swap file of its own. */
#include "handles/internal.h"

int HEAP16_API heap16_hh_InitHeapSwapping(uint16_t handles, uint32_t bytes, uint32_t total,
                                          unsigned stores)
{
    (void)stores;
    return heap16_hh_InitHeapDeferred(handles, bytes == 0 || total < bytes ? 0 : total);
}

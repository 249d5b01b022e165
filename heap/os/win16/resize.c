#include "os/win16/kernel.h"

int heap16_os_resize_with(uint16_t segment, uint32_t bytes, uint16_t flags)
{
    /* A size of 0 would discard the block. */
    if (bytes - 1 >= HEAP16_OS_WIN16_RESIZE_LIMIT)
        return 0;
    return GlobalReAlloc(kernel_handle_of(segment), bytes, flags) != 0;
}

int heap16_os_resize(uint16_t segment, uint32_t bytes)
{
    return heap16_os_resize_with(segment, bytes, KERNEL_MOVEABLE);
}

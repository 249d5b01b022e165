#include "os/win16/kernel.h"

uint16_t heap16_os_move(uint16_t segment, uint32_t bytes, uint16_t flags)
{
    uint16_t old = kernel_handle_of(segment);
    uint16_t handle;

    (void)GlobalUnlock(old);
    handle = GlobalReAlloc(old, bytes, KERNEL_MOVEABLE | flags);
    if (handle == 0) {
        (void)GlobalLock(old);
        return 0;
    }
    return kernel_lock(handle);
}

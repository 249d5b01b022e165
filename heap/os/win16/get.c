#include "os/win16/kernel.h"

uint16_t kernel_on_foreign_stack(void);
/* clang-format off */
#pragma aux kernel_on_foreign_stack = "mov ax,ss" "mov dx,ds" "xor ax,dx" \
    value [ax] modify exact [ax dx]
/* clang-format on */

uint16_t heap16_os_module_flags(void)
{
    return kernel_on_foreign_stack() ? HEAP16_OS_SHARED : 0;
}

/* Inline, so that a backtrace from KERNEL names a public function. */
static inline uint16_t get(uint32_t bytes, uint16_t flags)
{
    uint16_t handle = GlobalAlloc(flags, bytes);
    uint16_t selector;

    if (handle == 0)
        return 0;
    selector = kernel_lock(handle);
    if (selector == 0) /* a block of no bytes is born discarded */
        (void)GlobalFree(handle);
    return selector;
}

uint16_t heap16_os_get(uint32_t bytes, uint16_t flags)
{
    return get(bytes, KERNEL_MOVEABLE | flags);
}

uint16_t heap16_os_get_for_malloc(uint32_t bytes)
{
    return get(bytes, (uint16_t)__win_alloc_flags | heap16_os_module_flags());
}

void heap16_os_return(uint16_t segment)
{
    uint16_t handle = kernel_handle_of(segment);

    (void)GlobalUnlock(handle);
    (void)GlobalFree(handle);
}

#include "os/win16/kernel.h"

uint32_t heap16_os_size(uint16_t segment)
{
    return GlobalSize(kernel_handle_of(segment));
}

uint32_t heap16_os_largest(void)
{
    return GlobalCompact(0);
}

/* The value of __AHINCR in protected mode, which is the only mode of Windows 3.1. */
uint16_t heap16_os_huge_step(void)
{
    return 8;
}

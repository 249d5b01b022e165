/* On Win16 each region of the near heap is a fixed block of KERNEL's local heap. */
#include "msc/internal.h"

#include "os/os.h"

void heap16_msc_reserve_near(void)
{
    /* KERNEL moves DGROUP when it has to grow, so nothing can get in its way. */
}

uint16_t heap16_msc_get_segment(uint32_t bytes)
{
    return heap16_os_get(bytes, heap16_os_module_flags());
}

int heap16_msc_resize_segment(uint16_t segment, uint32_t old_top, uint32_t top)
{
    if (top == old_top)
        return 1;
    return old_top <= HEAP16_OS_WIN16_RESIZE_LIMIT && heap16_os_resize(segment, top);
}

uint16_t heap16_msc_get_near(uint16_t bytes)
{
    return heap16_os_local_get(bytes, 0);
}

int heap16_msc_resize_near(uint16_t start, uint32_t old_top, uint32_t top)
{
    (void)old_top;
    return heap16_os_local_resize(start, (uint16_t)(top - start));
}

/* KERNEL does not say how far a local block could grow. */
uint32_t heap16_msc_near_ceiling(uint32_t top)
{
    return top;
}

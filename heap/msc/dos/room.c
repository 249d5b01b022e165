/* On DOS the near heap lies at DGROUP's break, which the C library's own heap may move too. */
#include "msc/internal.h"

#include "os/os.h"

void heap16_msc_reserve_near(void)
{
    heap16_os_data_reserve();
}

uint16_t heap16_msc_get_segment(uint32_t bytes)
{
    heap16_os_data_reserve();
    return heap16_os_get(bytes, 0);
}

/* Microsoft's heaps do not undo a refusal, and where later segments go depends on that. */
int heap16_msc_resize_segment(uint16_t segment, uint32_t old_top, uint32_t top)
{
    (void)old_top;
    return heap16_os_resize_keeping(segment, top);
}

static uint32_t even_break(void)
{
    return ((uint32_t)heap16_os_data_end() + 1) & ~1UL;
}

uint16_t heap16_msc_get_near(uint16_t bytes)
{
    uint32_t start = even_break();

    return heap16_os_data_resize(start + bytes) ? (uint16_t)start : 0;
}

int heap16_msc_resize_near(uint16_t start, uint32_t old_top, uint32_t top)
{
    (void)start;
    if (old_top != even_break())
        return 0;
    return heap16_os_data_resize(top);
}

uint32_t heap16_msc_near_ceiling(uint32_t top)
{
    return top == even_break() ? heap16_os_data_limit() : top;
}

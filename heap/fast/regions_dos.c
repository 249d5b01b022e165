/* On DOS a region lies at the break, and can change only while nothing else has moved that. */
#include "fast/fast.h"

uint16_t __near heap16_region_get(uint16_t bytes)
{
    uint16_t region = (heap16_os_data_end() + 1) & ~1U;
    uint16_t end = region + bytes;

    return region != 0 && end > region && heap16_os_data_resize(end) ? region : 0;
}

int __near heap16_region_move_end(uint16_t region, uint16_t new_end)
{
    return REGION(region)->end == heap16_os_data_end() && heap16_os_data_resize(new_end);
}

int __near heap16_region_return(uint16_t region)
{
    return heap16_region_move_end(region, region);
}

#include "fast/fast.h"

int __near heap16_region_resize(uint16_t block, uint16_t least, uint16_t most)
{
    for (;;) {
        uint16_t obstacle = heap16_near_resize_within(block, least, most);
        uint16_t more;

        if (obstacle != REGION(heap16_regions)->end)
            return obstacle == 0;
        more = least - SIZE_IN(HEADER(block));
        if (more < FAST_MIN_BLOCK)
            more = FAST_MIN_BLOCK;
        if (!heap16_near_extend(more))
            return 0;
    }
}

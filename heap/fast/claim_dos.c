#include "fast/fast.h"

void heap16_near_claim(void)
{
    uint16_t size;

    heap16_os_enter();
    /* Each success takes the top bit off what is left. */
    for (size = 0x8000; size >= FAST_LEAST_STEP; size /= 2) {
        uint16_t have = heap16_regions ? heap16_near_free_below(REGION(heap16_regions)->end) : 0;

        if (have < 0xFFF0 - size)
            (void)heap16_near_grow(have + size, 2);
    }
}

/* How the near heap grows. */
#include "fast/fast.h"
#include "heap16.h"

#define REGION_OVERHEAD FAST_FIRST_IN_REGION(0)

uint16_t __near heap16_regions;

int __near heap16_near_extend(uint16_t size)
{
    uint16_t region = heap16_regions;
    uint16_t have = heap16_near_free_below(REGION(region)->end);

    if (have >= size)
        return 1;
    size -= have;
    for (uint16_t step = heap16_first_step(); step != 0; step = NEXT_STEP(step)) {
        /* Rounding the size, not the end, places blocks alike wherever the region lies. */
        uint16_t end =
            heap16_end_after(REGION(region)->end - region, size, step, FAST_LAST_NEAR_END - region);

        if (end != 0 && heap16_region_move_end(region, end += region)) {
            have = REGION(region)->end;
            REGION(region)->end = end;
            heap16_near_move_end(have, end);
            return 1;
        }
    }
    return 0;
}

int __near heap16_near_grow(uint16_t size)
{
    uint16_t step;

    if (heap16_regions != 0 && heap16_near_extend(size))
        return 1;
    step = heap16_first_step();
    /* Programs that put a DOS block above DGROUP count on the first 8 KiB being there. */
    if (heap16_regions == 0 && step == FAST_STEP)
        step = 8 * FAST_STEP;
    for (; step != 0; step = NEXT_STEP(step)) {
        uint16_t bytes = heap16_end_after(REGION_OVERHEAD, size, step, FAST_LAST_NEAR_END);
        uint16_t region = heap16_region_get(bytes);

        if (region != 0) {
            REGION(region)->next = heap16_regions;
            heap16_regions = region;
            HEADER(FAST_FIRST_IN_REGION(region)) = 0;
            heap16_near_move_end(FAST_FIRST_IN_REGION(region),
                                 REGION(region)->end = region + bytes);
            return 1;
        }
    }
    return 0;
}

uint16_t __near heap16_near_find(uint16_t size)
{
    uint16_t block;

    while ((block = heap16_near_take(size)) == 0) {
        if (!heap16_near_grow(size) && !SEARCH_THOROUGHLY(heap16_near_arena)) {
            int freed_some = __nmemneed(size - FAST_HEADER_SIZE);

            heap16_os_enter();
            if (!freed_some)
                return 0;
        }
    }
    return block;
}

/* How the near heap grows. */
#include "fast/fast.h"
#include "heap16.h"

#define REGION_OVERHEAD FAST_FIRST_IN_REGION(0)

uint16_t __near heap16_regions;

int __near heap16_near_extend(uint16_t size, uint16_t step)
{
    uint16_t region = heap16_regions;
    uint16_t end;
    uint16_t have;

    if (region == 0)
        return 0;
    end = REGION(region)->end;
    have = heap16_near_free_below(end);
    if (have >= size)
        return 1;
    end = heap16_end_after(end, size - have, step, FAST_LAST_NEAR_END);
    if (end == 0 || !heap16_region_move_end(region, end))
        return 0;
    heap16_near_move_end(REGION(region)->end, end);
    REGION(region)->end = end;
    return 1;
}

int __near heap16_near_grow(uint16_t size, uint16_t step)
{
    uint16_t region;

    if (heap16_near_extend(size, step))
        return 1;
    size = heap16_end_after(REGION_OVERHEAD, size, step, FAST_LAST_NEAR_END);
    if (size == 0 || (region = heap16_region_get(size)) == 0)
        return 0;
    REGION(region)->next = heap16_regions;
    REGION(region)->end = region + size;
    heap16_regions = region;
    HEADER(FAST_FIRST_IN_REGION(region)) = 0;
    heap16_near_move_end(FAST_FIRST_IN_REGION(region), region + size);
    return 1;
}

static int __near ask_program(uint16_t size)
{
    int freed_some = __nmemneed(size - FAST_HEADER_SIZE);

    heap16_os_enter();
    return freed_some;
}

uint16_t __near heap16_near_find(uint16_t size)
{
    uint16_t block;

    while ((block = heap16_near_take(size)) == 0) {
        /* Programs that put a DOS block above DGROUP count on the first 8 KiB being there. */
        uint16_t step = heap16_regions == 0 ? 8 * heap16_step : heap16_step;

        if (heap16_near_grow(size, step) || heap16_near_grow(size, LEAST_STEP(step)))
            return heap16_near_take(size);
        if (!SEARCH_THOROUGHLY(heap16_near_arena) && !ask_program(size))
            break;
    }
    return block;
}

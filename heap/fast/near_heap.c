/* How the near heap grows. */
#include "fast/fast.h"

#define REGION_OVERHEAD FAST_FIRST_IN_REGION(0)
#define LAST_END 0xFFFEU

uint16_t __near heap16_regions;

/* `bytes` rounded up to a multiple of `step`, but no more than `most`; 0 if that is too few. */
static uint16_t __near round_within(uint16_t bytes, uint16_t step, uint16_t most)
{
    uint16_t last = (bytes - 1) | (step - 1);

    if (bytes > most)
        return 0;
    return last < most ? last + 1 : most;
}

static int __near extend_newest(uint16_t size, uint16_t step)
{
    uint16_t region = heap16_regions;
    uint16_t end;
    uint16_t have;
    uint16_t more;

    if (region == 0 || !heap16_may_grow)
        return 0;
    end = REGION(region)->end;
    have = heap16_near_free_below(end);
    if (have >= size)
        return 1;
    more =
        round_within((size < FAST_MIN_BLOCK ? FAST_MIN_BLOCK : size) - have, step, LAST_END - end);
    if (more == 0 || !heap16_region_resize(region, end + more))
        return 0;
    heap16_near_move_end(end, end + more);
    REGION(region)->end = end + more;
    return 1;
}

int __near heap16_near_grow(uint16_t size, uint16_t step)
{
    uint16_t bytes = round_within(size + REGION_OVERHEAD, step, LAST_END);
    uint16_t region;

    if (extend_newest(size, step))
        return 1;
    if (!heap16_may_grow || (region = heap16_region_get(bytes)) == 0)
        return 0;
    REGION(region)->next = heap16_regions;
    REGION(region)->end = region + bytes;
    heap16_regions = region;
    HEADER(FAST_FIRST_IN_REGION(region)) = 0;
    heap16_near_move_end(FAST_FIRST_IN_REGION(region), region + bytes);
    return 1;
}

uint16_t __near heap16_near_find(uint16_t size)
{
    if (!heap16_near_grow(size, FAST_STEP) && !heap16_near_grow(size, 2)) {
        if (!heap16_near_arena.search)
            return 0;
        heap16_near_arena.search = FAST_THOROUGH;
        heap16_near_arena.largest = LAST_END;
    }
    return heap16_near_take(size);
}

int __near heap16_near_resize_block(uint16_t block, uint16_t size)
{
    for (;;) {
        uint16_t obstacle = heap16_near_resize(block, size);
        uint16_t more = size - SIZE_IN(HEADER(block));

        if (obstacle != REGION(heap16_regions)->end)
            return obstacle == 0;
        if (!extend_newest(more, FAST_STEP) && !extend_newest(more, 2))
            return 0;
    }
}

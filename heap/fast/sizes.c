#include "fast/fast.h"
#include "heap16.h"

/* The C89 form of a static assertion. */
typedef char
    limit_fits_the_layout[HEAP16_MAX_REQUEST + FAST_HEADER_SIZE == FAST_LONE_SIZE ? 1 : -1];

uint16_t __near heap16_step = FAST_STEP;

uint16_t __near heap16_block_size(size_t request)
{
    /* Rejected before rounding, which would wrap from 65,533. */
    if (request - 1 >= HEAP16_MAX_REQUEST)
        return 0;
    return request < FAST_MIN_BLOCK - FAST_HEADER_SIZE ? FAST_MIN_BLOCK : BLOCK_SIZE(request);
}

uint16_t __near heap16_roomy_size(uint16_t have, uint16_t size)
{
    uint16_t most = (size + SLACK_FOR(size)) & ~1U;

    /*
     * Only for a size that is neither small nor near the limit, and is within the slack of
     * `have`.
     */
    if ((uint16_t)(size - FAST_SMALL) >=
            FAST_MAX_SHARED_BLOCK - SLACK_FOR(UINT16_MAX) - FAST_SMALL ||
        (uint16_t)(most - have) > 2 * (uint16_t)(most - size))
        return size;
    return most;
}

uint16_t __near heap16_first_step(void)
{
    return _amblksiz == FAST_FIRST_AMBLKSIZ || heap16_step == 0 ? heap16_step : _amblksiz | 1;
}

uint16_t __near heap16_end_after(uint16_t end, uint16_t bytes, uint16_t step, uint16_t last)
{
    if (bytes > (uint16_t)(last - end))
        return 0;
    if (IS_PROGRAMS_STEP(step)) {
        if (bytes < --step)
            bytes = step;
        step = FAST_LEAST_STEP;
    }
    bytes += end - 1;
    if (bytes < end)
        return last;
    bytes |= step - 1;
    return bytes < last ? bytes + 1 : last;
}

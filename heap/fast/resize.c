/* What realloc needs of the arena in DS. */
#include "fast/arena.h"

/* clang-format off */
#pragma aux (fast_resize_step) shorten
#pragma aux (fast_resize_step) absorb
#pragma aux (fast_resize_step) lengthen
#pragma aux (fast_resize_step) lengthen_into_open
/* clang-format on */

static uint16_t __near shorten(uint16_t block, uint16_t size, uint16_t end)
{
    uint16_t rest = end - block - size;

    if (rest >= FAST_MIN_BLOCK) {
        HEADER(block) -= rest;
        end -= rest;
        HEADER(end) = rest;
        ARENA_CALL(release)(end);
    }
    return 0;
}

static uint16_t __near absorb(uint16_t block, uint16_t size, uint16_t above)
{
    if (size > (uint16_t)(above + HEADER(above) - block))
        return above + HEADER(above);
    HEADER(block) += HEADER(above);
    above = unlink_and_pass(above);
    FLAG(above)--;
    return shorten(block, size, above);
}

static uint16_t __near lengthen(uint16_t block, uint16_t size, uint16_t end)
{
    if (!(FLAG(end + HEADER(end)) & FAST_BELOW_IS_FREE))
        return end;
    return absorb(block, size, end);
}

static uint16_t __near lengthen_into_open(uint16_t block, uint16_t size, uint16_t end)
{
    if (size > (uint16_t)(ARENA.open_end - FAST_MIN_BLOCK - block)) {
        ARENA_CALL(close)();
        return lengthen(block, size, end);
    }
    HEADER(block) += block + size - end;
    ARENA.open = block += size;
    FLAG(block) = 0;
    return 0;
}

/*
 * Gives a used block the new size where it lies, and returns 0. If the free space above it is too
 * little, returns the next used block above it instead.
 */
uint16_t __near ARENA_CALL(resize)(uint16_t block, uint16_t size)
{
    uint16_t have = SIZE_IN(HEADER(block));

    if (size <= have)
        return shorten(block, size, block + have);
    if (block + have == ARENA.open)
        return lengthen_into_open(block, size, block + have);
    return lengthen(block, size, block + have);
}

/* The same for any size from `least` to `most`. A block that has to grow takes all that it can. */
uint16_t __near ARENA_CALL(resize_within)(uint16_t block, uint16_t least, uint16_t most)
{
    uint16_t have = SIZE_IN(HEADER(block));
    uint16_t obstacle;

    if (have >= least && have <= most)
        return 0;
    obstacle = ARENA_CALL(resize)(block, most);
    if (obstacle == 0 || (uint16_t)(obstacle - block) < least)
        return obstacle;
    return ARENA_CALL(resize)(block, obstacle - block);
}

/* The allocator proper: boundary tags, bins and an open block, within the segment in DS. */
#include "fast/arena.h"

/*
 * A search looks at this many blocks in a bin of mixed sizes before it tries a larger bin. A far
 * request may search several arenas, so it gets fewer in each.
 */
#define PATIENCE (ARENA_IS_FAR ? 7 : 12)

/* A smaller remainder goes to its bin, which is cheaper than opening it and closing it again. */
#define WORTH_OPENING 24

/*
 * Only a request below this lets small ones be cut from the rest of its block without a search.
 * They would break up a large block while smaller holes lie unused.
 */
#define LEADS_SMALL 96

/* Unlike FAST_SMALL, this fits an instruction's one-byte operand. */
#define LARGEST_SMALL (FAST_SMALL - 2)

#if !ARENA_IS_FAR
fast_arena __near heap16_near_arena = {.search = FAST_COMPLETE};
#endif

/* clang-format off */
#pragma aux (fast_free_step) link_after
#pragma aux (fast_free_step) link_large
#pragma aux (fast_free_step) link_in_order
#pragma aux (fast_free_step) link_largest
#pragma aux (fast_free_step) link_by_size
#pragma aux (fast_free_step) merge_below
#pragma aux (fast_free_step) absorb_above
#pragma aux (fast_free_step) join_above
#pragma aux (fast_free_step) join_open
#pragma aux (fast_free_step) absorb_below
#pragma aux (fast_free_step) merge_unusual
#pragma aux (fast_free_step) open_freed
#pragma aux (fast_free_step) open_block
#pragma aux (fast_free_step) open_rest
#pragma aux (fast_take_step) take_block
#pragma aux (fast_take_step) take_open
#pragma aux (fast_take_step) take_from_bin
#pragma aux (fast_take_step) take_large
#pragma aux forget_open_block modify exact [ax]
#pragma aux split parm [di] [si] modify exact [ax bx si di es]
/* clang-format on */

/* ---- Freeing ---- */

/*
 * Freeing a block always sets the flag above it, even in a header that a merge then swallows. So a
 * second free finds the flag set and does nothing, until the memory is used again.
 */
#define WAS_FREED(end) (FLAG(end) & FAST_BELOW_IS_FREE)

static void __near merge_unusual(uint16_t block, uint16_t end);
static void __near merge_below(uint16_t block, uint16_t end);
static void __near absorb_below(uint16_t below, uint16_t end);
static void __near join_above(uint16_t block, uint16_t end);
static void __near link_after(uint16_t block, uint16_t __near *link);
static void __near absorb_above(uint16_t block, uint16_t above, uint16_t end);
static void __near join_open(uint16_t block, uint16_t end);
static void __near open_freed(uint16_t block, uint16_t end);
static void __near open_block(uint16_t block, uint16_t end);
static void __near link_by_size(uint16_t block, uint16_t size);
static void __near link_largest(uint16_t block, uint16_t size);
static void __near link_large(uint16_t block, uint16_t size);

/* Frees a block and merges it with its free neighbours. */
void __near ARENA_CALL(release)(uint16_t block)
{
    uint16_t end = block + HEADER(block);

    if (end == ARENA.open)
        join_open(block, end);
    else
        ARENA_CALL(merge)(block, end);
}

static void __near join_open(uint16_t block, uint16_t end)
{
    FLAG(end)++;
    ARENA.open = block;
    NOTE_OPENED(block);
}

/* For a footer that is not an offset. */
static void __near merge_unusual(uint16_t block, uint16_t end)
{
#if ARENA_IS_FAR
    if (block == FAST_LONE_BLOCK) {
        heap16_far_free_lone();
        return;
    }
#endif
    if (WAS_FREED(end))
        return;
    if (FOOTER_BELOW(block) != FAST_OPEN_MARK) {
        absorb_below(block - FAST_MIN_BLOCK, end);
    } else {
#if ARENA_IS_TUNED
        ARENA.small_limit = FAST_FREEING; /* so that the open block is opened again */
#endif
        join_above(exchange_open(0), end);
    }
}

static void __near merge_below(uint16_t block, uint16_t end)
{
    uint16_t footer = FOOTER_BELOW(block);

    if (!(footer & 1))
        merge_unusual(block, end);
    else if (!WAS_FREED(end))
        absorb_below(into_si(footer - 1), end);
}

static void __near absorb_below(uint16_t below, uint16_t end)
{
    join_above(unlink_block(below), end);
}

/* Goes on with a block that has merged with the one below. */
static void __near join_above(uint16_t block, uint16_t end)
{
    uint16_t beyond;

    if (end == ARENA.open) {
        join_open(block, end);
    } else if (FLAG(beyond = HEADER(end) + end) & FAST_BELOW_IS_FREE) {
        absorb_above(block, end, beyond);
    } else {
        FLAG(end)++;
        open_freed(block, end);
    }
}

static void __near absorb_above(uint16_t block, uint16_t above, uint16_t end)
{
    open_freed(block, unlink_and_flag(above, end));
}

/* The rest of `release`, for a block that does not simply join the open one. */
void __near ARENA_CALL(merge)(uint16_t block, uint16_t flagged_end)
{
    uint16_t beyond;

    if (flagged_end & FAST_BELOW_IS_FREE) {
        merge_below(block, flagged_end - FAST_BELOW_IS_FREE);
    } else if ((beyond = HEADER(flagged_end)) & FAST_BELOW_IS_FREE) {
        return;
    } else if (FLAG(beyond += flagged_end) & FAST_BELOW_IS_FREE) {
        absorb_above(block, flagged_end, beyond);
    } else {
        FLAG(flagged_end)++;
#if ARENA_IS_TUNED
        if (ARENA.small_limit == FAST_FREEING || MAY_BE_ALL(block))
            open_freed(block, flagged_end);
        else
#endif
            ARENA_CALL(put_in_bin)(block, flagged_end);
    }
}

/*
 * Freed blocks that add up to a large one are the sign of a run of frees, in which the next block
 * is likely to be a neighbour. So from then on each block is opened, until malloc cuts from one.
 */
static void __near open_freed(uint16_t block, uint16_t end)
{
#if ARENA_IS_TUNED
    if (ARENA.small_limit != FAST_FREEING) {
        if ((uint16_t)(end - block) <= LARGEST_SMALL) {
            ARENA_CALL(put_in_bin)(block, end);
            return;
        }
        ARENA.small_limit = FAST_FREEING;
    }
#else
    ARENA.small_limit = FAST_FREEING;
#endif
#if ARENA_IS_FAR
    if (block == FAST_FIRST_BLOCK) {
        open_block(block, end);
        heap16_far_note_first();
        return;
    }
#endif
    open_block(block, end);
}

/* Opens the free bytes from `block` to `end`, and puts the block that was open in its bin. */
static void __near open_block(uint16_t block, uint16_t end)
{
    FOOTER_BELOW(end) = FAST_OPEN_MARK;
    end = exchange_open_end(end);
    block = exchange_open(block);
    if (block != 0)
        ARENA_CALL(put_in_bin)(block, end);
}

/* Makes a free block of the bytes from `block` to `end`. Both neighbours must be in use. */
void __near ARENA_CALL(put_in_bin)(uint16_t block, uint16_t end)
{
    FOOTER_BELOW(end) = block + 1;
    end -= block;
    HEADER(block) = end;
    if (end > ARENA.largest)
        link_largest(block, end);
    else
        link_by_size(block, end);
}

static void __near link_by_size(uint16_t block, uint16_t size)
{
    if (size > LARGEST_SMALL)
        link_large(block, size);
    else
        link_after(block, BIN_FOR_SMALL(size));
}

static void __near link_after(uint16_t block, uint16_t __near *link)
{
    uint16_t next = *link;

    if (next != 0)
        LINKS(next)->previous = block;
    *link = block;
    LINKS(block)->next = next;
    LINKS(block)->previous = (uint16_t)link;
}

/* The rarer cases lie out of line, because a jump that is taken empties the prefetch queue. */
static void __near link_largest(uint16_t block, uint16_t size)
{
    ARENA.largest = size;
    link_by_size(block, size);
}

/*
 * Huge blocks, of which a segment holds 33 at most, are kept in order of address. Using the lowest
 * first keeps the highest whole.
 */
static void __near link_in_order(uint16_t block, uint16_t __near *link)
{
#if ARENA_IS_TUNED
    while ((uint16_t)(*link - 1) < block)
        link = &LINKS(*link)->next;
#endif
    link_after(block, link);
}

static void __near link_large(uint16_t block, uint16_t size)
{
    if (size >= FAST_HUGE)
        link_in_order(block, BIN_FOR_HUGE);
    else
        link_after(block, BIN_FOR_MEDIUM(size));
}

/* ---- The open block ---- */

static void __near forget_open_block(void)
{
    ARENA.open = ARENA.open_end = ARENA.small_limit = 0;
}

/* Puts the open block, if there is one, in its bin. */
void __near ARENA_CALL(close)(void)
{
    if (ARENA.open != 0) {
        ARENA_CALL(put_in_bin)(ARENA.open, ARENA.open_end);
        forget_open_block();
    }
}

/* ---- Allocating ---- */

/* Opens what is left of a block that `size` bytes were cut from. */
static void __near open_rest(uint16_t block, uint16_t end, uint16_t size)
{
    FLAG(block) = 0;
    ARENA.small_limit = size < LEADS_SMALL ? end - FAST_MIN_BLOCK : 0;
    open_block(block, end);
}

/* Cuts a block that has left its bin down to `size`, if enough is left over for another. */
static void __near split(uint16_t size, uint16_t block)
{
    uint16_t rest = HEADER(block) - size;

    if (rest < FAST_MIN_BLOCK) {
        FLAG(block + HEADER(block))--;
        return;
    }
    HEADER(block) = size;
    block += size;
    if (rest < WORTH_OPENING || (size >= LEADS_SMALL && size < FAST_HUGE))
        ARENA_CALL(put_in_bin)(block, block + rest);
    else
        open_rest(block, block + rest, size);
}

static uint16_t __near take_open(uint16_t size)
{
    uint16_t block = ARENA.open;
    uint16_t room = ARENA.open_end - block;

    if (size > room)
        return 0;
    if (room - size >= FAST_MIN_BLOCK) {
        HEADER(block) = size;
        if (size < LEADS_SMALL)
            ARENA.small_limit = ARENA.open_end - FAST_MIN_BLOCK;
        size += block;
        MOVE_OPEN(ARENA, size);
    } else {
        HEADER(block) = room;
        FLAG(ARENA.open_end)--;
        forget_open_block();
    }
    return block;
}

static uint16_t __near take_block(uint16_t size, uint16_t block)
{
#if ARENA_IS_TUNED
    /* The open block has its place in the order of the huge ones. */
    if (HEADER(block) >= FAST_HUGE && ARENA.open < block && size <= OPEN_SIZE(ARENA))
        return take_open(size);
#endif
    block = unlink_block(block);
    split(size, block);
    return block;
}

/* Takes from the first bin that has a block, starting with this one. */
static uint16_t __near take_from_bin(uint16_t size, const uint16_t __near *bin)
{
    uint16_t block = scan_for_nonzero(bin);

    if (block > FAST_THOROUGH)
        return take_block(size, block);
    if (block == FAST_THOROUGH)
        ARENA.search = FAST_COMPLETE;
    ARENA.largest = size - 2;
    return take_open(size);
}

static uint16_t __near take_large(uint16_t size, const uint16_t __near *bin)
{
    uint8_t patience = PATIENCE;

    for (uint16_t block = *bin; block != 0; block = LINKS(block)->next) {
        if (HEADER(block) >= size)
            return take_block(size, block);
        if (--patience == 0 && ARENA.search != FAST_THOROUGH) {
            ARENA.search = FAST_CUT_SHORT;
            break;
        }
    }
    return take_from_bin(size, bin + 1);
}

/* Returns a block of at least `size` bytes, or 0. */
uint16_t __near ARENA_CALL(take)(uint16_t size)
{
    if (size > ARENA.largest)
        return take_open(size);
    if (size <= LARGEST_SMALL)
        return take_from_bin(size, BIN_FOR_SMALL(size));
    if (size >= FAST_HUGE)
        return take_large(size, BIN_FOR_HUGE);
    return take_large(size, BIN_FOR_MEDIUM(size));
}

/* ---- The end of a segment or region ---- */

/* The size of the free block that ends at `end`, or 0. */
uint16_t __near ARENA_CALL(free_below)(uint16_t end)
{
    if (end == ARENA.open_end)
        return end - ARENA.open;
    if (!(FLAG(end) & FAST_BELOW_IS_FREE))
        return 0;
    return FOOTER_BELOW(end) & 1 ? end - FOOTER_BELOW(end) + 1 : FAST_MIN_BLOCK;
}

/* Moves the end, and opens the free block below it, which must get FAST_MIN_BLOCK bytes or more. */
void __near ARENA_CALL(move_end)(uint16_t end, uint16_t new_end)
{
    uint16_t block;

    HEADER(new_end) = FAST_BELOW_IS_FREE;
    ARENA.small_limit = 0;
    block = end - ARENA_CALL(free_below)(end);
    if (block == ARENA.open)
        ARENA.open = 0;
    else if (block != end)
        block = unlink_block(block);
    open_block(block, new_end);
}

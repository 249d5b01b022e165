/* The allocator proper: boundary tags, bins and an open block, within the segment in DS. */
#include "fast/arena.h"

/*
 * A search looks at this many blocks in a bin of mixed sizes before it tries a larger bin. A far
 * request may search several arenas, so it gets fewer in each.
 */
#define PATIENCE (ARENA_IS_FAR ? 7 : 12)

/* A smaller remainder goes to its bin, which is cheaper than opening it and closing it again. */
#define WORTH_OPENING 24

/* Nor is the remainder of a larger request opened: small blocks would break it up. */
#define OPENS_BELOW 96

/* Unlike FAST_SMALL, this fits an instruction's one-byte operand. */
#define LARGEST_SMALL (FAST_SMALL - 2)

#if !ARENA_IS_FAR
fast_arena __near heap16_near_arena = {.search = FAST_COMPLETE};
#endif

/* clang-format off */
#pragma aux (fast_free_step) link_after
#pragma aux (fast_free_step) link_large
#pragma aux (fast_free_step) link_largest
#pragma aux (fast_free_step) link_by_size
#pragma aux (fast_free_step) absorb_above
#pragma aux (fast_free_step) join_above
#pragma aux (fast_free_step) join_open
#pragma aux (fast_free_step) merge_above
#pragma aux (fast_free_step) absorb_below
#pragma aux (fast_free_step) merge_below
#pragma aux (fast_free_step) merge_unusual
#pragma aux (fast_free_step) open_block
#pragma aux (fast_take_step) take_block
#pragma aux (fast_take_step) take_open
#pragma aux (fast_take_step) take_from_bin
#pragma aux (fast_take_step) take_large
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
static void __near merge_above(uint16_t block, uint16_t end);
static void __near join_above(uint16_t block, uint16_t end, uint16_t header);
static void __near link_after(uint16_t block, uint16_t __near *link);
static void __near absorb_above(uint16_t block, uint16_t above, uint16_t end);
static void __near join_open(uint16_t block, uint16_t end);
static void __near link_by_size(uint16_t block, uint16_t size);
static void __near link_largest(uint16_t block, uint16_t size);
static void __near link_large(uint16_t block, uint16_t size);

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
        block = ARENA.open;
        ARENA.open = ARENA.open_limit = 0;
        merge_above(block, end);
    }
}

/* Frees a block and merges it with its free neighbours. */
void __near ARENA_CALL(release)(uint16_t block)
{
    uint16_t header = HEADER(block);

    if (header & FAST_BELOW_IS_FREE)
        merge_below(block, block + header - FAST_BELOW_IS_FREE);
    else
        merge_above(block, block + header);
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
    below = unlink_block(below);
    join_above(below, end, HEADER(end));
}

static void __near merge_above(uint16_t block, uint16_t end)
{
    uint16_t header = HEADER(end);

    if (!(header & FAST_BELOW_IS_FREE))
        join_above(block, end, header);
}

/* `header` is that of the block at `end`. */
static void __near join_above(uint16_t block, uint16_t end, uint16_t header)
{
    uint16_t beyond;

    if (end == ARENA.open) {
        join_open(block, end);
    } else if (FLAG(beyond = end + header) & FAST_BELOW_IS_FREE) {
        absorb_above(block, end, beyond);
    } else {
        FLAG(end)++;
        ARENA_CALL(put_in_bin)(block, end);
    }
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

    /* The lower of the two goes first. That packs blocks low, and leaves larger holes higher up. */
    if (next != 0) {
        if (next < block) {
            link = &LINKS(next)->next;
            next = *link;
            if (next == 0)
                goto last;
        }
        LINKS(next)->previous = block;
    }
last:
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

static void __near join_open(uint16_t block, uint16_t end)
{
    FLAG(end)++;
    ARENA.open = block;
#if ARENA_IS_FAR
    if (block == FAST_FIRST_BLOCK)
        (void)heap16_far_note_first(ARENA.open_limit + FAST_MIN_BLOCK - FAST_FIRST_BLOCK);
#endif
}

static void __near absorb_above(uint16_t block, uint16_t above, uint16_t end)
{
    ARENA_CALL(put_in_bin)(block, unlink_and_flag(above, end));
}

static void __near link_large(uint16_t block, uint16_t size)
{
#if ARENA_IS_FAR
    if (block == FAST_FIRST_BLOCK)
        size = heap16_far_note_first(size);
#endif
    if (size >= FAST_HUGE)
        link_after(block, BIN_FOR_HUGE);
    else
        link_after(block, BIN_FOR_MEDIUM(size));
}

/* ---- The open block ---- */

static void __near bin_open_block(void)
{
    ARENA_CALL(put_in_bin)(ARENA.open, ARENA.open_limit + FAST_MIN_BLOCK);
    ARENA.open = ARENA.open_limit = 0;
}

/* Puts the open block, if there is one, in its bin. */
void __near ARENA_CALL(close)(void)
{
    if (ARENA.open != 0)
        bin_open_block();
}

/* Opens the free bytes from `block` to `end`, and puts the block that was open in its bin. */
static void __near open_block(uint16_t block, uint16_t end)
{
    ARENA_CALL(close)();
    FLAG(block) = 0;
    FOOTER_BELOW(end) = FAST_OPEN_MARK;
    ARENA.open = block;
    ARENA.open_limit = end - FAST_MIN_BLOCK;
}

/* ---- Allocating ---- */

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
    if (rest >= WORTH_OPENING && size < OPENS_BELOW)
        open_block(block, block + rest);
    else
        ARENA_CALL(put_in_bin)(block, block + rest);
}

static uint16_t __near take_block(uint16_t size, uint16_t block)
{
    block = unlink_block(block);
    split(size, block);
    return block;
}

static uint16_t __near take_open(uint16_t size)
{
    uint16_t block = ARENA.open;

    if (block == 0)
        return 0;
    if (FITS_OPEN(ARENA, block, size)) {
        CUT_OPEN(ARENA, block, size);
        return block;
    }
    bin_open_block();
    return ARENA_CALL(take)(size);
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

/* Returns a block of at least `size` bytes, or 0. After a failure there is no open block. */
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

/* The size of the free block that ends at `end`, or 0. Closes the open block. */
uint16_t __near ARENA_CALL(free_below)(uint16_t end)
{
    ARENA_CALL(close)();
    if (!(FLAG(end) & FAST_BELOW_IS_FREE))
        return 0;
    return FOOTER_BELOW(end) & 1 ? end - FOOTER_BELOW(end) + 1 : FAST_MIN_BLOCK;
}

/* Moves the end, and opens the free block below it, which must get FAST_MIN_BLOCK bytes or more. */
void __near ARENA_CALL(move_end)(uint16_t end, uint16_t new_end)
{
    uint16_t block = end - ARENA_CALL(free_below)(end);

    if (block != end)
        (void)unlink_block(block);
    HEADER(new_end) = FAST_BELOW_IS_FREE;
    open_block(block, new_end);
}

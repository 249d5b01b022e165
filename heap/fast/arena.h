/*
 * The allocator proper: boundary tags, bins and an open block, within the segment in DS.
 *
 * It is compiled twice, because an 8086 has no register to spare for a pointer to the arena, and
 * DGROUP cannot have its arena at offset 0 as other segments do. Define these first:
 *
 *   ARENA                  the fast_arena
 *   ARENA_CALL(name)       the full name of one of the calls
 *   IS_ALL(block, end)     whether a free block is all there is, if the caller wants to know
 */
#include "fast/fast.h"

/* A search looks at this many blocks in a bin of mixed sizes before it tries a larger bin. */
#define PATIENCE 8

#define BIN_AT(offset) ((uint16_t __near *)((char __near *)ARENA.bins + (offset)))

#define UNLINK(block)                                                                              \
    do {                                                                                           \
        uint16_t next_ = LINKS(block)->next;                                                       \
        uint16_t previous_ = LINKS(block)->previous;                                               \
        LINKS(previous_)->next = next_;                                                            \
        if (next_ != 0)                                                                            \
            LINKS(next_)->previous = previous_;                                                    \
    } while (0)

#define BIN_OF(size)                                                                               \
    BIN_AT((size) < FAST_EXACT_LIMIT    ? (size)-FAST_MIN_BLOCK                                    \
           : (size) < FAST_TOP_BIN_FROM ? heap16_bin_offsets[(size) >> 6]                          \
                                        : 2 * (FAST_BINS - 1))

static int __near put_in_bin(uint16_t block, uint16_t end);
#pragma aux put_in_bin parm[si][di] value[ax] modify exact[ax bx dx si di]

/* Makes a free block of the bytes from `block` to `end`. Both neighbours must be in use. */
static int __near put_in_bin(uint16_t block, uint16_t end)
{
    uint16_t size = end - block;
    uint16_t __near *bin;
    uint16_t next;

    HEADER(block) = size;
    FOOTER_BELOW(end) = block + 1;
    if (size > ARENA.largest)
        ARENA.largest = size;
    bin = BIN_OF(size);
    next = *bin;
    *bin = block;
    LINKS(block)->next = next;
    LINKS(block)->previous = (uint16_t)bin;
    if (next != 0)
        LINKS(next)->previous = block;
    return IS_ALL(block, end);
}

/* Frees a block and merges it with its free neighbours. Returns IS_ALL of the result. */
int __near ARENA_CALL(release)(uint16_t block)
{
    uint16_t size = HEADER(block);
    uint16_t end = block + size;

    if (size & FAST_BELOW_IS_FREE) {
        uint16_t footer = FOOTER_BELOW(block);

        end--;
        if (footer & 1) {
            block = footer - 1;
        } else if (footer == FAST_OPEN_MARK) {
            size = HEADER(end);
            if (HEADER(end + size) & FAST_BELOW_IS_FREE) {
                UNLINK(end);
                end += size;
            } else {
                HEADER(end)++;
            }
            FOOTER_BELOW(end) = FAST_OPEN_MARK;
            ARENA.open_limit = end - FAST_MIN_BLOCK;
            return IS_ALL(ARENA.open, end);
        } else if (footer == FAST_LONE_MARK) {
            return 1;
        } else {
            block -= FAST_MIN_BLOCK;
        }
        UNLINK(block);
    }
    if (end == ARENA.open) {
        ARENA.open = block;
        return IS_ALL(block, ARENA.open_limit + FAST_MIN_BLOCK);
    }
    size = HEADER(end);
    if (HEADER(end + size) & FAST_BELOW_IS_FREE) {
        UNLINK(end);
        end += size;
    } else {
        HEADER(end)++;
    }
    return put_in_bin(block, end);
}

/* Puts the open block, if there is one, in its bin. */
void __near ARENA_CALL(close)(void)
{
    uint16_t block = ARENA.open;
    uint16_t end = ARENA.open_limit + FAST_MIN_BLOCK;

    if (block != 0) {
        ARENA.open = 0;
        ARENA.open_limit = 0;
        (void)put_in_bin(block, end);
    }
}

/* A block in the bins with at least `size` bytes, from the lowest bin that has one; or 0. */
static uint16_t __near search(uint16_t size)
{
    uint16_t __near *bin = BIN_OF(size);
    uint16_t block = *bin;
    uint16_t patience = PATIENCE;

    for (; block != 0; block = LINKS(block)->next) {
        if (HEADER(block) >= size)
            return block;
        if (--patience == 0 && ARENA.search != FAST_THOROUGH) {
            ARENA.search = FAST_CUT_SHORT;
            break;
        }
    }
    block = 0;
    if (++bin != ARENA.bins + FAST_BINS)
        block = *scan_for_nonzero(bin, ((uint16_t)(ARENA.bins + FAST_BINS) - (uint16_t)bin) / 2);
    if (block == 0) {
        ARENA.largest = size - 2;
        ARENA.search &= FAST_CUT_SHORT;
    }
    return block;
}

/* Returns a block of at least `size` bytes, or 0. What is left of its source is the open block. */
uint16_t __near ARENA_CALL(take)(uint16_t size)
{
    uint16_t block;
    uint16_t end;

    if (size >= FAST_EXACT_LIMIT || (block = *BIN_AT(size - FAST_MIN_BLOCK)) == 0) {
        ARENA_CALL(close)();
        if (size > ARENA.largest || (block = search(size)) == 0)
            return 0;
    }
    UNLINK(block);
    end = block + HEADER(block);
    if (HEADER(block) - size < FAST_MIN_BLOCK) {
        HEADER(end)--;
    } else {
        HEADER(block) = size;
        HEADER(block + size) = 0;
        FOOTER_BELOW(end) = FAST_OPEN_MARK;
        ARENA.open = block + size;
        ARENA.open_limit = end - FAST_MIN_BLOCK;
    }
    return block;
}

/*
 * Gives a used block the new size where it lies, and returns 0. If the free space above it is too
 * little, returns the next used block above it instead.
 */
uint16_t __near ARENA_CALL(resize)(uint16_t block, uint16_t size)
{
    uint16_t end = block + SIZE_IN(HEADER(block));

    if (size > (uint16_t)(end - block)) {
        uint16_t above;

        if (end == ARENA.open) {
            if (size <= (uint16_t)(ARENA.open_limit - block)) {
                HEADER(block) += block + size - end;
                ARENA.open = block + size;
                HEADER(block + size) = 0;
                return 0;
            }
            ARENA_CALL(close)();
        }
        above = end + HEADER(end);
        if (!(HEADER(above) & FAST_BELOW_IS_FREE))
            return end;
        if (size > (uint16_t)(above - block))
            return above;
        UNLINK(end);
        HEADER(above)--;
        HEADER(block) += above - end;
        end = above;
    }
    size = end - block - size;
    if (size >= FAST_MIN_BLOCK) {
        HEADER(block) -= size;
        HEADER(end - size) = size;
        (void)ARENA_CALL(release)(end - size);
    }
    return 0;
}

/* The size of the free block that ends at `end`, or 0. Closes the open block. */
uint16_t __near ARENA_CALL(free_below)(uint16_t end)
{
    ARENA_CALL(close)();
    if (!(HEADER(end) & FAST_BELOW_IS_FREE))
        return 0;
    return FOOTER_BELOW(end) & 1 ? end - FOOTER_BELOW(end) + 1 : FAST_MIN_BLOCK;
}

/* Moves the end of a segment or region. The free block below it gets no bytes, or enough. */
void __near ARENA_CALL(move_end)(uint16_t end, uint16_t new_end)
{
    uint16_t block = end - ARENA_CALL(free_below)(end);

    if (block != end)
        UNLINK(block);
    HEADER(new_end) = 0;
    if (block != new_end) {
        HEADER(new_end) = FAST_BELOW_IS_FREE;
        (void)put_in_bin(block, new_end);
    }
}

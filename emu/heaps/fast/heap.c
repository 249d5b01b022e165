/* The walker of heap16's `fast` heap: near, far and based. */
#include "base/bytes.h"
#include "fast/layout.h"
#include "inspect/walker.h"
#include "replay/driver.h"

/* One arena and what has been seen of it. */
typedef struct arena_walk {
    emu16 *m;
    walk *w;
    uint16_t segment;
    uint16_t offset; /* of the fast_arena */
    uint16_t open, open_end;
    bool met_open;
    uint32_t binned; /* free blocks other than the open one */
} arena_walk;

/* Words out of reach read as a value that is no valid link, size or footer. */
static uint16_t word_at(const arena_walk *a, uint32_t offset)
{
    const uint8_t *bytes = machine_view(a->m, emu16_make_far(a->segment, (uint16_t)offset), 2);
    return bytes != NULL ? load16(bytes) : UINT16_MAX;
}

static emu16_status damage(const arena_walk *a, uint32_t offset, const char *what)
{
    return walk_damage(a->w, emu16_make_far(a->segment, (uint16_t)offset), "%s", what);
}

static bool report(const arena_walk *a, uint32_t block, uint32_t size, bool used)
{
    return walk_block(a->w, emu16_make_far(a->segment, (uint16_t)block), size - FAST_HEADER_SIZE,
                      FAST_HEADER_SIZE, used);
}

static void read_open_block(arena_walk *a)
{
    a->open = word_at(a, a->offset + offsetof(fast_arena, open));
    a->open_end = word_at(a, a->offset + offsetof(fast_arena, open_end));
}

static emu16_status check_free_block(arena_walk *a, uint32_t block, uint32_t size)
{
    uint16_t footer = word_at(a, block + size - 2 * FAST_HEADER_SIZE);
    if (block == a->open) {
        a->met_open = true;
        return footer == FAST_OPEN_MARK ? EMU16_OK
                                        : damage(a, block, "a free block's last word has changed");
    }
    a->binned++;
    if (size != FAST_MIN_BLOCK && footer != block + 1)
        return damage(a, block, "a free block's last word has changed");
    uint16_t next = word_at(a, block + offsetof(fast_links, next));
    if (word_at(a, word_at(a, block + offsetof(fast_links, previous))) != block ||
        (next != 0 && word_at(a, next + offsetof(fast_links, previous)) != block))
        return damage(a, block, "a free block's links have changed");
    return EMU16_OK;
}

static emu16_status walk_blocks(arena_walk *a, uint32_t block, uint32_t end)
{
    if (end < block || end % 2 != 0 ||
        machine_view(a->m, emu16_make_far(a->segment, 0), end) == NULL)
        return damage(a, block, "its end is not in the segment");

    bool below_is_free = false;
    for (;;) {
        uint16_t header = word_at(a, block - FAST_HEADER_SIZE);
        uint32_t size = block == a->open ? a->open_end - block : header & ~FAST_BELOW_IS_FREE;
        if ((header & FAST_BELOW_IS_FREE) != below_is_free)
            return damage(a, block, "a block's header has changed");
        if (block == end)
            return size == 0 ? EMU16_OK : damage(a, block, "the word after the last block changed");
        if (size < FAST_MIN_BLOCK || size > end - block)
            return damage(a, block, "a block's size is impossible");

        bool is_free = word_at(a, block + size - FAST_HEADER_SIZE) & FAST_BELOW_IS_FREE;
        if (is_free ? below_is_free : block == a->open)
            return damage(a, block + size, "a block's header has changed");
        if (is_free && check_free_block(a, block, size) != EMU16_OK)
            return EMU16_DAMAGED;
        if (!report(a, block, size, !is_free))
            return EMU16_STOPPED;
        below_is_free = is_free;
        block += size;
    }
}

/* The bins must hold as many blocks as the walk found free. */
static emu16_status check_bins(const arena_walk *a)
{
    if (a->open != 0 && !a->met_open)
        return damage(a, a->offset, "the open block is not a block");
    uint32_t left = a->binned;
    for (uint32_t i = 0; i < FAST_BINS; i++) {
        uint32_t link = a->offset + (uint32_t)offsetof(fast_arena, bins) + 2 * i;
        for (uint16_t block; (block = word_at(a, link)) != 0; link = block)
            if (left-- == 0 || word_at(a, block + offsetof(fast_links, previous)) != link)
                return damage(a, link, "a bin holds something other than a free block");
    }
    return left == 0 ? EMU16_OK : damage(a, a->offset, "a free block is in no bin");
}

static emu16_status walk_near(emu16 *m, walk *w, const emu16_far *roots)
{
    arena_walk a = {m, w, emu16_segment_of(roots[0]), .offset = emu16_offset_of(roots[0])};
    uint16_t region = word_at(&a, emu16_offset_of(roots[1]));
    read_open_block(&a);
    /* Regions cannot overlap, so more bytes than a segment holds mean a loop. */
    for (uint32_t bytes = 0; region != 0;) {
        uint16_t end = word_at(&a, region + offsetof(fast_region, end));
        if (end <= region || (bytes += end - region) > UINT16_MAX)
            return damage(&a, region, "the list of regions is broken");
        emu16_status status = walk_blocks(&a, FAST_FIRST_IN_REGION(region), end);
        if (status != EMU16_OK)
            return status;
        region = word_at(&a, region + offsetof(fast_region, next));
    }
    return check_bins(&a);
}

static emu16_status walk_segment(arena_walk *a)
{
    uint16_t end = word_at(a, offsetof(fast_segment, end));
    if (end == FAST_LONE_END) {
        uint16_t size = FAST_LONE_SIZE - word_at(a, offsetof(fast_segment, lone_shortfall));
        if (word_at(a, FAST_LONE_BLOCK - FAST_HEADER_SIZE) != (size | FAST_BELOW_IS_FREE))
            return damage(a, FAST_LONE_BLOCK, "a block's header has changed");
        return report(a, FAST_LONE_BLOCK, size, true) ? EMU16_OK : EMU16_STOPPED;
    }
    read_open_block(a);
    emu16_status status = walk_blocks(a, FAST_FIRST_BLOCK, end);
    return status == EMU16_OK ? check_bins(a) : status;
}

/* Each segment must link back to the one before it, so the ring can only close at `first`. */
static emu16_status walk_ring(emu16 *m, walk *w, const emu16_far *roots)
{
    const arena_walk home = {m, w, emu16_segment_of(roots[0]), .offset = 0};
    const uint16_t first = word_at(&home, emu16_offset_of(roots[0]));
    emu16_status status = EMU16_OK;
    for (uint16_t segment = first; segment != 0 && status == EMU16_OK;) {
        arena_walk a = {m, w, segment, .offset = offsetof(fast_segment, arena)};
        const arena_walk next = {m, w, word_at(&a, offsetof(fast_segment, next)), .offset = 0};
        if (next.segment == 0 || word_at(&next, offsetof(fast_segment, previous)) != segment)
            return damage(&a, 0, "the ring of segments is broken");
        status = walk_segment(&a);
        segment = next.segment == first ? 0 : next.segment;
    }
    return status;
}

static const char name[] = "fast";

extern const heap_driver fast_drivers[];

const heap_kind fast_heap_kind = {
    .walkers = {{name, walk_near, {"heap16_near_arena", "heap16_regions"}},
                {name, walk_ring, {"heap16_segments"}},
                {name, walk_ring, {"heap16_based_segments"}}},
    .drivers = fast_drivers,
    .variable_prefix = "heap16_"};

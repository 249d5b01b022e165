/* Runs of free basic blocks: bins, splitting, merging, growth, and moving administration down. */
#include "debug/internal.h"
#include "fast/growth.h"

/* How far the heap grows at once if it can. Downwards, each step may be a region of its own. */
#define STEP_UP 8U
#define STEP_DOWN 32U

/* Bin n has the runs of 2^n blocks or more that do not belong in the next. */
uint16_t __near heap16_dbg_bins[DBG_ZONES][DBG_BINS];
uint8_t __near heap16_dbg_untidy;
uint8_t __near heap16_dbg_frozen;

unsigned heap16_dbg_bin_of(uint16_t length)
{
    unsigned bin = 0;

    while (bin < DBG_BINS - 1 && (length >>= 1) != 0)
        bin++;
    return bin;
}

static void set_previous(uint16_t run, uint16_t previous)
{
    if (run) {
        heap16_dbg_edit_entry(run)->as.free.previous = previous;
        heap16_dbg_seal();
    }
}

static void enlist(uint16_t run, uint16_t length)
{
    uint16_t __near *bin = &heap16_dbg_bins[DBG_ZONE_OF(ENTRY(run))][heap16_dbg_bin_of(length)];
    dbg_entry __far *entry = heap16_dbg_edit_entry(run);

    entry->as.free.length = length;
    entry->as.free.next = *bin;
    entry->as.free.previous = 0;
    heap16_dbg_seal();
    heap16_dbg_edit_entry(run + length - 1)->as.free.length = length;
    heap16_dbg_seal();
    set_previous(*bin, run);
    *bin = run;
}

/* Returns the run's length. */
static uint16_t delist(uint16_t run)
{
    const dbg_entry __far *entry = ENTRY(run);
    uint16_t length = entry->as.free.length;

    if (entry->as.free.previous) {
        heap16_dbg_edit_entry(entry->as.free.previous)->as.free.next = entry->as.free.next;
        heap16_dbg_seal();
    } else {
        heap16_dbg_bins[DBG_ZONE_OF(entry)][heap16_dbg_bin_of(length)] = entry->as.free.next;
    }
    set_previous(entry->as.free.next, entry->as.free.previous);
    return length;
}

/* Whether the block is free and next in memory to the one numbered before it. */
static int continues_free(uint16_t block)
{
    return block < ROOTS.blocks && heap16_dbg_marked_free(block) &&
           !(ENTRY(block)->flags & DBG_FIRST);
}

void heap16_dbg_release_run(uint16_t first, uint16_t count)
{
    uint16_t end = first + count;
    uint16_t block;

    heap16_dbg_mark(first, count, DBG_FREE);
    for (block = first; block != end && BLANKS_FREE_MEMORY; block++)
        heap16_dbg_blank(heap16_dbg_address(block), DBG_BLOCK_BYTES);
    if (continues_free(end))
        end += delist(end);
    if (heap16_dbg_marked_free(first - 1) && !(ENTRY(first)->flags & DBG_FIRST))
        first -= delist(first - ENTRY(first - 1)->as.free.length);
    enlist(first, end - first);
    heap16_dbg_untidy = 1;
}

/* Takes the low end of a free run. A write to it is reported now, before the evidence is gone. */
static uint16_t cut(uint16_t run, uint16_t count)
{
    uint16_t length = delist(run);
    uint16_t block;

    if (length > count)
        enlist(run + count, length - count);
    heap16_dbg_mark(run, count, DBG_REST);
    for (block = run; block != run + count; block++)
        (void)heap16_dbg_check_blank(heap16_dbg_address(block), DBG_BLOCK_BYTES);
    return run;
}

int heap16_dbg_take_adjacent(uint16_t first, uint16_t count)
{
    return continues_free(first) && ENTRY(first)->as.free.length >= count && cut(first, count);
}

/* First fit in the request's own bin, and then any run from at most `larger` more bins. */
static uint16_t search(unsigned zone, uint16_t count, unsigned larger)
{
    unsigned bin = heap16_dbg_bin_of(count);
    uint16_t run = heap16_dbg_bins[zone][bin];
    uint16_t left;

    for (left = ROOTS.blocks; run && left != 0; left--) {
        if (ENTRY(run)->as.free.length >= count)
            return run;
        run = ENTRY(run)->as.free.next;
    }
    for (; larger != 0 && ++bin < DBG_BINS; larger--) {
        if (heap16_dbg_bins[zone][bin])
            return heap16_dbg_bins[zone][bin];
    }
    return 0;
}

/* ---- Tidying ---- */

/* The lowest free block of a zone is the first of its run. ROOTS.blocks if there is none. */
static uint16_t lowest_free(unsigned zone)
{
    uint16_t block = search(zone, 1, DBG_BINS) ? heap16_dbg_next_free(0) : ROOTS.blocks;

    while (block < ROOTS.blocks && DBG_ZONE_OF(ENTRY(block)) != zone)
        block = heap16_dbg_next_free(block + 1);
    return block;
}

static void move_admin(uint16_t from, uint16_t to)
{
    uint32_t source = (uint32_t)heap16_dbg_address(from);
    uint32_t target = (uint32_t)heap16_dbg_address(cut(to, 1));
    dbg_entry __far *entry = heap16_dbg_edit_entry(to);
    uint16_t i;

    entry->kind = ENTRY(from)->kind;
    entry->as = ENTRY(from)->as;
    heap16_dbg_seal();
    far_copy_words((void __far *)target, (void __far *)source, DBG_BLOCK_WORDS);
    for (i = 0; i < ROOTS.ledger_count; i++) {
        if (ROOTS.ledgers[i] == source)
            ROOTS.ledgers[i] = target;
    }
    if (ENTRY(to)->kind == DBG_SHEET)
        heap16_dbg_sheet_moved(from, to);
    heap16_dbg_release_run(from, 1);
}

/* The highest administration block goes to the lowest free block, until none is above one. */
static void settle(unsigned zone)
{
    uint16_t to = lowest_free(zone);
    uint16_t from;

    for (from = ROOTS.blocks - 1; from > to; from--) {
        const dbg_entry __far *entry = ENTRY(from);

        if ((entry->kind == DBG_LEDGER || entry->kind == DBG_SHEET) && DBG_ZONE_OF(entry) == zone) {
            move_admin(from, to);
            to = lowest_free(zone);
        }
    }
}

void heap16_dbg_tidy(void)
{
    if (!heap16_dbg_untidy)
        return;
    heap16_dbg_reclaim_divided();
    settle(DBG_FAR_ZONE);
    settle(DBG_NEAR_ZONE);
    heap16_dbg_untidy = 0;
}

/* ---- Growth ---- */

/* Gives the blocks from `first` on their region's flags. */
static void adopt(uint16_t first)
{
    const dbg_region __near *region = &ROOTS.regions[ROOTS.region_count - 1];

    for (; first < ROOTS.blocks; first++) {
        heap16_dbg_edit_entry(first)->flags =
            first == region->first ? region->flags | DBG_FIRST : region->flags;
        heap16_dbg_seal();
    }
}

/* In the lowest free block, or else in a new one, which it may have to describe itself. */
static int add_ledger(unsigned zone)
{
    uint16_t end = ROOTS.blocks;
    uint16_t block = lowest_free(zone);
    dbg_admin __far *ledger;

    if (ROOTS.ledger_count == DBG_MAX_LEDGERS)
        return 0;
    if (block < end)
        (void)cut(block, 1);
    else if (!heap16_dbg_extend_region(zone, 1) && !heap16_dbg_add_region(zone, 1))
        return 0;
    ledger = (dbg_admin __far *)heap16_dbg_address(block);
    far_fill_words(ledger, 0, DBG_BLOCK_WORDS);
    heap16_dbg_format(ledger, ROOTS.ledger_count);
    ROOTS.ledgers[ROOTS.ledger_count++] = (uint32_t)ledger;
    TOTALS.administration += DBG_BLOCK_BYTES;
    adopt(end);
    heap16_dbg_mark(block, 1, DBG_LEDGER);
    return 1;
}

/* The length of the free run that ends the row, which is where the heap grows. */
static uint16_t free_at_top(unsigned zone)
{
    uint16_t last = ROOTS.blocks - 1;

    if (ROOTS.blocks == 0 || !heap16_dbg_marked_free(last) || DBG_ZONE_OF(ENTRY(last)) != zone)
        return 0;
    return ENTRY(last)->as.free.length;
}

/* A whole step, or if the system refuses that, just what is needed. */
static int obtain(int (*add)(unsigned zone, uint16_t count), unsigned zone, uint16_t need,
                  uint16_t step)
{
    return (need < step && add(zone, step)) || add(zone, need);
}

static uint16_t step_of(unsigned zone)
{
    if (zone == DBG_FAR_ZONE && heap16_debug.grows_down)
        return STEP_DOWN;
    if (zone == DBG_NEAR_ZONE && heap16_dbg_near_supplier->blocks_left)
        return heap16_dbg_near_supplier->blocks_left();
    /* The low bit keeps an _amblksiz of 0 from counting as 65,536. */
    return _amblksiz == FAST_FIRST_AMBLKSIZ ? STEP_UP : DBG_RUN_LENGTH(_amblksiz | 1);
}

int heap16_dbg_grow(unsigned zone, uint16_t count)
{
    uint16_t step = step_of(zone);
    uint8_t was_untidy = heap16_dbg_untidy;
    uint16_t first;

    if (heap16_dbg_frozen)
        return 0;
    if (ROOTS.blocks + (count > step ? count : step) > ROOTS.ledger_count * DBG_LEDGER_ENTRIES &&
        !add_ledger(zone))
        return 0;
    first = ROOTS.blocks;
    step = step_of(zone);
    if (!obtain(heap16_dbg_extend_region, zone, count - free_at_top(zone), step) &&
        !obtain(heap16_dbg_add_region, zone, count, step))
        return 0;
    adopt(first);
    heap16_dbg_release_run(first, ROOTS.blocks - first);
    heap16_dbg_untidy = was_untidy;
    return 1;
}

void heap16_dbg_trim(void)
{
    uint16_t count;

    while ((count = free_at_top(DBG_FAR_ZONE) + free_at_top(DBG_NEAR_ZONE)) != 0) {
        uint16_t run = cut(ROOTS.blocks - count, count);

        if (!heap16_dbg_shorten_region(count)) {
            heap16_dbg_release_run(run, count);
            return;
        }
    }
}

uint16_t heap16_dbg_take_run(unsigned zone, uint16_t count)
{
    uint16_t run = search(zone, count, heap16_debug.split_bins);

    if (!run && heap16_dbg_untidy) {
        heap16_dbg_tidy();
        run = search(zone, count, heap16_debug.split_bins);
    }
    if (!run && (free_at_top(zone) >= count || heap16_dbg_grow(zone, count)))
        run = ROOTS.blocks - free_at_top(zone);
    if (!run)
        run = search(zone, count, DBG_BINS);
    return run ? cut(run, count) : 0;
}

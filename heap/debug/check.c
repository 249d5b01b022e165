/* The whole-heap check. It changes nothing, and reports every fault that it can tell apart. */
#include "debug/internal.h"

void (*__near heap16_dbg_survey_annexes)(dbg_visitor *visit);

static int check_admin_block(const dbg_admin __far *admin, uint16_t number)
{
    if (!heap16_dbg_has_magic(admin))
        return 0;
    return (sum_words(admin, DBG_BLOCK_WORDS) == 0 && admin->number == number) ||
           heap16_dbg_fail(HEAP16_DEBUG_BAD_CHECKSUM, admin);
}

int heap16_dbg_check_admin(void)
{
    int sound = 1;
    uint16_t i;

    for (i = 0; i < ROOTS.ledger_count; i++) {
        if (!check_admin_block((const dbg_admin __far *)ROOTS.ledgers[i], i))
            return 0;
    }
    for (i = 0; i < ROOTS.blocks; i++) {
        if (ENTRY(i)->kind == DBG_SHEET)
            sound &= check_admin_block((const dbg_admin __far *)heap16_dbg_address(i), 0);
    }
    return sound;
}

/* Returns how many blocks of kind DBG_REST the run has. */
static uint16_t check_run(const dbg_item __far *item)
{
    uint16_t rest = DBG_RUN_LENGTH((uint16_t)item->capacity) - 1;
    int direction = ENTRY(item->block)->flags & DBG_DOWN ? -1 : 1;
    uint16_t block = item->block;
    uint16_t found = 0;

    for (block += direction; found < rest && block < ROOTS.blocks; block += direction, found++) {
        if (ENTRY(block)->kind != DBG_REST)
            break;
    }
    if (found != rest)
        (void)heap16_dbg_fail(HEAP16_DEBUG_BAD_ENTRY, item->start);
    else
        (void)heap16_dbg_check_fences(item);
    return found;
}

/* Returns whether the piece is in use. */
static int check_piece(const dbg_item __far *item)
{
    if (!DBG_IN_USE(item)) {
        (void)heap16_dbg_check_blank(item->start, (uint16_t)item->capacity);
        return 0;
    }
    if (FLAG(CHECK_DBLOCK_FENCE))
        (void)heap16_dbg_check_fences(item);
    return 1;
}

static void check_divided(dbg_item __far *item)
{
    const dbg_entry __far *entry = ENTRY(item->block);
    uint16_t used = 0;

    for (item->piece = 0; item->piece < DBG_PIECES(entry->as.divided.size_class); item->piece++) {
        if (!heap16_dbg_load(item))
            return;
        used += check_piece(item);
    }
    if (used != entry->as.divided.used)
        (void)heap16_dbg_fail(HEAP16_DEBUG_BAD_ENTRY, item->start);
}

/* Returns how many blocks are free. */
static uint16_t check_blocks(void)
{
    dbg_item item;
    uint16_t free_blocks = 0;
    uint16_t stray = 0; /* the blocks of no other kind, less those that runs account for */

    for (item.block = 0; item.block < ROOTS.blocks; item.block++) {
        item.piece = 0;
        if (!heap16_dbg_load(&item))
            continue;
        if (heap16_dbg_marked_free(item.block) != (item.kind == DBG_FREE))
            (void)heap16_dbg_fail(HEAP16_DEBUG_BAD_FREE_LIST, item.start);
        if (item.kind == DBG_START) {
            stray -= check_run(&item);
        } else if (item.kind == DBG_FREE) {
            free_blocks++;
            (void)heap16_dbg_check_blank(item.start, DBG_BLOCK_BYTES);
        } else if (item.kind == DBG_DIVIDED) {
            if (FLAG(CHECK_DBLOCK) || FLAG(CHECK_DBLOCK_FENCE) || FLAG(CHECK_FREE))
                check_divided(&item);
        } else if (item.kind != DBG_LEDGER && item.kind != DBG_SHEET) {
            stray++;
        }
    }
    if (stray != 0)
        (void)heap16_dbg_fail(HEAP16_DEBUG_BAD_ENTRY, NULL);
    return free_blocks;
}

/* The bins must hold each free block once. The back links rule out a loop. */
static int bins_hold(uint16_t free_blocks)
{
    unsigned list;

    for (list = 0; list < DBG_ZONES * DBG_BINS; list++) {
        uint16_t run = heap16_dbg_bins[list / DBG_BINS][list % DBG_BINS];
        uint16_t previous = 0;

        for (; run; previous = run, run = ENTRY(run)->as.free.next) {
            uint16_t length = ENTRY(run)->as.free.length;

            if (run >= ROOTS.blocks || ENTRY(run)->kind != DBG_FREE || length > free_blocks ||
                ENTRY(run)->as.free.previous != previous ||
                heap16_dbg_bin_of(length) != list % DBG_BINS ||
                ENTRY(run + length - 1)->as.free.length != length)
                return 0;
            free_blocks -= length;
        }
    }
    return free_blocks == 0;
}

static int open_lists_hold(void)
{
    uint16_t left = ROOTS.blocks;
    unsigned list;

    for (list = 0; list < DBG_ZONES * DBG_CLASSES; list++) {
        unsigned size_class = list % DBG_CLASSES;
        uint16_t block = heap16_dbg_open_blocks[list / DBG_CLASSES][size_class];

        for (; block; block = ENTRY(block)->as.divided.next) {
            const dbg_entry __far *entry = ENTRY(block);

            if (left-- == 0 || entry->kind != DBG_DIVIDED ||
                entry->as.divided.size_class != size_class ||
                entry->as.divided.used >= DBG_PIECES(size_class))
                return 0;
        }
    }
    return 1;
}

int heap16_dbg_check_heap(void)
{
    uint16_t before = CALL.errors;

    if (heap16_dbg_check_admin()) {
        uint16_t free_blocks = check_blocks();

        if (FLAG(CHECK_LISTS) && !(bins_hold(free_blocks) && open_lists_hold()))
            (void)heap16_dbg_fail(HEAP16_DEBUG_BAD_FREE_LIST, NULL);
    }
    if (heap16_dbg_survey_annexes)
        heap16_dbg_survey_annexes(NULL);
    return CALL.errors == before;
}

/* Divided blocks: equal pieces in one basic block, each described by a slot in a sheet. */
#include "debug/internal.h"

/* For each class, the divided blocks that have a free piece. */
uint16_t __near heap16_dbg_open_blocks[DBG_ZONES][DBG_CLASSES];

static uint16_t __near first_sheet;

static dbg_admin __far *sheet_at(uint16_t block)
{
    return (dbg_admin __far *)heap16_dbg_address(block);
}

dbg_admin __far *heap16_dbg_sheet_of(const dbg_entry __far *divided)
{
    uint16_t sheet = divided->as.divided.sheet;

    if (sheet >= ROOTS.blocks || ENTRY(sheet)->kind != DBG_SHEET ||
        divided->as.divided.size_class >= DBG_CLASSES ||
        divided->as.divided.first_slot + DBG_PIECES(divided->as.divided.size_class) >
            DBG_SHEET_SLOTS) {
        (void)heap16_dbg_fail(HEAP16_DEBUG_BAD_ENTRY, divided);
        return NULL;
    }
    return heap16_dbg_has_magic(sheet_at(sheet)) ? sheet_at(sheet) : NULL;
}

/* ---- Sheets ---- */

static void set_slots(uint16_t sheet, uint16_t first, uint16_t count, uint16_t mark)
{
    dbg_admin __far *admin = sheet_at(sheet);

    heap16_dbg_edit_entry(sheet)->as.sheet.spare += mark == DBG_LINE_SPARE ? count : 0U - count;
    heap16_dbg_seal();
    for (; count != 0; count--) {
        heap16_dbg_edit_slot(admin, first++)->line = mark;
        heap16_dbg_seal();
    }
}

static uint16_t add_sheet(unsigned zone)
{
    uint16_t block = heap16_dbg_take_run(zone, 1);
    dbg_admin __far *sheet;
    dbg_entry __far *entry;
    uint16_t slot;

    if (!block)
        return 0;
    sheet = sheet_at(block);
    for (slot = 0; slot < DBG_SHEET_SLOTS; slot++)
        sheet->as.slots[slot].line = DBG_LINE_SPARE;
    heap16_dbg_format(sheet, 0);
    entry = heap16_dbg_edit_entry(block);
    entry->kind = DBG_SHEET;
    entry->as.sheet.next = first_sheet;
    entry->as.sheet.spare = DBG_SHEET_SLOTS;
    heap16_dbg_seal();
    first_sheet = block;
    TOTALS.administration += DBG_BLOCK_BYTES;
    return block;
}

/*
 * Returns the first of `count` spare slots from `first` on, or DBG_SHEET_SLOTS. Tables are aligned
 * to their size.
 */
static uint16_t find_spare(uint16_t block, uint16_t first, uint16_t count)
{
    const dbg_admin __far *sheet = sheet_at(block);

    if (!DBG_HAS_MAGIC(sheet))
        return DBG_SHEET_SLOTS;
    for (; first + count <= DBG_SHEET_SLOTS; first += count) {
        uint16_t spare = 0;

        while (spare < count && sheet->as.slots[first + spare].line == DBG_LINE_SPARE)
            spare++;
        if (spare == count)
            return first;
    }
    return DBG_SHEET_SLOTS;
}

/* Takes the data block first: that may move sheets, and a table has no owner to follow it yet. */
static uint16_t divide(unsigned zone, unsigned size_class)
{
    uint16_t pieces = DBG_PIECES(size_class);
    uint16_t block = heap16_dbg_take_run(zone, 1);
    uint16_t first_slot = DBG_SHEET_SLOTS;
    uint16_t sheet = first_sheet;
    uint16_t left;
    dbg_entry __far *entry;

    if (!block)
        return 0;
    for (left = ROOTS.blocks; sheet && left != 0; left--, sheet = ENTRY(sheet)->as.sheet.next) {
        if (ENTRY(sheet)->as.sheet.spare >= pieces)
            first_slot = find_spare(sheet, 0, pieces);
        if (first_slot != DBG_SHEET_SLOTS)
            break;
    }
    if (first_slot == DBG_SHEET_SLOTS) {
        first_slot = 0;
        sheet = add_sheet(zone);
    }
    if (!sheet) {
        heap16_dbg_release_run(block, 1);
        return 0;
    }
    set_slots(sheet, first_slot, pieces, DBG_LINE_FREE);
    /* A write that was reported when the block was taken is not to be reported again. */
    heap16_dbg_blank(heap16_dbg_address(block), DBG_BLOCK_BYTES);
    entry = heap16_dbg_edit_entry(block);
    entry->kind = DBG_DIVIDED;
    entry->as.divided.sheet = sheet;
    entry->as.divided.next = 0;
    entry->as.divided.first_slot = (uint8_t)first_slot;
    entry->as.divided.size_class = (uint8_t)size_class;
    entry->as.divided.used = 0;
    entry->as.divided.cursor = (uint8_t)(pieces - 1);
    heap16_dbg_seal();
    return block;
}

/* ---- Pieces ---- */

/* Pieces are handed out in turn, so that a freed one stays free, and watched, for longest. */
static int find_free_piece(uint16_t block, dbg_item __far *item)
{
    const dbg_entry __far *entry = ENTRY(block);
    const dbg_admin __far *sheet = heap16_dbg_sheet_of(entry);
    uint8_t last;
    uint8_t left;

    if (!sheet)
        return 0;
    last = (uint8_t)(DBG_PIECES(entry->as.divided.size_class) - 1);
    item->block = block;
    item->piece = entry->as.divided.cursor;
    for (left = last + 1; left != 0; left--) {
        item->piece = (item->piece + 1) & last;
        if (sheet->as.slots[entry->as.divided.first_slot + item->piece].line == DBG_LINE_FREE)
            return 1;
    }
    return heap16_dbg_fail(HEAP16_DEBUG_BAD_FREE_LIST, heap16_dbg_address(block));
}

int heap16_dbg_take_piece(unsigned zone, unsigned size_class, dbg_item __far *item)
{
    uint16_t __near *open = &heap16_dbg_open_blocks[zone][size_class];
    dbg_entry __far *entry;

    /* After damage the list is given up, and a new block serves. */
    if (*open && !find_free_piece(*open, item))
        *open = 0;
    if (!*open) {
        *open = divide(zone, size_class);
        if (!*open)
            return 0;
        item->block = *open;
        item->piece = 0;
    }
    entry = heap16_dbg_edit_entry(*open);
    entry->as.divided.cursor = item->piece;
    if (++entry->as.divided.used == DBG_PIECES(size_class))
        *open = entry->as.divided.next;
    heap16_dbg_seal();
    return 1;
}

void heap16_dbg_release_piece(const dbg_item __far *item)
{
    dbg_entry __far *entry = heap16_dbg_edit_entry(item->block);
    unsigned size_class = entry->as.divided.size_class;

    if (entry->as.divided.used == DBG_PIECES(size_class)) {
        uint16_t __near *open = &heap16_dbg_open_blocks[DBG_ZONE_OF(entry)][size_class];
        entry->as.divided.next = *open;
        *open = item->block;
    }
    if (--entry->as.divided.used == 0)
        heap16_dbg_untidy = 1;
    heap16_dbg_seal();
    heap16_dbg_edit_slot(sheet_at(entry->as.divided.sheet),
                         entry->as.divided.first_slot + item->piece)
        ->line = DBG_LINE_FREE;
    heap16_dbg_seal();
    heap16_dbg_blank(item->start, (uint16_t)item->capacity);
}

uint16_t heap16_dbg_free_pieces(unsigned zone, unsigned size_class)
{
    uint16_t block = heap16_dbg_open_blocks[zone][size_class];
    uint16_t count = 0;
    uint16_t left;

    for (left = ROOTS.blocks; block && left != 0; left--, block = ENTRY(block)->as.divided.next)
        count += DBG_PIECES(size_class) - ENTRY(block)->as.divided.used;
    return count;
}

uint16_t heap16_dbg_pieces_in(uint16_t blocks, unsigned size_class)
{
    uint16_t pieces = DBG_PIECES(size_class);
    uint16_t group = DBG_SHEET_SLOTS / pieces + 1; /* a new sheet, and the blocks that it serves */
    uint16_t served = 0;
    uint16_t sheet = first_sheet;
    uint16_t left;

    for (left = ROOTS.blocks; sheet && left != 0; left--, sheet = ENTRY(sheet)->as.sheet.next) {
        uint16_t slot = 0;

        for (; served < blocks && (slot = find_spare(sheet, slot, pieces)) != DBG_SHEET_SLOTS;
             slot += pieces)
            served++;
    }
    return (blocks - (blocks - served + group - 1) / group) * pieces;
}

/* ---- Tidying ---- */

static uint16_t __far *link_in(const dbg_entry __far *entry)
{
    return (uint16_t __far *)(entry->kind == DBG_SHEET ? &entry->as.sheet.next
                                                       : &entry->as.divided.next);
}

/* Gives up what an unused divided block or sheet holds. Returns 0 if it is in use. */
static int vacate(uint16_t block)
{
    const dbg_entry __far *entry = ENTRY(block);

    if (entry->kind == DBG_SHEET && entry->as.sheet.spare == DBG_SHEET_SLOTS) {
        TOTALS.administration -= DBG_BLOCK_BYTES;
        return 1;
    }
    if (entry->kind != DBG_DIVIDED || entry->as.divided.used != 0 || !heap16_dbg_sheet_of(entry))
        return 0;
    (void)heap16_dbg_check_blank(heap16_dbg_address(block), DBG_BLOCK_BYTES);
    set_slots(entry->as.divided.sheet, entry->as.divided.first_slot,
              DBG_PIECES(entry->as.divided.size_class), DBG_LINE_SPARE);
    return 1;
}

static void reclaim_list(uint16_t __near *head)
{
    uint16_t previous = 0;
    uint16_t block = *head;
    uint16_t left;

    for (left = ROOTS.blocks; block && left != 0; left--) {
        uint16_t next = *link_in(ENTRY(block));

        if (!vacate(block)) {
            previous = block;
        } else {
            if (previous) {
                *link_in(heap16_dbg_edit_entry(previous)) = next;
                heap16_dbg_seal();
            } else {
                *head = next;
            }
            heap16_dbg_release_run(block, 1);
        }
        block = next;
    }
}

void heap16_dbg_reclaim_divided(void)
{
    unsigned list;

    for (list = 0; list < DBG_ZONES * DBG_CLASSES; list++)
        reclaim_list(&heap16_dbg_open_blocks[list / DBG_CLASSES][list % DBG_CLASSES]);
    reclaim_list(&first_sheet);
}

void heap16_dbg_sheet_moved(uint16_t from, uint16_t to)
{
    uint16_t block;

    if (first_sheet == from)
        first_sheet = to;
    for (block = 1; block < ROOTS.blocks; block++) {
        const dbg_entry __far *entry = ENTRY(block);

        if (entry->kind == DBG_DIVIDED && entry->as.divided.sheet == from) {
            heap16_dbg_edit_entry(block)->as.divided.sheet = to;
            heap16_dbg_seal();
        } else if (entry->kind == DBG_SHEET && entry->as.sheet.next == from) {
            heap16_dbg_edit_entry(block)->as.sheet.next = to;
            heap16_dbg_seal();
        }
    }
}

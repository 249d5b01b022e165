/* One view of pieces and runs: finding them, recording them, their fences and their blanking. */
#include "debug/internal.h"

uint16_t __near heap16_dbg_blank_word = DBG_BLANK * 0x0101U;

static int load_piece(const dbg_entry __far *entry, dbg_item __far *item)
{
    const dbg_admin __far *sheet = heap16_dbg_sheet_of(entry);
    const dbg_slot __far *slot;
    uint16_t capacity;

    if (!sheet)
        return 0;
    slot = &sheet->as.slots[entry->as.divided.first_slot + item->piece];
    capacity = DBG_PIECE_BYTES(entry->as.divided.size_class);
    item->start += item->piece * capacity;
    item->capacity = capacity;
    item->line = slot->line;
    item->file = (const char __far *)slot->file;
    item->size = capacity - slot->slack - DBG_FENCES(slot->line);
    return !DBG_IN_USE(item) || item->size <= capacity ||
           heap16_dbg_fail(HEAP16_DEBUG_BAD_ENTRY, item->start);
}

int heap16_dbg_load(dbg_item __far *item)
{
    const dbg_entry __far *entry = ENTRY(item->block);

    item->kind = entry->kind;
    item->start = heap16_dbg_address(item->block);
    item->capacity = DBG_BLOCK_BYTES;
    item->line = entry->kind == DBG_FREE ? DBG_LINE_FREE : DBG_LINE_SPARE;
    if (entry->kind == DBG_START) {
        item->line = entry->as.start.line;
        item->size = entry->as.start.size;
        item->file = (const char __far *)entry->as.start.file;
        /* Rounded up to whole basic blocks, which may make 65,536. */
        item->capacity = (uint32_t)((uint16_t)(item->size + DBG_FENCES(item->line) - 1U) |
                                    (DBG_BLOCK_BYTES - 1)) +
                         1;
    } else if (entry->kind == DBG_DIVIDED && !load_piece(entry, item)) {
        item->kind = 0; /* so that heap16_dbg_next skips the block's other pieces */
        item->line = DBG_LINE_SPARE;
        return 0;
    }
    return 1;
}

int heap16_dbg_next(dbg_item __far *item)
{
    if (item->kind != DBG_DIVIDED ||
        (uint16_t)(++item->piece * (uint16_t)item->capacity) == DBG_BLOCK_BYTES) {
        item->piece = 0;
        if (++item->block >= ROOTS.blocks)
            return 0;
    }
    (void)heap16_dbg_load(item);
    return 1;
}

uint16_t heap16_dbg_item_at(const void __far *pointer, dbg_item __far *item)
{
    uint32_t place = heap16_dbg_locate(pointer);
    uint16_t offset = (uint16_t)place;
    const dbg_entry __far *entry;

    if (place == DBG_NOWHERE) {
        (void)heap16_dbg_fail(HEAP16_DEBUG_NOT_IN_HEAP, pointer);
        return DBG_OUTSIDE;
    }
    item->block = (uint16_t)(place >> 16);
    item->piece = 0;
    entry = ENTRY(item->block);
    if (entry->kind == DBG_DIVIDED) {
        /* A damaged class must not shift too far; heap16_dbg_load then reports it. */
        unsigned shift = DBG_PIECE_SHIFT(entry->as.divided.size_class % 8U);
        item->piece = (uint8_t)(offset >> shift);
        offset -= item->piece << shift;
    }
    return heap16_dbg_load(item) ? offset : DBG_OUTSIDE;
}

int heap16_dbg_find(const void __far *pointer, dbg_item __far *item)
{
    uint16_t offset;

    /* gw_malloc steps back over the fence first, and so no longer sees that the pointer is null. */
    if (!pointer && !FLAG(CHECK_FENCE))
        return heap16_dbg_fail(HEAP16_DEBUG_NULL_POINTER, NULL);
    offset = heap16_dbg_item_at(pointer, item);
    if (offset == DBG_OUTSIDE)
        return 0;
    if (DBG_IN_USE(item) && offset == DBG_DATA_OFFSET(item->line))
        return 1;
    if (DBG_IN_USE(item) || (offset != 0 && offset != DBG_FENCE_BELOW_BYTES))
        return heap16_dbg_fail(HEAP16_DEBUG_NOT_ON_BOUNDARY, pointer);
    return heap16_dbg_fail(
        item->kind == DBG_DIVIDED ? HEAP16_DEBUG_ALREADY_FREE : HEAP16_DEBUG_NOT_START, pointer);
}

static uint32_t __far *upper_fence(const dbg_item __far *item)
{
    return (uint32_t __far *)(item->start + DBG_FENCE_BELOW_BYTES + item->size);
}

void heap16_dbg_store(const dbg_item __far *item)
{
    if (item->kind == DBG_DIVIDED) {
        const dbg_entry __far *entry = ENTRY(item->block);
        dbg_slot __far *slot =
            heap16_dbg_edit_slot((dbg_admin __far *)heap16_dbg_address(entry->as.divided.sheet),
                                 entry->as.divided.first_slot + item->piece);

        slot->file = (uint32_t)item->file;
        slot->line = item->line;
        slot->slack = (uint8_t)((uint16_t)item->capacity - item->size - DBG_FENCES(item->line));
    } else {
        dbg_entry __far *entry = heap16_dbg_edit_entry(item->block);

        entry->kind = DBG_START;
        entry->as.start.file = (uint32_t)item->file;
        entry->as.start.line = item->line;
        entry->as.start.size = item->size;
    }
    heap16_dbg_seal();
    if (item->line & DBG_FENCED) {
        uint32_t __far *lower = (uint32_t __far *)item->start;

        lower[0] = DBG_FENCE_BELOW;
        lower[1] = DBG_FENCE_BELOW;
        *upper_fence(item) = DBG_FENCE_ABOVE;
    }
}

int heap16_dbg_check_fences(const dbg_item __far *item)
{
    const uint32_t __far *lower = (const uint32_t __far *)item->start;

    if (!(item->line & DBG_FENCED))
        return 1;
    if (lower[0] != DBG_FENCE_BELOW || lower[1] != DBG_FENCE_BELOW)
        return heap16_dbg_fail_item(HEAP16_DEBUG_UNDER_FENCE, item);
    return *upper_fence(item) == DBG_FENCE_ABOVE ||
           heap16_dbg_fail_item(HEAP16_DEBUG_OVER_FENCE, item);
}

void heap16_dbg_fill(uint8_t __far *to, uint8_t value, uint16_t bytes)
{
    far_fill_words(to, value * 0x0101U, bytes / 2);
    if (bytes % 2 != 0)
        to[bytes - 1] = value;
}

void heap16_dbg_blank(uint8_t __far *start, uint16_t bytes)
{
    if (BLANKS_FREE_MEMORY)
        far_fill_words(start, heap16_dbg_blank_word, bytes / 2);
}

int heap16_dbg_check_blank(const uint8_t __far *start, uint16_t bytes)
{
    if (!FLAG(CHECK_FREE) || words_equal(start, heap16_dbg_blank_word, bytes / 2))
        return 1;
    while (*start == (uint8_t)heap16_dbg_blank_word)
        start++;
    return heap16_dbg_fail(HEAP16_DEBUG_FREE_WRITTEN, start);
}

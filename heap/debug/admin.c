/* Reading and changing administration blocks, whose checksums follow each change. */
#include "debug/internal.h"

#define MASK_WORD(block) as.ledger.free_mask[(block) % DBG_LEDGER_ENTRIES / 16]
#define MASK_BIT(block) (1U << (block) % 16)

dbg_roots __near heap16_debug_roots;

/* The words under the record that is being changed, and what they added up to before. */
static struct {
    dbg_admin __far *admin;
    const uint8_t __far *first;
    uint16_t words, sum;
} __near edit;

void heap16_dbg_format(dbg_admin __far *admin, uint16_t number)
{
    admin->first_magic = DBG_MAGIC_FIRST;
    admin->number = number;
    admin->last_magic = DBG_MAGIC_LAST;
    admin->checksum -= sum_words(admin, DBG_BLOCK_WORDS);
}

int heap16_dbg_has_magic(const dbg_admin __far *admin)
{
    return DBG_HAS_MAGIC(admin) || heap16_dbg_fail(HEAP16_DEBUG_BAD_MAGIC, admin);
}

/* A damaged link must not lead outside the ledgers. */
static dbg_admin __far *ledger_of(uint16_t block)
{
    return (dbg_admin __far *)ROOTS.ledgers[block < ROOTS.blocks ? block / DBG_LEDGER_ENTRIES : 0];
}

const dbg_entry __far *heap16_dbg_entry(uint16_t block)
{
    return &ledger_of(block)->as.ledger.entries[block % DBG_LEDGER_ENTRIES];
}

/* A slot has 7 bytes, so a record may start in the middle of one of the checksum's words. */
static void __far *begin_edit(dbg_admin __far *admin, void __far *record, uint16_t bytes)
{
    uint16_t odd = ((uint16_t)(uint32_t)record ^ (uint16_t)(uint32_t)admin) & 1U;

    edit.admin = admin;
    edit.first = (uint8_t __far *)record - odd;
    edit.words = (bytes + odd + 1) / 2;
    edit.sum = sum_words(edit.first, edit.words);
    return record;
}

void heap16_dbg_seal(void)
{
    edit.admin->checksum += edit.sum - sum_words(edit.first, edit.words);
}

dbg_entry __far *heap16_dbg_edit_entry(uint16_t block)
{
    dbg_admin __far *ledger = ledger_of(block);
    return begin_edit(ledger, &ledger->as.ledger.entries[block % DBG_LEDGER_ENTRIES],
                      sizeof(dbg_entry));
}

dbg_slot __far *heap16_dbg_edit_slot(dbg_admin __far *sheet, uint16_t slot)
{
    return begin_edit(sheet, &sheet->as.slots[slot % DBG_SHEET_SLOTS], sizeof(dbg_slot));
}

void heap16_dbg_mark(uint16_t first, uint16_t count, uint8_t kind)
{
    for (; count != 0; count--, first++) {
        dbg_admin __far *ledger = ledger_of(first);
        uint16_t __far *mask = &ledger->MASK_WORD(first);
        uint16_t old = *mask;

        *mask = kind == DBG_FREE ? old | MASK_BIT(first) : old & ~MASK_BIT(first);
        ledger->checksum += old - *mask;
        heap16_dbg_edit_entry(first)->kind = kind;
        heap16_dbg_seal();
    }
}

int heap16_dbg_marked_free(uint16_t block)
{
    return (ledger_of(block)->MASK_WORD(block) & MASK_BIT(block)) != 0;
}

uint16_t heap16_dbg_next_free(uint16_t from)
{
    while (from < ROOTS.blocks) {
        uint16_t rest = ledger_of(from)->MASK_WORD(from) >> from % 16;

        if (rest & 1U)
            return from;
        from = rest ? from + 1 : (from | 15U) + 1;
    }
    return ROOTS.blocks;
}

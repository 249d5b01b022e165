/* The live allocations, and how many bytes each call site holds now and held at the peak. */
#ifndef EMU16_LEDGER_H
#define EMU16_LEDGER_H

#include "alloc/tracker.h"

#define LEDGER_STACK_DEPTH 4
#define LEDGER_NO_SITE (-1)

typedef struct ledger_amount {
    uint64_t bytes;
    uint32_t blocks;
} ledger_amount;

/* A chain of calls; or in a replay, which has none, a range of sizes. */
typedef struct ledger_site {
    emu16_frame stack[LEDGER_STACK_DEPTH];
    size_t depth;
    uint32_t smallest, largest;
    uint64_t allocations;
    ledger_amount live;
    ledger_amount at_peak; /* up to date only if `peak_number` is the ledger's */
    uint64_t peak_number;
} ledger_site;

typedef struct ledger_entry {
    emu16_far pointer;
    uint32_t size;
    int32_t site;
    uint32_t line; /* of the trace, or 0 */
    emu16_block_source source;
    uint16_t handle; /* in a replay, where `pointer` then only stands for it */
} ledger_entry;

/* Start from {0}. */
typedef struct ledger {
    ARRAY(ledger_entry) entries;
    ARRAY(ledger_site) sites;
    number_map entry_index, site_index; /* to an index plus one */
    ledger_amount live;
    uint64_t peak_bytes, peak_number;
} ledger;

/* What stands for the pointer of an EMS or XMS block. It leads into no segment. */
static inline emu16_far ledger_key_of_handle(emu16_segment_kind kind, uint16_t handle)
{
    return emu16_make_far(0, (uint16_t)(kind << 8 | handle));
}

/* Each gives a site's index, or LEDGER_NO_SITE if the host is out of memory. */
int32_t ledger_site_of_stack(ledger *book, const stacks *all, uint32_t stack, size_t skipped);
int32_t ledger_site_of_size(ledger *book, uint32_t size);

/* Replaces any entry for the same pointer. False if the host is out of memory. */
bool ledger_add(ledger *book, const ledger_entry *entry);

/* Each does nothing if there is no such entry. */
void ledger_remove(ledger *book, emu16_far pointer);
void ledger_move(ledger *book, emu16_far from, emu16_far to);

ledger_amount ledger_at_peak(const ledger *book, const ledger_site *site);
void ledger_free(ledger *book);

#endif

#include "report/ledger.h"

#include <stdlib.h>

#include "emu16/symbols.h"

/* Past the first limit a new site is told by its innermost call only; past the second, not at all.
 */
#define MAX_STACK_SITES 1000
#define MAX_SITES 2000

static uint64_t key_of_stack(const emu16_far *stack, size_t depth)
{
    uint64_t key = depth;
    for (size_t i = 0; i < depth; i++)
        key = ((key << 31 | key >> 33) ^ stack[i]) * UINT64_C(0xFF51AFD7ED558CCD);
    return key;
}

static int32_t add_site(ledger *book, uint64_t key, const ledger_site *site)
{
    return ARRAY_PUSH(&book->sites, *site) &&
                   number_map_put(&book->site_index, key, (uint32_t)book->sites.count)
               ? (int32_t)book->sites.count - 1
               : LEDGER_NO_SITE;
}

int32_t ledger_site_of_stack(ledger *book, emu16 *m, const emu16_far *stack, size_t depth)
{
    const uint64_t key = key_of_stack(stack, depth);
    const uint32_t known = number_map_get(&book->site_index, key);
    if (known != 0)
        return (int32_t)known - 1;
    if (depth > 1 && book->sites.count >= MAX_STACK_SITES)
        return ledger_site_of_stack(book, m, stack, 1);
    if (depth > 0 && book->sites.count >= MAX_SITES)
        return ledger_site_of_stack(book, m, stack, 0);
    /* The names are looked up now, while their module is loaded. */
    ledger_site site = {.depth = depth};
    for (size_t i = 0; i < depth; i++) {
        const emu16_location place = emu16_locate(m, stack[i]);
        site.stack[i] =
            (emu16_frame){stack[i], place.offset, place.symbol.name, place.file, place.line};
    }
    return add_site(book, key, &site);
}

int32_t ledger_site_of_size(ledger *book, uint32_t size)
{
    uint64_t largest = 8;
    while (largest < size)
        largest *= 2;
    const uint32_t known = number_map_get(&book->site_index, largest);
    if (known != 0)
        return (int32_t)known - 1;
    const ledger_site site = {.smallest = largest > 8 ? (uint32_t)(largest / 2 + 1) : 0,
                              .largest = largest < UINT32_MAX ? (uint32_t)largest : UINT32_MAX};
    return add_site(book, largest, &site);
}

/* A site that has not changed since the latest peak still holds what it held then. */
ledger_amount ledger_at_peak(const ledger *book, const ledger_site *site)
{
    return site->peak_number == book->peak_number ? site->at_peak : site->live;
}

static ledger_site *site_to_change(ledger *book, int32_t index)
{
    ledger_site *site = &book->sites.items[index];
    site->at_peak = ledger_at_peak(book, site);
    site->peak_number = book->peak_number;
    return site;
}

bool ledger_add(ledger *book, const ledger_entry *entry)
{
    ledger_remove(book, entry->pointer);
    if (entry->site == LEDGER_NO_SITE || !ARRAY_RESERVE(&book->entries, book->entries.count + 1) ||
        !number_map_put(&book->entry_index, entry->pointer, (uint32_t)book->entries.count + 1))
        return false;
    book->entries.items[book->entries.count++] = *entry;
    ledger_site *site = site_to_change(book, entry->site);
    site->allocations++;
    site->live.blocks++;
    site->live.bytes += entry->size;
    book->live.blocks++;
    book->live.bytes += entry->size;
    if (book->live.bytes > book->peak_bytes) {
        book->peak_bytes = book->live.bytes;
        book->peak_number++;
    }
    return true;
}

bool ledger_remove(ledger *book, emu16_far pointer)
{
    const uint32_t known = number_map_take(&book->entry_index, pointer);
    if (known == 0)
        return false;
    ledger_entry *entry = &book->entries.items[known - 1];
    ledger_site *site = site_to_change(book, entry->site);
    site->live.blocks--;
    site->live.bytes -= entry->size;
    book->live.blocks--;
    book->live.bytes -= entry->size;
    *entry = book->entries.items[--book->entries.count];
    if (known <= book->entries.count) /* the table has just shrunk, so this cannot fail */
        number_map_put(&book->entry_index, entry->pointer, known);
    return true;
}

void ledger_free(ledger *book)
{
    free(book->entries.items);
    free(book->sites.items);
    free(book->entry_index.entries);
    free(book->site_index.entries);
    *book = (ledger){0};
}

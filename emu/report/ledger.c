#include "report/ledger.h"

#include <stdlib.h>

/*
 * Past the first limit, new sites are told apart by their innermost call alone. Past the second,
 * all new sites count as one.
 */
#define MAX_STACK_SITES 1000
#define MAX_SITES 2000

static int32_t add_site(ledger *book, uint64_t key, const ledger_site *site)
{
    return ARRAY_PUSH(&book->sites, *site) &&
                   number_map_put(&book->site_index, key, (uint32_t)book->sites.count)
               ? (int32_t)book->sites.count - 1
               : LEDGER_NO_SITE;
}

static int32_t site_of_frames(ledger *book, ledger_site *site, size_t depth)
{
    uint64_t key = site->depth = depth < site->depth ? depth : site->depth;
    for (size_t i = 0; i < site->depth; i++)
        key = ((key << 31 | key >> 33) ^ site->stack[i].address) * UINT64_C(0xFF51AFD7ED558CCD);
    const uint32_t known = number_map_get(&book->site_index, key);
    if (known != 0)
        return (int32_t)known - 1;
    if (site->depth > 0 && book->sites.count >= (site->depth > 1 ? MAX_STACK_SITES : MAX_SITES))
        return site_of_frames(book, site, site->depth > 1);
    return add_site(book, key, site);
}

int32_t ledger_site_of_stack(ledger *book, const stacks *all, uint32_t stack, size_t skipped)
{
    ledger_site site = {0};
    skipped = stacks_frame(all, stack, skipped) != NULL ? skipped : 0;
    for (const emu16_frame *frame;
         site.depth < LEDGER_STACK_DEPTH &&
         (frame = stacks_frame(all, stack, skipped + site.depth)) != NULL;)
        site.stack[site.depth++] = *frame;
    return site_of_frames(book, &site, LEDGER_STACK_DEPTH);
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

void ledger_remove(ledger *book, emu16_far pointer)
{
    const uint32_t known = number_map_take(&book->entry_index, pointer);
    if (known == 0)
        return;
    ledger_entry *entry = &book->entries.items[known - 1];
    ledger_site *site = site_to_change(book, entry->site);
    site->live.blocks--;
    site->live.bytes -= entry->size;
    book->live.blocks--;
    book->live.bytes -= entry->size;
    *entry = book->entries.items[--book->entries.count];
    if (known <= book->entries.count) /* the table has just shrunk, so this cannot fail */
        number_map_put(&book->entry_index, entry->pointer, known);
}

void ledger_move(ledger *book, emu16_far from, emu16_far to)
{
    if (from == to || number_map_get(&book->entry_index, from) == 0)
        return;
    ledger_remove(book, to);
    const uint32_t known = number_map_take(&book->entry_index, from);
    book->entries.items[known - 1].pointer = to;
    number_map_put(&book->entry_index, to, known); /* there is room, as one has just gone */
}

void ledger_free(ledger *book)
{
    free(book->entries.items);
    free(book->sites.items);
    free(book->entry_index.entries);
    free(book->site_index.entries);
    *book = (ledger){0};
}

#include "os/win16/selectors.h"

/* A longer quarantine of selectors would leave no long runs of them for huge blocks. */
#define MOST_HELD_BACK 1024U

static ldt_entry *edit_numbered(kernel *k, unsigned entry_number)
{
    return RESERVED_EDIT(k, entries, entry_number);
}

void list_insert_after(kernel *k, unsigned place, unsigned entry_number)
{
    ldt_entry *entry = edit_numbered(k, entry_number);
    entry->previous = (uint16_t)place;
    entry->next = k->entries.items[place].next;
    entry->is_listed = true;
    edit_numbered(k, entry->next)->previous = (uint16_t)entry_number;
    edit_numbered(k, place)->next = (uint16_t)entry_number;
}

void list_unlink(kernel *k, unsigned entry_number)
{
    ldt_entry *entry = edit_numbered(k, entry_number);
    edit_numbered(k, entry->previous)->next = entry->next;
    edit_numbered(k, entry->next)->previous = entry->previous;
    entry->is_listed = false;
}

static void count_as_used(kernel *k, unsigned first, unsigned count)
{
    kernel_state *state = edit_state(k);
    emu16_holdings *holdings = &state->holdings;
    bits_fill(state->entries_used, first, count, true);
    holdings->selectors += count;
    holdings->peak_selectors = larger(holdings->peak_selectors, holdings->selectors);
}

void selectors_start(kernel *k)
{
    for (unsigned list = LIST_FREE; list < ENTRY_COUNT; list++)
        *edit_numbered(k, list) = (ldt_entry){.next = (uint16_t)list, .previous = (uint16_t)list};
    count_as_used(k, CURRENT_DS / SELECTOR_STEP, 1);
    *edit_entry(k, CURRENT_DS) =
        (ldt_entry){.use = ENTRY_BARE, .kind = EMU16_SEGMENT_SYSTEM, .selectors = 1};
}

void selectors_retake(kernel *k, uint16_t first, unsigned count)
{
    unsigned start = first / SELECTOR_STEP;
    for (unsigned i = start; i < start + count; i++) {
        if (k->entries.items[i].is_listed)
            list_unlink(k, i);
        *edit_numbered(k, i) = (ldt_entry){.use = ENTRY_TILE};
    }
    count_as_used(k, start, count);
    edit_state(k)->untouched = (uint16_t)larger(state_of(k)->untouched, start + count);
}

uint16_t selectors_take_at(kernel *k, uint16_t wanted, unsigned count)
{
    const kernel_state *state = state_of(k);
    if (count == 0 || state->holdings.selectors + count > k->selector_limit)
        return 0;
    uint32_t first = wanted / SELECTOR_STEP;
    if (!bits_are_clear(state->entries_used, CPU_LDT_ENTRIES, first, count))
        first = bits_find_clear(state->entries_used, 0, CPU_LDT_ENTRIES, count);
    if (first == CPU_LDT_ENTRIES)
        return 0;
    selectors_retake(k, selector_of(first), count);
    return selector_of(first);
}

uint16_t selectors_take(kernel *k, unsigned count)
{
    const kernel_state *state = state_of(k);
    const ldt_entry *list = &k->entries.items[LIST_FREE];
    /* The count of those in use includes CURRENT_DS, which lies beyond the touched ones. */
    uint32_t listed = state->untouched + 1 - state->holdings.selectors;
    bool has_untouched = state->untouched + count < CPU_LDT_ENTRIES;
    if (listed == 0 || (k->delays_reuse && listed < MOST_HELD_BACK && has_untouched))
        return selectors_take_at(k, selector_of(state->untouched), count);
    return selectors_take_at(k, selector_of(k->delays_reuse ? list->previous : list->next), count);
}

void selectors_return(kernel *k, uint16_t first, unsigned count)
{
    unsigned start = first / SELECTOR_STEP;
    for (unsigned i = start + count; i-- > start;) {
        *edit_numbered(k, i) = (ldt_entry){.use = ENTRY_FREE};
        list_insert_after(k, LIST_FREE, i);
    }
    kernel_state *state = edit_state(k);
    bits_fill(state->entries_used, start, count, false);
    state->holdings.selectors -= count;
}

uint16_t selectors_next(const kernel *k, uint16_t selector)
{
    uint32_t from = selector == 0 ? 0 : selector / SELECTOR_STEP + 1;
    uint32_t next = bits_find(state_of(k)->entries_used, from, CPU_LDT_ENTRIES, true);
    return next == CPU_LDT_ENTRIES ? 0 : selector_of(next);
}

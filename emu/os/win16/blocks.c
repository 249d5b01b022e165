#include "os/win16/blocks.h"

#include <string.h>

#include "os/win16/aliases.h"
#include "os/win16/objects.h"
#include "os/win16/selectors.h"

#define LARGEST_ENHANCED 0xFF0000U
#define LARGEST_STANDARD 0xFFFB0U
#define KEPT_FLAGS (GMEM_MOVEABLE | GMEM_DISCARDABLE | GMEM_DDESHARE | GMEM_NOTIFY)

uint32_t block_largest_size(const kernel *k)
{
    return k->is_standard ? LARGEST_STANDARD : LARGEST_ENHANCED;
}

uint32_t block_round(const kernel *k, emu16_segment_kind kind, uint32_t size)
{
    if (size == 0)
        return 0;
    uint32_t header = k->is_standard ? STANDARD_MODE_HEADER : 0;
    uint32_t rounded = ((size + header + BLOCK_GRANULE - 1) & ~(BLOCK_GRANULE - 1)) - header;
    return kind != EMU16_SEGMENT_BLOCK && size <= SEGMENT_SIZE ? smaller(rounded, SEGMENT_SIZE)
                                                               : rounded;
}

uint32_t blocks_free_bytes(const kernel *k)
{
    return k->memory_limit - state_of(k)->holdings.bytes;
}

static void count_bytes(kernel *k, uint32_t old_size, uint32_t new_size)
{
    emu16_holdings *holdings = &edit_state(k)->holdings;
    holdings->bytes += new_size - old_size;
    holdings->peak_bytes = larger(holdings->peak_bytes, holdings->bytes);
}

static unsigned tile_count(uint32_t size)
{
    return size == 0 ? 1 : (size - 1) / SEGMENT_SIZE + 1;
}

uint16_t block_find(const kernel *k, uint16_t handle)
{
    return is_ldt_selector(handle) && entry_of(k, handle)->use == ENTRY_BLOCK ? handle | RING_3 : 0;
}

uint16_t block_find_plain(const kernel *k, uint16_t handle)
{
    return entry_of(k, handle)->kind == EMU16_SEGMENT_BLOCK ? block_find(k, handle) : 0;
}

uint16_t block_handle(const kernel *k, uint16_t selector)
{
    return selector != 0 && (entry_of(k, selector)->flags & GMEM_MOVEABLE) ? selector - 1
                                                                           : selector;
}

uint8_t *block_bytes(kernel *k, uint16_t selector)
{
    const ldt_entry *block = entry_of(k, selector);
    return cpu_poke(k->cpu, block->store, block->size);
}

emu16_block_event block_event(const kernel *k, uint16_t selector, emu16_block_change change,
                              emu16_block_cause cause)
{
    const ldt_entry *block = entry_of(k, selector);
    return (emu16_block_event){.change = change,
                               .cause = cause,
                               .segment_kind = (emu16_segment_kind)block->kind,
                               .owner = block->owner,
                               .handle = block_handle(k, selector),
                               .place = {emu16_make_far(selector, 0), block->store, block->size},
                               .locks = (uint16_t)larger(block->locks, block->open_locks),
                               .is_moveable = block->flags & GMEM_MOVEABLE,
                               .function = "GlobalFree"};
}

void block_tell(const kernel *k, uint16_t selector, emu16_block_change change,
                emu16_block_cause cause)
{
    emu16_block_event event = block_event(k, selector, change, cause);
    machine_note_block(k->m, &event);
}

/* ---- Descriptors ---- */

/* Each tile's limit runs to the end of the whole block. */
static void describe(kernel *k, uint16_t selector, uint8_t type)
{
    const ldt_entry *block = entry_of(k, selector);
    for (unsigned i = 0; i < tile_count(block->size); i++) {
        cpu_descriptor descriptor = {.type = type, .is_absent = block->size == 0};
        if (block->size != 0) {
            descriptor.base = block->store + i * SEGMENT_SIZE;
            descriptor.limit = block->size - i * SEGMENT_SIZE - 1;
        }
        cpu_set_descriptor(k->cpu, selector_after(selector, i), &descriptor);
    }
}

/* Clears the descriptors of a block's former 64 KiB tiles, except those that it still uses. */
static void blank_tiles(kernel *k, uint16_t first, unsigned count, uint16_t kept,
                        unsigned kept_count)
{
    for (unsigned i = 0; i < count; i++) {
        uint16_t tile = selector_after(first, i);
        if (tile < kept || (unsigned)(tile - kept) >= kept_count * SELECTOR_STEP)
            cpu_set_descriptor(k->cpu, tile, &(cpu_descriptor){0});
    }
}

static uint8_t type_of(const kernel *k, uint16_t selector)
{
    return cpu_get_descriptor(k->cpu, selector).type;
}

/* ---- The list of discardable blocks ---- */

static void unlist(kernel *k, uint16_t selector)
{
    if (!entry_of(k, selector)->is_listed)
        return;
    list_unlink(k, selector / SELECTOR_STEP);
    edit_state(k)->discardable_count--;
}

void block_touch(kernel *k, uint16_t selector)
{
    unlist(k, selector);
    const ldt_entry *block = entry_of(k, selector);
    if (block->kind != EMU16_SEGMENT_BLOCK || !(block->flags & GMEM_DISCARDABLE) ||
        block->size == 0 || block->locks != 0 || block->page_locks != 0)
        return;
    list_insert_after(k, k->entries.items[LIST_DISCARDABLE].previous, selector / SELECTOR_STEP);
    edit_state(k)->discardable_count++;
}

void block_make_oldest(kernel *k, uint16_t selector)
{
    if (!entry_of(k, selector)->is_listed)
        return;
    list_unlink(k, selector / SELECTOR_STEP);
    list_insert_after(k, LIST_DISCARDABLE, selector / SELECTOR_STEP);
}

/* A count that reaches 255 stays there. */
void block_lock(kernel *k, uint16_t selector)
{
    ldt_entry *block = edit_entry(k, selector);
    if (block->locks != UINT8_MAX)
        block->locks++;
    block_touch(k, selector);
}

void block_unlock(kernel *k, uint16_t selector)
{
    ldt_entry *block = edit_entry(k, selector);
    if (block->locks != 0 && block->locks != UINT8_MAX)
        block->locks--;
    block_touch(k, selector);
}

uint16_t blocks_oldest(const kernel *k, uint16_t keep)
{
    unsigned number = k->entries.items[LIST_DISCARDABLE].next;
    if (number != LIST_DISCARDABLE && selector_of(number) == keep)
        number = k->entries.items[number].next;
    return number == LIST_DISCARDABLE ? 0 : selector_of(number);
}

uint32_t blocks_discardable_bytes(const kernel *k)
{
    const ldt_entry *entries = k->entries.items;
    uint32_t bytes = 0;
    for (unsigned i = entries[LIST_DISCARDABLE].next; i != LIST_DISCARDABLE; i = entries[i].next)
        bytes += entries[i].size;
    return bytes;
}

bool block_needs_consent(const kernel *k, uint16_t selector)
{
    const ldt_entry *block = entry_of(k, selector);
    const task *current = &state_of(k)->current;
    return (block->flags & GMEM_NOTIFY) && block->owner == current->handle &&
           current->global_notify != 0;
}

static void discard_until(kernel *k, uint32_t bytes, uint16_t keep, emu16_block_cause cause)
{
    unsigned number = k->entries.items[LIST_DISCARDABLE].next;
    while (number != LIST_DISCARDABLE && blocks_free_bytes(k) < bytes) {
        uint16_t selector = selector_of(number);
        number = k->entries.items[number].next;
        if (selector != keep && !block_needs_consent(k, selector))
            block_discard(k, selector, cause);
    }
}

void blocks_make_room(kernel *k, uint32_t bytes, uint16_t keep)
{
    discard_until(k, bytes, keep, EMU16_CAUSE_COMPACTION);
}

/* ---- Memory ---- */

static uint32_t low_units(uint32_t size)
{
    return (size + LOW_MEMORY_UNIT - 1) / LOW_MEMORY_UNIT;
}

uint32_t blocks_free_low_bytes(const kernel *k)
{
    return LOW_MEMORY_UNITS * LOW_MEMORY_UNIT - state_of(k)->low_bytes;
}

/* Only GlobalDosAlloc's blocks really lie there. The other fixed ones are just counted. */
static void count_low(kernel *k, ldt_entry *block)
{
    block->takes_low = block->is_fixed && block->size <= blocks_free_low_bytes(k);
    if (block->takes_low)
        edit_state(k)->low_bytes += block->size;
}

static void uncount_low(kernel *k, const ldt_entry *block)
{
    if (block->takes_low)
        edit_state(k)->low_bytes -= block->size;
}

static void mark_low(kernel *k, emu16_address store, uint32_t size, bool is_used)
{
    uint64_t *bits = cpu_poke(k->cpu, k->low_memory_used.address, LOW_MEMORY_UNITS / 8);
    bits_fill(bits, (store - LOW_MEMORY_START) / LOW_MEMORY_UNIT, low_units(size), is_used);
}

static emu16_address take_memory(kernel *k, uint32_t size, bool is_low)
{
    if (!is_low)
        return cpu_store_alloc(k->cpu, size);
    if (size > blocks_free_low_bytes(k))
        return 0;
    uint32_t unit = bits_find_clear(k->low_memory_used.items, 0, LOW_MEMORY_UNITS, low_units(size));
    if (unit == LOW_MEMORY_UNITS)
        return 0;
    emu16_address store = LOW_MEMORY_START + unit * LOW_MEMORY_UNIT;
    mark_low(k, store, size, true);
    return store;
}

static void return_memory(kernel *k, const ldt_entry *block)
{
    if (block->is_low)
        mark_low(k, block->store, block->size, false);
    else if (block->size != 0)
        cpu_store_free(k->cpu, block->store, block->size);
    uncount_low(k, block);
    count_bytes(k, block->size, 0);
}

/* Sends the event. In hostile mode it first poisons new bytes that need not be zeros. */
static void announce(kernel *k, uint16_t selector, emu16_block_event *event, uint16_t flags)
{
    const ldt_entry *block = entry_of(k, selector);
    uint32_t kept = event->old_place.size;
    if (k->is_hostile && block->kind == EMU16_SEGMENT_BLOCK && !(flags & GMEM_ZEROINIT) &&
        block->size > kept)
        memset(block_bytes(k, selector) + kept, EMU16_HOSTILE_FILL, block->size - kept);
    machine_note_block(k->m, event);
}

static bool may_hold(const kernel *k, uint32_t old_size, uint32_t size, emu16_segment_kind kind)
{
    return size <= (kind == EMU16_SEGMENT_BLOCK || kind == EMU16_SEGMENT_SYSTEM
                        ? block_largest_size(k)
                        : SEGMENT_SIZE) &&
           block_round(k, kind, size) <= old_size + blocks_free_bytes(k);
}

uint16_t block_create(kernel *k, const block_request *request)
{
    if (!may_hold(k, 0, request->size, request->kind))
        return 0;
    ldt_entry block = {.use = ENTRY_BLOCK,
                       .kind = (uint8_t)request->kind,
                       .size = block_round(k, request->kind, request->size),
                       .flags = request->flags & KEPT_FLAGS,
                       .owner = request->owner,
                       .is_fixed = request->is_fixed,
                       .is_low = request->is_low,
                       .has_spare = k->is_standard && request->kind == EMU16_SEGMENT_BLOCK};
    block.selectors = (uint16_t)(tile_count(block.size) + block.has_spare);
    uint16_t selector = request->selector ? request->selector : selectors_take(k, block.selectors);
    if (selector == 0)
        return 0;
    if (block.size != 0)
        block.store = take_memory(k, block.size, block.is_low);
    if (block.size != 0 && block.store == 0) {
        if (request->selector == 0)
            selectors_return(k, selector, block.selectors);
        return 0;
    }
    count_low(k, &block);
    *edit_entry(k, selector) = block;
    count_bytes(k, 0, block.size);
    describe(k, selector,
             request->type == CPU_SEGMENT_UNUSED ? CPU_SEGMENT_DATA : (uint8_t)request->type);
    block_touch(k, selector);

    emu16_block_event event = block_event(k, selector, EMU16_BLOCK_ALLOCATED, request->cause);
    event.requested = request->size;
    announce(k, selector, &event, request->flags);
    return selector;
}

uint16_t block_create_making_room(kernel *k, const block_request *request)
{
    blocks_make_room(k, block_round(k, request->kind, request->size), 0);
    return block_create(k, request);
}

/* Gives an unlisted block `count` selectors, its own if it can. Returns the first, or 0. */
static uint16_t exchange_selectors(kernel *k, uint16_t selector, unsigned count)
{
    ldt_entry block = *entry_of(k, selector);
    if (count == block.selectors)
        return selector;
    selectors_return(k, selector, block.selectors);
    uint16_t first = selectors_take_at(k, selector, count);
    if (first == 0)
        selectors_retake(k, selector, block.selectors);
    else
        block.selectors = (uint16_t)count;
    *edit_entry(k, first == 0 ? selector : first) = block;
    return first;
}

/* Gives an unlisted block a rounded size. Returns its selector, or 0 with nothing changed. */
static uint16_t reshape(kernel *k, uint16_t selector, uint32_t size)
{
    const ldt_entry old = *entry_of(k, selector);
    uint16_t first = exchange_selectors(k, selector, tile_count(size) + old.has_spare);
    if (first == 0)
        return 0;
    emu16_address store = old.size == 0 ? cpu_store_alloc(k->cpu, size)
                                        : cpu_store_resize(k->cpu, old.store, old.size, size);
    if (store == 0) {
        selectors_return(k, first, entry_of(k, first)->selectors);
        selectors_retake(k, selector, old.selectors);
        *edit_entry(k, selector) = old;
        return 0;
    }
    ldt_entry *block = edit_entry(k, first);
    block->store = store;
    block->size = size;
    count_bytes(k, old.size, size);
    uncount_low(k, &old);
    count_low(k, block);
    describe(k, first, type_of(k, selector));
    blank_tiles(k, selector, tile_count(old.size), first, tile_count(size));
    if (old.size == 0 || store == old.store)
        return first;
    machine_note_move(k->m, old.store, store, smaller(old.size, size));
    const emu16_block_place left = {emu16_make_far(selector, 0), old.store, old.size};
    if (size < old.size)
        aliases_follow(k, left, store);
    else
        aliases_strand(k, left, EMU16_BLOCK_MOVED);
    return first;
}

uint16_t block_resize(kernel *k, uint16_t selector, uint32_t size, uint16_t flags,
                      emu16_block_cause cause)
{
    const ldt_entry *block = entry_of(k, selector);
    emu16_segment_kind kind = (emu16_segment_kind)block->kind;
    if (block->is_low || !may_hold(k, block->size, size, kind))
        return 0;
    emu16_block_place old = {emu16_make_far(selector, 0), block->store, block->size};
    uint32_t rounded = block_round(k, kind, size);
    unlist(k, selector);
    uint16_t first = rounded == old.size ? selector : reshape(k, selector, rounded);
    block_touch(k, first == 0 ? selector : first);
    if (first == 0)
        return 0;

    emu16_block_event event =
        block_event(k, first, old.size == 0 ? EMU16_BLOCK_ALLOCATED : EMU16_BLOCK_RESIZED, cause);
    event.old_place = old;
    event.requested = size;
    announce(k, first, &event, flags);
    return first;
}

/* Tells of a block that is about to lose its memory. */
static void tell_end(kernel *k, uint16_t selector, emu16_block_change change,
                     emu16_block_cause cause)
{
    emu16_block_event event = block_event(k, selector, change, cause);
    aliases_strand(k, event.place, change);
    machine_note_block(k->m, &event);
}

void block_discard(kernel *k, uint16_t selector, emu16_block_cause cause)
{
    tell_end(k, selector, EMU16_BLOCK_DISCARDED, cause);
    unlist(k, selector);
    ldt_entry *block = edit_entry(k, selector);
    const ldt_entry old = *block;
    block->store = 0;
    block->size = 0;
    block->selectors = (uint16_t)(1 + block->has_spare);
    block->has_local_heap = block->takes_low = false;
    describe(k, selector, type_of(k, selector));
    blank_tiles(k, selector, tile_count(old.size), selector, 1);
    selectors_return(k, selector_after(selector, block->selectors),
                     old.selectors - block->selectors);
    return_memory(k, &old);
}

void block_free(kernel *k, uint16_t selector, emu16_block_cause cause)
{
    object_forget_id(k, entry_of(k, selector)->record);
    tell_end(k, selector, EMU16_BLOCK_FREED, cause);
    unlist(k, selector);
    const ldt_entry block = *entry_of(k, selector);
    blank_tiles(k, selector, tile_count(block.size), 0, 0);
    return_memory(k, &block);
    selectors_return(k, selector, block.selectors);
}

uint16_t block_create_for_system(kernel *k, uint32_t size)
{
    return block_create(k, &(block_request){.size = size,
                                            .flags = GMEM_MOVEABLE | GMEM_ZEROINIT,
                                            .owner = state_of(k)->current.handle,
                                            .kind = EMU16_SEGMENT_BLOCK,
                                            .cause = EMU16_CAUSE_OTHER});
}

void block_free_if_plain(kernel *k, uint16_t handle)
{
    const uint16_t selector = block_find_plain(k, handle);
    if (selector != 0)
        block_free(k, selector, EMU16_CAUSE_OTHER);
}

void blocks_free_owned(kernel *k, uint16_t owner, emu16_block_cause cause)
{
    /* The highest is freed first, so that the next owner gets the same selectors in order. */
    for (unsigned number = state_of(k)->untouched; number-- > 0;) {
        uint16_t selector = selector_of(number);
        const ldt_entry *entry = entry_of(k, selector);
        if (entry->owner != owner)
            continue;
        if (entry->use == ENTRY_BLOCK)
            block_free(k, selector, cause);
        else if (entry->use == ENTRY_BARE)
            edit_entry(k, selector)->owner = 0; /* Windows never reclaims these */
    }
}

/* ---- Hostile mode ---- */

static void relocate(kernel *k, uint16_t selector)
{
    const ldt_entry *block = entry_of(k, selector);
    emu16_block_place old = {emu16_make_far(selector, 0), block->store, block->size};
    emu16_address store = cpu_store_alloc(k->cpu, old.size);
    if (store == 0)
        return;
    cpu_copy(k->cpu, store, old.address, old.size);
    memset(block_bytes(k, selector), EMU16_HOSTILE_FILL, old.size);
    edit_entry(k, selector)->store = store;
    describe(k, selector, type_of(k, selector));
    cpu_store_free(k->cpu, old.address, old.size);
    machine_note_move(k->m, old.address, store, old.size);
    aliases_strand(k, old, EMU16_BLOCK_MOVED);

    emu16_block_event event = block_event(k, selector, EMU16_BLOCK_MOVED, EMU16_CAUSE_HOSTILE);
    event.old_place = old;
    machine_note_block(k->m, &event);
}

void block_expose(kernel *k, uint16_t selector)
{
    while (entry_of(k, selector)->use == ENTRY_TILE)
        selector = (uint16_t)(selector - SELECTOR_STEP);
    (void)edit_entry(k, selector); /* this clears its bit in `entries_stirred` */
}

void blocks_stir(kernel *k, uint16_t flags, uint16_t keep)
{
    if (!k->is_hostile || (flags & GMEM_NOCOMPACT))
        return;
    if (!(flags & GMEM_NODISCARD))
        discard_until(k, UINT32_MAX, keep, EMU16_CAUSE_HOSTILE);
    /* A host's test can see any block's address, so while there are few, all of them move. */
    const kernel_state *state = state_of(k);
    const bool is_few = state->holdings.selectors <= EMU16_HOSTILE_SELECTORS;
    const uint64_t *bits = is_few ? state->entries_used : state->entries_stirred;
    for (uint32_t number = 0;
         (number = bits_find(bits, number, CPU_LDT_ENTRIES, is_few)) < CPU_LDT_ENTRIES; number++) {
        const uint16_t selector = selector_of(number);
        if (selector == keep)
            continue;
        const ldt_entry *block = entry_of(k, selector);
        if (block->use == ENTRY_BLOCK && block->kind == EMU16_SEGMENT_BLOCK && block->size != 0 &&
            !block->is_fixed && block->locks == 0 && block->open_locks == 0 &&
            block->page_locks == 0)
            relocate(k, selector);
        bits_fill(edit_state(k)->entries_stirred, number, 1, true);
    }
}

/*
 * Pages that hold both code and busy data, as in most small DOS programs.
 *
 * Unicorn stores inline only through a page that is not executable. So once a page of code has
 * taken many harmless stores it becomes "mixed": DS, ES and SS are pointed at a second mapping of
 * memory, in which that page is not executable. Nothing sees those stores, so two things change:
 *
 * - Each block in the page is compared with a copy of its code before it runs.
 * - The page is run through a view that refuses the translator. When Unicorn wants to translate
 *   there, the page goes back to being watched, and hazards.c examines it first.
 *
 * So a block's first run is always watched. A page stays watched for good once a block in it has
 * stored into itself, which a comparison before the block would not see.
 */
#include <string.h>

#include "cpu/internal.h"

/* Mixing a page and ending that take about as long as this many slow stores. */
#define STORES_BEFORE_MIXING 1000U

static bool on_store(uc_engine *uc, uc_mem_type type, uint64_t physical, int size, int64_t value,
                     void *context)
{
    (void)uc;
    (void)type;
    (void)physical;
    (void)size;
    (void)value;
    const cpu *c = context;
    /* Each keeps this base until the guest loads it again. Either base leads to the same bytes. */
    static const segment_register names[] = {SEGMENT_DS, SEGMENT_ES, SEGMENT_SS};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        segment_cache *segment = &c->state->segments[names[i]];
        segment->base = DATA_ALIAS_START + (uint64_t)segment->selector * 16;
    }
    return true;
}

static bool on_fetch(uc_engine *uc, uc_mem_type type, uint64_t physical, int size, int64_t value,
                     void *context)
{
    (void)uc;
    (void)type;
    (void)size;
    (void)value;
    cpu *c = context;
    c->mixing.due = paging_address_of_physical(c, physical) >> PAGE_SHIFT;
    run_halt(c, c->steps != 0 ? HALT_STEP : HALT_RESUME);
    return false;
}

/* Most programs never need the view, so it is added late. */
static bool add_view(cpu *c)
{
    const uint64_t end = (uint64_t)MIXED_START + CPU_LOW_MEMORY_SIZE;
    uc_hook handle;
    return uc_mem_map_ptr(c->uc, MIXED_START, CPU_LOW_MEMORY_SIZE, UC_PROT_READ, c->memory) ==
               UC_ERR_OK &&
           engine_add_hook(c, &handle, UC_HOOK_MEM_WRITE_PROT, (void (*)(void))on_store,
                           MIXED_START, end) == UC_ERR_OK &&
           engine_add_hook(c, &handle, UC_HOOK_MEM_FETCH_PROT, (void (*)(void))on_fetch,
                           MIXED_START, end) == UC_ERR_OK;
}

static void switch_page(cpu *c, uint32_t page)
{
    c->page_flags[page] ^= PAGE_IS_MIXED | PAGE_IS_WATCHED;
    c->mixing.harmless_stores[page] = 0;
    paging_remap_low(c, page);
    blocks_forget_within(c, page << PAGE_SHIFT, CPU_PAGE_SIZE);
}

static void begin_mixing(cpu *c, uint32_t page)
{
    if (!c->has_data_alias && !add_view(c)) {
        c->page_flags[page] |= PAGE_NEVER_MIXES;
        return;
    }
    paging_add_data_alias(c);
    const emu16_address start = page << PAGE_SHIFT;
    memcpy(c->mixing.known_code + start, c->memory + start, CPU_PAGE_SIZE);
    switch_page(c, page);
}

static void end_mixing(cpu *c, uint32_t page)
{
    switch_page(c, page);
    const emu16_address start = page << PAGE_SHIFT;
    for (emu16_address at = start; at < start + CPU_PAGE_SIZE; at++) {
        if (c->memory[at] != c->mixing.known_code[at])
            memory_forget_code(c, at, 1);
    }
    hazards_note_change(c, start, CPU_PAGE_SIZE);
}

void mixed_pages_note_store(cpu *c, emu16_address address, unsigned size)
{
    const uint32_t page = address >> PAGE_SHIFT;
    /* An exit in a mixed page would stop Unicorn before it asks to translate. */
    if (c->mode != CPU_VIRTUAL_8086 || address >= c->unbanked_size ||
        c->hazards.pages[page].fences != 0 || c->hazards.pages[page].lock_sites != 0 ||
        (c->page_flags[page] & PAGE_NEVER_MIXES))
        return;
    if (memory_holds_code(c, address, size)) {
        const uint32_t into_block = address + size - 1 - paging_address_of(c, c->last->linear);
        if (into_block < c->last->size + size - 1)
            c->page_flags[page] |= PAGE_NEVER_MIXES;
        c->mixing.harmless_stores[page] = 0;
        memory_note_code_gone(c, address, size);
    } else if (++c->mixing.harmless_stores[page] >= STORES_BEFORE_MIXING) {
        c->mixing.due = page;
        counting_close_horizon(c);
    }
}

void mixed_pages_settle(cpu *c)
{
    const uint32_t page = c->mixing.due;
    c->mixing.due = NO_ADDRESS;
    if (c->page_flags[page] & PAGE_IS_MIXED)
        end_mixing(c, page);
    else if (!(c->page_flags[page] & PAGE_NEVER_MIXES))
        begin_mixing(c, page);
}

void mixed_pages_prepare_translation(cpu *c, uint32_t linear)
{
    /* A block has at most two pages. */
    for (uint32_t at = linear; at <= linear + CPU_PAGE_SIZE; at += CPU_PAGE_SIZE) {
        if (mixed_pages_include(c, at))
            end_mixing(c, paging_address_of(c, at) >> PAGE_SHIFT);
    }
    (void)hazards_settle(c);
}

bool mixed_pages_include(const cpu *c, uint32_t linear)
{
    return c->has_data_alias && linear < CPU_HIGH_MEMORY_END &&
           (c->page_flags[c->low_pages[linear >> PAGE_SHIFT]] & PAGE_IS_MIXED);
}

static bool is_piece_unchanged(cpu *c, uint32_t linear, uint32_t size)
{
    if (!mixed_pages_include(c, linear))
        return true;
    const emu16_address address = banks_address_of(c, linear);
    if (memcmp(c->memory + address, c->mixing.known_code + address, size) == 0)
        return true;
    c->mixing.due = address >> PAGE_SHIFT;
    return false;
}

bool mixed_pages_describe(cpu *c, const block *b)
{
    if (b->linear + b->size + sizeof(uint64_t) > c->unbanked_size)
        return false;
    /* The part in a watched page is copied too, so that the block can be compared in one piece. */
    for (uint32_t at = b->linear; at < b->linear + b->size; at++) {
        if (!mixed_pages_include(c, at))
            c->mixing.known_code[at] = c->memory[at];
    }
    return true;
}

bool mixed_pages_verify(cpu *c, const block *b)
{
    const uint32_t head = CPU_PAGE_SIZE - (b->linear & PAGE_OFFSET_MASK);
    if (b->size <= head)
        return is_piece_unchanged(c, b->linear, b->size);
    return is_piece_unchanged(c, b->linear, head) &&
           is_piece_unchanged(c, b->linear + head, b->size - head);
}

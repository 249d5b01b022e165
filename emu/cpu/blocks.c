/* What each translated block costs, and where in it the run must stop. */
#include <string.h>

#include "base/sorted.h"
#include "cpu/internal.h"

/* A shortcut costs a second translation, which only a block that is run often repays. */
#define RUNS_BEFORE_SHORTCUT 255U

/* The index of the first breakpoint at or above `address`. */
static size_t breakpoint_index(const cpu *c, emu16_address address)
{
    return sorted_count_below(
        (sorted){c->breakpoints.items, c->breakpoints.count, sizeof address, 0}, address);
}

static bool has_breakpoint(const cpu *c, emu16_address address)
{
    const size_t at = breakpoint_index(c, address);
    return at < c->breakpoints.count && c->breakpoints.items[at] == address;
}

/* Marks the blocks that cover the address as stale. It has to scan the whole cache. */
static void forget_blocks_at(cpu *c, emu16_address address)
{
    for (size_t i = 1; i <= c->cache->last_used; i++) {
        block *b = &c->cache->blocks[i];
        if (address - paging_address_of(c, b->linear) < b->size)
            b->plain_size = b->translated_size = 0;
    }
}

bool cpu_add_breakpoint(cpu *c, emu16_address address)
{
    if (!ARRAY_RESERVE(&c->breakpoints, c->breakpoints.count + 1))
        return false;
    const size_t at = breakpoint_index(c, address);
    emu16_address *place = &c->breakpoints.items[at];
    memmove(place + 1, place, (c->breakpoints.count++ - at) * sizeof *place);
    *place = address;
    forget_blocks_at(c, address);
    return true;
}

void cpu_remove_breakpoint(cpu *c, emu16_address address)
{
    if (!has_breakpoint(c, address))
        return;
    const size_t at = breakpoint_index(c, address);
    emu16_address *place = &c->breakpoints.items[at];
    memmove(place, place + 1, (--c->breakpoints.count - at) * sizeof *place);
    forget_blocks_at(c, address);
}

timing blocks_time_instruction(cpu *c, uint32_t linear, unsigned available, unsigned *size)
{
    x87_instruction x87;
    const bool is_x87 = x87_decode_at(c, linear, &x87);
    if (is_x87)
        available = x87.size;
    uint8_t bytes[MAX_INSTRUCTION_SIZE] = {0};
    const unsigned count = available < sizeof bytes ? available : sizeof bytes;
    emu16_address address = NO_ADDRESS;
    for (unsigned i = 0; i < count; i++, address++) {
        if (i == 0 || ((linear + i) & PAGE_OFFSET_MASK) == 0)
            address = paging_address_of(c, linear + i);
        if (address == NO_ADDRESS)
            break;
        bytes[i] = c->memory[address];
    }
    *size = is_x87 ? count : decode_length(c->decoder, bytes, count);
    if (*size == 0) /* Unicorn ends a block with an invalid instruction */
        *size = count;
    return timing_of(bytes, *size, c->mode == CPU_PROTECTED);
}

void blocks_describe(cpu *c, uint32_t linear, uint16_t size, block *b)
{
    *b = (block){.linear = linear, .translated_size = size, .falls_to = NO_ADDRESS};
    unsigned length = 0;
    for (unsigned at = 0; at < size && b->flow == FLOW_NEXT; at += length) {
        const timing t = blocks_time_instruction(c, linear + at, size - at, &length);
        const bool breaks = has_breakpoint(c, paging_address_of(c, linear + at));
        if (at == 0) {
            b->starts_with_breakpoint = breaks;
            b->starts_with_trap = t.is_trap;
        } else if ((breaks || t.is_trap) && b->clear_run == 0) {
            b->clear_run = (uint16_t)b->cost.instructions;
        }
        b->cost.instructions++;
        b->cost.bus_bytes += t.once.bus_bytes;
        b->cost.cycles_8088 += t.once.cycles_8088;
        b->cost.cycles_286 += t.once.cycles_286;
        b->size = (uint16_t)(at + length);
        /* Unicorn's block goes on past an INTO. */
        b->flow = (uint8_t)(t.opcode == OPCODE_INTO ? FLOW_NEXT : t.flow);
        b->last_size = (uint8_t)length;
        b->repeated_opcode = t.repeats ? t.opcode : 0;
    }
    if (b->flow == FLOW_BRANCH)
        b->falls_to = linear + b->size;
    /* A single instruction that does not jump may be a REP's repeat or a restarted store. */
    const bool is_lone = b->cost.instructions == 1 && b->flow == FLOW_NEXT;
    if (!is_lone && !b->starts_with_breakpoint && !b->starts_with_trap && b->clear_run == 0 &&
        linear != c->return_linear && !block_is_cut_at_x87(b))
        b->plain_size = size;
    if (b->clear_run == 0)
        b->clear_run = (uint16_t)b->cost.instructions;
    stack_wrap_describe(c, b);
    if (b->may_wrap && b->plain_size != 0)
        b->plain_size |= PLAIN_BUT_MAY_WRAP;
}

/* The slot that leads to `linear`, or the empty one where it belongs. */
static uint16_t *slot_for(block_cache *cache, uint32_t linear)
{
    uint32_t slot = blocks_home_slot(linear);
    while (cache->slots[slot] != 0 && cache->blocks[cache->slots[slot]].linear != linear)
        slot = (slot + BLOCK_SLOTS / 16 + 1) & (BLOCK_SLOTS - 1);
    return &cache->slots[slot];
}

/* The unused first block if there is none. */
static block *block_at(block_cache *cache, uint32_t linear)
{
    return &cache->blocks[*slot_for(cache, linear)];
}

/* Real mode has no fetch faults to tell which pages hold code. */
static void note_code(cpu *c, uint32_t linear)
{
    const emu16_address address = paging_address_of(c, linear);
    if (c->mode == CPU_REAL && address != NO_ADDRESS)
        paging_set_code(c, address >> PAGE_SHIFT, true);
}

block *blocks_find(cpu *c, uint32_t linear, uint16_t size)
{
    block *b = block_at(c->cache, linear);
    /* Unicorn does not notice a change to the part of an instruction that it has not read. */
    if (b->translated_size == size && !block_is_cut_at_x87(b))
        return b;
    if (b == c->cache->blocks) {
        if (c->cache->last_used == MAX_BLOCKS - 1)
            blocks_clear(c);
        *slot_for(c->cache, linear) = (uint16_t)++c->cache->last_used;
        b = &c->cache->blocks[c->cache->last_used];
    }
    note_code(c, linear);
    note_code(c, linear + size - 1U);
    blocks_describe(c, linear, size, b);
    if (c->preview != NULL)
        preview_plan_block(c, b);
    if (b->plain_size != 0 && shortcuts_suit(c, b)) {
        b->runs_to_shortcut = RUNS_BEFORE_SHORTCUT;
        b->plain_size = 0;
    }
    return b;
}

block *blocks_alone(cpu *c, uint32_t linear, uint16_t size)
{
    blocks_describe(c, linear, size, &c->lone_block);
    if (c->preview != NULL)
        preview_plan_block(c, &c->lone_block);
    return &c->lone_block;
}

void blocks_forget(cpu *c, uint32_t linear)
{
    block *b = block_at(c->cache, linear);
    if (c->last == b) { /* about to be refilled while it is still needed */
        c->lone_block = *b;
        c->last = &c->lone_block;
    }
    b->plain_size = b->translated_size = 0;
}

void cpu_watch_return(cpu *c, emu16_far code)
{
    c->return_linear = code == 0 ? NO_ADDRESS : descriptors_linear_of(c, code);
    if (code != 0)
        block_at(c->cache, c->return_linear)->plain_size = 0;
}

void blocks_clear(cpu *c)
{
    /* The newest goes first, so that the probe sequence to each slot is still intact. */
    for (block_cache *cache = c->cache; cache->last_used > 0; cache->last_used--)
        *slot_for(cache, cache->blocks[cache->last_used].linear) = 0;
    c->blocks_are_stale = false;
}

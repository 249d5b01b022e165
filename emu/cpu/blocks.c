/* What each translated block costs, and where in it the run must stop. */
#include <string.h>

#include "base/sorted.h"
#include "cpu/internal.h"
#include "decode/opcodes.h"

/* Each shortcut that is lost doubles the wait for the next, up to this many times. */
#define MAX_DOUBLINGS 7U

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

void blocks_make_stale(cpu *c, block *b)
{
    b->plain_size = b->translated_size = 0;
    compiled_hooks_drop(c, b);
}

void blocks_forget_within(cpu *c, emu16_address address, uint32_t size)
{
    for (size_t i = 1; i <= c->cache->last_used; i++) {
        block *b = &c->cache->blocks[i];
        if (address + size - 1 - paging_address_of(c, b->linear) < b->size + size - 1)
            blocks_make_stale(c, b);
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
    blocks_forget_within(c, address, 1);
    return true;
}

void cpu_remove_breakpoint(cpu *c, emu16_address address)
{
    if (!has_breakpoint(c, address))
        return;
    const size_t at = breakpoint_index(c, address);
    emu16_address *place = &c->breakpoints.items[at];
    memmove(place, place + 1, (--c->breakpoints.count - at) * sizeof *place);
    blocks_forget_within(c, address, 1);
}

timing blocks_time_instruction(cpu *c, uint32_t linear, unsigned available, unsigned *size)
{
    x87_instruction x87;
    const bool is_x87 = x87_decode_at(c, linear, &x87);
    if (is_x87)
        available = x87.size;
    uint8_t spare[MAX_INSTRUCTION_SIZE];
    const unsigned count = smaller(available, sizeof spare);
    const uint8_t *bytes = memory_code_at(c, linear, count, spare);
    *size = is_x87 ? count : decode_length(c->decoder, bytes, count);
    if (*size == 0) /* Unicorn ends a block with an invalid instruction */
        *size = count;
    return timing_of(bytes, *size, c->mode == CPU_PROTECTED);
}

static void add_instruction(const cpu *c, block *b, const timing *t, unsigned length)
{
    b->cost.instructions++;
    b->cost.bus_bytes += t->once.bus_bytes;
    b->cost.cycles_8088 += t->once.cycles_8088;
    b->cost.cycles_286 += t->once.cycles_286;
    b->size += (uint16_t)length;
    /* Unicorn's block goes on past an INTO. */
    b->flow = (uint8_t)(t->opcode == OPCODE_INTO ? FLOW_NEXT : t->flow);
    b->last_size = (uint8_t)length;
    b->repeated_opcode = t->repeats ? t->opcode : 0;
    b->loads_selector |=
        c->mode == CPU_PROTECTED && (t->opcode == 0x8E || (t->opcode & 0xFE) == 0xC4);
}

static void assign_duties(const cpu *c, block *b)
{
    stack_wrap_describe(c, b);
    if (mixed_pages_include(c, b->linear) || mixed_pages_include(c, b->linear + b->size - 1U))
        b->duties |= DUTY_VERIFY;
    tight_loops_describe(c, b);
}

/* With `ends_at_port`, a shortcut has made the first IN or OUT an ordinary last instruction. */
static void describe(cpu *c, uint32_t linear, uint16_t size, bool ends_at_port, block *b)
{
    *b = (block){.linear = linear, .translated_size = size, .falls_to = NO_ADDRESS};
    bool has_trap = false;
    bool is_cut = ends_at_port;
    while (b->size < size && b->flow == FLOW_NEXT && !(has_trap && ends_at_port)) {
        unsigned length;
        const timing t = blocks_time_instruction(c, linear + b->size, size - b->size, &length);
        const bool is_conditional_loop = (t.opcode & ~1U) == OPCODE_LOOPNE;
        /* Only a shortcut's jump makes a translation go past one. */
        if (is_conditional_loop && b->size + length < size) {
            is_cut = true;
            break;
        }
        const bool breaks = has_breakpoint(c, paging_address_of(c, linear + b->size));
        const bool traps = t.is_trap && !ends_at_port;
        if (b->size == 0) {
            b->starts_with_breakpoint = breaks;
            b->starts_with_trap = traps;
        } else if ((breaks || traps) && b->clear_run == 0) {
            b->clear_run = (uint16_t)b->cost.instructions;
        }
        b->ending = has_trap ? b->ending : b->size;
        has_trap |= t.is_trap;
        add_instruction(c, b, &t, length);
        if (is_conditional_loop)
            loop_flags_describe(c, b);
    }
    if (b->flow == FLOW_BRANCH)
        b->falls_to = linear + b->size;
    assign_duties(c, b);
    /* A single instruction that does not jump may be a REP's repeat or a restarted store. */
    const bool is_lone = b->cost.instructions == 1 && b->flow == FLOW_NEXT && !is_cut;
    if (!is_lone && !b->starts_with_breakpoint && !b->starts_with_trap && b->clear_run == 0 &&
        linear != c->return_linear && !block_is_cut_at_x87(b))
        b->plain_size = size | (uint32_t)b->duties << DUTY_SHIFT;
    if (b->clear_run == 0)
        b->clear_run = (uint16_t)b->cost.instructions;
}

void blocks_describe(cpu *c, uint32_t linear, uint16_t size, block *b)
{
    describe(c, linear, size, false, b);
}

/* The slot that leads to `linear`, or the empty one where it belongs. */
static uint16_t *slot_for(block_cache *cache, uint32_t linear)
{
    uint32_t slot = blocks_home_slot(linear);
    while (cache->slots[slot] != 0 && cache->blocks[cache->slots[slot]].linear != linear)
        slot = (slot + BLOCK_SLOTS / 16 + 1) & (BLOCK_SLOTS - 1);
    return &cache->slots[slot];
}

block *blocks_look_up(cpu *c, uint32_t linear)
{
    return &c->cache->blocks[*slot_for(c->cache, linear)];
}

/* Real mode has no fetch faults to tell which pages hold code. */
static void note_code(cpu *c, uint32_t linear)
{
    const emu16_address address = paging_address_of(c, linear);
    if (c->mode == CPU_REAL && address != NO_ADDRESS)
        paging_set_code(c, address >> PAGE_SHIFT, true);
}

static void plan_shortcut(cpu *c, block *b)
{
    const unsigned runs = shortcuts_break_even(c, b);
    if (runs == 0)
        return;
    b->runs_to_shortcut = (uint16_t)(runs << smaller(b->shortcuts_made, MAX_DOUBLINGS));
    b->duties |= DUTY_COUNT_DOWN;
    if (b->plain_size != 0)
        b->plain_size |= DUTY_COUNT_DOWN << DUTY_SHIFT;
}

block *blocks_find(cpu *c, uint32_t linear, uint16_t size)
{
    block *b = blocks_look_up(c, linear);
    /* Unicorn does not notice a change to the part of an instruction that it has not read. */
    if (b->translated_size == size && !block_is_cut_at_x87(b))
        return b;
    const uint8_t shortcuts_made = b->shortcuts_made;
    compiled_hooks_drop(c, b);
    if (b == c->cache->blocks) {
        if (c->cache->last_used == MAX_BLOCKS - 1)
            blocks_clear(c);
        *slot_for(c->cache, linear) = (uint16_t)++c->cache->last_used;
        b = &c->cache->blocks[c->cache->last_used];
    }
    note_code(c, linear);
    note_code(c, linear + size - 1U);
    const swap_purpose made_for = c->swap.made_linear == linear ? c->swap.made_for : SWAP_NONE;
    describe(c, linear, size, made_for == SWAP_PORT, b);
    b->shortcuts_made = (uint8_t)smaller(shortcuts_made + (made_for >= SWAP_SHORTCUT), UINT8_MAX);
    if ((b->duties & DUTY_VERIFY) && !mixed_pages_describe(c, b))
        b->plain_size = 0;
    if (c->preview != NULL)
        preview_plan_block(c, b);
    if (made_for < SWAP_SHORTCUT)
        plan_shortcut(c, b);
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
    block *b = blocks_look_up(c, linear);
    if (c->last == b) { /* about to be refilled while it is still needed */
        c->lone_block = *b;
        c->last = &c->lone_block;
    }
    blocks_make_stale(c, b);
}

void cpu_watch_return(cpu *c, emu16_far code)
{
    c->return_linear = code == 0 ? NO_ADDRESS : descriptors_linear_of(c, code);
    if (code == 0)
        return;
    block *b = blocks_look_up(c, c->return_linear);
    b->plain_size = 0;
    compiled_hooks_drop(c, b);
}

void blocks_clear(cpu *c)
{
    /* The newest goes first, so that the probe sequence to each slot is still intact. */
    for (block_cache *cache = c->cache; cache->last_used > 0; cache->last_used--) {
        block *b = &cache->blocks[cache->last_used];
        compiled_hooks_drop(c, b);
        *slot_for(cache, b->linear) = 0;
    }
    c->blocks_are_stale = false;
}

/* What each translated block costs, and where in it the run must stop. */
#include <string.h>

#include "cpu/internal.h"

/* The index of the first breakpoint at or above `address`. */
static size_t breakpoint_index(const cpu *c, emu16_address address)
{
    size_t low = 0;
    size_t high = c->breakpoints.count;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (c->breakpoints.items[middle] < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool has_breakpoint(const cpu *c, emu16_address address)
{
    const size_t at = breakpoint_index(c, address);
    return at < c->breakpoints.count && c->breakpoints.items[at] == address;
}

/* Only the blocks that cover the address need another look, but those are found by a sweep. */
static void forget_blocks_at(cpu *c, emu16_address address)
{
    for (size_t i = 0; i < c->block_slots.count; i++) {
        block *b = &c->blocks[c->block_slots.items[i]];
        if (address - paging_address_of(c, b->linear) < b->size)
            b->size = b->plain_size = 0;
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
    *size = disassemble_length(c, bytes, count);
    if (*size == 0) /* Unicorn ends a block with an invalid instruction */
        *size = count;
    return timing_of(bytes, *size, c->mode == CPU_PROTECTED);
}

void blocks_describe(cpu *c, uint32_t linear, uint16_t size, block *b)
{
    *b = (block){.linear = linear, .size = size, .falls_to = NO_ADDRESS};
    unsigned length = 0;
    for (unsigned at = 0; at < size; at += length) {
        const timing t = blocks_time_instruction(c, linear + at, size - at, &length);
        const bool breaks = has_breakpoint(c, paging_address_of(c, linear + at));
        if (at == 0) {
            b->starts_with_breakpoint = breaks;
            b->starts_with_trap = t.is_trap;
        } else if ((breaks || t.is_trap) && b->clear_run == 0) {
            b->clear_run = b->instructions;
        }
        b->instructions++;
        b->bus_bytes = (uint16_t)(b->bus_bytes + t.once.bus_bytes);
        b->cycles_8088 += t.once.cycles_8088;
        b->cycles_286 += t.once.cycles_286;
        b->flow = (uint8_t)t.flow;
        b->last_size = (uint8_t)length;
        b->repeated_opcode = t.repeats ? t.opcode : 0;
    }
    if (b->flow == CPU_FLOW_BRANCH)
        b->falls_to = linear + size;
    /* A lone instruction that is no jump may be a repeat or a restart: see counting.c. */
    const bool is_lone = b->instructions == 1 && b->flow == CPU_FLOW_NEXT;
    if (!is_lone && !b->starts_with_breakpoint && !b->starts_with_trap && b->clear_run == 0)
        b->plain_size = size;
    if (b->clear_run == 0)
        b->clear_run = b->instructions;
}

/* The slot that holds `linear`, or the empty one where it belongs. */
static block *slot_for(const cpu *c, uint32_t linear)
{
    uint32_t slot = blocks_home_slot(linear);
    while (c->blocks[slot].instructions != 0 && c->blocks[slot].linear != linear)
        slot = (slot + BLOCK_SLOTS / 16 + 1) & (BLOCK_SLOTS - 1);
    return &c->blocks[slot];
}

/* Real mode has no fetch faults to tell which pages hold code. */
static void note_code(cpu *c, uint32_t linear)
{
    const emu16_address address = paging_address_of(c, linear);
    if (c->mode == CPU_REAL && address != NO_ADDRESS)
        paging_set_code(c, address >> PAGE_SHIFT, true);
}

const block *blocks_find(cpu *c, uint32_t linear, uint16_t size)
{
    block *b = slot_for(c, linear);
    if (b->size == size)
        return b;
    if (b->instructions == 0) {
        if (c->block_slots.count == MAX_BLOCKS) {
            blocks_clear(c);
            b = slot_for(c, linear);
        }
        c->block_slots.items[c->block_slots.count++] = (uint16_t)(b - c->blocks);
    }
    note_code(c, linear);
    note_code(c, linear + size - 1U);
    blocks_describe(c, linear, size, b);
    return b;
}

void blocks_forget(cpu *c, uint32_t linear)
{
    block *b = slot_for(c, linear);
    if (b->instructions == 0)
        return;
    if (c->last == b) {
        c->lone_block = *b;
        c->last = &c->lone_block;
    }
    b->size = b->plain_size = 0;
}

void blocks_clear(cpu *c)
{
    for (size_t i = 0; i < c->block_slots.count; i++)
        c->blocks[c->block_slots.items[i]] = (block){0};
    c->block_slots.count = 0;
    c->blocks_are_stale = false;
}

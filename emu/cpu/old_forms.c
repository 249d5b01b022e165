/*
 * Instructions that an 8086 and a 286 run, but that Unicorn finds invalid as a 386 would: LOCK
 * before anything at all, and the second encoding of TEST. Each is rewritten, run alone and put
 * back.
 */
#include <string.h>

#include "cpu/internal.h"
#include "decode/opcodes.h"

#define GROUP_BITS 0x38U
#define SECOND_TEST 0x08U

/* Drops each LOCK and moves the other prefixes up. Returns where the instruction then starts. */
static unsigned rewrite(uint8_t *code, unsigned prefixes)
{
    unsigned start = prefixes;
    for (unsigned at = prefixes; at-- > 0;) {
        if (code[at] != PREFIX_LOCK)
            code[--start] = code[at];
    }
    if ((code[prefixes] & ~1) == OPCODE_BYTE_GROUP_3 &&
        (code[prefixes + 1] & GROUP_BITS) == SECOND_TEST)
        code[prefixes + 1] &= (uint8_t)~GROUP_BITS;
    return start;
}

/* Changes the bytes that hold `from`, so that a store by the instruction itself is kept. */
static void replace(cpu *c, uint32_t linear, const uint8_t *from, const uint8_t *to, unsigned size)
{
    for (unsigned at = 0; at < size; at++) {
        const emu16_address address = paging_address_of(c, linear + at);
        if (from[at] != to[at] && address != NO_ADDRESS && c->memory[address] == from[at])
            *(uint8_t *)memory_edit(c, address, 1) = to[at];
    }
}

bool cpu_run_old_form(cpu *c, cpu_event *event)
{
    const emu16_far place = registers_code_pointer(c);
    const uint32_t linear = descriptors_linear_of(c, place);
    uint8_t original[MAX_INSTRUCTION_SIZE + 1];
    uint8_t code[sizeof original];
    memmove(original, memory_code_at(c, linear, sizeof original, original), sizeof original);
    memcpy(code, original, sizeof code);
    const unsigned prefixes = hazards_count_prefixes(code);
    const unsigned start = rewrite(code, prefixes);
    if (code[prefixes] == OPCODE_ESCAPE || (start == 0 && memcmp(code, original, sizeof code) == 0))
        return false;

    const uint64_t count = cpu_instructions(c);
    replace(c, linear, original, code, sizeof code);
    cpu_registers(c)->ip += (uint16_t)start;
    cpu_pass_breakpoint(c);
    *event = cpu_run(c, count + 1);
    replace(c, linear, code, original, sizeof code);
    if (cpu_instructions(c) == count && event->kind != CPU_EVENT_PORT) {
        cpu_registers(c)->ip = emu16_offset_of(place);
        event->fault.instruction = place;
    }
    return true;
}

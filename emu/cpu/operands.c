/* The instruction at an address, and the memory that its operands lead to. */
#include "cpu/internal.h"
#include "decode/opcodes.h"

/* PUSHA's reach, with 32-bit registers. */
#define STACK_REACH 32

/* The bytes from `code` to the end of its segment, but no more than one instruction's. */
static uint32_t reachable_code(const cpu *c, emu16_far code, const uint8_t **bytes)
{
    emu16_address address = 0;
    uint32_t size = MAX_INSTRUCTION_SIZE;
    while (size > 0 && cpu_translate(c, code, size, false, &address) != EMU16_FAULT_NONE)
        size--;
    *bytes = c->memory + address;
    return size;
}

instruction cpu_decode(cpu *c, emu16_far code)
{
    const uint8_t *bytes;
    const uint32_t available = reachable_code(c, code, &bytes);
    return available != 0 ? decode_instruction(c->decoder, code, bytes, available)
                          : (instruction){.address = code, .timing.flow = FLOW_INVALID};
}

bool cpu_disassemble(cpu *c, emu16_far code, emu16_instruction *listing)
{
    const uint8_t *bytes;
    const uint32_t available = reachable_code(c, code, &bytes);
    if (available != 0)
        decode_listing(c->decoder, code, bytes, available, listing);
    return available != 0;
}

static int id_of(register_index name)
{
    static const int ids[] = {UC_X86_REG_EAX, UC_X86_REG_EBX,    UC_X86_REG_ECX, UC_X86_REG_EDX,
                              UC_X86_REG_ESI, UC_X86_REG_EDI,    UC_X86_REG_EBP, UC_X86_REG_ESP,
                              UC_X86_REG_EIP, UC_X86_REG_EFLAGS, UC_X86_REG_CS,  UC_X86_REG_DS,
                              UC_X86_REG_ES,  UC_X86_REG_SS,     UC_X86_REG_FS,  UC_X86_REG_GS};
    return ids[name];
}

static uint32_t value_of(const cpu *c, register_index name)
{
    return name != REGISTER_NONE ? registers_read(c, id_of(name)) : 0;
}

uint16_t cpu_upper_half(cpu *c, register_index name)
{
    return (uint16_t)(value_of(c, name) >> 16);
}

void cpu_set_upper_half(cpu *c, register_index name, uint16_t value)
{
    registers_write(c, id_of(name), (uint32_t)value << 16 | (uint16_t)value_of(c, name));
}

static memory_operand evaluate(const cpu *c, const instruction *i, const operand *o)
{
    uint32_t offset = value_of(c, o->base) + value_of(c, o->index) * o->scale + (uint32_t)o->value;
    if (i->operation == OPERATION_XLAT)
        offset += value_of(c, REGISTER_AX) & 0xFF;
    return (memory_operand){.segment = (uint16_t)value_of(c, o->segment),
                            .offset = i->has_32_bit_address ? offset : (uint16_t)offset,
                            .size = o->size,
                            .in_stack_segment = o->segment == REGISTER_SS};
}

/* How far `place` is from the start of the segment. */
static uint32_t offset_in(const cpu *c, uint16_t segment, uint32_t place, bool is_linear)
{
    const uint32_t base = descriptors_linear_of(c, emu16_make_far(segment, 0));
    if (c->mode != CPU_PROTECTED)
        return ((is_linear ? place : banks_linear_of(c, place)) - base) & (CPU_LOW_MEMORY_SIZE - 1);
    return place - (is_linear ? base : cpu_get_descriptor(c, segment).base);
}

static bool stack_word_at(cpu *c, uint32_t place, bool is_linear, uint16_t top,
                          memory_operand *found)
{
    const uint16_t ss = (uint16_t)value_of(c, REGISTER_SS);
    const uint32_t offset = offset_in(c, ss, place, is_linear);
    const int16_t distance = (int16_t)(offset - top);
    *found = (memory_operand){.segment = ss,
                              .offset = (uint16_t)(offset - ((uint32_t)distance & 1)),
                              .size = 2,
                              .in_stack_segment = true};
    return offset <= 0x10000 && distance >= -STACK_REACH && distance <= STACK_REACH;
}

/* False only where the operation rules that direction out. */
static bool may_access(const instruction *i, size_t index, bool is_write)
{
    if (i->operation == OPERATION_XCHG || i->operation == OPERATION_OTHER)
        return true;
    if (is_write)
        return index == 0 && i->operation != OPERATION_COMPARE && i->operation != OPERATION_PUSH;
    return index != 0 || (i->operation != OPERATION_MOV && i->operation != OPERATION_POP);
}

bool operands_find(cpu *c, const instruction *i, uint32_t place, bool is_linear, bool is_write,
                   memory_operand *found)
{
    for (size_t n = 0; n < COUNT_OF(i->operands); n++) {
        if (i->operands[n].kind != OPERAND_MEMORY || !may_access(i, n, is_write))
            continue;
        *found = evaluate(c, i, &i->operands[n]);
        if (offset_in(c, found->segment, place, is_linear) - found->offset < found->size)
            return true;
    }
    /* LEAVE pops at BP. */
    return (i->timing.uses_stack || i->timing.opcode == OPCODE_ESCAPE) &&
           (stack_word_at(c, place, is_linear, (uint16_t)value_of(c, REGISTER_SP), found) ||
            stack_word_at(c, place, is_linear, (uint16_t)value_of(c, REGISTER_BP), found));
}

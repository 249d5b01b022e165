/* Capstone: instruction lengths, listings, and the memory that an instruction names. */
#include <stdio.h>
#include <string.h>

#include "base/bytes.h"
#include "cpu/internal.h"

/* PUSHA's reach, with 32-bit registers. */
#define STACK_REACH 32

static bool decode(cpu *c, const uint8_t *bytes, size_t available, uint64_t offset)
{
    return cs_disasm_iter(c->capstone, &bytes, &available, &offset, c->decoded);
}

unsigned disassemble_length(cpu *c, const uint8_t *bytes, size_t available)
{
    return decode(c, bytes, available, 0) ? c->decoded->size : 0;
}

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

static emu16_far direct_target(const emu16_instruction *listing, const timing *t)
{
    const uint8_t *end = listing->bytes + listing->size;
    const emu16_far next = emu16_far_add(listing->address, listing->size);
    if (t->opcode == 0x9A || t->opcode == 0xEA)
        return load32(end - 4);
    if (t->opcode == 0xE8 || t->opcode == 0xE9 || (t->opcode == 0x0F && t->flow == CPU_FLOW_BRANCH))
        return emu16_far_add(next, load16(end - 2));
    if (t->opcode == 0xEB || t->flow == CPU_FLOW_BRANCH)
        return emu16_far_add(next, (int8_t)end[-1]);
    return 0;
}

/* Capstone gives some instructions their 32-bit or AT&T names, and does not wrap near targets. */
static void write_text(const cs_insn *decoded, const timing *t, emu16_instruction *listing)
{
    const char *mnemonic = decoded->mnemonic;
    if (listing->size == 1 && (t->opcode & 0xFE) == 0x98)
        mnemonic = t->opcode & 1 ? "cwd" : "cbw";
    else if (t->flow != CPU_FLOW_NEXT && strchr(mnemonic, ' ') != NULL) /* "notrack", "bnd" */
        mnemonic = strchr(mnemonic, ' ') + 1;
    if (decoded->id == X86_INS_LCALL)
        mnemonic = "call far";
    else if (decoded->id == X86_INS_LJMP)
        mnemonic = "jmp far";

    const uint16_t offset = emu16_offset_of(listing->target);
    if (t->opcode == 0x9A || t->opcode == 0xEA)
        (void)snprintf(listing->text, sizeof listing->text, "%s %04X:%04X", mnemonic,
                       emu16_segment_of(listing->target), offset);
    else if (listing->target != 0)
        (void)snprintf(listing->text, sizeof listing->text, "%s 0x%x", mnemonic, offset);
    else
        (void)snprintf(listing->text, sizeof listing->text, "%s%s%.60s", mnemonic,
                       decoded->op_str[0] != '\0' ? " " : "", decoded->op_str);
}

bool cpu_disassemble(cpu *c, emu16_far code, cpu_instruction *instruction)
{
    const uint8_t *bytes;
    const uint32_t available = reachable_code(c, code, &bytes);
    if (available == 0)
        return false;
    *instruction = (cpu_instruction){
        .listing = {.address = code, .size = 1, .bytes = {bytes[0]}, .text = "(bad)"},
        .flow = CPU_FLOW_INVALID};
    if (!decode(c, bytes, available, emu16_offset_of(code)))
        return true;

    emu16_instruction *listing = &instruction->listing;
    listing->size = (uint8_t)c->decoded->size;
    memcpy(listing->bytes, bytes, listing->size);
    const timing t = timing_of(bytes, listing->size, false);
    listing->target = direct_target(listing, &t);
    listing->is_call = t.flow == CPU_FLOW_NEAR_CALL || t.flow == CPU_FLOW_FAR_CALL;
    write_text(c->decoded, &t, listing);
    instruction->flow = t.flow;
    instruction->cycles_8088 =
        (uint16_t)(t.once.cycles_8088 - (t.flow == CPU_FLOW_BRANCH ? TIMING_UNTAKEN_8088 : 0));
    return true;
}

static uint32_t value_of(const cpu *c, x86_reg name)
{
    /* Unicorn took its register numbers from Capstone, but nothing keeps them in step. */
    static const struct {
        x86_reg capstone;
        int unicorn;
    } names[] = {
        {X86_REG_BX, UC_X86_REG_BX},   {X86_REG_BP, UC_X86_REG_BP},   {X86_REG_SI, UC_X86_REG_SI},
        {X86_REG_DI, UC_X86_REG_DI},   {X86_REG_DS, UC_X86_REG_DS},   {X86_REG_ES, UC_X86_REG_ES},
        {X86_REG_SS, UC_X86_REG_SS},   {X86_REG_CS, UC_X86_REG_CS},   {X86_REG_FS, UC_X86_REG_FS},
        {X86_REG_GS, UC_X86_REG_GS},   {X86_REG_EAX, UC_X86_REG_EAX}, {X86_REG_EBX, UC_X86_REG_EBX},
        {X86_REG_ECX, UC_X86_REG_ECX}, {X86_REG_EDX, UC_X86_REG_EDX}, {X86_REG_ESI, UC_X86_REG_ESI},
        {X86_REG_EDI, UC_X86_REG_EDI}, {X86_REG_EBP, UC_X86_REG_EBP}, {X86_REG_ESP, UC_X86_REG_ESP},
    };
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (names[i].capstone == name)
            return registers_read(c, names[i].unicorn);
    }
    return 0;
}

/* Capstone's sizes are wrong for far pointers and for the x87's state. */
static uint32_t size_of(const cs_insn *decoded, const cs_x86_op *op)
{
    const bool is_wide = decoded->detail->x86.prefix[2] == X86_PREFIX_OPSIZE;
    switch (decoded->id) {
    case X86_INS_LDS:
    case X86_INS_LES:
    case X86_INS_LSS:
    case X86_INS_LFS:
    case X86_INS_LGS:
    case X86_INS_LCALL:
    case X86_INS_LJMP:
        return is_wide ? 6 : 4;
    case X86_INS_FLDENV:
    case X86_INS_FNSTENV:
        return is_wide ? 28 : 14;
    case X86_INS_FRSTOR:
    case X86_INS_FNSAVE:
        return is_wide ? 108 : 94;
    case X86_INS_FNSTSW:
        return 2;
    default:
        return op->size;
    }
}

static operand evaluate(const cpu *c, const cs_insn *decoded, const cs_x86_op *op)
{
    const x86_op_mem *mem = &op->mem;
    x86_reg segment = mem->segment;
    if (segment == X86_REG_INVALID)
        segment = mem->base == X86_REG_BP || mem->base == X86_REG_EBP || mem->base == X86_REG_ESP
                      ? X86_REG_SS
                      : X86_REG_DS;
    const uint32_t offset = value_of(c, mem->base) +
                            value_of(c, mem->index) * (uint32_t)mem->scale + (uint32_t)mem->disp;
    const bool is_wide = decoded->detail->x86.prefix[3] == X86_PREFIX_ADDRSIZE;
    return (operand){.segment = (uint16_t)value_of(c, segment),
                     .offset = is_wide ? offset : (uint16_t)offset,
                     .size = size_of(decoded, op),
                     .in_stack_segment = segment == X86_REG_SS};
}

/* How far `place` is from the start of the segment. */
static uint32_t offset_in(const cpu *c, uint16_t segment, uint32_t place, bool is_linear)
{
    const uint32_t base = descriptors_linear_of(c, emu16_make_far(segment, 0));
    if (c->mode != CPU_PROTECTED)
        return (place - base) & (CPU_LOW_MEMORY_SIZE - 1);
    return place - (is_linear ? base : cpu_get_descriptor(c, segment).base);
}

static bool explicit_operand_at(cpu *c, uint32_t place, bool is_linear, operand *found)
{
    const uint8_t *bytes;
    const uint32_t available = reachable_code(c, registers_code_pointer(c), &bytes);
    cs_option(c->capstone, CS_OPT_DETAIL, CS_OPT_ON);
    const bool is_valid = available != 0 && decode(c, bytes, available, 0);
    cs_option(c->capstone, CS_OPT_DETAIL, CS_OPT_OFF);
    if (!is_valid)
        return false;

    cs_x86 *x86 = &c->decoded->detail->x86;
    if (c->decoded->id == X86_INS_XLATB) {
        const bool has_override = x86->prefix[1] != 0;
        static const x86_reg overrides[] = {X86_REG_ES, X86_REG_CS, X86_REG_SS, X86_REG_DS};
        x86->op_count = 1;
        x86->operands[0] = (cs_x86_op){
            .type = X86_OP_MEM,
            .size = 1,
            .mem = {.segment = has_override ? overrides[x86->prefix[1] >> 3 & 3] : X86_REG_DS,
                    .base = X86_REG_BX,
                    .disp = cpu_registers(c)->ax & 0xFF}};
    }
    for (unsigned i = 0; i < x86->op_count; i++) {
        if (x86->operands[i].type != X86_OP_MEM)
            continue;
        *found = evaluate(c, c->decoded, &x86->operands[i]);
        if (offset_in(c, found->segment, place, is_linear) - found->offset < found->size)
            return true;
    }
    return false;
}

static bool stack_word_at(cpu *c, uint32_t place, bool is_linear, uint16_t top, operand *found)
{
    const uint16_t ss = cpu_registers(c)->ss;
    const uint32_t offset = offset_in(c, ss, place, is_linear);
    const int16_t distance = (int16_t)(offset - top);
    *found = (operand){.segment = ss,
                       .offset = (uint16_t)(offset - ((uint32_t)distance & 1)),
                       .size = 2,
                       .in_stack_segment = true};
    return offset <= 0x10000 && distance >= -STACK_REACH && distance <= STACK_REACH;
}

static bool may_use_stack(cpu *c)
{
    const uint8_t *bytes;
    const uint32_t available = reachable_code(c, registers_code_pointer(c), &bytes);
    const unsigned size = available != 0 ? disassemble_length(c, bytes, available) : 0;
    const timing t = timing_of(bytes, size != 0 ? size : 1, false);
    return t.uses_stack || t.opcode == OPCODE_ESCAPE;
}

bool disassemble_operand_at(cpu *c, uint32_t place, bool is_linear, operand *found)
{
    if (explicit_operand_at(c, place, is_linear, found))
        return true;
    /* LEAVE pops at BP. */
    return may_use_stack(c) && (stack_word_at(c, place, is_linear, cpu_registers(c)->sp, found) ||
                                stack_word_at(c, place, is_linear, cpu_registers(c)->bp, found));
}

bool cpu_find_operand(cpu *c, const emu16_access *access, emu16_far *pointer)
{
    operand found;
    if (!disassemble_operand_at(c, access->address, false, &found))
        return false;
    *pointer = emu16_make_far(found.segment,
                              (uint16_t)offset_in(c, found.segment, access->address, false));
    return true;
}

#include "decode/decode.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <capstone.h>

#include "base/array.h"
#include "base/bytes.h"
#include "decode/length.h"
#include "decode/opcodes.h"

#define CACHE_SLOTS 8192U

struct decoder {
    csh capstone;
    cs_insn *raw;
    struct cache_slot {
        instruction decoded;
        uint8_t bytes[MAX_INSTRUCTION_SIZE];
    } cache[CACHE_SLOTS];
};

decoder *decoder_create(void)
{
    return calloc(1, sizeof(decoder));
}

/* Most plain runs never need Capstone, which takes long to open. */
static bool open_capstone(decoder *d)
{
    if (d->raw == NULL &&
        (d->capstone != 0 || cs_open(CS_ARCH_X86, CS_MODE_16, &d->capstone) == CS_ERR_OK)) {
        /* Capstone makes room for operand details only if they are on now. */
        cs_option(d->capstone, CS_OPT_DETAIL, CS_OPT_ON);
        d->raw = cs_malloc(d->capstone);
    }
    return d->raw != NULL;
}

void decoder_destroy(decoder *d)
{
    if (d != NULL && d->raw != NULL)
        cs_free(d->raw, 1);
    if (d != NULL && d->capstone != 0)
        cs_close(&d->capstone);
    free(d);
}

static unsigned run_capstone(decoder *d, const uint8_t *bytes, size_t available)
{
    uint64_t offset = 0;
    return cs_disasm_iter(d->capstone, &bytes, &available, &offset, d->raw) ? d->raw->size : 0;
}

/* Capstone refuses a LOCK that a 386 would, but a 286 takes one before any of its instructions. */
static unsigned disassemble_unlocked(decoder *d, const uint8_t *bytes, size_t available)
{
    uint8_t plain[MAX_INSTRUCTION_SIZE];
    const size_t size = available < sizeof plain ? available : sizeof plain;
    size_t at = 0;
    size_t kept = 0;
    for (; at < size && timing_is_prefix(bytes[at]); at++) {
        if (bytes[at] != PREFIX_LOCK)
            plain[kept++] = bytes[at];
    }
    if (kept == at || at == size || bytes[at] == OPCODE_ESCAPE)
        return 0;
    memcpy(plain + kept, bytes + at, size - at);
    const unsigned length = run_capstone(d, plain, kept + size - at);
    return length != 0 ? length + (unsigned)(at - kept) : 0;
}

static unsigned disassemble(decoder *d, const uint8_t *bytes, size_t available, bool with_details)
{
    if (!open_capstone(d))
        return 0;
    cs_option(d->capstone, CS_OPT_DETAIL, with_details ? CS_OPT_ON : CS_OPT_OFF);
    const unsigned length = run_capstone(d, bytes, available);
    return length != 0 ? length : disassemble_unlocked(d, bytes, available);
}

unsigned decode_length(decoder *d, const uint8_t *bytes, size_t available)
{
    const unsigned length = length_of_common(bytes, available);
    return length != 0 ? length : disassemble(d, bytes, available, false);
}

static uint8_t register_of(x86_reg name)
{
    static const x86_reg parts[][4] = {
        [REGISTER_AX] = {X86_REG_AX, X86_REG_EAX, X86_REG_AL, X86_REG_AH},
        [REGISTER_BX] = {X86_REG_BX, X86_REG_EBX, X86_REG_BL, X86_REG_BH},
        [REGISTER_CX] = {X86_REG_CX, X86_REG_ECX, X86_REG_CL, X86_REG_CH},
        [REGISTER_DX] = {X86_REG_DX, X86_REG_EDX, X86_REG_DL, X86_REG_DH},
        [REGISTER_SI] = {X86_REG_SI, X86_REG_ESI},
        [REGISTER_DI] = {X86_REG_DI, X86_REG_EDI},
        [REGISTER_BP] = {X86_REG_BP, X86_REG_EBP},
        [REGISTER_SP] = {X86_REG_SP, X86_REG_ESP},
        [REGISTER_CS] = {X86_REG_CS},
        [REGISTER_DS] = {X86_REG_DS},
        [REGISTER_ES] = {X86_REG_ES},
        [REGISTER_SS] = {X86_REG_SS},
        [REGISTER_FS] = {X86_REG_FS},
        [REGISTER_GS] = {X86_REG_GS}};
    for (size_t i = 0; name != X86_REG_INVALID && i < COUNT_OF(parts) * 4; i++) {
        if (parts[i / 4][i % 4] == name)
            return (uint8_t)(i / 4);
    }
    return REGISTER_NONE;
}

static operation_kind operation_of(unsigned id)
{
    static const x86_insn members[][5] = {
        [OPERATION_MOV] = {X86_INS_MOV},
        [OPERATION_LOAD_FAR] = {X86_INS_LDS, X86_INS_LES, X86_INS_LFS, X86_INS_LGS, X86_INS_LSS},
        [OPERATION_LODS] = {X86_INS_LODSB, X86_INS_LODSW, X86_INS_LODSD},
        [OPERATION_XLAT] = {X86_INS_XLATB},
        [OPERATION_XCHG] = {X86_INS_XCHG},
        [OPERATION_PUSH] = {X86_INS_PUSH},
        [OPERATION_POP] = {X86_INS_POP},
        [OPERATION_LEA] = {X86_INS_LEA},
        [OPERATION_ADD] = {X86_INS_ADD, X86_INS_INC},
        [OPERATION_SUB] = {X86_INS_SUB},
        [OPERATION_AND] = {X86_INS_AND},
        [OPERATION_OR] = {X86_INS_OR},
        [OPERATION_XOR] = {X86_INS_XOR},
        [OPERATION_COMPARE] = {X86_INS_CMP, X86_INS_TEST}};
    for (size_t i = 0; i < COUNT_OF(members) * 5; i++) {
        if (members[i / 5][i % 5] == id)
            return (operation_kind)(i / 5);
    }
    return OPERATION_OTHER;
}

static bool has_wide_operand(const cs_insn *raw)
{
    return raw->detail->x86.prefix[2] == X86_PREFIX_OPSIZE;
}

/* Capstone's sizes are wrong for far pointers and for the x87's state. */
static uint8_t memory_size(const cs_insn *raw, const cs_x86_op *op)
{
    const bool is_wide = has_wide_operand(raw);
    if (operation_of(raw->id) == OPERATION_LOAD_FAR || raw->id == X86_INS_LCALL ||
        raw->id == X86_INS_LJMP)
        return is_wide ? 6 : 4;
    if (raw->id == X86_INS_FLDENV || raw->id == X86_INS_FNSTENV)
        return is_wide ? 28 : 14;
    if (raw->id == X86_INS_FRSTOR || raw->id == X86_INS_FNSAVE)
        return is_wide ? 108 : 94;
    return raw->id == X86_INS_FNSTSW ? 2 : op->size;
}

static operand operand_of(const cs_insn *raw, const cs_x86_op *op)
{
    operand o = {.kind = OPERAND_CONSTANT,
                 .size = op->size,
                 .base = REGISTER_NONE,
                 .segment = REGISTER_NONE,
                 .index = REGISTER_NONE,
                 .scale = 1};
    if (op->type == X86_OP_REG) {
        o.kind = OPERAND_REGISTER;
        o.base = register_of(op->reg);
        o.is_high_byte = op->reg == X86_REG_AH || op->reg == X86_REG_BH || op->reg == X86_REG_CH ||
                         op->reg == X86_REG_DH;
    } else if (op->type == X86_OP_MEM) {
        o = (operand){.kind = OPERAND_MEMORY,
                      .size = memory_size(raw, op),
                      .base = register_of(op->mem.base),
                      .segment = register_of(op->mem.segment),
                      .index = register_of(op->mem.index),
                      .scale = (uint8_t)op->mem.scale,
                      .value = (int32_t)op->mem.disp};
        if (o.segment == REGISTER_NONE)
            o.segment = o.base == REGISTER_BP || o.base == REGISTER_SP ? REGISTER_SS : REGISTER_DS;
    } else {
        o.value = (int32_t)op->imm;
    }
    return o;
}

/* Capstone lists no operand for XLAT. This is its table, to which AL is added. */
static operand xlat_operand(const cs_insn *raw)
{
    static const x86_reg overrides[] = {
        [X86_PREFIX_ES] = X86_REG_ES, [X86_PREFIX_CS] = X86_REG_CS, [X86_PREFIX_SS] = X86_REG_SS,
        [X86_PREFIX_DS] = X86_REG_DS, [X86_PREFIX_FS] = X86_REG_FS, [X86_PREFIX_GS] = X86_REG_GS};
    const x86_op_mem table = {.segment = overrides[raw->detail->x86.prefix[1]], .base = X86_REG_BX};
    return operand_of(raw, &(cs_x86_op){.type = X86_OP_MEM, .size = 1, .mem = table});
}

/* The target's bytes are the instruction's last. Of a 32-bit offset, the low half counts. */
static emu16_far direct_target(const instruction *i, const uint8_t *end, size_t offset_size)
{
    const uint8_t opcode = i->timing.opcode;
    const bool is_branch = i->timing.flow == FLOW_BRANCH;
    if (opcode == OPCODE_CALL_FAR || opcode == OPCODE_JMP_FAR)
        return emu16_make_far(load16(end - 2), load16(end - 2 - offset_size));
    if (opcode == OPCODE_CALL || opcode == OPCODE_JMP || (opcode == OPCODE_ESCAPE && is_branch))
        return emu16_far_add(instruction_end(i), load16(end - offset_size));
    if (opcode == OPCODE_JMP_SHORT || is_branch)
        return emu16_far_add(instruction_end(i), (int8_t)end[-1]);
    return 0;
}

instruction decode_instruction(decoder *d, emu16_far address, const uint8_t *bytes,
                               size_t available)
{
    struct cache_slot *slot = &d->cache[(address + (address >> 12)) % CACHE_SLOTS];
    const uint8_t cached = slot->decoded.size;
    if (slot->decoded.address == address && cached != 0 && cached <= available &&
        memcmp(slot->bytes, bytes, cached) == 0)
        return slot->decoded;

    instruction i = {.address = address, .size = (uint8_t)disassemble(d, bytes, available, true)};
    if (i.size == 0)
        return (instruction){.address = address, .size = 1, .timing.flow = FLOW_INVALID};

    const cs_x86 *x86 = &d->raw->detail->x86;
    i.operation = operation_of(d->raw->id);
    i.timing = timing_of(bytes, i.size, false);
    i.target = direct_target(&i, bytes + i.size, has_wide_operand(d->raw) ? 4 : 2);
    i.has_32_bit_address = x86->prefix[3] == X86_PREFIX_ADDRSIZE;
    for (size_t n = 0; n < x86->op_count && n < COUNT_OF(i.operands); n++)
        i.operands[n] = operand_of(d->raw, &x86->operands[n]);
    if (i.operation == OPERATION_XLAT)
        i.operands[1] = xlat_operand(d->raw);
    memcpy(slot->bytes, bytes, i.size);
    return slot->decoded = i;
}

/* Capstone gives some instructions their 32-bit or AT&T names, and does not wrap near targets. */
void decode_listing(decoder *d, emu16_far address, const uint8_t *bytes, size_t available,
                    emu16_instruction *listing)
{
    const instruction i = decode_instruction(d, address, bytes, available);
    *listing =
        (emu16_instruction){address, i.size, {0}, "(bad)", i.target, flow_is_call(i.timing.flow)};
    memcpy(listing->bytes, bytes, i.size);
    if (disassemble(d, bytes, available, false) == 0)
        return;

    const char *mnemonic = d->raw->mnemonic;
    if (d->raw->size == 1 && (i.timing.opcode & 0xFE) == OPCODE_CBW)
        mnemonic = i.timing.opcode & 1 ? "cwd" : "cbw";
    else if (i.timing.flow != FLOW_NEXT && strchr(mnemonic, ' ') != NULL) /* "notrack", "bnd" */
        mnemonic = strchr(mnemonic, ' ') + 1;
    if (d->raw->id == X86_INS_LCALL || d->raw->id == X86_INS_LJMP)
        mnemonic = d->raw->id == X86_INS_LCALL ? "call far" : "jmp far";

    char locked[sizeof "lock " + sizeof d->raw->mnemonic];
    if (d->raw->size != i.size) {
        snprintf(locked, sizeof locked, "lock %s", mnemonic);
        mnemonic = locked;
    }

    if (i.timing.opcode == OPCODE_CALL_FAR || i.timing.opcode == OPCODE_JMP_FAR)
        snprintf(listing->text, sizeof listing->text, "%s %04X:%04X", mnemonic,
                 emu16_segment_of(i.target), emu16_offset_of(i.target));
    else if (i.target != 0)
        snprintf(listing->text, sizeof listing->text, "%s 0x%x", mnemonic,
                 emu16_offset_of(i.target));
    else
        snprintf(listing->text, sizeof listing->text, "%s%s%.60s", mnemonic,
                 d->raw->op_str[0] != '\0' ? " " : "", d->raw->op_str);
}

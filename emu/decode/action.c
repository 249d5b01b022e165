#include "decode/action.h"

#include "base/array.h"
#include "base/bytes.h"
#include "decode/decode.h"
#include "decode/opcodes.h"

enum {
    FLAG_CARRY = 0x001,
    FLAG_INTERRUPT = 0x200,
    FLAG_DIRECTION = 0x400
};

typedef struct reader {
    const uint8_t *next;
    action a;
    uint8_t word;  /* the size of a full operand: 2 or 4 */
    uint8_t field; /* the middle of the ModR/M byte */
    bool has_override;
} reader;

/* Extends the sign, as most constants do. */
static uint32_t take(reader *r, unsigned size)
{
    const uint32_t value = load_sized(r->next, size);
    r->next += size;
    return size == 1 ? (uint32_t)(int8_t)value : size == 2 ? (uint32_t)(int16_t)value : value;
}

static place in_slot(unsigned slot, unsigned size)
{
    return (place){PLACE_REGISTER, (uint8_t)slot, (uint8_t)size};
}

static place in_register(unsigned number, unsigned size)
{
    return in_slot(size == 1 ? number % 4 * SLOT_STRIDE + number / 4 : number * SLOT_STRIDE, size);
}

static place in_segment(unsigned number)
{
    return in_slot(SLOT_ES + number % 6 * SLOT_STRIDE, 2);
}

static place in_memory(unsigned size)
{
    return (place){PLACE_MEMORY, 0, (uint8_t)size};
}

static place constant(reader *r, uint32_t value, unsigned size)
{
    r->a.constant = value;
    return (place){PLACE_CONSTANT, 0, (uint8_t)size};
}

static place immediate(reader *r, unsigned encoded_size, unsigned size)
{
    return constant(r, take(r, encoded_size), size);
}

static void read_address(reader *r, unsigned mode, unsigned form)
{
    static const uint8_t pairs[8][2] = {
        {SLOT_BX, SLOT_SI},   {SLOT_BX, SLOT_DI},   {SLOT_BP, SLOT_SI},   {SLOT_BP, SLOT_DI},
        {SLOT_SI, SLOT_ZERO}, {SLOT_DI, SLOT_ZERO}, {SLOT_BP, SLOT_ZERO}, {SLOT_BX, SLOT_ZERO}};
    action *a = &r->a;
    if (!a->has_wide_address) {
        a->base = pairs[form][0];
        a->index = pairs[form][1];
    } else if (form * SLOT_STRIDE != SLOT_SP) {
        a->base = (uint8_t)(form * SLOT_STRIDE);
    } else {
        const uint8_t sib = *r->next++;
        const uint8_t index = (sib >> 3 & 7) * SLOT_STRIDE;
        a->base = (sib & 7) * SLOT_STRIDE;
        a->index = index == SLOT_SP ? SLOT_ZERO : index;
        a->scale = sib >> 6;
    }
    const bool is_absolute =
        mode == 0 && a->base == SLOT_BP && (a->has_wide_address || a->index == SLOT_ZERO);
    if (is_absolute)
        a->base = SLOT_ZERO;
    if (mode != 0 || is_absolute)
        a->displacement = take(r, mode == 1 ? 1 : a->has_wide_address ? 4 : 2);
    if (!r->has_override && (a->base == SLOT_BP || a->base == SLOT_SP))
        a->segment = SLOT_SS;
}

/* Reads the ModR/M byte, and gives the operand that may be in memory. */
static place read_modrm(reader *r, unsigned size)
{
    const uint8_t byte = *r->next++;
    r->field = byte >> 3 & 7;
    if (byte >= 0xC0)
        return in_register(byte & 7, size);
    read_address(r, byte >> 6, byte & 7);
    return in_memory(size);
}

static void set(reader *r, unsigned kind, place target, place source)
{
    r->a.kind = (uint8_t)kind;
    r->a.target = target;
    r->a.source = source;
    if (target.form != PLACE_NONE)
        r->a.size = target.size;
}

static const place nowhere;

/* The two operands that a ModR/M byte names. */
static void set_pair(reader *r, unsigned kind, unsigned size, bool is_to_register)
{
    const place other = read_modrm(r, size);
    const place named = in_register(r->field, size);
    set(r, kind, is_to_register ? named : other, is_to_register ? other : named);
}

/* Of a Jcc or a SETcc. The lowest bit of the opcode only inverts the test. */
static uint8_t conditions_of(uint8_t opcode)
{
    static const uint8_t conditions[] = {
        CONDITION_OVERFLOW, CONDITION_CARRY,  CONDITION_ZERO, CONDITION_CARRY | CONDITION_ZERO,
        CONDITION_SIGN,     CONDITION_PARITY, CONDITION_LESS, CONDITION_LESS | CONDITION_ZERO};
    return conditions[opcode >> 1 & 7];
}

/* The bit may lie beyond an operand in memory, and only the operand itself is followed. */
static void read_bit_test(reader *r, uint8_t opcode)
{
    set_pair(r, ACTION_MIX, r->word, false);
    if (opcode == 0xBA)
        r->a.source = immediate(r, 1, 1);
    if (opcode == 0xA3 || (opcode == 0xBA && r->field == 4)) /* BT stores nothing */
        r->a.kind = ACTION_PROBE;
}

/* The opcodes that follow 0Fh. */
static void read_escaped(reader *r, uint8_t opcode)
{
    if ((opcode & 0xF0) == 0x80 || (opcode & 0xF0) == 0x90) {
        r->a.conditions = conditions_of(opcode);
        r->a.kind = ACTION_BRANCH;
        if (opcode >= 0x90)
            set(r, ACTION_SET_IF, read_modrm(r, 1), nowhere);
        return;
    }
    switch (opcode) {
    case 0x00: /* SLDT, STR, VERR, VERW */
    case 0x01: /* SGDT, SIDT, SMSW */ {
        const unsigned field = *r->next >> 3 & 7;
        const place other = read_modrm(r, opcode == 1 && field < 2 && *r->next < 0xC0 ? 6 : 2);
        set(r, opcode == 0 && field >= 2 ? ACTION_PROBE : ACTION_QUERY, other, nowhere);
        break;
    }
    case 0x02: /* LAR, LSL */
    case 0x03: {
        const place selector = read_modrm(r, 2);
        set(r, ACTION_QUERY, in_register(r->field, r->word), selector);
        break;
    }
    case 0xA0: /* PUSH FS, GS */
    case 0xA8:
        set(r, ACTION_PUSH, nowhere, in_segment(opcode >> 3 & 7));
        break;
    case 0xA1: /* POP FS, GS */
    case 0xA9:
        set(r, ACTION_POP, in_segment(opcode >> 3 & 7), nowhere);
        r->a.size = r->word;
        break;
    case 0xA3: /* BT, BTS, BTR, BTC */
    case 0xAB:
    case 0xB3:
    case 0xBA:
    case 0xBB:
        read_bit_test(r, opcode);
        break;
    case 0xA4: /* SHLD, SHRD */
    case 0xA5:
    case 0xAC:
    case 0xAD:
        set_pair(r, ACTION_MIX, r->word, false);
        break;
    case 0xAF: /* IMUL */
        set_pair(r, ACTION_TIMES, r->word, true);
        break;
    case 0xB2: /* LSS, LFS, LGS */
    case 0xB4:
    case 0xB5:
        set_pair(r, ACTION_LOAD_FAR, r->word, true);
        r->a.constant = in_segment(opcode & 7).slot;
        break;
    case 0xB6: /* MOVZX, MOVSX */
    case 0xB7:
    case 0xBE:
    case 0xBF: {
        const place source = read_modrm(r, 1 + (opcode & 1));
        set(r, opcode & 8 ? ACTION_MOVE_SIGNED : ACTION_MOVE, in_register(r->field, r->word),
            source);
        break;
    }
    case 0xBC: /* BSF, BSR */
    case 0xBD:
        set_pair(r, ACTION_QUERY, r->word, true);
        break;
    default:
        r->a.kind = ACTION_UNKNOWN;
    }
}

/* F6h and F7h. */
static void read_unary_group(reader *r, unsigned size)
{
    static const uint8_t kinds[] = {ACTION_TEST, ACTION_TEST, ACTION_NOT, ACTION_NEG,
                                    ACTION_MUL,  ACTION_IMUL, ACTION_DIV, ACTION_IDIV};
    const place other = read_modrm(r, size);
    if (r->field >= 4)
        set(r, kinds[r->field], in_slot(SLOT_AX, size), other);
    else
        set(r, kinds[r->field], other, r->field < 2 ? immediate(r, size, size) : nowhere);
}

/* FEh and FFh. */
static void read_last_group(reader *r, unsigned size)
{
    static const uint8_t kinds[] = {ACTION_CALL,     ACTION_CALL_FAR, ACTION_JUMP,
                                    ACTION_JUMP_FAR, ACTION_PUSH,     ACTION_UNKNOWN};
    const place other = read_modrm(r, size);
    if (r->field < 2)
        set(r, ACTION_INCREMENT, other, constant(r, r->field == 0 ? 1 : UINT32_MAX, size));
    else
        set(r, size == 1 ? ACTION_UNKNOWN : kinds[r->field - 2], nowhere, other);
}

/* The opcodes that come in rows. False if this is none of them. */
static bool read_row(reader *r, uint8_t opcode, unsigned size)
{
    const place named = in_register(opcode & 7, r->word);
    if (opcode < 0x40 && (opcode & 7) < 4) { /* ADD to CMP */
        set_pair(r, opcode >> 3, size, opcode & 2);
    } else if (opcode < 0x40 && (opcode & 7) < 6) {
        set(r, opcode >> 3, in_slot(SLOT_AX, size), immediate(r, size, size));
    } else if (opcode < 0x20 && !(opcode & 1)) {
        set(r, ACTION_PUSH, nowhere, in_segment(opcode >> 3));
    } else if (opcode < 0x20) {
        set(r, ACTION_POP, in_segment(opcode >> 3), nowhere);
        r->a.size = r->word;
    } else if (opcode < 0x40) { /* DAA, DAS, AAA, AAS */
        set(r, ACTION_MIX, in_slot(SLOT_AX, 1), nowhere);
    } else if (opcode < 0x50) {
        set(r, ACTION_INCREMENT, named, constant(r, opcode < 0x48 ? 1 : UINT32_MAX, r->word));
    } else if (opcode < 0x58) {
        set(r, ACTION_PUSH, nowhere, named);
    } else if (opcode < 0x60) {
        set(r, ACTION_POP, named, nowhere);
    } else if ((opcode & 0xF0) == 0x70) {
        r->a.kind = ACTION_BRANCH;
        r->a.conditions = conditions_of(opcode);
    } else if (opcode > 0x90 && opcode < 0x98) {
        set(r, ACTION_XCHG, named, in_slot(SLOT_AX, r->word));
    } else if ((opcode & 0xF0) == 0xB0) {
        const unsigned width = opcode & 8 ? r->word : 1;
        set(r, ACTION_MOVE, in_register(opcode & 7, width), immediate(r, width, width));
    } else if ((opcode & 0xF8) == 0xD8) {
        r->a.constant = (opcode & 7U) << 8 | *r->next;
        set(r, ACTION_X87, nowhere, read_modrm(r, 2));
    } else {
        return false;
    }
    return true;
}

/* The opcodes that have no operand to read. False if this is none of them. */
static bool read_bare(reader *r, uint8_t opcode, unsigned size)
{
    static const uint8_t strings[] = {ACTION_MOVS, ACTION_CMPS, 0,
                                      ACTION_STOS, ACTION_LODS, ACTION_SCAS};
    static const uint16_t flags[] = {FLAG_CARRY, FLAG_INTERRUPT, FLAG_DIRECTION};
    static const uint8_t others[][2] = {
        {0x60, ACTION_PUSHA}, {0x61, ACTION_POPA},       {0x9C, ACTION_PUSHF},
        {0x9D, ACTION_POPF},  {0x9E, ACTION_SAHF},       {0xC3, ACTION_RETURN},
        {0xC9, ACTION_LEAVE}, {0xCB, ACTION_RETURN_FAR}, {0xCF, ACTION_IRET},
        {0xE8, ACTION_CALL},  {0xF5, ACTION_CMC}};
    if (opcode >= 0xA4 && opcode <= 0xAF && (opcode & 0xFE) != 0xA8) { /* A8h is TEST */
        set(r, strings[(opcode - 0xA4) / 2], in_slot(SLOT_AX, size), nowhere);
        return true;
    }
    if (opcode >= 0xF8 && opcode <= 0xFD) { /* CLC to STD */
        r->a.kind = ACTION_SET_FLAG;
        r->a.displacement = flags[(opcode - 0xF8) / 2];
        r->a.constant = opcode & 1 ? r->a.displacement : 0;
        return true;
    }
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        if (others[i][0] == opcode) {
            r->a.kind = others[i][1];
            return true;
        }
    }
    return false;
}

static void read_shift(reader *r, uint8_t opcode, unsigned size)
{
    const place target = read_modrm(r, size);
    set(r, ACTION_ROL + r->field, target,
        opcode < 0xD0   ? immediate(r, 1, 1)
        : opcode < 0xD2 ? constant(r, 1, 1)
                        : in_slot(SLOT_CX, 1));
}

/* Only the segment matters, since the next block's address gives the offset. */
static void read_far_transfer(reader *r, action_kind kind)
{
    r->next += r->word;
    set(r, kind, nowhere, immediate(r, 2, 2));
}

/* The other opcodes below C0h. */
static void read_low(reader *r, uint8_t opcode, unsigned size)
{
    action *a = &r->a;
    const place accumulator = in_slot(SLOT_AX, size);
    place other;
    switch (opcode) {
    case 0x62: /* BOUND */
        set(r, ACTION_PROBE, nowhere, read_modrm(r, 2));
        break;
    case 0x63: /* ARPL */
        set_pair(r, ACTION_MIX, 2, false);
        break;
    case 0x68:
    case 0x6A:
        set(r, ACTION_PUSH, nowhere, immediate(r, opcode & 2 ? 1 : r->word, r->word));
        break;
    case 0x69: /* IMUL by a constant */
    case 0x6B:
        set_pair(r, ACTION_SCALE, r->word, true);
        a->constant = take(r, opcode & 2 ? 1 : r->word);
        break;
    case 0x80: /* ADD to CMP, with a constant */
    case 0x81:
    case 0x82:
    case 0x83:
        other = read_modrm(r, size);
        set(r, r->field, other, immediate(r, opcode == 0x81 ? size : 1, size));
        break;
    case 0x84:
    case 0x85:
    case 0x86:
    case 0x87:
        set_pair(r, opcode & 2 ? ACTION_XCHG : ACTION_TEST, size, false);
        break;
    case 0x88:
    case 0x89:
    case 0x8A:
    case 0x8B:
        set_pair(r, ACTION_MOVE, size, opcode & 2);
        break;
    case 0x8C: /* MOV from a segment register */
        other = read_modrm(r, *r->next >= 0xC0 ? r->word : 2);
        set(r, ACTION_MOVE, other, in_segment(r->field));
        break;
    case 0x8D:
        set_pair(r, ACTION_LEA, r->word, true);
        break;
    case 0x8E: /* MOV to one */
        other = read_modrm(r, 2);
        set(r, ACTION_MOVE, in_segment(r->field), other);
        break;
    case 0x8F:
        set(r, ACTION_POP, read_modrm(r, r->word), nowhere);
        break;
    case 0x98: /* CBW */
        set(r, ACTION_MOVE_SIGNED, in_slot(SLOT_AX, r->word), in_slot(SLOT_AX, r->word / 2U));
        break;
    case 0x99: /* CWD */
        set(r, ACTION_SPREAD_SIGN, in_slot(SLOT_DX, r->word), in_slot(SLOT_AX, r->word));
        break;
    case 0x9A:
        read_far_transfer(r, ACTION_CALL_FAR);
        break;
    case 0x9F:
        set(r, ACTION_LAHF, in_slot(SLOT_AH, 1), nowhere);
        break;
    case 0xA0: /* MOV between the accumulator and a direct address */
    case 0xA1:
    case 0xA2:
    case 0xA3:
        a->displacement = take(r, a->has_wide_address ? 4 : 2);
        set(r, ACTION_MOVE, opcode & 2 ? in_memory(size) : accumulator,
            opcode & 2 ? accumulator : in_memory(size));
        break;
    case 0xA8:
    case 0xA9:
        set(r, ACTION_TEST, accumulator, immediate(r, size, size));
        break;
    default: /* NOP, WAIT and ports */
        a->kind = ACTION_NOTHING;
    }
}

/* The other opcodes from C0h up. */
static void read_high(reader *r, uint8_t opcode, unsigned size)
{
    action *a = &r->a;
    place other;
    switch (opcode) {
    case 0xC0:
    case 0xC1:
    case 0xD0:
    case 0xD1:
    case 0xD2:
    case 0xD3:
        read_shift(r, opcode, size);
        break;
    case 0xC2:
    case 0xCA:
        a->kind = opcode & 8 ? ACTION_RETURN_FAR : ACTION_RETURN;
        a->constant = take(r, 2);
        break;
    case 0xC4: /* LES, LDS */
    case 0xC5:
        set_pair(r, ACTION_LOAD_FAR, r->word, true);
        a->constant = opcode & 1 ? SLOT_DS : SLOT_ES;
        break;
    case 0xC6:
    case 0xC7:
        other = read_modrm(r, size);
        set(r, ACTION_MOVE, other, immediate(r, size, size));
        break;
    case 0xC8:
        a->kind = ACTION_ENTER;
        a->constant = take(r, 2) & UINT16_MAX;
        a->displacement = take(r, 1) & 31;
        break;
    case 0xD4: /* AAM */
        set(r, ACTION_QUERY, in_slot(SLOT_AX, 2), nowhere);
        break;
    case 0xD5: /* AAD */
        set(r, ACTION_MIX, in_slot(SLOT_AX, 2), nowhere);
        break;
    case 0xD6: /* SALC */
        set(r, ACTION_SET_IF, in_slot(SLOT_AX, 1), nowhere);
        a->conditions = CONDITION_CARRY;
        break;
    case 0xD7:
        a->base = SLOT_BX;
        set(r, ACTION_XLAT, in_slot(SLOT_AX, 1), in_memory(1));
        break;
    case 0xE0: /* LOOPNE, LOOPE, LOOP, JCXZ */
    case 0xE1:
    case 0xE2:
    case 0xE3:
        set(r, ACTION_LOOP, in_slot(SLOT_CX, a->has_wide_address ? 4 : 2), nowhere);
        a->constant = opcode == 0xE3 ? 0 : UINT32_MAX;
        a->conditions = opcode < 0xE2 ? CONDITION_ZERO : 0;
        break;
    case 0xEA:
        read_far_transfer(r, ACTION_JUMP_FAR);
        break;
    case 0xF6:
    case 0xF7:
        read_unary_group(r, size);
        break;
    case 0xFE:
    case 0xFF:
        read_last_group(r, size);
        break;
    default: /* direct jumps, and those that hand over to the host */
        a->kind = ACTION_NOTHING;
    }
}

static bool read_prefix(reader *r, uint8_t byte)
{
    if ((byte & 0xE7) == 0x26 || (byte & 0xFE) == 0x64) { /* ES: to DS:, FS: and GS: */
        r->a.segment = in_segment(byte < 0x40 ? byte >> 3 & 3 : byte & 7).slot;
        r->has_override = true;
    } else if (byte == PREFIX_OPERAND_SIZE) {
        r->word = 4;
    } else if (byte == PREFIX_OPERAND_SIZE + 1) { /* the address's size */
        r->a.has_wide_address = true;
    } else if ((byte & 0xFE) == 0xF2) { /* REPNE, REP */
        r->a.repeat = byte;
    } else {
        return byte == 0xF0; /* LOCK */
    }
    return true;
}

action action_decode(const uint8_t *bytes)
{
    reader r = {bytes, {.segment = SLOT_DS, .base = SLOT_ZERO, .index = SLOT_ZERO}, .word = 2};
    while (r.next < bytes + MAX_INSTRUCTION_SIZE && read_prefix(&r, *r.next))
        r.next++;
    const uint8_t opcode = *r.next++;
    const unsigned size = opcode & 1 ? r.word : 1;
    r.a.size = r.word;
    if (opcode == OPCODE_ESCAPE)
        read_escaped(&r, *r.next++);
    else if (!read_row(&r, opcode, size) && !read_bare(&r, opcode, size))
        (opcode < 0xC0 ? read_low : read_high)(&r, opcode, size);
    return r.a;
}

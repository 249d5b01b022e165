/* Decoding x87 instructions. Capstone is too slow for it. */
#include "cpu/internal.h"
#include "decode/opcodes.h"

#define LONGEST_ADDRESS 5U
#define ENVIRONMENT_SIZE 14U

typedef struct memory_form {
    uint8_t size;
    uint8_t traits;
} memory_form;

/* clang-format off */
#define LOAD(size) {size, 0}
#define STORE(size) {size, X87_STORES}
#define NONE {0, X87_INVALID}
#define ARITHMETIC(size) \
    {LOAD(size), LOAD(size), LOAD(size), LOAD(size), LOAD(size), LOAD(size), LOAD(size), LOAD(size)}
#define SAVES (X87_STORES | X87_CONTROL | X87_NO_WAIT)
#define FLDCW {2, X87_CONTROL}
#define FNSTCW {2, SAVES}
#define FNSTSW {2, SAVES}
#define FLDENV {ENVIRONMENT_SIZE, X87_CONTROL | X87_ENVIRONMENT}
#define FNSTENV {ENVIRONMENT_SIZE, SAVES | X87_ENVIRONMENT}
#define FRSTOR {ENVIRONMENT_SIZE + X87_REGISTERS_SIZE, X87_CONTROL | X87_ENVIRONMENT}
#define FNSAVE {ENVIRONMENT_SIZE + X87_REGISTERS_SIZE, SAVES | X87_ENVIRONMENT | X87_RESETS}

/* By opcode, from D8h, and by the middle field of the ModR/M byte. */
static const memory_form memory_forms[8][8] = {
    ARITHMETIC(4),
    {LOAD(4), NONE,     STORE(4), STORE(4), FLDENV,   FLDCW,    FNSTENV,   FNSTCW},
    ARITHMETIC(4),
    {LOAD(4), STORE(4), STORE(4), STORE(4), NONE,     LOAD(10), NONE,      STORE(10)},
    ARITHMETIC(8),
    {LOAD(8), STORE(8), STORE(8), STORE(8), FRSTOR,   NONE,     FNSAVE,    FNSTSW},
    ARITHMETIC(2),
    {LOAD(2), STORE(2), STORE(2), STORE(2), LOAD(10), LOAD(8),  STORE(10), STORE(8)},
};
/* clang-format on */

static uint16_t register_form_traits(uint16_t code)
{
    /* By opcode, a bit for each ModR/M byte from C0h that makes an instruction. */
    static const uint64_t valid[8] = {UINT64_MAX,         0xFFFF7F33FF01FFFF, 0x00000200FFFFFFFF,
                                      0x00FFFF1FFFFFFFFF, UINT64_MAX,         0x0000FFFFFFFFFFFF,
                                      0xFFFFFFFF02FFFFFF, 0x00FFFF01FFFFFFFF};
    const uint16_t control = X87_CONTROL | X87_NO_WAIT;
    if (!(valid[code >> 8] >> (code & 0x3F) & 1))
        return X87_INVALID;
    if ((code & 0x6E0) == 0x2C0) /* FCMOVcc */
        return X87_READS_FLAGS;
    if ((code & 0x3FF) >= 0x3E8) /* FCOMI and its kin */
        return X87_WRITES_FLAGS;
    switch (code) {
    case 0x3E0: /* FNENI, FNDISI and FNSETPM */
    case 0x3E1:
    case 0x3E4:
        return control | X87_OBSOLETE;
    case 0x3E2: /* FNCLEX */
        return control;
    case 0x3E3: /* FNINIT */
        return control | X87_RESETS;
    case 0x7E0: /* FNSTSW AX */
        return control | X87_WRITES_AX;
    default:
        return 0;
    }
}

/* False if the byte is no prefix. */
static bool take_prefix(uint8_t byte, x87_instruction *decoded)
{
    decoded->has_wide_operand |= byte == PREFIX_OPERAND_SIZE;
    return address_form_take_prefix(&decoded->operand, byte) || byte == PREFIX_OPERAND_SIZE ||
           byte == 0xF0 || byte == 0xF2 || byte == 0xF3; /* LOCK, REPNE and REP */
}

static void describe_operand(x87_instruction *decoded)
{
    const uint8_t modrm = (uint8_t)decoded->code;
    const memory_form form = memory_forms[decoded->code >> 8][modrm >> 3 & 7];
    decoded->traits = form.traits;
    decoded->operand_size = form.size;
    if ((form.traits & X87_ENVIRONMENT) && decoded->has_wide_operand)
        decoded->operand_size += ENVIRONMENT_SIZE;
}

bool x87_decode_at(const cpu *c, uint32_t linear, x87_instruction *decoded)
{
    uint8_t spare[MAX_INSTRUCTION_SIZE + LONGEST_ADDRESS];
    const uint8_t *bytes = memory_code_at(c, linear, sizeof spare, spare);
    *decoded = (x87_instruction){.operand.segment = SEGMENT_NONE};
    unsigned at = 0;
    for (; (bytes[at] & 0xF8) != OPCODE_X87; at++) {
        if (at + 2 == MAX_INSTRUCTION_SIZE || !take_prefix(bytes[at], decoded))
            return false;
    }
    const uint8_t modrm = bytes[at + 1];
    const unsigned opcode = bytes[at] & 7U;
    decoded->code = (uint16_t)(opcode << 8 | modrm);
    if (modrm >= 0xC0) {
        decoded->form = (uint16_t)(opcode << 6 | (modrm & 0x3FU));
        decoded->traits = register_form_traits(decoded->code);
        at += 2;
    } else {
        decoded->form = (uint16_t)(X87_FIRST_MEMORY_FORM + (opcode << 3 | (modrm >> 3 & 7U)));
        describe_operand(decoded);
        at += 1 + address_form_take_operand(&decoded->operand, bytes + at + 1);
    }
    decoded->size = (uint8_t)at;
    return at <= MAX_INSTRUCTION_SIZE && paging_address_of(c, linear + at - 1) != NO_ADDRESS;
}

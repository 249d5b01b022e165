/*
 * What an instruction does with data, in a form that is quick to follow each time it runs. Unlike
 * decode.h, it tells every operation apart, and it needs no Capstone.
 */
#ifndef EMU16_ACTION_H
#define EMU16_ACTION_H

#include <stdbool.h>
#include <stdint.h>

/* A register is named by its number times 16, plus 1 for a high byte. The order is the x86's. */
enum {
    SLOT_AX = 0x00,
    SLOT_AH = 0x01,
    SLOT_CX = 0x10,
    SLOT_DX = 0x20,
    SLOT_BX = 0x30,
    SLOT_SP = 0x40,
    SLOT_BP = 0x50,
    SLOT_SI = 0x60,
    SLOT_DI = 0x70,
    SLOT_ES = 0x80,
    SLOT_CS = 0x90,
    SLOT_SS = 0xA0,
    SLOT_DS = 0xB0,
    SLOT_FS = 0xC0,
    SLOT_GS = 0xD0,
    SLOT_ZERO = 0xE0, /* stands in for a base or an index that an address lacks */
    SLOT_STRIDE = 0x10
};

/* The conditions that a branch may depend on. Those that SAHF loads have their own bits. */
enum {
    CONDITION_CARRY = 0x01,
    CONDITION_PARITY = 0x04,
    CONDITION_OVERFLOW = 0x08,
    CONDITION_LESS = 0x10, /* the sign differs from the overflow */
    CONDITION_ZERO = 0x40,
    CONDITION_SIGN = 0x80,
    CONDITIONS_ALL = 0xDD
};

typedef enum action_kind {
    /* These two groups are in the order of their opcodes. */
    ACTION_ADD,
    ACTION_OR,
    ACTION_ADC,
    ACTION_SBB,
    ACTION_AND,
    ACTION_SUB,
    ACTION_XOR,
    ACTION_CMP,

    ACTION_ROL,
    ACTION_ROR,
    ACTION_RCL,
    ACTION_RCR,
    ACTION_SHL,
    ACTION_SHR,
    ACTION_SAL,
    ACTION_SAR,

    ACTION_TEST,
    ACTION_INCREMENT, /* by the source, which is 1 or -1 */
    ACTION_NEG,
    ACTION_NOT,
    ACTION_MOVE, /* a narrower source is extended with zeros */
    ACTION_MOVE_SIGNED,
    ACTION_SPREAD_SIGN, /* CWD */
    ACTION_LEA,
    ACTION_LOAD_FAR, /* `constant` is the segment register */
    ACTION_XCHG,
    ACTION_XLAT,
    ACTION_SCALE, /* IMUL of the source by `constant` */
    ACTION_TIMES, /* IMUL of the target by the source */
    ACTION_MUL,
    ACTION_IMUL,
    ACTION_DIV,
    ACTION_IDIV,

    ACTION_PUSH,
    ACTION_POP,
    ACTION_PUSHA,
    ACTION_POPA,
    ACTION_PUSHF,
    ACTION_POPF,
    ACTION_ENTER, /* `constant` bytes, at the level that `displacement` gives */
    ACTION_LEAVE,
    ACTION_CALL,
    ACTION_CALL_FAR, /* if direct, the source is the segment */
    ACTION_RETURN,   /* and releases `constant` bytes */
    ACTION_RETURN_FAR,
    ACTION_IRET,

    ACTION_JUMP, /* an indirect one */
    ACTION_JUMP_FAR,
    ACTION_BRANCH,
    ACTION_LOOP, /* adds `constant` to the count first: -1, or 0 for JCXZ */

    ACTION_MOVS,
    ACTION_CMPS,
    ACTION_STOS,
    ACTION_LODS,
    ACTION_SCAS,

    ACTION_SET_FLAG, /* the flag in `displacement` to that in `constant` */
    ACTION_CMC,
    ACTION_SAHF,
    ACTION_LAHF,
    ACTION_SET_IF, /* SETcc and SALC */
    ACTION_X87,    /* `constant` is the opcode's low 3 bits and the ModR/M byte */
    ACTION_MIX,    /* the target and the flags depend in some way on both operands */
    ACTION_PROBE,  /* the flags alone do */
    ACTION_QUERY,  /* the target is given a value from the system */
    ACTION_NOTHING,
    ACTION_UNKNOWN /* it may change any register */
} action_kind;

typedef enum place_form {
    PLACE_NONE,
    PLACE_REGISTER,
    PLACE_MEMORY,
    PLACE_CONSTANT
} place_form;

typedef struct place {
    uint8_t form; /* a place_form */
    uint8_t slot;
    uint8_t size;
} place;

typedef struct action {
    uint32_t constant;
    uint32_t displacement;
    uint8_t segment, base, index, scale; /* of the operand in memory; the index is shifted left */
    place target, source;
    uint8_t kind;       /* an action_kind */
    uint8_t size;       /* of the operation */
    uint8_t conditions; /* that it reads */
    uint8_t repeat;     /* the REP prefix, or 0 */
    bool has_wide_address;
} action;

/* For sets of registers. */
static inline uint32_t slot_bit(unsigned slot)
{
    return 1U << slot / SLOT_STRIDE;
}

static inline bool place_is_register(place at, unsigned slot)
{
    return at.form == PLACE_REGISTER && at.slot == slot;
}

static inline bool action_is_string(const action *a)
{
    return a->kind >= ACTION_MOVS && a->kind <= ACTION_SCAS;
}

static inline bool action_uses_stack(const action *a)
{
    return a->kind >= ACTION_PUSH && a->kind <= ACTION_IRET;
}

static inline bool action_sets_segment(const action *a)
{
    return a->target.form == PLACE_REGISTER && a->target.slot >= SLOT_ES;
}

static inline bool action_has_memory_operand(const action *a)
{
    return a->kind != ACTION_LEA &&
           (a->target.form == PLACE_MEMORY || a->source.form == PLACE_MEMORY);
}

static inline bool action_stores_x87_status(const action *a)
{
    return a->kind == ACTION_X87 && a->constant == 0x7E0; /* FNSTSW AX */
}

/* Whether the operand's address has a pointer or an index in it, and not just BP or a constant. */
static inline bool action_goes_by_pointer(const action *a)
{
    return (a->base != SLOT_ZERO && a->base != SLOT_BP) || a->index != SLOT_ZERO;
}

/* `bytes` must go on for 16 more than the longest instruction, with any values. */
action action_decode(const uint8_t *bytes);

#endif

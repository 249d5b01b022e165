/* Instructions as operations and operands. Only this folder knows Capstone. */
#ifndef EMU16_DECODE_H
#define EMU16_DECODE_H

#include "decode/timing.h"
#include "emu16/symbols.h"

#define MAX_INSTRUCTION_SIZE 15U

/* The members of emu16_registers in their order, and then the 386's segment registers. */
typedef enum register_index {
    REGISTER_AX,
    REGISTER_BX,
    REGISTER_CX,
    REGISTER_DX,
    REGISTER_SI,
    REGISTER_DI,
    REGISTER_BP,
    REGISTER_SP,
    REGISTER_IP,
    REGISTER_FLAGS,
    REGISTER_CS,
    REGISTER_DS,
    REGISTER_ES,
    REGISTER_SS,
    REGISTER_FS,
    REGISTER_GS,
    REGISTER_NONE
} register_index;

/* The operations that some code asks about. Add one when you need it. */
typedef enum operation_kind {
    OPERATION_OTHER,
    OPERATION_MOV,
    OPERATION_LOAD_FAR, /* LDS, LES, LFS, LGS or LSS */
    OPERATION_LODS,
    OPERATION_XLAT,
    OPERATION_XCHG,
    OPERATION_PUSH,
    OPERATION_POP,
    OPERATION_LEA,
    OPERATION_ADD, /* or INC, which has no second operand */
    OPERATION_SUB,
    OPERATION_AND,
    OPERATION_OR,
    OPERATION_XOR,
    OPERATION_COMPARE /* CMP or TEST */
} operation_kind;

typedef enum operand_kind {
    OPERAND_NONE,
    OPERAND_REGISTER,
    OPERAND_MEMORY,
    OPERAND_CONSTANT
} operand_kind;

/* A register that plays no part is REGISTER_NONE. */
typedef struct operand {
    uint8_t kind; /* an operand_kind */
    uint8_t size;
    uint8_t base;      /* the register itself, or the address's base */
    bool is_high_byte; /* AH rather than AL */
    uint8_t segment, index, scale;
    int32_t value; /* the constant, or the address's displacement */
} operand;

typedef struct instruction {
    emu16_far address;
    emu16_far target; /* of a direct jump or call, otherwise 0 */
    uint8_t size;     /* 1 for an invalid opcode, whose flow is FLOW_INVALID */
    bool has_32_bit_address;
    operation_kind operation;
    timing timing;       /* outside protected mode */
    operand operands[2]; /* the destination first */
} instruction;

typedef struct decoder decoder;

/* NULL if the host is out of memory. */
decoder *decoder_create(void);
void decoder_destroy(decoder *d);

/*
 * Each takes the `available` bytes at an instruction's start, at least one. Decoding is cached by
 * address and checked against the bytes, so nobody has to say when code changes.
 */
instruction decode_instruction(decoder *d, emu16_far address, const uint8_t *bytes,
                               size_t available);
void decode_listing(decoder *d, emu16_far address, const uint8_t *bytes, size_t available,
                    emu16_instruction *listing);

/* Just the length, which is faster than a first decoding; 0 if the instruction is invalid. */
unsigned decode_length(decoder *d, const uint8_t *bytes, size_t available);

static inline emu16_far instruction_end(const instruction *i)
{
    return emu16_far_add(i->address, i->size);
}

static inline bool flow_is_call(control_flow flow)
{
    return flow == FLOW_NEAR_CALL || flow == FLOW_FAR_CALL;
}

static inline bool flow_is_return(control_flow flow)
{
    return flow == FLOW_NEAR_RETURN || flow == FLOW_FAR_RETURN;
}

/* Whether the next instruction can run after this one. */
static inline bool flow_goes_on(control_flow flow)
{
    return flow == FLOW_NEXT || flow == FLOW_BRANCH || flow == FLOW_INTERRUPT || flow_is_call(flow);
}

static inline bool operand_is_register(const operand *o, register_index name)
{
    return o->kind == OPERAND_REGISTER && o->base == name;
}

/* A local variable or an argument: BP plus a constant. */
static inline bool operand_is_in_frame(const operand *o)
{
    return o->kind == OPERAND_MEMORY && o->base == REGISTER_BP && o->index == REGISTER_NONE;
}

/* The first operand that is in memory. If there is none, its kind is not OPERAND_MEMORY. */
static inline const operand *instruction_memory(const instruction *i)
{
    return &i->operands[i->operands[0].kind != OPERAND_MEMORY];
}

#endif

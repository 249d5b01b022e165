/* Where each calling convention puts its arguments and its result. */
#ifndef EMU16_CONVENTION_H
#define EMU16_CONVENTION_H

#include "decode/decode.h"
#include "emu16/call.h"
#include "emu16/machine.h"

static inline uint16_t *convention_register(emu16_registers *registers, register_index index)
{
    return (uint16_t *)(void *)((char *)registers + index * sizeof(uint16_t));
}

/* A call may have one more than its arguments: the hidden pointer to its result. */
#define MAX_PLACES (EMU16_MAX_ARGUMENTS + 1)

typedef struct argument_place {
    uint16_t size;
    bool in_registers, is_high_byte;
    uint8_t low, high; /* register indexes; 8 bytes are always in AX:BX:CX:DX */
    uint16_t offset;   /* from the first byte above the return address */
    bool is_variable;  /* the place has the far address of a four-byte variable with the value */
} argument_place;

static inline argument_place convention_in_registers(uint8_t size, uint8_t low, uint8_t high)
{
    return (argument_place){.size = size, .in_registers = true, .low = low, .high = high};
}

typedef struct argument_layout {
    argument_place places[MAX_PLACES];
    uint16_t registers; /* a mask of register_index bits */
    uint8_t half_used;  /* the register whose high byte is free, or REGISTER_NONE */
    uint16_t return_size;
    uint16_t stack_size;
    uint16_t callee_pops;
    /* No convention sets these. They are for a function whose ways have been found by trying it. */
    argument_place result; /* if its size is 0, the result is in AX or DX:AX */
    uint16_t success_flags, known_flags;
} argument_layout;

/* A number, a pointer or a structure. Only a structure has a `size`. */
typedef struct value_type {
    emu16_argument_kind kind;
    uint16_t size;
} value_type;

typedef struct prototype {
    value_type result;
    value_type parameters[EMU16_MAX_ARGUMENTS];
    size_t count;
    emu16_compiler compiler;
} prototype;

typedef enum result_way {
    RESULT_IN_REGISTERS, /* AX, DX:AX or AX:BX:CX:DX */
    RESULT_IN_X87,
    RESULT_IN_STATIC, /* AX points to it */
    /* The caller has room for it on the stack, and passes a hidden pointer to that. */
    RESULT_THROUGH_SI,
    RESULT_THROUGH_NEAR,
    RESULT_THROUGH_FAR
} result_way;

static inline bool convention_is_watcom(emu16_convention convention)
{
    return convention == EMU16_WATCOM || convention == EMU16_WATCOM_VARIADIC;
}

static inline bool convention_is_by_watcom(emu16_compiler compiler)
{
    return compiler == EMU16_WATCOM_X87 || compiler == EMU16_WATCOM_FPC;
}

static inline bool convention_has_far_data(char model)
{
    return model != 's' && model != 'm';
}

uint16_t convention_size_of(value_type type, char model);

/* Whether the next three need to know the compiler. */
bool convention_depends_on_compiler(const emu16_function *function, const prototype *types);
result_way convention_result_way(const emu16_function *function, const prototype *types);
/* A cdecl function of Microsoft C 5 returns a float as a double. */
emu16_argument_kind convention_result_kind(const emu16_function *function, const prototype *types);
/* A hidden pointer on the stack has the place after the last parameter's. */
void convention_lay_out_prototype(const emu16_function *function, char model,
                                  const prototype *types, argument_layout *layout);

/* For a function that takes and returns only integers of up to 32 bits and pointers. */
void convention_lay_out(const emu16_function *function, char model,
                        const emu16_argument_kind *kinds, size_t count, argument_layout *layout);

/* For a Pascal procedure whose first parameter, before those laid out, is a variable for its
 * result. */
static inline void convention_return_by_variable(argument_layout *layout)
{
    layout->result = (argument_place){.size = 4, .offset = layout->stack_size, .is_variable = true};
    layout->callee_pops = layout->stack_size += 4;
}

/* What is in a place, at a function's entry. For a variable, that is its address. */
uint32_t convention_get(emu16 *m, const emu16_registers *entry, const argument_layout *layout,
                        argument_place place);
void convention_set(emu16 *m, emu16_registers *entry, const argument_layout *layout,
                    argument_place place, uint32_t value);

/* Four or fewer bytes of guest memory, with no checks by observers. Out of reach, they are 0. */
uint32_t convention_load(emu16 *m, emu16_far pointer, uint32_t size);
void convention_store(emu16 *m, emu16_far pointer, uint32_t size, uint32_t value);

/* A value of 2, 4 or 8 bytes in the registers of `place`. */
uint64_t convention_take(emu16_registers *registers, const argument_place *place);

static inline void convention_put(emu16_registers *registers, const argument_place *place,
                                  uint64_t bits)
{
    if (place->size == 8) {
        registers->ax = (uint16_t)(bits >> 48);
        registers->bx = (uint16_t)(bits >> 32);
        registers->cx = (uint16_t)(bits >> 16);
        registers->dx = (uint16_t)bits;
    } else if (place->is_high_byte) {
        *convention_register(registers, place->low) |= (uint16_t)(bits << 8);
    } else {
        *convention_register(registers, place->high) = (uint16_t)(bits >> 16);
        *convention_register(registers, place->low) = (uint16_t)bits;
    }
}

/* Where a result of `size` bytes is, if it is in registers. */
static inline argument_place convention_result_place(uint16_t size)
{
    return (argument_place){.size = size,
                            .in_registers = true,
                            .low = REGISTER_AX,
                            .high = size > 2 ? REGISTER_DX : REGISTER_AX};
}

/* Between a host's double and the bits of a guest's float or double. Other kinds are unchanged. */
uint64_t convention_bits_of(emu16_argument_kind kind, emu16_value number);
emu16_value convention_value_of(emu16_argument_kind kind, uint64_t bits);

/* A near pointer as the far one that it means. */
static inline emu16_far convention_widen(uint16_t ds, uint16_t offset)
{
    return offset != 0 ? emu16_make_far(ds, offset) : 0;
}

#endif

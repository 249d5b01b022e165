/* Where each calling convention puts its arguments. */
#ifndef EMU16_CONVENTION_H
#define EMU16_CONVENTION_H

#include "decode/decode.h"
#include "emu16/call.h"
#include "emu16/machine.h"

static inline uint16_t *convention_register(emu16_registers *registers, register_index index)
{
    return (uint16_t *)(void *)((char *)registers + index * sizeof(uint16_t));
}

typedef struct argument_place {
    uint8_t size;
    bool in_registers;
    uint8_t low, high; /* register indexes */
    uint16_t offset;   /* from the first byte above the return address */
    bool is_variable;  /* the place has the far address of a four-byte variable with the value */
} argument_place;

static inline argument_place convention_in_registers(uint8_t size, uint8_t low, uint8_t high)
{
    return (argument_place){.size = size, .in_registers = true, .low = low, .high = high};
}

typedef struct argument_layout {
    argument_place places[EMU16_MAX_ARGUMENTS];
    uint16_t registers; /* a mask of register_index bits */
    uint16_t return_size;
    uint16_t stack_size;
    uint16_t callee_pops;
    /* No convention sets these. They are for a function whose ways have been found by trying it. */
    argument_place result; /* if its size is 0, the result is in AX or DX:AX */
    uint16_t success_flags, known_flags;
} argument_layout;

static inline bool convention_has_far_data(char model)
{
    return model != 's' && model != 'm';
}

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

/* A near pointer as the far one that it means. */
static inline emu16_far convention_widen(uint16_t ds, uint16_t offset)
{
    return offset != 0 ? emu16_make_far(ds, offset) : 0;
}

#endif

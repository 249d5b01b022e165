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
} argument_place;

typedef struct argument_layout {
    argument_place places[EMU16_MAX_ARGUMENTS];
    uint16_t registers; /* a mask of register_index bits */
    uint16_t return_size;
    uint16_t stack_size;
    uint16_t callee_pops;
} argument_layout;

static inline bool convention_has_far_data(char model)
{
    return model != 's' && model != 'm';
}

void convention_lay_out(const emu16_function *function, char model,
                        const emu16_argument_kind *kinds, size_t count, argument_layout *layout);

/* A near pointer as the far one that it means. */
static inline emu16_far convention_widen(uint16_t ds, uint16_t offset)
{
    return offset != 0 ? emu16_make_far(ds, offset) : 0;
}

#endif

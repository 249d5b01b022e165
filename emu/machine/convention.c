#include "machine/convention.h"

#include <string.h>

#include "base/array.h"
#include "base/bytes.h"
#include "machine/machine.h"

#define FOUR_REGISTERS                                                                             \
    (1U << REGISTER_AX | 1U << REGISTER_BX | 1U << REGISTER_CX | 1U << REGISTER_DX)

/* Watcom takes the first free one of AX, DX, BX and CX, or of the pairs DX:AX and CX:BX. */
static inline bool take_registers(argument_place *place, uint16_t *taken)
{
    static const uint8_t order[] = {REGISTER_AX, REGISTER_DX, REGISTER_BX, REGISTER_CX};
    const size_t count = place->size / 2U;
    for (size_t i = 0; i < COUNT_OF(order); i += count) {
        place->low = order[i];
        place->high = order[i + count - 1];
        const uint16_t mask =
            count == 4 ? FOUR_REGISTERS : (uint16_t)(1U << place->low | 1U << place->high);
        if (!(*taken & mask)) {
            *taken |= mask;
            return true;
        }
    }
    return false;
}

/* Once one argument has gone on the stack, the rest follow it. */
static inline void add_place(argument_layout *layout, size_t index, uint16_t size,
                             bool may_use_registers)
{
    argument_place *place = &layout->places[index];
    *place = (argument_place){.size = size, .offset = layout->stack_size};
    place->in_registers =
        may_use_registers && layout->stack_size == 0 && take_registers(place, &layout->registers);
    if (!place->in_registers)
        layout->stack_size += size;
}

/* Two structures of one byte share a register. */
static void add_byte_place(argument_layout *layout, size_t index)
{
    argument_place *place = &layout->places[index];
    if (layout->half_used != REGISTER_NONE && layout->stack_size == 0) {
        *place = (argument_place){
            .size = 2, .in_registers = true, .is_high_byte = true, .low = layout->half_used};
        layout->half_used = REGISTER_NONE;
    } else {
        add_place(layout, index, 2, true);
        layout->half_used = place->low;
    }
}

static inline void start_layout(const emu16_function *function, argument_layout *layout)
{
    layout->registers = layout->known_flags = layout->success_flags = 0;
    layout->result = (argument_place){0};
    layout->half_used = REGISTER_NONE;
    layout->stack_size = 0;
    layout->return_size = function->is_far ? 4 : 2;
}

static inline void finish_layout(const emu16_function *function, size_t count,
                                 argument_layout *layout)
{
    for (size_t i = 0; function->convention == EMU16_PASCAL && i < count; i++) {
        argument_place *place = &layout->places[i];
        place->offset = (uint16_t)(layout->stack_size - place->offset - place->size);
    }
    const bool caller_pops =
        function->convention == EMU16_CDECL || function->convention == EMU16_WATCOM_VARIADIC;
    layout->callee_pops = caller_pops ? 0 : layout->stack_size;
}

static inline bool uses_registers(const emu16_function *function)
{
    return function->convention == EMU16_WATCOM;
}

static inline uint16_t size_of_plain(emu16_argument_kind kind, char model)
{
    const bool is_long = kind == EMU16_ARGUMENT_32 ||
                         (kind == EMU16_ARGUMENT_POINTER && convention_has_far_data(model));
    return is_long ? 4 : 2;
}

void convention_lay_out(const emu16_function *function, char model,
                        const emu16_argument_kind *kinds, size_t count, argument_layout *layout)
{
    start_layout(function, layout);
    for (size_t i = 0; i < count; i++)
        add_place(layout, i, size_of_plain(kinds[i], model), uses_registers(function));
    finish_layout(function, count, layout);
}

uint16_t convention_size_of(value_type type, char model)
{
    if (type.kind == EMU16_ARGUMENT_STRUCT)
        return type.size;
    if (type.kind == EMU16_ARGUMENT_64 || type.kind == EMU16_ARGUMENT_DOUBLE)
        return 8;
    return type.kind == EMU16_ARGUMENT_FLOAT ? 4 : size_of_plain(type.kind, model);
}

static bool is_real(value_type type)
{
    return type.kind == EMU16_ARGUMENT_FLOAT || type.kind == EMU16_ARGUMENT_DOUBLE;
}

/* A structure of 1, 2 or 4 bytes travels as an integer of that size would. */
static bool is_like_integer(value_type type)
{
    return type.kind == EMU16_ARGUMENT_STRUCT ? type.size <= 4 && type.size != 3 : !is_real(type);
}

bool convention_depends_on_compiler(const emu16_function *function, const prototype *types)
{
    bool depends = is_real(types->result) || types->result.kind == EMU16_ARGUMENT_STRUCT;
    for (size_t i = 0; uses_registers(function) && i < types->count; i++)
        depends |= is_real(types->parameters[i]);
    return depends;
}

emu16_argument_kind convention_result_kind(const emu16_function *function, const prototype *types)
{
    const bool is_widened = types->result.kind == EMU16_ARGUMENT_FLOAT &&
                            types->compiler == EMU16_MICROSOFT_5 &&
                            function->convention == EMU16_CDECL;
    return is_widened ? EMU16_ARGUMENT_DOUBLE : types->result.kind;
}

/* docs/calls.md has this as a table. */
result_way convention_result_way(const emu16_function *function, const prototype *types)
{
    const value_type result = types->result;
    const emu16_compiler compiler = types->compiler;
    if (!is_real(result) && result.kind != EMU16_ARGUMENT_STRUCT)
        return RESULT_IN_REGISTERS;
    if (convention_is_watcom(function->convention)) {
        if (is_real(result))
            return compiler == EMU16_WATCOM_FPC ? RESULT_IN_REGISTERS : RESULT_IN_X87;
        return is_like_integer(result) ? RESULT_IN_REGISTERS : RESULT_THROUGH_SI;
    }
    if (compiler == EMU16_BORLAND || compiler == EMU16_TURBO_C) {
        if (is_real(result))
            return RESULT_IN_X87;
        if (is_like_integer(result))
            return RESULT_IN_REGISTERS;
        return compiler == EMU16_BORLAND ? RESULT_THROUGH_FAR : RESULT_IN_STATIC;
    }
    if (function->convention == EMU16_PASCAL)
        return RESULT_THROUGH_NEAR;
    return is_like_integer(result) && !convention_is_by_watcom(compiler) ? RESULT_IN_REGISTERS
                                                                         : RESULT_IN_STATIC;
}

void convention_lay_out_prototype(const emu16_function *function, char model,
                                  const prototype *types, argument_layout *layout)
{
    const result_way way = convention_result_way(function, types);
    start_layout(function, layout);
    if (way == RESULT_THROUGH_FAR)
        add_place(layout, types->count, 4, false);
    for (size_t i = 0; i < types->count; i++) {
        const value_type type = types->parameters[i];
        const bool suits_registers =
            is_like_integer(type) || (is_real(type) && types->compiler == EMU16_WATCOM_FPC);
        const uint16_t size = convention_size_of(type, model);
        if (size == 1 && uses_registers(function))
            add_byte_place(layout, i);
        else
            add_place(layout, i, (size + 1U) & ~1U, suits_registers && uses_registers(function));
    }
    if (way == RESULT_THROUGH_NEAR)
        add_place(layout, types->count, 2, false);
    const bool has_hidden = way == RESULT_THROUGH_NEAR || way == RESULT_THROUGH_FAR;
    finish_layout(function, types->count + has_hidden, layout);
    if (way == RESULT_THROUGH_SI)
        layout->registers |= 1U << REGISTER_SI;
    if (types->result.kind == EMU16_ARGUMENT_64 || types->result.kind == EMU16_ARGUMENT_DOUBLE)
        layout->registers |= FOUR_REGISTERS;
}

uint64_t convention_take(emu16_registers *registers, const argument_place *place)
{
    if (place->size == 8)
        return (uint64_t)emu16_make_far(registers->ax, registers->bx) << 32 |
               emu16_make_far(registers->cx, registers->dx);
    const uint16_t high = place->size > 2 ? *convention_register(registers, place->high) : 0;
    return emu16_make_far(high, *convention_register(registers, place->low));
}

uint64_t convention_bits_of(emu16_argument_kind kind, emu16_value number)
{
    if (kind != EMU16_ARGUMENT_FLOAT)
        return number.u64;
    const float single = (float)number.f64;
    uint32_t bits;
    memcpy(&bits, &single, sizeof bits);
    return bits;
}

emu16_value convention_value_of(emu16_argument_kind kind, uint64_t bits)
{
    if (kind != EMU16_ARGUMENT_FLOAT)
        return (emu16_value){.u64 = bits};
    float single;
    memcpy(&single, &bits, sizeof single);
    return (emu16_value){.f64 = single};
}

uint32_t convention_load(emu16 *m, emu16_far pointer, uint32_t size)
{
    const uint8_t *bytes = machine_view(m, pointer, size);
    return bytes == NULL ? 0 : size == 4 ? load32(bytes) : load16(bytes);
}

void convention_store(emu16 *m, emu16_far pointer, uint32_t size, uint32_t value)
{
    uint8_t bytes[4];
    store32(bytes, value);
    emu16_address address;
    if (cpu_translate(machine_cpu(m), pointer, size, true, &address) == EMU16_FAULT_NONE)
        memcpy(cpu_poke(machine_cpu(m), address, size), bytes, size);
}

static emu16_far on_stack(const emu16_registers *entry, const argument_layout *layout,
                          argument_place place)
{
    return emu16_make_far(entry->ss, (uint16_t)(entry->sp + layout->return_size + place.offset));
}

uint32_t convention_get(emu16 *m, const emu16_registers *entry, const argument_layout *layout,
                        argument_place place)
{
    if (!place.in_registers)
        return convention_load(m, on_stack(entry, layout, place), place.size);
    emu16_registers r = *entry;
    return emu16_make_far(place.size == 4 ? *convention_register(&r, place.high) : 0,
                          *convention_register(&r, place.low));
}

void convention_set(emu16 *m, emu16_registers *entry, const argument_layout *layout,
                    argument_place place, uint32_t value)
{
    if (!place.in_registers) {
        convention_store(m, on_stack(entry, layout, place), place.size, value);
        return;
    }
    if (place.size == 4)
        *convention_register(entry, place.high) = (uint16_t)(value >> 16);
    *convention_register(entry, place.low) = (uint16_t)value;
}

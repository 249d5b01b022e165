#include "machine/convention.h"

#include <string.h>

#include "base/array.h"
#include "base/bytes.h"
#include "machine/machine.h"

/* Watcom takes the first free one of AX, DX, BX and CX, or of the pairs DX:AX and CX:BX. */
static bool take_registers(argument_place *place, uint16_t *taken)
{
    static const uint8_t order[] = {REGISTER_AX, REGISTER_DX, REGISTER_BX, REGISTER_CX};
    const size_t count = place->size / 2U;
    for (size_t i = 0; i < COUNT_OF(order); i += count) {
        place->low = order[i];
        place->high = order[i + count - 1];
        const uint16_t mask = (uint16_t)(1U << place->low | 1U << place->high);
        if (!(*taken & mask)) {
            *taken |= mask;
            return true;
        }
    }
    return false;
}

void convention_lay_out(const emu16_function *function, char model,
                        const emu16_argument_kind *kinds, size_t count, argument_layout *layout)
{
    layout->registers = layout->known_flags = layout->success_flags = 0;
    layout->result = (argument_place){0};
    layout->stack_size = 0;
    layout->return_size = function->is_far ? 4 : 2;
    bool may_use_registers = function->convention == EMU16_WATCOM;
    for (size_t i = 0; i < count; i++) {
        const bool is_long = kinds[i] == EMU16_ARGUMENT_32 ||
                             (kinds[i] == EMU16_ARGUMENT_POINTER && convention_has_far_data(model));
        argument_place *place = &layout->places[i];
        *place = (argument_place){.size = is_long ? 4 : 2, .offset = layout->stack_size};
        may_use_registers = may_use_registers && take_registers(place, &layout->registers);
        place->in_registers = may_use_registers;
        if (!place->in_registers)
            layout->stack_size += place->size;
    }
    for (size_t i = 0; function->convention == EMU16_PASCAL && i < count; i++) {
        argument_place *place = &layout->places[i];
        place->offset = (uint16_t)(layout->stack_size - place->offset - place->size);
    }
    layout->callee_pops = function->convention == EMU16_CDECL ? 0 : layout->stack_size;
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

/*
 * Host functions that the guest calls. A near pointer to one must lead into the caller's own code
 * segment, which has no spare bytes. So a callback's address is in the middle of an instruction,
 * where nothing else arrives, and has a breakpoint.
 */
#include <string.h>

#include "base/error.h"
#include "machine/internal.h"

/* A static result lies this far below SP, clear of an interrupt that comes before it is read. */
#define STATIC_RESULT_DEPTH 128

static const symbol_table *symbols_holding(const emu16 *m, emu16_far code)
{
    uint32_t position;
    const loaded_module *loaded = module_holding(m, code, &position);
    return loaded != NULL ? loaded->symbols : NULL;
}

const placed_callback *callback_at(const emu16 *m, emu16_far code)
{
    for (size_t i = 0; i < m->callbacks.count; i++) {
        const placed_callback *placed = &m->callbacks.items[i];
        if (placed->function.address == code && placed->symbols == symbols_holding(m, code))
            return placed;
    }
    return NULL;
}

bool machine_is_callback(const emu16 *m, emu16_far code)
{
    return callback_at(m, code) != NULL;
}

/* ---- Placing ---- */

typedef struct address_search {
    emu16 *m;
    uint16_t segment;
    emu16_far found;
} address_search;

/*
 * Code does jump past a prefix and into a constant, and a floating-point emulator rewrites its
 * INTs. The second byte of any other instruction is safe.
 */
static bool seek_address(void *context, const instruction *found)
{
    address_search *search = context;
    const control_flow flow = found->timing.flow;
    const bool suits = flow == FLOW_NEXT ? found->operation != OPERATION_OTHER &&
                                               found->operands[1].kind != OPERAND_CONSTANT
                                         : flow < FLOW_NEAR_RETURN;
    const uint8_t *bytes = machine_view(search->m, found->address, 2);
    const emu16_far inside = emu16_far_add(found->address, 1);
    if (suits && found->size >= 2 && bytes != NULL && bytes[0] == found->timing.opcode &&
        emu16_segment_of(inside) == search->segment && callback_at(search->m, inside) == NULL)
        search->found = inside;
    return search->found == 0;
}

static bool seek_in_function(void *context, const emu16_symbol *symbol)
{
    address_search *search = context;
    if (symbol->is_code && emu16_segment_of(symbol->address) == search->segment)
        function_walk(search->m, symbol->address, seek_address, search);
    return search->found == 0;
}

static bool is_same(const placed_callback *a, const placed_callback *b)
{
    return a->callback.function == b->callback.function &&
           a->callback.context == b->callback.context &&
           a->callback.returns == b->callback.returns &&
           memcmp(a->callback.parameters, b->callback.parameters, sizeof a->callback.parameters) ==
               0 &&
           emu16_segment_of(a->function.address) == emu16_segment_of(b->function.address) &&
           a->function.convention == b->function.convention &&
           a->function.is_far == b->function.is_far &&
           a->callback.compiler == b->callback.compiler && a->symbols == b->symbols;
}

static prototype prototype_of(const emu16_callback *callback)
{
    prototype types = {.result.kind = callback->returns, .compiler = callback->compiler};
    for (; types.count < EMU16_MAX_ARGUMENTS &&
           callback->parameters[types.count] != EMU16_ARGUMENT_END;
         types.count++)
        types.parameters[types.count].kind = callback->parameters[types.count];
    return types;
}

static emu16_status check_callback(emu16 *m, const placed_callback *placed)
{
    const prototype types = prototype_of(&placed->callback);
    bool is_valid = placed->callback.function != NULL && types.result.kind <= EMU16_ARGUMENT_DOUBLE;
    for (size_t i = 0; i < types.count; i++)
        is_valid &= types.parameters[i].kind <= EMU16_ARGUMENT_DOUBLE;
    if (!is_valid)
        return machine_fail(m, EMU16_BAD_ARGUMENT,
                            "a callback has a function, which takes and returns only numbers and "
                            "pointers");
    if (placed->callback.compiler == EMU16_ANY_COMPILER &&
        convention_depends_on_compiler(&placed->function, &types))
        return arguments_refuse_compiler(m, placed->function.address);
    return EMU16_OK;
}

emu16_status emu16_place_callback(emu16 *m, const emu16_callback *callback,
                                  const emu16_function *like, emu16_far *address)
{
    placed_callback placed = {.callback = *callback,
                              .function = *like,
                              .model = function_model_at(m, like->address),
                              .symbols = symbols_holding(m, like->address)};
    if (like->convention == EMU16_WATCOM_VARIADIC)
        placed.function.convention = EMU16_WATCOM;
    if (callback->compiler == EMU16_ANY_COMPILER)
        placed.callback.compiler = function_compiler_at(m, like->address);
    const emu16_status status = check_callback(m, &placed);
    if (status != EMU16_OK)
        return status;
    size_t index = 0;
    while (index < m->callbacks.count && !is_same(&m->callbacks.items[index], &placed))
        index++;

    address_search search = {m, emu16_segment_of(like->address), 0};
    if (index < m->callbacks.count)
        search.found = m->callbacks.items[index].function.address;
    else
        function_walk(m, like->address, seek_address, &search);
    if (search.found == 0)
        machine_each_symbol(m, seek_in_function, &search);
    if (search.found == 0 || !emu16_resolve(m, search.found, &placed.address))
        return machine_fail(m, EMU16_NO_MEMORY, "the segment of %s has no address for a callback",
                            emu16_label_of(m, like->address).text);
    placed.function.address = *address = search.found;
    if (!ARRAY_RESERVE(&m->callbacks, index + 1) || !cpu_add_breakpoint(m->cpu, placed.address))
        return error_no_memory(&m->error);
    /* A module that has been loaded again may be elsewhere in memory. */
    if (index < m->callbacks.count)
        cpu_remove_breakpoint(m->cpu, m->callbacks.items[index].address);
    else
        m->callbacks.count++;
    m->callbacks.items[index] = placed;
    return EMU16_OK;
}

/* ---- Running ---- */

/* An argument that is out of reach is 0. */
static uint64_t read_argument(emu16 *m, const argument_layout *layout, size_t index)
{
    emu16_registers *r = cpu_registers(m->cpu);
    const argument_place *place = &layout->places[index];
    if (place->in_registers)
        return convention_take(r, place);
    const uint8_t *bytes = machine_view(
        m, emu16_far_add(stack_pointer(r), layout->return_size + place->offset), place->size);
    uint64_t bits = 0;
    if (bytes != NULL)
        memcpy(&bits, bytes, place->size);
    return bits;
}

/* Stores a float or a double where the convention wants it, and points DX:AX to it. */
static emu16_status return_in_memory(emu16 *m, const placed_callback *placed, emu16_far hidden,
                                     uint64_t bits, uint16_t size)
{
    emu16_registers *r = cpu_registers(m->cpu);
    emu16_far to = hidden;
    emu16_symbol accumulator;
    if (to == 0 && machine_has_symbol(m, "__fac", &accumulator))
        to = accumulator.address;
    if (to == 0 && r->ss != placed->function.data_segment && r->ss != r->ds)
        return machine_fail(m, EMU16_UNSUPPORTED,
                            "a cdecl callback cannot return a floating-point value while the stack "
                            "is outside DGROUP");
    to = to != 0 ? to : emu16_far_add(stack_pointer(r), -STATIC_RESULT_DEPTH);
    r->ax = emu16_offset_of(to);
    r->dx = emu16_segment_of(to);
    return machine_write(m, to, &bits, size);
}

static emu16_status give_result(emu16 *m, const placed_callback *placed, const prototype *types,
                                const argument_layout *layout, emu16_value value)
{
    emu16_registers *r = cpu_registers(m->cpu);
    const emu16_argument_kind kind = types->result.kind;
    const result_way way = convention_result_way(&placed->function, types);
    const uint16_t size = convention_size_of(types->result, placed->model);
    const uint64_t bits = convention_bits_of(kind, value);
    if (way == RESULT_IN_X87) {
        cpu_x87_push(m->cpu, convention_value_of(kind, bits).f64);
    } else if (way != RESULT_IN_REGISTERS) {
        const emu16_far hidden =
            way == RESULT_THROUGH_NEAR
                ? emu16_make_far(r->ss, (uint16_t)read_argument(m, layout, types->count))
                : 0;
        return return_in_memory(m, placed, hidden, bits, size);
    } else if (kind != EMU16_ARGUMENT_END) {
        const argument_place place = convention_result_place(size);
        convention_put(r, &place, bits);
    }
    return EMU16_OK;
}

/* The run can go on only if the callback has left the machine as the guest had it. */
static emu16_status check_calls(emu16 *m, uint32_t depth)
{
    machine_state *state = edit_state(m);
    emu16_status status = m->last_call;
    if (status == EMU16_OK && state->call_count == depth)
        return EMU16_OK;
    if (status == EMU16_OK || status == EMU16_STOPPED)
        status = machine_fail(m, EMU16_BAD_ARGUMENT,
                              "a callback returned in the middle of a call of its own");
    for (uint32_t i = excess(depth, 1); i < state->call_count; i++)
        state->calls[i].has_failed = true;
    return status;
}

emu16_status callback_run(emu16 *m, placed_callback placed)
{
    prototype types = prototype_of(&placed.callback);
    types.result.kind = convention_result_kind(&placed.function, &types);
    argument_layout layout;
    convention_lay_out_prototype(&placed.function, placed.model, &types, &layout);
    const emu16_registers entry = *cpu_registers(m->cpu);
    emu16_far caller = emu16_make_far(entry.cs, 0);
    emu16_status status = machine_read(m, stack_pointer(&entry), &caller, layout.return_size);
    if (status != EMU16_OK)
        return status;
    emu16_value arguments[EMU16_MAX_ARGUMENTS] = {0};
    for (size_t i = 0; i < types.count; i++) {
        const emu16_argument_kind kind = types.parameters[i].kind;
        arguments[i] = convention_value_of(kind, read_argument(m, &layout, i));
        if (kind == EMU16_ARGUMENT_POINTER && layout.places[i].size == 2)
            arguments[i].pointer = convention_widen(entry.ds, arguments[i].u16);
    }

    /* A call that has gone on after its budget ran out must not be unwound by the callback's. */
    machine_state *state = edit_state(m);
    const uint32_t depth = state->call_count;
    if (depth != 0)
        state->calls[depth - 1].has_failed = false;
    m->is_in_run = false;
    m->last_call = EMU16_OK;
    const emu16_value result = placed.callback.function(m, arguments, placed.callback.context);
    m->is_in_run = true;
    m->is_paused = false;

    status = check_calls(m, depth);
    if (status == EMU16_OK)
        status = give_result(m, &placed, &types, &layout, result);
    if (status == EMU16_OK)
        intercept_return(m, &layout, caller);
    return status;
}

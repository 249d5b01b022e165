/* Calls from the host: building the frame, and checking what comes back. */
#include "base/bytes.h"
#include "machine/convention.h"
#include "machine/internal.h"

/* Unlikely values, so that a function which clears or swaps a register is caught. */
#define CANARY 0xCA10U
#define CANARY_STEP 0x0112U

const host_call *call_innermost(const emu16 *m)
{
    const machine_state *state = read_state(m);
    return state->call_count != 0 ? &state->calls[state->call_count - 1] : NULL;
}

uint32_t machine_host_calls(const emu16 *m)
{
    return read_state(m)->call_count;
}

bool emu16_call_pending(const emu16 *m)
{
    const host_call *call = call_innermost(m);
    return call != NULL && !call->has_failed;
}

static void unwind(emu16 *m)
{
    machine_state *state = edit_state(m);
    const host_call *call = &state->calls[--state->call_count];
    if (call->has_extras)
        loans_end(m, call);
    *cpu_registers(m->cpu) = call->saved;
    state->activation_count = call->activation_count;
    if (state->tracked_count > call->tracked_count)
        state->tracked_count = call->tracked_count;
}

void call_forget_all(emu16 *m)
{
    machine_state *state = edit_state(m);
    while (state->call_count != 0) {
        const host_call *call = &state->calls[--state->call_count];
        if (call->has_extras)
            loans_end(m, call);
    }
    state->activation_count = 0;
}

void call_note_outcome(emu16 *m, emu16_status status)
{
    machine_state *state = edit_state(m);
    if (state->call_count != 0 && status != EMU16_BAD_RETURN)
        state->calls[state->call_count - 1].has_failed =
            status != EMU16_OK && status != EMU16_STOPPED;
    if (state->call_count == 0 && status == EMU16_FAULT)
        state->stack_is_spent = m->error.fault.kind == EMU16_FAULT_STACK;
}

static void prepare_registers(emu16 *m, const emu16_function *function, emu16_registers *r)
{
    const machine_state *state = read_state(m);
    if (state->stack_is_spent && state->call_count == 0) {
        r->ss = emu16_segment_of(state->first_stack);
        r->sp = emu16_offset_of(state->first_stack);
    }
    for (register_index i = REGISTER_BX; i <= REGISTER_BP; i++)
        *convention_register(r, i) = (uint16_t)(CANARY + i * CANARY_STEP);
    if (function->data_segment != 0)
        r->ds = function->data_segment;
    r->ax = r->ds; /* where a Win16 callback's prolog looks for its DGROUP */
    r->flags &= (uint16_t)~CPU_FLAG_DIRECTION;
    r->cs = emu16_segment_of(function->address);
    r->ip = emu16_offset_of(function->address);
}

uint8_t *call_push(emu16 *m, host_call *call, uint32_t size)
{
    emu16_registers *r = &call->given;
    const emu16_far bottom = emu16_make_far(r->ss, (uint16_t)(r->sp - size));
    emu16_address address;
    if (emu16_offset_of(bottom) + size > SEGMENT_SIZE ||
        cpu_translate(m->cpu, bottom, size, true, &address) != EMU16_FAULT_NONE) {
        machine_fail(m, EMU16_BAD_ARGUMENT, "the stack at %04X:%04X has no room for a call", r->ss,
                     r->sp);
        return NULL;
    }
    r->sp = emu16_offset_of(bottom);
    return cpu_poke(m->cpu, address, size);
}

uint8_t *call_push_frame(emu16 *m, host_call *call, const argument_layout *layout)
{
    uint8_t *frame = call_push(m, call, layout->return_size + layout->stack_size);
    if (frame == NULL)
        return NULL;
    store16(frame, call->given.ip);
    if (call->function.is_far)
        store16(frame + 2, call->given.cs);
    call->argument_registers = layout->registers;
    call->expected_sp = (uint16_t)(call->given.sp + layout->return_size + layout->callee_pops);
    return frame + layout->return_size;
}

/* Most calls have only integers and guest pointers, and a replay makes millions of them. */
static emu16_status build_frame(emu16 *m, host_call *call, const emu16_argument *arguments)
{
    emu16_argument_kind kinds[EMU16_MAX_ARGUMENTS] = {0};
    size_t count = 0;
    for (; arguments[count].kind != EMU16_ARGUMENT_END; count++) {
        if (count == EMU16_MAX_ARGUMENTS || arguments[count].kind > EMU16_ARGUMENT_POINTER ||
            arguments[count].pointer_size != 0)
            return arguments_build_frame(m, call, arguments);
        kinds[count] = arguments[count].kind;
    }
    argument_layout layout;
    convention_lay_out(&call->function, call->model, kinds, count, &layout);
    uint8_t *stack = call_push_frame(m, call, &layout);
    if (stack == NULL)
        return EMU16_BAD_ARGUMENT;
    for (size_t i = 0; i < count; i++) {
        const argument_place *place = &layout.places[i];
        const uint32_t value = arguments[i].value;
        if (place->in_registers)
            convention_put(&call->given, place, value);
        else if (place->size == 4)
            store32(stack + place->offset, value);
        else
            store16(stack + place->offset, (uint16_t)value);
    }
    return EMU16_OK;
}

static emu16_status begin(emu16 *m, const emu16_function *function, const emu16_argument *arguments)
{
    if (m->frozen_frames != NULL)
        return machine_refuse_frozen(m);
    while (call_innermost(m) != NULL && call_innermost(m)->has_failed)
        unwind(m);
    if (read_state(m)->stretched.segment != 0)
        loans_restore_dgroup(m);
    machine_state *state = edit_state(m);
    if (state->call_count == MAX_NESTED_CALLS)
        return machine_fail(m, EMU16_BAD_ARGUMENT,
                            "%d calls are pending already; finish one with emu16_run",
                            MAX_NESTED_CALLS);
    emu16_registers *registers = cpu_registers(m->cpu);
    host_call *call = &state->calls[state->call_count];
    call->function = *function;
    call->model = function_model_at(m, function->address);
    call->saved = *registers;
    call->given = *registers;
    call->activation_count = state->activation_count;
    call->tracked_count = state->tracked_count;
    call->has_failed = call->has_extras = false;
    prepare_registers(m, function, &call->given);
    const emu16_status status = build_frame(m, call, arguments);
    if (status != EMU16_OK)
        return status;
    state->call_count++;
    /* A new call is a new moment, even if no instruction has run since the last. */
    state->intercepted = state->reported = (run_point){0};
    *registers = call->given;
    NOTIFY(m, called, observer->context)
    return EMU16_OK;
}

static emu16_status refuse_register(emu16 *m, const host_call *call, const char *name,
                                    uint16_t given, uint16_t found)
{
    return machine_fail(m, EMU16_BAD_RETURN,
                        "%s changed %s from %04X to %04X, but its convention preserves it",
                        emu16_label_of(m, call->function.address).text, name, given, found);
}

/* With far data Watcom lets DS float, in every convention. */
static bool may_change_ds(const emu16 *m, const host_call *call)
{
    return convention_has_far_data(call->model) &&
           (convention_is_watcom(call->function.convention) ||
            convention_is_by_watcom(function_compiler_at(m, call->function.address)));
}

/* Turbo Pascal keeps neither SI nor DI, unlike a C compiler's pascal functions. */
static bool may_change(const emu16 *m, const host_call *call, register_index index)
{
    return index == REGISTER_DX || (call->argument_registers & 1U << index) ||
           (index != REGISTER_BP && function_is_by_turbo_pascal(m, call->function.address));
}

/* AX and DX may hold the result, and ES is nobody's to keep. */
static emu16_status check_return(emu16 *m, const host_call *call, emu16_registers *found)
{
    static const char names[][3] = {"AX", "BX", "CX", "DX", "SI", "DI", "BP"};
    emu16_registers given = call->given;
    if (found->ss != given.ss)
        return refuse_register(m, call, "SS", given.ss, found->ss);
    if (found->sp != call->expected_sp)
        return machine_fail(m, EMU16_BAD_RETURN,
                            "%s returned with SP off by %d; check its arguments and convention",
                            emu16_label_of(m, call->function.address).text,
                            (int16_t)(found->sp - call->expected_sp));

    const bool is_watcom = convention_is_watcom(call->function.convention);
    for (register_index i = is_watcom ? REGISTER_BX : REGISTER_SI; i <= REGISTER_BP; i++) {
        const uint16_t before = *convention_register(&given, i);
        const uint16_t after = *convention_register(found, i);
        if (after != before && !may_change(m, call, i))
            return refuse_register(m, call, names[i], before, after);
    }
    /* Freeing a block clears the selector for it. */
    emu16_address unused;
    if (found->ds != given.ds && !may_change_ds(m, call) &&
        emu16_resolve(m, emu16_make_far(given.ds, 0), &unused))
        return refuse_register(m, call, "DS", given.ds, found->ds);
    return EMU16_OK;
}

static uint16_t still_valid(emu16 *m, uint16_t segment)
{
    emu16_address unused;
    return emu16_resolve(m, emu16_make_far(segment, 0), &unused) ? segment : 0;
}

emu16_status call_finish(emu16 *m)
{
    machine_state *state = edit_state(m);
    emu16_registers *r = cpu_registers(m->cpu);
    const host_call *call = call_innermost(m);
    emu16_status status = check_return(m, call, r);
    state->declared_result = 0;
    m->last_call = status;
    if (call->has_extras && status == EMU16_OK)
        status = arguments_take_result(m, call);
    if (call->has_extras && status == EMU16_OK)
        status = loans_copy_back(m, call);
    state->result = emu16_make_far(r->dx, r->ax);
    state->result_ds = call->given.ds;
    state->result_model = call->model;
    unwind(m);
    r->ds = still_valid(m, r->ds);
    r->es = still_valid(m, r->es);
    /* The interrupted code has had its turn at any breakpoint where it stands. */
    state->reported = (run_point){cpu_counts(m->cpu).instructions, code_pointer(r)};
    return status;
}

emu16_result call_make_result(emu16 *m, char model, uint32_t value, uint16_t ds)
{
    const bool is_far = convention_has_far_data(model);
    return (emu16_result){.machine = m,
                          .u16 = (uint16_t)value,
                          .u32 = value,
                          .pointer = is_far ? value : convention_widen(ds, (uint16_t)value)};
}

emu16_result emu16_call_result(emu16 *m)
{
    const machine_state *state = read_state(m);
    emu16_result result = call_make_result(m, state->result_model, state->result, state->result_ds);
    result.u64 = state->declared_result;
    return result;
}

static emu16_result complete(emu16 *m, emu16_status status)
{
    if (status == EMU16_OK)
        status = emu16_run(m);
    m->last_call = status;
    return status == EMU16_OK ? emu16_call_result(m)
                              : (emu16_result){.machine = m, .status = status};
}

emu16_status emu16_begin_call_list(emu16 *m, const char *name, const emu16_argument *arguments)
{
    emu16_function function;
    const emu16_status status = emu16_find_function(m, name, &function);
    return status == EMU16_OK ? begin(m, &function, arguments) : status;
}

emu16_result emu16_call_list(emu16 *m, const char *name, const emu16_argument *arguments)
{
    return complete(m, emu16_begin_call_list(m, name, arguments));
}

emu16_result emu16_invoke_list(emu16 *m, const emu16_function *function,
                               const emu16_argument *arguments)
{
    return complete(m, begin(m, function, arguments));
}

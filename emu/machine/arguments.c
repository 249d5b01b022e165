/* Calls that pass or return more than integers and guest pointers. */
#include <string.h>

#include "machine/internal.h"

/* Sixteen structures of this size still have offsets that fit a word. */
#define MAX_STRUCTURE 4000U

/* The user's list, without the entries that pass nothing. */
typedef struct argument_list {
    emu16_argument passed[EMU16_MAX_ARGUMENTS];
    prototype types;
    void *result_to;
} argument_list;

static emu16_argument_kind kind_of_pointer(const emu16_argument *argument,
                                           emu16_argument_kind usual)
{
    return argument->pointer_size == 0   ? usual
           : argument->pointer_size == 2 ? EMU16_ARGUMENT_16
                                         : EMU16_ARGUMENT_32;
}

static value_type type_of(const emu16_argument *argument, const emu16_function *function)
{
    emu16_argument_kind kind = argument->kind;
    if (kind == EMU16_ARGUMENT_CALLBACK)
        kind = kind_of_pointer(argument, function->is_far ? EMU16_ARGUMENT_32 : EMU16_ARGUMENT_16);
    else if (kind == EMU16_ARGUMENT_POINTER || kind > EMU16_ARGUMENT_STRUCT)
        kind = kind_of_pointer(argument, EMU16_ARGUMENT_POINTER);
    return (value_type){kind, kind == EMU16_ARGUMENT_STRUCT ? (uint16_t)argument->value : 0};
}

static emu16_status read_list(emu16 *m, emu16_function *function, const emu16_argument *arguments,
                              argument_list *list)
{
    prototype *types = &list->types;
    bool is_past_ellipsis = false;
    for (const emu16_argument *a = arguments; a->kind != EMU16_ARGUMENT_END; a++) {
        if (a->kind > EMU16_ARGUMENT_COMPILER)
            return machine_fail(m, EMU16_BAD_ARGUMENT, "an argument is of no known kind");
        if (a->kind == EMU16_ARGUMENT_STRUCT && (a->from == NULL || a->value - 1 >= MAX_STRUCTURE))
            return machine_fail(m, EMU16_BAD_ARGUMENT,
                                "a structure by value has from 1 to %u bytes, and is not NULL",
                                MAX_STRUCTURE);
        if (a->kind == EMU16_ARGUMENT_ELLIPSIS) {
            is_past_ellipsis = true;
            if (function->convention == EMU16_WATCOM)
                function->convention = EMU16_WATCOM_VARIADIC;
        } else if (a->kind == EMU16_ARGUMENT_COMPILER) {
            types->compiler = (emu16_compiler)a->value;
        } else if (a->is_result) {
            if (types->result.kind != EMU16_ARGUMENT_END)
                return machine_fail(m, EMU16_BAD_ARGUMENT, "a call declares one result at most");
            types->result = type_of(a, function);
            list->result_to = a->to;
        } else {
            if (types->count == EMU16_MAX_ARGUMENTS)
                return machine_fail(m, EMU16_BAD_ARGUMENT, "a call takes at most %d arguments",
                                    EMU16_MAX_ARGUMENTS);
            emu16_argument *passed = &list->passed[types->count];
            *passed = *a;
            if (is_past_ellipsis && a->kind == EMU16_ARGUMENT_FLOAT)
                passed->kind = EMU16_ARGUMENT_DOUBLE;
            types->parameters[types->count++] = type_of(passed, function);
        }
    }
    return EMU16_OK;
}

emu16_status arguments_refuse_compiler(emu16 *m, emu16_far function)
{
    return machine_fail(m, EMU16_BAD_ARGUMENT,
                        "no symbol shows which compiler built %s, and compilers differ for these "
                        "types; name it with EMU16_BUILT_BY, or in the callback",
                        emu16_label_of(m, function).text);
}

/*
 * Where compilers put arguments in different places, the function pops different amounts. So its
 * return instruction tells Watcom's options apart, and the compilers of a module without symbols.
 */
static emu16_status choose_compiler(emu16 *m, host_call *call, prototype *types)
{
    const emu16_function *function = &call->function;
    if (types->compiler != EMU16_ANY_COMPILER || !convention_depends_on_compiler(function, types))
        return EMU16_OK;
    const emu16_compiler named = function_compiler_at(m, function->address);
    emu16_compiler candidates[] = {EMU16_WATCOM_X87, EMU16_WATCOM_FPC};
    if (convention_is_watcom(function->convention)) {
        call->extras.result.may_be_in_registers = named != EMU16_WATCOM_X87;
    } else if (named != EMU16_ANY_COMPILER) {
        /* QuickC 2.0 has the library of Microsoft C 6, but returns a float as 5 does. */
        const bool widens = named == EMU16_MICROSOFT &&
                            types->result.kind == EMU16_ARGUMENT_FLOAT &&
                            function_stores_double(m, function->address, "__fac");
        types->compiler = widens ? EMU16_MICROSOFT_5 : named;
        return EMU16_OK;
    } else if (function->convention == EMU16_PASCAL) {
        candidates[0] = EMU16_MICROSOFT; /* or Watcom, which agrees */
        candidates[1] = EMU16_BORLAND;
    } else {
        return arguments_refuse_compiler(m, function->address);
    }
    const int32_t pops = function_pops(m, function->address);
    for (size_t i = 0; i < COUNT_OF(candidates); i++) {
        argument_layout layout;
        types->compiler = candidates[i];
        convention_lay_out_prototype(function, call->model, types, &layout);
        if (layout.callee_pops == pops)
            return EMU16_OK;
    }
    types->compiler = candidates[0];
    return EMU16_OK;
}

static emu16_status place_callbacks(emu16 *m, const host_call *call, const argument_list *list,
                                    emu16_far *pointers)
{
    emu16_status status = EMU16_OK;
    for (size_t i = 0; i < list->types.count && status == EMU16_OK; i++) {
        if (list->passed[i].kind != EMU16_ARGUMENT_CALLBACK || list->passed[i].from == NULL)
            continue;
        emu16_function like = call->function;
        like.is_far = list->types.parameters[i].kind == EMU16_ARGUMENT_32;
        emu16_callback callback = *(const emu16_callback *)list->passed[i].from;
        if (callback.compiler == EMU16_ANY_COMPILER)
            callback.compiler = list->types.compiler;
        status = emu16_place_callback(m, &callback, &like, &pointers[i]);
    }
    return status;
}

static void put_argument(host_call *call, uint8_t *stack, const argument_place *place,
                         const emu16_argument *argument, emu16_far pointer)
{
    const emu16_argument_kind kind = argument->kind;
    uint64_t bits = kind <= EMU16_ARGUMENT_POINTER ? argument->value
                    : kind < EMU16_ARGUMENT_STRUCT
                        ? convention_bits_of(kind, (emu16_value){.u64 = argument->u64})
                        : pointer;
    const void *bytes = kind == EMU16_ARGUMENT_STRUCT ? argument->from : &bits;
    const size_t size = kind == EMU16_ARGUMENT_STRUCT ? argument->value : place->size;
    if (place->in_registers) {
        memmove(&bits, bytes, size);
        convention_put(&call->given, place, bits);
    } else {
        memcpy(stack + place->offset, bytes, size);
    }
}

static emu16_status push_arguments(emu16 *m, host_call *call, const argument_list *list,
                                   const emu16_far *pointers)
{
    const prototype *types = &list->types;
    declared_result *result = &call->extras.result;
    result->type = types->result;
    result->way = convention_result_way(&call->function, types);
    result->is_pointer_far =
        !convention_is_by_watcom(types->compiler) && convention_has_far_data(call->model);
    result->x87_top = cpu_x87_top(m->cpu);
    const uint32_t result_size = convention_size_of(types->result, call->model);
    if (result->way >= RESULT_THROUGH_SI && call_push(m, call, (result_size + 1) & ~1U) == NULL)
        return EMU16_BAD_ARGUMENT;
    result->room = call->given.sp;

    argument_layout layout;
    convention_lay_out_prototype(&call->function, call->model, types, &layout);
    uint8_t *stack = call_push_frame(m, call, &layout);
    if (stack == NULL)
        return EMU16_BAD_ARGUMENT;
    for (size_t i = 0; i < types->count; i++)
        put_argument(call, stack, &layout.places[i], &list->passed[i], pointers[i]);
    if (result->way == RESULT_THROUGH_SI)
        call->given.si = result->room;
    else if (result->way > RESULT_THROUGH_SI)
        put_argument(call, stack, &layout.places[types->count],
                     &EMU16_U32(emu16_make_far(call->given.ss, result->room)), 0);
    return EMU16_OK;
}

emu16_status arguments_build_frame(emu16 *m, host_call *call, const emu16_argument *arguments)
{
    argument_list list = {0};
    emu16_far pointers[EMU16_MAX_ARGUMENTS] = {0};
    call->extras = (call_extras){.first_loan = read_state(m)->loan_count};
    emu16_status status = read_list(m, &call->function, arguments, &list);
    if (status == EMU16_OK)
        status = place_callbacks(m, call, &list, pointers);
    if (status == EMU16_OK)
        status = choose_compiler(m, call, &list.types);
    list.types.result.kind = convention_result_kind(&call->function, &list.types);
    if (status == EMU16_OK)
        status = loans_lend(m, call, list.passed, list.types.count, pointers);
    if (status == EMU16_OK)
        status = push_arguments(m, call, &list, pointers);
    if (status != EMU16_OK) {
        loans_end(m, call);
        return status;
    }
    call->has_extras = m->destinations.are_in_use = true;
    m->destinations.of_results[read_state(m)->call_count] = list.result_to;
    return EMU16_OK;
}

/* Watcom points to a static result in DGROUP, and the others as the model has it. */
static emu16_far pointer_to_result(const host_call *call, const emu16_registers *r)
{
    if (call->extras.result.way != RESULT_IN_STATIC)
        return emu16_make_far(call->given.ss, call->extras.result.room);
    return emu16_make_far(call->extras.result.is_pointer_far ? r->dx : call->given.ds, r->ax);
}

static emu16_status refuse_result(emu16 *m, const host_call *call, const char *why)
{
    return machine_fail(m, EMU16_BAD_RETURN, "%s %s; check the type of its result",
                        emu16_label_of(m, call->function.address).text, why);
}

emu16_status arguments_take_result(emu16 *m, const host_call *call)
{
    const declared_result *result = &call->extras.result;
    const emu16_argument_kind kind = result->type.kind;
    if (kind == EMU16_ARGUMENT_END)
        return EMU16_OK;
    emu16_registers *r = cpu_registers(m->cpu);
    const uint16_t size = convention_size_of(result->type, call->model);
    uint64_t bits = 0;
    const void *bytes = &bits;
    /* With no floating-point argument, only this tells Watcom's options apart. */
    const bool has_pushed = cpu_x87_top(m->cpu) == (result->x87_top + 7) % 8;
    if (result->way == RESULT_IN_X87 && has_pushed) {
        const long double value = cpu_x87_pop(m->cpu);
        const double rounded = kind == EMU16_ARGUMENT_FLOAT ? (float)value : (double)value;
        bits = convention_bits_of(kind, (emu16_value){.f64 = rounded});
    } else if (result->way == RESULT_IN_X87 && !result->may_be_in_registers) {
        return refuse_result(m, call, "left nothing on the x87's stack");
    } else if (result->way <= RESULT_IN_X87) {
        const argument_place place = convention_result_place(size);
        bits = convention_take(r, &place);
    } else if ((bytes = machine_view(m, pointer_to_result(call, r), size)) == NULL) {
        return refuse_result(m, call, "returned no valid pointer to a value");
    }
    void *to = m->destinations.of_results[read_state(m)->call_count - 1];
    if (kind != EMU16_ARGUMENT_STRUCT) {
        memmove(&bits, bytes, size);
        edit_state(m)->declared_result = convention_value_of(kind, bits).u64;
    } else if (to != NULL) {
        memcpy(to, bytes, size);
    }
    return EMU16_OK;
}

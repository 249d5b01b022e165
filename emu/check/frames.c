#include "check/frames.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/bytes.h"
#include "check/parts.h"
#include "decode/opcodes.h"

#define LONGEST_PROLOGUE 24U
/* Open Watcom puts a variable that it has optimised away half a segment from BP. */
#define NOWHERE 0x7FF0

typedef struct frames_check {
    check c;
    bool has_types;
    /* Caches. */
    frame_plan plans[2048];
    struct known_static {
        emu16_far pointer;
        placed_variable variable;
    } statics[1024];
} frames_check;

/* A linker makes the far call of the stack check into PUSH CS and a near call. */
static bool saves_a_word(const instruction *i)
{
    return i->timing.opcode == OPCODE_ENTER ||
           (i->operation == OPERATION_PUSH && !operand_is_register(&i->operands[0], REGISTER_CS));
}

static bool hides_depth(const instruction *i)
{
    return i->timing.opcode == OPCODE_PUSHA || flow_is_return(i->timing.flow) ||
           operand_is_register(&i->operands[0], REGISTER_SP);
}

/* Compilers save registers before or after BP, and may move BP into the middle of a large frame. */
static bool find_depth(emu16 *m, emu16_far at, uint32_t body_offset, uint16_t *depth)
{
    const emu16_far body = at + body_offset;
    bool has_base = false;
    for (unsigned n = 0; n < LONGEST_PROLOGUE && !(has_base && at >= body); n++) {
        const instruction i = cpu_decode(machine_cpu(m), at);
        const operand *from = &i.operands[1];
        const bool sets_base = operand_is_register(&i.operands[0], REGISTER_BP);
        if (has_base && sets_base && i.operation == OPERATION_SUB)
            *depth = (uint16_t)(*depth + from->value);
        else if (has_base ? sets_base && i.operation != OPERATION_PUSH : hides_depth(&i))
            return false;
        else if (!has_base && saves_a_word(&i))
            *depth += 2;
        else if (!has_base && i.operation == OPERATION_POP)
            *depth -= 2;
        has_base |= i.timing.opcode == OPCODE_ENTER || (sets_base && i.operation == OPERATION_MOV &&
                                                        operand_is_register(from, REGISTER_SP));
        at = instruction_end(&i);
    }
    return has_base;
}

const symbol_entry *frames_symbol_at(const loaded_module *owner, uint32_t position)
{
    return owner != NULL && owner->symbols != NULL && owner->doubt == NULL
               ? symbols_at(owner->symbols, position)
               : NULL;
}

static frame_plan make_plan(emu16 *m, emu16_far function)
{
    frame_plan plan = {.function = function};
    uint32_t position = 0;
    const loaded_module *owner = module_holding(m, function, &position);
    const symbol_entry *symbol = frames_symbol_at(owner, position);
    size_t count = 0;
    if (symbol != NULL && symbol->position == position)
        plan.locals = symbols_locals_of(owner->symbols, position, &count);
    if (count == 0 || !find_depth(m, function, symbol->body_offset, &plan.depth))
        return plan;
    plan.local_count = (uint32_t)count;
    const symbol_type *type = type_resolve(symbol->type);
    plan.returns_pointer =
        type->kind == TYPE_FUNCTION && (type_resolve(type->target)->kind == TYPE_POINTER ||
                                        type_resolve(type->target)->kind == TYPE_REFERENCE);
    for (uint32_t i = 0; i < count; i++) {
        if (plan.locals[i].place != PLACE_FRAME ||
            !type_is_indexed(type_resolve(plan.locals[i].type)))
            continue;
        plan.first_array = plan.arrays_end == 0 ? i : plan.first_array;
        plan.arrays_end = i + 1;
    }
    return plan;
}

const frame_plan *frames_plan_of(check *frames, emu16_far function)
{
    frames_check *self = (frames_check *)frames;
    frame_plan *plan = &self->plans[(function ^ function >> 13) % COUNT_OF(self->plans)];
    if (plan->function != function)
        *plan = make_plan(frames->m, function);
    return plan;
}

bool frames_has_types(const check *frames)
{
    return ((const frames_check *)frames)->has_types;
}

/* An argument that is declared as an array is only a pointer. */
placed_variable frames_place(const frame_plan *plan, const tracked_call *call, size_t index)
{
    const symbol_local *local = &plan->locals[index];
    const symbol_type *type = type_resolve(local->type);
    const bool is_there = local->place == PLACE_FRAME && abs(local->offset) < NOWHERE &&
                          type->size != 0 && !(local->is_argument && type->kind == TYPE_ARRAY);
    return (placed_variable){is_there ? local->name : NULL, type,
                             emu16_far_add(call->stack, local->offset - plan->depth), true};
}

static bool is_in_scope(const frame_plan *plan, const symbol_local *local, emu16_far code)
{
    const uint32_t position = local->function + (code - plan->function);
    return position >= local->start && position < local->end;
}

typedef void variable_visitor(void *context, const placed_variable *v);

/* Visits those that the code of `calls[index]` can see now. */
static void each_local(check *frames, const tracked_call *calls, uint32_t index, uint32_t count,
                       variable_visitor *visit, void *context)
{
    const frame_plan *plan = frames_plan_of(frames, calls[index].callee);
    const emu16_registers *r = check_registers(frames);
    const emu16_far code = index + 1 < count ? calls[index + 1].caller - 1 : code_pointer(r);
    for (uint32_t i = 0; i < plan->local_count; i++) {
        if (!is_in_scope(plan, &plan->locals[i], code))
            continue;
        const placed_variable v = frames_place(plan, &calls[index], i);
        if (v.name != NULL)
            visit(context, &v);
    }
}

typedef struct holder_search {
    emu16_far pointer;
    placed_variable best;
} holder_search;

static void consider_holder(void *context, const placed_variable *v)
{
    holder_search *s = context;
    if (s->pointer - v->address < v->type->size &&
        (s->best.name == NULL || v->address + v->type->size > s->best.address + s->best.type->size))
        s->best = *v;
}

static placed_variable place_static(const loaded_module *owner, const char *name,
                                    const symbol_type *type, emu16_far linked)
{
    placed_variable v = {.type = type_resolve(type)};
    if (v.type->size != 0 && v.type->kind != TYPE_UNKNOWN &&
        module_relocate(owner, linked, &v.address))
        v.name = name;
    return v;
}

static placed_variable local_at(check *frames, emu16_far pointer)
{
    uint32_t count;
    const tracked_call *calls = machine_tracked_calls(frames->m, &count);
    holder_search s = {.pointer = pointer};
    /* A frame has its locals below its return address, and its arguments above. */
    uint32_t above = count;
    while (above > 0 && emu16_segment_of(pointer) == emu16_segment_of(calls[above - 1].stack) &&
           calls[above - 1].stack < pointer)
        above--;
    for (uint32_t i = excess(above, 1); i <= above && i < count; i++) {
        if (emu16_segment_of(pointer) == emu16_segment_of(calls[i].stack))
            each_local(frames, calls, i, count, consider_holder, &s);
    }
    return s.best;
}

static placed_variable static_at(const emu16 *m, emu16_far pointer)
{
    uint32_t position = 0;
    const loaded_module *owner = module_holding(m, pointer, &position);
    const symbol_entry *symbol = frames_symbol_at(owner, position);
    if (symbol == NULL || symbol->is_code ||
        position - symbol->position >= type_resolve(symbol->type)->size)
        return (placed_variable){0};
    return place_static(owner, symbol->name, symbol->type, symbol->address);
}

placed_variable frames_variable_at(check *frames, emu16_far pointer)
{
    frames_check *self = (frames_check *)frames;
    struct known_static *known = &self->statics[pointer % COUNT_OF(self->statics)];
    if (known->pointer != pointer)
        *known = (struct known_static){pointer, static_at(frames->m, pointer)};
    const placed_variable local = local_at(frames, pointer);
    return local.name != NULL ? local : known->variable;
}

/* A negative index may wrap round to the top of the segment. */
int32_t frames_offset_in(const check *c, const placed_variable *v, emu16_far pointer)
{
    const int32_t offset =
        (int32_t)(location_of(c->blocks, pointer) - location_of(c->blocks, v->address));
    const bool has_wrapped = emu16_segment_of(pointer) == emu16_segment_of(v->address) &&
                             (int32_t)SEGMENT_SIZE - offset < offset - (int32_t)v->type->size;
    return has_wrapped ? offset - (int32_t)SEGMENT_SIZE : offset;
}

static bool read_pointer(const emu16 *m, const placed_variable *v, uint16_t near_segment,
                         emu16_far *value)
{
    const uint8_t *bytes = v->type->kind == TYPE_POINTER ? machine_view(m, v->address, 4) : NULL;
    if (bytes != NULL)
        *value = v->type->size == 4 ? load32(bytes) : emu16_make_far(near_segment, load16(bytes));
    return bytes != NULL;
}

bool frames_is_in_register(const symbol_local *local, register_index name)
{
    return local->place == PLACE_REGISTERS && local->registers[1][0] == '\0' &&
           strcasecmp(local->registers[0], name == REGISTER_SI ? "si" : "di") == 0;
}

/* Variables of different blocks may share the register, so all must be pointers. */
static bool holds_pointer(check *frames, register_index name)
{
    const tracked_call *call = check_innermost_call(frames);
    const frame_plan *plan = call != NULL ? frames_plan_of(frames, call->callee) : NULL;
    bool is_any = false;
    for (uint32_t i = 0; plan != NULL && i < plan->local_count; i++) {
        if (!frames_is_in_register(&plan->locals[i], name))
            continue;
        if (type_resolve(plan->locals[i].type)->kind != TYPE_POINTER)
            return false;
        is_any = true;
    }
    return is_any;
}

bool frames_read_pointer(check *frames, variable_home home, uint16_t near_segment, emu16_far *value)
{
    const emu16_registers *r = check_registers(frames);
    if (home.place == PLACE_REGISTERS) {
        *value = emu16_make_far(near_segment, home.at == REGISTER_SI ? r->si : r->di);
        return holds_pointer(frames, (register_index)home.at);
    }
    if (home.place == PLACE_UNKNOWN)
        return false;
    const emu16_far address = home.place == PLACE_FRAME
                                  ? emu16_far_add(emu16_make_far(r->ss, r->bp), home.at)
                                  : emu16_make_far(r->ds, (uint16_t)home.at);
    const placed_variable v = frames_variable_at(frames, address);
    return v.name != NULL && v.address == address &&
           read_pointer(frames->m, &v, near_segment, value);
}

void frames_each_static(const emu16 *m, variable_visitor *visit, void *context)
{
    const loaded_module *owner;
    for (size_t n = 0; (owner = module_at(m, n)) != NULL; n++) {
        for (size_t i = 0;
             owner->symbols != NULL && owner->doubt == NULL && i < owner->symbols->symbols.count;
             i++) {
            const symbol_entry *symbol = &owner->symbols->symbols.items[i];
            const placed_variable v =
                symbol->is_code || symbol->is_absolute
                    ? (placed_variable){0}
                    : place_static(owner, symbol->name, symbol->type, symbol->address);
            if (v.name != NULL)
                visit(context, &v);
        }
    }
}

/* ---- Naming an access by a pointer that leads to it ---- */

typedef struct pointer_search {
    const check *c;
    const finding_record *record;
    uint32_t least; /* from the best pointer to the access */
    unsigned ties;
    placed_variable best;
} pointer_search;

static void consider_value(pointer_search *s, const placed_variable *v, emu16_far value)
{
    const finding_record *record = s->record;
    const uint32_t unit = type_resolve(v->type->target)->size;
    if (unit == 0)
        return;
    const uint32_t distance = record->pointer - value;
    const bool leads_there =
        record->kind == EMU16_FOUND_NULL_POINTER
            ? emu16_offset_of(value) == 0 && distance < unit
            : value - record->block <= record->block_size && distance < SEGMENT_SIZE;
    if (!leads_there || distance > s->least)
        return;
    s->ties = distance == s->least ? s->ties + 1 : 0;
    s->best = distance < s->least ? *v : s->best;
    s->least = distance;
}

static void consider_pointer(void *context, const placed_variable *v)
{
    pointer_search *s = context;
    emu16_far value;
    if (read_pointer(s->c->m, v, emu16_segment_of(s->record->pointer), &value))
        consider_value(s, v, value);
}

/* Those in SI and DI: either the ones that the instruction goes through, or the others. */
static void consider_registers(pointer_search *s, check *frames, const tracked_call *call,
                               bool is_used)
{
    const frame_plan *plan = frames_plan_of(frames, call->callee);
    const emu16_registers *r = check_registers(frames);
    const instruction now = cpu_decode(machine_cpu(frames->m), code_pointer(r));
    const operand *memory = instruction_memory(&now);
    for (uint32_t i = 0; i < plan->local_count; i++) {
        const symbol_local *local = &plan->locals[i];
        const register_index name =
            frames_is_in_register(local, REGISTER_SI) ? REGISTER_SI : REGISTER_DI;
        const placed_variable v = {.name = local->name, .type = type_resolve(local->type)};
        if (frames_is_in_register(local, name) && v.type->kind == TYPE_POINTER &&
            is_in_scope(plan, local, code_pointer(r)) &&
            (memory->base == name || memory->index == name) == is_used)
            consider_value(s, &v,
                           emu16_make_far(emu16_segment_of(s->record->pointer),
                                          name == REGISTER_SI ? r->si : r->di));
    }
}

/* Any pointer into a block will do, but of several null ones none is known to be at fault. */
type_label frames_name_access(emu16 *m, const finding_record *record)
{
    check *frames = check_of(m, &frames_part);
    const bool is_null = record->kind == EMU16_FOUND_NULL_POINTER;
    type_label name = {""};
    if (!frames_has_types(frames) || record->instruction[0] == '\0' || record->size == 0 ||
        (record->block == 0 && !is_null))
        return name;
    uint32_t count;
    const tracked_call *calls = machine_tracked_calls(m, &count);
    pointer_search s = {.c = frames, .record = record, .least = UINT32_MAX};
    if (count != 0) {
        consider_registers(&s, frames, &calls[count - 1], true);
        each_local(frames, calls, count - 1, count, consider_pointer, &s);
        consider_registers(&s, frames, &calls[count - 1], false);
    }
    if (s.best.name == NULL && !is_null)
        frames_each_static(m, consider_pointer, &s);
    if (s.best.name == NULL || (is_null && s.ties != 0))
        return name;

    const symbol_type *target = type_resolve(s.best.type->target);
    uint32_t offset = s.least % target->size;
    type_label part = {""};
    (void)type_part_at(target, &offset, &part);
    if (s.least < target->size && part.text[0] == '.')
        snprintf(name.text, sizeof name.text, "%.40s->%.60s", s.best.name, part.text + 1);
    else
        snprintf(name.text, sizeof name.text, "%.40s[%u]%.60s", s.best.name, s.least / target->size,
                 part.text);
    return name;
}

static void on_symbols_changed(void *context)
{
    frames_check *self = context;
    memset(self->plans, 0, sizeof self->plans);
    memset(self->statics, 0, sizeof self->statics);
    self->has_types = false;
    const loaded_module *owner;
    for (size_t n = 0; (owner = module_at(self->c.m, n)) != NULL; n++)
        self->has_types |= owner->symbols != NULL && owner->symbols->types.count != 0;
    cpu_watch_arrays(machine_cpu(self->c.m), self->has_types);
}

static void on_called(void *context)
{
    machine_track_host_call(((check *)context)->m);
}

const check_part frames_part = {
    .size = sizeof(frames_check),
    .events = {.symbols_changed = on_symbols_changed, .called = on_called}};

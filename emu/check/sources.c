#include "check/sources.h"

#include <string.h>

#include "base/array.h"
#include "decode/opcodes.h"

#define MOST_FOLLOWED 4000U
#define LONGEST_LOOP 100U

static const value_source data = {.kind = SOURCE_DATA};

typedef struct trace {
    emu16 *m;
    register_sources registers;
    struct local_source {
        int32_t offset;
        value_source source;
    } locals[16]; /* the latest to be written */
    uint32_t local_count;
    emu16_far joins[16]; /* where the latest jumps lead */
    size_t join_count;
} trace;

static variable_home home_of(const operand *o)
{
    if (operand_is_in_frame(o))
        return (variable_home){PLACE_FRAME, (int16_t)o->value};
    if (o->kind == OPERAND_MEMORY && o->base == REGISTER_NONE && o->index == REGISTER_NONE)
        return (variable_home){PLACE_STATIC, (int16_t)o->value};
    return operand_is_register(o, REGISTER_SI) || operand_is_register(o, REGISTER_DI)
               ? (variable_home){PLACE_REGISTERS, o->base}
               : (variable_home){0};
}

static value_source read_local(const trace *t, int32_t offset)
{
    value_source source = data;
    for (size_t age = 1; age <= smaller(t->local_count, COUNT_OF(t->locals)); age++) {
        const struct local_source *local = &t->locals[(t->local_count - age) % COUNT_OF(t->locals)];
        if (local->offset == offset) {
            source = local->source;
            break;
        }
    }
    return source;
}

static value_source read_operand(const trace *t, const operand *o)
{
    if (o->kind == OPERAND_CONSTANT)
        return (value_source){.kind = SOURCE_CONSTANT, .value = (int16_t)o->value};
    /* A copy of DS or SS is the segment of some variable. */
    if ((operand_is_register(o, REGISTER_DS) || operand_is_register(o, REGISTER_SS)) &&
        t->registers.of[o->base].kind == SOURCE_UNKNOWN)
        return data;
    if (o->kind == OPERAND_REGISTER && o->size == 2)
        return t->registers.of[o->base];
    value_source source = operand_is_in_frame(o) ? read_local(t, o->value) : data;
    source.variables[0] = o->kind == OPERAND_MEMORY ? home_of(o) : (variable_home){0};
    source.variables[1] = (variable_home){0};
    return source;
}

static void write_operand(trace *t, const operand *o, value_source source)
{
    if (o->kind == OPERAND_REGISTER && o->base != REGISTER_NONE)
        t->registers.of[o->base] = o->size == 2 ? source : data;
    source.is_stored = true;
    if (operand_is_in_frame(o))
        t->locals[t->local_count++ % COUNT_OF(t->locals)] = (struct local_source){o->value, source};
    const variable_home changed = home_of(o);
    for (size_t i = 0; i < 2 * COUNT_OF(t->registers.of); i++) {
        variable_home *home = &t->registers.of[i / 2].variables[i % 2];
        if (home->place == changed.place && home->at == changed.at)
            *home = (variable_home){0};
    }
}

/* A sum is described by the term that is an address: the one in the frame, or else the larger
 * constant. */
static value_source sum_of(value_source a, value_source b)
{
    const bool is_second =
        b.kind > a.kind || (a.kind == SOURCE_CONSTANT && b.kind == SOURCE_CONSTANT &&
                            (uint16_t)b.value > (uint16_t)a.value);
    value_source sum = is_second ? b : a;
    sum.is_indexed = true;
    sum.variables[1] = (is_second ? a : b).variables[0];
    return sum;
}

static value_source address_of(const trace *t, const operand *o)
{
    if (o->base == REGISTER_BP)
        return (value_source){.kind = SOURCE_FRAME,
                              .value = (int16_t)o->value,
                              .is_indexed = o->index != REGISTER_NONE};
    return sum_of(t->registers.of[o->base],
                  (value_source){.kind = SOURCE_CONSTANT, .value = (int16_t)o->value});
}

static value_source result_of(const trace *t, const instruction *i)
{
    const operand *to = &i->operands[0];
    const operand *from = &i->operands[1];
    switch (i->operation) {
    case OPERATION_MOV:
    case OPERATION_LOAD_FAR:
        return read_operand(t, from);
    case OPERATION_LEA:
        return address_of(t, from);
    case OPERATION_ADD:
        return sum_of(read_operand(t, to), read_operand(t, from));
    case OPERATION_XOR:
    case OPERATION_SUB:
        return to->kind == OPERAND_REGISTER && operand_is_register(from, to->base)
                   ? (value_source){.kind = SOURCE_CONSTANT}
                   : data;
    case OPERATION_POP:
        return (value_source){0};
    default:
        return data;
    }
}

/* In Open Watcom's huge model, this helper adds the index in CX:BX to the pointer in DX:AX. */
static bool adds_to_pointer(const trace *t, const instruction *call)
{
    const char *name = call->target != 0 ? emu16_locate(t->m, call->target).symbol.name : NULL;
    return name != NULL && strcmp(name, "_PIA") == 0;
}

static void follow(trace *t, const instruction *i)
{
    value_source *of = t->registers.of;
    const operand *to = &i->operands[0];
    const operand *from = &i->operands[1];
    const uint8_t opcode = i->timing.opcode;
    t->registers.reads_ss |=
        operand_is_register(i->operation == OPERATION_PUSH ? to : from, REGISTER_SS);
    if (i->timing.flow == FLOW_BRANCH || i->timing.flow == FLOW_JUMP)
        t->joins[t->join_count++ % COUNT_OF(t->joins)] = i->target;
    if (opcode == OPCODE_LES || opcode == OPCODE_LDS)
        of[opcode == OPCODE_LES ? REGISTER_ES : REGISTER_DS] =
            operand_is_in_frame(from) ? read_local(t, from->value + 2) : data;

    if (flow_is_call(i->timing.flow) || i->timing.flow == FLOW_INTERRUPT) {
        const bool has_address = of[REGISTER_AX].kind > SOURCE_DATA ||
                                 of[REGISTER_AX].variables[0].place != PLACE_UNKNOWN;
        of[REGISTER_AX] =
            has_address && adds_to_pointer(t, i) ? sum_of(of[REGISTER_AX], data) : data;
        of[REGISTER_BX] = of[REGISTER_CX] = of[REGISTER_DX] = data;
    } else if (opcode == OPCODE_CWD) {
        of[REGISTER_DX] = of[REGISTER_AX].kind == SOURCE_CONSTANT ? (value_source){0} : data;
    } else if ((opcode | 1) == OPCODE_GROUP_3 && i->operation == OPERATION_OTHER) {
        of[REGISTER_AX] = of[REGISTER_DX] = data;
        write_operand(t, to, data);
    } else if (i->operation == OPERATION_XCHG) {
        const value_source first = read_operand(t, to);
        write_operand(t, to, read_operand(t, from));
        write_operand(t, from, first);
    } else if (i->operation != OPERATION_COMPARE && i->operation != OPERATION_PUSH) {
        write_operand(t, to, result_of(t, i));
    }
}

static void join(trace *t, emu16_far at)
{
    for (size_t i = 0; i < COUNT_OF(t->joins); i++) {
        for (size_t r = 0; t->joins[i] == at && r < REGISTER_NONE; r++)
            t->registers.of[r].is_doubtful = true;
    }
}

register_sources sources_trace(emu16 *m, emu16_far start, emu16_far end)
{
    trace t = {.m = m};
    for (register_index r = REGISTER_AX; r <= REGISTER_DI; r++)
        t.registers.of[r] = data;
    for (register_index r = REGISTER_SI; r <= REGISTER_DI; r++)
        t.registers.of[r].variables[0] = (variable_home){PLACE_REGISTERS, (int16_t)r};
    emu16_far at = start;
    for (unsigned n = 0;
         n < MOST_FOLLOWED && at < end && emu16_segment_of(at) == emu16_segment_of(end); n++) {
        const instruction i = cpu_decode(machine_cpu(m), at);
        follow(&t, &i);
        at = instruction_end(&i);
        join(&t, at);
    }
    return at == end ? t.registers : (register_sources){.reads_ss = true};
}

bool sources_take_near_address(emu16 *m, emu16_far start, emu16_far end, const int16_t *offset)
{
    if (sources_trace(m, start, end).reads_ss)
        return false;
    for (emu16_far at = start; at < end;) {
        const instruction i = cpu_decode(machine_cpu(m), at);
        if (i.operation == OPERATION_LEA && operand_is_in_frame(&i.operands[1]) &&
            (offset == NULL || i.operands[1].value == *offset))
            return true;
        at = instruction_end(&i);
    }
    return false;
}

bool sources_is_in_loop(emu16 *m, const instruction *first)
{
    instruction i = *first;
    for (unsigned n = 0; n < LONGEST_LOOP && !flow_is_return(i.timing.flow); n++) {
        if ((i.timing.flow == FLOW_BRANCH || i.timing.flow == FLOW_JUMP) &&
            i.target <= first->address)
            return true;
        i = cpu_decode(machine_cpu(m), instruction_end(&i));
    }
    return first->timing.repeats;
}

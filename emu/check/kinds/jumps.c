/* Calls, returns and jumps that lead to no code. What follows is meaningless, so the run ends. */
#include <string.h>

#include "check/parts.h"

#define MOST_EXAMINED 48U
#define TEXT_BYTES 8U
#define OPCODE_BREAKPOINT 0xCC

typedef struct jumps_check {
    check c;
    emu16_far sound_targets[4096]; /* a cache, as nearly every jump has been made before */
} jumps_check;

typedef enum territory {
    TERRITORY_UNKNOWN,
    TERRITORY_CODE,
    TERRITORY_DATA
} territory;

static territory territory_of(const check *c, emu16_far target)
{
    uint32_t position;
    const loaded_module *owner = module_holding(c->m, target, &position);
    const symbol_segment *segment = owner != NULL && owner->symbols != NULL && owner->doubt == NULL
                                        ? symbols_segment_at(owner->symbols, position)
                                        : NULL;
    if (segment != NULL)
        return segment->is_code ? TERRITORY_CODE : TERRITORY_DATA;
    return catalog_at(&c->blocks->catalog, LEVEL_HEAP, location_of(c->blocks, target)) != NULL
               ? TERRITORY_DATA
               : TERRITORY_UNKNOWN;
}

/* Small numbers decode as additions at [BX+SI], and letters as the 186's and 286's rarities. */
static bool is_absurd(const instruction *i)
{
    const operand *memory = instruction_memory(i);
    const uint8_t opcode = i->timing.opcode;
    return i->timing.flow == FLOW_INVALID || opcode == 0x62 || opcode == 0x63 ||
           (opcode >= 0x6C && opcode <= 0x6F && !i->timing.repeats) ||
           (opcode < 0x40 && memory->kind == OPERAND_MEMORY && memory->base == REGISTER_BX &&
            memory->index == REGISTER_SI && memory->value == 0 &&
            i->operation != OPERATION_COMPARE);
}

/* Pushes and pops are capital letters too. */
static bool is_text(const uint8_t *bytes)
{
    unsigned others = 0;
    for (unsigned i = 0; i < TEXT_BYTES; i++) {
        if (bytes[i] < ' ' || bytes[i] > '~')
            return false;
        others += (bytes[i] & 0xF0) != 0x50;
    }
    return others > TEXT_BYTES / 2;
}

/* Programs do write code into data, as int86 does. Elsewhere, only zeros or text are proof. */
static bool is_no_code(const check *c, emu16_far target, territory where)
{
    const uint8_t *bytes = machine_view(c->m, target, TEXT_BYTES);
    if (bytes == NULL || where == TERRITORY_CODE)
        return false;
    if (memcmp(bytes, "\0\0\0", 4) == 0 || is_text(bytes))
        return true;
    for (unsigned n = 0; where == TERRITORY_DATA && n < MOST_EXAMINED; n++) {
        const instruction i = cpu_decode(machine_cpu(c->m), target);
        if (is_absurd(&i) || i.timing.flow != FLOW_NEXT)
            return is_absurd(&i);
        target = instruction_end(&i);
    }
    return false;
}

/* Linkers keep offset 0 for padding or for the start-up code, unless a function is named there. */
static bool is_null(const check *c, const machine_jump *jump)
{
    if (jump->target == 0)
        return true;
    if (emu16_offset_of(jump->target) != 0 || jump->flow != FLOW_NEAR_CALL || jump->begun == NULL ||
        cpu_decode(machine_cpu(c->m),
                   emu16_far_add(jump->begun->caller, -jump->begun->instruction_size))
                .target != 0)
        return false;
    const uint8_t *first = machine_view(c->m, jump->target, 1);
    const loaded_module *program = module_at(c->m, 0);
    emu16_far entry = 0;
    if (program != NULL && program->symbols != NULL && program->symbols->has_entry)
        (void)module_relocate(program, program->symbols->entry, &entry);
    return (first != NULL && (*first == 0 || *first == OPCODE_BREAKPOINT)) ||
           entry == jump->target ||
           (program != NULL && program->psp == emu16_segment_of(jump->target));
}

/* The instruction that has jumped. A far one may have come from any segment. */
static emu16_far source_of(const check *c, const machine_jump *jump)
{
    if (jump->begun != NULL)
        return emu16_far_add(jump->begun->caller, -jump->begun->instruction_size);
    const tracked_call *call =
        jump->ended_count != 0 ? &jump->ended[jump->ended_count - 1] : check_innermost_call(c);
    const emu16_far in_callee =
        call != NULL ? cpu_jump_source(machine_cpu(c->m), emu16_segment_of(call->callee)) : 0;
    return in_callee != 0 ? in_callee
                          : cpu_jump_source(machine_cpu(c->m), emu16_segment_of(jump->target));
}

static void stop(check *c, const char *what)
{
    machine_fail(c->m, EMU16_FINDING, "%s: %s", emu16_finding_kind_name(EMU16_FOUND_WILD_JUMP),
                 what);
    machine_halt(c->m, EMU16_FINDING);
}

static void report(check *c, const machine_jump *jump, const char *what)
{
    emu16_far frames[2 * EMU16_MAX_FRAMES] = {source_of(c, jump)};
    uint32_t count = 1;
    for (uint32_t i = jump->ended_count;
         i-- > 0 && count < EMU16_MAX_FRAMES && jump->ended[i].instruction_size != 0;)
        frames[count++] = emu16_far_add(jump->ended[i].caller, -jump->ended[i].instruction_size);
    emu16_far outer[EMU16_MAX_FRAMES];
    const size_t outer_count = emu16_backtrace(c->m, outer, COUNT_OF(outer));
    for (size_t i = jump->begun != NULL ? 2 : 1; i < outer_count; i++)
        frames[count++] = outer[i];

    finding_record record =
        check_begin_at_jump(c, EMU16_FOUND_WILD_JUMP, frames, smaller(count, EMU16_MAX_FRAMES));
    record.pointer = jump->target;
    const uint64_t errors = c->findings->state->totals.errors;
    findings_add(c->findings, &record, NULL, "a %s to %s %s",
                 flow_is_call(jump->flow)     ? "call"
                 : flow_is_return(jump->flow) ? "return"
                                              : "jump",
                 emu16_label_of(c->m, jump->target).text, what);
    if (c->findings->state->totals.errors != errors)
        stop(c, record.message);
}

static emu16_far *cached_target(jumps_check *self, emu16_far target)
{
    return &self->sound_targets[(target ^ target >> 13) % COUNT_OF(self->sound_targets)];
}

/* Why the target is wrong whatever led to it, or NULL. */
static const char *fault_of_target(jumps_check *self, const machine_jump *jump)
{
    const check *c = &self->c;
    emu16_far *known = cached_target(self, jump->target);
    if (*known == jump->target && *known != 0)
        return NULL;
    if (is_null(c, jump))
        return "goes through a null pointer";
    const territory where = territory_of(c, jump->target);
    if (is_no_code(c, jump->target, where))
        return "leads into data";
    *known = where != TERRITORY_DATA ? jump->target : *known;
    return NULL;
}

/* The call whose return address the instruction has taken, or NULL. */
static const tracked_call *call_left_by(const check *c, const machine_jump *jump)
{
    if (jump->ended_count == 0)
        return NULL;
    const tracked_call *call = &jump->ended[jump->ended_count - 1];
    const instruction i = cpu_decode(machine_cpu(c->m), source_of(c, jump));
    const int32_t popped = (jump->flow == FLOW_FAR_RETURN ? 4 : 2) + i.operands[0].value;
    return emu16_far_add(call->stack, popped) == jump->stack ? call : NULL;
}

/* Only the segment is wrong. Code that moves itself means that, and arrives at its own copy. */
static bool is_mismatched(const check *c, const machine_jump *jump, const tracked_call *call)
{
    const uint8_t *there = machine_view(c->m, jump->target, TEXT_BYTES);
    const uint8_t *here = machine_view(c->m, call->caller, TEXT_BYTES);
    return call->callee != 0 && call->is_far != (jump->flow == FLOW_FAR_RETURN) &&
           emu16_offset_of(jump->target) == emu16_offset_of(call->caller) &&
           (there == NULL || here == NULL || memcmp(there, here, TEXT_BYTES) != 0);
}

static void check_odd_return(jumps_check *self, const machine_jump *jump)
{
    check *c = &self->c;
    const tracked_call *call = call_left_by(c, jump);
    const char *fault = fault_of_target(self, jump);
    if (call != NULL && returns_blame_write(c->m, call, fault != NULL))
        stop(c, "a function has returned through its smashed address");
    else if (call != NULL && is_mismatched(c, jump, call))
        report(c, jump,
               call->is_far ? "is near, but the call was far" : "is far, but the call was near");
    else if (fault != NULL)
        report(c, jump, fault);
}

static machine_interest on_jump(void *context, const machine_jump *jump)
{
    jumps_check *self = context;
    if (jump->flow == FLOW_NEXT || (jump->begun != NULL && jump->begun->instruction_size == 0) ||
        (jump->ended_count != 0 && jump->ended[0].caller == jump->target))
        return MACHINE_SITE_IS_DULL;
    if (flow_is_return(jump->flow)) {
        check_odd_return(self, jump);
        return MACHINE_SITE_MATTERS;
    }
    const char *fault = fault_of_target(self, jump);
    if (fault != NULL)
        report(&self->c, jump, fault);
    return fault == NULL && *cached_target(self, jump->target) == jump->target
               ? MACHINE_SITE_IS_DULL
               : MACHINE_SITE_MATTERS;
}

static void forget_targets(void *context)
{
    jumps_check *self = context;
    memset(self->sound_targets, 0, sizeof self->sound_targets);
}

const check_part jumps_part = {
    .size = sizeof(jumps_check), .events.symbols_changed = forget_targets, .jump = on_jump};

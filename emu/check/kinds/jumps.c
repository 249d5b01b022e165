/* Calls, returns and jumps that lead to no code. What follows is meaningless, so the run ends. */
#include <string.h>

#include "check/frames.h"
#include "check/parts.h"
#include "decode/opcodes.h"

#define MOST_EXAMINED 48U
#define TEXT_BYTES 8U
/* A thunk may enter a Windows function past the bytes that would load DS. */
#define PROLOGUE_SKIP 3U

static const char goes_through_null[] = "goes through a null pointer";
static const char leads_into_data[] = "leads into data";

typedef struct jumps_check {
    check c;
    emu16_far sound_targets[4096]; /* a cache, as nearly every jump has been made before */
} jumps_check;

typedef enum territory {
    TERRITORY_UNKNOWN,
    TERRITORY_CODE,
    TERRITORY_DATA
} territory;

static emu16_far site_of(const tracked_call *call)
{
    return emu16_far_add(call->caller, -call->instruction_size);
}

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

/* PUSH and POP are the capitals from P on, so a run of those is not taken for text. */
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

static bool is_indirect_call(const check *c, const machine_jump *jump)
{
    return jump->begun != NULL && cpu_decode(machine_cpu(c->m), site_of(jump->begun)).target == 0;
}

/* A null near pointer leads to offset 0, which holds padding, the PSP or the start-up code. */
static bool is_null(const check *c, const machine_jump *jump)
{
    if (jump->target == 0)
        return true;
    if (emu16_offset_of(jump->target) != 0 || jump->flow != FLOW_NEAR_CALL ||
        !is_indirect_call(c, jump))
        return false;
    const uint8_t *first = machine_view(c->m, jump->target, 1);
    const loaded_module *program = module_at(c->m, 0);
    return (first != NULL && (*first == 0 || *first == OPCODE_BREAKPOINT)) ||
           *(const emu16_far *)c->state == jump->target ||
           (program != NULL && program->psp == emu16_segment_of(jump->target));
}

/* A near pointer to data leads to some place in the code instead, when it is called. */
static bool enters_mid_function(const check *c, const machine_jump *jump)
{
    uint32_t position = 0;
    const loaded_module *owner = module_holding(c->m, jump->target, &position);
    const symbol_entry *symbol = frames_symbol_at(owner, position);
    return symbol != NULL && type_resolve(symbol->type)->kind == TYPE_FUNCTION &&
           position - symbol->position - PROLOGUE_SKIP - 1 <
               excess(symbol->size, PROLOGUE_SKIP + 1) &&
           check_is_compiled(c, jump->target) && is_indirect_call(c, jump);
}

/* The instruction that has jumped. A far one may have come from any segment. */
static emu16_far source_of(const check *c, const machine_jump *jump)
{
    if (jump->begun != NULL)
        return site_of(jump->begun);
    const tracked_call *call =
        jump->ended_count != 0 ? &jump->ended[jump->ended_count - 1] : check_innermost_call(c);
    const emu16_far in_callee =
        call != NULL ? cpu_jump_source(machine_cpu(c->m), emu16_segment_of(call->callee)) : 0;
    return in_callee != 0 ? in_callee
                          : cpu_jump_source(machine_cpu(c->m), emu16_segment_of(jump->target));
}

static void add_finding(check *c, finding_record *record, control_flow flow, const char *what)
{
    findings_add(c->findings, record, NULL, "a %s to %s %s",
                 flow_is_call(flow)     ? "call"
                 : flow_is_return(flow) ? "return"
                                        : "jump",
                 emu16_label_of(c->m, record->pointer).text, what);
}

static void report(check *c, const machine_jump *jump, const char *what)
{
    emu16_far frames[2 * EMU16_MAX_FRAMES] = {source_of(c, jump)};
    uint32_t count = 1;
    for (uint32_t i = jump->ended_count;
         i-- > 0 && count < EMU16_MAX_FRAMES && jump->ended[i].instruction_size != 0;)
        frames[count++] = site_of(&jump->ended[i]);
    emu16_far outer[EMU16_MAX_FRAMES];
    const size_t outer_count = emu16_backtrace(c->m, outer, COUNT_OF(outer));
    for (size_t i = jump->begun != NULL ? 2 : 1; i < outer_count; i++)
        frames[count++] = outer[i];

    finding_record record =
        check_begin_at_jump(c, EMU16_FOUND_WILD_JUMP, frames, smaller(count, EMU16_MAX_FRAMES));
    record.pointer = jump->target;
    const uint64_t errors = c->findings->state->totals.errors;
    add_finding(c, &record, jump->flow, what);
    if (c->findings->state->totals.errors != errors)
        check_end_run(c, EMU16_FOUND_WILD_JUMP, record.message);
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
    if ((*known == jump->target && *known != 0) || machine_is_callback(c->m, jump->target))
        return NULL;
    if (is_null(c, jump))
        return goes_through_null;
    const territory where = territory_of(c, jump->target);
    if (is_no_code(c, jump->target, where))
        return leads_into_data;
    if (enters_mid_function(c, jump))
        return "leads into the middle of a function";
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

/* A near call has met a far return, or the reverse. Code that has moved itself does that on
 * purpose, and finds its own copy there. */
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
        check_end_run(c, EMU16_FOUND_WILD_JUMP,
                      "a function has returned through its smashed address");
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

/* In protected mode a far call or jump to no code faults before it is made. */
static bool explain(check *c, touch *t, finding_record *record)
{
    if (t->fault == EMU16_FAULT_NONE || t->size != 0 || emu16_target_of(c->m) != EMU16_TARGET_WIN16)
        return false;
    const control_flow flow = touch_instruction(c).timing.flow;
    const bool is_null = t->fault == EMU16_FAULT_NULL_SELECTOR;
    const bool is_data = catalog_live_at(&c->blocks->catalog, LEVEL_SYSTEM, t->bad) != NULL &&
                         cpu_get_descriptor(machine_cpu(c->m), emu16_segment_of(t->pointer)).type !=
                             CPU_SEGMENT_CODE;
    if (flow == FLOW_NEXT || flow == FLOW_INTERRUPT || !(is_null || is_data))
        return false;
    record->kind = EMU16_FOUND_WILD_JUMP;
    add_finding(c, record, flow, is_null ? goes_through_null : leads_into_data);
    return true;
}

/* The state is the newest program's entry point. */
static void on_loaded(void *context)
{
    check *c = context;
    if (!module_at(c->m, 0)->is_library)
        *(emu16_far *)machine_edit(c->m, c->state, sizeof(emu16_far)) =
            code_pointer(check_registers(c));
}

const check_part jumps_part = {.size = sizeof(jumps_check),
                               .state_size = sizeof(emu16_far),
                               .events = {.symbols_changed = forget_targets, .loaded = on_loaded},
                               .jump = on_jump,
                               .explain = explain};

#include "check/prologues.h"

#include "check/frames.h"
#include "check/parts.h"

#define MOST_FOLLOWED 64U

static bool sets_frame_pointer(const instruction *i)
{
    return i->operation == OPERATION_MOV && operand_is_register(&i->operands[0], REGISTER_BP) &&
           operand_is_register(&i->operands[1], REGISTER_SP);
}

bool prologue_stores_before_frame(const check *c, emu16_far code)
{
    const tracked_call *call = check_innermost_call(c);
    emu16_far at = check_start_of_function(c, call != NULL ? call->callee : 0, code);
    bool is_frameless = false;
    bool has_stored = false;
    for (unsigned n = 0; n < MOST_FOLLOWED && at < code; n++) {
        const instruction i = cpu_decode(machine_cpu(c->m), at);
        has_stored = is_frameless && i.operation == OPERATION_MOV &&
                     operand_is_in_frame(&i.operands[0]) && i.operands[0].value < 0;
        is_frameless = has_stored || sets_frame_pointer(&i);
        at = instruction_end(&i);
    }
    return at == code && has_stored;
}

/* An argument may arrive in the register, so it must hold only other variables. */
static bool holds_variable(const frame_plan *plan, register_index name)
{
    bool is_held = false;
    for (uint32_t i = 0; i < plan->local_count; i++) {
        const symbol_local *local = &plan->locals[i];
        if (!frames_is_in_register(local, name))
            continue;
        if (local->is_argument)
            return false;
        is_held = true;
    }
    return is_held;
}

bool prologue_frees_register(const check *c, emu16_far code)
{
    const tracked_call *call = check_innermost_call(c);
    check *frames = check_of(c->m, &frames_part);
    if (call == NULL || !frames_has_types(frames))
        return false;
    const register_index name = cpu_decode(machine_cpu(c->m), code).operands[0].base;
    if (!holds_variable(frames_plan_of(frames, call->callee), name))
        return false;
    emu16_far at = call->callee;
    for (unsigned n = 0; n < MOST_FOLLOWED && at < code; n++) {
        const instruction i = cpu_decode(machine_cpu(c->m), at);
        if (i.operands[0].base == name || i.operands[1].base == name)
            return false;
        at = instruction_end(&i);
    }
    return at == code;
}

uint16_t prologue_argument_read(const check *c, const tracked_call *call, emu16_far code,
                                uint16_t from)
{
    const instruction first = cpu_decode(machine_cpu(c->m), call->callee);
    if (first.operation != OPERATION_PUSH || !operand_is_register(&first.operands[0], REGISTER_BP))
        return 0;
    const uint16_t bp = (uint16_t)(emu16_offset_of(call->stack) - 2);
    uint32_t lowest = SEGMENT_SIZE;
    emu16_far at = call->callee;
    for (unsigned n = 0; n < MOST_FOLLOWED && at != code; n++) {
        const instruction i = cpu_decode(machine_cpu(c->m), at);
        const operand *memory = instruction_memory(&i);
        if (operand_is_in_frame(memory) && memory->value > 0 && i.operation != OPERATION_LEA &&
            bp + memory->value >= from)
            lowest = smaller(lowest, (uint32_t)(bp + memory->value));
        at = i.timing.flow == FLOW_JUMP && i.target > at && i.target <= code ? i.target
                                                                             : instruction_end(&i);
    }
    return at == code ? (uint16_t)lowest : 0;
}

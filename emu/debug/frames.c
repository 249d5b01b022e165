/*
 * The backtrace says where each return address is. A function's prologue says how far below that
 * its BP points, and where it saved its caller's registers. A chain of saved BPs would not do:
 * library code keeps none, and Open Watcom pushes other registers before BP.
 */
#include "debug/frames.h"

#include <string.h>

#include "base/bytes.h"
#include "decode/opcodes.h"

#define MAX_PROLOGUE_INSTRUCTIONS 24
#define MAX_EPILOGUE_INSTRUCTIONS 12
#define MAX_SCANNED_INSTRUCTIONS 200
#define BIT(index) (1U << (index))
/* Every compiler's functions give these back unchanged. */
#define PRESERVED (BIT(REGISTER_SI) | BIT(REGISTER_DI) | BIT(REGISTER_BP))

const symbol_entry *frames_function_at(emu16 *m, emu16_far code, uint32_t *offset)
{
    uint32_t position;
    const loaded_module *module = module_holding(m, code, &position);
    const symbol_entry *function =
        module != NULL && module->symbols != NULL ? symbols_at(module->symbols, position) : NULL;
    if (function == NULL || !function->is_code || function->size == 0 ||
        type_resolve(function->type)->kind != TYPE_FUNCTION)
        return NULL;
    *offset = position - function->position;
    return function;
}

emu16_far frames_skip_prologue(emu16 *m, emu16_far code)
{
    uint32_t offset;
    const symbol_entry *function = frames_function_at(m, code, &offset);
    if (function == NULL || offset > emu16_offset_of(code))
        return code;
    return emu16_far_add(code, (int32_t)excess(function->body_offset, offset));
}

/* What the part of a prologue that has run did. A depth is a distance below the return address. */
typedef struct prologue {
    uint16_t depth;                        /* of SP */
    uint16_t base_depth;                   /* of BP, if `has_base` */
    uint16_t saved_depth[FRAME_REGISTERS]; /* 0 if the register was not pushed */
    uint16_t wanted_room;                  /* in AX, for a stack check */
    bool has_base;
    bool has_odd_base; /* Windows marks a far function's frame by adding 1 to the saved BP */
    bool is_all;       /* nothing else has run */
} prologue;

static uint8_t opcode_of(const emu16 *m, const instruction *i)
{
    const uint8_t *first = machine_view(m, i->address, 1);
    return first != NULL ? *first : 0;
}

static void note_push(prologue *p, unsigned index, unsigned size)
{
    p->depth = (uint16_t)(p->depth + size);
    if (index < FRAME_REGISTERS && p->saved_depth[index] == 0)
        p->saved_depth[index] = p->depth;
}

static void note_base(prologue *p)
{
    p->has_base = true;
    p->base_depth = p->depth;
}

static bool follow_move(prologue *p, const operand *to, const operand *from)
{
    if (operand_is_register(to, REGISTER_BP) && operand_is_register(from, REGISTER_SP))
        note_base(p);
    else if (operand_is_register(to, REGISTER_AX))
        p->wanted_room = from->kind == OPERAND_CONSTANT ? (uint16_t)from->value : 0;
    else
        return operand_is_register(to, REGISTER_DS);
    return true;
}

/* Microsoft's stack check also makes the room. Borland's is followed by a SUB that does. */
static void follow_stack_check(emu16 *m, prologue *p, const instruction *call)
{
    const instruction next = cpu_decode(machine_cpu(m), instruction_end(call));
    if (p->has_base && p->depth == p->base_depth && next.operation != OPERATION_SUB)
        p->depth = (uint16_t)(p->depth + p->wanted_room);
}

/* False if the instruction is no part of a prologue. */
static bool follow(emu16 *m, prologue *p, const instruction *i)
{
    const operand *to = &i->operands[0];
    const operand *from = &i->operands[1];
    const uint8_t opcode = opcode_of(m, i);
    const bool takes_constant = i->operation == OPERATION_SUB && from->kind == OPERAND_CONSTANT;
    if (i->operation == OPERATION_MOV)
        return follow_move(p, to, from);
    if (i->operation == OPERATION_PUSH) {
        note_push(p, to->kind == OPERAND_REGISTER ? to->base : REGISTER_NONE, larger(to->size, 2));
    } else if (i->operation == OPERATION_POP && operand_is_register(to, REGISTER_AX)) {
        p->depth -= 2;
    } else if (opcode == OPCODE_ENTER && from->value == 0) {
        note_push(p, REGISTER_BP, 2);
        note_base(p);
        p->depth = (uint16_t)(p->depth + to->value);
    } else if (takes_constant && operand_is_register(to, REGISTER_SP)) {
        p->depth = (uint16_t)(p->depth + from->value);
    } else if (takes_constant && operand_is_register(to, REGISTER_BP) && p->has_base) {
        p->base_depth = (uint16_t)(p->base_depth + from->value);
    } else if (opcode == OPCODE_INC_BP) {
        p->has_odd_base = true;
    } else if (opcode == OPCODE_DEC_SP) {
        p->depth++;
    } else if (i->operation == OPERATION_XOR && operand_is_register(to, REGISTER_AX)) {
        p->wanted_room = 0;
    } else if (flow_is_call(i->timing.flow)) {
        follow_stack_check(m, p, i);
    } else {
        return opcode == OPCODE_NOP;
    }
    return true;
}

static prologue read_prologue(emu16 *m, emu16_far start, emu16_far code)
{
    prologue p = {0};
    bool has_called = false;
    for (int count = 0; start != code && count < MAX_PROLOGUE_INSTRUCTIONS; count++) {
        const instruction i = cpu_decode(machine_cpu(m), start);
        const bool is_call = flow_is_call(i.timing.flow);
        /* A near call after PUSH CS stands for a far one, which takes that word back. */
        const instruction next = cpu_decode(machine_cpu(m), instruction_end(&i));
        const bool is_half_a_call = i.operation == OPERATION_PUSH &&
                                    operand_is_register(&i.operands[0], REGISTER_CS) &&
                                    next.timing.flow == FLOW_NEAR_CALL;
        if ((is_call && has_called) || (!is_half_a_call && !follow(m, &p, &i)))
            return p;
        has_called |= is_call;
        start = instruction_end(&i);
    }
    p.is_all = start == code;
    return p;
}

/* True if nothing is left to do but to pop registers other than BP, and return. */
static bool has_popped_base(emu16 *m, emu16_far code)
{
    for (int count = 0; count < MAX_EPILOGUE_INSTRUCTIONS; count++) {
        const instruction i = cpu_decode(machine_cpu(m), code);
        const bool is_on_base = operand_is_register(&i.operands[0], REGISTER_BP);
        if (is_on_base ? opcode_of(m, &i) != OPCODE_DEC_BP : i.operation != OPERATION_POP)
            return flow_is_return(i.timing.flow) || i.timing.flow == FLOW_INTERRUPT_RETURN;
        code = instruction_end(&i);
    }
    return false;
}

/*
 * A function that the system entered, such as a window procedure or an interrupt handler, has no
 * call in the backtrace. The slot beside it is then another function's.
 */
static void find_entry(emu16 *m, call_frame *frame, const prologue *p, emu16_far start,
                       emu16_far caller)
{
    const emu16_far slot = frame->slot;
    const emu16_far target = caller != 0 ? cpu_decode(machine_cpu(m), caller).target : 0;
    const bool has_base = p->has_base && !frame->is_leaving && (frame->known & BIT(REGISTER_BP));
    if (has_base && (slot == 0 || target != start))
        frame->entry =
            emu16_make_far(slot != 0 ? emu16_segment_of(slot) : emu16_get_registers(m).ss,
                           (uint16_t)(frame->registers[REGISTER_BP] + p->base_depth));
    else if (target == start || target == 0)
        frame->entry = slot;
    if (frame->entry != 0 && p->has_base && !frame->is_leaving)
        frame->base = emu16_far_add(frame->entry, -(int32_t)p->base_depth);
}

/* A function cannot change such a register without first naming it, to save it. */
static unsigned registers_named(emu16 *m, emu16_far start, emu16_far code)
{
    unsigned named = 0;
    for (int count = 0; start < code && count < MAX_SCANNED_INSTRUCTIONS; count++) {
        const instruction i = cpu_decode(machine_cpu(m), start);
        for (size_t j = 0; j < COUNT_OF(i.operands); j++)
            named |= i.operands[j].kind == OPERAND_REGISTER ? BIT(i.operands[j].base) : 0;
        named |= opcode_of(m, &i) == OPCODE_PUSHA ? PRESERVED : 0;
        start = instruction_end(&i);
    }
    return start == code ? named : PRESERVED;
}

/* Works out the registers that the caller will get back. */
static void find_callers_registers(emu16 *m, const call_frame *frame, const prologue *p,
                                   emu16_far start, call_frame *caller)
{
    uint32_t offset;
    /* Compiled code saves in its prologue all that it will change. */
    const bool is_compiled = frames_function_at(m, frame->code, &offset) != NULL;
    const unsigned intact =
        frame->known & ~(is_compiled || p->is_all ? 0 : registers_named(m, start, frame->code));
    for (unsigned i = 0; i < FRAME_REGISTERS; i++) {
        const uint8_t *saved =
            machine_view(m, emu16_far_add(frame->entry, -(int32_t)p->saved_depth[i]), 2);
        const bool is_kept = p->saved_depth[i] != 0 ? saved != NULL : (intact & BIT(i)) != 0;
        if (!is_kept || !(PRESERVED & BIT(i)))
            continue;
        caller->registers[i] = p->saved_depth[i] != 0 ? load16(saved) : frame->registers[i];
        caller->known |= BIT(i);
    }
    caller->registers[REGISTER_BP] -= p->has_odd_base;
}

size_t frames_unwind(emu16 *m, call_frame *frames, size_t capacity)
{
    emu16_far code[MAX_FRAMES + 1];
    emu16_far slots[MAX_FRAMES + 1];
    capacity = capacity < MAX_FRAMES ? capacity : MAX_FRAMES;
    const size_t count = machine_backtrace(m, code, slots, capacity + 1);
    const emu16_registers now = emu16_get_registers(m);
    call_frame frame = {.known = BIT(FRAME_REGISTERS) - 1};
    memcpy(frame.registers, &now, sizeof frame.registers);
    for (size_t i = 0; i < count && i < capacity; i++) {
        const emu16_location place = emu16_locate(m, code[i]);
        call_frame caller = {0};
        frame.code = code[i];
        frame.slot = slots[i];
        if (place.symbol.name != NULL && !place.is_guess) {
            const emu16_far start = emu16_far_add(code[i], -(int32_t)place.offset);
            const prologue p = read_prologue(m, start, code[i]);
            frame.is_leaving = i == 0 && p.has_base && has_popped_base(m, code[i]);
            find_entry(m, &frame, &p, start, i + 1 < count ? code[i + 1] : 0);
            if (frame.entry != 0)
                find_callers_registers(m, &frame, &p, start, &caller);
            /* Across the system, only a BP that points into the caller's frame is the caller's. */
            const uint16_t slot = emu16_offset_of(frame.slot);
            if (frame.entry != frame.slot)
                caller.known &=
                    slot != 0 && caller.registers[REGISTER_BP] > slot ? BIT(REGISTER_BP) : 0;
        }
        frames[i] = frame;
        frame = caller;
    }
    return count < capacity ? count : capacity;
}

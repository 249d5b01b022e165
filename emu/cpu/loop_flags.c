/*
 * When CX reaches 0 in LOOPE or LOOPNE, Unicorn forgets which operation in the block last set the
 * flags, so they come out wrong. Whenever that may happen, the block is run in two parts, with the
 * loop instruction alone in the second. That takes the trap flag at first. A busy block gets a
 * shortcut, which ends it with a jump to the loop instruction.
 */
#include "cpu/internal.h"
#include "decode/opcodes.h"

static bool sets_no_flag(const instruction *i)
{
    return i->operation >= OPERATION_MOV && i->operation <= OPERATION_LEA;
}

static bool may_change_count(const instruction *i)
{
    if (i->timing.opcode == OPCODE_POPA || i->timing.opcode == OPCODE_ESCAPE)
        return true;
    if (i->operation == OPERATION_COMPARE || i->operation == OPERATION_PUSH)
        return false;
    return operand_is_register(&i->operands[0], REGISTER_CX) ||
           (i->operation == OPERATION_XCHG && operand_is_register(&i->operands[1], REGISTER_CX));
}

/* Of an instruction that changes CX. */
static bool leaves_turns(const instruction *i)
{
    return i->operation == OPERATION_MOV && i->operands[0].size >= 2 &&
           i->operands[1].kind == OPERAND_CONSTANT && (uint16_t)i->operands[1].value != 1;
}

void loop_flags_describe(cpu *c, block *b)
{
    bool sets_flags = false;
    bool changes_count = false;
    bool may_run_out = true;
    for (uint32_t at = 0, end = (uint32_t)b->size - b->last_size; at < end;) {
        uint8_t spare[MAX_INSTRUCTION_SIZE];
        const unsigned available = smaller(end - at, MAX_INSTRUCTION_SIZE);
        const instruction i =
            decode_instruction(c->decoder, b->linear + at,
                               memory_code_at(c, b->linear + at, available, spare), available);
        sets_flags |= !sets_no_flag(&i);
        if (may_change_count(&i)) {
            changes_count = true;
            may_run_out = !leaves_turns(&i);
        }
        at += i.size;
    }
    if (!sets_flags || !may_run_out || b->clear_run != 0)
        return;
    b->risks_loop_flags = !b->starts_with_trap; /* which gets a shortcut of its own */
    if (changes_count)
        b->clear_run = (uint16_t)(b->cost.instructions - 1);
    else
        b->duties |= DUTY_CHECK_COUNT;
}

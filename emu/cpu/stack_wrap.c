/*
 * Outside protected mode, Unicorn's RETF reads CS from the bytes after IP even when IP was the
 * stack's last word. A real CPU takes it from offset 0. SP afterwards shows that this has happened.
 * A busy RETF gets a shortcut, which wraps by itself and needs no check.
 */
#include <string.h>

#include "base/bytes.h"
#include "cpu/internal.h"
#include "decode/opcodes.h"

void stack_wrap_describe(const cpu *c, block *b)
{

    if (b->flow != FLOW_FAR_RETURN || c->mode == CPU_PROTECTED || b->translated_size != b->size)
        return;
    b->duties |= DUTY_CHECK_WRAP;
    uint8_t spare[MAX_INSTRUCTION_SIZE + 2];
    const uint8_t *code =
        memory_code_at(c, b->linear + b->size - b->last_size, sizeof spare, spare);
    const unsigned prefixes = hazards_count_prefixes(code);
    const unsigned released = code[prefixes] == OPCODE_RETF_N ? load16(code + prefixes + 1) : 0;
    const unsigned width = memchr(code, PREFIX_OPERAND_SIZE, prefixes) != NULL ? 4 : 2;
    b->wrapped_sp = (uint16_t)(width + released);
}

bool stack_wrap_has_happened(const cpu *c)
{
    return (c->last->duties & DUTY_CHECK_WRAP) &&
           state_word(c->state, GENERAL_SP) == c->last->wrapped_sp;
}

uint32_t stack_wrap_repair(cpu *c)
{
    uint16_t cs = 0;
    (void)paging_read_word(c, state_selector(c->state, SEGMENT_SS) * 16U, &cs);
    registers_load_segment(c, SEGMENT_CS, cs);
    c->registers.is_current = false;
    return state_code_linear(c->state);
}

/*
 * Segment loads, far calls and far returns in protected mode. Unicorn reads each descriptor and
 * each word of the stack through its slowest path. Whatever would fault is left to it.
 */
#include "cpu/internal.h"
#include "decode/opcodes.h"

static inline bool read_word(const cpu *c, unsigned segment, uint16_t offset, uint16_t *value)
{
    return paging_read_word(c, (uint32_t)c->state->segments[segment].base + offset, value);
}

/* The second word does not wrap, as in Unicorn. */
static inline bool read_pointer(const cpu *c, const address_form *form, uint16_t *offset,
                                uint16_t *selector)
{
    const uint32_t linear =
        (uint32_t)c->state->segments[form->segment].base + state_offset(c->state, form);
    return paging_read_word(c, linear, offset) && paging_read_word(c, linear + 2, selector);
}

static inline bool load_data_segment(cpu *c, segment_register name, uint16_t selector)
{
    if (selector == state_selector(c->state, name))
        return true;
    if (!registers_can_load(c, selector))
        return false;
    registers_load_segment(c, name, selector);
    return true;
}

bool protected_load(cpu *c, const stand_in *in)
{
    const unsigned field = in->modrm >> 3 & 7;
    uint16_t selector = state_word(c->state, in->modrm & 7);
    if (in->kind == STAND_IN_MOVE_SELECTOR)
        return (in->modrm >= 0xC0 ||
                read_word(c, in->operand.segment, (uint16_t)state_offset(c->state, &in->operand),
                          &selector)) &&
               load_data_segment(c, (segment_register)field, selector);
    uint16_t offset;
    if (!read_pointer(c, &in->operand, &offset, &selector) ||
        !load_data_segment(c, in->opcode == OPCODE_LES ? SEGMENT_ES : SEGMENT_DS, selector))
        return false;
    state_set_word(c->state, field, offset);
    return true;
}

static inline bool is_code(const cpu *c, uint16_t selector, uint16_t offset)
{
    return registers_is_of_type(c, selector, CPU_SEGMENT_CODE) &&
           offset <= c->descriptors[selector >> 3].limit;
}

/* Pushes the return address and loads CS. A near jump follows. */
bool protected_call(cpu *c, const stand_in *in)
{
    unicorn_state *s = c->state;
    uint16_t offset = emu16_offset_of(in->immediate);
    uint16_t selector = emu16_segment_of(in->immediate);
    if (in->kind == STAND_IN_INDIRECT_FAR_CALL &&
        !read_pointer(c, &in->operand, &offset, &selector))
        return false;
    selector |= 3;
    const uint16_t sp = (uint16_t)(state_word(s, GENERAL_SP) - sizeof(emu16_far));
    const emu16_far back =
        emu16_make_far(state_selector(s, SEGMENT_CS), (uint16_t)(s->ip + in->size));
    if (!is_code(c, selector, offset) || sp > UINT16_MAX - 3 ||
        !paging_write_pointer(c, (uint32_t)s->segments[SEGMENT_SS].base + sp, back))
        return false;
    state_set_word(s, GENERAL_SP, sp);
    registers_load_segment(c, SEGMENT_CS, selector);
    return true;
}

/* Loads CS. A near return follows, which pops both words. */
bool protected_return(cpu *c)
{
    const uint16_t sp = state_word(c->state, GENERAL_SP);
    uint16_t offset;
    uint16_t selector;
    if (!read_word(c, SEGMENT_SS, sp, &offset) || !read_word(c, SEGMENT_SS, sp + 2, &selector) ||
        !is_code(c, selector, offset))
        return false;
    registers_load_segment(c, SEGMENT_CS, selector);
    return true;
}

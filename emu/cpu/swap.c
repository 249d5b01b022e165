/*
 * Giving Unicorn other code to translate than the guest's. The guest's own is back before anything
 * runs. Instructions inside the block keep their addresses, so faults and counts stay exact.
 */
#include <string.h>

#include "cpu/internal.h"
#include "decode/opcodes.h"

/* Unicorn's translation of what follows would not notice a change of the flags. */
static bool is_swappable(const x87_instruction *decoded)
{
    return !(decoded->traits & (X87_INVALID | X87_WRITES_FLAGS));
}

bool swap_suits_x87(const cpu *c, const block *b)
{
    x87_instruction last;
    /* Crossing a hazard's fence drops the translation, so a swap there would repeat forever. */
    const uint32_t page = paging_address_of(c, b->linear) >> PAGE_SHIFT;
    return c->hazards.pages[page].fences == 0 &&
           (b->linear != c->swap.tried_linear || b->translated_size != c->swap.tried_size) &&
           x87_decode_at(c, b->linear + b->size - b->last_size, &last) && is_swappable(&last);
}

/* Returns where to write `size` bytes. Replacements are made in the order of their addresses. */
static uint8_t *make_room(cpu *c, uint32_t at, unsigned size)
{
    code_swap *swap = &c->swap;
    uint8_t *code = c->memory + swap->address;
    memcpy(swap->original + swap->size, code + swap->size, at + size - swap->size);
    swap->size = at + size;
    return code + at;
}

static void replace_with_cpuid(cpu *c, uint32_t at, unsigned size)
{
    uint8_t *code = make_room(c, at, size);
    memset(code, PREFIX_DS, size - 2);
    code[size - 2] = OPCODE_ESCAPE;
    code[size - 1] = OPCODE_CPUID;
}

/* Goes up to `end`, or to the first jump. */
static void replace_inner_instructions(cpu *c, uint32_t linear, uint32_t end, bool with_selectors)
{
    const emu16_address address = c->swap.address;
    unsigned size = 0;
    for (uint32_t at = 0; at < end && paging_address_of(c, linear + at) == address + at;
         at += size) {
        const stand_in in = stand_ins_decode(c, linear + at);
        const bool is_x87 = in.kind == STAND_IN_X87;
        if (blocks_time_instruction(c, linear + at, MAX_INSTRUCTION_SIZE, &size).flow !=
                FLOW_NEXT ||
            paging_address_of(c, linear + at + size - 1) != address + at + size - 1 ||
            (is_x87 && !is_swappable(&in.x87)))
            return;
        if (is_x87 || (with_selectors && in.size == size &&
                       (in.kind == STAND_IN_MOVE_SELECTOR || in.kind == STAND_IN_LOAD_POINTER)))
            replace_with_cpuid(c, at, size);
    }
}

void swap_in(cpu *c, swap_purpose purpose)
{
    code_swap *swap = &c->swap;
    const block b = *swap->block;
    mixed_pages_prepare_translation(c, b.linear);
    swap->address = paging_address_of(c, b.linear);
    swap->tried_linear = b.linear;
    swap->tried_size = b.translated_size;
    swap->size = swap->expected_size = 0;
    memory_forget_code(c, swap->address, 1);

    const stand_in last = stand_ins_decode(c, b.linear + b.ending);
    uint8_t ending[MAX_SHORTCUT_SIZE];
    const unsigned ending_size =
        purpose == SWAP_SHORTCUT ? shortcuts_write_ending(c, &b, &last, ending) : 0;
    const uint32_t inner_end = ending_size != 0           ? b.ending
                               : purpose == SWAP_SHORTCUT ? b.size
                                                          : CPU_PAGE_SIZE - MAX_INSTRUCTION_SIZE;
    replace_inner_instructions(c, b.linear, inner_end,
                               purpose == SWAP_SHORTCUT && c->mode == CPU_PROTECTED);
    swap->purpose = ending_size != 0 && last.kind == STAND_IN_PORT ? SWAP_PORT : purpose;
    if (ending_size == 0)
        return;
    memcpy(make_room(c, b.ending, ending_size), ending, ending_size);
    swap->expected_size = swap->size;
}

void swap_out(cpu *c, uint32_t translated_size)
{
    code_swap *swap = &c->swap;
    if (swap->purpose == SWAP_NONE)
        return;
    memcpy(c->memory + swap->address, swap->original, swap->size);
    swap->purpose = SWAP_NONE;
    if (translated_size != swap->tried_size)
        swap->tried_size = 0;
    /* After STI or MOV SS, for one, Unicorn translates a single instruction. */
    swap->has_failed = swap->expected_size != 0 && translated_size != swap->expected_size;
}

void swap_recover(cpu *c)
{
    memory_drop_translations(c, c->swap.address, 1);
    c->swap.has_failed = false;
}

/*
 * Swapping x87 instructions for CPUID just while Unicorn translates a block. CPUID is the one
 * instruction with a hook that has exact registers and flags and does not end the block. Prefixes
 * pad it to the same length, so that addresses and counts do not change.
 */
#include <string.h>

#include "cpu/internal.h"

#define PREFIX_DS 0x3E
#define OPCODE_CPUID 0xA2

/* Unicorn's translation of what follows would not notice a change of the flags. */
static bool is_swappable(const x87_instruction *decoded)
{
    return !(decoded->traits & (X87_INVALID | X87_WRITES_FLAGS));
}

bool x87_swap_suits(const cpu *c, const block *b)
{
    const x87_swap *swap = &c->x87.swap;
    x87_instruction last;
    /* Crossing a hazard's fence drops the translation, so a swap there would repeat forever. */
    const uint32_t page = paging_address_of(c, b->linear) >> PAGE_SHIFT;
    return c->hazards.pages[page].fences == 0 &&
           (b->linear != swap->tried_linear || b->translated_size != swap->tried_size) &&
           x87_decode_at(c, b->linear + b->size - b->last_size, &last) && is_swappable(&last);
}

static void swap_instruction(cpu *c, uint32_t at, unsigned size)
{
    x87_swap *swap = &c->x87.swap;
    uint8_t *code = c->memory + swap->address;
    memcpy(swap->original + swap->size, code + swap->size, at + size - swap->size);
    swap->size = at + size;
    memset(code + at, PREFIX_DS, size - 2);
    code[at + size - 2] = OPCODE_ESCAPE;
    code[at + size - 1] = OPCODE_CPUID;
}

void x87_swap_in(cpu *c, const block *b)
{
    x87_swap *swap = &c->x87.swap;
    swap->address = paging_address_of(c, b->linear);
    swap->tried_linear = b->linear;
    swap->tried_size = b->translated_size;
    unsigned size = 0;
    for (uint32_t at = 0; at + MAX_INSTRUCTION_SIZE <= sizeof swap->original &&
                          paging_address_of(c, b->linear + at) == swap->address + at;
         at += size) {
        x87_instruction decoded;
        if (!x87_decode_at(c, b->linear + at, &decoded)) {
            if (blocks_time_instruction(c, b->linear + at, MAX_INSTRUCTION_SIZE, &size).flow !=
                FLOW_NEXT)
                break;
            continue;
        }
        if (!is_swappable(&decoded) || swap->address + at + decoded.size > c->guest_size)
            break;
        size = decoded.size;
        swap_instruction(c, at, size);
    }
    memory_forget_code(c, swap->address, 1);
}

void x87_swap_out(cpu *c, uint32_t translated_size)
{
    x87_swap *swap = &c->x87.swap;
    if (swap->size == 0)
        return;
    memcpy(c->memory + swap->address, swap->original, swap->size);
    swap->size = 0;
    if (translated_size != swap->tried_size)
        swap->tried_size = 0;
}

/*
 * Blocks that LOOP to themselves, and whose turns the host can take all at once: a delay, and the
 * shift of a long number by one bit a turn, which is how compilers shift on an 8086. Unicorn leaves
 * its translated code at every LOOP. It still runs the last turn, which sets all the flags.
 */
#include "cpu/internal.h"
#include "decode/opcodes.h"

#define MOST_WORDS 4U
#define WORD_BITS 16U
#define NUMBER_BITS 64U

/* The ModR/M byte of each with AX. */
enum {
    RCL = 0xD0,
    RCR = 0xD8,
    SHL = 0xE0,
    SHR = 0xE8,
    SAR = 0xF8,
    REGISTER_BITS = 7
};

/* A shift of one register, and then a rotation through the carry of each of the others. */
static bool is_long_shift(const uint8_t *code, size_t words)
{
    const unsigned first = code[1] & ~REGISTER_BITS;
    unsigned used = 1U << GENERAL_CX;
    for (size_t i = 0; i < words; i++, code += 2) {
        const unsigned wanted = i == 0 ? first : first == SHL ? RCL : RCR;
        const unsigned bit = 1U << (code[1] & REGISTER_BITS);
        if (code[0] != OPCODE_SHIFT_WORD_BY_ONE || (code[1] & ~REGISTER_BITS) != wanted ||
            (used & bit))
            return false;
        used |= bit;
    }
    return first == SHL || first == SHR || first == SAR;
}

void tight_loops_describe(const cpu *c, block *b)
{
    const unsigned words = b->size / 2U - 1;
    if (b->flow != FLOW_BRANCH || b->size % 2 != 0 || words > MOST_WORDS ||
        c->hooks.access != NULL || (b->linear & PAGE_OFFSET_MASK) + b->size > CPU_PAGE_SIZE)
        return;
    uint8_t spare[2 * MOST_WORDS + 2];
    const uint8_t *code = memory_code_at(c, b->linear, b->size, spare);
    if (code[b->size - 2] == OPCODE_LOOP && (int8_t)code[b->size - 1] == -b->size &&
        (words == 0 || is_long_shift(code, words)))
        b->duties |= DUTY_SKIP_TURNS;
}

/* The number lies at the top of 64 bits, so that its sign is theirs. */
static void shift(unicorn_state *s, const uint8_t *code, unsigned words, unsigned count)
{
    const unsigned kind = code[1] & ~REGISTER_BITS;
    unsigned places[MOST_WORDS];
    uint64_t number = 0;
    for (unsigned i = 0; i < words; i++) {
        places[i] = NUMBER_BITS - WORD_BITS * (kind == SHL ? words - i : i + 1);
        number |= (uint64_t)state_word(s, code[2 * i + 1] & REGISTER_BITS) << places[i];
    }
    if (kind == SAR)
        number = (uint64_t)((int64_t)number >> smaller(count, NUMBER_BITS - 1));
    else
        number = count >= NUMBER_BITS ? 0 : kind == SHL ? number << count : number >> count;
    for (unsigned i = 0; i < words; i++)
        state_set_word(s, code[2 * i + 1] & REGISTER_BITS, (uint32_t)(number >> places[i]));
}

void tight_loops_skip_turns(cpu *c, const block *b)
{
    if (c->state->flags & CPU_FLAG_TRAP)
        return;
    const uint64_t horizon = atomic_load_explicit(&c->horizon, memory_order_relaxed);
    emu16_counts *sum = &c->tally.sum;
    const uint64_t room = horizon > sum->instructions ? horizon - sum->instructions : 0;
    const uint16_t left = state_word(c->state, GENERAL_CX) - 1;
    const uint32_t turns =
        left * b->cost.instructions <= room ? left : (uint32_t)(room / b->cost.instructions);
    state_set_word(c->state, GENERAL_CX, left + 1U - turns);
    sum->instructions += turns * b->cost.instructions;
    sum->bus_bytes += turns * b->cost.bus_bytes;
    sum->cycles_8088 += turns * b->cost.cycles_8088;
    sum->cycles_286 += turns * b->cost.cycles_286;
    if (b->size > 2)
        shift(c->state, c->memory + paging_address_of(c, b->linear), b->size / 2U - 1, turns);
}

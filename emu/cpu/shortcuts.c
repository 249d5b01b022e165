/*
 * Faster endings for busy blocks. Unicorn runs a far call through a slow helper, and leaves its
 * translated code at every RETF, IRET and INT. It does pushes, pops and jumps inline, so it is
 * given those to translate instead, after a CPUID if the host has a part to play.
 */
#include <string.h>

#include "base/bytes.h"
#include "cpu/internal.h"
#include "decode/opcodes.h"

/* A second translation takes about as long as this many runs gain. */
#define BREAK_EVEN 150U
#define BREAK_EVEN_OF_TRAP 50U

#define CPUID OPCODE_ESCAPE, OPCODE_CPUID
#define APPEND(end, ...)                                                                           \
    mempcpy(end, (const uint8_t[]){__VA_ARGS__}, sizeof(const uint8_t[]){__VA_ARGS__})

static uint8_t *append16(uint8_t *end, uint32_t value)
{
    store16(end, (uint16_t)value);
    return end + sizeof(uint16_t);
}

static uint8_t *append32(uint8_t *end, uint32_t value)
{
    store32(end, value);
    return end + sizeof(uint32_t);
}

/* An indirect far call's own bytes, as the jump that has this middle field in its ModR/M byte. */
static uint8_t *append_as_jump(uint8_t *end, const stand_in *in, const uint8_t *original,
                               unsigned field)
{
    memcpy(end, original, in->size);
    end[original[0] == in->opcode ? 1 : 2] = (uint8_t)((in->modrm & 0xC7) | field << 3);
    return end + in->size;
}

static uint8_t *append_fall_through(uint8_t *end, const stand_in *in)
{
    return APPEND(end, CPUID, 0xEB, (uint8_t)(in->size - 4)); /* jmp short to the next one */
}

/* None of this can fault. Unicorn checks no limit, so a 32-bit offset reaches the scratch page. */
static uint8_t *write_for_dos(const stand_in *in, const uint8_t *original, uint32_t cs_base,
                              uint32_t ip, uint8_t *end)
{
    const uint32_t scratch = SCRATCH_LINEAR - cs_base;
    switch (in->kind) {
    case STAND_IN_FAR_CALL:
    case STAND_IN_INDIRECT_FAR_CALL:
        end = append16(APPEND(end, 0x0E, 0x68), ip + in->size); /* push cs; push the return IP */
        return in->kind == STAND_IN_FAR_CALL ? append32(APPEND(end, 0xEA), in->immediate)
                                             : append_as_jump(end, in, original, 5);
    case STAND_IN_FAR_RETURN:
        /* pop word cs:[scratch], twice, because SP may wrap between the words */
        end = append32(APPEND(end, 0x2E, 0x67, 0x8F, 0x05), scratch);
        end = append32(APPEND(end, 0x2E, 0x67, 0x8F, 0x05), scratch + 2);
        if (in->immediate != 0) /* lea sp, [esp + count] */
            end = append32(APPEND(end, 0x67, 0x8D, 0xA4, 0x24), in->immediate);
        break;
    case STAND_IN_INTERRUPT:
    case STAND_IN_INTERRUPT_RETURN:
        end = APPEND(end, CPUID);
        break;
    default:
        return in->kind == STAND_IN_PORT ? append_fall_through(end, in) : end;
    }
    return append32(APPEND(end, 0x2E, 0x67, 0xFF, 0x2D), scratch); /* jmp far cs:[scratch] */
}

/* The hook has loaded CS by the time that the near jump or return runs. */
static uint8_t *write_for_protected_mode(const stand_in *in, const uint8_t *original, uint32_t ip,
                                         uint8_t *end)
{
    switch (in->kind) {
    case STAND_IN_FAR_CALL:
        return append16(APPEND(end, CPUID, 0xE9), in->immediate - (ip + 5));
    case STAND_IN_INDIRECT_FAR_CALL:
        return in->operand.segment == SEGMENT_CS
                   ? end
                   : append_as_jump(APPEND(end, CPUID), in, original, 4);
    case STAND_IN_FAR_RETURN:
        return append16(APPEND(end, CPUID, 0xC2), in->immediate + 2);
    case STAND_IN_INTERRUPT:
    case STAND_IN_PORT:
        return append_fall_through(end, in);
    default:
        return end;
    }
}

/* A near jump to its own address. It is longer than the loop instruction, so blocks.c can tell. */
static uint8_t *write_jump_to_loop(const block *b, uint8_t *end)
{
    return b->last_size == 2 ? append16(APPEND(end, 0xE9), (uint32_t)-3) : end;
}

unsigned shortcuts_write_ending(const cpu *c, const block *b, const stand_in *in,
                                uint8_t code[MAX_SHORTCUT_SIZE])
{
    const uint32_t linear = b->linear + b->ending;
    const emu16_address address = paging_address_of(c, linear);
    /* The preview's plan for a block does not know of a port that has been read. */
    if (address != paging_address_of(c, b->linear) + b->ending ||
        (in->kind == STAND_IN_PORT && c->preview != NULL))
        return 0;
    const uint32_t cs_base = (uint32_t)c->state->segments[SEGMENT_CS].base;
    const uint8_t *end =
        b->risks_loop_flags ? write_jump_to_loop(b, code)
        : c->mode == CPU_PROTECTED
            ? write_for_protected_mode(in, c->memory + address, linear - cs_base, code)
            : write_for_dos(in, c->memory + address, cs_base, linear - cs_base, code);
    /* The next page may not be executable. */
    return (address & PAGE_OFFSET_MASK) + (size_t)(end - code) <= CPU_PAGE_SIZE
               ? (unsigned)(end - code)
               : 0;
}

unsigned shortcuts_break_even(cpu *c, const block *b)
{
    if (c->mode == CPU_REAL || c->hooks.access != NULL || b->translated_size != b->size)
        return 0;
    if (b->flow < FLOW_FAR_CALL && b->clear_run == b->cost.instructions && !b->starts_with_trap &&
        !b->risks_loop_flags)
        return b->loads_selector ? BREAK_EVEN : 0;
    const stand_in in = stand_ins_decode(c, b->linear + b->ending);
    uint8_t code[MAX_SHORTCUT_SIZE];
    if (shortcuts_write_ending(c, b, &in, code) == 0)
        return b->loads_selector ? BREAK_EVEN : 0;
    return in.kind >= STAND_IN_INTERRUPT || b->risks_loop_flags ? BREAK_EVEN_OF_TRAP : BREAK_EVEN;
}

/*
 * Faster far calls and returns for DOS. Unicorn runs CALL FAR through a slow helper and leaves its
 * translated code at every RETF, but it does pushes, pops and far jumps inline. So a busy block's
 * last instruction is swapped for those just while Unicorn translates it. The guest's code is back
 * before anything runs, and these instructions cannot fault in virtual-8086 mode.
 */
#include <string.h>

#include "base/bytes.h"
#include "cpu/internal.h"

enum {
    OPCODE_CALL_FAR = 0x9A,
    OPCODE_RETF_N = 0xCA,
    OPCODE_RETF = 0xCB
};

static emu16_address last_instruction_of(const cpu *c, const block *b)
{
    return paging_address_of(c, b->linear + b->size - b->last_size);
}

bool shortcuts_suit(const cpu *c, const block *b)
{
    if (c->mode != CPU_VIRTUAL_8086 || c->hooks.access != NULL || b->translated_size != b->size)
        return false;
    const emu16_address last = last_instruction_of(c, b);
    const uint8_t opcode = c->memory[last];
    /* The next page may not be executable. */
    return (opcode == OPCODE_CALL_FAR || opcode == OPCODE_RETF_N || opcode == OPCODE_RETF) &&
           (last & PAGE_OFFSET_MASK) + MAX_SHORTCUT_SIZE <= CPU_PAGE_SIZE;
}

static size_t write_call(const uint8_t *original, uint16_t return_ip, uint8_t *code)
{
    static const uint8_t pattern[] = {0x0E,       /* push cs */
                                      0x68, 0, 0, /* push return_ip */
                                      0xEA};      /* jmp far */
    memcpy(code, pattern, sizeof pattern);
    store16(code + 2, return_ip);
    memcpy(code + sizeof pattern, original + 1, sizeof(emu16_far));
    return sizeof pattern + sizeof(emu16_far);
}

/* Unicorn checks no limit, so a 32-bit offset from CS reaches the scratch page. */
static size_t write_return(const uint8_t *original, uint32_t scratch, uint8_t *code)
{
    static const uint8_t pop[] = {0x2E, 0x67, 0x8F, 0x05};     /* pop word cs:[offset] */
    static const uint8_t release[] = {0x67, 0x8D, 0xA4, 0x24}; /* lea sp, [esp + count] */
    static const uint8_t jump[] = {0x2E, 0x67, 0xFF, 0x2D};    /* jmp far cs:[offset] */
    uint8_t *end = code;
    /* A word at a time, because SP may wrap between them. */
    for (uint32_t at = 0; at < sizeof(emu16_far); at += sizeof(uint16_t)) {
        end = mempcpy(end, pop, sizeof pop);
        store32(end, scratch + at);
        end += sizeof scratch;
    }
    if (original[0] == OPCODE_RETF_N) {
        end = mempcpy(end, release, sizeof release);
        store32(end, load16(original + 1));
        end += sizeof(uint32_t);
    }
    end = mempcpy(end, jump, sizeof jump);
    store32(end, scratch);
    return (size_t)(end - code) + sizeof scratch;
}

void shortcuts_swap_in(cpu *c)
{
    const block *b = c->swap.block;
    const uint32_t cs_base = registers_read(c, UC_X86_REG_CS) * 16;
    code_swap *swap = &c->swap;
    swap->address = last_instruction_of(c, b);
    uint8_t *code = c->memory + swap->address;
    memcpy(swap->original, code, sizeof swap->original);
    const size_t size =
        swap->original[0] == OPCODE_CALL_FAR
            ? write_call(swap->original, (uint16_t)(b->linear + b->size - cs_base), code)
            : write_return(swap->original, SCRATCH_LINEAR - cs_base, code);
    swap->is_in = true;
    swap->block_address = paging_address_of(c, b->linear);
    swap->block_size = (uint32_t)(b->size - b->last_size) + (uint32_t)size;
    memory_forget_code(c, swap->block_address, 1);
}

void shortcuts_swap_out(cpu *c, uint32_t translated_size)
{
    code_swap *swap = &c->swap;
    if (!swap->is_in)
        return;
    memcpy(c->memory + swap->address, swap->original, sizeof swap->original);
    swap->is_in = false;
    /* After STI or MOV SS, for one, Unicorn translates a single instruction. */
    swap->has_failed = translated_size != swap->block_size;
}

void shortcuts_recover(cpu *c)
{
    memory_drop_translations(c, c->swap.block_address, 1);
    c->swap.has_failed = false;
}

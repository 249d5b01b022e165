/*
 * Instructions that Unicorn translates safely but that can kill the process when they run. Each
 * gets a code hook of its own, which costs other code nothing.
 *
 * - A 32-bit IDIV of the most negative dividend by -1 overflows in the host's own division.
 * - Real mode is ring 0, from where a guest could switch modes or set hardware breakpoints. Such
 *   instructions fault, as they do in the other modes.
 */
#include <string.h>

#include "cpu/internal.h"
#include "decode/opcodes.h"

#define LOOK_AHEAD (MAX_INSTRUCTION_SIZE + 2)

typedef enum danger {
    DANGER_NONE,
    DANGER_DIVISION,
    DANGER_PRIVILEGE
} danger;

/* What follows the escape byte: MOV to CRn or DRn, WRMSR, LMSW, and group 7's later additions. */
static bool changes_system(uint8_t opcode, uint8_t modrm)
{
    const unsigned group = modrm >> 3 & 7;
    return opcode == 0x22 || opcode == 0x23 || opcode == 0x30 ||
           (opcode == 0x01 && (group == 6 || (modrm >= 0xC0 && group != 4)));
}

static danger danger_of(const cpu *c, const uint8_t *code)
{
    const unsigned prefixes = hazards_count_prefixes(code);
    const uint8_t *rest = code + prefixes;
    if (rest[0] == OPCODE_GROUP_3 && (rest[1] >> 3 & 7) == 7 &&
        memchr(code, PREFIX_OPERAND_SIZE, prefixes) != NULL)
        return DANGER_DIVISION;
    return c->mode == CPU_REAL && rest[0] == OPCODE_ESCAPE && changes_system(rest[1], rest[2])
               ? DANGER_PRIVILEGE
               : DANGER_NONE;
}

static void on_sentry(uc_engine *uc, uint64_t linear, uint32_t size, void *context)
{
    (void)uc;
    (void)size;
    cpu *c = context;
    const bool is_most_negative = (uint32_t)c->state->general[GENERAL_DX] == 0x80000000U &&
                                  (uint32_t)c->state->general[GENERAL_AX] == 0;
    if (!is_most_negative && c->mode != CPU_REAL)
        return;

    uint8_t spare[LOOK_AHEAD];
    const danger found = danger_of(c, memory_code_at(c, (uint32_t)linear, sizeof spare, spare));
    /* That dividend overflows whatever the divisor is. */
    if (found == DANGER_NONE || (found == DANGER_DIVISION && !is_most_negative))
        return;
    c->event.vector = found == DANGER_DIVISION ? VECTOR_DIVIDE : VECTOR_PROTECTION;
    run_halt(c, HALT_SENTRY);
}

/* Compilers put CDQ before IDIV, and then the dividend is small. */
static bool follows_cdq(cpu *c, const uint8_t *block_code, uint32_t offset)
{
    uint32_t at = 0;
    for (unsigned size = 1; size != 0 && at + 2 < offset; at += size)
        size = decode_length(c->decoder, block_code + at, offset - at);
    return at + 2 == offset && block_code[at] == PREFIX_OPERAND_SIZE &&
           block_code[at + 1] == OPCODE_CWD;
}

/* Hooks the instruction, and is true if it had no hook. At the limit, one hook covers all code. */
static bool post(cpu *c, uint32_t linear)
{
    for (unsigned i = 0; i < c->sentry_count; i++) {
        if (c->sentries[i] == linear || i == MAX_SENTRIES - 1)
            return false;
    }
    const bool is_last = c->sentry_count == MAX_SENTRIES - 1;
    quirks_allow_stops_in_blocks(c, true);
    uc_hook handle;
    if (engine_add_hook(c, &handle, UC_HOOK_CODE, (void (*)(void))on_sentry, linear,
                        is_last ? 0 : (uint64_t)linear + 1) == UC_ERR_OK)
        c->sentries[c->sentry_count++] = linear;
    return true;
}

bool sentries_post(cpu *c, uint32_t linear, uint32_t size)
{

    uint8_t spare[CPU_PAGE_SIZE + LOOK_AHEAD];

    const uint8_t *code = memory_code_at(c, linear, size + LOOK_AHEAD, spare);
    /* Every byte is tried as a start, because Capstone rejects some code that Unicorn runs. */
    bool is_news = false;
    for (uint32_t at = 0; at < size; at++) {
        const danger found = danger_of(c, code + at);
        if (found == DANGER_PRIVILEGE || (found == DANGER_DIVISION && !follows_cdq(c, code, at)))
            is_news |= post(c, linear + at);
    }
    return is_news;
}

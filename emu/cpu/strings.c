/*
 * Repeated string instructions at the speed of memmove and memchr. Unicorn has run the first
 * repeat. The host runs as many more as are plain, and leaves a wrap, a fault, a store into code
 * and the comparison that sets the flags to Unicorn.
 */
#include <string.h>

#include "cpu/internal.h"
#include "decode/opcodes.h"

typedef struct string_job {
    uint32_t count;
    uint32_t width;
    bool is_backwards;
} string_job;

/* Cuts the job short where this operand would wrap or fault. Returns its first element. */
static emu16_address reach(const cpu *c, string_job *job, segment_register name,
                           general_register index, bool is_write)
{
    const uint16_t selector = state_selector(c->state, name);
    const uint16_t offset = state_word(c->state, index);
    const uint32_t limit = c->mode == CPU_PROTECTED
                               ? smaller(cpu_get_descriptor(c, selector).limit, UINT16_MAX)
                               : UINT16_MAX;
    const uint32_t room = offset + job->width - 1 > limit ? 0
                          : job->is_backwards             ? offset + job->width
                                                          : limit + 1 - offset;
    job->count = smaller(job->count, room >> (job->width - 1));
    const uint32_t size = job->count * job->width;
    const uint32_t below = job->is_backwards ? size - job->width : 0;
    emu16_address lowest = 0;
    if (size == 0 || cpu_translate(c, emu16_make_far(selector, (uint16_t)(offset - below)), size,
                                   is_write, &lowest) != EMU16_FAULT_NONE)
        job->count = 0;
    return lowest + below;
}

static emu16_address lowest_of(const string_job *job, emu16_address first)
{
    return job->is_backwards ? first - (job->count - 1) * job->width : first;
}

/* NULL if the job would change code, whose translations cannot be dropped while one is running. */
static uint8_t *open_destination(cpu *c, string_job *job, emu16_address to)
{
    const uint32_t size = job->count * job->width;
    if (size != 0 && !memory_holds_code(c, lowest_of(job, to), size))
        return memory_edit(c, lowest_of(job, to), size);
    job->count = 0;
    return NULL;
}

static void move(cpu *c, string_job *job)
{
    emu16_address from = reach(c, job, SEGMENT_DS, GENERAL_SI, false);
    emu16_address to = reach(c, job, SEGMENT_ES, GENERAL_DI, true);
    uint8_t *bytes = open_destination(c, job, to);
    if (bytes == NULL)
        return;
    const uint32_t size = job->count * job->width;
    const uint32_t lead = job->is_backwards ? from - to : to - from;
    if (lead == 0 || lead >= size) {
        memmove(bytes, c->memory + lowest_of(job, from), size);
        return;
    }
    /* A copy that runs into its own output repeats a pattern, which memmove would not. */
    const uint32_t stride = job->is_backwards ? -job->width : job->width;
    for (uint32_t i = 0; i < job->count; i++, from += stride, to += stride) {
        const uint8_t last = c->memory[from + job->width - 1];
        c->memory[to] = c->memory[from];
        c->memory[to + job->width - 1] = last;
    }
}

static void fill(cpu *c, string_job *job)
{
    uint8_t *bytes = open_destination(c, job, reach(c, job, SEGMENT_ES, GENERAL_DI, true));
    if (bytes == NULL)
        return;
    const uint16_t ax = state_word(c->state, GENERAL_AX);
    const uint32_t size = job->count * job->width;
    memset(bytes, ax & 0xFF, size);
    for (uint32_t i = 1; job->width == 2 && ax >> 8 != (ax & 0xFF) && i < size; i += 2)
        bytes[i] = (uint8_t)(ax >> 8);
}

/* Shortens a SCAS or a CMPS to the repeats that are sure to be followed by another. */
static void compare(cpu *c, string_job *job, bool is_scan, bool stops_at_equal)
{
    const uint16_t ax = state_word(c->state, GENERAL_AX);
    const uint8_t wanted[] = {(uint8_t)ax, (uint8_t)(ax >> 8)};

    const uint8_t *left =
        is_scan ? wanted : c->memory + reach(c, job, SEGMENT_DS, GENERAL_SI, false);
    const uint8_t *right = c->memory + reach(c, job, SEGMENT_ES, GENERAL_DI, false);
    job->count -= job->count != 0;
    if (is_scan && stops_at_equal && job->width == 1 && !job->is_backwards) {
        const uint8_t *found = memchr(right, wanted[0], job->count);
        job->count = found != NULL ? (uint32_t)(found - right) : job->count;
        return;
    }
    const ptrdiff_t stride = job->is_backwards ? -(ptrdiff_t)job->width : job->width;
    const uint32_t last = job->width - 1;
    for (uint32_t i = 0; i < job->count; i++) {
        const uint8_t *a = is_scan ? left : left + i * stride;
        const uint8_t *b = right + i * stride;
        if ((a[0] == b[0] && a[last] == b[last]) == stops_at_equal)
            job->count = i;
    }
}

static void advance(cpu *c, const string_job *job, general_register index)
{
    const uint32_t size = job->count * job->width;
    const uint16_t offset = state_word(c->state, index);
    state_set_word(c->state, index, job->is_backwards ? offset - size : offset + size);
}

uint32_t strings_repeat(cpu *c, uint32_t linear, unsigned size)
{
    const uint8_t opcode = c->last->repeated_opcode & 0xFE;
    const uint16_t cx = state_word(c->state, GENERAL_CX);
    /* Two bytes are the REP and the opcode, with no other prefix. */
    if (size != 2 || cx < 2 || opcode == OPCODE_LODS || c->hooks.access != NULL ||
        c->open_page_count != 0)
        return 0;
    string_job job = {cx, 1U + (c->last->repeated_opcode & 1), c->state->direction < 0};
    if (opcode == OPCODE_MOVS)
        move(c, &job);
    else if (opcode == OPCODE_STOS)
        fill(c, &job);
    else
        compare(c, &job, opcode == OPCODE_SCAS,
                c->memory[paging_address_of(c, linear)] == PREFIX_REPNE);
    if (opcode == OPCODE_MOVS || opcode == OPCODE_CMPS)
        advance(c, &job, GENERAL_SI);
    advance(c, &job, GENERAL_DI);
    state_set_word(c->state, GENERAL_CX, cx - job.count);
    /* In real mode, any page can be run without warning. */
    if (!hazards_are_settled(c) && !hazards_settle(c))
        run_halt(c, HALT_NONE);
    return job.count;
}

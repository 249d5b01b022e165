/* Long REP MOVS and REP STOS at the speed of memmove. Whatever is unusual is left to Unicorn. */
#include <string.h>

#include "cpu/internal.h"

#define LEAST_WORTHWHILE 8U

typedef struct string_job {
    uint32_t count;
    uint32_t width;
    bool is_backwards;
} string_job;

/* The lowest byte that the job touches from `offset`, or NO_ADDRESS if it would wrap or fault. */
static emu16_address span_of(const cpu *c, const string_job *job, uint16_t segment, uint16_t offset,
                             bool is_write)
{
    const uint32_t size = job->count * job->width;
    const uint32_t lowest = job->is_backwards ? offset + job->width - size : offset;
    emu16_address address;
    if (lowest > UINT16_MAX || lowest + size > UINT16_MAX + 1U ||
        cpu_translate(c, emu16_make_far(segment, (uint16_t)lowest), size, is_write, &address) !=
            EMU16_FAULT_NONE)
        return NO_ADDRESS;
    return address;
}

/* Translations cannot be dropped while one of them is running. */
static bool holds_code(const cpu *c, emu16_address address, uint32_t size)
{
    for (uint32_t page = address >> PAGE_SHIFT; page << PAGE_SHIFT < address + size; page++) {
        if (c->page_flags[page] & PAGE_HAS_CODE)
            return true;
    }
    return false;
}

static void advance(const cpu *c, const string_job *job, int id, uint16_t offset)
{
    const uint32_t size = job->count * job->width;
    registers_write(c, id, job->is_backwards ? offset - size : offset + size);
}

static bool move(cpu *c, const string_job *job, const emu16_registers *r, emu16_address to)
{
    const uint32_t size = job->count * job->width;
    const emu16_address from = span_of(c, job, r->ds, r->si, false);
    /* A copy that runs into its own output repeats a pattern, which memmove would not. */
    const uint32_t lead = job->is_backwards ? from - to : to - from;
    if (from == NO_ADDRESS || (lead != 0 && lead < size))
        return false;
    memmove(memory_edit(c, to, size), c->memory + from, size);
    advance(c, job, UC_X86_REG_SI, r->si);
    return true;
}

static void fill(cpu *c, const string_job *job, uint16_t ax, emu16_address to)
{
    const uint32_t size = job->count * job->width;
    uint8_t *bytes = memory_edit(c, to, size);
    memset(bytes, ax & 0xFF, size);
    for (uint32_t i = 1; job->width == 2 && ax >> 8 != (ax & 0xFF) && i < size; i += 2)
        bytes[i] = (uint8_t)(ax >> 8);
}

uint32_t strings_finish(cpu *c, unsigned size)
{
    const uint8_t opcode = c->last->repeated_opcode;
    const bool is_move = (opcode & 0xFE) == OPCODE_MOVS;
    /* Two bytes are the REP and the opcode, with no other prefix. */
    if (size != 2 || (!is_move && (opcode & 0xFE) != OPCODE_STOS) || c->hooks.access != NULL ||
        c->open_page_count != 0 || registers_read(c, UC_X86_REG_CX) < LEAST_WORTHWHILE)
        return 0;
    const emu16_registers *r = cpu_registers(c);
    const string_job job = {r->cx, 1U + (opcode & 1), r->flags & CPU_FLAG_DIRECTION};
    const emu16_address to = span_of(c, &job, r->es, r->di, true);
    if (to == NO_ADDRESS || holds_code(c, to, job.count * job.width))
        return 0;
    if (!is_move)
        fill(c, &job, r->ax, to);
    else if (!move(c, &job, r, to))
        return 0;
    advance(c, &job, UC_X86_REG_DI, r->di);
    registers_write(c, UC_X86_REG_CX, 0);
    /* In real mode, any page can be run without warning. */
    if (!hazards_settle(c))
        run_halt(c, HALT_NONE);
    return job.count;
}

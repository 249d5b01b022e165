/* Writes that a real machine would lose: above the top of its memory, or into its ROM. */
#include "base/pc.h"
#include "check/parts.h"
#include "os/dos/drivers.h"

#define VIDEO_START 0xA0000U
#define VIDEO_END 0xC0000U

typedef struct memory_ends {
    emu16_address top;   /* the paragraph there may be the link to upper memory */
    emu16_address upper; /* where upper memory, the EMS frame or the ROM starts */
} memory_ends;

static bool find_ends(void *context, const emu16_segment *segment)
{
    memory_ends *ends = context;
    if (segment->address < VIDEO_START)
        ends->top = segment->address + segment->size;
    else if (segment->address > VIDEO_END && !emu16_is_ems_or_xms(segment->kind))
        ends->upper = smaller(ends->upper, segment->address - PARAGRAPH);
    return true;
}

static emu16_status start(check *c)
{
    memory_ends *ends = machine_edit(c->m, c->state, sizeof *ends);
    ends->upper = has_ems(c->m) ? CPU_FRAME_START : ROM_START;
    const emu16_status status = emu16_each_segment(c->m, find_ends, ends);
    shadow_paint(c->shadow, ends->top, excess(VIDEO_START, ends->top), MARKS_ALL, MARK_UNOWNED);
    shadow_paint(c->shadow, VIDEO_END, ends->upper - VIDEO_END, MARKS_ALL, MARK_UNOWNED);
    shadow_paint(c->shadow, ROM_START, CPU_LOW_MEMORY_SIZE - ROM_START, MARKS_ALL, MARK_UNOWNED);
    return status;
}

/* Just past the top, the block that ends there explains more. */
static bool explain(check *c, touch *t, finding_record *record)
{
    const memory_ends *ends = c->state;
    const bool is_above_top = (t->bad >= ends->top + PARAGRAPH && t->bad < VIDEO_START) ||
                              (t->bad >= VIDEO_END && t->bad < ends->upper);
    const bool is_in_rom = t->bad >= ROM_START && t->bad < CPU_LOW_MEMORY_SIZE;
    if (t->fault != EMU16_FAULT_NONE || !(is_in_rom || is_above_top))
        return false;
    record->kind = EMU16_FOUND_WILD_ACCESS;
    if (is_in_rom)
        findings_add(c->findings, record, NULL, "%s is in the BIOS's ROM",
                     touch_describe(record).text);
    else
        findings_add(c->findings, record, NULL,
                     "%s is above the top of memory, which is at %04X:0000",
                     touch_describe(record).text, ends->top / PARAGRAPH);
    return true;
}

const check_part no_memory_part = {.target = EMU16_TARGET_DOS,
                                   .state_size = sizeof(memory_ends),
                                   .start = start,
                                   .explain = explain};

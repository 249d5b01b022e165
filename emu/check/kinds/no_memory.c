/* Writes that a real machine would lose: above the top of its memory, or into its ROM. */
#include "base/pc.h"
#include "check/parts.h"

#define VIDEO_START 0xA0000U

static bool find_top(void *context, const emu16_segment *segment)
{
    if (segment->address < VIDEO_START)
        *(emu16_address *)context = segment->address + segment->size;
    return true;
}

/* The state is the top of memory. The paragraph there may be the link to upper memory. */
static emu16_status start(check *c)
{
    emu16_address *top = machine_edit(c->m, c->state, sizeof *top);
    const emu16_status status = emu16_each_segment(c->m, find_top, top);
    shadow_paint(c->shadow, *top, excess(VIDEO_START, *top), MARKS_ALL, MARK_UNOWNED);
    shadow_paint(c->shadow, ROM_START, CPU_LOW_MEMORY_SIZE - ROM_START, MARKS_ALL, MARK_UNOWNED);
    return status;
}

/* Just past the top, the block that ends there explains more. */
static bool explain(check *c, touch *t, finding_record *record)
{
    const emu16_address top = *(const emu16_address *)c->state;
    const bool is_in_rom = t->bad >= ROM_START && t->bad < CPU_LOW_MEMORY_SIZE;
    if (t->fault != EMU16_FAULT_NONE ||
        !(is_in_rom || (t->bad >= top + 16 && t->bad < VIDEO_START)))
        return false;
    record->kind = EMU16_FOUND_WILD_ACCESS;
    if (is_in_rom)
        findings_add(c->findings, record, NULL, "%s is in the BIOS's ROM",
                     touch_describe(record).text);
    else
        findings_add(c->findings, record, NULL,
                     "%s is above the top of memory, which is at %04X:0000",
                     touch_describe(record).text, top / 16);
    return true;
}

const check_part no_memory_part = {.target = EMU16_TARGET_DOS,
                                   .state_size = sizeof(emu16_address),
                                   .start = start,
                                   .explain = explain};

/* Saying what a fault was. */
#include <stdio.h>

#include "machine/internal.h"

emu16_label fault_explain(const emu16 *m, emu16_fault_kind kind, emu16_far pointer)
{
    const cpu_descriptor d = cpu_get_descriptor(m->cpu, emu16_segment_of(pointer));
    const char *text = "is past the end of memory";
    emu16_label label;
    if (kind == EMU16_FAULT_NULL_SELECTOR) {
        text = "uses the null selector";
    } else if (kind == EMU16_FAULT_READ_ONLY) {
        text = d.type == CPU_SEGMENT_CODE ? "is in a code segment" : "is in a read-only segment";
    } else if (kind == EMU16_FAULT_BAD_SELECTOR) {
        text = d.type == CPU_SEGMENT_UNUSED ? "uses a selector that is freed or was never allocated"
               : d.is_absent                ? "uses the selector of a discarded block"
                                            : "uses a selector of the wrong type";
    } else if (d.type != CPU_SEGMENT_UNUSED) {
        (void)snprintf(label.text, sizeof label.text, "%s, whose last offset is %04X",
                       kind == EMU16_FAULT_STACK ? "overruns the stack segment"
                                                 : "passes the end of its segment",
                       d.limit);
        return label;
    }
    (void)snprintf(label.text, sizeof label.text, "%s", text);
    return label;
}

static void describe(emu16 *m, const emu16_fault *f)
{
    const emu16_label where = emu16_label_of(m, f->instruction);
    const unsigned segment = emu16_segment_of(f->access);
    const unsigned offset = emu16_offset_of(f->access);
    emu16_instruction culprit = {.text = "?"};
    switch (f->kind) {
    case EMU16_FAULT_DIVIDE:
        machine_fail(m, EMU16_FAULT, "divide error at %s", where.text);
        return;
    case EMU16_FAULT_OPCODE:
        machine_fail(m, EMU16_FAULT, "invalid opcode at %s", where.text);
        return;
    case EMU16_FAULT_OTHER:
        (void)emu16_disassemble(m, f->instruction, &culprit);
        machine_fail(m, EMU16_FAULT, "protection fault at %s: the program may not run '%s' here",
                     where.text, culprit.text);
        return;
    default:
        break;
    }
    const emu16_label why = fault_explain(m, f->kind, f->access);
    if (f->size == 0)
        machine_fail(m, EMU16_FAULT, "protection fault at %s: the pointer %04X:%04X %s", where.text,
                     segment, offset, why.text);
    else
        machine_fail(m, EMU16_FAULT, "protection fault at %s: a %u-byte %s %04X:%04X %s",
                     where.text, f->size, f->is_write ? "write to" : "read from", segment, offset,
                     why.text);
}

emu16_status fault_report(emu16 *m, const emu16_fault *fault)
{
    describe(m, fault);
    m->error.fault = *fault;
    return EMU16_FAULT;
}

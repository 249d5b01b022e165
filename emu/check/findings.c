/* Folding, suppressing, keeping and announcing findings. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "check/checker.h"

const char *emu16_finding_kind_name(emu16_finding_kind kind)
{
    static const char *const names[] = {
        [EMU16_FOUND_OVERRUN] = "overrun",
        [EMU16_FOUND_UNDERRUN] = "underrun",
        [EMU16_FOUND_USE_AFTER_FREE] = "use-after-free",
        [EMU16_FOUND_USE_AFTER_REALLOC] = "use-after-realloc",
        [EMU16_FOUND_USE_AFTER_MOVE] = "use-after-move",
        [EMU16_FOUND_USE_AFTER_DISCARD] = "use-after-discard",
        [EMU16_FOUND_USE_AFTER_TASK] = "use-after-task",
        [EMU16_FOUND_DOUBLE_FREE] = "double-free",
        [EMU16_FOUND_INTERIOR_FREE] = "interior-free",
        [EMU16_FOUND_FOREIGN_FREE] = "foreign-free",
        [EMU16_FOUND_MISMATCHED_FREE] = "mismatched-free",
        [EMU16_FOUND_LOCKED_FREE] = "locked-free",
        [EMU16_FOUND_MCB_WRITE] = "mcb-write",
        [EMU16_FOUND_WILD_ACCESS] = "wild-access",
        [EMU16_FOUND_NULL_POINTER] = "null-pointer",
        [EMU16_FOUND_SEGMENT_WRAP] = "segment-wrap",
        [EMU16_FOUND_STACK_OVERFLOW] = "stack-overflow",
        [EMU16_FOUND_LEAK] = "leak",
        [EMU16_FOUND_REACHABLE] = "reachable",
    };
    return (size_t)kind < COUNT_OF(names) ? names[kind] : "unknown";
}

uint64_t findings_key(const checker *c, finding_group group, uint32_t stack)
{
    return stacks_site(&c->stacks, stack) + group;
}

bool findings_repeat(checker *c, uint64_t key, uint64_t count)
{
    for (uint32_t i = c->state->finding_count; i-- > 0;) {
        if (c->findings[i].key == key) {
            ((finding_record *)checker_poke(c, &c->findings[i], sizeof *c->findings))->count +=
                count;
            return true;
        }
    }
    for (uint32_t i = 0; i < c->state->hidden_count && i < EMU16_MAX_FINDINGS; i++) {
        if (c->hidden_keys[i] == key)
            return true;
    }
    return false;
}

void findings_expand(const checker *c, const finding_record *record, emu16_finding *finding)
{
    *finding = (emu16_finding){.kind = record->kind,
                               .moment = record->moment,
                               .count = record->count,
                               .pointer = record->pointer,
                               .size = record->size,
                               .is_write = record->is_write,
                               .block = record->block,
                               .block_size = record->block_size,
                               .offset = record->offset};
    memcpy(finding->message, record->message, sizeof finding->message);
    memcpy(finding->instruction, record->instruction, sizeof finding->instruction);
    stacks_get(&c->stacks, record->where, &finding->where);
    stacks_get(&c->stacks, record->allocated, &finding->allocated);
    stacks_get(&c->stacks, record->freed, &finding->freed);
}

bool emu16_get_finding(emu16 *m, size_t index, emu16_finding *finding)
{
    if (index >= emu16_check_totals_of(m).findings)
        return false;
    const checker *c = checker_of(m);
    findings_expand(c, &c->findings[index], finding);
    return true;
}

void findings_dump(checker *c, const char *note)
{
    if (c->dump_path == NULL || c->has_dumped || c->is_rehearsing)
        return;
    c->has_dumped = true;
    if (emu16_write_dump(c->m, c->dump_path, note) != EMU16_OK)
        c->dump_error = *emu16_last_error(c->m);
}

static void announce(checker *c, const emu16_finding *finding)
{
    if (c->listen != NULL)
        c->listen(c->listener, finding);
    if (finding->kind == EMU16_FOUND_REACHABLE)
        return;
    if (c->dump_path != NULL && !c->has_dumped) {
        text_buffer report = {0};
        emu16_write_finding(finding, text_buffer_writer(&report));
        findings_dump(c, report.bytes);
        free(report.bytes);
    }
    if (c->stops && finding->kind != EMU16_FOUND_LEAK) {
        machine_fail(c->m, EMU16_FINDING, "%s: %s", emu16_finding_kind_name(finding->kind),
                     finding->message);
        machine_halt(c->m, EMU16_FINDING);
    }
}

void findings_add(checker *c, finding_record *record, const region *about, const char *format, ...)
{
    if (c->state->is_full)
        return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(record->message, sizeof record->message, format, arguments);
    va_end(arguments);
    text_make_printable(record->message);
    record->count += record->count == 0;
    if (record->moment == 0)
        record->moment = cpu_counts(c->cpu).instructions;
    if (about != NULL) {
        record->block = about->pointer;
        record->block_size = about->size;
        record->allocated = about->allocated;
        record->freed = about->state != REGION_LIVE ? about->freed : 0;
    }

    emu16_finding finding;
    findings_expand(c, record, &finding);
    check_state *state = checker_edit(c);
    if (suppressions_match(&c->suppressions, &finding)) {
        if (state->hidden_count < EMU16_MAX_FINDINGS)
            *(uint64_t *)checker_poke(c, &c->hidden_keys[state->hidden_count], sizeof record->key) =
                record->key;
        state->hidden_count++;
        return;
    }
    state->errors += record->kind != EMU16_FOUND_REACHABLE;
    if (state->finding_count == EMU16_MAX_FINDINGS)
        return;
    const finding_record *place = &c->findings[state->finding_count++];
    *(finding_record *)checker_poke(c, place, sizeof *record) = *record;
    if (!c->is_rehearsing)
        announce(c, &finding);
}

/* ---- The report ---- */

void emu16_write_stack(const emu16_stack *stack, emu16_writer out)
{
    for (size_t i = 0; i < stack->count; i++) {
        const emu16_frame *frame = &stack->frames[i];
        text_print(out, "    #%zu %04X:%04X", i, emu16_segment_of(frame->address),
                   emu16_offset_of(frame->address));
        if (frame->function != NULL)
            text_print(out, " %s", frame->function);
        if (frame->function != NULL && frame->offset != 0)
            text_print(out, "+%" PRIu32, frame->offset);
        if (frame->file != NULL)
            text_print(out, " at %s:%" PRIu32, frame->file, frame->line);
        text_print(out, "\n");
    }
}

static void write_titled(const char *title, const emu16_stack *stack, emu16_writer out)
{
    if (stack->count != 0)
        text_print(out, "  %s:\n", title);
    emu16_write_stack(stack, out);
}

void emu16_write_finding(const emu16_finding *finding, emu16_writer out)
{
    const emu16_finding_kind kind = finding->kind;
    text_print(out, "%s: %s\n", emu16_finding_kind_name(kind), finding->message);
    if (finding->instruction[0] != '\0')
        text_print(out, "  by the instruction \"%s\":\n", finding->instruction);
    emu16_write_stack(&finding->where, out);
    write_titled(kind == EMU16_FOUND_USE_AFTER_MOVE      ? "the block was moved at"
                 : kind == EMU16_FOUND_USE_AFTER_DISCARD ? "the block was discarded at"
                                                         : "the block was freed at",
                 &finding->freed, out);
    write_titled("the block was allocated at", &finding->allocated, out);
}

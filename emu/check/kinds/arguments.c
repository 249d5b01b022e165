/* Accesses outside the buffers that a test has passed to a call, or after the call has returned. */
#include <stdio.h>

#include "base/text.h"
#include "check/parts.h"

typedef struct arguments_state {
    uint32_t count;
    uint8_t old_marks[MACHINE_MAX_LOANS]; /* of the memory under each buffer */
    location far_start, far_end;          /* of all the far buffers that there have been */
} arguments_state;

static void on_loan(void *context, const machine_loan *loan, bool is_lent)
{
    check *c = context;
    arguments_state *state = machine_edit(c->m, c->state, sizeof *state);
    const location start = location_of(c->blocks, loan->pointer) - loan->guard;
    const uint32_t span = loan->size + 2U * loan->guard;
    if (!is_lent) {
        const uint8_t old = state->old_marks[--state->count];
        shadow_paint(c->shadow, start, span, MARKS_ALL, loan->is_far ? MARK_CLOSED : old);
        return;
    }
    emu16_address address = 0;
    (void)emu16_resolve(c->m, loan->pointer, &address);
    state->old_marks[state->count++] = *shadow_at(c->shadow, address) & MARKS_FORBIDDEN;
    shadow_paint(c->shadow, start, span, MARKS_ALL, MARK_CLOSED);
    shadow_paint(c->shadow, start + loan->guard, loan->size, MARKS_ALL, 0);
    if (loan->is_far) {
        state->far_start = state->far_end == 0 ? start : state->far_start;
        state->far_end = larger(state->far_end, start + span);
    }
}

static void report_outside(check *c, const touch *t, const machine_loan *loan,
                           finding_record *record)
{
    record->block = loan->pointer;
    record->block_size = loan->size;
    record->offset = (int32_t)(t->bad - location_of(c->blocks, loan->pointer));
    const bool is_before = record->offset < 0;
    const uint32_t distance =
        is_before ? (uint32_t)-record->offset : (uint32_t)record->offset - loan->size;
    const char *function = emu16_locate(c->m, loan->function).symbol.name;
    record->kind = is_before ? EMU16_FOUND_UNDERRUN : EMU16_FOUND_OVERRUN;
    findings_add(c->findings, record, NULL,
                 "%s reaches %u byte%s %s the %u-byte buffer that is argument %u of %s",
                 touch_describe(record).text, distance + !is_before,
                 text_plural(distance + !is_before), is_before ? "before" : "past", loan->size,
                 loan->argument, function != NULL ? function : "the call");
}

static bool explain(check *c, touch *t, finding_record *record)
{
    if (t->fault != EMU16_FAULT_NONE)
        return false;
    const machine_loan *loan;
    for (size_t i = 0; (loan = machine_loan_at(c->m, i)) != NULL; i++) {
        const location start = location_of(c->blocks, loan->pointer) - loan->guard;
        if (t->bad - start < loan->size + 2U * loan->guard) {
            report_outside(c, t, loan, record);
            return true;
        }
    }
    const arguments_state *state = c->state;
    if (t->bad - state->far_start >= state->far_end - state->far_start)
        return false;
    record->kind = EMU16_FOUND_USE_AFTER_FREE;
    findings_add(c->findings, record, NULL,
                 "%s is in a buffer that was an argument of a call which has returned",
                 touch_describe(record).text);
    return true;
}

static emu16_status start(check *c)
{
    machine_watch_loans(c->m, on_loan, c);
    return EMU16_OK;
}

const check_part arguments_part = {
    .state_size = sizeof(arguments_state), .start = start, .explain = explain};

/* Expectations about findings, for emu16/testing.h. */
#include "testing/fixture.h"

#include <string.h>

#include "check/findings.h"

static size_t write_unexpected(const findings *f, emu16_writer out)
{
    size_t count = 0;
    for (uint32_t i = 0; i < f->state->totals.kept; i++) {
        if (f->state->records[i].is_expected || f->state->records[i].is_note)
            continue;
        emu16_finding finding;
        findings_expand(f, &f->state->records[i], &finding);
        emu16_write_finding(&finding, out);
        count++;
    }
    return count;
}

const char *emu16_expect_no_findings(emu16 *m)
{
    const findings *f = findings_of(m);
    if (f == NULL)
        return emu16_last_error(m)->message;
    text_buffer text = {0};
    const emu16_check_totals totals = emu16_check_totals_of(m);
    if (write_unexpected(f, text_buffer_writer(&text)) == 0 && !totals.is_blind)
        return NULL;
    if (totals.is_blind)
        text_print(text_buffer_writer(&text), "the check proves nothing: %s\n%s", totals.blind_spot,
                   totals.has_given_up
                       ? ""
                       : "give it debug information or a map file; or if it has no heap but the "
                         "system's, name \"none\" in the option allocators\n");
    return fixture_keep_failure(m, &text);
}

static bool passes_through(const emu16_stack *stack, const char *function)
{
    for (size_t i = 0; function != NULL && i < stack->count; i++) {
        if (stack->frames[i].function != NULL && strcmp(stack->frames[i].function, function) == 0)
            return true;
    }
    return function == NULL;
}

const char *emu16_expect_finding(emu16 *m, emu16_finding_kind kind, const char *function,
                                 emu16_finding *finding)
{
    const findings *f = findings_of(m);
    if (f == NULL)
        return emu16_last_error(m)->message;
    for (uint32_t i = 0; i < f->state->totals.kept; i++) {
        const finding_record *record = &f->state->records[i];
        findings_expand(f, record, finding);
        if (record->kind == kind && !record->is_expected &&
            passes_through(&finding->where, function)) {
            *(bool *)MACHINE_EDIT(m, &record->is_expected) = true;
            return NULL;
        }
    }
    text_buffer text = {0};
    const emu16_writer out = text_buffer_writer(&text);
    text_print(out, "expected a finding of the kind %s%s%s\n", emu16_finding_kind_name(kind),
               function != NULL ? " in " : "", function != NULL ? function : "");
    if (write_unexpected(f, out) == 0)
        text_print(out, "but the checker has found no error\n");
    return fixture_keep_failure(m, &text);
}

/* Expectations about findings, for emu16/testing.h. */
#include "emu16/testing.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "check/checker.h"

static const char *keep_failure(checker *c, text_buffer *text)
{
    free(c->failure);
    c->failure = text->bytes;
    return c->failure != NULL ? c->failure : "the host is out of memory";
}

static size_t write_unexpected(const checker *c, emu16_writer out)
{
    size_t count = 0;
    for (uint32_t i = 0; i < c->state->finding_count; i++) {
        if (c->findings[i].is_expected || c->findings[i].kind == EMU16_FOUND_REACHABLE)
            continue;
        emu16_finding finding;
        findings_expand(c, &c->findings[i], &finding);
        emu16_write_finding(&finding, out);
        count++;
    }
    return count;
}

const char *emu16_expect_no_findings(emu16 *m)
{
    checker *c = checker_of(m);
    if (c == NULL)
        return emu16_last_error(m)->message;
    text_buffer text = {0};
    return write_unexpected(c, text_buffer_writer(&text)) == 0 ? NULL : keep_failure(c, &text);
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
    checker *c = checker_of(m);
    if (c == NULL)
        return emu16_last_error(m)->message;
    for (uint32_t i = 0; i < c->state->finding_count; i++) {
        const finding_record *record = &c->findings[i];
        findings_expand(c, record, finding);
        if (record->kind == kind && !record->is_expected &&
            passes_through(&finding->where, function)) {
            ((finding_record *)checker_poke(c, record, sizeof *record))->is_expected = true;
            return NULL;
        }
    }
    text_buffer text = {0};
    const emu16_writer out = text_buffer_writer(&text);
    text_print(out, "expected a finding of the kind %s%s%s\n", emu16_finding_kind_name(kind),
               function != NULL ? " in " : "", function != NULL ? function : "");
    if (write_unexpected(c, out) == 0)
        text_print(out, "but the checker has found no error\n");
    return keep_failure(c, &text);
}

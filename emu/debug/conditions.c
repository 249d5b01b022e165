/* The conditions on breakpoints. Each is kept as text, and read again whenever it is tested. */
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "debug/value.h"

char *condition_parse(request *r, const emu16_breakpoint *rule)
{
    const char *text = skip_spaces(r);
    r->is_condition = r->is_only_parsing = true;
    if (rule->trigger == EMU16_ON_CODE) {
        r->frame = (call_frame){.code = rule->place};
        r->has_frame = true;
    }
    (void)value_is_true(r, parse_expression(r));
    char *copy = expect_no_more(r) ? strndup(text, strcspn(text, "\r\n")) : NULL;
    if (copy == NULL && r->status == EMU16_OK)
        r->status = error_no_memory(machine_error(r->machine));
    return copy;
}

bool condition_holds(emu16_debugger *d, const breakpoint *b)
{
    if (b == NULL || b->condition == NULL)
        return true;
    const emu16_error last = *emu16_last_error(d->machine);
    request r = {.debugger = d,
                 .machine = d->machine,
                 .rest = b->condition,
                 .is_condition = true,
                 .has_frame = true};
    (void)frames_unwind(d->machine, &r.frame, 1);
    const bool is_true = value_is_true(&r, parse_expression(&r));
    *machine_error(d->machine) = last;
    return is_true || r.status != EMU16_OK;
}

void condition_explain(const request *r, const char *condition)
{
    request again = {.debugger = r->debugger,
                     .machine = r->machine,
                     .rest = (char *)condition,
                     .is_condition = true};
    (void)value_is_true(&again, parse_expression(&again));
    if (again.status == EMU16_OK)
        return;
    show_in(r, COLOUR_ALERT, "Its condition cannot be tested here: %s",
            emu16_last_error(r->machine)->message);
    text_print(r->out, "\n");
}

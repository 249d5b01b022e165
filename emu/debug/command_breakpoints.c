/* The commands that set, list and delete breakpoints. */
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "debug/value.h"

void show_breakpoint(const request *r, unsigned number, const emu16_breakpoint *rule)
{
    static const char *const watched[] = {[EMU16_ON_CHANGE] = "changes to",
                                          [EMU16_ON_READ] = "reads of",
                                          [EMU16_ON_ACCESS] = "reads and writes of"};
    const emu16_label label = emu16_label_of(r->machine, rule->place);
    const char *kind = rule->is_temporary ? "Temporary breakpoint" : "Breakpoint";
    switch (rule->trigger) {
    case EMU16_ON_CODE:
        text_print(r->out, "%s %u at %s", kind, number, label.text);
        break;
    case EMU16_ON_SERVICE:
        show_in(r, COLOUR_NONE, "%s %u after %s", kind, number,
                rule->service[0] != '\0' ? rule->service : "any service");
        break;
    case EMU16_ON_OPERATION:
        if (rule->letter != '\0')
            text_print(r->out, "%s %u before each '%c' operation", kind, number, rule->letter);
        else
            text_print(r->out, "%s %u before operation %" PRIu64, kind, number, rule->operation);
        break;
    default:
        text_print(r->out, "Watchpoint %u on %s %u byte%s at %s", number, watched[rule->trigger],
                   rule->size, text_plural(rule->size), label.text);
    }
}

static void show_condition(const request *r, const breakpoint *b)
{
    if (b->condition != NULL)
        show_in(r, COLOUR_NONE, " if %s", b->condition);
    text_print(r->out, "\n");
}

/* Reads any condition too. */
static void set_breakpoint(request *r, const emu16_breakpoint *rule)
{
    char *condition = accept_token(r, "if") ? condition_parse(r, rule) : NULL;
    const unsigned number = expect_no_more(r) ? emu16_debug_break(r->debugger, rule) : 0;
    if (!succeeds(r, number != 0 ? EMU16_OK : EMU16_BAD_ARGUMENT)) {
        free(condition);
        return;
    }
    breakpoint *b = breakpoints_find(r->debugger, number);
    b->condition = condition;
    show_breakpoint(r, number, rule);
    const emu16_location place = emu16_locate(r->machine, rule->place);
    if (rule->trigger == EMU16_ON_CODE && place.file != NULL)
        text_print(r->out, ", %s:%u", place.file, place.line);
    show_condition(r, b);
}

/*
 * In a replay whose heap has no function called malloc, realloc or free, a breakpoint on that name
 * stops before the trace's a, r or f operations. Returns that letter, or 0.
 */
static char parse_letter(request *r)
{
    static const char *const names[] = {"malloc", "realloc", "free"};
    for (size_t i = 0; r->debugger->replay != NULL && i < COUNT_OF(names); i++) {
        if (!machine_has_symbol(r->machine, names[i], NULL) && accept_token(r, names[i]))
            return "arf"[i];
    }
    return '\0';
}

void command_break(request *r)
{
    emu16_breakpoint rule = {.is_temporary = r->variant & TEMPORARY};
    code_places code = {{debugger_here(r->debugger)}, 1};
    if (accept_token(r, "service") || accept_token(r, "syscall")) {
        const char *name = has_operand(r) ? next_word(r) : NULL;
        rule.trigger = EMU16_ON_SERVICE;
        (void)snprintf(rule.service, sizeof rule.service, "%s", name != NULL ? name : "");
    } else if (accept_token(r, "operation") || accept_token(r, "op")) {
        rule.trigger = EMU16_ON_OPERATION;
        if (r->debugger->replay == NULL)
            refuse(r, "only a trace has operations");
        rule.operation = parse_count(r, 0);
    } else if ((rule.letter = parse_letter(r)) != '\0') {
        rule.trigger = EMU16_ON_OPERATION;
    } else if (has_operand(r)) {
        code = parse_code(r);
    }
    char *condition = r->rest;
    for (size_t i = 0; i < code.count && r->status == EMU16_OK; i++) {
        r->rest = condition;
        rule.place = code.places[i];
        set_breakpoint(r, &rule);
    }
}

void command_watch(request *r)
{
    const value v = parse_place_value(r);
    emu16_breakpoint rule = {(emu16_trigger)r->variant, .place = place_of_value(r, v)};
    const uint32_t own_size = v.bit_count != 0 ? (v.bit_offset + v.bit_count + 7U) / 8
                              : v.home == HOME_MEMORY && v.type->size != 0
                                  ? smaller(v.type->size, EMU16_MAX_WATCHED)
                                  : 2;
    const uint64_t size = has_operand(r) ? parse_count(r, own_size) : own_size;
    rule.size = size < UINT32_MAX ? (uint32_t)size : UINT32_MAX;
    set_breakpoint(r, &rule);
}

void command_condition(request *r)
{
    const uint64_t number = parse_count(r, r->debugger->last_number);
    breakpoint *b = number <= UINT_MAX ? breakpoints_find(r->debugger, (unsigned)number) : NULL;
    if (b == NULL) {
        refuse(r, "there is no breakpoint %" PRIu64, number);
        return;
    }
    char *condition = has_operand(r) ? condition_parse(r, &b->rule) : NULL;
    if (!expect_no_more(r))
        return;
    free(b->condition);
    b->condition = condition;
    show_breakpoint(r, b->number, &b->rule);
    show_condition(r, b);
}

void command_delete(request *r)
{
    emu16_debugger *d = r->debugger;
    uint64_t number = parse_count(r, UINT64_MAX);
    if (number == UINT64_MAX && r->status == EMU16_OK)
        breakpoints_delete_all(d);
    for (; number != UINT64_MAX && r->status == EMU16_OK; number = parse_count(r, UINT64_MAX))
        if (number > d->last_number || !emu16_debug_delete(d, (unsigned)number))
            refuse(r, "there is no breakpoint %" PRIu64, number);
}

void command_breakpoints(request *r)
{
    const emu16_debugger *d = r->debugger;
    if (d->breakpoints.count == 0)
        text_print(r->out, "No breakpoints\n");
    for (size_t i = 0; i < d->breakpoints.count; i++) {
        show_breakpoint(r, d->breakpoints.items[i].number, &d->breakpoints.items[i].rule);
        show_condition(r, &d->breakpoints.items[i]);
    }
}

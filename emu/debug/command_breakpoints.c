/* The commands that set, list and delete breakpoints. */
#include <inttypes.h>
#include <string.h>

#include "debug/command.h"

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
                   rule->size, rule->size == 1 ? "" : "s", label.text);
    }
}

static emu16_status set_breakpoint(request *r, const emu16_breakpoint *rule)
{
    const emu16_status status = expect_no_more(r);
    if (status != EMU16_OK)
        return status;
    const unsigned number = emu16_debug_break(r->debugger, rule);
    if (number == 0)
        return EMU16_BAD_ARGUMENT;
    show_breakpoint(r, number, rule);
    const emu16_location place = emu16_locate(r->machine, rule->place);
    if (rule->trigger == EMU16_ON_CODE && place.file != NULL)
        text_print(r->out, ", %s:%u", place.file, place.line);
    text_print(r->out, "\n");
    return EMU16_OK;
}

static bool is_one_of(const char *word, const char *one, const char *other)
{
    return strcmp(word, one) == 0 || strcmp(word, other) == 0;
}

/* The historical heaps have names of their own, so for them these mean the trace's operations. */
static char letter_for(const request *r, const char *word)
{
    if (r->debugger->replay == NULL || emu16_has_symbol(r->machine, word, NULL))
        return '\0';
    if (strcmp(word, "malloc") == 0)
        return 'a';
    return (char)(is_one_of(word, "realloc", "free") ? word[0] : '\0');
}

emu16_status command_break(request *r)
{
    emu16_breakpoint rule = {.place = debugger_here(r->debugger),
                             .is_temporary = r->variant & TEMPORARY};
    const char *word = next_word(r);
    emu16_status status = EMU16_OK;
    if (word != NULL && is_one_of(word, "service", "syscall")) {
        const char *name = next_word(r);
        rule.trigger = EMU16_ON_SERVICE;
        (void)snprintf(rule.service, sizeof rule.service, "%s", name != NULL ? name : "");
    } else if (word != NULL && is_one_of(word, "operation", "op")) {
        rule.trigger = EMU16_ON_OPERATION;
        status = r->debugger->replay != NULL ? parse_count(r, &rule.operation)
                                             : refuse(r, "only a trace has operations");
    } else if (word != NULL && (rule.letter = letter_for(r, word)) != '\0') {
        rule.trigger = EMU16_ON_OPERATION;
    } else if (word != NULL) {
        status = parse_code(r, word, &rule.place);
    }
    return status == EMU16_OK ? set_breakpoint(r, &rule) : status;
}

emu16_status command_watch(request *r)
{
    emu16_breakpoint rule = {.trigger = (emu16_trigger)r->variant};
    uint64_t size = 2;
    emu16_status status = parse_place(r, next_word(r), &rule.place);
    if (status == EMU16_OK)
        status = parse_count(r, &size);
    rule.size = size < UINT32_MAX ? (uint32_t)size : UINT32_MAX;
    return status == EMU16_OK ? set_breakpoint(r, &rule) : status;
}

emu16_status command_delete(request *r)
{
    emu16_debugger *d = r->debugger;
    if (r->rest[strspn(r->rest, " \t\r\n")] == '\0') {
        while (d->breakpoints.count > 0)
            emu16_debug_delete(d, d->breakpoints.items[0].number);
        return EMU16_OK;
    }
    for (;;) {
        uint64_t number = UINT64_MAX;
        const emu16_status status = parse_count(r, &number);
        if (status != EMU16_OK || number == UINT64_MAX)
            return status;
        if (number > d->last_number || !emu16_debug_delete(d, (unsigned)number))
            return refuse(r, "there is no breakpoint %" PRIu64, number);
    }
}

emu16_status command_breakpoints(request *r)
{
    const emu16_debugger *d = r->debugger;
    if (d->breakpoints.count == 0)
        text_print(r->out, "No breakpoints\n");
    for (size_t i = 0; i < d->breakpoints.count; i++) {
        show_breakpoint(r, d->breakpoints.items[i].number, &d->breakpoints.items[i].rule);
        text_print(r->out, "\n");
    }
    return expect_no_more(r);
}

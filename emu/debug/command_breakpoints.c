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
                   rule->size, text_plural(rule->size), label.text);
    }
}

static void set_breakpoint(request *r, const emu16_breakpoint *rule)
{
    const unsigned number = expect_no_more(r) ? emu16_debug_break(r->debugger, rule) : 0;
    if (!succeeds(r, number != 0 ? EMU16_OK : EMU16_BAD_ARGUMENT))
        return;
    show_breakpoint(r, number, rule);
    const emu16_location place = emu16_locate(r->machine, rule->place);
    if (rule->trigger == EMU16_ON_CODE && place.file != NULL)
        text_print(r->out, ", %s:%u", place.file, place.line);
    text_print(r->out, "\n");
}

static bool is_one_of(const char *word, const char *one, const char *other)
{
    return strcmp(word, one) == 0 || strcmp(word, other) == 0;
}

/*
 * In a replay whose heap has no function called malloc, realloc or free, a breakpoint on that name
 * stops before the trace's a, r or f operations. Returns that letter, or 0.
 */
static char letter_for(const request *r, const char *word)
{
    if (r->debugger->replay == NULL || machine_has_symbol(r->machine, word, NULL))
        return '\0';
    if (strcmp(word, "malloc") == 0)
        return 'a';
    return (char)(is_one_of(word, "realloc", "free") ? word[0] : '\0');
}

void command_break(request *r)
{
    emu16_breakpoint rule = {.place = debugger_here(r->debugger),
                             .is_temporary = r->variant & TEMPORARY};
    const char *word = next_word(r);
    if (word != NULL && is_one_of(word, "service", "syscall")) {
        const char *name = next_word(r);
        rule.trigger = EMU16_ON_SERVICE;
        (void)snprintf(rule.service, sizeof rule.service, "%s", name != NULL ? name : "");
    } else if (word != NULL && is_one_of(word, "operation", "op")) {
        rule.trigger = EMU16_ON_OPERATION;
        if (r->debugger->replay == NULL)
            refuse(r, "only a trace has operations");
        rule.operation = parse_count(r, 0);
    } else if (word != NULL && (rule.letter = letter_for(r, word)) != '\0') {
        rule.trigger = EMU16_ON_OPERATION;
    } else if (word != NULL) {
        rule.place = parse_code(r, word);
    }
    set_breakpoint(r, &rule);
}

void command_watch(request *r)
{
    emu16_breakpoint rule = {(emu16_trigger)r->variant, .place = parse_place(r, next_word(r))};
    const uint64_t size = parse_count(r, 2);
    rule.size = size < UINT32_MAX ? (uint32_t)size : UINT32_MAX;
    set_breakpoint(r, &rule);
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
        text_print(r->out, "\n");
    }
}

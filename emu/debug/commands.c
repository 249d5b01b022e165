/* The table of commands, from which come dispatch, help and completion. */
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "debug/command.h"

typedef struct command {
    const char *name;
    const char *aliases; /* each with a space on both sides */
    command_function *run;
    int variant;
    const char *operands;
    const char *help; /* NULL for a heading, whose text is in `operands` */
} command;

static command_function command_help, command_info, command_quit;

static const command commands[] = {
    {"", "", .operands = "Running"},
    {"continue", " c ", command_move, EMU16_CONTINUE, "[N]", "run to the next breakpoint"},
    {"stepi", " si ", command_move, EMU16_STEP_INSTRUCTION, "[N]", "run one instruction"},
    {"nexti", " ni ", command_move, EMU16_NEXT_INSTRUCTION, "[N]", "the same, but over a call"},
    {"step", " s ", command_move, EMU16_STEP_LINE, "[N]", "run to another source line"},
    {"next", " n ", command_move, EMU16_NEXT_LINE, "[N]", "the same, but over calls"},
    {"finish", " fin ", command_move, EMU16_FINISH, "", "run until this function returns"},
    {"run", " r ", command_restart, 0, "", "continue from the start of history"},
    {"", "", .operands = "Going backwards"},
    {"reverse-continue", " rc ", command_move, EMU16_CONTINUE | BACKWARDS, "[N]",
     "go back to the previous breakpoint"},
    {"reverse-stepi", " rsi ", command_move, EMU16_STEP_INSTRUCTION | BACKWARDS, "[N]",
     "undo one instruction"},
    {"reverse-nexti", " rni ", command_move, EMU16_NEXT_INSTRUCTION | BACKWARDS, "[N]",
     "the same, but over a call"},
    {"reverse-step", " rs ", command_move, EMU16_STEP_LINE | BACKWARDS, "[N]",
     "go back one source line"},
    {"reverse-next", " rn ", command_move, EMU16_NEXT_LINE | BACKWARDS, "[N]",
     "the same, but over calls"},
    {"reverse-finish", "", command_move, EMU16_FINISH | BACKWARDS, "",
     "go back to this function's call"},
    {"last-write", " who ", command_last_write, 0, "PLACE", "say who last wrote this byte"},
    {"goto", "", command_go_to, 0, "[N]", "go to instruction number N, or say where this is"},
    {"", "", .operands = "Stopping"},
    {"break", " b catch ", command_break, 0, "PLACE|service [NAME]|op N",
     "stop at code, after a service, or before an operation"},
    {"tbreak", " tb ", command_break, TEMPORARY, "...", "the same, but only once"},
    {"watch", "", command_watch, EMU16_ON_CHANGE, "PLACE [BYTES]", "stop when memory changes"},
    {"rwatch", "", command_watch, EMU16_ON_READ, "PLACE [BYTES]", "stop when it is read"},
    {"awatch", "", command_watch, EMU16_ON_ACCESS, "PLACE [BYTES]", "stop on any read or write"},
    {"condition", "", command_condition, 0, "NUMBER [VALUE]", "stop there only if VALUE is true"},
    {"delete", " d ", command_delete, 0, "[NUMBER...]", "delete these breakpoints, or all"},
    {"breakpoints", " watchpoints ", command_breakpoints, 0, "", "list the breakpoints"},
    {"", "", .operands = "Looking"},
    {"registers", "", command_registers, 0, "", "show the registers and the instruction count"},
    {"backtrace", " bt where stack ", command_backtrace, 0, "[full] [N]",
     "show the callers, and with full their locals"},
    {"frame", " f ", command_frame, 0, "[N]", "choose the frame that names are looked up in"},
    {"up", "", command_frame, 1, "[N]", "choose its caller"},
    {"down", "", command_frame, -1, "[N]", "choose the one that it called"},
    {"locals", "", command_variables, false, "", "show the frame's local variables"},
    {"args", "", command_variables, true, "", "show its arguments"},
    {"disassemble", " disas ", command_disassemble, 0, "[PLACE [N]]",
     "show a function, or N instructions, with source"},
    {"list", " l ", command_list, 0, "[PLACE|LINE]", "show source"},
    {"x", "", command_examine, 0, "/[N][bhw][xduasi] PLACE", "show memory"},
    {"print", " p ", command_print, 0, "[/xduc] VALUE", "show an expression, by its type"},
    {"services", "", command_services, 0, "[N]", "show the latest system calls"},
    {"", "", .operands = "Heaps"},
    {"segments", " selectors heap ", command_segments, 0, "", "map the segments or selectors"},
    {"blocks", "", command_blocks, 0, "[SEGMENT]", "list the heap blocks of one segment, or all"},
    {"whatis", " symbol ", command_what_is, 0, "PLACE", "give its type, and what it belongs to"},
    {"changes", "", command_changes, 0, "", "show what came and went since the last stop"},
    {"", "", .operands = "Changing, which starts a new history"},
    {"call", "", command_call, 0, "FUNCTION(VALUE, ...)", "call a guest function"},
    {"set", "", command_set, 0, "[/b] PLACE|REGISTER = VALUE", "change memory or a register"},
    {"", "", .operands = "Other"},
    {"info", " i ", command_info, 0, "COMMAND", "as in gdb: info registers, info breakpoints"},
    {"directory", " dir ", command_directory, 0, "FOLDER", "say where the sources are"},
    {"help", " h ? ", command_help, 0, "[COMMAND]", "show this"},
    {"quit", " q exit ", command_quit, 0, "", "leave"},
};

#define NAME_ENDS " \t\r\n/"

static bool has_alias(const command *c, const char *word, size_t length)
{
    for (const char *at = c->aliases; at[0] != '\0' && at[1] != '\0'; at = strchr(at + 1, ' ')) {
        if (strncmp(at + 1, word, length) == 0 && at[length + 1] == ' ')
            return true;
    }
    return false;
}

static bool is_for_info(const command *c)
{
    return c->run == command_registers || c->run == command_breakpoints ||
           c->run == command_segments || c->run == command_blocks || c->run == command_what_is ||
           c->run == command_backtrace || c->run == command_services ||
           c->run == command_variables || (c->run == command_frame && c->variant == 0);
}

/* These give way, so that "con" is short for continue and "a" for awatch. */
static bool yields_prefix(const command *c)
{
    return c->run == command_condition || c->run == command_variables;
}

/*
 * Finds a command by its name, an alias or a unique prefix. After "info", the first command with
 * that prefix will do.
 */
static const command *find_command(const char *word, size_t length, bool after_info)
{
    const command *found = NULL;
    size_t starts = 0;
    for (const command *c = commands; length > 0 && c < commands + COUNT_OF(commands); c++) {
        if (after_info && !is_for_info(c))
            continue;
        const bool is_start = strncmp(c->name, word, length) == 0;
        if ((is_start && c->name[length] == '\0') || has_alias(c, word, length))
            return c;
        if (is_start && (found == NULL || !yields_prefix(c)) && starts++ == 0)
            found = c;
    }
    return starts == 1 || after_info ? found : NULL;
}

static void refuse_command(request *r, const char *word)
{
    const char *best = NULL;
    size_t least = 3;
    for (const command *c = commands; c < commands + COUNT_OF(commands); c++) {
        const size_t distance =
            strncmp(c->name, word, strlen(word)) == 0 ? 0 : text_distance(word, c->name);
        if (c->run != NULL && distance < least) {
            least = distance;
            best = c->name;
        }
    }
    if (best != NULL)
        refuse(r, "there is no command \"%s\"; did you mean \"%s\"?", word, best);
    else
        refuse(r, "there is no command \"%s\"; try \"help\"", word);
}

static void dispatch(request *r, bool after_info)
{
    char *name = r->rest + strspn(r->rest, " \t\r\n");
    const size_t length = strcspn(name, NAME_ENDS);
    if (name[0] == '\0' && !after_info)
        return;
    const command *c = find_command(name, length, after_info);
    if (c == NULL && after_info) {
        refuse(r, "info takes locals, args, frame, registers, breakpoints, segments, selectors, "
                  "blocks, stack, services or symbol");
    } else if (c == NULL) {
        name[length] = '\0';
        refuse_command(r, name);
    } else {
        r->rest = name + length + strspn(name + length, " \t");
        if (r->rest[0] == '/' && c->run != command_directory)
            r->format = strtok_r(r->rest, " \t\r\n", &r->rest) + 1;
        r->variant = c->variant;
        c->run(r);
        if (c->run != command_help)
            expect_no_more(r);
    }
}

static void command_info(request *r)
{
    dispatch(r, true);
}

static void command_quit(request *r)
{
    r->status = EMU16_EXITED;
}

static void show_help(const request *r, const command *c)
{
    if (c->help == NULL) {
        text_print(r->out, "%s:\n", c->operands);
        return;
    }
    char usage[96];
    (void)snprintf(usage, sizeof usage, "%s %s", c->name, c->operands);
    text_print(r->out, "  %-32s %s", usage, c->help);
    if (c->aliases[0] != '\0')
        text_print(r->out, " (%.*s)", (int)strlen(c->aliases) - 2, c->aliases + 1);
    text_print(r->out, "\n");
}

static void command_help(request *r)
{
    const char *word = next_word(r);
    const command *wanted = word != NULL ? find_command(word, strlen(word), false) : NULL;
    if (word != NULL && wanted == NULL) {
        refuse_command(r, word);
        return;
    }
    for (const command *c = commands; c < commands + COUNT_OF(commands); c++) {
        if (wanted == NULL || c == wanted)
            show_help(r, c);
    }
    text_print(
        r->out,
        "A PLACE is malloc, malloc+3, fast.c:80, 1234:0010, es:bx+2, *pointer or p->items[i].\n"
        "A VALUE is an expression in C, which may hold 16L (32 bits), $ax and seg:off.\n"
        "A breakpoint or a watchpoint may end in \"if VALUE\".\n");
}

emu16_status emu16_debug_command(emu16_debugger *d, const char *line, emu16_writer out)
{
    char *copy = strdup(line[strspn(line, " \t")] == '#' ? "" : line);
    request r = {.debugger = d, .machine = d->machine, .out = out, .rest = copy, .format = ""};
    if (copy == NULL)
        r.status = error_no_memory(machine_error(d->machine));
    else
        dispatch(&r, false);
    free(copy);
    if (r.status == EMU16_OK || r.status == EMU16_EXITED)
        return r.status;
    show_in(&r, COLOUR_ALERT, "error: %s", emu16_last_error(d->machine)->message);
    text_print(out, "\n");
    return EMU16_BAD_ARGUMENT;
}

size_t command_repeated_part(const char *line)
{
    const size_t start = strspn(line, " \t");
    const command *c = find_command(line + start, strcspn(line + start, NAME_ENDS), false);
    if (c != NULL && c->run == command_move)
        return strlen(line);
    /* These go on from where they stopped. */
    if (c != NULL && (c->run == command_examine || c->run == command_list))
        return start + strcspn(line + start, " \t\r\n");
    return 0;
}

const char *command_last_word(const char *line)
{
    const char *start = line + strlen(line);
    while (start > line && strchr(" \t,(=*&", start[-1]) == NULL)
        start--;
    return start;
}

typedef struct completion {
    const char *start;
    void (*visit)(void *context, const char *word);
    void *context;
} completion;

static void offer(const completion *c, const char *word)
{
    if (word[0] != '\0' && strncmp(word, c->start, strlen(c->start)) == 0)
        c->visit(c->context, word);
}

static bool offer_symbol(void *context, const emu16_symbol *symbol)
{
    offer(context, symbol->name);
    return true;
}

void command_complete(emu16_debugger *d, const char *line,
                      void (*visit)(void *context, const char *word), void *context)
{
    line += strspn(line, " \t");
    completion c = {command_last_word(line), visit, context};
    const command *first = find_command(line, strcspn(line, NAME_ENDS), false);
    const bool after_info = c.start != line && first != NULL && first->run == command_info;
    if (c.start != line && !after_info && (first == NULL || first->run != command_help)) {
        machine_each_symbol(d->machine, offer_symbol, &c);
        return;
    }
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        if (!after_info || is_for_info(&commands[i]))
            offer(&c, commands[i].name);
    }
}

/* Trying every command of a Windows program, each from a snapshot. */
#include <stdio.h>
#include <stdlib.h>

#include "check/findings.h"
#include "drive/drive.h"
#include "drive/growth.h"

/* A cache fills up, and a leak does not. So only what grows in all of these rounds is reported. */
#define MOST_ROUNDS 8U
#define MOST_STEPS 3U /* a menu item, a button of its dialog, and a button of the next */
#define MOST_COMMANDS 5000U
#define MOST_CLOSINGS 12U /* lines that it may take to get back from a command */
#define MOST_STARTS 4U    /* dialogs that a program may show before its main window */
#define MOST_GROWTHS 8U
#define ALLOWANCE UINT64_C(200000000) /* instructions for one line */

typedef struct command {
    char *lines;
    unsigned steps;
} command;

typedef struct exploration {
    emu16 *m;
    findings *findings;
    growth_watch growth;
    ARRAY(command) commands;
    size_t done;
    scene start;
    uint32_t old_findings;
    text_buffer script; /* all that has been done since the exploring started */
    bool has_failed;
    void (*report)(void *context, const emu16_explored *result);
    void *context;
} exploration;

/* Adds each choice that there is now, as one more step after `earlier`. */
static void add_commands(exploration *e, command earlier, const scene *since)
{
    text_buffer choices = {0};
    choices_list(e->m, since, &choices);
    for (const char *line = choices.bytes;
         line != NULL && *line != '\0' && !choices.failed && e->commands.count < MOST_COMMANDS;) {
        const int length = (int)strcspn(line, "\n") + 1;
        command added = {.steps = earlier.steps + 1};
        if (asprintf(&added.lines, "%s%.*s", earlier.lines, length, line) < 0 ||
            !ARRAY_PUSH(&e->commands, added))
            e->has_failed = true;
        line += length;
    }
    e->has_failed |= choices.failed;
    free(choices.bytes);
}

static emu16_status act(exploration *e, const char *lines, size_t size)
{
    const size_t start = e->script.size;
    text_append(&e->script, lines, size);
    return e->script.failed ? error_no_memory(machine_error(e->m))
                            : drive_lines(e->m, e->script.bytes + start, ALLOWANCE);
}

static emu16_status close_what_opened(exploration *e)
{
    emu16_status status = EMU16_OK;
    text_buffer line = {0};
    for (unsigned i = 0;
         i < MOST_CLOSINGS && status == EMU16_OK && choices_close(e->m, &e->start, &line); i++) {
        status = act(e, line.bytes, line.size);
        line.size = 0;
    }
    free(line.bytes);
    return status;
}

/* In the first round, a last step that opens something leads to more commands. */
static emu16_status play_round(exploration *e, command tried, bool is_first)
{
    emu16_status status = EMU16_OK;
    scene before = {0};
    for (const char *line = tried.lines; *line != '\0' && status == EMU16_OK;
         line = strchr(line, '\n') + 1) {
        before = scene_of(e->m);
        status = act(e, line, strcspn(line, "\n") + 1);
    }
    if (status == EMU16_OK && is_first && tried.steps < MOST_STEPS)
        add_commands(e, tried, &before);
    return status == EMU16_OK ? close_what_opened(e) : status;
}

/* Leaks at the exit are not a command's, and the last run reports them. */
static const finding_record *find_news(const exploration *e)
{
    for (uint32_t i = e->old_findings; i < e->findings->state->totals.kept; i++) {
        const finding_record *record = &e->findings->state->records[i];
        if (record->kind < EMU16_FOUND_LEAK && !record->is_note)
            return record;
    }
    return NULL;
}

static emu16_command_outcome outcome_of(emu16_status status, unsigned rounds)
{
    switch (status) {
    case EMU16_OK:
    case EMU16_EXITED:
        return EMU16_COMMAND_CLEAN;
    case EMU16_NOT_FOUND:
        return rounds == 1 ? EMU16_COMMAND_DISABLED : EMU16_COMMAND_CLEAN;
    case EMU16_UNSUPPORTED:
        return EMU16_COMMAND_UNSUPPORTED;
    case EMU16_OUT_OF_BUDGET:
        return EMU16_COMMAND_HANGS;
    default:
        return EMU16_COMMAND_FAULTS;
    }
}

static void report_command(exploration *e, command tried, emu16_explored *result)
{
    text_buffer title = {0};
    for (const char *c = tried.lines; c[1] != '\0'; c++)
        text_append(&title, *c == '\n' ? "; " : c, *c == '\n' ? 2 : 1);
    result->number = e->done;
    result->total = e->commands.count;
    result->command = title.bytes;
    result->script = e->script.bytes;
    e->has_failed |= title.failed || e->script.failed || e->growth.has_failed;
    if (!e->has_failed)
        e->report(e->context, result);
    free(title.bytes);
}

static emu16_status try_command(exploration *e, command tried)
{
    growth_reset(&e->growth);
    (void)growth_measure(&e->growth);
    emu16_status status = EMU16_OK;
    unsigned rounds = 0;
    /* The first round may only replace what the program has had since it started. */
    for (unsigned rises = 0; status == EMU16_OK && rounds < MOST_ROUNDS &&
                             (rounds < 2 || rises + 1 >= rounds) && find_news(e) == NULL;) {
        status = play_round(e, tried, rounds++ == 0);
        rises = growth_measure(&e->growth);
    }
    if (status == EMU16_STOPPED)
        return status;

    emu16_growth growths[MOST_GROWTHS];
    emu16_finding finding;
    emu16_explored result = {.outcome = outcome_of(status, rounds), .growths = growths};
    if (result.outcome != EMU16_COMMAND_CLEAN) {
        (void)snprintf(result.message, sizeof result.message, "%s",
                       status == EMU16_OUT_OF_BUDGET ? "the program does not come back for input"
                                                     : emu16_last_error(e->m)->message);
        stacks_get(&e->findings->blocks->stacks, regions_stack(e->findings->blocks, false),
                   &result.where);
    }
    if (find_news(e) != NULL) {
        findings_expand(e->findings, find_news(e), &finding);
        result.finding = &finding;
        result.outcome = EMU16_COMMAND_FAULTS;
        (void)snprintf(result.message, sizeof result.message, "%s", finding.message);
    } else if (status == EMU16_OK &&
               (result.growth_count =
                    growth_list(&e->growth, MOST_ROUNDS - 1, growths, MOST_GROWTHS)) != 0) {
        result.outcome = EMU16_COMMAND_GROWS;
    }
    report_command(e, tried, &result);
    return EMU16_OK;
}

/* Tries all that can be done from here, with nobody told of the findings, and comes back. */
static emu16_status try_all(exploration *e)
{
    emu16_snapshot *here = emu16_take_snapshot(e->m);
    if (here == NULL)
        return EMU16_NO_MEMORY;
    const size_t script_size = e->script.size;
    e->start = scene_of(e->m);
    e->old_findings = e->findings->state->totals.kept;
    add_commands(e, (command){.lines = (char[]){""}}, NULL);
    emu16_status status = EMU16_OK;
    e->findings->is_rehearsing = true;
    while (status == EMU16_OK && !e->has_failed && e->done < e->commands.count) {
        status = try_command(e, e->commands.items[e->done++]);
        if (status == EMU16_OK)
            status = emu16_restore(e->m, here);
        e->script.size = script_size;
    }
    e->findings->is_rehearsing = false;
    emu16_free_snapshot(here);
    return e->has_failed ? error_no_memory(machine_error(e->m)) : status;
}

/* Gets past a dialog that the program starts with, by the first line that does not end it. */
static bool pass_dialog(exploration *e)
{
    static const char *const ways[] = {"key Enter\n", "press OK\n", "cancel\n"};
    emu16_snapshot *here = emu16_take_snapshot(e->m);
    const size_t script_size = e->script.size;
    const scene before = scene_of(e->m);
    bool has_passed = false;
    for (size_t i = 0; here != NULL && i < COUNT_OF(ways) && !has_passed; i++) {
        e->findings->is_rehearsing = true;
        has_passed = act(e, ways[i], strlen(ways[i])) == EMU16_OK;
        const scene after = scene_of(e->m);
        has_passed &= !choices_are_modal(e->m) || memcmp(&before, &after, sizeof after) != 0;
        e->findings->is_rehearsing = false;
        e->script.size = script_size;
        (void)emu16_restore(e->m, here);
        /* Once more, so that its findings are told. */
        has_passed = has_passed && act(e, ways[i], strlen(ways[i])) == EMU16_OK;
    }
    emu16_free_snapshot(here);
    return has_passed;
}

static emu16_status explore(exploration *e)
{
    emu16_status status = drive_until_idle(e->m, 0);
    for (unsigned starts = 1; status == EMU16_OK; starts++) {
        status = try_all(e);
        if (status == EMU16_OK &&
            (starts == MOST_STARTS || !choices_are_modal(e->m) || !pass_dialog(e)))
            return emu16_run(e->m);
    }
    return status;
}

emu16_status emu16_explore(emu16 *m, void (*report)(void *context, const emu16_explored *result),
                           void *context)
{
    kernel_call call;
    findings *found = drive_enter(m, &call) != NULL ? findings_of(m) : NULL;
    if (found == NULL)
        return EMU16_BAD_ARGUMENT;
    exploration e = {.m = m,
                     .findings = found,
                     .growth.blocks = found->blocks,
                     .report = report,
                     .context = context};
    const machine_effects effects = machine_effects_of(m);
    machine_set_effects(m, MACHINE_EFFECTS_TRIAL);
    emu16_status status = growth_start(&e.growth);
    if (status == EMU16_OK)
        status = explore(&e);
    machine_set_effects(m, effects);
    growth_end(&e.growth);
    for (size_t i = 0; i < e.commands.count; i++)
        free(e.commands.items[i].lines);
    free(e.commands.items);
    free(e.script.bytes);
    return status;
}

/* Trying every command of a Windows program, each from a snapshot. */
#include <stdio.h>
#include <stdlib.h>

#include "check/findings.h"
#include "drive/drive.h"
#include "drive/growth.h"

/* A cache fills up, and a leak does not. So only what grows in all of these rounds is reported. */
#define MOST_ROUNDS 8U
#define MOST_STEPS 3U /* a menu item, a button of its dialog, and a button of the next */
#define MOST_LINES 8U
#define MOST_COMMANDS 5000U
#define MOST_CLOSINGS 12U /* lines that it may take to get back from a command */
#define MOST_STARTS 4U    /* dialogs that a program may show before its main window */
#define MOST_GROWTHS 8U
#define ALLOWANCE UINT64_C(200000000) /* instructions for one line */

/* The same for calls to Windows, each of which takes far longer than an instruction. */
#define SERVICE_ALLOWANCE 500000U

typedef struct command {
    char *lines;
    unsigned length, steps; /* all its lines, and those from its last menu item on */
    size_t earlier;         /* the number of the command that it goes on from, or 0 */
} command;

typedef struct exploration {
    emu16 *m;
    findings *findings;
    growth_watch growth;
    ARRAY(command) commands;
    size_t done, current; /* numbers from 1 */
    number_map enabled_items;
    number_map blamed; /* each pair of a command and a site or finding that it has shown */
    scene start;
    uint32_t services_left; /* 0 while there is no limit */
    uint32_t old_findings;
    text_buffer script; /* all that has been done since the exploring started */
    bool has_failed;
    void (*report)(void *context, const emu16_explored *result);
    void *context;
} exploration;

/* Adds `line` as one more step after the command that is being tried, if any. */
static void add_command(exploration *e, const char *line, bool is_menu_item)
{
    const command earlier =
        e->current != 0 ? e->commands.items[e->current - 1] : (command){.lines = (char[]){""}};
    command added = {.earlier = e->current,
                     .steps = is_menu_item ? 1 : earlier.steps + 1,
                     .length = earlier.length + 1};
    if (e->commands.count == MOST_COMMANDS || added.length > MOST_LINES)
        return;
    const int length = (int)strcspn(line, "\n");
    if (!ARRAY_RESERVE(&e->commands, e->commands.count + 1) ||
        asprintf(&added.lines, "%s%.*s\n", earlier.lines, length, line) < 0)
        e->has_failed = true;
    else
        e->commands.items[e->commands.count++] = added;
}

#define EACH_LINE(line, text)                                                                      \
    for (const char *(line) = (text); (line) != NULL && *(line) != '\0';                           \
         (line) = strchr(line, '\n') + 1)

static void add_choices(exploration *e, const scene *since)
{
    text_buffer choices = {0};
    choices_list(e->m, since, &choices);
    e->has_failed |= choices.failed;
    EACH_LINE (line, choices.failed ? NULL : choices.bytes) {
        add_command(e, line, false);
    }
    free(choices.bytes);
}

static void count_service(void *context, const emu16_service_call *call)
{
    exploration *e = context;
    (void)call;
    if (e->services_left != 0 && --e->services_left == 0)
        machine_halt(e->m, EMU16_OUT_OF_BUDGET);
}

static emu16_status run_line(exploration *e, const char *line, bool only_looks)
{
    e->services_left = SERVICE_ALLOWANCE;
    const emu16_status status = drive_lines(e->m, line, only_looks, ALLOWANCE);
    e->services_left = 0;
    return status;
}

/* Carries lines out, and adds them to the script that repeats the command. */
static emu16_status act(exploration *e, const char *lines, size_t size)
{
    const size_t start = e->script.size;
    text_append(&e->script, lines, size);
    return e->script.failed ? error_no_memory(machine_error(e->m))
                            : run_line(e, e->script.bytes + start, false);
}

/*
 * Each menu item is added after the first command that makes it available. Many programs decide
 * that only as the menu opens, so it is opened.
 */
static emu16_status note_enabled_items(exploration *e)
{
    text_buffer items = {0};
    choices_list_items(e->m, &items);
    e->has_failed |= items.failed;
    emu16_status status = EMU16_OK;
    char *rest = items.failed ? NULL : items.bytes;
    for (char *line; status == EMU16_OK && (line = strsep(&rest, "\n")) != NULL;) {
        const uint64_t key = text_hash(line, SIZE_MAX) + UINT64_C(1);
        if (*line == '\0' || number_map_get(&e->enabled_items, key) != 0)
            continue;
        status = run_line(e, line, true);
        if (status == EMU16_OK && e->current != 0)
            add_command(e, line, true);
        if (status == EMU16_OK)
            e->has_failed |= !number_map_put(&e->enabled_items, key, 1);
        else if (status == EMU16_NOT_FOUND)
            status = EMU16_OK;
        else if (e->current != 0)
            text_print(text_buffer_writer(&e->script), "%s\n", line);
    }
    free(items.bytes);
    return status;
}

/* EMU16_NOT_FOUND if something stays open. */
static emu16_status close_what_opened(exploration *e)
{
    emu16_status status = EMU16_OK;
    text_buffer line = {0};
    bool is_closing = false;
    for (unsigned i = 0; status == EMU16_OK && choices_close(e->m, &e->start, is_closing, &line);
         i++) {
        status =
            i < MOST_CLOSINGS && !line.failed ? act(e, line.bytes, line.size) : EMU16_NOT_FOUND;
        is_closing = status == EMU16_OK && strncmp(line.bytes, "close", strlen("close")) == 0;
        line.size = 0;
    }
    free(line.bytes);
    return status;
}

/* In the first round, a last step that opens or enables something leads to more commands. */
static emu16_status play_round(exploration *e, command tried, bool is_first, bool *has_run)
{
    emu16_status status = EMU16_OK;
    scene before = {0};
    EACH_LINE (line, tried.lines) {
        before = scene_of(e->m);
        if ((status = act(e, line, strcspn(line, "\n") + 1)) != EMU16_OK)
            return status;
    }
    *has_run = true;
    if (is_first && tried.steps < MOST_STEPS)
        add_choices(e, &before);
    if (is_first)
        status = note_enabled_items(e);
    return status == EMU16_OK ? close_what_opened(e) : status;
}

/* Mixes a command's number into a key, by a multiplicative hash. */
static uint64_t blame_key(size_t number, uint64_t key)
{
    return key + number * UINT64_C(0x9E3779B97F4A7C15);
}

/* False if a command that this one goes on from has shown it too. Otherwise notes it. */
static bool is_own(exploration *e, uint64_t key)
{
    for (size_t number = e->current; (number = e->commands.items[number - 1].earlier) != 0;) {
        if (number_map_get(&e->blamed, blame_key(number, key)) != 0)
            return false;
    }
    e->has_failed |= !number_map_put(&e->blamed, blame_key(e->current, key), 1);
    return true;
}

static size_t list_own_growth(exploration *e, emu16_growth list[MOST_GROWTHS])
{
    size_t count = 0;
    for (size_t i = 0; i < e->growth.sites.count; i++) {
        const site_tally *site = &e->growth.sites.items[i];
        if (site->rises >= MOST_ROUNDS - 1 && is_own(e, site->key) && count < MOST_GROWTHS)
            growth_describe(&e->growth, site, &list[count++]);
    }
    return count;
}

/* Leaks at the exit are not a command's, and the last run reports them. */
static const finding_record *first_new_finding(const exploration *e)
{
    for (uint32_t i = e->old_findings; i < e->findings->state->totals.kept; i++) {
        const finding_record *record = &e->findings->state->records[i];
        if (record->kind < EMU16_FOUND_LEAK && !record->is_note)
            return record;
    }
    return NULL;
}

static emu16_command_outcome outcome_of(emu16_status status, bool has_run)
{
    switch (status) {
    case EMU16_OK:
    case EMU16_EXITED:
        return EMU16_COMMAND_CLEAN;
    case EMU16_NOT_FOUND:
        return has_run ? EMU16_COMMAND_CLEAN : EMU16_COMMAND_DISABLED;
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
    bool has_run = false;
    /* The first round may only replace what the program has had since it started. */
    for (unsigned rises = 0; status == EMU16_OK && rounds < MOST_ROUNDS &&
                             (rounds < 2 || rises + 1 >= rounds) && first_new_finding(e) == NULL;) {
        status = play_round(e, tried, rounds++ == 0, &has_run);
        rises = growth_measure(&e->growth);
    }
    if (status == EMU16_STOPPED)
        return status;

    emu16_growth growths[MOST_GROWTHS];
    emu16_finding finding;
    emu16_explored result = {.outcome = outcome_of(status, has_run), .growths = growths};
    if (result.outcome != EMU16_COMMAND_CLEAN) {
        (void)snprintf(result.message, sizeof result.message, "%s",
                       status == EMU16_OUT_OF_BUDGET ? "the program does not come back for input"
                                                     : emu16_last_error(e->m)->message);
        stacks_get(&e->findings->blocks->stacks, regions_stack(e->findings->blocks, false),
                   &result.where);
    }
    const finding_record *first = first_new_finding(e);
    if (first != NULL && is_own(e, first->key)) {
        findings_expand(e->findings, first, &finding);
        result.finding = &finding;
        result.outcome = EMU16_COMMAND_FAULTS;
        (void)snprintf(result.message, sizeof result.message, "%s", finding.message);
    } else if (status == EMU16_OK && (result.growth_count = list_own_growth(e, growths)) != 0) {
        result.outcome = EMU16_COMMAND_GROWS;
    }
    report_command(e, tried, &result);
    return EMU16_OK;
}

/* Notes which items are enabled at the start, and adds a right click if a window can take one. */
static emu16_status look_around(exploration *e, const emu16_snapshot *here)
{
    if (choices_allow_click(e->m))
        add_command(e, "right-click 20 20\n", false);
    return note_enabled_items(e) == EMU16_STOPPED ? EMU16_STOPPED : emu16_restore(e->m, here);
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
    e->current = 0;
    add_choices(e, NULL);
    e->findings->is_rehearsing = true;
    emu16_status status = look_around(e, here);
    while (status == EMU16_OK && !e->has_failed && e->done < e->commands.count) {
        e->current = ++e->done;
        status = try_command(e, e->commands.items[e->current - 1]);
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
    const emu16_observer observer = {.service = count_service, .context = &e};
    emu16_status status = growth_start(&e.growth);
    if (status == EMU16_OK)
        status = emu16_add_observer(m, &observer);
    if (status == EMU16_OK)
        status = explore(&e);
    machine_set_effects(m, effects);
    emu16_remove_observer(m, &observer);
    growth_end(&e.growth);
    for (size_t i = 0; i < e.commands.count; i++)
        free(e.commands.items[i].lines);
    free(e.commands.items);
    free(e.enabled_items.entries);
    free(e.blamed.entries);
    free(e.script.bytes);
    return status;
}

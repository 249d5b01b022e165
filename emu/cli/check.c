/* --check and its options, and --hostile. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/text.h"
#include "cli/cli.h"

/* Of the sites whose blocks are still reachable, the largest are listed. */
#define REACHABLE_LISTED 10U

typedef struct checking {
    const cli_session *session;
    emu16_observer observer;
    size_t announced; /* the debugger comes past a finding again after going back */
} checking;

bool cli_wants_checker(const cli_settings *settings)
{
    return settings->machine.check || settings->stop_at_finding || settings->keep_layout ||
           settings->ignore_uninitialised || settings->suppressions != NULL ||
           settings->dump != NULL || settings->sarif != NULL || settings->fail_alloc == CLI_EACH ||
           settings->explore;
}

int cli_fail_blind(const char *option, const char *cause)
{
    cli_say("%s", cause);
    return cli_fail(
        "%s needs to know the program's malloc. Give debug information or a whole map of this "
        "build, name an allocator with --allocator NAME=LIKE or ADDRESS=LIKE, or say "
        "--allocator none if the program takes no memory but the system's",
        option);
}

static void print_finding(const cli_session *session, const emu16_finding *finding)
{
    if (finding->kind == EMU16_FOUND_REACHABLE || finding->is_in_library)
        return;
    cli_clear_progress();
    fflush(stdout);
    fputs("emu16: ", stderr);
    emu16_write_finding(finding, cli_writer(stderr));
    cli_say_operation(session);
    fputc('\n', stderr);
}

static void announce(void *context, const emu16_finding *finding)
{
    checking *run = context;
    const size_t count = emu16_check_totals_of(run->session->machine).findings;
    if (count > run->announced)
        print_finding(run->session, finding);
    run->announced = count > run->announced ? count : run->announced;
}

static int start(const cli_session *session, void **state)
{
    const cli_settings *settings = session->settings;
    emu16 *m = session->machine;
    if (settings->hostile && emu16_set_hostile(m, true) != EMU16_OK)
        return cli_fail("--hostile is for Win16, and this is DOS");
    if (!emu16_check_totals_of(m).is_checked)
        return 0;

    checking *run = malloc(sizeof *run);
    if (run == NULL)
        return cli_fail_for_memory();
    *run = (checking){.session = session, .observer = {.finding = announce, .context = run}};
    const emu16_check_options options = {.stop = settings->stop_at_finding || settings->is_debugged,
                                         .keep_layout = settings->keep_layout,
                                         .ignore_uninitialised = settings->ignore_uninitialised,
                                         .suppressions = settings->suppressions,
                                         .dump = settings->dump};
    if (emu16_configure_checker(m, &options) != EMU16_OK ||
        emu16_add_observer(m, &run->observer) != EMU16_OK) {
        free(run);
        return cli_fail_with_last_error(session);
    }
    if (settings->is_debugged && emu16_check_totals_of(m).blind_spot != NULL)
        cli_say("note: %s", emu16_check_totals_of(m).blind_spot);
    /* A heap's or a DLL's start-up has run already. */
    for (emu16_finding finding; emu16_get_finding(m, run->announced, &finding); run->announced++)
        print_finding(session, &finding);
    *state = run;
    return 0;
}

emu16_label cli_name_site(const emu16_stack *stack)
{
    emu16_label label = {"an unknown place"};
    if (stack->count == 0)
        return label;
    /* A frame at a function's first instruction is the function that was called, such as malloc. */
    const size_t first = stack->frames[0].offset == 0;
    for (size_t i = first; i < stack->count; i++) {
        const emu16_frame *frame = &stack->frames[i];
        if (frame->file == NULL || frame->function == NULL)
            continue;
        snprintf(label.text, sizeof label.text, "%.60s at %.80s:%" PRIu32, frame->function,
                 frame->file, frame->line);
        return label;
    }
    const emu16_frame *frame = &stack->frames[first < stack->count ? first : 0];
    snprintf(label.text, sizeof label.text, "%04X:%04X%s%.100s", emu16_segment_of(frame->address),
             emu16_offset_of(frame->address), frame->function != NULL ? " " : "",
             frame->function != NULL ? frame->function : "");
    return label;
}

static void summarise(emu16 *m, const emu16_check_totals *totals)
{
    size_t reachable = 0;
    emu16_finding finding;
    for (size_t i = 0; emu16_get_finding(m, i, &finding); i++) {
        if (finding.kind == EMU16_FOUND_REACHABLE && reachable++ < REACHABLE_LISTED)
            cli_say("still reachable, which is no error: %" PRIu32 " byte%s in %" PRIu64
                    " block%s from %s",
                    finding.size, text_plural(finding.size), finding.count,
                    text_plural(finding.count), cli_name_site(&finding.where).text);
        else if (!finding.is_note && finding.kind != EMU16_FOUND_LEAK && finding.count > 1)
            cli_say("the %s in %s happened %" PRIu64 " times",
                    emu16_finding_kind_name(finding.kind), cli_name_site(&finding.where).text,
                    finding.count);
    }
    if (reachable > REACHABLE_LISTED)
        cli_say("blocks from %zu more site%s are still reachable; --json lists them all",
                reachable - REACHABLE_LISTED, text_plural(reachable - REACHABLE_LISTED));
    if (totals->findings == EMU16_MAX_FINDINGS)
        cli_say("only the first %u findings are shown", EMU16_MAX_FINDINGS);
    if (totals->errors != 0)
        cli_say("the checker found %" PRIu64 " error%s%s", totals->errors,
                text_plural(totals->errors),
                totals->suppressed != 0 ? " that no suppression matches" : "");
}

static const char *checking_option(const cli_settings *settings)
{
    if (settings->fail_alloc == CLI_EACH)
        return "--fail-alloc each";
    return settings->explore ? "--explore" : "--check";
}

static int finish(const cli_session *session, void *state, emu16_status status)
{
    emu16 *m = session->machine;
    const cli_settings *settings = session->settings;
    if (emu16_recognised_heap(m) != NULL)
        cli_say("%s", emu16_recognised_heap(m));
    if (state == NULL)
        return 0;
    const emu16_check_totals totals = emu16_check_totals_of(m);
    summarise(m, &totals);
    const bool has_errors = totals.errors != 0 || session->failed_trials != 0;
    /* A run that has faulted or was cut short has not passed in any case. */
    const bool has_ended = status == EMU16_EXITED || status == EMU16_OK;
    const bool is_blind = totals.is_blind && !has_errors && has_ended && !settings->is_debugged;
    if (is_blind && !totals.has_given_up)
        cli_fail_blind(checking_option(settings), totals.blind_spot);
    else if (totals.blind_spot != NULL && status != EMU16_BAD_ARGUMENT &&
             (!settings->is_debugged || totals.has_given_up))
        cli_say("%s%s", is_blind ? "" : "note: ", totals.blind_spot);
    if (totals.dump_error != NULL)
        cli_say("%s", totals.dump_error);
    emu16_remove_observer(m, &((checking *)state)->observer);
    free(state);
    return has_errors ? CLI_EXIT_FAULT : is_blind ? CLI_EXIT_FAILURE : 0;
}

const cli_tool cli_check_tool = {start, finish};

/* One run of a program or a trace, from making its machine to the exit status. */
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "cli/cli.h"
#include "machine/machine.h"
#include "os/host/letters.h"
#include "os/shell/shell.h"

/* How much of a program runs between looks at the progress line. */
#define SLICE_INSTRUCTIONS UINT64_C(20000000)

/* They finish in the opposite order. */
static const cli_tool *const cli_tools[] = {
    &cli_script_tool, &cli_check_tool, &cli_fail_alloc_tool, &cli_profile_tool,
    &cli_report_tool, &cli_sarif_tool, &cli_trace_tool};
_Static_assert(COUNT_OF(cli_tools) == CLI_TOOL_COUNT, "a session has room for each tool");

int cli_fail_with_last_error(const cli_session *session)
{
    return cli_fail("%s", emu16_last_error(session->machine)->message);
}

void cli_say_operation(const cli_session *session)
{
    if (session->replay == NULL)
        return;
    const emu16_replay_position position = emu16_replay_position_of(session->replay);
    cli_say("%s:%" PRIu32 ": in operation %" PRIu64 ", \"%s\"", session->settings->operands[0],
            position.line, position.done + 1, position.text);
}

void *cli_state_of(const cli_session *session, const cli_tool *tool)
{
    for (size_t i = 0; i < session->tool_count; i++) {
        if (cli_tools[i] == tool)
            return session->tools[i];
    }
    return NULL;
}

int cli_exit_status_for(emu16_status status)
{
    switch (status) {
    case EMU16_OK:
        return 0;
    case EMU16_FAULT:
    case EMU16_FINDING:
    case EMU16_BAD_RETURN:
    case EMU16_DAMAGED:
        return CLI_EXIT_FAULT;
    case EMU16_OUT_OF_BUDGET:
    case EMU16_INPUT_ENDED:
        return CLI_EXIT_BUDGET;
    default:
        return CLI_EXIT_FAILURE;
    }
}

static int release(cli_session *session, emu16_status status, int exit_status)
{
    while (session->tool_count > 0) {
        const size_t i = --session->tool_count;
        const int result = cli_tools[i]->finish(session, session->tools[i], status);
        if (result != 0)
            exit_status = result;
    }
    if (session->replay == NULL)
        machine_abandon(session->machine);
    emu16_destroy_replay(session->replay);
    emu16_free_trace(session->trace);
    return exit_status;
}

static int start_tools(cli_session *session, const emu16_error *error)
{
    if (session->machine == NULL) {
        cli_say("%s", error->message);
        const int status = cli_exit_status_for(error->code);
        return release(session, error->code, status == 0 ? CLI_EXIT_FAILURE : status);
    }
    for (size_t i = 0; i < CLI_TOOL_COUNT; session->tool_count = ++i) {
        const int status = cli_tools[i]->start(session, &session->tools[i]);
        if (status != 0) {
            release(session, EMU16_BAD_ARGUMENT, 0);
            return status;
        }
    }
    return 0;
}

/* system() finds the shell by COMSPEC, so --env does not take that away. The caller frees this. */
static const char **with_comspec(const char *const *strings)
{
    size_t count = 0;
    for (; strings != NULL && strings[count] != NULL; count++)
        if (strncasecmp(strings[count], "COMSPEC=", strlen("COMSPEC=")) == 0)
            return NULL;
    const char **all = strings != NULL ? (const char **)calloc(count + 2, sizeof *all) : NULL;
    if (all != NULL) {
        memcpy((void *)all, (const void *)strings, count * sizeof *all);
        all[count] = "COMSPEC=" SHELL_PATH;
    }
    return all;
}

int cli_open_program(cli_session *session, const cli_settings *settings)
{
    emu16_options options = settings->machine;
    options.program = settings->operands[0];
    options.arguments = settings->operands + 1;
    options.console = cli_console();
    options.check = cli_wants_checker(settings);
    const char *folders[DRIVE_COUNT];
    if (letters_assign(&options, folders, NULL) == EMU16_OK && folders[DRIVE_C] == NULL)
        options.drive = ".";
    options.start_folder = ".";
    const char **environment = with_comspec(options.environment);
    options.environment = environment != NULL ? environment : options.environment;
    options.budget = options.budget == 0 ? EMU16_NO_BUDGET : options.budget;

    emu16_error error;
    *session = (cli_session){.settings = settings, .machine = emu16_create(&options, &error)};
    free((void *)environment);
    cli_use_code_page(session->machine != NULL &&
                      emu16_target_of(session->machine) == EMU16_TARGET_DOS);
    return start_tools(session, &error);
}

int cli_open_replay(cli_session *session, const cli_settings *settings)
{
    if (settings->machine.heap != NULL && settings->machine.program != NULL)
        return cli_fail("give --heap or --program, not both");
    if (settings->machine.map != NULL && settings->machine.program == NULL)
        return cli_fail("--map needs --program; a built-in heap has a map of its own");
    emu16_options options = settings->machine;
    options.console = cli_console();
    options.check = cli_wants_checker(settings);
    options.budget = 0;

    emu16_error error;
    *session = (cli_session){.settings = settings};
    session->trace = emu16_read_trace(cli_operand_path(settings), &error);
    if (session->trace != NULL)
        session->replay = emu16_create_replay(&options, session->trace, &error);
    if (session->replay != NULL)
        session->machine = emu16_replay_machine(session->replay);
    return start_tools(session, &error);
}

const char *cli_operand_path(const cli_settings *settings)
{
    return strcmp(settings->operands[0], "-") == 0 ? "/dev/stdin" : settings->operands[0];
}

static emu16_status drive_program(emu16 *m, uint64_t budget)
{
    uint64_t spent = 0;
    for (;;) {
        const uint64_t left = budget == 0 ? UINT64_MAX : budget - spent;
        const uint64_t slice = left < SLICE_INSTRUCTIONS ? left : SLICE_INSTRUCTIONS;
        emu16_set_budget(m, slice);
        const emu16_status status = machine_run_slice(m, spent == 0, slice == left);
        spent += slice;
        if (status != EMU16_OUT_OF_BUDGET || slice == left)
            return status;
        cli_progress("%" PRIu64 " million instructions", spent / 1000000);
    }
}

static emu16_status drive_replay(emu16_replay *replay, uint64_t budget)
{
    emu16 *m = emu16_replay_machine(replay);
    const uint64_t start = emu16_get_counts(m).instructions;
    for (;;) {
        const emu16_replay_position position = emu16_replay_position_of(replay);
        if (position.finished)
            return EMU16_OK;
        if (cli_stop_cause() != 0)
            return EMU16_STOPPED;
        cli_progress("operation %" PRIu64 " of %" PRIu64, position.done, position.total);
        if (budget != 0) {
            const uint64_t spent = emu16_get_counts(m).instructions - start;
            if (spent >= budget)
                return EMU16_OUT_OF_BUDGET;
            emu16_set_budget(m, budget - spent);
        }
        const emu16_status status =
            emu16_replay_run(replay, budget == 0 ? CLI_SLICE_OPERATIONS : 1);
        if (status != EMU16_OK)
            return status;
    }
}

emu16_status cli_drive(cli_session *session)
{
    cli_begin_stoppable(session->machine);
    const uint64_t budget = session->settings->machine.budget;
    emu16_status status;
    if (!cli_sweep(session, &status) && !cli_explore(session, &status))
        status = session->replay == NULL ? drive_program(session->machine, budget)
                                         : drive_replay(session->replay, budget);
    cli_end_stoppable();
    emu16_set_budget(session->machine, budget);
    cli_clear_progress();
    return status;
}

/* Returns the exit status. */
static int explain(const cli_session *session, emu16_status status)
{
    emu16 *m = session->machine;
    const uint64_t budget = session->settings->machine.budget;
    int exit_status = cli_exit_status_for(status);
    if (status == EMU16_OUT_OF_BUDGET && budget != 0)
        cli_say("stopped at the limit of %" PRIu64 " instructions", budget);
    else if (status == EMU16_STOPPED)
        exit_status = cli_explain_stop(session->settings);
    else if (status == EMU16_FINDING)
        cli_say("stopped %s", session->settings->stop_at_finding
                                  ? "at the first finding"
                                  : "there, as the program cannot go on after that");
    else
        cli_say("%s", emu16_last_error(m)->message);

    if (status != EMU16_FAULT && status != EMU16_OUT_OF_BUDGET && status != EMU16_STOPPED &&
        status != EMU16_UNSUPPORTED && status != EMU16_BAD_RETURN && status != EMU16_INPUT_ENDED)
        return exit_status;
    /* A reader that has seen enough, such as head, is no cause for a backtrace. */
    if (status == EMU16_STOPPED && cli_stop_cause() == SIGPIPE)
        return exit_status;
    emu16_far frames[64];
    emu16_write_frames(m, frames, emu16_backtrace(m, frames, COUNT_OF(frames)), cli_writer(stderr));
    cli_say_operation(session);
    return exit_status;
}

int cli_close(cli_session *session, emu16_status status)
{
    const char *missing = emu16_missing_memory(session->machine);
    if (missing != NULL && (status == EMU16_FAULT || emu16_exit_code(session->machine) > 0))
        cli_say("%s", missing);
    if (status == EMU16_EXITED && session->replay == NULL)
        return release(session, status, emu16_exit_code(session->machine));
    /* A service whose system call was interrupted may have failed in its own way. */
    if (cli_stop_cause() != 0 &&
        (status == EMU16_HOST_ERROR || status == EMU16_UNSUPPORTED || status == EMU16_INPUT_ENDED))
        status = EMU16_STOPPED;
    return release(session, status, status == EMU16_OK ? 0 : explain(session, status));
}

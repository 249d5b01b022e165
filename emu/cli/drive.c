/* --script and --explore. */
#include <inttypes.h>
#include <string.h>

#include "alloc/stacks.h"
#include "base/text.h"
#include "cli/cli.h"

static int start(const cli_session *session, void **state)
{
    const cli_settings *settings = session->settings;
    (void)state;
    if ((settings->script != NULL || settings->explore) &&
        emu16_target_of(session->machine) != EMU16_TARGET_WIN16)
        return cli_fail("--%s is for Win16, and this is DOS",
                        settings->explore ? "explore" : "script");
    if (settings->explore && (settings->fail_alloc != 0 || settings->gdb_port != 0))
        return cli_fail("give --explore or --%s, not both",
                        settings->gdb_port != 0 ? "gdb" : "fail-alloc");
    if (settings->script != NULL &&
        emu16_load_script(session->machine, settings->script) != EMU16_OK)
        return cli_fail_with_last_error(session);
    return 0;
}

static int finish(const cli_session *session, void *state, emu16_status status)
{
    (void)state;
    if (session->settings->script != NULL && status == EMU16_EXITED &&
        emu16_check_script_done(session->machine) != EMU16_OK)
        return cli_fail_with_last_error(session);
    return 0;
}

const cli_tool cli_script_tool = {start, finish};

typedef struct exploring {
    const char *script;
    emu16_sarif *log; /* or NULL */
    size_t outcomes[EMU16_COMMAND_GROWS + 1];
    size_t total;
} exploring;

static void print_growth(const emu16_growth *growth)
{
    if (growth->count != 0)
        fprintf(stderr, "  %" PRIu32 " more: %s", growth->count, growth->what);
    else
        fprintf(stderr, "  larger: %s", growth->what);
    if (growth->bytes != 0)
        fprintf(stderr, ", by %" PRIu32 " byte%s", growth->bytes, text_plural(growth->bytes));
    fprintf(stderr, ", from %s\n", cli_name_site(&growth->site).text);
    stacks_write(&growth->site, cli_writer(stderr));
}

static void print_script(const exploring *run, const emu16_explored *result)
{
    cli_say("this script repeats it%s%s:", run->script != NULL ? ", after " : "",
            run->script != NULL ? run->script : "");
    for (const char *line = result->script; *line != '\0'; line = strchr(line, '\n') + 1) {
        char shown[512];
        (void)snprintf(shown, sizeof shown, "%.*s", (int)strcspn(line, "\n"), line);
        text_make_printable(shown);
        fprintf(stderr, "    %s\n", shown);
    }
}

static void print_result(void *context, const emu16_explored *result)
{
    static const char *const verdicts[] = {[EMU16_COMMAND_UNSUPPORTED] = "could not be tried",
                                           [EMU16_COMMAND_FAULTS] = "faults",
                                           [EMU16_COMMAND_HANGS] = "hangs",
                                           [EMU16_COMMAND_GROWS] = "holds more each time"};
    exploring *run = context;
    run->outcomes[result->outcome]++;
    run->total = result->number;
    if (run->log != NULL)
        emu16_add_explored_to_sarif(run->log, result);
    if (verdicts[result->outcome] != NULL) {
        const bool has_message = result->finding == NULL && result->growth_count == 0;
        cli_say("\"%s\" %s%s%s", result->command, verdicts[result->outcome],
                has_message ? ": " : "", has_message ? result->message : "");
    }
    if (result->outcome >= EMU16_COMMAND_FAULTS) {
        if (result->finding != NULL)
            emu16_write_finding(result->finding, cli_writer(stderr));
        else
            stacks_write(&result->where, cli_writer(stderr));
        for (size_t i = 0; i < result->growth_count; i++)
            print_growth(&result->growths[i]);
        print_script(run, result);
        fputc('\n', stderr);
    }
    cli_count_progress(result->number, result->total, "commands");
}

bool cli_explore(cli_session *session, emu16_status *status)
{
    if (!session->settings->explore)
        return false;
    exploring run = {.script = session->settings->script,
                     .log = cli_state_of(session, &cli_sarif_tool)};
    *status = emu16_explore(session->machine, print_result, &run);
    cli_clear_progress();
    const size_t *count = run.outcomes;
    session->failed_trials =
        count[EMU16_COMMAND_FAULTS] + count[EMU16_COMMAND_HANGS] + count[EMU16_COMMAND_GROWS];
    cli_say(
        "explored %zu command%s: %zu faulted, %zu hung, %zu grew, %zu disabled, %zu unsupported",
        run.total, text_plural(run.total), count[EMU16_COMMAND_FAULTS], count[EMU16_COMMAND_HANGS],
        count[EMU16_COMMAND_GROWS], count[EMU16_COMMAND_DISABLED],
        count[EMU16_COMMAND_UNSUPPORTED]);
    return true;
}

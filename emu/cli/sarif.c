/* The option --sarif. */
#include "cli/cli.h"
#include "machine/machine.h"

static int start(const cli_session *session, void **state)
{
    const cli_settings *settings = session->settings;
    if (settings->sarif == NULL)
        return 0;
    emu16_error error;
    const char *program =
        session->replay == NULL ? machine_first_path(session->machine) : settings->operands[0];
    *state = emu16_start_sarif(program, settings->source_root, &error);
    return *state != NULL ? 0 : cli_fail("%s", error.message);
}

static int finish(const cli_session *session, void *state, emu16_status status)
{
    emu16_sarif *log = state;
    emu16_error error;
    int result = 0;
    if (log != NULL && status != EMU16_BAD_ARGUMENT) {
        emu16_add_run_to_sarif(log, session->machine, status);
        fflush(stdout); /* the path may be /dev/stdout */
        if (emu16_save_sarif(log, session->settings->sarif, &error) != EMU16_OK)
            result = cli_fail("%s", error.message);
    }
    emu16_free_sarif(log);
    return result;
}

const cli_tool cli_sarif_tool = {start, finish};

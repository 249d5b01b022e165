/* The options --profile, --callgrind and --coverage. */
#include "cli/cli.h"
#include "report/tally.h"

static int start_profile(const cli_session *session, void **state)
{
    const cli_settings *settings = session->settings;
    if (!settings->profile && settings->callgrind == NULL && settings->coverage == NULL)
        return 0;
    *state = tally_start(session->machine, settings->coverage != NULL);
    return *state != NULL ? 0 : cli_fail_with_last_error(session);
}

static int finish_profile(const cli_session *session, void *state, emu16_status status)
{
    const cli_settings *settings = session->settings;
    /* Standard output may be the program's, or a listing for another tool. */
    const bool is_stdout_ours =
        session->replay != NULL && !settings->addresses && !settings->fields;
    const bool is_wanted = state != NULL && status != EMU16_BAD_ARGUMENT;
    int result = 0;
    if (is_wanted && settings->profile) {
        fflush(stdout);
        fputc('\n', is_stdout_ours ? stdout : stderr);
        if (emu16_write_profile(state, cli_writer(is_stdout_ours ? stdout : stderr)) != EMU16_OK)
            result = cli_fail_with_last_error(session);
    }
    if (is_wanted && settings->callgrind != NULL &&
        emu16_save_callgrind(state, settings->callgrind) != EMU16_OK)
        result = cli_fail_with_last_error(session);
    if (is_wanted && settings->coverage != NULL &&
        emu16_save_coverage(state, settings->coverage) != EMU16_OK)
        result = cli_fail_with_last_error(session);
    emu16_free_profile(state);
    return result;
}

const cli_tool cli_profile_tool = {start_profile, finish_profile};

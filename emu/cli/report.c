/* The options --json and --html, and the command `report`. */
#include "cli/cli.h"

bool cli_wants_report(const cli_settings *settings)
{
    return settings->json != NULL || settings->html != NULL;
}

int cli_save_reports(const cli_settings *settings, emu16_report *const *reports, size_t count)
{
    const char *const paths[] = {
        [EMU16_REPORT_JSON] = settings->json, [EMU16_REPORT_HTML] = settings->html};
    int result = 0;
    fflush(stdout); /* a path may be /dev/stdout */
    for (emu16_report_format format = EMU16_REPORT_JSON; format <= EMU16_REPORT_HTML; format++) {
        emu16_error error;
        if (paths[format] != NULL &&
            emu16_save_reports(reports, count, format, paths[format], &error) != EMU16_OK)
            result = cli_fail("%s", error.message);
    }
    return result;
}

static int start_report(const cli_session *session, void **state)
{
    const cli_settings *settings = session->settings;
    if (!cli_wants_report(settings))
        return 0;
    const bool is_default_heap = session->replay != NULL && settings->machine.heap == NULL &&
                                 settings->machine.program == NULL;
    const emu16_report_options options = {.input = settings->operands[0],
                                          .heap = is_default_heap ? emu16_heap_at(0)->name
                                                                  : settings->machine.heap,
                                          .replay = session->replay,
                                          .source_root = settings->source_root};
    *state = emu16_start_report(session->machine, &options);
    return *state != NULL ? 0 : cli_fail_with_last_error(session);
}

static int finish_report(const cli_session *session, void *state, emu16_status status)
{
    emu16_report *report = state;
    int result = 0;
    if (report != NULL && status != EMU16_BAD_ARGUMENT) {
        emu16_end_report(report, status);
        result = cli_save_reports(session->settings, &report, 1);
    }
    emu16_free_report(report);
    return result;
}

const cli_tool cli_report_tool = {start_report, finish_report};

int cli_report(const cli_settings *settings)
{
    if (settings->html == NULL)
        return cli_fail("name the page to write with --html FILE");
    const char *path = cli_operand_path(settings);
    emu16_error error;
    return emu16_draw_report(path, settings->html, &error) == EMU16_OK
               ? 0
               : cli_fail("%s", error.message);
}

#include "cli/cli.h"

int cli_run(const cli_settings *settings)
{
    if (settings->gdb_port != 0)
        return cli_serve_gdb(settings, false);
    cli_session session;
    const int refusal = cli_open_program(&session, settings);
    if (refusal != 0)
        return refusal;
    const uint64_t before = emu16_get_counts(session.machine).instructions;
    const emu16_status status = cli_drive(&session);

    /* Loading a library has started it, which leaves nothing to run. */
    if (status != EMU16_BAD_ARGUMENT || emu16_get_counts(session.machine).instructions != before)
        return cli_close(&session, status);
    cli_close(&session, EMU16_OK);
    return cli_fail("%s is a library; run a program that uses it", settings->operands[0]);
}

#include "cli/cli.h"

int cli_run(const cli_settings *settings)
{
    if (settings->gdb_port != 0)
        return cli_serve_gdb(settings, false);
    cli_session session;
    const int refusal = cli_open_program(&session, settings);
    if (refusal != 0)
        return refusal;
    const emu16_status status = cli_drive(&session);
    if (status != EMU16_OK)
        return cli_close(&session, status);
    cli_close(&session, status);
    return cli_fail("%s is a library, with no program to run", settings->operands[0]);
}

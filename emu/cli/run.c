#include "cli/cli.h"

int cli_run(const cli_settings *settings)
{
    if (settings->gdb_port != 0)
        return cli_serve_gdb(settings, false);
    cli_session session;
    const int refusal = cli_open_program(&session, settings);
    return refusal != 0 ? refusal : cli_close(&session, cli_drive(&session));
}

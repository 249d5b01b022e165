#include "cli/cli.h"

const cli_tool *const cli_tools[] = {
    &cli_profile_tool,
    NULL,
};

#include "cli/cli.h"

const cli_tool *const cli_tools[] = {
    NULL,
};

#include "cli/cli.h"

const cli_tool *const cli_tools[] = {
    &cli_check_tool, &cli_profile_tool, &cli_report_tool, &cli_trace_tool, NULL,
};

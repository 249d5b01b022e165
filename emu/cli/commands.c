#include "cli/options.h"

const cli_command cli_commands[] = {
    {"run", CLI_RUN, cli_run, "PROGRAM [ARGUMENTS]", true,
     "Run a DOS or Win16 program or a batch file, with the current folder as drive C",
     "emu16 run --max-instructions 1e9 tests.exe -v"},
    {"replay", CLI_REPLAY, cli_replay, "TRACE", false,
     "Replay an allocation trace through a heap and show each segment",
     "emu16 replay --heap fast --target win16 lua.trace"},
    {"compare", CLI_COMPARE, cli_compare, "TRACE", false,
     "Replay a trace through every heap that can run it, and print one table",
     "emu16 compare --target dos lua.trace"},
    {"report", CLI_REPORT, cli_report, "JSON", false,
     "Draw the page for a report that --json has saved", "emu16 report --html lua.html lua.json"},
    {"debug", CLI_DEBUG, cli_debug, "PROGRAM [ARGUMENTS] | TRACE", true,
     "Step a program, or a heap through a trace, forwards and backwards",
     "emu16 debug --heap fast lua.trace"},
    {"generate", 0, cli_generate, "man|bash|zsh|fish", false,
     "Print the manual page or a shell's completion script", "source <(emu16 generate bash)"},
    {0}};

#include "cli/options.h"

#define FIELD(name) offsetof(cli_settings, name)

enum {
    PROGRAMS = CLI_RUN | CLI_DEBUG,
    HEAPS = CLI_REPLAY | CLI_DEBUG,
    MACHINES = CLI_RUN | CLI_REPLAY | CLI_COMPARE | CLI_DEBUG
};

const cli_option cli_options[] = {
    {"heap", "NAME", CLI_HEAP, FIELD(machine.heap), HEAPS, "the heap to use (fast)"},
    {"program", "FILE", CLI_FILE, FIELD(machine.program), HEAPS | CLI_COMPARE,
     "replay through this program's own malloc"},
    {"target", "dos|win16", CLI_CHOICE, FIELD(machine.target), HEAPS | CLI_COMPARE,
     "the system (dos, or what the heap needs)"},
    {"model", "s|m|c|l|h", CLI_LETTER, FIELD(machine.model), MACHINES,
     "the memory model (from the map or the heap, else l)"},
    {"addresses", NULL, CLI_FLAG, FIELD(addresses), CLI_REPLAY,
     "print only each operation and its address"},
    {"fields", NULL, CLI_FLAG, FIELD(fields), CLI_REPLAY,
     "print only each operation and all its recorded fields"},

    {"profile", NULL, CLI_FLAG, FIELD(profile), CLI_RUN | CLI_REPLAY,
     "show 8088 cycles by function and by instruction"},
    {"coverage", "FILE", CLI_OUTPUT, FIELD(coverage), CLI_RUN | CLI_REPLAY,
     "write line and function coverage in lcov's format"},
    {"html", "FILE", CLI_OUTPUT, FIELD(html), CLI_RUN | CLI_REPLAY | CLI_COMPARE,
     "write a page that shows the segments over time"},
    {"json", "FILE", CLI_OUTPUT, FIELD(json), CLI_RUN | CLI_REPLAY | CLI_COMPARE,
     "write the same data, and any findings, as JSON"},

    {"map", "FILE", CLI_FILE, FIELD(machine.map), MACHINES,
     "the linker's map (the one beside the program)"},
    {"drive", "FOLDER", CLI_FOLDER, FIELD(machine.drive), PROGRAMS,
     "the folder that is drive C (the current one)"},
    {"env", "NAME=VALUE", CLI_LIST, FIELD(machine.environment), PROGRAMS,
     "set a variable in the guest; may be repeated"},
    {"memory", "KIB", CLI_NUMBER, FIELD(machine.memory_kib), MACHINES,
     "DOS memory (640) or Win16's global heap (32768)"},
    {"selectors", "N", CLI_NUMBER, FIELD(machine.selectors), MACHINES,
     "Win16: how many selectors may be in use (all)"},
    {"standard-mode", NULL, CLI_FLAG, FIELD(machine.standard_mode), MACHINES,
     "Win16: standard instead of enhanced mode"},
    {"real-mode", NULL, CLI_FLAG, FIELD(machine.real_mode), MACHINES,
     "DOS: true real mode instead of virtual-8086 mode"},
    {"upper-memory", NULL, CLI_FLAG, FIELD(machine.upper_memory), MACHINES,
     "DOS: provide upper memory blocks"},
    {"real-clock", NULL, CLI_FLAG, FIELD(machine.real_clock), PROGRAMS,
     "the host's date and time instead of a fixed clock"},
    {"max-instructions", "N", CLI_COUNT, FIELD(machine.budget), CLI_RUN | CLI_REPLAY,
     "end with status 124 after N instructions"},
    {"input", "FILE", CLI_FILE, FIELD(input), CLI_DEBUG, "the guest's standard input"},
    {"gdb", "PORT", CLI_NUMBER, FIELD(gdb_port), CLI_RUN | CLI_REPLAY | CLI_DEBUG,
     "wait for gdb on this port of 127.0.0.1"},

    {"trace", "FILE", CLI_OUTPUT, FIELD(trace_file), CLI_RUN,
     "record the program's allocations as a trace"},
    {"allocator", "NAME=LIKE", CLI_LIST, FIELD(allocators), CLI_RUN,
     "NAME works like LIKE, as in xalloc=malloc; may be repeated"},
    {0}};

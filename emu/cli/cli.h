/*
 * What the commands share. A new option is a field of cli_settings and a line in options.c; a new
 * command is a line in commands.c; something that watches a run is a line in session.c.
 */
#ifndef EMU16_CLI_H
#define EMU16_CLI_H

#include <stdio.h>

#include "emu16/emu16.h"

enum {
    CLI_EXIT_FAULT = 123, /* the guest faulted or the checker found something */
    CLI_EXIT_BUDGET = 124,
    CLI_EXIT_FAILURE = 125, /* emu16 could not do the job */
    CLI_EXIT_SIGNAL = 128   /* plus its number */
};

#define CLI_EACH UINT64_MAX

/* How many operations of a trace run between looks at the progress line and at signals. */
#define CLI_SLICE_OPERATIONS 1024

/* The parsed command line. An option that was not given is 0 or NULL. */
typedef struct cli_settings {
    emu16_options machine;
    const char *const *operands; /* NULL-ended: the program and its arguments, or the trace */
    double timeout;              /* in seconds */
    bool addresses;
    bool fields;
    const char *input;
    uint32_t gdb_port;
    bool profile;
    const char *callgrind, *coverage, *json, *html, *sarif;
    const char *source_root;
    unsigned sort; /* a ranking_column */
    const char *trace_file;

    bool stop_at_finding, keep_layout, ignore_uninitialised;
    const char *suppressions, *dump;
    uint64_t fail_alloc; /* or CLI_EACH */
    emu16_request_level fail_level;
    bool hostile;
    const char *script;
    bool explore;
    bool is_debugged; /* no option: set by the debug command */
} cli_settings;

/* The commands. Each returns the exit status. */
int cli_run(const cli_settings *settings);
int cli_replay(const cli_settings *settings);
int cli_compare(const cli_settings *settings);
int cli_report(const cli_settings *settings);
int cli_generate(const cli_settings *settings);
int cli_debug(const cli_settings *settings);

/* What a command does instead when it is given --gdb. */
int cli_serve_gdb(const cli_settings *settings, bool is_trace);

/* Prints "emu16: <message>" on standard error, made safe for a terminal. */
void cli_say(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The same, as an expression whose value is the exit status for a job that could not be done. */
#define cli_fail(...) (cli_say(__VA_ARGS__), CLI_EXIT_FAILURE)
#define cli_fail_for_memory() cli_fail("the host is out of memory")

emu16_writer cli_writer(FILE *stream);

/* The standard streams, for the guest. */
emu16_console cli_console(void);

/* Whether what the guest shows on a terminal, and reads from one, is in code page 437. */
void cli_use_code_page(bool is_used);

/* These convert to and from UTF-8, if so. The second works in place, and returns the new size. */
void cli_write_to_terminal(const char *bytes, size_t size, FILE *terminal);
size_t cli_take_from_terminal(char *bytes, size_t size);

/* Call often. After a second it shows the text on one line, if standard error is a terminal. */
void cli_progress(const char *format, ...) __attribute__((format(printf, 1, 2)));
void cli_clear_progress(void);

/* "3 of 40 `things` tried". A log, which cannot rewrite one line, gets a line now and then. */
void cli_count_progress(size_t number, size_t total, const char *things);

/* Returns 0 if every output can be saved without loss, or else says why and gives a status. */
int cli_check_outputs(const cli_settings *settings);

/* On a monotonic clock. Safe in a signal handler. */
int64_t cli_milliseconds(void);

/* From now, unless `seconds` is 0. */
void cli_start_timeout(double seconds);

/*
 * Between these, a signal, a closed pipe or the timeout stops `machine`, which may be NULL, and
 * makes blocked system calls fail. Afterwards they are held off, so that reports can be written.
 */
void cli_begin_stoppable(emu16 *machine);
void cli_end_stoppable(void);

/* The first signal since cli_begin_stoppable, SIGALRM for the timeout, or 0. */
int cli_stop_cause(void);

/* For a run that has ended in this way, other than by its own exit or a signal. */
int cli_exit_status_for(emu16_status status);

/* Says why the run was stopped, and returns the exit status for that. */
int cli_explain_stop(const cli_settings *settings);

#define CLI_TOOL_COUNT 7

/* A machine, with the program that the operands name, or a replay of the trace that they name. */
typedef struct cli_session {
    const cli_settings *settings;
    emu16 *machine;
    emu16_trace *trace;          /* NULL for a program */
    emu16_replay *replay;        /* NULL for a program */
    void *tools[CLI_TOOL_COUNT]; /* each tool's state */
    size_t tool_count;           /* how many have started */
    size_t failed_trials;        /* of --fail-alloc each or --explore */
} cli_session;

/*
 * Both connect the guest to the standard streams and start the tools. They return 0, or print the
 * reason and return the exit status, with nothing left to close.
 */
int cli_open_program(cli_session *session, const cli_settings *settings);
int cli_open_replay(cli_session *session, const cli_settings *settings);

/* The file that the operand names; "-" is standard input. */
const char *cli_operand_path(const cli_settings *settings);

int cli_fail_with_last_error(const cli_session *session);

/* Says which operation of the trace is under way, if the session is a replay. */
void cli_say_operation(const cli_session *session);

double cli_per_operation(uint64_t amount, const emu16_replay_totals *totals);

/* Runs the program or the replay to its end, within --max-instructions. A signal stops it. */
emu16_status cli_drive(cli_session *session);

/*
 * Explains `status`, with which the run ended, finishes the tools and frees the session. Returns
 * the exit status: the guest's own after EMU16_EXITED.
 */
int cli_close(cli_session *session, emu16_status status);

/* An option that watches a run or reports on it. Both members are called in every session. */
typedef struct cli_tool {
    /* Returns 0 or, having said why, an exit status. */
    int (*start)(const cli_session *session, void **state);
    /* Called if `start` gave 0; frees `state`. A result other than 0 becomes the exit status. */
    int (*finish)(const cli_session *session, void *state, emu16_status status);
} cli_tool;

/* Says what a tool that cannot see the heap needs. Returns CLI_EXIT_FAILURE. */
int cli_fail_blind(const char *option, const char *cause);

/* True if any option needs the memory checker. */
bool cli_wants_checker(const cli_settings *settings);

/* With --fail-alloc each, runs the program that way and returns true. */
bool cli_sweep(cli_session *session, emu16_status *status);

/* The same for --explore. */
bool cli_explore(cli_session *session, emu16_status *status);

/* The innermost frame that has a source line, which is seldom in a library. */
emu16_label cli_name_site(const emu16_stack *stack);

extern const cli_tool cli_script_tool, cli_check_tool, cli_fail_alloc_tool, cli_profile_tool,
    cli_report_tool, cli_sarif_tool, cli_trace_tool;

/* The state that the tool's `start` has made. */
void *cli_state_of(const cli_session *session, const cli_tool *tool);

/* For --json and --html. The second returns 0 or, having said why, an exit status. */
bool cli_wants_report(const cli_settings *settings);
int cli_save_reports(const cli_settings *settings, emu16_report *const *reports, size_t count);

#endif

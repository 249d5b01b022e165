/* emu16 debug, and --gdb for the other commands. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "base/file.h"
#include "cli/cli.h"

static bool names_a_trace(const cli_settings *settings)
{
    const char *extension = strrchr(settings->operands[0], '.');
    return settings->machine.heap != NULL || settings->machine.program != NULL ||
           (extension != NULL &&
            (strcasecmp(extension, ".trace") == 0 || strcasecmp(extension, ".rec") == 0));
}

/*
 * The debugger reads its commands from the original standard input. The guest shares it if it is a
 * terminal, and otherwise gets --input or nothing, so that it cannot consume a script.
 */
static FILE *take_commands(const char *guest_input)
{
    FILE *commands = fdopen(dup(STDIN_FILENO), "r");
    if (commands == NULL || (guest_input == NULL && isatty(STDIN_FILENO)))
        return commands;
    const int input = open(guest_input != NULL ? guest_input : "/dev/null", O_RDONLY);
    if (input < 0) {
        fclose(commands);
        return NULL;
    }
    dup2(input, STDIN_FILENO);
    close(input);
    return commands;
}

static int prompt(cli_session *session, emu16_debugger *d, FILE *commands)
{
    const emu16_status status = emu16_debug_prompt(d, commands, stdout);
    emu16_destroy_debugger(d);
    const int closed = cli_close(session, status == EMU16_BAD_ARGUMENT ? EMU16_OK : status);
    return status == EMU16_BAD_ARGUMENT ? CLI_EXIT_FAILURE : closed;
}

/* When gdb detaches, the guest runs on to its end. */
static int serve_gdb(cli_session *session, emu16_debugger *d, uint16_t port)
{
    cli_begin_stoppable(session->machine);
    emu16_status status = emu16_debug_serve_gdb(d, port, cli_writer(stderr));
    if (status == EMU16_OK)
        status = emu16_debug_go_to(d, UINT64_MAX).status;
    cli_end_stoppable();
    emu16_destroy_debugger(d);
    return cli_close(session, status);
}

static int open_dump(cli_session *session, const cli_settings *settings)
{
    if (settings->operands[1] != NULL)
        return cli_fail("%s is a dump, which takes no arguments", settings->operands[0]);
    emu16_error error;
    *session = (cli_session){.settings = settings,
                             .machine = emu16_open_dump(settings->operands[0], &error)};
    if (session->machine == NULL)
        return cli_fail("%s", error.message);
    const char *note = emu16_dump_note(session->machine);
    printf("%s%s", note, *note != '\0' && note[strlen(note) - 1] != '\n' ? "\n" : "");
    return 0;
}

static int debug(const cli_settings *given, bool is_trace, FILE *commands)
{
    cli_settings settings = *given;
    settings.is_debugged = true;
    cli_session session = {0};
    const int refusal = file_is_kind(settings.operands[0], FILE_DUMP)
                            ? open_dump(&session, &settings)
                        : is_trace ? cli_open_replay(&session, &settings)
                                   : cli_open_program(&session, &settings);
    if (refusal != 0)
        return refusal;
    emu16_debugger *d = emu16_create_debugger(session.machine, session.replay);
    if (d == NULL)
        return cli_close(&session, emu16_last_error(session.machine)->code);
    return commands != NULL ? prompt(&session, d, commands)
                            : serve_gdb(&session, d, (uint16_t)settings.gdb_port);
}

int cli_serve_gdb(const cli_settings *settings, bool is_trace)
{
    if (settings->gdb_port > UINT16_MAX)
        return cli_fail("--gdb takes a port from 1 to %u", UINT16_MAX);
    return debug(settings, is_trace, NULL);
}

int cli_debug(const cli_settings *settings)
{
    const bool is_trace = names_a_trace(settings);
    if (is_trace && settings->operands[1] != NULL)
        return cli_fail("\"%s\" is one operand too many; options come before the trace",
                        settings->operands[1]);
    if (settings->gdb_port != 0)
        return cli_serve_gdb(settings, is_trace);
    FILE *commands = take_commands(settings->input);
    if (commands == NULL)
        return cli_fail("cannot open %s: %s",
                        settings->input != NULL ? settings->input : "standard input",
                        strerror(errno));
    const int status = debug(settings, is_trace, commands);
    fclose(commands);
    return status;
}

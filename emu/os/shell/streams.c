/* What the shell writes and reads on its standard streams, and the commands that do no more. */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "os/services/clock.h"
#include "os/shell/internal.h"

#define PLACE_SIZE (DOS_PATH_SIZE + 16U)

static void write_stream(shell *sh, uint16_t stream, const char *bytes, size_t size)
{
    dos_open_file *file = handle_file(sh->dos, stream);
    if (file != NULL && file_write_bytes(sh->dos, file, bytes, (uint32_t)size).size != size)
        sh->level->has_failed = true;
}

void shell_write(shell *sh, const char *bytes, size_t size)
{
    write_stream(sh, 1, bytes, size);
}

void shell_print(shell *sh, const char *format, ...)
{
    char text[DOS_ENVIRONMENT_LIMIT];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    shell_write(sh, text, strlen(text));
}

static void name_place(shell *sh, char place[PLACE_SIZE])
{
    const shell_frame *batch = frame_batch(sh);
    place[0] = '\0';
    if (batch != NULL)
        (void)snprintf(place, PLACE_SIZE, "%s:%u: ", batch->path, batch->line_number);
}

void shell_complain(shell *sh, const char *problem, const char *subject)
{
    char place[PLACE_SIZE];
    char text[2 * DOS_TEXT_SIZE];
    name_place(sh, place);
    (void)snprintf(text, sizeof text, "%s%.80s: %.260s", place, problem, subject);
    for (char *at = text; *at != '\0'; at++)
        *at = (char)((unsigned char)*at < ' ' ? '?' : *at);
    write_stream(sh, 2, text, strlen(text));
    write_stream(sh, 2, "\r\n", 2);
    sh->level->has_failed = true;
}

void shell_complain_of(shell *sh, dos_error error, const char *subject)
{
    static const char *const problems[] = {[DOS_FILE_NOT_FOUND] = "File not found",
                                           [DOS_PATH_NOT_FOUND] = "Path not found",
                                           [DOS_TOO_MANY_FILES] = "Too many open files",
                                           [DOS_ARENA_DAMAGED] = "Memory allocation error",
                                           [DOS_NO_MEMORY] = "Too big to fit in memory",
                                           [DOS_BAD_FORMAT] = "Error in EXE file",
                                           [DOS_BAD_DRIVE] = "Invalid drive specification",
                                           [DOS_CURRENT_FOLDER] =
                                               "Attempt to remove current directory"};
    const char *problem = (size_t)error < COUNT_OF(problems) ? problems[error] : NULL;
    shell_complain(sh, problem != NULL ? problem : "Access denied", subject);
}

void shell_refuse(shell *sh, const char *format, ...)
{
    char place[PLACE_SIZE];
    emu16_error cause;
    va_list arguments;
    va_start(arguments, format);
    error_set_list(&cause, EMU16_BAD_FILE, format, arguments);
    va_end(arguments);
    name_place(sh, place);
    if (sh->dos->status == EMU16_OK)
        sh->dos->status = machine_fail(sh->dos->m, EMU16_BAD_FILE, "%s%s", place, cause.message);
}

void shell_prompt(shell *sh)
{
    static const char letters[] = "GLBQ$";
    static const char signs[] = "><|=$";
    const char *prompt = environment_get(sh, "PROMPT", strlen("PROMPT"));
    char shown[DOS_PATH_SIZE];
    path_show_current(sh->dos, sh->dos->state->drive, shown);
    shell_print(sh, "\r\n");
    for (const char *at = prompt != NULL ? prompt : "$P$G"; *at != '\0'; at++) {
        if (*at != '$' || at[1] == '\0') {
            shell_write(sh, at, 1);
            continue;
        }
        const char letter = name_upper(*++at);
        if (strchr(letters, letter) != NULL)
            shell_write(sh, &signs[strchr(letters, letter) - letters], 1);
        else if (letter == 'P' || letter == 'N')
            shell_write(sh, shown, letter == 'P' ? strlen(shown) : 1);
        else if (letter == '_')
            shell_print(sh, "\r\n");
    }
}

bool shell_read_line(shell *sh, char line[SHELL_LINE_SIZE])
{
    dos_open_file *file = handle_file(sh->dos, 0);
    size_t length = 0;
    char byte = 0;
    while (byte != '\n' && file != NULL && file_read_bytes(sh->dos, file, &byte, 1).size == 1 &&
           byte != CTRL_Z) {
        if (length + 1 == SHELL_LINE_SIZE) {
            shell_refuse(sh, "a line of input is longer than the limit of %u characters",
                         SHELL_LINE_SIZE - 1);
            return false;
        }
        if (byte != '\r' && byte != '\n')
            line[length++] = byte;
    }
    line[length] = '\0';
    /* A terminal has shown what was typed already. */
    if (file != NULL && file->kind != FILE_CON && !sh->level->is_silent)
        shell_print(sh, "%s\r\n", line);
    return byte == '\n' || length > 0;
}

/* ---- Commands ---- */

static bool is_only(char *text, const char *word)
{
    return word_accept(&text, word) && text[strspn(text, BLANKS)] == '\0';
}

static void run_echo(shell *sh, char *rest)
{
    const bool is_plain = strchr(BLANKS, *rest) != NULL;
    if (is_plain && rest[strspn(rest, BLANKS)] == '\0')
        shell_print(sh, "ECHO is %s\r\n", sh->level->is_silent ? "off" : "on");
    else if (is_plain && (is_only(rest, "ON") || is_only(rest, "OFF")))
        sh->level->is_silent = is_only(rest, "OFF");
    else
        shell_print(sh, "%s\r\n", rest + 1);
}

/* Only a person at a terminal is waited for. Other input is left for the programs. */
static void run_pause(shell *sh, char *rest) // NOLINT(readability-non-const-parameter)
{
    (void)rest;
    const dos_open_file *input = handle_file(sh->dos, 0);
    char line[SHELL_LINE_SIZE];
    shell_print(sh, "Press any key to continue . . .\r\n");
    if (input != NULL && input->kind == FILE_CON && !sh->dos->redirected[0])
        (void)shell_read_line(sh, line);
}

static void run_version(shell *sh, char *rest) // NOLINT(readability-non-const-parameter)
{
    (void)rest;
    shell_print(sh, "\r\nemu16 DOS Version %u.%02u\r\n", sh->dos->version / 100U,
                sh->dos->version % 100U);
}

static void show_clock(shell *sh, char *rest, bool is_date)
{
    char text[64];
    const struct tm now = clock_calendar(sh->dos);
    if (!is_only(rest, "/T") && rest[strspn(rest, BLANKS)] != '\0')
        shell_refuse(sh, "DATE and TIME only show the clock, and cannot set it");
    else
        shell_write(sh, text,
                    is_date ? strftime(text, sizeof text, "Current date is %m-%d-%Y\r\n", &now)
                            : strftime(text, sizeof text, "Current time is %H:%M:%S\r\n", &now));
}

static void run_date(shell *sh, char *rest)
{
    show_clock(sh, rest, true);
}

static void run_time(shell *sh, char *rest)
{
    show_clock(sh, rest, false);
}

static void do_nothing(shell *sh, char *rest) // NOLINT(readability-non-const-parameter)
{
    (void)sh;
    (void)rest;
}

const shell_command text_commands[] = {{"ECHO", run_echo},
                                       {"PAUSE", run_pause},
                                       {"VER", run_version},
                                       {"DATE", run_date},
                                       {"TIME", run_time},
                                       {"REM", do_nothing},
                                       {"CLS", do_nothing},
                                       {"BREAK", do_nothing},
                                       {"VERIFY", do_nothing},
                                       {"TITLE", do_nothing},
                                       {0}};

/* Messages, the progress line and the guest's console, which share the standard streams. */
#include <stdarg.h>
#include <unistd.h>

#include "base/error.h"
#include "cli/cli.h"

#define LOG_PROGRESS_MILLISECONDS 5000
#define QUIET_MILLISECONDS 1000
#define REFRESH_MILLISECONDS 100

static struct {
    bool is_shown;
    bool is_mid_line; /* the guest has left the cursor after some text of its own */
    int64_t due;      /* 0 until the next call starts the wait */
} progress;

void cli_clear_progress(void)
{
    if (progress.is_shown)
        fputs("\r\x1B[K", stderr);
    progress.is_shown = false;
}

void cli_progress(const char *format, ...)
{
    const int64_t now = cli_milliseconds();
    if (progress.due == 0)
        progress.due = now + QUIET_MILLISECONDS;
    if (now < progress.due || progress.is_mid_line)
        return;
    progress.due = now + REFRESH_MILLISECONDS;
    if (tcgetpgrp(STDERR_FILENO) != getpgrp())
        return;

    emu16_error line;
    va_list arguments;
    va_start(arguments, format);
    error_set_list(&line, EMU16_OK, format, arguments);
    va_end(arguments);
    fprintf(stderr, "\remu16: %.70s\x1B[K", line.message);
    progress.is_shown = true;
}

void cli_say(const char *format, ...)
{
    emu16_error error;
    va_list arguments;
    va_start(arguments, format);
    error_set_list(&error, EMU16_OK, format, arguments);
    va_end(arguments);
    fflush(stdout);
    cli_clear_progress();
    fprintf(stderr, "%semu16: %s\n", progress.is_mid_line ? "\n" : "", error.message);
    progress.is_mid_line = false;
}

static void write_stream(void *context, const char *bytes, size_t size)
{
    cli_clear_progress();
    fwrite(bytes, 1, size, context);
}

emu16_writer cli_writer(FILE *stream)
{
    return (emu16_writer){write_stream, stream};
}

static void write_console(void *context, int stream, const char *bytes, size_t size)
{
    const bool *is_terminal = context;
    if (is_terminal[stream] && size > 0) {
        cli_clear_progress();
        progress.due = 0;
        progress.is_mid_line = bytes[size - 1] != '\n';
    }
    FILE *out = stream == STDERR_FILENO ? stderr : stdout;
    if (is_terminal[stream])
        cli_write_to_terminal(bytes, size, out);
    else
        fwrite(bytes, 1, size, out);
    fflush(out);
}

/* Unbuffered, so that input which the guest does not ask for is left for the next program. */
static size_t read_console(void *context, char *bytes, size_t size)
{
    const bool *is_terminal = context;
    if (is_terminal[STDIN_FILENO]) {
        cli_clear_progress();
        progress.due = 0;
    }
    const ssize_t count = cli_stop_cause() == 0 ? read(STDIN_FILENO, bytes, size) : 0;
    if (count <= 0)
        return 0;
    return is_terminal[STDIN_FILENO] ? cli_take_from_terminal(bytes, (size_t)count) : (size_t)count;
}

emu16_console cli_console(void)
{
    static bool is_terminal[3];
    emu16_console console = {read_console, write_console, is_terminal, {0}};
    for (int stream = 0; stream < 3; stream++) {
        is_terminal[stream] = isatty(stream);
        console.redirected[stream] = !is_terminal[stream];
    }
    return console;
}

void cli_count_progress(size_t number, size_t total, const char *things)
{
    static int64_t due; /* of a log's next line */
    const int64_t now = cli_milliseconds();
    if (isatty(STDERR_FILENO)) {
        cli_progress("%zu of %zu %s tried", number, total, things);
    } else if (now >= due) {
        if (due != 0)
            cli_say("%zu of %zu %s tried", number, total, things);
        due = now + LOG_PROGRESS_MILLISECONDS;
    }
}

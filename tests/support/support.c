#include "support/support.h"

#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    STATUS_SKIPPED = 77,
    STATUS_NOT_RUN = 127,
    STATUS_SIGNALLED = 128,
    OPEN_FOLDERS = 16
};

typedef struct kept_text {
    struct kept_text *next;
    char *text;
} kept_text;

static kept_text *kept;
static const char *scratch;

/* Keeps `text` reachable, so that tests need not free it and the leak checker stays quiet. */
static char *keep(char *text)
{
    kept_text *entry = malloc(sizeof *entry);

    if (entry == NULL)
        abort();
    entry->next = kept;
    entry->text = text;
    kept = entry;
    return text;
}

const char *formatted(const char *format, ...)
{
    char *text = NULL;
    va_list arguments;

    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    assert_true(length >= 0);
    return keep(text);
}

const void *kept_copy(const void *bytes, size_t size)
{
    char *copy = keep(malloc(size));

    assert_non_null(copy);
    return memcpy(copy, bytes, size);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status;
    (void)kind;
    (void)walk;
    return remove(path);
}

static void remove_scratch(void)
{
    if (scratch != NULL)
        nftw(scratch, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
}

static void report_skip(int status, void *unused)
{
    (void)unused;
    if (status == 0) {
        remove_scratch();
        fflush(NULL);
        _exit(STATUS_SKIPPED);
    }
}

void skip_because(const char *reason)
{
    print_message("Skipped: %s\n", reason);
    on_exit(report_skip, NULL);
    skip();
}

const char *image_path(const char *file_name)
{
    const char *path = formatted("%s/%s", IMAGES_DIR, file_name);

    if (access(path, R_OK) != 0)
        fail_msg("%s has not been built", path);
    return path;
}

const char *stock_image_path(const char *file_name)
{
    if (!HAVE_WATCOM)
        skip_because(formatted("%s needs Open Watcom's C library", file_name));
    return image_path(file_name);
}

const char *scratch_folder(void)
{
    if (scratch == NULL) {
        scratch = mkdtemp(keep(strdup(BUILD_DIR "/tests/scratch-XXXXXX")));
        assert_non_null(scratch);
        atexit(remove_scratch);
    }
    return scratch;
}

const char *scratch_path(const char *file_name)
{
    return formatted("%s/%s", scratch_folder(), file_name);
}

const char *scratch_file(const char *file_name, const void *bytes, size_t size)
{
    const char *path = scratch_path(file_name);
    emu16_error error;

    if (file_replace(path, bytes, size, &error) != EMU16_OK)
        fail_msg("%s", error.message);
    return path;
}

const char *scratch_text(const char *file_name, const char *text)
{
    return scratch_file(file_name, text, strlen(text));
}

const char *scratch_copy(const char *file_name, const char *path)
{
    size_t size = 0;
    const char *bytes = file_contents(path, &size);
    return scratch_file(file_name, bytes, size);
}

const char *file_contents(const char *path, size_t *size)
{
    char *bytes = NULL;
    size_t ignored = 0;
    emu16_error error;

    if (file_read(path, INT32_MAX, &bytes, size != NULL ? size : &ignored, &error) != EMU16_OK)
        fail_msg("%s", error.message);
    return keep(bytes);
}

unsigned line_with(const char *path, const char *text)
{
    const char *source = file_contents(path, NULL);
    const char *found = strstr(source, text);
    assert_non_null(found);
    unsigned line = 1;
    for (; source < found; source++)
        line += *source == '\n';
    return line;
}

emu16 *make_machine(const emu16_options *options)
{
    emu16_error error;
    emu16 *m = emu16_create(options, &error);
    if (m == NULL)
        fail_msg("%s", error.message);
    return m;
}

const char *take_text(text_buffer *buffer)
{
    const char *text = formatted("%s", buffer->bytes != NULL ? buffer->bytes : "");
    free(buffer->bytes);
    *buffer = (text_buffer){0};
    return text;
}

bool refuse_all(void *context, const char *service, uint32_t bytes)
{
    (void)context, (void)service, (void)bytes;
    return false;
}

uint32_t next_random(uint32_t *seed)
{
    *seed = *seed * 1664525U + 1013904223U;
    return *seed;
}

uint32_t random_below(uint32_t *seed, uint32_t limit)
{
    return (next_random(seed) >> 8) % limit;
}

/* The read end of a pipe that already holds all of `input`. */
static int pipe_holding(const char *input)
{
    int ends[2];
    size_t size = strlen(input);

    assert_int_equal(pipe2(ends, O_CLOEXEC), 0);
    assert_true(fcntl(ends[1], F_SETPIPE_SZ, (int)size + 1) > 0);
    assert_int_equal(write(ends[1], input, size), size);
    close(ends[1]);
    return ends[0];
}

static const char *take_output(FILE *file, size_t *size)
{
    const char *text = file_contents(formatted("/dev/fd/%d", fileno(file)), size);

    fclose(file);
    return text;
}

command_result run_command(const char *input, const char *const *arguments)
{
    const char *folder = scratch_folder();
    int in = pipe_holding(input != NULL ? input : "");
    FILE *out = tmpfile();
    FILE *err = tmpfile();
    int status = 0;

    assert_non_null(out);
    assert_non_null(err);
    pid_t child = fork();
    if (child == 0) {
        dup2(in, STDIN_FILENO);
        dup2(fileno(out), STDOUT_FILENO);
        dup2(fileno(err), STDERR_FILENO);
        if (chdir(folder) == 0)
            execvp(arguments[0], (char *const *)arguments);
        dprintf(STDERR_FILENO, "cannot run %s: %s\n", arguments[0], strerror(errno));
        _exit(STATUS_NOT_RUN);
    }
    close(in);
    assert_true(child > 0);
    assert_int_equal(waitpid(child, &status, 0), child);

    command_result result = {
        .status = WIFEXITED(status) ? WEXITSTATUS(status) : STATUS_SIGNALLED + WTERMSIG(status),
    };
    result.out = take_output(out, &result.out_size);
    result.err = take_output(err, NULL);
    return result;
}

void assert_contains_at(const char *text, const char *part, const char *file, int line)
{
    if (strstr(text, part) == NULL)
        fail_msg("%s:%d: \"%s\" is not in:\n%s", file, line, part, text);
}

void assert_command_refused_at(command_result result, const char *cause, const char *file, int line)
{
    assert_contains_at(result.err, cause, file, line);
    if (result.status != 125)
        fail_msg("%s:%d: the status is %d, not 125", file, line, result.status);
}

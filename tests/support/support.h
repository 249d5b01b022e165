/*
 * What every test needs, cmocka included. The build defines these string literals: SOURCE_DIR,
 * BUILD_DIR, FIXTURES_DIR, IMAGES_DIR, EMU16_COMMAND, CMAKE_COMMAND and CMAKE_GENERATOR; and
 * HAVE_WATCOM, as 0 or 1.
 * A helper that cannot do its job fails the test. What it returns lasts until the process ends.
 */
#ifndef TESTS_SUPPORT_H
#define TESTS_SUPPORT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/array.h"
#include "base/text.h"
#include "emu16/emu16.h"

/* The path of a guest image or its map, such as image_path("faults-dos-s.exe"). */
const char *image_path(const char *file_name);

/* The same for an image that needs Open Watcom's C library. Skips the test where that is absent. */
const char *stock_image_path(const char *file_name);

/* Either of those two. */
typedef const char *path_finder(const char *file_name);

/* Ends the test as skipped. Unless another test fails, ctest reports the program as skipped. */
void skip_because(const char *reason);

const char *formatted(const char *format, ...) __attribute__((format(printf, 1, 2)));

const void *kept_copy(const void *bytes, size_t size);

/* A folder of this process's own, removed when it ends. */
const char *scratch_folder(void);
const char *scratch_path(const char *file_name);

/* Writes a file in the scratch folder and returns its path. */
const char *scratch_file(const char *file_name, const void *bytes, size_t size);
const char *scratch_text(const char *file_name, const char *text);
const char *scratch_copy(const char *file_name, const char *path);

/* A whole file, with a NUL added. `size` may be NULL. */
const char *file_contents(const char *path, size_t *size);

/* The number of the first line of the file that contains `text`. */
unsigned line_with(const char *path, const char *text);

/* Empties the buffer, and gives its text. */
const char *take_text(text_buffer *buffer);

emu16 *make_machine(const emu16_options *options);

/* A memory gate. */
bool refuse_all(void *context, const char *service, uint32_t bytes);

/* The same on every host, so that a seed repeats a failure. The low bits of the first are poor. */
uint32_t next_random(uint32_t *seed);
uint32_t random_below(uint32_t *seed, uint32_t limit);

typedef struct command_result {
    int status; /* the exit status, or 128 plus the signal */
    const char *out;
    size_t out_size;
    const char *err;
} command_result;

/* Runs a NULL-ended argument list in the scratch folder, with `input` (or none) on a pipe. */
command_result run_command(const char *input, const char *const *arguments);

#define run_tool(...) run_command(NULL, (const char *const[]){__VA_ARGS__, NULL})
#define run_emu16(...) run_emu16_with_input(NULL, __VA_ARGS__)
#define run_emu16_with_input(input, ...)                                                           \
    run_command(input, (const char *const[]){EMU16_COMMAND, __VA_ARGS__, NULL})

#define assert_contains(text, part) assert_contains_at(text, part, __FILE__, __LINE__)
void assert_contains_at(const char *text, const char *part, const char *file, int line);

/* The command ended with status 125, and its standard error names the cause. */
#define assert_command_refused(result, cause)                                                      \
    assert_command_refused_at(result, cause, __FILE__, __LINE__)
void assert_command_refused_at(command_result result, const char *cause, const char *file,
                               int line);

#endif

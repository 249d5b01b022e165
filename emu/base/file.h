/* Whole files in and out. */
#ifndef EMU16_FILE_H
#define EMU16_FILE_H

#include "emu16/base.h"

/*
 * Reads a file or a pipe into `*bytes`, which the caller frees, and adds a NUL. Gives
 * EMU16_NOT_FOUND, or EMU16_BAD_FILE past `limit` bytes, or EMU16_HOST_ERROR.
 */
emu16_status file_read(const char *path, size_t limit, char **bytes, size_t *size,
                       emu16_error *error);

/*
 * The path of the ordinary file that `path` names if letter case is ignored and a backslash is a
 * slash. The caller frees it. NULL if there is none.
 */
char *file_find_in_any_case(const char *path);

/* Writes beside `path` and renames, so a failure leaves the old file whole. */
emu16_status file_replace(const char *path, const void *bytes, size_t size, emu16_error *error);

/* What emu16 writes. Each is known by how it begins. */
typedef enum file_kind {
    FILE_JSON,
    FILE_HTML,
    FILE_TRACE,
    FILE_DUMP,
    FILE_COVERAGE,
    FILE_CALLGRIND,
    FILE_SARIF
} file_kind;

/* True if the file begins as that kind does. A pipe is not read. */
bool file_is_kind(const char *path, file_kind kind);

/* True for a terminal, a pipe, /dev/null and the like, and for /dev/stdout wherever it leads. */
bool file_is_stream(const char *path);

/*
 * Whether writing an output there loses nothing: the path is free, a stream, an empty file or an
 * earlier output of the same kind. Otherwise gives EMU16_HOST_ERROR.
 */
emu16_status file_check_output(const char *path, file_kind kind, emu16_error *error);

/* file_replace, if file_check_output allows it. Every report is saved with this. */
emu16_status file_save_output(const char *path, file_kind kind, const void *bytes, size_t size,
                              emu16_error *error);

#endif

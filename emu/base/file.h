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

/* Writes beside `path` and renames, so a failure leaves the old file whole. */
emu16_status file_replace(const char *path, const void *bytes, size_t size, emu16_error *error);

#endif

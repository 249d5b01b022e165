#ifndef EMU16_ERROR_H
#define EMU16_ERROR_H

#include <stdarg.h>

#include "emu16/base.h"

/* Fills `error` (which may be NULL) and returns `code`. The message is made safe to print. */
emu16_status error_set(emu16_error *error, emu16_status code, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
emu16_status error_set_list(emu16_error *error, emu16_status code, const char *format,
                            va_list arguments) __attribute__((format(printf, 3, 0)));

/* The same, as "<file>:<line>: <message>". Line 0 stands for no place in the file. */
emu16_status error_at(emu16_error *error, emu16_status code, const char *file, size_t line,
                      const char *format, ...) __attribute__((format(printf, 5, 6)));

emu16_status error_no_memory(emu16_error *error);

#endif

/* USER's wsprintf and wvsprintf. */
#ifndef EMU16_FORMAT_H
#define EMU16_FORMAT_H

#include "os/win16/calls.h"

/* Writes a NUL-ended string and returns its length. The values are read from `values` on. */
uint32_t format_string(kernel_call *call, emu16_far to, emu16_far format, emu16_far values);

#endif

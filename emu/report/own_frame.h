/* Finding the user's own function in a backtrace, under the library's. */
#ifndef EMU16_OWN_FRAME_H
#define EMU16_OWN_FRAME_H

#include "emu16/check.h"

/*
 * The innermost frame, from `skipped` on, that has a source line; without lines, the innermost that
 * is not the C library's; failing that, `skipped` itself. It is 0 if the stack is too short.
 */
size_t own_frame_index(const emu16_stack *stack, size_t skipped);

/* 1 if the stack starts on entry to a function, such as free, and so blames the caller; else 0. */
size_t own_frame_skipped_in(const emu16_stack *stack);

/* The same for where a finding happened, which may be a function's first instruction. */
size_t own_frame_skipped(const emu16_finding *finding);

#endif

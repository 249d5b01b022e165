/* Huge pointers and strings in the guest. */
#ifndef EMU16_POINTERS_H
#define EMU16_POINTERS_H

#include "os/win16/calls.h"

static inline emu16_far huge_add(emu16_far pointer, uint32_t bytes)
{
    uint32_t offset = emu16_offset_of(pointer) + bytes;
    return emu16_make_far(selector_after(emu16_segment_of(pointer), offset / SEGMENT_SIZE),
                          (uint16_t)offset);
}

/* How much of a range lies in its first tile. */
static inline uint32_t huge_piece(emu16_far pointer, uint32_t size)
{
    return smaller(size, SEGMENT_SIZE - emu16_offset_of(pointer));
}

/* Reads a string without copying it. NULL, with the call ended, if it runs out of its segment. */
const char *call_string(kernel_call *call, emu16_far pointer);

/* The same for at most `most` bytes, which need not end with a NUL. */
const char *call_string_part(kernel_call *call, emu16_far pointer, uint32_t most, uint32_t *length);

/* ---- format.c ---- */

/* Writes a NUL-ended string and returns its length. The values are read from `values` on. */
uint32_t format_string(kernel_call *call, emu16_far to, emu16_far format, emu16_far values);

#endif

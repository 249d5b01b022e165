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

/* Reads bytes that the service has no use for, so that a bad buffer is noticed. */
bool call_reads(kernel_call *call, emu16_far pointer, uint32_t size);

/* These go on from one 64 KiB tile to the next. `to` may be NULL; a NULL `from` gives zeros. */
bool call_read_huge(kernel_call *call, emu16_far from, void *to, uint32_t size);
bool call_write_huge(kernel_call *call, emu16_far to, const void *from, uint32_t size);

bool call_copy_huge(kernel_call *call, emu16_far to, emu16_far from, uint32_t size);

/* Writes as much as fits in a buffer, and a NUL. Returns the length without the NUL. */
uint32_t call_give_bytes(kernel_call *call, emu16_far to, int capacity, const char *bytes,
                         size_t size);
uint32_t call_give_text(kernel_call *call, emu16_far to, int capacity, const char *text);

#endif

/* The lengths of the 286's ordinary instructions. Capstone takes fifty times as long. */
#ifndef EMU16_LENGTH_H
#define EMU16_LENGTH_H

#include <stddef.h>
#include <stdint.h>

/* 0 for a rare or invalid instruction, and for one that needs more than `available` bytes. */
unsigned length_of_common(const uint8_t *bytes, size_t available);

#endif

/* KERNEL's exports that are numbers, not functions. */
#ifndef EMU16_CONSTANTS_H
#define EMU16_CONSTANTS_H

#include "os/win16/kernel.h"

uint16_t windows_flags(const kernel *k);

/*
 * By name, or if that is NULL by ordinal. `*address` gets the value in both halves, or 0 if there
 * is no such constant. A selector for a fixed address is made on first use, which can fail.
 */
emu16_status constant_resolve(kernel *k, const char *name, uint16_t ordinal, emu16_far *address);

#endif

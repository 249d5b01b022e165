/* Atoms: numbers that stand for strings. Those below FIRST_STRING_ATOM stand for "#number". */
#ifndef EMU16_WIN16_ATOMS_H
#define EMU16_WIN16_ATOMS_H

#include "os/win16/kernel.h"

#define FIRST_STRING_ATOM 0xC000U

/* The string of a global atom, good until the next is added; or NULL. */
const char *atom_name(const kernel *k, uint16_t number);

#endif

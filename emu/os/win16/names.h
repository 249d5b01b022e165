/* Symbols that are in no map file: the modules' exports, and the stubs. */
#ifndef EMU16_WIN16_NAMES_H
#define EMU16_WIN16_NAMES_H

#include "machine/machine.h"

/* `name` is in any case, and may be MODULE!name or MODULE!ordinal. */
bool names_find(emu16 *m, const char *name, emu16_symbol *symbol);
bool names_at(emu16 *m, emu16_far address, emu16_symbol *symbol);

#endif

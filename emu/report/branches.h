#ifndef EMU16_BRANCHES_H
#define EMU16_BRANCHES_H

#include "emu16/base.h"

/*
 * Visits each conditional jump that can be reached from the start of a source line, in all loaded
 * modules. False if `visit` returns false or the host is out of memory.
 */
bool branches_find(emu16 *m, bool (*visit)(void *context, emu16_far branch), void *context);

#endif

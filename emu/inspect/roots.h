/* Finding a heap's variables when an EXE and its DLLs may each have their own copy of the heap. */
#ifndef EMU16_ROOTS_H
#define EMU16_ROOTS_H

#include "inspect/walker.h"

#define ROOTS_MAX 4

/* `roots` holds the variables' addresses, in the order of their names. */
typedef emu16_status roots_walker(emu16 *m, walk *w, const emu16_far *roots);

/*
 * Calls `run` for each module that has all of `names`, a NULL-ended list, until a call gives
 * something other than EMU16_OK. EMU16_STOPPED from it means that the visitor has had enough.
 */
emu16_status roots_walk_each(emu16 *m, walk *w, const char *const *names, roots_walker *run);

#endif

/* One walker per heap format. A walker knows a layout, never an algorithm. */
#ifndef EMU16_WALKER_H
#define EMU16_WALKER_H

#include "machine/machine.h"

typedef struct walk walk;

/*
 * Finds the heap's roots by their symbols and reports each block, in address order within a
 * segment. A machine without this heap gives EMU16_OK and no blocks. Memory is untrusted: read it
 * with machine_view, bound every loop, and check all that the format lets one check.
 */
typedef emu16_status walker(emu16 *m, walk *w);

#define WALKER(name, function) walker function;
#include "inspect/walker_list.h"
#undef WALKER

/* Reports one block. False means that the visitor has had enough: return EMU16_OK. */
bool walk_block(walk *w, emu16_far pointer, uint32_t size, uint32_t overhead, bool used);

/* Returns EMU16_DAMAGED, with "the <name> heap is damaged at <where>: <what>" as the error. */
emu16_status walk_damage(walk *w, emu16_far where, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

#endif

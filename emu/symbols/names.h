/* From the names that linkers see to the names in the source. */
#ifndef EMU16_SYMBOL_NAMES_H
#define EMU16_SYMBOL_NAMES_H

#include "symbols/table.h"

#define NAME_SIZE_LIMIT 256

/* What the spelling of a linker's name implies. */
emu16_convention names_convention_of(const char *link_name);

/* True for the numbers that run-time libraries publish as if they were addresses. */
bool names_is_linker_constant(const char *link_name);

/*
 * Completes a symbol. One with no `name` yet is the linker's, and gets its name and convention from
 * `link_name`. The compiler's may still be a C++ name in code. False if the host is out of memory.
 */
bool names_interpret(symbol_table *table, symbol_entry *symbol, bool is_watcom);

/*
 * Gives "Doc::Parse" for that C++ function or variable as Open Watcom, Borland, Zortech or
 * Microsoft encodes it, or as a linker has spelt it out with its parameters. False for other names.
 */
bool names_from_cxx(const char *link_name, char name[NAME_SIZE_LIMIT]);

#endif

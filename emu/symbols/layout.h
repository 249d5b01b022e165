/* Where a program's code and data lie, and its memory model, from whatever is known. */
#ifndef EMU16_SYMBOL_LAYOUT_H
#define EMU16_SYMBOL_LAYOUT_H

#include "symbols/readers.h"

/*
 * Before reading: notes where the program's code is in `program`, which must last as long as the
 * table. Without a map, an NE file's segments come from here. False if the host is out of memory.
 */
bool layout_note_program(symbol_table *table, const symbol_file *program, bool wants_segments);

/* In an NE file, the linker's names are code if their segments are. */
void layout_mark_ne_code(symbol_table *table);

/*
 * After reading debug information: works out the segments and DGROUP from the symbols.
 * False if the host is out of memory.
 */
bool layout_infer_segments(symbol_table *table, const symbol_file *program);

/* The memory model's letter, as the table states or implies it; or 0. */
char layout_find_model(const symbol_table *table);

#endif

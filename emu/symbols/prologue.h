/* Where a function's prologue ends, and its arguments are in their places. */
#ifndef EMU16_SYMBOL_PROLOGUE_H
#define EMU16_SYMBOL_PROLOGUE_H

#include "symbols/table.h"

/* Corrects the `body_offset` that a reader has given, which may be 0. The table is finished. */
void prologue_measure(const symbol_table *table, symbol_entry *function);

#endif

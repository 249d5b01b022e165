/* What the two halves of the DWARF reader share. */
#ifndef EMU16_SYMBOL_DWARF_H
#define EMU16_SYMBOL_DWARF_H

#include "symbols/reading.h"

/* LEB128 numbers. Only the low 32 bits count. */
uint32_t dwarf_take_unsigned(cursor *c);
int32_t dwarf_take_signed(cursor *c);

/* Runs the line program that `program` starts with. */
void dwarf_read_lines(cursor program);

#endif

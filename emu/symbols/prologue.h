/* Where a function's prologue ends, and its arguments are in their places. */
#ifndef EMU16_SYMBOL_PROLOGUE_H
#define EMU16_SYMBOL_PROLOGUE_H

#include "symbols/table.h"

/* Corrects the `body_offset` that a reader has given, which may be 0. The table is finished. */
void prologue_measure(const symbol_table *table, symbol_entry *function);

typedef enum prologue_saves {
    SAVES_NOTHING,
    SAVES_SI_OR_DI,
    SAVES_SCRATCH_REGISTER /* BX, CX or DX, which only Open Watcom's convention preserves */
} prologue_saves;

/* What the first `size` bytes of the function at this position push. */
prologue_saves prologue_find_saves(const symbol_table *table, uint32_t position, uint32_t size);

#endif

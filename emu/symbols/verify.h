/* Whether a symbol table belongs to a program. One from another build gives false findings. */
#ifndef EMU16_SYMBOL_VERIFY_H
#define EMU16_SYMBOL_VERIFY_H

#include "symbols/table.h"

typedef enum symbols_verdict {
    SYMBOLS_MATCH,
    SYMBOLS_CUT,
    SYMBOLS_STALE,
    SYMBOLS_PACKED /* the program's code cannot be seen until it has unpacked itself */
} symbols_verdict;

/* `bytes` is a COM, MZ or NE file that its loader has accepted. Time is linear in its size. */
symbols_verdict symbols_verify(const symbol_table *table, const uint8_t *bytes, size_t size);

#endif

/*
 * Most maps leave out static functions, so the nearest name before some code may be another
 * function's. Following the code from each name shows where that function ends.
 */
#ifndef EMU16_SYMBOL_UNNAMED_H
#define EMU16_SYMBOL_UNNAMED_H

#include "symbols/table.h"

typedef struct code_survey code_survey;

/*
 * Like symbols_at, but code that is not the named function's gets a made-up symbol, such as
 * sub_001A4 for that position. `*is_guess` is set where the code could not be followed far enough
 * to tell. All the program's code is decoded once, in linear time, when it is first needed.
 */
const symbol_entry *unnamed_symbol_at(symbol_table *table, uint32_t position, bool *is_guess);

void unnamed_free(code_survey *survey);

#endif

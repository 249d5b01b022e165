/* The difference between two surveys. */
#ifndef EMU16_CHANGES_H
#define EMU16_CHANGES_H

#include "inspect/survey.h"

/*
 * What is in use in `after` and was not in `before`: heap blocks, loads of a DLL, and blocks from
 * the system that hold no heap. A block that has only moved is no leak. False if the host is out of
 * memory. The caller frees `leaks->items`.
 */
bool changes_find_leaks(const emu16_survey *before, const emu16_survey *after, block_list *leaks);

/* The segment of `survey` that is `usage` at another time, or NULL. Free memory has none. */
const emu16_usage *changes_same_segment(const emu16_survey *survey, const emu16_usage *usage);

#endif

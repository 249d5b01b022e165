/* What the walk shares with the survey. */
#ifndef EMU16_WALK_H
#define EMU16_WALK_H

#include "emu16/inspect.h"

bool walk_segment_holds(const emu16_segment *segment, const emu16_block *block);

/* Of two heaps that report the same bytes, the one with the greater depth is the inner one. */
size_t walk_depth_of(const char *heap);

/* Returns EMU16_DAMAGED. */
emu16_status walk_report_damage(emu16_error *error, const char *heap, emu16_far where,
                                const char *cause);

#endif

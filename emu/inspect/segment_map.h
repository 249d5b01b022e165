/* Parts of the segment map, for failed assertions and reports. */
#ifndef EMU16_SEGMENT_MAP_H
#define EMU16_SEGMENT_MAP_H

#include "emu16/inspect.h"

typedef bool segment_filter(const void *context, const emu16_usage *usage);

/* The segments that `is_wanted` (all if it is NULL), in at most `limit` rows. */
void segment_map_write(const emu16_survey *survey, segment_filter *is_wanted, const void *context,
                       size_t limit, emu16_writer out);

/* The rows of `count` blocks. */
void segment_map_write_blocks(const emu16_block *blocks, size_t count, emu16_writer out);

/* The survey's segment with this paragraph or selector, or NULL. Logarithmic time. */
const emu16_usage *segment_map_find(const emu16_survey *survey, uint16_t segment);

#endif

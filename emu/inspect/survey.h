/* What the rest of emu16 uses of a survey, beyond emu16/inspect.h. */
#ifndef EMU16_SURVEY_H
#define EMU16_SURVEY_H

#include "base/array.h"
#include "emu16/inspect.h"

typedef ARRAY(emu16_block) block_list;

/* As emu16_take_survey, but with `known` in place of survey_list_known's list. Sorts it. */
emu16_status survey_take(emu16 *m, block_list *known, emu16_survey *survey);

/* What an address belongs to. The pointers are into the survey. */
typedef struct survey_owner {
    const emu16_usage *usage; /* NULL outside every segment */
    const emu16_block *block; /* the block that holds it, or whose overhead it is; or NULL */
    int32_t offset;           /* from the block's data: negative or past its size in overhead */
} survey_owner;

survey_owner survey_owner_of(const emu16_survey *survey, emu16_address address);

/* ---- known_blocks.c ---- */

/*
 * The heap blocks that the tracker knows, or that a dump has kept, in any order: the live ones, and
 * the freed ones that their heap still takes for used. False if the host is out of memory.
 */
bool survey_list_known(emu16 *m, block_list *known);

/* Whether the symbols lead to a heap that can be walked. */
bool survey_knows_a_heap(emu16 *m);

/* The list that a dump's machine has in place of a tracker. NULL if the host is out of memory. */
block_list *survey_kept_blocks(emu16 *m);

/* ---- segment_map.c ---- */

typedef bool segment_filter(const void *context, const emu16_usage *usage);

/* The segments that `is_wanted` (all if it is NULL), in at most `limit` rows. */
void segment_map_write(const emu16_survey *survey, segment_filter *is_wanted, const void *context,
                       size_t limit, emu16_writer out);

/* "segment", "EMS handle" or "XMS handle", to go before its number. */
const char *segment_map_noun(const emu16_segment *segment);

/* The rows of `count` blocks. */
void segment_map_write_blocks(const emu16_block *blocks, size_t count, emu16_writer out);

/* The survey's segment with the paragraph, selector or handle of `like`, or NULL. Logarithmic time.
 */
const emu16_usage *segment_map_find(const emu16_survey *survey, const emu16_segment *like);

/* ---- changes.c ---- */

/*
 * What is in use in `after` and was not in `before`: heap blocks, loads of a DLL, and blocks from
 * the system that hold no heap. A block that has only moved is no leak. False if the host is out of
 * memory. The caller frees `leaks->items`.
 */
bool changes_find_leaks(const emu16_survey *before, const emu16_survey *after, block_list *leaks);

/* The segment of `survey` that is `usage` at another time, or NULL. Free memory has none. */
const emu16_usage *changes_same_segment(const emu16_survey *survey, const emu16_usage *usage);

#endif

/* A survey that also draws on blocks which are known from their events. */
#ifndef EMU16_SURVEY_H
#define EMU16_SURVEY_H

#include "base/array.h"
#include "emu16/inspect.h"

typedef ARRAY(emu16_block) block_list;

/*
 * The heap blocks that the tracker knows, or that a dump has kept, in any order: the live ones, and
 * the freed ones that their heap still takes for used. False if the host is out of memory.
 */
bool survey_list_known(emu16 *m, block_list *known);

/* The list that a dump's machine has in place of a tracker. NULL if the host is out of memory. */
block_list *survey_kept_blocks(emu16 *m);

/* As emu16_take_survey, but with `known` in place of survey_list_known's list. Sorts it. */
emu16_status survey_take(emu16 *m, block_list *known, emu16_survey *survey);

/* What an address belongs to. The pointers are into the survey. */
typedef struct survey_owner {
    const emu16_usage *usage; /* NULL outside every segment */
    const emu16_block *block; /* the block that holds it, or whose overhead it is; or NULL */
    int32_t offset;           /* from the block's data: negative or past its size in overhead */
} survey_owner;

survey_owner survey_owner_of(const emu16_survey *survey, emu16_address address);

#endif

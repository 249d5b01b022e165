/* The table that `compare` prints. */
#ifndef EMU16_RANKING_H
#define EMU16_RANKING_H

#include "emu16/replay.h"

/* In the order of the words of --sort. */
typedef enum ranking_column {
    RANK_BY_DEFAULT,
    RANK_BY_8088,
    RANK_BY_286,
    RANK_BY_MEMORY,
    RANK_BY_FRAGMENTATION,
    RANK_BY_SELECTORS,
    RANK_BY_FAILED,
    RANK_BY_NAME
} ranking_column;

/* A heap that has come to the end of the trace. */
typedef struct ranking_row {
    const char *name;
    emu16_target target;
    char model;
    emu16_replay_totals totals;
} ranking_row;

/* Sorts the rows, with the heaps that met every request first, and marks the best of those. */
void ranking_print(ranking_row *rows, size_t count, ranking_column order);

#endif

/*
 * A bounded choice of a run's moments. Each is kept exactly as it was. The run is cut into equal
 * stretches of operations, and each stretch keeps the moments of its extremes, so no spike is lost.
 */
#ifndef EMU16_TIMELINE_H
#define EMU16_TIMELINE_H

#include "base/array.h"
#include "report/owners.h"

#define TIMELINE_STRETCHES 512

/* The figures after one operation. Operation 0 is the start. */
typedef struct moment {
    uint64_t operation;
    uint64_t live_bytes;
    uint32_t live_blocks, held_bytes, selectors, objects;
    uint16_t shares[OWNERS_MAX_SHARES];
} moment;

typedef enum timeline_extreme {
    MOST_LIVE,
    LEAST_LIVE,
    MOST_HELD,
    MOST_SELECTORS,
    MOST_OBJECTS,
    EXTREME_COUNT
} timeline_extreme;

typedef struct timeline_stretch {
    moment extremes[EXTREME_COUNT];
} timeline_stretch;

/* Start from {0}. */
typedef struct timeline {
    timeline_stretch stretches[TIMELINE_STRETCHES];
    size_t count;
    uint64_t operations; /* how many have been added */
    unsigned shift;      /* a stretch has 2 to this power of them */
} timeline;

typedef ARRAY(moment) moment_list;

/* Call it once for each operation, in order. */
void timeline_add(timeline *line, const moment *now);

/*
 * Fills the empty `list` with the kept moments and the `count` others, in order and each once.
 * False if the host is out of memory. The caller frees the items in any case.
 */
bool timeline_list(const timeline *line, const moment *const *others, size_t count,
                   moment_list *list);

#endif

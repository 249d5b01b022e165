/* Walking and checking from inside the program, as _heapwalk, _heapchk and _heapset do. */
#ifndef HEAP16_FAST_INSPECT_H
#define HEAP16_FAST_INSPECT_H

#include "fast/fast.h"
#include "heap16.h"

/* The blocks of one segment or region. */
typedef struct fast_span {
    const fast_arena __far *arena; /* in the same segment */
    uint16_t first, end;
    uint16_t limit; /* offsets below this can be read */
} fast_span;

typedef struct _heapinfo __far *fast_entry;

#define NO_FILL (-1)

/* Moves `entry` to the span's next block, or from NULL to its first. _HEAPEND makes it NULL. */
int __near heap16_span_walk(const fast_span __far *span, fast_entry entry);

/* Checks every header, footer and link. Fills the unused bytes of free blocks, unless NO_FILL. */
int __near heap16_span_check(const fast_span __far *span, int fill);

/* The same for a ring of segments, which is empty if `first` is 0. */
int __near heap16_ring_walk(uint16_t first, int only_first, fast_entry entry);
int __near heap16_ring_check(uint16_t first, int only_first, int fill);

#endif

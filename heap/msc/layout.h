/*
 * The Microsoft heaps in memory, for the guest and the host alike. A heap is a list of regions. A
 * region is a row of blocks within one segment, each a header word and its data, then an end
 * marker.
 */
#ifndef HEAP16_MSC_LAYOUT_H
#define HEAP16_MSC_LAYOUT_H

#include <stdint.h>

#include "include/heap16/msc_constants.h"

/* A header word is the size of the data, which is even, plus MSC_FREE if the block is free. */
#define MSC_HEADER_SIZE 2U
#define MSC_FREE 1U
#define MSC_END_MARKER 0xFFFEU

#pragma pack(push, 2)

/* All that a far segment of 5.10 starts with. The first three are offsets in the same segment. */
typedef struct msc_region {
    uint16_t first; /* the lowest header */
    uint16_t rover; /* the header at which the next search starts */
    uint16_t end;   /* the end marker */
    uint32_t next;  /* a far pointer to the next msc_region, or 0 */
} msc_region;

/* What every other region has. */
typedef struct msc_descriptor {
    uint16_t check; /* its own segment */
    uint16_t flags;
    uint16_t size; /* the offset past the end marker; 0 for 65,536 */
    msc_region region;
    uint32_t previous;
} msc_descriptor;

/* The variables heap16_msc_near, heap16_msc_far and heap16_msc_based. */
typedef struct msc_heap {
    uint32_t head;    /* the oldest msc_region, or 0 */
    uint32_t current; /* the one that served last */
} msc_heap;

#pragma pack(pop)

/* The region came from the system, so it may grow and shrink. Memory from heapadd may not. */
#define MSC_FLAG_OWNED 1U

/* The descriptor is a variable, not the region's own first bytes. So begins the near heap. */
#define MSC_FLAG_APART 2U

/*
 * The near heap of 5.10 starts as one empty block. Growing puts a used filler after it, and then
 * MSC_PREAMBLE_SIZE bytes lie below the blocks that a walk reports.
 */
#define MSC_FLAG_PREAMBLE 4U
#define MSC_FILLER_SIZE 2U
#define MSC_PREAMBLE_SIZE (2 * MSC_HEADER_SIZE + MSC_FILLER_SIZE)

#define MSC_MOST_SEGMENTS_510 19

/* A header and an end marker. */
#define MSC_EMPTY_SIZE (2 * MSC_HEADER_SIZE)

typedef char msc_region_has_10_bytes[sizeof(msc_region) == 10 ? 1 : -1];
typedef char msc_descriptor_has_20_bytes[sizeof(msc_descriptor) == 20 ? 1 : -1];

#endif

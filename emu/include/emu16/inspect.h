/* Walking the guest's memory: the system's segments, and the heap blocks inside them. */
#ifndef EMU16_INSPECT_H
#define EMU16_INSPECT_H

#include "emu16/base.h"

typedef enum emu16_segment_kind {
    EMU16_SEGMENT_FREE,    /* a free DOS block */
    EMU16_SEGMENT_SYSTEM,  /* DOS's or KERNEL's own, a Win16 PSP, an environment */
    EMU16_SEGMENT_PROGRAM, /* a DOS program's own block, or a Win16 module's data segment */
    EMU16_SEGMENT_CODE,    /* a Win16 module's code segment */
    EMU16_SEGMENT_BLOCK,   /* from INT 21h 48h or GlobalAlloc */
    EMU16_SEGMENT_ALIAS    /* a selector that owns no memory */
} emu16_segment_kind;

typedef struct emu16_segment {
    emu16_segment_kind kind;
    uint16_t segment;   /* the paragraph after the MCB, or the first selector */
    uint16_t selectors; /* 0 on DOS */
    emu16_address address;
    uint32_t size;
    uint16_t owner; /* the PSP, or the task or module handle */
    char owner_name[16];
    uint16_t flags; /* Win16: GMEM_ flags */
    uint8_t locks;
    bool discarded;
    bool has_local_heap;
} emu16_segment;

typedef struct emu16_block {
    const char *heap;  /* "fast", "local" and so on */
    emu16_far pointer; /* to the data */
    emu16_address address;
    uint32_t size;     /* usable bytes */
    uint32_t overhead; /* bookkeeping bytes that come with it */
    bool used;
} emu16_block;

/* Return false to end the walk early. */
typedef bool emu16_segment_visitor(void *context, const emu16_segment *segment);
typedef bool emu16_block_visitor(void *context, const emu16_block *block);

/* In order of paragraph or selector. EMU16_DAMAGED says where a chain breaks. */
emu16_status emu16_each_segment(emu16 *m, emu16_segment_visitor *visit, void *context);

/*
 * The blocks of every heap that the machine holds: within `segment`, or all if it is NULL.
 * EMU16_DAMAGED says which heap is damaged, and where. Time is linear in the number of blocks.
 */
emu16_status emu16_each_block(emu16 *m, const emu16_segment *segment, emu16_block_visitor *visit,
                              void *context);

/* What the guest holds now, and the most since emu16_reset_peaks. Constant time on Win16. */
typedef struct emu16_holdings {
    uint32_t selectors, peak_selectors; /* 0 on DOS */
    uint32_t bytes, peak_bytes;         /* in DOS blocks, MCBs included, or in global blocks */
} emu16_holdings;

emu16_holdings emu16_get_holdings(emu16 *m);
void emu16_reset_peaks(emu16 *m);
unsigned emu16_selector_count(emu16 *m);

#endif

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
    EMU16_SEGMENT_ALIAS,   /* a selector that owns no memory */
    EMU16_SEGMENT_EMS,     /* the pages of an EMS handle */
    EMU16_SEGMENT_XMS      /* an extended memory block, or with handle 0 the HMA */
} emu16_segment_kind;

/* Whether a segment of this kind is known by its handle, and lies beyond the first megabyte. */
static inline bool emu16_is_ems_or_xms(emu16_segment_kind kind)
{
    return kind == EMU16_SEGMENT_EMS || kind == EMU16_SEGMENT_XMS;
}

typedef struct emu16_segment {
    emu16_segment_kind kind;
    uint16_t segment;   /* the paragraph after the MCB, the first selector, or the handle */
    uint16_t selectors; /* 0 on DOS */
    emu16_address address;
    uint32_t size;
    uint16_t owner; /* the PSP, or the task or module handle */
    char owner_name[16];
    uint16_t flags; /* Win16: GMEM_ flags */
    uint8_t locks;
    bool discarded;
    bool has_local_heap;
    uint16_t loads; /* of a DLL's header: the LoadLibrary calls that have not been undone */
} emu16_segment;

/*
 * A block that the handle heap has swapped out lies in no segment. This one, which is ROM, and its
 * handle stand for its pointer, and its address is beyond all memory.
 */
#define EMU16_SWAPPED_SEGMENT 0xF000U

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

/*
 * In order of paragraph or selector, and then EMS's and XMS's in order of handle. EMU16_DAMAGED
 * says where a chain breaks.
 */
emu16_status emu16_each_segment(emu16 *m, emu16_segment_visitor *visit, void *context);

/*
 * The blocks of every heap that the machine holds: within `segment`, or all if it is NULL.
 * EMU16_DAMAGED says which heap is damaged, and where; the error's `fault.access` is that place.
 * Time is linear in the number of blocks.
 */
emu16_status emu16_each_block(emu16 *m, const emu16_segment *segment, emu16_block_visitor *visit,
                              void *context);

/* What the guest holds now, and the most since emu16_reset_peaks. Constant time on Win16. */
typedef struct emu16_holdings {
    uint32_t selectors, peak_selectors; /* 0 on DOS */
    uint32_t bytes, peak_bytes; /* in DOS blocks with their MCBs, EMS and XMS; or global blocks */
} emu16_holdings;

emu16_holdings emu16_get_holdings(emu16 *m);
void emu16_reset_peaks(emu16 *m);
unsigned emu16_selector_count(emu16 *m);

/* How many segments are of the kind EMU16_SEGMENT_BLOCK, _EMS or _XMS. It walks all segments. */
unsigned emu16_segment_count(emu16 *m);

/* "free", "block" and so on. Never NULL. */
const char *emu16_segment_kind_name(emu16_segment_kind kind);

/* What a segment's bytes are used for. The four amounts add up to its size. */
typedef struct emu16_usage {
    emu16_segment segment;
    const char *heap; /* of its blocks, the innermost where heaps nest; NULL if it has none */
    uint32_t used, free, overhead;
    uint32_t other; /* outside any known heap: code, variables, stack, or a raw block's contents */
    uint32_t used_blocks;
    uint32_t largest_hole;
    const emu16_block *blocks; /* used and free, in address order */
    size_t block_count;
} emu16_usage;

/*
 * A survey lists all segments and heap blocks at one moment. It is a copy, so it outlasts changes
 * to the machine. Where one heap lies in a block of another, only the inner heap's blocks are
 * listed, so no byte is counted twice. Where block events are tracked, as under the checker, it
 * also lists the blocks of heaps whose layout is unknown, and a block in quarantine (see check.h)
 * counts as free.
 */
typedef struct emu16_survey {
    emu16_usage *segments; /* in the order of emu16_each_segment */
    size_t segment_count;
    emu16_block *blocks; /* in address order */
    size_t block_count;
} emu16_survey;

/*
 * Walks each heap once and sorts the blocks. After EMU16_DAMAGED the survey holds what was found up
 * to the damage. Free it whatever the status.
 */
emu16_status emu16_take_survey(emu16 *m, emu16_survey *survey);
void emu16_free_survey(emu16_survey *survey);

/* One line: "1234:0014 is 4 bytes into a used block of 16 bytes at 1234:0010 (fast heap), ...". */
void emu16_write_owner(emu16 *m, const emu16_survey *survey, emu16_far pointer, emu16_writer out);

/* A table with a row and a small picture for each segment. Long runs of equal rows are folded. */
void emu16_write_segment_map(const emu16_survey *survey, emu16_writer out);

/* A table with a row for each block of one segment. */
void emu16_write_blocks(const emu16_usage *usage, emu16_writer out);

/* One line for each segment or used block that came, went or changed size. Returns how many. */
size_t emu16_write_changes(const emu16_survey *before, const emu16_survey *after, emu16_writer out);

#endif

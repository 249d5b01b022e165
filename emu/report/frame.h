/* A picture of every segment and block at one moment, which can be made coarser to fit a file. */
#ifndef EMU16_FRAME_H
#define EMU16_FRAME_H

#include "emu16/replay.h"
#include "report/ledger.h"
#include "report/timeline.h"

/* A used block, a hole, or several neighbours taken together. */
typedef struct frame_span {
    uint32_t offset, size;
    uint32_t used, free, used_blocks, members;
    uint32_t live_bytes; /* as asked for; 0 if the block is none of the program's requests */
    int32_t site;        /* of the largest used block */
    uint32_t line;
    emu16_far pointer; /* as the program knows it */
    bool is_in_quarantine;
} frame_span;

typedef struct frame_segment {
    emu16_usage usage;  /* without its blocks */
    ledger_amount live; /* the program's requests that lie in it */
    int32_t site;       /* of a block that the program took from the system itself */
    uint32_t members;   /* more than 1 if it stands for several small segments */
    bool is_mixed;      /* and they differ in kind */
    size_t first_span, span_count;
} frame_segment;

typedef struct frame {
    moment when;
    ARRAY(frame_segment) segments;
    ARRAY(frame_span) spans;
    emu16_error damage; /* why the picture is incomplete, if it is */
} frame;

/*
 * Replaces `*picture`, and leaves the last error alone. `run` may be NULL. False if the host is out
 * of memory.
 */
bool frame_take(frame *picture, emu16 *m, emu16_replay *run, const ledger *book,
                const moment *when);

/*
 * Copies `fine` to the empty `coarse`, joining the smallest neighbours until there are about
 * `segments` segments and `spans` spans at most. False if the host is out of memory.
 */
bool frame_coarsen(const frame *fine, size_t segments, size_t spans, frame *coarse);

void frame_free(frame *picture);

#endif

/* Replaying allocation traces through a 16-bit heap. docs/command-line.md gives the format. */
#ifndef EMU16_REPLAY_H
#define EMU16_REPLAY_H

#include "emu16/machine.h"

typedef struct emu16_heap_info {
    const char *name;
    const char *summary;
    const char *dos_models;   /* the model letters on DOS, the default first; "" if none */
    const char *win16_models; /* the same on Win16 */
} emu16_heap_info;

/* The built-in heaps, from index 0. NULL after the last. */
const emu16_heap_info *emu16_heap_at(size_t index);

/* A parsed trace. It never changes, so any number of replays and threads may share it. */
typedef struct emu16_trace emu16_trace;

#define EMU16_MAX_TRACE_BYTES (256U << 20)
#define EMU16_MAX_TRACE_OPERATIONS 16000000U

/* Both return NULL and fill `error` with the file, line and cause. `name` is for messages. */
emu16_trace *emu16_read_trace(const char *path, emu16_error *error);
emu16_trace *emu16_parse_trace(const char *name, const char *text, size_t size, emu16_error *error);

/* Free its replays first. NULL is ignored. */
void emu16_free_trace(emu16_trace *trace);

/*
 * A machine with a place in a trace. The whole state of the replay is in the machine, so restoring
 * one of its snapshots takes the replay back too.
 */
typedef struct emu16_replay emu16_replay;

/*
 * Makes a machine for `options->heap` (by default "fast"), or runs `options->program` to main and
 * uses that program's own malloc, realloc and free. Returns NULL and fills `error` on failure, such
 * as a line that the heap has no operation for.
 */
emu16_replay *emu16_create_replay(const emu16_options *options, const emu16_trace *trace,
                                  emu16_error *error);

/* Destroys the machine too. NULL is ignored. */
void emu16_destroy_replay(emu16_replay *replay);

emu16 *emu16_replay_machine(const emu16_replay *replay);

/*
 * Runs `count` more operations, or up to the end, starting with any that is under way. Every block
 * is filled, and verified when it is resized or freed and at the end; changed contents give
 * EMU16_DAMAGED. A refused allocation is no error. After EMU16_STOPPED the replay can go on. Other
 * statuses come from the guest, with the reason in the machine's last error.
 */
emu16_status emu16_replay_run(emu16_replay *replay, uint64_t count);

typedef struct emu16_replay_position {
    uint64_t done, total; /* operations; the one under way or due next is number `done` + 1 */
    bool in_call;         /* a guest call of that operation has begun and not ended */
    bool finished;        /* before `total` if the heap ended the program with a run-time error */
    uint32_t line;        /* of that operation in the trace, or 0 */
    char text[48];        /* "a 17 400" */
} emu16_replay_position;

emu16_replay_position emu16_replay_position_of(const emu16_replay *replay);

/* One finished operation. */
typedef struct emu16_operation {
    char letter;
    const char *text;   /* "a 17 400" */
    const char *fields; /* as in the heap's recordings: "addr=198 size=400 dos=9727" */
    uint32_t line;
    emu16_counts cost;
} emu16_operation;

/* Costs cover the heap's own calls only. Memory and selectors are those taken after start-up. */
typedef struct emu16_replay_totals {
    uint64_t operations, allocations, reallocations, frees;
    uint64_t failures; /* requests for one byte or more that gave NULL */
    uint64_t system_calls;
    emu16_counts cost;
    uint64_t worst_instructions; /* the longest malloc or free before the first failure */
    uint32_t worst_line;
    uint32_t live_blocks;
    uint64_t live_bytes, peak_live_bytes; /* as asked for */
    uint64_t live_bytes_at_first_failure; /* if there are failures */
    uint32_t bytes, peak_bytes;           /* from the system; of a fixed arena, the part in use */
    uint32_t selectors, peak_selectors;
    uint32_t error_line; /* where a run-time error of the heap's ended the program, or 0 */
    char error[96];      /* which one: "run-time error 203, ..." */
    bool verified;       /* false if the trace itself reads, writes or frees raw memory */
} emu16_replay_totals;

emu16_replay_totals emu16_replay_totals_of(const emu16_replay *replay);

#endif

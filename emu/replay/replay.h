/* What the parts of a replay share: the state machine, the ID table and the drivers' helpers. */
#ifndef EMU16_REPLAY_INTERNAL_H
#define EMU16_REPLAY_INTERNAL_H

#include "base/text.h"
#include "machine/machine.h"
#include "replay/trace.h"

#define REPLAY_MAX_CALL_ARGUMENTS 6
#define REPLAY_NO_SLOT UINT32_MAX

typedef enum replay_phase {
    REPLAY_BETWEEN,   /* no operation is under way */
    REPLAY_REQUESTED, /* the driver has asked for a call */
    REPLAY_IN_CALL,
    REPLAY_FINISHED
} replay_phase;

/* All that changes as a replay goes on. It lives in the machine, so that snapshots hold it. */
typedef struct replay_progress {
    replay_phase phase;
    size_t next_setting;
    emu16_replay_totals totals; /* `operations` is also the index of the current one */
    emu16_holdings at_start;

    /* The current operation. */
    replay_block block;
    unsigned stage;
    uint64_t first_service;
    emu16_counts cost;
    bool has_outcome;
    emu16_far outcome;

    /* Its current call. */
    unsigned function;
    emu16_argument arguments[REPLAY_MAX_CALL_ARGUMENTS + 1];
    emu16_counts counts_before;
    uint64_t services_before;
} replay_progress;

typedef struct replay_record {
    replay_block block;
    uint32_t shift; /* where in the pattern its contents start */
    uint32_t line;  /* of the operation that filled it */
} replay_record;

struct emu16_replay {
    emu16 *machine;
    cpu *cpu;
    const heap_driver *driver;
    const emu16_trace *trace;
    emu16_function *functions; /* address 0 until first used */
    uint32_t *slots;           /* by operation */
    uint32_t slot_count;
    bool memory_is_given;
    bool is_raw; /* the trace reads, writes or frees raw memory */
    emu16_address progress, records, driver_state;

    bool is_described; /* somebody wants the fields of this operation */

    /* Good only while the driver has control. */
    replay_step step;
    uint32_t line;
    emu16_status status; /* the first failure of a helper */
    text_buffer fields;

    ARRAY(uint8_t) pattern, scratch;
};

static inline const replay_progress *replay_view(const replay *r)
{
    return cpu_peek(r->cpu, r->progress);
}

static inline replay_progress *replay_edit(replay *r)
{
    return cpu_poke(r->cpu, r->progress, sizeof(replay_progress));
}

/* The first makes a replay of the trace, and the second hands it a machine for good. */
replay *replay_create(const heap_driver *driver, const emu16_trace *trace, emu16_error *error);
emu16_status replay_start(replay *r, emu16 *m, const emu16_options *options);

/* Where the block is now, for a block event whose heap has handles. */
emu16_far replay_locate(replay *r, uint16_t handle);

/* Keeps the first failure, whose reason is the machine's last error, and returns it. */
emu16_status replay_note(replay *r, emu16_status status);

/* NULL, with the failure noted, if the guest lacks the function. */
const emu16_function *replay_function(replay *r, unsigned function);

/* Applies the settings that precede the current operation. */
emu16_status replay_apply_settings(replay *r);

/* Notes a failure if the slot holds a block whose contents have changed. */
void replay_verify(replay *r, uint32_t slot);

#endif

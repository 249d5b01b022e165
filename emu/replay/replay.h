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
    emu16_far new_block; /* kept by replay_take_new_block while the old one is freed */

    /* Its current call. */
    size_t function; /* an index into the replay's `names` */
    emu16_argument arguments[REPLAY_MAX_CALL_ARGUMENTS + 1];
    emu16_counts counts_before;
    uint64_t services_before;
} replay_progress;

typedef struct replay_record {
    replay_block block;
    uint32_t shift; /* where in the pattern its contents start */
    uint32_t line;  /* of the operation that filled it */
} replay_record;

typedef struct replay_name {
    const char *name;
    emu16_function function; /* of a variable, only the address */
} replay_name;

struct emu16_replay {
    emu16 *machine;
    cpu *cpu;
    const heap_driver *driver;
    const emu16_trace *trace;
    ARRAY(replay_name) names; /* the guest's names that have been used so far */
    uint32_t *slots;          /* by operation */
    uint32_t slot_count;
    bool memory_is_given; /* by the user, so a fixed arena should take all of it */
    bool is_raw;          /* the trace reads, writes or frees raw memory */

    /* In the machine, so that snapshots hold them. Writing by address is faster than MACHINE_EDIT.
     */
    emu16_address progress_at, records_at, driver_state_at;
    const replay_progress *progress;
    const replay_record *records; /* by slot */

    bool is_described; /* somebody wants the fields of this operation */

    /* For a report. Unlike an observer's `operation`, the hook costs no guest calls. */
    void (*after_operation)(void *listener);
    void *listener;
    uint32_t dropped_line; /* where the block that was last freed or resized came from */

    /* These are valid only during a call to the driver. */
    replay_step step;
    uint32_t line;
    emu16_status status; /* the first failure of a helper */
    text_buffer fields;

    ARRAY(uint8_t) pattern, scratch;
};

static inline replay_progress *replay_edit(replay *r)
{
    return cpu_poke(r->cpu, r->progress_at, sizeof(replay_progress));
}

/*
 * replay_create checks the trace. replay_start gives the replay a machine, which it then owns.
 */
replay *replay_create(const heap_driver *driver, const emu16_trace *trace, emu16_error *error);
emu16_status replay_start(replay *r, emu16 *m, const emu16_options *options);

/* Keeps the first failure, whose reason is the machine's last error, and returns it. */
emu16_status replay_note(replay *r, emu16_status status);

/* Applies the settings that precede the current operation. */
emu16_status replay_apply_settings(replay *r);

/* Notes a failure if the slot holds a block whose contents have changed. */
void replay_verify(replay *r, uint32_t slot);

/*
 * For the debugger. replay_begin_call leaves the trace's next guest call pending at its first
 * instruction, or gives EMU16_EXITED after the last; it does nothing if a call is pending. Once
 * that call has returned, replay_end_call takes its result. Most operations are one call.
 */
emu16_status replay_begin_call(replay *r);
emu16_status replay_end_call(replay *r);

#endif

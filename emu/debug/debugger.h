/*
 * What the parts of the debugger share.
 *
 * A moment is an instruction count, and a checkpoint is a snapshot at one moment. Runs are
 * deterministic, so any earlier moment is reached by restoring the checkpoint before it and running
 * forward. To sense a breakpoint is to record a hit on it; `sensing` says which hit is kept.
 */
#ifndef EMU16_DEBUGGER_H
#define EMU16_DEBUGGER_H

#include <stdatomic.h>

#include "base/array.h"
#include "base/source_text.h"
#include "emu16/debug.h"
#include "machine/machine.h"

/* The number of the breakpoint that a motion sets for itself. */
#define GOAL 0U

typedef struct breakpoint {
    emu16_breakpoint rule;
    unsigned number;
    emu16_address address; /* of `rule.place` at present */
    bool is_mapped;
    uint32_t max_depth; /* a goal is hit only at this call depth or less */
    char *condition;    /* its own copy, or NULL */
    bool on_any_write;
    bool is_gdbs;
    uint32_t gdb_type, gdb_address;   /* as in its Z packet */
    bool is_touched;                  /* by the service that is under way */
    uint8_t bytes[EMU16_MAX_WATCHED]; /* what the watched memory holds */
} breakpoint;

typedef struct hit {
    bool happened;
    unsigned number;
    uint64_t moment;
    uint64_t moment_backwards; /* going backwards, a watchpoint stops before its instruction */
    uint32_t before, after;    /* the first watched bytes */
    char service[32];
} hit;

typedef enum sensing {
    SENSE_NOTHING,
    SENSE_FIRST, /* stop at the first hit */
    SENSE_LAST   /* run on, and keep the last hit before `sense_before` */
} sensing;

typedef struct checkpoint {
    uint64_t moment;
    emu16_snapshot *snapshot;
} checkpoint;

typedef struct source_file {
    char *name; /* as the map has it */
    source_text text;
} source_file;

struct emu16_debugger {
    emu16 *machine;
    emu16_replay *replay;
    bool drives_call; /* the session is one call from the host, or a replay's many */
    machine_effects old_effects;
    atomic_bool interrupted;
    /* May be NULL. Called every million instructions or so. */
    void (*poll)(void *context);
    void *poll_context;

    ARRAY(checkpoint) checkpoints; /* by moment; never empty */
    bool has_end, is_at_end;
    uint64_t end_moment;
    uint64_t finding_moment; /* of the finding that was shown last */
    emu16_error end;
    bool is_fresh;            /* nothing has moved yet, so a breakpoint right here counts */
    emu16_result last_result; /* of the replay's latest call */

    ARRAY(breakpoint) breakpoints;
    unsigned last_number;
    emu16_observer observer;
    sensing sensing;
    uint64_t sense_before;
    bool only_goal;
    bool call_boundary_is_goal;
    hit hit;
    emu16_breakpoint last_rule; /* of the breakpoint last reported, which may be gone */

    /* For the commands. */
    bool has_colour;
    emu16_snapshot *last_stop;
    char *source_folder;
    source_file source; /* the one that was shown last */
    size_t frame_number;
    emu16_far next_dump, next_listing;
    uint32_t next_source_line;
};

static inline uint64_t debugger_now(const emu16_debugger *d)
{
    return emu16_get_counts(d->machine).instructions;
}

static inline emu16_far debugger_here(const emu16_debugger *d)
{
    const emu16_registers r = emu16_get_registers(d->machine);
    return code_pointer(&r);
}

static inline uint64_t debugger_operations_done(const emu16_debugger *d)
{
    return d->replay != NULL ? emu16_replay_position_of(d->replay).done : 0;
}

/* True once for each emu16_debug_interrupt. */
static inline bool debugger_take_interrupt(emu16_debugger *d)
{
    return atomic_exchange(&d->interrupted, false);
}

/* breakpoints.c */
emu16_status breakpoints_observe(emu16_debugger *d);
void breakpoints_delete_all(emu16_debugger *d);
breakpoint *breakpoints_find(const emu16_debugger *d, unsigned number);
bool breakpoints_add(emu16_debugger *d, breakpoint b);
/* Takes the watched memory as it is now, without a hit. */
void breakpoints_reread(void *debugger);
/* Senses the breakpoints at CS:IP, and the start of a replay's call or operation. */
void breakpoints_arrive(emu16_debugger *d, bool at_new_call, bool at_new_operation);

/* conditions.c. True too if `b` is NULL, has no condition, or has one that cannot be evaluated. */
bool condition_holds(emu16_debugger *d, const breakpoint *b);

/* timeline.c */
emu16_status timeline_start(emu16_debugger *d);
void timeline_clear(emu16_debugger *d);
/* Forwards to `limit` at most, stopping at breakpoints. */
emu16_pause timeline_advance(emu16_debugger *d, uint64_t limit);

/* One instruction; not from the start of history. */
emu16_pause timeline_step_back(emu16_debugger *d);
/* Backwards to the latest breakpoint. */
emu16_pause timeline_retreat(emu16_debugger *d);
/* Clears what a fault left behind, by running to this moment again. */
void timeline_refresh(emu16_debugger *d);

/* display.c */
void display_free(emu16_debugger *d);
/* Where the source file of that name is on the host, as a copy to free; or NULL. */
char *display_find_source(const emu16_debugger *d, const char *name);

#endif

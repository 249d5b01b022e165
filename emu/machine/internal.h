/* The machine's parts, for each other. */
#ifndef EMU16_MACHINE_PARTS_H
#define EMU16_MACHINE_PARTS_H

#include <stdatomic.h>

#include "base/array.h"
#include "base/number_map.h"
#include "machine/convention.h"
#include "machine/modules.h"

#define MAX_NESTED_CALLS 8
#define FUNCTION_CACHE_SIZE 32

_Static_assert(MACHINE_MAX_LOANS == MAX_NESTED_CALLS * EMU16_MAX_ARGUMENTS, "a loan an argument");

/* A result that a call has declared. */
typedef struct declared_result {
    value_type type; /* of the kind EMU16_ARGUMENT_END if none is */
    result_way way;
    uint16_t room;            /* the offset in SS that a hidden pointer has */
    uint8_t x87_top;          /* at the function's entry */
    bool may_be_in_registers; /* instead of the x87, since Watcom's options are a guess */
    bool is_pointer_far;      /* to a static result */
} declared_result;

/* Where a call's near buffers are, if they are not on the stack. */
typedef enum near_source {
    NEAR_ON_STACK,
    NEAR_IN_FREE_MEMORY,
    NEAR_IN_LOCAL_HEAP,
    NEAR_IN_ANNEX
} near_source;

/* What only a call with more than integers and guest pointers has. */
typedef struct call_extras {
    declared_result result;
    uint32_t first_loan;
    near_source near_source;
    emu16_far near_start;
    uint16_t near_size;
} call_extras;

/* A call from the host. It returns to the function's own entry, where no guest call can return. */
typedef struct host_call {
    emu16_function function;
    char model;
    emu16_registers saved; /* to put back afterwards */
    emu16_registers given; /* at the function's entry */
    uint16_t expected_sp;
    uint16_t argument_registers; /* a mask of register_index bits */
    uint32_t activation_count, tracked_count;
    bool has_failed, has_extras;
    call_extras extras;
} host_call;

/* What has been added for near buffers to a Win16 DGROUP whose heap cannot grow. */
typedef struct annex {
    uint16_t segment;
    uint32_t start, end;
} annex;

/* A Win16 DGROUP that near buffers have enlarged, and how it was before. */
typedef struct stretched_segment {
    uint16_t segment, old_heap_end; /* the first is 0 if there is none */
    uint32_t old_size, size;
} stretched_segment;

/* One moment of a run. */
typedef struct run_point {
    uint64_t instructions;
    emu16_far code;
} run_point;

/* The part of the machine that snapshots hold. */
typedef struct machine_state {
    bool is_running; /* a program is loaded and has not ended */
    bool stack_is_spent;
    int exit_code;
    emu16_far first_stack;
    uint64_t alarm;                  /* by cpu_clock */
    run_point intercepted, reported; /* where breakpoints have been dealt with */
    uint32_t activation_count, tracked_count;
    uint32_t output_size[2];
    uint64_t declared_result; /* the bits of an emu16_value */
    uint32_t loan_count;
    annex annex;
    stretched_segment stretched;
    uint32_t result;
    uint16_t result_ds;
    char result_model;
    uint32_t call_count;
    host_call calls[MAX_NESTED_CALLS];
} machine_state;

/* The pointer is kept because its selector may be gone by the time it is removed. */
typedef struct user_breakpoint {
    emu16_far code;
    emu16_address address;
} user_breakpoint;

typedef struct interceptor_entry {
    emu16_interceptor interceptor;
    emu16_address address;
    argument_layout layout;
    size_t parameter_count;
    char model;
    bool is_innermost, is_removed, has_own_layout;
} interceptor_entry;

typedef struct placed_callback {
    emu16_callback callback;
    emu16_function function; /* with the callback's own address */
    char model;
    const symbol_table *symbols; /* of the module that was there */
    emu16_address address;
} placed_callback;

/* The host's memory that pending calls will copy to. Snapshots cannot hold it. */
typedef struct destinations {
    bool are_in_use;
    void *of_loans[MACHINE_MAX_LOANS];
    void *of_results[MAX_NESTED_CALLS];
} destinations;

typedef struct cached_function {
    char name[40];
    uint64_t generation;
    emu16_function function;
} cached_function;

typedef struct attachment {
    const void *key;
    void *object;
    void (*release)(void *object);
} attachment;

typedef struct restart_state {
    machine_restarter tool;
    emu16_snapshot *start; /* NULL if the run cannot start over */
    bool keeps_journal, is_repeating, is_due, has_strayed;
    bool has_run_while_observed; /* since the latest observer was added */
    bool looks_ahead;            /* this run cannot start over */
    bool is_forecasting, forbids_input;
    bool was_stopped; /* by emu16_stop */
} restart_state;

typedef enum run_kind {
    RUN_PARTIAL, /* up to a goal */
    RUN_WHOLE,
    RUN_SLICE, /* more of the last one */
    RUN_FORECAST
} run_kind;

/* What a rehearsal has set aside. */
typedef struct rehearsal_state {
    cpu_snapshot *start;
    const cpu_snapshot *scene; /* where a rewind leads */
    size_t observer_count;
    machine_block_tracker *tracker;
    machine_exit_tracker *exited;
    emu16_memory_gate *gate;
    machine_effects effects;
    emu16_error error;
} rehearsal_state;

struct emu16 {
    cpu *cpu;
    const uint8_t *low_memory;       /* and the rest of the guest's after it */
    const machine_state *seen_state; /* at `state` */
    emu16_address state;
    const machine_system *system;
    void *system_state;
    const struct heap_kind *const *heaps;
    emu16_target target;
    char model;
    uint64_t budget;
    emu16_error error;
    _Atomic emu16_status halt;
    bool is_paused, is_in_run;
    emu16_status last_call; /* how the latest emu16_call ended, for the callback that made it */
    machine_effects effects;
    restart_state restart;

    emu16_console console;
    emu16_status (*flush)(void *context);
    void *flush_context;
    emu16_status flush_failure;
    emu16_address output[2];
    const struct service_log *service_log;

    emu16_address activations;
    emu16_address tracked_calls;    /* 0 until emu16_track_calls */
    const tracked_call *seen_calls; /* at `tracked_calls` */
    const uint8_t *page_flags;
    machine_return_marks return_marks;
    machine_call_watcher *call_watcher;
    void *call_watcher_context;
    ARRAY(struct jump_watch {
        machine_jump_watcher *watcher;
        void *context;
    })
    jump_watches;
    struct jump_sites *jump_sites;  /* NULL until there is a watcher */
    const emu16_far *frozen_frames; /* NULL unless the machine is frozen */
    const emu16_far *frozen_slots;
    size_t frozen_count;

    emu16_address loaded_modules;
    uint64_t module_changes;
    ARRAY(loaded_module) modules;
    ARRAY(symbol_table *) symbol_tables;

    ARRAY(user_breakpoint) breakpoints;
    ARRAY(interceptor_entry) interceptors;
    number_map return_sites;         /* the addresses that have a breakpoint for them */
    const emu16_interceptor *detour; /* what the interceptor that is running asks for */
    bool calls_again;
    ARRAY(const emu16_observer *) observers;
    /* By the place of a member: a bit for each of the first 64 observers that has it. */
    uint64_t observers_with[sizeof(emu16_observer) / sizeof(void *)];
    enum {
        SERVING_UNKNOWN,
        SERVING_IN_RUN,
        SERVING_BETWEEN_RUNS
    } serving; /* as the observers allow */
    machine_block_tracker *tracker;
    machine_exit_tracker *exited;
    void *tracker_context;
    emu16_memory_gate *gate;
    void *gate_context;
    bool is_object_request;
    struct {
        emu16_handler *handler;
        void *context;
    } interrupts[256];
    unsigned handler_count; /* the user's, for interrupts and for imports */

    cpu_hooks hooks; /* as the observers need them */
    rehearsal_state rehearsal;
    const struct machine_scout *scout;
    control_flow scouted_call; /* FLOW_NEXT unless the scout wants to see `scouted_function` */
    emu16_far scouted_function;
    bool is_scout_summoned;
    bool has_spare_access_hook;

    const machine_loan *loans; /* NULL until the first */
    machine_loan_watcher *loan_watcher;
    void *loan_watcher_context;
    destinations destinations;
    ARRAY(placed_callback) callbacks;
    char *first_path;

    cached_function functions[FUNCTION_CACHE_SIZE];
    struct {
        emu16_far address;
        uint64_t generation;
        char letter;
    } latest_model;
    ARRAY(attachment) attachments;
};

static inline const machine_state *read_state(const emu16 *m)
{
    return m->seen_state;
}

/* Whether up to a page of reserved memory may be written without cpu_poke. */
static inline bool is_changed(const emu16 *m, emu16_address address, uint32_t size)
{
    return m->page_flags[address / CPU_PAGE_SIZE] &
           m->page_flags[(address + size - 1) / CPU_PAGE_SIZE] & CPU_PAGE_CHANGED;
}

/* As cpu_poke, for such memory whose place on the host is known. */
static inline void *edit_reserved(emu16 *m, const void *place, emu16_address address, uint32_t size)
{
    return is_changed(m, address, size) ? (void *)place : cpu_poke(m->cpu, address, size);
}

static inline machine_state *edit_state(emu16 *m)
{
    _Static_assert(sizeof(machine_state) <= CPU_PAGE_SIZE, "edit_reserved takes no more");
    return edit_reserved(m, m->seen_state, m->state, sizeof(machine_state));
}

static inline bool stack_is_below(emu16_far slot, emu16_far stack)
{
    return slot < stack && emu16_segment_of(slot) == emu16_segment_of(stack);
}

/* The first observer from `index` on that may have the member at this offset. */
static inline size_t next_observer(const emu16 *m, size_t offset, size_t index)
{
    if (index >= 64 || index >= m->observers.count)
        return index;
    const uint64_t rest = m->observers_with[offset / sizeof(void *)] >> index;
    return rest != 0 ? index + (size_t)__builtin_ctzll(rest) : 64;
}

/* Calls `member` of each observer that has one, with the observer's context and the arguments. */
#define NOTIFY(m, member, ...)                                                                     \
    for (size_t index_ = 0; (index_ = next_observer(m, offsetof(emu16_observer, member),           \
                                                    index_)) < (m)->observers.count;               \
         index_++) {                                                                               \
        const emu16_observer *observer = (m)->observers.items[index_];                             \
        if (observer->member != NULL)                                                              \
            observer->member(__VA_ARGS__);                                                         \
    }

/* call_record.c */
void call_record_add_hooks(const emu16 *m, cpu_hooks *hooks);
/* Ends all but the first `count` calls, and tells no watcher. */
void call_record_keep(emu16 *m, uint32_t count);
void call_record_on_flow(void *context, control_flow flow, unsigned instruction_size,
                         emu16_far stack, emu16_far code);
/* How many tracked calls have their return address at or above `stack`. */
uint32_t backtrace_calls_above(const emu16 *m, emu16_far stack);
/* Starts the record with these calls, the innermost first. */
emu16_status call_record_start(emu16 *m, const tracked_call *calls, size_t count);

/* arguments.c: calls that have more than integers and guest pointers. */
emu16_status arguments_build_frame(emu16 *m, host_call *call, const emu16_argument *arguments);
/* Takes the declared result of a call that has just returned. */
emu16_status arguments_take_result(emu16 *m, const host_call *call);
emu16_status arguments_refuse_compiler(emu16 *m, emu16_far function);

/* call.c */
/* Moves the call's SP down over `size` bytes. NULL, with the last error set, if there is no room.
 */
uint8_t *call_push(emu16 *m, host_call *call, uint32_t size);
/* Pushes the return address below room for the arguments, which it returns. Fails as call_push. */
uint8_t *call_push_frame(emu16 *m, host_call *call, const argument_layout *layout);
/* Drops every call, as their program has gone. */
void call_forget_all(emu16 *m);
const host_call *call_innermost(const emu16 *m);
/* Checks and ends the innermost call, which has just returned. */
emu16_status call_finish(emu16 *m);
void call_note_outcome(emu16 *m, emu16_status status);
emu16_result call_make_result(emu16 *m, char model, uint32_t value, uint16_t ds);

/* callback.c */
/* NULL unless a callback has this address. */
const placed_callback *callback_at(const emu16 *m, emu16_far code);
/* Runs the callback that the guest has just called, and returns to the guest. */
emu16_status callback_run(emu16 *m, placed_callback placed);

/* loans.c */
/* Copies the buffers among `count` arguments into the guest, and gives each one's pointer. */
emu16_status loans_lend(emu16 *m, host_call *call, const emu16_argument *arguments, size_t count,
                        emu16_far *pointers);
/* Checks the buffers of a call that has just returned, and copies them to the host. */
emu16_status loans_copy_back(emu16 *m, const host_call *call);
void loans_end(emu16 *m, const host_call *call);

/* Before the guest runs again: takes back what the buffers of finished calls added to DGROUP. */
void loans_restore_dgroup(emu16 *m);

/* Each reserves its memory in a new machine. */
void console_start(emu16 *m, const emu16_console *console);
void service_log_start(emu16 *m);
void intercept_start(emu16 *m);
void modules_start(emu16 *m);
void modules_free(emu16 *m);

/* fault.c */
emu16_status fault_report(emu16 *m, const emu16_fault *fault);
/* Why a pointer is bad: "is past the end of its segment, which has 32 bytes". */
emu16_label fault_explain(const emu16 *m, emu16_fault_kind kind, emu16_far pointer);

/* function.c: the model of the code at `address`. */
char function_model_at(emu16 *m, emu16_far address);
/* What the symbols of the module at `address` show; EMU16_ANY_COMPILER if they show nothing. */
emu16_compiler function_compiler_at(const emu16 *m, emu16_far address);
bool function_is_by_turbo_pascal(const emu16 *m, emu16_far address);
/* The bytes of arguments that the function's return instruction pops, or -1 if it has none. */
int32_t function_pops(emu16 *m, emu16_far entry);
/* Whether the function itself has an FSTP of a double to that variable. */
bool function_stores_double(emu16 *m, emu16_far entry, const char *variable);
/* Visits the instructions that can run from `entry`, but not its callees', until told to stop. */
void function_walk(emu16 *m, emu16_far entry,
                   bool (*visit)(void *context, const instruction *found), void *context);

/* intercept.c */
typedef enum intercept_outcome {
    INTERCEPT_PASSED,  /* CS:IP is unchanged */
    INTERCEPT_SKIPPED, /* the function was made to return without running */
    INTERCEPT_DIVERTED /* to a detour, or back to the function's entry */
} intercept_outcome;

/* `*outcome` starts as INTERCEPT_PASSED. */
emu16_status intercept_returns(emu16 *m, intercept_outcome *outcome);
emu16_status intercept_entries(emu16 *m, emu16_address address, intercept_outcome *outcome);

/* restart.c */
/* Whether the context is one of emu16's own tools, which the machine holds. */
bool machine_holds(const emu16 *m, const void *context);
void restart_begin_run(emu16 *m, run_kind kind);
void restart_end_run(emu16 *m);
void restart_hand_over(emu16 *m);
void restart_now(emu16 *m);
/* True for the hooks of the user, or of a tool that reports to the user, during a forecast. */
bool restart_mutes(const emu16 *m, const void *context);

/* Returns from the function at CS:IP, for whoever stands in for it. */
void intercept_return(emu16 *m, const argument_layout *layout, emu16_far caller);

/* rehearsal.c */
void scout_on_flow(void *context, control_flow flow, unsigned instruction_size, emu16_far stack,
                   emu16_far code);
void scout_take_turn(emu16 *m);

/* run.c */
emu16_status machine_refuse_frozen(emu16 *m);
emu16_status run_forecast(emu16 *m, uint64_t limit);

/* observers.c */
emu16_status observers_update_hooks(emu16 *m);
/*
 * Adding or removing the access hook drops every translation. Rehearsals come in bursts, so the
 * first that needs the hook keeps it, and the next alarm lets it go.
 */
void observers_keep_access_hook(emu16 *m, bool keeps);
void observers_ignore_access(void *context, const emu16_access *access);
/* Whether none of them could run the machine or take a snapshot from within a service. */
bool observers_allow_serving(emu16 *m);

#endif

/*
 * What a system (DOS, Win16) or a tool (the checker, the debugger) builds on.
 *
 * Whatever must survive a snapshot lives in the CPU's memory: guest memory, or cpu_reserve. Such
 * state holds no host pointers. Services never run the guest themselves: to call guest code they
 * push a frame that returns to a stub of theirs, so a run can stop and be saved at any instruction.
 */
#ifndef EMU16_MACHINE_INTERNAL_H
#define EMU16_MACHINE_INTERNAL_H

#include "cpu/cpu.h"
#include "emu16/inspect.h"
#include "symbols/readers.h"

/* A program's bytes, from a file or built in. */
typedef struct machine_program {
    const char *path;
    const uint8_t *bytes;
    size_t size;
    bool is_off_host;    /* `path` is only a name, so nothing is looked for beside it */
    symbol_file symbols; /* all 0, or just the path of a file to read, or a file's contents too */
    symbol_file debug;   /* with `is_off_host`: the contents of a .sym or .tds file, if any */
} machine_program;

#define SEGMENT_SIZE 0x10000U

/*
 * Where a byte is, as the guest sees it. A huge block has consecutive locations, and a block that
 * the system moves without changing its pointers keeps them.
 */
typedef uint32_t location;

/* How one system's pointers lead to memory. */
typedef struct address_space {
    location (*location_of)(const emu16 *m, emu16_far pointer);
    emu16_far (*pointer_to)(location at);
    /* How many of `size` bytes from `at` are in memory and in one piece, and where they start. */
    uint32_t (*resolve)(const emu16 *m, location at, uint32_t size, emu16_address *address);
    uint32_t block_granule; /* a system block takes a whole number of these locations */
    uint16_t selector_bits; /* set in each selector that the guest gets; 0 for paragraphs */
    const char *block_name, *program_block_name, *allocator_name; /* for messages */
} address_space;

/* What the system could still give. */
typedef struct system_room {
    uint32_t bytes, selectors;
} system_room;

typedef void machine_root_visitor(void *context, const uint8_t *bytes, uint32_t size);

/* An operating system. Members that may be NULL say so. */
typedef struct machine_system {
    /* Sets up the system in a new machine; `*state` comes back from machine_system_state. */
    emu16_status (*boot)(emu16 *m, const emu16_options *options, void **state);
    void (*destroy)(void *state);
    /*
     * Leaves a program at its first instruction. For a DLL it sets `*is_library` and prepares a run
     * that initialises it and ends with machine_pause.
     */
    emu16_status (*load)(emu16 *m, const machine_program *program, const char *const *arguments,
                         bool *is_library);
    /* INT `vector`, with IP past it and nothing pushed. */
    emu16_status (*interrupt)(emu16 *m, uint8_t vector);
    /* May be NULL. True if the guest's own handler takes the fault or port access. */
    bool (*exception)(emu16 *m, uint8_t vector);
    bool (*port)(emu16 *m, const cpu_port_access *access);
    /* May be NULL. Called at each alarm: every MACHINE_TICK_INSTRUCTIONS, unless it sets another.
     */
    emu16_status (*tick)(emu16 *m);
    void (*press_break)(emu16 *m); /* may be NULL */
    /* May be NULL. Called when a run ends, and after a restore. */
    void (*paused)(emu16 *m);
    void (*restored)(emu16 *m);
    emu16_status (*each_segment)(emu16 *m, emu16_segment_visitor *visit, void *context);
    emu16_holdings (*holdings)(emu16 *m);
    void (*reset_peaks)(emu16 *m);
    const char *(*missing_memory)(const emu16 *m); /* may be NULL */
    /* These are NULL in a dump. */
    const address_space *space;
    system_room (*room)(emu16 *m);
    void (*delay_reuse)(emu16 *m, bool is_delayed); /* of freed blocks, to expose stale pointers */
    /* May be NULL. While reuse is delayed, leaves a gap after each new local block as well. */
    void (*keep_apart)(emu16 *m, bool is_kept);
    /* May be NULL. Sends block events for whatever has changed without one. */
    void (*announce_blocks)(emu16 *m);
    /* May be NULL. What the system keeps for the program outside guest memory, such as pointers. */
    void (*each_root)(emu16 *m, machine_root_visitor *visit, void *context);

    /* The selector for the buffers of calls from the host, which no block may have; 0 on DOS. */
    uint16_t loan_selector;
    /*
     * May be NULL together. The first takes bytes from a segment's local heap with no event or log,
     * and gives their offset. It gives 0 rather than crowd a heap that cannot grow.
     */
    uint16_t (*borrow_near)(emu16 *m, uint16_t segment, uint16_t size);
    void (*give_back_near)(emu16 *m, emu16_far pointer);
    bool (*extend_segment)(emu16 *m, uint16_t segment, uint32_t size);
    /* Where its local heap ends, or 0; and going back to that, if nothing past it is in use. */
    uint16_t (*local_heap_end)(emu16 *m, uint16_t segment);
    void (*shrink_segment)(emu16 *m, uint16_t segment, uint32_t size, uint16_t heap_end);

    /* May be NULL. Names that are in no symbol table: exports and the system's own entry points. */
    bool (*find_symbol)(emu16 *m, const char *name, emu16_symbol *symbol);
    bool (*symbol_at)(emu16 *m, emu16_far address, emu16_symbol *symbol);
} machine_system;

/* One BIOS timer tick of the deterministic clock, which makes the machine about 18 MIPS. */
#define MACHINE_TICK_INSTRUCTIONS UINT64_C(1000000)

/* Has the system's `tick` called after the first jump at or past this cpu_clock. */
void machine_set_alarm(emu16 *m, uint64_t time);

/* Conventional memory and the global heap, unless the options say. */
#define MACHINE_DOS_KIB 640U
#define MACHINE_WIN16_KIB 32768U

/* A system's name for a sentence, and its word for --target and in files. */
static inline const char *target_name(emu16_target target)
{
    return target == EMU16_TARGET_WIN16 ? "Win16" : "DOS";
}

static inline const char *target_word(emu16_target target)
{
    return target == EMU16_TARGET_WIN16 ? "win16" : "dos";
}

struct heap_kind;

/* Makes the CPU and boots `system` on it. `options->target` is DOS or Win16 by now. */
emu16 *machine_create(const machine_system *system, const struct heap_kind *const *heaps,
                      const emu16_options *options, emu16_error *error);

/* Destroys a machine that could not be set up, and gives its last error. Returns NULL. */
emu16 *machine_give_up(emu16 *m, emu16_error *error);

/* As emu16_destroy, for a process that is about to end: freeing the CPU is left to its exit. */
void machine_abandon(emu16 *m);

/* The path of the first program or library that was loaded, as it was found; or NULL. */
const char *machine_first_path(const emu16 *m);

/* The heaps that the machine can recognise, NULL-ended. */
const struct heap_kind *const *machine_heaps(const emu16 *m);
emu16_status machine_load(emu16 *m, const machine_program *program, const char *const *arguments);

cpu *machine_cpu(const emu16 *m);
void *machine_system_state(const emu16 *m);
const machine_system *machine_system_of(const emu16 *m);

/*
 * Gives a tool `size` zeroed bytes on the host, under any address of its own as the key. They last
 * until the machine is destroyed, when `release` (which may be NULL) sees them first. NULL, with
 * the last error set, if the host is out of memory.
 */
void *machine_attach(emu16 *m, const void *key, size_t size, void (*release)(void *object));
void *machine_attached(const emu16 *m, const void *key);

/* The same for state that snapshots hold. Write to it only through MACHINE_EDIT. */
const void *machine_reserve(emu16 *m, size_t size);
void *machine_edit(emu16 *m, const void *place, size_t size);
#define MACHINE_EDIT(m, place) machine_edit(m, place, sizeof *(place))

/* Unlike emu16_add_observer, this does not start to track blocks for an observer's `block`. */
emu16_status machine_observe(emu16 *m, const emu16_observer *observer);

/*
 * This interceptor enters after the function's others and leaves before them, and may steer.
 * `layout` is NULL if the function follows its convention.
 */
struct argument_layout;
emu16_status machine_intercept_innermost(emu16 *m, const emu16_interceptor *interceptor,
                                         const struct argument_layout *layout);

/*
 * Steering, which the function's other interceptors do not see. In `enter`: `first` runs with the
 * activation's arguments, and then the call starts afresh. In `leave`: the call starts afresh.
 */
void machine_detour(emu16 *m, const emu16_interceptor *first);
void machine_call_again(emu16 *m);

/* How many calls from the host are under way. */
uint32_t machine_host_calls(const emu16 *m);

/* The copy of a host's buffer that a call has been given. The guard bytes lie on each side. */
typedef struct machine_loan {
    emu16_far pointer;
    uint16_t size, guard;
    emu16_far function;
    uint8_t argument; /* from 1 */
    bool is_far;      /* it lies where nothing but such copies ever does */
    bool holds_pointer;
} machine_loan;

/* Told when each loan starts and ends, which is in stack order. It takes over finding overruns. */
typedef void machine_loan_watcher(void *context, const machine_loan *loan, bool is_lent);
void machine_watch_loans(emu16 *m, machine_loan_watcher *watcher, void *context);

/* The loans of the calls under way, from the oldest at 0. NULL past the newest. */
const machine_loan *machine_loan_at(const emu16 *m, size_t index);
#define MACHINE_MAX_LOANS 128U

/* Like cpu_decode, but an INT that stands for an x87 instruction includes that one's operand. */
instruction machine_decode(emu16 *m, emu16_far code);

bool machine_tracks_calls(const emu16 *m);

/* With emu16_track_calls: how many calls, the host's included, are under way. */
uint32_t machine_call_depth(emu16 *m);

/* Places for a return address, on one stack. */
typedef struct stack_span {
    emu16_far lowest, highest;
} stack_span;

/*
 * With emu16_track_calls: told where a call's return address is, and where its caller's is. It
 * narrows `quiet` to where both may lie without its being told, until machine_forget_dull_sites.
 */
typedef void machine_call_watcher(void *context, emu16_far slot, emu16_far outer_slot,
                                  stack_span *quiet);
void machine_watch_calls(emu16 *m, machine_call_watcher *watcher, void *context);

/* A mark that is kept on the return address of each call under way, in a shadow of guest memory. */
typedef struct machine_return_marks {
    const uint8_t *shadow;
    emu16_address address; /* of the shadow, which is reserved memory */
    uint32_t size;
    uint8_t mark;
} machine_return_marks;

/* With emu16_track_calls. */
void machine_mark_returns(emu16 *m, machine_return_marks marks);

/* A call under way, as emu16_track_calls keeps it. */
typedef struct tracked_call {
    emu16_far stack; /* where the return address is */
    emu16_far caller;
    emu16_far callee; /* 0 if the call was made before calls were tracked */
    uint8_t instruction_size;
    bool is_far;
    uint64_t moment; /* the instructions that had run when the callee began */
} tracked_call;

/* In `called`: tracks the call from the host too. Its instruction's size is 0. */
void machine_track_host_call(emu16 *m);

/* On DOS: forgets the innermost calls whose stacks lie at this segment or above. */
void machine_forget_calls_from(emu16 *m, uint16_t segment);

/* Those that are under way now, the outermost first. */
const tracked_call *machine_tracked_calls(emu16 *m, uint32_t *count);

/* A call, a return or an indirect jump that has just been made. */
typedef struct machine_jump {
    control_flow flow; /* FLOW_NEXT if calls have only now been found to be over */
    emu16_far stack, target;
    const tracked_call *ended; /* the calls that it has left, the outermost first */
    uint32_t ended_count;
    const tracked_call *begun; /* or NULL */
} machine_jump;

/*
 * What a watcher needs to hear of next. A site is one instruction's call of one function on one
 * stack, the ordinary return from that call, or an indirect jump to one target.
 */
typedef enum machine_interest {
    MACHINE_SITE_IS_DULL, /* until the instruction count is a multiple of MACHINE_DULL_PERIOD */
    MACHINE_SITE_MATTERS,
    MACHINE_NEXT_JUMP_MATTERS /* as does this site */
} machine_interest;

#define MACHINE_DULL_PERIOD (UINT64_C(1) << 20)

/*
 * For a watcher, while it is being told of a jump. It will hear of the jump that ends the call with
 * its return address at `slot`, or any call further out, however dull the site.
 */
void machine_await_return(emu16 *m, emu16_far slot);

/* Makes every site matter again. */
void machine_forget_dull_sites(emu16 *m);

/*
 * With emu16_track_calls, for up to 15 watchers. One that halts the run does so before the target's
 * code runs.
 */
typedef machine_interest machine_jump_watcher(void *context, const machine_jump *jump);
emu16_status machine_watch_jumps(emu16 *m, machine_jump_watcher *watcher, void *context);

/* The bits of `mask` in the tags of this context's calls under way. A detour has them all. */
uint32_t machine_active_tags(const emu16 *m, const void *context, uint32_t mask);

/* Where the return address is of the innermost of those calls that has any such bit; or 0. */
emu16_far machine_active_slot(const emu16 *m, const void *context, uint32_t mask);

/* False while the host has control, as opposed to the guest or a service. */
bool machine_is_in_run(const emu16 *m);

/* True after an emu16_stop that no run has answered yet. */
bool machine_is_stop_pending(const emu16 *m);

/* A host callback's address lies inside an instruction of the guest's. */
bool machine_is_callback(const emu16 *m, emu16_far code);

/* From now on runs and calls are refused, and this is the backtrace. The arrays must last. */
void machine_freeze(emu16 *m, const emu16_far *frames, const emu16_far *slots, size_t count);

/* As emu16_backtrace. `slots`, if not NULL, gets where each frame's return address is, or 0. */
size_t machine_backtrace(emu16 *m, emu16_far *frames, emu16_far *slots, size_t capacity);

/* ---- Ending a run. Each returns the status for the service to return. ---- */

/* Sets the last error. The sentence starts in lower case and has no full stop. */
emu16_status machine_fail(emu16 *m, emu16_status code, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
emu16_error *machine_error(emu16 *m);

/* "<service> is not supported; called from 0117:0042 main+12". */
emu16_status machine_unsupported(emu16 *m, const char *service, emu16_far caller);

/*
 * For hooks, which cannot return a status: like emu16_stop, but the run ends with `code` and the
 * last error as the hook has set it.
 */
void machine_halt(emu16 *m, emu16_status code);

/* The program has ended. Until the next load, only calls run. */
emu16_status machine_exit(emu16 *m, int code);

/* Ends the run with EMU16_OK and nothing left to run but calls, as after loading a DLL. */
emu16_status machine_pause(emu16 *m);

/* ---- The guest's memory, for services ---- */

/*
 * These check as the CPU would, and tell the observers. A bad pointer gives EMU16_FAULT with the
 * last error set. On DOS the offset wraps at 64 KiB.
 */
emu16_status machine_read(emu16 *m, emu16_far from, void *to, uint32_t size);
emu16_status machine_write(emu16 *m, emu16_far to, const void *from, uint32_t size);
/* Reads up to a NUL; a longer string is cut to `capacity - 1` bytes. */
emu16_status machine_read_string(emu16 *m, emu16_far from, char *to, size_t capacity);
emu16_status machine_push(emu16 *m, uint16_t value);

/* Tells the observers of a range in one piece that a service reaches in some other way. */
void machine_note_transfer(emu16 *m, emu16_far pointer, uint32_t size, bool is_write);

/* The real-mode pointer with the lowest offset, for a linear address below 10FFF0h. */
static inline emu16_far machine_low_pointer(uint32_t linear)
{
    const uint32_t segment = linear / 16 < UINT16_MAX ? linear / 16 : UINT16_MAX;
    return emu16_make_far((uint16_t)segment, (uint16_t)(linear - segment * 16));
}

static inline uint32_t machine_low_linear(emu16_far pointer)
{
    return emu16_segment_of(pointer) * 16U + emu16_offset_of(pointer);
}

/* For walkers: the bytes at `pointer`, or NULL if any is out of reach. Sets no error. */
const uint8_t *machine_view(const emu16 *m, emu16_far pointer, uint32_t size);

/* ---- What services report ---- */

/* For a finished call: fill the whole entry, and then log it, which tells the observers. */
emu16_service_call *machine_next_log_entry(emu16 *m);
void machine_log_service(emu16 *m);

/* Asks the observers and the user's memory gate. */
bool machine_grants(emu16 *m, const char *service, uint32_t bytes);

/* The same for an object of GDI's or USER's. The second is true while they are being asked. */
bool machine_grants_object(emu16 *m, const char *service, uint32_t bytes);
bool machine_is_object_request(const emu16 *m);

/* Tells the observers that the system has moved a block to another address. */
void machine_note_move(emu16 *m, emu16_address from, emu16_address to, uint32_t size);

/* A service may now call a function of the user's, which is free to run the machine. */
void machine_note_handler(emu16 *m);

void machine_note_symbols(emu16 *m); /* a function that had no name is now known */
void machine_note_task(emu16 *m, const emu16_task *task);
void machine_note_exit(emu16 *m, uint16_t owner);
void machine_note_resident(emu16 *m, uint16_t owner); /* a child; only the tracker hears */
void machine_note_handle(emu16 *m, const emu16_handle_event *event);
void machine_note_object(emu16 *m, const emu16_object_event *event);
void machine_note_finding(emu16 *m, const struct emu16_finding *finding);
void machine_note_operation(emu16 *m, const struct emu16_operation *operation);
bool machine_wants_operations(const emu16 *m);

/*
 * A system's block events go to the tracker, if there is one, which completes and publishes them.
 * It hears of an exit after all observers have.
 */
typedef void machine_block_tracker(void *context, emu16_block_event *event);
typedef void machine_exit_tracker(void *context, uint16_t owner, bool stays_resident);
void machine_track_blocks(emu16 *m, machine_block_tracker *tracker, machine_exit_tracker *exited,
                          void *context);
void machine_note_block(emu16 *m, emu16_block_event *event);
void machine_publish_block(emu16 *m, const emu16_block_event *event);

/* Whether effects on the host may wait for machine_flush, as no hook of the user's could tell. */
bool machine_may_buffer(const emu16 *m);
void machine_set_flusher(emu16 *m, emu16_status (*flush)(void *context), void *context);
/* A failure ends the run. */
void machine_flush(emu16 *m);

/* The console of the options, with output kept for emu16_output if it has no `write`. */
void machine_console_write(emu16 *m, int stream, const char *bytes, size_t size);
size_t machine_console_read(emu16 *m, char *bytes, size_t size);

/*
 * What may leave the machine. LIVE: everything. JOURNAL: the same, but results are recorded, so
 * that running again from a snapshot gets them back with no second effect. TRIAL: the guest sees
 * its own writes, but files and the console stay untouched, and a restore forgets the writes.
 */
typedef enum machine_effects {
    MACHINE_EFFECTS_LIVE,
    MACHINE_EFFECTS_JOURNAL,
    MACHINE_EFFECTS_TRIAL
} machine_effects;

void machine_set_effects(emu16 *m, machine_effects effects);
machine_effects machine_effects_of(const emu16 *m);

/* ---- Starting a run over, which the user does not see: no effect happens twice ---- */

typedef struct machine_restarter {
    bool (*may_restart)(void *context); /* asked as a run begins */
    void (*prepare)(void *context);     /* just before the point that it would start over from */
    /* Called between the events of a run that cannot start over. It may call machine_forecast. */
    void (*look_ahead)(void *context);
    /*
     * The machine is as it was then. With `has_strayed`, the attempt before asked the host for
     * something else than its forerunner did, so this one must go the forerunner's way.
     */
    void (*restarted)(void *context, bool has_strayed);
    /* A call has returned, or the program waits for the host. It may call machine_restart. */
    void (*handing_over)(void *context);
    void *context;
} machine_restarter;

void machine_set_restarter(emu16 *m, machine_restarter restarter);

/*
 * Runs on, unseen and with no effect on the host, and then goes back. That run can start over. It
 * ends with the program or the call, at `limit`, at input or at a function of the user's, and then
 * `ended` sees the machine. With `is_certain` it got to its end, and the real run will do the same.
 */
void machine_forecast(emu16 *m, uint64_t limit, void (*ended)(void *context, bool is_certain));
bool machine_is_forecasting(const emu16 *m);

/* True in a forecast, unless the run that it foresees is a trial and so reads ahead too. */
bool machine_forbids_input(const emu16 *m);

/* Not while stepping, debugging or on trial, nor if the user has hooks that would be misled. */
bool machine_can_restart(const emu16 *m);

/* In a service or an interceptor, if the machine can: starts over once that has ended. */
void machine_restart(emu16 *m);

/* In `restored`: the run is starting over, so an observer should forget all that it has heard. */
bool machine_is_restarting(const emu16 *m);

/*
 * Like emu16_run. Unless `is_first`, it is part of the last run, and the host must have changed
 * nothing since. Unless `is_last`, running out of budget sets no message.
 */
emu16_status machine_run_slice(emu16 *m, bool is_first, bool is_last);

/* For the journal: whether a request must be the recorded one, that it is not, or that none is. */
bool machine_must_repeat(const emu16 *m);
emu16_status machine_stray(emu16 *m);
void machine_forgo_restart(emu16 *m);

/* ---- Symbols ---- */

/* As emu16_find_symbol, but leaves the last error alone. `symbol` may be NULL. */
bool machine_has_symbol(emu16 *m, const char *name, emu16_symbol *symbol);

/* Visits each symbol of each loaded module until `visit` returns false. */
void machine_each_symbol(emu16 *m, bool (*visit)(void *context, const emu16_symbol *symbol),
                         void *context);

typedef struct machine_line {
    const char *file;
    uint32_t line;
    emu16_far address; /* one line may have several */
} machine_line;

/* Visits each line record of each loaded module, in address order, until `visit` returns false. */
void machine_each_line(emu16 *m, bool (*visit)(void *context, const machine_line *line),
                       void *context);

/*
 * The host's path of a source file that the symbols name, in any letter case: from the current
 * folder, or else from the folder of a program that has been loaded. The caller frees it. NULL if
 * there is none.
 */
char *machine_find_source(const emu16 *m, const char *name);

struct emu16_frame;

/* What the symbols say of `address`, as one frame of a backtrace. */
struct emu16_frame machine_frame_at(emu16 *m, emu16_far address);

/* One line of a backtrace: "    #0 0117:0042 malloc+12 at fast.c:80". */
void machine_write_frame(size_t index, const struct emu16_frame *frame, emu16_writer out);

#endif

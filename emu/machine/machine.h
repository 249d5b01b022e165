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
} machine_program;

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
    /* May be NULL. Called each time cpu_clock passes a multiple of MACHINE_TICK_INSTRUCTIONS. */
    emu16_status (*tick)(emu16 *m);
    /* May be NULL. Called when a run ends, and after a restore. */
    void (*paused)(emu16 *m);
    void (*restored)(emu16 *m);
    emu16_status (*each_segment)(emu16 *m, emu16_segment_visitor *visit, void *context);
    emu16_holdings (*holdings)(emu16 *m);
    void (*reset_peaks)(emu16 *m);
    /* May be NULL. Names that are in no map: exports and the system's own entry points. */
    bool (*find_symbol)(emu16 *m, const char *name, emu16_symbol *symbol);
    bool (*symbol_at)(emu16 *m, emu16_far address, emu16_symbol *symbol);
} machine_system;

/* One BIOS timer tick of the deterministic clock, which makes the machine about 18 MIPS. */
#define MACHINE_TICK_INSTRUCTIONS UINT64_C(1000000)
#define MACHINE_WIN16_KIB 32768U /* the global heap, unless the options say */

/* Makes the CPU and boots `system` on it. `options->target` is DOS or Win16 by now. */
emu16 *machine_create(const machine_system *system, const emu16_options *options,
                      emu16_error *error);
emu16_status machine_load(emu16 *m, const machine_program *program, const char *const *arguments);

cpu *machine_cpu(const emu16 *m);
void *machine_system_state(const emu16 *m);
const machine_system *machine_system_of(const emu16 *m);

/* Host-side objects that the machine owns and destroys, the last slot first. */
typedef enum machine_slot {

    MACHINE_SLOT_CHECKER,
    MACHINE_SLOT_COVERAGE,
    MACHINE_SLOT_DEBUGGER,
    MACHINE_SLOT_TEST,
    MACHINE_SLOT_COUNT
} machine_slot;

void machine_attach(emu16 *m, machine_slot slot, void *object, void (*destroy)(void *object));
void *machine_attached(const emu16 *m, machine_slot slot);

/* How many calls from the host are under way. */
uint32_t machine_host_calls(const emu16 *m);

/* With emu16_track_calls: how many calls, the host's included, are under way. */
uint32_t machine_call_depth(emu16 *m);

/* With emu16_track_calls: told after each call, of where its return address and the last one are.
 */
typedef void machine_call_watcher(void *context, emu16_far slot, emu16_far outer_slot);
void machine_watch_calls(emu16 *m, machine_call_watcher *watcher, void *context);

/*
 * For the checker, which watches accesses first: while no other observer does, it is not told of
 * those in this range. That takes a third off its time. Not in an access hook.
 */
void machine_spare_stack(emu16 *m, emu16_address address, uint32_t size);

/* The bits of `mask` in the tags of this context's calls under way. A detour has them all. */
uint32_t machine_active_tags(const emu16 *m, const void *context, uint32_t mask);

/* False while the host has control, as opposed to the guest or a service. */
bool machine_is_in_run(const emu16 *m);

/* True after an emu16_stop that no run has answered yet. */
bool machine_is_stop_pending(const emu16 *m);

/* From now on runs and calls are refused, and this is the backtrace. `frames` must last. */
void machine_freeze(emu16 *m, const emu16_far *frames, size_t count);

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

/* For walkers: the bytes at `pointer`, or NULL if any is out of reach. Sets no error. */
const uint8_t *machine_view(const emu16 *m, emu16_far pointer, uint32_t size);

/* ---- What services report ---- */

/* Logs a finished call and tells the observers. */
void machine_log_service(emu16 *m, const emu16_service_call *call);

/* Asks the observers and the user's memory gate. */
bool machine_grants(emu16 *m, const char *service, uint32_t bytes);

/* Tells the observers that cpu_store_resize moved a block. */
void machine_note_move(emu16 *m, emu16_address from, emu16_address to, uint32_t size);

/* Tells the observers that the DOS program with this PSP is exiting. */
void machine_note_exit(emu16 *m, uint16_t psp);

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

#endif

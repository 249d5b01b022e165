/* Watching a machine run. A machine pays only for the hooks that are set. */
#ifndef EMU16_HOOKS_H
#define EMU16_HOOKS_H

#include "emu16/allocations.h"
#include "emu16/call.h"
#include "emu16/objects.h"
#include "emu16/services.h"

/* A run of instructions that is about to execute; only the last can be a jump. */
typedef struct emu16_code_run {
    emu16_address address;
    uint16_t size;
    uint16_t instructions;
} emu16_code_run;

typedef struct emu16_access {
    emu16_address address;
    uint8_t size;
    bool is_write;
    uint64_t value; /* read, or about to be written */
} emu16_access;

/* A Win16 program, as InitTask finds it. The stack lies between two offsets in SS. */
typedef struct emu16_task {
    uint16_t data_segment, stack_low, stack_top;
} emu16_task;

struct emu16_finding;
struct emu16_operation;

/*
 * The one way to hear what a machine does. Each member is a hook, and may be NULL. A hook may read
 * the machine and call emu16_stop, but not run it or change its registers. Counts read in `code`
 * cover everything before that run.
 */
typedef struct emu16_observer {
    void (*code)(void *context, const emu16_code_run *run);
    /* Before each write and after each read by an instruction. About five times slower. */
    void (*access)(void *context, const emu16_access *access);
    /* A service or the host is about to write, or has read, guest memory through a pointer. */
    void (*transfer)(void *context, emu16_far pointer, uint32_t size, bool is_write);
    void (*service)(void *context, const emu16_service_call *call);
    /*
     * A block has changed. The heap concerned may be in mid-change. Each call of the malloc family
     * then costs about half a microsecond.
     */
    void (*block)(void *context, const emu16_block_event *event);
    /* A Win16 block was locked or unlocked, a handle was misused, or an EMS page was unmapped. */
    void (*handle)(void *context, const emu16_handle_event *event);
    /* A Win16 object was made, destroyed, leaked or misused. */
    void (*object)(void *context, const emu16_object_event *event);
    /* The checker has a new finding. Its repeats are only counted. */
    void (*finding)(void *context, const struct emu16_finding *finding);
    /* A replay has finished an operation. Finding its fields may cost further guest calls. */
    void (*operation)(void *context, const struct emu16_operation *operation);
    /* A Win16, EMS or XMS block now has another address. Its pointers are unchanged. */
    void (*moved)(void *context, emu16_address from, emu16_address to, uint32_t size);
    /* Names may mean something else now, after a load, an unload or a restore. */
    void (*symbols_changed)(void *context);
    /* A program or DLL and its symbols were loaded. */
    void (*loaded)(void *context);
    void (*task_started)(void *context, const emu16_task *task);
    /* A call from the host is set up, and is about to run. */
    void (*called)(void *context);
    void (*restored)(void *context);
    /* Like a memory gate (see services.h), and asked before it. False refuses the request. */
    emu16_memory_gate *request;
    /* The program with this PSP or task handle is exiting. Its memory is still there. */
    void (*exiting)(void *context, uint16_t owner);
    /* The CPU has stopped for a service, an interrupt or the host, which may now move it. */
    void (*yielded)(void *context);
    /* A run has ended, with the last error set. */
    void (*paused)(void *context, emu16_status status);
    void *context;
} emu16_observer;

/* `observer` must last, unchanged, until it is removed. Fails only if the host is out of memory. */
emu16_status emu16_add_observer(emu16 *m, const emu16_observer *observer);
void emu16_remove_observer(emu16 *m, const emu16_observer *observer);

typedef struct emu16_interceptor emu16_interceptor;

/*
 * An interceptor runs host code on entry to a guest function and on its return. An activation is
 * one such call.
 */
typedef struct emu16_activation {
    uint32_t arguments[4];
    emu16_far caller; /* where it returns to */
    unsigned depth;   /* this context's activations that enclose this one */
    uint32_t tag;     /* the interceptor's */
    uint32_t note[2]; /* for `enter` to pass to `leave` */
    /* In `leave`, the result. If `enter` sets `skip`, the function does not run and returns it. */
    emu16_result result;
    bool skip;
} emu16_activation;

struct emu16_interceptor {
    emu16_function function;
    emu16_argument_kind parameters[4]; /* up to the first EMU16_ARGUMENT_END */
    emu16_argument_kind returns;
    /*
     * Either may be NULL. `enter` may change the arguments, and `leave` the field of the result
     * that `returns` names. A status other than EMU16_OK ends the run.
     */
    emu16_status (*enter)(void *context, emu16_activation *call);
    emu16_status (*leave)(void *context, emu16_activation *call);
    void *context;
    uint32_t tag; /* tells apart the interceptors of one context */
};

/*
 * Copies `interceptor`. Gives EMU16_BAD_ARGUMENT if the function's address is not valid. Each
 * intercepted call costs about half a microsecond.
 */
emu16_status emu16_intercept(emu16 *m, const emu16_interceptor *interceptor);

/* Removes every interceptor that has this context. */
void emu16_remove_interceptors(emu16 *m, const void *context);

#endif

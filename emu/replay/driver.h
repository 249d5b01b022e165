/*
 * A driver turns a trace's operations into calls to one built-in heap, and describes the outcome in
 * the words of that heap's recordings. Each name that users can give has one driver.
 *
 * A replay can be saved and restored between any two instructions of a call, so a driver keeps
 * nothing in host variables: what must last is in replay_state. Of the replay itself, a driver may
 * read `machine`, `driver` and `memory_is_given`.
 */
#ifndef EMU16_DRIVER_H
#define EMU16_DRIVER_H

#include "emu16/emu16.h"

typedef emu16_replay replay;

/* What one of the trace's IDs holds. All zeros at first and after a failed allocation. */
typedef struct replay_block {
    emu16_far pointer; /* or a handle, if the driver has `locate`. Kept after a free */
    uint32_t size;     /* as asked for */
    bool is_live;
} replay_block;

typedef struct replay_step {
    char letter;
    uint8_t argument_count;
    uint32_t arguments[3];  /* as written: `a ID SIZE` has the size in [1]. Negative ones wrap */
    uint32_t slot;          /* stands for the ID, if the operation has one */
    replay_block block;     /* what the ID held before the operation */
    unsigned stage;         /* how many of this operation's replay_calls have returned */
    emu16_result result;    /* of the latest of them */
    uint64_t first_service; /* the index for emu16_service_at of this operation's first */

    /* For `describe`: whether the operation asked for a block, and the block that it got or 0. */
    bool has_outcome;
    emu16_far outcome;
} replay_step;

/* The form of an operation other than a, r and f. */
typedef struct replay_syntax {
    char letter;
    const char *arguments; /* 'i' an ID, 'n' a number, 'd' a signed one; upper case is optional */
    bool is_raw; /* reads, writes or frees raw memory: such a trace's blocks are left unfilled */
} replay_syntax;

/* Every member from `extras` on may be NULL or 0, but for `advance`. */
typedef struct heap_driver heap_driver;
struct heap_driver {
    emu16_heap_info info;
    const char *family; /* the image is <family>-<dos|win16>-<model> */
    int policy;         /* the driver's own, to tell the names that share its code apart */

    const replay_syntax *extras; /* ended by letter 0 */
    const char *const *settings; /* the `# set` keys, NULL-ended. Other heaps' keys are skipped */
    uint32_t state_size;

    /* Readies a machine that has run to main, with or without a replay: selects the policy. */
    emu16_status (*prepare)(emu16 *m, const heap_driver *driver);
    /* `key` is one of `settings`. Those above the first operation are set before `start`. */
    emu16_status (*set)(replay *r, const char *key, uint32_t value);
    emu16_status (*start)(replay *r);
    /*
     * Called at stage 0, and again after each call that it asks for with replay_call. The operation
     * is over when it returns without asking for one.
     */
    emu16_status (*advance)(replay *r, const replay_step *step);
    /* Adds the fields that describe a finished operation. Called only if one is observed. */
    void (*describe)(replay *r, const replay_step *step);
    /* For a heap that moves blocks: where the block with this handle is now. */
    emu16_far (*locate)(replay *r, emu16_far handle);
    /* For a heap with one fixed arena: the bytes in use. Called after each operation. */
    uint32_t (*footprint)(replay *r);
};

/* `state_size` bytes, zeros at first. Ask again after a guest call. */
void *replay_state(replay *r);

/* ---- Calling the heap ---- */

/*
 * `return replay_call(r, "malloc", EMU16_U16(size))` from `advance` asks for a call that counts
 * towards the costs and that a debugger can step. The name must be a string constant.
 */
#define replay_call(r, ...) EMU16_CALL_(replay_call_list, r, __VA_ARGS__, EMU16_END)

/*
 * Calls the guest at once, for settings and fields, without counting the cost. If this or any
 * function below fails, it gives zeros and the replay ends with that error when the driver returns,
 * so a driver need not check.
 */
#define replay_ask(r, ...) EMU16_CALL_(replay_ask_list, r, __VA_ARGS__, EMU16_END)

emu16_status replay_call_list(replay *r, const char *function, const emu16_argument *arguments);
emu16_result replay_ask_list(replay *r, const char *function, const emu16_argument *arguments);

/* An `advance` for a, r and f through a C malloc family. A size past 65,535 fails with no call. */
emu16_status replay_standard(replay *r, const replay_step *step);

/* Its second half: enters in the ID table what a C function has returned for `size` bytes. */
emu16_status replay_take_result(replay *r, emu16_far pointer, uint32_t size);

/* ---- The ID table. The replay verifies a block before `advance` sees its r or f. ---- */

/* The step's ID now holds this new block, which is filled; or, with pointer 0, nothing. */
void replay_allocated(replay *r, emu16_far pointer, uint32_t size);

/*
 * The step's block is now here, with its contents, which are verified. With pointer 0 the request
 * failed and the old block stays. If the ID held nothing, this is replay_allocated.
 */
void replay_resized(replay *r, emu16_far pointer, uint32_t size);

/*
 * For a heap without realloc, where r is an allocation, a copy and a free. Call it with the
 * allocation's result. If it returns true, ask for a call that frees the old block, and then call
 * it again; `pointer` is ignored that time.
 */
bool replay_take_new_block(replay *r, emu16_far pointer, uint32_t size);

void replay_freed(replay *r, uint32_t slot);
replay_block replay_block_of(const replay *r, uint32_t slot);

/* The heap met a run-time error that ends a real program: this operation is the last. */
void replay_halt(replay *r, const char *cause);

/* ---- Fields, peeks and pokes ---- */

/* Adds "name=value" after a space; replay_append continues the field with no space. */
#define replay_field(r, ...) replay_add_text(r, true, __VA_ARGS__)
#define replay_append(r, ...) replay_add_text(r, false, __VA_ARGS__)
void replay_add_text(replay *r, bool is_field, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* A `describe` that gives addr=SEG:OFF or addr=null for an allocation. */
void replay_describe_address(replay *r, const replay_step *step);

/* `size` is 1, 2 or 4. */
uint32_t replay_peek(replay *r, emu16_far from, unsigned size);
void replay_poke(replay *r, emu16_far to, unsigned size, uint32_t value);

/* The address, or the 16-bit value, of a guest variable. The name must be a string constant. */
emu16_far replay_variable(replay *r, const char *name);
uint32_t replay_word(replay *r, const char *name);

/* Ends the replay with "<trace>:<line>: <cause>", unless it has failed already. */
#define replay_fail(r, code, ...)                                                                  \
    ((r)->status = (r)->status != EMU16_OK ? (r)->status                                           \
                                           : error_at(machine_error((r)->machine), code,           \
                                                      (r)->trace->name, (r)->line, __VA_ARGS__))

/* For a step that reads or writes through an ID without a block. */
#define replay_fail_without_block(r, step)                                                         \
    replay_fail(r, EMU16_BAD_FILE, "ID %" PRIu32 " holds no block", (step)->arguments[0])

#endif

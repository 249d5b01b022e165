/*
 * Calls from the guest into Windows. Every import leads to a stub in one code segment: an INT,
 * which brings the call here, and a RETF that pops its arguments.
 */
#ifndef EMU16_CALLS_H
#define EMU16_CALLS_H

#include "decode/opcodes.h"
#include "image/ne.h"
#include "os/win16/kernel.h"

#define STUB_SELECTOR 0x0007U
#define STUB_VECTOR 0xFEU
#define MAX_FOREIGN_IMPORTS 1536U
#define FIRST_VALID_HANDLE 32U /* a smaller result of LoadLibrary or WinExec is an error */

typedef struct kernel_call {
    kernel *k;
    const struct service *service;
    emu16_registers *registers;
    uint32_t arguments[EMU16_MAX_ARGUMENTS];
    emu16_far caller;
    emu16_status status; /* anything but EMU16_OK ends the run */
    bool is_diverted;    /* the service has set CS:IP itself, and has no result yet */
    bool is_resumed;     /* a callback has returned, and the service is being entered again */
    uint32_t answer;     /* the callback's result, from DX:AX */
    uint8_t *frame;      /* the service's own state; use CALL_FRAME */
    size_t frame_size;
} kernel_call;

enum service_trait {
    /* Which results the log marks as failures. */
    ZERO_FAILS = 0x01,
    NONZERO_FAILS = 0x02,
    SMALL_FAILS = 0x04, /* below FIRST_VALID_HANDLE */
    ONES_FAIL = 0x08,   /* -1 */
    /* These say what else comes back in registers. */
    CLEARS_ES = 0x10,
    CLOBBERS = 0x20,   /* nothing useful in BX, CX or DX, but for a result */
    ALSO_IN_CX = 0x40, /* the handle or selector again in CX */

    IS_HIDDEN = 0x80, /* KERNEL's own: neither exported nor logged */
    IS_CDECL = 0x100,
    /* What a failure means for the block events. The size comes second, and the handle first. */
    ALLOCATES = 0x200,
    FREES = 0x400,
    IS_LOCAL = 0x800,

    IS_PROCEDURE = 0x1000 /* a window procedure, which USER may run without the guest */
};

struct local_job;
struct local_block;
struct user;
struct job;
struct window;

/* What a signature says, worked out once so that no call has to read it. */
typedef struct call_layout {
    uint16_t wide, handles; /* a bit for each parameter */
    uint8_t count, size;    /* of the parameters; the size is in bytes */
    char result;
    char logged_name[sizeof((emu16_service_call *)NULL)->name];
} call_layout;

typedef struct service {
    uint16_t ordinal;
    const char *name;
    /*
     * A letter a parameter, a colon and the result: w word, d doubleword, p far pointer, - none.
     * A capital is a handle that must be live: A accelerators, B brush, D DC, G any of
     * GDI's, I icon or cursor, M menu, P palette, R region, T bitmap, W window. If it is not,
     * `serve` is not called, and the result is 0, or -1 with ONES_FAIL. A callback may destroy it
     * later.
     */
    const char *signature;
    uint32_t (*serve)(kernel_call *call);
    uint16_t traits;
    /* calls_start fills in these two. */
    const char *module;
    call_layout layout;
    /* These tell apart the services that share a `serve`. */
    uint32_t value;
    uint32_t (*on_global)(kernel_call *call, uint16_t selector);
    uint32_t (*on_heap)(struct local_job *job);
    uint32_t (*on_local)(struct local_job *job, struct local_block block);
    uint32_t (*on_user)(struct user *u, struct job *j, struct window *w);
} service;

/* Serves a function that always returns its row's `value`. */
uint32_t serve_constant(kernel_call *call);

/* For the row of a function that only draws or sounds. It checks its handles and returns TRUE. */
#define ONLY_DRAWS serve_constant, .value = 1

/* One of Windows' own modules. A row of zeros ends each table, and NULL ends the list of them. */
typedef struct service_group {
    const char *module;
    const service *const *tables;
} service_group;

/* The last has no `module`. */
extern const service_group service_groups[];

/* An import that emu16 does not have. One of `name` and `ordinal` may be unknown. */
typedef struct foreign_import {
    char module[32];
    char name[NE_NAME_SIZE];
    uint16_t ordinal;
} foreign_import;

/* Makes the stubs' segment, which must be the first block. */
emu16_status calls_start(kernel *k);

/* Serves INT STUB_VECTOR from within the stubs' segment. */
emu16_status calls_dispatch(kernel *k);

/* Puts IP back on the INT of a service that stopped the run, so that it can be retried. */
void calls_take_back(kernel *k, emu16_status status);

/* The stub of one of emu16's own functions, by name or if that is NULL by ordinal; or 0. */
emu16_far calls_find(const kernel *k, const char *module, const char *name, uint16_t ordinal);

/* The stub of a service that exists, even a hidden one. */
emu16_far calls_stub_named(const kernel *k, const char *name);

/* The service whose stub is at `address`, or NULL. */
const service *calls_service_at(const kernel *k, emu16_far address);

/* The stub of any other import, made on first use. 0, with the last error set, past the limit. */
emu16_far calls_foreign_stub(kernel *k, const char *module, const char *name, uint16_t ordinal);

/* The host's function for an import, known by `name` (may be empty), `ordinal` or both; or NULL. */
emu16_import *calls_host_import(const kernel *k, const char *module, const char *name,
                                uint16_t ordinal);

/* Describes the stub that holds `address`. False if there is none. */
bool calls_identify(const kernel *k, emu16_far address, foreign_import *import, emu16_far *start);

/* An INT `vector` and an IRET, for a guest that chains to the handler which it replaced. */
emu16_far calls_default_handler(uint8_t vector);

/* The IRET of one of those. */
static inline emu16_far calls_interrupt_return(void)
{
    return emu16_far_add(calls_default_handler(0), INT_SIZE);
}

/*
 * A gate is a routine in the stubs' segment, for work that needs the CPU. It returns to the
 * service's caller.
 */
typedef enum gate {
    GATE_RESUME, /* where a function returns to after call_back */
    GATE_DOS,
    GATE_X87_RESET,
    GATE_X87_SET_CONTROL,
    GATE_X87_GET_CONTROL,
    GATE_X87_ROUND,
    GATE_X87_POP_LONG,
    GATE_X87_GET_STATUS,
    GATE_X87_CLEAR_STATUS,
    GATE_X87_RETURN, /* from the program's exception handler */
    GATE_COUNT
} gate;

emu16_far calls_gate(gate which);

static inline uint16_t word_argument(const kernel_call *call, unsigned index)
{
    return (uint16_t)call->arguments[index];
}

static inline int16_t signed_argument(const kernel_call *call, unsigned index)
{
    return (int16_t)call->arguments[index];
}

/* Starts one of KERNEL's hidden services, which takes one word, on the host's stack. */
emu16_status calls_enter_hidden(kernel *k, const char *name, uint16_t argument);

/* The same on this stack. */
emu16_status calls_enter_hidden_at(kernel *k, const char *name, uint16_t argument, emu16_far stack);

void registers_jump(emu16_registers *registers, emu16_far code);

/* Keeps the first status that is not EMU16_OK. True while there is none. */
bool call_ok(kernel_call *call, emu16_status status);

/* Asks the memory gate, unless the call is resumed and so has asked already. */
static inline bool call_is_granted(const kernel_call *call, uint32_t bytes)
{
    return call->is_resumed || machine_grants(call->k->m, call->service->name, bytes);
}

/* Milliseconds since the machine was made. */
uint32_t call_uptime(kernel_call *call);

/* Ends the run, naming the function and a `condition` such as "with a file". Returns 0. */
uint32_t call_unsupported(kernel_call *call, const char *condition);

/* ---- characters.c ---- */

uint8_t ansi_lower(uint8_t c);
uint8_t ansi_upper(uint8_t c);

/* ---- diagnostics.c ---- */

/* Writes "title: text" as a line of standard error. */
void show_message(kernel_call *call, const char *title, const char *text);

/* ---- ordinals.c ---- */

/* NULL or 0 if the function is not among them. Case is ignored. */
const char *ordinal_name(const char *module, uint16_t ordinal);
uint16_t ordinal_of_name(const char *module, const char *name);

#endif

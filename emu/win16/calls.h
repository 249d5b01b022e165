/*
 * Calls from the guest into Windows. Every import leads to a stub in one code segment: an INT,
 * which brings the call here, and a RETF that pops its arguments.
 */
#ifndef EMU16_CALLS_H
#define EMU16_CALLS_H

#include "image/ne.h"
#include "win16/kernel.h"

#define STUB_SELECTOR 0x0007U
#define STUB_VECTOR 0xFEU
#define MAX_FOREIGN_IMPORTS 1536U

typedef struct kernel_call {
    kernel *k;
    const struct service *service;
    emu16_registers *registers;
    uint32_t arguments[EMU16_MAX_ARGUMENTS];
    emu16_far caller;
    emu16_status status; /* anything but EMU16_OK ends the run */
    bool is_diverted;    /* the service has set CS:IP itself, and has no result yet */
    /* After call_back, the service is entered again with these. */
    bool is_resumed;
    uint16_t answer; /* AX from the guest's function */
    uint16_t notes[2];
} kernel_call;

enum service_trait {
    ZERO_FAILS = 0x01,    /* for the log */
    NONZERO_FAILS = 0x02, /* likewise */
    CLEARS_ES = 0x04,
    SPOILS = 0x08,    /* leaves nothing useful in BX, CX or DX, unless it returns something there */
    ECHOES = 0x10,    /* repeats the handle or selector in CX */
    IS_HIDDEN = 0x20, /* KERNEL's own: neither exported nor logged */
    IS_CDECL = 0x40
};

typedef struct service {
    uint16_t ordinal;
    const char *name;
    /* A letter a parameter, a colon and the result: w word, d doubleword, p far pointer, - none. */
    const char *signature;
    uint32_t (*serve)(kernel_call *call);
    uint8_t traits;
} service;

typedef struct service_group {
    const char *module;
    const service *services;
    size_t count;
} service_group;

#define SERVICE_GROUP(module, services)                                                            \
    {                                                                                              \
        (module), (services), COUNT_OF(services)                                                   \
    }

extern const service_group global_services, local_services, selector_services, pointer_services,
    task_services, library_services, file_services, string_services, user_services,
    keyboard_services, x87_services;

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

/* The stub of one of emu16's own functions, by name or if that is NULL by ordinal; or 0. */
emu16_far calls_find(const kernel *k, const char *module, const char *name, uint16_t ordinal);
emu16_far calls_find_hidden(const kernel *k, const char *name);

/* The stub of any other import, made on first use. 0, with the last error set, past the limit. */
emu16_far calls_foreign_stub(kernel *k, const char *module, const char *name, uint16_t ordinal);

/* The host's function for an import, known by `name` (may be empty), `ordinal` or both; or NULL. */
emu16_import *calls_host_import(const kernel *k, const char *module, const char *name,
                                uint16_t ordinal);

/* Describes the stub that holds `address`. False if there is none. */
bool calls_identify(const kernel *k, emu16_far address, foreign_import *import, emu16_far *start);

/* An INT `vector` and an IRET, for a guest that chains to the handler which it replaced. */
emu16_far calls_default_handler(uint8_t vector);

/* An INT 21h and a RETF. */
emu16_far calls_dos_gate(void);

static inline uint16_t word_argument(const kernel_call *call, unsigned index)
{
    return (uint16_t)call->arguments[index];
}

void registers_jump(emu16_registers *registers, emu16_far code);

/*
 * Has the guest run a far Pascal function next, and then enters the service again with the same
 * arguments and notes. The service may set registers for the function afterwards.
 */
void call_back(kernel_call *call, emu16_far function, const uint16_t *words, size_t count);

/* Keeps the first status that is not EMU16_OK. True while there is none. */
bool call_ok(kernel_call *call, emu16_status status);

#endif

/* The guest's system calls: logging them, refusing them, and supplying your own. */
#ifndef EMU16_SERVICES_H
#define EMU16_SERVICES_H

#include "emu16/base.h"

#define EMU16_SERVICE_ARGUMENTS 4
#define EMU16_SERVICE_LOG_SIZE 4096

/* One finished call. docs/dos.md and docs/win16.md give each service's name and arguments. */
typedef struct emu16_service_call {
    char name[32]; /* "GlobalAlloc", or for DOS "21h/48h" */
    uint32_t arguments[EMU16_SERVICE_ARGUMENTS];
    uint32_t result;
    bool failed;
    emu16_far caller; /* where the call returns to */
} emu16_service_call;

/* Calls since the log was cleared: of one service, or of all if `name` is NULL. */
uint64_t emu16_service_count(emu16 *m, const char *name);

/* Call `index`, from 0. NULL if it is not among the latest EMU16_SERVICE_LOG_SIZE. */
const emu16_service_call *emu16_service_at(emu16 *m, uint64_t index);

void emu16_clear_service_log(emu16 *m);

/*
 * A memory gate is a function of yours that decides whether the system may grant a request. It is
 * called before each DOS or KERNEL request for more memory, with the service's name. If it returns
 * false, the request fails as it would with no memory left. A machine has one gate; NULL removes
 * it.
 */
typedef bool emu16_memory_gate(void *context, const char *service, uint32_t bytes);
void emu16_set_memory_gate(emu16 *m, emu16_memory_gate *gate, void *context);

/* Works on the machine's registers and memory. A status other than EMU16_OK ends the run. */
typedef emu16_status emu16_handler(emu16 *m, void *context);

/* Serves INT `vector` in place of the system, with IP past the INT. NULL removes the handler. */
void emu16_on_interrupt(emu16 *m, uint8_t vector, emu16_handler *handler, void *context);

#endif

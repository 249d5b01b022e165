/* Tasks. One program runs at a time; between programs the host's own task is current. */
#ifndef EMU16_TASKS_H
#define EMU16_TASKS_H

#include "os/win16/calls.h"
#include "os/win16/loader.h"

/* Makes the environment and the host's task, and leaves the registers ready for calls. */
emu16_status tasks_start(kernel *k);

/* Leaves the program at its first instruction. */
emu16_status task_begin(kernel *k, const win16_module *program, const char *const *arguments);

/* Prepares the rest of the run, which unloads the task's DLLs and frees what it owns. */
emu16_status task_exit(kernel *k, uint8_t code);

#define MOST_FILE_HANDLES 255U

/* Asks for so many file handles, and gives how many there are now. */
emu16_status task_set_handle_count(kernel *k, uint16_t *count);

/* ---- libraries.c ---- */

/*
 * Starts what `root` needs, imports first. The call is diverted until all have started. Returns the
 * DLL whose entry point has failed, otherwise NULL. It uses the call's frame.
 */
const win16_module *libraries_start(kernel_call *call, const win16_module *root);

/* Runs the WEP of each DLL that nothing needs any more. False while the call is diverted. */
bool libraries_stop_unneeded(kernel_call *call);

/* The modules that no load, no import and no running entry point or WEP holds. */
uint64_t libraries_unneeded(const kernel *k);

/* Ends the run with an error that names the DLL which `libraries_start` returned. */
void libraries_report_failure(kernel_call *call, const win16_module *failed);

/* Prepares the run that starts a DLL for the host. */
emu16_status libraries_begin_host_load(kernel *k, const win16_module *library);

/* ---- thunks.c ---- */

/* The function that a live thunk leads to, or NULL if it has no name. */
const char *thunk_function_name(const kernel *k, emu16_far thunk);

/* ---- dpmi.c. The first two work on the CPU's registers. ---- */

/* INT 31h. False if there is no such function. */
bool dpmi_serve(kernel *k, emu16_status *status);

/* INT 21h with AH from 48h to 4Ah. */
void dpmi_serve_dos_memory(kernel *k);

/* What function 0500h and TOOLHELP's MemManInfo say of memory. */
#define DPMI_MEMORY_FIELDS 9
void dpmi_memory_information(const kernel *k, uint32_t fields[DPMI_MEMORY_FIELDS]);

/* ---- interrupts.c ---- */

emu16_status interrupts_serve(emu16 *m, uint8_t vector);

/* True if the guest has a handler that Windows would pass this exception to. */
bool interrupts_reflect_exception(emu16 *m, uint8_t vector);

#endif

/* Tasks. One program runs at a time; between programs the host's own task is current. */
#ifndef EMU16_TASKS_H
#define EMU16_TASKS_H

#include "os/win16/loader.h"

/* Makes the environment and the host's task, and leaves the registers ready for calls. */
emu16_status tasks_start(kernel *k);

/* Leaves the program at its first instruction. */
emu16_status task_begin(kernel *k, const win16_module *program, const char *const *arguments);

/* Prepares the rest of the run, which unloads the task's DLLs and frees what it owns. */
emu16_status task_exit(kernel *k, uint8_t code);

/* Asks for so many file handles, and gives how many there are now. */
emu16_status task_set_handle_count(kernel *k, uint16_t *count);

#endif

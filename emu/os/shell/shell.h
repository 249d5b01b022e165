/*
 * The built-in COMMAND.COM. To DOS it is an ordinary program: a loop of a few instructions that
 * asks the host for its next step, and makes the INT 21h call that the step has prepared. So it
 * starts programs as any parent does, and a run can be stopped or saved between any two commands.
 */
#ifndef EMU16_SHELL_H
#define EMU16_SHELL_H

#include "os/services/services.h"

#define SHELL_PATH "C:\\COMMAND.COM"

/* Puts the program on drive C, and adds the function that it calls. */
emu16_status shell_set_up(dos_services *dos);

machine_program shell_program(void);
bool shell_is_program(const uint8_t *bytes, size_t size);

/* The shell has just been loaded as the current process, and is to run this file and exit. */
emu16_status shell_start_batch(dos_services *dos, const machine_program *batch, const char *path,
                               const char *const *arguments);

/* If the current process is a shell: the environment for its children. Otherwise NULL. */
const char *shell_environment(dos_services *dos, uint32_t *size);

/* Call as any process ends, before its files are closed. */
void shell_note_exit(dos_services *dos);

#endif

/* Starting and ending programs. */
#ifndef EMU16_DOS_PROCESS_H
#define EMU16_DOS_PROCESS_H

#include "os/dos/system.h"

/* Makes the PSP that stands for the shell, and makes it current. */
void process_set_up(dos_services *dos);

/* Loads a program for the host, in place of the previous one. */
emu16_status process_load(dos_services *dos, const machine_program *program,
                          const char *const *arguments);

extern const dos_function process_functions[];
dos_error serve_old_exit(dos_services *dos);
dos_error serve_old_stay_resident(dos_services *dos);

#endif

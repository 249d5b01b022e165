/* File handles: each process's table of them, and the services that take or give one. */
#ifndef EMU16_DOS_HANDLES_H
#define EMU16_DOS_HANDLES_H

#include "os/services/files.h"

#define HANDLE_CLOSED 0xFFU

/* NULL unless the current process has it open. */
dos_open_file *handle_file(dos_services *dos, uint16_t handle);

/* Gives a new process the first twenty handles of the current one. */
void handles_inherit(dos_services *dos, uint8_t table[PSP_HANDLES_SIZE]);

/* For moving to a table of `count` handles. */
void handles_copy(dos_services *dos, uint8_t *table, uint16_t count);
void handles_use_table(dos_services *dos, emu16_far table, uint16_t count);

void handles_close_all(dos_services *dos);

#endif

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

/* ---- loader.c ---- */

typedef struct load_request {
    const machine_program *program;
    const char *path; /* as the guest knows it */
    char name[32];    /* for people: the file's own, in capitals and without its extension */
    const void *environment;
    uint32_t environment_size;
} load_request;

typedef struct loaded_program {
    uint16_t psp, memory_end, environment;
    uint16_t map_base; /* what segment 0 of its map stands for */
    emu16_far entry, stack;
    uint32_t needed, available; /* paragraphs, after DOS_NO_MEMORY */
} loaded_program;

/* Allocates and fills the environment and the program's block, all but the PSP. */
dos_error load_program(emu16 *m, const load_request *request, loaded_program *loaded);

/* With `replacing`, whose PSP is set, it takes that program's place, and the rest is filled in. */
dos_error load_overlay(dos_services *dos, const machine_program *program, uint16_t segment,
                       uint16_t relocation, loaded_program *replacing);

#endif

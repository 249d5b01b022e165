/*
 * The part of DOS that Win16 shares: files, folders, the console and the clock. It reaches the
 * guest through machine_read and machine_write only, so a segment may be a selector. Its state is
 * part of every snapshot, and it honours machine_effects_of.
 */
#ifndef EMU16_DOS_SERVICES_H
#define EMU16_DOS_SERVICES_H

#include "machine/machine.h"

#define DOS_PSP_SIZE 0x100U
#define DOS_PATH_SIZE 80U /* "C:\FOLDER\NAME.EXT" and its NUL */

typedef struct dos_services dos_services;

/* They last as long as the machine. NULL, with the last error set, on failure. */
dos_services *dos_services_create(emu16 *m, const emu16_options *options);

/* The system calls this after each restore. */
void dos_services_restored(dos_services *dos);

/* A bit for each drive, from A. */
uint32_t dos_drives(const dos_services *dos);

/* 330 for 3.30. */
uint16_t dos_version(const dos_services *dos);

/* ---- Processes ---- */

/* Gives the name by which the guest can read the program's file, wherever that lies on the host. */
emu16_status dos_place_program(dos_services *dos, const machine_program *program,
                               char name[DOS_PATH_SIZE]);

/* The options' environment strings with the closing NUL. They last as long as `dos`. */
const char *dos_environment(const dos_services *dos, size_t *size);

/*
 * Fills the DOS_PSP_SIZE bytes at psp:0 with the five standard handles, the command tail and its
 * two FCBs, and makes that PSP and its transfer area current. The words at 02h (end of memory) and
 * 2Ch (environment) are the caller's to set. EMU16_BAD_ARGUMENT if the tail is too long.
 */
emu16_status dos_begin_process(dos_services *dos, uint16_t psp, const char *const *arguments);

/* Closes the current process's files. */
emu16_status dos_close_files(dos_services *dos);

/* Gives the current process `count` handles (20 to 255), kept in the bytes at `table`. */
emu16_status dos_move_handles(dos_services *dos, emu16_far table, uint16_t count);

/* ---- INT 21h ---- */

/*
 * Serves the call in the CPU's registers and logs it. Functions 25h and 35h (vectors), 48h to 4Dh
 * (memory and processes), 58h and 67h belong to the system; like any other that is missing here,
 * they end the run through machine_unsupported.
 */
emu16_status dos_serve(dos_services *dos, emu16_far caller);

/* The same on any registers and with no log entry, for _lopen and its kin. */
emu16_status dos_call(dos_services *dos, emu16_registers *r, emu16_far caller);

/* Fills a log entry's arguments, which are 0, from the registers as they were at the INT. */
static inline void dos_log_arguments(emu16_service_call *entry, uint8_t vector,
                                     const emu16_registers *before)
{
    uint32_t *arguments = entry->arguments;
    const unsigned function = vector == 0x21 ? before->ax >> 8 : 0;
    if (function == 0x48) {
        arguments[0] = before->bx;
    } else if (function == 0x49 || function == 0x4A) {
        arguments[0] = before->es;
        arguments[1] = function == 0x4A ? before->bx : 0;
    } else {
        arguments[0] = before->ax;
        arguments[1] = before->bx;
        arguments[2] = before->cx;
        arguments[3] = before->dx;
    }
}

/* ---- For the system's own use ---- */

/* Pushes an interrupt's frame and jumps to the guest's handler, as the CPU would. */
emu16_status interrupt_enter_handler(emu16 *m, emu16_far handler);

/* Writes to the host's standard error, whatever the guest has done with handle 2. */
emu16_status dos_write_error(dos_services *dos, const char *bytes, size_t size);

/* Milliseconds since the machine was made, by the deterministic or the real clock. */
emu16_status dos_uptime(dos_services *dos, uint64_t *milliseconds);

typedef struct dos_name {
    uint16_t error;           /* 0, or the DOS error code for an illegal name */
    bool is_file;             /* that exists, or a device */
    char path[DOS_PATH_SIZE]; /* in full, as 60h gives it */
} dos_name;

/* `text` is as a guest would give it. */
emu16_status dos_resolve_name(dos_services *dos, const char *text, dos_name *name);

/* A file of a drive, read whole. */
typedef struct dos_file {
    uint16_t error;           /* 0, or the DOS error code, in which case the rest is empty */
    char path[DOS_PATH_SIZE]; /* in full */
    machine_program program;  /* with the map beside it, if there is one */
} dos_file;

/* `name` is as a guest would give it. Release the file whatever the outcome. */
emu16_status dos_read_program(dos_services *dos, const char *name, dos_file *file);
void dos_release_program(dos_file *file);

/* The same as dos_read_program for any file: it looks for no symbols. */
emu16_status dos_read_file(dos_services *dos, const char *name, dos_file *file);

/* Makes these bytes the whole of a file, which need not exist. */
emu16_status dos_write_file(dos_services *dos, const char *name, const void *bytes, uint32_t size,
                            bool *is_written);

#endif

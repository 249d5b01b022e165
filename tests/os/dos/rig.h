/* Runs the conformance program, or has it make one DOS call at a time. */
#ifndef TESTS_DOS_RIG_H
#define TESTS_DOS_RIG_H

#include "emu16/cmocka.h"
#include "support/support.h"

/* A new folder, alone in a parent of its own, that holds conform.exe. */
const char *new_drive(void);

const char *host_path(const char *drive, const char *name);
void host_write(const char *drive, const char *name, const char *text);
void host_link(const char *drive, const char *name, const char *target);

/* Every name below `folder`, with each file's size, mode, date and content. */
const char *describe_tree(const char *folder);

unsigned open_descriptors(void);

/* Loads conform.exe from `options.drive`. With no suite it is left at main, ready for calls. */
emu16 *start_conform(const char *suite, emu16_options options);

/* The machine that a suite of conform.exe needs, on a new drive. */
emu16_options options_for_suite(const char *suite);

/* A console with scripted input that collects both output streams. */
typedef struct recorder {
    const char *input;
    char output[3][4096];
} recorder;

emu16_console recording_console(recorder *record, bool redirected);

typedef struct dos_result {
    uint16_t ax, bx, cx, dx, si, di, ds, es, flags;
} dos_result;

/* Calls with `text`, if any, at DS:DX. The first leaves `r` as it is unless it gives EMU16_OK. */
emu16_status try_interrupt(emu16 *m, uint8_t vector, dos_result *r, const char *text);
dos_result guest_call(emu16 *m, dos_result r, const char *text);
dos_result guest_dos(emu16 *m, uint16_t ax, uint16_t bx, uint16_t cx, const char *text);

/* The error code, or 0. */
uint16_t error_of(dos_result result);
/* The same for a call that takes only a name. */
uint16_t guest_error(emu16 *m, uint16_t ax, const char *name);

/* What is now at the DS:DX of a call with text. */
const char *guest_buffer(emu16 *m);

uint16_t guest_open(emu16 *m, const char *name, uint8_t mode);
uint16_t guest_create(emu16 *m, const char *name);
void guest_write(emu16 *m, uint16_t handle, const char *text);
const char *guest_read(emu16 *m, uint16_t handle, uint16_t size);
void guest_seek(emu16 *m, uint16_t handle, uint16_t position);
void guest_close(emu16 *m, uint16_t handle);
uint16_t guest_rename(emu16 *m, const char *from, const char *to);

/* Opens, reads and closes. */
const char *guest_contents(emu16 *m, const char *name);

/* The names that fit, folders and hidden files included, each followed by a space. */
const char *guest_list(emu16 *m, const char *pattern);

#endif

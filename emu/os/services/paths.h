/* The guest's paths, and the services that work on them. */
#ifndef EMU16_DOS_PATHS_H
#define EMU16_DOS_PATHS_H

#include "os/services/call.h"

typedef struct dos_path {
    char text[PATH_SIZE]; /* from the root, in legal 8.3 names only */
    dos_file_kind kind;   /* FILE_ON_DISK, or the device that the last name stands for */
    bool has_wildcards;   /* in the last name */
    name_claim claim;
    char spelling[SPELLING_SIZE]; /* the last name as it was given; empty for dots and wildcards */
} dos_path;

/* Another drive, ".." above the root or an illegal name gives an error. */
dos_error path_parse(dos_services *dos, const char *text, bool wildcards, dos_path *path);
dos_error path_fetch(dos_services *dos, emu16_far text, dos_path *path);

/* Tells a missing file from a missing folder, as DOS does. A device is an empty file. */
dos_error path_look_up(dos_services *dos, const dos_path *path, host_entry *entry);

dos_error path_delete(dos_services *dos, const dos_path *path);
dos_error path_rename(dos_services *dos, const dos_path *from, const dos_path *to);

/* `drive` counts from A as 1, with 0 for the current one. */
static inline bool is_drive_c(uint8_t drive)
{
    return drive == 0 || drive == DRIVE_C + 1;
}

#endif

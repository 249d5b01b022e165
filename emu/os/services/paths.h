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

/* ---- search.c ---- */

/* What the guest keeps between calls, as laid out in the transfer area. */
typedef struct search_key {
    uint8_t drive;
    char mask[MASK_SIZE];
    uint8_t attributes;
    uint8_t slot;
    uint8_t serial[4];
    uint8_t unused[3];
} search_key;

dos_error search_first(dos_services *dos, const dos_path *path, uint8_t attributes, search_key *key,
                       host_entry *entry);
dos_error search_next(dos_services *dos, const search_key *key, host_entry *entry);

/* ---- spelling.c ---- */

/* Adds a name without wildcards to the path. False if it is illegal or the path is too long. */
bool spelling_append(dos_services *dos, const char *name, dos_path *path);

/* Where the last name of `path` puts a file of its own. It fails only if the folder is borrowed. */
dos_error spelling_own_path(const dos_path *path, dos_path *own);

/* Call once `path` has been created, so that the rest of the run can change it by its cut name. */
void spelling_note_created(dos_services *dos, const dos_path *path);

/* Whether the cut name of an entry of `folder` owns it, since this run gave it its long name. */
bool spelling_owns_cut_name(dos_services *dos, const char *folder, const host_entry *entry);

/* An FCB has no room for a long name, so DOS remembers the `text` that it parsed into `mask`. */
void spelling_note_parsed(dos_services *dos, uint16_t fcb_offset, const char mask[MASK_SIZE],
                          const char *text, size_t length);

/* The name that the mask in an FCB stands for. */
void spelling_of_mask(dos_services *dos, uint16_t fcb_offset, const char mask[MASK_SIZE],
                      char name[SPELLING_SIZE]);

#endif

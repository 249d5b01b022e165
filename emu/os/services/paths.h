/* The guest's paths, and the services that work on them. */
#ifndef EMU16_DOS_PATHS_H
#define EMU16_DOS_PATHS_H

#include "os/services/call.h"

typedef struct dos_path {
    char text[PATH_SIZE]; /* with the drive, in legal 8.3 names only */
    dos_file_kind kind;   /* FILE_ON_DISK, or the device that the last name stands for */
    bool has_wildcards;   /* in the last name */
    name_claim claim;
    char spelling[SPELLING_SIZE]; /* the last name as it was given; empty for dots and wildcards */
} dos_path;

void paths_set_up(dos_services *dos);

/* A missing drive, ".." above the root or an illegal name gives an error. */
dos_error path_parse(dos_services *dos, const char *text, bool wildcards, dos_path *path);

/* Tells a missing file from a missing folder, as DOS does. A device is an empty file. */
dos_error path_look_up(dos_services *dos, const dos_path *path, host_entry *entry);

/* The file or folder that DS:DX names. A device is not found. */
dos_error path_fetch_existing(dos_services *dos, dos_path *path, host_entry *entry);

bool path_is_folder(dos_services *dos, const dos_path *path);

dos_error path_make_folder(dos_services *dos, const dos_path *path);
dos_error path_remove_folder(dos_services *dos, const dos_path *path);
dos_error path_change_folder(dos_services *dos, const dos_path *path);
dos_error path_set_attributes(dos_services *dos, const dos_path *path, uint16_t attributes);
dos_error path_delete(dos_services *dos, const dos_path *path);
dos_error path_rename(dos_services *dos, const dos_path *from, const dos_path *to);

/* The current folder of a drive, which counts from A as 0. */
void path_of_drive(const dos_services *dos, unsigned drive, dos_path *path);

/* A root gets its backslash. */
void path_show(const char *path, char shown[DOS_PATH_SIZE]);
void path_show_current(const dos_services *dos, unsigned drive, char shown[DOS_PATH_SIZE]);

static inline bool is_drive(const dos_services *dos, unsigned drive)
{
    return drive < DRIVE_COUNT && (dos->drives >> drive & 1U) != 0;
}

/* Most functions number the drives from A as 1, with 0 for the current one. */
static inline unsigned drive_of_number(const dos_services *dos, uint8_t number)
{
    return number == 0 ? dos->state->drive : number - 1U;
}

static inline bool is_drive_number(const dos_services *dos, uint8_t number)
{
    return is_drive(dos, drive_of_number(dos, number));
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

/* Whether a search with these attributes finds the entry. */
bool search_wants(uint8_t attributes, const host_entry *entry);

/* ---- long_search.c ---- */

typedef struct found_file {
    host_entry entry;
    dos_path path; /* its `spelling` is the host's name */
} found_file;

/*
 * Wildcards are those of Windows 95 if the call uses long names or the pattern is too long for
 * DOS. A name that a pattern fits only once it is cut to 8.3 is never found.
 */
dos_error long_search_begin(dos_services *dos, const char *text, uint8_t attributes,
                            long_search *search);
bool long_search_next(dos_services *dos, long_search *search, found_file *found);

/* The host's name for the last name of the path. */
void long_name_of(dos_services *dos, const char *path, char name[SPELLING_SIZE]);

/* ---- long_names.c ---- */

/* Frees the search handles of the current process. */
void long_names_close_searches(dos_services *dos);

/* ---- spelling.c ---- */

/* Adds a name without wildcards to the path. False if it is illegal or the path is too long. */
bool spelling_append(dos_services *dos, const char *name, dos_path *path);

/* Where the last name of `path` puts a file of its own. It fails only if the folder is borrowed. */
dos_error spelling_own_path(const dos_path *path, dos_path *own);

/* Call once `path` has been created, so that the rest of the run can change it by its cut name. */
void spelling_note_created(dos_services *dos, const dos_path *path);

/*
 * Whether a search shows an entry of `folder` by its cut name, since this run gave it its long one.
 * With `is_listed`, the search fits the long name, and so the cut name may delete the file.
 */
bool spelling_shows_cut_name(dos_services *dos, const char *folder, const host_entry *entry,
                             bool is_listed);

/* Call when a search begins, with the path that it has borrowed or with "". */
void spelling_note_search(dos_services *dos, const char *borrowed);

/* False if the guest has only come by this name because another was cut. */
bool spelling_may_delete(dos_services *dos, const dos_path *path);

/* An FCB has no room for a long name, so DOS remembers the `text` that it parsed into `mask`. */
void spelling_note_parsed(dos_services *dos, uint16_t fcb_offset, const char mask[MASK_SIZE],
                          const char *text, size_t length);

/* The name that the mask in an FCB stands for. */
void spelling_of_mask(dos_services *dos, uint16_t fcb_offset, const char mask[MASK_SIZE],
                      char name[SPELLING_SIZE]);

#endif

/* 8.3 names. A "mask" is the 11 blank-padded bytes of an FCB, in which '?' matches anything. */
#ifndef EMU16_DOS_NAMES_H
#define EMU16_DOS_NAMES_H

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

#define NAME_SIZE 13U      /* "FILENAME.EXT" and its NUL */
#define SPELLING_SIZE 256U /* a name of any length that the host allows, and its NUL */
#define MASK_BASE 8U
#define MASK_SIZE 11U
#define MASK_ALL "???????????"

/* ASCII only, whatever the host's locale. */
char name_upper(char letter);
char name_lower(char letter);

/* The capital in code page 437, for text. A letter whose capital it lacks loses its accent. */
char text_upper(char letter);

bool name_allows(char letter);

static inline bool name_has_wildcards(const char *name)
{
    return strpbrk(name, "*?") != NULL;
}

/* Cuts an over-long base or extension, as DOS does. False for an illegal name. */
bool name_to_mask(const char *name, bool wildcards, char mask[MASK_SIZE]);
void name_from_mask(const char mask[MASK_SIZE], char name[NAME_SIZE]);

/* The 8.3 name that DOS makes of `name`. False, with `cut` empty, for an illegal one. */
bool name_cut(const char *name, char cut[NAME_SIZE]);

/* Drops what DOS ignores in a legal name: blanks after either part, and a final dot. */
void name_without_padding(const char *name, char plain[SPELLING_SIZE]);

/* For what a search finds: a legal name, "." or "..". */
void name_of_entry_to_mask(const char *name, char mask[MASK_SIZE]);
bool name_matches(const char *name, const char mask[MASK_SIZE]);

/*
 * What DOS calls a host file: its own name in capitals if that fits (true), otherwise an alias such
 * as "LO~4K2ZP.TXT" that depends on the name alone and not on its case.
 */
bool name_of_host_file(const char *host_name, char name[NAME_SIZE]);
void name_alias(const char *host_name, char name[NAME_SIZE]);

/* For host names that differ only in case ("twins"): an alias that depends on the case too. */
void name_twin_alias(const char *host_name, char name[NAME_SIZE]);

/* Whether the long-name calls can give a file this name. */
bool name_is_legal_long(const char *name);

/* Whether `mask` fits a host name as it is, and not just once the name is cut to 8.3. */
bool name_fits_uncut(const char *host_name, const char mask[MASK_SIZE]);

/* Paths here are whole, as in "C:\FOLDER\NAME.EXT". A root is "C:", and has an empty last name. */
#define PATH_SIZE 80U
#define DRIVE_COUNT 26U
#define DRIVE_C 2U /* counting from A as 0 */

/* DRIVE_COUNT or more for what is no letter. */
static inline unsigned drive_of_letter(char letter)
{
    return (unsigned)(name_upper(letter) - 'A');
}

static inline bool path_is_root(const char *path)
{
    return path[0] != '\0' && path[1] == ':' && path[2] == '\0';
}

void path_set_root(char path[PATH_SIZE], unsigned drive);
void path_copy(char to[PATH_SIZE], const char *from);

/* What follows the drive and the folder in a path as a guest or a user gives it. */
const char *path_given_name(const char *text);

const char *path_last_name(const char *path);
void path_remove_last(char *path);
void path_folder_of(const char *path, char folder[PATH_SIZE]);

/* False, with `path` unchanged, if the result would be too long. */
bool path_append(char path[PATH_SIZE], const char *name);
/* False if the result would be too long. */
bool path_join(char path[PATH_SIZE], const char *folder, const char *name);

/* What follows `folder` in `path` ("" if they are equal), or NULL if `path` is not within it. */
const char *path_within(const char *path, const char *folder);

#endif

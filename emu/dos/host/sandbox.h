/*
 * Finds DOS paths in the folder that is drive C, and nowhere else. The kernel is only ever given
 * one name within a folder that is already open, and never follows a link or "..", so nothing that
 * changes meanwhile can lead outside.
 */
#ifndef EMU16_DOS_SANDBOX_H
#define EMU16_DOS_SANDBOX_H

#include <limits.h>
#include <sys/stat.h>

#include "dos/host/host.h"

#define SANDBOX_DEPTH 96U

typedef struct sandbox sandbox;

/* A name in an open folder. */
typedef struct place {
    int folders[SANDBOX_DEPTH]; /* from the root down */
    unsigned depth, links;
    char name[NAME_MAX + 1]; /* "." for the folder itself; if nothing exists, what to create */
    bool exists;
    struct stat status;
} place;

static inline int place_folder(const place *at)
{
    return at->folders[at->depth];
}

/* With a NULL `root` the drive is empty and cannot be written. */
sandbox *sandbox_create(const char *root, emu16_error *error);
void sandbox_destroy(sandbox *box);

/* Finds the last name of `path` without following it. False if its folder does not exist. */
bool sandbox_find(sandbox *box, const char *path, place *at);

/* Follows links. True if they end at an ordinary file or a folder inside the drive. */
bool sandbox_follow(const sandbox *box, place *at);

/* Due after sandbox_find, whatever it returned. */
void sandbox_leave(place *at);

/* Call after changing the folder of `at`, to save reading it again. */
void sandbox_note_change(sandbox *box, const place *at);

/* The first name after `after` ("" starts afresh) in the folder `path` that fits `mask`. */
bool sandbox_next(sandbox *box, const char *path, const char *after, const char *mask,
                  char name[NAME_SIZE]);

bool sandbox_path_of(const sandbox *box, const char *host_path, char path[PATH_SIZE]);

#endif

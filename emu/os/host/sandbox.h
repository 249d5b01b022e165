/*
 * Finds DOS paths in the folders that are drives, and nowhere else. The kernel is only ever given
 * one name within a folder that is already open, and never follows a link or "..", so nothing that
 * changes meanwhile can lead outside.
 */
#ifndef EMU16_DOS_SANDBOX_H
#define EMU16_DOS_SANDBOX_H

#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "os/host/host.h"

#define SANDBOX_DEPTH 96U

typedef struct sandbox sandbox;

/* A name in an open folder. */
typedef struct place {
    int folders[SANDBOX_DEPTH]; /* from the root down */
    unsigned drive, depth, links;
    unsigned cached_depth; /* the folders down to this one are the sandbox's to close */
    sandbox *box;
    char name[NAME_MAX + 1]; /* "." for the folder itself; if nothing exists, what to create */
    bool exists, is_new_twin;
    struct stat status;
} place;

static inline int place_folder(const place *at)
{
    return at->folders[at->depth];
}

/* Opens the drives of the options. One that has no folder is empty and cannot be written. */
sandbox *sandbox_create(const emu16_options *options, emu16_error *error);
void sandbox_destroy(sandbox *box);

/* The drive's folder on the host, in full; or NULL. */
const char *sandbox_root(const sandbox *box, unsigned drive);

/* Finds the last name of `path` without following it. False if its folder does not exist. */
bool sandbox_find(sandbox *box, const char *path, place *at);

/* Follows links. True if they end at an ordinary file or a folder inside the drive. */
bool sandbox_follow(const sandbox *box, place *at);

/* Call this after sandbox_find, whatever that returned. */
void sandbox_leave(place *at);

/*
 * One DOS call walks to the same folder several times, so the last one reached is kept open. This
 * closes it. Call it between DOS calls, since the host may move folders meanwhile.
 */
void sandbox_forget_folder(sandbox *box);

/* Where nothing exists, makes `spelling` the name to create. Something may have that name. */
void sandbox_spell(place *at, const char *spelling, bool keeps_case);

/* Call after creating or removing the name of `at`, to save reading its folder again. */
void sandbox_note_change(sandbox *box, const place *at);

/* Looks for `spelling` in the folder `path`. `alias` is set for a twin or a cut name. */
host_match sandbox_identify(sandbox *box, const char *path, const char *spelling,
                            char alias[NAME_SIZE]);

/*
 * The first name after `after` ("" starts afresh) in the folder `path` that fits `mask`, itself or
 * by its cut name. Only the names of `found` and `is_twin` are set.
 */
bool sandbox_next(sandbox *box, const char *path, const char *after, const char *mask,
                  host_entry *found);

/* Where `full`, a host path with no links, lies on the drive. False if not, or too deep for DOS. */
bool sandbox_path_on(sandbox *box, unsigned drive, const char *full, char path[PATH_SIZE]);

/*
 * Of the drives that hold `full`, the one whose root is nearest to it, or else farthest from it.
 * C goes before its equals. DRIVE_COUNT if none holds it.
 */
unsigned sandbox_drive_holding(const sandbox *box, const char *full, bool is_nearest);

/* Whether a search for `mask` finds this entry. */
static inline bool entry_matches(const char *name, const char *cut, const char *mask)
{
    return name_matches(name, mask) || (cut[0] != '\0' && name_matches(cut, mask));
}

/* Gives `entry` the names under which a search found it. */
static inline void entry_take_names(host_entry *entry, const host_entry *found)
{
    memcpy(entry->cut, found->cut, sizeof entry->cut);
    entry->is_twin = found->is_twin;
}

#endif

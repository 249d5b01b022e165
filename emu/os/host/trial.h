/* A view of the drives that keeps its changes in memory and only ever reads the real ones. */
#ifndef EMU16_DOS_TRIAL_H
#define EMU16_DOS_TRIAL_H

#include "os/host/drive.h"
#include "os/host/undo.h"

/* Past this many bytes of changes, the disk is full. */
#define TRIAL_LIMIT ((size_t)256 << 20)

typedef struct trial_file trial_file;
typedef struct trial_name trial_name;

typedef struct trial_slot {
    uint64_t serial;
    trial_file *file;
} trial_slot;

/* Start from {.disk = ...}. */
typedef struct trial {
    drive *disk;
    /* Where a drive's root lies on another, so that a change shows on both; or "". */
    char outer_paths[DRIVE_COUNT][PATH_SIZE];
    undo_log changes; /* owns all that the lists and the slots lead to */
    struct {
        const trial_name *names; /* the newest first */
        trial_file *files;
    } lists;
    trial_slot slots[HOST_FILE_SLOTS];
    const trial_file *last_read; /* one real file is kept open, however many the guest uses */
    int last_descriptor;
} trial;

/* Call once the disk has its sandbox. */
void trial_set_up(trial *view);

/* Serves what drive_perform does. `changes.has_failed` tells if the host ran out of memory. */
host_reply trial_perform(trial *view, const host_request *request);

/* Back to what `changes.point` once was. At 0 the view holds nothing and needs no freeing. */
void trial_back_to(trial *view, uint64_t point);

#endif

/* A view of drive C that keeps its changes in memory and only ever reads the real one. */
#ifndef EMU16_DOS_TRIAL_H
#define EMU16_DOS_TRIAL_H

#include "dos/host/drive.h"

typedef struct trial trial;

/* NULL if the host is out of memory. `disk` must outlast the trial. */
trial *trial_create(drive *disk);
void trial_destroy(trial *view);

/* Serves what drive_perform does. Past 256 MiB of changes the disk is full. */
host_reply trial_perform(trial *view, const host_request *request);

#endif

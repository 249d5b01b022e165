/* A stack of allocations and overwritten bytes, which can be wound back to an earlier point. */
#ifndef EMU16_DOS_UNDO_H
#define EMU16_DOS_UNDO_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct undo_step undo_step;

/* Start from {0}. */
typedef struct undo_log {
    undo_step *top;
    uint64_t point; /* names the present state; it only grows, so no two states share one */
    size_t bytes;
    bool has_failed; /* the host ran out of memory */
} undo_log;

/* Zeroed memory that lasts until it is wound back, or NULL. */
void *undo_allocate(undo_log *log, size_t size);

/* Call before changing the bytes, and change them only if it returns true. */
bool undo_save(undo_log *log, void *bytes, size_t size);

/* Takes back all that was done after `point`; 0 takes back everything. */
void undo_back_to(undo_log *log, uint64_t point);

#endif

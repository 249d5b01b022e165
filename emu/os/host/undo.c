#include "os/host/undo.h"

#include <stdlib.h>
#include <string.h>

struct undo_step {
    undo_step *below;
    uint64_t point;
    void *saved_from; /* NULL for an allocation */
    size_t size;
    max_align_t bytes[];
};

void *undo_allocate(undo_log *log, size_t size)
{
    undo_step *step = calloc(1, sizeof *step + size);
    if (step == NULL) {
        log->has_failed = true;
        return NULL;
    }
    *step = (undo_step){.below = log->top, .point = ++log->point, .size = size};
    log->top = step;
    log->bytes += sizeof *step + size;
    return step->bytes;
}

bool undo_save(undo_log *log, void *bytes, size_t size)
{
    void *copy = undo_allocate(log, size);
    if (copy == NULL)
        return false;
    memcpy(copy, bytes, size);
    log->top->saved_from = bytes;
    return true;
}

void undo_back_to(undo_log *log, uint64_t point)
{
    while (log->top != NULL && log->top->point > point) {
        undo_step *step = log->top;
        if (step->saved_from != NULL)
            memcpy(step->saved_from, step->bytes, step->size);
        log->top = step->below;
        log->bytes -= sizeof *step + step->size;
        free(step);
    }
    log->has_failed = false;
}

/* The Turbo Pascal free lists in their own order, for the walker and the replay's driver. */
#ifndef EMU16_HEAPS_PASCAL_H
#define EMU16_HEAPS_PASCAL_H

#include "base/array.h"
#include "emu16/base.h"
#include "pascal/layout.h"

typedef struct tp_hole {
    tp_place start, size;
} tp_hole;

typedef struct tp_free_list {
    ARRAY(tp_hole) holes;
    emu16_far damage; /* where the first invalid record is, or 0 */
    bool is_out_of_memory;
} tp_free_list;

/* `version` is 55 or 60. The caller frees `holes.items`. */
tp_free_list tp_read_free_list(emu16 *m, int version, emu16_far variables);

#endif

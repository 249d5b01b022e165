/* The Turbo Pascal free lists in their own order, for the walker and the replay's driver. */
#ifndef EMU16_INSPECT_PASCAL_H
#define EMU16_INSPECT_PASCAL_H

#include "emu16/base.h"
#include "pascal/layout.h"

typedef struct tp_hole {
    tp_place start, size;
} tp_hole;

typedef void tp_hole_visitor(void *context, tp_hole hole);

/* `version` is 55 or 60. Returns 0, or where the first record that makes no sense is. */
emu16_far tp_each_hole(emu16 *m, int version, emu16_far variables, tp_hole_visitor *visit,
                       void *context);

#endif

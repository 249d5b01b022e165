/*
 * Sets of pixels, as lists of rectangles in bands from the top down. Each set has only one such
 * list, so two are equal if their bytes are.
 */
#ifndef EMU16_GDI_SHAPES_H
#define EMU16_GDI_SHAPES_H

#include "os/win16/gdi/gdi.h"

/* A region of Windows' must fit in 64 KiB too. */
#define MOST_RECTANGLES 8190U
#define MOST_CORNERS 2048U

typedef struct shape {
    const gdi_rect *rectangles;
    size_t count;
} shape;

/* Start with `count`, `band` and `is_full` as 0. */
typedef struct shape_builder {
    size_t count;
    size_t band; /* where the last band starts */
    bool is_full;
    gdi_rect rectangles[MOST_RECTANGLES];
} shape_builder;

/* As CombineRgn numbers them. */
typedef enum shape_operation {
    SHAPE_AND = 1,
    SHAPE_OR,
    SHAPE_XOR,
    SHAPE_DIFFERENCE,
    SHAPE_COPY
} shape_operation;

static inline shape shape_of_rect(const gdi_rect *rect)
{
    return (shape){rect, !rect_is_empty(*rect)};
}

/* All zeros for an empty shape. */
gdi_rect shape_bounds(shape whole);
bool shape_touches(shape whole, gdi_rect rect);

void shape_combine(shape_builder *out, shape a, shape b, shape_operation operation);

/* A rectangle whose corners are quarters of an ellipse of this size. */
void shape_round(shape_builder *out, gdi_rect box, int corner_width, int corner_height);

/* `count` is at most MOST_CORNERS. */
void shape_polygon(shape_builder *out, const gdi_point *corners, size_t count, bool is_winding);

#endif

#include "os/win16/gdi/shapes.h"

#include <math.h>
#include <stdlib.h>

/* Rows times corners. It bounds the time that one polygon takes. */
#define MOST_CROSSINGS (4 << 20)

gdi_rect shape_bounds(shape whole)
{
    gdi_rect box = {0};
    for (size_t i = 0; i < whole.count; i++)
        box = rect_union(box, whole.rectangles[i]);
    return box;
}

bool shape_touches(shape whole, gdi_rect rect)
{
    for (size_t i = 0; i < whole.count; i++) {
        if (!rect_is_empty(rect_intersection(whole.rectangles[i], rect)))
            return true;
    }
    return false;
}

/* ---- Building, a band at a time and from left to right ---- */

static void add_span(shape_builder *out, gdi_rect span)
{
    gdi_rect *last = out->count == 0 ? NULL : &out->rectangles[out->count - 1];
    if (rect_is_empty(span))
        return;
    if (last != NULL && last->top == span.top && last->right == span.left)
        last->right = span.right;
    else if (out->count == MOST_RECTANGLES)
        out->is_full = true;
    else
        out->rectangles[out->count++] = span;
}

/* Ends the band that starts at `first`, and merges it into the one above if they are alike. */
static void end_band(shape_builder *out, size_t first)
{
    const size_t count = out->count - first;
    gdi_rect *above = out->rectangles + out->band;
    const gdi_rect *band = out->rectangles + first;
    bool is_alike = count != 0 && count == first - out->band && above->bottom == band->top;
    for (size_t i = 0; is_alike && i < count; i++)
        is_alike = above[i].left == band[i].left && above[i].right == band[i].right;
    for (size_t i = 0; is_alike && i < count; i++)
        above[i].bottom = band->bottom;
    if (is_alike)
        out->count = first;
    else if (count != 0)
        out->band = first;
}

/* Drops what lies above row `y`, gives the band there, and lowers `*next` to its next edge. */
static shape band_at(shape *rest, int y, int *next)
{
    for (; rest->count != 0 && rest->rectangles->bottom <= y; rest->count--)
        rest->rectangles++;
    shape band = {rest->rectangles, 0};
    if (rest->count == 0)
        return band;
    const gdi_rect first = rest->rectangles[0];
    while (first.top <= y && band.count < rest->count &&
           band.rectangles[band.count].top == first.top)
        band.count++;
    const int edge = first.top <= y ? first.bottom : first.top;
    *next = edge < *next ? edge : *next;
    return band;
}

/* The same along a band: true if it covers column `x`. */
static bool covers(shape *rest, int x, int *next)
{
    for (; rest->count != 0 && rest->rectangles->right <= x; rest->count--)
        rest->rectangles++;
    if (rest->count == 0)
        return false;
    const bool is_inside = rest->rectangles->left <= x;
    const int edge = is_inside ? rest->rectangles->right : rest->rectangles->left;
    *next = edge < *next ? edge : *next;
    return is_inside;
}

void shape_combine(shape_builder *out, shape a, shape b, shape_operation operation)
{
    /* Bit (in a) + 2 * (in b) says whether a pixel is in the result. */
    static const uint8_t truths[] = {[SHAPE_AND] = 0x8,
                                     [SHAPE_OR] = 0xE,
                                     [SHAPE_XOR] = 0x6,
                                     [SHAPE_DIFFERENCE] = 0x2,
                                     [SHAPE_COPY] = 0xA};
    for (int y = INT16_MIN, below; y < INT16_MAX && !out->is_full; y = below) {
        below = INT16_MAX;
        shape row_a = band_at(&a, y, &below);
        shape row_b = band_at(&b, y, &below);
        const size_t first = out->count;
        for (int x = INT16_MIN, right; x < INT16_MAX; x = right) {
            right = INT16_MAX;
            const unsigned in_a = covers(&row_a, x, &right);
            const unsigned in_b = covers(&row_b, x, &right);
            if (truths[operation] >> (in_a + 2 * in_b) & 1)
                add_span(out, (gdi_rect){(int16_t)x, (int16_t)y, (int16_t)right, (int16_t)below});
        }
        end_band(out, first);
    }
}

void shape_round(shape_builder *out, gdi_rect box, int corner_width, int corner_height)
{
    const double half_width = fmin(abs(corner_width), box.right - box.left) / 2;
    const double half_height = fmin(abs(corner_height), box.bottom - box.top) / 2;
    for (int y = box.top; y < box.bottom; y++) {
        const double rise = half_height - fmin(y + 0.5 - box.top, box.bottom - y - 0.5);
        const double sine = rise > 0 ? rise / half_height : 0;
        const long inset = lround(half_width * (1 - sqrt(1 - sine * sine)));
        const size_t first = out->count;
        add_span(out, (gdi_rect){(int16_t)(box.left + inset), (int16_t)y,
                                 (int16_t)(box.right - inset), (int16_t)(y + 1)});
        end_band(out, first);
    }
}

typedef struct crossing {
    int16_t x, direction;
} crossing;

static int compare_crossings(const void *a, const void *b)
{
    return ((const crossing *)a)->x - ((const crossing *)b)->x;
}

/* Where the polygon's sides cross row `y`, from left to right. Returns how many do. */
static size_t find_crossings(const gdi_point *corners, size_t count, int y, crossing *crossings)
{
    size_t found = 0;
    for (size_t i = 0; i < count; i++) {
        const gdi_point from = corners[i];
        const gdi_point to = corners[(i + 1) % count];
        if ((from.y <= y) != (to.y <= y))
            crossings[found++] = (crossing){
                (int16_t)ceil(from.x + (double)(y - from.y) * (to.x - from.x) / (to.y - from.y)),
                (int16_t)(from.y <= y ? 1 : -1)};
    }
    qsort(crossings, found, sizeof *crossings, compare_crossings);
    return found;
}

void shape_polygon(shape_builder *out, const gdi_point *corners, size_t count, bool is_winding)
{
    int16_t top = INT16_MAX;
    int16_t bottom = INT16_MIN;
    for (size_t i = 0; i < count; i++) {
        top = coordinate_min(top, corners[i].y);
        bottom = coordinate_max(bottom, corners[i].y);
    }
    crossing crossings[MOST_CORNERS];
    out->is_full = (bottom - top) * (int)count > MOST_CROSSINGS;
    for (int y = top; y < bottom && !out->is_full; y++) {
        const size_t first = out->count;
        const size_t found = find_crossings(corners, count, y, crossings);
        int turns = 0;
        for (size_t i = 0; i + 1 < found; i++) {
            turns += crossings[i].direction;
            if (is_winding ? turns != 0 : i % 2 == 0)
                add_span(out, (gdi_rect){crossings[i].x, (int16_t)y, crossings[i + 1].x,
                                         (int16_t)(y + 1)});
        }
        end_band(out, first);
    }
}

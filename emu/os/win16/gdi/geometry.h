/* Windows' POINT and RECT, for GDI and USER. Coordinates wrap at 16 bits. */
#ifndef EMU16_GDI_GEOMETRY_H
#define EMU16_GDI_GEOMETRY_H

#include "emu16/base.h"

typedef struct gdi_point {
    int16_t x, y;
} gdi_point;

/* It leaves out its right and bottom edges. */
typedef struct gdi_rect {
    int16_t left, top, right, bottom;
} gdi_rect;

static inline int16_t coordinate_min(int a, int b)
{
    return (int16_t)(a < b ? a : b);
}

static inline int16_t coordinate_max(int a, int b)
{
    return (int16_t)(a > b ? a : b);
}

static inline int16_t coordinate_clamp(int value, int least, int most)
{
    return (int16_t)(value < least ? least : value > most ? most : value);
}

/* MAKELONG, for signed or unsigned words. */
static inline uint32_t make_long(int64_t low, int64_t high)
{
    return (uint32_t)(uint16_t)high << 16 | (uint16_t)low;
}

static inline gdi_point make_point(int x, int y)
{
    return (gdi_point){(int16_t)x, (int16_t)y};
}

/* A packed point has x in its low word and y in its high one. */
static inline uint32_t point_packed(gdi_point p)
{
    return make_long(p.x, p.y);
}

static inline gdi_point point_from(uint32_t packed)
{
    return (gdi_point){(int16_t)packed, (int16_t)(packed >> 16)};
}

static inline gdi_rect make_rect(int x, int y, int width, int height)
{
    return (gdi_rect){(int16_t)x, (int16_t)y, (int16_t)(x + width), (int16_t)(y + height)};
}

/* From two opposite corners in any order. */
static inline gdi_rect rect_between(gdi_point a, gdi_point b)
{
    return (gdi_rect){coordinate_min(a.x, b.x), coordinate_min(a.y, b.y), coordinate_max(a.x, b.x),
                      coordinate_max(a.y, b.y)};
}

static inline int16_t width_of(gdi_rect r)
{
    return (int16_t)(r.right - r.left);
}

static inline int16_t height_of(gdi_rect r)
{
    return (int16_t)(r.bottom - r.top);
}

static inline gdi_rect rect_moved(gdi_rect r, int x, int y)
{
    return make_rect(r.left + x, r.top + y, width_of(r), height_of(r));
}

static inline bool rect_is_empty(gdi_rect r)
{
    return r.right <= r.left || r.bottom <= r.top;
}

static inline bool rect_holds(gdi_rect r, gdi_point p)
{
    return p.x >= r.left && p.x < r.right && p.y >= r.top && p.y < r.bottom;
}

/* Both give all zeros for an empty result. */
static inline gdi_rect rect_intersection(gdi_rect a, gdi_rect b)
{
    const gdi_rect both = {coordinate_max(a.left, b.left), coordinate_max(a.top, b.top),
                           coordinate_min(a.right, b.right), coordinate_min(a.bottom, b.bottom)};
    return rect_is_empty(both) ? (gdi_rect){0} : both;
}

static inline gdi_rect rect_union(gdi_rect a, gdi_rect b)
{
    if (rect_is_empty(a) || rect_is_empty(b))
        return !rect_is_empty(a) ? a : !rect_is_empty(b) ? b : (gdi_rect){0};
    return (gdi_rect){coordinate_min(a.left, b.left), coordinate_min(a.top, b.top),
                      coordinate_max(a.right, b.right), coordinate_max(a.bottom, b.bottom)};
}

#endif

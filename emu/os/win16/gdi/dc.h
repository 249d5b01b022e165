/* Device contexts, and the data of the objects that are selected into them. */
#ifndef EMU16_GDI_DC_H
#define EMU16_GDI_DC_H

#include "os/win16/gdi/gdi.h"

#define SELECTABLE (KIND(PEN) | KIND(BRUSH) | KIND(FONT) | KIND(BITMAP) | KIND(PALETTE))

/* These are Windows' own layouts. */
typedef struct __attribute__((packed)) log_pen {
    uint16_t style;
    gdi_point width;
    uint32_t colour;
} log_pen;

typedef struct __attribute__((packed)) log_brush {
    uint16_t style;
    uint32_t colour;
    uint16_t hatch;
} log_brush;

typedef struct log_font {
    int16_t height, width, escapement, orientation, weight;
    uint8_t italic, underline, strike_out, character_set;
    uint8_t out_precision, clip_precision, quality, pitch_and_family;
    char face[32];
} log_font;

typedef struct __attribute__((packed)) log_bitmap {
    int16_t type, width, height, row_size;
    uint8_t planes, bits_per_pixel;
    emu16_far bits;
} log_bitmap;

typedef struct bitmap {
    log_bitmap shape;
    uint32_t dimension; /* from SetBitmapDimension */
    uint8_t bits[];     /* absent, and all zeros, until the program sets them */
} bitmap;

#define BS_NULL 1U
#define BS_HATCHED 2U
#define PS_NULL 5U

enum font_weight {
    FW_NORMAL = 400,
    FW_BOLD = 700
};

enum pitch_and_family {
    FIXED_PITCH = 1,
    VARIABLE_PITCH,
    FF_ROMAN = 0x10,
    FF_SWISS = 0x20,
    FF_MODERN = 0x30
};

typedef enum dc_use {
    DC_WINDOW,
    DC_DEVICE,
    DC_MEMORY,
    DC_METAFILE
} dc_use;

/* What a program sets and reads back. A point is packed. */
typedef enum dc_attribute {
    DC_BACK_COLOUR,
    DC_BACK_MODE,
    DC_TEXT_COLOUR,
    DC_TEXT_ALIGN,
    DC_CHARACTER_EXTRA,
    DC_MAPPER_FLAGS,
    DC_ROP2,
    DC_FILL_MODE,
    DC_STRETCH_MODE,
    DC_MAP_MODE,
    DC_POSITION,
    DC_BRUSH_ORIGIN,
    DC_WINDOW_ORIGIN,
    DC_WINDOW_EXTENT,
    DC_VIEWPORT_ORIGIN,
    DC_VIEWPORT_EXTENT,
    DC_ATTRIBUTE_COUNT
} dc_attribute;

/* What SaveDC saves. */
typedef struct dc_state {
    uint32_t attributes[DC_ATTRIBUTE_COUNT];
    uint16_t selected[EMU16_OBJECT_PALETTE + 1]; /* by kind */
    gdi_rect clip;                               /* in device units */
} dc_state;

typedef struct dc {
    uint8_t use;    /* a dc_use */
    bool has_frame; /* as from GetWindowDC */
    uint16_t window;
    uint16_t recording; /* the object that holds a metafile's records so far, or 0 */
    gdi_point size;
    uint16_t saved_count;
    dc_state now;
    dc_state saved[];
} dc;

/* The DC that is the call's first argument, which the signature has checked. */
static inline const dc *dc_argument(const kernel_call *call)
{
    return OBJECT_DATA(call->k, word_argument(call, 0), dc);
}

static inline dc *edit_dc_argument(kernel_call *call)
{
    return OBJECT_EDIT(call->k, word_argument(call, 0), dc);
}

/* The argument at `index` and the next. */
static inline gdi_point point_argument(const kernel_call *call, unsigned index)
{
    return make_point(signed_argument(call, index), signed_argument(call, index + 1));
}

/*
 * The result of a function that gives a point. Windows 3.1's twin of each such function returns a
 * word, and writes the point through its last argument unless that is NULL.
 */
uint32_t gdi_give_point(kernel_call *call, uint32_t point);

/* The default object stands in for one that was deleted while it was selected. */
uint16_t dc_selected(kernel *k, const dc *context, emu16_object_kind kind);

/* 0 if none can be had. */
uint16_t dc_create(kernel_call *call, dc_use use, gdi_point size);

void dc_destroy(kernel *k, uint16_t handle);

/* The DC that has this object selected, or 0. */
uint16_t dc_selecting(const kernel *k, uint16_t handle, emu16_object_kind kind);

/* These serve functions whose row's value is a dc_attribute. */
uint32_t dc_get_attribute(kernel_call *call);
uint32_t dc_get_point(kernel_call *call);
uint32_t dc_set_point(kernel_call *call);

/* ---- mapping.c ---- */

/* Rounds to the nearest, and halves away from zero. `divisor` is not 0. */
int64_t gdi_scale(int64_t value, int64_t multiplier, int64_t divisor);

gdi_point dc_to_device(const dc *context, gdi_point point);
gdi_point dc_to_logical(const dc *context, gdi_point point);

/* ---- regions.c: SelectClipRgn and PtVisible ---- */

uint32_t clip_select(kernel_call *call);
uint32_t clip_shows_point(kernel_call *call);

#endif

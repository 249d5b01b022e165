/* What USER needs of GDI. Nothing is drawn. */
#ifndef EMU16_GDI_H
#define EMU16_GDI_H

#include "os/win16/gdi/geometry.h"
#include "os/win16/objects.h"

#define SCREEN_WIDTH 640
#define SCREEN_HEIGHT 480
#define SCREEN_PLANES 4

/* Each character of the system font takes this much. */
#define SYSTEM_FONT_WIDTH 8
#define SYSTEM_FONT_HEIGHT 16

enum region_complexity {
    REGION_ERROR,
    NULLREGION,
    SIMPLEREGION,
    COMPLEXREGION
};

typedef enum stock_object {
    WHITE_BRUSH,
    LTGRAY_BRUSH,
    GRAY_BRUSH,
    DKGRAY_BRUSH,
    BLACK_BRUSH,
    NULL_BRUSH,
    WHITE_PEN,
    BLACK_PEN,
    NULL_PEN,
    OEM_FIXED_FONT = 10,
    ANSI_FIXED_FONT,
    ANSI_VAR_FONT,
    SYSTEM_FONT,
    DEVICE_DEFAULT_FONT,
    DEFAULT_PALETTE,
    SYSTEM_FIXED_FONT,
    DEFAULT_BITMAP, /* what a new memory DC holds; GetStockObject does not give it */
    STOCK_COUNT
} stock_object;

/* Made on first use. 0 if there is no such stock object. */
uint16_t gdi_stock(kernel *k, unsigned which);

/*
 * A DC for a window (0 is the screen) whose area has this size; 0 if none can be had. For a private
 * DC, pass it to object_hold with the window, and release it only when the window goes.
 */
uint16_t dc_open_window(kernel_call *call, uint16_t window, gdi_rect area, bool has_frame);

/* Brings a private DC up to date with its window, which may have changed or been resized. */
void dc_follow_window(kernel *k, uint16_t handle, uint16_t window, gdi_point size);

/* False, and the observers hear of it, unless `handle` is a live DC from dc_open_window. */
bool dc_release_window(kernel_call *call, uint16_t handle);

/* The window of a live DC, or 0. */
uint16_t dc_window(const kernel *k, uint16_t handle);
bool dc_has_frame(const kernel *k, uint16_t handle);

/* What each character of the DC's font takes, in logical units. The DC must be live. */
gdi_point dc_character_size(kernel *k, uint16_t handle);

/* Records a call whose first argument is a live DC, if that is a metafile's. */
void metafile_note_call(kernel_call *call);

/* Deletes the metafile, if `handle` names one. */
void metafile_discard(kernel *k, uint16_t handle);

/* The region must be live. Returns its region_complexity, as CombineRgn would. */
uint16_t region_set_rect(kernel *k, uint16_t handle, gdi_rect rect);

#endif

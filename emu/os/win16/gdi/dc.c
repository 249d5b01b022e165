/* Making and destroying device contexts. */
#include "os/win16/gdi/dc.h"

#define ONE_BY_ONE 0x00010001U

uint16_t dc_create(kernel_call *call, dc_use use, gdi_point size)
{
    kernel *k = call->k;
    const dc_state first = {.attributes = {[DC_BACK_COLOUR] = 0xFFFFFF,
                                           [DC_BACK_MODE] = 2, /* OPAQUE */
                                           [DC_ROP2] = 13,     /* R2_COPYPEN */
                                           [DC_FILL_MODE] = 1, /* ALTERNATE */
                                           [DC_STRETCH_MODE] = 1,
                                           [DC_MAP_MODE] = 1, /* MM_TEXT */
                                           [DC_WINDOW_EXTENT] = ONE_BY_ONE,
                                           [DC_VIEWPORT_EXTENT] = ONE_BY_ONE},
                            .selected = {[EMU16_OBJECT_PEN] = gdi_stock(k, BLACK_PEN),
                                         [EMU16_OBJECT_BRUSH] = gdi_stock(k, WHITE_BRUSH),
                                         [EMU16_OBJECT_FONT] = gdi_stock(k, SYSTEM_FONT),
                                         [EMU16_OBJECT_BITMAP] = gdi_stock(k, DEFAULT_BITMAP),
                                         [EMU16_OBJECT_PALETTE] = gdi_stock(k, DEFAULT_PALETTE)},
                            .clip = {0, 0, size.x, size.y}};
    const uint16_t handle = object_create(call, EMU16_OBJECT_DC, sizeof(dc));
    if (handle != 0)
        *OBJECT_EDIT(k, handle, dc) = (dc){.use = (uint8_t)use, .size = size, .now = first};
    return handle;
}

uint16_t dc_open_window(kernel_call *call, uint16_t window, int16_t width, int16_t height)
{
    const uint16_t handle = dc_create(call, DC_WINDOW, (gdi_point){width, height});
    if (handle != 0)
        OBJECT_EDIT(call->k, handle, dc)->window = window;
    return handle;
}

bool dc_release_window(kernel_call *call, uint16_t handle)
{
    if (object_check(call, handle, KIND(DC)) == NULL)
        return false;
    if (OBJECT_DATA(call->k, handle, dc)->use != DC_WINDOW) {
        object_tell_misuse(call, handle, EMU16_OBJECT_WRONG_KIND, "one from GetDC or BeginPaint");
        return false;
    }
    object_destroy(call->k, handle);
    return true;
}

uint16_t dc_window(const kernel *k, uint16_t handle)
{
    return OBJECT_DATA(k, handle, dc)->window;
}

uint16_t dc_selecting(const kernel *k, uint16_t handle, emu16_object_kind kind)
{
    uint16_t each = 0;
    while ((each = object_next(k, EMU16_OBJECT_DC, each)) != 0 &&
           OBJECT_DATA(k, each, dc)->now.selected[kind] != handle)
        continue;
    return each;
}

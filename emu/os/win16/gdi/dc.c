/* Making and destroying device contexts. */
#include "os/win16/gdi/dc.h"

#include <string.h>

uint32_t gdi_give_point(kernel_call *call, uint32_t point)
{
    const char *signature = call->service->signature;
    const size_t count = strcspn(signature, ":");
    if (signature[count + 1] == 'd')
        return point;
    const emu16_far to = call->arguments[count - 1];
    return to == 0 || call_ok(call, machine_write(call->k->m, to, &point, sizeof point));
}

uint16_t dc_selected(kernel *k, const dc *context, emu16_object_kind kind)
{
    static const stock_object defaults[] = {[EMU16_OBJECT_PEN] = BLACK_PEN,
                                            [EMU16_OBJECT_BRUSH] = WHITE_BRUSH,
                                            [EMU16_OBJECT_FONT] = SYSTEM_FONT,
                                            [EMU16_OBJECT_BITMAP] = DEFAULT_BITMAP,
                                            [EMU16_OBJECT_PALETTE] = DEFAULT_PALETTE};
    const uint16_t handle = context->now.selected[kind];
    return object_find(k, handle, EMU16_OBJECTS_OF(kind)) ? handle : gdi_stock(k, defaults[kind]);
}

uint16_t dc_create(kernel_call *call, dc_use use, gdi_point size)
{
    kernel *k = call->k;
    const dc_state first = {.attributes = {[DC_BACK_COLOUR] = 0xFFFFFF,
                                           [DC_BACK_MODE] = 2, /* OPAQUE */
                                           [DC_ROP2] = 13,     /* R2_COPYPEN */
                                           [DC_FILL_MODE] = 1, /* ALTERNATE */
                                           [DC_STRETCH_MODE] = 1,
                                           [DC_MAP_MODE] = 1, /* MM_TEXT */
                                           [DC_WINDOW_EXTENT] = make_long(1, 1),
                                           [DC_VIEWPORT_EXTENT] = make_long(1, 1)},
                            .clip = {0, 0, size.x, size.y}};
    const dc made = {.use = (uint8_t)use, .size = size, .now = first};
    /* The defaults are made now, so that dc_selected cannot fail later. */
    for (unsigned kind = 0; kind < COUNT_OF(first.selected); kind++) {
        if (dc_selected(k, &made, (emu16_object_kind)kind) == 0)
            return 0;
    }
    return object_create_copy(call, EMU16_OBJECT_DC, &made, sizeof made);
}

void dc_destroy(kernel *k, uint16_t handle)
{
    if (OBJECT_DATA(k, handle, dc)->recording != 0)
        object_destroy(k, OBJECT_DATA(k, handle, dc)->recording);
    object_destroy(k, handle);
}

uint16_t dc_open_window(kernel_call *call, uint16_t window, gdi_rect area, bool has_frame)
{
    const uint16_t handle =
        dc_create(call, DC_WINDOW, (gdi_point){width_of(area), height_of(area)});
    if (handle != 0) {
        dc *context = OBJECT_EDIT(call->k, handle, dc);
        context->window = window;
        context->has_frame = has_frame;
    }
    return handle;
}

void dc_follow_window(kernel *k, uint16_t handle, uint16_t window, gdi_point size)
{
    dc *context = OBJECT_EDIT(k, handle, dc);
    if (context->size.x != size.x || context->size.y != size.y)
        context->now.clip = (gdi_rect){0, 0, size.x, size.y};
    context->size = size;
    context->window = window;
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

bool dc_has_frame(const kernel *k, uint16_t handle)
{
    return OBJECT_DATA(k, handle, dc)->has_frame;
}

uint16_t dc_selecting(const kernel *k, uint16_t handle, emu16_object_kind kind)
{
    uint16_t each = 0;
    while ((each = object_next(k, EMU16_OBJECT_DC, each)) != 0 &&
           (OBJECT_DATA(k, each, dc)->now.selected[kind] != handle ||
            OBJECT_DATA(k, each, dc)->use == DC_METAFILE))
        continue;
    return each;
}

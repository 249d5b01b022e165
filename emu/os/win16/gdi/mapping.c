/* Mapping modes: from a device context's logical units to pixels, and back. */
#include <stdlib.h>

#include "os/win16/gdi/dc.h"

enum {
    MM_TEXT = 1,
    MM_LOMETRIC,
    MM_ISOTROPIC = 7,
    MM_ANISOTROPIC
};

int64_t gdi_scale(int64_t value, int64_t multiplier, int64_t divisor)
{
    const int64_t product = value * multiplier;
    const int64_t size = (llabs(product) + llabs(divisor) / 2) / llabs(divisor);
    return (product < 0) != (divisor < 0) ? -size : size;
}

static uint32_t multiply_and_divide(kernel_call *call)
{
    const int16_t value = signed_argument(call, 0);
    const int16_t multiplier = signed_argument(call, 1);
    const int16_t divisor = signed_argument(call, 2);
    const int64_t result = divisor == 0 ? INT16_MIN : gdi_scale(value, multiplier, divisor);
    return (uint16_t)(result < INT16_MIN || result > INT16_MAX ? INT16_MIN : result);
}

static gdi_point attribute(const dc *context, dc_attribute which)
{
    return point_from(context->now.attributes[which]);
}

/* Each origin is followed by its extent among the attributes. No extent is ever 0. */
static gdi_point convert(const dc *context, gdi_point point, dc_attribute from, dc_attribute to)
{
    const gdi_point from_origin = attribute(context, from);
    const gdi_point from_extent = attribute(context, from + 1);
    const gdi_point to_origin = attribute(context, to);
    const gdi_point to_extent = attribute(context, to + 1);
    return (gdi_point){
        (int16_t)(gdi_scale(point.x - from_origin.x, to_extent.x, from_extent.x) + to_origin.x),
        (int16_t)(gdi_scale(point.y - from_origin.y, to_extent.y, from_extent.y) + to_origin.y)};
}

gdi_point dc_to_device(const dc *context, gdi_point point)
{
    return convert(context, point, DC_WINDOW_ORIGIN, DC_VIEWPORT_ORIGIN);
}

gdi_point dc_to_logical(const dc *context, gdi_point point)
{
    return convert(context, point, DC_VIEWPORT_ORIGIN, DC_WINDOW_ORIGIN);
}

static uint32_t convert_points(kernel_call *call)
{
    emu16 *m = call->k->m;
    for (int i = 0; i < signed_argument(call, 2); i++) {
        gdi_point point;
        const emu16_far at = emu16_far_add(call->arguments[1], i * (int32_t)sizeof point);
        if (!call_ok(call, machine_read(m, at, &point, sizeof point)))
            break;
        point = call->service->value == DC_WINDOW_ORIGIN ? dc_to_logical(dc_argument(call), point)
                                                         : dc_to_device(dc_argument(call), point);
        if (!call_ok(call, machine_write(m, at, &point, sizeof point)))
            break;
    }
    return true;
}

static uint32_t set_map_mode(kernel_call *call)
{
    /* A VGA's window and viewport extents, by mode. */
    static const gdi_point extents[][2] = {
        [MM_TEXT] = {{1, 1}, {1, 1}}, {{2080, 1560}, {640, -480}}, {{20800, 15600}, {640, -480}},
        {{325, 325}, {254, -254}},    {{1625, 1625}, {127, -127}}, {{2340, 2340}, {127, -127}},
        {{2080, 1560}, {640, -480}}};
    uint32_t *attributes = edit_dc_argument(call)->now.attributes;
    const uint32_t old = attributes[DC_MAP_MODE];
    const uint16_t mode = word_argument(call, 1);
    if (mode < MM_TEXT || mode > MM_ANISOTROPIC)
        return 0;
    attributes[DC_MAP_MODE] = mode;
    if (mode != old && mode != MM_ANISOTROPIC) {
        attributes[DC_WINDOW_EXTENT] = point_packed(extents[mode][0]);
        attributes[DC_VIEWPORT_EXTENT] = point_packed(extents[mode][1]);
    }
    return old;
}

/* `extent` with the size of `like` times a ratio, but with its own sign, and never 0. */
static int16_t shrunk(int16_t extent, int16_t like, int16_t multiplier, int16_t divisor)
{
    const int64_t size = llabs(gdi_scale(like, multiplier, divisor));
    return (int16_t)((extent < 0 ? -1 : 1) * (size == 0 ? 1 : size));
}

/* Pixels are square, so the viewport shrinks along one axis until both have the same scale. */
static void make_isotropic(dc *context)
{
    const gdi_point window = attribute(context, DC_WINDOW_EXTENT);
    gdi_point view = attribute(context, DC_VIEWPORT_EXTENT);
    if (abs(view.x * window.y) > abs(view.y * window.x))
        view.x = shrunk(view.x, view.y, window.x, window.y);
    else
        view.y = shrunk(view.y, view.x, window.y, window.x);
    context->now.attributes[DC_VIEWPORT_EXTENT] = point_packed(view);
}

/* The row's value says which extent. Only two modes heed a change. */
static uint32_t change_extent(kernel_call *call, gdi_point extent)
{
    dc *context = edit_dc_argument(call);
    const uint32_t old = dc_get_attribute(call);
    const uint32_t mode = context->now.attributes[DC_MAP_MODE];
    if (mode >= MM_ISOTROPIC && (extent.x == 0 || extent.y == 0))
        return 0;
    if (mode >= MM_ISOTROPIC)
        context->now.attributes[call->service->value] = point_packed(extent);
    if (mode == MM_ISOTROPIC)
        make_isotropic(context);
    return gdi_give_point(call, old);
}

static uint32_t set_extent(kernel_call *call)
{
    return change_extent(call, point_argument(call, 1));
}

static uint32_t scale_extent(kernel_call *call)
{
    const gdi_point old = point_from(dc_get_attribute(call));
    const int x_divisor = signed_argument(call, 2);
    const int y_divisor = signed_argument(call, 4);
    if (x_divisor == 0 || y_divisor == 0)
        return 0;
    return change_extent(call, make_point(old.x * signed_argument(call, 1) / x_divisor,
                                          old.y * signed_argument(call, 3) / y_divisor));
}

static uint32_t offset_origin(kernel_call *call)
{
    const uint32_t old = dc_get_attribute(call);
    edit_dc_argument(call)->now.attributes[call->service->value] = make_long(
        point_from(old).x + signed_argument(call, 1), point_from(old).y + signed_argument(call, 2));
    return gdi_give_point(call, old);
}

const service mapping_services[] = {
    {3, "SetMapMode", "Dw:w", set_map_mode, .traits = ZERO_FAILS},
    {11, "SetWindowOrg", "Dww:d", dc_set_point, .value = DC_WINDOW_ORIGIN},
    {12, "SetWindowExt", "Dww:d", set_extent, .value = DC_WINDOW_EXTENT},
    {13, "SetViewportOrg", "Dww:d", dc_set_point, .value = DC_VIEWPORT_ORIGIN},
    {14, "SetViewportExt", "Dww:d", set_extent, .value = DC_VIEWPORT_EXTENT},
    {15, "OffsetWindowOrg", "Dww:d", offset_origin, .value = DC_WINDOW_ORIGIN},
    {16, "ScaleWindowExt", "Dwwww:d", scale_extent, .value = DC_WINDOW_EXTENT},
    {17, "OffsetViewportOrg", "Dww:d", offset_origin, .value = DC_VIEWPORT_ORIGIN},
    {18, "ScaleViewportExt", "Dwwww:d", scale_extent, .value = DC_VIEWPORT_EXTENT},
    {67, "DPtoLP", "Dpw:w", convert_points, .value = DC_WINDOW_ORIGIN},
    {81, "GetMapMode", "D:w", dc_get_attribute, .value = DC_MAP_MODE},
    {94, "GetViewportExt", "D:d", dc_get_point, .value = DC_VIEWPORT_EXTENT},
    {95, "GetViewportOrg", "D:d", dc_get_point, .value = DC_VIEWPORT_ORIGIN},
    {96, "GetWindowExt", "D:d", dc_get_point, .value = DC_WINDOW_EXTENT},
    {97, "GetWindowOrg", "D:d", dc_get_point, .value = DC_WINDOW_ORIGIN},
    {99, "LPtoDP", "Dpw:w", convert_points, .value = DC_VIEWPORT_ORIGIN},
    {128, "MulDiv", "www:w", multiply_and_divide, .traits = 0},
    {472, "GetViewportExtEx", "Dp:w", dc_get_point, .value = DC_VIEWPORT_EXTENT},
    {473, "GetViewportOrgEx", "Dp:w", dc_get_point, .value = DC_VIEWPORT_ORIGIN},
    {474, "GetWindowExtEx", "Dp:w", dc_get_point, .value = DC_WINDOW_EXTENT},
    {475, "GetWindowOrgEx", "Dp:w", dc_get_point, .value = DC_WINDOW_ORIGIN},
    {476, "OffsetViewportOrgEx", "Dwwp:w", offset_origin, .value = DC_VIEWPORT_ORIGIN},
    {477, "OffsetWindowOrgEx", "Dwwp:w", offset_origin, .value = DC_WINDOW_ORIGIN},
    {479, "SetViewportExtEx", "Dwwp:w", set_extent, .value = DC_VIEWPORT_EXTENT},
    {480, "SetViewportOrgEx", "Dwwp:w", dc_set_point, .value = DC_VIEWPORT_ORIGIN},
    {481, "SetWindowExtEx", "Dwwp:w", set_extent, .value = DC_WINDOW_EXTENT},
    {482, "SetWindowOrgEx", "Dwwp:w", dc_set_point, .value = DC_WINDOW_ORIGIN},
    {484, "ScaleViewportExtEx", "Dwwwwp:w", scale_extent, .value = DC_VIEWPORT_EXTENT},
    {485, "ScaleWindowExtEx", "Dwwwwp:w", scale_extent, .value = DC_WINDOW_EXTENT},
    {0}};

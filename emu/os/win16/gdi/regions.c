/* Regions, whose data is a shape's rectangles; and clipping, which keeps only a bounding box. */
#include <string.h>

#include "os/win16/gdi/dc.h"
#include "os/win16/gdi/shapes.h"
#include "os/win16/pointers.h"

#define WINDING 2U

/* Which figure a row of the table makes. */
enum figure {
    RECTANGLE,
    ELLIPSE,
    ROUNDED
};

static uint16_t complexity_of(shape whole)
{
    return whole.count == 0 ? NULLREGION : whole.count == 1 ? SIMPLEREGION : COMPLEXREGION;
}

static shape region_shape(const kernel *k, uint16_t handle)
{
    return (shape){object_data(k, handle),
                   object_find(k, handle, KIND(REGION))->size / sizeof(gdi_rect)};
}

static shape shape_argument(const kernel_call *call, unsigned index)
{
    return region_shape(call->k, word_argument(call, index));
}

/* The rectangles themselves are left as they are, since clearing them would cost 64 KiB a call. */
static void start_building(shape_builder *built)
{
    built->count = built->band = 0;
    built->is_full = false;
}

static shape shape_built(const shape_builder *built)
{
    return (shape){built->rectangles, built->count};
}

static uint16_t create(kernel_call *call, const shape_builder *built)
{
    return built->is_full ? 0
                          : object_create_copy(call, EMU16_OBJECT_REGION, built->rectangles,
                                               built->count * sizeof(gdi_rect));
}

static uint16_t store(kernel *k, uint16_t handle, shape whole)
{
    if (!object_resize(k, handle, whole.count * sizeof(gdi_rect)))
        return REGION_ERROR;
    memcpy(object_edit(k, handle), whole.rectangles, whole.count * sizeof(gdi_rect));
    return complexity_of(whole);
}

/* A rectangle that is passed as four words, or as one pointer. Empty if that is bad. */
static gdi_rect rect_argument(kernel_call *call, unsigned index)
{
    gdi_point corners[2] = {0};
    if (call->service->signature[index] != 'p')
        return rect_between(point_argument(call, index), point_argument(call, index + 2));
    call_ok(call, machine_read(call->k->m, call->arguments[index], corners, sizeof corners));
    return rect_between(corners[0], corners[1]);
}

static uint32_t create_figure(kernel_call *call)
{
    const gdi_rect box = rect_argument(call, 0);
    shape_builder built;
    start_building(&built);
    if (call->service->value == RECTANGLE)
        shape_combine(&built, shape_of_rect(&box), (shape){0}, SHAPE_COPY);
    else if (call->service->value == ELLIPSE)
        shape_round(&built, box, UINT16_MAX, UINT16_MAX);
    else
        shape_round(&built, box, signed_argument(call, 4), signed_argument(call, 5));
    return call->status == EMU16_OK ? create(call, &built) : 0;
}

static uint32_t create_polygon(kernel_call *call)
{
    gdi_point corners[MOST_CORNERS];
    const uint32_t count = word_argument(call, 1);
    if (count < 2 || count > MOST_CORNERS ||
        !call_ok(call,
                 machine_read(call->k->m, call->arguments[0], corners, count * sizeof *corners)))
        return 0;
    shape_builder built;
    start_building(&built);
    shape_polygon(&built, corners, count, word_argument(call, 2) == WINDING);
    return create(call, &built);
}

/* Each polygon is joined to the first by sides that run there and back, and so cancel out. */
static uint32_t create_polygons(kernel_call *call)
{
    gdi_point corners[MOST_CORNERS];
    uint32_t total = 0;
    emu16_far from = call->arguments[0];
    for (int i = 0; i < signed_argument(call, 2); i++) {
        uint16_t count = 0;
        if (!call_read_huge(call, emu16_far_add(call->arguments[1], 2 * i), &count, sizeof count) ||
            count < 2 || total + count + 2 > MOST_CORNERS ||
            !call_read_huge(call, from, corners + total, count * sizeof *corners))
            return 0;
        from = emu16_far_add(from, (int32_t)(count * sizeof *corners));
        corners[total + count] = corners[total];
        corners[total + count + 1] = corners[0];
        total += count + 2U;
    }
    if (total == 0)
        return 0;
    shape_builder built;
    start_building(&built);
    shape_polygon(&built, corners, total, word_argument(call, 3) == WINDING);
    return create(call, &built);
}

static uint32_t combine(kernel_call *call)
{
    const uint16_t operation = word_argument(call, 3);
    if (operation < SHAPE_AND || operation > SHAPE_COPY ||
        (operation != SHAPE_COPY && !object_check(call, word_argument(call, 2), KIND(REGION))))
        return REGION_ERROR;
    shape_builder built;
    start_building(&built);
    shape_combine(&built, shape_argument(call, 1),
                  operation == SHAPE_COPY ? (shape){0} : shape_argument(call, 2),
                  (shape_operation)operation);
    return built.is_full ? REGION_ERROR
                         : store(call->k, word_argument(call, 0), shape_built(&built));
}

uint16_t region_set_rect(kernel *k, uint16_t handle, gdi_rect rect)
{
    return store(k, handle, shape_of_rect(&rect));
}

static uint32_t set_rect_region(kernel_call *call)
{
    return region_set_rect(call->k, word_argument(call, 0), rect_argument(call, 1));
}

static uint32_t are_equal(kernel_call *call)
{
    const shape a = shape_argument(call, 0);
    const shape b = shape_argument(call, 1);
    return a.count == b.count &&
           memcmp(a.rectangles, b.rectangles, a.count * sizeof(gdi_rect)) == 0;
}

/* False, with nothing moved, if the shape would leave the range of coordinates. */
static bool move(gdi_rect *rectangles, size_t count, int x, int y)
{
    const gdi_rect box = shape_bounds((shape){rectangles, count});
    if (box.left + x < INT16_MIN || box.right + x > INT16_MAX || box.top + y < INT16_MIN ||
        box.bottom + y > INT16_MAX)
        return false;
    for (gdi_rect *part = rectangles; part != rectangles + count; part++)
        *part = rect_moved(*part, x, y);
    return true;
}

static uint32_t offset_region(kernel_call *call)
{
    const shape whole = shape_argument(call, 0);
    return move(object_edit(call->k, word_argument(call, 0)), whole.count, signed_argument(call, 1),
                signed_argument(call, 2))
               ? complexity_of(whole)
               : REGION_ERROR;
}

static uint32_t get_region_box(kernel_call *call)
{
    const gdi_rect box = shape_bounds(shape_argument(call, 0));
    call_ok(call, machine_write(call->k->m, call->arguments[1], &box, sizeof box));
    return complexity_of(shape_argument(call, 0));
}

static gdi_rect pixel_at(gdi_point point)
{
    return make_rect(point.x, point.y, 1, 1);
}

static uint32_t has_point(kernel_call *call)
{
    return shape_touches(shape_argument(call, 0), pixel_at(point_argument(call, 1)));
}

static uint32_t has_rect(kernel_call *call)
{
    return shape_touches(shape_argument(call, 0), rect_argument(call, 1));
}

/* ---- Clipping ---- */

static shape clip_of(const kernel_call *call)
{
    return shape_of_rect(&dc_argument(call)->now.clip);
}

static gdi_rect convert_rect(const dc *context, gdi_rect rect,
                             gdi_point (*convert)(const dc *context, gdi_point point))
{
    return rect_between(convert(context, (gdi_point){rect.left, rect.top}),
                        convert(context, (gdi_point){rect.right, rect.bottom}));
}

static uint16_t change_clip(kernel_call *call, shape a, shape b, shape_operation operation)
{
    shape_builder built;
    start_building(&built);
    shape_combine(&built, a, b, operation);
    edit_dc_argument(call)->now.clip = shape_bounds(shape_built(&built));
    return complexity_of(shape_built(&built));
}

uint32_t clip_select(kernel_call *call)
{
    const uint16_t region = word_argument(call, 1);
    const gdi_rect whole = {0, 0, dc_argument(call)->size.x, dc_argument(call)->size.y};
    if (region != 0 && object_check(call, region, KIND(REGION)) == NULL)
        return REGION_ERROR;
    return change_clip(call, shape_of_rect(&whole),
                       region != 0 ? shape_argument(call, 1) : shape_of_rect(&whole), SHAPE_AND);
}

static uint32_t clip_by_rect(kernel_call *call)
{
    const gdi_rect rect = convert_rect(dc_argument(call), rect_argument(call, 1), dc_to_device);
    return change_clip(call, clip_of(call), shape_of_rect(&rect),
                       (shape_operation)call->service->value);
}

static uint32_t offset_clip(kernel_call *call)
{
    const gdi_point origin = dc_to_device(dc_argument(call), (gdi_point){0, 0});
    const gdi_point to = dc_to_device(dc_argument(call), point_argument(call, 1));
    return move(&edit_dc_argument(call)->now.clip, 1, to.x - origin.x, to.y - origin.y)
               ? complexity_of(clip_of(call))
               : REGION_ERROR;
}

static uint32_t get_clip_box(kernel_call *call)
{
    const gdi_rect box =
        convert_rect(dc_argument(call), dc_argument(call)->now.clip, dc_to_logical);
    call_ok(call, machine_write(call->k->m, call->arguments[1], &box, sizeof box));
    return complexity_of(clip_of(call));
}

uint32_t clip_shows_point(kernel_call *call)
{
    const gdi_point point = dc_to_device(dc_argument(call), point_argument(call, 1));
    return shape_touches(clip_of(call), pixel_at(point));
}

static uint32_t shows_rect(kernel_call *call)
{
    return shape_touches(clip_of(call),
                         convert_rect(dc_argument(call), rect_argument(call, 1), dc_to_device));
}

const service region_services[] = {
    {21, "ExcludeClipRect", "Dwwww:w", clip_by_rect, ZERO_FAILS, .value = SHAPE_DIFFERENCE},
    {22, "IntersectClipRect", "Dwwww:w", clip_by_rect, ZERO_FAILS, .value = SHAPE_AND},
    {32, "OffsetClipRgn", "Dww:w", offset_clip, .traits = ZERO_FAILS},
    {44, "SelectClipRgn", "Dw:w", clip_select, .traits = ZERO_FAILS},
    {47, "CombineRgn", "RRww:w", combine, .traits = ZERO_FAILS},
    {54, "CreateEllipticRgn", "wwww:w", create_figure, ZERO_FAILS, .value = ELLIPSE},
    {55, "CreateEllipticRgnIndirect", "p:w", create_figure, ZERO_FAILS, .value = ELLIPSE},
    {63, "CreatePolygonRgn", "pww:w", create_polygon, .traits = ZERO_FAILS},
    {64, "CreateRectRgn", "wwww:w", create_figure, ZERO_FAILS, .value = RECTANGLE},
    {65, "CreateRectRgnIndirect", "p:w", create_figure, ZERO_FAILS, .value = RECTANGLE},
    {72, "EqualRgn", "RR:w", are_equal, .traits = 0},
    {77, "GetClipBox", "Dp:w", get_clip_box, .traits = ZERO_FAILS},
    {101, "OffsetRgn", "Rww:w", offset_region, .traits = ZERO_FAILS},
    {103, "PtVisible", "Dww:w", clip_shows_point, .traits = 0},
    {104, "RectVisible", "Dp:w", shows_rect, .traits = 0},
    {134, "GetRgnBox", "Rp:w", get_region_box, .traits = ZERO_FAILS},
    {161, "PtInRegion", "Rww:w", has_point, .traits = 0},
    {172, "SetRectRgn", "Rwwww:-", set_rect_region, .traits = 0},
    {181, "RectInRegion", "Rp:w", has_rect, .traits = 0},
    {444, "CreateRoundRectRgn", "wwwwww:w", create_figure, ZERO_FAILS, .value = ROUNDED},
    {451, "CreatePolyPolygonRgn", "ppww:w", create_polygons, .traits = ZERO_FAILS},
    {0}};

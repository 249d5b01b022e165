/* The functions that draw. They check their handles and read their buffers, and leave no mark. */
#include <stdlib.h>

#include "os/win16/callbacks.h"
#include "os/win16/gdi/metafiles.h"
#include "os/win16/pointers.h"
#include "os/win16/user/system.h"

#define WHITE 0xFFFFFFU
#define SP_ERROR UINT32_MAX

/* The pointer at `index` is followed by a count, of items of this size. */
static bool reads_array(kernel_call *call, unsigned index, uint32_t item_size)
{
    const int16_t count = signed_argument(call, index + 1);
    return count <= 0 || call_reads(call, call->arguments[index], (uint32_t)count * item_size);
}

/* The row's value is the index of the text. */
static uint32_t draw_text(kernel_call *call)
{
    const unsigned index = call->service->value;
    if (call->arguments[index] == 0 || !reads_array(call, index, 1))
        return call->status == EMU16_OK;
    const uint32_t length =
        (uint32_t)(signed_argument(call, index + 1) > 0 ? word_argument(call, index + 1) : 0);
    const uint8_t *text = machine_view(call->k->m, call->arguments[index], length);
    if (text != NULL)
        user_note_text(call, dc_argument(call)->window, (const char *)text, length);
    return true;
}

static uint32_t draw_points(kernel_call *call)
{
    return reads_array(call, 1, sizeof(gdi_point));
}

uint32_t polygons_corner_count(kernel_call *call)
{
    uint32_t total = 0;
    for (int i = 0; i < signed_argument(call, 3); i++) {
        int16_t corners;
        if (!call_read_huge(call, huge_add(call->arguments[2], 2U * (unsigned)i), &corners,
                            sizeof corners) ||
            corners <= 0)
            return 0;
        total += (uint32_t)corners;
    }
    return total;
}

static uint32_t draw_polygons(kernel_call *call)
{
    const uint32_t corners = polygons_corner_count(call);
    return corners != 0 &&
           call_read_huge(call, call->arguments[1], NULL, corners * (uint32_t)sizeof(gdi_point));
}

static uint32_t line_to(kernel_call *call)
{
    edit_dc_argument(call)->now.attributes[DC_POSITION] = point_packed(point_argument(call, 1));
    return true;
}

/* An operation that needs no source may be given none. */
static uint32_t copy_pixels(kernel_call *call)
{
    return word_argument(call, 5) == 0 || object_check(call, word_argument(call, 5), KIND(DC));
}

static uint32_t get_pixel(kernel_call *call)
{
    return clip_shows_point(call) ? WHITE : UINT32_MAX;
}

static uint32_t set_pixel(kernel_call *call)
{
    return clip_shows_point(call) ? call->arguments[3] & WHITE : UINT32_MAX;
}

/* The result is a count of rows, which is the argument that the row's value names. */
static uint32_t draw_rows(kernel_call *call)
{
    return call->arguments[call->service->value];
}

/* Calls back with each point of a line but the last. */
static uint32_t line_dda(kernel_call *call)
{
    int32_t *step = CALL_FRAME(call, int32_t);
    const gdi_point from = point_argument(call, 0);
    const int64_t across = signed_argument(call, 2) - from.x;
    const int64_t down = signed_argument(call, 3) - from.y;
    const int64_t steps = llabs(across) > llabs(down) ? llabs(across) : llabs(down);
    if (*step == steps)
        return 0;
    const uint16_t x = (uint16_t)(from.x + gdi_scale(across, *step, steps));
    const uint16_t y = (uint16_t)(from.y + gdi_scale(down, (*step)++, steps));
    CALL_BACK(call, call->arguments[4], x, y, emu16_segment_of(call->arguments[5]),
              word_argument(call, 5));
    return 0;
}

const service drawing_services[] = {
    {10, "SetTextJustification", "Dww:w", ONLY_DRAWS},
    {19, "LineTo", "Dww:w", line_to, .traits = 0},
    {23, "Arc", "Dwwwwwwww:w", ONLY_DRAWS},
    {24, "Ellipse", "Dwwww:w", ONLY_DRAWS},
    {25, "FloodFill", "Dwwd:w", ONLY_DRAWS},
    {26, "Pie", "Dwwwwwwww:w", ONLY_DRAWS},
    {27, "Rectangle", "Dwwww:w", ONLY_DRAWS},
    {28, "RoundRect", "Dwwwwww:w", ONLY_DRAWS},
    {29, "PatBlt", "Dwwwwd:w", ONLY_DRAWS},
    {31, "SetPixel", "Dwwd:d", set_pixel, .traits = ONES_FAIL},
    {33, "TextOut", "Dwwpw:w", draw_text, .value = 3},
    {34, "BitBlt", "Dwwwwwwwd:w", copy_pixels, .traits = 0},
    {35, "StretchBlt", "Dwwwwwwwwwd:w", copy_pixels, .traits = 0},
    {36, "Polygon", "Dpw:w", draw_points, .traits = 0},
    {37, "Polyline", "Dpw:w", draw_points, .traits = 0},
    {40, "FillRgn", "DRB:w", ONLY_DRAWS},
    {41, "FrameRgn", "DRBww:w", ONLY_DRAWS},
    {42, "InvertRgn", "DR:w", ONLY_DRAWS},
    {43, "PaintRgn", "DR:w", ONLY_DRAWS},
    {83, "GetPixel", "Dww:d", get_pixel, .traits = ONES_FAIL},
    {100, "LineDDA", "wwwwpd:-", line_dda, .traits = 0},
    {348, "Chord", "Dwwwwwwww:w", ONLY_DRAWS},
    {351, "ExtTextOut", "Dwwwppwp:w", draw_text, .value = 5},
    {372, "ExtFloodFill", "Dwwdw:w", ONLY_DRAWS},
    {439, "StretchDIBits", "Dwwwwwwwwppwd:w", draw_rows, .value = 8},
    {443, "SetDIBitsToDevice", "Dwwwwwwwwppw:w", draw_rows, .value = 8},
    {450, "PolyPolygon", "Dppw:w", draw_polygons, .traits = 0},
    /* Every DC is the display's, which has no escapes and prints no documents. */
    {38, "Escape", "Dwwpp:w", serve_constant, .value = 0},
    {377, "StartDoc", "Dp:w", serve_constant, ONES_FAIL, .value = SP_ERROR},
    {378, "EndDoc", "D:w", serve_constant, ONES_FAIL, .value = SP_ERROR},
    {379, "StartPage", "D:w", serve_constant, ONES_FAIL, .value = SP_ERROR},
    {380, "EndPage", "D:w", serve_constant, ONES_FAIL, .value = SP_ERROR},
    {381, "SetAbortProc", "Dp:w", serve_constant, ONES_FAIL, .value = SP_ERROR},
    {382, "AbortDoc", "D:w", serve_constant, ONES_FAIL, .value = SP_ERROR},
    {376, "ResetDC", "Dp:w", serve_constant, ZERO_FAILS, .value = 0},
    {155, "QueryAbort", "Dw:w", serve_constant, .value = true},
    {132, "SetEnvironment", "ppw:w", serve_constant, ZERO_FAILS, .value = 0},
    {133, "GetEnvironment", "ppw:w", serve_constant, ZERO_FAILS, .value = 0},
    {0}};

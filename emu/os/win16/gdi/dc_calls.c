/* GDI's functions that make device contexts, select into them, and keep their attributes. */
#include <string.h>
#include <strings.h>

#include "os/win16/gdi/dc.h"
#include "os/win16/pointers.h"

#define MOST_SAVED 1024U

static const gdi_point screen = {SCREEN_WIDTH, SCREEN_HEIGHT};

/* The display is the only device, so a printer's driver is never found. */
static uint32_t create_for_device(kernel_call *call)
{
    const char *driver = call->arguments[0] == 0 ? NULL : call_string(call, call->arguments[0]);
    return driver != NULL && strcasecmp(driver, "DISPLAY") == 0 ? dc_create(call, DC_DEVICE, screen)
                                                                : 0;
}

static uint32_t create_compatible(kernel_call *call)
{
    const uint16_t model = word_argument(call, 0);
    return model == 0 || object_check(call, model, KIND(DC)) != NULL
               ? dc_create(call, DC_MEMORY, (gdi_point){1, 1})
               : 0;
}

static uint32_t delete_dc(kernel_call *call)
{
    if (dc_argument(call)->use == DC_WINDOW) {
        object_tell_misuse(call, word_argument(call, 0), EMU16_OBJECT_WRONG_KIND,
                           "one from CreateDC or CreateCompatibleDC, and not a window's");
        return false;
    }
    dc_destroy(call->k, word_argument(call, 0));
    return true;
}

/* As in Windows 3.1, an object that is still selected is deleted all the same. */
static uint32_t delete_object(kernel_call *call)
{
    const uint16_t handle = word_argument(call, 0);
    const object *doomed = object_find(call->k, handle, EMU16_GDI_OBJECTS);
    if (doomed->kind == EMU16_OBJECT_DC)
        return delete_dc(call);
    if (doomed->is_stock)
        return true;
    if ((EMU16_OBJECTS_OF(doomed->kind) & SELECTABLE) &&
        dc_selecting(call->k, handle, (emu16_object_kind)doomed->kind) != 0)
        object_tell_misuse(call, handle, EMU16_OBJECT_IN_USE, NULL);
    object_destroy(call->k, handle);
    return true;
}

static uint16_t exchange(kernel_call *call, emu16_object_kind kind)
{
    const uint16_t old = dc_selected(call->k, dc_argument(call), kind);
    edit_dc_argument(call)->now.selected[kind] = word_argument(call, 1);
    return old;
}

/* A bitmap goes only into a memory DC, and into one at a time. */
static uint16_t select_bitmap(kernel_call *call, bool is_stock)
{
    const uint16_t handle = word_argument(call, 1);
    const uint16_t user = is_stock ? 0 : dc_selecting(call->k, handle, EMU16_OBJECT_BITMAP);
    if (dc_argument(call)->use != DC_MEMORY || (user != 0 && user != word_argument(call, 0)))
        return 0;
    const log_bitmap shape = OBJECT_DATA(call->k, handle, bitmap)->shape;
    dc *context = edit_dc_argument(call);
    context->size = (gdi_point){shape.width, shape.height};
    context->now.clip = (gdi_rect){0, 0, shape.width, shape.height};
    return exchange(call, EMU16_OBJECT_BITMAP);
}

static uint32_t select_object(kernel_call *call)
{
    const object *chosen = object_find(call->k, word_argument(call, 1), EMU16_GDI_OBJECTS);
    switch (chosen->kind) {
    case EMU16_OBJECT_PEN:
    case EMU16_OBJECT_BRUSH:
    case EMU16_OBJECT_FONT:
        return exchange(call, (emu16_object_kind)chosen->kind);
    case EMU16_OBJECT_BITMAP:
        return select_bitmap(call, chosen->is_stock);
    case EMU16_OBJECT_REGION:
        return clip_select(call);
    default:
        object_tell_misuse(call, word_argument(call, 1), EMU16_OBJECT_WRONG_KIND,
                           "a pen, brush, font, bitmap or region");
        return 0;
    }
}

static uint32_t select_palette(kernel_call *call)
{
    return exchange(call, EMU16_OBJECT_PALETTE);
}

static uint32_t get_selected_font(kernel_call *call)
{
    return dc_selected(call->k, dc_argument(call), EMU16_OBJECT_FONT);
}

static uint32_t save_dc(kernel_call *call)
{
    const size_t count = dc_argument(call)->saved_count + 1U;
    if (count > MOST_SAVED ||
        !object_resize(call->k, word_argument(call, 0), sizeof(dc) + count * sizeof(dc_state)))
        return 0;
    dc *context = edit_dc_argument(call);
    context->saved[context->saved_count] = context->now;
    return ++context->saved_count;
}

/* A negative level counts back from the latest. */
static uint32_t restore_dc(kernel_call *call)
{
    dc *context = edit_dc_argument(call);
    int level = (int16_t)word_argument(call, 1);
    level += level < 0 ? context->saved_count + 1 : 0;
    if (level < 1 || level > context->saved_count)
        return false;
    context->saved_count = (uint16_t)(level - 1);
    context->now = context->saved[level - 1];
    return true;
}

/* In these three, the row's value is a dc_attribute. */
uint32_t dc_get_attribute(kernel_call *call)
{
    return dc_argument(call)->now.attributes[call->service->value];
}

static uint32_t set_attribute(kernel_call *call)
{
    const uint32_t old = dc_get_attribute(call);
    edit_dc_argument(call)->now.attributes[call->service->value] = call->arguments[1];
    return old;
}

uint32_t dc_set_point(kernel_call *call)
{
    const uint32_t old = dc_get_attribute(call);
    edit_dc_argument(call)->now.attributes[call->service->value] =
        point_packed(point_argument(call, 1));
    return gdi_give_point(call, old);
}

uint32_t dc_get_point(kernel_call *call)
{
    return gdi_give_point(call, dc_get_attribute(call));
}

/* A VGA with 16 colours. */
static uint32_t get_device_caps(kernel_call *call)
{
    static const struct {
        uint16_t index, value;
    } caps[] = {{0, 0x030A},         /* DRIVERVERSION */
                {2, 1},              /* TECHNOLOGY: a raster display */
                {4, 208},            /* HORZSIZE */
                {6, 156},            /* VERTSIZE */
                {8, SCREEN_WIDTH},   /* HORZRES */
                {10, SCREEN_HEIGHT}, /* VERTRES */
                {12, 1},             /* BITSPIXEL */
                {14, SCREEN_PLANES}, /* PLANES */
                {16, UINT16_MAX},    /* NUMBRUSHES */
                {18, 80},            /* NUMPENS */
                {24, 16},            /* NUMCOLORS */
                {30, 0x22},          /* LINECAPS */
                {32, 0x08},          /* POLYGONALCAPS */
                {34, 0x2204},        /* TEXTCAPS */
                {36, 1},             /* CLIPCAPS */
                {38, 0x46D9},        /* RASTERCAPS, without RC_PALETTE */
                {40, 36},            /* ASPECTX */
                {42, 36},            /* ASPECTY */
                {44, 51},            /* ASPECTXY */
                {88, 96},            /* LOGPIXELSX */
                {90, 96}};           /* LOGPIXELSY */
    for (size_t i = 0; i < COUNT_OF(caps); i++) {
        if (caps[i].index == word_argument(call, 1))
            return caps[i].value;
    }
    return 0;
}

#define GETS(attribute) dc_get_attribute, .value = (attribute)
#define SETS(attribute) set_attribute, .value = (attribute)

const service dc_services[] = {
    {1, "SetBkColor", "Dd:d", SETS(DC_BACK_COLOUR)},
    {2, "SetBkMode", "Dw:w", SETS(DC_BACK_MODE)},
    {4, "SetROP2", "Dw:w", SETS(DC_ROP2)},
    {6, "SetPolyFillMode", "Dw:w", SETS(DC_FILL_MODE)},
    {7, "SetStretchBltMode", "Dw:w", SETS(DC_STRETCH_MODE)},
    {8, "SetTextCharacterExtra", "Dw:w", SETS(DC_CHARACTER_EXTRA)},
    {9, "SetTextColor", "Dd:d", SETS(DC_TEXT_COLOUR)},
    {20, "MoveTo", "Dww:d", dc_set_point, .value = DC_POSITION},
    {30, "SaveDC", "D:w", save_dc, .traits = ZERO_FAILS},
    {39, "RestoreDC", "Dw:w", restore_dc, .traits = ZERO_FAILS},
    {45, "SelectObject", "DG:w", select_object, .traits = ZERO_FAILS},
    {52, "CreateCompatibleDC", "w:w", create_compatible, .traits = ZERO_FAILS},
    {53, "CreateDC", "pppp:w", create_for_device, .traits = ZERO_FAILS},
    {68, "DeleteDC", "D:w", delete_dc, .traits = ZERO_FAILS},
    {69, "DeleteObject", "G:w", delete_object, .traits = ZERO_FAILS},
    {75, "GetBkColor", "D:d", GETS(DC_BACK_COLOUR)},
    {76, "GetBkMode", "D:w", GETS(DC_BACK_MODE)},
    {78, "GetCurrentPosition", "D:d", GETS(DC_POSITION)},
    {80, "GetDeviceCaps", "Dw:w", get_device_caps, .traits = 0},
    {84, "GetPolyFillMode", "D:w", GETS(DC_FILL_MODE)},
    {85, "GetROP2", "D:w", GETS(DC_ROP2)},
    {88, "GetStretchBltMode", "D:w", GETS(DC_STRETCH_MODE)},
    {89, "GetTextCharacterExtra", "D:w", GETS(DC_CHARACTER_EXTRA)},
    {90, "GetTextColor", "D:d", GETS(DC_TEXT_COLOUR)},
    {148, "SetBrushOrg", "Dww:d", dc_set_point, .value = DC_BRUSH_ORIGIN},
    {149, "GetBrushOrg", "D:d", GETS(DC_BRUSH_ORIGIN)},
    {153, "CreateIC", "pppp:w", create_for_device, .traits = ZERO_FAILS},
    {345, "GetTextAlign", "D:w", GETS(DC_TEXT_ALIGN)},
    {346, "SetTextAlign", "Dw:w", SETS(DC_TEXT_ALIGN)},
    {349, "SetMapperFlags", "Dd:d", SETS(DC_MAPPER_FLAGS)},
    {469, "GetBrushOrgEx", "Dp:w", dc_get_point, .value = DC_BRUSH_ORIGIN},
    {470, "GetCurrentPositionEx", "Dp:w", dc_get_point, .value = DC_POSITION},
    {483, "MoveToEx", "Dwwp:w", dc_set_point, .value = DC_POSITION},
    {411, "GetCurLogFont", "D:w", get_selected_font, .traits = 0},
    /* Windows 3.1 has only absolute coordinates. */
    {5, "SetRelAbs", "Dw:w", serve_constant, .value = 1},
    {86, "GetRelAbs", "D:w", serve_constant, .value = 1},
    {0}};

/* The display has no palette, so realizing one changes no entry. */
const service user_palette_services[] = {
    {282, "SelectPalette", "DPw:w", select_palette, .traits = ZERO_FAILS},
    {283, "RealizePalette", "D:w", serve_constant, .value = 0},
    {0}};

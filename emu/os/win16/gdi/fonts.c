/* Fonts and the size of text. Every character of a font has the same width. */
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "os/win16/callbacks.h"
#include "os/win16/gdi/dc.h"
#include "os/win16/pointers.h"
#include "os/win16/search.h"

#define RASTER_FONTTYPE 1U
#define TRUETYPE_FONTTYPE 4U
#define TRUETYPE_BITS 6U /* TMPF_VECTOR and TMPF_TRUETYPE */
#define FAMILY_BITS 0xF0U
#define VARIABLE_PITCH_BIT 1U /* in a TEXTMETRIC, unlike in a LOGFONT */
#define DOTS_PER_INCH 96

typedef struct __attribute__((packed)) text_metrics {
    int16_t height, ascent, descent, internal_leading, external_leading;
    int16_t average_width, greatest_width, weight;
    uint8_t italic, underlined, struck_out;
    uint8_t first_character, last_character, default_character, break_character;
    uint8_t pitch_and_family, character_set;
    int16_t overhang, aspect_x, aspect_y;
} text_metrics;

/* The TrueType faces for text that come with Windows 3.1. */
static const log_font outline_fonts[] = {{.height = 36,
                                          .width = 18,
                                          .weight = FW_NORMAL,
                                          .pitch_and_family = FF_SWISS | VARIABLE_PITCH,
                                          .face = "Arial"},
                                         {.height = 36,
                                          .width = 18,
                                          .weight = FW_NORMAL,
                                          .pitch_and_family = FF_MODERN | FIXED_PITCH,
                                          .face = "Courier New"},
                                         {.height = 36,
                                          .width = 18,
                                          .weight = FW_NORMAL,
                                          .pitch_and_family = FF_ROMAN | VARIABLE_PITCH,
                                          .face = "Times New Roman"}};

static bool is_outline(const log_font *font)
{
    for (size_t i = 0; i < COUNT_OF(outline_fonts); i++) {
        if (strcasecmp(font->face, outline_fonts[i].face) == 0)
            return true;
    }
    return false;
}

/* The face's name need not fill its array, so the rest may lie past the end of a block. */
static uint16_t create_with_face(kernel_call *call, log_font *font, emu16_far face)
{
    uint32_t length = 0;
    const char *text =
        face == 0 ? "" : call_string_part(call, face, sizeof font->face - 1, &length);
    if (text == NULL)
        return 0;
    memcpy(font->face, text, length);
    return object_create_copy(call, EMU16_OBJECT_FONT, font, sizeof *font);
}

static uint32_t create_font(kernel_call *call)
{
    const uint32_t *given = call->arguments;
    log_font font = {(int16_t)given[0],  (int16_t)given[1],
                     (int16_t)given[2],  (int16_t)given[3],
                     (int16_t)given[4],  (uint8_t)given[5],
                     (uint8_t)given[6],  (uint8_t)given[7],
                     (uint8_t)given[8],  (uint8_t)given[9],
                     (uint8_t)given[10], (uint8_t)given[11],
                     (uint8_t)given[12], ""};
    return create_with_face(call, &font, given[13]);
}

static uint32_t create_font_indirect(kernel_call *call)
{
    log_font font = {0};
    const uint32_t head = offsetof(log_font, face);
    return call_ok(call, machine_read(call->k->m, call->arguments[0], &font, head))
               ? create_with_face(call, &font, emu16_far_add(call->arguments[0], (int32_t)head))
               : 0;
}

static int16_t at_least_one(int value)
{
    return (int16_t)smaller(larger((uint32_t)abs(value), 1), INT16_MAX);
}

/* In logical units. Those of a stock font, and of a font with no height, are pixels. */
gdi_point dc_character_size(kernel *k, uint16_t handle)
{
    const dc *context = OBJECT_DATA(k, handle, dc);
    const uint16_t selected = dc_selected(k, context, EMU16_OBJECT_FONT);
    const log_font *font = OBJECT_DATA(k, selected, log_font);
    /* A negative height leaves out the internal leading. */
    const int height = font->height < 0 ? -font->height + -font->height / 5 : font->height;
    gdi_point size = {at_least_one(font->width != 0 ? font->width : height / 2),
                      at_least_one(height)};
    if (height == 0)
        size = (gdi_point){SYSTEM_FONT_WIDTH, SYSTEM_FONT_HEIGHT};
    else if (!object_find(k, selected, KIND(FONT))->is_stock)
        return size;
    const gdi_point origin = dc_to_logical(context, (gdi_point){0, 0});
    const gdi_point corner = dc_to_logical(context, size);
    return (gdi_point){at_least_one(corner.x - origin.x), at_least_one(corner.y - origin.y)};
}

static text_metrics metrics_of(const log_font *font, gdi_point size)
{
    const int16_t fifth = (int16_t)(size.y / 5);
    return (text_metrics){
        .height = size.y,
        .ascent = (int16_t)(size.y - fifth),
        .descent = fifth,
        .internal_leading = fifth,
        .average_width = size.x,
        .greatest_width = size.x,
        .weight = (int16_t)(font->weight != 0 ? font->weight : FW_NORMAL),
        .italic = font->italic,
        .underlined = font->underline,
        .struck_out = font->strike_out,
        .first_character = ' ',
        .last_character = UINT8_MAX,
        .default_character = 0x80,
        .break_character = ' ',
        .pitch_and_family =
            (uint8_t)((font->pitch_and_family & FAMILY_BITS) |
                      (is_outline(font) ? TRUETYPE_BITS : 0) |
                      (font->pitch_and_family & FIXED_PITCH ? 0 : VARIABLE_PITCH_BIT)),
        .character_set = font->character_set,
        .aspect_x = DOTS_PER_INCH,
        .aspect_y = DOTS_PER_INCH};
}

static const log_font *selected_font(const kernel_call *call)
{
    return OBJECT_DATA(call->k, dc_selected(call->k, dc_argument(call), EMU16_OBJECT_FONT),
                       log_font);
}

static uint32_t get_text_metrics(kernel_call *call)
{
    const text_metrics metrics =
        metrics_of(selected_font(call), dc_character_size(call->k, word_argument(call, 0)));
    return call_ok(call, machine_write(call->k->m, call->arguments[1], &metrics, sizeof metrics));
}

static uint32_t get_text_extent(kernel_call *call)
{
    const int16_t count = (int16_t)(signed_argument(call, 2) > 0 ? signed_argument(call, 2) : 0);
    const gdi_point size = dc_character_size(call->k, word_argument(call, 0));
    const int16_t extra = (int16_t)dc_argument(call)->now.attributes[DC_CHARACTER_EXTRA];
    return call_reads(call, call->arguments[1], (uint32_t)count)
               ? gdi_give_point(call,
                                make_long((int32_t)((int64_t)count * (size.x + extra)), size.y))
               : 0;
}

static uint32_t get_text_face(kernel_call *call)
{
    const char *face = selected_font(call)->face;
    return call_give_text(call, call->arguments[2], signed_argument(call, 1),
                          face[0] != '\0' ? face : "System");
}

/* The row's value is true for ABC widths, which only a TrueType font has. A and C are 0. */
static uint32_t get_character_widths(kernel_call *call)
{
    const bool is_abc = call->service->value;
    const int16_t abc[] = {0, dc_character_size(call->k, word_argument(call, 0)).x, 0};
    const uint32_t size = is_abc ? sizeof abc : sizeof *abc;
    const uint32_t count = excess(word_argument(call, 2) + 1U, word_argument(call, 1));
    if (is_abc && !is_outline(selected_font(call)))
        return false;
    for (uint32_t i = 0; i < count && call->status == EMU16_OK; i++)
        call_ok(call,
                machine_write(call->k->m, emu16_far_add(call->arguments[3], (int32_t)(size * i)),
                              is_abc ? abc : abc + 1, size));
    return true;
}

/* An OUTLINETEXTMETRIC and its names, which are offsets from its start. */
typedef struct __attribute__((packed)) outline_metrics {
    uint16_t size;
    text_metrics metrics;
    uint8_t filler_and_panose[11];
    int16_t selection, licence, slope_rise, slope_run, italic_angle, em_square;
    int16_t ascent, descent, line_gap, capital_height, x_height;
    int16_t box[4];
    int16_t mac_ascent, mac_descent, mac_line_gap, smallest_size;
    int16_t scripts[8];
    int16_t strike_out_size, strike_out_position, underscore_position, underscore_size;
    uint16_t names[4];
    char face[sizeof outline_fonts->face], style[8];
} outline_metrics;

static uint32_t get_outline_metrics(kernel_call *call)
{
    const log_font *font = selected_font(call);
    if (!is_outline(font) || call->arguments[2] == 0)
        return is_outline(font) ? sizeof(outline_metrics) : 0;
    const text_metrics basic = metrics_of(font, dc_character_size(call->k, word_argument(call, 0)));
    const int16_t below = (int16_t)-basic.descent;
    const uint16_t face = offsetof(outline_metrics, face);
    outline_metrics outline = {.size = sizeof outline,
                               .metrics = basic,
                               .slope_rise = 1,
                               .em_square = 2048,
                               .ascent = basic.ascent,
                               .descent = below,
                               .capital_height = (int16_t)(basic.ascent - basic.internal_leading),
                               .x_height = (int16_t)(basic.ascent / 2),
                               .box = {0, basic.ascent, basic.greatest_width, below},
                               .mac_ascent = basic.ascent,
                               .mac_descent = below,
                               .strike_out_size = 1,
                               .strike_out_position = (int16_t)(basic.ascent / 3),
                               .underscore_position = -1,
                               .underscore_size = 1,
                               .names = {face, face, offsetof(outline_metrics, style), face},
                               .style = "Regular"};
    memcpy(outline.face, font->face, sizeof outline.face);
    const uint32_t size = smaller(word_argument(call, 1), sizeof outline);
    return call_write_huge(call, call->arguments[2], &outline, size) ? size : 0;
}

/* A raster font has no outlines, and emu16 has no TrueType font's file. */
static uint32_t get_outlines(kernel_call *call)
{
    return is_outline(selected_font(call)) ? call_unsupported(call, "with a TrueType font")
                                           : UINT32_MAX;
}

static uint32_t get_aspect_ratio_filter(kernel_call *call)
{
    const bool is_on = dc_argument(call)->now.attributes[DC_MAPPER_FLAGS] & 1;
    return gdi_give_point(call, is_on ? make_long(DOTS_PER_INCH, DOTS_PER_INCH) : 0);
}

/* A RASTERIZER_STATUS that says that TrueType is available and enabled. */
static uint32_t get_rasterizer_caps(kernel_call *call)
{
    const uint16_t status[] = {6, 3, 0};
    return call_write_huge(call, call->arguments[0], status,
                           smaller(word_argument(call, 1), sizeof status));
}

/* What the callback is shown: an ENUMLOGFONT and a NEWTEXTMETRIC, whose own fields are zeros. */
typedef struct __attribute__((packed)) font_listing {
    log_font font;
    char full_name_and_style[96];
    text_metrics metrics;
    uint8_t true_type_metrics[11];
} font_listing;

/* The stock fonts, and then the TrueType ones. NULL after the last. */
static const log_font *installed_font(kernel *k, size_t index)
{
    static const stock_object raster[] = {SYSTEM_FONT, SYSTEM_FIXED_FONT, OEM_FIXED_FONT,
                                          ANSI_VAR_FONT, ANSI_FIXED_FONT};
    if (index >= COUNT_OF(raster))
        return index - COUNT_OF(raster) < COUNT_OF(outline_fonts)
                   ? &outline_fonts[index - COUNT_OF(raster)]
                   : NULL;
    const uint16_t handle = gdi_stock(k, raster[index]);
    return handle != 0 ? OBJECT_DATA(k, handle, log_font) : NULL;
}

static uint32_t enumerate_fonts(kernel_call *call)
{
    size_t *next = CALL_FRAME(call, size_t);
    const uint16_t answer = call->is_resumed ? word_answer(call) : 1;
    if (call->is_resumed)
        call->registers->sp += sizeof(font_listing);
    const char *wanted = call->arguments[1] == 0 ? NULL : call_string(call, call->arguments[1]);
    for (const log_font *font; answer != 0 && call->status == EMU16_OK &&
                               (font = installed_font(call->k, (*next)++)) != NULL;) {
        if (wanted != NULL && strcasecmp(wanted, font->face) != 0)
            continue;
        const font_listing listing = {
            .font = *font, .metrics = metrics_of(font, (gdi_point){font->width, font->height})};
        emu16_registers *r = call->registers;
        r->sp -= (uint16_t)sizeof listing;
        if (call_ok(call, machine_write(call->k->m, stack_pointer(r), &listing, sizeof listing)))
            CALL_BACK(call, call->arguments[2], r->ss, r->sp, r->ss,
                      (uint16_t)(r->sp + offsetof(font_listing, metrics)),
                      is_outline(font) ? TRUETYPE_FONTTYPE : RASTER_FONTTYPE,
                      emu16_segment_of(call->arguments[3]), word_argument(call, 3));
        if (!call->is_diverted)
            r->sp += sizeof listing;
        break;
    }
    return answer;
}

/* A font only changes what is drawn, so the file need only exist. It may be named by its module. */
static uint32_t has_font_file(kernel_call *call)
{
    if (emu16_segment_of(call->arguments[0]) == 0)
        return module_of_handle(call->k, word_argument(call, 0)) != NULL;
    const char *name = call_string(call, call->arguments[0]);
    dos_name found;
    return name != NULL && search_find_file(call, name, &found);
}

const service font_services[] = {
    {56, "CreateFont", "wwwwwwwwwwwwwp:w", create_font, .traits = ZERO_FAILS},
    {57, "CreateFontIndirect", "p:w", create_font_indirect, .traits = ZERO_FAILS},
    {70, "EnumFonts", "Dppd:w", enumerate_fonts, .traits = 0},
    {91, "GetTextExtent", "Dpw:d", get_text_extent, .traits = 0},
    {92, "GetTextFace", "Dwp:w", get_text_face, .traits = ZERO_FAILS},
    {93, "GetTextMetrics", "Dp:w", get_text_metrics, .traits = ZERO_FAILS},
    {313, "GetRasterizerCaps", "pw:w", get_rasterizer_caps, .traits = 0},
    {330, "EnumFontFamilies", "Dppd:w", enumerate_fonts, .traits = 0},
    {350, "GetCharWidth", "Dwwp:w", get_character_widths, .traits = ZERO_FAILS},
    {353, "GetAspectRatioFilter", "D:d", get_aspect_ratio_filter, .traits = 0},
    {471, "GetTextExtentPoint", "Dpwp:w", get_text_extent, .traits = ZERO_FAILS},
    {486, "GetAspectRatioFilterEx", "Dp:w", get_aspect_ratio_filter, .traits = 0},
    {119, "AddFontResource", "p:w", has_font_file, .traits = ZERO_FAILS},
    {136, "RemoveFontResource", "p:w", has_font_file, .traits = ZERO_FAILS},
    {307, "GetCharABCWidths", "Dwwp:w", get_character_widths, ZERO_FAILS, .value = true},
    {308, "GetOutlineTextMetrics", "Dwp:w", get_outline_metrics, .traits = ZERO_FAILS},
    {309, "GetGlyphOutline", "Dwwpdpp:d", get_outlines, .traits = ONES_FAIL},
    {310, "CreateScalableFontResource", "wppp:w", serve_constant, ZERO_FAILS, .value = false},
    {311, "GetFontData", "Dddpd:d", get_outlines, .traits = ONES_FAIL},
    {332, "GetKerningPairs", "Dwp:w", serve_constant, .value = 0},
    {0}};

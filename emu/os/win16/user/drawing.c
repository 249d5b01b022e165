/* USER's functions that draw. They check their arguments, and DrawText measures its text. */
#include "os/win16/pointers.h"
#include "os/win16/user/user.h"

enum {
    DT_WORDBREAK = 0x10,
    DT_SINGLELINE = 0x20,
    DT_CALCRECT = 0x400,
    DT_NOPREFIX = 0x800
};

#define TAB_COLUMNS 8U

/* A system colour plus one stands for a brush. InvertRect and DrawFocusRect have no brush. */
static ROUTINE(draw_rect)
{
    gdi_rect area;
    user_read(u, ARGUMENT(1), &area, sizeof area);
    return WORD_ARGUMENT(2) <= SYSTEM_COLOR_COUNT ||
           object_check(u->call, WORD_ARGUMENT(2), KIND(BRUSH)) != NULL;
}

/* The text at `index` is followed by its length, which is negative if a NUL ends it. */
static const char *text_given(user *u, unsigned index, uint32_t *length)
{
    const char *text =
        ARGUMENT(index) == 0 || INT_ARGUMENT(index + 1) == 0
            ? NULL
            : call_string_part(u->call, ARGUMENT(index),
                               INT_ARGUMENT(index + 1) < 0 ? UINT32_MAX : ARGUMENT(index + 1),
                               length);
    if (text == NULL)
        *length = 0;
    return text != NULL ? text : "";
}

/* In columns and lines. A line that is too long breaks after its last space. */
static gdi_point measure(const char *text, uint32_t length, unsigned format, uint32_t room)
{
    uint32_t lines = 1;
    uint32_t widest = 0;
    uint32_t column = 0;
    uint32_t word = 0; /* the column at which the last word starts */
    for (uint32_t i = 0; i < length; i++) {
        /* An ampersand only underlines the character after it. */
        if (text[i] == '&' && !(format & DT_NOPREFIX) && ++i == length)
            break;
        if (text[i] == '\n' && !(format & DT_SINGLELINE)) {
            widest = larger(widest, column);
            column = word = 0;
            lines++;
        } else if (text[i] == ' ' || text[i] == '\t') {
            word = column += text[i] == ' ' ? 1 : TAB_COLUMNS - column % TAB_COLUMNS;
        } else if (text[i] != '\r' && ++column > room && word != 0) {
            widest = larger(widest, word - 1);
            column -= word;
            word = 0;
            lines++;
        }
    }
    return (gdi_point){(int16_t)larger(widest, column), (int16_t)lines};
}

size_t text_drop_prefixes(char shown[KEPT_TEXT], const char *text, size_t length)
{
    size_t size = 0;
    for (size_t i = 0; i < length && size < KEPT_TEXT; i++) {
        if (text[i] != '&' || ++i < length)
            shown[size++] = text[i];
    }
    return size;
}

static ROUTINE(draw_text)
{
    const uint16_t format = WORD_ARGUMENT(4);
    const gdi_point cell = dc_character_size(u->k, WORD_ARGUMENT(0));
    uint32_t length;
    const char *text = text_given(u, 1, &length);
    gdi_rect area;
    user_read(u, ARGUMENT(3), &area, sizeof area);
    const bool wraps = (format & (DT_WORDBREAK | DT_SINGLELINE)) == DT_WORDBREAK && cell.x > 0;
    const gdi_point size =
        measure(text, length, format, wraps ? (uint16_t)(width_of(area) / cell.x) : UINT32_MAX);
    area = make_rect(area.left, area.top, size.x * cell.x, size.y * cell.y);
    char shown[KEPT_TEXT];
    if (!(format & DT_NOPREFIX) && memchr(text, '&', length) != NULL) {
        length = (uint32_t)text_drop_prefixes(shown, text, length);
        text = shown;
    }
    if (format & DT_CALCRECT)
        user_write(u, ARGUMENT(3), &area, sizeof area);
    else
        user_note_text(u->call, dc_window(u->k, WORD_ARGUMENT(0)), text, length);
    return (uint16_t)height_of(area);
}

/* The program may do the drawing itself. A count of 0 says that the data is a text with a NUL. */
static ROUTINE(gray_string)
{
    const emu16_far draw = ARGUMENT(2);
    uint32_t length = WORD_ARGUMENT(4);
    const char *text = "";
    if (length == 0) {
        text = user_text(u, ARGUMENT(3));
        length = (uint32_t)strlen(text);
    } else if (draw == 0) {
        text = text_given(u, 3, &length);
    }
    if (draw != 0) {
        CALL_GUEST(u, draw, WORD_ARGUMENT(0), HALVES(ARGUMENT(3)), (uint16_t)length);
        return forward(u);
    }
    user_note_text(u->call, dc_window(u->k, WORD_ARGUMENT(0)), text, length);
    return true;
}

/* The row's value is the index of the text. Tab stops are always eight characters apart. */
static ROUTINE(measure_tabbed_text)
{
    const gdi_point cell = dc_character_size(u->k, WORD_ARGUMENT(0));
    uint32_t length;
    const char *text = text_given(u, ROW_VALUE, &length);
    if (ROW_VALUE != 1)
        user_note_text(u->call, dc_window(u->k, WORD_ARGUMENT(0)), text, length);
    return make_long(measure(text, length, DT_SINGLELINE | DT_NOPREFIX, UINT32_MAX).x * cell.x,
                     cell.y);
}

static ROUTINE(get_update_region)
{
    return region_set_rect(u->k, WORD_ARGUMENT(1), w->update);
}

const service user_drawing_services[] = {
    {81, "FillRect", "Dpw:w", USER_CALL(draw_rect)},
    {82, "InvertRect", "Dp:-", USER_CALL(draw_rect)},
    {83, "FrameRect", "DpB:w", USER_CALL(draw_rect)},
    {84, "DrawIcon", "DwwI:w", ONLY_DRAWS},
    {85, "DrawText", "Dpwpw:w", USER_CALL(draw_text)},
    {185, "GrayString", "Dwpdwwwww:w", USER_CALL(gray_string)},
    {196, "TabbedTextOut", "Dwwpwwpw:d", USER_CALL(measure_tabbed_text), .value = 3},
    {197, "GetTabbedTextExtent", "Dpwwp:d", USER_CALL(measure_tabbed_text), .value = 1},
    {237, "GetUpdateRgn", "wRw:w", ON_WINDOW(get_update_region)},
    {466, "DrawFocusRect", "Dp:-", USER_CALL(draw_rect)},
    {324, "FillWindow", "wwDw:-", ONLY_DRAWS},
    {325, "PaintRect", "wwDwp:-", ONLY_DRAWS},
    {0}};

static ROUTINE(get_dc_origin)
{
    const window *shown = window_of(u, dc_window(u->k, WORD_ARGUMENT(0)));
    const gdi_point client = window_origin(u, shown);
    if (shown == NULL || !dc_has_frame(u->k, WORD_ARGUMENT(0)))
        return point_packed(client);
    return make_long(client.x - shown->client.left + shown->frame.left,
                     client.y - shown->client.top + shown->frame.top);
}

/* GDI's, but it needs to know where the windows are. */
const service window_origin_services[] = {{79, "GetDCOrg", "D:d", USER_CALL(get_dc_origin)}, {0}};

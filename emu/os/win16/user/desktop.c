/* The screen's metrics, the cursor and the caret. */
#include "os/win16/user/user.h"

enum setting {
    CURSOR_SHAPE,
    DOUBLE_CLICK_TIME,
    BLINK_TIME,
    BUTTONS_SWAPPED
};

#define USUAL_DELAY 500U

static ROUTINE(get_metric)
{
    /* By SM_ number. Most come in pairs, for x and y. */
    /* clang-format off */
    static const int16_t metrics[] = {
        [0] = SCREEN_WIDTH, SCREEN_HEIGHT,
        [2] = SCROLL_BAR_SIZE, SCROLL_BAR_SIZE,              /* the arrows' breadth */
        [4] = CAPTION_HEIGHT,
        [5] = 1, 1,                                          /* a border */
        [7] = FRAME_SIZE, FRAME_SIZE,                        /* a dialog's frame */
        [9] = SCROLL_BAR_SIZE, SCROLL_BAR_SIZE,              /* the thumbs */
        [11] = 32, 32, 32, 32,                               /* an icon and a cursor */
        [15] = MENU_HEIGHT,
        [16] = SCREEN_WIDTH, SCREEN_HEIGHT - CAPTION_HEIGHT, /* a full-screen client area */
        [19] = true,                                         /* there is a mouse */
        [20] = SCROLL_BAR_SIZE, SCROLL_BAR_SIZE,             /* the arrows' length */
        [28] = 102, 26,                                      /* the smallest window */
        [30] = 18, 18,                                       /* a title bar's buttons */
        [32] = FRAME_SIZE, FRAME_SIZE,                       /* a sizing frame */
        [34] = 102, 26,                                      /* the least tracking size */
        [36] = 4, 4,                                         /* a double click's leeway */
        [38] = 77, 77};                                      /* the spacing of icons */
    /* clang-format on */
    return ARGUMENT(0) < COUNT_OF(metrics) ? (uint16_t)metrics[ARGUMENT(0)] : 0;
}

static ROUTINE(get_setting)
{
    const uint16_t value = u->s->settings[ROW_VALUE];
    return value == 0 && (ROW_VALUE == DOUBLE_CLICK_TIME || ROW_VALUE == BLINK_TIME) ? USUAL_DELAY
                                                                                     : value;
}

static ROUTINE(set_setting)
{
    const uint32_t old = get_setting(u, j, w);
    u->s->settings[ROW_VALUE] = WORD_ARGUMENT(0);
    return old;
}

static ROUTINE(show_cursor)
{
    u->s->cursor_level = (int16_t)(u->s->cursor_level + (WORD_ARGUMENT(0) ? 1 : -1));
    return (uint16_t)u->s->cursor_level;
}

/* The row's value is true for the caret. */
static gdi_point *place_of(user *u)
{
    return ROW_VALUE ? &u->s->caret : &u->s->cursor;
}

static ROUTINE(get_place)
{
    user_write(u, ARGUMENT(0), place_of(u), sizeof(gdi_point));
    return 0;
}

static ROUTINE(set_place)
{
    *place_of(u) = (gdi_point){INT_ARGUMENT(0), INT_ARGUMENT(1)};
    return 0;
}

static ROUTINE(get_screen)
{
    user_write(u, ARGUMENT(0), &u->s->desktop.frame, sizeof(gdi_rect));
    return 0;
}

/* For a function that only draws, but whose window must exist. */
static ROUTINE(draw_nothing)
{
    return 0;
}

const service user_desktop_services[] = {
    {16, "ClipCursor", "p:-", serve_constant, .value = 0},
    {17, "GetCursorPos", "p:-", USER_CALL(get_place)},
    {20, "SetDoubleClickTime", "w:-", USER_CALL(set_setting), .value = DOUBLE_CLICK_TIME},
    {21, "GetDoubleClickTime", ":w", USER_CALL(get_setting), .value = DOUBLE_CLICK_TIME},
    {69, "SetCursor", "w:w", USER_CALL(set_setting), .value = CURSOR_SHAPE},
    {70, "SetCursorPos", "ww:-", USER_CALL(set_place)},
    {71, "ShowCursor", "w:w", USER_CALL(show_cursor)},
    {104, "MessageBeep", "w:-", serve_constant, .value = 0},
    {105, "FlashWindow", "ww:w", ON_WINDOW(draw_nothing)},
    {160, "DrawMenuBar", "w:-", ON_WINDOW(draw_nothing)},
    {163, "CreateCaret", "wwww:-", ON_WINDOW(draw_nothing)},
    {164, "DestroyCaret", ":-", serve_constant, .value = 0},
    {165, "SetCaretPos", "ww:-", USER_CALL(set_place), .value = true},
    {166, "HideCaret", "w:-", serve_constant, .value = 0},
    {167, "ShowCaret", "w:-", serve_constant, .value = 0},
    {168, "SetCaretBlinkTime", "w:-", USER_CALL(set_setting), .value = BLINK_TIME},
    {169, "GetCaretBlinkTime", ":w", USER_CALL(get_setting), .value = BLINK_TIME},
    {171, "WinHelp", "wpwd:w", serve_constant, .value = true},
    {179, "GetSystemMetrics", "w:w", USER_CALL(get_metric)},
    {183, "GetCaretPos", "p:-", USER_CALL(get_place), .value = true},
    {186, "SwapMouseButton", "w:w", USER_CALL(set_setting), .value = BUTTONS_SWAPPED},
    {247, "GetCursor", ":w", USER_CALL(get_setting), .value = CURSOR_SHAPE},
    {309, "GetClipCursor", "p:-", USER_CALL(get_screen)},
    {0}};

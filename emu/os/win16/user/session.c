/* What concerns Windows as a whole: its settings, its colours, and ending it. */
#include "os/win16/gdi/dc.h"
#include "os/win16/tasks.h"
#include "os/win16/user/user.h"

enum {
    SPI_GETMOUSE = 3,
    SPI_SETDESKWALLPAPER = 20,
    SPI_SETDESKPATTERN,
    SPI_GETICONTITLELOGFONT = 31,
    SPI_LAST = 36
};

/* The settings that are one number, with the actions that get and set each. */
static const struct {
    uint8_t get, set, usual;
} numbers[SYSTEM_NUMBER_COUNT] = {{1, 2, true},    /* the beep */
                                  {5, 6, 3},       /* the border */
                                  {10, 11, 31},    /* the keyboard's speed */
                                  {13, 13, 77},    /* icons' spacing across */
                                  {14, 15, 120},   /* the screen saver's delay */
                                  {16, 17, false}, /* the screen saver */
                                  {18, 19, 0},     /* the grid */
                                  {22, 23, 2},     /* the keyboard's delay */
                                  {24, 24, 77},    /* icons' spacing down */
                                  {25, 26, true},  /* wrapping of icons' titles */
                                  {27, 28, false}, /* menus that drop to the left */
                                  {35, 36, true}}; /* fast task switching */

void session_start(user *u)
{
    enum {
        BLACK = 0,
        NAVY = 0x800000,
        DARK = 0x808080,
        LIGHT = 0xC0C0C0,
        WHITE = 0xFFFFFF
    };
    /* The default scheme, by COLOR_ number. */
    static const uint32_t colors[SYSTEM_COLOR_COUNT] = {
        LIGHT, LIGHT, NAVY, WHITE, WHITE, WHITE, BLACK, BLACK, BLACK, WHITE, LIGHT,
        LIGHT, WHITE, NAVY, WHITE, LIGHT, DARK,  DARK,  BLACK, BLACK, WHITE};
    memcpy(u->s->colors, colors, sizeof colors);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        u->s->numbers[i] = numbers[i].usual;
}

static ROUTINE(system_parameters)
{
    static const uint16_t mouse[] = {2, 10, 1}; /* two thresholds, and the speed */
    static const log_font icon_font = {.height = -11, .weight = FW_NORMAL, .face = "MS Sans Serif"};
    const uint16_t action = WORD_ARGUMENT(0);
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        if (action == numbers[i].get && (action != numbers[i].set || ARGUMENT(2) != 0))
            user_write(u, ARGUMENT(2), &u->s->numbers[i], sizeof(uint16_t));
        else if (action == numbers[i].set)
            u->s->numbers[i] = WORD_ARGUMENT(1);
        if (action == numbers[i].get || action == numbers[i].set)
            return true;
    }
    if (action == SPI_GETMOUSE)
        user_write(u, ARGUMENT(2), mouse, sizeof mouse);
    else if (action == SPI_GETICONTITLELOGFONT)
        user_write(u, ARGUMENT(2), &icon_font, sizeof icon_font);
    else if (action == 0 || action > SPI_LAST)
        return false;
    else if (action != SPI_SETDESKWALLPAPER && action != SPI_SETDESKPATTERN)
        return call_unsupported(u->call, "to change the mouse, the language or the icons' font");
    return true;
}

static ROUTINE(get_color)
{
    return ARGUMENT(0) < SYSTEM_COLOR_COUNT ? u->s->colors[ARGUMENT(0)] : 0;
}

static ROUTINE(set_colors)
{
    for (int i = 0; i < INT_ARGUMENT(0); i++) {
        uint16_t index;
        user_read(u, emu16_far_add(ARGUMENT(1), 2 * i), &index, sizeof index);
        if (index < SYSTEM_COLOR_COUNT)
            user_read(u, emu16_far_add(ARGUMENT(2), 4 * i), &u->s->colors[index], sizeof(uint32_t));
    }
    queue_job(u, message_broadcast, 0, WM_SYSCOLORCHANGE, 0, 0);
    return 0;
}

/* Any window may refuse. Otherwise the task ends without returning. */
static ROUTINE(exit_windows)
{
    enum {
        ASK,
        TELL,
        END
    };
    if (j->step == ASK) {
        queue_job(u, message_broadcast, 0, WM_QUERYENDSESSION, 0, 0);
        return resume_at(u, TELL);
    }
    if (j->step == TELL) {
        j->local[0] = u->answer != 0;
        queue_job(u, message_broadcast, 0, WM_ENDSESSION, j->local[0], 0);
        return resume_at(u, END);
    }
    if (j->local[0])
        call_ok(u->call, task_exit(u->k, 0));
    return false;
}

/* There is no network, no serial port, no installable driver and no debugger. */
enum {
    WN_NOT_SUPPORTED = 1,
    IE_HARDWARE = -10
};

const service user_session_services[] = {
    {7, "ExitWindows", "dw:w", USER_CALL(exit_windows)},
    {180, "GetSysColor", "w:d", USER_CALL(get_color)},
    {181, "SetSysColors", "wpp:-", USER_CALL(set_colors)},
    {200, "OpenComm", "pww:w", serve_constant, NONZERO_FAILS, .value = (uint16_t)IE_HARDWARE},
    {231, "GetSystemDebugState", ":d", serve_constant, .value = 0},
    {252, "OpenDriver", "ppd:w", serve_constant, ZERO_FAILS, .value = 0},
    {483, "SystemParametersInfo", "wwpw:w", USER_CALL(system_parameters), .traits = ZERO_FAILS},
    {512, "WNetGetConnection", "ppp:w", serve_constant, NONZERO_FAILS, .value = WN_NOT_SUPPORTED},
    {513, "WNetGetCaps", "w:w", serve_constant, .value = 0},
    {516, "WNetGetUser", "pp:w", serve_constant, NONZERO_FAILS, .value = WN_NOT_SUPPORTED},
    {517, "WNetAddConnection", "ppp:w", serve_constant, NONZERO_FAILS, .value = WN_NOT_SUPPORTED},
    {518, "WNetCancelConnection", "pw:w", serve_constant, NONZERO_FAILS, .value = WN_NOT_SUPPORTED},
    {0}};

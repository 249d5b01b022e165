/* Scroll bars: a window's own two, and the control. */
#include "os/win16/user/user.h"

#define SBS_VERT 1U

enum {
    SB_HORZ,
    SB_VERT,
    SB_CTL,
    SB_BOTH
};
enum {
    SB_LINEUP,
    SB_LINEDOWN,
    SB_PAGEUP,
    SB_PAGEDOWN,
    SB_TOP = 6,
    SB_BOTTOM
};

ROUTINE(scroll_bar_procedure)
{
    /* For the keys from VK_PRIOR to VK_DOWN. */
    static const uint8_t codes[] = {SB_PAGEUP, SB_PAGEDOWN, SB_BOTTOM,   SB_TOP,
                                    SB_LINEUP, SB_LINEUP,   SB_LINEDOWN, SB_LINEDOWN};
    if (j->message == WM_KEYDOWN && j->wparam >= VK_PRIOR && j->wparam <= VK_DOWN)
        send_message(u, w->parent, w->style & SBS_VERT ? WM_VSCROLL : WM_HSCROLL,
                     codes[j->wparam - VK_PRIOR], make_long(0, w->handle));
    return j->message == WM_GETDLGCODE ? DLGC_WANTARROWS
                                       : control_default(u, j, w, ENTRY_SCROLL_BAR);
}

static scroll_bar *bar_given(user *u, window *w)
{
    return &w->bars[smaller(WORD_ARGUMENT(1), SB_CTL)];
}

static void move_thumb(scroll_bar *bar, int position)
{
    bar->position = coordinate_clamp(position, bar->least, bar->most);
}

static void show_bars(user *u, window *w, uint16_t which, bool shows)
{
    const uint32_t styles =
        (which != SB_VERT ? WS_HSCROLL : 0U) | (which != SB_HORZ ? WS_VSCROLL : 0U);
    const uint32_t wanted = shows ? w->style | styles : w->style & ~styles;
    if (which != SB_CTL && wanted != w->style) {
        w->style = wanted;
        window_change_in_place(u, w, SWP_FRAMECHANGED);
    }
}

static ROUTINE(get_position)
{
    return (uint16_t)bar_given(u, w)->position;
}

static ROUTINE(set_position)
{
    const uint32_t old = get_position(u, j, w);
    move_thumb(bar_given(u, w), INT_ARGUMENT(2));
    return old;
}

static ROUTINE(set_range)
{
    scroll_bar *bar = bar_given(u, w);
    bar->least = INT_ARGUMENT(2);
    bar->most = INT_ARGUMENT(3);
    move_thumb(bar, bar->position);
    show_bars(u, w, WORD_ARGUMENT(1), bar->least != bar->most);
    return 0;
}

static ROUTINE(get_range)
{
    user_write(u, ARGUMENT(2), &bar_given(u, w)->least, sizeof(int16_t));
    user_write(u, ARGUMENT(3), &bar_given(u, w)->most, sizeof(int16_t));
    return 0;
}

static ROUTINE(show)
{
    if (WORD_ARGUMENT(1) == SB_CTL)
        window_show(u, w->handle, WORD_ARGUMENT(2) ? SW_SHOW : SW_HIDE);
    show_bars(u, w, WORD_ARGUMENT(1), WORD_ARGUMENT(2));
    return 0;
}

static bool disable_arrows(scroll_bar *bar, uint16_t arrows)
{
    const bool changes = bar->disabled != arrows;
    bar->disabled = arrows;
    return changes;
}

static ROUTINE(enable)
{
    if (WORD_ARGUMENT(1) != SB_BOTH)
        return disable_arrows(bar_given(u, w), WORD_ARGUMENT(2));
    const bool changes = disable_arrows(&w->bars[SB_HORZ], WORD_ARGUMENT(2));
    return disable_arrows(&w->bars[SB_VERT], WORD_ARGUMENT(2)) || changes;
}

const service user_scroll_services[] = {{62, "SetScrollPos", "wwww:w", ON_WINDOW(set_position)},
                                        {63, "GetScrollPos", "ww:w", ON_WINDOW(get_position)},
                                        {64, "SetScrollRange", "wwwww:-", ON_WINDOW(set_range)},
                                        {65, "GetScrollRange", "wwpp:-", ON_WINDOW(get_range)},
                                        {267, "ShowScrollBar", "www:-", ON_WINDOW(show)},
                                        {482, "EnableScrollBar", "www:w", ON_WINDOW(enable)},
                                        {0}};

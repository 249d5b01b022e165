/* DefWindowProc, and what the standard controls add to it. */
#include "os/win16/user/user.h"

enum {
    CTLCOLOR_EDIT = 1,
    CTLCOLOR_LISTBOX,
    CTLCOLOR_BTN,
    CTLCOLOR_DLG,
    CTLCOLOR_SCROLLBAR,
    CTLCOLOR_STATIC
};

static void measure_client(user *u, const window *w, emu16_far pointer)
{
    const gdi_rect margins =
        frame_margins(w->style, w->extended_style, !(w->style & WS_CHILD) && w->menu != 0);
    gdi_rect r;
    user_read(u, pointer, &r, sizeof r);
    const int width = width_of(r) - margins.left - margins.right -
                      (w->style & WS_VSCROLL ? SCROLL_BAR_SIZE - 1 : 0);
    const int height = height_of(r) - margins.top - margins.bottom -
                       (w->style & WS_HSCROLL ? SCROLL_BAR_SIZE - 1 : 0);
    r = make_rect(r.left + margins.left, r.top + margins.top, width < 0 ? 0 : width,
                  height < 0 ? 0 : height);
    if (!(w->style & WS_MINIMIZE))
        user_write(u, pointer, &r, sizeof r);
}

static void obey_system_command(user *u, const window *w, uint16_t command)
{
    if (command == SC_CLOSE) {
        idle_note_close(u, w);
        send_message(u, w->handle, WM_CLOSE, 0, 0);
    } else if (command == SC_MINIMIZE || command == SC_MAXIMIZE || command == SC_RESTORE) {
        window_show(u, w->handle,
                    command == SC_MINIMIZE   ? SW_MINIMIZE
                    : command == SC_MAXIMIZE ? SW_MAXIMIZE
                                             : SW_RESTORE);
    }
}

static void tell_new_position(user *u, const window *w, emu16_far pointer)
{
    window_position position;
    user_read(u, pointer, &position, sizeof position);
    if (!(position.flags & SWP_NOCLIENTMOVE))
        window_tell_place(u, w);
    if (!(position.flags & SWP_NOCLIENTSIZE))
        window_tell_size(u, w);
}

static void take_title(user *u, window *w, emu16_far pointer)
{
    window_creation creation;
    user_read(u, pointer, &creation, sizeof creation);
    /* A static icon's title may be the number of its resource. */
    if (emu16_segment_of(creation.title) != 0)
        blob_set_text(u, &w->text, user_text(u, creation.title));
}

ROUTINE(default_procedure)
{
    switch (j->message) {
    case WM_NCCREATE:
        take_title(u, w, j->lparam);
        return true;
    case WM_NCCALCSIZE:
        measure_client(u, w, j->lparam);
        return 0;
    case WM_SETTEXT:
        return blob_set_text(u, &w->text, user_text(u, j->lparam));
    case WM_GETTEXT:
        return user_give_text(u, j->lparam, j->wparam, blob_text(u, w->text));
    case WM_GETTEXTLENGTH:
        return w->text.size;
    case WM_PAINT:
        queue_job(u, window_erase, w->handle, 0, 0, 0);
        w->update = (gdi_rect){0};
        return 0;
    case WM_ERASEBKGND:
        return class_of(u, w)->is.background != 0;
    case WM_CTLCOLOR:
        return gdi_stock(u->k, WHITE_BRUSH);
    case WM_WINDOWPOSCHANGING:
        return pass_to(u, j, window_limit_size);
    case WM_WINDOWPOSCHANGED:
        tell_new_position(u, w, j->lparam);
        return 0;
    case WM_ACTIVATE:
        if (j->wparam != 0 && !(w->style & WS_MINIMIZE))
            focus_set(u, w->handle);
        return 0;
    case WM_CANCELMODE:
        u->s->capture = u->s->capture == w->handle ? 0 : u->s->capture;
        return 0;
    case WM_SYSKEYDOWN:
        if (j->wparam == VK_F4)
            message_post(u, window_top_level(u, w)->handle, WM_SYSCOMMAND, SC_CLOSE, 0);
        return 0;
    case WM_SYSCHAR:
        send_message(u, window_top_level(u, w)->handle, WM_SYSCOMMAND, SC_KEYMENU, j->wparam);
        return 0;
    case WM_SYSCOMMAND:
        if ((j->wparam & SC_MASK) == SC_KEYMENU)
            queue_job(u, menu_open_by_key, w->handle, 0, (uint16_t)j->lparam, 0);
        obey_system_command(u, w, j->wparam & SC_MASK);
        return 0;
    case WM_CLOSE:
        queue_job(u, window_destroy, w->handle, 0, 0, 0);
        return 0;
    case WM_NCHITTEST:
        return HTCLIENT;
    case WM_NCACTIVATE:
    case WM_QUERYOPEN:
    case WM_QUERYENDSESSION:
        return true;
    default:
        return 0;
    }
}

uint32_t control_default(user *u, job *j, window *w, user_entry kind)
{
    static const uint8_t colors[ENTRY_NONE] = {
        [ENTRY_BUTTON] = CTLCOLOR_BTN,        [ENTRY_EDIT] = CTLCOLOR_EDIT,
        [ENTRY_STATIC] = CTLCOLOR_STATIC,     [ENTRY_LIST_BOX] = CTLCOLOR_LISTBOX,
        [ENTRY_COMBO_BOX] = CTLCOLOR_LISTBOX, [ENTRY_SCROLL_BAR] = CTLCOLOR_SCROLLBAR,
        [ENTRY_DIALOG] = CTLCOLOR_DLG};
    switch (j->message) {
    case WM_NCCREATE:
        w->kind = (uint8_t)kind;
        break;
    case WM_SETFONT:
        w->control.font = j->wparam;
        return 0;
    case WM_GETFONT:
        return w->control.font;
    case WM_PAINT:
        queue_job(u, control_paint, w->handle, 0, colors[kind], 0);
        return 0;
    case WM_ERASEBKGND:
        return true;
    default:
        break;
    }
    return default_procedure(u, j, w);
}

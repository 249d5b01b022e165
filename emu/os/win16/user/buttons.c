/* Buttons and static controls. */
#include "os/win16/user/user.h"

enum {
    BN_CLICKED
};
enum {
    STM_SETICON = WM_USER,
    STM_GETICON
};

bool window_is_button(const window *w, unsigned type)
{
    return w->kind == ENTRY_BUTTON && (w->style & BS_TYPE) == type;
}

bool window_may_be_pressed(const window *w)
{
    if (w->kind == ENTRY_BUTTON)
        return (w->style & BS_TYPE) != BS_GROUPBOX;
    return w->kind == ENTRY_NONE && w->child == 0 &&
           (w->style & (WS_CHILD | WS_TABSTOP)) == (WS_CHILD | WS_TABSTOP) &&
           !(w->style & WS_SYSMENU);
}

static void set_bits(window *w, unsigned mask, unsigned bits)
{
    w->control.button = (uint16_t)((w->control.button & ~mask) | (bits & mask));
}

static void click(user *u, window *w)
{
    const unsigned type = w->style & BS_TYPE;
    const unsigned check = w->control.button & BUTTON_CHECKS;
    if (type == BS_AUTOCHECKBOX || type == BS_AUTO3STATE)
        send_message(u, w->handle, BM_SETCHECK,
                     (uint16_t)((check + 1) % (type == BS_AUTO3STATE ? 3 : 2)), 0);
    if (type == BS_AUTORADIOBUTTON && window_is_usable(w) && w->parent != 0) {
        for (window *other = w; (other = dialog_next_in_group(u, other, false)) != w;) {
            if (window_is_button(other, BS_AUTORADIOBUTTON))
                set_bits(other, BUTTON_CHECKS, 0);
        }
        send_message(u, w->handle, BM_SETCHECK, true, 0);
    }
    notify_parent(u, w, BN_CLICKED);
}

static uint16_t dialog_code(unsigned type)
{
    if (type == BS_GROUPBOX)
        return DLGC_STATIC;
    if (type == BS_RADIOBUTTON || type == BS_AUTORADIOBUTTON)
        return DLGC_BUTTON | DLGC_RADIOBUTTON;
    return DLGC_BUTTON | (type == BS_PUSHBUTTON      ? DLGC_UNDEFPUSHBUTTON
                          : type == BS_DEFPUSHBUTTON ? DLGC_DEFPUSHBUTTON
                                                     : 0);
}

ROUTINE(button_procedure)
{
    const unsigned type = w->style & BS_TYPE;
    const bool is_space =
        (j->message == WM_KEYDOWN || j->message == WM_KEYUP) && j->wparam == VK_SPACE;
    /* The space bar acts as the left mouse button. */
    switch (is_space ? j->message - WM_KEYDOWN + WM_LBUTTONDOWN : j->message) {
    case WM_LBUTTONDOWN:
    case WM_LBUTTONDBLCLK:
        set_bits(w, BUTTON_IS_PRESSED, BUTTON_IS_PRESSED);
        focus_set(u, w->handle);
        return 0;
    case WM_LBUTTONUP:
        if (w->control.button & BUTTON_IS_PRESSED)
            click(u, w);
        set_bits(w, BUTTON_IS_PRESSED, 0);
        return 0;
    case WM_GETDLGCODE:
        return dialog_code(type);
    case BM_GETCHECK:
        return w->control.button & BUTTON_CHECKS;
    case BM_SETCHECK:
        if (type > BS_DEFPUSHBUTTON)
            set_bits(w, BUTTON_CHECKS,
                     smaller(j->wparam, type == BS_3STATE || type == BS_AUTO3STATE ? 2 : 1));
        return 0;
    case BM_GETSTATE:
        return w->control.button | (u->s->focus == w->handle ? BUTTON_HAS_FOCUS : 0);
    case BM_SETSTATE:
        set_bits(w, BUTTON_IS_PRESSED, j->wparam ? BUTTON_IS_PRESSED : 0);
        return 0;
    case BM_SETSTYLE:
        w->style = (w->style & ~(uint32_t)BS_TYPE) | (j->wparam & BS_TYPE);
        return 0;
    default:
        return control_default(u, j, w, ENTRY_BUTTON);
    }
}

ROUTINE(static_procedure)
{
    const uint16_t icon = w->control.icon;
    if (j->message == STM_SETICON)
        w->control.icon = j->wparam;
    if (j->message == STM_SETICON || j->message == STM_GETICON)
        return icon;
    return j->message == WM_GETDLGCODE ? DLGC_STATIC : control_default(u, j, w, ENTRY_STATIC);
}

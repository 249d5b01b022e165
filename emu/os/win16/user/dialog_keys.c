/* The keyboard in dialogs. */
#include "os/win16/user/user.h"

/* The controls form a ring. NULL stands for the place before the first and after the last. */
static window *neighbour(user *u, const window *dialog, const window *from, bool goes_back)
{
    if (!goes_back)
        return window_of(u, from != NULL && from->next != 0 ? from->next : dialog->child);
    EACH_CHILD (control, u, dialog) {
        if (control->next == 0 || (from != NULL && control->next == from->handle))
            return control;
    }
    return NULL;
}

window *dialog_next_tab(user *u, const window *dialog, const window *from, bool goes_back)
{
    while (from != NULL && from->parent != dialog->handle)
        from = window_of(u, from->parent);
    window *first = neighbour(u, dialog, from, goes_back);
    window *control = first;
    while (control != NULL && !(window_is_usable(control) && (control->style & WS_TABSTOP))) {
        control = neighbour(u, dialog, control, goes_back);
        control = control != first ? control : NULL;
    }
    return control;
}

static window *group_neighbour(user *u, const window *dialog, const window *from, bool goes_back)
{
    window *next = neighbour(u, dialog, from, goes_back);
    const window *later = goes_back ? from : next;
    if (!(later->style & WS_GROUP) && later->handle != dialog->child)
        return next;
    /* That has left the group, so go to its other end. */
    for (window *end = window_of(u, from->handle);; end = next) {
        next = neighbour(u, dialog, end, !goes_back);
        later = goes_back ? next : end;
        if ((later->style & WS_GROUP) || later->handle == dialog->child)
            return end;
    }
}

window *dialog_next_in_group(user *u, const window *from, bool goes_back)
{
    const window *dialog = window_of(u, from->parent);
    window *next = dialog != NULL ? group_neighbour(u, dialog, from, goes_back) : NULL;
    while (next != NULL && next != from && !window_is_usable(next))
        next = group_neighbour(u, dialog, next, goes_back);
    return next;
}

void dialog_focus(user *u, const window *control)
{
    if (control->kind == ENTRY_EDIT)
        send_message(u, control->handle, EM_SETSEL, 0, make_long(0, INT16_MAX));
    focus_set(u, control->handle);
}

static void dialog_command(user *u, const window *dialog, uint16_t id)
{
    const window *button = window_child(u, dialog, id);
    if (button == NULL || !(button->style & WS_DISABLED))
        send_message(u, dialog->handle, WM_COMMAND, id, button != NULL ? button->handle : 0);
}

bool has_mnemonic(const char *text, uint8_t character)
{
    const char *mark = strchr(text, '&');
    return mark != NULL && character != 0 && ansi_upper((uint8_t)mark[1]) == ansi_upper(character);
}

static bool follow_mnemonic(user *u, const window *dialog, uint8_t character)
{
    EACH_CHILD (control, u, dialog) {
        if (!has_mnemonic(blob_text(u, control->text), character) || !window_is_usable(control))
            continue;
        const window *labelled = dialog_next_tab(u, dialog, control, false);
        if (window_may_be_pressed(control))
            mouse_click(u, control, (gdi_point){0, 0}, WM_LBUTTONDOWN);
        else if (labelled != NULL && control->kind != ENTRY_EDIT)
            dialog_focus(u, labelled);
        return true;
    }
    return false;
}

static bool obey_key(user *u, const window *dialog, const window *focus, uint16_t key,
                     uint16_t code)
{
    const bool is_arrow = key >= VK_LEFT && key <= VK_DOWN;
    const window *next = NULL;
    if (key == VK_ESCAPE)
        dialog_command(u, dialog, IDCANCEL);
    else if (key == VK_RETURN && (code & (DLGC_DEFPUSHBUTTON | DLGC_UNDEFPUSHBUTTON)))
        dialog_command(u, dialog, focus->menu);
    else if (key == VK_RETURN)
        dialog_command(u, dialog,
                       dialog->control.dialog.default_id != 0 ? dialog->control.dialog.default_id
                                                              : IDOK);
    else if (key == VK_TAB && !(code & DLGC_WANTTAB))
        next = dialog_next_tab(u, dialog, focus, key_is_down(u, VK_SHIFT));
    else if (is_arrow && !(code & DLGC_WANTARROWS) && focus != dialog)
        next = dialog_next_in_group(u, focus, key <= VK_UP);
    else
        return false;
    if (next != NULL && is_arrow && window_is_button(next, BS_AUTORADIOBUTTON))
        mouse_click(u, next, (gdi_point){0, 0}, WM_LBUTTONDOWN);
    else if (next != NULL)
        dialog_focus(u, next);
    return true;
}

ROUTINE(dialog_filter)
{
    const user_message key = message_read(u, j->lparam);
    if (!window_is_within(u, key.window, w->handle))
        return false;
    if (j->step == 0 &&
        (key.message == WM_KEYDOWN || key.message == WM_CHAR || key.message == WM_SYSCHAR)) {
        send_message(u, key.window, WM_GETDLGCODE, key.wparam, j->lparam);
        return resume_at(u, 1);
    }
    const uint16_t code = (uint16_t)u->answer;
    if (j->step != 0 && (key.message == WM_SYSCHAR || !(code & DLGC_WANTALLKEYS))) {
        if (key.message == WM_KEYDOWN ? obey_key(u, w, window_of(u, key.window), key.wparam, code)
                                      : (key.message == WM_SYSCHAR || !(code & DLGC_WANTCHARS)) &&
                                            follow_mnemonic(u, w, (uint8_t)key.wparam))
            return true;
    }
    key_translate(u, &key);
    queue_job(u, message_dispatch, 0, 0, 0, j->lparam);
    return true;
}

/* Message loops go on calling this after their dialog is destroyed, which does no harm. */
static ROUTINE(is_dialog_message)
{
    if (window_of(u, WORD_ARGUMENT(0)) == NULL)
        return false;
    queue_job(u, dialog_filter, WORD_ARGUMENT(0), 0, 0, ARGUMENT(1));
    return forward(u);
}

static ROUTINE(get_next_item)
{
    const window *from = window_of(u, WORD_ARGUMENT(1));
    const window *next = ROW_VALUE && from != NULL ? dialog_next_in_group(u, from, WORD_ARGUMENT(2))
                                                   : dialog_next_tab(u, w, from, WORD_ARGUMENT(2));
    return next != NULL ? next->handle : WORD_ARGUMENT(1);
}

const service user_dialog_key_services[] = {
    {90, "IsDialogMessage", "wp:w", USER_CALL(is_dialog_message)},
    {227, "GetNextDlgGroupItem", "www:w", ON_WINDOW(get_next_item), .value = true},
    {228, "GetNextDlgTabItem", "www:w", ON_WINDOW(get_next_item)},
    {0}};

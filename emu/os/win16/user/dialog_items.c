/* The functions that reach a dialog's controls by their IDs. */
#include <stdio.h>
#include <stdlib.h>

#include "os/win16/user/user.h"

/* The control whose ID is the second argument, or 0. */
static uint16_t item_of(user *u, const window *dialog)
{
    const window *item = window_child(u, dialog, WORD_ARGUMENT(1));
    return item != NULL ? item->handle : 0;
}

static uint32_t tell_item(user *u, const window *dialog, uint16_t message, uint16_t wparam,
                          uint32_t lparam)
{
    send_message(u, item_of(u, dialog), message, wparam, lparam);
    return forward(u);
}

static ROUTINE(get_item)
{
    return item_of(u, w);
}

static ROUTINE(get_id)
{
    return w->style & WS_CHILD ? w->menu : 0;
}

static ROUTINE(send_to_item)
{
    return tell_item(u, w, WORD_ARGUMENT(2), WORD_ARGUMENT(3), ARGUMENT(4));
}

static ROUTINE(pass_text)
{
    if (item_of(u, w) == 0)
        return user_give_text(u, ARGUMENT(2), INT_ARGUMENT(3), "");
    return tell_item(u, w, (uint16_t)ROW_VALUE, WORD_ARGUMENT(3), ARGUMENT(2));
}

static ROUTINE(pass_check)
{
    return tell_item(u, w, (uint16_t)ROW_VALUE, WORD_ARGUMENT(2), 0);
}

static ROUTINE(set_number)
{
    char text[8];
    (void)snprintf(text, sizeof text, "%d", WORD_ARGUMENT(3) ? INT_ARGUMENT(2) : WORD_ARGUMENT(2));
    return tell_item(u, w, WM_SETTEXT, 0, scratch_string(u, text));
}

static ROUTINE(get_number)
{
    char text[32] = "";
    if (j->step == 0) {
        send_message(u, item_of(u, w), WM_GETTEXT, sizeof text - 1,
                     scratch_push(u, text, sizeof text));
        return resume_at(u, 1);
    }
    user_read(u, scratch_of(u, j), text, sizeof text - 1);
    char *end;
    const long value = strtol(text, &end, 10);
    const bool is_signed = WORD_ARGUMENT(3);
    const uint16_t is_valid = end != text && end[strspn(end, " ")] == '\0' &&
                              value >= (is_signed ? INT16_MIN : 0) &&
                              value <= (is_signed ? INT16_MAX : UINT16_MAX);
    if (ARGUMENT(2) != 0)
        user_write(u, ARGUMENT(2), &is_valid, sizeof is_valid);
    return is_valid ? (uint16_t)value : 0;
}

static ROUTINE(check_radio_button)
{
    for (uint32_t id = WORD_ARGUMENT(1) + (uint32_t)j->local[0]; id <= WORD_ARGUMENT(2); id++) {
        const window *button = window_child(u, w, (uint16_t)id);
        if (button != NULL) {
            j->local[0] = (uint16_t)(id + 1 - WORD_ARGUMENT(1));
            send_message(u, button->handle, BM_SETCHECK, id == WORD_ARGUMENT(3), 0);
            return id == WORD_ARGUMENT(2) ? 0 : resume_at(u, 0);
        }
    }
    return 0;
}

const service user_item_services[] = {
    {91, "GetDlgItem", "ww:w", ON_WINDOW(get_item)},
    {92, "SetDlgItemText", "wwp:-", ON_WINDOW(pass_text), .value = WM_SETTEXT},
    {93, "GetDlgItemText", "wwpw:w", ON_WINDOW(pass_text), .value = WM_GETTEXT},
    {94, "SetDlgItemInt", "wwww:-", ON_WINDOW(set_number)},
    {95, "GetDlgItemInt", "wwpw:w", ON_WINDOW(get_number)},
    {96, "CheckRadioButton", "wwww:-", ON_WINDOW(check_radio_button)},
    {97, "CheckDlgButton", "www:-", ON_WINDOW(pass_check), .value = BM_SETCHECK},
    {98, "IsDlgButtonChecked", "ww:w", ON_WINDOW(pass_check), .value = BM_GETCHECK},
    {101, "SendDlgItemMessage", "wwwwd:d", ON_WINDOW(send_to_item)},
    {277, "GetDlgCtrlID", "w:w", ON_WINDOW(get_id)},
    {0}};

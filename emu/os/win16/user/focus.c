/* Which window gets input: activation, the focus, enabling and capture. */
#include "os/win16/user/user.h"

#define HCBT_ACTIVATE 5

/* The window is in `wparam`, here and in change_focus, since it may be none. */
static ROUTINE(activate)
{
    enum {
        LEAVE,
        ENTER,
        FOCUS
    };
    user_state *s = u->s;
    window *next = window_of(u, j->wparam);
    const uint16_t old = j->step == LEAVE ? s->active : j->local[0];
    if (j->step == LEAVE) {
        if (old == j->wparam || (next == NULL ? j->wparam != 0 : next->parent != DESKTOP))
            return old;
        if (next != NULL && hook_is_set(u, WH_CBT))
            hook_queue(u, WH_CBT, HCBT_ACTIVATE, next->handle,
                       scratch_push(u, (const uint16_t[]){false, old}, 4));
        j->local[0] = old;
        s->active = j->wparam;
        send_message(u, old, WM_NCACTIVATE, false, 0);
        send_message(u, old, WM_ACTIVATE, false, j->wparam);
        return resume_at(u, ENTER);
    }

    /* A window that was told of the change may have activated another. */
    if (s->active != j->wparam)
        return old;
    if (j->step == FOCUS) {
        if (!window_is_within(u, s->focus, s->active))
            focus_set(u, next != NULL && !(next->style & WS_MINIMIZE) ? j->wparam : 0);
        return old;
    }
    if (old == 0 || next == NULL)
        send_message(u, old | j->wparam, WM_ACTIVATEAPP, next != NULL, 0);
    if (next != NULL) {
        window_reorder(u, next, HWND_TOP);
        send_message(u, next->handle, WM_NCACTIVATE, true, 0);
        send_message(u, next->handle, WM_ACTIVATE, true,
                     make_long(old, (next->style & WS_MINIMIZE) != 0));
    }
    return resume_at(u, FOCUS);
}

void window_activate(user *u, uint16_t handle)
{
    queue_job(u, activate, 0, 0, handle, 0);
}

static bool is_within_disabled(user *u, const window *w)
{
    while (w != NULL && !(w->style & WS_DISABLED))
        w = window_of(u, w->parent);
    return w != NULL;
}

static ROUTINE(change_focus)
{
    enum {
        ACTIVATE,
        LEAVE,
        ENTER
    };
    user_state *s = u->s;
    window *next = window_of(u, j->wparam);
    if (j->step == ENTER) {
        if (s->focus == j->wparam)
            send_message(u, j->wparam, WM_SETFOCUS, j->local[0], 0);
        return j->local[0];
    }
    if (next == NULL ? j->wparam != 0 : is_within_disabled(u, next) || next->handle == DESKTOP)
        return 0;
    if (j->step == ACTIVATE && next != NULL && window_top_level(u, next)->handle != s->active) {
        window_activate(u, window_top_level(u, next)->handle);
        return resume_at(u, LEAVE);
    }
    j->local[0] = s->focus;
    if (s->focus == j->wparam)
        return s->focus;
    s->focus = j->wparam;
    send_message(u, j->local[0], WM_KILLFOCUS, j->wparam, 0);
    return resume_at(u, ENTER);
}

void focus_set(user *u, uint16_t handle)
{
    queue_job(u, change_focus, 0, 0, handle, 0);
}

ROUTINE(window_give_up_focus)
{
    if (u->s->active != w->handle) {
        if (window_is_within(u, u->s->focus, w->handle))
            focus_set(u, w->parent != DESKTOP ? w->parent : 0);
        return 0;
    }
    uint16_t next = 0;
    EACH_CHILD (other, u, &u->s->desktop) {
        if (other != w && window_is_usable(other) && !other->is_dying &&
            other->owner != w->handle && (next == 0 || other->handle == w->owner))
            next = other->handle;
    }
    window_activate(u, next);
    return 0;
}

/* EnableWindow. Its message is whether to enable. */
static ROUTINE(enable)
{
    const bool was_disabled = w->style & WS_DISABLED;
    if (was_disabled == !j->message)
        return was_disabled;
    w->style ^= WS_DISABLED;
    if (!j->message) {
        send_message(u, w->handle, WM_CANCELMODE, 0, 0);
        if (u->s->focus == w->handle)
            focus_set(u, 0);
    }
    send_message(u, w->handle, WM_ENABLE, was_disabled, 0);
    return was_disabled;
}

void window_enable(user *u, uint16_t handle, bool is_enabled)
{
    if (handle != 0)
        queue_job(u, enable, handle, is_enabled, 0, 0);
}

static ROUTINE(is_enabled)
{
    return !(w->style & WS_DISABLED);
}

static ROUTINE(set_focus)
{
    (void)window_given(u, WORD_ARGUMENT(0));
    focus_set(u, WORD_ARGUMENT(0));
    return forward(u);
}

static ROUTINE(set_active)
{
    window_activate(u, w->handle);
    return forward(u);
}

/* A role is a member of the state that names a window. The row's value is its offset. */
static uint16_t *role_of(user *u)
{
    return (uint16_t *)((char *)u->s + ROW_VALUE);
}

static ROUTINE(get_role)
{
    return *role_of(u);
}

/* ReleaseCapture has no argument, which reads as no window. */
static ROUTINE(set_role)
{
    const uint16_t old = *role_of(u);
    *role_of(u) = window_given(u, WORD_ARGUMENT(0)) != NULL ? WORD_ARGUMENT(0) : 0;
    return old;
}

#define ROLE(member) .value = offsetof(user_state, member)

const service user_focus_services[] = {
    {18, "SetCapture", "w:w", USER_CALL(set_role), ROLE(capture)},
    {19, "ReleaseCapture", ":-", USER_CALL(set_role), ROLE(capture)},
    {22, "SetFocus", "w:w", USER_CALL(set_focus)},
    {23, "GetFocus", ":w", USER_CALL(get_role), ROLE(focus)},
    {34, "EnableWindow", "ww:w", ON_WINDOW(enable)},
    {35, "IsWindowEnabled", "w:w", ON_WINDOW(is_enabled)},
    {59, "SetActiveWindow", "w:w", ON_WINDOW(set_active)},
    {60, "GetActiveWindow", ":w", USER_CALL(get_role), ROLE(active)},
    {140, "GetClipboardOwner", ":w", USER_CALL(get_role), ROLE(clipboard.owner)},
    {148, "GetClipboardViewer", ":w", USER_CALL(get_role), ROLE(clipboard.viewer)},
    {188, "SetSysModalWindow", "w:w", USER_CALL(set_role), ROLE(system_modal)},
    {189, "GetSysModalWindow", ":w", USER_CALL(get_role), ROLE(system_modal)},
    {236, "GetCapture", ":w", USER_CALL(get_role), ROLE(capture)},
    {248, "GetOpenClipboardWindow", ":w", USER_CALL(get_role), ROLE(clipboard.opener)},
    {0}};

/* The multiple document interface. The Window menu does not list the children. */
#include "os/win16/user/user.h"

#pragma pack(push, 1)
/* MDICREATESTRUCT */
typedef struct child_creation {
    emu16_far class_name, title;
    uint16_t instance;
    int16_t x, y, width, height;
    uint32_t style;
} child_creation;
#pragma pack(pop)

/* The job's window is the client, and `wparam` is the child, or 0. */
static ROUTINE(activate_child)
{
    const uint16_t old = w->control.mdi.active;
    window *next = window_of(u, j->wparam);
    if (old == j->wparam || (next == NULL ? j->wparam != 0 : next->parent != w->handle))
        return 0;
    w->control.mdi.active = j->wparam;
    send_message(u, old, WM_NCACTIVATE, false, 0);
    send_message(u, old, WM_MDIACTIVATE, false, make_long(j->wparam, old));
    if (next != NULL) {
        window_reorder(u, next, HWND_TOP);
        send_message(u, next->handle, WM_NCACTIVATE, true, 0);
        focus_set(u, next->handle);
        send_message(u, next->handle, WM_MDIACTIVATE, true, make_long(j->wparam, old));
    }
    return 0;
}

static ROUTINE(create_child)
{
    if (j->step != 0) {
        queue_job(u, activate_child, w->handle, 0,
                  (uint16_t)(u->answer != 0 ? u->answer : w->control.mdi.active), 0);
        return u->answer;
    }
    child_creation child;
    user_read(u, j->lparam, &child, sizeof child);
    window_creation wanted = {
        .parameter = j->lparam,
        .instance = child.instance,
        .menu = w->control.mdi.first_id,
        .parent = w->handle,
        .x = child.x,
        .y = (int16_t)(child.y == CW_USEDEFAULT ? 0 : child.y),
        .width = (int16_t)(child.width <= 0 ? width_of(w->client) * 3 / 4 : child.width),
        .height = (int16_t)(child.height <= 0 ? height_of(w->client) * 3 / 4 : child.height),
        .style = (child.style & ~WS_POPUP) | WS_CHILD | WS_VISIBLE | WS_CLIPSIBLINGS |
                 WS_OVERLAPPEDWINDOW,
        .title = child.title,
        .class_name = child.class_name};
    while (window_child(u, w, wanted.menu) != NULL)
        wanted.menu++;
    window_create(u, wanted, ENTRY_NONE);
    return resume_at(u, 1);
}

/* The topmost or the lowest of the other children, or 0. */
static uint16_t other_child(user *u, const window *client, uint16_t handle, bool is_lowest)
{
    uint16_t found = 0;
    EACH_CHILD (child, u, client) {
        if (child->handle != handle && window_is_usable(child) && (found == 0 || is_lowest))
            found = child->handle;
    }
    return found;
}

/* Going forwards, the active child goes behind all the others, so that each gets its turn. */
static void activate_next(user *u, const window *client, bool goes_back)
{
    window *active = window_of(u, client->control.mdi.active);
    const uint16_t next = other_child(u, client, client->control.mdi.active, goes_back);
    if (next == 0)
        return;
    if (active != NULL && !goes_back)
        window_reorder(u, active, HWND_BOTTOM);
    queue_job(u, activate_child, client->handle, 0, next, 0);
}

static uint32_t set_menus(user *u, const job *j, window *client)
{
    window *frame = window_of(u, client->parent);
    const uint32_t old = make_long(frame->menu, client->control.mdi.window_menu);
    if (!j->wparam && (uint16_t)j->lparam != 0)
        window_set_menu(u, frame, (uint16_t)j->lparam);
    if (!j->wparam && j->lparam >> 16 != 0)
        client->control.mdi.window_menu = (uint16_t)(j->lparam >> 16);
    return old;
}

static void start_client(user *u, window *w, emu16_far pointer)
{
    emu16_far parameter;
    uint16_t client[2] = {0}; /* CLIENTCREATESTRUCT */
    user_read(u, pointer, &parameter, sizeof parameter);
    if (parameter != 0)
        user_read(u, parameter, client, sizeof client);
    w->control.mdi = (struct mdi_state){.window_menu = client[0], .first_id = client[1]};
    w->kind = ENTRY_MDI_CLIENT;
}

ROUTINE(mdi_client_procedure)
{
    const window *active = window_of(u, w->control.mdi.active);
    switch (j->message) {
    case WM_CREATE:
        start_client(u, w, j->lparam);
        return 0;
    case WM_SETFOCUS:
        if (active != NULL)
            focus_set(u, active->handle);
        return 0;
    case WM_MDICREATE:
        return pass_to(u, j, create_child);
    case WM_MDIACTIVATE:
        return pass_to(u, j, activate_child);
    case WM_MDIDESTROY:
        if (j->wparam == w->control.mdi.active)
            queue_job(u, activate_child, w->handle, 0, other_child(u, w, j->wparam, false), 0);
        if (window_given(u, j->wparam) != NULL)
            queue_job(u, window_destroy, j->wparam, 0, 0, 0);
        return 0;
    case WM_MDINEXT:
        activate_next(u, w, j->lparam != 0);
        return 0;
    case WM_MDIRESTORE:
    case WM_MDIMAXIMIZE:
        if (window_given(u, j->wparam) != NULL)
            window_show(u, j->wparam, j->message == WM_MDIRESTORE ? SW_RESTORE : SW_MAXIMIZE);
        return 0;
    case WM_MDIGETACTIVE:
        return active != NULL ? make_long(active->handle, (active->style & WS_MAXIMIZE) != 0) : 0;
    case WM_MDISETMENU:
        return w->parent != 0 ? set_menus(u, j, w) : 0;
    default:
        return default_procedure(u, j, w);
    }
}

static ROUTINE(frame_procedure)
{
    const window *client = window_of(u, WORD_ARGUMENT(1));
    if ((w = window_of(u, WORD_ARGUMENT(0))) == NULL)
        return 0;
    j->window = w->handle;
    j->message = WORD_ARGUMENT(2);
    j->wparam = WORD_ARGUMENT(3);
    j->lparam = ARGUMENT(4);
    if (client != NULL && j->message == WM_SETFOCUS)
        focus_set(u, client->handle);
    if (client != NULL && j->message == WM_SIZE)
        window_place(u, client, 0, client_area(w), SWP_QUIETLY);
    return default_procedure(u, j, w);
}

static ROUTINE(child_procedure)
{
    if (j->message == WM_CLOSE) {
        send_message(u, w->parent, WM_MDIDESTROY, w->handle, 0);
        return 0;
    }
    if (w->parent != 0 && !w->is_dying &&
        (j->message == WM_CHILDACTIVATE || j->message == WM_SETFOCUS))
        queue_job(u, activate_child, w->parent, 0, w->handle, 0);
    if (j->message == WM_SYSCOMMAND && (j->wparam & SC_MASK) == SC_NEXTWINDOW)
        send_message(u, w->parent, WM_MDINEXT, w->handle, 0);
    return default_procedure(u, j, w);
}

static ROUTINE(translate_keys)
{
    const window *client = window_of(u, WORD_ARGUMENT(0));
    const user_message key = message_read(u, ARGUMENT(1));
    if (client == NULL || key.message != WM_KEYDOWN || !key_is_down(u, VK_CONTROL) ||
        (key.wparam != VK_F4 && key.wparam != VK_F6))
        return false;
    send_message(u, client->control.mdi.active, WM_SYSCOMMAND,
                 key.wparam == VK_F4 ? SC_CLOSE : SC_NEXTWINDOW, 0);
    return true;
}

const service user_mdi_services[] = {
    {445, "DefFrameProc", "wwwwd:d", USER_CALL(frame_procedure)},
    {447, "DefMDIChildProc", "wwwd:d", ON_WINDOW(child_procedure), .traits = IS_PROCEDURE},
    {451, "TranslateMDISysAccel", "wp:w", USER_CALL(translate_keys)},
    {0}};

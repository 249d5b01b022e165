/* Creating and destroying windows. */
#include "os/win16/user/user.h"

enum {
    HCBT_CREATEWND = 3,
    HCBT_DESTROYWND
};

window *window_of(user *u, uint16_t handle)
{
    if (handle == 0 || handle == DESKTOP)
        return handle == 0 ? NULL : &u->s->desktop;
    return record_of(u, handle, EMU16_OBJECT_WINDOW, sizeof(window));
}

window *window_given(user *u, uint16_t handle)
{
    window *w = window_of(u, handle);
    if (w == NULL && handle != 0)
        (void)object_check(u->call, handle, KIND(WINDOW));
    return w;
}

window *window_or_desktop(user *u, uint16_t handle)
{
    return window_given(u, handle != 0 ? handle : DESKTOP);
}

static void choose_defaults(window_creation *wanted)
{
    const bool is_overlapped = !(wanted->style & (WS_CHILD | WS_POPUP));
    if (is_overlapped)
        wanted->style |= WS_CAPTION | WS_CLIPSIBLINGS;
    if (wanted->x == CW_USEDEFAULT)
        wanted->x = wanted->y = 0;
    if (wanted->width == CW_USEDEFAULT) {
        wanted->width = (int16_t)(is_overlapped ? SCREEN_WIDTH * 3 / 4 : 0);
        wanted->height = (int16_t)(is_overlapped ? SCREEN_HEIGHT * 3 / 4 : 0);
    }
}

static window *make_window(user *u, window_creation *wanted)
{
    const bool is_child = (wanted->style & (WS_CHILD | WS_POPUP)) == WS_CHILD;
    window_class *class = class_find(u, wanted->class_name, wanted->instance);
    window *parent = window_given(u, wanted->parent);
    if (class != NULL && console_has_class(u, class)) {
        console_redirect(u);
        return NULL;
    }
    if (class == NULL ||
        (parent == NULL ? is_child || wanted->parent != 0 : parent->has_had_destroy))
        return NULL;
    const uint16_t handle = object_create(u->call, EMU16_OBJECT_WINDOW,
                                          RECORD_HEADER + (uint16_t) class->is.window_extra);
    window *w = record_attach(u, handle, sizeof *w);
    if (w == NULL)
        return NULL;
    choose_defaults(wanted);
    if (!is_child && wanted->menu == 0 && class->menu_name.size != 0)
        wanted->menu = menu_load(u, class->is.instance, blob_text(u, class->menu_name));
    const bool is_owned = !is_child && parent != NULL && parent->handle != DESKTOP;
    *w = (window){.handle = handle,
                  .parent = is_child ? wanted->parent : DESKTOP,
                  .owner = is_owned ? window_top_level(u, parent)->handle : 0,
                  .instance = wanted->instance,
                  .task = state_of(u->k)->current.handle,
                  .menu = wanted->menu,
                  .awaits_size = !(wanted->style & (WS_CHILD | WS_POPUP)),
                  .class = class->handle,
                  .procedure = class->is.procedure,
                  .style = wanted->style & ~(uint32_t)(WS_VISIBLE | WS_MINIMIZE | WS_MAXIMIZE),
                  .extended_style = wanted->extended_style,
                  .bars = {{.most = wanted->style & WS_HSCROLL ? 100 : 0},
                           {.most = wanted->style & WS_VSCROLL ? 100 : 0}}};
    w->frame = w->client = w->restored =
        make_rect(wanted->x, wanted->y, wanted->width < 0 ? 0 : wanted->width,
                  wanted->height < 0 ? 0 : wanted->height);
    class->windows++;
    if (!is_child && menu_given(u, w->menu) != NULL)
        object_hold(u->k, w->menu, handle);
    window_link(u, w, is_child ? HWND_BOTTOM : HWND_TOP);
    return w;
}

static void tell_parent(user *u, const window *w, uint16_t event)
{
    if (w->parent != DESKTOP && !(w->extended_style & WS_EX_NOPARENTNOTIFY))
        send_message(u, w->parent, WM_PARENTNOTIFY, event, make_long(w->handle, w->menu));
}

static ROUTINE(finish_destruction);

static uint16_t first_show_command(uint32_t style)
{
    return style & WS_MINIMIZE ? SW_SHOWMINIMIZED : style & WS_MAXIMIZE ? SW_MAXIMIZE : SW_SHOW;
}

static ROUTINE(announce_creation)
{
    enum {
        HOOK,
        NON_CLIENT,
        CREATE,
        SHOW,
        DONE
    };
    window_creation wanted;
    switch (j->step) {
    case HOOK:
        u->answer = 0;
        if (hook_is_set(u, WH_CBT))
            hook_queue(u, WH_CBT, HCBT_CREATEWND, w->handle,
                       scratch_push(u, (const uint32_t[]){j->lparam, HWND_TOP}, 6));
        return resume_at(u, NON_CLIENT);
    case NON_CLIENT:
        if ((uint16_t)u->answer != 0)
            break;
        queue_job(u, window_limit_size, w->handle, 0, 0, 0);
        send_message(u, w->handle, WM_NCCREATE, 0, j->lparam);
        return resume_at(u, CREATE);
    case CREATE:
        if (u->answer == 0)
            break;
        queue_job(u, window_measure_client, w->handle, 0, false, 0);
        send_message(u, w->handle, WM_CREATE, 0, j->lparam);
        return resume_at(u, SHOW);
    case SHOW:
        if (u->answer == UINT32_MAX) {
            queue_job(u, window_destroy, w->handle, 0, 0, 0);
            return 0;
        }
        if (!w->awaits_size) {
            window_tell_size(u, w);
            window_tell_place(u, w);
        }
        tell_parent(u, w, WM_CREATE);
        user_read(u, j->lparam, &wanted, sizeof wanted);
        if (wanted.style & WS_VISIBLE)
            window_show(u, w->handle, first_show_command(wanted.style));
        else
            w->style |= wanted.style & (WS_MINIMIZE | WS_MAXIMIZE);
        return resume_at(u, DONE);
    default:
        return w->handle;
    }
    queue_job(u, finish_destruction, w->handle, 0, 0, 0);
    return 0;
}

/* Its lparam points to the window_creation, and its wparam is the window's kind. */
static ROUTINE(create)
{
    window_creation wanted;
    user_read(u, j->lparam, &wanted, sizeof wanted);
    window *made = make_window(u, &wanted);
    if (made == NULL)
        return 0;
    made->kind = (uint8_t)j->wparam;
    user_write(u, j->lparam, &wanted, sizeof wanted);
    queue_job(u, announce_creation, made->handle, 0, 0, j->lparam);
    return forward(u);
}

void window_create(user *u, window_creation wanted, user_entry kind)
{
    queue_job(u, create, 0, 0, (uint16_t)kind, scratch_push(u, &wanted, sizeof wanted));
}

/* CreateWindowEx has one more argument, at the start. */
static ROUTINE(create_window)
{
    const unsigned first = ROW_VALUE;
    const window_creation wanted = {.extended_style = first != 0 ? ARGUMENT(0) : 0,
                                    .class_name = ARGUMENT(first),
                                    .title = ARGUMENT(first + 1),
                                    .style = ARGUMENT(first + 2),
                                    .x = INT_ARGUMENT(first + 3),
                                    .y = INT_ARGUMENT(first + 4),
                                    .width = INT_ARGUMENT(first + 5),
                                    .height = INT_ARGUMENT(first + 6),
                                    .parent = WORD_ARGUMENT(first + 7),
                                    .menu = WORD_ARGUMENT(first + 8),
                                    .instance = WORD_ARGUMENT(first + 9),
                                    .parameter = ARGUMENT(first + 10)};
    window_create(u, wanted, ENTRY_NONE);
    return forward(u);
}

static void release_alone(user *u, window *w)
{
    user_state *s = u->s;
    uint16_t *const roles[] = {&s->active,          &s->focus,           &s->capture,
                               &s->system_modal,    &s->clipboard.owner, &s->clipboard.opener,
                               &s->clipboard.viewer};
    for (size_t i = 0; i < COUNT_OF(roles); i++)
        *roles[i] = *roles[i] == w->handle ? 0 : *roles[i];
    EACH_CHILD (other, u, &s->desktop) {
        other->owner = other->owner == w->handle ? 0 : other->owner;
    }
    messages_forget(u, w->handle);
    timers_forget(u, w->handle);
    if (!(w->style & WS_CHILD))
        menu_destroy(u, w->menu);
    menu_destroy(u, w->system_menu);
    object_discard(u, w->dc, KIND(DC));
    list_release(u, w);
    blob_free(u, &w->control.edit.undo);
    blob_free(u, &w->text);
    blob_free(u, &w->drawn);
    BLOB_EACH (window_property, property, u, w->properties) {
        object_discard(u, property->object, KIND(PROPERTY));
    }
    blob_free(u, &w->properties);
    class_of(u, w)->windows--;
    window_unlink(u, w);
    record_destroy(u, w->handle, sizeof *w);
}

void window_release(user *u, window *w)
{
    while (w->child != 0) {
        window *leaf = w;
        while (leaf->child != 0)
            leaf = window_of(u, leaf->child);
        release_alone(u, leaf);
    }
    release_alone(u, w);
}

/* WM_NCDESTROY goes to children before their parent. */
static ROUTINE(finish_destruction)
{
    enum {
        CHILDREN,
        RELEASE
    };
    w->is_dying = w->has_had_destroy = true;
    if (j->step == RELEASE) {
        window_release(u, w);
        return true;
    }
    if (w->child != 0) {
        queue_job(u, finish_destruction, w->child, 0, 0, 0);
        return resume_at(u, CHILDREN);
    }
    send_message(u, w->handle, WM_NCDESTROY, 0, 0);
    return resume_at(u, RELEASE);
}

/* WM_DESTROY goes to a parent before its children. */
static ROUTINE(announce_destruction)
{
    for (window *next = w; next != NULL; next = window_after(u, next, w)) {
        if (!next->has_had_destroy) {
            next->is_dying = next->has_had_destroy = true;
            send_message(u, next->handle, WM_DESTROY, 0, 0);
            return resume_at(u, 0);
        }
    }
    return 0;
}

ROUTINE(window_destroy)
{
    enum {
        HIDE,
        OWNED
    };
    if (j->step == HIDE) {
        if (w->is_dying || w->handle == DESKTOP)
            return false;
        w->is_dying = true;
        hook_queue(u, WH_CBT, HCBT_DESTROYWND, w->handle, 0);
        tell_parent(u, w, WM_DESTROY);
        if ((w->style & WS_VISIBLE) && w->parent != DESKTOP)
            window_show(u, w->handle, SW_HIDE);
        else if (w->style & WS_VISIBLE)
            window_change_in_place(u, w, SWP_HIDEWINDOW);
        queue_job(u, window_give_up_focus, w->handle, 0, 0, 0);
        return resume_at(u, OWNED);
    }
    EACH_CHILD (other, u, &u->s->desktop) {
        if (other->owner == w->handle && !other->is_dying) {
            queue_job(u, window_destroy, other->handle, 0, 0, 0);
            return resume_at(u, OWNED);
        }
    }
    queue_job(u, announce_destruction, w->handle, 0, 0, 0);
    queue_job(u, finish_destruction, w->handle, 0, 0, 0);
    return true;
}

static ROUTINE(is_window)
{
    return window_of(u, WORD_ARGUMENT(0)) != NULL;
}

const service user_window_services[] = {
    {41, "CreateWindow", "ppdwwwwwwwp:w", USER_CALL(create_window), .traits = ZERO_FAILS},
    {47, "IsWindow", "w:w", USER_CALL(is_window)},
    {53, "DestroyWindow", "w:w", ON_WINDOW(window_destroy), .traits = ZERO_FAILS},
    {452, "CreateWindowEx", "dppdwwwwwwwp:w", USER_CALL(create_window), .traits = ZERO_FAILS,
     .value = 1},
    {0}};

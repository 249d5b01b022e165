/* How windows are related: parents, owners, z order and coordinates. */
#include <strings.h>

#include "os/win16/user/user.h"

enum relation {
    GW_HWNDFIRST,
    GW_HWNDLAST,
    GW_HWNDNEXT,
    GW_HWNDPREV,
    GW_OWNER,
    GW_CHILD
};

void window_link(user *u, window *w, uint16_t after)
{
    uint16_t *link = &window_of(u, w->parent)->child;
    window *above = after == w->handle ? NULL : window_of(u, after);
    if (above != NULL && above->parent == w->parent)
        link = &above->next;
    while (after == HWND_BOTTOM && *link != 0)
        link = &window_of(u, *link)->next;
    w->next = *link;
    *link = w->handle;
}

void window_unlink(user *u, window *w)
{
    uint16_t *link = &window_of(u, w->parent)->child;
    while (*link != w->handle)
        link = &window_of(u, *link)->next;
    *link = w->next;
}

void window_reorder(user *u, window *w, uint16_t after)
{
    window_unlink(u, w);
    window_link(u, w, after);
}

window *window_after(user *u, const window *w, const window *root)
{
    if (w->child != 0)
        return window_of(u, w->child);
    while (w != root && w->next == 0)
        w = window_of(u, w->parent);
    return w == root ? NULL : window_of(u, w->next);
}

window *window_top_level(user *u, window *w)
{
    while (w->parent != DESKTOP && w->parent != 0)
        w = window_of(u, w->parent);
    return w;
}

bool window_is_within(user *u, uint16_t handle, uint16_t ancestor)
{
    const window *w = window_of(u, handle);
    while (w != NULL && w->handle != ancestor)
        w = window_of(u, w->parent);
    return w != NULL;
}

bool window_is_visible(user *u, const window *w)
{
    while (w != NULL && (w->style & WS_VISIBLE))
        w = window_of(u, w->parent);
    return w == NULL;
}

window *window_child(user *u, const window *parent, uint16_t id)
{
    EACH_CHILD (child, u, parent) {
        if (child->menu == id)
            return child;
    }
    return NULL;
}

gdi_point window_origin(user *u, const window *w)
{
    gdi_point origin = {0, 0};
    for (; w != NULL; w = window_of(u, w->parent))
        origin = make_point(origin.x + w->client.left, origin.y + w->client.top);
    return origin;
}

window *window_at(user *u, window *parent, gdi_point on_screen)
{
    for (window *child = window_of(u, parent->child); child != NULL;) {
        const gdi_point origin = window_origin(u, parent);
        const bool is_transparent =
            child->kind == ENTRY_STATIC || window_is_button(child, BS_GROUPBOX);
        const bool is_hit = window_is_usable(child) && !is_transparent &&
                            rect_holds(rect_moved(child->frame, origin.x, origin.y), on_screen);
        parent = is_hit ? child : parent;
        child = window_of(u, is_hit ? child->child : child->next);
    }
    return parent;
}

window *window_next_listed(user *u, job *j)
{
    window *next = NULL;
    while (next == NULL && j->local[0] < BLOB_COUNT(j->held, uint16_t))
        next = window_of(u, *BLOB_ITEM(u, j->held, uint16_t, j->local[0]++));
    return next;
}

static ROUTINE(get_window)
{
    const uint16_t relation = WORD_ARGUMENT(1);
    const window *parent = window_of(u, w->parent);
    if (relation == GW_CHILD || relation == GW_OWNER)
        return relation == GW_CHILD ? w->child : w->owner;
    if (parent == NULL || relation == GW_HWNDNEXT)
        return w->next;
    if (relation == GW_HWNDFIRST)
        return parent->child;
    EACH_CHILD (sibling, u, parent) {
        if (relation <= GW_HWNDPREV && sibling->next == (relation == GW_HWNDLAST ? 0 : w->handle))
            return sibling->handle;
    }
    return 0;
}

static ROUTINE(get_top_window)
{
    const window *parent = window_or_desktop(u, WORD_ARGUMENT(0));
    return parent != NULL ? parent->child : 0;
}

static ROUTINE(get_parent)
{
    return w->style & WS_POPUP ? w->owner : w->style & WS_CHILD ? w->parent : 0;
}

static ROUTINE(set_parent)
{
    const window *parent = window_or_desktop(u, WORD_ARGUMENT(1));
    const uint16_t old = w->parent;
    if (parent == NULL || window_is_within(u, parent->handle, w->handle))
        return 0;
    window_unlink(u, w);
    w->parent = parent->handle;
    window_link(u, w, HWND_TOP);
    return old;
}

static ROUTINE(is_child)
{
    return WORD_ARGUMENT(1) != w->handle && window_is_within(u, WORD_ARGUMENT(1), w->handle);
}

static ROUTINE(is_visible)
{
    return window_is_visible(u, w);
}

static ROUTINE(has_style)
{
    return (w->style & ROW_VALUE) != 0;
}

static ROUTINE(get_task)
{
    return w->task;
}

static ROUTINE(get_last_popup)
{
    EACH_CHILD (other, u, &u->s->desktop) {
        if (other->owner == w->handle && (other->style & WS_VISIBLE))
            return other->handle;
    }
    return w->handle;
}

static ROUTINE(any_popup)
{
    EACH_CHILD (other, u, &u->s->desktop) {
        if (other->owner != 0 && (other->style & WS_VISIBLE))
            return true;
    }
    return false;
}

static ROUTINE(find_window)
{
    char number[8];
    const uint16_t atom = name_find(u, user_name(u, ARGUMENT(0), number), false);
    EACH_CHILD (other, u, &u->s->desktop) {
        const uint16_t its_atom = class_of(u, other)->atom;
        if ((ARGUMENT(0) == 0 || its_atom == atom || its_atom == ARGUMENT(0)) &&
            (ARGUMENT(1) == 0 ||
             strcasecmp(blob_text(u, other->text), user_text(u, ARGUMENT(1))) == 0))
            return other->handle;
    }
    return 0;
}

enum enumeration {
    OF_TOP_LEVEL,
    OF_CHILDREN,
    OF_TASK
};

/* The list is made first, since the callback may create and destroy windows. */
static ROUTINE(enumerate)
{
    const unsigned first = ROW_VALUE != OF_TOP_LEVEL;
    if (j->step == 0) {
        const window *root = w != NULL ? w : &u->s->desktop;
        for (const window *next = root; (next = window_after(u, next, root)) != NULL;) {
            if (ROW_VALUE == OF_CHILDREN ||
                (next->parent == DESKTOP &&
                 (ROW_VALUE != OF_TASK || next->task == WORD_ARGUMENT(0))))
                BLOB_APPEND(u, &j->held, next->handle);
        }
    } else if ((uint16_t)u->answer == 0) {
        return false;
    }
    const window *listed = window_next_listed(u, j);
    if (listed == NULL)
        return true;
    CALL_GUEST(u, ARGUMENT(first), listed->handle, HALVES(ARGUMENT(first + 1)));
    return resume_at(u, 1);
}

static void map_points(user *u, const window *from, const window *to, emu16_far points,
                       unsigned count)
{
    const gdi_point source = window_origin(u, from);
    const gdi_point target = window_origin(u, to);
    for (; count != 0 && u->call->status == EMU16_OK; count--) {
        gdi_point p;
        user_read(u, points, &p, sizeof p);
        p = make_point(p.x + source.x - target.x, p.y + source.y - target.y);
        user_write(u, points, &p, sizeof p);
        points = emu16_far_add(points, sizeof p);
    }
}

static ROUTINE(convert_point)
{
    map_points(u, ROW_VALUE ? w : NULL, ROW_VALUE ? NULL : w, ARGUMENT(1), 1);
    return 0;
}

static ROUTINE(map_window_points)
{
    map_points(u, window_given(u, WORD_ARGUMENT(0)), window_given(u, WORD_ARGUMENT(1)), ARGUMENT(2),
               WORD_ARGUMENT(3));
    return 0;
}

static ROUTINE(window_from_point)
{
    return window_at(u, &u->s->desktop, point_from(ARGUMENT(0)))->handle;
}

static ROUTINE(child_from_point)
{
    if (!rect_holds(client_area(w), point_from(ARGUMENT(1))))
        return 0;
    EACH_CHILD (child, u, w) {
        if (rect_holds(child->frame, point_from(ARGUMENT(1))))
            return child->handle;
    }
    return w->handle;
}

const service user_tree_services[] = {
    {28, "ClientToScreen", "wp:-", ON_WINDOW(convert_point), .value = true},
    {29, "ScreenToClient", "wp:-", ON_WINDOW(convert_point), .value = false},
    {30, "WindowFromPoint", "d:w", USER_CALL(window_from_point)},
    {31, "IsIconic", "w:w", ON_WINDOW(has_style), .value = WS_MINIMIZE},
    {46, "GetParent", "w:w", ON_WINDOW(get_parent)},
    {48, "IsChild", "ww:w", ON_WINDOW(is_child)},
    {49, "IsWindowVisible", "w:w", ON_WINDOW(is_visible)},
    {50, "FindWindow", "pp:w", USER_CALL(find_window)},
    {52, "AnyPopup", ":w", USER_CALL(any_popup)},
    {54, "EnumWindows", "pd:w", USER_CALL(enumerate), .value = OF_TOP_LEVEL},
    {55, "EnumChildWindows", "wpd:w", ON_WINDOW(enumerate), .value = OF_CHILDREN},
    {191, "ChildWindowFromPoint", "wd:w", ON_WINDOW(child_from_point)},
    {224, "GetWindowTask", "w:w", ON_WINDOW(get_task)},
    {225, "EnumTaskWindows", "wpd:w", USER_CALL(enumerate), .value = OF_TASK},
    {229, "GetTopWindow", "w:w", USER_CALL(get_top_window)},
    {230, "GetNextWindow", "ww:w", ON_WINDOW(get_window)},
    {233, "SetParent", "ww:w", ON_WINDOW(set_parent)},
    {258, "MapWindowPoints", "wwpw:-", USER_CALL(map_window_points)},
    {262, "GetWindow", "ww:w", ON_WINDOW(get_window)},
    {272, "IsZoomed", "w:w", ON_WINDOW(has_style), .value = WS_MAXIMIZE},
    {278, "GetDesktopHwnd", ":w", serve_constant, .value = DESKTOP},
    {286, "GetDesktopWindow", ":w", serve_constant, .value = DESKTOP},
    {287, "GetLastActivePopup", "w:w", ON_WINDOW(get_last_popup)},
    {0}};

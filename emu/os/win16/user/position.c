/* Moving, sizing, showing and hiding windows. */
#include "os/win16/user/user.h"

enum {
    SIZE_RESTORED,
    SIZE_MINIMIZED,
    SIZE_MAXIMIZED
};

#define ICON_SIZE 36
#define SIZE_STYLES ((uint32_t)(WS_MINIMIZE | WS_MAXIMIZE))

gdi_rect frame_margins(uint32_t style, uint32_t extended_style, bool has_menu)
{
    const bool has_dialog_frame =
        (style & WS_CAPTION) == WS_DLGFRAME || (extended_style & WS_EX_DLGMODALFRAME);
    const int16_t edge = (int16_t)(has_dialog_frame        ? FRAME_SIZE + 1
                                   : style & WS_THICKFRAME ? FRAME_SIZE
                                                           : (style & WS_BORDER) != 0);
    const int caption = (style & WS_CAPTION) == WS_CAPTION ? CAPTION_HEIGHT - 1 : 0;
    return (gdi_rect){edge, (int16_t)(edge + caption + (has_menu ? MENU_HEIGHT + 1 : 0)), edge,
                      edge};
}

void window_tell_size(user *u, const window *w)
{
    send_message(u, w->handle, WM_SIZE,
                 w->style & WS_MINIMIZE   ? SIZE_MINIMIZED
                 : w->style & WS_MAXIMIZE ? SIZE_MAXIMIZED
                                          : SIZE_RESTORED,
                 make_long(width_of(w->client), height_of(w->client)));
}

void window_tell_place(user *u, const window *w)
{
    send_message(u, w->handle, WM_MOVE, 0, make_long(w->client.left, w->client.top));
}

/* MINMAXINFO */
typedef struct size_limits {
    gdi_point reserved, full_size, full_size_place, least, most;
} size_limits;

/* Sends WM_GETMINMAXINFO. The answer is then the running job's latest scratch. */
static void ask_limits(user *u, const window *w)
{
    const gdi_rect room = client_area(window_of(u, w->parent));
    const int16_t edge = frame_margins(w->style, w->extended_style, false).left;
    const size_limits usual = {
        .reserved = {ICON_SIZE, ICON_SIZE},
        .full_size = {(int16_t)(room.right + 2 * edge), (int16_t)(room.bottom + 2 * edge)},
        .full_size_place = {(int16_t)-edge, (int16_t)-edge},
        .most = {SCREEN_WIDTH + 2 * FRAME_SIZE, SCREEN_HEIGHT + 2 * FRAME_SIZE}};
    send_message(u, w->handle, WM_GETMINMAXINFO, 0, scratch_push(u, &usual, sizeof usual));
}

static size_limits limits_given(user *u, const job *j)
{
    size_limits limits;
    user_read(u, scratch_of(u, j), &limits, sizeof limits);
    return limits;
}

static gdi_point size_within(size_limits limits, int16_t width, int16_t height)
{
    return (gdi_point){coordinate_clamp(width, limits.least.x, limits.most.x),
                       coordinate_clamp(height, limits.least.y, limits.most.y)};
}

ROUTINE(window_limit_size)
{
    window_position wanted = {.width = width_of(w->frame), .height = height_of(w->frame)};
    if (j->lparam != 0)
        user_read(u, j->lparam, &wanted, sizeof wanted);
    const bool has_limits = (w->style & WS_THICKFRAME) || !(w->style & (WS_CHILD | WS_POPUP));
    if (!has_limits || (wanted.flags & SWP_NOSIZE) || (w->style & WS_MINIMIZE) ||
        w->handle == DESKTOP)
        return 0;
    if (j->step == 0) {
        ask_limits(u, w);
        return resume_at(u, 1);
    }
    const gdi_point size = size_within(limits_given(u, j), wanted.width, wanted.height);
    if (j->lparam != 0)
        user_write(u, emu16_far_add(j->lparam, offsetof(window_position, width)), &size,
                   sizeof size);
    else
        w->frame = make_rect(w->frame.left, w->frame.top, size.x, size.y);
    return 0;
}

ROUTINE(window_measure_client)
{
    if (j->step != 0) {
        user_read(u, scratch_of(u, j), &w->client, sizeof w->client);
        return 0;
    }
    const struct {
        gdi_rect rects[3];
        emu16_far position;
    } parameters = {{w->frame, w->frame, w->client}, j->lparam};
    send_message(u, w->handle, WM_NCCALCSIZE, j->wparam,
                 scratch_push(u, &parameters, sizeof parameters));
    return resume_at(u, 1);
}

static void apply_position(user *u, const job *j, window *w, const window_position *wanted)
{
    const gdi_rect old = w->frame;
    const bool moves = !(wanted->flags & SWP_NOMOVE);
    const bool sizes = !(wanted->flags & SWP_NOSIZE);
    w->frame = make_rect(moves ? wanted->x : old.left, moves ? wanted->y : old.top,
                         sizes ? coordinate_clamp(wanted->width, 0, INT16_MAX) : width_of(old),
                         sizes ? coordinate_clamp(wanted->height, 0, INT16_MAX) : height_of(old));
    w->client = rect_moved(w->client, w->frame.left - old.left, w->frame.top - old.top);
    if (!(wanted->flags & SWP_NOZORDER) && wanted->after != w->handle)
        window_reorder(u, w, wanted->after);
    if (width_of(old) != width_of(w->frame) || height_of(old) != height_of(w->frame) ||
        (wanted->flags & SWP_FRAMECHANGED))
        queue_job(u, window_measure_client, w->handle, 0, true, scratch_of(u, j));
}

static void show_position(user *u, window *w, uint16_t flags)
{
    const bool appears = (flags & SWP_SHOWWINDOW) && !(w->style & WS_VISIBLE);
    if (flags & SWP_SHOWWINDOW)
        w->style |= WS_VISIBLE;
    else if (flags & SWP_HIDEWINDOW)
        w->style &= ~(uint32_t)WS_VISIBLE;
    if (!(flags & (SWP_NOACTIVATE | SWP_HIDEWINDOW))) {
        if (w->parent != DESKTOP)
            send_message(u, w->handle, WM_CHILDACTIVATE, 0, 0);
        else if (w->style & WS_VISIBLE)
            window_activate(u, w->handle);
    }
    if (!(flags & SWP_NOREDRAW) && (appears || !(flags & SWP_NOCLIENTSIZE)) &&
        window_is_visible(u, w)) {
        window_invalidate(u, w, NULL, true, true);
        if (w->parent == DESKTOP) {
            send_message(u, w->handle, WM_NCPAINT, 1, 0);
            queue_job(u, window_erase, w->handle, 0, 0, 0);
        }
    }
}

/*
 * SetWindowPos. Its message is the window to go after, and its wparam has the flags. Its locals are
 * the wanted frame at first, and then the old client area.
 */
static ROUTINE(place)
{
    enum {
        ASK,
        APPLY,
        SHOW
    };
    gdi_rect kept;
    memcpy(&kept, j->local, sizeof kept);
    window_position wanted = {w->handle,      j->message,      kept.left, kept.top,
                              width_of(kept), height_of(kept), j->wparam};
    if (j->step == ASK) {
        if (w->handle == DESKTOP)
            return false;
        send_message(u, w->handle, WM_WINDOWPOSCHANGING, 0,
                     scratch_push(u, &wanted, sizeof wanted));
        return resume_at(u, APPLY);
    }
    user_read(u, scratch_of(u, j), &wanted, sizeof wanted);
    if (j->step == APPLY) {
        memcpy(j->local, &w->client, sizeof w->client);
        apply_position(u, j, w, &wanted);
        return resume_at(u, SHOW);
    }
    if (width_of(kept) == width_of(w->client) && height_of(kept) == height_of(w->client))
        wanted.flags |= SWP_NOCLIENTSIZE;
    if (kept.left == w->client.left && kept.top == w->client.top)
        wanted.flags |= SWP_NOCLIENTMOVE;
    wanted.flags &= (uint16_t) ~(w->style & WS_VISIBLE ? SWP_SHOWWINDOW : SWP_HIDEWINDOW);
    wanted = (window_position){w->handle,          wanted.after,        w->frame.left, w->frame.top,
                               width_of(w->frame), height_of(w->frame), wanted.flags};
    user_write(u, scratch_of(u, j), &wanted, sizeof wanted);
    show_position(u, w, wanted.flags);
    const uint16_t unchanged = SWP_NOCLIENTSIZE | SWP_NOCLIENTMOVE;
    if ((wanted.flags & (unchanged | SWP_SHOWWINDOW | SWP_HIDEWINDOW | SWP_FRAMECHANGED)) !=
        unchanged)
        send_message(u, w->handle, WM_WINDOWPOSCHANGED, 0, scratch_of(u, j));
    return true;
}

void window_place(user *u, const window *w, uint16_t after, gdi_rect frame, uint16_t flags)
{
    memcpy(queue_job(u, place, w->handle, after, flags, 0)->local, &frame, sizeof frame);
}

void window_change_in_place(user *u, const window *w, uint16_t flags)
{
    window_place(u, w, 0, w->frame, SWP_IN_PLACE | SWP_QUIETLY | flags);
}

/* Makes the window an icon, full size or neither, and gives the frame that goes with that. */
static gdi_rect change_size_style(user *u, const job *j, window *w, uint32_t size_style)
{
    if (!(w->style & SIZE_STYLES))
        w->restored = w->frame;
    w->style = (w->style & ~SIZE_STYLES) | size_style;
    if (size_style == 0)
        return w->restored;
    if (size_style == WS_MINIMIZE)
        return make_rect(0, height_of(window_of(u, w->parent)->client) - ICON_SIZE, ICON_SIZE,
                         ICON_SIZE);
    const size_limits limits = limits_given(u, j);
    return make_rect(limits.full_size_place.x, limits.full_size_place.y, limits.full_size.x,
                     limits.full_size.y);
}

/* ShowWindow. Its message is the show_command. */
static ROUTINE(show)
{
    enum {
        START,
        PLACE,
        FINISH
    };
    static const struct {
        bool resizes, activates;
        uint32_t size_style;
    } commands[] = {[SW_NORMAL] = {true, true, 0},
                    [SW_SHOWMINIMIZED] = {true, true, WS_MINIMIZE},
                    [SW_MAXIMIZE] = {true, true, WS_MAXIMIZE},
                    [SW_SHOWNOACTIVATE] = {true, false, 0},
                    [SW_SHOW] = {false, true, 0},
                    [SW_MINIMIZE] = {true, false, WS_MINIMIZE},
                    [SW_SHOWMINNOACTIVE] = {true, false, WS_MINIMIZE},
                    [SW_RESTORE] = {true, true, 0}};
    const bool shows = j->message != SW_HIDE;
    if (j->step == FINISH) {
        if (!shows) {
            queue_job(u, window_give_up_focus, w->handle, 0, 0, 0);
        } else if (w->awaits_size) {
            w->awaits_size = false;
            window_tell_size(u, w);
            window_tell_place(u, w);
        }
        return j->local[0];
    }
    const bool was_visible = w->style & WS_VISIBLE;
    j->local[0] = was_visible;
    if (j->message >= COUNT_OF(commands) || w->handle == DESKTOP)
        return was_visible;
    const bool resizes =
        commands[j->message].resizes && (w->style & SIZE_STYLES) != commands[j->message].size_style;
    if (shows == was_visible && !resizes)
        return was_visible;
    if (j->step == START && commands[j->message].size_style == WS_MAXIMIZE) {
        ask_limits(u, w);
        return resume_at(u, PLACE);
    }
    if (shows != was_visible)
        send_message(u, w->handle, WM_SHOWWINDOW, shows, 0);
    const gdi_rect frame =
        resizes ? change_size_style(u, j, w, commands[j->message].size_style) : w->frame;
    window_place(u, w, HWND_TOP, frame,
                 (shows ? SWP_SHOWWINDOW : SWP_HIDEWINDOW) |
                     (resizes ? SWP_FRAMECHANGED : SWP_IN_PLACE) |
                     (commands[j->message].activates && w->parent == DESKTOP ? 0 : SWP_QUIETLY));
    return resume_at(u, FINISH);
}

void window_show(user *u, uint16_t handle, uint16_t command)
{
    queue_job(u, show, handle, command, 0, 0);
}

/* The row's value is the show_command. */
static ROUTINE(show_with_command)
{
    window_show(u, w->handle, (uint16_t)ROW_VALUE);
    return true;
}

static gdi_rect rect_argument(user *u, unsigned first)
{
    return make_rect(INT_ARGUMENT(first), INT_ARGUMENT(first + 1), INT_ARGUMENT(first + 2),
                     INT_ARGUMENT(first + 3));
}

static ROUTINE(set_window_position)
{
    window_place(u, w, WORD_ARGUMENT(1), rect_argument(u, 2), WORD_ARGUMENT(6));
    return forward(u);
}

/* The window moves at once, as no redrawing is saved by waiting. */
static ROUTINE(defer_window_position)
{
    const window *moved = window_given(u, WORD_ARGUMENT(1));
    if (moved != NULL)
        window_place(u, moved, WORD_ARGUMENT(2), rect_argument(u, 3), WORD_ARGUMENT(7));
    return moved != NULL ? WORD_ARGUMENT(0) : 0;
}

static ROUTINE(move_window)
{
    window_place(u, w, 0, rect_argument(u, 1), SWP_QUIETLY | (WORD_ARGUMENT(5) ? 0 : SWP_NOREDRAW));
    return forward(u);
}

static ROUTINE(bring_to_top)
{
    window_place(u, w, HWND_TOP, w->frame, SWP_IN_PLACE);
    return forward(u);
}

static ROUTINE(show_owned_popups)
{
    EACH_CHILD (other, u, &u->s->desktop) {
        if (other->owner == w->handle && (other->style & WS_POPUP))
            window_show(u, other->handle, WORD_ARGUMENT(1) ? SW_SHOWNA : SW_HIDE);
    }
    return 0;
}

static ROUTINE(get_rect)
{
    const gdi_point origin = window_origin(u, window_of(u, w->parent));
    const gdi_rect rect = ROW_VALUE ? rect_moved(w->frame, origin.x, origin.y) : client_area(w);
    user_write(u, ARGUMENT(1), &rect, sizeof rect);
    return 0;
}

static ROUTINE(adjust_rect)
{
    const gdi_rect margins = frame_margins(ARGUMENT(1), ARGUMENT(3), WORD_ARGUMENT(2));
    gdi_rect r;
    user_read(u, ARGUMENT(0), &r, sizeof r);
    r = make_rect(r.left - margins.left, r.top - margins.top,
                  width_of(r) + margins.left + margins.right,
                  height_of(r) + margins.top + margins.bottom);
    user_write(u, ARGUMENT(0), &r, sizeof r);
    return 0;
}

/* WINDOWPLACEMENT */
typedef struct placement {
    uint16_t size, flags, command;
    gdi_point icon_place, full_size_place;
    gdi_rect restored;
} placement;

static ROUTINE(get_placement)
{
    const placement is = {sizeof is,
                          0,
                          w->style & WS_MINIMIZE   ? SW_SHOWMINIMIZED
                          : w->style & WS_MAXIMIZE ? SW_MAXIMIZE
                                                   : SW_NORMAL,
                          {-1, -1},
                          {-1, -1},
                          w->style & SIZE_STYLES ? w->restored : w->frame};
    user_write(u, ARGUMENT(1), &is, sizeof is);
    return true;
}

static ROUTINE(set_placement)
{
    placement wanted;
    user_read(u, ARGUMENT(1), &wanted, sizeof wanted);
    w->restored = wanted.restored;
    if (!(w->style & SIZE_STYLES))
        window_place(u, w, 0, wanted.restored, SWP_QUIETLY);
    window_show(u, w->handle, wanted.command);
    return true;
}

const service user_position_services[] = {
    {32, "GetWindowRect", "wp:-", ON_WINDOW(get_rect), .value = true},
    {33, "GetClientRect", "wp:-", ON_WINDOW(get_rect)},
    {42, "ShowWindow", "ww:w", ON_WINDOW(show)},
    {43, "CloseWindow", "w:-", ON_WINDOW(show_with_command), .value = SW_MINIMIZE},
    {44, "OpenIcon", "w:w", ON_WINDOW(show_with_command), .value = SW_NORMAL},
    {45, "BringWindowToTop", "w:w", ON_WINDOW(bring_to_top)},
    {56, "MoveWindow", "wwwwww:w", ON_WINDOW(move_window)},
    {102, "AdjustWindowRect", "pdw:-", USER_CALL(adjust_rect)},
    {170, "ArrangeIconicWindows", "w:w", serve_constant, .value = ICON_SIZE},
    {172, "SwitchToThisWindow", "ww:-", ON_WINDOW(bring_to_top)},
    {232, "SetWindowPos", "wwwwwww:w", ON_WINDOW(set_window_position)},
    {259, "BeginDeferWindowPos", "w:w", serve_constant, .value = 1},
    {260, "DeferWindowPos", "wwwwwwww:w", USER_CALL(defer_window_position)},
    {261, "EndDeferWindowPos", "w:w", serve_constant, .value = true},
    {265, "ShowOwnedPopups", "ww:-", ON_WINDOW(show_owned_popups)},
    {370, "GetWindowPlacement", "wp:w", ON_WINDOW(get_placement)},
    {371, "SetWindowPlacement", "wp:w", ON_WINDOW(set_placement)},
    {454, "AdjustWindowRectEx", "pdwd:-", USER_CALL(adjust_rect)},
    {0}};

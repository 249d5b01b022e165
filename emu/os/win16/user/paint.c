/* What needs painting, and windows' device contexts. An update region is its bounding rectangle. */
#include <stdlib.h>

#include "os/win16/user/user.h"

enum redraw_flag {
    RDW_INVALIDATE = 1,
    RDW_ERASE = 4,
    RDW_VALIDATE = 8,
    RDW_ALLCHILDREN = 0x80,
    RDW_UPDATENOW = 0x100
};
enum {
    ODA_DRAWENTIRE = 1,
    ODS_SELECTED = 1
};

/* PAINTSTRUCT */
typedef struct painting {
    uint16_t dc, needs_erasing;
    gdi_rect area;
    uint8_t reserved[20];
} painting;

void window_invalidate(user *u, window *w, const gdi_rect *area, bool erases, bool with_children)
{
    if (!window_is_visible(u, w))
        return;
    for (window *next = w; next != NULL; next = with_children ? window_after(u, next, w) : NULL) {
        const gdi_rect all = client_area(next);
        if (next->handle == DESKTOP || !window_is_visible(u, next))
            continue;
        next->update = rect_union(next->update,
                                  area != NULL && next == w ? rect_intersection(*area, all) : all);
        next->needs_erasing |= erases;
    }
    u->s->may_need_painting = true;
}

static bool needs_painting(user *u, const window *w)
{
    return !rect_is_empty(w->update) && !(w->style & WS_MINIMIZE) && window_is_visible(u, w);
}

window *window_to_paint(user *u, uint16_t within)
{
    window *root = u->s->may_need_painting ? window_of(u, within != 0 ? within : DESKTOP) : NULL;
    for (window *next = root; next != NULL; next = window_after(u, next, root)) {
        if (needs_painting(u, next))
            return next;
    }
    u->s->may_need_painting &= within != 0;
    return NULL;
}

static uint16_t *private_dc(user *u, window *w)
{
    window_class *class = class_of(u, w);
    return class->is.style & CS_OWNDC ? &w->dc : class->is.style & CS_CLASSDC ? &class->dc : NULL;
}

static uint16_t window_get_dc(user *u, window *w)
{
    uint16_t *kept = private_dc(u, w);
    if (kept != NULL && object_find(u->k, *kept, KIND(DC)) != NULL) {
        dc_follow_window(u->k, *kept, w->handle,
                         (gdi_point){width_of(w->client), height_of(w->client)});
        return *kept;
    }
    const uint16_t dc = dc_open_window(u->call, w->handle, w->client, false);
    if (kept != NULL) {
        *kept = dc;
        object_hold(u->k, dc, kept == &w->dc ? w->handle : w->class);
    }
    return dc;
}

static bool window_release_dc(user *u, uint16_t dc)
{
    const object *found = object_find(u->k, dc, KIND(DC));
    return (found != NULL && found->holder != 0) || dc_release_window(u->call, dc);
}

ROUTINE(window_erase)
{
    if (j->step != 0) {
        if (j->wparam == 0)
            window_release_dc(u, j->local[0]);
        return (uint16_t)u->answer == 0;
    }
    if (!w->needs_erasing)
        return false;
    w->needs_erasing = false;
    j->local[0] = j->wparam != 0 ? j->wparam : window_get_dc(u, w);
    send_message(u, w->handle, WM_ERASEBKGND, j->local[0], 0);
    j->window = 0; /* The DC must be released even if the window goes. */
    return resume_at(u, 1);
}

/* The job's `held` lists the windows, and each gets one WM_PAINT at most. */
static ROUTINE(window_update)
{
    for (window *next = w; j->step == 0 && next != NULL; next = window_after(u, next, w)) {
        if (needs_painting(u, next))
            BLOB_APPEND(u, &j->held, next->handle);
    }
    for (const window *next; (next = window_next_listed(u, j)) != NULL;) {
        if (needs_painting(u, next)) {
            send_message(u, next->handle, WM_PAINT, 0, 0);
            return resume_at(u, 1);
        }
    }
    return 0;
}

void user_note_text(kernel_call *call, uint16_t handle, const char *text, size_t length)
{
    user *u = user_enter(call);
    window *w = window_of(u, handle);
    length = strnlen(text, smaller((uint32_t)length, KEPT_TEXT));
    if (w == NULL || length == 0)
        return;
    if (w->drawn.size > 2 * KEPT_TEXT)
        blob_splice(u, &w->drawn, 0, w->drawn.size - KEPT_TEXT, NULL, 0);
    if (blob_splice(u, &w->drawn, w->drawn.size, 0, text, length))
        blob_splice(u, &w->drawn, w->drawn.size, 0, "\n", 1);
}

/* Has the parent draw item `message` with the DC in `wparam`. */
static ROUTINE(draw_item)
{
    item_drawing item = {ODT_BUTTON, w->menu,        0, ODA_DRAWENTIRE, 0, w->handle,
                         j->wparam,  client_area(w), 0};
    if (w->kind != ENTRY_BUTTON) {
        const list_item *shown = BLOB_ITEM(u, w->control.list.items, list_item, j->message);
        item.type = list_drawn_type(w);
        item.item = j->message;
        item.state = shown->is_selected ? ODS_SELECTED : 0;
        item.data = shown->data;
        item.rect = list_item_rect(w, j->message);
    }
    send_message(u, w->parent, WM_DRAWITEM, w->menu, scratch_push(u, &item, sizeof item));
    return 0;
}

static bool is_item_shown(const window *w, unsigned count)
{
    if (w->kind == ENTRY_BUTTON)
        return (w->style & BS_TYPE) == BS_OWNERDRAW && count == 0;
    const unsigned index = w->control.list.top + count;
    return list_is_owner_drawn(w) && index < BLOB_COUNT(w->control.list.items, list_item) &&
           count <= (unsigned)height_of(w->client) / larger(w->control.list.item_height, 1);
}

/* Only the program's own share of the painting is done: WM_CTLCOLOR and WM_DRAWITEM. */
ROUTINE(control_paint)
{
    uint16_t *dc = &j->local[0];
    uint16_t *control = &j->local[1];
    uint16_t *drawn = &j->local[2];
    if (j->step == 0) {
        w->update = (gdi_rect){0};
        w->needs_erasing = false;
        *dc = window_get_dc(u, w);
        *control = w->handle;
        j->window = 0;
        send_message(u, w->kind == ENTRY_DIALOG ? w->handle : w->parent, WM_CTLCOLOR, *dc,
                     make_long(w->handle, j->wparam));
        return resume_at(u, 1);
    }
    w = window_of(u, *control);
    if (w == NULL || !is_item_shown(w, *drawn))
        return window_release_dc(u, *dc);
    queue_job(u, draw_item, w->handle, (uint16_t)(w->control.list.top + (*drawn)++), *dc, 0);
    return resume_at(u, 1);
}

static ROUTINE(begin_paint)
{
    painting result = {.dc = j->wparam, .needs_erasing = (uint16_t)u->answer};
    if (j->step == 0) {
        const gdi_rect all = client_area(w);
        if (memcmp(&all, &w->update, sizeof all) == 0)
            blob_free(u, &w->drawn);
        memcpy(j->local, &w->update, sizeof w->update);
        w->update = (gdi_rect){0};
        w->has_begun_painting = true;
        j->wparam = window_get_dc(u, w);
        queue_job(u, window_erase, w->handle, 0, j->wparam, 0);
        return resume_at(u, 1);
    }
    memcpy(&result.area, j->local, sizeof result.area);
    user_write(u, ARGUMENT(1), &result, sizeof result);
    return result.dc;
}

static ROUTINE(end_paint)
{
    uint16_t dc;
    user_read(u, ARGUMENT(1), &dc, sizeof dc);
    return window_release_dc(u, dc);
}

#define DCX_WINDOW 1U

static ROUTINE(get_dc)
{
    window *target = window_or_desktop(u, WORD_ARGUMENT(0));
    if (target == NULL)
        return 0;
    const bool has_frame = ROW_VALUE || (ARGUMENT(2) & DCX_WINDOW);
    return has_frame ? dc_open_window(u->call, target->handle, target->frame, true)
                     : window_get_dc(u, target);
}

static ROUTINE(release_dc)
{
    return window_release_dc(u, WORD_ARGUMENT(1));
}

static void redraw(user *u, emu16_far pointer, unsigned flags)
{
    window *w = window_or_desktop(u, WORD_ARGUMENT(0));
    if (w == NULL)
        return;
    gdi_rect area = client_area(w);
    if (pointer != 0)
        user_read(u, pointer, &area, sizeof area);
    const gdi_rect both = rect_union(area, w->update);
    if (flags & RDW_INVALIDATE)
        window_invalidate(u, w, &area, flags & RDW_ERASE,
                          (flags & RDW_ALLCHILDREN) || w->handle == DESKTOP ||
                              (pointer == 0 && !(w->style & WS_CLIPCHILDREN)));
    else if ((flags & RDW_VALIDATE) && (pointer == 0 || memcmp(&both, &area, sizeof area) == 0))
        w->update = (gdi_rect){0};
    if (flags & RDW_UPDATENOW)
        queue_job(u, window_update, w->handle, 0, 0, 0);
}

static ROUTINE(change_rect)
{
    redraw(u, ARGUMENT(1), ROW_VALUE | (WORD_ARGUMENT(2) ? RDW_ERASE : 0));
    return 0;
}

/* A region counts as the whole window. */
static ROUTINE(change_region)
{
    (void)object_check(u->call, WORD_ARGUMENT(1), KIND(REGION));
    redraw(u, 0, ROW_VALUE | (WORD_ARGUMENT(2) ? RDW_ERASE : 0));
    return 0;
}

static ROUTINE(redraw_window)
{
    redraw(u, ARGUMENT(1), WORD_ARGUMENT(3));
    return true;
}

static ROUTINE(get_update_rect)
{
    if (ARGUMENT(1) != 0)
        user_write(u, ARGUMENT(1), &w->update, sizeof w->update);
    if (WORD_ARGUMENT(2))
        queue_job(u, window_erase, w->handle, 0, 0, 0);
    return !rect_is_empty(w->update);
}

/* What scrolling an area by the second and third arguments lays bare. */
static gdi_rect uncovered_part(user *u, gdi_rect all)
{
    const int x = INT_ARGUMENT(1);
    const int y = INT_ARGUMENT(2);
    const gdi_rect side =
        make_rect(x < 0 ? all.right + x : all.left, all.top, abs(x), height_of(all));
    const gdi_rect end =
        make_rect(all.left, y < 0 ? all.bottom + y : all.top, width_of(all), abs(y));
    const gdi_rect bare = rect_intersection(all, rect_union(side, end));
    if (object_check(u->call, WORD_ARGUMENT(5), KIND(REGION)) != NULL)
        region_set_rect(u->k, WORD_ARGUMENT(5), bare);
    if (ARGUMENT(6) != 0)
        user_write(u, ARGUMENT(6), &bare, sizeof bare);
    return bare;
}

/* The fourth and fifth arguments, where given, are the area to scroll and the one to clip it to. */
static gdi_rect scrolled_area(user *u, gdi_rect area)
{
    if (ARGUMENT(3) != 0)
        user_read(u, ARGUMENT(3), &area, sizeof area);
    gdi_rect clip = area;
    if (ARGUMENT(4) != 0)
        user_read(u, ARGUMENT(4), &clip, sizeof clip);
    return rect_intersection(area, clip);
}

/* The row's value is true for ScrollWindowEx, whose flags say what else to do. */
static ROUTINE(scroll_window)
{
    enum {
        SW_SCROLLCHILDREN = 1,
        SW_INVALIDATE = 2,
        SW_ERASE = 4
    };
    const unsigned flags =
        ROW_VALUE ? WORD_ARGUMENT(7)
                  : SW_INVALIDATE | SW_ERASE | (ARGUMENT(3) == 0 ? SW_SCROLLCHILDREN : 0);
    const gdi_rect bare = uncovered_part(u, scrolled_area(u, client_area(w)));
    if (flags & (SW_INVALIDATE | SW_ERASE))
        window_invalidate(u, w, &bare, flags & SW_ERASE, false);
    EACH_CHILD (child, u, w) {
        if (flags & SW_SCROLLCHILDREN) {
            child->frame = rect_moved(child->frame, INT_ARGUMENT(1), INT_ARGUMENT(2));
            child->client = rect_moved(child->client, INT_ARGUMENT(1), INT_ARGUMENT(2));
        }
    }
    return rect_is_empty(bare) ? NULLREGION : SIMPLEREGION;
}

static ROUTINE(scroll_dc)
{
    const window *shown = window_of(u, dc_window(u->k, WORD_ARGUMENT(0)));
    (void)uncovered_part(u, scrolled_area(u, client_area(shown != NULL ? shown : &u->s->desktop)));
    return true;
}

const service user_paint_services[] = {
    {39, "BeginPaint", "wp:w", ON_WINDOW(begin_paint), .traits = ZERO_FAILS},
    {40, "EndPaint", "wp:-", USER_CALL(end_paint)},
    {61, "ScrollWindow", "wwwpp:-", ON_WINDOW(scroll_window)},
    {66, "GetDC", "w:w", USER_CALL(get_dc), .traits = ZERO_FAILS},
    {67, "GetWindowDC", "w:w", USER_CALL(get_dc), .traits = ZERO_FAILS, .value = true},
    {68, "ReleaseDC", "ww:w", USER_CALL(release_dc), .traits = ZERO_FAILS},
    {124, "UpdateWindow", "w:-", ON_WINDOW(window_update)},
    {125, "InvalidateRect", "wpw:-", USER_CALL(change_rect), .value = RDW_INVALIDATE},
    {126, "InvalidateRgn", "www:-", USER_CALL(change_region), .value = RDW_INVALIDATE},
    {127, "ValidateRect", "wp:-", USER_CALL(change_rect), .value = RDW_VALIDATE},
    {128, "ValidateRgn", "ww:-", USER_CALL(change_region), .value = RDW_VALIDATE},
    {190, "GetUpdateRect", "wpw:w", ON_WINDOW(get_update_rect)},
    {221, "ScrollDC", "Dwwppwp:w", USER_CALL(scroll_dc)},
    {238, "ExcludeUpdateRgn", "ww:w", serve_constant, .value = SIMPLEREGION},
    {290, "RedrawWindow", "wpww:w", USER_CALL(redraw_window)},
    {294, "LockWindowUpdate", "w:w", serve_constant, .value = true},
    {319, "ScrollWindowEx", "wwwppwpw:w", ON_WINDOW(scroll_window), .value = true},
    {359, "GetDCEx", "wwd:w", USER_CALL(get_dc), .traits = ZERO_FAILS},
    {0}};

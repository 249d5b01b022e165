/* What happens when a program waits for its user: the script goes on, or the program is closed. */
#include <stdio.h>

#include "os/win16/user/user.h"

/* A look is a call that reads the queue. Polling is idle after this many vain ones in a row. */
#define IDLE_POLLS 500U
#define QUICK_POLL_INSTRUCTIONS 1000U

/* Any program counts as idle after this many looks and this much time. */
#define OVERDUE_LOOKS 100U
#define OVERDUE_MILLISECONDS 5000U
#define SCRIPTED_OVERDUE_MILLISECONDS 500U

/* Under a script this many looks are enough, however little time they take. */
#define SCRIPTED_LOOKS 20000U

#define LINGER_MILLISECONDS 1000U /* that timers get before an unscripted program is closed */
#define MOST_SPLASH_SECONDS 30U
#define CLOSE_ATTEMPTS 3U
#define MOST_CLOSE_REQUESTS 200U

bool idle_note_poll(user *u)
{
    struct idle_state *idle = &u->s->idle;
    const uint64_t now = cpu_clock(u->k->cpu);
    idle->polls = now - idle->polled_at < QUICK_POLL_INSTRUCTIONS ? idle->polls + 1 : 0;
    idle->polled_at = now;
    return idle->polls >= IDLE_POLLS;
}

static bool is_overdue(user *u)
{
    struct idle_state *idle = &u->s->idle;
    if (idle->looks == 0)
        idle->busy_since = cpu_clock(u->k->cpu);
    if (++idle->looks > SCRIPTED_LOOKS && script_is_driving(u))
        return true;
    return idle->looks > OVERDUE_LOOKS &&
           cpu_clock(u->k->cpu) - idle->busy_since >
               clock_from_milliseconds(script_is_driving(u) ? SCRIPTED_OVERDUE_MILLISECONDS
                                                            : OVERDUE_MILLISECONDS);
}

bool idle_note_look(user *u)
{
    struct idle_state *idle = &u->s->idle;
    if (!is_overdue(u))
        return false;
    if (idle->is_flooded || u->s->posted.size == 0)
        return true;
    /* Before a user acts, the windows get a few looks in which to appear and be painted. */
    idle->is_flooded = true;
    idle->looks = 1;
    return false;
}

/* The highest is in front. */
typedef enum rank {
    RANK_DISABLED,
    RANK_HIDDEN,
    RANK_VISIBLE,
    RANK_ACTIVE,
    RANK_MODAL
} rank;

static rank rank_of(const user *u, const window *w)
{
    if (w->style & WS_DISABLED)
        return RANK_DISABLED;
    if (w->control.dialog.is_modal)
        return RANK_MODAL;
    if (!(w->style & WS_VISIBLE))
        return RANK_HIDDEN;
    return w->handle == u->s->active ? RANK_ACTIVE : RANK_VISIBLE;
}

window *window_in_front(user *u)
{
    window *best = NULL;
    EACH_CHILD (top, u, &u->s->desktop) {
        if (best == NULL || rank_of(u, top) > rank_of(u, best))
            best = top;
    }
    return best;
}

bool window_is_modal(user *u, const window *w)
{
    const window *owner = window_of(u, w->owner);
    return w->control.dialog.is_modal || (owner != NULL && (owner->style & WS_DISABLED));
}

void window_ask_to_close(user *u, const window *w)
{
    input_add(u, w->handle, WM_SYSCOMMAND, SC_CLOSE, 0);
}

void idle_note_close(user *u, const window *w)
{
    struct idle_state *idle = &u->s->idle;
    if (u->s->script.next != 0 && idle->close_requests == 0) {
        idle->insistence = 1;
        idle->closed_by_script = w->handle;
    }
}

void mouse_click(user *u, const window *w, gdi_point place, uint16_t button_message)
{
    const gdi_point origin = window_origin(u, w);
    const bool is_right = button_message == WM_RBUTTONDOWN;
    u->s->cursor = make_point(origin.x + place.x, origin.y + place.y);
    input_add(u, w->handle, button_message, is_right ? MK_RBUTTON : MK_LBUTTON,
              point_packed(place));
    input_add(u, w->handle, is_right ? WM_RBUTTONUP : WM_LBUTTONUP, 0, point_packed(place));
}

static bool is_usable_push_button(const window *w)
{
    const unsigned type = w->style & BS_TYPE;
    return w->kind == ENTRY_BUTTON && window_is_usable(w) &&
           (type <= BS_DEFPUSHBUTTON || type == BS_OWNERDRAW || type == BS_USERBUTTON);
}

/* Each request tries another way: Cancel, the Close command, OK, and each button from the last. */
void dialog_ask_to_cancel(user *u, window *w)
{
    enum {
        CANCEL,
        CLOSE,
        ACCEPT,
        BUTTONS
    };
    unsigned buttons = 0;
    EACH_CHILD (control, u, w) {
        buttons += is_usable_push_button(control);
    }
    const unsigned way = w->close_requests++ % (BUTTONS + buttons);
    const uint16_t id = way == CANCEL ? IDCANCEL : IDOK;
    const window *button = window_child(u, w, id);
    if (way == CLOSE)
        window_ask_to_close(u, w);
    else if (way < BUTTONS)
        input_add(u, w->handle, WM_COMMAND, id, button != NULL ? button->handle : 0);
    EACH_CHILD (control, u, w) {
        if (is_usable_push_button(control) && --buttons + BUTTONS == way)
            mouse_click(u, control, (gdi_point){0, 0}, WM_LBUTTONDOWN);
    }
}

static void close_window(user *u, window *w)
{
    for (unsigned depth = 0;
         window_of(u, w->owner) != NULL && !window_is_modal(u, w) && depth < MAX_OWNER_DEPTH;
         depth++)
        w = window_of(u, w->owner);
    u->s->idle.insistence = ++w->close_requests;
    if (w->close_requests <= CLOSE_ATTEMPTS) {
        window_ask_to_close(u, w);
        return;
    }
    show_message(u->call, "emu16: this window does not close when asked, so it is destroyed",
                 blob_text(u, w->text));
    queue_job(u, window_destroy, w->handle, 0, 0, 0);
}

static void close_program(user *u)
{
    struct idle_state *idle = &u->s->idle;
    window *front = window_in_front(u);
    /* A close that has ended the script was that window's first request. */
    window *asked = window_of(u, idle->closed_by_script);
    if (asked != NULL && asked->close_requests == 0 && !asked->control.dialog.is_modal)
        asked->close_requests = 1;
    if (idle->closed_by_script != 0)
        idle->closed_by_script = idle->insistence = 0;
    if (++idle->close_requests > MOST_CLOSE_REQUESTS) {
        idle->close_requests = 0;
        u->stop = machine_fail(
            u->k->m, EMU16_UNSUPPORTED,
            "the program does not close, and waits for a user at \"%s\"; give it a script",
            front != NULL ? blob_text(u, front->text) : "");
    } else if (front == NULL) {
        u->s->has_quit = true;
    } else if (front->control.dialog.is_modal) {
        dialog_ask_to_cancel(u, front);
    } else {
        close_window(u, front);
    }
}

/* A splash screen offers its user nothing, and its own timer takes it away. */
static bool is_splash_screen(user *u, const window *w)
{
    if (!w->control.dialog.is_modal || w->menu != 0 || (w->style & WS_SYSMENU) ||
        timers_next(u, w->handle) == UINT64_MAX)
        return false;
    EACH_CHILD (control, u, w) {
        if (window_is_usable(control) &&
            (window_may_be_pressed(control) || (control->style & WS_TABSTOP)))
            return false;
    }
    return true;
}

static void wait_for_splash_screen(user *u, uint64_t now)
{
    window *front = window_in_front(u);
    if (front != NULL && front->splash_seconds < MOST_SPLASH_SECONDS &&
        is_splash_screen(u, front)) {
        front->splash_seconds++;
        u->s->idle.wake_at = now + clock_from_milliseconds(1000);
    }
}

ROUTINE(idle_step)
{
    struct idle_state *idle = &u->s->idle;
    const uint64_t now = cpu_clock(u->k->cpu);
    const uint64_t next_message = timers_next(u, j->wparam);
    const uint64_t next_timer =
        next_message < clock_next_event(u->k) ? next_message : clock_next_event(u->k);
    if (j->step != 0) {
        jobs_pause(u);
        return 0;
    }
    idle->polls = idle->looks = idle->questions = 0;
    if (!idle->has_lingered && next_timer != UINT64_MAX && !script_is_driving(u))
        idle->wake_at = now + clock_from_milliseconds(LINGER_MILLISECONDS);
    idle->has_lingered |= next_timer != UINT64_MAX || script_is_driving(u);
    if (now >= idle->wake_at && next_message != UINT64_MAX)
        wait_for_splash_screen(u, now);
    if (now < idle->wake_at)
        cpu_wait_until(u->k->cpu, next_timer < idle->wake_at ? next_timer : idle->wake_at);
    else if (script_is_driving(u))
        script_step(u);
    else
        close_program(u);
    return resume_at(u, 1);
}

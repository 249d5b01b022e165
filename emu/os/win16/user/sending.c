/* Getting a message to a window procedure. */
#include "os/win16/blocks.h"
#include "os/win16/user/user.h"

/* The procedure is in the job's first two locals. One of USER's own is run without the guest. */
static ROUTINE(call_procedure)
{
    const emu16_far procedure = make_long(j->local[0], j->local[1]);
    const service *own = calls_service_at(u->k, procedure);
    if (own != NULL && own->serve == user_serve_window && (own->traits & IS_PROCEDURE))
        return pass_to(u, j, own->on_user);
    /* An exported procedure that has no thunk takes its data segment from AX. */
    const uint16_t stack = u->call->registers->ss;
    const uint16_t data = block_find(u->k, w->instance);
    const bool is_data = data != 0 && entry_of(u->k, data)->kind == EMU16_SEGMENT_PROGRAM;
    call_guest(u, procedure, is_data ? data : stack, stack,
               WORDS(w->handle, j->message, j->wparam, HALVES(j->lparam)));
    return forward(u);
}

static void set_procedure(job *j, emu16_far procedure)
{
    j->local[0] = emu16_offset_of(procedure);
    j->local[1] = emu16_segment_of(procedure);
}

void queue_procedure(user *u, emu16_far procedure, const job *message)
{
    set_procedure(queue_job(u, call_procedure, message->window, message->message, message->wparam,
                            message->lparam),
                  procedure);
}

static ROUTINE(deliver)
{
    if (w == NULL)
        return 0;
    if (j->step == 0 && hook_is_set(u, WH_CALLWNDPROC)) {
        const uint16_t call[] = {(uint16_t)j->lparam, (uint16_t)(j->lparam >> 16), j->wparam,
                                 j->message, w->handle};
        hook_queue(u, WH_CALLWNDPROC, 0, true, scratch_push(u, call, sizeof call));
        return resume_at(u, 1);
    }
    set_procedure(j, w->procedure);
    return call_procedure(u, j, w);
}

void send_message(user *u, uint16_t to, uint16_t message, uint16_t wparam, uint32_t lparam)
{
    queue_job(u, deliver, to, message, wparam, lparam);
}

void notify_parent(user *u, const window *control, uint16_t code)
{
    send_message(u, control->parent, WM_COMMAND, control->menu, make_long(control->handle, code));
}

ROUTINE(message_broadcast)
{
    if (j->step != 0 && j->message == WM_QUERYENDSESSION && (uint16_t)u->answer == 0)
        return false;
    if (j->step == 0) {
        EACH_CHILD (top, u, &u->s->desktop) {
            BLOB_APPEND(u, &j->held, top->handle);
        }
    }
    const window *next = window_next_listed(u, j);
    if (next == NULL)
        return true;
    send_message(u, next->handle, j->message, j->wparam, j->lparam);
    return resume_at(u, 1);
}

static ROUTINE(send)
{
    if (WORD_ARGUMENT(0) == HWND_BROADCAST)
        return pass_to(u, j, message_broadcast);
    if (window_given(u, WORD_ARGUMENT(0)) == NULL)
        return 0;
    send_message(u, WORD_ARGUMENT(0), j->message, j->wparam, j->lparam);
    return forward(u);
}

static ROUTINE(call_window_procedure)
{
    if (ARGUMENT(0) == 0)
        return 0;
    if (window_of(u, WORD_ARGUMENT(1)) != NULL)
        queue_procedure(u, ARGUMENT(0),
                        &(job){.window = WORD_ARGUMENT(1),
                               .message = WORD_ARGUMENT(2),
                               .wparam = WORD_ARGUMENT(3),
                               .lparam = ARGUMENT(4)});
    else
        CALL_GUEST(u, ARGUMENT(0), WORD_ARGUMENT(1), WORD_ARGUMENT(2), WORD_ARGUMENT(3),
                   HALVES(ARGUMENT(4)));
    return forward(u);
}

ROUTINE(message_dispatch)
{
    enum {
        CALL,
        PAINTED
    };
    if (j->step == PAINTED) {
        /* Windows does not ask for ever when a procedure ignores WM_PAINT. */
        window *painted = window_of(u, j->local[0]);
        if (painted != NULL && !painted->has_begun_painting)
            painted->update = (gdi_rect){0};
        return u->answer;
    }
    const user_message message = message_read(u, j->lparam);
    if (message.message == WM_TIMER && message.lparam != 0) {
        const uint32_t time = call_uptime(u->call);
        CALL_GUEST(u, message.lparam, message.window, WM_TIMER, message.wparam, HALVES(time));
        return forward(u);
    }
    window *to = window_of(u, message.window);
    if (to == NULL)
        return 0;
    queue_procedure(u, to->procedure,
                    &(job){.window = to->handle,
                           .message = message.message,
                           .wparam = message.wparam,
                           .lparam = message.lparam});
    if (message.message != WM_PAINT)
        return forward(u);
    to->has_begun_painting = false;
    j->local[0] = to->handle;
    return resume_at(u, PAINTED);
}

static ROUTINE(dispatch)
{
    j->lparam = ARGUMENT(0);
    return message_dispatch(u, j, w);
}

static ROUTINE(register_name)
{
    return name_find(u, user_text(u, ARGUMENT(0)), true);
}

#define PROCEDURE(name, routine)                                                                   \
    {                                                                                              \
        0, name, "wwwd:d", ON_WINDOW(routine), .traits = IS_HIDDEN | IS_PROCEDURE                  \
    }

/* The first rows are in the order of user_entry. With one task, no message comes from another. */
const service user_sending_services[] = {
    PROCEDURE("ButtonWndProc", button_procedure),
    PROCEDURE("EditWndProc", edit_procedure),
    PROCEDURE("StaticWndProc", static_procedure),
    PROCEDURE("ListBoxWndProc", list_procedure),
    PROCEDURE("ScrollBarWndProc", scroll_bar_procedure),
    PROCEDURE("ComboBoxWndProc", combo_procedure),
    PROCEDURE("MDIClientWndProc", mdi_client_procedure),
    {308, "DefDlgProc", "wwwd:d", ON_WINDOW(dialog_procedure), .traits = IS_PROCEDURE},
    PROCEDURE("DesktopWndProc", default_procedure),
    PROCEDURE("FindDlgWndProc", find_procedure),
    {0, "WaitForInput", "w:-", serve_constant, .traits = IS_HIDDEN},
    {107, "DefWindowProc", "wwwd:d", ON_WINDOW(default_procedure), .traits = IS_PROCEDURE},
    {111, "SendMessage", "wwwd:d", USER_CALL(send)},
    {114, "DispatchMessage", "p:d", USER_CALL(dispatch)},
    {115, "ReplyMessage", "d:-", serve_constant, .value = 0},
    {118, "RegisterWindowMessage", "p:w", USER_CALL(register_name), .traits = ZERO_FAILS},
    {122, "CallWindowProc", "pwwwd:d", USER_CALL(call_window_procedure)},
    {145, "RegisterClipboardFormat", "p:w", USER_CALL(register_name), .traits = ZERO_FAILS},
    {184, "QuerySendMessage", "wwwp:w", serve_constant, .value = false},
    {192, "InSendMessage", ":w", serve_constant, .value = false},
    {0}};

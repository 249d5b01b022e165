/* The message queue. */
#include "os/win16/blocks.h"
#include "os/win16/user/user.h"

#define MOST_POSTED 1024U
#define SPARE_TURNS 4U /* for what is posted in answer to one message */

enum queue_status {
    QS_KEY = 1,
    QS_MOUSEBUTTON = 4,
    QS_POSTMESSAGE = 8,
    QS_TIMER = 0x10,
    QS_PAINT = 0x20
};

typedef struct filter {
    uint16_t window, first, last;
    bool removes;
} filter;

user_message message_read(user *u, emu16_far pointer)
{
    user_message message = {0};
    user_read(u, pointer, &message, offsetof(user_message, time));
    return message;
}

static bool append(user *u, blob *queue, user_message message)
{
    message.time = call_uptime(u->call);
    message.cursor = u->s->cursor;
    return BLOB_APPEND(u, queue, message);
}

bool message_post(user *u, uint16_t to, uint16_t message, uint16_t wparam, uint32_t lparam)
{
    return BLOB_COUNT(u->s->posted, user_message) < MOST_POSTED &&
           append(u, &u->s->posted, (user_message){to, message, wparam, .lparam = lparam});
}

void input_add(user *u, uint16_t to, uint16_t message, uint16_t wparam, uint32_t lparam)
{
    append(u, &u->s->input, (user_message){to, message, wparam, .lparam = lparam});
}

static void forget_in(user *u, blob *queue, uint16_t handle)
{
    for (uint32_t i = BLOB_COUNT(*queue, user_message); i-- > 0;) {
        user_message *message = (user_message *)blob_data(u, *queue) + i;
        if (message->window == handle)
            BLOB_REMOVE(u, queue, message);
    }
}

void messages_forget(user *u, uint16_t handle)
{
    forget_in(u, &u->s->posted, handle);
    forget_in(u, &u->s->input, handle);
}

static bool lets_through(const filter *f, uint16_t message)
{
    return (f->first == 0 && f->last == 0) || (message >= f->first && message <= f->last);
}

static bool take_from(user *u, blob *queue, const filter *f, user_message *found)
{
    if (queue->size == 0)
        return false;
    BLOB_EACH (user_message, message, u, *queue) {
        *found = *message;
        if (queue == &u->s->input && is_key_message(found->message))
            found->window = u->s->focus != 0 ? u->s->focus : u->s->active;
        if (lets_through(f, found->message) &&
            (f->window == 0 || window_is_within(u, found->window, f->window)))
            return !f->removes || BLOB_REMOVE(u, queue, message);
    }
    return false;
}

/* The state of the keys follows the input that the program has read. */
static void note_input(user *u, const user_message *input)
{
    const uint16_t message = input->message;
    uint8_t *key = &u->s->keys[is_key_message(message) ? (uint8_t)input->wparam : VK_LBUTTON];
    if (message == WM_KEYDOWN || message == WM_SYSKEYDOWN || message == WM_LBUTTONDOWN)
        *key = (*key ^ KEY_IS_TOGGLED) | KEY_IS_DOWN;
    else if (message == WM_KEYUP || message == WM_SYSKEYUP || message == WM_LBUTTONUP)
        *key &= KEY_IS_TOGGLED;
}

typedef enum source {
    FROM_NOWHERE,
    FROM_PROGRAM,
    FROM_USER
} source;

static bool find_paint_or_timer(user *u, const filter *f, user_message *found)
{
    const window *unpainted = lets_through(f, WM_PAINT) ? window_to_paint(u, f->window) : NULL;
    *found = (user_message){.window = unpainted != NULL ? unpainted->handle : 0,
                            .message = WM_PAINT,
                            .cursor = u->s->cursor};
    if (unpainted == NULL &&
        !(lets_through(f, WM_TIMER) && timers_take(u, f->window, f->removes, found)))
        return false;
    found->time = call_uptime(u->call);
    return true;
}

static source find_unposted(user *u, const filter *f, user_message *found)
{
    user_state *s = u->s;
    if (s->has_quit) {
        *found = (user_message){.message = WM_QUIT, .wparam = s->exit_code};
        s->has_quit = !f->removes;
        return FROM_PROGRAM;
    }
    if (take_from(u, &s->input, f, found)) {
        if (f->removes)
            note_input(u, found);
        return FROM_USER;
    }
    return find_paint_or_timer(u, f, found) ? FROM_PROGRAM : FROM_NOWHERE;
}

/*
 * Posted messages come first, so a program that always has one would never get another kind. Those
 * then take turns with them. What a key has led to, such as its WM_CHAR, precedes the next key.
 */
static source find_in_flood(user *u, const filter *f, user_message *found)
{
    struct idle_state *idle = &u->s->idle;
    idle->is_flooded = u->s->posted.size != 0;
    if (idle->posted_turns != 0) {
        idle->posted_turns -= f->removes;
        return FROM_NOWHERE;
    }
    const source from = find_unposted(u, f, found);
    if (from != FROM_NOWHERE && f->removes)
        idle->posted_turns = (uint16_t)(BLOB_COUNT(u->s->posted, user_message) + SPARE_TURNS);
    /* The script's next line waits until all of this one's input has been read. */
    if (from == FROM_USER && f->removes)
        idle->looks = 0;
    return from;
}

static source find_message(user *u, const filter *f, user_message *found)
{
    const source from = u->s->idle.is_flooded ? find_in_flood(u, f, found) : FROM_NOWHERE;
    if (from != FROM_NOWHERE)
        return from;
    return take_from(u, &u->s->posted, f, found) ? FROM_PROGRAM : find_unposted(u, f, found);
}

bool message_take_own(user *u, user_message *found)
{
    const filter all = {.removes = true};
    /* Posted ones come last in a flood, as it would keep the timers out. */
    return (u->s->idle.is_flooded && find_paint_or_timer(u, &all, found)) ||
           take_from(u, &u->s->posted, &all, found) || find_paint_or_timer(u, &all, found);
}

static bool offer_to_hook(user *u, const user_message *input)
{
    if (is_key_message(input->message))
        return hook_queue(u, WH_KEYBOARD, 0, input->wparam, input->lparam);
    if (input->message < WM_MOUSEMOVE || !hook_is_set(u, WH_MOUSE))
        return false;
    /* MOUSEHOOKSTRUCT */
    const uint32_t event[] = {point_packed(input->cursor), make_long(input->window, HTCLIENT), 0};
    return hook_queue(u, WH_MOUSE, 0, input->message, scratch_push(u, event, sizeof event));
}

/* The job's wparam has the PM_ flags, and its locals are the filter. */
static ROUTINE(take)
{
    enum {
        START,
        AFTER_IDLING,
        HOOKED
    };
    const filter f = {j->local[0], j->local[1], j->local[2], j->wparam & PM_REMOVE};
    if (j->step == HOOKED)
        return (uint16_t)u->answer == 0;
    user_message found;
    /* A program that keeps itself busy with messages must still get its input. */
    const bool is_overdue = j->step == START && idle_note_look(u);
    const source from = is_overdue ? FROM_NOWHERE : find_message(u, &f, &found);
    if (from == FROM_NOWHERE) {
        if (j->step != START || !(is_overdue || (j->wparam & PM_WAIT) || idle_note_poll(u)))
            return false;
        queue_job(u, idle_step, 0, 0, lets_through(&f, WM_TIMER) ? f.window : NO_TIMERS, 0);
        return resume_at(u, AFTER_IDLING);
    }
    u->s->latest = found;
    user_write(u, j->lparam, &found, sizeof found);
    hook_queue(u, WH_GETMESSAGE, 0, f.removes, j->lparam);
    return from == FROM_USER && f.removes && offer_to_hook(u, &found) ? resume_at(u, HOOKED) : true;
}

void message_take(user *u, emu16_far to, uint16_t flags)
{
    queue_job(u, take, 0, 0, flags, to);
}

static void take_as_asked(user *u, uint16_t flags)
{
    /* Here other tasks would run, and could rearrange the global heap. */
    blocks_stir(u->k, 0, 0);
    job *taking = queue_job(u, take, 0, 0, flags, ARGUMENT(0));
    for (unsigned i = 0; i < 3; i++)
        taking->local[i] = WORD_ARGUMENT(i + 1);
}

static ROUTINE(get_message)
{
    if (j->step != 0 && u->answer)
        return u->s->latest.message != WM_QUIT;
    take_as_asked(u, PM_REMOVE | PM_WAIT);
    return resume_at(u, 1);
}

static ROUTINE(peek_message)
{
    take_as_asked(u, WORD_ARGUMENT(4) & PM_REMOVE);
    return forward(u);
}

static ROUTINE(wait_message)
{
    if (j->step == 0)
        scratch_push(u, &(user_message){0}, sizeof(user_message));
    else if (u->answer)
        return 0;
    message_take(u, scratch_of(u, j), PM_WAIT);
    return resume_at(u, 1);
}

static ROUTINE(post)
{
    const uint16_t to = WORD_ARGUMENT(0);
    if (to != HWND_BROADCAST)
        return (to == 0 || window_given(u, to) != NULL) &&
               message_post(u, to, j->message, j->wparam, j->lparam);
    EACH_CHILD (top, u, &u->s->desktop) {
        message_post(u, top->handle, j->message, j->wparam, j->lparam);
    }
    return true;
}

static ROUTINE(post_to_task)
{
    return WORD_ARGUMENT(0) == state_of(u->k)->current.handle &&
           message_post(u, 0, j->message, j->wparam, j->lparam);
}

static ROUTINE(post_quit)
{
    u->s->has_quit = true;
    u->s->exit_code = WORD_ARGUMENT(0);
    return 0;
}

static ROUTINE(get_position)
{
    return point_packed(u->s->latest.cursor);
}

static ROUTINE(get_time)
{
    return u->s->latest.time;
}

static ROUTINE(get_input_state)
{
    return u->s->input.size != 0;
}

static ROUTINE(get_status)
{
    const unsigned status = (u->s->input.size != 0 ? QS_KEY | QS_MOUSEBUTTON : 0) |
                            (u->s->posted.size != 0 ? QS_POSTMESSAGE : 0) |
                            (timers_next(u, 0) <= cpu_clock(u->k->cpu) ? QS_TIMER : 0) |
                            (window_to_paint(u, 0) != NULL ? QS_PAINT : 0);
    return make_long(status & ARGUMENT(0), status & ARGUMENT(0));
}

const service user_queue_services[] = {
    {6, "PostQuitMessage", "w:-", USER_CALL(post_quit)},
    {108, "GetMessage", "pwww:w", USER_CALL(get_message)},
    {109, "PeekMessage", "pwwww:w", USER_CALL(peek_message)},
    {110, "PostMessage", "wwwd:w", USER_CALL(post), .traits = ZERO_FAILS},
    {112, "WaitMessage", ":-", USER_CALL(wait_message)},
    {116, "PostAppMessage", "wwwd:w", USER_CALL(post_to_task), .traits = ZERO_FAILS},
    {119, "GetMessagePos", ":d", USER_CALL(get_position)},
    {120, "GetMessageTime", ":d", USER_CALL(get_time)},
    {266, "SetMessageQueue", "w:w", serve_constant, .value = true},
    {288, "GetMessageExtraInfo", ":d", serve_constant, .value = 0},
    {334, "GetQueueStatus", "w:d", USER_CALL(get_status)},
    {335, "GetInputState", ":w", USER_CALL(get_input_state)},
    {0}};

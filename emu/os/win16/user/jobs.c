#include "os/win16/callbacks.h"
#include "os/win16/user/user.h"

enum fate {
    FATE_RUNS,
    FATE_RETURNS, /* its `lparam` */
    FATE_FORWARDS
};

typedef struct job_stack {
    uint32_t count;
    job jobs[(MAX_FRAME_SIZE - sizeof(uint32_t)) / sizeof(job)];
} job_stack;

static job_stack *stack_of(const user *u)
{
    return (job_stack *)u->call->frame;
}

job *queue_job(user *u, user_routine *routine, uint16_t about, uint16_t message, uint16_t wparam,
               uint32_t lparam)
{
    job_stack *stack = stack_of(u);
    job *added = &u->spare_job;
    if (stack->count < COUNT_OF(stack->jobs))
        added = &stack->jobs[stack->count++];
    else
        USER_FAIL(u, EMU16_UNSUPPORTED, "%s has met windows that are nested too deeply",
                  u->call->service->name);
    *added = (job){.routine = (int32_t)((intptr_t)routine - (intptr_t)user_serve),
                   .window = about,
                   .message = message,
                   .wparam = wparam,
                   .lparam = lparam};
    return added;
}

uint32_t forward(user *u)
{
    u->running->fate = FATE_FORWARDS;
    return 0;
}

uint32_t resume_at(user *u, unsigned step)
{
    u->running->fate = FATE_RUNS;
    u->running->step = (uint8_t)step;
    return 0;
}

uint32_t pass_to(user *u, const job *j, user_routine *routine)
{
    queue_job(u, routine, j->window, j->message, j->wparam, j->lparam);
    return forward(u);
}

void call_guest(user *u, emu16_far function, uint16_t ax, uint16_t ds, const uint16_t *words,
                size_t count)
{
    u->guest = (guest_call){.is_wanted = true, .function = function, .ax = ax, .ds = ds};
    for (; u->guest.count < count; u->guest.count++)
        u->guest.words[u->guest.count] = words[u->guest.count];
}

void jobs_pause(user *u)
{
    CALL_GUEST(u, u->entries[ENTRY_IDLE], 0);
}

emu16_far scratch_of(const user *u, const job *j)
{
    return emu16_make_far(u->call->registers->ss, j->scratch);
}

emu16_far scratch_push(user *u, const void *data, size_t size)
{
    const uint16_t room = (uint16_t)((size + 1) & ~1U);
    u->call->registers->sp -= room;
    u->running->scratch = u->call->registers->sp;
    u->running->scratch_size += room;
    user_write(u, scratch_of(u, u->running), data, size);
    return scratch_of(u, u->running);
}

emu16_far scratch_string(user *u, const char *text)
{
    return scratch_push(u, text, strlen(text) + 1);
}

static void pop(user *u)
{
    job *j = &stack_of(u)->jobs[--stack_of(u)->count];
    u->call->registers->sp += j->scratch_size;
    if (j->held.at != 0)
        blob_free(u, &j->held);
}

static void run(user *u, job *j, window *w)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): queue_job made the number from a function. */
    user_routine *routine = (user_routine *)((intptr_t)user_serve + j->routine);
    u->running = j;
    j->fate = FATE_RETURNS;
    const uint32_t result = routine(u, j, w);
    if (j->fate == FATE_RETURNS)
        j->lparam = result;
    /* The first job queued must be on top. */
    for (job *low = j + 1, *high = &stack_of(u)->jobs[stack_of(u)->count - 1]; low < high;) {
        const job lower = *low;
        *low++ = *high;
        *high-- = lower;
    }
}

static void enter_guest(user *u)
{
    kernel_call *call = u->call;
    call->frame_size = offsetof(job_stack, jobs) + stack_of(u)->count * sizeof(job);
    call_back(call, u->guest.function, u->guest.words, u->guest.count);
    if (call->is_diverted) {
        call->registers->ax = u->guest.ax;
        call->registers->ds = call->registers->es = u->guest.ds;
        call_ok(call, u->stop);
    }
}

/* Runs jobs until none is left, or one needs the guest. */
static void work(user *u)
{
    job_stack *stack = stack_of(u);
    while (stack->count != 0 && u->call->status == EMU16_OK && !u->guest.is_wanted) {
        job *j = &stack->jobs[stack->count - 1];
        window *w = j->fate == FATE_RUNS ? window_of(u, j->window) : NULL;
        if (j->fate == FATE_RUNS && (w != NULL || j->window == 0)) {
            run(u, j, w);
            continue;
        }
        if (j->fate != FATE_FORWARDS)
            u->answer = j->fate == FATE_RETURNS ? j->lparam : 0;
        pop(u);
    }
}

static uint32_t serve(kernel_call *call, bool is_on_window)
{
    user *u = user_enter(call);
    job_stack *stack = stack_of(u);
    u->answer = call->answer;
    u->guest.is_wanted = false;
    u->stop = EMU16_OK;
    if (!call->is_resumed) {
        /* A procedure that has just destroyed its window often passes the message on. */
        const bool is_lenient = call->service->traits & IS_PROCEDURE;
        if (is_on_window && (is_lenient ? window_of : window_given)(u, WORD_ARGUMENT(0)) == NULL)
            return 0;
        stack->count = 0;
        queue_job(u, call->service->on_user, is_on_window ? WORD_ARGUMENT(0) : 0, WORD_ARGUMENT(1),
                  WORD_ARGUMENT(2), ARGUMENT(3));
    }
    work(u);
    if (u->guest.is_wanted && call->status == EMU16_OK)
        enter_guest(u);
    else
        call_ok(call, u->stop);
    /* A call that has failed leaves the guest's stack as it found it. */
    while (!call->is_diverted && stack->count != 0)
        pop(u);
    return u->answer;
}

uint32_t user_serve(kernel_call *call)
{
    return serve(call, false);
}

uint32_t user_serve_window(kernel_call *call)
{
    return serve(call, true);
}

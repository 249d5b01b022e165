/* Timers. They follow the emulated clock, and like Windows' they fire on its ticks. */

#include "os/win16/user/user.h"

typedef struct timer {
    uint64_t due, period;
    emu16_far function;
    uint16_t window, id;
} timer;

static timer timer_named(const user *u, uint16_t handle)
{
    timer t;
    memcpy(&t, object_data(u->k, handle), sizeof t);
    return t;
}

static uint16_t earliest(user *u, uint16_t within)
{
    uint16_t found = 0;
    EACH_OBJECT (handle, u, TIMER) {
        const timer t = timer_named(u, handle);
        if ((within == 0 || window_is_within(u, t.window, within)) &&
            (found == 0 || t.due < timer_named(u, found).due))
            found = handle;
    }
    return found;
}

uint64_t timers_next(user *u, uint16_t within)
{
    const uint16_t handle = earliest(u, within);
    return handle != 0 ? timer_named(u, handle).due : UINT64_MAX;
}

bool timers_take(user *u, uint16_t within, bool removes, user_message *message)
{
    const uint16_t handle = earliest(u, within);
    const uint64_t now = cpu_clock(u->k->cpu);
    if (handle == 0 || timer_named(u, handle).due > now)
        return false;
    timer t = timer_named(u, handle);
    *message = (user_message){t.window, WM_TIMER, t.id, t.function, .cursor = u->s->cursor};
    /* Ticks that the program was too busy for are lost. */
    if (removes)
        t.due += ((now - t.due) / t.period + 1) * t.period;
    memcpy(object_edit(u->k, handle), &t, sizeof t);
    return true;
}

void timers_forget(user *u, uint16_t handle)
{
    for (uint16_t found; (found = earliest(u, handle)) != 0;)
        object_destroy(u->k, found);
}

static uint16_t find_timer(user *u)
{
    EACH_OBJECT (handle, u, TIMER) {
        const timer t = timer_named(u, handle);
        if (t.window == WORD_ARGUMENT(0) && t.id == WORD_ARGUMENT(1))
            return handle;
    }
    return 0;
}

static ROUTINE(set_timer)
{
    const uint16_t owner = WORD_ARGUMENT(0);
    if (owner != 0 && window_given(u, owner) == NULL)
        return 0;
    uint16_t handle = find_timer(u);
    if (handle == 0 && (handle = object_create(u->call, EMU16_OBJECT_TIMER, sizeof(timer))) == 0)
        return 0;
    const uint64_t ticks = larger(
        (uint32_t)((WORD_ARGUMENT(2) * 1000U + TICK_MICROSECONDS - 1000) / TICK_MICROSECONDS), 1);
    const uint64_t period = ticks * MACHINE_TICK_INSTRUCTIONS;
    const timer t = {cpu_clock(u->k->cpu) + period, period, ARGUMENT(3), owner,
                     owner != 0 ? WORD_ARGUMENT(1) : handle};
    memcpy(object_edit(u->k, handle), &t, sizeof t);
    object_hold(u->k, handle, owner);
    return larger(t.id, 1);
}

static ROUTINE(kill_timer)
{
    const uint16_t handle = find_timer(u);
    object_discard(u, handle, KIND(TIMER));
    return handle != 0;
}

const service user_timer_services[] = {
    {10, "SetTimer", "wwwp:w", USER_CALL(set_timer), .traits = ZERO_FAILS},
    {12, "KillTimer", "ww:w", USER_CALL(kill_timer), .traits = ZERO_FAILS},
    {14, "GetTimerResolution", ":d", serve_constant, .value = 1000},
    {0}};

/*
 * Starting a run over, with its effects on the host answered from the journal. Where the user would
 * notice that, a forecast shows beforehand what it would come to.
 */
#include <stdlib.h>
#include <string.h>

#include "machine/internal.h"

bool machine_holds(const emu16 *m, const void *context)
{
    for (size_t i = 0; i < m->attachments.count; i++) {
        if (m->attachments.items[i].object == context)
            return true;
    }
    return false;
}

/* An observer that listens for restores can begin again, if this is the first run that it hears. */
static bool would_mislead(const emu16 *m, const emu16_observer *observer)
{
    const bool listens = observer->code != NULL || observer->access != NULL ||
                         observer->transfer != NULL || observer->service != NULL ||
                         observer->block != NULL || observer->request != NULL;
    return listens && !machine_holds(m, observer->context) &&
           (observer->restored == NULL || m->restart.has_run_while_observed);
}

/* These may change what the program does. */
static bool has_steering_hooks(const emu16 *m)
{
    bool has_any = m->gate != NULL;
    for (size_t i = 0; i < m->interceptors.count; i++)
        has_any |= !m->interceptors.items[i].is_removed &&
                   !machine_holds(m, m->interceptors.items[i].interceptor.context);
    for (size_t i = 0; i < m->observers.count; i++)
        has_any |= m->observers.items[i]->request != NULL &&
                   !machine_holds(m, m->observers.items[i]->context);
    return has_any;
}

/* The user's own hooks keep state that no restore takes back. */
static bool has_users_hooks(const emu16 *m)
{
    bool has_any = has_steering_hooks(m) || m->breakpoints.count != 0 || m->callbacks.count != 0;
    for (size_t i = 0; i < COUNT_OF(m->interrupts); i++)
        has_any |= m->interrupts[i].handler != NULL;
    for (size_t i = 0; i < m->observers.count; i++)
        has_any |= would_mislead(m, m->observers.items[i]);
    return has_any;
}

bool machine_may_buffer(const emu16 *m)
{
    return m->is_in_run && m->handler_count == 0 && !has_users_hooks(m);
}

void machine_set_restarter(emu16 *m, machine_restarter restarter)
{
    m->restart.tool = restarter;
}

void machine_forgo_restart(emu16 *m)
{
    emu16_free_snapshot(m->restart.start);
    m->restart.start = NULL;
}

static void prepare(emu16 *m)
{
    m->restart.tool.prepare(m->restart.tool.context);
    m->restart.start = emu16_take_snapshot(m);
}

void restart_begin_run(emu16 *m, run_kind kind)
{
    restart_state *restart = &m->restart;
    if (restart->tool.prepare == NULL || kind == RUN_FORECAST)
        return;
    const bool is_live = m->effects == MACHINE_EFFECTS_LIVE;
    if (kind != RUN_SLICE && is_live) {
        machine_forgo_restart(m);
        restart->is_repeating = false;
        /* The tool is asked first, since it usually declines and the search is slow. */
        if (kind == RUN_WHOLE && restart->tool.may_restart(restart->tool.context) &&
            !has_users_hooks(m))
            prepare(m);
    }
    restart->keeps_journal = is_live && (restart->start != NULL || restart->is_repeating);
    restart->looks_ahead = !restart->keeps_journal;
    if (restart->keeps_journal)
        m->effects = MACHINE_EFFECTS_JOURNAL;
}

void restart_end_run(emu16 *m)
{
    if (m->restart.keeps_journal)
        m->effects = MACHINE_EFFECTS_LIVE;
    m->restart.keeps_journal = false;
    m->restart.has_run_while_observed = true;
}

void restart_hand_over(emu16 *m)
{
    if (m->restart.tool.handing_over != NULL && !m->restart.is_forecasting)
        m->restart.tool.handing_over(m->restart.tool.context);
}

bool machine_can_restart(const emu16 *m)
{
    return (m->restart.keeps_journal || m->restart.is_forecasting) && m->restart.start != NULL;
}

void machine_restart(emu16 *m)
{
    m->restart.is_due = true;
}

bool machine_is_restarting(const emu16 *m)
{
    return m->restart.is_due;
}

bool machine_must_repeat(const emu16 *m)
{
    return m->restart.is_repeating && machine_can_restart(m);
}

emu16_status machine_stray(emu16 *m)
{
    m->restart.is_due = m->restart.has_strayed = true;
    return machine_fail(m, EMU16_UNSUPPORTED, "the run has not repeated itself");
}

void restart_now(emu16 *m)
{
    restart_state *restart = &m->restart;
    (void)emu16_restore(m, restart->start);
    restart->tool.restarted(restart->tool.context, restart->has_strayed);
    if (restart->has_strayed)
        machine_forgo_restart(m);
    restart->is_repeating = true;
    restart->is_due = restart->has_strayed = false;
}

/* ---- Forecasts ---- */

bool machine_is_forecasting(const emu16 *m)
{
    return m->restart.is_forecasting;
}

bool machine_forbids_input(const emu16 *m)
{
    return m->restart.forbids_input;
}

bool restart_mutes(const emu16 *m, const void *context)
{
    return m->restart.is_forecasting && !machine_holds(m, context);
}

static void run_and_go_back(emu16 *m, uint64_t limit, bool is_steered,
                            void (*ended)(void *context, bool is_certain))
{
    prepare(m);
    if (m->restart.start == NULL)
        return;
    const emu16_status status = run_forecast(m, limit);
    ended(m->restart.tool.context, !is_steered && status != EMU16_OUT_OF_BUDGET &&
                                       status != EMU16_UNSUPPORTED && !m->restart.was_stopped);
    (void)emu16_restore(m, m->restart.start);
    machine_forgo_restart(m);
    if (m->restart.was_stopped)
        emu16_stop(m);
}

void machine_forecast(emu16 *m, uint64_t limit, void (*ended)(void *context, bool is_certain))
{
    emu16 *before = malloc(sizeof *before);
    if (before == NULL)
        return;
    memcpy(before, m, sizeof *before);
    const bool is_steered = has_steering_hooks(m);
    m->observers.items = NULL;
    m->observers.count = m->observers.capacity = 0;
    bool has_room = true;
    for (size_t i = 0; i < before->observers.count; i++) {
        if (machine_holds(m, before->observers.items[i]->context))
            has_room &= ARRAY_PUSH(&m->observers, before->observers.items[i]);
    }
    m->restart = (restart_state){.tool = before->restart.tool,
                                 .is_forecasting = true,
                                 .forbids_input = m->effects != MACHINE_EFFECTS_TRIAL};
    m->effects = MACHINE_EFFECTS_TRIAL;
    m->gate = NULL;
    m->breakpoints.count = 0;
    m->destinations = (destinations){0};
    if (has_room && observers_update_hooks(m) == EMU16_OK)
        run_and_go_back(m, limit, is_steered, ended);

    free((void *)m->observers.items);
    m->observers = before->observers;
    m->restart = before->restart;
    m->effects = before->effects;
    m->gate = before->gate;
    m->breakpoints.count = before->breakpoints.count;
    m->destinations = before->destinations;
    m->error = before->error;
    m->is_paused = false;
    m->is_in_run = true;
    (void)observers_update_hooks(m);
    free(before);
}

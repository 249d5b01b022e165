/* Starting a run over, with its effects on the host answered from the journal. */
#include "machine/internal.h"

static bool is_a_tools(const emu16 *m, const void *context)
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
    return listens && !is_a_tools(m, observer->context) &&
           (observer->restored == NULL || m->restart.has_run_while_observed);
}

/* The user's own hooks keep state that no restore takes back. */
static bool has_users_hooks(const emu16 *m)
{
    bool has_any = m->gate != NULL || m->breakpoints.count != 0 || m->callbacks.count != 0;
    for (size_t i = 0; i < COUNT_OF(m->interrupts); i++)
        has_any |= m->interrupts[i].handler != NULL;
    for (size_t i = 0; i < m->interceptors.count; i++)
        has_any |= !m->interceptors.items[i].is_removed &&
                   !is_a_tools(m, m->interceptors.items[i].interceptor.context);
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

void restart_begin_run(emu16 *m, run_kind kind)
{
    restart_state *restart = &m->restart;
    if (restart->tool.prepare == NULL || m->effects != MACHINE_EFFECTS_LIVE)
        return;
    if (kind != RUN_SLICE) {
        machine_forgo_restart(m);
        restart->is_repeating = false;
        /* The tool is asked first, since it usually declines and the search is slow. */
        if (kind == RUN_WHOLE && restart->tool.prepare(restart->tool.context) &&
            !has_users_hooks(m))
            restart->start = emu16_take_snapshot(m);
    }
    restart->keeps_journal = restart->start != NULL || restart->is_repeating;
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

bool machine_can_restart(const emu16 *m)
{
    return m->restart.keeps_journal && m->restart.start != NULL;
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

/* Passing what happens on to the observers. */
#include <string.h>

#include "base/error.h"
#include "machine/internal.h"

static void on_code(void *context, const emu16_code_run *run)
{
    const emu16 *m = context;
    NOTIFY(m, code, observer->context, run)
}

static void on_access(void *context, const emu16_access *access)
{
    const emu16 *m = context;
    NOTIFY(m, access, observer->context, access)
}

void observers_ignore_access(void *context, const emu16_access *access)
{
    (void)context;
    (void)access;
}

void observers_keep_access_hook(emu16 *m, bool keeps)
{
    if (keeps == m->has_spare_access_hook)
        return;
    m->has_spare_access_hook = keeps;
    (void)observers_update_hooks(m);
}

/* The checker alone has dozens of observers, and most events concern few of them. */
static void index_observers(emu16 *m)
{
    memset(m->observers_with, 0, sizeof m->observers_with);
    for (size_t i = 0; i < m->observers.count && i < 64; i++) {
        uintptr_t members[COUNT_OF(m->observers_with)];
        memcpy(members, m->observers.items[i], sizeof members);
        for (size_t place = 0; place < COUNT_OF(members); place++)
            m->observers_with[place] |= (uint64_t)(members[place] != 0) << i;
    }
    m->serving = SERVING_UNKNOWN;
}

/* Findings come from within a run in any case, and the other two from outside one. */
static bool stays_out_of_services(const emu16_observer *observer)
{
    const emu16_observer harmless = {.finding = observer->finding,
                                     .paused = observer->paused,
                                     .restored = observer->restored,
                                     .context = observer->context};
    return memcmp(observer, &harmless, sizeof harmless) == 0;
}

bool observers_allow_serving(emu16 *m)
{
    if (m->serving != SERVING_UNKNOWN)
        return m->serving == SERVING_IN_RUN;
    bool is_allowed = true;
    for (size_t i = 0; i < m->observers.count; i++) {
        const emu16_observer *observer = m->observers.items[i];
        is_allowed &= stays_out_of_services(observer) ||
                      (observer->yielded == NULL && machine_holds(m, observer->context));
    }
    m->serving = is_allowed ? SERVING_IN_RUN : SERVING_BETWEEN_RUNS;
    return is_allowed;
}

emu16_status observers_update_hooks(emu16 *m)
{
    index_observers(m);
    cpu_hooks hooks = {.context = m};
    if (m->tracked_calls != 0)
        call_record_add_hooks(m, &hooks);
    if (m->scout != NULL)
        hooks.flow = scout_on_flow;
    for (size_t i = 0; i < m->observers.count; i++) {
        const emu16_observer *observer = m->observers.items[i];
        /* Runs and accesses are so many that a lone watcher is called directly. */
        if (observer->code != NULL) {
            hooks.code_context = hooks.code == NULL ? observer->context : m;
            hooks.code = hooks.code == NULL ? observer->code : on_code;
        }
        if (observer->access == NULL)
            continue;
        const bool is_first = hooks.access == NULL;
        hooks.access = is_first ? observer->access : on_access;
        hooks.access_context = is_first ? observer->context : m;
    }
    if (hooks.access == NULL && m->has_spare_access_hook)
        hooks.access = observers_ignore_access;
    m->hooks = hooks;

    if (!cpu_set_hooks(m->cpu, &hooks))
        return machine_fail(m, EMU16_HOST_ERROR, "Unicorn refused a memory hook");
    return EMU16_OK;
}

emu16_status machine_observe(emu16 *m, const emu16_observer *observer)
{
    m->restart.has_run_while_observed = false;
    return ARRAY_PUSH(&m->observers, observer) ? observers_update_hooks(m)
                                               : error_no_memory(&m->error);
}

void emu16_remove_observer(emu16 *m, const emu16_observer *observer)
{
    size_t kept = 0;
    for (size_t i = 0; i < m->observers.count; i++) {
        if (m->observers.items[i] != observer)
            m->observers.items[kept++] = m->observers.items[i];
    }
    m->observers.count = kept;
    (void)observers_update_hooks(m);
}

void machine_note_symbols(emu16 *m)
{
    NOTIFY(m, symbols_changed, observer->context)
}

void machine_note_move(emu16 *m, emu16_address from, emu16_address to, uint32_t size)
{
    NOTIFY(m, moved, observer->context, from, to, size)
}

void machine_note_task(emu16 *m, const emu16_task *task)
{
    NOTIFY(m, task_started, observer->context, task)
}

void machine_note_exit(emu16 *m, uint16_t owner)
{
    NOTIFY(m, exiting, observer->context, owner)
    if (m->exited != NULL)
        m->exited(m->tracker_context, owner, false);
}

void machine_note_resident(emu16 *m, uint16_t owner)
{
    if (m->exited != NULL)
        m->exited(m->tracker_context, owner, true);
}

void machine_note_handle(emu16 *m, const emu16_handle_event *event)
{
    NOTIFY(m, handle, observer->context, event)
}

void machine_note_object(emu16 *m, const emu16_object_event *event)
{
    NOTIFY(m, object, observer->context, event)
}

void machine_note_finding(emu16 *m, const struct emu16_finding *finding)
{
    machine_flush(m);
    NOTIFY(m, finding, observer->context, finding)
}

void machine_note_operation(emu16 *m, const struct emu16_operation *operation)
{
    NOTIFY(m, operation, observer->context, operation)
}

bool machine_wants_operations(const emu16 *m)
{
    bool is_wanted = false;
    for (size_t i = 0; i < m->observers.count; i++)
        is_wanted |= m->observers.items[i]->operation != NULL;
    return is_wanted;
}

void machine_track_blocks(emu16 *m, machine_block_tracker *tracker, machine_exit_tracker *exited,
                          void *context)
{
    m->exited = exited;
    m->tracker = tracker;
    m->tracker_context = context;
}

void machine_note_block(emu16 *m, emu16_block_event *event)
{
    if (m->tracker != NULL)
        m->tracker(m->tracker_context, event);
    else
        machine_publish_block(m, event);
}

void machine_publish_block(emu16 *m, const emu16_block_event *event)
{
    NOTIFY(m, block, observer->context, event)
}

void emu16_set_memory_gate(emu16 *m, emu16_memory_gate *gate, void *context)
{
    m->gate = gate;
    m->gate_context = context;
}

bool machine_grants(emu16 *m, const char *service, uint32_t bytes)
{
    bool is_granted = true;
    for (size_t i = 0; is_granted && (i = next_observer(m, offsetof(emu16_observer, request), i)) <
                                         m->observers.count;
         i++) {
        const emu16_observer *observer = m->observers.items[i];
        is_granted =
            observer->request == NULL || observer->request(observer->context, service, bytes);
    }
    return is_granted && (m->gate == NULL || m->gate(m->gate_context, service, bytes));
}

bool machine_grants_object(emu16 *m, const char *service, uint32_t bytes)
{
    m->is_object_request = true;
    const bool is_granted = machine_grants(m, service, bytes);
    m->is_object_request = false;
    return is_granted;
}

bool machine_is_object_request(const emu16 *m)
{
    return m->is_object_request;
}

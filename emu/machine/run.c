/* The run loop: it passes each of the CPU's events to whoever deals with it. */
#include <inttypes.h>

#include "base/error.h"
#include "machine/internal.h"

typedef struct run {
    run_kind kind;
    uint64_t deadline;
    bool deadline_is_goal;
    bool is_followed;   /* by another slice, so its end needs no message */
    emu16_address goal; /* with `has_goal` */
    bool has_goal;
    bool is_over; /* with EMU16_OK */
    emu16 *m;
    emu16_status served; /* how the latest service inside the CPU's run ended */
} run;

static run_point point_now(emu16 *m)
{
    return (run_point){cpu_counts(m->cpu).instructions, code_pointer(cpu_registers(m->cpu))};
}

static bool same_point(run_point a, run_point b)
{
    return a.instructions == b.instructions && a.code == b.code;
}

static bool has_breakpoint(const emu16 *m, emu16_address address)
{
    for (size_t i = 0; i < m->breakpoints.count; i++) {
        if (m->breakpoints.items[i].address == address)
            return true;
    }
    return false;
}

static emu16_status on_return(emu16 *m, run *r)
{
    intercept_outcome outcome = INTERCEPT_PASSED;
    const emu16_status status = intercept_returns(m, &outcome);
    if (outcome == INTERCEPT_DIVERTED)
        return status;
    r->is_over = true;
    const emu16_status checked = call_finish(m);
    return checked != EMU16_OK ? checked : status;
}

/* A function that the host has stood in for returns with no RET for the CPU to see. */
static emu16_status after_standing_in(emu16 *m, run *r, emu16_status status)
{
    const host_call *call = call_innermost(m);
    if (call == NULL || point_now(m).code != call->function.address)
        return status;
    const emu16_status finished = on_return(m, r);
    return status != EMU16_OK ? status : finished;
}

static emu16_status run_interceptors(emu16 *m, run *r, emu16_address address,
                                     intercept_outcome *outcome)
{
    emu16_status status = intercept_returns(m, outcome);
    if (status == EMU16_OK)
        status = intercept_entries(m, address, outcome);
    return *outcome == INTERCEPT_SKIPPED ? after_standing_in(m, r, status) : status;
}

/* The user hears of a breakpoint before interceptors change anything, and each acts only once. */
static emu16_status on_breakpoint(emu16 *m, run *r)
{
    const run_point here = point_now(m);
    emu16_address address = 0;
    (void)emu16_resolve(m, here.code, &address);
    if (r->has_goal && address == r->goal) {
        r->is_over = true;
        return EMU16_OK;
    }
    if (has_breakpoint(m, address) && !same_point(read_state(m)->reported, here)) {
        edit_state(m)->reported = here;
        return machine_fail(m, EMU16_STOPPED, "breakpoint at %s",
                            emu16_label_of(m, here.code).text);
    }
    const placed_callback *callback = m->callbacks.count != 0 ? callback_at(m, here.code) : NULL;
    if (callback != NULL && m->restart.is_forecasting)
        return EMU16_UNSUPPORTED;
    if (callback != NULL) {
        const emu16_status called = callback_run(m, *callback);
        return called == EMU16_OK ? after_standing_in(m, r, called) : called;
    }
    emu16_status status = EMU16_OK;
    intercept_outcome outcome = INTERCEPT_PASSED;
    if (!same_point(read_state(m)->intercepted, here)) {
        edit_state(m)->intercepted = here;
        status = run_interceptors(m, r, address, &outcome);
    }
    if (outcome == INTERCEPT_PASSED && status == EMU16_OK)
        cpu_pass_breakpoint(m->cpu);
    return status;
}

static emu16_status on_interrupt(emu16 *m, uint8_t vector)
{
    if (m->interrupts[vector].handler != NULL && m->restart.is_forecasting)
        return EMU16_UNSUPPORTED;
    if (m->interrupts[vector].handler != NULL)
        return m->interrupts[vector].handler(m, m->interrupts[vector].context);
    return m->system->interrupt(m, vector);
}

static emu16_status on_port(emu16 *m, const cpu_port_access *access)
{
    if (m->system->port != NULL && m->system->port(m, access))
        return EMU16_OK;
    return machine_fail(m, EMU16_UNSUPPORTED, "%s port %Xh is not supported, at %s",
                        access->is_write ? "writing to" : "reading from", access->port,
                        emu16_label_of(m, point_now(m).code).text);
}

static emu16_status on_deadline(emu16 *m, run *r)
{
    r->is_over = r->deadline_is_goal;
    if (r->is_over)
        return EMU16_OK;
    if (r->is_followed)
        return EMU16_OUT_OF_BUDGET;
    return machine_fail(m, EMU16_OUT_OF_BUDGET,
                        "the budget of %" PRIu64 " instructions ran out at %s", m->budget,
                        emu16_label_of(m, point_now(m).code).text);
}

static emu16_status dispatch(emu16 *m, run *r, const cpu_event *event)
{
    cpu_event next;
    if (event->kind == CPU_EVENT_FAULT && event->fault.kind == EMU16_FAULT_OPCODE &&
        cpu_run_old_form(m->cpu, &next)) {
        if (next.kind == CPU_EVENT_DEADLINE)
            return EMU16_OK;
        event = &next;
    }
    switch (event->kind) {
    case CPU_EVENT_INTERRUPT:
        return on_interrupt(m, event->vector);
    case CPU_EVENT_RETURN:
        return on_return(m, r);
    case CPU_EVENT_BREAKPOINT:
        return on_breakpoint(m, r);
    case CPU_EVENT_ALARM:
        machine_flush(m);
        observers_keep_access_hook(m, false);
        edit_state(m)->alarm += MACHINE_TICK_INSTRUCTIONS;
        return m->system->tick != NULL ? m->system->tick(m) : EMU16_OK;
    case CPU_EVENT_DEADLINE:
        return on_deadline(m, r);
    case CPU_EVENT_PORT:
        return on_port(m, &event->port);
    case CPU_EVENT_FAULT:
        if (m->system->exception != NULL && m->system->exception(m, event->vector))
            return EMU16_OK;
        return fault_report(m, &event->fault);
    case CPU_EVENT_STOPPED:
        break;
    }
    return EMU16_OK;
}

static emu16_status take_halt(emu16 *m, emu16_status status)
{
    cpu_cancel_stop(m->cpu);
    const emu16_status halt = atomic_exchange(&m->halt, EMU16_OK);
    m->restart.was_stopped |= halt == EMU16_STOPPED;
    if (halt == EMU16_OK || status != EMU16_OK)
        return status;
    if (halt != EMU16_STOPPED)
        return halt;
    return machine_fail(m, halt, "stopped at %s", emu16_label_of(m, point_now(m).code).text);
}

static emu16_status refuse_idle(emu16 *m)
{
    const int code = emu16_exit_code(m);
    if (code >= 0)
        return machine_fail(m, EMU16_EXITED, "the program has exited with code %d", code);
    return machine_fail(m, EMU16_BAD_ARGUMENT, "there is no program or call to run");
}

emu16_status machine_refuse_frozen(emu16 *m)
{
    return machine_fail(m, EMU16_BAD_ARGUMENT, "a dump can be inspected, but not run");
}

void machine_freeze(emu16 *m, const emu16_far *frames, const emu16_far *slots, size_t count)
{
    m->frozen_frames = frames;
    m->frozen_slots = slots;
    m->frozen_count = count;
}

bool machine_is_in_run(const emu16 *m)
{
    return m->is_in_run;
}

bool machine_is_stop_pending(const emu16 *m)
{
    return atomic_load(&m->halt) == EMU16_STOPPED;
}

static void set_alarm(emu16 *m)
{
    cpu_set_alarm(m->cpu, read_state(m)->alarm);
}

static bool serve_in_run(void *context, const cpu_event *event)
{
    run *r = context;
    emu16 *m = r->m;
    r->served = event->kind == CPU_EVENT_PORT ? on_port(m, &event->port)
                                              : m->system->interrupt(m, event->vector);
    set_alarm(m);
    return r->served == EMU16_OK && !m->is_paused && !m->restart.is_due && !m->is_scout_summoned &&
           atomic_load_explicit(&m->halt, memory_order_relaxed) == EMU16_OK;
}

/* Neither the system nor emu16's tools run the guest from a service, but a user's hook may. */
static bool may_serve_in_run(emu16 *m)
{
    return m->handler_count == 0 && m->gate == NULL && observers_allow_serving(m);
}

/* Whether one of `calls` from the host has returned, or the program waits for the host. */
static bool hands_over(const emu16 *m, const run *r, emu16_status status, const cpu_event *event,
                       uint32_t calls)
{
    if (status == EMU16_OK)
        return m->is_paused || (r->is_over && machine_host_calls(m) < calls);
    /* A service stops the run by itself when a Windows program's script has run out. */
    return status == EMU16_STOPPED && event->kind != CPU_EVENT_BREAKPOINT &&
           !machine_is_stop_pending(m);
}

static void prepare_cpu(emu16 *m, run *r)
{
    if (m->is_scout_summoned)
        scout_take_turn(m);
    if (m->restart.looks_ahead)
        m->restart.tool.look_ahead(m->restart.tool.context);
    const host_call *call = call_innermost(m);
    cpu_watch_return(m->cpu, call != NULL ? call->function.address : 0);
    set_alarm(m);
    cpu_set_server(m->cpu, may_serve_in_run(m) ? serve_in_run : NULL, r);
}

static emu16_status run_loop(emu16 *m, run *r)
{
    if (m->frozen_frames != NULL)
        return machine_refuse_frozen(m);
    if (!read_state(m)->is_running && call_innermost(m) == NULL)
        return refuse_idle(m);
    if (call_innermost(m) == NULL)
        loans_restore_dgroup(m);
    emu16_status status = EMU16_OK;
    m->is_paused = false;
    m->is_in_run = true;
    r->m = m;
    const uint32_t calls = read_state(m)->call_count;
    restart_begin_run(m, r->kind);
    while (status == EMU16_OK && !r->is_over && !m->is_paused && m->flush_failure == EMU16_OK) {
        prepare_cpu(m, r);
        const cpu_event event = cpu_run(m->cpu, r->deadline);
        NOTIFY(m, yielded, observer->context)
        const bool is_scouted = m->scouted_call != FLOW_NEXT;
        if (is_scouted)
            scout_take_turn(m);
        status = r->served != EMU16_OK ? r->served : dispatch(m, r, &event);
        r->served = EMU16_OK;
        if (hands_over(m, r, status, &event, calls))
            restart_hand_over(m);
        if (m->restart.is_due) {
            restart_now(m);
            status = EMU16_OK;
            r->is_over = m->is_paused = false;
        }
        if (event.kind == CPU_EVENT_STOPPED || is_scouted ||
            atomic_load_explicit(&m->halt, memory_order_relaxed) != EMU16_OK)
            status = take_halt(m, status);
    }
    machine_flush(m);
    if (m->flush_failure != EMU16_OK)
        status = m->flush_failure;
    m->flush_failure = EMU16_OK;
    restart_end_run(m);
    m->is_in_run = false;
    NOTIFY(m, paused, observer->context, status)
    call_note_outcome(m, status);
    if (m->system->paused != NULL)
        m->system->paused(m);
    return status;
}

static uint64_t deadline_after(const emu16 *m, uint64_t instructions)
{
    const uint64_t now = cpu_counts(m->cpu).instructions;
    return instructions > UINT64_MAX - now ? UINT64_MAX : now + instructions;
}

emu16_status emu16_run(emu16 *m)
{
    return machine_run_slice(m, true, true);
}

emu16_status machine_run_slice(emu16 *m, bool is_first, bool is_last)
{
    return run_loop(m, &(run){.kind = is_first ? RUN_WHOLE : RUN_SLICE,
                              .deadline = deadline_after(m, m->budget),
                              .is_followed = !is_last});
}

emu16_status run_forecast(emu16 *m, uint64_t limit)
{
    const uint64_t budget_end = deadline_after(m, m->budget);
    return run_loop(
        m, &(run){.kind = RUN_FORECAST, .deadline = limit < budget_end ? limit : budget_end});
}

/* Whoever asked to be here does not also want to hear of a breakpoint here. */
static emu16_status settle_here(emu16 *m, emu16_status status)
{
    if (status == EMU16_OK)
        edit_state(m)->reported = point_now(m);
    return status;
}

emu16_status emu16_step(emu16 *m, uint64_t count)
{
    const uint32_t calls = read_state(m)->call_count;
    edit_state(m)->reported = point_now(m);
    const emu16_status status =
        run_loop(m, &(run){.deadline = deadline_after(m, count), .deadline_is_goal = true});
    return calls == read_state(m)->call_count ? settle_here(m, status) : status;
}

static emu16_status find_goal(emu16 *m, const char *function, emu16_symbol *symbol)
{
    if (function != NULL)
        return emu16_find_symbol(m, function, symbol);
    if (machine_has_symbol(m, "WinMain", symbol) || machine_has_symbol(m, "main", symbol))
        return EMU16_OK;
    return machine_fail(m, EMU16_NOT_FOUND, "no symbol is named main or WinMain");
}

static emu16_status add_cpu_breakpoint(emu16 *m, emu16_far code, emu16_address *address)
{
    if (!emu16_resolve(m, code, address))
        return machine_fail(m, EMU16_BAD_ARGUMENT, "there is no code at %s",
                            emu16_label_of(m, code).text);
    return cpu_add_breakpoint(m->cpu, *address) ? EMU16_OK : error_no_memory(&m->error);
}

emu16_status emu16_run_to(emu16 *m, const char *function)
{
    emu16_symbol symbol;
    run r = {.deadline = deadline_after(m, m->budget), .has_goal = true};
    emu16_status status = find_goal(m, function, &symbol);
    if (status == EMU16_OK)
        status = add_cpu_breakpoint(m, symbol.address, &r.goal);
    if (status != EMU16_OK)
        return status;
    const uint32_t calls = read_state(m)->call_count;
    status = run_loop(m, &r);
    cpu_remove_breakpoint(m->cpu, r.goal);
    if (status == EMU16_OK && calls != read_state(m)->call_count)
        return machine_fail(m, EMU16_NOT_FOUND, "the call returned without reaching %s",
                            symbol.name);
    return settle_here(m, status);
}

emu16_status emu16_add_breakpoint(emu16 *m, emu16_far code)
{
    if (!ARRAY_RESERVE(&m->breakpoints, m->breakpoints.count + 1))
        return error_no_memory(&m->error);
    user_breakpoint *added = &m->breakpoints.items[m->breakpoints.count];
    added->code = code;
    const emu16_status status = add_cpu_breakpoint(m, code, &added->address);
    m->breakpoints.count += status == EMU16_OK;
    return status;
}

void emu16_remove_breakpoint(emu16 *m, emu16_far code)
{
    for (size_t i = 0; i < m->breakpoints.count; i++) {
        if (m->breakpoints.items[i].code == code) {
            cpu_remove_breakpoint(m->cpu, m->breakpoints.items[i].address);
            m->breakpoints.items[i] = m->breakpoints.items[--m->breakpoints.count];
            return;
        }
    }
}

void machine_halt(emu16 *m, emu16_status code)
{
    atomic_store(&m->halt, code);
    cpu_request_stop(m->cpu);
}

void emu16_stop(emu16 *m)
{
    emu16_status none = EMU16_OK;
    atomic_compare_exchange_strong(&m->halt, &none, EMU16_STOPPED);
    cpu_request_stop(m->cpu);
}

void emu16_set_budget(emu16 *m, uint64_t instructions)
{
    m->budget = instructions != 0 ? instructions : EMU16_DEFAULT_BUDGET;
}

void emu16_on_interrupt(emu16 *m, uint8_t vector, emu16_handler *handler, void *context)
{
    m->handler_count += (handler != NULL) - (m->interrupts[vector].handler != NULL);
    m->interrupts[vector].handler = handler;
    m->interrupts[vector].context = context;
}

void machine_note_handler(emu16 *m)
{
    m->handler_count++;
}

emu16_status machine_unsupported(emu16 *m, const char *service, emu16_far caller)
{
    return machine_fail(m, EMU16_UNSUPPORTED, "%s is not supported; called from %s", service,
                        emu16_label_of(m, caller).text);
}

emu16_status machine_exit(emu16 *m, int code)
{
    machine_state *state = edit_state(m);
    state->is_running = false;
    state->exit_code = code;
    call_forget_all(m);
    return machine_fail(m, EMU16_EXITED, "the program exited with code %d", code);
}

emu16_status machine_pause(emu16 *m)
{
    edit_state(m)->is_running = false;
    m->is_paused = true;
    return EMU16_OK;
}

int emu16_exit_code(const emu16 *m)
{
    return read_state(m)->exit_code;
}

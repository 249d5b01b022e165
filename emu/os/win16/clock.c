#include "os/win16/clock.h"

#include "base/bytes.h"
#include "os/services/clock.h"
#include "os/win16/callbacks.h"

#define TIME_PERIODIC 1U
#define TIMERR_NOCANDO 97U

/* A program is only waiting after so many reads of the clock, each so soon after the last. */
#define WAITING_READS 32U
#define WAITING_INSTRUCTIONS 256U

/* How soon an event is tried again while interrupts are disabled. */
#define RETRY_INSTRUCTIONS 1000U

uint64_t clock_from_milliseconds(uint32_t milliseconds)
{
    return (milliseconds * UINT64_C(1000) * MACHINE_TICK_INSTRUCTIONS + TICK_MICROSECONDS - 1) /
           TICK_MICROSECONDS;
}

void clock_note_read(kernel *k)
{
    kernel_state *state = edit_state(k);
    const uint64_t now = cpu_clock(k->cpu);
    if (now - state->clock_read_at > WAITING_INSTRUCTIONS)
        state->clock_reads = 0;
    else if (state->clock_reads < WAITING_READS)
        state->clock_reads++;
    else
        cpu_wait_until(k->cpu, now + clock_from_milliseconds(1));
    state->clock_read_at = cpu_clock(k->cpu);
}

uint32_t clock_read(kernel_call *call)
{
    clock_note_read(call->k);
    return call_uptime(call);
}

emu16_status clock_update_bios(kernel *k)
{
    dos_enter(k->dos);
    store32(cpu_poke(k->cpu, BIOS_TICKS, sizeof(uint32_t)), clock_ticks(k->dos));
    return k->dos->status;
}

/* ---- Timer events ---- */

static uint64_t due_time(const time_event *event)
{
    return event->function != 0 ? event->due : UINT64_MAX;
}

static unsigned earliest_event(const kernel *k)
{
    const time_event *events = state_of(k)->time_events;
    unsigned earliest = 0;
    for (unsigned i = 1; i < MOST_TIME_EVENTS; i++)
        earliest = due_time(&events[i]) < due_time(&events[earliest]) ? i : earliest;
    return earliest;
}

uint64_t clock_next_event(const kernel *k)
{
    return due_time(&state_of(k)->time_events[earliest_event(k)]);
}

static void set_alarm(kernel *k)
{
    const uint64_t now = cpu_clock(k->cpu);
    const uint64_t tick = (now / MACHINE_TICK_INSTRUCTIONS + 1) * MACHINE_TICK_INSTRUCTIONS;
    const uint64_t event = clock_next_event(k);
    machine_set_alarm(k->m, event <= now ? now + RETRY_INSTRUCTIONS : event < tick ? event : tick);
}

emu16_status clock_tick(emu16 *m)
{
    kernel *k = machine_system_state(m);
    const emu16_status status = clock_update_bios(k);
    set_alarm(k);
    if (status != EMU16_OK || clock_next_event(k) > cpu_clock(k->cpu) ||
        !(cpu_registers(k->cpu)->flags & CPU_FLAG_INTERRUPT))
        return status;
    return interrupt_enter_handler(m, calls_stub_named(k, "TimeEvent"));
}

/* An interrupt handler, which fires one event. */
static uint32_t fire_event(kernel_call *call)
{
    kernel *k = call->k;
    const uint64_t now = cpu_clock(k->cpu);
    time_event *event = &edit_state(k)->time_events[earliest_event(k)];
    const time_event fired = *event;
    if (call->is_resumed || due_time(event) > now) {
        set_alarm(k);
        registers_jump(call->registers, calls_interrupt_return());
        call->is_diverted = true;
        return 0;
    }
    /* Periods that the program was too busy for are lost. */
    if (event->period != 0)
        event->due += ((now - event->due) / event->period + 1) * event->period;
    else
        event->function = 0;
    /* The arguments are the id, an unused message, the datum and two unused doublewords. */
    CALL_BACK(call, fired.function, fired.id, 0, emu16_segment_of(fired.datum),
              emu16_offset_of(fired.datum), 0, 0, 0, 0);
    return 0;
}

static uint32_t set_event(kernel_call *call)
{
    kernel_state *state = edit_state(call->k);
    const uint64_t delay = clock_from_milliseconds(word_argument(call, 0));
    for (unsigned i = 0; i < MOST_TIME_EVENTS && delay != 0 && call->arguments[2] != 0; i++) {
        if (state->time_events[i].function != 0)
            continue;
        state->last_time_event = state->last_time_event % UINT16_MAX + 1;
        state->time_events[i] =
            (time_event){.due = cpu_clock(call->k->cpu) + delay,
                         .period = word_argument(call, 4) & TIME_PERIODIC ? delay : 0,
                         .function = call->arguments[2],
                         .datum = call->arguments[3],
                         .id = state->last_time_event,
                         .owner = state->current.handle};
        set_alarm(call->k);
        return state->last_time_event;
    }
    return 0;
}

static uint32_t kill_event(kernel_call *call)
{
    time_event *events = edit_state(call->k)->time_events;
    for (unsigned i = 0; i < MOST_TIME_EVENTS; i++) {
        if (events[i].function != 0 && events[i].id == word_argument(call, 0)) {
            events[i].function = 0;
            return 0;
        }
    }
    return TIMERR_NOCANDO;
}

void clock_end_task(kernel *k, uint16_t owner)
{
    time_event *events = edit_state(k)->time_events;
    for (unsigned i = 0; i < MOST_TIME_EVENTS; i++) {
        if (events[i].owner == owner)
            events[i].function = 0;
    }
}

const service clock_services[] = {
    {0, "TimeEvent", ":-", fire_event, .traits = IS_HIDDEN},
    {602, "timeSetEvent", "wwpdw:w", set_event, .traits = ZERO_FAILS},
    {603, "timeKillEvent", "w:w", kill_event, .traits = NONZERO_FAILS},
    {607, "timeGetTime", ":d", clock_read, .traits = 0},
    {0}};

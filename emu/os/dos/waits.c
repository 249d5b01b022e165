/*
 * Programs that wait. A loop that comes back to the same registers and memory can only be waiting,
 * so the clock moves on to the next tick. A loop that counts while it polls is not like that; each
 * of its polls takes a fixed time, so a delay that was calibrated by counting keeps its length.
 * Only the machine's own state decides any of this, so a run repeats exactly.
 */
#include <string.h>

#include "os/dos/bios.h"
#include "os/services/console.h"

#define TICK MACHINE_TICK_INSTRUCTIONS
#define TICKS_PER_HOUR 65543U

#define QUICK_POLL_INSTRUCTIONS 256U
#define FREE_POLLS 32U           /* in a row, before each begins to move the clock on */
#define SERVICE_POLL_TIME 18207U /* a millisecond */
#define PORT_POLL_TIME 2281U     /* an eighth of that */

#define MOST_SAMPLES 256U
#define LONGEST_PROBE_INTERVAL 32U

/* A wait for a key may have a time limit, so it is given this long. */
#define IDLE_KEY_WAIT_TICKS (TICKS_PER_HOUR / 6)
#define BUSY_KEY_WAIT (TICK * TICKS_PER_HOUR)

/* The end of the input is news at first. A C library may ask for it again at every call. */
#define MOST_READS_PAST_END 10000U
#define MOST_KEYS_PAST_END 20U

static wait_state *edit(dos_services *dos)
{
    return MACHINE_EDIT(dos->m, &system_look(dos->m)->waits);
}

static uint64_t now(const dos_services *dos)
{
    return cpu_clock(machine_cpu(dos->m));
}

static bool is_recent(const dos_services *dos, uint64_t time)
{
    return time != 0 && now(dos) - time <= 2 * TICK;
}

static void stop(dos_services *dos)
{
    const emu16_registers *r = cpu_registers(machine_cpu(dos->m));
    if (dos->status == EMU16_OK)
        dos->status = machine_fail(dos->m, EMU16_INPUT_ENDED,
                                   "the program is waiting for input, which has ended, at %s",
                                   emu16_label_of(dos->m, code_pointer(r)).text);
}

/* The real clock has no time to give away to a wait that a key may end. */
static void skip_to(dos_services *dos, const wait_state *w, uint64_t time)
{
    const bool wants_key = is_recent(dos, w->key_polled_at);
    if (dos->real_clock && wants_key && !console_has_ended(dos))
        return;
    if (dos->real_clock && wants_key && time > now(dos)) {
        system_change(dos->m)->timer.slept += time - now(dos);
        dos->state->clock_offset += (int64_t)((time - now(dos)) * 1000 / SERVICE_POLL_TIME);
    }
    cpu_wait_until(machine_cpu(dos->m), time);
}

/* ---- Loops that change nothing ---- */

static uint64_t hash_memory(const dos_services *dos)
{
    const uint64_t *words = cpu_peek(machine_cpu(dos->m), 0);
    uint64_t sum = 0;
    uint64_t sum_of_sums = 0;
    for (size_t i = 0; i < CPU_LOW_MEMORY_SIZE / sizeof *words; i++)
        sum_of_sums += sum += words[i];
    return (sum * UINT64_C(0x9E3779B97F4A7C15) + sum_of_sums) << 1 | 1;
}

/* Busy programs are looked at ever less often, so that it costs them nothing that shows. */
static void give_up(wait_state *w)
{
    w->probe.is_active = false;
    w->idle_ticks = w->idle_length = 0;
    w->probe_interval = (uint8_t)smaller(2U * w->probe_interval + 1, LONGEST_PROBE_INTERVAL);
    w->ticks_to_probe = w->probe_interval;
}

static void skip_tick(dos_services *dos, wait_state *w, uint32_t length)
{
    w->probe.is_active = false;
    w->is_watching = true;
    w->idle_length = length;
    w->probe_interval = 0;
    const uint64_t from = now(dos);
    skip_to(dos, w, timer_next_event(dos->m));
    /* With a fast timer, several interrupts make up a tick. */
    w->idle_ticks += (uint32_t)(now(dos) / TICK - from / TICK);
    if (w->idle_ticks >= IDLE_KEY_WAIT_TICKS && is_recent(dos, w->key_polled_at) &&
        !is_recent(dos, w->clock_read_at) && console_has_ended(dos))
        stop(dos);
}

static void take_sample(dos_services *dos, wait_state *w)
{
    loop_probe *probe = &w->probe;
    const emu16_registers *r = cpu_registers(machine_cpu(dos->m));
    const uint64_t moment = cpu_instructions(machine_cpu(dos->m));
    const uint32_t length = (uint32_t)(moment - probe->reference_moment);
    if (++probe->samples > 1 && length != 0 && memcmp(r, &probe->reference, sizeof *r) == 0) {
        /* Memory is compared once for each wait. A jump to itself waits for nothing. */
        const uint64_t hash = length != w->idle_length ? hash_memory(dos) : probe->memory_hash;
        if (length == 1 || (hash != probe->memory_hash && probe->memory_hash != 0))
            give_up(w);
        else if (hash == probe->memory_hash)
            skip_tick(dos, w, length);
        probe->memory_hash = hash;
        probe->reference_moment = moment;
    } else if (probe->samples >= MOST_SAMPLES) {
        give_up(w);
    } else if (probe->memory_hash == 0 && (probe->samples & (probe->samples - 1)) == 0) {
        probe->reference = *r;
        probe->reference_moment = moment;
    }
}

void waits_on_alarm(dos_services *dos, bool is_tick)
{
    wait_state *w = edit(dos);
    if (is_tick && w->probe.is_active)
        give_up(w);
    /* A loop that nothing has ended for an hour is run in full, so that it uses up its budget. */
    if (is_tick && w->ticks_to_probe == 0 && w->idle_ticks < TICKS_PER_HOUR)
        w->probe = (loop_probe){.is_active = true,
                                .is_at_polls = is_recent(dos, w->key_polled_at) ||
                                               is_recent(dos, w->clock_read_at)};
    else if (is_tick && w->ticks_to_probe != 0)
        w->ticks_to_probe--;
    w->is_watching |= w->probe.is_active;
    if (w->probe.is_active && !w->probe.is_at_polls)
        take_sample(dos, w);
}

/* ---- Polls ---- */

void waits_note_poll(dos_services *dos, poll_kind kind)
{
    wait_state *w = edit(dos);
    const uint64_t moment = cpu_instructions(machine_cpu(dos->m));
    if (w->polls == 0 || moment - w->poll_moment > QUICK_POLL_INSTRUCTIONS) {
        w->polls = 0;
        w->polling_since = now(dos);
    }
    w->is_watching = true;
    w->polls += w->polls != UINT32_MAX;
    w->poll_moment = moment;
    if (kind != POLL_PORT)
        *(kind == POLL_KEY ? &w->key_polled_at : &w->clock_read_at) = now(dos);
    if (w->polls > FREE_POLLS) {
        const uint64_t end = now(dos) + (kind == POLL_PORT ? PORT_POLL_TIME : SERVICE_POLL_TIME);
        const uint64_t event = timer_next_event(dos->m);
        skip_to(dos, w, end < event ? end : event);
    }
    if (kind == POLL_KEY && now(dos) - w->polling_since >= BUSY_KEY_WAIT && console_has_ended(dos))
        stop(dos);
    if (kind != POLL_PORT && w->probe.is_active && w->probe.is_at_polls)
        take_sample(dos, w);
}

static void note_input(dos_services *dos, uint8_t vector, uint16_t ax)
{
    wait_state *w = edit(dos);
    const bool is_handle_read = vector == VECTOR_DOS && high_byte(ax) == 0x3F;
    if (dos->input == INPUT_GIVEN || w->reader != dos->state->psp)
        w->reads_past_end = 0;
    w->reader = dos->state->psp;
    if (dos->input == INPUT_ENDED)
        w->reads_past_end += is_handle_read ? 1 : MOST_READS_PAST_END / MOST_KEYS_PAST_END;
    if (w->reads_past_end > MOST_READS_PAST_END)
        stop(dos);
}

static bool finds_no_key(const emu16_registers *after, uint8_t vector,
                         const emu16_registers *before)
{
    const uint8_t function = high_byte(before->ax);
    if (vector == VECTOR_KEYBOARD)
        return keyboard_function(before->ax) == 0x01 && (after->flags & CPU_FLAG_ZERO);
    if (vector != VECTOR_DOS)
        return false;
    if (function == 0x06 && low_byte(before->dx) == 0xFF)
        return after->flags & CPU_FLAG_ZERO;
    return (function == 0x0B || (before->ax == 0x4406 && before->bx == 0)) &&
           low_byte(after->ax) == 0;
}

/* Calls that a waiting loop makes along with its polls: the date, the shift keys, and yielding. */
static bool has_no_effect(uint8_t vector, uint16_t ax)
{
    return vector == VECTOR_IDLE || (vector == VECTOR_MULTIPLEX && ax == 0x1680) ||
           (vector == VECTOR_DOS && high_byte(ax) == 0x2A) ||
           (vector == VECTOR_KEYBOARD && keyboard_function(ax) == 0x02);
}

void waits_note_service(dos_services *dos, uint8_t vector, const emu16_registers *before)
{
    const wait_state *seen = &system_look(dos->m)->waits;
    if (dos->input == INPUT_ENDED || (dos->input == INPUT_GIVEN && seen->reads_past_end != 0))
        note_input(dos, vector, before->ax);
    if (vector == VECTOR_CLOCK || (vector == VECTOR_DOS && high_byte(before->ax) == 0x2C)) {
        waits_note_poll(dos, POLL_CLOCK);
    } else if (finds_no_key(&dos->r, vector, before)) {
        waits_note_poll(dos, POLL_KEY);
    } else if (seen->is_watching && !has_no_effect(vector, before->ax)) {
        wait_state *w = edit(dos);
        w->is_watching = w->probe.is_active = false;
        w->polls = w->idle_ticks = w->idle_length = 0;
        w->key_polled_at = w->clock_read_at = 0;
    }
}

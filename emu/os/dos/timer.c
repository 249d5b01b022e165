/* The 8253 timer, and its interrupt. 65,536 of its counts take MACHINE_TICK_INSTRUCTIONS. */
#include <time.h>

#include "os/dos/bios.h"
#include "os/services/clock.h"

#define FULL_COUNT 0x10000U
#define FIRST_RETRY 16U
#define IRQ_TIMER 0x01U
#define EVENT_HAS_COME 0x80U

/* In a control word. */
enum {
    ACCESS_LOW = 0x10,
    ACCESS_HIGH = 0x20,
    ACCESS_BOTH = ACCESS_LOW | ACCESS_HIGH,
    MODE_BITS = 0x06, /* enough to tell the two modes that repeat */
    MODE_RATE = 0x04,
    MODE_SQUARE_WAVE = 0x06,
    READ_BACK = 0xC0,
    READ_BACK_NO_COUNT = 0x20,
    READ_BACK_NO_STATUS = 0x10
};

static const timer_state *timer_of(const emu16 *m)
{
    return &system_look(m)->timer;
}

static uint64_t now(const emu16 *m)
{
    return cpu_clock(machine_cpu(m));
}

static uint32_t period_of(const timer_channel *channel)
{
    return channel->reload != 0 ? channel->reload : FULL_COUNT;
}

static bool repeats(const timer_channel *channel)
{
    return (channel->control & MODE_RATE) != 0;
}

static uint64_t counts_since_load(const emu16 *m, const timer_channel *channel)
{
    const uint64_t time = now(m) - channel->loaded_at;
    return time / MACHINE_TICK_INSTRUCTIONS * FULL_COUNT +
           time % MACHINE_TICK_INSTRUCTIONS * FULL_COUNT / MACHINE_TICK_INSTRUCTIONS;
}

/* When channel 0 next runs out, which in the other modes it does only once. */
static uint64_t next_irq(const emu16 *m)
{
    const timer_channel *channel = &timer_of(m)->channels[0];
    const uint64_t periods = counts_since_load(m, channel) / period_of(channel);
    const uint64_t counts = (periods + 1) * period_of(channel);
    if (periods != 0 && !repeats(channel))
        return UINT64_MAX;
    return channel->loaded_at + counts / FULL_COUNT * MACHINE_TICK_INSTRUCTIONS +
           (counts % FULL_COUNT * MACHINE_TICK_INSTRUCTIONS + FULL_COUNT - 1) / FULL_COUNT;
}

static void set_alarm(emu16 *m)
{
    const loop_probe *probe = &system_look(m)->waits.probe;
    const uint64_t delay = probe->is_active && !probe->is_at_polls ? 1 : timer_of(m)->retry_delay;
    const uint64_t event = timer_next_event(m);
    machine_set_alarm(m, delay != 0 && now(m) + delay < event ? now(m) + delay : event);
}

void timer_set_up(emu16 *m)
{
    timer_state *timer = MACHINE_EDIT(m, timer_of(m));
    for (unsigned i = 0; i < TIMER_CHANNELS; i++)
        timer->channels[i].control = ACCESS_BOTH | MODE_RATE;
    timer->next_irq = next_irq(m);
}

bool timer_has_usual_rate(const emu16 *m)
{
    return timer_of(m)->channels[0].reload == 0;
}

/* ---- The ports ---- */

static uint16_t count_of(const emu16 *m, const timer_channel *channel)
{
    const uint64_t counts = counts_since_load(m, channel);
    const uint32_t period = period_of(channel);
    if ((channel->control & MODE_BITS) == MODE_SQUARE_WAVE)
        return (uint16_t)((period - 2 * counts % period) & ~1U);
    return (uint16_t)(period - (repeats(channel) ? counts % period : counts));
}

bool timer_output(emu16 *m, unsigned channel)
{
    const timer_channel *it = &timer_of(m)->channels[channel];
    const uint64_t counts = counts_since_load(m, it);
    if ((it->control & MODE_BITS) == MODE_SQUARE_WAVE)
        return counts % period_of(it) < period_of(it) / 2;
    return repeats(it) || counts >= period_of(it);
}

static void latch(emu16 *m, timer_channel *channel)
{
    if (!channel->is_latched)
        channel->latch = count_of(m, channel);
    channel->is_latched = true;
}

/* Reading the low byte latches too, so the two halves always belong together. */
uint8_t timer_read(emu16 *m, unsigned channel)
{
    timer_channel *it = MACHINE_EDIT(m, &timer_of(m)->channels[channel]);
    if (it->is_status_latched) {
        it->is_status_latched = false;
        return (uint8_t)(it->control | timer_output(m, channel) << 7);
    }
    latch(m, it);
    const bool is_high = (it->control & ACCESS_BOTH) == ACCESS_HIGH || it->reads_high;
    it->is_latched = it->reads_high = (it->control & ACCESS_BOTH) == ACCESS_BOTH && !is_high;
    return is_high ? high_byte(it->latch) : low_byte(it->latch);
}

static void write_control(emu16 *m, timer_state *timer, uint8_t value)
{
    if ((value & READ_BACK) == READ_BACK) {
        for (unsigned i = 0; i < TIMER_CHANNELS; i++) {
            const bool is_chosen = value >> (i + 1) & 1;
            if (is_chosen && !(value & READ_BACK_NO_COUNT))
                latch(m, &timer->channels[i]);
            if (is_chosen && !(value & READ_BACK_NO_STATUS))
                timer->channels[i].is_status_latched = true;
        }
        return;
    }
    timer_channel *channel = &timer->channels[value >> 6];
    if ((value & ACCESS_BOTH) == 0)
        latch(m, channel);
    else
        *channel = (timer_channel){channel->loaded_at, channel->reload, .control = value & 0x3F};
}

void timer_write(dos_services *dos, unsigned port, uint8_t value)
{
    emu16 *m = dos->m;
    timer_state *timer = MACHINE_EDIT(m, timer_of(m));
    if (port == TIMER_CHANNELS) {
        write_control(m, timer, value);
        return;
    }
    timer_channel *channel = &timer->channels[port];
    const unsigned access = channel->control & ACCESS_BOTH;
    channel->writes_high = access == ACCESS_BOTH && !channel->writes_high;
    if (channel->writes_high) {
        channel->low_byte = value;
        return;
    }
    const bool was_usual = timer_has_usual_rate(m);
    channel->reload = access == ACCESS_LOW
                          ? value
                          : make_word(value, access == ACCESS_BOTH ? channel->low_byte : 0);
    channel->loaded_at = now(m);
    if (port != 0)
        return;
    /* As on a PC, the time of day keeps what the count has gained or lost. */
    if (!was_usual && timer_has_usual_rate(m) && !dos->real_clock)
        clock_set_ticks(dos, low_read32(m, in_bios(BIOS_TICKS)));
    timer->next_irq = next_irq(m);
    set_alarm(m);
}

/* ---- The interrupt ---- */

void timer_set_event(emu16 *m, emu16_far flag, uint32_t microseconds)
{
    timer_state *timer = MACHINE_EDIT(m, timer_of(m));
    timer->event_flag = flag;
    timer->event_at =
        flag != 0 ? now(m) + microseconds * MACHINE_TICK_INSTRUCTIONS / TICK_MICROSECONDS + 1 : 0;
    set_alarm(m);
}

/* With no interrupt to come, time still moves a tick at once. */
uint64_t timer_next_event(const emu16 *m)
{
    const timer_state *timer = timer_of(m);
    const uint64_t irq =
        timer->next_irq != UINT64_MAX ? timer->next_irq : now(m) + MACHINE_TICK_INSTRUCTIONS;
    return timer->event_at != 0 && timer->event_at < irq ? timer->event_at : irq;
}

emu16_status timer_serve_interrupt(emu16 *m)
{
    system_change(m)->ports.controllers[0].in_service &= (uint8_t)~IRQ_TIMER;
    if (!timer_has_usual_rate(m))
        low_write32(m, in_bios(BIOS_TICKS), low_read32(m, in_bios(BIOS_TICKS)) + 1);
    return bios_is_hooked(m, VECTOR_USER_TIMER) ? bios_enter_handler(m, VECTOR_USER_TIMER)
                                                : EMU16_OK;
}

/* Nothing says when a program enables interrupts, so one that must wait is offered ever less often.
 */
static emu16_status offer_interrupt(emu16 *m, timer_state *timer, interrupt_controller *controller)
{
    const bool is_hooked = bios_is_hooked(m, VECTOR_TIMER);
    const bool is_blocked = (controller->mask & IRQ_TIMER) ||
                            !(cpu_registers(machine_cpu(m))->flags & CPU_FLAG_INTERRUPT);
    if (is_blocked) {
        const bool is_awaited =
            is_hooked || bios_is_hooked(m, VECTOR_USER_TIMER) || !timer_has_usual_rate(m);
        timer->retry_delay =
            is_awaited ? timer->retry_delay + timer->retry_delay / 4 + FIRST_RETRY : 0;
        return EMU16_OK;
    }
    timer->retry_delay = 0;
    controller->requests &= (uint8_t)~IRQ_TIMER;
    if (!is_hooked)
        return timer_serve_interrupt(m);
    if (!controller->has_auto_eoi)
        controller->in_service |= IRQ_TIMER;
    return bios_enter_handler(m, VECTOR_TIMER);
}

/* The real clock cannot be moved on, so the host sleeps for the time that has been skipped. */
static void sleep_out(const dos_services *dos, timer_state *timer)
{
    const uint64_t idle = now(dos->m) - cpu_instructions(machine_cpu(dos->m));
    const uint64_t time = idle - timer->slept;
    timer->slept = idle;
    if (time != 0 && machine_effects_of(dos->m) != MACHINE_EFFECTS_TRIAL)
        nanosleep(
            &(struct timespec){
                .tv_nsec = (long)(smaller((uint32_t)time, MACHINE_TICK_INSTRUCTIONS) *
                                  UINT64_C(1000) * TICK_MICROSECONDS / MACHINE_TICK_INSTRUCTIONS)},
            NULL);
}

emu16_status timer_on_alarm(emu16 *m)
{
    dos_services *dos = machine_of(m)->dos;
    dos_enter(dos);
    timer_state *timer = MACHINE_EDIT(m, timer_of(m));
    interrupt_controller *controller = MACHINE_EDIT(m, &system_look(m)->ports.controllers[0]);
    /* An alarm that is only for emu16's own use must not end a HLT. */
    if (cpu_was_halted(machine_cpu(m)) && !(controller->requests & ~controller->mask))
        cpu_wait_until(machine_cpu(m), timer_next_event(m));
    if (dos->real_clock)
        sleep_out(dos, timer);
    const bool is_tick = now(m) >= timer->next_irq;
    if (is_tick) {
        timer->next_irq = next_irq(m);
        timer->retry_delay = 0;
        controller->requests |= IRQ_TIMER;
        /* A handler that forgets to end its interrupt still gets the next. */
        controller->in_service &= (uint8_t)~IRQ_TIMER;
        bios_update_ticks(dos);
    }
    if (timer->event_at != 0 && now(m) >= timer->event_at) {
        const uint8_t flag = (uint8_t)(low_read16(m, timer->event_flag) | EVENT_HAS_COME);
        low_write(m, timer->event_flag, &flag, 1);
        timer->event_at = 0;
    }
    if (dos->status == EMU16_OK)
        dos->status = breaks_offer_key(m);
    if (dos->status == EMU16_OK && (controller->requests & IRQ_TIMER))
        dos->status = offer_interrupt(m, timer, controller);
    waits_on_alarm(dos, is_tick);
    set_alarm(m);
    return dos->status;
}

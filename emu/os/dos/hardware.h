/* The PC's timer, interrupt controller and other ports, and the time that programs spend waiting.
 */
#ifndef EMU16_DOS_HARDWARE_H
#define EMU16_DOS_HARDWARE_H

#include "os/services/call.h"

#define TIMER_CHANNELS 3U

/* Times here are by cpu_clock. */
typedef struct timer_channel {
    uint64_t loaded_at;
    uint16_t reload; /* 0 stands for 65,536 */
    uint16_t latch;
    uint8_t control;  /* the access and mode bits of its control word */
    uint8_t low_byte; /* of a count that is half written */
    bool is_latched, is_status_latched, reads_high, writes_high;
} timer_channel;

typedef struct timer_state {
    timer_channel channels[TIMER_CHANNELS];
    uint64_t next_irq;
    uint64_t retry_delay; /* until a pending IRQ 0 is offered again */
    uint64_t event_at;    /* when INT 15h's wait ends, or 0 */
    emu16_far event_flag;
    uint64_t slept; /* with the real clock: the idle time that the host has waited out */
} timer_state;

typedef struct interrupt_controller {
    uint8_t mask, requests, in_service;
    uint8_t set_up_words; /* still to come */
    bool shows_in_service, has_auto_eoi;
} interrupt_controller;

typedef struct port_state {
    interrupt_controller controllers[2];
    uint8_t speaker, cmos_index, crt_index, crt_registers[18];
    uint8_t keyboard_command, keyboard_data;
    bool has_keyboard_reply, is_key_down;
} port_state;

/* A search for a loop that changes nothing, by Brent's method. */
typedef struct loop_probe {
    emu16_registers reference;
    uint64_t reference_moment, memory_hash; /* the hash is 0 until the registers have recurred */
    uint16_t samples;
    bool is_active, is_at_polls;
} loop_probe;

typedef struct wait_state {
    bool is_watching; /* one of the streaks below has begun */
    uint32_t polls;   /* in quick succession */
    uint64_t poll_moment, polling_since, key_polled_at, clock_read_at;
    uint32_t idle_ticks;  /* skipped in a row */
    uint32_t idle_length; /* of the loop that they were skipped in, in instructions */
    loop_probe probe;
    uint8_t ticks_to_probe, probe_interval;
    uint32_t reads_past_end;
    uint16_t reader; /* the PSP that made them */
} wait_state;

/* ---- timer.c ---- */

void timer_set_up(emu16 *m);

/* Ports 40h to 43h, from 0. */
uint8_t timer_read(emu16 *m, unsigned channel);
void timer_write(dos_services *dos, unsigned port, uint8_t value);
bool timer_output(emu16 *m, unsigned channel);

/* At the usual rate, the BIOS's count follows the clock. At any other, it counts interrupts. */
bool timer_has_usual_rate(const emu16 *m);

/* DOS's machine_system `tick`. */
emu16_status timer_on_alarm(emu16 *m);

/* The BIOS's part of INT 08h. */
emu16_status timer_serve_interrupt(emu16 *m);

/* Sets the top bit of the byte at `flag` after this long; a `flag` of 0 cancels that. */
void timer_set_event(emu16 *m, emu16_far flag, uint32_t microseconds);

/* When the next thing happens that a program could be waiting for. */
uint64_t timer_next_event(const emu16 *m);

/* ---- ports.c ---- */

/* DOS's machine_system `port`. */
bool ports_serve(emu16 *m, const cpu_port_access *access);

/* ---- waits.c ---- */

/* Each of these ends the run through `dos->status` if the wait is for input that has ended. */

typedef enum poll_kind {
    POLL_CLOCK,
    POLL_PORT,
    POLL_KEY /* that has found none */
} poll_kind;

void waits_note_poll(dos_services *dos, poll_kind kind);

/* After every service. `before` has the registers that it was called with. */
void waits_note_service(dos_services *dos, uint8_t vector, const emu16_registers *before);

/* At every alarm; `is_tick` if IRQ 0 has just come. */
void waits_on_alarm(dos_services *dos, bool is_tick);

#endif

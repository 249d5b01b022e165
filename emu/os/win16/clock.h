/* The emulated clock as programs see it: tick counts, and MMSYSTEM's timer events. */
#ifndef EMU16_WIN16_CLOCK_H
#define EMU16_WIN16_CLOCK_H

#include "base/pc.h"
#include "os/win16/calls.h"

#define BIOS_TICKS 0x46CU

/* A span of cpu_clock, rounded up. */
uint64_t clock_from_milliseconds(uint32_t milliseconds);

/* Call this before giving the time. A loop that does little else makes the clock run fast. */
void clock_note_read(kernel *k);

/* Serves GetTickCount and its kin. */
uint32_t clock_read(kernel_call *call);

/* Brings the BIOS tick count in low memory up to date. */
emu16_status clock_update_bios(kernel *k);

/* The system's `tick`. It interrupts the guest if a timer event is due. */
emu16_status clock_tick(emu16 *m);

/* The cpu_clock at which a timer event is next due, or UINT64_MAX. */
uint64_t clock_next_event(const kernel *k);

/* Cancels the task's timer events. */
void clock_end_task(kernel *k, uint16_t owner);

#endif

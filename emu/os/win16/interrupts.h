/* Software interrupts in protected mode: the guest's own handlers, DOS and a little BIOS. */
#ifndef EMU16_INTERRUPTS_H
#define EMU16_INTERRUPTS_H

#include "os/win16/kernel.h"

emu16_status interrupts_serve(emu16 *m, uint8_t vector);

/* Keeps the BIOS tick count in low memory running. */
emu16_status interrupts_tick(emu16 *m);

/* True if the guest has a handler that Windows would pass this exception to. */
bool interrupts_reflect_exception(emu16 *m, uint8_t vector);

#endif

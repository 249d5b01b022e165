/* MS-DOS and the BIOS, for real and virtual-8086 mode alike. */
#ifndef EMU16_DOS_H
#define EMU16_DOS_H

#include "machine/machine.h"

extern const machine_system dos_system;

/*
 * For the checker: 48h keeps clear of the blocks freed most recently whenever the request fits
 * elsewhere, so that a stale pointer still leads to free memory. Off at first.
 */
void dos_delay_reuse(emu16 *m, bool on);

#endif

/* MS-DOS and the BIOS, for real and virtual-8086 mode alike. */
#ifndef EMU16_DOS_H
#define EMU16_DOS_H

#include "machine/machine.h"

extern const machine_system dos_system;

#endif

/* MS-DOS and the BIOS, for real and virtual-8086 mode alike. */
#ifndef EMU16_DOS_H
#define EMU16_DOS_H

#include "machine/machine.h"

/* In the MCB of an upper memory block from XMS, which belongs to no program. */
#define DOS_XMS_OWNER 0x000AU

extern const machine_system dos_system;

#endif

/* Windows 3.1 as a program or a DLL sees it: the NE loader, KERNEL's heaps and selectors. */
#ifndef EMU16_WIN16_SYSTEM_H
#define EMU16_WIN16_SYSTEM_H

#include "machine/machine.h"

extern const machine_system win16_system;

#endif

/* The date and the time: counted in instructions from a fixed day, or the host's. */
#ifndef EMU16_DOS_CLOCK_H
#define EMU16_DOS_CLOCK_H

#include <time.h>

#include "base/pc.h"
#include "os/services/call.h"

/* BIOS ticks since midnight. */
uint32_t clock_ticks(dos_services *dos);
void clock_set_ticks(dos_services *dos, uint32_t ticks);

struct tm clock_calendar(dos_services *dos);

/* Now, in the form of a file's date and time. */
uint32_t clock_stamp(dos_services *dos);

/* True if `stamp` is the present time that the guest has just read from the fixed clock. */
bool clock_is_fixed_present(dos_services *dos, uint32_t stamp);

#endif

/* The interrupt vectors, the BIOS and the little hardware that run-times touch. */
#ifndef EMU16_DOS_BIOS_H
#define EMU16_DOS_BIOS_H

#include "dos/system.h"

#define STUB_SIZE 4U /* each vector starts out at its own INT and IRET in the ROM */

static inline emu16_far bios_stub(uint8_t vector)
{
    return emu16_make_far(ROM, (uint16_t)(vector * STUB_SIZE));
}

void bios_set_up(dos_services *dos, uint16_t memory_kib);

/* What serves any interrupt but 21h when the guest has not hooked it. */
const dos_function *bios_function(uint8_t vector);

/* Brings the count at 0040:006C up to date. */
void bios_update_ticks(dos_services *dos);

bool bios_port(emu16 *m, const cpu_port_access *access);

#endif

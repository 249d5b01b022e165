/* The interrupt vectors, the BIOS and the little hardware that run-times touch. */
#ifndef EMU16_DOS_BIOS_H
#define EMU16_DOS_BIOS_H

#include "os/dos/drivers.h"

#define VECTOR_CPM 0x30U
#define CPM_ENTRY 0x0410U /* in the ROM, after the stubs and the case map */
#define STUB_SIZE 4U      /* each vector starts out at its own INT and IRET in the ROM */

static inline emu16_far bios_stub(uint8_t vector)
{
    return vector == VECTOR_EMS ? EMS_ENTRY : emu16_make_far(ROM, (uint16_t)(vector * STUB_SIZE));
}

/* CALL 5 makes a far call to vector 30h's place, so it and the next hold a far jump instead. */
static inline emu16_far bios_first_vector(uint8_t vector)
{
    const uint64_t jump = (uint64_t)emu16_make_far(ROM, CPM_ENTRY) << 8 | 0xEA;
    return (vector & ~1U) == VECTOR_CPM ? (emu16_far)(jump >> 32 * (vector & 1))
                                        : bios_stub(vector);
}

void bios_set_up(dos_services *dos, uint16_t memory_kib);

/* What serves any interrupt but 21h when the guest has not hooked it. */
const dos_function *bios_function(uint8_t vector);

/* Brings the count at 0040:006C up to date. */
void bios_update_ticks(dos_services *dos);

bool bios_port(emu16 *m, const cpu_port_access *access);

#endif

/* The interrupt vectors, the BIOS, and the handlers of Ctrl-Break and critical errors. */
#ifndef EMU16_DOS_BIOS_H
#define EMU16_DOS_BIOS_H

#include "os/dos/drivers.h"

#define BIOS_TICKS 0x6CU /* in BIOS_DATA */
#define STUB_SIZE 4U     /* each vector starts out at its own INT and IRET in the ROM */

static inline emu16_far bios_stub(uint8_t vector)
{
    return vector == VECTOR_EMS ? EMS_ENTRY : in_rom((uint16_t)(vector * STUB_SIZE));
}

/* CALL 5 makes a far call to vector 30h's place, so it and the next hold a far jump instead. */
static inline emu16_far bios_first_vector(uint8_t vector)
{
    const uint64_t jump = (uint64_t)in_rom(ROM_CPM_ENTRY) << 8 | 0xEA;
    return (vector & ~1U) == VECTOR_CPM ? (emu16_far)(jump >> 32 * (vector & 1))
                                        : bios_stub(vector);
}

/* Of INT 16h. Those from 10h, for the 101-key keyboard, are the same as those from 00h. */
static inline uint8_t keyboard_function(uint16_t ax)
{
    return high_byte(ax) & 0xEFU;
}

void bios_set_up(dos_services *dos, uint16_t memory_kib);

/* What serves any interrupt but 21h when the guest has not hooked it. */
const dos_function *bios_function(uint8_t vector);

/* Brings the count at 0040:006C up to date. */
void bios_update_ticks(dos_services *dos);

bool bios_is_hooked(emu16 *m, uint8_t vector);
emu16_status bios_enter_handler(emu16 *m, uint8_t vector);

/* The key with its scan code on a US keyboard. */
uint16_t bios_key_word(char key);

/* A number below 100, in BCD. */
uint8_t bios_bcd(int number);

/* ---- breaks.c ---- */

void breaks_set_up(emu16 *m);

/* What INT 1Bh and INT 23h do unless they are hooked. */
dos_error serve_break_key(dos_services *dos);
dos_error serve_break_exit(dos_services *dos);

/* The first is DOS's machine_system `press_break`. The second passes that on as INT 1Bh. */
void breaks_press_key(emu16 *m);
emu16_status breaks_offer_key(emu16 *m);

/* Whether the INT 21h call in these registers looks for Ctrl-Break. */
bool breaks_is_heeded(const dos_services *dos, const emu16_registers *r);

/* These find the registers of an INT 21h call, which is made later if the handler allows. */
emu16_status breaks_raise(emu16 *m);
emu16_status breaks_raise_critical_error(emu16 *m, bool is_device);

/*
 * True if this INT is the one after such a handler. The stack then has just the frame of the call
 * that was put off, and `*instead` is what is to serve it, or NULL for the usual function.
 */
bool breaks_take_answer(emu16 *m, const dos_function **instead);

#endif

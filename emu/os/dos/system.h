/* What the parts of the real-mode system share: its layout in memory, and its state. */
#ifndef EMU16_DOS_SYSTEM_H
#define EMU16_DOS_SYSTEM_H

#include <stdatomic.h>

#include "os/dos/hardware.h"
#include "os/dos/screen.h"

/* Segments. */
enum {
    BIOS_DATA = 0x0040,
    DOS_DATA = 0x0070,
    FIRST_MCB = 0x0100,
    SHELL_PSP = 0x0101, /* the first program's parent; an empty machine's stack follows it */
    SHELL_PARAGRAPHS = 0x0110,
    UPPER_START = 0xD000,
    ROM = 0xF000
};

enum {
    VECTOR_NMI = 0x02,
    VECTOR_INVALID_OPCODE = 0x06,
    VECTOR_TIMER = 0x08,
    VECTOR_KEYBOARD = 0x16,
    VECTOR_CLOCK = 0x1A,
    VECTOR_BREAK_KEY = 0x1B,
    VECTOR_USER_TIMER = 0x1C,
    VECTOR_DOS = 0x21,
    VECTOR_EXIT = 0x22,
    VECTOR_CRITICAL_ERROR = 0x24,
    VECTOR_IDLE = 0x28,
    VECTOR_MULTIPLEX = 0x2F,
    VECTOR_CPM = 0x30,
    VECTOR_EMS = 0x67,
    VECTOR_X87 = 0x75
};

/* Offsets in DOS_DATA. */
enum {
    DATA_FIRST_MCB = 0x24,
    DATA_LISTS = 0x26, /* what 52h points to */
    DATA_NUL_NAME = DATA_LISTS + 0x2C,
    DATA_UPPER_LINK = DATA_LISTS + 0x66,
    DATA_IN_DOS = 0x321,
    DATA_LEAD_BYTES = 0x330,
    DATA_CAPITALS = 0x340,
    DATA_COLLATION = 0x3D0
};

/* Offsets in the ROM. It starts with a stub for each vector, and EMS_SEGMENT lies at 0E00h. */
enum {
    ROM_CASE_MAP = 0x0400,
    ROM_CPM_ENTRY = 0x0410,
    ROM_WAIT = 0x0E40,
    ROM_BREAK = 0x0E60,
    ROM_CRITICAL_ERROR = 0x0E70,
    ROM_DEVICE_HEADER = 0x0E80,
    ROM_DISK_HEADER = 0x0E92,
    ROM_DATE = 0xFFF5,
    ROM_MODEL = 0xFFFE
};

/* In the order in which DOS leaves them on a stack. */
#define SAVED_REGISTERS(r)                                                                         \
    &(r)->ax, &(r)->bx, &(r)->cx, &(r)->dx, &(r)->si, &(r)->di, &(r)->bp, &(r)->ds, &(r)->es

#define PROCESS_LIMIT 64U /* of those that have symbols */
#define RECENT_FREES 16U

typedef struct paragraph_range {
    uint16_t start, size;
} paragraph_range;

typedef struct system_state {
    uint16_t upper_link; /* the MCB that bridges to upper memory, or 0 */
    bool is_linked;
    uint8_t strategy;
    uint32_t peak_bytes;
    uint32_t pooled_bytes;               /* in EMS and XMS blocks */
    paragraph_range freed[RECENT_FREES]; /* the newest first */

    uint16_t first_psp; /* of the program that the host loaded, or 0 */
    bool has_ended, stays_resident;
    uint16_t child_result;
    struct {
        uint16_t psp;
        uint32_t module;
    } processes[PROCESS_LIMIT];

    bool is_break_pending;
    timer_state timer;
    port_state ports;
    wait_state waits;
    screen_state screen;
} system_state;

typedef struct dos_machine {
    dos_services *dos;
    const system_state *state;
    const struct driver_state *drivers; /* NULL without EMS and XMS */
    atomic_bool is_break_pressed;
    bool delays_reuse;
    bool chain_has_changed;                   /* since block events were last sent */
    const struct announced_blocks *announced; /* NULL until a tool tracks blocks */
} dos_machine;

static inline dos_machine *machine_of(const emu16 *m)
{
    return machine_system_state(m);
}

static inline const system_state *system_look(const emu16 *m)
{
    return machine_of(m)->state;
}

static inline system_state *system_change(emu16 *m)
{
    return MACHINE_EDIT(m, system_look(m));
}

/* DOS's own structures, which observers do not hear of. They see what the guest does. */
void low_read(emu16 *m, emu16_far from, void *to, uint32_t size);
void low_write(emu16 *m, emu16_far to, const void *from, uint32_t size);
uint32_t low_read32(emu16 *m, emu16_far from);
#define low_read16(m, from) ((uint16_t)low_read32(m, from))
#define low_write16(m, to, value) low_write(m, to, &(uint16_t){value}, 2)
#define low_write32(m, to, value) low_write(m, to, &(uint32_t){value}, 4)

static inline emu16_far in_bios(uint16_t offset)
{
    return emu16_make_far(BIOS_DATA, offset);
}

static inline emu16_far in_rom(uint16_t offset)
{
    return emu16_make_far(ROM, offset);
}

static inline emu16_far vector_place(uint8_t vector)
{
    return emu16_make_far(0, (uint16_t)(vector * 4));
}

#endif

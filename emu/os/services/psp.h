/* Building a program segment prefix. */
#ifndef EMU16_DOS_PSP_H
#define EMU16_DOS_PSP_H

#include "os/services/call.h"

/* Offsets in the parameter block of 4Bh. The last two are results of 4B01h. */
enum {
    EXECUTE_ENVIRONMENT = 0x00,
    EXECUTE_TAIL = 0x02,
    EXECUTE_FIRST_FCB = 0x06,
    EXECUTE_SECOND_FCB = 0x0A,
    EXECUTE_STACK = 0x0E,
    EXECUTE_ENTRY = 0x12
};

/* The fixed parts, with the current process as the parent and no handles. */
void psp_fill(const dos_services *dos, uint16_t segment, uint8_t psp[DOS_PSP_SIZE]);

/* Adds the standard handles, the command tail and its FCBs. Sets `status` if the tail is bad. */
void psp_fill_for_command(dos_services *dos, const char *const *arguments,
                          uint8_t psp[DOS_PSP_SIZE]);

/* Sets the command tail and its FCBs. False if the text is too long. */
bool psp_set_tail(dos_services *dos, const char *text, uint8_t psp[DOS_PSP_SIZE]);

void psp_make_current(dos_services *dos, uint16_t segment);

/* ---- fcb.c ---- */

#define FCB_NAME_SIZE 12U /* the drive and the mask */
#define PARSE_SKIP_SEPARATOR 0x01U
#define PARSE_BAD_DRIVE 0xFFU

/* 29h: moves `*text` past one name and returns AL. `offset` is the FCB's in the guest. */
uint8_t fcb_parse_name(dos_services *dos, const char **text, uint8_t options, uint16_t offset,
                       uint8_t name[FCB_NAME_SIZE]);

#endif

/* The file control block services of DOS 1. */
#ifndef EMU16_DOS_FCB_H
#define EMU16_DOS_FCB_H

#include "os/services/call.h"

#define FCB_NAME_SIZE 12U /* the drive and the mask */
#define PARSE_SKIP_SEPARATOR 0x01U
#define PARSE_BAD_DRIVE 0xFFU

/* 29h: moves `*text` past one name and returns AL. `offset` is the FCB's in the guest. */
uint8_t fcb_parse_name(dos_services *dos, const char **text, uint8_t options, uint16_t offset,
                       uint8_t name[FCB_NAME_SIZE]);

#endif

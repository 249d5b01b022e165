/* Sizes, addresses and codes that every PC has. */
#ifndef EMU16_PC_H
#define EMU16_PC_H

#include <stdint.h>

#define PARAGRAPH 16U
#define ROM_START 0xF0000U
#define TICK_MICROSECONDS INT64_C(54925) /* of the BIOS's clock */
#define CTRL_Z '\x1A'                    /* ends a text file, and stands for the end of the input */

#endif

/* Programs that Microsoft's EXEPACK or LINK /EXEPACK has packed. */
#ifndef EMU16_EXEPACK_H
#define EMU16_EXEPACK_H

#include "emu16/base.h"

/*
 * Gives the plain MZ file, which the caller frees, and changes `*size` to its size. It asks DOS for
 * as much memory as the packed one. NULL for any other file, and if the host is out of memory.
 */
uint8_t *exepack_unpack(const uint8_t *bytes, size_t *size);

#endif

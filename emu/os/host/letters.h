/* Which folder each drive letter stands for. */
#ifndef EMU16_DOS_LETTERS_H
#define EMU16_DOS_LETTERS_H

#include "emu16/machine.h"
#include "os/host/names.h"

/*
 * Sets each of `folders` to a string of the options, or to NULL. A folder with no letter takes the
 * first free one from C. Gives EMU16_BAD_ARGUMENT if a letter is given twice or none is left.
 */
emu16_status letters_assign(const emu16_options *options, const char *folders[DRIVE_COUNT],
                            emu16_error *error);

#endif

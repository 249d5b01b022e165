#ifndef EMU16_CHECK_START_H
#define EMU16_CHECK_START_H

#include "emu16/machine.h"

/* Puts a new machine under the checker, before anything is loaded into it. */
emu16_status checker_start(emu16 *m, const emu16_options *options);

#endif

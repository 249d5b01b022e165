#ifndef EMU16_COVERAGE_H
#define EMU16_COVERAGE_H

#include "emu16/base.h"

/*
 * If the environment variable EMU16_COVERAGE names a file, the machine adds its coverage to that
 * file when it is destroyed. Fails if the file cannot be opened.
 */
emu16_status coverage_follow_environment(emu16 *m);

#endif

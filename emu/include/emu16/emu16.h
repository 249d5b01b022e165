/* All of emu16's C API but the cmocka assertions, which are in emu16/cmocka.h. */
#ifndef EMU16_H
#define EMU16_H

#include "emu16/allocations.h"
#include "emu16/call.h"
#include "emu16/check.h"
#include "emu16/debug.h"
#include "emu16/hooks.h"
#include "emu16/inspect.h"
#include "emu16/machine.h"
#include "emu16/replay.h"
#include "emu16/report.h"
#include "emu16/services.h"
#include "emu16/symbols.h"
#include "emu16/testing.h"
#include "emu16/win16.h"

#endif

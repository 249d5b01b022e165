/*
 * All of emu16's C API but the cmocka assertions, which are in emu16/cmocka.h.
 *
 * Most programs need only machine.h (create, run, read, write, snapshots) and call.h.
 *
 * A call that returns a status other than EMU16_OK leaves the reason in emu16_last_error, or in its
 * `error` argument if it has one. Any call that allocates can give EMU16_NO_MEMORY. Unless its
 * comment says otherwise, a call that returns no status cannot fail, and a call takes time in
 * proportion to the data that it is given or gives back.
 *
 * The guest is the 16-bit code, and the host is your program. The system is the emulated DOS or
 * Win16 KERNEL, and a service is one call to it. A module is one loaded program or DLL.
 */
#ifndef EMU16_H
#define EMU16_H

#include "emu16/allocations.h"
#include "emu16/call.h"
#include "emu16/check.h"
#include "emu16/debug.h"
#include "emu16/drive.h"
#include "emu16/hooks.h"
#include "emu16/inspect.h"
#include "emu16/machine.h"
#include "emu16/objects.h"
#include "emu16/replay.h"
#include "emu16/report.h"
#include "emu16/services.h"
#include "emu16/symbols.h"
#include "emu16/testing.h"
#include "emu16/win16.h"

#endif

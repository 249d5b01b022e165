/* What the rest of Windows needs of USER. */
#ifndef EMU16_USER_SYSTEM_H
#define EMU16_USER_SYSTEM_H

#include "os/win16/calls.h"

/* Call it once the stubs exist. `k->user` is the caller's to free. */
emu16_status user_start(kernel *k);

/* The first comes before the checker looks for leaks, and the second after. */
void user_leave_task(kernel_call *call);
void user_end_task(kernel_call *call);

/* Unregisters the classes of a module that is being unloaded. */
void user_forget_module(kernel *k, uint16_t module);

/* Remembers text that is drawn in a window, so that a script can expect it. */
void user_note_text(kernel_call *call, uint16_t handle, const char *text, size_t length);

#endif

/* Running DLLs' entry points and WEPs, as steps of a service that is entered again after each. */
#ifndef EMU16_LIBRARIES_H
#define EMU16_LIBRARIES_H

#include "os/win16/calls.h"
#include "os/win16/loader.h"

/*
 * Starts what `root` needs, imports first. The call is diverted until all have started. Returns the
 * DLL whose entry point has failed, otherwise NULL. It uses the call's frame.
 */
const win16_module *libraries_start(kernel_call *call, const win16_module *root);

/* Runs the WEP of each DLL that nothing needs any more. False while the call is diverted. */
bool libraries_stop_unneeded(kernel_call *call);

/* The modules that no load, no import and no running entry point or WEP holds. */
uint64_t libraries_unneeded(const kernel *k);

/* Ends the run with an error that names the DLL which `libraries_start` returned. */
void libraries_report_failure(kernel_call *call, const win16_module *failed);

/* Prepares the run that starts a DLL for the host. */
emu16_status libraries_begin_host_load(kernel *k, const win16_module *library);

#endif

/* The code segment that every import leads into. */
#ifndef EMU16_WIN16_STUBS_H
#define EMU16_WIN16_STUBS_H

#include "os/win16/calls.h"

/* The segment holds the default interrupt handlers, the gates, and then the stubs. */
#define HANDLER_SIZE 4U
#define STUB_SIZE 6U
#define GATE_SIZE 16U
#define FIRST_GATE (256U * HANDLER_SIZE)
#define RESUME_GATE (FIRST_GATE + GATE_RESUME * GATE_SIZE)
#define FIRST_STUB (FIRST_GATE + GATE_COUNT * GATE_SIZE)

/* Huge for an offset below the first stub. */
static inline size_t stub_index(uint16_t offset)
{
    return ((size_t)offset - FIRST_STUB) / STUB_SIZE;
}

/* Works out a row's layout from its signature and its name. */
void service_prepare(service *row);

/* Makes a stub pop the arguments of `served`, or none if that is NULL. */
void stub_write(kernel *k, size_t index, const service *served);

#endif

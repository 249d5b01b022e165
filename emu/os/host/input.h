/* Standard input, kept in a window so that it can be peeked at, sought in, and read twice. */
#ifndef EMU16_DOS_INPUT_H
#define EMU16_DOS_INPUT_H

#include "base/array.h"
#include "os/host/host.h"

typedef struct input_window {
    ARRAY(char) bytes;
    uint64_t start;    /* the position of the first byte kept */
    uint64_t position; /* of the live run */
    bool is_terminal;
} input_window;

/*
 * Serves a HOST_INPUT_ request. A trial passes a `position` of its own: what it reads ahead stays
 * for the live run, and it never waits for a terminal.
 */
emu16_status input_perform(emu16 *m, input_window *input, uint64_t *position,
                           const host_request *request, host_reply *reply);

#endif

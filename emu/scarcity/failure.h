/* Counting a machine's requests for memory, and failing one of them. */
#ifndef EMU16_FAILURE_H
#define EMU16_FAILURE_H

#include "alloc/regions.h"

typedef struct request_counter {
    emu16_request_level level;
    uint64_t requests, failing;
} request_counter;

typedef struct failures {
    tracker *blocks;
    const request_counter *counter;
    emu16_observer observer;
    void (*on_request)(void *context, uint32_t stack); /* may be NULL */
    void *context;
} failures;

/* NULL before emu16_fail_request. */
failures *failures_of(const emu16 *m);

/* How many requests have been made since emu16_fail_request, at the level given there. */
uint64_t scarcity_request_count(emu16 *m);

#endif

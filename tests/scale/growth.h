#ifndef TESTS_SCALE_GROWTH_H
#define TESTS_SCALE_GROWTH_H

#include "emu16/cmocka.h"
#include "support/support.h"

typedef struct footprint {
    size_t mapped, resident, allocated; /* bytes */
    size_t descriptors;
} footprint;

/* A sanitizer's own memory grows, and it finds leaks by itself. */
void skip_if_sanitized(void);

footprint process_footprint(void);
void assert_no_larger(footprint before);

/* Makes this many calls on each target, some of which reach the system. */
void calls_leave_the_process_no_larger(unsigned calls);

#endif

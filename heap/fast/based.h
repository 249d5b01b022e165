/* Based heaps: one segment each, named by the program. DGROUP names the near heap. */
#ifndef HEAP16_FAST_BASED_H
#define HEAP16_FAST_BASED_H

#include "fast/fast.h"
#include "heap16.h"

/* The oldest of the ring of all based heaps, or 0. */
extern uint16_t __near heap16_based_segments;

#endif

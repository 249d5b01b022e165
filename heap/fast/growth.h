/* What a program may say about the heap's growth. The debug heap's malloc family obeys it too. */
#ifndef HEAP16_FAST_GROWTH_H
#define HEAP16_FAST_GROWTH_H

#include <stdint.h>

/* The system is asked for multiples of this, or for nothing while _heapenable has made it 0. */
extern uint16_t __near heap16_step;
#define FAST_STEP 1024U

/* While it has the C library's first value, the heap chooses its own steps. */
extern unsigned __near _amblksiz;
#define FAST_FIRST_AMBLKSIZ 8192U

#endif

#include "fast/growth.h"

/* Alone in its object, so that a program can define its own. */
unsigned __near _amblksiz = FAST_FIRST_AMBLKSIZ;

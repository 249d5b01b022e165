/* See arena.h. */
#define FAST_OTHER_ARENA
#include "fast/resize.c" /* NOLINT(bugprone-suspicious-include) */

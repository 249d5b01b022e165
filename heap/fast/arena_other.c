/* See arena.h. */
#define FAST_OTHER_ARENA
#include "fast/arena.c" /* NOLINT(bugprone-suspicious-include) */

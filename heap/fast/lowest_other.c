/* See arena.h. */
#define FAST_OTHER_ARENA
#include "fast/lowest.c" /* NOLINT(bugprone-suspicious-include) */

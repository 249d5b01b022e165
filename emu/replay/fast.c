/* The driver of `fast`, and of any program's own malloc family. */
#include "replay/heaps.h"

static const char *const functions[] = {"malloc", "realloc", "free", NULL};

const heap_driver fast_driver = {
    .info = {"fast", "heap16's replacement for malloc", "lsmch", "lsmc"},
    .family = "fast",
    .functions = functions,
    .advance = replay_standard,
};

/* The allocator for DGROUP. */
#define ARENA heap16_near_arena
#define ARENA_CALL(name) heap16_near_##name
#define IS_ALL(block, end) 0

#include "fast/arena.h"

fast_arena __near heap16_near_arena;

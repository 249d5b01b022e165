/* The allocator for far and based segments. */
#define ARENA (heap16_origin.arena)
#define ARENA_CALL(name) heap16_far_##name
#define IS_ALL(block, block_end) ((block) == FAST_FIRST_BLOCK && (block_end) == heap16_origin.end)

#include "fast/arena.h"

/* A new place for a block that keeps growing. Alone in its object, which few programs need twice.
 */
#include "fast/arena.h"

/*
 * Takes the whole of the lowest hole that has `size` bytes, from FAST_SMALL; or returns 0. A
 * growing block leaves holes that are too small for it, and this keeps them together.
 */
uint16_t __near ARENA_CALL(take_lowest)(uint16_t size)
{
    uint16_t __near *bin = size < FAST_HUGE ? BIN_FOR_MEDIUM(size) : BIN_FOR_HUGE;
    uint16_t lowest = 0;

    do {
        for (uint16_t block = *bin; block != 0; block = LINKS(block)->next)
            if (HEADER(block) >= size && block <= (uint16_t)(lowest - 1))
                lowest = block;
    } while (bin++ != BIN_FOR_HUGE);
    if (lowest != 0) {
        FLAG(lowest + HEADER(lowest))--;
        (void)unlink_block(lowest);
    }
    return lowest;
}

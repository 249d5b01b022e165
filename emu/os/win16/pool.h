/* Blocks of any size for the host's own records, in reserved memory. A block is named by offset. */
#ifndef EMU16_WIN16_POOL_H
#define EMU16_WIN16_POOL_H

#include "os/win16/kernel.h"

#define POOL_SIZE (10U << 20)

/* Zeroed memory, in constant time but for the zeroing. 0 if there is no room. */
uint32_t pool_take(kernel *k, size_t size);
void pool_return(kernel *k, uint32_t block, size_t size);

/* Whether a block of `size` bytes may simply be called one of `new_size`. */
bool pool_is_same_room(size_t size, size_t new_size);

/* Keeps the bytes and zeroes the new ones. 0, with the block untouched, if there is no room. */
uint32_t pool_resize(kernel *k, uint32_t block, size_t size, size_t new_size);

static inline const void *pool_view(const kernel *k, uint32_t block)
{
    return k->pool.items + block;
}

static inline void *pool_edit(kernel *k, uint32_t block, size_t size)
{
    return cpu_poke(k->cpu, k->pool.address + block, (uint32_t)size);
}

#endif

/* Sizes round up to a power of two, and each size has a list of free blocks. */
#include "os/win16/pool.h"

#include <string.h>

#include "base/bytes.h"

#define SMALLEST_CLASS 4U

/*
 * This starts the pool, so no block has offset 0. The lists for classes below SMALLEST_CLASS are
 * never used, so the pool's first bytes stay zeros.
 */
typedef struct pool_head {
    uint32_t free[31]; /* by class; a free block starts with the offset of the next */
    uint32_t used;     /* the bytes after the head that have ever been given out */
} pool_head;

static unsigned class_of(size_t size)
{
    unsigned shift = SMALLEST_CLASS;
    while ((size_t)1 << shift < size)
        shift++;
    return shift;
}

bool pool_is_same_room(size_t size, size_t new_size)
{
    return new_size <= POOL_SIZE && class_of(new_size) == class_of(size);
}

uint32_t pool_take(kernel *k, size_t size)
{
    if (size > POOL_SIZE)
        return 0;
    const unsigned size_class = class_of(size);
    pool_head *head = pool_edit(k, 0, sizeof *head);
    uint32_t block = head->free[size_class];
    if (block != 0) {
        head->free[size_class] = load32(pool_view(k, block));
    } else if (1U << size_class <= POOL_SIZE - sizeof *head - head->used) {
        block = (uint32_t)sizeof *head + head->used;
        head->used += 1U << size_class;
    }
    if (block != 0 && size != 0)
        memset(pool_edit(k, block, size), 0, size);
    return block;
}

void pool_return(kernel *k, uint32_t block, size_t size)
{
    pool_head *head = pool_edit(k, 0, sizeof *head);
    store32(pool_edit(k, block, sizeof block), head->free[class_of(size)]);
    head->free[class_of(size)] = block;
}

uint32_t pool_resize(kernel *k, uint32_t block, size_t size, size_t new_size)
{
    if (pool_is_same_room(size, new_size)) {
        if (new_size > size)
            memset(pool_edit(k, block + (uint32_t)size, new_size - size), 0, new_size - size);
        return block;
    }
    const uint32_t moved = pool_take(k, new_size);
    if (moved == 0)
        return 0;
    const size_t kept = size < new_size ? size : new_size;
    if (kept != 0)
        memcpy(pool_edit(k, moved, kept), pool_view(k, block), kept);
    pool_return(k, block, size);
    return moved;
}

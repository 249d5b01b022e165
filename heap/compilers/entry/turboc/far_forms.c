/*
 * farmalloc and its kin, in every model. Turbo C's own grow the program's DOS block, which they
 * cannot do once heap16 has taken the memory above it.
 */
#include "compilers/entry/entry.h"
#include "os/huge.h"

const char __near heap16_far_forms_are_linked = 0;

static void *take(uint32_t size, const char *file, unsigned line)
{
    START();
    return heap16_long_take(size, file, line);
}

static void *move(void *block, uint32_t size, const char *file, unsigned line)
{
    uint32_t kept = heap16_long_size(block);
    void *moved = NULL;

    heap16_os_enter();
    if (block && kept == 0) /* the debug heap has reported it */
        return NULL;
    if (size != 0 && (moved = take(size, file, line)) == NULL)
        return NULL;
    heap16_huge_copy(moved, block, size < kept ? size : kept);
    heap16_long_release(block, file, line);
    return moved;
}

void *heap16_far_resize_any(void *block, size_t size, const char *file, unsigned line)
{
    START();
    return heap16_is_long(block) ? move(block, size, file, line)
                                 : heap16_c_resize(0, block, size, file, line);
}

void *HEAP16_API heap16_debug_farmalloc_at(uint32_t size, const char *file, unsigned line)
{
    return take(size, file, line);
}

void HEAP16_API heap16_debug_farfree_at(void *block, const char *file, unsigned line)
{
    heap16_long_release(block, file, line);
}

void *ENTRY farmalloc(uint32_t size)
{
    return take(size, NULL, 0);
}

void *ENTRY farcalloc(uint32_t count, uint32_t size)
{
    uint32_t bytes = heap16_huge_product(count, size);
    void *block = take(bytes, NULL, 0);

    if (block)
        heap16_huge_clear(block, bytes);
    return block;
}

void *ENTRY farrealloc(void *block, uint32_t size)
{
    return move(block, size, NULL, 0);
}

void ENTRY farfree(void *block)
{
    heap16_long_release(block, NULL, 0);
}

/* Programs pass this straight to farmalloc, so it leaves room for that block's overhead. */
static uint32_t room(void)
{
    const uint32_t overhead = 1024;
    uint32_t largest = heap16_os_largest();

    return largest > overhead ? largest - overhead : 0;
}

uint32_t ENTRY farcoreleft(void)
{
    return room();
}

#if !NEAR_DATA
uint32_t ENTRY coreleft(void)
{
    return room();
}
#endif

/* Lets a program that includes heap16/redirect.h be linked with the fast heap too. */
#include "heap16.h"
#include "heap16/debug.h"

#define IGNORE_PLACE ((void)file, (void)line)

void *HEAP16_API heap16_debug_malloc_at(size_t size, const char __far *file, unsigned line)
{
    IGNORE_PLACE;
    return malloc(size);
}

void *HEAP16_API heap16_debug_calloc_at(size_t count, size_t size, const char __far *file,
                                        unsigned line)
{
    IGNORE_PLACE;
    return calloc(count, size);
}

void *HEAP16_API heap16_debug_realloc_at(void *block, size_t size, const char __far *file,
                                         unsigned line)
{
    IGNORE_PLACE;
    return realloc(block, size);
}

void HEAP16_API heap16_debug_free_at(void *block, const char __far *file, unsigned line)
{
    IGNORE_PLACE;
    free(block);
}

void __huge *HEAP16_API heap16_debug_halloc_at(long count, size_t size, const char __far *file,
                                               unsigned line)
{
    IGNORE_PLACE;
    return halloc(count, size);
}

void HEAP16_API heap16_debug_hfree_at(void __huge *block, const char __far *file, unsigned line)
{
    IGNORE_PLACE;
    hfree(block);
}

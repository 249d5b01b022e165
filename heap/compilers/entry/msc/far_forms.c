/* _fmalloc and its kin, in every model. */
#include "compilers/entry/entry.h"

const char __near heap16_far_forms_are_linked = 0;

LINK_AS(entry_fmalloc, "__fmalloc")
LINK_AS(entry_fcalloc, "__fcalloc")
LINK_AS(entry_frealloc, "__frealloc")
LINK_AS(entry_ffree, "__ffree")
LINK_AS(entry_fmsize, "__fmsize")
LINK_AS(entry_fexpand, "__fexpand")

void *ENTRY entry_fmalloc(size_t size)
{
    START();
    return heap16_own_malloc_at(AT_LEAST_ONE(size), NULL, 0);
}

void *ENTRY entry_fcalloc(size_t count, size_t size)
{
    START();
    return heap16_c_zeroed(0, AT_LEAST_ONE(count), AT_LEAST_ONE(size), NULL, 0);
}

void *ENTRY entry_frealloc(void *block, size_t size)
{
    START();
    return heap16_c_resize(0, block, size, NULL, 0);
}

void ENTRY entry_ffree(void *block)
{
    _ffree(block);
}

size_t ENTRY entry_fmsize(void *block)
{
    return _fmsize(block);
}

void *ENTRY entry_fexpand(void *block, size_t size)
{
    return _fexpand(block, size);
}

#if !NEAR_DATA
LINK_AS(entry_msize, "__msize")
LINK_AS(entry_expand, "__expand")

size_t ENTRY entry_msize(void *block)
{
    return _fmsize(block);
}

void *ENTRY entry_expand(void *block, size_t size)
{
    return _fexpand(block, size);
}
#endif

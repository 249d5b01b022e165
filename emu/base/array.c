#include "base/array.h"

#include <stdlib.h>
#include <string.h>

bool array_grow(void *items, size_t *capacity, size_t total, size_t item_size)
{
    size_t wanted = *capacity < 8 ? 16 : *capacity * 2;
    if (wanted < total)
        wanted = total;
    /* `items` points to a pointer of some other type, so it is copied rather than cast. */
    void *memory;
    memcpy(&memory, items, sizeof memory);
    memory = reallocarray(memory, wanted, item_size);
    if (memory == NULL)
        return false;
    memcpy(items, &memory, sizeof memory);
    *capacity = wanted;
    return true;
}

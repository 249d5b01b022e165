/* Growable arrays: `ARRAY(int) numbers = {0}; ARRAY_PUSH(&numbers, 7); free(numbers.items);` */
#ifndef EMU16_ARRAY_H
#define EMU16_ARRAY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define ARRAY(type)                                                                                \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count, capacity;                                                                    \
    }

/* Both are false, with the array unchanged, if the host is out of memory. */
/* NOLINTBEGIN(bugprone-sizeof-expression): the items may be pointers. */
#define ARRAY_RESERVE(array, total)                                                                \
    ((total) <= (array)->capacity ||                                                               \
     array_grow(&(array)->items, &(array)->capacity, (total), sizeof *(array)->items))
#define ARRAY_PUSH(array, ...)                                                                     \
    (ARRAY_RESERVE(array, (array)->count + 1) &&                                                   \
     ((array)->items[(array)->count] = (__VA_ARGS__), ++(array)->count))

#define COUNT_OF(items) (sizeof(items) / sizeof *(items))
/* NOLINTEND(bugprone-sizeof-expression) */

static inline uint32_t smaller(uint32_t a, uint32_t b)
{
    return a < b ? a : b;
}

static inline uint32_t larger(uint32_t a, uint32_t b)
{
    return a > b ? a : b;
}

/* By how much `a` exceeds `b`, or 0. */
static inline uint32_t excess(uint32_t a, uint32_t b)
{
    return a > b ? a - b : 0;
}

bool array_grow(void *items, size_t *capacity, size_t total, size_t item_size);

#endif

/* Arrays of records that are kept in order of one 32-bit member. */
#ifndef EMU16_SORTED_H
#define EMU16_SORTED_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct sorted {
    void *items;
    size_t count, size;
    size_t offset; /* of the key in a record */
} sorted;

#define SORTED(items, count, member)                                                               \
    ((sorted){(void *)(items), count, sizeof *(items), offsetof(__typeof__(*(items)), member)})
#define SORTED_COUNT_BELOW(items, count, member, key)                                              \
    sorted_count_below(SORTED(items, count, member), key)

/* In linear time; equal keys keep their order. False if the host is out of memory. */
bool sorted_sort(sorted records);

/* How many of the records have a key below `key`. */
size_t sorted_count_below(sorted records, uint64_t key);

#endif

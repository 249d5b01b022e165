#include "base/sorted.h"

#include <stdlib.h>
#include <string.h>

/* Three digits cover a key. */
#define DIGIT_BITS 11U
#define DIGITS (1U << DIGIT_BITS)

static uint32_t key_at(const sorted *records, size_t index)
{
    uint32_t key;
    memcpy(&key, (char *)records->items + index * records->size + records->offset, sizeof key);
    return key;
}

/* Each of the numbers is a key above the index of its record. */
static void sort_by_digit(const uint64_t *from, uint64_t *to, size_t count, unsigned digit)
{
    const unsigned shift = 32 + digit * DIGIT_BITS;
    uint32_t starts[DIGITS + 1] = {0};
    for (size_t i = 0; i < count; i++)
        starts[(from[i] >> shift) % DIGITS + 1]++;
    for (size_t i = 1; i < DIGITS; i++)
        starts[i] += starts[i - 1];
    for (size_t i = 0; i < count; i++)
        to[starts[(from[i] >> shift) % DIGITS]++] = from[i];
}

bool sorted_sort(sorted records)
{
    const size_t count = records.count;
    size_t ordered = 1;
    while (ordered < count && key_at(&records, ordered - 1) <= key_at(&records, ordered))
        ordered++;
    if (ordered >= count)
        return true;

    uint64_t *keys = calloc(2 * count, sizeof *keys);
    char *copy = malloc(count * records.size);
    const bool has_room = keys != NULL && copy != NULL;
    if (has_room) {
        uint64_t *other = keys + count;
        for (size_t i = 0; i < count; i++)
            other[i] = (uint64_t)key_at(&records, i) << 32 | i;
        sort_by_digit(other, keys, count, 0);
        sort_by_digit(keys, other, count, 1);
        sort_by_digit(other, keys, count, 2);
        memcpy(copy, records.items, count * records.size);
        for (size_t i = 0; i < count; i++)
            memcpy((char *)records.items + i * records.size,
                   copy + (uint32_t)keys[i] * records.size, records.size);
    }
    free(keys);
    free(copy);
    return has_room;
}

size_t sorted_count_below(sorted records, uint64_t key)
{
    size_t low = 0;
    for (size_t high = records.count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (key_at(&records, middle) < key)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

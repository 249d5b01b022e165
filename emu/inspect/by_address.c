#include "inspect/by_address.h"

#include <stdlib.h>
#include <string.h>

/* Three digits cover an address. */
#define DIGIT_BITS 11U
#define DIGITS (1U << DIGIT_BITS)

static emu16_address address_at(const by_address *records, size_t index)
{
    emu16_address address;
    memcpy(&address, (char *)records->items + index * records->size + records->offset,
           sizeof address);
    return address;
}

/* Each key is an address above the index of its record. */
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

bool by_address_sort(by_address records)
{
    const size_t count = records.count;
    size_t ordered = 1;
    while (ordered < count && address_at(&records, ordered - 1) <= address_at(&records, ordered))
        ordered++;
    if (ordered >= count)
        return true;

    uint64_t *keys = calloc(2 * count, sizeof *keys);
    char *copy = malloc(count * records.size);
    const bool has_room = keys != NULL && copy != NULL;
    if (has_room) {
        uint64_t *other = keys + count;
        for (size_t i = 0; i < count; i++)
            other[i] = (uint64_t)address_at(&records, i) << 32 | i;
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

size_t by_address_count_below(by_address records, uint64_t address)
{
    size_t low = 0;
    for (size_t high = records.count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (address_at(&records, middle) < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

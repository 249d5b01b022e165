#include "check/origins.h"

#include <stdlib.h>

#define UNKNOWN_NUMBER UINT16_MAX
/* Recursion makes backtraces without end. Past this many, one stands for all at its site. */
#define MAX_WHOLE_STACKS 0x8000U

void origins_free(origins *all)
{
    free(all->entries.items);
    free(all->numbers.entries);
}

cpu_origin origins_add(origins *all, const stacks *backtraces, origin fresh)
{
    uint64_t key = (uint64_t)fresh.stack << 8 | fresh.kind << 2 | fresh.is_in_program << 1 |
                   fresh.is_in_library;
    uint32_t number = number_map_get(&all->numbers, key);
    if (number == 0 && all->entries.count >= MAX_WHOLE_STACKS) {
        key = stacks_site(backtraces, fresh.stack) << 8 | (uint8_t)key;
        number = number_map_get(&all->numbers, key);
    }
    if (number != 0)
        return (cpu_origin)number;
    number = (uint32_t)all->entries.count + 1;
    return number < UNKNOWN_NUMBER && ARRAY_PUSH(&all->entries, fresh) &&
                   number_map_put(&all->numbers, key, number)
               ? (cpu_origin)number
               : UNKNOWN_NUMBER;
}

origin origins_get(const origins *all, cpu_origin number)
{
    return number - 1U < all->entries.count ? all->entries.items[number - 1] : (origin){0};
}

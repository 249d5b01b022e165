#include "base/number_map.h"

#include <stdlib.h>

static size_t mask_of(const number_map *map)
{
    return ((size_t)1 << map->bits) - 1;
}

static size_t home_of(const number_map *map, uint64_t key)
{
    return (size_t)(key * UINT64_C(0x9E3779B97F4A7C15) >> (64 - map->bits));
}

/* The key's entry, or the empty one where it belongs. */
static number_entry *entry_for(const number_map *map, uint64_t key)
{
    size_t at = home_of(map, key);
    while (map->entries[at].value != 0 && map->entries[at].key != key)
        at = (at + 1) & mask_of(map);
    return &map->entries[at];
}

static bool grow(number_map *map)
{
    number_map larger = {.count = map->count, .bits = map->entries == NULL ? 8 : map->bits + 1};
    larger.entries = calloc(mask_of(&larger) + 1, sizeof *larger.entries);
    if (larger.entries == NULL)
        return false;
    for (size_t i = 0; map->entries != NULL && i <= mask_of(map); i++)
        if (map->entries[i].value != 0)
            *entry_for(&larger, map->entries[i].key) = map->entries[i];
    free(map->entries);
    *map = larger;
    return true;
}

uint32_t number_map_get(const number_map *map, uint64_t key)
{
    return map->entries == NULL ? 0 : entry_for(map, key)->value;
}

bool number_map_put(number_map *map, uint64_t key, uint32_t value)
{
    if ((map->entries == NULL || map->count > mask_of(map) / 2) && !grow(map))
        return false;
    number_entry *entry = entry_for(map, key);
    map->count += entry->value == 0;
    *entry = (number_entry){key, value};
    return true;
}

uint32_t number_map_take(number_map *map, uint64_t key)
{
    const uint32_t value = number_map_get(map, key);
    if (value == 0)
        return 0;

    /* Later entries of the cluster move back, so that no search ends early at the gap. */
    const size_t mask = mask_of(map);
    size_t gap = (size_t)(entry_for(map, key) - map->entries);
    for (size_t at = (gap + 1) & mask; map->entries[at].value != 0; at = (at + 1) & mask) {
        if (((at - home_of(map, map->entries[at].key)) & mask) >= ((at - gap) & mask)) {
            map->entries[gap] = map->entries[at];
            gap = at;
        }
    }
    map->entries[gap].value = 0;
    map->count--;
    return value;
}

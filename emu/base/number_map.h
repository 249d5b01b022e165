/* A hash table from 64-bit keys to 32-bit values other than 0. Start from {0}. */
#ifndef EMU16_NUMBER_MAP_H
#define EMU16_NUMBER_MAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct number_entry {
    uint64_t key;
    uint32_t value;
} number_entry;

typedef struct number_map {
    number_entry *entries; /* the owner's to free */
    size_t count;
    unsigned bits;
} number_map;

/* 0 if the key is absent. */
uint32_t number_map_get(const number_map *map, uint64_t key);

/* False if the host is out of memory. */
bool number_map_put(number_map *map, uint64_t key, uint32_t value);

/* Removes the key and returns its value, or 0. */
uint32_t number_map_take(number_map *map, uint64_t key);

#endif

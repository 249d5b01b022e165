/* Arrays of records that are kept in order of an emu16_address member. */
#ifndef EMU16_BY_ADDRESS_H
#define EMU16_BY_ADDRESS_H

#include "emu16/base.h"

typedef struct by_address {
    void *items;
    size_t count, size;
    size_t offset; /* of the address in a record */
} by_address;

#define BY_ADDRESS(type, items, count)                                                             \
    ((by_address){(void *)(items), count, sizeof(type), offsetof(type, address)})

/* In linear time; equal addresses keep their order. False if the host is out of memory. */
bool by_address_sort(by_address records);

/* How many of the sorted records lie below `address`. */
size_t by_address_count_below(by_address records, uint64_t address);

#endif

/* Bitmaps that are arrays of 64-bit words. */
#ifndef EMU16_BITS_H
#define EMU16_BITS_H

#include "base/array.h"

/* The first bit at or after `from` that has `value`, or `end` if none comes before that. */
static inline uint32_t bits_find(const uint64_t *bits, uint32_t from, uint32_t end, bool value)
{
    for (; from < end; from = (from | 63U) + 1) {
        uint64_t word = (value ? bits[from / 64] : ~bits[from / 64]) >> from % 64;
        if (word != 0)
            return smaller(from + (uint32_t)__builtin_ctzll(word), end);
    }
    return end;
}

static inline bool bits_are_clear(const uint64_t *bits, uint32_t total, uint32_t first,
                                  uint32_t count)
{
    return first + count <= total && bits_find(bits, first, first + count, true) == first + count;
}

/* The first of `count` clear bits in a row, at or after `from`; or `total` if there are none. */
static inline uint32_t bits_find_clear(const uint64_t *bits, uint32_t from, uint32_t total,
                                       uint32_t count)
{
    uint32_t first = bits_find(bits, from, total, false);
    while (first < total && !bits_are_clear(bits, total, first, count))
        first = bits_find(bits, bits_find(bits, first, total, true), total, false);
    return first;
}

static inline void bits_fill(uint64_t *bits, uint32_t first, uint32_t count, bool value)
{
    for (uint32_t at = first, end = first + count, stop; at < end; at = stop) {
        stop = smaller((at | 63U) + 1, end);
        const uint64_t mask = UINT64_MAX >> (64 - (stop - at)) << at % 64;
        bits[at / 64] = value ? bits[at / 64] | mask : bits[at / 64] & ~mask;
    }
}

#endif

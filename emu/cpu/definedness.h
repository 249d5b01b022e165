/*
 * Arithmetic on values of which some bits are undefined. A bit of the result, or a condition, is
 * undefined only if the operands' undefined bits could change it; for products and quotients, if
 * they might.
 */
#ifndef EMU16_DEFINEDNESS_H
#define EMU16_DEFINEDNESS_H

#include <string.h>

#include "cpu/cpu.h"
#include "decode/action.h"

typedef struct datum {
    uint32_t value;
    uint32_t undefined;
    uint32_t origin; /* a cpu_origin; meaningless if no bit is undefined */
    uint32_t unused;
} datum;

/* Of the flags' values, only the carry can reach an address without a branch. */
typedef struct outcome_flags {
    uint8_t carry;
    uint8_t undefined; /* conditions */
    cpu_origin origin;
} outcome_flags;

static inline uint32_t mask_of(unsigned size)
{
    return UINT32_MAX >> (32 - 8 * size);
}

static inline int32_t signed_value(uint32_t value, unsigned size)
{
    return (int32_t)(value << (32 - 8 * size)) >> (32 - 8 * size);
}

static inline datum datum_defined(uint32_t value)
{
    return (datum){.value = value};
}

/* A value that is undefined in all of `size` bytes if either operand is in any bit. */
static inline datum datum_mixed(uint32_t value, unsigned size, datum a, datum b)
{
    return (datum){value, (a.undefined | b.undefined) != 0 ? mask_of(size) : 0,
                   a.undefined != 0 ? a.origin : b.origin, 0};
}

/* For the actions up to ACTION_NOT. Operands have no bits above their size, nor has the result. */
datum definedness_compute(action_kind kind, unsigned size, datum a, datum b, outcome_flags *flags);

/* The low half of a product. */
datum definedness_multiply(unsigned size, datum a, datum b);

/* Makes every condition as defined as the result is. */
void definedness_set_flags(outcome_flags *flags, datum result);

#endif

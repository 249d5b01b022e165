#include "cpu/definedness.h"

static uint32_t least(datum d)
{
    return d.value & ~d.undefined;
}

static uint32_t greatest(datum d)
{
    return d.value | d.undefined;
}

static uint32_t sign_of(unsigned size)
{
    return 1U << (8 * size - 1);
}

/* The conditions that depend on the result alone. One bit that is surely set rules out zero. */
static uint8_t conditions_of(datum result, unsigned size)
{
    return (result.undefined != 0 && least(result) == 0 ? CONDITION_ZERO : 0) |
           (result.undefined & sign_of(size) ? CONDITION_SIGN | CONDITION_LESS : 0) |
           (result.undefined & UINT8_MAX ? CONDITION_PARITY : 0);
}

static datum carry_of(const outcome_flags *flags)
{
    return (datum){flags->carry, flags->undefined & CONDITION_CARRY, flags->origin, 0};
}

static uint32_t first_origin(datum a, datum b, datum c)
{
    return a.undefined != 0 ? a.origin : b.undefined != 0 ? b.origin : c.origin;
}

/* True if the undefined bits decide whether `a` is less than `b` plus the borrow. */
static bool is_order_open(datum a, datum b, datum borrow)
{
    return (least(a) < (uint64_t)greatest(b) + greatest(borrow)) !=
           (greatest(a) < (uint64_t)least(b) + least(borrow));
}

/* A carry is undefined where the smallest and the largest possible results differ. */
static datum add(unsigned size, datum a, datum b, datum carry, outcome_flags *flags)
{
    const uint64_t sum = (uint64_t)a.value + b.value + carry.value;
    const uint64_t spread = ((uint64_t)least(a) + least(b) + least(carry)) ^
                            ((uint64_t)greatest(a) + greatest(b) + greatest(carry));
    const datum result = {(uint32_t)sum & mask_of(size),
                          (a.undefined | b.undefined | (uint32_t)spread) & mask_of(size),
                          first_origin(a, b, carry), 0};
    *flags = (outcome_flags){sum >> 8 * size & 1,
                             conditions_of(result, size) | (spread >> 8 * size & CONDITION_CARRY) |
                                 (result.undefined & sign_of(size) ? CONDITION_OVERFLOW : 0),
                             (cpu_origin)result.origin};
    return result;
}

static datum subtract(unsigned size, datum a, datum b, datum borrow, outcome_flags *flags)
{
    const uint32_t spread =
        (least(a) - greatest(b) - greatest(borrow)) ^ (greatest(a) - least(b) - least(borrow));
    const datum result = {(a.value - b.value - borrow.value) & mask_of(size),
                          (a.undefined | b.undefined | spread) & mask_of(size),
                          first_origin(a, b, borrow), 0};
    *flags =
        (outcome_flags){a.value < (uint64_t)b.value + borrow.value, 0, (cpu_origin)result.origin};
    if (result.undefined == 0)
        return result;
    uint8_t open = conditions_of(result, size) & (uint8_t)~CONDITION_LESS;
    if (greatest(borrow) == 0 && ((a.value ^ b.value) & ~(a.undefined | b.undefined)) != 0)
        open &= (uint8_t)~CONDITION_ZERO;
    open |= (is_order_open(a, b, borrow) ? CONDITION_CARRY : 0) |
            (open & CONDITION_SIGN ? CONDITION_OVERFLOW : 0);
    a.value ^= sign_of(size);
    b.value ^= sign_of(size);
    flags->undefined = open | (is_order_open(a, b, borrow) ? CONDITION_LESS : 0);
    return result;
}

static datum combine(action_kind kind, unsigned size, datum a, datum b, outcome_flags *flags)
{
    datum result = {a.value ^ b.value, a.undefined | b.undefined, 0, 0};
    if (kind == ACTION_OR)
        result = (datum){a.value | b.value, result.undefined & ~least(a) & ~least(b), 0, 0};
    else if (kind != ACTION_XOR)
        result = (datum){a.value & b.value, result.undefined & greatest(a) & greatest(b), 0, 0};
    result.origin = a.undefined & result.undefined ? a.origin : b.origin;
    *flags = (outcome_flags){0, conditions_of(result, size), (cpu_origin)result.origin};
    return result;
}

/* Moves bits as the instruction does, by a count from 1 to 31. `*carry` goes in and comes out. */
static uint32_t move_bits(action_kind kind, unsigned size, uint32_t bits, unsigned count,
                          uint32_t *carry)
{
    const unsigned width = 8 * size;
    uint64_t wide;
    if (kind == ACTION_SHL || kind == ACTION_SAL) {
        wide = (uint64_t)bits << count;
        *carry = wide >> width & 1;
    } else if (kind == ACTION_SHR || kind == ACTION_SAR) {
        wide = (kind == ACTION_SAR ? (uint64_t)signed_value(bits, size) : bits) >> (count - 1);
        *carry = wide & 1;
        wide >>= 1;
    } else {
        const bool is_through_carry = kind == ACTION_RCL || kind == ACTION_RCR;
        const unsigned ring = width + is_through_carry;
        const unsigned left =
            kind == ACTION_ROL || kind == ACTION_RCL ? count % ring : ring - count % ring;
        wide = bits | (is_through_carry ? (uint64_t)*carry << width : 0);
        wide = wide << left | wide >> (ring - left);
        *carry = wide >> (is_through_carry ? width : kind == ACTION_ROR ? width - 1 : 0) & 1;
    }
    return (uint32_t)wide & mask_of(size);
}

static datum shift(action_kind kind, unsigned size, datum a, datum count, outcome_flags *flags)
{
    count.value &= 31;
    count.undefined &= 31;
    datum carry = carry_of(flags);
    datum result = {a.value, a.undefined, first_origin(a, count, carry), 0};
    if (count.value != 0) {
        result.value = move_bits(kind, size, a.value, count.value, &carry.value);
        result.undefined = move_bits(kind, size, a.undefined, count.value, &carry.undefined);
    } else if (count.undefined == 0) {
        return a;
    }
    if (count.undefined != 0) {
        result.undefined = mask_of(size);
        carry.undefined = 1;
    }
    const uint8_t of_rotation = CONDITION_CARRY | CONDITION_OVERFLOW;
    const uint8_t others =
        kind >= ACTION_SHL ? conditions_of(result, size) : flags->undefined & ~of_rotation;
    *flags = (outcome_flags){(uint8_t)carry.value, others | (carry.undefined ? of_rotation : 0),
                             (cpu_origin)result.origin};
    return result;
}

datum definedness_compute(action_kind kind, unsigned size, datum a, datum b, outcome_flags *flags)
{
    const datum carry = carry_of(flags);
    const datum zero = {0};
    switch (kind) {
    case ACTION_ADD:
    case ACTION_ADC:
        return add(size, a, b, kind == ACTION_ADC ? carry : zero, flags);
    case ACTION_SUB:
    case ACTION_SBB:
    case ACTION_CMP:
        return subtract(size, a, b, kind == ACTION_SBB ? carry : zero, flags);
    case ACTION_NEG:
        return subtract(size, zero, a, zero, flags);
    case ACTION_INCREMENT:
        a = add(size, a, b, zero, flags);
        *flags = (outcome_flags){
            (uint8_t)carry.value,
            (uint8_t)((flags->undefined & ~CONDITION_CARRY) | (uint8_t)carry.undefined),
            (cpu_origin)first_origin(a, zero, carry)};
        return a;
    case ACTION_NOT:
        a.value ^= mask_of(size);
        return a;
    case ACTION_AND:
    case ACTION_OR:
    case ACTION_XOR:
    case ACTION_TEST:
        return combine(kind, size, a, b, flags);
    default:
        return shift(kind, size, a, b, flags);
    }
}

datum definedness_multiply(unsigned size, datum a, datum b)
{
    datum product = datum_mixed(a.value * b.value & mask_of(size), size, a, b);
    /* No bit affects those below it, and a factor's low zeros move the other's bits up. */
    const uint32_t lowest = (a.undefined & -a.undefined) * (greatest(b) & -greatest(b)) |
                            (b.undefined & -b.undefined) * (greatest(a) & -greatest(a));
    product.undefined &= lowest | -lowest;
    return product;
}

void definedness_set_flags(outcome_flags *flags, datum result)
{
    flags->undefined = result.undefined != 0 ? CONDITIONS_ALL : 0;
    flags->origin = (cpu_origin)result.origin;
}

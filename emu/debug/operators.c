/* C's operators, on values. */
#include <string.h>
#include <strings.h>

#include "debug/value.h"

/* Base classes may share base classes, so a search is bounded by its steps. */
#define MAX_MEMBERS_SEARCHED 65536

static bool is_comparison(operator_kind kind)
{
    return kind >= OPERATOR_EQUAL && kind <= OPERATOR_AT_LEAST;
}

static value compared(request *r, operator_kind kind, bool is_less, bool is_equal, bool is_greater)
{
    const bool results[] = {is_equal,   !is_equal,           is_less,
                            is_greater, is_less || is_equal, is_greater || is_equal};
    if (!is_comparison(kind))
        refuse(r, "that operator takes only integers");
    return value_of_truth(r, is_comparison(kind) && results[kind - OPERATOR_EQUAL]);
}

static value apply_to_reals(request *r, operator_kind kind, double a, double b)
{
    switch (kind) {
    case OPERATOR_ADD:
        return value_of_real(a + b);
    case OPERATOR_SUBTRACT:
        return value_of_real(a - b);
    case OPERATOR_MULTIPLY:
        return value_of_real(a * b);
    case OPERATOR_DIVIDE:
        return value_of_real(a / b);
    default:
        return compared(r, kind, (a < b), a == b, (a > b));
    }
}

static uint64_t calculate(request *r, operator_kind kind, int64_t a, int64_t b)
{
    const uint64_t left = (uint64_t)a;
    const uint64_t right = (uint64_t)b;
    switch (kind) {
    case OPERATOR_OR:
        return left | right;
    case OPERATOR_XOR:
        return left ^ right;
    case OPERATOR_AND:
        return left & right;
    case OPERATOR_SHIFT_LEFT:
        return right < 64 ? left << right : 0;
    case OPERATOR_SHIFT_RIGHT:
        return (uint64_t)(a >> (right < 64 ? right : 63));
    case OPERATOR_ADD:
        return left + right;
    case OPERATOR_SUBTRACT:
        return left - right;
    case OPERATOR_MULTIPLY:
        return left * right;
    default:
        if (b == 0 && !r->is_only_parsing)
            refuse(r, "division by zero");
        if (b == 0 || b == -1)
            return kind == OPERATOR_DIVIDE ? 0 - left : 0;
        return (uint64_t)(kind == OPERATOR_DIVIDE ? a / b : a % b);
    }
}

/* C's usual arithmetic conversions, with an int of 16 bits. */
static const symbol_type *common_type(const symbol_type *a, const symbol_type *b)
{
#define INTEGER(kind_, size_)                                                                      \
    {                                                                                              \
        .kind = (kind_), .size = (size_), .target = &type_unknown                                  \
    }
    static const symbol_type types[][2] = {{INTEGER(TYPE_SIGNED, 2), INTEGER(TYPE_UNSIGNED, 2)},
                                           {INTEGER(TYPE_SIGNED, 4), INTEGER(TYPE_UNSIGNED, 4)},
                                           {INTEGER(TYPE_SIGNED, 8), INTEGER(TYPE_UNSIGNED, 8)}};
    a = a == &type_unknown ? &type_plain_word : a;
    b = b == &type_unknown ? &type_plain_word : b;
    const uint32_t size = larger(2, larger(a->size, b->size));
    const bool is_unsigned =
        (a->size == size && !type_is_signed(a)) || (b->size == size && !type_is_signed(b));
    return &types[smaller(size / 4, 2)][is_unsigned];
}

static value apply_to_integers(request *r, operator_kind kind, value left, value right)
{
    const bool is_shift = kind == OPERATOR_SHIFT_LEFT || kind == OPERATOR_SHIFT_RIGHT;
    if (kind == OPERATOR_XOR && is_boolean(left) && is_boolean(right))
        kind = OPERATOR_UNEQUAL;
    const symbol_type *type = common_type(type_of(left), type_of(is_shift ? left : right));
    /* Sums of constants and registers are exact, as they often make addresses. */
    if (type_is_plain(left.type) && type_is_plain(right.type) && !is_comparison(kind))
        return value_of_number(
            (int64_t)calculate(r, kind, value_integer(r, left), value_integer(r, right)),
            type->size > 2);
    const int64_t a = value_integer(r, value_convert(r, left, type));
    const int64_t b = value_integer(r, value_convert(r, right, type));
    if (is_comparison(kind))
        return compared(r, kind, (a < b), a == b, (a > b));
    return (value){type, .bits = calculate(r, kind, a, b)};
}

static int64_t element_size(value pointer)
{
    return larger(1, type_of(pointer)->target->size);
}

/* A number that is the same for all pointers to one byte. */
static int64_t rank_of(request *r, value pointer)
{
    const emu16_far address = value_pointer(r, pointer);
    return emu16_target_of(r->machine) == EMU16_TARGET_DOS
               ? emu16_segment_of(address) * 16 + emu16_offset_of(address)
               : (emu16_segment_of(address) >> 3) * 0x10000 + emu16_offset_of(address);
}

static value move_pointer(request *r, value pointer, int64_t count)
{
    const emu16_far from = value_pointer(r, pointer);
    if (pointer.type == &type_address)
        return value_of_address(emu16_far_add(from, (int32_t)count));
    const symbol_type *type = type_of(pointer);
    const int64_t offset = (int32_t)count * element_size(pointer);
    return (value){pointer.type,
                   .bits = type->size == 2
                               ? (uint16_t)(from + offset)
                               : value_part(r, value_at(type, from), type, offset).address};
}

static value apply_to_pointer(request *r, operator_kind kind, value left, value right)
{
    const bool are_both = is_pointer(left) && is_pointer(right);
    if (kind == OPERATOR_ADD && !are_both)
        return is_pointer(left) ? move_pointer(r, left, value_integer(r, right))
                                : move_pointer(r, right, value_integer(r, left));
    if (kind == OPERATOR_SUBTRACT && !is_pointer(right))
        return move_pointer(r, left, -(int64_t)(int32_t)value_integer(r, right));
    const int64_t a = are_both ? rank_of(r, left) : value_integer(r, left);
    const int64_t b = are_both ? rank_of(r, right) : value_integer(r, right);
    if (kind == OPERATOR_SUBTRACT && are_both)
        return value_of_number((a - b) / element_size(left), false);
    return compared(r, kind, (a < b), a == b, (a > b));
}

static value repeat(request *r, value first, int64_t count)
{
    first.type = first.type == &type_unknown ? &type_plain_word : first.type;
    (void)value_address_of(r, first);
    if (count < 1 || count > UINT32_MAX / larger(1, first.type->size) || first.home == HOME_NONE)
        refuse(r, "@ takes an object in memory and a count of at least 1");
    return value_at(type_keep(r, (symbol_type){.kind = TYPE_ARRAY,
                                               .size = (uint32_t)count * first.type->size,
                                               .target = first.type,
                                               .count = (uint32_t)count}),
                    first.address);
}

value operator_apply(request *r, operator_kind kind, value left, value right)
{
    if (kind == OPERATOR_REPEAT)
        return repeat(r, left, value_integer(r, right));
    left = value_decay(r, left);
    right = value_decay(r, right);
    if (is_pointer(left) || is_pointer(right))
        return apply_to_pointer(r, kind, left, right);
    if (type_of(left)->kind == TYPE_FLOAT || type_of(right)->kind == TYPE_FLOAT)
        return apply_to_reals(r, kind, value_real(r, left), value_real(r, right));
    return apply_to_integers(r, kind, left, right);
}

value operator_index(request *r, value array, value index)
{
    static const symbol_type character = {.kind = TYPE_CHARACTER, 1, &type_unknown};
    const symbol_type *type = type_of(array);
    const int64_t at = (int32_t)value_integer(r, index);
    if (type->kind == TYPE_STRING)
        return value_part(r, array, &character, at);
    if (type->kind == TYPE_ARRAY)
        return value_part(r, array, type->target,
                          (int64_t)(int32_t)(at - type->first_index) * type->target->size);
    if (type->kind != TYPE_POINTER || array.type == &type_address)
        refuse(r, "%s",
               type == &type_unknown
                   ? "that has no known type; cast its address, as in ((int *)&x)[1]"
                   : "only an array or a pointer has elements");
    (void)value_target(r, array); /* refuses a null pointer */
    return value_target(r, move_pointer(r, array, at));
}

typedef struct member_search {
    const char *name;
    int (*compare)(const char *, const char *);
    int steps_left;
    value found;
} member_search;

static bool search_members(const request *r, member_search *search, value whole)
{
    const symbol_type *type = type_of(whole);
    const uint32_t count =
        type->kind == TYPE_STRUCT || type->kind == TYPE_UNION ? type->member_count : 0;
    /* A class's own members hide those of its bases. */
    for (uint32_t i = 0; i / 2 < count && search->steps_left-- > 0; i++) {
        const type_member *member = &type->members[i < count ? i : i - count];
        search->found = value_of_member(r, whole, member);
        if (i < count ? member->name != NULL && search->compare(member->name, search->name) == 0
                      : member->name == NULL && search_members(r, search, search->found))
            return true;
    }
    return false;
}

bool operator_find_member(const request *r, value whole, const char *name, value *found)
{
    member_search exact = {name, strcmp, MAX_MEMBERS_SEARCHED, whole};
    member_search loose = {name, strcasecmp, MAX_MEMBERS_SEARCHED, whole};
    const member_search *done = search_members(r, &exact, whole)                       ? &exact
                                : r->is_case_blind && search_members(r, &loose, whole) ? &loose
                                                                                       : NULL;
    if (done != NULL)
        *found = done->found;
    return done != NULL;
}

value operator_member(request *r, value whole, const char *name)
{
    if (is_pointer(whole) || type_of(whole)->kind == TYPE_ARRAY)
        whole = value_target(r, whole);
    if (type_of(whole) == &type_unknown || whole.type == &type_address)
        refuse(r, "that has no known type, so it has no member %s", name);
    else if (!operator_find_member(r, whole, name, &whole))
        refuse(r, "%s has no member %s", type_name(whole.type).text, name);
    return whole;
}

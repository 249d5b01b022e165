/* Reading, converting and writing values. */
#include "debug/value.h"

#include <math.h>
#include <string.h>

#include "machine/convention.h"

#define MAX_SCALAR_SIZE 10U

#define BUILT_IN(kind_, size_)                                                                     \
    {                                                                                              \
        .kind = (kind_), .size = (size_), .target = &type_unknown                                  \
    }
const symbol_type type_plain_int = BUILT_IN(TYPE_SIGNED, 2);
const symbol_type type_plain_word = BUILT_IN(TYPE_UNSIGNED, 2);
const symbol_type type_plain_long = BUILT_IN(TYPE_SIGNED, 4);
const symbol_type type_plain_double_word = BUILT_IN(TYPE_UNSIGNED, 4);
const symbol_type type_plain_huge = BUILT_IN(TYPE_SIGNED, 8);
const symbol_type type_address = BUILT_IN(TYPE_POINTER, 4);
const symbol_type type_real = BUILT_IN(TYPE_FLOAT, 8);

bool type_is_plain(const symbol_type *type)
{
    return type == &type_plain_int || type == &type_plain_word || type == &type_plain_long ||
           type == &type_plain_double_word || type == &type_plain_huge || type == &type_unknown;
}

bool type_is_integer(const symbol_type *type)
{
    const type_kind kind = type->kind;
    return type == &type_unknown || kind == TYPE_SIGNED || kind == TYPE_UNSIGNED ||
           kind == TYPE_CHARACTER || kind == TYPE_BOOLEAN || kind == TYPE_ENUM;
}

bool type_is_signed(const symbol_type *type)
{
    for (uint32_t i = 0; type->kind == TYPE_ENUM && i < type->member_count; i++) {
        if (type->members[i].offset < 0)
            return true;
    }
    return type->kind == TYPE_SIGNED;
}

const symbol_type *type_keep(request *r, symbol_type type)
{
    if (r->type_count == COUNT_OF(r->types)) {
        refuse(r, "the expression is too long");
        return &type_unknown;
    }
    r->types[r->type_count] = type;
    return &r->types[r->type_count++];
}

const symbol_type *type_pointer_to(request *r, const symbol_type *target, uint32_t size)
{
    return type_keep(r, (symbol_type){.kind = TYPE_POINTER, .size = size, .target = target});
}

value value_of_number(int64_t number, bool is_long)
{
    const symbol_type *type = !is_long && number == (int16_t)number    ? &type_plain_int
                              : !is_long && number == (uint16_t)number ? &type_plain_word
                              : number == (int32_t)number              ? &type_plain_long
                              : number == (uint32_t)number             ? &type_plain_double_word
                                                                       : &type_plain_huge;
    return (value){type, .bits = (uint64_t)number};
}

value value_of_truth(const request *r, bool is_true)
{
    static const symbol_type boolean = BUILT_IN(TYPE_BOOLEAN, 1);
    return r->is_case_blind ? (value){&boolean, .bits = is_true} : value_of_number(is_true, false);
}

value value_of_real(double number)
{
    value made = {.type = &type_real};
    memcpy(&made.bits, &number, sizeof number);
    return made;
}

value value_of_address(emu16_far address)
{
    return (value){&type_address, .bits = address};
}

value value_at(const symbol_type *type, emu16_far address)
{
    return (value){type, HOME_MEMORY, .address = address};
}

value value_part(const request *r, value whole, const symbol_type *type, int64_t offset)
{
    value part = {type, whole.home, .loss = whole.loss};
    if (whole.home == HOME_MEMORY) {
        /* A huge array goes on in the next segment. */
        const int64_t step = emu16_target_of(r->machine) == EMU16_TARGET_DOS ? 0x1000 : 8;
        const int64_t at = emu16_offset_of(whole.address) + offset;
        part.address = emu16_make_far(
            (uint16_t)(emu16_segment_of(whole.address) + (at >> 16) * step), (uint16_t)at);
    } else if (whole.home != HOME_LOST) {
        const bool is_inside = offset >= 0 && offset < 8;
        part.home = is_inside ? HOME_NONE : HOME_LOST;
        part.bits = is_inside ? whole.bits >> 8 * offset : 0;
        part.loss = "not in memory";
    }
    return part;
}

value value_of_member(const request *r, value whole, const type_member *member)
{
    value part = value_part(r, whole, member->type, member->offset);
    part.bit_offset = member->bit_offset % 8;
    part.bit_count = (uint8_t)smaller(member->bit_count, 56);
    return part;
}

static uint32_t stored_size(value v)
{
    return v.bit_count != 0              ? (v.bit_offset + v.bit_count + 7U) / 8
           : type_of(v) == &type_unknown ? 2
                                         : v.type->size;
}

static bool fetch(const request *r, value v, uint8_t bytes[static MAX_SCALAR_SIZE])
{
    const uint32_t size = stored_size(v);
    const uint8_t *from = v.home == HOME_MEMORY ? machine_view(r->machine, v.address, size)
                          : size <= 8           ? (const uint8_t *)&v.bits
                                                : NULL;
    memset(bytes, 0, MAX_SCALAR_SIZE);
    if (v.home == HOME_LOST || from == NULL || size - 1 >= MAX_SCALAR_SIZE)
        return false;
    memcpy(bytes, from, size);
    return true;
}

static uint64_t load64(const uint8_t *bytes)
{
    return load32(bytes) | (uint64_t)load32(bytes + 4) << 32;
}

static uint64_t mask_of(value v)
{
    const uint32_t width = v.bit_count != 0 ? v.bit_count : 8 * stored_size(v);
    return width < 64 ? (UINT64_C(1) << width) - 1 : UINT64_MAX;
}

bool value_fetch_integer(const request *r, value v, int64_t *number)
{
    uint8_t bytes[MAX_SCALAR_SIZE];
    const bool is_read = fetch(r, v, bytes);
    const uint64_t mask = mask_of(v);
    const uint64_t bits = load64(bytes) >> v.bit_offset & mask;
    *number = (int64_t)(type_is_signed(type_of(v)) && bits > mask / 2 ? bits | ~mask : bits);
    return is_read;
}

/* The x87's 10 bytes: 64 bits of mantissa, 15 of exponent and a sign. */
#define EXTENDED_BIAS 16383
/* Turbo Pascal's 6 bytes: 8 bits of exponent, 39 of mantissa after a hidden 1, and a sign. */
#define REAL48_BIAS 129

bool value_fetch_real(const request *r, value v, long double *number)
{
    uint8_t bytes[MAX_SCALAR_SIZE];
    const bool is_read = fetch(r, v, bytes);
    const uint64_t bits = load64(bytes);
    const int exponent = load16(bytes + 8) & 0x7FFF;
    const uint32_t size = v.type->size;
    float single;
    double twice;
    memcpy(&single, bytes, sizeof single);
    memcpy(&twice, bytes, sizeof twice);
    *number = size == 4 ? single : twice;
    if (size == 6)
        *number =
            bytes[0] == 0 ? 0 : ldexpl(bits >> 8 | UINT64_C(1) << 39, bytes[0] - REAL48_BIAS - 39);
    else if (size == 10 && exponent == 0x7FFF)
        *number = bits << 1 == 0 ? INFINITY : NAN;
    else if (size == 10)
        *number = ldexpl(bits, (exponent != 0 ? exponent : 1) - EXTENDED_BIAS - 63);
    if ((size == 6 || size == 10) && bytes[size - 1] >> 7)
        *number = -*number;
    return is_read && size >= 4 && size % 2 == 0;
}

static void encode_real(request *r, double number, uint32_t size, uint8_t *bytes)
{
    const float single = (float)number;
    int exponent = 0;
    const double fraction = frexp(number < 0 ? -number : number, &exponent);
    if (size == 4 || size == 8) {
        memcpy(bytes, size == 4 ? (const void *)&single : &number, size);
    } else if ((size != 6 && size != 10) || !isfinite(number) ||
               (size == 6 && (exponent > 127 || exponent < -127))) {
        refuse(r, "%g does not fit there", number);
    } else if (number != 0) {
        const uint64_t mantissa = (uint64_t)ldexp(fraction, 64);
        const uint64_t bits =
            size == 10 ? mantissa
                       : mantissa << 1 >> 25 << 8 | (uint8_t)(exponent - 1 + REAL48_BIAS);
        memcpy(bytes, &bits, sizeof bits);
        store16(bytes + 8, (uint16_t)(exponent - 1 + EXTENDED_BIAS));
        bytes[size - 1] |= number < 0 ? 0x80 : 0;
    }
}

emu16_far value_widen(request *r, const symbol_type *pointer, uint32_t bits)
{
    if (pointer->size > 2 || (uint16_t)bits == 0)
        return pointer->size > 2 ? bits : 0;
    /* Library code may have DS elsewhere for the moment. */
    const emu16_far code = scope_frame(r)->code;
    uint32_t position;
    const loaded_module *module = module_holding(r->machine, code, &position);
    module = module != NULL ? module : module_at(r->machine, 0);
    const uint16_t segment =
        type_resolve(pointer->target)->kind == TYPE_FUNCTION ? emu16_segment_of(code)
        : module != NULL && module->data_segment != 0        ? module->data_segment
                                                             : emu16_get_registers(r->machine).ds;
    return emu16_make_far(segment, (uint16_t)bits);
}

static void refuse_unreadable(request *r, value v)
{
    if (r->is_only_parsing)
        return;
    if (v.home == HOME_LOST)
        refuse(r, "the value is %s", v.loss);
    else
        refuse(r, "cannot read %s at %s", type_name(v.type).text,
               emu16_label_of(r->machine, v.address).text);
}

double value_real(request *r, value v)
{
    long double number = 0;
    if (type_of(v)->kind != TYPE_FLOAT)
        return (double)value_integer(r, v);
    if (!value_fetch_real(r, v, &number))
        refuse_unreadable(r, v);
    return (double)number;
}

int64_t value_integer(request *r, value v)
{
    v = value_decay(r, v);
    const symbol_type *type = type_of(v);
    int64_t number = 0;
    if (type->kind == TYPE_FLOAT) {
        const double real = value_real(r, v);
        if (real > -9e18 && real < 9e18)
            return (int64_t)real;
        refuse(r, "%g is too large for an integer", real);
    } else if (!type_is_integer(type) && type->kind != TYPE_POINTER &&
               type->kind != TYPE_REFERENCE) {
        refuse(r, "%s is not a number or a pointer", type_name(v.type).text);
    } else if (!value_fetch_integer(r, v, &number)) {
        refuse_unreadable(r, v);
    }
    return number;
}

bool value_is_true(request *r, value v)
{
    return type_of(v)->kind == TYPE_FLOAT ? value_real(r, v) != 0 : value_integer(r, v) != 0;
}

value value_address_of(request *r, value v)
{
    if (v.home == HOME_LOST)
        refuse_unreadable(r, v);
    else if (v.home == HOME_REGISTERS && !r->is_only_parsing)
        refuse(r, "that is in register %s, so it has no address", register_names[v.registers[0]]);
    else if (v.home == HOME_NONE && v.type != &type_address)
        refuse(r, "that is not in memory, so it has no address");
    if (v.type == &type_address)
        return v;
    return (value){v.type == &type_unknown ? &type_address : type_pointer_to(r, v.type, 4),
                   .bits = v.address};
}

value value_decay(request *r, value v)
{
    const symbol_type *type = type_of(v);
    if (type->kind == TYPE_ARRAY)
        v.type = type->target;
    return type->kind == TYPE_ARRAY || type->kind == TYPE_FUNCTION ? value_address_of(r, v) : v;
}

emu16_far value_pointer(request *r, value v)
{
    v = value_decay(r, v);
    const uint32_t bits = (uint32_t)value_integer(r, v);
    if (!type_is_integer(type_of(v)))
        return value_widen(r, type_of(v), bits);
    return v.type->size > 2 ? bits
                            : emu16_make_far(emu16_get_registers(r->machine).ds, (uint16_t)bits);
}

value value_target(request *r, value pointer)
{
    pointer = value_decay(r, pointer);
    if (type_of(pointer) == &type_unknown) {
        /* Without a type, a pointer is as wide as the model makes it. */
        const bool is_far = convention_has_far_data(emu16_model_of(r->machine));
        pointer.type = is_far ? &type_plain_double_word : &type_plain_word;
    }
    const emu16_far address = value_pointer(r, pointer);
    if (type_is_integer(type_of(pointer)) || pointer.type == &type_address)
        return value_of_address(address); /* as in gdb, where "break *ADDRESS" is the address */
    if (address == 0 && !r->is_only_parsing)
        refuse(r, "the pointer is null");
    const symbol_type *target = type_of(pointer)->target;
    const type_kind kind = type_resolve(target)->kind;
    return kind == TYPE_VOID || kind == TYPE_FUNCTION ? value_of_address(address)
                                                      : value_at(target, address);
}

value value_referent(request *r, value v)
{
    const symbol_type *type = type_of(v);
    int64_t bits;
    if (type->kind != TYPE_REFERENCE)
        return v;
    if (!value_fetch_integer(r, v, &bits))
        return (value){type->target, HOME_LOST,
                       .loss = v.home == HOME_LOST ? v.loss : "out of reach"};
    const emu16_far address = value_widen(r, type, (uint32_t)bits);
    if (address == 0)
        return (value){type->target, HOME_LOST, .loss = "a null reference"};
    /* Pascal has var parameters with no type. */
    return value_at(type_resolve(type->target)->kind == TYPE_VOID ? &type_unknown : type->target,
                    address);
}

value value_convert(request *r, value v, const symbol_type *type)
{
    const symbol_type *wanted = type_resolve(type);
    value made = {.type = type};
    v = value_decay(r, v);
    if (wanted->kind == TYPE_FLOAT) {
        const double number = value_real(r, v);
        return value_of_real(wanted->size == 4 ? (float)number : number);
    }
    if (wanted->kind == TYPE_POINTER && is_pointer(v)) {
        made.bits = value_pointer(r, v);
        /* A near pointer could not hold it. */
        if (wanted->size == 2 && value_widen(r, wanted, (uint32_t)made.bits) != made.bits)
            made.type = type_pointer_to(r, wanted->target, 4);
    } else if (wanted->kind == TYPE_POINTER || type_is_integer(wanted)) {
        made.bits = (uint64_t)value_integer(r, v);
    } else {
        refuse(r, "%s cannot be made into %s", type_name(v.type).text, type_name(type).text);
    }
    return made;
}

static void assign_registers(request *r, value target, const uint8_t *bytes)
{
    emu16_registers registers = emu16_get_registers(r->machine);
    if (r->debugger->frame_number != 0 && target.type != &type_plain_word)
        refuse(r, "that is in a register, which can be set only in frame 0");
    for (size_t i = 0; i < target.register_count; i++)
        memcpy(register_at(&registers, target.registers[i]), bytes + 2 * i,
               smaller(2, target.type->size));
    if (r->status == EMU16_OK)
        emu16_set_registers(r->machine, &registers);
}

void value_assign(request *r, value target, value v)
{
    const symbol_type *type = type_of(target);
    uint8_t bytes[MAX_SCALAR_SIZE];
    if (!fetch(r, target, bytes))
        refuse_unreadable(r, target);
    v = value_convert(r, v, target.type);
    if (type->kind == TYPE_POINTER && v.type->size != type->size)
        refuse(r, "a near pointer cannot reach %s",
               emu16_label_of(r->machine, (emu16_far)v.bits).text);
    const uint64_t mask = mask_of(target) << target.bit_offset;
    const uint64_t bits = (load64(bytes) & ~mask) | (v.bits << target.bit_offset & mask);
    memset(bytes, 0, sizeof bytes);
    if (type->kind == TYPE_FLOAT)
        encode_real(r, value_real(r, v), type->size, bytes);
    else
        memcpy(bytes, &bits, sizeof bits);
    if (r->status != EMU16_OK)
        return;
    if (target.home == HOME_REGISTERS)
        assign_registers(r, target, bytes);
    else if (target.home == HOME_MEMORY)
        r->status = emu16_write(r->machine, target.address, bytes, stored_size(target));
    else
        refuse(r, "that cannot be set");
}

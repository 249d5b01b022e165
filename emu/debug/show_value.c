/* Showing a value by its type. Only a pointer to characters is followed, so a list cannot loop. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/bytes.h"
#include "debug/value.h"

#define MAX_ELEMENTS 200U /* of one array or string */
#define MAX_PARTS 2000    /* of one value, in all */
#define MAX_SET_SIZE 32U
#define LEAST_REPEATS 10U
#define MAX_COMPARED_BYTES 0x10000U

typedef struct printer {
    request *r;
    char format;
    int parts_left;
} printer;

static void show_part(printer *p, value v);

static void put(const printer *p, const char *text)
{
    show_in(p->r, COLOUR_NONE, "%s", text);
}

static void show_unreadable(const printer *p, value v)
{
    if (v.home == HOME_MEMORY)
        text_print(p->r->out, "<no memory at %04X:%04X>", emu16_segment_of(v.address),
                   emu16_offset_of(v.address));
    else
        text_print(p->r->out, "<%s>", v.home == HOME_LOST ? v.loss : "unreadable");
}

static void show_character(const printer *p, uint8_t byte, char quote)
{
    static const char special[] = "\n\r\t\\";
    const char *found = byte != 0 ? strchr(special, byte) : NULL;
    if (found != NULL || byte == (uint8_t)quote)
        text_print(p->r->out, "\\%c", found != NULL ? "nrt\\"[found - special] : quote);
    else
        text_print(p->r->out, byte >= ' ' && byte < 0x7F ? "%c" : "\\%03o", byte);
}

static bool fetch_byte(const printer *p, value whole, int64_t offset, uint8_t *byte)
{
    static const symbol_type byte_type = {.kind = TYPE_UNSIGNED, 1, &type_unknown};
    int64_t number;
    const bool is_read =
        value_fetch_integer(p->r, value_part(p->r, whole, &byte_type, offset), &number);
    *byte = (uint8_t)number;
    return is_read;
}

static void show_text(printer *p, value text, uint32_t size, bool ends_at_nul)
{
    uint8_t byte;
    if (size != 0 && !fetch_byte(p, text, 0, &byte)) {
        show_unreadable(p, text);
        return;
    }
    bool is_cut = false;
    uint32_t i = 0;
    put(p, "\"");
    for (; i < size; i++) {
        const bool is_read = fetch_byte(p, text, i, &byte);
        if (is_read && byte == 0 && ends_at_nul)
            break;
        is_cut = !is_read || (ends_at_nul && i == MAX_ELEMENTS);
        if (is_cut)
            break;
        show_character(p, byte, '"');
    }
    put(p, is_cut ? "\"..." : "\"");
    p->parts_left -= (int)(i / 8);
}

static bool is_text(const symbol_type *type)
{
    return type_resolve(type)->kind == TYPE_CHARACTER && type->size == 1;
}

static bool is_byte(const symbol_type *type)
{
    const type_kind kind = type_resolve(type)->kind;
    return type->size == 1 &&
           (kind == TYPE_CHARACTER || kind == TYPE_SIGNED || kind == TYPE_UNSIGNED);
}

static void show_integer(const printer *p, value v, int64_t number)
{
    const symbol_type *type = type_of(v);
    const emu16_writer out = p->r->out;
    const uint32_t width = v.bit_count != 0 ? v.bit_count : 8 * larger(type->size, 1);
    const uint64_t bits =
        (uint64_t)number &
        (width < 64 && type != &type_unknown ? (UINT64_C(1) << width) - 1 : UINT64_MAX);
    for (uint32_t i = 0; p->format == 0 && type->kind == TYPE_ENUM && i < type->member_count; i++) {
        if (type->members[i].offset == number && type->members[i].name != NULL) {
            put(p, type->members[i].name);
            return;
        }
    }
    if (p->format == 0 && type->kind == TYPE_BOOLEAN && bits <= 1)
        put(p, number != 0 ? "true" : "false");
    else if (p->format == 'x')
        text_print(out, "0x%" PRIX64, bits);
    else if (p->format == 'd' && width - 1 < 64)
        text_print(out, "%" PRId64, sign_extend(bits, width));
    else if (p->format == 'u' || !type_is_signed(type))
        text_print(out, "%" PRIu64, bits);
    else
        text_print(out, "%" PRId64, number);
    if (p->format == 0 && type_is_plain(type))
        text_print(out, " (0x%" PRIX64 ")", bits);
    if (p->format == 'c' || (p->format == 0 && is_text(type) && v.bit_count == 0)) {
        put(p, " '");
        show_character(p, (uint8_t)number, '\'');
        put(p, "'");
    }
}

/* With the fewest digits that give the same number back. */
static void show_real(const printer *p, value v)
{
    long double number;
    if (!value_fetch_real(p->r, v, &number)) {
        show_unreadable(p, v);
        return;
    }
    const uint32_t size = v.type->size;
    char text[48];
    for (int digits = size == 4 ? 6 : size == 6 ? 11 : 15; digits <= 21; digits++) {
        (void)snprintf(text, sizeof text, "%.*Lg", digits, number);
        const long double back = size == 4   ? strtof(text, NULL)
                                 : size == 8 ? strtod(text, NULL)
                                             : strtold(text, NULL);
        if (back == number || size == 6)
            break;
    }
    put(p, text);
}

static void show_pointer(printer *p, value v, uint32_t bits)
{
    const symbol_type *target = type_of(v)->target;
    const emu16_far address = value_widen(p->r, type_of(v), bits);
    if (address == 0) {
        put(p, "NULL");
        return;
    }
    text_print(p->r->out, "%04X:%04X", emu16_segment_of(address), emu16_offset_of(address));
    const emu16_location place = emu16_locate(p->r->machine, address);
    variable_part part;
    if (place.symbol.name != NULL && place.offset == 0)
        show_in(p->r, COLOUR_NONE, " <%s>", place.symbol.name);
    else if (variables_at(p->r->machine, NULL, address, &part))
        show_in(p->r, COLOUR_NONE, " <%s+%u>", part.whole.name, place.offset);
    if (is_byte(target) && p->format == 0) {
        put(p, " ");
        show_text(p, value_at(target, address), UINT32_MAX, true);
    }
}

/* How many elements from `index` on have the same bytes. */
static uint32_t count_repeats(const printer *p, value array, uint32_t index)
{
    const symbol_type *type = type_of(array);
    const uint32_t size = type->target->size;
    const uint8_t *first = NULL;
    uint32_t count = 0;
    while (array.home == HOME_MEMORY && size != 0 && index + count < type->count &&
           (uint64_t)count * size < MAX_COMPARED_BYTES) {
        const value element = value_part(p->r, array, type, ((int64_t)index + count) * size);
        const uint8_t *bytes = machine_view(p->r->machine, element.address, size);
        first = count == 0 ? bytes : first;
        if (bytes == NULL || memcmp(bytes, first, size) != 0)
            break;
        count++;
    }
    return count;
}

static void show_array(printer *p, value v)
{
    const symbol_type *type = type_of(v);
    if (is_text(type->target) && p->format == 0) {
        show_text(p, v, type->count != 0 ? type->count : UINT32_MAX, true);
        return;
    }
    uint32_t i = 0;
    put(p, "{");
    for (uint32_t shown = 0; i < type->count && shown < MAX_ELEMENTS && p->parts_left > 0;
         shown++) {
        const uint32_t repeats = count_repeats(p, v, i);
        put(p, i != 0 ? ", " : "");
        show_part(p, value_part(p->r, v, type->target, (int64_t)i * type->target->size));
        if (repeats >= LEAST_REPEATS)
            text_print(p->r->out, " <repeats %u times>", repeats);
        i += repeats >= LEAST_REPEATS ? repeats : 1;
    }
    put(p, i < type->count || type->count == 0 ? "...}" : "}");
}

static void show_members(printer *p, value v)
{
    const symbol_type *type = type_of(v);
    uint32_t i = 0;
    put(p, "{");
    for (; i < type->member_count && p->parts_left > 0; i++) {
        const type_member *member = &type->members[i];
        put(p, i != 0 ? ", " : "");
        if (member->name != NULL)
            show_in(p->r, COLOUR_NONE, "%s = ", member->name);
        else if (member->type->name != NULL)
            show_in(p->r, COLOUR_NONE, "<%s> = ", member->type->name);
        show_part(p, value_of_member(p->r, v, member));
    }
    put(p, i < type->member_count || type->size == 0 ? "...}" : "}");
}

static void show_set(printer *p, value v)
{
    const symbol_type *type = type_of(v);
    const symbol_type *element =
        type_is_integer(type_resolve(type->target)) && type->target->size != 0 ? type->target
                                                                               : &type_plain_int;
    const char *gap = "";
    uint8_t byte;
    put(p, "[");
    for (uint32_t i = 0; i < 8 * smaller(type->size, MAX_SET_SIZE); i++) {
        if (fetch_byte(p, v, i / 8, &byte) && (byte >> i % 8 & 1)) {
            put(p, gap);
            show_part(p, (value){element, .bits = (uint64_t)(type->first_index / 8 * 8) + i});
            gap = ", ";
        }
    }
    put(p, "]");
}

static void show_part(printer *p, value v)
{
    const symbol_type *type = type_of(v);
    const type_kind kind = type->kind;
    uint8_t first = 0;
    int64_t number = 0;
    p->parts_left--;
    const bool is_scalar = type_is_integer(type) || kind == TYPE_POINTER || kind == TYPE_REFERENCE;
    if (is_scalar ? !value_fetch_integer(p->r, v, &number) : !fetch_byte(p, v, 0, &first))
        show_unreadable(p, v);
    else if (type_is_integer(type))
        show_integer(p, v, number);
    else if (is_scalar)
        show_pointer(p, v, (uint32_t)number);
    else if (kind == TYPE_FLOAT)
        show_real(p, v);
    else if (kind == TYPE_ARRAY)
        show_array(p, v);
    else if (kind == TYPE_STRUCT || kind == TYPE_UNION)
        show_members(p, v);
    else if (kind == TYPE_STRING)
        show_text(p, value_part(p->r, v, type, 1), smaller(first, excess(type->size, 1)), false);
    else if (kind == TYPE_SET)
        show_set(p, v);
    else
        show_in(p->r, COLOUR_NONE, "<%s of %u bytes>", type->name != NULL ? type->name : "object",
                type->size);
}

void show_value(request *r, value v, value_detail detail, char format)
{
    printer p = {r, format, MAX_PARTS};
    v = value_referent(r, v);
    const type_kind kind = type_of(v)->kind;
    if (v.type == &type_address) {
        put(&p, emu16_label_of(r->machine, (emu16_far)v.bits).text);
    } else if (detail == DETAIL_BRIEF && v.home != HOME_LOST &&
               (kind == TYPE_ARRAY || kind == TYPE_STRUCT || kind == TYPE_UNION)) {
        put(&p, "...");
    } else {
        if (detail == DETAIL_TYPED && kind == TYPE_POINTER && v.home != HOME_LOST)
            show_in(r, COLOUR_NONE, "(%s) ", type_name(v.type).text);
        show_part(&p, v);
    }
}

/* USER's wsprintf and wvsprintf. */
#include "os/win16/pointers.h"

#include <stdio.h>
#include <string.h>

#include "base/bytes.h"

#define LONGEST_OUTPUT 1024U

typedef struct formatter {
    kernel_call *call;
    const char *rest;
    emu16_far values;
    char text[LONGEST_OUTPUT + 1];
    size_t length;
} formatter;

typedef struct conversion {
    bool is_left, has_prefix, is_zero_padded, is_long;
    uint32_t width, precision; /* UINT32_MAX: no precision */
} conversion;

static void append(formatter *f, const char *text, size_t size)
{
    size = size < LONGEST_OUTPUT - f->length ? size : LONGEST_OUTPUT - f->length;
    memcpy(f->text + f->length, text, size);
    f->length += size;
}

/* Brings `used` characters up to `wanted`. */
static void pad(formatter *f, char filler, size_t used, size_t wanted)
{
    for (; used < wanted && f->length < LONGEST_OUTPUT; used++)
        f->text[f->length++] = filler;
}

static uint32_t take_value(formatter *f, uint32_t size)
{
    uint8_t bytes[4] = {0};
    call_ok(f->call, machine_read(f->call->k->m, f->values, bytes, size));
    f->values = emu16_far_add(f->values, (int32_t)size);
    return load32(bytes);
}

static uint32_t take_count(formatter *f)
{
    uint32_t count = 0;
    for (; *f->rest >= '0' && *f->rest <= '9'; f->rest++)
        count = smaller(count * 10 + (uint32_t)(*f->rest - '0'), LONGEST_OUTPUT);
    return count;
}

static bool take_if(formatter *f, char wanted)
{
    bool is_there = *f->rest == wanted;
    f->rest += is_there;
    return is_there;
}

static conversion take_conversion(formatter *f)
{
    conversion c = {.precision = UINT32_MAX};
    for (; *f->rest == '-' || *f->rest == '#' || *f->rest == '0'; f->rest++) {
        c.is_left |= *f->rest == '-';
        c.has_prefix |= *f->rest == '#';
        c.is_zero_padded |= *f->rest == '0';
    }
    c.width = take_count(f);
    if (take_if(f, '.'))
        c.precision = take_count(f);
    c.is_long = !take_if(f, 'h') && take_if(f, 'l');
    return c;
}

/* The prefix, zeros up to `least` characters of body, and the body, within the field's width. */
static void emit(formatter *f, const conversion *c, const char *prefix, const char *body,
                 size_t size, size_t least)
{
    size_t used = strlen(prefix) + (size > least ? size : least);
    if (!c->is_left && !c->is_zero_padded)
        pad(f, ' ', used, c->width);
    append(f, prefix, strlen(prefix));
    if (!c->is_left && c->is_zero_padded)
        pad(f, '0', used, c->width);
    pad(f, '0', size, least);
    append(f, body, size);
    if (c->is_left)
        pad(f, ' ', used, c->width);
}

static void emit_number(formatter *f, const conversion *c, char type)
{
    uint32_t value = take_value(f, c->is_long ? 4 : 2);
    int64_t number = c->is_long ? (int32_t)value : (int16_t)value;
    const char *prefix = "";
    char digits[16];
    if (type == 'x' || type == 'X') {
        prefix = !c->has_prefix ? "" : type == 'x' ? "0x" : "0X";
        (void)snprintf(digits, sizeof digits, type == 'x' ? "%x" : "%X", value);
    } else {
        prefix = type != 'u' && number < 0 ? "-" : "";
        (void)snprintf(digits, sizeof digits, "%u", *prefix ? (uint32_t)-number : value);
    }
    emit(f, c, prefix, digits, strlen(digits), c->precision == UINT32_MAX ? 0 : c->precision);
}

static void convert(formatter *f)
{
    conversion c = take_conversion(f);
    char type = *f->rest;
    if (type == '\0')
        return;
    f->rest++;
    if (strchr("diuxX", type) != NULL) {
        emit_number(f, &c, type);
    } else if (type == 's') {
        uint32_t length;
        const char *text = call_string_part(f->call, take_value(f, 4), c.precision, &length);
        if (text != NULL)
            emit(f, &c, "", text, length, 0);
    } else {
        char letter = (char)(type == 'c' ? take_value(f, 2) : (uint8_t)type);
        emit(f, &c, "", &letter, letter != '\0', 0);
    }
}

/* Writes a NUL-ended string and returns its length. The values are read from `values` on. */
static uint32_t format_string(kernel_call *call, emu16_far to, emu16_far format, emu16_far values)
{
    formatter f = {.call = call, .rest = call_string(call, format), .values = values};
    while (call->status == EMU16_OK && *f.rest != '\0') {
        if (take_if(&f, '%'))
            convert(&f);
        else
            append(&f, f.rest++, 1);
    }
    if (call->status == EMU16_OK)
        call_ok(call, machine_write(call->k->m, to, f.text, (uint32_t)f.length + 1));
    return (uint32_t)f.length;
}

static uint32_t format_from_stack(kernel_call *call)
{
    emu16_far values = emu16_far_add(stack_pointer(call->registers), 3 * sizeof(emu16_far));
    return format_string(call, call->arguments[0], call->arguments[1], values);
}

static uint32_t format_from_array(kernel_call *call)
{
    return format_string(call, call->arguments[0], call->arguments[1], call->arguments[2]);
}

const service user_format_services[] = {
    {420, "_wsprintf", "pp:w", format_from_stack, .traits = IS_CDECL},
    {421, "wvsprintf", "ppp:w", format_from_array, .traits = 0},
    {0}};

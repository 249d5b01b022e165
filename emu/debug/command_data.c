/* The commands that show and change registers and memory, or call a function. */
#include <float.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/bytes.h"
#include "debug/value.h"

#define MAX_EXAMINED 0x10000U
#define MAX_STRING 200U
#define CALL_SLICE 1000000U /* instructions between looks for Ctrl-C */

void command_registers(request *r)
{
    const emu16_registers g = emu16_get_registers(r->machine);
    const emu16_counts counts = emu16_get_counts(r->machine);
    text_print(r->out, "ax=%04X bx=%04X cx=%04X dx=%04X si=%04X di=%04X bp=%04X sp=%04X\n", g.ax,
               g.bx, g.cx, g.dx, g.si, g.di, g.bp, g.sp);
    text_print(r->out, "cs=%04X ds=%04X es=%04X ss=%04X ip=%04X flags=%04X ", g.cs, g.ds, g.es,
               g.ss, g.ip, g.flags);
    show_flags(r, g.flags);
    text_print(r->out, "\n%" PRIu64 " instructions, %" PRIu64 " cycles on an 8088\n",
               counts.instructions, counts.cycles_8088);
}

typedef struct dump_format {
    uint32_t count;
    uint32_t unit; /* bytes */
    char style;
} dump_format;

/* gdb's letters: b, h and w are 1, 2 and 4 bytes. */
static dump_format parse_format(request *r)
{
    char *letters;
    const unsigned long count = strtoul(r->format, &letters, 10);
    dump_format format = {.unit = 1, .style = 'x'};
    for (; *letters != '\0'; letters++) {
        if (strchr("bhw", *letters) != NULL)
            format.unit = *letters == 'b' ? 1 : *letters == 'h' ? 2 : 4;
        else if (strchr("xduasi", *letters) != NULL)
            format.style = *letters;
        else
            refuse(r, "'%c' is not one of the formats x d u a s i, or the sizes b h w", *letters);
    }
    if (format.style == 'a')
        format.unit = 4;
    const uint32_t one_row = strchr("asi", format.style) != NULL ? 1 : 16 / format.unit;
    format.count = count == 0 ? one_row : count < MAX_EXAMINED ? (uint32_t)count : MAX_EXAMINED;
    return format;
}

static void show_unit(const request *r, const uint8_t *bytes, const dump_format *format)
{
    const uint32_t bits = load_sized(bytes, format->unit);
    if (format->style == 'a')
        text_print(r->out, " %s", emu16_label_of(r->machine, bits).text);
    else if (format->style == 'x')
        text_print(r->out, " %0*X", 2 * (int)format->unit, bits);
    else
        text_print(r->out, " %" PRId64,
                   format->style == 'd' ? sign_extend(bits, 8 * format->unit) : (int64_t)bits);
}

static bool is_plain(uint8_t byte)
{
    return byte >= ' ' && byte < 0x7F;
}

/* Shows as much of a row as is in reach, and moves `*at` past it. */
static emu16_status show_row(const request *r, emu16_far *at, uint32_t count,
                             const dump_format *format)
{
    uint8_t bytes[16];
    uint32_t size = count * format->unit;
    emu16_status status = EMU16_OK;
    while (size > 0 && emu16_read(r->machine, *at, bytes, size) != EMU16_OK) {
        status = EMU16_BAD_ARGUMENT;
        size -= format->unit;
    }
    if (size == 0)
        return status;
    show_in(r, COLOUR_SYMBOL, "%s:", emu16_label_of(r->machine, *at).text);
    for (uint32_t i = 0; i < size; i += format->unit)
        show_unit(r, bytes + i, format);
    for (uint32_t i = 0; format->unit == 1 && format->style == 'x' && i < size; i++)
        text_print(r->out, "%s%c", i == 0 ? "  " : "", is_plain(bytes[i]) ? bytes[i] : '.');
    text_print(r->out, "\n");
    *at = emu16_far_add(*at, (int32_t)size);
    return status;
}

static emu16_status show_string(const request *r, emu16_far *at)
{
    uint8_t byte = 0;
    emu16_status status = emu16_read(r->machine, *at, &byte, 1);
    if (status != EMU16_OK)
        return status;
    show_in(r, COLOUR_SYMBOL, "%s:", emu16_label_of(r->machine, *at).text);
    text_print(r->out, " \"");
    for (uint32_t i = 0; status == EMU16_OK && byte != 0 && i < MAX_STRING; i++) {
        text_print(r->out, is_plain(byte) && byte != '"' && byte != '\\' ? "%c" : "\\x%02X", byte);
        *at = emu16_far_add(*at, 1);
        status = emu16_read(r->machine, *at, &byte, 1);
    }
    text_print(r->out, "\"%s\n", byte != 0 ? "..." : "");
    *at = emu16_far_add(*at, byte == 0);
    return status;
}

void command_examine(request *r)
{
    emu16_far *at = &r->debugger->next_dump;
    const dump_format format = parse_format(r);
    const value v = has_operand(r) || *at == 0 ? parse_place_value(r) : value_of_address(*at);
    /* Nobody wants a pointer's own bytes as a string or as code. */
    const bool is_followed = is_pointer(v) && strchr("si", format.style) != NULL;
    const emu16_far start = is_followed ? value_pointer(r, v) : place_of_value(r, v);
    if (!expect_no_more(r))
        return;
    *at = start;
    if (format.style == 'i') {
        *at = show_listing(r, *at, format.count, 0);
        return;
    }
    const uint32_t per_row = strchr("as", format.style) != NULL ? 1 : 16 / format.unit;
    for (uint32_t left = format.count, row; r->status == EMU16_OK && left > 0; left -= row) {
        row = smaller(left, per_row);
        r->status = format.style == 's' ? show_string(r, at) : show_row(r, at, row, &format);
    }
}

void command_print(request *r)
{
    const char format = r->format[0];
    if (format != '\0' && (strchr("xduc", format) == NULL || r->format[1] != '\0'))
        refuse(r, "\"%s\" is not one of the formats x d u c", r->format);
    const value v = parse_expression(r);
    if (is_at_token(r, "="))
        refuse(r, "\"==\" compares, and \"set\" changes a value");
    uint8_t bytes[4];
    if (!expect_no_more(r) ||
        (v.home == HOME_MEMORY && !succeeds(r, emu16_read(r->machine, v.address, bytes, 1))))
        return;
    show_value(r, v, DETAIL_TYPED, format);
    /* A map gives no types, so both likely readings are shown. */
    if (v.type == &type_unknown && v.home == HOME_MEMORY && format == '\0' &&
        emu16_read(r->machine, v.address, bytes, 4) == EMU16_OK)
        text_print(r->out, "; as a far pointer %04X:%04X", load16(bytes + 2), load16(bytes));
    text_print(r->out, "\n");
}

/* Where the target has no scalar type, the value says how many bytes to write. */
static value sized_target(request *r, value target, value v)
{
    static const symbol_type byte = {.kind = TYPE_UNSIGNED, 1, &type_unknown};
    const symbol_type *type = type_of(target);
    const bool is_scalar =
        type_is_integer(type) || type->kind == TYPE_POINTER || type->kind == TYPE_FLOAT;
    const bool is_byte = r->format[0] == 'b';
    if (target.home == HOME_REGISTERS ||
        (is_scalar && target.home != HOME_NONE && type != &type_unknown && !is_byte))
        return target;
    if (type_of(v)->kind == TYPE_FLOAT)
        refuse(r, "that place is not known to hold a floating-point number");
    return value_at(is_byte            ? &byte
                    : v.type->size > 2 ? &type_plain_double_word
                                       : &type_plain_word,
                    place_of_value(r, target));
}

void command_set(request *r)
{
    (void)(accept_token(r, "var") || accept_token(r, "variable"));
    r->is_target = true;
    const value target = parse_place_value(r);
    r->is_target = false;
    (void)accept_token(r, "=");
    const value v = value_decay(r, parse_expression(r));
    if (!expect_no_more(r))
        return;
    timeline_refresh(r->debugger);
    value_assign(r, sized_target(r, target, v), v);
    if (r->status == EMU16_OK)
        emu16_debug_note_change(r->debugger);
}

/* `wanted` is the parameter's type, or where that is unknown the value's own. */
static emu16_argument argument_of(request *r, value v, const symbol_type *wanted)
{
    if (wanted->kind == TYPE_FLOAT && wanted->size != sizeof(float) &&
        wanted->size != sizeof(double))
        refuse(r, "\"call\" passes a float or a double, but no other floating-point type");
    if (wanted->kind == TYPE_FLOAT)
        return wanted->size == sizeof(float) ? EMU16_FLOAT(value_real(r, v))
                                             : EMU16_DOUBLE(value_real(r, v));
    if (wanted->kind == TYPE_REFERENCE)
        return EMU16_PTR(place_of_value(r, v));
    if (is_pointer(v))
        return EMU16_PTR(value_pointer(r, v));
    return wanted->size > 2 ? EMU16_U32(value_integer(r, v)) : EMU16_U16(value_integer(r, v));
}

/* Writes up to EMU16_MAX_ARGUMENTS entries, and an ellipsis. Gives the end of them. */
static emu16_argument *parse_arguments(request *r, const symbol_type *signature,
                                       emu16_argument *next)
{
    size_t count = 0;
    (void)accept_token(r, "(");
    for (; count < EMU16_MAX_ARGUMENTS && !accept_token(r, ")") && has_operand(r); count++) {
        const value v = value_decay(r, parse_expression(r));
        const bool is_declared = signature != NULL && count < signature->member_count;
        const symbol_type *wanted =
            type_resolve(is_declared ? signature->members[count].type : v.type);
        /* Without a prototype C passes every floating-point number as a double. */
        *next++ = !is_declared && wanted->kind == TYPE_FLOAT ? EMU16_DOUBLE(value_real(r, v))
                                                             : argument_of(r, v, wanted);
        if (is_declared && signature->is_variadic && count + 1 == signature->member_count)
            *next++ = EMU16_ELLIPSIS;
        (void)accept_token(r, ",");
    }
    if (count == EMU16_MAX_ARGUMENTS && next_word(r) != NULL)
        refuse(r, "a call takes at most %d arguments", EMU16_MAX_ARGUMENTS);
    return next;
}

/* The size of a result that is a float or a double, or 0. */
static uint32_t size_of_real(const symbol_type *result)
{
    return result->kind == TYPE_FLOAT &&
                   (result->size == sizeof(float) || result->size == sizeof(double))
               ? result->size
               : 0;
}

static void show_returned(request *r, const symbol_type *type)
{
    const emu16_result result = emu16_call_result(r->machine);
    const bool is_scalar = (type_is_integer(type) || type->kind == TYPE_POINTER) && type->size <= 4;
    if (size_of_real(type) != 0) {
        text_print(r->out, "Returned %.*g\n", type->size == sizeof(float) ? FLT_DIG + 1 : DBL_DIG,
                   result.f64);
    } else if (is_scalar && type != &type_unknown) {
        text_print(r->out, "Returned ");
        show_value(r, (value){type, .bits = result.u32}, DETAIL_WHOLE, 0);
        text_print(r->out, "\n");
    } else {
        show_result(r, result);
    }
}

/* In Pascal, a name in another case gets the symbols' spelling. */
static void respell(request *r, char *name, size_t size)
{
    value found;
    if (!machine_has_symbol(r->machine, name, NULL) && scope_find(r, name, &found) &&
        found.type == &type_address) {
        const char *own = emu16_locate(r->machine, value_pointer(r, found)).symbol.name;
        if (own != NULL && strcasecmp(own, name) == 0)
            (void)snprintf(name, size, "%s", own);
    }
}

/* Breakpoints do not count inside the call, but Ctrl-C does. */
static emu16_status complete_call(request *r)
{
    const uint32_t depth = machine_host_calls(r->machine);
    emu16_status status = EMU16_OK;
    while ((status == EMU16_OK || status == EMU16_STOPPED) &&
           machine_host_calls(r->machine) == depth) {
        if (debugger_take_interrupt(r->debugger))
            return machine_fail(r->machine, EMU16_BAD_ARGUMENT, "the call was interrupted");
        status = emu16_step(r->machine, CALL_SLICE);
    }
    return status == EMU16_STOPPED ? EMU16_OK : status;
}

void command_call(request *r)
{
    char name[256];
    const size_t length = strcspn(skip_spaces(r), " \t\r\n(");
    (void)snprintf(name, sizeof name, "%.*s", (int)length, r->rest);
    r->rest += length;
    if (length == 0)
        refuse(r, "name a function to call");
    respell(r, name, sizeof name);
    emu16_symbol function;
    const symbol_type *signature = machine_has_symbol(r->machine, name, &function)
                                       ? variables_signature(r->machine, function.address)
                                       : NULL;
    const symbol_type *result = type_resolve(signature != NULL ? signature->target : &type_unknown);
    const uint32_t real_size = size_of_real(result);
    emu16_argument arguments[EMU16_MAX_ARGUMENTS + 3];
    emu16_argument *end = parse_arguments(r, signature, arguments);
    if (real_size != 0)
        *end++ = real_size == sizeof(float) ? EMU16_RETURNS_FLOAT : EMU16_RETURNS_DOUBLE;
    *end = EMU16_END;
    if (!expect_no_more(r))
        return;
    timeline_refresh(r->debugger);
    note_stop(r->debugger);
    if (!succeeds(r, emu16_begin_call_list(r->machine, name, arguments)))
        return;
    if (complete_call(r) == EMU16_OK) {
        show_returned(r, result);
        emu16_debug_note_change(r->debugger);
    } else {
        (void)emu16_restore(r->machine, r->debugger->last_stop);
        refuse(r, "%s; the call is undone", emu16_last_error(r->machine)->message);
    }
}

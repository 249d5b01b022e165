/* The commands that show and change registers and memory, or call a function. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/bytes.h"
#include "debug/command.h"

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
    const uint32_t sign = 1U << (8 * format->unit - 1);
    if (format->style == 'a')
        text_print(r->out, " %s", emu16_label_of(r->machine, bits).text);
    else if (format->style == 'x')
        text_print(r->out, " %0*X", 2 * (int)format->unit, bits);
    else
        text_print(r->out, " %" PRId64,
                   format->style == 'd' ? (int64_t)(bits ^ sign) - sign : (int64_t)bits);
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
    const char *word = next_word(r);
    const emu16_far start = word != NULL || *at == 0 ? parse_place(r, word) : *at;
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
    const value v = parse_value(r, next_word(r));
    if (r->status != EMU16_OK)
        return;
    uint8_t bytes[4];
    if (v.kind == VALUE_POINTER) {
        text_print(r->out, "%s\n", emu16_label_of(r->machine, v.bits).text);
    } else if (v.kind != VALUE_VARIABLE) {
        text_print(r->out, "%u (0x%X)\n", v.bits, v.bits);
    } else if (succeeds(r, emu16_read(r->machine, v.bits, bytes, 2))) {
        /* A map gives no types, so both likely readings are shown. */
        text_print(r->out, "%u (0x%X)", load16(bytes), load16(bytes));
        if (emu16_read(r->machine, v.bits, bytes, 4) == EMU16_OK)
            text_print(r->out, "; as a far pointer %04X:%04X", load16(bytes + 2), load16(bytes));
        text_print(r->out, "\n");
    }
}

static void assign(request *r, const char *target, value v)
{
    const int index = register_named(target, strlen(target));
    if (index >= 0 && (target[0] == '$' || !machine_has_symbol(r->machine, target, NULL))) {
        emu16_registers registers = emu16_get_registers(r->machine);
        *register_at(&registers, (size_t)index) = (uint16_t)v.bits;
        emu16_set_registers(r->machine, &registers);
        return;
    }
    uint8_t bytes[4];
    store32(bytes, v.bits);
    const size_t size = r->format[0] == 'b' ? 1 : v.kind == VALUE_NUMBER ? 2 : 4;
    const emu16_far place = parse_place(r, target);
    if (r->status == EMU16_OK)
        r->status = emu16_write(r->machine, place, bytes, size);
}

void command_set(request *r)
{
    const char *target = next_word(r);
    if (target != NULL && (strcmp(target, "var") == 0 || strcmp(target, "variable") == 0))
        target = next_word(r);
    const value v = parse_number(r, next_word(r));
    if (target == NULL || !expect_no_more(r))
        return;
    timeline_refresh(r->debugger);
    assign(r, target, v);
    if (r->status == EMU16_OK)
        emu16_debug_note_change(r->debugger);
}

static void parse_arguments(request *r, emu16_argument *arguments)
{
    size_t count = 0;
    for (const char *word; count < EMU16_MAX_ARGUMENTS && (word = next_word(r)) != NULL; count++) {
        const value v = parse_number(r, word);
        arguments[count] = v.kind == VALUE_POINTER ? EMU16_PTR(v.bits)
                           : v.kind == VALUE_LONG  ? EMU16_U32(v.bits)
                                                   : EMU16_U16(v.bits);
    }
    arguments[count] = EMU16_END;
    if (next_word(r) != NULL)
        refuse(r, "a call takes at most %d arguments", EMU16_MAX_ARGUMENTS);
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
    const char *name = next_word(r);
    if (name == NULL)
        refuse(r, "name a function to call");
    emu16_argument arguments[EMU16_MAX_ARGUMENTS + 1];
    parse_arguments(r, arguments);
    if (r->status != EMU16_OK)
        return;
    timeline_refresh(r->debugger);
    note_stop(r->debugger);
    if (!succeeds(r, emu16_begin_call_list(r->machine, name, arguments)))
        return;
    if (complete_call(r) == EMU16_OK) {
        show_result(r, emu16_call_result(r->machine));
        emu16_debug_note_change(r->debugger);
    } else {
        (void)emu16_restore(r->machine, r->debugger->last_stop);
        refuse(r, "%s; the call is undone", emu16_last_error(r->machine)->message);
    }
}

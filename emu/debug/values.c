/* Reading the numbers, pointers and places that commands take. */
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/bytes.h"
#include "debug/command.h"
#include "machine/convention.h"

#define SEPARATORS " \t\r\n,()="

const char *const register_names[14] = {"ax", "bx", "cx",    "dx", "si", "di", "bp",
                                        "sp", "ip", "flags", "cs", "ds", "es", "ss"};

uint16_t *register_at(emu16_registers *registers, size_t index)
{
    return (uint16_t *)(void *)((char *)registers + index * sizeof(uint16_t));
}

int register_named(const char *name, size_t length)
{
    if (length > 0 && name[0] == '$') {
        name++;
        length--;
    }
    for (size_t i = 0; i < COUNT_OF(register_names); i++) {
        if (strlen(register_names[i]) == length &&
            strncasecmp(name, register_names[i], length) == 0)
            return (int)i;
    }
    return -1;
}

char *next_word(request *r)
{
    return r->status == EMU16_OK ? strtok_r(r->rest, SEPARATORS, &r->rest) : NULL;
}

bool expect_no_more(request *r)
{
    const char *extra = next_word(r);
    if (extra != NULL)
        refuse(r, "\"%s\" is one word too many; try \"help\"", extra);
    return r->status == EMU16_OK;
}

static bool read_digits(const char *text, size_t length, int base, uint64_t *number)
{
    char *end;
    errno = 0;
    if (base == 10 && length > 2 && strncasecmp(text, "0x", 2) == 0)
        base = 16;
    *number = strtoull(text, &end, base);
    return length > 0 && isxdigit((unsigned char)text[0]) && end == text + length && errno == 0;
}

/* One half of seg:off: a register, or hexadecimal digits. */
static bool read_half(request *r, const char *text, size_t length, uint16_t *half)
{
    emu16_registers registers = emu16_get_registers(r->machine);
    const int index = register_named(text, length);
    uint64_t number = 0;
    if (index < 0 && (!read_digits(text, length, 16, &number) || number > UINT16_MAX))
        return false;
    *half = index >= 0 ? *register_at(&registers, (size_t)index) : (uint16_t)number;
    return true;
}

static bool read_constant(request *r, const char *text, size_t length, value *result)
{
    const char *colon = memchr(text, ':', length);
    uint16_t segment;
    uint16_t offset;
    if (colon != NULL) {
        const size_t split = (size_t)(colon - text);
        if (!read_half(r, text, split, &segment) ||
            !read_half(r, colon + 1, length - split - 1, &offset))
            return false;
        *result = (value){VALUE_POINTER, emu16_make_far(segment, offset)};
        return true;
    }
    if (length == 3 && text[0] == '\'' && text[2] == '\'') {
        *result = (value){VALUE_NUMBER, (uint8_t)text[1]};
        return true;
    }
    const bool is_long = length > 1 && toupper((unsigned char)text[length - 1]) == 'L';
    uint64_t number;
    if (!read_digits(text, length - is_long, 10, &number) || number > UINT32_MAX)
        return false;
    *result = (value){is_long || number > UINT16_MAX ? VALUE_LONG : VALUE_NUMBER, (uint32_t)number};
    return true;
}

static value read_term(request *r, const char *text, size_t length)
{
    char name[256];
    (void)snprintf(name, sizeof name, "%.*s", (int)length, text);
    value result = {VALUE_NUMBER, 0};
    if (length == 0 || read_constant(r, text, length, &result))
        return result;
    if (strcmp(name, "$pc") == 0)
        return (value){VALUE_POINTER, debugger_here(r->debugger)};
    uint16_t half;
    if (register_named(text, length) >= 0 && !machine_has_symbol(r->machine, name, NULL) &&
        read_half(r, text, length, &half))
        return (value){VALUE_NUMBER, half};
    emu16_symbol symbol;
    const bool is_address = name[0] == '&';
    if (isdigit((unsigned char)name[0]) || name[0] == '$')
        refuse(r, "\"%s\" is not a number, a register or seg:off", name);
    else if (succeeds(r, emu16_find_symbol(r->machine, name + is_address, &symbol)))
        result =
            (value){is_address || symbol.is_code ? VALUE_POINTER : VALUE_VARIABLE, symbol.address};
    return result;
}

static uint32_t read_variable(request *r, emu16_far variable, size_t size)
{
    uint8_t bytes[4] = {0};
    succeeds(r, emu16_read(r->machine, variable, bytes, size));
    return load32(bytes);
}

static emu16_far place_in(const request *r, value v)
{
    return v.kind == VALUE_NUMBER
               ? emu16_make_far(emu16_get_registers(r->machine).ds, (uint16_t)v.bits)
               : v.bits;
}

/* A pointer in memory is as wide as the model makes it. */
static emu16_far read_pointer(request *r, emu16_far variable)
{
    if (convention_has_far_data(emu16_model_of(r->machine)))
        return read_variable(r, variable, 4);
    return place_in(r, (value){VALUE_NUMBER, read_variable(r, variable, 2)});
}

value parse_value(request *r, const char *word)
{
    if (word == NULL || r->status != EMU16_OK) {
        refuse(r, "a value is missing; try \"help\"");
        return (value){VALUE_NUMBER, 0};
    }
    const bool is_indirect = word[0] == '*';
    word += is_indirect;
    const size_t length = word[0] == '\'' ? strlen(word) : strcspn(word, "+-");
    value result = read_term(r, word, length);
    /* As in gdb, a star before a plain address changes nothing. */
    if (is_indirect && result.kind == VALUE_VARIABLE)
        result = (value){VALUE_POINTER, read_pointer(r, result.bits)};
    if (word[length] == '\0')
        return result;

    value step = {VALUE_NUMBER, 0};
    if (!read_constant(r, word + length + 1, strlen(word + length + 1), &step))
        refuse(r, "\"%s\" is not a number", word + length + 1);
    const uint32_t change = word[length] == '-' ? 0 - step.bits : step.bits;
    if (result.kind == VALUE_LONG || (result.kind == VALUE_NUMBER && step.kind == VALUE_LONG))
        return (value){VALUE_LONG, result.bits + change};
    return (value){result.kind, emu16_far_add(result.bits, (int32_t)change)};
}

value parse_number(request *r, const char *word)
{
    const value v = parse_value(r, word);
    if (r->status != EMU16_OK || v.kind != VALUE_VARIABLE)
        return v;
    return (value){VALUE_NUMBER, read_variable(r, v.bits, 2)};
}

typedef struct line_search {
    const char *file;
    uint32_t line;
    bool has_file;
    machine_line best;
} line_search;

/* True if `wanted` is the end of `path`, starting at a folder or file name, in any case. */
static bool is_file(const char *path, const char *wanted)
{
    const size_t length = strlen(path);
    if (strlen(wanted) > length)
        return false;
    const char *tail = path + length - strlen(wanted);
    return strcasecmp(tail, wanted) == 0 && (tail == path || strchr("/\\:", tail[-1]) != NULL);
}

static bool consider_line(void *context, const machine_line *line)
{
    line_search *search = context;
    if (!is_file(line->file, search->file))
        return true;
    search->has_file = true;
    if (line->line >= search->line && (search->best.file == NULL || line->line < search->best.line))
        search->best = *line;
    return true;
}

/* The first code of that line, or of the next that has any. NULL is the current file. */
static emu16_far find_line(request *r, const char *file, uint32_t line)
{
    if (file == NULL)
        file = emu16_locate(r->machine, debugger_here(r->debugger)).file;
    line_search search = {.file = file, .line = line};
    if (file != NULL)
        machine_each_line(r->machine, consider_line, &search);
    if (file == NULL)
        refuse(r, "there is no source here; give FILE:LINE");
    else if (!search.has_file)
        refuse(r, "no lines are known for %s; build it with debug information", file);
    else if (search.best.file == NULL)
        refuse(r, "%s has no code at line %u or after it", file, line);
    return search.best.address;
}

emu16_far parse_place(request *r, const char *word)
{
    const char *colon = word != NULL ? strrchr(word, ':') : NULL;
    uint64_t line;
    if (colon != NULL && memchr(word, '.', (size_t)(colon - word)) != NULL &&
        read_digits(colon + 1, strlen(colon + 1), 10, &line) && line <= UINT32_MAX) {
        char file[512];
        (void)snprintf(file, sizeof file, "%.*s", (int)(colon - word), word);
        return find_line(r, file, (uint32_t)line);
    }
    if (word == NULL)
        refuse(r, "a place is missing: a symbol, seg:off or FILE:LINE");
    return place_in(r, parse_value(r, word));
}

emu16_far parse_code(request *r, const char *word)
{
    if (word[strspn(word, "0123456789")] == '\0')
        return find_line(r, NULL, (uint32_t)strtoul(word, NULL, 10));
    const emu16_far code = parse_place(r, word);
    const emu16_symbol symbol = emu16_locate(r->machine, code).symbol;
    if (strchr(word, ':') == NULL && symbol.name != NULL && !symbol.is_code)
        refuse(r, "%s is a variable; try \"watch %s\"", word, word);
    return code;
}

uint64_t parse_count(request *r, uint64_t otherwise)
{
    const char *word = next_word(r);
    uint64_t count = otherwise;
    if (word != NULL && !read_digits(word, strlen(word), 10, &count))
        refuse(r, "\"%s\" is not a count", word);
    return count;
}

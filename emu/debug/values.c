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
    return strtok_r(r->rest, SEPARATORS, &r->rest);
}

emu16_status expect_no_more(request *r)
{
    const char *extra = next_word(r);
    return extra == NULL ? EMU16_OK : refuse(r, "\"%s\" is one word too many; try \"help\"", extra);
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

static emu16_status read_term(request *r, const char *text, size_t length, value *result)
{
    char name[256];
    (void)snprintf(name, sizeof name, "%.*s", (int)length, text);
    if (length == 0 || read_constant(r, text, length, result))
        return EMU16_OK;
    if (strcmp(name, "$pc") == 0) {
        *result = (value){VALUE_POINTER, debugger_here(r->debugger)};
        return EMU16_OK;
    }
    uint16_t half;
    if (register_named(text, length) >= 0 && !emu16_has_symbol(r->machine, name, NULL) &&
        read_half(r, text, length, &half)) {
        *result = (value){VALUE_NUMBER, half};
        return EMU16_OK;
    }
    if (isdigit((unsigned char)name[0]) || name[0] == '$')
        return refuse(r, "\"%s\" is not a number, a register or seg:off", name);
    emu16_symbol symbol;
    const bool is_address = name[0] == '&';
    const emu16_status status = emu16_find_symbol(r->machine, name + is_address, &symbol);
    if (status == EMU16_OK)
        *result =
            (value){is_address || symbol.is_code ? VALUE_POINTER : VALUE_VARIABLE, symbol.address};
    return status;
}

static emu16_far place_in(const request *r, value v)
{
    return v.kind == VALUE_NUMBER
               ? emu16_make_far(emu16_get_registers(r->machine).ds, (uint16_t)v.bits)
               : v.bits;
}

/* A pointer in memory is as wide as the model makes it. */
static emu16_status follow(request *r, value *v)
{
    uint8_t bytes[4];
    const bool is_near = !convention_has_far_data(emu16_model_of(r->machine));
    const emu16_status status = emu16_read(r->machine, v->bits, bytes, is_near ? 2 : 4);
    if (status == EMU16_OK)
        *v = (value){VALUE_POINTER,
                     is_near ? place_in(r, (value){VALUE_NUMBER, load16(bytes)}) : load32(bytes)};
    return status;
}

emu16_status parse_value(request *r, const char *word, value *result)
{
    if (word == NULL)
        return refuse(r, "a value is missing; try \"help\"");
    const bool is_indirect = word[0] == '*';
    word += is_indirect;
    const size_t length = word[0] == '\'' ? strlen(word) : strcspn(word, "+-");
    *result = (value){VALUE_NUMBER, 0};
    emu16_status status = read_term(r, word, length, result);
    /* As in gdb, a star before a plain address changes nothing. */
    if (status == EMU16_OK && is_indirect && result->kind == VALUE_VARIABLE)
        status = follow(r, result);
    if (status != EMU16_OK || word[length] == '\0')
        return status;

    value step;
    if (!read_constant(r, word + length + 1, strlen(word + length + 1), &step))
        return refuse(r, "\"%s\" is not a number", word + length + 1);
    const uint32_t change = word[length] == '-' ? 0 - step.bits : step.bits;
    if (result->kind == VALUE_LONG || (result->kind == VALUE_NUMBER && step.kind == VALUE_LONG))
        *result = (value){VALUE_LONG, result->bits + change};
    else
        result->bits = emu16_far_add(result->bits, (int32_t)change);
    return EMU16_OK;
}

emu16_status parse_number(request *r, const char *word, value *result)
{
    emu16_status status = parse_value(r, word, result);
    if (status != EMU16_OK || result->kind != VALUE_VARIABLE)
        return status;
    uint8_t bytes[2] = {0};
    status = emu16_read(r->machine, result->bits, bytes, sizeof bytes);
    *result = (value){VALUE_NUMBER, load16(bytes)};
    return status;
}

typedef struct line_search {
    const char *file;
    uint32_t line;
    bool has_file;
    emu16_line best;
} line_search;

/* A name matches from any folder on, whatever its case. */
static bool is_file(const char *path, const char *wanted)
{
    const size_t length = strlen(path);
    if (strlen(wanted) > length)
        return false;
    const char *tail = path + length - strlen(wanted);
    return strcasecmp(tail, wanted) == 0 && (tail == path || strchr("/\\:", tail[-1]) != NULL);
}

static bool consider_line(void *context, const emu16_line *line)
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
static emu16_status find_line(request *r, const char *file, uint32_t line, emu16_far *code)
{
    if (file == NULL)
        file = emu16_locate(r->machine, debugger_here(r->debugger)).file;
    if (file == NULL)
        return refuse(r, "there is no source here; give FILE:LINE");
    line_search search = {.file = file, .line = line};
    emu16_each_line(r->machine, consider_line, &search);
    if (!search.has_file)
        return refuse(r, "no map has lines for %s; link with \"option maplines\"", file);
    if (search.best.file == NULL)
        return refuse(r, "%s has no code at line %u or after it", file, line);
    *code = search.best.address;
    return EMU16_OK;
}

emu16_status parse_place(request *r, const char *word, emu16_far *place)
{
    const char *colon = word != NULL ? strrchr(word, ':') : NULL;
    uint64_t line;
    if (colon != NULL && memchr(word, '.', (size_t)(colon - word)) != NULL &&
        read_digits(colon + 1, strlen(colon + 1), 10, &line) && line <= UINT32_MAX) {
        char file[512];
        (void)snprintf(file, sizeof file, "%.*s", (int)(colon - word), word);
        return find_line(r, file, (uint32_t)line, place);
    }
    if (word == NULL)
        return refuse(r, "a place is missing: a symbol, seg:off or FILE:LINE");
    value v;
    const emu16_status status = parse_value(r, word, &v);
    *place = status == EMU16_OK ? place_in(r, v) : 0;
    return status;
}

emu16_status parse_code(request *r, const char *word, emu16_far *code)
{
    if (word[strspn(word, "0123456789")] == '\0')
        return find_line(r, NULL, (uint32_t)strtoul(word, NULL, 10), code);
    const emu16_status status = parse_place(r, word, code);
    const emu16_location place = emu16_locate(r->machine, *code);
    if (status == EMU16_OK && strchr(word, ':') == NULL && place.symbol.name != NULL &&
        !place.symbol.is_code)
        return refuse(r, "%s is a variable; try \"watch %s\"", word, word);
    return status;
}

emu16_status parse_count(request *r, uint64_t *count)
{
    const char *word = next_word(r);
    if (word != NULL && !read_digits(word, strlen(word), 10, count))
        return refuse(r, "\"%s\" is not a count", word);
    return EMU16_OK;
}

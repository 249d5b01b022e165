#include "replay/trace.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/text.h"

#define FORMS "a ID SIZE, r ID SIZE or f ID"

typedef struct reader {
    emu16_trace *trace;
    text_lines lines;
    emu16_error *error;
    driver_list *driver_at;
} reader;

static bool is_blank(char c)
{
    return c == ' ' || c == '\t' || c == '\f' || c == '\v';
}

/* Cuts the next word out of `*rest`. NULL at the end of the line, a comment or an arrow. */
static char *next_word(char **rest)
{
    char *word = *rest;
    while (is_blank(*word))
        word++;
    if (*word == '\0' || *word == '#' || (word[0] == '-' && word[1] == '>'))
        return NULL;
    char *end = word;
    while (*end != '\0' && *end != '#' && !is_blank(*end))
        end++;
    *rest = is_blank(*end) ? end + 1 : end;
    *end = '\0';
    return word;
}

/* Decimal, or hexadecimal after 0x. A leading zero does not mean octal. */
static bool parse_number(const char *word, long long *value)
{
    const char *digits = word + (*word == '-' || *word == '+');
    const bool is_hexadecimal = digits[0] == '0' && tolower((unsigned char)digits[1]) == 'x';
    char *end;
    *value = strtoll(word, &end, is_hexadecimal ? 16 : 10);
    return end != word && *end == '\0';
}

const replay_syntax *trace_syntax_of(char letter, const replay_syntax *extras)
{
    static const replay_syntax common[] = {
        {'a', "in", false}, {'f', "i", false}, {'r', "in", false}};
    for (size_t i = 0; i < COUNT_OF(common); i++)
        if (common[i].letter == letter)
            return &common[i];
    for (; extras != NULL && extras->letter != 0; extras++)
        if (extras->letter == letter)
            return extras;
    return NULL;
}

static void spell_syntax(const replay_syntax *syntax, char *text, size_t size)
{
    const char *number = trace_syntax_of(syntax->letter, NULL) != NULL ? "SIZE" : "N";
    size_t length = (size_t)snprintf(text, size, "%c", syntax->letter);
    for (const char *kind = syntax->arguments; *kind != '\0'; kind++)
        length += (size_t)snprintf(text + length, size - length,
                                   isupper((unsigned char)*kind) ? " [%s]" : " %s",
                                   tolower((unsigned char)*kind) == 'i' ? "ID" : number);
}

emu16_status trace_check(const emu16_trace *trace, const trace_operation *operation,
                         const replay_syntax *syntax, emu16_error *error)
{
    const char *cause = NULL;
    const char *kind = syntax->arguments;
    for (unsigned i = 0; i < operation->argument_count && cause == NULL; i++, kind++) {
        if (*kind == '\0')
            cause = "there are too many numbers";
        else if ((operation->negatives >> i & 1) != 0 && tolower((unsigned char)*kind) != 'd')
            cause = "a number is negative";
    }
    if (cause == NULL && islower((unsigned char)*kind))
        cause = "a number is missing";
    if (cause == NULL)
        return EMU16_OK;

    char text[TRACE_TEXT_SIZE];
    char form[TRACE_TEXT_SIZE];
    trace_format(operation, text);
    spell_syntax(syntax, form, sizeof form);
    return error_at(error, EMU16_BAD_FILE, trace->name, operation->line,
                    "%s in \"%s\"; the form is \"%s\"", cause, text, form);
}

void trace_format(const trace_operation *operation, char text[TRACE_TEXT_SIZE])
{
    size_t length = 0;
    text[length++] = operation->letter;
    text[length] = '\0';
    for (unsigned i = 0; i < operation->argument_count; i++) {
        const bool is_negative = (operation->negatives >> i & 1) != 0;
        const uint32_t value = operation->arguments[i];
        length += (size_t)snprintf(text + length, TRACE_TEXT_SIZE - length, " %s%" PRIu32,
                                   is_negative ? "-" : "", is_negative ? 0 - value : value);
    }
}

static emu16_status read_argument(reader *in, const char *word, trace_operation *operation)
{
    long long value;
    if (!parse_number(word, &value))
        return text_lines_fail(&in->lines, in->error, "\"%.40s\" is not a whole number", word);
    if (value > UINT32_MAX || value < INT32_MIN)
        return text_lines_fail(&in->lines, in->error, "%.40s does not fit in 32 bits", word);
    if (operation->argument_count == TRACE_MAX_ARGUMENTS)
        return text_lines_fail(&in->lines, in->error, "there are too many numbers");
    operation->negatives |= (uint8_t)((value < 0) << operation->argument_count);
    operation->arguments[operation->argument_count++] = (uint32_t)value;
    return EMU16_OK;
}

static emu16_status read_operation(reader *in, char *rest)
{
    const char *word = next_word(&rest);
    if (word == NULL)
        return EMU16_OK;
    trace_operation operation = {.letter = (char)tolower((unsigned char)word[0]),
                                 .line = (uint32_t)in->lines.number};
    if (operation.letter < 'a' || operation.letter > 'z' || word[1] != '\0')
        return text_lines_fail(&in->lines, in->error,
                               "\"%.40s\" is not an operation; a line is " FORMS, word);

    emu16_status status = EMU16_OK;
    while (status == EMU16_OK && (word = next_word(&rest)) != NULL)
        status = read_argument(in, word, &operation);
    const replay_syntax *syntax = trace_syntax_of(operation.letter, NULL);
    if (status == EMU16_OK && syntax != NULL)
        status = trace_check(in->trace, &operation, syntax, in->error);
    if (status != EMU16_OK)
        return status;
    if (in->trace->operations.count == EMU16_MAX_TRACE_OPERATIONS)
        return text_lines_fail(&in->lines, in->error, "a trace may have at most %u operations",
                               EMU16_MAX_TRACE_OPERATIONS);
    return ARRAY_PUSH(&in->trace->operations, operation) ? EMU16_OK : error_no_memory(in->error);
}

/* Of all the heaps' keys, the one most like `word`. NULL if no heap has any. */
static const char *nearest_key(const reader *in, const char *word)
{
    const char *nearest = NULL;
    const heap_driver *driver;
    for (size_t i = 0; (driver = in->driver_at(i)) != NULL; i++)
        for (const char *const *key = driver->settings; key != NULL && *key != NULL; key++)
            if (nearest == NULL || text_distance(word, *key) < text_distance(word, nearest))
                nearest = *key;
    return nearest;
}

/*
 * A comment is a setting if "set" is followed by a known key, or by any word and a single number.
 * Anything else, such as "# set handles to spare", is prose.
 */
static emu16_status read_comment(reader *in, char *rest)
{
    const char *verb = next_word(&rest);
    const char *word = verb != NULL && strcasecmp(verb, "set") == 0 ? next_word(&rest) : NULL;
    if (word == NULL || strlen(word) > 40)
        return EMU16_OK;
    const char *number = next_word(&rest);
    const bool has_more = number != NULL && next_word(&rest) != NULL;
    if (has_more && isalpha((unsigned char)*number))
        return EMU16_OK;
    long long value = 0;
    const bool has_value = number != NULL && !has_more && parse_number(number, &value);
    const char *key = nearest_key(in, word);

    if (key == NULL || strcasecmp(key, word) != 0) {
        if (!has_value)
            return EMU16_OK;
        if (key == NULL || text_distance(word, key) > 2)
            return text_lines_fail(&in->lines, in->error, "no heap has a setting \"%s\"", word);
        return text_lines_fail(&in->lines, in->error,
                               "no heap has a setting \"%s\"; did you mean \"%s\"?", word, key);
    }
    if (!has_value || value < 0 || value > UINT32_MAX)
        return text_lines_fail(&in->lines, in->error,
                               "the form is \"# set %s N\", with N from 0 to %" PRIu32, key,
                               UINT32_MAX);
    const trace_setting setting = {key, (uint32_t)value, (uint32_t)in->lines.number,
                                   in->trace->operations.count};
    return ARRAY_PUSH(&in->trace->settings, setting) ? EMU16_OK : error_no_memory(in->error);
}

emu16_trace *trace_parse(const char *name, char *text, size_t size, driver_list *driver_at,
                         emu16_error *error)
{
    reader in = {.trace = calloc(1, sizeof *in.trace), .error = error, .driver_at = driver_at};
    emu16_status status = in.trace == NULL || (in.trace->name = strdup(name)) == NULL
                              ? error_no_memory(error)
                              : text_lines_open(&in.lines, name, text, size, error);
    char *line;
    while (status == EMU16_OK && (line = text_lines_next(&in.lines)) != NULL) {
        line = text_trim(line);
        status = *line == '#' ? read_comment(&in, line + 1) : read_operation(&in, line);
    }
    if (status == EMU16_OK && in.lines.number == 0)
        status = error_set(error, EMU16_BAD_FILE, "%s is empty", name);
    free(text);
    if (status == EMU16_OK)
        return in.trace;
    emu16_free_trace(in.trace);
    return NULL;
}

void emu16_free_trace(emu16_trace *trace)
{
    if (trace == NULL)
        return;
    free(trace->name);
    free(trace->operations.items);
    free(trace->settings.items);
    free(trace);
}

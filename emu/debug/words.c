/* Taking a command's line apart into words, tokens and counts. */
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "debug/command.h"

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

bool read_digits(const char *text, size_t length, int base, uint64_t *number)
{
    char *end;
    errno = 0;
    if (base == 10 && length > 2 && strncasecmp(text, "0x", 2) == 0)
        base = 16;
    *number = strtoull(text, &end, base);
    return length > 0 && isxdigit((unsigned char)text[0]) && end == text + length && errno == 0;
}

uint64_t parse_count(request *r, uint64_t otherwise)
{
    const char *word = next_word(r);
    uint64_t count = otherwise;
    if (word != NULL && !read_digits(word, strlen(word), 10, &count))
        refuse(r, "\"%s\" is not a count", word);
    return count;
}

char *skip_spaces(request *r)
{
    return r->rest += strspn(r->rest, " \t\r\n");
}

bool is_name_character(char c)
{
    return isalnum((unsigned char)c) || c == '_' || c == '$';
}

bool is_at_token(request *r, const char *token)
{
    const size_t length = strlen(token);
    return r->status == EMU16_OK && strncmp(skip_spaces(r), token, length) == 0 &&
           !(is_name_character(token[0]) && is_name_character(r->rest[length]));
}

bool accept_token(request *r, const char *token)
{
    const bool is_next = is_at_token(r, token);
    r->rest += is_next ? strlen(token) : 0;
    return is_next;
}

bool has_operand(request *r)
{
    return *skip_spaces(r) != '\0' && !is_at_token(r, "if");
}

#include "base/text.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/pc.h"

emu16_status text_lines_open(text_lines *lines, const char *name, char *text, size_t size,
                             emu16_error *error)
{
    *lines = (text_lines){.name = name, .next = text};
    if (strncmp(text, "\xFF\xFE", 2) == 0 || strncmp(text, "\xFE\xFF", 2) == 0)
        return error_set(error, EMU16_BAD_FILE, "%s is UTF-16 text; save it as UTF-8", name);

    /* DOS editors pad the last record with Ctrl-Z or NULs. */
    size_t end = size;
    while (end > 0 && strchr("\x1A\r\n", text[end - 1]) != NULL)
        end--;
    const char *mark = memchr(text + end, CTRL_Z, size - end);
    if (mark != NULL)
        size = (size_t)(mark - text);
    if (memchr(text, '\0', size) != NULL)
        return error_set(error, EMU16_BAD_FILE,
                         "%s holds NUL bytes, so it is binary or UTF-16 rather than plain text",
                         name);
    text[size] = '\0';
    if (strncmp(text, "\xEF\xBB\xBF", 3) == 0)
        lines->next += 3;
    return EMU16_OK;
}

char *text_lines_next(text_lines *lines)
{
    char *line = lines->next;
    if (*line == '\0')
        return NULL;
    char *end = line + strcspn(line, "\r\n");
    lines->next = end + (end[0] == '\r' && end[1] == '\n' ? 2 : end[0] != '\0');
    *end = '\0';
    lines->number++;
    return line;
}

/* The length of the well-formed, printable UTF-8 character at `at`, or 0. */
static size_t printable_length(const unsigned char *at)
{
    static const uint32_t smallest[] = {0, 0x20, 0xA0, 0x800, 0x10000};
    if (*at < 0x80)
        return *at >= 0x20 && *at != 0x7F;
    const size_t length = *at >= 0xF8 ? 0 : *at >= 0xF0 ? 4 : *at >= 0xE0 ? 3 : *at >= 0xC0 ? 2 : 0;
    uint32_t point = *at & (0x7FU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((at[i] & 0xC0) != 0x80)
            return 0;
        point = point << 6 | (at[i] & 0x3FU);
    }
    const bool is_surrogate = point >= 0xD800 && point <= 0xDFFF;
    return point >= smallest[length] && point <= 0x10FFFF && !is_surrogate ? length : 0;
}

char *text_trim(char *text)
{
    static const char blanks[] = " \t\f\v";
    char *end = text;
    for (const char *from = text; *from != '\0'; from++) {
        const bool is_no_break = from[0] == '\xC2' && from[1] == '\xA0';
        *end++ = (char)(is_no_break ? ' ' : *from);
        from += is_no_break;
    }
    while (end > text && strchr(blanks, end[-1]) != NULL)
        end--;
    *end = '\0';
    return text + strspn(text, blanks);
}

void text_make_printable(char *text)
{
    while (*text != '\0') {
        const size_t length = printable_length((const unsigned char *)text);
        if (length == 0)
            *text++ = '?';
        text += length;
    }
}

size_t text_distance(const char *a, const char *b)
{
    uint32_t row[64];
    const size_t length = strnlen(b, COUNT_OF(row) - 1);
    for (uint32_t j = 0; j <= length; j++)
        row[j] = j;
    for (; *a != '\0'; a++) {
        uint32_t diagonal = row[0]++;
        for (size_t j = 1; j <= length; j++) {
            const uint32_t replaced =
                diagonal + (tolower((unsigned char)*a) != tolower((unsigned char)b[j - 1]));
            diagonal = row[j];
            row[j] = smaller(replaced, smaller(row[j], row[j - 1]) + 1);
        }
    }
    return row[length];
}

void text_print(emu16_writer out, const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    const int size = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (size < 0)
        return;
    out.write(out.context, text, (size_t)size);
    free(text);
}

void text_append(text_buffer *buffer, const void *bytes, size_t size)
{
    const size_t total = buffer->size + size + 1;
    if (total > buffer->capacity && !array_grow(&buffer->bytes, &buffer->capacity, total, 1)) {
        buffer->failed = true;
        return;
    }
    memcpy(buffer->bytes + buffer->size, bytes, size);
    buffer->size += size;
    buffer->bytes[buffer->size] = '\0';
}

static void append(void *buffer, const char *bytes, size_t size)
{
    text_append(buffer, bytes, size);
}

emu16_writer text_buffer_writer(text_buffer *buffer)
{
    return (emu16_writer){append, buffer};
}

void text_append_latin1(text_buffer *buffer, const char *text)
{
    for (; *text != '\0'; text++) {
        const uint8_t byte = (uint8_t)*text;
        if (byte >= 0xA0)
            text_append(buffer, (const uint8_t[]){0xC0 | byte >> 6, 0x80 | (byte & 0x3F)}, 2);
        else
            text_append(buffer, byte < 0x80 ? text : "?", 1);
    }
}

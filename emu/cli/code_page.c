/* A DOS program's text is in code page 437, and a terminal's in UTF-8. */
#include <iconv.h>
#include <string.h>

#include "cli/cli.h"

#define PIECE 1024U
#define LONGEST_CHARACTER 3U /* of the code page's, in UTF-8 */

static bool is_in_use;

void cli_use_code_page(bool is_used)
{
    is_in_use = is_used;
}

static bool needs_converting(const char *bytes, size_t size)
{
    for (size_t i = 0; is_in_use && i < size; i++)
        if ((unsigned char)bytes[i] >= 0x80)
            return true;
    return false;
}

/* Returns the size of the result, in which '?' stands for a character that has no equal. */
static size_t convert(iconv_t converter, const char *from, size_t size, char *to, size_t room)
{
    char *next = (char *)from;
    char *end = to;
    while (iconv(converter, &next, &size, &end, &room) == (size_t)-1 && size > 0 && room > 0) {
        *end++ = '?';
        room--;
        do
            next++;
        while (--size > 0 && (*next & 0xC0) == 0x80);
    }
    return (size_t)(end - to);
}

void cli_write_to_terminal(const char *bytes, size_t size, FILE *terminal)
{
    static iconv_t converter;
    if (!needs_converting(bytes, size)) {
        fwrite(bytes, 1, size, terminal);
        return;
    }
    converter = converter != NULL ? converter : iconv_open("UTF-8", "CP437");
    for (size_t done = 0; done < size; done += PIECE) {
        char text[PIECE * LONGEST_CHARACTER];
        const size_t piece = size - done < PIECE ? size - done : PIECE;
        fwrite(text, 1, convert(converter, bytes + done, piece, text, sizeof text), terminal);
    }
}

size_t cli_take_from_terminal(char *bytes, size_t size)
{
    static iconv_t converter;
    char line[4 * PIECE]; /* a terminal gives no more at once */
    if (!needs_converting(bytes, size) || size > sizeof line)
        return size;
    converter = converter != NULL ? converter : iconv_open("CP437", "UTF-8");
    return convert(converter, memcpy(line, bytes, size), size, bytes, size);
}

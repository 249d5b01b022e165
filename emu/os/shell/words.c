/* Splitting a command into words. */
#include <string.h>

#include "os/shell/internal.h"

char *word_find_unquoted(const char *text, const char *stops)
{
    for (bool is_quoted = false; *text != '\0' && (is_quoted || strchr(stops, *text) == NULL);
         text++)
        is_quoted ^= *text == '"';
    return (char *)text;
}

bool word_take(char **text, const char *stops, char word[DOS_TEXT_SIZE])
{
    const char *start = *text + strspn(*text, DELIMITERS);
    *text = word_find_unquoted(start, stops);
    size_t length = 0;
    for (const char *at = start; at < *text && length + 1 < DOS_TEXT_SIZE; at++)
        if (*at != '"')
            word[length++] = *at;
    if (length + 1 == DOS_TEXT_SIZE)
        word[length - 1] = '|';
    word[length] = '\0';
    return *text != start;
}

bool word_accept(char **text, const char *word)
{
    char *start = *text + strspn(*text, DELIMITERS);
    const size_t length = strlen(word);
    if (strncasecmp(start, word, length) != 0 || strchr(DELIMITERS "(", start[length]) == NULL)
        return false;
    *text = start + length;
    return true;
}

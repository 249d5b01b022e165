/* Two functions to test. Any C compiler for DOS builds them. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

int count_words(const char *text)
{
    int count = 0;
    for (; *text != '\0'; text++)
        count += *text != ' ' && (text[1] == ' ' || text[1] == '\0');
    return count;
}

/* Returns a copy in capitals for the caller to free, or NULL. */
char *shout(const char *text)
{
    char *copy = malloc(strlen(text) + 1);
    size_t i;
    for (i = 0; copy != NULL && i <= strlen(text); i++)
        copy[i] = (char)toupper((unsigned char)text[i]);
    return copy;
}

int main(void)
{
    free(shout("word"));
    return count_words("one two") != 2;
}

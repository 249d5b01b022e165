/* A source file's lines, for showing beside addresses. */
#ifndef EMU16_SOURCE_TEXT_H
#define EMU16_SOURCE_TEXT_H

#include "base/array.h"

typedef struct source_text {
    char *bytes;
    ARRAY(char *) lines;
} source_text;

/* A file that cannot be read, is not text or is over 16 MiB has no lines. */
source_text source_text_read(const char *path);
void source_text_free(source_text *text);

/* Lines count from 1. NULL if there is no such line. */
static inline char *source_text_line(const source_text *text, size_t number)
{
    return number - 1 < text->lines.count ? text->lines.items[number - 1] : NULL;
}

#endif

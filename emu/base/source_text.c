#include "base/source_text.h"

#include <stdlib.h>

#include "base/file.h"
#include "base/text.h"

#define MAX_SOURCE_SIZE (16U << 20)

source_text source_text_read(const char *path)
{
    source_text text = {0};
    size_t size;
    text_lines lines;
    if (file_read(path, MAX_SOURCE_SIZE, &text.bytes, &size, NULL) != EMU16_OK ||
        text_lines_open(&lines, path, text.bytes, size, NULL) != EMU16_OK)
        return text;
    char *line = text_lines_next(&lines);
    while (line != NULL && ARRAY_PUSH(&text.lines, line))
        line = text_lines_next(&lines);
    return text;
}

void source_text_free(source_text *text)
{
    free(text->bytes);
    free((void *)text->lines.items);
    *text = (source_text){0};
}

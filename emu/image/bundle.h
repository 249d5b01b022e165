/* The 16-bit programs that are built into the library, so that replay needs no files. */
#ifndef EMU16_BUNDLE_H
#define EMU16_BUNDLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct bundle_image {
    const char *file_name; /* such as "fast-dos-l.exe" */
    const uint8_t *bytes;
    size_t size;
    const char *map; /* the text of its map file, ended by a NUL */
} bundle_image;

/* `name` is <family>-<dos|win16>-<model letter>. False if there is no such image. */
bool bundle_find(const char *name, bundle_image *image);

#endif

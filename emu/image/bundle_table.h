/* The table of bundled images, which the build generates from bundle_table.c.in. */
#ifndef EMU16_BUNDLE_TABLE_H
#define EMU16_BUNDLE_TABLE_H

#include <stdint.h>

typedef struct bundle_entry {
    const char *name; /* NULL in the last entry */
    const char *file_name;
    const uint8_t *start;
    const uint8_t *end;
    const uint8_t *map;
} bundle_entry;

extern const bundle_entry bundle_table[];

#endif

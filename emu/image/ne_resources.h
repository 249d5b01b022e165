/* The resource table of an NE file. Every byte is checked, so a damaged table only ends early. */
#ifndef EMU16_NE_RESOURCES_H
#define EMU16_NE_RESOURCES_H

#include "image/ne.h"

enum ne_resource_type {
    RT_CURSOR = 1,
    RT_BITMAP,
    RT_ICON,
    RT_MENU,
    RT_DIALOG,
    RT_STRING,
    RT_ACCELERATOR = 9,
    RT_GROUP_CURSOR = 12,
    RT_GROUP_ICON = 14,
    RT_NAME_TABLE,
    RT_VERSION
};

/* A type or a name: `text` in any case, or if that is NULL, `number`. */
typedef struct ne_resource_id {
    const char *text;
    uint16_t number;
} ne_resource_id;

/* The table and what follows it in the file. Its `bytes` is NULL if the file has no resources. */
ne_span ne_resource_table(const ne_file *file);

/* The place of a resource's entry in the table, or 0 if there is none. */
uint16_t ne_find_resource(ne_span whole, ne_span table, ne_resource_id type, ne_resource_id name);

unsigned ne_count_resources(ne_span table, uint16_t type);

/* The resource at such a place, cut short where the file ends. NULL `bytes` if there is none. */
ne_span ne_resource_at(ne_span whole, ne_span table, uint16_t place);

#endif

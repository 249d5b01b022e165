#include "image/bundle.h"

#include "image/bundle_table.h"

#include <string.h>

bool bundle_find(const char *name, bundle_image *image)
{
    for (const bundle_entry *entry = bundle_table; entry->name != NULL; entry++) {
        if (strcmp(entry->name, name) == 0) {
            *image = (bundle_image){
                .file_name = entry->file_name,
                .bytes = entry->start,
                .size = (uintptr_t)entry->end - (uintptr_t)entry->start,
                .map = (const char *)entry->map,
            };
            return true;
        }
    }
    return false;
}

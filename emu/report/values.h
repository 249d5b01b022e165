/* Building JSON. A value is NULL if the host has run out of memory, and that spreads outwards. */
#ifndef EMU16_VALUES_H
#define EMU16_VALUES_H

#include <jansson.h>

#include "emu16/base.h"

/* Printable and at most `limit` bytes, whatever `text` holds. JSON's null for NULL. */
json_t *value_of_text(const char *text, size_t limit);

/* "0225:00FE" */
json_t *value_of_pointer(emu16_far pointer);

/* Appends `item` to `array` and returns it; or, if either is NULL, frees both and returns NULL. */
json_t *value_append(json_t *array, json_t *item);

/* The same for adding the members of `more` to `object`. */
json_t *value_extend(json_t *object, json_t *more);

#endif

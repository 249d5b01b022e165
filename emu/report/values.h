/* JSON values for the guest's things. Each is NULL if the host is out of memory. */
#ifndef EMU16_VALUES_H
#define EMU16_VALUES_H

#include <jansson.h>

#include "emu16/check.h"

/* Printable and at most `limit` bytes, whatever `text` holds. JSON's null for NULL. */
json_t *value_of_text(const char *text, size_t limit);

/* "0117:0042". */
json_t *value_of_pointer(emu16_far pointer);

/* A list of {"address", "function", "offset", "file", "line"}, less the members that are unknown.
 */
json_t *value_of_stack(const emu16_frame *frames, size_t count);

/* Appends `item` to `array` and returns it; or, if either is NULL, frees both and returns NULL. */
json_t *value_append(json_t *array, json_t *item);

/* The same for adding the members of `more` to `object`. */
json_t *value_extend(json_t *object, json_t *more);

#endif

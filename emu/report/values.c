#include "report/values.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

#define MAX_NAME 120

json_t *value_of_text(const char *text, size_t limit)
{
    if (text == NULL)
        return json_null();
    char *copy = strndup(text, limit);
    if (copy == NULL)
        return NULL;
    text_make_printable(copy);
    json_t *value = json_string(copy);
    free(copy);
    return value;
}

json_t *value_of_pointer(emu16_far pointer)
{
    return json_sprintf("%04X:%04X", emu16_segment_of(pointer), emu16_offset_of(pointer));
}

static json_t *value_of_place(const emu16_frame *place)
{
    const char *name = place->function;
    const char *file = place->file;
    if (file != NULL && strlen(file) > MAX_NAME)
        file += strlen(file) - MAX_NAME; /* the end of a path says the most */
    return json_pack("{so so* so* so* so*}", "address", value_of_pointer(place->address),
                     "function", name != NULL ? value_of_text(name, MAX_NAME) : NULL, "offset",
                     name != NULL ? json_integer(place->offset) : NULL, "file",
                     file != NULL ? value_of_text(file, MAX_NAME) : NULL, "line",
                     file != NULL ? json_integer(place->line) : NULL);
}

json_t *value_of_stack(const emu16_frame *frames, size_t count)
{
    json_t *stack = json_array();
    for (size_t i = 0; i < count; i++)
        stack = value_append(stack, value_of_place(&frames[i]));
    return stack;
}

json_t *value_append(json_t *array, json_t *item)
{
    if (json_array_append_new(array, item) == 0)
        return array;
    json_decref(array);
    return NULL;
}

json_t *value_extend(json_t *object, json_t *more)
{
    const bool is_extended = json_object_update(object, more) == 0;
    json_decref(more);
    if (is_extended)
        return object;
    json_decref(object);
    return NULL;
}

#include "report/values.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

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

/* Reading the templates of menus and dialogs. */
#include "base/bytes.h"
#include "os/win16/resources.h"
#include "os/win16/user/user.h"

template_reader template_from_resource(user *u, uint16_t instance, uint16_t type, const char *name)
{
    const ne_span found = resource_find_id(u->k, instance, type, (ne_resource_id){.text = name});
    return (template_reader){.bytes = (const char *)found.bytes, .size = found.size};
}

template_reader template_from_guest(user *u, emu16_far start)
{
    uint8_t first;
    user_read(u, start, &first, sizeof first);
    const uint32_t end =
        smaller(cpu_get_descriptor(u->k->cpu, emu16_segment_of(start)).limit, UINT16_MAX) + 1;
    const uint32_t size = excess(end, emu16_offset_of(start));
    const char *bytes = (const char *)machine_view(u->k->m, start, size);
    return (template_reader){.bytes = bytes, .size = bytes != NULL ? size : 0};
}

uint32_t template_number(template_reader *reader, size_t size)
{
    reader->is_cut |= size > reader->size - reader->at;
    if (reader->is_cut || size == 0)
        return 0;
    reader->at += size;
    return load_sized(reader->bytes + reader->at - size, size);
}

const char *template_text(template_reader *reader)
{
    const size_t left = reader->size - reader->at;
    reader->is_cut |= left == 0 || memchr(reader->bytes + reader->at, '\0', left) == NULL;
    if (reader->is_cut)
        return "";
    const char *text = reader->bytes + reader->at;
    reader->at += strlen(text) + 1;
    return text;
}

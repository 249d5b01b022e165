#include "ne_writer.h"

#include <string.h>

#include "base/bytes.h"
#include "support/support.h"

static void put(ne_bytes *file, const void *bytes, size_t size)
{
    assert_true(file->size + size <= sizeof file->bytes);
    if (size != 0)
        memcpy(file->bytes + file->size, bytes, size);
    file->size += size;
}

static void put_word(ne_bytes *file, size_t value)
{
    put(file, (const uint8_t[]){WORD((unsigned)value & 0xFFFF)}, 2);
}

static void put_text(ne_bytes *file, const char *text)
{
    put(file, &(uint8_t){(uint8_t)strlen(text)}, 1);
    put(file, text, strlen(text));
}

static void set_field(ne_bytes *file, size_t field, size_t value)
{
    store16(file->bytes + NE_HEADER_AT + field, (uint16_t)value);
}

/* Returns the table's place in the file. */
static size_t start_table(ne_bytes *file, size_t field)
{
    set_field(file, field, file->size - NE_HEADER_AT);
    return file->size;
}

static void put_names(ne_bytes *file, const ne_plan *plan)
{
    start_table(file, 0x26);
    put_text(file, plan->name);
    put_word(file, 0);
    size_t others = 0;
    for (size_t i = 0; i == 0 || plan->exports[i] != NULL; i++) {
        if (plan->exports[i] != NULL) {
            put_text(file, plan->exports[i]);
            put_word(file, i + 1);
        }
        if (i == 0) {
            put_text(file, "");
            others = file->size;
        }
    }
    put_text(file, "");
    set_field(file, 0x2C, others);
    set_field(file, 0x20, file->size - others);
}

static void put_imports(ne_bytes *file, const ne_plan *plan)
{
    const size_t names = start_table(file, 0x2A);
    size_t offsets[4];
    size_t count = 0;
    put_text(file, "");
    put_text(file, plan->imported_name != NULL ? plan->imported_name : "");
    for (; plan->modules[count] != NULL; count++) {
        offsets[count] = file->size - names;
        put_text(file, plan->modules[count]);
    }
    set_field(file, 0x1E, count);
    start_table(file, 0x28);
    for (size_t i = 0; i < count; i++)
        put_word(file, offsets[i]);
}

static void put_segments(ne_bytes *file, const ne_plan *plan)
{
    size_t count = 0;
    while (plan->segments[count].flags != 0 || plan->segments[count].data.size != 0)
        count++;
    set_field(file, 0x1C, count);
    uint8_t *entry = file->bytes + start_table(file, 0x22);
    file->size += 8 * count;
    for (const segment_plan *segment = plan->segments; count-- > 0; segment++, entry += 8) {
        file->size = (file->size + 15) / 16 * 16;
        store16(entry, segment->data.size == 0 ? 0 : (uint16_t)(file->size / 16));
        store16(entry + 2, (uint16_t)segment->data.size);
        store16(entry + 4, segment->flags | (segment->relocations.size != 0 ? 0x100 : 0));
        store16(entry + 6, segment->size);
        put(file, segment->data.bytes, segment->data.size);
        if (segment->relocations.size != 0)
            put_word(file, segment->relocations.size / 8);
        put(file, segment->relocations.bytes, segment->relocations.size);
    }
}

ne_bytes ne_build(const ne_plan *plan)
{
    ne_bytes file = {{'M', 'Z', 0x40, 0, 1, 0, 0, 0,
                      4, [0x18] = 0x40, [0x3C] = NE_HEADER_AT, [NE_HEADER_AT] = 'N', 'E'},
                     NE_HEADER_AT + 0x40};
    set_field(&file, 0x0C, plan->flags);
    set_field(&file, 0x0E, plan->flags & 3 ? 2 : 0);
    set_field(&file, 0x16, 1);
    set_field(&file, 0x1A, plan->flags & 0x8000 ? 0 : 2);
    set_field(&file, 0x32, 4);
    set_field(&file, 0x36, 2);
    put_names(&file, plan);
    put_imports(&file, plan);
    start_table(&file, 0x04);
    put(&file, plan->entries.bytes, plan->entries.size);
    put_text(&file, "");
    set_field(&file, 0x06, plan->entries.size + 1);
    put_segments(&file, plan);
    return file;
}

const char *ne_write(const ne_plan *plan)
{
    const ne_bytes file = ne_build(plan);
    return scratch_file(formatted("%s.%s", plan->name, plan->flags & 0x8000 ? "DLL" : "EXE"),
                        file.bytes, file.size);
}

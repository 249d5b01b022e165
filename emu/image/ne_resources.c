#include "image/ne_resources.h"

#include <string.h>
#include <strings.h>

#include "base/bytes.h"

/* The table is a shift count, and then for each type a record and its entries. */
#define TYPE_SIZE 8U
#define ENTRY_SIZE 12U
#define ENTRY_ID 6U
#define IS_NUMBER 0x8000U

ne_span ne_resource_table(const ne_file *file)
{
    const size_t start = (size_t)(file->header - file->whole.bytes);
    const uint16_t offset = load16(file->header + NE_AT_RESOURCE_TABLE);
    if (offset == 0 || offset == load16(file->header + NE_AT_RESIDENT_NAMES) ||
        start + offset + 2 + TYPE_SIZE > file->whole.size)
        return (ne_span){0};
    const size_t size = file->whole.size - start - offset;
    return (ne_span){file->header + offset, size < UINT16_MAX ? size : UINT16_MAX};
}

/* Start from zeros. */
typedef struct cursor {
    size_t place;
    uint16_t type, left;
} cursor;

static bool next_entry(ne_span table, cursor *at)
{
    at->place = at->place == 0 ? 2 : at->place + ENTRY_SIZE;
    for (; at->left == 0; at->place += TYPE_SIZE) {
        if (at->place + TYPE_SIZE > table.size || load16(table.bytes + at->place) == 0)
            return false;
        at->type = load16(table.bytes + at->place);
        at->left = load16(table.bytes + at->place + 2);
    }
    at->left--;
    return at->place + ENTRY_SIZE <= table.size;
}

/* A stored id is a number with its top bit set, or the offset of a counted string. */
static bool is_id(ne_span table, uint16_t stored, ne_resource_id wanted)
{
    if (wanted.text == NULL)
        return stored == (wanted.number | IS_NUMBER);
    const size_t length = strlen(wanted.text);
    return !(stored & IS_NUMBER) && stored + length < table.size && table.bytes[stored] == length &&
           strncasecmp((const char *)table.bytes + stored + 1, wanted.text, length) == 0;
}

static uint16_t find_entry(ne_span table, ne_resource_id type, ne_resource_id name)
{
    for (cursor at = {0}; next_entry(table, &at);) {
        if (is_id(table, at.type, type) &&
            is_id(table, load16(table.bytes + at.place + ENTRY_ID), name))
            return (uint16_t)at.place;
    }
    return 0;
}

/* In a name table, the top bit says that the number stands for the text. */
static bool is_listed_as(uint16_t number, const char *text, ne_resource_id wanted)
{
    return wanted.text != NULL ? (number & IS_NUMBER) && strcasecmp(text, wanted.text) == 0
                               : number == wanted.number;
}

/*
 * Windows 3.0's resource compiler numbers the named resources, and lists the names in a resource of
 * their own. Each record is its size, the two numbers, and the two names.
 */
static uint16_t find_by_name_table(ne_span names, ne_span table, ne_resource_id type,
                                   ne_resource_id name)
{
    for (size_t at = 0, size; at + 2 <= names.size; at += size) {
        const uint8_t *record = names.bytes + at;
        size = load16(record);
        if (size < 8 || size > names.size - at || record[size - 1] != '\0')
            break;
        const char *type_text = (const char *)record + 6;
        const size_t name_at = 6 + strlen(type_text) + 1;
        if (name_at < size && is_listed_as(load16(record + 2), type_text, type) &&
            is_listed_as(load16(record + 4), (const char *)record + name_at, name))
            return find_entry(table, (ne_resource_id){.number = load16(record + 2)},
                              (ne_resource_id){.number = load16(record + 4)});
    }
    return 0;
}

uint16_t ne_find_resource(ne_span whole, ne_span table, ne_resource_id type, ne_resource_id name)
{
    const uint16_t place = find_entry(table, type, name);
    if (place != 0 || (type.text == NULL && name.text == NULL))
        return place;
    const uint16_t names =
        find_entry(table, (ne_resource_id){.number = RT_NAME_TABLE}, (ne_resource_id){.number = 1});
    return find_by_name_table(ne_resource_at(whole, table, names), table, type, name);
}

ne_span ne_resource_at(ne_span whole, ne_span table, uint16_t place)
{
    cursor at = {0};
    while (next_entry(table, &at) && at.place < place)
        continue;
    if (at.place != place || at.place + ENTRY_SIZE > table.size || load16(table.bytes) > 16)
        return (ne_span){0};
    const size_t start = (size_t)load16(table.bytes + place) << load16(table.bytes);
    const size_t size = (size_t)load16(table.bytes + place + 2) << load16(table.bytes);
    if (start > whole.size)
        return (ne_span){0};
    return (ne_span){whole.bytes + start, size < whole.size - start ? size : whole.size - start};
}

unsigned ne_count_resources(ne_span table, uint16_t type)
{
    unsigned count = 0;
    for (cursor at = {0}; next_entry(table, &at);)
        count += is_id(table, at.type, (ne_resource_id){.number = type});
    return count;
}

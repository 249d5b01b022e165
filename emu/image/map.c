/* Orders and indexes what map_parse found, and answers questions about it. */
#include "image/map.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "image/map_parse.h"

uint32_t map_position(const map *symbols, emu16_far address)
{
    return symbols->is_segmented
               ? address
               : ((uint32_t)emu16_segment_of(address) << 4) + emu16_offset_of(address);
}

/* ---- By position ---- */

/* How many of the sorted records start at or before `position`. */
static size_t count_up_to(const uint32_t *first_position, size_t stride, size_t count,
                          uint32_t position)
{
    size_t low = 0;
    while (low < count) {
        const size_t middle = low + (count - low) / 2;
        if (first_position[middle * (stride / sizeof position)] <= position)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

#define COUNT_UP_TO(array, at)                                                                     \
    ((array).count == 0                                                                            \
         ? 0                                                                                       \
         : count_up_to(&(array).items->position, sizeof *(array).items, (array).count, at))

const map_segment *map_segment_at(const map *symbols, uint32_t position)
{
    const size_t count = COUNT_UP_TO(symbols->segments, position);
    const map_segment *segment = count > 0 ? &symbols->segments.items[count - 1] : NULL;
    return segment != NULL && position - segment->position < segment->size ? segment : NULL;
}

const map_symbol *map_symbol_at(const map *symbols, uint32_t position)
{
    const map_segment *segment = map_segment_at(symbols, position);
    const size_t count = COUNT_UP_TO(symbols->symbols, position);
    if (segment == NULL || count == 0)
        return NULL;
    const map_symbol *symbol = &symbols->symbols.items[count - 1];
    return !symbol->is_absolute && symbol->position >= segment->position ? symbol : NULL;
}

const map_line *map_line_at(const map *symbols, uint32_t position)
{
    const map_segment *segment = map_segment_at(symbols, position);
    const size_t count = COUNT_UP_TO(symbols->lines, position);
    if (segment == NULL || count == 0)
        return NULL;
    /* A function that starts after the line was compiled without line numbers. */
    const map_symbol *function = map_symbol_at(symbols, position);
    const map_line *line = &symbols->lines.items[count - 1];
    return line->position >= (function != NULL ? function->position : segment->position) ? line
                                                                                         : NULL;
}

static int compare(size_t a, size_t b)
{
    return (a > b) - (a < b);
}

static int compare_segments(const void *a, const void *b)
{
    return compare(((const map_segment *)a)->position, ((const map_segment *)b)->position);
}

static int compare_lines(const void *left, const void *right)
{
    const map_line *a = left;
    const map_line *b = right;
    return a->position != b->position ? compare(a->position, b->position)
                                      : compare(a->number, b->number);
}

/*
 * Of two object files at one address the earlier is empty, but at 0 the later has a constant.
 * malloc reads better than _fmalloc.
 */
static int compare_symbols(const void *left, const void *right)
{
    const map_symbol *a = left;
    const map_symbol *b = right;
    int order = compare(a->position, b->position);
    order = order != 0 ? order : compare(b->is_absolute, a->is_absolute);
    order = order != 0 ? order : compare(a->object, b->object) * (a->position == 0 ? -1 : 1);
    order = order != 0 ? order : compare(b->is_static, a->is_static);
    order = order != 0 ? order : compare(strspn(b->name, "_"), strspn(a->name, "_"));
    return order != 0 ? order : strcmp(b->name, a->name);
}

/* Line numbers mostly come in order, and there are many. */
static void sort(void *items, size_t count, size_t size, int (*order)(const void *, const void *))
{
    for (size_t i = 1; i < count; i++) {
        if (order((char *)items + (i - 1) * size, (char *)items + i * size) > 0) {
            qsort(items, count, size, order);
            return;
        }
    }
}

#define SORT(array, order) sort((array).items, (array).count, sizeof *(array).items, order)

/* ---- By name ---- */

static map_name *slot_of(const map *symbols, const char *name)
{
    for (size_t hash = text_hash(name, SIZE_MAX);; hash++) {
        map_name *slot = &symbols->names[hash & (symbols->name_slots - 1)];
        if (slot->text == NULL || strcmp(slot->text, name) == 0)
            return slot;
    }
}

const map_symbol *map_find(const map *symbols, const char *name)
{
    const map_name *slot = slot_of(symbols, name);
    if (slot->text == NULL) {
        /* The Pascal convention, and LINK by default, put names in upper case. */
        char upper[256] = "";
        const size_t length = strlen(name);
        for (size_t i = 0; length < sizeof upper && i < length; i++)
            upper[i] = (char)toupper((unsigned char)name[i]);
        slot = slot_of(symbols, upper);
    }
    return slot->text != NULL ? &symbols->symbols.items[slot->symbol] : NULL;
}

static void index_name(map *symbols, map_name name)
{
    map_name *slot = slot_of(symbols, name.text);
    if (slot->text == NULL || name.rank < slot->rank)
        *slot = name;
}

static bool index_names(map *symbols)
{
    for (symbols->name_slots = 1; symbols->name_slots <= 3 * symbols->symbols.count;)
        symbols->name_slots *= 2;
    symbols->names = calloc(symbols->name_slots, sizeof *symbols->names);
    for (uint32_t i = 0; symbols->names != NULL && i < symbols->symbols.count; i++) {
        const map_symbol *symbol = &symbols->symbols.items[i];
        const uint32_t rank = symbol->is_static ? 2 : 0;
        index_name(symbols, (map_name){symbol->name, i, rank});
        index_name(symbols, (map_name){symbol->link_name, i, rank + 1});
    }
    return symbols->names != NULL;
}

/* Takes off the underscore that the compiler added: after a Watcom function, or before the name. */
static bool name_symbols(map *symbols)
{
    size_t total = 1;
    for (size_t i = 0; i < symbols->symbols.count; i++)
        total += strlen(symbols->symbols.items[i].link_name);
    char *spare = symbols->source_names = malloc(total);
    for (size_t i = 0; spare != NULL && i < symbols->symbols.count; i++) {
        map_symbol *symbol = &symbols->symbols.items[i];
        const map_segment *segment = map_segment_at(symbols, symbol->position);
        const char *name = symbol->link_name;
        const size_t length = strlen(name);
        symbol->is_code = !symbol->is_absolute && segment != NULL && segment->is_code;
        symbol->name = name + (length > 1 && name[0] == '_');
        if (symbols->is_watcom && symbol->is_code && length > 1 && name[length - 1] == '_') {
            symbol->name = memcpy(spare, name, length - 1);
            spare[length - 1] = '\0';
            spare += length;
        }
        if (symbol->is_absolute)
            symbol->position = UINT32_MAX; /* out of the way of labels */
    }
    return spare != NULL;
}

/* ---- The memory model ---- */

static bool are_aliases(const map *symbols, const char *one, const char *other)
{
    const map_symbol *a = map_find(symbols, one);
    const map_symbol *b = map_find(symbols, other);
    return a != NULL && b != NULL && a->position == b->position;
}

static char find_model(const map *symbols)
{
    for (const char *letter = "smclh"; *letter != '\0'; letter++) {
        char marker[] = "emu16_model_?";
        marker[sizeof marker - 2] = *letter;
        if (map_find(symbols, marker) != NULL)
            return *letter;
    }
    if (symbols->model != 0)
        return symbols->model;

    const map_symbol *start = map_find(symbols, "main");
    start = start != NULL ? start : map_find(symbols, "WinMain");
    const map_segment *code = start != NULL ? map_segment_at(symbols, start->position) : NULL;
    if (code == NULL)
        return 0;
    const bool has_near_code = strcasecmp(code->name, "_TEXT") == 0;
    if (are_aliases(symbols, "malloc", "_fmalloc"))
        return has_near_code ? 'c' : 'l';
    if (are_aliases(symbols, "malloc", "_nmalloc"))
        return has_near_code ? 's' : 'm';
    return 0;
}

static emu16_status finish(map *symbols, emu16_error *error)
{
    SORT(symbols->segments, compare_segments);
    if (!name_symbols(symbols))
        return error_no_memory(error);
    SORT(symbols->symbols, compare_symbols);
    SORT(symbols->lines, compare_lines);
    if (!index_names(symbols))
        return error_no_memory(error);
    symbols->model = find_model(symbols);
    return EMU16_OK;
}

/* Tells a map that has NULs in it, or is in UTF-16, from a binary file that was never one. */
static bool is_mangled_map(const char *text, size_t size)
{
    static const char in_utf16[] = "A\0d\0d\0r\0e\0s\0s\0 \0 ";
    return memmem(text, size, "Address  ", strlen("Address  ")) != NULL ||
           memmem(text, size, in_utf16, sizeof in_utf16 - 1) != NULL;
}

emu16_status map_read(const char *path, char *text, size_t size, bool is_segmented, map **result,
                      emu16_error *error)
{
    map *symbols = malloc(sizeof *symbols);
    if (symbols == NULL) {
        free(text);
        return error_no_memory(error);
    }
    *symbols = (map){.is_segmented = is_segmented, .text = text};
    text_lines lines;
    emu16_status status = text_lines_open(&lines, path, text, size, error);
    if (status == EMU16_OK)
        status = map_parse(symbols, &lines, error);
    else if (!is_mangled_map(text, size))
        status = error_set(error, EMU16_NOT_FOUND, "%s is binary, not a linker's map file", path);
    if (status == EMU16_OK)
        status = finish(symbols, error);
    if (status != EMU16_OK) {
        map_free(symbols);
        return status;
    }
    *result = symbols;
    return EMU16_OK;
}

void map_free(map *symbols)
{
    if (symbols == NULL)
        return;
    for (size_t i = 0; i < symbols->files.count; i++)
        free(symbols->files.items[i]);
    free((void *)symbols->files.items);
    free(symbols->segments.items);
    free(symbols->symbols.items);
    free(symbols->lines.items);
    free(symbols->names);
    free(symbols->source_names);
    free(symbols->text);
    free(symbols);
}

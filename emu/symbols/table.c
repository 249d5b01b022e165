#include "symbols/table.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/sorted.h"
#include "base/text.h"

uint32_t symbols_position(const symbol_table *table, emu16_far address)
{
    return table->is_segmented
               ? address
               : ((uint32_t)emu16_segment_of(address) << 4) + emu16_offset_of(address);
}

/* ---- By position ---- */

#define COUNT_UP_TO(array, at)                                                                     \
    SORTED_COUNT_BELOW((array).items, (array).count, position, (at) + UINT64_C(1))

const symbol_segment *symbols_segment_at(const symbol_table *table, uint32_t position)
{
    const size_t count = COUNT_UP_TO(table->segments, position);
    const symbol_segment *segment = count > 0 ? &table->segments.items[count - 1] : NULL;
    return segment != NULL && position - segment->position < segment->size ? segment : NULL;
}

const symbol_entry *symbols_at(const symbol_table *table, uint32_t position)
{
    const symbol_segment *segment = symbols_segment_at(table, position);
    const size_t count = COUNT_UP_TO(table->symbols, position);
    if (segment == NULL || count == 0)
        return NULL;
    const symbol_entry *symbol = &table->symbols.items[count - 1];
    return !symbol->is_absolute && symbol->position >= segment->position ? symbol : NULL;
}

const symbol_line *symbols_line_at(const symbol_table *table, uint32_t position)
{
    const symbol_segment *segment = symbols_segment_at(table, position);
    const size_t count = COUNT_UP_TO(table->lines, position);
    if (segment == NULL || count == 0)
        return NULL;
    /* A function that starts after the line was compiled without line numbers. */
    const symbol_entry *function = symbols_at(table, position);
    const symbol_line *line = &table->lines.items[count - 1];
    return line->position >= (function != NULL ? function->position : segment->position) ? line
                                                                                         : NULL;
}

static int compare(size_t a, size_t b)
{
    return (a > b) - (a < b);
}

static int compare_segments(const void *a, const void *b)
{
    return compare(((const symbol_segment *)a)->position, ((const symbol_segment *)b)->position);
}

static int compare_lines(const void *left, const void *right)
{
    const symbol_line *a = left;
    const symbol_line *b = right;
    return a->position != b->position ? compare(a->position, b->position)
                                      : compare(a->number, b->number);
}

/*
 * Of two object files at one address the earlier is empty, but at 0 the later has a constant.
 * malloc reads better than _fmalloc.
 */
static int compare_symbols(const void *left, const void *right)
{
    const symbol_entry *a = left;
    const symbol_entry *b = right;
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

static symbol_name *slot_of(const symbol_table *table, const char *name)
{
    for (size_t hash = text_hash(name, SIZE_MAX);; hash++) {
        symbol_name *slot = &table->names[hash & (table->name_slots - 1)];
        if (slot->text == NULL || strcmp(slot->text, name) == 0)
            return slot;
    }
}

const symbol_entry *symbols_find(const symbol_table *table, const char *name)
{
    const symbol_name *slot = slot_of(table, name);
    if (slot->text == NULL) {
        /* The Pascal convention, and LINK by default, put names in upper case. */
        char upper[256] = "";
        const size_t length = strlen(name);
        for (size_t i = 0; length < sizeof upper && i < length; i++)
            upper[i] = (char)toupper((unsigned char)name[i]);
        slot = slot_of(table, upper);
    }
    return slot->text != NULL ? &table->symbols.items[slot->symbol] : NULL;
}

emu16_convention symbols_convention_of(const char *link_name)
{
    const size_t length = strlen(link_name);
    const bool is_watcom_cxx = strncmp(link_name, "W?", 2) == 0 || strchr(link_name, '(') != NULL;
    if (is_watcom_cxx || (length > 0 && link_name[length - 1] == '_'))
        return EMU16_WATCOM;
    return link_name[0] == '_' ? EMU16_CDECL : EMU16_PASCAL;
}

static void index_name(symbol_table *table, symbol_name name)
{
    symbol_name *slot = slot_of(table, name.text);
    if (slot->text == NULL || name.rank < slot->rank)
        *slot = name;
}

static bool index_names(symbol_table *table)
{
    for (table->name_slots = 1; table->name_slots <= 3 * table->symbols.count;)
        table->name_slots *= 2;
    table->names = calloc(table->name_slots, sizeof *table->names);
    for (uint32_t i = 0; table->names != NULL && i < table->symbols.count; i++) {
        const symbol_entry *symbol = &table->symbols.items[i];
        const uint32_t rank = symbol->is_static ? 2 : 0;
        index_name(table, (symbol_name){symbol->name, i, rank});
        index_name(table, (symbol_name){symbol->link_name, i, rank + 1});
    }
    return table->names != NULL;
}

/* ---- The memory model ---- */

static bool are_aliases(const symbol_table *table, const char *one, const char *other)
{
    const symbol_entry *a = symbols_find(table, one);
    const symbol_entry *b = symbols_find(table, other);
    return a != NULL && b != NULL && a->position == b->position;
}

static char find_model(const symbol_table *table)
{
    for (const char *letter = "smclh"; *letter != '\0'; letter++) {
        char marker[] = "emu16_model_?";
        marker[sizeof marker - 2] = *letter;
        if (symbols_find(table, marker) != NULL)
            return *letter;
    }
    if (table->model != 0)
        return table->model;

    const symbol_entry *start = symbols_find(table, "main");
    start = start != NULL ? start : symbols_find(table, "WinMain");
    const symbol_segment *code = start != NULL ? symbols_segment_at(table, start->position) : NULL;
    if (code == NULL)
        return 0;
    const bool has_near_code = strcasecmp(code->name, "_TEXT") == 0;
    if (are_aliases(table, "malloc", "_fmalloc"))
        return has_near_code ? 'c' : 'l';
    if (are_aliases(table, "malloc", "_nmalloc"))
        return has_near_code ? 's' : 'm';
    return 0;
}

void symbols_sort_segments(symbol_table *table)
{
    SORT(table->segments, compare_segments);
}

bool symbols_finish(symbol_table *table)
{
    symbols_sort_segments(table);
    SORT(table->symbols, compare_symbols);
    SORT(table->lines, compare_lines);
    if (!index_names(table))
        return false;
    table->model = find_model(table);
    return true;
}

char *symbols_keep(symbol_table *table, const char *bytes, size_t size)
{
    char *copy = malloc(size + 1);
    if (copy == NULL || !ARRAY_PUSH(&table->strings, copy)) {
        free(copy);
        return NULL;
    }
    copy[size] = '\0';
    return memcpy(copy, bytes, size);
}

void symbols_free(symbol_table *table)
{
    if (table == NULL)
        return;
    for (size_t i = 0; i < table->strings.count; i++)
        free(table->strings.items[i]);
    free((void *)table->strings.items);
    free((void *)table->files.items);
    free(table->segments.items);
    free(table->symbols.items);
    free(table->lines.items);
    free(table->names);
    free(table);
}

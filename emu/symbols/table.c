#include "symbols/table.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/sorted.h"
#include "base/text.h"
#include "symbols/names.h"
#include "symbols/unnamed.h"

#define CHUNK_SIZE 32768U
/* Of the names at one position, how many are searched for another record of the same one. */
#define MAX_ALIASES 64U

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
    const bool is_past = symbol->size != 0 && position - symbol->position >= symbol->size;
    return !symbol->is_absolute && symbol->position >= segment->position && !is_past ? symbol
                                                                                     : NULL;
}

const symbol_local *symbols_locals_of(const symbol_table *table, uint32_t function, size_t *count)
{
    const sorted locals = SORTED(table->locals.items, table->locals.count, function);
    const size_t first = sorted_count_below(locals, function);
    *count = sorted_count_below(locals, function + UINT64_C(1)) - first;
    return *count > 0 ? table->locals.items + first : NULL;
}

symbol_code symbols_code_at(const symbol_table *table, uint32_t position)
{
    const size_t count =
        SORTED_COUNT_BELOW(table->code.items, table->code.count, start, position + UINT64_C(1));
    const symbol_code *code = count > 0 ? &table->code.items[count - 1] : NULL;
    if (code == NULL || position - code->start >= code->size)
        return (symbol_code){NULL, position, 0};
    const uint32_t skipped = position - code->start;
    return (symbol_code){code->bytes + skipped, position, code->size - skipped};
}

const symbol_line *symbols_line_at(const symbol_table *table, uint32_t position)
{
    const symbol_segment *segment = symbols_segment_at(table, position);
    const size_t count = COUNT_UP_TO(table->lines, position);
    if (segment == NULL || count == 0)
        return NULL;
    /* A function that starts after the line was compiled without line numbers. */
    const size_t before = COUNT_UP_TO(table->symbols, position);
    const symbol_entry *function = before > 0 ? &table->symbols.items[before - 1] : NULL;
    uint32_t start = segment->position;
    if (function != NULL) {
        const bool is_past = position - function->position >= function->size;
        start = larger(start, function->position + (is_past ? function->size : 0));
    }
    const symbol_line *line = &table->lines.items[count - 1];
    return line->position >= start ? line : NULL;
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
 * A name that has a size is the surest. Of two object files at one address the earlier is empty,
 * but at 0 the later has a constant. malloc reads better than _fmalloc.
 */
static int compare_symbols(const void *left, const void *right)
{
    const symbol_entry *a = left;
    const symbol_entry *b = right;
    int order = compare(a->position, b->position);
    order = order != 0 ? order : compare(b->is_absolute, a->is_absolute);
    order = order != 0 ? order : compare(a->size != 0, b->size != 0);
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
        char upper[NAME_SIZE_LIMIT] = "";
        const size_t length = strlen(name);
        for (size_t i = 0; length < sizeof upper && i < length; i++)
            upper[i] = (char)toupper((unsigned char)name[i]);
        slot = slot_of(table, upper);
    }
    return slot->text != NULL ? &table->symbols.items[slot->symbol] : NULL;
}

static void index_name(symbol_table *table, symbol_name name)
{
    symbol_name *slot = slot_of(table, name.text);
    if (slot->text == NULL || name.rank < slot->rank)
        *slot = name;
}

static bool index_names(symbol_table *table)
{
    free(table->names);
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

/* ---- Finishing ---- */

/* The compiler and the linker may each have a record of one function or variable. */
static bool merge(symbol_entry *into, const symbol_entry *other)
{
    if (into->is_absolute != other->is_absolute ||
        (into->is_absolute && into->address != other->address) ||
        (strcasecmp(into->name, other->name) != 0 &&
         strcmp(into->link_name, other->link_name) != 0))
        return false;
    const bool is_other_richer =
        other->size > into->size || (other->size == into->size && into->type == &type_unknown);
    const symbol_entry *public = other->is_public ? other : into;
    symbol_entry merged = is_other_richer && other->type != &type_unknown ? *other : *into;
    merged.link_name = public->link_name;
    merged.convention = public->convention;
    merged.is_public = public->is_public;
    merged.is_static = public->is_static;
    /* A list of public names may number the objects in its own way. */
    merged.object = merged.type != &type_unknown ? merged.object : public->object;
    *into = merged;
    return true;
}

static void sort_symbols(symbol_table *table)
{
    SORT(table->symbols, compare_symbols);
    symbol_entry *items = table->symbols.items;
    size_t count = 0;
    for (size_t i = 0; i < table->symbols.count; i++) {
        bool is_merged = false;
        for (size_t j = count; !is_merged && j-- > 0 && count - j <= MAX_ALIASES &&
                               items[j].position == items[i].position;)
            is_merged = merge(&items[j], &items[i]);
        if (!is_merged)
            items[count++] = items[i];
    }
    table->symbols.count = count;
    SORT(table->symbols, compare_symbols);
}

void symbols_sort_segments(symbol_table *table)
{
    SORT(table->segments, compare_segments);
}

bool symbols_finish(symbol_table *table)
{
    symbols_sort_segments(table);
    sort_symbols(table);
    SORT(table->lines, compare_lines);
    return sorted_sort(SORTED(table->locals.items, table->locals.count, function)) &&
           index_names(table);
}

void *symbols_allocate(symbol_table *table, size_t size)
{
    size = (size + sizeof(void *) - 1) / sizeof(void *) * sizeof(void *);
    if (size > table->spare_size || table->spare == NULL) {
        const size_t chunk_size = size > CHUNK_SIZE ? size : CHUNK_SIZE;
        char *chunk = malloc(chunk_size);
        if (chunk == NULL || !ARRAY_PUSH(&table->chunks, chunk)) {
            free(chunk);
            return NULL;
        }
        table->spare = chunk;
        table->spare_size = chunk_size;
    }
    table->spare += size;
    table->spare_size -= size;
    return table->spare - size;
}

char *symbols_keep(symbol_table *table, const char *bytes, size_t size)
{
    char *copy = symbols_allocate(table, size + 1);
    if (copy == NULL)
        return NULL;
    copy[size] = '\0';
    return memcpy(copy, bytes, size);
}

void symbols_free(symbol_table *table)
{
    if (table == NULL)
        return;
    for (size_t i = 0; i < table->chunks.count; i++)
        free(table->chunks.items[i]);
    free((void *)table->chunks.items);
    free((void *)table->files.items);
    free(table->segments.items);
    free(table->symbols.items);
    free(table->lines.items);
    free(table->locals.items);
    free((void *)table->types.items);
    free(table->code.items);
    free(table->names);
    unnamed_free(table->survey);
    free(table);
}

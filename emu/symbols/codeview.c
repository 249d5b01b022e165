/* CodeView's directory of subsections, which a signature at the file's end leads to. */
#include "symbols/codeview.h"

#include <ctype.h>
#include <stdlib.h>

#define SIGNATURE_SIZE 8
#define FIRST_WITH_LONG_DIRECTORY 4
#define FIRST_OF_VERSION_4 5

symbol_type *codeview_type(codeview *cv, uint32_t number)
{
    const uint32_t space =
        cv->has_shared_types ? CODEVIEW_SHARED_TYPES : CODEVIEW_FIRST_MODULE + cv->in->object;
    return numbered_type(cv->in, space, number);
}

void codeview_make_pointer(symbol_type *type, bool is_far, const symbol_type *target)
{
    type->kind = TYPE_POINTER;
    type->size = is_far ? 4 : 2;
    type->target = target;
}

void codeview_begin_types(codeview *cv, cursor types)
{
    free(cv->records.entries);
    cv->records = (number_map){0};
    cv->types = types;
}

void codeview_note_record(codeview *cv, uint32_t number, cursor record)
{
    cv->in->lacks_memory |=
        !number_map_put(&cv->records, number, (uint32_t)(record.at - cv->types.at) + 1);
}

cursor codeview_record(const codeview *cv, uint32_t number)
{
    const uint32_t place = number_map_get(&cv->records, number);
    return part_from(cv->types, place != 0 ? place - 1 : cv->types.size);
}

void codeview_open_scope(codeview *cv, emu16_far address, uint32_t size, bool is_function)
{
    if (cv->depth == CODEVIEW_MAX_SCOPES) {
        reading_fail(cv->in, "its blocks are nested too deeply");
        return;
    }
    const uint32_t start = symbols_position(cv->in->table, address);
    const uint32_t function =
        is_function || cv->depth == 0 ? start : cv->scopes[cv->depth - 1].function;
    cv->scopes[cv->depth++] = (codeview_scope){function, start, start + size};
}

void codeview_close_scope(codeview *cv)
{
    cv->depth -= cv->depth > 0;
}

void codeview_add_variable(codeview *cv, symbol_local local)
{
    if (cv->depth > 0) {
        /* Some compilers list the arguments inside the body's block. */
        uint32_t level = cv->depth - 1;
        while (local.is_argument && level > 0 &&
               cv->scopes[level - 1].function == cv->scopes[level].function)
            level--;
        const codeview_scope *scope = &cv->scopes[level];
        local.function = scope->function;
        local.start = scope->start;
        local.end = scope->end;
        add_local(cv->in, local);
    } else if (local.place == PLACE_STATIC) {
        add_defined(cv->in, local.name, local.address, local.type, false)->is_static = true;
    }
}

typedef struct directory {
    cursor entries;
    size_t count, entry_size;
    bool is_overrun;
} directory;

static directory find_directory(const codeview *cv, cursor whole)
{
    enum {
        SHORT_ENTRY_SIZE = 10,
        HEADER_SIZE = 16,
        ENTRY_SIZE = 12
    };
    const cursor header = part_from(whole, peek(whole, 4, 4));
    if (cv->version < FIRST_WITH_LONG_DIRECTORY)
        return (directory){part_from(header, 2), peek(header, 0, 2), SHORT_ENTRY_SIZE, false};
    if (peek(header, 0, 2) == HEADER_SIZE)
        return (directory){part_from(header, HEADER_SIZE), peek(header, 4, 4), peek(header, 2, 2),
                           false};
    /*
     * For an NE file, wlink leaves too little room for the table of segments, which then runs over
     * the directory's header and its first entries. Those are for modules, and are not needed.
     */
    const cursor entries = part_from(header, HEADER_SIZE);
    return (directory){entries, entries.size / ENTRY_SIZE, ENTRY_SIZE, true};
}

static void read_directory(codeview *cv, cursor whole, bool is_first_pass)
{
    for (directory d = find_directory(cv, whole); d.count > 0 && reading_is_well(cv->in);
         d.count--) {
        cursor entry = take_part(&d.entries, d.entry_size);
        const uint32_t kind = take(&entry, 2);
        cv->in->object = take(&entry, 2);
        const size_t offset = take(&entry, 4);
        const size_t size = take(&entry, entry.size < 4 ? 2 : 4);
        /* CVPACK leaves an entry's old offset when it empties its table. */
        if (offset + size > whole.size && (d.is_overrun || size == 0))
            continue;
        const cursor contents = d.is_overrun && kind == CV4_SEGMENT_MAP
                                    ? part_from(whole, offset)
                                    : part_at(whole, offset, size);
        cv->has_shared_types |= kind == CV3_COMPACTED_TYPES || kind == CV4_GLOBAL_TYPES;
        cv->depth = 0;
        (cv->version >= FIRST_OF_VERSION_4 ? codeview4_read : codeview3_read)(cv, kind, contents,
                                                                              is_first_pass);
    }
}

/*
 * The first version, of Microsoft C 4, has no directory. Its header gives the places in the file of
 * the modules and of four tables, and each module's record says which part of each is its own.
 */
static void read_first_version(codeview *cv, cursor file, cursor header)
{
    enum {
        TABLE_COUNT = 4,
        RANGE_SIZE = 6
    };
    const uint32_t start = take(&header, 4);
    for (cursor modules = part_at(file, start, peek(header, 0, 4) - start); has_more(&modules);) {
        cv->in->object++;
        codeview3_read(cv, CV3_MODULE, take_part(&modules, RANGE_SIZE), true);
        cursor offsets = take_part(&modules, (size_t)4 * TABLE_COUNT);
        cursor sizes = take_part(&modules, (size_t)2 * TABLE_COUNT);
        cursor tables[TABLE_COUNT];
        for (size_t i = 0; i < TABLE_COUNT; i++)
            tables[i] = part_at(part_from(file, peek(header, 4 * i, 4)), take(&offsets, 4),
                                take(&sizes, 2));
        /* A module's name starts with its library's. */
        codeview3_read(cv, CV3_LIBRARIES, take_part(&modules, 1 + (size_t)peek(modules, 0, 1)),
                       true);
        for (unsigned pass = 0; pass < 2; pass++) {
            for (uint32_t i = 0; i < TABLE_COUNT; i++) {
                cv->depth = 0;
                codeview3_read(cv, CV3_PUBLICS + i, tables[i], pass == 0);
            }
        }
    }
}

static void read_later_version(codeview *cv, cursor whole)
{
    if (!starts_with(whole, "NB0", 3))
        reading_fail(cv->in, "its trailer does not lead to its start");
    read_directory(cv, whole, true);
    if (cv->version >= FIRST_OF_VERSION_4 && cv->segments.size == 0)
        reading_fail(cv->in, "it has no table of segments");
    read_directory(cv, whole, false);
}

bool codeview_read(cursor file)
{
    const cursor trailer = last_part(file, SIGNATURE_SIZE);
    codeview cv = {.in = file.in};
    cv.segments = cv.types = part_at(file, 0, 0);
    if (starts_with(trailer, "DNRB", 4)) {
        read_first_version(&cv, file, part_from(file, peek(trailer, 4, 4)));
    } else if (starts_with(trailer, "NB0", 3) && isdigit(trailer.at[3])) {
        cv.version = trailer.at[3] - (unsigned)'0';
        read_later_version(&cv, last_part(file, peek(trailer, 4, 4)));
    } else {
        return false;
    }
    if (cv.version < FIRST_OF_VERSION_4)
        mark_code_by_range(cv.in);
    else
        codeview4_finish(&cv);
    free(cv.modules.entries);
    free(cv.records.entries);
    return true;
}

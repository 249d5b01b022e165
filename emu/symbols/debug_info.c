/* Runs the readers of debug information, and completes what they leave. */
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "symbols/layout.h"
#include "symbols/names.h"
#include "symbols/prologue.h"
#include "symbols/readers.h"
#include "symbols/reading.h"

/* A well-formed file is read a few times over at most. */
#define WORK_PER_BYTE 24U
#define MAX_ARGUMENTS 64U

/* Borland's comes before CodeView's, whose trailer it borrows in an NE file. */
static debug_reader *const readers[] = {dwarf_read, watcom_read, borland_read, codeview_read,
                                        mapsym_read};

static bool is_listed(const symbol_local *const *list, size_t count, const char *name)
{
    while (count > 0 && strcmp(list[count - 1]->name, name) != 0)
        count--;
    return count > 0;
}

/* Compilers list arguments in any order, but those on the stack lie in the source's. */
static void order_by_offset(const symbol_local **arguments, size_t count, bool is_pascal)
{
    for (size_t i = 0; i < count; i++) {
        if (arguments[i]->place != PLACE_FRAME || arguments[i]->offset <= 0)
            return;
    }
    for (size_t i = 1; i < count; i++) {
        for (size_t j = i; j > 0 && (arguments[j]->offset < arguments[j - 1]->offset) != is_pascal;
             j--) {
            const symbol_local *later = arguments[j];
            arguments[j] = arguments[j - 1];
            arguments[j - 1] = later;
        }
    }
}

/* Gives the function a type of its own, whose parameters have the arguments' names. */
static void name_parameters(reading *in, symbol_entry *function)
{
    const symbol_local *arguments[MAX_ARGUMENTS];
    size_t count = 0;
    size_t local_count;
    const symbol_local *locals = symbols_locals_of(in->table, function->position, &local_count);
    for (size_t i = 0; i < local_count && count < MAX_ARGUMENTS && reading_spend(in, count + 1);
         i++) {
        if (locals[i].is_argument && !is_listed(arguments, count, locals[i].name))
            arguments[count++] = &locals[i];
    }
    if (count == 0)
        return;
    const size_t first = strcmp(arguments[0]->name, "this") == 0;
    if (function->convention != EMU16_WATCOM)
        order_by_offset(arguments + first, count - first, function->convention == EMU16_PASCAL);
    symbol_type *type = new_type(in, TYPE_FUNCTION, 0, function->type->target);
    type->is_variadic = function->type->is_variadic;
    for (size_t i = 0; i < count; i++)
        add_member(in, (type_member){arguments[i]->name, .type = arguments[i]->type});
    finish_members(in, type);
    function->type = type;
}

static void complete(reading *in)
{
    symbol_table *table = in->table;
    types_complete(table->types.items, table->types.count);
    layout_mark_ne_code(table);
    for (size_t i = 0; i < table->symbols.count && !in->lacks_memory; i++) {
        symbol_entry *symbol = &table->symbols.items[i];
        in->lacks_memory = !names_interpret(table, symbol, in->is_watcom);
        if (!symbol->is_code && type_resolve(symbol->type)->kind != TYPE_FUNCTION)
            symbol->size = symbol->type->size;
    }
    in->lacks_memory = in->lacks_memory || !symbols_finish(table);
    for (size_t i = 0; i < table->symbols.count && reading_is_well(in); i++) {
        symbol_entry *symbol = &table->symbols.items[i];
        if (symbol->is_code)
            prologue_measure(table, symbol);
        if (symbol->is_code && symbol->size != 0)
            name_parameters(in, symbol);
    }
}

emu16_status debug_info_read(symbol_table *table, const symbol_file *file, emu16_error *error)
{
    reading in = {
        .table = table, .path = file->path, .work_left = WORK_PER_BYTE * (file->size + 64)};
    bool is_known = false;
    for (size_t i = 0; i < COUNT_OF(readers) && !is_known; i++)
        is_known = readers[i]((cursor){&in, (const uint8_t *)file->bytes, file->size});
    if (is_known && reading_is_well(&in))
        complete(&in);
    free(in.type_numbers.entries);
    free(in.members.items);
    if (!is_known)
        return error_set(error, EMU16_NOT_FOUND, "%s has no debug information", file->path);
    if (in.lacks_memory)
        return error_no_memory(error);
    return in.damage == NULL
               ? EMU16_OK
               : error_set(error, EMU16_BAD_FILE, "the debug information in %s cannot be read: %s",
                           file->path, in.damage);
}

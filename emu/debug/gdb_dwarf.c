/* Each module becomes a unit for each of its object files, and then one of the types they use. */
#include "debug/gdb_dwarf.h"

#include <stdlib.h>
#include <string.h>

#include "base/number_map.h"
#include "base/sorted.h"
#include "debug/value.h"

/* The kinds of entry, numbered as their abbreviations are. */
typedef enum entry_kind {
    END_OF_CHILDREN,
    ENTRY_TYPE_UNIT,
    ENTRY_UNIT,
    ENTRY_VOID,
    ENTRY_BASE,
    ENTRY_POINTER,
    ENTRY_TYPEDEF,
    ENTRY_QUALIFIED,
    ENTRY_STRUCT,
    ENTRY_UNION,
    ENTRY_MEMBER,
    ENTRY_BIT_FIELD,
    ENTRY_ENUM,
    ENTRY_ENUMERATOR,
    ENTRY_ARRAY,
    ENTRY_RANGE,
    ENTRY_FUNCTION,
    ENTRY_BLOCK,
    ENTRY_PARAMETER,
    ENTRY_LOCAL,
    ENTRY_GLOBAL
} entry_kind;

/* An attribute and its form. */
#define NAME 0x03, 0x08
#define SIZE 0x0B, 0x06
#define TYPE 0x49, 0x10
#define LOCATION 0x02, 0x0A
#define CODE_RANGE 0x11, 0x01, 0x12, 0x01
#define IS_EXTERNAL 0x3F, 0x0C
#define LANGUAGE 0x13, 0x0B
#define PRODUCER 0x25, 0x08
#define LINES 0x10, 0x06
#define ENCODING 0x3E, 0x0B
#define BYTE_OFFSET 0x38, 0x0D
#define BITS 0x6B, 0x0D, 0x0D, 0x0B /* where they start, and how many */
#define CONSTANT 0x1C, 0x0D
#define BOUNDS 0x22, 0x0D, 0x2F, 0x0D
#define CONVENTION 0x36, 0x0B
#define FRAME_BASE 0x40, 0x0A
/* A tag, whether it has children, and its attributes. */
#define ABBREVIATION(kind, ...) kind, __VA_ARGS__, 0, 0

static const uint8_t abbreviation_table[] = {
    ABBREVIATION(ENTRY_TYPE_UNIT, 0x11, true, NAME, LANGUAGE),
    ABBREVIATION(ENTRY_UNIT, 0x11, true, NAME, LANGUAGE, PRODUCER, LINES),
    ABBREVIATION(ENTRY_VOID, 0x3B, false, NAME),
    ABBREVIATION(ENTRY_BASE, 0x24, false, NAME, SIZE, ENCODING),
    ABBREVIATION(ENTRY_POINTER, 0x0F, false, TYPE),
    ABBREVIATION(ENTRY_TYPEDEF, 0x16, false, NAME, TYPE),
    ABBREVIATION(ENTRY_QUALIFIED, 0x26, false, TYPE),
    ABBREVIATION(ENTRY_STRUCT, 0x13, true, NAME, SIZE),
    ABBREVIATION(ENTRY_UNION, 0x17, true, NAME, SIZE),
    ABBREVIATION(ENTRY_MEMBER, 0x0D, false, NAME, TYPE, BYTE_OFFSET),
    ABBREVIATION(ENTRY_BIT_FIELD, 0x0D, false, NAME, TYPE, BITS),
    ABBREVIATION(ENTRY_ENUM, 0x04, true, NAME, SIZE),
    ABBREVIATION(ENTRY_ENUMERATOR, 0x28, false, NAME, CONSTANT),
    ABBREVIATION(ENTRY_ARRAY, 0x01, true, TYPE),
    ABBREVIATION(ENTRY_RANGE, 0x21, false, BOUNDS),
    ABBREVIATION(ENTRY_FUNCTION, 0x2E, true, NAME, TYPE, IS_EXTERNAL, CONVENTION, CODE_RANGE,
                 FRAME_BASE),
    ABBREVIATION(ENTRY_BLOCK, 0x0B, true, CODE_RANGE),
    ABBREVIATION(ENTRY_PARAMETER, 0x05, false, NAME, TYPE, LOCATION),
    ABBREVIATION(ENTRY_LOCAL, 0x34, false, NAME, TYPE, LOCATION),
    ABBREVIATION(ENTRY_GLOBAL, 0x34, false, NAME, TYPE, IS_EXTERNAL, LOCATION),
    0};

enum {
    DW_LANG_C = 2,
    DW_LANG_C_plus_plus = 4,
    DW_CC_nocall = 3,
    DW_ATE_boolean = 2,
    DW_ATE_float = 4,
    DW_ATE_signed = 5,
    DW_ATE_unsigned = 7,
    DW_ATE_unsigned_char = 8,
    DW_LNS_copy = 1,
    DW_LNS_advance_pc = 2,
    DW_LNS_advance_line = 3,
    DW_LNS_set_file = 4,
    DW_LNE_end_sequence = 1,
    DW_LNE_set_address = 2
};

/* Only for a producer whose name starts so does gdb take a prologue's end from the lines. */
#define PRODUCER_NAME "clang style, from emu16"
#define MAX_BLOCK_DEPTH 64

static const symbol_type word_type = {.kind = TYPE_UNSIGNED, 2, &type_unknown};
static const symbol_type byte_type = {.kind = TYPE_UNSIGNED, 1, &type_unknown};
static const symbol_type character_type = {.kind = TYPE_CHARACTER, 1, &type_unknown};

typedef struct type_use {
    const symbol_type *type;
    size_t at; /* in `info` */
} type_use;

typedef struct writer {
    const emu16_debugger *debugger;
    text_buffer *info, *lines;
    const loaded_module *module;
    uint8_t language;
    ARRAY(type_use) uses;
    number_map files; /* the number in the unit's list, by index in the table */
    text_buffer file_list, rows;
} writer;

static void put_text(text_buffer *to, const char *text)
{
    text_append(to, text != NULL ? text : "", text != NULL ? strlen(text) + 1 : 1);
}

/* Signed LEB128. One that is not negative reads the same as unsigned. */
static void put_varying(text_buffer *to, int64_t number)
{
    for (; number < -64 || number > 63; number >>= 7)
        put_number(to, (uint8_t)number | 0x80U, 1);
    put_number(to, (uint8_t)number & 0x7FU, 1);
}

static void put_entry(writer *w, entry_kind kind, const char *name)
{
    put_number(w->info, kind, 1);
    put_text(w->info, name);
}

/* Types are written last, and only those that are used. */
static void put_type_use(writer *w, const symbol_type *type)
{
    w->info->failed |= !ARRAY_PUSH(&w->uses, (type_use){type, w->info->size});
    put_number(w->info, 0, 4);
}

static size_t begin_unit(writer *w, entry_kind kind, const char *name)
{
    const size_t start = begin_length(w->info);
    put_number(w->info, 3, 2); /* the version */
    put_number(w->info, 0, 4); /* where the abbreviations are */
    put_number(w->info, 4, 1); /* the size of an address */
    put_entry(w, kind, name);
    put_number(w->info, w->language, 1);
    return start;
}

static void end_children(writer *w)
{
    put_number(w->info, END_OF_CHILDREN, 1);
}

/* ---- Types ---- */

static void put_array(writer *w, const symbol_type *element, int64_t first, uint32_t count)
{
    put_number(w->info, ENTRY_ARRAY, 1);
    put_type_use(w, element);
    put_number(w->info, ENTRY_RANGE, 1);
    put_varying(w->info, first);
    put_varying(w->info, first + count - 1);
    end_children(w);
}

static void put_member(writer *w, const type_member *member)
{
    put_entry(w, member->bit_count != 0 ? ENTRY_BIT_FIELD : ENTRY_MEMBER, member->name);
    put_type_use(w, member->type);
    put_varying(w->info, member->bit_count != 0 ? (int64_t)member->offset * 8 + member->bit_offset
                                                : member->offset);
    if (member->bit_count != 0)
        put_number(w->info, member->bit_count, 1);
}

static void put_record(writer *w, entry_kind kind, const symbol_type *type)
{
    put_entry(w, kind, type->name);
    put_number(w->info, type->size, 4);
    for (uint32_t i = 0; i < type->member_count; i++) {
        if (kind == ENTRY_ENUM) {
            put_entry(w, ENTRY_ENUMERATOR, type->members[i].name);
            put_varying(w->info, type->members[i].offset);
        } else {
            put_member(w, &type->members[i]);
        }
    }
    end_children(w);
}

/*
 * The server takes a DOS far pointer as an address. Any other would lead gdb to the wrong memory,
 * so it becomes a structure, which gdb will not follow.
 */
static void put_pointer(writer *w, const symbol_type *type)
{
    static const type_member halves[] = {{"offset", &word_type, .offset = 0},
                                         {"segment", &word_type, .offset = 2}};
    if (type->size == 4 && emu16_target_of(w->debugger->machine) == EMU16_TARGET_DOS) {
        put_number(w->info, ENTRY_POINTER, 1);
        put_type_use(w, type->target);
    } else {
        put_record(w, ENTRY_STRUCT,
                   &(symbol_type){type->size > 2 ? "far_pointer" : "near_pointer",
                                  .size = type->size, .members = halves,
                                  .member_count = smaller(type->size / 2, 2)});
    }
}

static void put_base(writer *w, const symbol_type *type, uint8_t encoding)
{
    put_entry(w, ENTRY_BASE, type_name(type).text);
    put_number(w->info, type->size, 4);
    put_number(w->info, encoding, 1);
}

static void put_type(writer *w, const symbol_type *type)
{
    static const uint8_t encodings[TYPE_ALIAS + 1] = {[TYPE_SIGNED] = DW_ATE_signed,
                                                      [TYPE_UNSIGNED] = DW_ATE_unsigned,
                                                      [TYPE_CHARACTER] = DW_ATE_unsigned_char,
                                                      [TYPE_BOOLEAN] = DW_ATE_boolean,
                                                      [TYPE_FLOAT] = DW_ATE_float};
    const type_kind kind = type->kind;
    if (encodings[kind] != 0 && type->size != 6) {
        put_base(w, type, encodings[kind]);
    } else if (kind == TYPE_POINTER || kind == TYPE_REFERENCE) {
        put_pointer(w, type);
    } else if (kind == TYPE_ALIAS) {
        if (type->name != NULL)
            put_entry(w, ENTRY_TYPEDEF, type->name);
        else
            put_number(w->info, ENTRY_QUALIFIED, 1);
        put_type_use(w, type->target);
    } else if (kind == TYPE_STRUCT || kind == TYPE_UNION || kind == TYPE_ENUM) {
        put_record(w,
                   kind == TYPE_ENUM    ? ENTRY_ENUM
                   : kind == TYPE_UNION ? ENTRY_UNION
                                        : ENTRY_STRUCT,
                   type);
    } else if (kind == TYPE_ARRAY) {
        put_array(w, type->target, type->first_index, type->count);
    } else if (type->size != 0 && kind != TYPE_FUNCTION) {
        /* gdb's C has no name for Pascal's strings, sets and 6-byte reals. */
        put_array(w, kind == TYPE_STRING ? &character_type : &byte_type, 0, type->size);
    } else {
        put_entry(w, ENTRY_VOID, "void");
    }
}

static void put_types(writer *w)
{
    const size_t start = begin_unit(w, ENTRY_TYPE_UNIT, "<types>");
    number_map written = {0};
    for (size_t i = 0; i < w->uses.count && !w->info->failed; i++) {
        const type_use use = w->uses.items[i];
        uint32_t offset = number_map_get(&written, (uintptr_t)use.type);
        if (offset == 0) {
            offset = (uint32_t)w->info->size;
            w->info->failed |= !number_map_put(&written, (uintptr_t)use.type, offset);
            put_type(w, use.type);
        }
        store32(w->info->bytes + use.at, offset);
    }
    free(written.entries);
    w->uses.count = 0;
    end_children(w);
    end_length(w->info, start);
}

/* ---- Variables and functions ---- */

static bool find_linear(const writer *w, emu16_far linked, emu16_address *address)
{
    emu16_far pointer;
    return module_relocate(w->module, linked, &pointer) &&
           emu16_resolve(w->debugger->machine, pointer, address);
}

static void put_static_location(writer *w, emu16_far linked)
{
    emu16_address address;
    const bool is_found = find_linear(w, linked, &address);
    put_number(w->info, is_found ? 5 : 0, 1);
    if (is_found) {
        put_number(w->info, DW_OP_addr, 1);
        put_number(w->info, address, 4);
    }
}

static void put_local(writer *w, const symbol_local *local)
{
    const unsigned index = (unsigned)register_named(local->registers[0], 2);
    put_entry(w, local->is_argument ? ENTRY_PARAMETER : ENTRY_LOCAL, local->name);
    put_type_use(w, local->type);
    if (local->place == PLACE_STATIC) {
        put_static_location(w, local->address);
    } else if (local->place == PLACE_FRAME) {
        /* Three bytes of LEB128 hold any offset. */
        const uint32_t offset = (uint32_t)(int16_t)local->offset;
        const uint8_t expression[] = {4, DW_OP_fbreg, (uint8_t)(offset | 0x80),
                                      (uint8_t)(offset >> 7 | 0x80), offset >> 14 & 0x7F};
        text_append(w->info, expression, sizeof expression);
    } else if (local->place == PLACE_REGISTERS && index < FRAME_REGISTERS &&
               local->type->size <= 2) {
        gdb_put_register_address(w->info, index);
    } else {
        put_number(w->info, 0, 1);
    }
}

static int compare_blocks(const void *left, const void *right)
{
    const symbol_local *a = left;
    const symbol_local *b = right;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    return a->end != b->end ? (a->end > b->end ? -1 : 1) : strcmp(a->name, b->name);
}

/* A compiler may list an argument twice: where it is passed, and then where it is kept. */
static void put_parameters(writer *w, const symbol_type *type, const symbol_local *locals,
                           size_t count)
{
    for (uint32_t i = 0; i < type->member_count && i < MAX_VARIABLES; i++) {
        const symbol_local *kept = NULL;
        for (size_t j = 0; j < count && type->members[i].name != NULL; j++) {
            if (locals[j].is_argument && strcmp(locals[j].name, type->members[i].name) == 0 &&
                (kept == NULL || locals[j].start >= kept->start))
                kept = &locals[j];
        }
        if (kept != NULL)
            put_local(w, kept);
    }
}

/* `shift` turns a position into gdb's address. */
static void put_locals(writer *w, const symbol_entry *function, uint32_t shift)
{
    size_t count;
    const symbol_local *locals = symbols_locals_of(w->module->symbols, function->position, &count);
    symbol_local order[4 * MAX_VARIABLES];
    count = count < COUNT_OF(order) ? count : COUNT_OF(order);
    put_parameters(w, type_resolve(function->type), locals, count);
    for (size_t i = 0; i < count; i++)
        order[i] = locals[i];
    qsort(order, count, sizeof *order, compare_blocks);

    const symbol_local *open[MAX_BLOCK_DEPTH];
    size_t depth = 0;
    for (size_t i = 0; i < count; i++) {
        const symbol_local *local = &order[i];
        if (local->is_argument || local->start >= local->end)
            continue;
        for (; depth > 0 && (open[depth - 1]->end < local->end || depth == MAX_BLOCK_DEPTH);
             depth--)
            end_children(w);
        if (depth == 0 || open[depth - 1]->start != local->start ||
            open[depth - 1]->end != local->end) {
            open[depth++] = local;
            put_number(w->info, ENTRY_BLOCK, 1);
            put_number(w->info, local->start + shift, 4);
            put_number(w->info, local->end + shift, 4);
        }
        put_local(w, local);
    }
    for (; depth > 0; depth--)
        end_children(w);
}

/* gdb gets a whole path, as it may run in another folder and minds letter case. */
static void put_source_path(const writer *w, text_buffer *to, uint32_t file)
{
    const char *name = w->module->symbols->files.items[file];
    char *found = display_find_source(w->debugger, name);
    char *whole = found != NULL ? realpath(found, NULL) : NULL;
    put_text(to, whole != NULL ? whole : name[0] != '\0' ? name : "?");
    free(found);
    free(whole);
}

static void put_row(writer *w, const symbol_line *line, uint32_t step, uint32_t last_number)
{
    uint32_t file = number_map_get(&w->files, line->file);
    if (file == 0) {
        file = (uint32_t)w->files.count + 1;
        w->lines->failed |= !number_map_put(&w->files, line->file, file);
        put_source_path(w, &w->file_list, line->file);
        put_number(&w->file_list, 0, 3); /* its folder, time and size */
    }
    put_number(&w->rows, DW_LNS_set_file, 1);
    put_varying(&w->rows, file);
    put_number(&w->rows, DW_LNS_advance_pc, 1);
    put_varying(&w->rows, step);
    put_number(&w->rows, DW_LNS_advance_line, 1);
    put_varying(&w->rows, (int64_t)line->number - last_number);
    put_number(&w->rows, DW_LNS_copy, 1);
}

/* The second row is at the start of the body, which is how gdb finds that, even if it is 0. */
static void put_rows(writer *w, const symbol_entry *function, emu16_address address, uint32_t body,
                     uint32_t size)
{
    const symbol_table *table = w->module->symbols;
    text_append(&w->rows, (const uint8_t[]){0, 5, DW_LNE_set_address}, 3);
    put_number(&w->rows, address, 4);
    const symbol_line *last = NULL;
    uint32_t last_offset = 0;
    for (uint32_t offset = 0; offset < size; offset = offset == 0 ? larger(1, body) : offset + 1) {
        const symbol_line *line = symbols_line_at(table, function->position + offset);
        if (line == NULL || (line == last && offset != body))
            continue;
        put_row(w, line, offset - last_offset, last != NULL ? last->number : 1);
        if (last == NULL && body == 0)
            put_row(w, line, 0, line->number);
        last = line;
        last_offset = offset;
    }
    put_number(&w->rows, DW_LNS_advance_pc, 1);
    put_varying(&w->rows, size - last_offset);
    text_append(&w->rows, (const uint8_t[]){0, 1, DW_LNE_end_sequence}, 3);
}

static void put_function(writer *w, const symbol_entry *function)
{
    emu16_far pointer;
    emu16_address address;
    if (!module_relocate(w->module, function->address, &pointer) ||
        !find_linear(w, function->address, &address))
        return;
    const uint32_t size =
        smaller(module_rest_of_symbol(w->debugger->machine, pointer), SEGMENT_SIZE);
    put_entry(w, ENTRY_FUNCTION, function->name);
    put_type_use(w, type_resolve(function->type)->target);
    put_number(w->info, !function->is_static, 1);
    /* gdb would pass arguments and read results as on a 386. */
    put_number(w->info, DW_CC_nocall, 1);
    put_number(w->info, address, 4);
    put_number(w->info, address + size, 4);
    gdb_put_frame_base(w->info);
    put_locals(w, function, address - function->position);
    end_children(w);
    put_rows(w, function, address, frames_skip_prologue(w->debugger->machine, pointer) - pointer,
             size);
}

static void put_global(writer *w, const symbol_entry *global)
{
    put_entry(w, ENTRY_GLOBAL, global->name);
    put_type_use(w, global->type);
    put_number(w->info, !global->is_static, 1);
    put_static_location(w, global->address);
}

/* ---- Units ---- */

static void put_line_table(writer *w)
{
    /* Instructions of any size, all statements; the special opcodes, which are not used; the
     * standard ones' numbers of operands; and no folders. */
    static const uint8_t header[] = {1, 1, 0, 1, 10, 0, 1, 1, 1, 1, 0, 0, 0, 1, 0};
    const size_t start = begin_length(w->lines);
    put_number(w->lines, 3, 2); /* the version */
    const size_t header_start = begin_length(w->lines);
    text_append(w->lines, header, sizeof header);
    put_number(&w->file_list, 0, 1);
    text_append(w->lines, w->file_list.bytes, w->file_list.size);
    end_length(w->lines, header_start);
    if (w->rows.size != 0)
        text_append(w->lines, w->rows.bytes, w->rows.size);
    end_length(w->lines, start);
    w->file_list.size = w->rows.size = 0;
    free(w->files.entries);
    w->files = (number_map){0};
}

static void put_unit(writer *w, const symbol_entry *symbols, size_t count)
{
    const symbol_line *line = NULL;
    for (size_t i = 0; i < count && line == NULL; i++)
        line = symbols[i].is_code ? symbols_line_at(w->module->symbols, symbols[i].position) : NULL;
    text_buffer name = {0};
    if (line != NULL)
        put_source_path(w, &name, line->file);
    const size_t start = begin_unit(w, ENTRY_UNIT, line != NULL ? name.bytes : w->module->name);
    free(name.bytes);
    put_text(w->info, PRODUCER_NAME);
    put_number(w->info, (uint32_t)w->lines->size, 4);
    for (size_t i = 0; i < count; i++)
        (symbols[i].is_code ? put_function : put_global)(w, &symbols[i]);
    end_children(w);
    end_length(w->info, start);
    put_line_table(w);
}

/* The ELF symbols say all that is known of the rest. */
static bool is_described(const symbol_table *table, const symbol_entry *symbol)
{
    if (symbol->is_absolute || !symbol->is_code)
        return !symbol->is_absolute && symbol->type != &type_unknown;
    return symbols_at(table, symbol->position) == symbol &&
           (symbol->type != &type_unknown || symbols_line_at(table, symbol->position) != NULL);
}

static void put_module(writer *w)
{
    const symbol_table *table = w->module->symbols;
    ARRAY(symbol_entry) chosen = {0};
    w->language = DW_LANG_C;
    for (size_t i = 0; i < table->symbols.count; i++) {
        const symbol_entry *symbol = &table->symbols.items[i];
        if (is_described(table, symbol) && ARRAY_PUSH(&chosen, *symbol) &&
            strstr(symbol->name, "::") != NULL)
            w->language = DW_LANG_C_plus_plus;
    }
    if (chosen.count != 0 && sorted_sort(SORTED(chosen.items, chosen.count, object))) {
        for (size_t first = 0, end = 0; first < chosen.count; first = end) {
            while (end < chosen.count && chosen.items[end].object == chosen.items[first].object)
                end++;
            put_unit(w, &chosen.items[first], end - first);
        }
        put_types(w);
    }
    free(chosen.items);
}

void gdb_put_debug_info(const emu16_debugger *d, text_buffer *info, text_buffer *abbreviations,
                        text_buffer *lines)
{
    writer w = {d, info, .lines = lines};
    text_append(abbreviations, abbreviation_table, sizeof abbreviation_table);
    for (size_t i = 0; (w.module = module_at(d->machine, i)) != NULL; i++) {
        if (w.module->symbols != NULL)
            put_module(&w);
    }
    free(w.uses.items);
    free(w.file_list.bytes);
    free(w.rows.bytes);
}

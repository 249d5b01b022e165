/*
 * Turbo Debugger's tables, versions 2 to 4: Turbo C and C++, Borland C++ and Turbo Pascal. A header
 * gives the counts of tables of fixed records, which refer to each other and to a pool of names by
 * numbers from 1. Version 4 has the same fields, but most of those numbers are twice as wide.
 */
#include "symbols/reading.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "image/mz.h"

#define MAGIC "\xFB\x52"
#define HEADER_VERSION 3U
#define HEADER_NAMES_SIZE 4U
#define HEADER_SIZE 48U
#define WIDE_HEADER_SIZE 72U
#define FIRST_VERSION 2U
#define WIDE_VERSION 4U
#define WRAPPER_SIZE 8
#define UNIT_SCOPE 0xFFFFU
#define USES_SCOPE 0xFFFEU
#define LANGUAGE_C 1
#define LANGUAGE_PASCAL 2
#define LANGUAGE_CXX 5
#define IS_IN_DLL 0x8000U
#define IS_VARIADIC 0x80U

typedef enum table_kind {
    SYMBOLS,
    MODULES,
    FILES,
    LINES,
    SCOPES,
    SEGMENTS,
    CORRELATIONS,
    TYPES,
    MEMBERS,
    CLASSES,
    PARENTS,
    TABLE_COUNT
} table_kind;

/* Each is for the narrow versions and then the wide one. */
static const struct {
    uint8_t count_offsets[2];
    const char *field_sizes[2]; /* one digit for each field of a record */
} layouts[TABLE_COUNT] = {[SYMBOLS] = {{14, 20}, {"2241", "4442"}},
                          [MODULES] = {{18, 28}, {"211444", "411644"}},
                          [FILES] = {{26, 44}, {"24", "44"}},
                          [LINES] = {{24, 40}, {"22", "22"}},
                          [SCOPES] = {{22, 36}, {"222222", "422422"}},
                          [SEGMENTS] = {{28, 48}, {"22222222", "22222222"}},
                          [CORRELATIONS] = {{30, 52}, {"2222", "2242"}},
                          [TYPES] = {{10, 12}, {"12212", "14214"}},
                          [MEMBERS] = {{12, 16}, {"122", "144"}},
                          [CLASSES] = {{48, 72}, {"2225", "2247"}},
                          [PARENTS] = {{50, 76}, {"2", "2"}}};

/* A field is named by its table and its place in a record. */
#define FIELDS_PER_TABLE 8

typedef enum field_name {
    SYMBOL_NAME = SYMBOLS * FIELDS_PER_TABLE,
    SYMBOL_TYPE,
    SYMBOL_VALUE,
    SYMBOL_FLAGS,
    MODULE_NAME = MODULES * FIELDS_PER_TABLE,
    MODULE_LANGUAGE,
    MODULE_FLAGS,
    FILE_NAME = FILES * FIELDS_PER_TABLE,
    LINE_NUMBER = LINES * FIELDS_PER_TABLE,
    LINE_OFFSET,
    SCOPE_FIRST_SYMBOL = SCOPES * FIELDS_PER_TABLE,
    SCOPE_SYMBOLS,
    SCOPE_PARENT,
    SCOPE_FUNCTION,
    SCOPE_OFFSET,
    SCOPE_SIZE,
    PIECE_MODULE = SEGMENTS * FIELDS_PER_TABLE,
    PIECE_SEGMENT,
    PIECE_OFFSET,
    PIECE_SIZE,
    PIECE_FIRST_SCOPE,
    PIECE_SCOPES,
    PIECE_FIRST_CORRELATION,
    PIECE_CORRELATIONS,
    CORRELATION_FILE = CORRELATIONS * FIELDS_PER_TABLE + 1,
    CORRELATION_FIRST_LINE,
    CORRELATION_LINES,
    RECORD_ID = TYPES * FIELDS_PER_TABLE,
    RECORD_NAME,
    RECORD_SIZE,
    RECORD_FLAGS,
    RECORD_LINK,
    MEMBER_FLAGS = MEMBERS * FIELDS_PER_TABLE,
    MEMBER_NAME,
    MEMBER_TYPE,
    CLASS_FIRST_PARENT = CLASSES * FIELDS_PER_TABLE,
    CLASS_PARENTS,
    CLASS_FIRST_MEMBER,
    PARENT_CLASS = PARENTS * FIELDS_PER_TABLE
} field_name;

/* A symbol's flags. */
enum {
    STORAGE_STATIC,
    STORAGE_ABSOLUTE,
    STORAGE_FRAME,
    STORAGE_VAR, /* Pascal's var parameter */
    STORAGE_REGISTER,
    STORAGE_CONSTANT,
    STORAGE_BITS = 7,
    IS_ARGUMENT = 8
};

/* The kinds of type record. */
enum {
    ID_VOID,
    ID_STRING = 0x03,
    ID_SIGNED_CHAR,
    ID_SIGNED_LONG = 0x06,
    ID_SIGNED_QUAD,
    ID_UNSIGNED_CHAR,
    ID_UNSIGNED_LONG = 0x0A,
    ID_UNSIGNED_QUAD,
    ID_PASCAL_CHAR,
    ID_FLOAT,
    ID_LONG_DOUBLE = 0x10,
    ID_NEAR = 0x15,
    ID_FAR,
    ID_ARRAY = 0x1A,
    ID_HUGE_ARRAY,
    ID_PASCAL_ARRAY,
    ID_STRUCT = 0x1E,
    ID_UNION,
    ID_ENUM = 0x22,
    ID_FUNCTION,
    ID_SET = 0x25,
    ID_BOOLEAN = 0x28,
    ID_PASCAL_ENUM,
    ID_PROTOTYPE = 0x2C,
    ID_METHOD,
    ID_CLASS,
    ID_MEMBER_POINTER = 0x33,
    ID_NEAR_REFERENCE,
    ID_FAR_REFERENCE,
    ID_WORD_BOOLEAN,
    ID_LONG_BOOLEAN,
    ID_NEW_MEMBER_POINTER
};

enum {
    MEMBER_BITS = 0x3F,
    MEMBER_IS_SPECIAL = 0x40,
    MEMBER_IS_LAST = 0x80
};

/* The spaces of numbered_type. */
enum {
    TYPE_NUMBERS,
    CLASS_NUMBERS
};

typedef struct borland {
    reading *in;
    cursor tables[TABLE_COUNT];
    size_t record_sizes[TABLE_COUNT];
    ARRAY(const char *) names;
    uint32_t global_count;
    bool is_pascal, is_wide;
} borland;

/* Of the first `count` fields of a record; of them all if it has no more. */
static size_t size_of_fields(const borland *b, table_kind kind, size_t count)
{
    size_t size = 0;
    for (const char *digit = layouts[kind].field_sizes[b->is_wide]; *digit != '\0' && count-- > 0;
         digit++)
        size += (size_t)(*digit - '0');
    return size;
}

static uint32_t count_of(const borland *b, table_kind kind)
{
    return (uint32_t)(b->tables[kind].size / b->record_sizes[kind]);
}

static cursor record_at(const borland *b, table_kind kind, uint32_t number)
{
    return part_at(b->tables[kind], (number - 1) * b->record_sizes[kind], b->record_sizes[kind]);
}

static uint32_t field(const borland *b, uint32_t number, field_name name)
{
    const table_kind kind = name / FIELDS_PER_TABLE;
    const size_t index = name % FIELDS_PER_TABLE;
    return peek(record_at(b, kind, number), size_of_fields(b, kind, index),
                (size_t)(layouts[kind].field_sizes[b->is_wide][index] - '0'));
}

static size_t number_size(const borland *b)
{
    return b->is_wide ? 4 : 2;
}

static const char *name_numbered(const borland *b, uint32_t number)
{
    return number - 1 < b->names.count ? b->names.items[number - 1] : NULL;
}

static symbol_type *type_numbered(const borland *b, uint32_t number)
{
    return numbered_type(b->in, TYPE_NUMBERS, number);
}

/* A field of a type's first record, which need not have been read yet; or 0. */
static uint32_t type_field(const borland *b, uint32_t number, field_name name)
{
    return number - 1 < count_of(b, TYPES) ? field(b, number, name) : 0;
}

/* The same for its second record, whose layout depends on its kind. */
static uint32_t type_extra(const borland *b, uint32_t number, size_t offset, size_t size)
{
    return number < count_of(b, TYPES) ? peek(record_at(b, TYPES, number + 1), offset, size) : 0;
}

/* ---- Types ---- */

static bool is_range(uint32_t id)
{
    return (id >= ID_SIGNED_CHAR && id <= ID_PASCAL_CHAR) && id != ID_SIGNED_QUAD &&
           id != ID_UNSIGNED_QUAD;
}

static bool has_second_record(uint32_t id)
{
    return is_range(id) || id == ID_PASCAL_ARRAY || id == ID_ENUM || id == ID_PASCAL_ENUM ||
           id == ID_PROTOTYPE || id == ID_METHOD || id == ID_MEMBER_POINTER ||
           id == ID_NEW_MEMBER_POINTER;
}

static type_kind kind_of(uint32_t id)
{
    static const struct {
        uint8_t first, last;
        type_kind kind;
    } kinds[] = {{ID_VOID, ID_VOID, TYPE_VOID},
                 {ID_STRING, ID_STRING, TYPE_STRING},
                 {ID_SIGNED_CHAR, ID_SIGNED_QUAD, TYPE_SIGNED},
                 {ID_UNSIGNED_CHAR, ID_UNSIGNED_QUAD, TYPE_UNSIGNED},
                 {ID_PASCAL_CHAR, ID_PASCAL_CHAR, TYPE_CHARACTER},
                 {ID_FLOAT, ID_LONG_DOUBLE, TYPE_FLOAT},
                 {ID_NEAR, ID_FAR, TYPE_POINTER},
                 {ID_ARRAY, ID_PASCAL_ARRAY, TYPE_ARRAY},
                 {ID_STRUCT, ID_STRUCT, TYPE_STRUCT},
                 {ID_UNION, ID_UNION, TYPE_UNION},
                 {ID_ENUM, ID_ENUM, TYPE_ENUM},
                 {ID_FUNCTION, ID_FUNCTION, TYPE_FUNCTION},
                 {ID_SET, ID_SET, TYPE_SET},
                 {ID_BOOLEAN, ID_BOOLEAN, TYPE_BOOLEAN},
                 {ID_PASCAL_ENUM, ID_PASCAL_ENUM, TYPE_ENUM},
                 {ID_PROTOTYPE, ID_METHOD, TYPE_FUNCTION},
                 {ID_CLASS, ID_CLASS, TYPE_ALIAS},
                 {ID_NEAR_REFERENCE, ID_FAR_REFERENCE, TYPE_REFERENCE},
                 {ID_WORD_BOOLEAN, ID_LONG_BOOLEAN, TYPE_BOOLEAN}};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (id >= kinds[i].first && id <= kinds[i].last)
            return kinds[i].kind;
    }
    return TYPE_UNKNOWN;
}

/* Members have no offsets: each follows the last, unless a special record moves on. */
static void read_members(const borland *b, uint32_t first, symbol_type *type)
{
    uint32_t bit = 0;
    for (uint32_t n = first, flags = 0;
         n - 1 < count_of(b, MEMBERS) && !(flags & MEMBER_IS_LAST) && reading_is_well(b->in); n++) {
        flags = field(b, n, MEMBER_FLAGS);
        const uint32_t name = field(b, n, MEMBER_NAME);
        const uint32_t number = field(b, n, MEMBER_TYPE);
        const uint32_t bits = flags & MEMBER_BITS;
        if (type->kind == TYPE_ENUM) {
            add_member(b->in, (type_member){name_numbered(b, name), .offset = (int16_t)number});
        } else if (flags & MEMBER_IS_SPECIAL) {
            bit = bits == 0 ? 8 * name : bit;
        } else {
            bit = type->kind == TYPE_UNION ? 0 : bits == 0 ? (bit + 7) / 8 * 8 : bit;
            if (number != 0)
                add_member(b->in, (type_member){name_numbered(b, name), type_numbered(b, number),
                                                (int32_t)(bit / 8), bit % 8, (uint8_t)bits});
            bit += bits != 0 ? bits : 8 * type_field(b, number, RECORD_SIZE);
        }
    }
    finish_members(b->in, type);
}

/* Only the first parent's offset is known. */
static const symbol_type *read_class(const borland *b, uint32_t number, const symbol_type *as)
{
    enum {
        IS_VIRTUAL = 0x8000
    };
    symbol_type *type = numbered_type(b->in, CLASS_NUMBERS, number);
    if (number - 1 >= count_of(b, CLASSES))
        return type;

    *type = (symbol_type){as->name, TYPE_STRUCT, as->size, .target = &type_unknown};
    const uint32_t parent = field(b, number, CLASS_PARENTS) > 0
                                ? field(b, field(b, number, CLASS_FIRST_PARENT), PARENT_CLASS)
                                : IS_VIRTUAL;
    if (!(parent & IS_VIRTUAL))
        add_member(b->in, (type_member){.type = numbered_type(b->in, CLASS_NUMBERS, parent)});
    read_members(b, field(b, number, CLASS_FIRST_MEMBER), type);
    return type;
}

static int32_t lower_bound(const borland *b, uint32_t number)
{
    const uint32_t id = type_field(b, number, RECORD_ID);
    return is_range(id)               ? (int32_t)type_extra(b, number, 0, 4)
           : kind_of(id) == TYPE_ENUM ? (int16_t)type_extra(b, number, 0, 2)
                                      : 0;
}

static void read_type(const borland *b, uint32_t number, uint32_t id)
{
    symbol_type *type = type_numbered(b, number);
    const uint32_t other = type_field(b, number, RECORD_LINK);
    type->kind = id == ID_SIGNED_CHAR && !b->is_pascal ? TYPE_CHARACTER : kind_of(id);
    type->name = name_numbered(b, type_field(b, number, RECORD_NAME));
    type->size = type_field(b, number, RECORD_SIZE);
    if (id == ID_HUGE_ARRAY)
        type->size |= type_field(b, number, RECORD_FLAGS) << 16;
    if (type->kind == TYPE_STRUCT || type->kind == TYPE_UNION)
        read_members(b, other, type);
    else if (type->kind == TYPE_ENUM)
        read_members(b, type_extra(b, number, 4, number_size(b)), type);
    else if (id == ID_CLASS)
        type->target = read_class(b, other, type);
    else if (type->kind >= TYPE_POINTER && type->kind != TYPE_STRING)
        type->target = type_numbered(b, other);
    if (id == ID_PASCAL_ARRAY)
        type->first_index = lower_bound(b, type_extra(b, number, 0, number_size(b)));
    /* In Pascal that bit is set for other reasons. */
    type->is_variadic = type->kind == TYPE_FUNCTION && !b->is_pascal &&
                        (type_field(b, number, RECORD_FLAGS) & IS_VARIADIC);
}

static void read_types(const borland *b)
{
    for (uint32_t n = 1; n <= count_of(b, TYPES) && reading_is_well(b->in); n++) {
        const uint32_t id = type_field(b, n, RECORD_ID);
        read_type(b, n, id);
        n += has_second_record(id);
    }
}

/* ---- Symbols ---- */

typedef struct symbol {
    const char *name;
    uint32_t type, flags;
    emu16_far value;
} symbol;

static symbol symbol_numbered(const borland *b, uint32_t number)
{
    return (symbol){name_numbered(b, field(b, number, SYMBOL_NAME)), field(b, number, SYMBOL_TYPE),
                    field(b, number, SYMBOL_FLAGS), field(b, number, SYMBOL_VALUE)};
}

/* Pascal's tables give a method's own name, and its object by way of its type. */
static const char *qualified_name(const borland *b, const symbol *s)
{
    const char *object = b->is_pascal && type_field(b, s->type, RECORD_ID) == ID_METHOD
                             ? type_numbered(b, type_extra(b, s->type, 0, number_size(b)))->name
                             : NULL;
    if (object == NULL || s->name == NULL)
        return s->name;
    char name[2 * UINT8_MAX];
    (void)snprintf(name, sizeof name, "%s.%s", object, s->name);
    return keep_name(b->in, name);
}

static void read_static(const borland *b, uint32_t number)
{
    enum {
        PASCAL_CONVENTION = 1
    };
    const symbol s = symbol_numbered(b, number);
    const uint32_t storage = s.flags & STORAGE_BITS;
    const bool is_public = number <= b->global_count;
    const bool is_constant = storage == STORAGE_ABSOLUTE || storage == STORAGE_CONSTANT;
    if ((storage != STORAGE_STATIC && !(is_constant && is_public && !b->is_pascal)) ||
        (b->in->table->is_segmented && (emu16_segment_of(s.value) & IS_IN_DLL)))
        return;
    const symbol_type *type = s.type != 0 ? type_numbered(b, s.type) : &type_unknown;
    /* A Pascal variable of a procedure's type holds a far pointer. */
    const bool is_code =
        type->kind == TYPE_FUNCTION &&
        (!b->is_pascal || symbols_position(b->in->table, s.value) < b->in->code_end);
    if (type->kind == TYPE_FUNCTION && !is_code)
        type = new_type(b->in, TYPE_POINTER, 4, type);
    symbol_entry *entry = is_public && !b->is_pascal
                              ? add_public(b->in, s.name, s.value)
                              : add_defined(b->in, qualified_name(b, &s), s.value, type, is_code);
    entry->type = type;
    entry->is_absolute |= is_constant;
    entry->is_static = !is_public && !b->is_pascal;
    entry->convention =
        type_field(b, s.type, RECORD_FLAGS) & PASCAL_CONVENTION ? EMU16_PASCAL : EMU16_CDECL;
}

static void read_local(const borland *b, uint32_t number, symbol_local local)
{
    const symbol s = symbol_numbered(b, number);
    const uint32_t storage = s.flags & STORAGE_BITS;
    const uint16_t offset = emu16_offset_of(s.value);
    local.name = s.name;
    local.type = type_numbered(b, s.type);
    if (storage == STORAGE_FRAME || storage == STORAGE_VAR) {
        local.place = PLACE_FRAME;
        local.offset = (int16_t)offset;
        local.is_argument = (s.flags & IS_ARGUMENT) || local.offset > 0;
        if (storage == STORAGE_VAR)
            local.type = new_type(b->in, TYPE_REFERENCE, 4, local.type);
    } else if (storage == STORAGE_REGISTER) {
        local.is_argument = s.flags & IS_ARGUMENT;
        /* The word registers come first, then the byte registers, then the segments. */
        add_register(&local, offset < 8    ? word_register(offset)
                             : offset < 16 ? byte_register(offset - 8U)
                                           : word_register(offset - 8U));
    } else if (storage == STORAGE_STATIC && local.type->kind != TYPE_FUNCTION) {
        local.place = PLACE_STATIC;
        local.address = s.value;
    } else {
        return;
    }
    add_local(b->in, local);
}

/* ---- Code ---- */

/* A scope with no parent is a function. In Pascal, so is any that names one, and a unit's. */
static bool is_function_scope(const borland *b, uint32_t scope)
{
    return field(b, scope, SCOPE_PARENT) == 0 || field(b, scope, SCOPE_FUNCTION) != 0;
}

/* UNIT_SCOPE or USES_SCOPE, which stand where a function's symbol would; or 0. */
static uint32_t special_scope(const borland *b, uint32_t scope)
{
    const uint32_t function = field(b, scope, SCOPE_FUNCTION);
    return function > count_of(b, SYMBOLS) && (uint16_t)function >= USES_SCOPE ? (uint16_t)function
                                                                               : 0;
}

static emu16_far scope_address(const borland *b, uint32_t scope, uint16_t segment)
{
    return emu16_make_far(segment, (uint16_t)field(b, scope, SCOPE_OFFSET));
}

static uint32_t scope_position(const borland *b, uint32_t scope, uint16_t segment)
{
    return symbols_position(b->in->table, scope_address(b, scope, segment));
}

/* The next scope is the function's body, if it is a block. */
static void size_function(const borland *b, const number_map *functions, uint32_t scope,
                          uint16_t segment)
{
    const uint32_t index = number_map_get(functions, scope_position(b, scope, segment));
    if (index == 0)
        return;
    symbol_entry *function = &b->in->table->symbols.items[index - 1];
    function->size = field(b, scope, SCOPE_SIZE);
    if (scope < count_of(b, SCOPES) && !is_function_scope(b, scope + 1))
        function->body_offset = field(b, scope + 1, SCOPE_OFFSET) - field(b, scope, SCOPE_OFFSET);
}

static void read_scope(const borland *b, const number_map *functions, uint32_t scope,
                       uint16_t segment)
{
    if (special_scope(b, scope) != 0)
        return;
    uint32_t function = scope;
    while (!is_function_scope(b, function) && reading_is_well(b->in))
        function = field(b, function, SCOPE_PARENT);
    if (function == scope)
        size_function(b, functions, scope, segment);
    symbol_local local = {.function = scope_position(b, function, segment),
                          .start = scope_position(b, scope, segment)};
    local.end = local.start + field(b, scope, SCOPE_SIZE);
    for (uint32_t i = 0; i < field(b, scope, SCOPE_SYMBOLS); i++)
        read_local(b, field(b, scope, SCOPE_FIRST_SYMBOL) + i, local);
}

/* A Pascal program's or unit's own statements have no symbol, so they go by its name. */
static void add_main_block(const borland *b, uint32_t module, uint16_t segment)
{
    const uint32_t scope = module; /* the first scopes are the modules' */
    if (special_scope(b, scope) != UNIT_SCOPE || field(b, scope, SCOPE_SIZE) == 0)
        return;
    symbol_entry *block = add_defined(b->in, name_numbered(b, field(b, module, MODULE_NAME)),
                                      scope_address(b, scope, segment), &type_unknown, true);
    block->link_name = "@"; /* as in the map */
    block->size = field(b, scope, SCOPE_SIZE);
    block->convention = EMU16_PASCAL;
    if (module == 1) {
        b->in->table->has_entry = true;
        b->in->table->entry = block->address;
    }
}

/* A correlation ties a run of lines to their file. */
static void read_lines(const borland *b, uint32_t correlation, uint16_t segment)
{
    const uint32_t file = field(b, correlation, CORRELATION_FILE) - 1;
    const uint32_t first = field(b, correlation, CORRELATION_FIRST_LINE);
    for (uint32_t i = 0; i < field(b, correlation, CORRELATION_LINES); i++)
        add_line(b->in, file, field(b, first + i, LINE_NUMBER),
                 emu16_make_far(segment, (uint16_t)field(b, first + i, LINE_OFFSET)));
}

/* One module's piece of a code segment. */
static void read_piece(const borland *b, const number_map *functions, uint32_t piece)
{
    const uint16_t segment = (uint16_t)field(b, piece, PIECE_SEGMENT);
    for (uint32_t i = 0; i < field(b, piece, PIECE_SCOPES); i++)
        read_scope(b, functions, field(b, piece, PIECE_FIRST_SCOPE) + i, segment);
    if (b->is_pascal && field(b, piece, PIECE_MODULE) - 1 < count_of(b, SCOPES))
        add_main_block(b, field(b, piece, PIECE_MODULE), segment);
    for (uint32_t i = 0; i < field(b, piece, PIECE_CORRELATIONS); i++)
        read_lines(b, field(b, piece, PIECE_FIRST_CORRELATION) + i, segment);
}

static void read_code(const borland *b)
{
    const symbol_table *table = b->in->table;
    number_map functions = {0};
    for (uint32_t i = 0; i < table->symbols.count; i++) {
        const symbol_entry *entry = &table->symbols.items[i];
        if (entry->type->kind == TYPE_FUNCTION && !entry->is_absolute)
            b->in->lacks_memory |= !number_map_put(&functions, entry->position, i + 1);
    }
    for (uint32_t n = 1; n <= count_of(b, SEGMENTS); n++)
        read_piece(b, &functions, n);
    free(functions.entries);
}

/* Only modules with debug information have segments. The library's code goes on to the data. */
static void find_end_of_code(const borland *b)
{
    const symbol_table *table = b->in->table;
    uint32_t end = UINT32_MAX;
    for (size_t i = 0; i < table->symbols.count; i++) {
        const symbol_entry *s = &table->symbols.items[i];
        const bool is_variable = (s->type->kind != TYPE_FUNCTION && s->type->kind > TYPE_VOID) ||
                                 strcmp(s->link_name, "__Int0Vector") == 0 ||
                                 strcmp(s->link_name, "DATASEG@") == 0;
        if (!is_variable || s->is_absolute || s->position < b->in->code_end)
            continue;
        /* In the tiny model, code and data have one segment. */
        const uint32_t frame = symbols_position(table, s->address & ~(uint32_t)UINT16_MAX);
        end = smaller(end, frame >= b->in->code_end && frame != 0 ? frame : s->position);
    }
    b->in->code_start = 0;
    b->in->code_end = end != UINT32_MAX ? end : b->in->code_end;
}

/* ---- The whole ---- */

static void read_modules(borland *b)
{
    static const char models[8] = {'s' /* tiny */, 's', 'm', 'c', 'l', 'h'};
    for (uint32_t n = 1; n <= count_of(b, MODULES); n++) {
        const uint32_t language = field(b, n, MODULE_LANGUAGE);
        b->is_pascal |= language == LANGUAGE_PASCAL;
        if (b->in->table->model == 0 &&
            (language == LANGUAGE_C || language == LANGUAGE_PASCAL || language == LANGUAGE_CXX))
            b->in->table->model = models[field(b, n, MODULE_FLAGS) & 7];
    }
    for (uint32_t n = 1; n <= count_of(b, FILES); n++)
        add_file(b->in, name_numbered(b, field(b, n, FILE_NAME)));
    for (uint32_t n = 1; n <= count_of(b, SEGMENTS); n++)
        add_code_range(b->in,
                       emu16_make_far((uint16_t)field(b, n, PIECE_SEGMENT),
                                      (uint16_t)field(b, n, PIECE_OFFSET)),
                       field(b, n, PIECE_SIZE));
}

static void read_header(borland *b, cursor whole)
{
    b->is_wide = peek(whole, HEADER_VERSION, 1) == WIDE_VERSION;
    /* Its last word is the size of an extension, which has the later tables' counts. */
    const size_t fixed_size = b->is_wide ? WIDE_HEADER_SIZE : HEADER_SIZE;
    cursor rest = whole;
    const cursor header = take_part(&rest, fixed_size + peek(whole, fixed_size - 2, 2));
    for (table_kind kind = 0; kind < TABLE_COUNT; kind++) {
        const size_t offset = layouts[kind].count_offsets[b->is_wide];
        const size_t count = offset < header.size ? peek(header, offset, number_size(b)) : 0;
        b->record_sizes[kind] = size_of_fields(b, kind, FIELDS_PER_TABLE);
        b->tables[kind] = take_part(&rest, count * b->record_sizes[kind]);
    }
    b->global_count =
        peek(header, layouts[SYMBOLS].count_offsets[b->is_wide] + number_size(b), number_size(b));
    for (cursor pool = part_from(rest, rest.size - peek(header, HEADER_NAMES_SIZE, 4));
         has_more(&pool);)
        b->in->lacks_memory |= !ARRAY_PUSH(&b->names, take_ended_name(&pool));
}

/* The tables are a file of their own, follow an MZ image, or are wrapped as CodeView's are. */
static cursor find_tables(cursor file)
{
    const cursor trailer = last_part(file, WRAPPER_SIZE);
    if (starts_with(trailer, "NB", 2)) {
        cursor wrapped = last_part(file, peek(trailer, 4, 4));
        if (wrapped.size >= (size_t)2 * WRAPPER_SIZE && peek(wrapped, 4, 4) == UINT32_MAX) {
            /* Words of all ones follow the signature, where CodeView has its directory's place. */
            wrapped = part_at(wrapped, WRAPPER_SIZE, wrapped.size - (size_t)2 * WRAPPER_SIZE);
            while (starts_with(wrapped, "\xFF\xFF", 2) && has_more(&wrapped))
                take(&wrapped, 2);
            return wrapped;
        }
    }
    if (mz_is_exe(file.at, file.size) && mz_stated_size(file.at) < file.size)
        return part_from(file, mz_stated_size(file.at));
    return file;
}

bool borland_read(cursor file)
{
    const cursor whole = find_tables(file);
    if (!starts_with(whole, MAGIC, 2) || whole.size < HEADER_SIZE ||
        peek(whole, HEADER_VERSION, 1) < FIRST_VERSION ||
        peek(whole, HEADER_VERSION, 1) > WIDE_VERSION)
        return false;
    borland b = {.in = file.in};
    read_header(&b, whole);
    read_modules(&b);
    read_types(&b);
    for (uint32_t n = 1; n <= count_of(&b, SYMBOLS); n++)
        read_static(&b, n);
    read_code(&b);
    find_end_of_code(&b);
    mark_code_by_range(b.in);
    free((void *)b.names.items);
    return true;
}

/*
 * Open Watcom's own format, from -hw: for each overlay, tables of modules, symbols and addresses.
 * Each module has blocks of types, of local symbols and of lines. Only the root is read, as
 * overlays share their addresses.
 */
#include "symbols/reading.h"

#include <string.h>

#define TRAILER_SIZE 14
#define MAJOR_VERSION 3
#define MODULE_HEADER_SIZE 20
#define IS_CUE 0x8000U
#define CUE_SIZE 8U
#define FUNCTION_NOT_YET_READ UINT32_MAX

/* The kinds of block, in the order of a module's header. */
enum {
    LOCALS,
    TYPES,
    LINES
};

/* The records of types. A kind that has a _BYTE and a _LONG has a word form between them. */
enum {
    SCALAR = 0x10,
    SCOPE,
    NAME,
    CUE_TABLE,
    END_OF_TYPES,
    ARRAY_BYTE = 0x20,
    ARRAY_LONG = 0x22,
    RANGE_BYTE = 0x30,
    RANGE_LONG = 0x32,
    POINTER_NEAR = 0x40,
    REFERENCE_NEAR = 0x43,
    REFERENCE_HUGE = 0x45,
    ENUM_LIST = 0x50,
    CONSTANT_BYTE,
    CONSTANT_LONG = 0x53,
    FIELD_LIST = 0x60,
    FIELD_BYTE,
    BITS_BYTE = 0x64,
    FIELD_OF_CLASS = 0x67,
    BITS_OF_CLASS,
    BASE_CLASS,
    PROCEDURE_NEAR = 0x70,
    PROCEDURE_FAR,
    MORE_PARAMETERS = 0x74
};

/* The records of local symbols. */
enum {
    MODULE_VARIABLE = 0x10,
    LOCAL_VARIABLE,
    MODULE_VARIABLE_AT = 0x13,
    BLOCK = 0x20,
    NEAR_ROUTINE,
    FAR_ROUTINE,
    ADD_TO_SEGMENT = 0x30,
    SET_BASE
};

typedef struct module {
    reading *in;
    cursor section, header;
    const char *name;
    cursor cues; /* they stand for the lines of included files */

    uint32_t type_count;
    symbol_type *open_type; /* that the next records add members to, or NULL */

    emu16_far base;
    symbol_local scope;
    uint32_t arguments_left;
    size_t first_unplaced; /* a block comes before its function, so its locals wait for that */
} module;

/* Gives the module's block number `index` of that kind, or false after the last. */
static bool find_block(const module *m, unsigned kind, uint32_t index, cursor *block)
{
    if (index >= peek(m->header, 6 + 6 * kind, 2) || !reading_is_well(m->in))
        return false;
    cursor links = part_from(m->section, peek(m->header, 2 + 6 * kind, 4) + (size_t)4 * index);
    const uint32_t start = take(&links, 4);
    *block = part_at(m->section, start, take(&links, 4) - start);
    return true;
}

static cursor take_record(cursor *block)
{
    return take_part(block, (size_t)take(block, 1) - 1);
}

static uint32_t take_index(cursor *c)
{
    const uint32_t first = take(c, 1);
    return first & 0x80 ? (first & 0x7F) << 8 | take(c, 1) : first;
}

static symbol_type *take_type(cursor *c)
{
    return numbered_type(c->in, c->in->object, take_index(c));
}

/* A 32-bit offset and a segment. */
static emu16_far take_long_address(cursor *c)
{
    const uint16_t offset = (uint16_t)take(c, 4);
    return emu16_make_far((uint16_t)take(c, 2), offset);
}

/*
 * Follows only a location expression of one step. For a member, `offset` gets its constant, and
 * `*is_constant` says whether that is all there is to its place.
 */
static symbol_local take_location(cursor *c, bool *is_constant)
{
    enum {
        FRAME = 0x10,
        ADDRESS = 0x20,
        LONG_ADDRESS,
        INTEGER,
        REGISTERS = 0x30,
        REGISTER = 0x40,
        INDIRECT = 0x50,
        ADD = 0x69,
        EXPRESSION = 0x80
    };
    symbol_local local = {0};
    cursor steps;
    const bool is_list = peek(*c, 0, 1) >= EXPRESSION;
    if (is_list) {
        steps = take_part(c, take(c, 1) - EXPRESSION);
        c = &steps;
    }
    const uint32_t op = c->size > 0 ? take(c, 1) : 0;
    const bool is_integer = op >= INTEGER && op <= INTEGER + 2;
    if (op >= FRAME && op <= FRAME + 2) {
        local.place = PLACE_FRAME;
        local.offset = take_signed(c, (size_t)1 << (op - FRAME));
    } else if (op == ADDRESS || op == LONG_ADDRESS) {
        local.place = PLACE_STATIC;
        local.address = op == ADDRESS ? take(c, 4) : take_long_address(c);
    } else if (is_integer) {
        local.offset = take_signed(c, (size_t)1 << (op - INTEGER));
    } else if ((op & 0xF0) == REGISTERS) {
        for (uint32_t n = 0; n <= (op & 0xF); n++)
            add_register(&local, watcom_register(take(c, 1)));
    } else if ((op & 0xF0) == REGISTER) {
        add_register(&local, watcom_register(op & 0xF));
    } else if ((op & 0xF0) == INDIRECT) {
        take_part(c, 1 + (op & 1));
    }
    if (is_constant != NULL)
        *is_constant = op == 0 || (is_integer && is_list && c->size == 1 && c->at[0] == ADD);
    local.place = is_list && c->size > 0 ? PLACE_UNKNOWN : local.place;
    return local;
}

/* ---- Types ---- */

static void read_scalar(symbol_type *type, uint32_t code)
{
    static const type_kind kinds[8] = {TYPE_SIGNED, TYPE_UNSIGNED, TYPE_FLOAT, TYPE_VOID};
    type->kind = kinds[code >> 4 & 7];
    type->size = type->kind == TYPE_VOID ? 0 : (code & 0xF) + 1;
    if (type->name != NULL && strcmp(type->name, "char") == 0)
        type->kind = TYPE_CHARACTER;
}

static void read_field(cursor c, uint32_t kind)
{
    type_member member = {0};
    bool is_placed = true;
    if (kind == FIELD_OF_CLASS || kind == BITS_OF_CLASS)
        take(&c, 1); /* its access */
    if (kind >= FIELD_OF_CLASS)
        member.offset = take_location(&c, &is_placed).offset;
    else
        member.offset = (int32_t)take(&c, (size_t)1 << (kind - FIELD_BYTE) % 3);
    if ((kind >= BITS_BYTE && kind < FIELD_OF_CLASS) || kind == BITS_OF_CLASS) {
        member.bit_offset = (uint8_t)take(&c, 1);
        member.bit_count = (uint8_t)take(&c, 1);
    }
    member.type = take_type(&c);
    member.name = take_name(&c, c.size);
    if (is_placed && member.type->kind != TYPE_FUNCTION)
        add_member(c.in, member);
}

static void read_parameters(cursor c)
{
    while (has_more(&c)) {
        const symbol_type *type = take_type(&c);
        if (type->kind != TYPE_VOID)
            add_member(c.in, (type_member){.type = type});
    }
}

/* A structure's tag is a record of its own, which may come before the structure or after it. */
static void read_type_name(cursor c, symbol_type *alias)
{
    const bool is_tag = take_index(&c) != 0;
    symbol_type *target = take_type(&c);
    alias->kind = TYPE_ALIAS;
    alias->target = target;
    (is_tag ? target : alias)->name = take_name(&c, c.size);
}

static void read_type(module *m, cursor c, uint32_t kind)
{
    symbol_type *type = numbered_type(m->in, m->in->object, ++m->type_count);
    if (kind == SCALAR) {
        const uint32_t code = take(&c, 1);
        type->name = take_name(&c, c.size);
        read_scalar(type, code);
    } else if (kind == NAME) {
        read_type_name(c, type);
    } else if (kind >= ARRAY_BYTE && kind <= ARRAY_LONG) {
        type->kind = TYPE_ARRAY;
        type->count = take(&c, (size_t)1 << (kind - ARRAY_BYTE)) + 1;
        type->target = take_type(&c);
    } else if (kind >= RANGE_BYTE && kind <= RANGE_LONG) {
        take_part(&c, (size_t)2 << (kind - RANGE_BYTE));
        type->kind = TYPE_ALIAS;
        type->target = take_type(&c);
    } else if (kind >= POINTER_NEAR && kind <= REFERENCE_HUGE) {
        type->kind = kind < REFERENCE_NEAR ? TYPE_POINTER : TYPE_REFERENCE;
        type->size = kind == POINTER_NEAR || kind == REFERENCE_NEAR ? 2 : 4;
        type->target = take_type(&c);
    } else if (kind == ENUM_LIST) {
        *type = (symbol_type){type->name, TYPE_ENUM, (peek(c, 2, 1) & 0xF) + 1,
                              .target = &type_unknown};
        m->open_type = type;
    } else if (kind == FIELD_LIST) {
        type->kind = TYPE_STRUCT;
        type->size = c.size >= 6 ? peek(c, 2, 4) : 0;
        m->open_type = type;
    } else if (kind == PROCEDURE_NEAR || kind == PROCEDURE_FAR) {
        type->kind = TYPE_FUNCTION;
        type->target = take_type(&c);
        read_parameters(part_from(c, 1));
        m->open_type = type;
    }
}

static void close_type(module *m)
{
    if (m->open_type != NULL) {
        finish_members(m->in, m->open_type);
        tell_union_by_offsets(m->open_type);
    }
    m->in->members.count = 0;
    m->open_type = NULL;
}

static void read_types(module *m)
{
    cursor block;
    for (uint32_t i = 0; find_block(m, TYPES, i, &block); i++) {
        while (has_more(&block)) {
            cursor c = take_record(&block);
            const uint32_t kind = take(&c, 1);
            if (kind == END_OF_TYPES) {
                m->cues = block;
                close_type(m);
                return;
            }
            if (kind >= CONSTANT_BYTE && kind <= CONSTANT_LONG) {
                const int32_t value = take_signed(&c, (size_t)1 << (kind - CONSTANT_BYTE));
                add_member(m->in, (type_member){.name = take_name(&c, c.size), .offset = value});
            } else if (kind >= FIELD_BYTE && kind <= BASE_CLASS) {
                read_field(c, kind);
            } else if (kind == MORE_PARAMETERS) {
                read_parameters(c);
            } else if (kind != CUE_TABLE) {
                close_type(m);
                read_type(m, c, kind);
            }
        }
    }
    close_type(m);
}

/* ---- Local symbols ---- */

static void read_routine(module *m, cursor c, emu16_far address)
{
    const uint32_t prologue_size = take(&c, 1);
    take_part(&c, 3); /* the epilogue's size, and where the return address is */
    const symbol_type *type = take_type(&c);
    take_location(&c, NULL); /* of the result */
    const uint32_t register_parameters = take(&c, 1);
    for (uint32_t i = 0; i < register_parameters; i++)
        take_location(&c, NULL);
    symbol_entry *symbol = add_defined(m->in, take_name(&c, c.size), address, type, true);
    symbol->size = m->scope.end - m->scope.start;
    symbol->body_offset = prologue_size;
    symbol->convention = EMU16_WATCOM;
    symbol->is_static = true;
    m->arguments_left = type->kind == TYPE_FUNCTION ? type->member_count : 0;

    symbol_table *table = m->in->table;
    m->scope.function = m->scope.start;
    for (; m->first_unplaced < table->locals.count; m->first_unplaced++)
        table->locals.items[m->first_unplaced].function = m->scope.function;
}

static void read_variable(module *m, cursor c, uint32_t kind)
{
    symbol_local local = {.place = PLACE_STATIC};
    if (kind == MODULE_VARIABLE)
        local.address = take(&c, 4);
    else
        local = take_location(&c, NULL);
    local.type = take_type(&c);
    local.name = take_name(&c, c.size);
    if (kind != LOCAL_VARIABLE) {
        if (local.place == PLACE_STATIC)
            add_defined(m->in, local.name, local.address, local.type, false)->is_static = true;
        return;
    }
    local.function = m->scope.function;
    local.start = m->scope.start;
    local.end = m->scope.end;
    count_argument(&local, &m->arguments_left);
    add_local(m->in, local);
    if (m->scope.function != FUNCTION_NOT_YET_READ)
        m->first_unplaced = m->in->table->locals.count;
}

static void read_local(module *m, cursor c)
{
    const uint32_t kind = take(&c, 1);
    if (kind == MODULE_VARIABLE || kind == LOCAL_VARIABLE || kind == MODULE_VARIABLE_AT) {
        read_variable(m, c, kind);
    } else if (kind >= BLOCK && kind <= FAR_ROUTINE) {
        const emu16_far address = emu16_far_add(m->base, (int32_t)take(&c, 2));
        m->scope.start = symbols_position(m->in->table, address);
        m->scope.end = m->scope.start + take(&c, 2);
        m->scope.function = FUNCTION_NOT_YET_READ;
        m->arguments_left = 0;
        if (kind != BLOCK)
            read_routine(m, part_from(c, 2), address);
    } else if (kind == SET_BASE) {
        m->base = take(&c, 4);
    } else if (kind == ADD_TO_SEGMENT) {
        m->base = emu16_make_far((uint16_t)(emu16_segment_of(m->base) + take(&c, 2)), 0);
    }
}

/* ---- Lines ---- */

typedef struct cue_table {
    cursor entries;
    uint32_t first_file;
} cue_table;

static cue_table read_cues(cursor c)
{
    cue_table cues = {part_at(c, 0, 0), (uint32_t)c.in->table->files.count};
    if (c.size == 0)
        return cues;
    cues.entries = take_part(&c, (size_t)CUE_SIZE * take(&c, 2));
    cursor starts = take_part(&c, (size_t)2 * take(&c, 2));
    while (has_more(&starts)) {
        cursor name = part_from(c, take(&starts, 2));
        add_file(c.in, take_ended_name(&name));
    }
    return cues;
}

/* Each entry is a first cue, a file from 1, a line and a column. */
static void add_cue(const cue_table *cues, uint32_t cue, emu16_far address)
{
    size_t low = 0;
    for (size_t high = cues->entries.size / CUE_SIZE; low < high;) {
        const size_t middle = (low + high) / 2;
        if (peek(cues->entries, CUE_SIZE * middle, 2) <= cue)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == 0)
        return;
    const cursor entry = part_from(cues->entries, CUE_SIZE * (low - 1));
    add_line(entry.in, cues->first_file + peek(entry, 2, 2) - 1,
             peek(entry, 4, 2) + cue - peek(entry, 0, 2), address);
}

/* Each segment lists the modules' pieces of it. Gives the address of the piece listed there. */
static emu16_far address_of_piece(cursor addresses, size_t place)
{
    enum {
        PIECE_SIZE = 6
    };
    for (cursor c = addresses; has_more(&c);) {
        emu16_far address = take_long_address(&c);
        cursor pieces = take_part(&c, (size_t)PIECE_SIZE * (take(&c, 2) & INT16_MAX));
        if (place >= (size_t)(c.at - addresses.at))
            continue;
        while (has_more(&pieces) && (size_t)(pieces.at - addresses.at) < place)
            address = emu16_far_add(address, (uint16_t)take(&pieces, PIECE_SIZE));
        return address;
    }
    reading_fail(addresses.in, "its lines are in no segment");
    return 0;
}

static void read_lines(const module *m, cursor addresses)
{
    cursor block;
    if (!find_block(m, LINES, 0, &block))
        return;
    /* The module may go by its object file's name. The first file of its cues is its source. */
    const cue_table cues = read_cues(m->cues);
    const uint32_t file =
        m->in->table->files.count > cues.first_file ? cues.first_file : add_file(m->in, m->name);
    for (uint32_t i = 0; find_block(m, LINES, i, &block); i++) {
        while (has_more(&block)) {
            const emu16_far base = address_of_piece(addresses, take(&block, 4));
            for (uint32_t count = take(&block, 2); count > 0 && has_more(&block); count--) {
                const uint32_t number = take(&block, 2);
                const emu16_far address = emu16_far_add(base, (uint16_t)take(&block, 4));
                if (number & IS_CUE)
                    add_cue(&cues, number & ~IS_CUE, address);
                else
                    add_line(m->in, file, number, address);
            }
        }
    }
}

/* ---- The whole ---- */

static void read_modules(cursor section, cursor modules, cursor addresses)
{
    for (; has_more(&modules); section.in->object++) {
        module m = {.in = section.in,
                    .section = section,
                    .header = take_part(&modules, MODULE_HEADER_SIZE),
                    .cues = part_at(section, 0, 0),
                    .first_unplaced = section.in->table->locals.count};
        m.name = take_counted_name(&modules);
        read_types(&m);
        cursor block;
        for (uint32_t i = 0; find_block(&m, LOCALS, i, &block); i++) {
            while (has_more(&block))
                read_local(&m, take_record(&block));
        }
        read_lines(&m, addresses);
    }
}

static void read_publics(cursor c)
{
    enum {
        IS_STATIC = 1,
        IS_CODE = 4
    };
    while (has_more(&c)) {
        const emu16_far address = take_long_address(&c);
        c.in->object = take(&c, 2);
        const uint32_t kind = take(&c, 1);
        symbol_entry *symbol = add_public(c.in, take_counted_name(&c), address);
        symbol->is_static = kind & IS_STATIC;
        symbol->is_code = kind & IS_CODE;
    }
}

bool watcom_read(cursor file)
{
    const cursor trailer = last_part(file, TRAILER_SIZE);
    if (!starts_with(trailer, "\x86\x83", 2))
        return false;
    if (peek(trailer, 2, 1) != MAJOR_VERSION)
        reading_fail(file.in, "it is not in version 3 of Watcom's format");
    const cursor section = part_from(last_part(file, peek(trailer, 10, 4)),
                                     (size_t)peek(trailer, 6, 2) + peek(trailer, 8, 2));
    const uint32_t modules = peek(section, 0, 4);
    const uint32_t publics = peek(section, 4, 4);
    const uint32_t addresses = peek(section, 8, 4);
    file.in->is_watcom = file.in->table->has_statics = file.in->table->omits_statics = true;
    read_modules(section, part_at(section, modules, publics - modules),
                 part_from(section, addresses));
    read_publics(part_at(section, publics, addresses - publics));
    return true;
}

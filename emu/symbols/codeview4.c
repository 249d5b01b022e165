/* CodeView 4, as Open Watcom's -hc and Microsoft C 7 and later write it, packed or not. */
#include "symbols/codeview.h"

#include <string.h>

#define QUICKC_FOR_WINDOWS 7U /* NB07 */
#define FIRST_TYPE 0x1000U
#define SIGNATURE_SIZE 4
#define HASH_HEADER_SIZE 16
#define SEGMENT_RECORD_SIZE 20U
#define FIRST_PADDING_BYTE 0xF0

enum {
    LEAF_MODIFIER = 1,
    LEAF_POINTER,
    LEAF_ARRAY,
    LEAF_CLASS,
    LEAF_STRUCTURE,
    LEAF_UNION,
    LEAF_ENUM,
    LEAF_PROCEDURE,
    LEAF_METHOD_TYPE,
    LEAF_SKIP = 0x200,
    LEAF_ARGUMENTS,
    LEAF_FIELDS = 0x204,
    LEAF_BIT_FIELD = 0x206,
    LEAF_BASE = 0x400,
    LEAF_ENUMERATOR = 0x403,
    LEAF_MORE_FIELDS = 0x405,
    LEAF_MEMBER,
    LEAF_ONE_METHOD = 0x40C,
    LEAF_NUMBER = 0x8000
};

enum {
    SYMBOL_COMPILER = 1,
    SYMBOL_REGISTER,
    SYMBOL_END = 6,
    SYMBOL_FRAME = 0x100,
    SYMBOL_STATIC_DATA,
    SYMBOL_GLOBAL_DATA,
    SYMBOL_PUBLIC,
    SYMBOL_STATIC_PROCEDURE,
    SYMBOL_GLOBAL_PROCEDURE,
    SYMBOL_THUNK,
    SYMBOL_BLOCK,
    SYMBOL_WITH
};

/* ---- Addresses ---- */

enum {
    EXECUTABLE = 4,
    ABSOLUTE = 0x200
};

/* Offsets in a segment's record. */
enum {
    FLAGS = 0,
    OVERLAY = 2,
    FRAME = 6,
    NAME = 8,
    OFFSET = 12
};

typedef struct placed {
    emu16_far address;
    bool is_code, is_absolute;
} placed;

static placed place(const codeview *cv, uint32_t segment, uint32_t offset)
{
    if (segment - 1 >= cv->segments.size / SEGMENT_RECORD_SIZE)
        return (placed){(uint16_t)offset, .is_absolute = true};
    const cursor record = part_from(cv->segments, (size_t)(segment - 1) * SEGMENT_RECORD_SIZE);
    const uint32_t flags = peek(record, FLAGS, 2);
    /* wlink, whose segments have no names, counts offsets from the frame and not the segment. */
    if (peek(record, NAME, 2) != UINT16_MAX)
        offset += peek(record, OFFSET, 4);
    return (placed){emu16_make_far((uint16_t)peek(record, FRAME, 2), (uint16_t)offset),
                    flags & EXECUTABLE, (flags & ABSOLUTE) || peek(record, OVERLAY, 2) != 0};
}

static placed take_address(const codeview *cv, cursor *c)
{
    const uint32_t offset = take(c, 2);
    return place(cv, take(c, 2), offset);
}

/* ---- Types ---- */

/* The hexadecimal digits of a primitive type's number are pointer, kind and size. */
static const symbol_type *type_numbered(codeview *cv, uint32_t number)
{
    enum {
        VOID = 0x03,
        REAL = 4,
        INTEGER = 7,
        CHARACTER = 0x70,
        NEAR = 1
    };
    static const type_kind kinds[16] = {TYPE_UNKNOWN, TYPE_SIGNED, TYPE_UNSIGNED, TYPE_BOOLEAN,
                                        TYPE_FLOAT};
    static const uint8_t real_sizes[8] = {4, 8, 10, 16, 6};
    if (number >= FIRST_TYPE)
        return codeview_type(cv, number);
    symbol_type *type = numbered_type(cv->in, CODEVIEW_PRIMITIVES, number);
    const uint32_t kind = number >> 4 & 0xF;
    const uint32_t size = number & 7;
    if (number > UINT8_MAX) {
        codeview_make_pointer(type, number >> 8 != NEAR, type_numbered(cv, number & UINT8_MAX));
    } else if (kind == INTEGER) {
        type->kind = number == CHARACTER ? TYPE_CHARACTER : size % 2 ? TYPE_UNSIGNED : TYPE_SIGNED;
        type->size = size == 1 ? 2 : 1U << size / 2;
    } else if (kind != 0) {
        type->kind = kinds[kind];
        type->size = kind == REAL ? real_sizes[size] : 1U << size;
    } else if (number == VOID) {
        type->kind = TYPE_VOID;
    }
    return type;
}

static const symbol_type *take_type(codeview *cv, cursor *c)
{
    return type_numbered(cv, take(c, 2));
}

static uint32_t take_number(cursor *c)
{
    /* A char, a short, an unsigned short, a long and an unsigned long. */
    static const uint8_t sizes[] = {1, 2, 2, 4, 4};
    const uint32_t leaf = take(c, 2);
    if (leaf < LEAF_NUMBER)
        return leaf;
    const uint32_t form = leaf - LEAF_NUMBER;
    const size_t size = form < sizeof sizes ? sizes[form] : 8;
    return form < 2 ? (uint32_t)take_signed(c, size) : take(c, size);
}

static cursor take_record(cursor *c)
{
    return take_part(c, take(c, 2));
}

/* The rest of that type's record, if it is of the kind `leaf`; or nothing. */
static cursor record_of(const codeview *cv, uint32_t number, uint32_t leaf)
{
    cursor rest = codeview_record(cv, number);
    cursor record = rest.size > 0 ? take_record(&rest) : rest;
    return record.size >= 2 && take(&record, 2) == leaf ? record : part_at(record, 0, 0);
}

static void read_member(codeview *cv, cursor *c, uint32_t leaf)
{
    const uint32_t number = leaf != LEAF_ENUMERATOR ? take(c, 2) : 0;
    take(c, 2); /* its access */
    type_member member = {.type = type_numbered(cv, number), .offset = (int32_t)take_number(c)};
    member.name = leaf != LEAF_BASE ? take_counted_name(c) : NULL;
    cursor field = record_of(cv, number, LEAF_BIT_FIELD);
    if (field.size > 0) {
        member.bit_count = (uint8_t)take(&field, 1);
        member.bit_offset = (uint8_t)take(&field, 1);
        member.type = take_type(cv, &field);
    }
    add_member(cv->in, member);
}

/* Fields have no lengths, so even those that are of no use must be parsed. */
static void skip_field(cursor *c, uint32_t leaf)
{
    /* Each kind's layout, from LEAF_BASE on: w is a word, n a number and s a name. */
    static const char *const layouts[] = {"",    "wwwnn", "wwwnn", "",  "ws", "",    "",
                                          "wws", "wws",   "ws",    "w", "w",  "wws", "www"};
    enum {
        METHOD_KIND = 0x1C,
        INTRODUCING = 0x10,
        PURE_INTRODUCING = 0x18
    };
    if (leaf - LEAF_BASE >= COUNT_OF(layouts)) {
        take_part(c, c->size);
        return;
    }
    const uint32_t method = leaf == LEAF_ONE_METHOD ? peek(*c, 0, 2) & METHOD_KIND : 0;
    if (method == INTRODUCING || method == PURE_INTRODUCING)
        take(c, 4); /* as much as its offset in the virtual table takes */
    for (const char *part = layouts[leaf - LEAF_BASE]; *part != '\0'; part++) {
        if (*part == 'n')
            take_number(c);
        else
            take_part(c, *part == 'w' ? 2 : take(c, 1));
    }
}

static void read_fields(codeview *cv, uint32_t list, symbol_type *type)
{
    for (cursor c = record_of(cv, list, LEAF_FIELDS); has_more(&c);) {
        if (c.at[0] >= FIRST_PADDING_BYTE) {
            take(&c, 1);
            continue;
        }
        const uint32_t leaf = take(&c, 2);
        if (leaf == LEAF_MEMBER || leaf == LEAF_BASE || leaf == LEAF_ENUMERATOR)
            read_member(cv, &c, leaf);
        else if (leaf == LEAF_MORE_FIELDS)
            c = record_of(cv, take(&c, 2), LEAF_FIELDS);
        else
            skip_field(&c, leaf);
    }
    finish_members(cv->in, type);
}

static void read_aggregate(codeview *cv, cursor c, uint32_t leaf, symbol_type *type)
{
    take(&c, 2); /* how many fields */
    type->kind = leaf == LEAF_ENUM ? TYPE_ENUM : leaf == LEAF_UNION ? TYPE_UNION : TYPE_STRUCT;
    if (leaf == LEAF_ENUM)
        type->size = take_type(cv, &c)->size;
    const uint32_t fields = take(&c, 2);
    /* Its properties; and for a class, its derived classes and its virtual table. */
    take_part(&c, type->kind == TYPE_STRUCT ? 6 : 2);
    if (leaf != LEAF_ENUM)
        type->size = take_number(&c);
    type->name = take_counted_name(&c);
    read_fields(cv, fields, type);
}

static void read_procedure_type(codeview *cv, cursor c, uint32_t leaf, symbol_type *type)
{
    type->kind = TYPE_FUNCTION;
    type->target = take_type(cv, &c);
    cursor list = record_of(cv, peek(c, leaf == LEAF_METHOD_TYPE ? 8 : 4, 2), LEAF_ARGUMENTS);
    for (uint32_t count = list.size > 0 ? take(&list, 2) : 0; count > 0 && has_more(&list);
         count--) {
        const uint32_t number = take(&list, 2);
        const symbol_type *parameter = type_numbered(cv, number);
        type->is_variadic = number == 0;
        if (number != 0 && parameter->kind != TYPE_VOID)
            add_member(cv->in, (type_member){.type = parameter});
    }
    finish_members(cv->in, type);
}

static void read_type(codeview *cv, cursor c, symbol_type *type)
{
    enum {
        ADDRESSING = 0x1F,
        FAR = 1,
        HUGE = 2,
        MODE = 0xE0,
        REFERENCE = 0x20
    };
    const uint32_t leaf = take(&c, 2);
    if (leaf == LEAF_MODIFIER) {
        type->kind = TYPE_ALIAS;
        type->target = type_numbered(cv, peek(c, 2, 2));
    } else if (leaf == LEAF_POINTER) {
        const uint32_t flags = take(&c, 2);
        codeview_make_pointer(type, (flags & ADDRESSING) == FAR || (flags & ADDRESSING) == HUGE,
                              take_type(cv, &c));
        type->kind = (flags & MODE) == REFERENCE ? TYPE_REFERENCE : TYPE_POINTER;
    } else if (leaf == LEAF_ARRAY) {
        type->kind = TYPE_ARRAY;
        type->target = take_type(cv, &c);
        take(&c, 2); /* the index's type */
        type->size = take_number(&c);
    } else if (leaf >= LEAF_CLASS && leaf <= LEAF_ENUM) {
        read_aggregate(cv, c, leaf, type);
    } else if (leaf == LEAF_PROCEDURE || leaf == LEAF_METHOD_TYPE) {
        read_procedure_type(cv, c, leaf, type);
    }
}

static void read_types(codeview *cv, cursor all)
{
    codeview_begin_types(cv, all);
    for (unsigned pass = 0; pass < 2; pass++) {
        uint32_t number = FIRST_TYPE;
        for (cursor c = all; c.size >= 4 && has_more(&c); number++) {
            const cursor start = c;
            const cursor record = take_record(&c);
            /* QuickC for Windows leaves its records' padding out of their lengths. */
            if (cv->version == QUICKC_FOR_WINDOWS)
                take_part(&c, smaller((uint32_t)c.size, (2 - (uint32_t)record.size) % 4));
            if (record.size < 2)
                number--; /* padding */
            else if (peek(record, 0, 2) == LEAF_SKIP)
                number = peek(record, 2, 2) - 1;
            else if (pass == 0)
                codeview_note_record(cv, number, start);
            else
                read_type(cv, record, codeview_type(cv, number));
        }
    }
}

/* ---- Symbols ---- */

static const char *register_numbered(uint32_t number)
{
    enum {
        AL = 1,
        AX = 9,
        EAX = 17,
        ES = 25
    };
    return number < AX    ? byte_register(number - AL)
           : number < EAX ? word_register(number - AX)
           : number >= ES ? word_register(number - ES + 8)
                          : NULL;
}

/* The flags say whether data and code are near (0), far (1) or huge (2). */
static void read_compiler(codeview *cv, cursor c)
{
    const uint32_t flags = peek(c, 2, 2);
    const uint32_t data = flags >> 5 & 7;
    const uint32_t code = flags >> 8 & 7;
    const bool is_c_or_cxx = peek(c, 1, 1) <= 1;
    if (cv->in->table->model == 0 && is_c_or_cxx && data <= 2 && code <= 1)
        cv->in->table->model = (code == 0 ? "scc" : "mlh")[data];
    cv->in->is_watcom |= memmem(c.at, c.size, "WATCOM", strlen("WATCOM")) != NULL;
}

/* Gives how many arguments come first among its variables. */
static uint32_t read_procedure(codeview *cv, cursor c, uint32_t kind)
{
    take_part(&c, 12); /* links to other records */
    const uint32_t size = take(&c, 2);
    const uint32_t body_offset = take(&c, 2);
    take(&c, 2); /* where the body ends */
    const emu16_far address = take_address(cv, &c).address;
    const symbol_type *type = take_type(cv, &c);
    take(&c, 1); /* flags */
    symbol_entry *symbol = add_defined(cv->in, take_counted_name(&c), address, type, true);
    symbol->size = size;
    symbol->body_offset = body_offset;
    symbol->is_static = kind == SYMBOL_STATIC_PROCEDURE;
    symbol->convention = cv->in->is_watcom ? EMU16_WATCOM : EMU16_CDECL;
    codeview_open_scope(cv, address, size, true);
    return type->kind == TYPE_FUNCTION ? type->member_count : 0;
}

static void read_data(codeview *cv, cursor c, uint32_t kind)
{
    const placed at = take_address(cv, &c);
    const symbol_type *type = take_type(cv, &c);
    const char *name = take_counted_name(&c);
    if (kind == SYMBOL_PUBLIC) {
        symbol_entry *symbol = add_public(cv->in, name, at.address);
        symbol->is_code = at.is_code;
        symbol->is_absolute |= at.is_absolute;
    } else if (kind == SYMBOL_GLOBAL_DATA && !at.is_absolute) {
        add_defined(cv->in, name, at.address, type, false);
    } else if (!at.is_absolute) {
        codeview_add_variable(
            cv, (symbol_local){name, type, .place = PLACE_STATIC, .address = at.address});
    }
}

static void read_local(codeview *cv, cursor c, uint32_t kind, uint32_t *arguments_left)
{
    symbol_local local = {0};
    if (kind == SYMBOL_FRAME) {
        local.offset = take_signed(&c, 2);
        local.place = local.offset != 0 ? PLACE_FRAME : PLACE_UNKNOWN;
    }
    local.type = take_type(cv, &c);
    if (kind == SYMBOL_REGISTER) {
        add_register(&local, register_numbered(take(&c, 1)));
        const uint32_t high = take(&c, 1);
        if (high != 0)
            add_register(&local, register_numbered(high));
    }
    local.name = take_counted_name(&c);
    count_argument(&local, arguments_left);
    /* In a large frame, Open Watcom moves BP down among the locals. */
    local.is_argument |= local.offset > 0 && !cv->in->is_watcom;
    codeview_add_variable(cv, local);
}

static void read_symbols(codeview *cv, cursor all)
{
    uint32_t arguments_left = 0;
    while (all.size >= 4 && has_more(&all)) {
        cursor c = take_record(&all);
        const uint32_t kind = c.size >= 2 ? take(&c, 2) : 0;
        if (kind == SYMBOL_COMPILER) {
            read_compiler(cv, c);
        } else if (kind == SYMBOL_STATIC_PROCEDURE || kind == SYMBOL_GLOBAL_PROCEDURE) {
            arguments_left = read_procedure(cv, c, kind);
        } else if (kind == SYMBOL_BLOCK || kind == SYMBOL_WITH) {
            cursor address = part_from(c, 10);
            codeview_open_scope(cv, take_address(cv, &address).address, peek(c, 8, 2), false);
        } else if (kind == SYMBOL_THUNK) {
            codeview_open_scope(cv, 0, 0, true);
        } else if (kind == SYMBOL_END) {
            codeview_close_scope(cv);
        } else if (kind >= SYMBOL_STATIC_DATA && kind <= SYMBOL_PUBLIC) {
            read_data(cv, c, kind);
        } else if (kind == SYMBOL_FRAME || kind == SYMBOL_REGISTER) {
            read_local(cv, c, kind, &arguments_left);
        }
    }
}

/* ---- Lines ---- */

static void read_line_table(const codeview *cv, cursor c, uint32_t file)
{
    const uint32_t segment = take(&c, 2);
    for (cursor offsets = take_part(&c, (size_t)4 * take(&c, 2)); has_more(&offsets);) {
        const placed at = place(cv, segment, take(&offsets, 4));
        add_line(cv->in, file, at.is_absolute ? 0 : take(&c, 2), at.address);
    }
}

static void read_lines(const codeview *cv, cursor module)
{
    for (cursor files = part_at(module, 4, (size_t)4 * peek(module, 0, 2)); has_more(&files);) {
        cursor c = part_from(module, take(&files, 4));
        const size_t count = (uint16_t)take(&c, 4);
        cursor tables = take_part(&c, 4 * count);
        take_part(&c, 8 * count); /* where each starts and ends */
        const uint32_t file = add_file(cv->in, take_counted_name(&c));
        while (has_more(&tables))
            read_line_table(cv, part_from(module, take(&tables, 4)), file);
    }
}

/* ---- The whole ---- */

/* A module's record lists its pieces of code. */
static void read_module(const codeview *cv, cursor c)
{
    enum {
        PIECE_SIZE = 12
    };
    const size_t count = smaller(peek(c, 4, 2), excess((uint32_t)c.size, 8) / PIECE_SIZE);
    for (size_t i = 0; i < count; i++) {
        const cursor piece = part_from(c, 8 + PIECE_SIZE * i);
        add_code_range(cv->in, place(cv, peek(piece, 0, 2), peek(piece, 4, 4)).address,
                       peek(piece, 8, 4));
    }
}

void codeview4_finish(codeview *cv)
{
    if (cv->segments.size < SEGMENT_RECORD_SIZE)
        return;
    /* With -d1, only wlink's nameless segments show whose names these are. */
    cv->in->is_watcom |= peek(cv->segments, NAME, 2) == UINT16_MAX;
    if (cv->is_all_data)
        mark_code_by_range(cv->in);
}

/* A COM file's code shares one segment with its data, which wlink does not mark as executable. */
static void read_segments(codeview *cv, cursor c)
{
    cv->segments = c;
    cv->is_all_data = true;
    for (size_t at = 0; at + SEGMENT_RECORD_SIZE <= c.size; at += SEGMENT_RECORD_SIZE)
        cv->is_all_data &= !(peek(c, at + FLAGS, 2) & EXECUTABLE);
}

void codeview4_read(codeview *cv, uint32_t kind, cursor c, bool is_first_pass)
{
    if (c.size == 0)
        return;
    if (is_first_pass) {
        if (kind == CV4_SEGMENT_MAP)
            read_segments(cv, part_from(c, 4));
        else if (kind == CV4_TYPES)
            read_types(cv, part_from(c, SIGNATURE_SIZE));
        else if (kind == CV4_GLOBAL_TYPES)
            read_types(cv, part_from(c, 8 + (size_t)4 * peek(c, 4, 4)));
    } else if (kind >= CV4_PUBLIC_SYMBOLS && kind <= CV4_ALIGNED_SYMBOLS) {
        read_symbols(cv, part_from(c, SIGNATURE_SIZE));
    } else if (kind == CV4_GLOBAL_SYMBOLS || kind == CV4_GLOBAL_PUBLICS ||
               kind == CV4_STATIC_SYMBOLS) {
        read_symbols(cv, part_at(c, HASH_HEADER_SIZE, peek(c, 4, 4)));
    } else if (kind == CV4_SOURCE_MODULE) {
        read_lines(cv, c);
    } else if (kind == CV4_MODULE && cv->is_all_data) {
        read_module(cv, c);
    }
}

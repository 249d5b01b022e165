/* CodeView up to version 3: Microsoft C 4 to 6, QuickC and Zortech. A type is a list of leaves. */
#include "symbols/codeview.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>

#include "symbols/names.h"

#define FIRST_TYPE 0x200U
#define IN_OVERLAY UINT32_MAX
#define REGISTER_DX_AX 32
#define REGISTER_ES_BX 33

enum {
    LEAF_BIT_FIELD = 0x5C,
    LEAF_NEW_TYPE,
    LEAF_HUGE,
    LEAF_FAR = 0x73, /* also the far Pascal convention */
    LEAF_NEAR,       /* and the near one */
    LEAF_PROCEDURE,
    LEAF_ARRAY = 0x78,
    LEAF_STRUCTURE,
    LEAF_POINTER,
    LEAF_SCALAR,
    LEAF_UNSIGNED,
    LEAF_SIGNED,
    LEAF_LIST = 0x7F,
    LEAF_NOTHING,
    LEAF_VOID,
    LEAF_NAME,
    LEAF_INDEX,
    LEAF_WORD = 0x85,
    LEAF_LONG,
    LEAF_SIGNED_BYTE = 0x88,
    LEAF_SIGNED_WORD,
    LEAF_SIGNED_LONG,
    LEAF_SKIP = 0x90
};

enum {
    SYMBOL_BLOCK,
    SYMBOL_PROCEDURE,
    SYMBOL_END,
    SYMBOL_WITH,
    SYMBOL_FRAME,
    SYMBOL_STATIC,
    SYMBOL_REGISTER = 0x0D,
    SYMBOL_CHANGE_SEGMENT = 0x11
};

/* ---- Types ---- */

/* The bits of a primitive type's number are 1, pointer (2), kind (3) and size (2). */
static const symbol_type *type_numbered(codeview *cv, uint32_t number)
{
    enum {
        PRIMITIVE = 0x80,
        POINTER_BITS = 0x60,
        NEAR = 0x20,
        REAL = 2
    };
    static const type_kind kinds[8] = {TYPE_SIGNED,  TYPE_UNSIGNED,  TYPE_FLOAT,   TYPE_UNKNOWN,
                                       TYPE_BOOLEAN, TYPE_CHARACTER, TYPE_UNKNOWN, TYPE_VOID};
    static const uint8_t real_sizes[4] = {4, 8, 10};
    if (number >= FIRST_TYPE)
        return codeview_type(cv, number);
    symbol_type *type = numbered_type(cv->in, CODEVIEW_PRIMITIVES, number);
    const uint32_t kind = number >> 2 & 7;
    if (number < PRIMITIVE || number > UINT8_MAX) {
        type->kind = number == 1 ? TYPE_VOID : TYPE_UNKNOWN;
    } else if (number & POINTER_BITS) {
        codeview_make_pointer(type, (number & POINTER_BITS) != NEAR,
                              type_numbered(cv, number & ~(uint32_t)POINTER_BITS));
    } else {
        type->kind = number == PRIMITIVE ? TYPE_CHARACTER : kinds[kind];
        type->size = kind == REAL ? real_sizes[number & 3] : 1U << (number & 3);
        type->size = type->kind == TYPE_VOID ? 0 : type->size;
    }
    return type;
}

/* A number or a type's index. The leaves for no type and for void give 0 and 1. */
static uint32_t take_leaf(cursor *c)
{
    const uint32_t leaf = has_more(c) ? take(c, 1) : LEAF_NOTHING;
    if (leaf == LEAF_INDEX || leaf == LEAF_WORD || leaf == LEAF_LONG)
        return take(c, leaf == LEAF_LONG ? 4 : 2);
    if (leaf >= LEAF_SIGNED_BYTE && leaf <= LEAF_SIGNED_LONG)
        return (uint32_t)take_signed(c, (size_t)1 << (leaf - LEAF_SIGNED_BYTE));
    return leaf == LEAF_NOTHING || leaf == LEAF_VOID ? leaf - LEAF_NOTHING : leaf;
}

static const char *take_name_leaf(cursor *c)
{
    const char *name = has_more(c) && take(c, 1) == LEAF_NAME ? take_counted_name(c) : NULL;
    return name != NULL && strcmp(name, "(untagged)") != 0 ? name : NULL;
}

static cursor take_record(cursor *c)
{
    take(c, 1); /* a flag for the linker */
    return take_part(c, take(c, 2));
}

/* The leaves after the first of that type's record, if the first is `leaf`; or none. */
static cursor leaves_of(const codeview *cv, uint32_t number, uint32_t leaf)
{
    cursor rest = codeview_record(cv, number);
    cursor record = rest.size > 0 ? take_record(&rest) : rest;
    return record.size > 0 && take(&record, 1) == leaf ? record : part_at(record, 0, 0);
}

/* Zortech encodes a member's class in its name, and calls a base class _base. */
static const char *plain_member_name(reading *in, const char *name)
{
    char decoded[NAME_SIZE_LIMIT];
    const char *colon =
        name != NULL && names_from_cxx(name, decoded) ? strrchr(decoded, ':') : NULL;
    if (colon == NULL)
        return name;
    return strcmp(colon + 1, "_base") == 0 ? NULL : keep_name(in, colon + 1);
}

static void read_structure(codeview *cv, cursor c, symbol_type *type)
{
    type->kind = TYPE_STRUCT;
    type->size = take_leaf(&c) / 8;
    take_leaf(&c); /* how many members */
    cursor types = leaves_of(cv, take_leaf(&c), LEAF_LIST);
    cursor names = leaves_of(cv, take_leaf(&c), LEAF_LIST);
    type->name = take_name_leaf(&c);
    while (has_more(&types) && has_more(&names)) {
        const uint32_t number = take_leaf(&types);
        type_member member = {plain_member_name(cv->in, take_name_leaf(&names)),
                              .type = type_numbered(cv, number)};
        member.offset = (int32_t)take_leaf(&names);
        cursor field = leaves_of(cv, number, LEAF_BIT_FIELD);
        if (field.size > 0) {
            enum {
                SIGNED_INT = 0x81,
                UNSIGNED_INT = 0x85
            };
            member.bit_count = (uint8_t)take_leaf(&field);
            /* The older compilers call every bit-field signed, and treat none so. */
            const bool is_signed = take_leaf(&field) == LEAF_SIGNED && cv->version >= 2;
            member.type = type_numbered(cv, is_signed ? SIGNED_INT : UNSIGNED_INT);
            member.bit_offset = (uint8_t)take_leaf(&field);
        }
        add_member(cv->in, member);
    }
    finish_members(cv->in, type);
    tell_union_by_offsets(type);
}

static void read_enum(codeview *cv, cursor c, symbol_type *type)
{
    type->kind = TYPE_ENUM;
    type->size = take_leaf(&c) / 8;
    take_leaf(&c); /* signed or not */
    type->name = take_name_leaf(&c);
    for (cursor list = leaves_of(cv, take_leaf(&c), LEAF_LIST); has_more(&list);) {
        const char *name = take_name_leaf(&list);
        add_member(cv->in, (type_member){.name = name, .offset = (int32_t)take_leaf(&list)});
    }
    finish_members(cv->in, type);
}

static void read_procedure_type(codeview *cv, cursor c, symbol_type *type)
{
    type->kind = TYPE_FUNCTION;
    take_leaf(&c);
    type->target = type_numbered(cv, take_leaf(&c));
    take_leaf(&c); /* the convention */
    take_leaf(&c); /* how many parameters */
    for (cursor list = leaves_of(cv, take_leaf(&c), LEAF_LIST); has_more(&list);)
        add_member(cv->in, (type_member){.type = type_numbered(cv, take_leaf(&list))});
    finish_members(cv->in, type);
}

static void read_type(codeview *cv, cursor c, symbol_type *type)
{
    const uint32_t leaf = take_leaf(&c);
    if (leaf == LEAF_POINTER) {
        const bool is_far = take_leaf(&c) != LEAF_NEAR;
        codeview_make_pointer(type, is_far, type_numbered(cv, take_leaf(&c)));
    } else if (leaf == LEAF_ARRAY) {
        type->kind = TYPE_ARRAY;
        type->size = take_leaf(&c) / 8;
        type->target = type_numbered(cv, take_leaf(&c));
    } else if (leaf == LEAF_NEW_TYPE) {
        type->kind = TYPE_ALIAS;
        type->target = type_numbered(cv, take_leaf(&c));
        type->name = take_name_leaf(&c);
    } else if (leaf == LEAF_STRUCTURE) {
        read_structure(cv, c, type);
    } else if (leaf == LEAF_SCALAR) {
        read_enum(cv, c, type);
    } else if (leaf == LEAF_PROCEDURE) {
        read_procedure_type(cv, c, type);
    }
}

static void read_types(codeview *cv, cursor all)
{
    codeview_begin_types(cv, all);
    for (unsigned pass = 0; pass < 2; pass++) {
        uint32_t number = FIRST_TYPE;
        for (cursor c = all; has_more(&c); number++) {
            const cursor start = c;
            const cursor record = take_record(&c);
            /* QuickC leaves room for the types of a later incremental compilation. */
            if (record.size > 0 && record.at[0] == LEAF_SKIP)
                number = peek(record, 1, 2) - 1;
            else if (pass == 0)
                codeview_note_record(cv, number, start);
            else if (record.size > 1)
                read_type(cv, record, codeview_type(cv, number));
        }
    }
}

/* ---- Symbols ---- */

static void read_register(symbol_local *local, uint32_t number)
{
    if (number == REGISTER_DX_AX || number == REGISTER_ES_BX) {
        add_register(local, number == REGISTER_DX_AX ? "ax" : "bx");
        add_register(local, number == REGISTER_DX_AX ? "dx" : "es");
    } else {
        add_register(local, number < 8 ? byte_register(number) : word_register(number - 8));
    }
}

static void read_variable(codeview *cv, cursor c, uint32_t kind)
{
    symbol_local local = {0};
    if (kind == SYMBOL_FRAME) {
        local.place = PLACE_FRAME;
        local.offset = take_signed(&c, 2);
        local.is_argument = local.offset > 0;
    } else if (kind == SYMBOL_STATIC) {
        local.place = PLACE_STATIC;
        local.address = take(&c, 4);
    }
    local.type = type_numbered(cv, take(&c, 2));
    if (kind == SYMBOL_REGISTER)
        read_register(&local, take(&c, 1));
    local.name = take_counted_name(&c);
    codeview_add_variable(cv, local);
}

static void read_procedure(codeview *cv, cursor c, cursor next, uint16_t segment)
{
    const emu16_far address = emu16_make_far(segment, (uint16_t)take(&c, 2));
    const symbol_type *type = type_numbered(cv, take(&c, 2));
    const uint32_t size = take(&c, 2);
    uint32_t body_offset = take(&c, 2);
    /* The older compilers count that from elsewhere, but put the body in a block. */
    if (cv->version < 2 && next.size > 3 && next.at[1] == SYMBOL_BLOCK)
        body_offset = peek(next, 2, 2) - emu16_offset_of(address);
    take_part(&c, 5); /* where the body ends, a spare word, and near or far */
    symbol_entry *symbol = add_defined(cv->in, take_counted_name(&c), address, type, true);
    symbol->size = size;
    symbol->body_offset = body_offset;
    symbol->is_static = true;
    codeview_open_scope(cv, address, size, true);
}

static void read_symbols(codeview *cv, cursor all, uint16_t segment)
{
    while (has_more(&all)) {
        cursor c = take_part(&all, take(&all, 1));
        const uint32_t kind = c.size > 0 ? take(&c, 1) : UINT32_MAX;
        if (kind == SYMBOL_PROCEDURE) {
            read_procedure(cv, c, all, segment);
        } else if (kind == SYMBOL_BLOCK || kind == SYMBOL_WITH) {
            codeview_open_scope(cv, emu16_make_far(segment, (uint16_t)peek(c, 0, 2)), peek(c, 2, 2),
                                false);
        } else if (kind == SYMBOL_END) {
            codeview_close_scope(cv);
        } else if (kind == SYMBOL_CHANGE_SEGMENT) {
            segment = (uint16_t)take(&c, 2);
        } else if (kind == SYMBOL_FRAME || kind == SYMBOL_STATIC || kind == SYMBOL_REGISTER) {
            read_variable(cv, c, kind);
        }
    }
}

static void read_publics(codeview *cv, cursor c)
{
    while (has_more(&c)) {
        const emu16_far address = take(&c, 4);
        const symbol_type *type = type_numbered(cv, take(&c, 2));
        symbol_entry *symbol = add_public(cv->in, take_counted_name(&c), address);
        symbol->type = type->kind != TYPE_UNKNOWN ? type : &type_unknown;
        /* Absolute symbols are not marked. These values are of names that only pull in a module. */
        symbol->is_absolute |= (address == 0x9876 || address == 0xD6D6) &&
                               symbol->link_name != NULL &&
                               strncmp(symbol->link_name, "__", 2) == 0;
    }
}

static void read_lines(cursor c, uint16_t segment, bool has_segments)
{
    while (has_more(&c)) {
        const uint32_t file = add_file(c.in, take_counted_name(&c));
        segment = has_segments ? (uint16_t)take(&c, 2) : segment;
        for (uint32_t count = take(&c, 2); count > 0 && has_more(&c); count--) {
            const uint32_t number = take(&c, 2);
            add_line(c.in, file, number, emu16_make_far(segment, (uint16_t)take(&c, 2)));
        }
    }
}

/* ---- Modules ---- */

static void read_code_range(cursor *c)
{
    const uint16_t segment = (uint16_t)take(c, 2);
    const emu16_far address = emu16_make_far(segment, (uint16_t)take(c, 2));
    add_code_range(c->in, address, take(c, 2));
}

static void read_module(codeview *cv, cursor c)
{
    const bool is_overlay = c.size > 6 && peek(c, 6, 2) != 0;
    cv->in->lacks_memory |=
        !number_map_put(&cv->modules, cv->in->object, is_overlay ? IN_OVERLAY : peek(c, 0, 2) + 1);
    if (is_overlay)
        return;
    read_code_range(&c);
    if (c.size == 0)
        return;
    take_part(&c, 6);           /* the overlay, the library, and how many ranges there are */
    take_part(&c, take(&c, 1)); /* its name */
    while (c.size >= 6 && has_more(&c))
        read_code_range(&c);
}

/* The C library's name gives the model: SLIBCE from Microsoft, and ZLS from Zortech. */
static void read_libraries(cursor c)
{
    while (has_more(&c)) {
        const char *name = take_counted_name(&c);
        for (const char *at = name; at != NULL && *at != '\0'; at++)
            name = strchr("\\/:", *at) != NULL ? at + 1 : name;
        if (name != NULL && fnmatch("[smcl]libc*", name, FNM_CASEFOLD) == 0)
            c.in->table->model = (char)tolower((unsigned char)name[0]);
        else if (name != NULL && fnmatch("zl[smcl]*", name, FNM_CASEFOLD) == 0)
            c.in->table->model = (char)tolower((unsigned char)name[2]);
    }
}

void codeview3_read(codeview *cv, uint32_t kind, cursor c, bool is_first_pass)
{
    const uint32_t module = number_map_get(&cv->modules, cv->in->object);
    const uint16_t segment = (uint16_t)(module - 1);
    if (is_first_pass) {
        if (kind == CV3_MODULE)
            read_module(cv, c);
        else if (kind == CV3_TYPES || kind == CV3_COMPACTED_TYPES)
            read_types(cv, c);
        else if (kind == CV3_LIBRARIES)
            read_libraries(c);
    } else if (module != IN_OVERLAY) {
        if (kind == CV3_PUBLICS)
            read_publics(cv, c);
        else if (kind == CV3_SYMBOLS)
            read_symbols(cv, c, segment);
        else if (kind == CV3_LINES || kind == CV3_LINES_WITH_SEGMENT)
            read_lines(c, segment, kind == CV3_LINES_WITH_SEGMENT);
    }
}

/*
 * Open Watcom's DWARF 2: an ELF file of debug sections alone, ended by a "TIS" trailer. An address
 * is an offset, and its segment is an attribute of its own. For an object file that was compiled
 * without -d2, the linker writes a unit that lists its symbols under their linker's names.
 */
#include "symbols/dwarf.h"

#include <elf.h>
#include <stdlib.h>
#include <string.h>

#include "decode/opcodes.h"
#include "symbols/prologue.h"

#define TRAILER_SIZE 16
#define MAX_NESTING 200
#define FIRST_16_BIT_REGISTER 19
#define REGISTER_NUMBER_ST0 11
#define REGISTER_NUMBER_SI 31
#define REGISTER_NUMBER_BP 33

enum {
    TAG_ARRAY = 0x01,
    TAG_CLASS = 0x02,
    TAG_ENUM = 0x04,
    TAG_PARAMETER = 0x05,
    TAG_LABEL = 0x0A,
    TAG_BLOCK = 0x0B,
    TAG_MEMBER = 0x0D,
    TAG_POINTER = 0x0F,
    TAG_REFERENCE = 0x10,
    TAG_UNIT = 0x11,
    TAG_STRUCT = 0x13,
    TAG_FUNCTION_TYPE = 0x15,
    TAG_TYPEDEF = 0x16,
    TAG_UNION = 0x17,
    TAG_ELLIPSIS = 0x18,
    TAG_INHERITANCE = 0x1C,
    TAG_SUBRANGE = 0x21,
    TAG_BASE = 0x24,
    TAG_CONST = 0x26,
    TAG_ENUMERATOR = 0x28,
    TAG_FUNCTION = 0x2E,
    TAG_VARIABLE = 0x34,
    TAG_VOLATILE = 0x35,
    TAG_ADDRESS_CLASS = 0x4080
};

/* Open Watcom's own attributes are renumbered to follow the standard ones. */
enum {
    AT_LOCATION = 0x02,
    AT_NAME = 0x03,
    AT_BYTE_SIZE = 0x0B,
    AT_BIT_OFFSET = 0x0C,
    AT_BIT_SIZE = 0x0D,
    AT_LINES = 0x10,
    AT_LOW_PC = 0x11,
    AT_HIGH_PC = 0x12,
    AT_LANGUAGE = 0x13,
    AT_VALUE = 0x1C,
    AT_LOWER_BOUND = 0x22,
    AT_START_SCOPE = 0x2C,
    AT_UPPER_BOUND = 0x2F,
    AT_ADDRESS_CLASS = 0x33,
    AT_COUNT = 0x37,
    AT_MEMBER_LOCATION = 0x38,
    AT_ENCODING = 0x3E,
    AT_EXTERNAL = 0x3F,
    AT_SEGMENT = 0x46,
    AT_TYPE = 0x49,
    AT_MODEL,
    AT_ENTRY_LOCATION,
    AT_OTHER,
    WATCOM_AT_MODEL = 0x2082,
    WATCOM_AT_ENTRY_LOCATION = 0x2084
};

enum {
    FORM_ADDRESS = 0x01,
    FORM_BLOCK2 = 0x03,
    FORM_BLOCK4,
    FORM_DATA2,
    FORM_DATA4,
    FORM_DATA8,
    FORM_STRING,
    FORM_BLOCK,
    FORM_BLOCK1,
    FORM_DATA1,
    FORM_FLAG,
    FORM_SIGNED,
    FORM_STRING_OFFSET,
    FORM_UNSIGNED,
    FORM_REFERENCE_ADDRESS,
    FORM_REFERENCE1,
    FORM_REFERENCE2,
    FORM_REFERENCE4,
    FORM_REFERENCE8,
    FORM_REFERENCE,
    FORM_INDIRECT
};

enum {
    OP_ADDRESS = 0x03,
    OP_CONST1U = 0x08,
    OP_CONST4S = 0x0D,
    OP_CONSTU = 0x10,
    OP_CONSTS = 0x11,
    OP_PLUS = 0x22,
    OP_PLUS_CONST = 0x23,
    OP_LITERAL0 = 0x30,
    OP_REGISTER0 = 0x50,
    OP_BASE_REGISTER0 = 0x70,
    OP_REGISTER = 0x90,
    OP_FRAME = 0x91,
    OP_BASE_REGISTER = 0x92,
    OP_PIECE = 0x93
};

/* The spaces of numbered_type. Only void has no entry. */
enum {
    ENTRY_OFFSETS,
    NO_ENTRY
};

typedef struct attribute_form {
    uint8_t attribute, form;
} attribute_form;

typedef struct abbreviation {
    uint32_t tag, first_form, form_count;
    bool has_children;
} abbreviation;

typedef struct entry {
    uint32_t offset, tag;
    bool has_children;
    bool has[AT_OTHER + 1];
    uint32_t values[AT_OTHER + 1]; /* 0 for those that it lacks */
    cursor name, location, segment, entry_location;
} entry;

typedef struct dwarf {
    reading *in;
    cursor info, abbreviation_section, lines;
    number_map abbreviation_numbers; /* by the table's offset and the code */
    ARRAY(abbreviation) abbreviations;
    ARRAY(attribute_form) forms;

    /* The unit being read. */
    cursor rest;
    uint32_t start, abbreviation_table, address_size;
    bool is_from_linker;
} dwarf;

/* What the entries inside another need to know of it. */
typedef struct context {
    symbol_type *type; /* that members and parameters belong to; NULL in a function's body */
    bool is_in_function;
    uint16_t segment;
    uint32_t function, start, end;
    const symbol_type *lowest_parameter; /* which is listed first; NULL if there is none */
    bool has_register_parameters, has_watcom_result, is_variadic;
    unsigned depth;
} context;

/* ---- Entries ---- */

static void read_abbreviations(dwarf *d)
{
    /* No abbreviation has the code 0, so that key marks a table that has been read. */
    const uint64_t table = (uint64_t)d->abbreviation_table << 32;
    if (number_map_get(&d->abbreviation_numbers, table) != 0)
        return;
    d->in->lacks_memory |= !number_map_put(&d->abbreviation_numbers, table, UINT32_MAX);
    /* The last table has no zero at its end. */
    cursor c = part_from(d->abbreviation_section, d->abbreviation_table);
    for (uint32_t code; has_more(&c) && (code = dwarf_take_unsigned(&c)) != 0;) {
        abbreviation made = {.tag = dwarf_take_unsigned(&c),
                             .first_form = (uint32_t)d->forms.count};
        made.has_children = take(&c, 1) != 0;
        for (uint32_t name; (name = dwarf_take_unsigned(&c)) != 0; made.form_count++) {
            name = name == WATCOM_AT_MODEL            ? AT_MODEL
                   : name == WATCOM_AT_ENTRY_LOCATION ? AT_ENTRY_LOCATION
                   : name > AT_TYPE                   ? AT_OTHER
                                                      : name;
            const attribute_form pair = {(uint8_t)name, (uint8_t)dwarf_take_unsigned(&c)};
            d->in->lacks_memory |= !ARRAY_PUSH(&d->forms, pair);
        }
        dwarf_take_unsigned(&c);
        if (number_map_get(&d->abbreviation_numbers, table | code) == 0)
            d->in->lacks_memory |= !ARRAY_PUSH(&d->abbreviations, made) ||
                                   !number_map_put(&d->abbreviation_numbers, table | code,
                                                   (uint32_t)d->abbreviations.count);
    }
}

/* A string or a block goes to `*bytes`. A reference becomes an offset in the whole section. */
static uint32_t take_value(dwarf *d, uint32_t form, cursor *bytes)
{
    static const uint8_t sizes[FORM_INDIRECT] = {
        [FORM_BLOCK1] = 1,        [FORM_BLOCK2] = 2,
        [FORM_BLOCK4] = 4,        [FORM_DATA1] = 1,
        [FORM_DATA2] = 2,         [FORM_DATA4] = 4,
        [FORM_DATA8] = 8,         [FORM_FLAG] = 1,
        [FORM_STRING_OFFSET] = 4, [FORM_REFERENCE_ADDRESS] = 4,
        [FORM_REFERENCE1] = 1,    [FORM_REFERENCE2] = 2,
        [FORM_REFERENCE4] = 4,    [FORM_REFERENCE8] = 8};
    cursor *c = &d->rest;
    form = form == FORM_INDIRECT ? dwarf_take_unsigned(c) : form;
    uint32_t value = 0;
    if (form < FORM_INDIRECT && sizes[form] != 0)
        value = take(c, sizes[form]);
    else if (form == FORM_ADDRESS)
        value = take(c, d->address_size);
    else if (form == FORM_SIGNED)
        value = (uint32_t)dwarf_take_signed(c);
    else if (form == FORM_UNSIGNED || form == FORM_REFERENCE || form == FORM_BLOCK)
        value = dwarf_take_unsigned(c);
    else if (form == FORM_STRING)
        *bytes = take_part(c, strnlen((const char *)c->at, c->size) + 1);
    else
        reading_fail(d->in, "an attribute has an unknown form");
    if (form == FORM_BLOCK || form == FORM_BLOCK1 || form == FORM_BLOCK2 || form == FORM_BLOCK4)
        *bytes = take_part(c, value);
    return form >= FORM_REFERENCE1 ? d->start + value : value;
}

/* False at the end of a list of entries. */
static bool take_entry(dwarf *d, entry *e)
{
    e->offset = (uint32_t)(d->rest.at - d->info.at);
    const uint32_t code = has_more(&d->rest) ? dwarf_take_unsigned(&d->rest) : 0;
    if (code == 0)
        return false;
    const uint32_t number =
        number_map_get(&d->abbreviation_numbers, (uint64_t)d->abbreviation_table << 32 | code);
    if (number == 0) {
        reading_fail(d->in, "an entry has an unknown abbreviation");
        return false;
    }
    const abbreviation *shape = &d->abbreviations.items[number - 1];
    e->tag = shape->tag;
    e->has_children = shape->has_children;
    memset(e->has, 0, sizeof e->has);
    memset(e->values, 0, sizeof e->values);
    e->name = e->location = e->segment = e->entry_location = (cursor){d->in, d->rest.at, 0};
    for (uint32_t i = 0; i < shape->form_count && reading_is_well(d->in); i++) {
        const attribute_form pair = d->forms.items[shape->first_form + i];
        const uint8_t at = pair.attribute;
        cursor unwanted;
        e->has[at] = true;
        e->values[at] = take_value(d, pair.form,
                                   at == AT_NAME                                   ? &e->name
                                   : at == AT_LOCATION || at == AT_MEMBER_LOCATION ? &e->location
                                   : at == AT_SEGMENT                              ? &e->segment
                                   : at == AT_ENTRY_LOCATION ? &e->entry_location
                                                             : &unwanted);
    }
    return reading_is_well(d->in);
}

static const char *name_of(const entry *e)
{
    cursor name = e->name;
    return take_name(&name, name.size);
}

static const symbol_type *type_of(dwarf *d, const entry *e)
{
    if (e->has[AT_TYPE])
        return numbered_type(d->in, ENTRY_OFFSETS, e->values[AT_TYPE]);
    symbol_type *none = numbered_type(d->in, NO_ENTRY, 0);
    none->kind = TYPE_VOID;
    return none;
}

/* ---- Locations ---- */

/* Adds up the constants of an expression that has nothing else, as offsets and segments do. */
static bool evaluate(const dwarf *d, cursor c, uint32_t *sum)
{
    for (*sum = 0; has_more(&c);) {
        const uint32_t op = take(&c, 1);
        if (op == OP_ADDRESS) {
            *sum += take(&c, d->address_size);
        } else if (op >= OP_CONST1U && op <= OP_CONST4S) {
            const size_t size = (size_t)1 << (op - OP_CONST1U) / 2;
            *sum += op % 2 != 0 ? (uint32_t)take_signed(&c, size) : take(&c, size);
        } else if (op == OP_CONSTU || op == OP_PLUS_CONST) {
            *sum += dwarf_take_unsigned(&c);
        } else if (op == OP_CONSTS) {
            *sum += (uint32_t)dwarf_take_signed(&c);
        } else if (op >= OP_LITERAL0 && op < OP_REGISTER0) {
            *sum += op - OP_LITERAL0;
        } else if (op != OP_PLUS) {
            return false;
        }
    }
    return true;
}

static emu16_far address_in(const dwarf *d, const entry *e, uint32_t offset)
{
    uint32_t segment;
    evaluate(d, e->segment, &segment);
    return emu16_make_far((uint16_t)segment, (uint16_t)offset);
}

static bool is_register(uint32_t op)
{
    return op == OP_REGISTER || (op >= OP_REGISTER0 && op < OP_BASE_REGISTER0);
}

static symbol_local locate(const dwarf *d, const entry *e, cursor c)
{
    symbol_local local = {0};
    const cursor whole = c;
    uint32_t op = has_more(&c) ? take(&c, 1) : 0;
    uint32_t offset;
    if (op == OP_ADDRESS && e->has[AT_SEGMENT] && evaluate(d, whole, &offset)) {
        local.place = PLACE_STATIC;
        local.address = address_in(d, e, offset);
    } else if (op == OP_FRAME ||
               (op == OP_BASE_REGISTER && dwarf_take_unsigned(&c) == REGISTER_NUMBER_BP)) {
        local.offset = dwarf_take_signed(&c);
        local.place = c.size == 0 ? PLACE_FRAME : PLACE_UNKNOWN;
    }
    for (; is_register(op); op = has_more(&c) ? take(&c, 1) : 0) {
        const uint32_t number = op == OP_REGISTER ? dwarf_take_unsigned(&c) : op - OP_REGISTER0;
        add_register(&local, watcom_register(number - FIRST_16_BIT_REGISTER));
        if (has_more(&c) && take(&c, 1) != OP_PIECE)
            return (symbol_local){0};
        if (has_more(&c))
            dwarf_take_unsigned(&c);
    }
    return local;
}

/* ---- Types ---- */

static type_kind base_kind(const entry *e, const char *name)
{
    /* By DW_ATE_*: 5 and 7 are integers, and 6 and 8 are characters. */
    static const type_kind kinds[] = {[2] = TYPE_BOOLEAN, [4] = TYPE_FLOAT,    [5] = TYPE_SIGNED,
                                      [6] = TYPE_SIGNED,  [7] = TYPE_UNSIGNED, [8] = TYPE_UNSIGNED};
    const uint32_t encoding = e->values[AT_ENCODING];
    if (e->values[AT_BYTE_SIZE] == 0)
        return TYPE_VOID;
    if (name != NULL && strcmp(name, "char") == 0)
        return TYPE_CHARACTER;
    return encoding < COUNT_OF(kinds) ? kinds[encoding] : TYPE_UNKNOWN;
}

static type_kind kind_of(uint32_t tag)
{
    switch (tag) {
    case TAG_ARRAY:
        return TYPE_ARRAY;
    case TAG_CLASS:
    case TAG_STRUCT:
        return TYPE_STRUCT;
    case TAG_UNION:
        return TYPE_UNION;
    case TAG_ENUM:
        return TYPE_ENUM;
    case TAG_POINTER:
        return TYPE_POINTER;
    case TAG_REFERENCE:
        return TYPE_REFERENCE;
    case TAG_FUNCTION_TYPE:
        return TYPE_FUNCTION;
    case TAG_TYPEDEF:
    case TAG_CONST:
    case TAG_VOLATILE:
    case TAG_ADDRESS_CLASS:
        return TYPE_ALIAS;
    default:
        return TYPE_UNKNOWN;
    }
}

static symbol_type *read_type(dwarf *d, const entry *e)
{
    enum {
        NEAR_16 = 1,
        FAR_16,
        HUGE_16
    };
    symbol_type *type = numbered_type(d->in, ENTRY_OFFSETS, e->offset);
    type->name = name_of(e);
    type->kind = e->tag == TAG_BASE ? base_kind(e, type->name) : kind_of(e->tag);
    type->size = e->values[AT_BYTE_SIZE];
    type->count = e->values[AT_COUNT];
    type->target = type_of(d, e);
    if (type->kind == TYPE_POINTER || type->kind == TYPE_REFERENCE) {
        const uint32_t address_class = e->values[AT_ADDRESS_CLASS];
        type->size = address_class == FAR_16 || address_class == HUGE_16 ? 4 : 2;
    }
    return type;
}

static void read_member(dwarf *d, const entry *e, symbol_type *owner)
{
    if (e->tag == TAG_SUBRANGE) {
        owner->first_index = (int32_t)e->values[AT_LOWER_BOUND];
        owner->count = e->has[AT_UPPER_BOUND]
                           ? e->values[AT_UPPER_BOUND] + 1 - e->values[AT_LOWER_BOUND]
                           : e->values[AT_COUNT];
        return;
    }
    /* A virtual base class is at no fixed offset. */
    uint32_t offset = e->values[AT_VALUE];
    if (e->tag != TAG_ENUMERATOR && !evaluate(d, e->location, &offset))
        return;
    const uint32_t bits = e->values[AT_BIT_SIZE];
    /* DWARF counts bits from the most significant. */
    const uint32_t low_bit = 8 * e->values[AT_BYTE_SIZE] - e->values[AT_BIT_OFFSET] - bits;
    add_member(d->in,
               (type_member){name_of(e), e->has[AT_TYPE] ? type_of(d, e) : NULL, (int32_t)offset,
                             (uint8_t)(bits != 0 ? low_bit : 0), (uint8_t)bits});
}

/* ---- Functions and variables ---- */

static void read_children(dwarf *d, context *outer);

/* Only the register convention has a result in ST(0), in four registers, or at SI. */
static bool is_watcom_result(cursor location, const symbol_local *result)
{
    const uint32_t op = has_more(&location) ? take(&location, 1) : 0;
    return op == OP_REGISTER0 + REGISTER_NUMBER_ST0 ||
           op == OP_BASE_REGISTER0 + REGISTER_NUMBER_SI || result->registers[3][0] != '\0';
}

static void read_variable(dwarf *d, const entry *e, context *outer)
{
    if (d->is_from_linker) {
        symbol_entry *symbol =
            add_public(d->in, name_of(e), address_in(d, e, e->values[AT_LOW_PC]));
        symbol->is_code = e->tag == TAG_LABEL;
        symbol->is_static = e->values[AT_EXTERNAL] == 0;
        return;
    }
    symbol_local local = locate(d, e, e->location);
    local.name = name_of(e);
    local.type = type_of(d, e);
    local.is_argument = e->tag == TAG_PARAMETER;
    if (local.is_argument && outer->lowest_parameter == NULL)
        outer->lowest_parameter = local.type;
    if (local.name != NULL && strcmp(local.name, ".return") == 0)
        outer->has_watcom_result = is_watcom_result(e->location, &local);
    outer->has_register_parameters |=
        local.is_argument && locate(d, e, e->entry_location).place == PLACE_REGISTERS;
    local.function = outer->function;
    local.start = outer->start;
    local.end = outer->end;
    if (outer->is_in_function && (e->has[AT_LOCATION] || e->values[AT_EXTERNAL] == 0))
        add_local(d->in, local);
    else if (local.place == PLACE_STATIC)
        add_defined(d->in, local.name, local.address, local.type, false)->is_static =
            e->values[AT_EXTERNAL] == 0;
}

static bool pops_arguments(const symbol_table *table, uint32_t end)
{
    const symbol_code last = symbols_code_at(table, end - 3);
    return last.size >= 3 && last.bytes[2] == 0 &&
           (last.bytes[0] == OPCODE_RET_N || last.bytes[0] == OPCODE_RETF_N);
}

/*
 * The entry does not give the convention, but it shows in where the arguments and the result are,
 * in who pops the arguments, and in the registers that the function saves. If nothing shows, C's
 * asks the least of the function.
 */
static emu16_convention convention_of(const dwarf *d, const context *body, uint32_t prologue_size)
{
    if (body->has_register_parameters || body->has_watcom_result)
        return EMU16_WATCOM;
    const prologue_saves saves = prologue_find_saves(d->in->table, body->function, prologue_size);
    if (saves == SAVES_SCRATCH_REGISTER)
        return EMU16_WATCOM;
    if (body->is_variadic || !pops_arguments(d->in->table, body->end))
        return EMU16_CDECL;
    /* An argument that fits no register sends all that follow it to the stack too. */
    const symbol_type *first =
        body->lowest_parameter != NULL ? type_resolve(body->lowest_parameter) : &type_unknown;
    return saves == SAVES_NOTHING && (first->kind == TYPE_FLOAT || first->size > 4) ? EMU16_WATCOM
                                                                                    : EMU16_PASCAL;
}

static void enter_scope(const dwarf *d, const entry *e, context *inner)
{
    const emu16_far start = emu16_make_far(inner->segment, (uint16_t)e->values[AT_LOW_PC]);
    inner->start = symbols_position(d->in->table, start);
    inner->end = inner->start + (uint16_t)(e->values[AT_HIGH_PC] - e->values[AT_LOW_PC]);
}

static void read_function(dwarf *d, const entry *e, unsigned depth)
{
    const emu16_far address = address_in(d, e, e->values[AT_LOW_PC]);
    context body = {.is_in_function = true, .segment = emu16_segment_of(address), .depth = depth};
    enter_scope(d, e, &body);
    body.function = body.start;
    if (e->has_children)
        read_children(d, &body);
    symbol_type *type = new_type(d->in, TYPE_FUNCTION, 0, type_of(d, e));
    type->is_variadic = body.is_variadic;
    symbol_entry *symbol = add_defined(d->in, name_of(e), address, type, true);
    symbol->size = body.end - body.start;
    symbol->body_offset = e->values[AT_START_SCOPE];
    symbol->is_static = e->values[AT_EXTERNAL] == 0;
    symbol->convention = convention_of(d, &body, symbol->body_offset);
}

static void read_unit_entry(dwarf *d, const entry *e)
{
    static const char models[] = {0, 0, 's', 'm', 'c', 'l', 'h'};
    d->is_from_linker = !e->has[AT_LANGUAGE];
    if (d->in->table->model == 0 && e->values[AT_MODEL] < sizeof models)
        d->in->table->model = models[e->values[AT_MODEL]];
    if (e->has[AT_LINES] && d->lines.size > 0)
        dwarf_read_lines(part_from(d->lines, e->values[AT_LINES]));
}

static void read_entry(dwarf *d, const entry *e, context *outer)
{
    const uint32_t tag = e->tag;
    context inner = {.depth = outer->depth + 1};
    if (tag == TAG_FUNCTION && e->has[AT_LOW_PC] && e->values[AT_HIGH_PC] != e->values[AT_LOW_PC]) {
        read_function(d, e, inner.depth);
        return;
    }
    if (tag == TAG_UNIT) {
        read_unit_entry(d, e);
    } else if (tag == TAG_BLOCK && outer->is_in_function) {
        inner = *outer;
        inner.depth++;
        if (e->has[AT_LOW_PC])
            enter_scope(d, e, &inner);
    } else if (tag == TAG_BASE || kind_of(tag) != TYPE_UNKNOWN) {
        inner.type = read_type(d, e);
    } else if (tag == TAG_ELLIPSIS) {
        *(outer->type != NULL ? &outer->type->is_variadic : &outer->is_variadic) = true;
    } else if (outer->type != NULL &&
               (tag == TAG_MEMBER || tag == TAG_INHERITANCE || tag == TAG_ENUMERATOR ||
                tag == TAG_PARAMETER || tag == TAG_SUBRANGE)) {
        read_member(d, e, outer->type);
    } else if (tag == TAG_VARIABLE || tag == (d->is_from_linker ? TAG_LABEL : TAG_PARAMETER)) {
        read_variable(d, e, outer);
    }
    const size_t first_member = d->in->members.count;
    if (e->has_children)
        read_children(d, &inner);
    if (inner.type != NULL)
        finish_members_from(d->in, inner.type, first_member);
}

static void read_children(dwarf *d, context *outer)
{
    if (outer->depth > MAX_NESTING)
        reading_fail(d->in, "its entries are nested too deeply");
    for (entry e; take_entry(d, &e);)
        read_entry(d, &e, outer);
}

static void read_units(dwarf *d)
{
    for (cursor units = d->info; has_more(&units); d->in->object++) {
        d->start = (uint32_t)(units.at - d->info.at);
        d->rest = take_part(&units, take(&units, 4));
        if (take(&d->rest, 2) != 2)
            reading_fail(d->in, "it is not in version 2 of DWARF");
        d->abbreviation_table = take(&d->rest, 4);
        d->address_size = take(&d->rest, 1);
        read_abbreviations(d);
        /* Some versions end the unit's own list of children at once, and go on with them. */
        while (has_more(&d->rest))
            read_children(d, &(context){0});
    }
}

/* ---- The ELF file ---- */

#define FIELD(record, type, member)                                                                \
    peek(record, offsetof(type, member), sizeof(((type *)NULL)->member))

static cursor section_header(cursor elf, uint32_t index)
{
    return part_from(elf, FIELD(elf, Elf32_Ehdr, e_shoff) +
                              (size_t)index * FIELD(elf, Elf32_Ehdr, e_shentsize));
}

static cursor section_contents(cursor elf, cursor header)
{
    return part_at(elf, FIELD(header, Elf32_Shdr, sh_offset), FIELD(header, Elf32_Shdr, sh_size));
}

static cursor find_section(cursor elf, const char *name)
{
    const cursor names =
        section_contents(elf, section_header(elf, FIELD(elf, Elf32_Ehdr, e_shstrndx)));
    for (uint32_t i = 0; i < FIELD(elf, Elf32_Ehdr, e_shnum); i++) {
        const cursor header = section_header(elf, i);
        if (starts_with(part_from(names, FIELD(header, Elf32_Shdr, sh_name)), name,
                        strlen(name) + 1))
            return section_contents(elf, header);
    }
    return part_at(elf, 0, 0);
}

bool dwarf_read(cursor file)
{
    const cursor trailer = last_part(file, TRAILER_SIZE);
    if (!starts_with(trailer, "TIS\0\0\0\0\0\0\0\0\0", 12))
        return false;
    const cursor elf = last_part(file, peek(trailer, 12, 4));
    if (!starts_with(elf, ELFMAG, SELFMAG))
        reading_fail(file.in, "its trailer does not lead to an ELF file");
    dwarf d = {.in = file.in,
               .info = find_section(elf, ".debug_info"),
               .abbreviation_section = find_section(elf, ".debug_abbrev"),
               .lines = find_section(elf, ".debug_line")};
    d.in->is_watcom = d.in->table->has_statics = true;
    read_units(&d);
    free(d.abbreviation_numbers.entries);
    free(d.abbreviations.items);
    free(d.forms.items);
    return true;
}

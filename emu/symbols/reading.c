#include "symbols/reading.h"

#include <string.h>

#include "base/text.h"
#include "symbols/names.h"
#include "symbols/readers.h"

/* Looking for a source on the host costs as much as reading this many fields. */
#define FILE_WORK 64U
/* How far back a copy in a register is matched with its argument. */
#define MAX_ARGUMENTS_SEARCHED 64U

void reading_fail(reading *in, const char *damage)
{
    in->damage = in->damage != NULL ? in->damage : damage;
}

bool reading_spend(reading *in, size_t work)
{
    if (work > in->work_left)
        reading_fail(in, "its records refer to each other without end");
    else
        in->work_left -= work;
    return reading_is_well(in);
}

/* ---- Bytes ---- */

cursor take_part(cursor *c, size_t size)
{
    if (size > c->size)
        reading_fail(c->in, "a record runs past its end");
    if (!reading_spend(c->in, 1))
        return (cursor){c->in, c->at, c->size = 0};
    const cursor part = {c->in, c->at, size};
    c->at += size;
    c->size -= size;
    return part;
}

cursor part_from(cursor whole, size_t offset)
{
    take_part(&whole, offset);
    return whole;
}

cursor part_at(cursor whole, size_t offset, size_t size)
{
    take_part(&whole, offset);
    return take_part(&whole, size);
}

cursor last_part(cursor whole, size_t size)
{
    return part_from(whole, size <= whole.size ? whole.size - size : whole.size);
}

bool starts_with(cursor c, const char *bytes, size_t size)
{
    return c.size >= size && memcmp(c.at, bytes, size) == 0;
}

uint32_t take_number_slowly(cursor *c, size_t size)
{
    const cursor part = take_part(c, size);
    uint32_t value = 0;
    for (size_t i = part.size < 4 ? part.size : 4; i-- > 0;)
        value = value << 8 | part.at[i];
    return value;
}

int32_t take_signed(cursor *c, size_t size)
{
    const uint32_t value = take(c, size);
    return size == 1 ? (int8_t)value : size == 2 ? (int16_t)value : (int32_t)value;
}

const char *take_name(cursor *c, size_t length)
{
    const cursor part = take_part(c, length);
    if (!reading_spend(c->in, part.size) || part.size == 0 || part.at[0] == '\0')
        return NULL;
    char *name = symbols_keep(c->in->table, (const char *)part.at, part.size);
    c->in->lacks_memory |= name == NULL;
    if (name != NULL)
        text_make_printable(name);
    return name;
}

const char *take_counted_name(cursor *c)
{
    return take_name(c, take(c, 1));
}

const char *take_ended_name(cursor *c)
{
    return take_name(c, strnlen((const char *)c->at, c->size) + 1);
}

const char *keep_name(reading *in, const char *text)
{
    return take_ended_name(&(cursor){in, (const uint8_t *)text, strlen(text) + 1});
}

/* ---- Types ---- */

symbol_type *new_type(reading *in, type_kind kind, uint32_t size, const symbol_type *target)
{
    symbol_type *type = symbols_allocate(in->table, sizeof *type);
    if (type == NULL || !ARRAY_PUSH(&in->table->types, type)) {
        in->lacks_memory = true;
        type = &in->spare_type;
    }
    if (in->table->types.count > SYMBOLS_MAX)
        reading_fail(in, "it has more than a million types");
    *type = (symbol_type){
        .kind = kind, .size = size, .target = target != NULL ? target : &type_unknown};
    return type;
}

symbol_type *numbered_type(reading *in, uint32_t space, uint32_t number)
{
    const uint64_t key = (uint64_t)space << 32 | number;
    const uint32_t known = number_map_get(&in->type_numbers, key);
    if (known != 0)
        return in->table->types.items[known - 1];
    symbol_type *type = new_type(in, TYPE_UNKNOWN, 0, NULL);
    in->lacks_memory = in->lacks_memory ||
                       !number_map_put(&in->type_numbers, key, (uint32_t)in->table->types.count);
    return type;
}

void add_member(reading *in, type_member member)
{
    member.offset = (int32_t)((uint32_t)member.offset + member.bit_offset / 8U);
    member.bit_offset %= 8;
    member.type = member.type != NULL ? member.type : &type_unknown;
    in->lacks_memory |= !ARRAY_PUSH(&in->members, member);
}

/* Some compilers list members last first. Those of a union or a function keep their order. */
static bool is_reversed(const symbol_type *type, const type_member *first, const type_member *last)
{
    return (type->kind == TYPE_STRUCT || type->kind == TYPE_ENUM) &&
           (first->offset > last->offset ||
            (first->offset == last->offset && first->bit_offset > last->bit_offset));
}

void finish_members_from(reading *in, symbol_type *type, size_t first)
{
    const size_t count = in->members.count - first;
    const type_member *given = count > 0 ? in->members.items + first : NULL;
    type_member *members = count > 0 ? symbols_allocate(in->table, count * sizeof *members) : NULL;
    in->lacks_memory |= count > 0 && members == NULL;
    const bool reverses = members != NULL && is_reversed(type, given, &given[count - 1]);
    for (size_t i = 0; members != NULL && i < count; i++)
        members[i] = given[reverses ? count - 1 - i : i];
    type->members = members;
    type->member_count = members != NULL ? (uint32_t)count : 0;
    in->members.count = first;
}

void tell_union_by_offsets(symbol_type *type)
{
    bool is_union = type->kind == TYPE_STRUCT && type->member_count > 1;
    for (uint32_t i = 0; is_union && i < type->member_count; i++) {
        const type_member *member = &type->members[i];
        is_union = member->offset == 0 && member->bit_offset == 0 && member->name != NULL;
    }
    type->kind = is_union ? TYPE_UNION : type->kind;
}

/* ---- Records ---- */

static symbol_entry *add_symbol(reading *in, symbol_entry symbol)
{
    symbol_table *table = in->table;
    if (table->symbols.count == SYMBOLS_MAX)
        reading_fail(in, "it has more than a million symbols");
    symbol.position = symbols_position(table, symbol.address);
    symbol.object = in->object;
    in->spare_symbol = symbol;
    if (symbol.link_name == NULL || !reading_is_well(in))
        return &in->spare_symbol;
    in->lacks_memory = !ARRAY_PUSH(&table->symbols, symbol);
    return in->lacks_memory ? &in->spare_symbol : &table->symbols.items[table->symbols.count - 1];
}

symbol_entry *add_public(reading *in, const char *link_name, emu16_far address)
{
    return add_symbol(in, (symbol_entry){.link_name = link_name,
                                         .address = address,
                                         .type = &type_unknown,
                                         .is_absolute = link_name != NULL &&
                                                        names_is_linker_constant(link_name)});
}

symbol_entry *add_defined(reading *in, const char *name, emu16_far address, const symbol_type *type,
                          bool is_code)
{
    return add_symbol(in, (symbol_entry){.name = name,
                                         .link_name = name,
                                         .address = address,
                                         .type = type,
                                         .convention = EMU16_CDECL,
                                         .is_code = is_code});
}

static bool has_argument_named(const symbol_table *table, const symbol_local *local)
{
    const size_t count = table->locals.count;
    for (size_t i = count; i-- > 0 && count - i <= MAX_ARGUMENTS_SEARCHED;) {
        const symbol_local *other = &table->locals.items[i];
        if (other->function == local->function && other->is_argument &&
            strcmp(other->name, local->name) == 0)
            return true;
    }
    return false;
}

void add_local(reading *in, symbol_local local)
{
    /* Open Watcom's own variables, such as ".return", start with a dot. */
    if (local.name == NULL || local.name[0] == '.' || !reading_is_well(in))
        return;
    if (local.place == PLACE_STATIC)
        add_defined(in, local.name, local.address, local.type, false)->is_static = true;
    if (local.place == PLACE_REGISTERS && !local.is_argument)
        local.is_argument = has_argument_named(in->table, &local);
    if (in->table->locals.count == SYMBOLS_MAX)
        reading_fail(in, "it has more than a million local variables");
    in->lacks_memory |= !ARRAY_PUSH(&in->table->locals, local);
}

void count_argument(symbol_local *local, uint32_t *left)
{
    /* `this` and what Open Watcom adds for itself are not among the type's parameters. */
    const bool is_this = local->name != NULL && strcmp(local->name, "this") == 0;
    local->is_argument = is_this || *left > 0;
    *left -= !is_this && local->is_argument && (local->name == NULL || local->name[0] != '.');
}

uint32_t add_file(reading *in, const char *name)
{
    name = name != NULL ? name : "?";
    char *source = reading_spend(in, strlen(name) + FILE_WORK)
                       ? map_source_of(in->table, in->path, name)
                       : NULL;
    if (source != NULL)
        text_make_printable(source);
    in->lacks_memory |=
        in->damage == NULL && (source == NULL || !ARRAY_PUSH(&in->table->files, source));
    return (uint32_t)in->table->files.count - 1;
}

void add_line(reading *in, uint32_t file, uint32_t number, emu16_far address)
{
    const symbol_line line = {address, symbols_position(in->table, address), number, file};
    if (number != 0 && file < in->table->files.count)
        in->lacks_memory |= !ARRAY_PUSH(&in->table->lines, line);
}

void add_code_range(reading *in, emu16_far address, uint32_t size)
{
    const uint32_t start = symbols_position(in->table, address);
    if (size == 0)
        return;
    in->code_start = in->code_end == 0 ? start : smaller(in->code_start, start);
    in->code_end = larger(in->code_end, start + size);
}

void mark_code_by_range(reading *in)
{
    for (size_t i = 0; i < in->table->symbols.count; i++) {
        symbol_entry *symbol = &in->table->symbols.items[i];
        if (symbol->name == NULL)
            symbol->is_code = symbol->position >= in->code_start && symbol->position < in->code_end;
    }
}

/* ---- Registers ---- */

const char *word_register(uint32_t number)
{
    static const char *const names[] = {"ax", "cx", "dx", "bx", "sp", "bp",
                                        "si", "di", "es", "cs", "ss", "ds"};
    return number < COUNT_OF(names) ? names[number] : NULL;
}

const char *byte_register(uint32_t number)
{
    static const char *const names[] = {"al", "cl", "dl", "bl", "ah", "ch", "dh", "bh"};
    return number < COUNT_OF(names) ? names[number] : NULL;
}

const char *watcom_register(uint32_t number)
{
    static const char *const names[] = {"al", "ah", "bl", "bh", "cl", "ch", "dl", "dh", "ax", "bx",
                                        "cx", "dx", "si", "di", "bp", "sp", "cs", "ss", "ds", "es"};
    return number < COUNT_OF(names) ? names[number] : NULL;
}

void add_register(symbol_local *local, const char *name)
{
    size_t count = 0;
    while (count < COUNT_OF(local->registers) && local->registers[count][0] != '\0')
        count++;
    const bool is_shown = name != NULL && count < COUNT_OF(local->registers) &&
                          (count == 0 || local->place == PLACE_REGISTERS);
    if (count < COUNT_OF(local->registers))
        memcpy(local->registers[count], name != NULL ? name : "??", sizeof local->registers[0]);
    local->place = is_shown ? PLACE_REGISTERS : PLACE_UNKNOWN;
}

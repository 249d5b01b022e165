/*
 * What the readers of debug information share. A failure sticks: after it, reads give zeros and
 * additions do nothing, so a reader only has to let its loops end, and never checks a result.
 */
#ifndef EMU16_SYMBOL_READING_H
#define EMU16_SYMBOL_READING_H

#include "base/number_map.h"
#include "symbols/table.h"

typedef struct reading {
    symbol_table *table;
    const char *path;
    const char *damage; /* the first thing found wrong, or NULL */
    bool lacks_memory;
    bool is_watcom; /* whose functions' names end in an underscore */
    /* Records may share their parts, so a small file could otherwise ask for any amount of work. */
    size_t work_left;
    uint32_t object;               /* counts the object files */
    uint32_t code_start, code_end; /* positions; tells functions from variables among the publics */
    number_map type_numbers;
    ARRAY(type_member) members; /* of the type being read */
    /* These stand in for what could not be added. */
    symbol_type spare_type;
    symbol_entry spare_symbol;
} reading;

/* The bytes that are left of some part of the file. */
typedef struct cursor {
    reading *in;
    const uint8_t *at;
    size_t size;
} cursor;

/* Gives false if the file is not in the reader's format. */
typedef bool debug_reader(cursor file);
debug_reader dwarf_read, watcom_read, codeview_read, borland_read, mapsym_read;

void reading_fail(reading *in, const char *damage);

static inline bool reading_is_well(const reading *in)
{
    return in->damage == NULL && !in->lacks_memory;
}

/* Counts that much work, and gives whether all is still well. */
bool reading_spend(reading *in, size_t work);

/* ---- Bytes ---- */

static inline bool has_more(const cursor *c)
{
    return c->size > 0 && reading_is_well(c->in);
}

/* Moves past the next `size` bytes and gives a cursor over them. */
cursor take_part(cursor *c, size_t size);
/* These leave `whole` as it is. A part that lies outside it is a failure. */
cursor part_from(cursor whole, size_t offset);
cursor part_at(cursor whole, size_t offset, size_t size);
/* The last `size` bytes, or none if there are fewer. That is no failure. */
cursor last_part(cursor whole, size_t size);
bool starts_with(cursor c, const char *bytes, size_t size);

/* A little-endian number. Only its low four bytes count. */
uint32_t take_number_slowly(cursor *c, size_t size);

static inline uint32_t take(cursor *c, size_t size)
{
    /* Most of DWARF is read a byte at a time. */
    if (size != 1 || c->in->work_left == 0 || !has_more(c))
        return take_number_slowly(c, size);
    c->in->work_left--;
    c->size--;
    return *c->at++;
}

int32_t take_signed(cursor *c, size_t size);

/* Like take, from `offset`, and without moving on. */
static inline uint32_t peek(cursor c, size_t offset, size_t size)
{
    c = part_from(c, offset);
    return take(&c, size);
}

/* Each gives a printable copy that lasts as long as the table, or NULL for an empty name. */
const char *take_name(cursor *c, size_t length);
const char *take_counted_name(cursor *c);
const char *take_ended_name(cursor *c);
const char *keep_name(reading *in, const char *text);

/* ---- Types ---- */

symbol_type *new_type(reading *in, type_kind kind, uint32_t size, const symbol_type *target);

/*
 * The type that the file gives this number. It is unknown until its record fills it, which may be
 * later. A reader that has several series of numbers gives each its own `space`.
 */
symbol_type *numbered_type(reading *in, uint32_t space, uint32_t number);

/* Collects members until finish_members hands them to a type. Bit offsets may exceed 7. */
void add_member(reading *in, type_member member);
void finish_members_from(reading *in, symbol_type *type, size_t first);

static inline void finish_members(reading *in, symbol_type *type)
{
    finish_members_from(in, type, 0);
}

/* For formats that have no unions: a structure is one if its members all start together. */
void tell_union_by_offsets(symbol_type *type);

/* ---- Records ---- */

/* A name as the linker saw it. Gives the entry, which is good until the next is added. */
symbol_entry *add_public(reading *in, const char *link_name, emu16_far address);

/* A name as the compiler saw it. The caller sets what else it knows of a function. */
symbol_entry *add_defined(reading *in, const char *name, emu16_far address, const symbol_type *type,
                          bool is_code);

/* A static one also becomes a symbol. */
void add_local(reading *in, symbol_local local);

/* For formats that list a function's arguments first. `*left` starts as its type's parameters. */
void count_argument(symbol_local *local, uint32_t *left);

/* An object file's name stands for its source's. */
uint32_t add_file(reading *in, const char *name);
void add_line(reading *in, uint32_t file, uint32_t number, emu16_far address);

/* Widens `code_start` and `code_end` to take in these bytes. */
void add_code_range(reading *in, emu16_far address, uint32_t size);

/* For formats that do not say which publics are code: those that the code's ranges enclose. */
void mark_code_by_range(reading *in);

/* Makes `local` live in one more register, the low ones first. NULL is one that we do not show. */
void add_register(symbol_local *local, const char *name);

/* The name of a register by Open Watcom's own numbering, and by the processor's; or NULL. */
const char *watcom_register(uint32_t number);
const char *word_register(uint32_t number);
const char *byte_register(uint32_t number);

#endif

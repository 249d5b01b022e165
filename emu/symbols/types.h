/* The types of a program's variables and functions, in no compiler's own terms. */
#ifndef EMU16_SYMBOL_TYPES_H
#define EMU16_SYMBOL_TYPES_H

#include "emu16/base.h"

typedef enum type_kind {
    TYPE_UNKNOWN, /* it may still have a name and a size */
    TYPE_VOID,
    TYPE_SIGNED,
    TYPE_UNSIGNED,
    TYPE_CHARACTER,
    TYPE_BOOLEAN,
    TYPE_FLOAT,     /* of 4, 8 or 10 bytes; 6 is Turbo Pascal's Real */
    TYPE_ENUM,      /* the members are its constants */
    TYPE_POINTER,   /* near if its size is 2, far if 4 */
    TYPE_REFERENCE, /* a pointer that the language follows by itself: C++'s & and Pascal's var */
    TYPE_ARRAY,
    TYPE_STRING, /* Pascal's: a byte of length, then the characters */
    TYPE_SET,    /* Pascal's: a bit for each value of the target */
    TYPE_STRUCT, /* also a class or a record, whose variants overlap */
    TYPE_UNION,
    TYPE_FUNCTION, /* the target is the result, and the members are the parameters */
    TYPE_ALIAS     /* a typedef; or const or volatile, which have no name */
} type_kind;

typedef struct symbol_type symbol_type;

typedef struct type_member {
    const char *name; /* NULL for a base class or an anonymous union, and for some parameters */
    const symbol_type *type;
    int32_t offset;                /* in bytes; or an enum constant's value */
    uint8_t bit_offset, bit_count; /* a bit-field starts at bit 0 to 7 of the byte at `offset` */
} type_member;

/*
 * No pointer to a type is ever NULL. Following arrays, aliases and the members of structures ends
 * within TYPE_MAX_DEPTH steps, whatever the file says. Following pointers may never end.
 */
struct symbol_type {
    const char *name; /* NULL if it has none. A structure's has no "struct". */
    type_kind kind;
    uint32_t size;
    const symbol_type *target; /* what it points to, holds, returns or stands for */
    uint32_t count;            /* of an array's elements; 0 if unknown */
    int32_t first_index;       /* of an array */
    const type_member *members;
    uint32_t member_count;
    bool is_variadic;
    uint8_t depth; /* of the parts within it; 0 until types_complete */
};

#define TYPE_MAX_DEPTH 64

extern const symbol_type type_unknown;

/* The type behind any aliases. */
const symbol_type *type_resolve(const symbol_type *type);

typedef struct type_label {
    char text[160];
} type_label;

/* As C would spell it, such as "struct node far *" or "int (*)(char, int)". */
type_label type_name(const symbol_type *type);

/*
 * The innermost member or element that holds byte `offset` of an object. Appends the way there,
 * such as ".cells[2].name", to the text in `path`, and leaves the offset within it in `*offset`. It
 * stops at a union, since any of the members might be the one meant.
 */
const symbol_type *type_part_at(const symbol_type *type, uint32_t *offset, type_label *path);

/* For readers: works out the sizes and counts that were left 0, and cuts any cycle. */
void types_complete(symbol_type *const *types, size_t count);

#endif

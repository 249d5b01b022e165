/* Values with types: what expressions give, and how they are read, written and shown. */
#ifndef EMU16_VALUE_H
#define EMU16_VALUE_H

#include "base/bytes.h"
#include "debug/command.h"

typedef enum value_home {
    HOME_NONE, /* it was worked out */
    HOME_MEMORY,
    HOME_REGISTERS,
    HOME_LOST /* `loss` says why it cannot be had */
} value_home;

typedef struct value {
    const symbol_type *type;
    value_home home;
    emu16_far address;
    uint64_t bits; /* if it is not in memory: its bytes, the lowest first */
    uint8_t bit_offset, bit_count;
    uint8_t register_count, registers[4]; /* indexes, the low one first */
    const char *loss;
} value;

/*
 * The types of what the program has none for. A plain number is a constant or a register, and is
 * shown in hexadecimal too. An address is a far pointer that counts in bytes. A variable that is
 * known only by name has type_unknown, and reads as a word.
 */
extern const symbol_type type_plain_int, type_plain_word, type_plain_long, type_plain_double_word,
    type_plain_huge, type_address, type_real;

/* ---- value.c. Those that take a request refuse what they cannot do. ---- */

static inline const symbol_type *type_of(value v)
{
    return type_resolve(v.type);
}

static inline bool is_boolean(value v)
{
    return type_of(v)->kind == TYPE_BOOLEAN;
}

static inline bool is_pointer(value v)
{
    return type_of(v)->kind == TYPE_POINTER;
}

bool type_is_plain(const symbol_type *type);
bool type_is_integer(const symbol_type *type);
bool type_is_signed(const symbol_type *type);
/* A copy that lasts as long as the request. */
const symbol_type *type_keep(request *r, symbol_type type);
const symbol_type *type_pointer_to(request *r, const symbol_type *target, uint32_t size);

/* A plain number, of the first type that holds it. */
value value_of_number(int64_t number, bool is_long);
value value_of_truth(const request *r, bool is_true); /* an int, or in Pascal a boolean */
value value_of_real(double number);
value value_of_address(emu16_far address);
value value_at(const symbol_type *type, emu16_far address);

/* The part of `whole` that is `offset` bytes into it. */
value value_part(const request *r, value whole, const symbol_type *type, int64_t offset);
value value_of_member(const request *r, value whole, const type_member *member);

/* These two leave the request alone. False if the value is lost or out of reach. */
bool value_fetch_integer(const request *r, value v, int64_t *number);
bool value_fetch_real(const request *r, value v, long double *number);
/* Where a pointer of that type leads if it holds `bits`. A null pointer gives 0. */
emu16_far value_widen(request *r, const symbol_type *pointer, uint32_t bits);

int64_t value_integer(request *r, value v);
double value_real(request *r, value v);
bool value_is_true(request *r, value v);
/* As C has it: an array or a function becomes a pointer. */
value value_decay(request *r, value v);
/* What a pointer holds, as a far one. A number is an offset in DS, unless it has 32 bits. */
emu16_far value_pointer(request *r, value v);
value value_address_of(request *r, value v);
value value_target(request *r, value pointer);
/* What a reference stands for. Any other value comes back as it is. */
value value_referent(request *r, value v);
value value_convert(request *r, value v, const symbol_type *type);
void value_assign(request *r, value target, value v);

/* ---- operators.c ---- */

typedef enum operator_kind {
    OPERATOR_OR_ELSE,
    OPERATOR_AND_THEN,
    OPERATOR_OR,
    OPERATOR_XOR,
    OPERATOR_AND,
    OPERATOR_EQUAL,
    OPERATOR_UNEQUAL,
    OPERATOR_LESS,
    OPERATOR_GREATER,
    OPERATOR_AT_MOST,
    OPERATOR_AT_LEAST,
    OPERATOR_SHIFT_LEFT,
    OPERATOR_SHIFT_RIGHT,
    OPERATOR_REPEAT, /* gdb's @ */
    OPERATOR_ADD,
    OPERATOR_SUBTRACT,
    OPERATOR_MULTIPLY,
    OPERATOR_DIVIDE,
    OPERATOR_REMAINDER
} operator_kind;

value operator_apply(request *r, operator_kind kind, value left, value right);
value operator_index(request *r, value array, value index);
/* A member of a structure, or of the one that `whole` points to. */
value operator_member(request *r, value whole, const char *name);
/* Looks in base classes and anonymous unions too. False if there is none. */
bool operator_find_member(const request *r, value whole, const char *name, value *found);

/* ---- scope.c ---- */

/* Of those that one place in the code can see. */
#define MAX_VARIABLES 256U

/* The frame that the user has chosen, which is where names are looked up. */
const call_frame *scope_frame(request *r);
void scope_note_language(request *r);
value scope_variable(emu16 *m, const call_frame *frame, const variable *v);
/* A local, a member of `this`, a global, a function or an enum's constant. */
bool scope_find(request *r, const char *name, value *found);
/* By its own name; or if `tag` is not TYPE_UNKNOWN, as a struct, union or enum. NULL if none. */
const symbol_type *scope_find_type(request *r, type_kind tag, const char *name);

/* ---- expression.c ---- */

/* Reads as much of the line as makes an expression. */
value parse_expression(request *r);
/* The same, but a number that is added to a variable counts bytes from where the variable is. */
value parse_object(request *r);

/* ---- places.c ---- */

/* As parse_object, or FILE:LINE. */
value parse_place_value(request *r);
/* Where an object is, or where any other value points. */
emu16_far place_of_value(request *r, value v);

/* ---- show_value.c ---- */

typedef enum value_detail {
    DETAIL_BRIEF, /* "..." for a structure or an array, as in a backtrace */
    DETAIL_WHOLE,
    DETAIL_TYPED /* and a pointer's type */
} value_detail;

/* Never fails, and shows a bounded amount. `format` is 0, or one of x, d, u and c. */
void show_value(request *r, value v, value_detail detail, char format);

#endif

/* Reads and evaluates an expression: C's, with seg:off, registers, and Pascal's spellings too. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "debug/value.h"
#include "machine/convention.h"

#define MAX_NESTING 100

typedef struct name {
    char text[256];
} name;

static value parse_level(request *r, int level);
static value parse_unary(request *r);

static value nothing(void)
{
    return value_of_number(0, false);
}

static void expect(request *r, const char *token)
{
    if (!accept_token(r, token))
        refuse(r, "\"%s\" is missing %s%s", token, *r->rest != '\0' ? "before " : "at the end",
               r->rest);
}

/* The length of a name, with any C++ class before it and any MODULE! before that. */
static size_t name_length(const char *text)
{
    size_t length = 0;
    for (;;) {
        const char *at = text + length;
        if (is_name_character(at[0]) || (at[0] == '!' && length > 0 && is_name_character(at[1])))
            length++;
        else if (at[0] == ':' && at[1] == ':')
            length += 2 + (at[2] == '~');
        else
            return length;
    }
}

static name copy_name(const char *text, size_t length)
{
    name copy;
    (void)snprintf(copy.text, sizeof copy.text, "%.*s", (int)length, text);
    return copy;
}

static name take_name(request *r)
{
    const size_t length = name_length(skip_spaces(r));
    if (length == 0)
        refuse(r, "a name is missing");
    r->rest += length;
    return copy_name(r->rest - length, length);
}

/* ---- Types, for casts and sizeof ---- */

static const symbol_type *parse_built_in_type(request *r)
{
    static const struct {
        const char *word;
        type_kind kind;
        uint32_t size;
    } words[] = {{"unsigned", TYPE_UNSIGNED, 0}, {"signed", TYPE_SIGNED, 0},
                 {"char", TYPE_CHARACTER, 1},    {"short", TYPE_UNKNOWN, 2},
                 {"long long", TYPE_UNKNOWN, 8}, {"long double", TYPE_FLOAT, 10},
                 {"long", TYPE_UNKNOWN, 4},      {"int", TYPE_UNKNOWN, 0},
                 {"float", TYPE_FLOAT, 4},       {"double", TYPE_FLOAT, 8},
                 {"void", TYPE_VOID, 0}};
    symbol_type made = {.target = &type_unknown};
    bool is_found = false;
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (!accept_token(r, words[i].word))
            continue;
        is_found = true;
        made.kind = made.kind != TYPE_UNKNOWN ? made.kind : words[i].kind;
        made.size = larger(made.size, words[i].size);
    }
    made.kind = made.kind != TYPE_UNKNOWN ? made.kind : TYPE_SIGNED;
    made.size = made.size != 0 || made.kind == TYPE_VOID ? made.size : 2;
    return is_found ? type_keep(r, made) : NULL;
}

static const symbol_type *parse_named_type(request *r)
{
    const type_kind tag = accept_token(r, "struct") || accept_token(r, "class") ? TYPE_STRUCT
                          : accept_token(r, "union")                            ? TYPE_UNION
                          : accept_token(r, "enum")                             ? TYPE_ENUM
                                                                                : TYPE_UNKNOWN;
    const size_t length = name_length(skip_spaces(r));
    const name wanted = copy_name(r->rest, length);
    value hider;
    const symbol_type *type = tag != TYPE_UNKNOWN || !scope_find(r, wanted.text, &hider)
                                  ? scope_find_type(r, tag, wanted.text)
                                  : NULL;
    if (type == NULL && tag != TYPE_UNKNOWN)
        refuse(r, "no type is named %s", wanted.text);
    r->rest += type != NULL ? length : 0;
    return type;
}

/* Such as "unsigned long" or "struct node far *". NULL if something else comes next. */
static const symbol_type *parse_type(request *r)
{
    (void)accept_token(r, "const");
    const symbol_type *type = parse_built_in_type(r);
    type = type != NULL ? type : parse_named_type(r);
    while (type != NULL) {
        const bool is_near = accept_token(r, "near");
        const bool is_far = accept_token(r, "far") || accept_token(r, "huge") ||
                            (!is_near && convention_has_far_data(emu16_model_of(r->machine)));
        if (!accept_token(r, "*"))
            break;
        type = type_pointer_to(r, type, is_far ? 4 : 2);
    }
    return type;
}

/* A type in parentheses. NULL, with nothing read, if something else comes next. */
static const symbol_type *parse_cast(request *r)
{
    char *start = r->rest;
    const symbol_type *type = accept_token(r, "(") ? parse_type(r) : NULL;
    if (type != NULL)
        expect(r, ")");
    else
        r->rest = start;
    return type;
}

/* ---- Constants and names ---- */

static bool find_register(const request *r, const char *text, size_t length, value *found)
{
    emu16_registers registers = emu16_get_registers(r->machine);
    const int index = register_named(text, length);
    if (index >= 0)
        *found = (value){&type_plain_word, HOME_REGISTERS,
                         .bits = *register_at(&registers, (size_t)index), .register_count = 1,
                         .registers = {(uint8_t)index}};
    return index >= 0;
}

/* One half of seg:off: a register, or hexadecimal digits. Gives its end, or NULL. */
static char *read_half(const request *r, char *text, uint16_t *half)
{
    size_t length = 0;
    while (is_name_character(text[length]))
        length++;
    value found = nothing();
    const bool is_read = find_register(r, text, length, &found) ||
                         (read_digits(text, length, 16, &found.bits) && found.bits <= UINT16_MAX);
    *half = (uint16_t)found.bits;
    return is_read ? text + length : NULL;
}

static bool parse_far_constant(request *r, value *found)
{
    uint16_t segment;
    uint16_t offset;
    char *colon = read_half(r, r->rest, &segment);
    char *end = colon != NULL && *colon == ':' ? read_half(r, colon + 1, &offset) : NULL;
    if (end == NULL)
        return false;
    r->rest = end;
    *found = value_of_address(emu16_make_far(segment, offset));
    return true;
}

static value parse_number(request *r)
{
    char *end;
    const double real = strtod(r->rest, &end);
    const size_t length = name_length(r->rest);
    const size_t digits = strspn(r->rest, "0123456789");
    if (end > r->rest + digits && strchr(".eE", r->rest[digits]) != NULL) {
        r->rest = end;
        return value_of_real(real);
    }
    size_t bare = length;
    while (strchr("lLuU", r->rest[bare - 1]) != NULL)
        bare--;
    uint64_t number = 0;
    const bool is_octal = !r->is_case_blind && r->rest[0] == '0' && digits == bare;
    if (!read_digits(r->rest, bare, is_octal ? 8 : 10, &number) || number > INT64_MAX ||
        r->rest[length] == ':')
        refuse(r, "\"%.*s\" is not a number, a register or seg:off", (int)strcspn(r->rest, " \t"),
               r->rest);
    const bool is_long = strcspn(r->rest, "lL") < length;
    r->rest += length;
    return value_of_number((int64_t)number, is_long);
}

static value parse_name(request *r)
{
    const size_t length = name_length(r->rest);
    /* A name may have a dot in it, as Pascal's methods and PROGRAM.EXE!main do. */
    const size_t dotted =
        r->rest[length] == '.' ? length + 1 + name_length(r->rest + length + 1) : length;
    const name plain = copy_name(r->rest, length);
    value found = nothing();
    emu16_symbol unused;
    if (strcmp(plain.text, "$pc") == 0) {
        found = value_of_address(debugger_here(r->debugger));
    } else if (scope_find(r, plain.text, &found) || find_register(r, r->rest, length, &found)) {
        found = value_referent(r, found);
    } else if (scope_find(r, copy_name(r->rest, dotted).text, &found)) {
        r->rest += dotted - length;
    } else if (strcasecmp(plain.text, "true") == 0 || strcasecmp(plain.text, "false") == 0) {
        found = value_of_truth(r, strcasecmp(plain.text, "true") == 0);
    } else if (plain.text[0] == '$') {
        refuse(r, "\"%s\" is not a number, a register or seg:off", plain.text);
    } else if (strcmp(plain.text, "NULL") != 0 && strcasecmp(plain.text, "nil") != 0) {
        succeeds(r, emu16_find_symbol(r->machine, plain.text, &unused));
    }
    r->rest += length;
    return found;
}

/* A character; or as in gdb, a name that would not parse without its quotes. */
static value parse_quoted(request *r)
{
    static const char escapes[] = "ntr\\'0";
    const char *text = r->rest + 1;
    const size_t length = text[0] == '\0'                      ? 0
                          : text[0] == '\\' && text[1] != '\0' ? 2
                                                               : 1 + strcspn(text + 1, "'");
    value found = value_of_number((uint8_t)text[0], false);
    const char *escape = length == 2 && text[0] == '\\' ? strchr(escapes, text[1]) : NULL;
    r->rest += 1 + length;
    expect(r, "'");
    if (escape != NULL)
        found.bits = (uint8_t) "\n\t\r\\'"[escape - escapes];
    else if (length > 1 && !scope_find(r, copy_name(text, length).text, &found))
        refuse(r, "no symbol is named %s", copy_name(text, length).text);
    return found;
}

/* Linkers' names and C++'s operators can hold any character, so the whole word is tried first. */
static bool parse_odd_name(request *r, value *found)
{
    const size_t length = strcspn(r->rest, " \t\r\n");
    const name whole = copy_name(r->rest, length);
    if (length <= name_length(r->rest) || !machine_has_symbol(r->machine, whole.text, NULL) ||
        !scope_find(r, whole.text, found))
        return false;
    r->rest += length;
    return true;
}

static value parse_primary(request *r)
{
    value found = nothing();
    const char first = *skip_spaces(r);
    if (accept_token(r, "(")) {
        found = parse_expression(r);
        expect(r, ")");
    } else if (parse_far_constant(r, &found)) {
        return found;
    } else if (isdigit((unsigned char)first)) {
        found = parse_number(r);
    } else if (first == '\'') {
        found = parse_quoted(r);
    } else if (is_name_character(first)) {
        found = parse_name(r);
    } else if (first == '\0') {
        refuse(r, "a value is missing; try \"help\"");
    } else {
        refuse(r, "a value is missing before %s", r->rest);
    }
    return found;
}

/* ---- Operators ---- */

static value parse_postfix(request *r)
{
    value v = parse_primary(r);
    while (r->status == EMU16_OK) {
        if (accept_token(r, "[")) {
            do
                v = operator_index(r, v, parse_expression(r));
            while (accept_token(r, ","));
            expect(r, "]");
        } else if (accept_token(r, "->") || accept_token(r, ".")) {
            v = value_referent(r, operator_member(r, v, take_name(r).text));
        } else if (is_pointer(v) && accept_token(r, "^")) {
            v = value_target(r, v);
        } else {
            break;
        }
    }
    return v;
}

static value parse_size(request *r)
{
    const bool was_only_parsing = r->is_only_parsing;
    r->is_only_parsing = true;
    const symbol_type *type = parse_cast(r);
    type = type != NULL ? type : parse_unary(r).type;
    r->is_only_parsing = was_only_parsing;
    if (type->size == 0)
        refuse(r, "the size of that is not known");
    return value_of_number(type->size, false);
}

/* A word that only Pascal has, in any case. */
static bool accept_pascal_word(request *r, const char *word)
{
    const size_t length = strlen(word);
    const bool is_next = r->is_case_blind && r->status == EMU16_OK &&
                         strncasecmp(skip_spaces(r), word, length) == 0 &&
                         !is_name_character(r->rest[length]);
    r->rest += is_next ? length : 0;
    return is_next;
}

static value complement(request *r, value v)
{
    return operator_apply(r, OPERATOR_XOR, value_of_number(-1, false), v);
}

static value parse_not(request *r)
{
    const value v = parse_unary(r);
    return is_boolean(v) ? value_of_truth(r, !value_is_true(r, v)) : complement(r, v);
}

static value parse_prefixed(request *r)
{
    value found;
    skip_spaces(r);
    if (parse_odd_name(r, &found))
        return found;
    if (accept_token(r, "*"))
        return value_target(r, parse_unary(r));
    if (accept_token(r, "&") || accept_token(r, "@"))
        return value_address_of(r, parse_unary(r));
    if (accept_token(r, "-"))
        return operator_apply(r, OPERATOR_SUBTRACT, nothing(), parse_unary(r));
    if (accept_token(r, "~"))
        return complement(r, parse_unary(r));
    if (accept_token(r, "!"))
        return value_of_truth(r, !value_is_true(r, parse_unary(r)));
    if (accept_pascal_word(r, "not"))
        return parse_not(r);
    if (accept_token(r, "sizeof"))
        return parse_size(r);
    const symbol_type *cast = parse_cast(r);
    return cast != NULL ? value_convert(r, parse_unary(r), cast) : parse_postfix(r);
}

static value parse_unary(request *r)
{
    if (r->nesting == MAX_NESTING)
        refuse(r, "the expression is nested too deeply");
    if (r->status != EMU16_OK)
        return nothing();
    if (r->nesting++ == 0)
        scope_note_language(r);
    const value v = parse_prefixed(r);
    r->nesting--;
    return r->status == EMU16_OK ? v : nothing();
}

typedef struct binary_operator {
    const char *token;
    operator_kind kind;
    int level; /* the higher binds the tighter */
} binary_operator;

/* A token comes before any that it starts with. */
static const binary_operator operators[] = {
    {"||", OPERATOR_OR_ELSE, 1},     {"or", OPERATOR_OR_ELSE, 1},  {"&&", OPERATOR_AND_THEN, 2},
    {"and", OPERATOR_AND_THEN, 2},   {"|", OPERATOR_OR, 3},        {"^", OPERATOR_XOR, 4},
    {"&", OPERATOR_AND, 5},          {"==", OPERATOR_EQUAL, 6},    {"=", OPERATOR_EQUAL, 6},
    {"!=", OPERATOR_UNEQUAL, 6},     {"<>", OPERATOR_UNEQUAL, 6},  {"<<", OPERATOR_SHIFT_LEFT, 8},
    {">>", OPERATOR_SHIFT_RIGHT, 8}, {"<=", OPERATOR_AT_MOST, 7},  {">=", OPERATOR_AT_LEAST, 7},
    {"<", OPERATOR_LESS, 7},         {">", OPERATOR_GREATER, 7},   {"@", OPERATOR_REPEAT, 9},
    {"+", OPERATOR_ADD, 10},         {"-", OPERATOR_SUBTRACT, 10}, {"*", OPERATOR_MULTIPLY, 11},
    {"/", OPERATOR_DIVIDE, 11},      {"%", OPERATOR_REMAINDER, 11}};

/* Pascal's words bind as its + and * do. */
static const binary_operator pascal_operators[] = {
    {"or", OPERATOR_OR, 10},          {"xor", OPERATOR_XOR, 10},
    {"and", OPERATOR_AND, 11},        {"div", OPERATOR_DIVIDE, 11},
    {"mod", OPERATOR_REMAINDER, 11},  {"shl", OPERATOR_SHIFT_LEFT, 11},
    {"shr", OPERATOR_SHIFT_RIGHT, 11}};

static const binary_operator *accept_operator(request *r)
{
    for (size_t i = 0; i < COUNT_OF(pascal_operators); i++) {
        if (accept_pascal_word(r, pascal_operators[i].token))
            return &pascal_operators[i];
    }
    for (size_t i = 0; i < COUNT_OF(operators); i++) {
        if (accept_token(r, operators[i].token))
            return &operators[i];
    }
    return NULL;
}

/* NULL, with nothing read, unless an operator of at least that level comes next. */
static const binary_operator *take_operator(request *r, int level)
{
    char *start = r->rest;
    const binary_operator *o = accept_operator(r);
    /* One equals sign compares in a condition and in Pascal, but it ends the target of "set". */
    if (o != NULL && o->level >= level &&
        (r->is_condition || (r->is_case_blind && !r->is_target) || strcmp(o->token, "=") != 0))
        return o;
    r->rest = start;
    return NULL;
}

/* The right side of && or || is not evaluated if the left side settles it. */
static value parse_logical(request *r, const binary_operator *o, value left)
{
    const bool was_only_parsing = r->is_only_parsing;
    const bool first = value_is_true(r, left);
    const bool is_settled = first == (o->kind == OPERATOR_OR_ELSE || o->kind == OPERATOR_OR);
    r->is_only_parsing |= is_settled;
    const bool second = value_is_true(r, parse_level(r, o->level + 1));
    r->is_only_parsing = was_only_parsing;
    return value_of_truth(r, is_settled ? first : second);
}

/* Pascal's "and" and "or" are logical for booleans, and work bit by bit on integers. */
static bool is_logical(const request *r, const binary_operator *o, value left)
{
    return o->kind <= OPERATOR_AND_THEN || (r->is_case_blind && is_boolean(left) &&
                                            (o->kind == OPERATOR_OR || o->kind == OPERATOR_AND));
}

static value parse_operators(request *r, value left, int level)
{
    for (const binary_operator *o; (o = take_operator(r, level)) != NULL;)
        left = is_logical(r, o, left)
                   ? parse_logical(r, o, left)
                   : operator_apply(r, o->kind, left, parse_level(r, o->level + 1));
    return r->status == EMU16_OK ? left : nothing();
}

static value parse_level(request *r, int level)
{
    return parse_operators(r, parse_unary(r), level);
}

value parse_expression(request *r)
{
    return parse_level(r, 0);
}

value parse_object(request *r)
{
    value v = parse_unary(r);
    const char next = *skip_spaces(r);
    if (v.home == HOME_MEMORY && (next == '+' || next == '-'))
        v = value_of_address(v.address);
    return parse_operators(r, v, 0);
}

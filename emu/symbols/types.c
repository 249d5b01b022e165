#include "symbols/types.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"

#define IN_PROGRESS UINT8_MAX /* as a depth, so that a cycle counts as too deep */
/* Of the pointers, arrays and functions in one name. */
#define MAX_DERIVATIONS 24

const symbol_type type_unknown = {.target = &type_unknown, .depth = 1};

const symbol_type *type_resolve(const symbol_type *type)
{
    while (type->kind == TYPE_ALIAS)
        type = type->target;
    return type;
}

/* ---- Names ---- */

__attribute__((format(printf, 2, 3))) static void append(type_label *to, const char *format, ...)
{
    const size_t length = strlen(to->text);
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(to->text + length, sizeof to->text - length, format, arguments);
    va_end(arguments);
    text_make_printable(to->text); /* a long name may be cut inside a character */
}

static void append_base(type_label *to, const symbol_type *type)
{
    static const char *const integers[] = {
        [1] = "char", [2] = "int", [4] = "long", [8] = "long long"};
    static const char *const floats[] = {
        [4] = "float", [6] = "Real", [8] = "double", [10] = "long double"};
    static const char *const others[TYPE_ALIAS + 1] = {
        [TYPE_VOID] = "void",     [TYPE_CHARACTER] = "char", [TYPE_BOOLEAN] = "bool",
        [TYPE_STRING] = "string", [TYPE_SET] = "set",        [TYPE_ENUM] = "enum",
        [TYPE_STRUCT] = "struct", [TYPE_UNION] = "union"};
    const type_kind kind = type->kind;
    const char *name = others[kind];
    if (kind == TYPE_ENUM || kind == TYPE_STRUCT || kind == TYPE_UNION) {
        append(to, "%s %s", name, type->name != NULL ? type->name : "{...}");
        return;
    }
    if ((kind == TYPE_SIGNED || kind == TYPE_UNSIGNED) && type->size < COUNT_OF(integers))
        name = integers[type->size];
    else if (kind == TYPE_FLOAT && type->size < COUNT_OF(floats))
        name = floats[type->size];
    if (type->name != NULL || name == NULL)
        append(to, "%s", type->name != NULL ? type->name : "?");
    else
        append(to, "%s%s", kind == TYPE_UNSIGNED ? "unsigned " : "", name);
}

static type_label name_within(const symbol_type *type, int *steps_left);

static void append_parameters(type_label *to, const symbol_type *function, int *steps_left)
{
    append(to, "(");
    for (uint32_t i = 0; i < function->member_count && i < MAX_DERIVATIONS; i++)
        append(to, "%s%s", i > 0 ? ", " : "",
               name_within(function->members[i].type, steps_left).text);
    append(to, "%s)", !function->is_variadic ? "" : function->member_count > 0 ? ", ..." : "...");
}

static type_label name_within(const symbol_type *type, int *steps_left)
{
    type_label declarator = {""};
    bool is_after_pointer = false;
    for (; type->name == NULL && *steps_left > 0; type = type->target) {
        const type_label inner = declarator;
        if (type->kind == TYPE_POINTER || type->kind == TYPE_REFERENCE) {
            declarator.text[0] = '\0';
            append(&declarator, "%s%c%s", type->size > 2 ? "far " : "",
                   type->kind == TYPE_POINTER ? '*' : '&', inner.text);
            is_after_pointer = true;
        } else if (type->kind == TYPE_ARRAY || type->kind == TYPE_FUNCTION) {
            declarator.text[0] = '\0';
            append(&declarator, is_after_pointer ? "(%s)" : "%s", inner.text);
            is_after_pointer = false;
        } else if (type->kind != TYPE_ALIAS) {
            break;
        }
        --*steps_left;
        if (type->kind == TYPE_FUNCTION)
            append_parameters(&declarator, type, steps_left);
        else if (type->kind == TYPE_ARRAY && type->first_index != 0)
            append(&declarator, "[%d..%lld]", type->first_index,
                   (long long)type->first_index + type->count - 1);
        else if (type->kind == TYPE_ARRAY)
            append(&declarator, "[%.0u]", type->count); /* 0 prints as nothing */
    }
    type_label name = {""};
    append_base(&name, type);
    if (declarator.text[0] != '\0')
        append(&name, " %s", declarator.text);
    return name;
}

type_label type_name(const symbol_type *type)
{
    int steps_left = MAX_DERIVATIONS;
    return name_within(type, &steps_left);
}

/* ---- Parts ---- */

static uint32_t member_size(const type_member *member)
{
    return member->bit_count != 0 ? (member->bit_offset + member->bit_count + 7U) / 8
                                  : member->type->size;
}

static const type_member *member_at(const symbol_type *type, uint32_t offset)
{
    for (uint32_t i = 0; type->kind == TYPE_STRUCT && i < type->member_count; i++) {
        if (offset - (uint32_t)type->members[i].offset < member_size(&type->members[i]))
            return &type->members[i];
    }
    return NULL;
}

const symbol_type *type_part_at(const symbol_type *type, uint32_t *offset, type_label *path)
{
    for (;;) {
        const symbol_type *whole = type_resolve(type);
        const type_member *member = member_at(whole, *offset);
        if (member != NULL) {
            if (member->name != NULL)
                append(path, ".%s", member->name);
            *offset -= (uint32_t)member->offset;
            type = member->type;
        } else if (whole->kind == TYPE_ARRAY && whole->target->size != 0) {
            type = whole->target;
            append(path, "[%lld]", (long long)whole->first_index + *offset / type->size);
            *offset %= type->size;
        } else {
            return type;
        }
    }
}

/* ---- Sizes and cycles ---- */

static void complete(symbol_type *type, unsigned level);

/* `part`, or the unknown type if it is too deep or holds `whole`. Only that one is truly const. */
static const symbol_type *complete_part(symbol_type *whole, const symbol_type *part, unsigned level,
                                        uint8_t *depth)
{
    if (part->depth == 0 && level < TYPE_MAX_DEPTH)
        complete((symbol_type *)part, level + 1);
    if (part == whole || part->depth == 0 || part->depth >= TYPE_MAX_DEPTH)
        part = &type_unknown;
    *depth = (uint8_t)larger(*depth, part->depth + 1U);
    return part;
}

static void complete(symbol_type *type, unsigned level)
{
    uint8_t depth = 1;
    type->depth = IN_PROGRESS;
    if (type->kind == TYPE_ALIAS || type->kind == TYPE_ARRAY)
        type->target = complete_part(type, type->target, level, &depth);
    uint32_t end = 0;
    const bool has_fields = type->kind == TYPE_STRUCT || type->kind == TYPE_UNION;
    for (uint32_t i = 0; has_fields && i < type->member_count; i++) {
        type_member *member = (type_member *)&type->members[i];
        member->type = complete_part(type, member->type, level, &depth);
        end = larger(end, (uint32_t)member->offset + member_size(member));
    }
    if (type->kind == TYPE_ALIAS)
        type->size = type->target->size;
    else if (type->size == 0)
        type->size = type->kind == TYPE_ARRAY ? type->count * type->target->size : end;
    if (type->kind == TYPE_ARRAY && type->target->size != 0)
        type->count = type->size / type->target->size;
    type->depth = depth;
}

void types_complete(symbol_type *const *types, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (types[i]->depth == 0)
            complete(types[i], 0);
    }
}

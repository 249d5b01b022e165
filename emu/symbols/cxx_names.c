/* Only a name and its classes are decoded. Parameters and a template's arguments are left out. */
#include "symbols/names.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_SCOPES 8
#define CONSTRUCTOR ""
#define DESTRUCTOR "~"

typedef struct word {
    const char *text;
    size_t length;
} word;

typedef struct cxx_name {
    word own;
    const char *special;     /* an operator's token, CONSTRUCTOR or DESTRUCTOR; or NULL */
    word scopes[MAX_SCOPES]; /* the innermost first */
    size_t scope_count;
} cxx_name;

typedef enum vendor {
    WATCOM,
    BORLAND,
    ZORTECH,
    MICROSOFT
} vendor;

/* Each operator's code, by vendor. The complement has a blank, to tell it from DESTRUCTOR. */
static const struct {
    const char *token;
    const char *codes[4];
} operators[] = {
    {CONSTRUCTOR, {"ct", "ctr", "ct", "0"}}, {DESTRUCTOR, {"dt", "dtr", "dt", "1"}},
    {" new", {"nw", "new", "nw", "2"}},      {" delete", {"dl", "dele", "dl", "3"}},
    {" new[]", {"na", "nwa", "nwa", "_U"}},  {" delete[]", {"da", "dla", "dla", "_V"}},
    {">>", {"oa", "rsh", "rs", "5"}},        {"<<", {"ob", "lsh", "ls", "6"}},
    {"!", {"oc", "not", "nt", "7"}},         {"[]", {"od", "subs", "vc", "A"}},
    {"->", {"oe", "arow", "rf", "C"}},       {"*", {"of", "mul", "ml", "D"}},
    {"*", {"of", "ind", "ml", "D"}},         {"++", {"og", "inc", "pp", "E"}},
    {"--", {"oh", "dec", "mm", "F"}},        {"-", {"oi", "sub", "mi", "G"}},
    {"+", {"oj", "add", "pl", "H"}},         {"&", {"ok", "and", "ad", "I"}},
    {"&", {"ok", "adr", "ad", "I"}},         {"->*", {"ol", "arwm", "rm", "J"}},
    {"/", {"om", "div", "dv", "K"}},         {"%", {"on", "mod", "md", "L"}},
    {",", {"oo", "coma", "cm", "Q"}},        {"()", {"op", "call", "cl", "R"}},
    {" ~", {"oq", "cmp", "co", "S"}},        {"^", {"or", "xor", "er", "T"}},
    {"|", {"os", "or", "or", "U"}},          {"&&", {"ot", "land", "aa", "V"}},
    {"||", {"ou", "lor", "oo", "W"}},        {"==", {"ra", "eql", "eq", "8"}},
    {"!=", {"rb", "neq", "ne", "9"}},        {"<", {"rc", "lss", "lt", "M"}},
    {"<=", {"rd", "leq", "le", "N"}},        {">", {"re", "gtr", "gt", "O"}},
    {">=", {"rf", "geq", "ge", "P"}},        {"=", {"aa", "asg", "as", "4"}},
    {"*=", {"ab", "rmul", "amu", "X"}},      {"+=", {"ac", "rplu", "apl", "Y"}},
    {"-=", {"ad", "rmin", "ami", "Z"}},      {"/=", {"ae", "rdiv", "adv", "_0"}},
    {"%=", {"af", "rmod", "amd", "_1"}},     {">>=", {"ag", "rrsh", "ars", "_2"}},
    {"<<=", {"ah", "rlsh", "als", "_3"}},    {"&=", {"ai", "rand", "aad", "_4"}},
    {"|=", {"aj", "ror", "aor", "_5"}},      {"^=", {"ak", "rxor", "aer", "_6"}},
};

/* A conversion's type is in its parameters' code, which is not decoded. */
static const char conversion[] = " (conversion)";

static const char *operator_for(vendor by, const char *code, size_t length)
{
    for (size_t i = 0; i < COUNT_OF(operators); i++) {
        const char *known = operators[i].codes[by];
        if (strlen(known) == length && strncasecmp(known, code, length) == 0)
            return operators[i].token;
    }
    return NULL;
}

static word take_word(const char **at, const char *ends)
{
    const word taken = {*at, strcspn(*at, ends)};
    *at += taken.length + ((*at)[taken.length] != '\0');
    return taken;
}

static bool add_scope(cxx_name *name, word scope, bool is_innermost)
{
    if (name->scope_count == MAX_SCOPES || scope.length == 0)
        return false;
    if (is_innermost)
        memmove(name->scopes + 1, name->scopes, name->scope_count * sizeof scope);
    name->scopes[is_innermost ? 0 : name->scope_count] = scope;
    name->scope_count++;
    return true;
}

/* A digit stands for a word that has come before. */
static word earlier_word(const cxx_name *name, char digit)
{
    const size_t index = (size_t)(digit - '0') - (name->special == NULL);
    return index == SIZE_MAX           ? name->own
           : index < name->scope_count ? name->scopes[index]
                                       : (word){0};
}

/* W?Parse$:Doc$n(pna)i and W?$ct:Doc$n()_ */
static bool read_watcom(const char *at, cxx_name *name)
{
    if (*at != '$') {
        name->own = take_word(&at, "$");
    } else {
        name->special = strncasecmp(at, "$cv", 3) == 0
                            ? conversion
                            : operator_for(WATCOM, at + 1, strnlen(at + 1, 2));
        if (name->special == NULL)
            return false;
        at += 3;
    }
    /* What else follows a colon is a template's arguments, a block or a nameless namespace. */
    while (at[0] == ':' && (isalnum((unsigned char)at[1]) || at[1] == '_')) {
        at++;
        if (!add_scope(
                name, isdigit((unsigned char)*at) ? earlier_word(name, *at++) : take_word(&at, "$"),
                false))
            break;
    }
    return true;
}

/* @Doc@Parse$qnzc and @Doc@$bctr$qv */
static bool read_borland(const char *at, cxx_name *name)
{
    while (at[0] == '%' ? strstr(at + 1, "%@") != NULL : at[strcspn(at, "@$")] == '@') {
        const bool is_template = at[0] == '%';
        const char *next = is_template ? strstr(at + 1, "%@") + 2 : strchr(at, '@') + 1;
        at += is_template + strspn(at, "0123456789");
        if (!add_scope(name, take_word(&at, "@$"), true))
            return false;
        at = next;
    }
    at += name->scope_count > 0 ? strspn(at, "0123456789") : 0;
    if (strncasecmp(at, "$b", 2) == 0)
        return (name->special = operator_for(BORLAND, at + 2, strcspn(at + 2, "$"))) != NULL;
    if (strncasecmp(at, "$o", 2) == 0)
        name->special = conversion;
    name->own = (word){at, strcspn(at, "$")};
    return name->scope_count > 0 || strchr(at, '$') != NULL;
}

/* C names may have two underscores as well, so what follows them must look like parameters. */
static bool is_zortech_signature(const char *at, bool is_member)
{
    if ((at[0] != 'F' && at[0] != 'N') || at[1] == '\0' ||
        strchr("vcsilfdepPRUSC0123456789", at[1]) == NULL)
        return false;
    /* A digit starts a class's name. */
    if (is_member || strpbrk(at, "0123456789") != NULL)
        return true;
    /* Otherwise only codes for types may follow. An e is "...", which takes a pointer before it. */
    return at[strspn(at, "FNPRUSCVvcsilfdrep_")] == '\0' &&
           strpbrk(at, strchr(at, 'e') != NULL ? "P" : "vcsilfdr") != NULL;
}

/* Parse__3DocFPc, walk__Ni and __ct__3DocFv. Version 3 writes N for a near function. */
static bool read_zortech(const char *start, cxx_name *name)
{
    const char *mark = strstr(start + (start[0] == '_' && start[1] != '\0' ? 2 : 1), "__");
    while (mark != NULL && mark[2] == '_')
        mark++;
    if (mark == NULL)
        return false;
    const char *at = mark + 2;
    if (isdigit((unsigned char)*at)) {
        char *text;
        const size_t length = strtoul(at, &text, 10);
        if (length > strlen(text) || !add_scope(name, (word){text, length}, false))
            return false;
        at = text + length;
    }
    if (*at == '\0' ? name->scope_count == 0 : !is_zortech_signature(at, name->scope_count > 0))
        return false;
    name->own = (word){start, (size_t)(mark - start)};
    if (strncmp(start, "__", 2) == 0)
        name->special = strncmp(start, "__op", 4) == 0
                            ? conversion
                            : operator_for(ZORTECH, start + 2, name->own.length - 2);
    return true;
}

/* ?Parse@Doc@@QACHPAD@Z and ??0Doc@@QAC@XZ */
static bool read_microsoft(const char *at, cxx_name *name)
{
    if (*at != '?') {
        name->own = take_word(&at, "@");
    } else {
        const size_t length = strnlen(at + 1, at[1] == '_' ? 2 : 1);
        name->special = at[1] == 'B' ? conversion : operator_for(MICROSOFT, at + 1, length);
        if (name->special == NULL)
            return false;
        at += 1 + length;
    }
    while (*at != '@' && *at != '?' &&
           add_scope(name,
                     isdigit((unsigned char)*at) ? earlier_word(name, *at++) : take_word(&at, "@"),
                     false))
        continue;
    return *at != '\0';
}

static bool spell(const cxx_name *name, char text[NAME_SIZE_LIMIT])
{
    word parts[2 * MAX_SCOPES + 2];
    size_t count = 0;
    for (size_t i = name->scope_count; i-- > 0;) {
        parts[count++] = name->scopes[i];
        parts[count++] = (word){"::", 2};
    }
    const char *special = name->special;
    if (special == NULL) {
        parts[count++] = name->own;
    } else if (strcmp(special, CONSTRUCTOR) == 0 || strcmp(special, DESTRUCTOR) == 0) {
        parts[count++] = (word){special, strlen(special)};
        parts[count++] = name->scopes[0];
    } else {
        parts[count++] = (word){"operator", strlen("operator")};
        special += special[1] == '~'; /* the complement's blank */
        parts[count++] = (word){special, strlen(special)};
    }
    size_t length = 0;
    for (size_t i = 0; i < count; i++) {
        if (length + parts[i].length >= NAME_SIZE_LIMIT || parts[count - 1].length == 0)
            return false;
        memcpy(text + length, parts[i].text, parts[i].length);
        length += parts[i].length;
    }
    text[length] = '\0';
    return true;
}

/* The bracket that matches the one before `end`, or NULL. */
static const char *opening(const char *start, const char *end, char open)
{
    const char close = end[-1];
    for (int depth = 0; end-- > start;) {
        depth += (*end == close) - (*end == open);
        if (depth == 0)
            return end;
    }
    return NULL;
}

/* Where the parameters or an array's bounds start, or else the end. NULL if it is no C++ name. */
static const char *end_of_name(const char *start)
{
    const char *end = start + strlen(start);
    const char *close = strrchr(start, ')');
    if (close != NULL && strstr(close, "::") == NULL)
        return strpbrk(close, "<>") == NULL ? opening(start, close + 1, '(') : NULL;
    return end[-1] == ']' && strstr(start, "operator") == NULL ? strchr(start, '[') : end;
}

/* "int __far Doc::Parse( char __far * ) const", from wlink, or the same without the result. */
static bool read_spelt_out(const char *start, char text[NAME_SIZE_LIMIT])
{
    const char *end = end_of_name(start);
    if (end == NULL)
        return false;
    const char *keyword = memmem(start, (size_t)(end - start), "operator", strlen("operator"));
    const char *token = keyword != NULL ? keyword + strlen("operator") : end;
    if (keyword != NULL && (isalnum((unsigned char)*token) || *token == '_'))
        token = end;
    const char *first = token;
    while (first != NULL && first > start && strchr(" *&)", first[-1]) == NULL)
        first = first[-1] == '>' ? opening(start, first, '<') : first - 1;
    if (first == NULL || first == token || end - first >= NAME_SIZE_LIMIT)
        return false;
    size_t length = 0;
    for (const char *at = first; at < end; at++) {
        if (at < token && *at == '<') {
            for (int depth = 1; depth > 0 && ++at < token;)
                depth += (*at == '<') - (*at == '>');
        } else if (*at != ' ' ||
                   (at + 1 < end && (isalpha((unsigned char)at[1]) || at[1] == '_'))) {
            text[length++] = *at;
        }
    }
    text[length] = '\0';
    return length > 0;
}

bool names_from_cxx(const char *link_name, char name[NAME_SIZE_LIMIT])
{
    cxx_name parts = {0};
    if (link_name[0] == '\0')
        return false;
    if (strncmp(link_name, "W?", 2) == 0)
        return read_watcom(link_name + 2, &parts) && spell(&parts, name);
    /* A name that was too long has four characters of its hash first. */
    if (strncmp(link_name, "T?", 2) == 0 && strlen(link_name) > 6)
        return read_watcom(link_name + 6, &parts) && spell(&parts, name);
    if (link_name[0] == '@')
        return read_borland(link_name + 1, &parts) && spell(&parts, name);
    if (link_name[0] == '?')
        return read_microsoft(link_name + 1, &parts) && spell(&parts, name);
    if (strpbrk(link_name, "( ") != NULL)
        return read_spelt_out(link_name, name);
    return read_zortech(link_name, &parts) && spell(&parts, name);
}

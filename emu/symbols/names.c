#include "symbols/names.h"

#include <fnmatch.h>
#include <string.h>

emu16_convention names_convention_of(const char *link_name)
{
    const size_t length = strlen(link_name);
    if (strncmp(link_name, "W?", 2) == 0 || strncmp(link_name, "T?", 2) == 0 ||
        (length > 0 && link_name[length - 1] == '_'))
        return EMU16_WATCOM;
    /* Borland puts a C++ function with Pascal's convention in capitals. */
    if (link_name[0] == '@' || strchr(link_name, '(') != NULL)
        return strpbrk(link_name, "abcdefghijklmnopqrstuvwxyz") != NULL ? EMU16_CDECL
                                                                        : EMU16_PASCAL;
    /* Microsoft gives the convention, A for C's, after the function's kind and that of `this`. */
    if (link_name[0] == '?') {
        /* A global operator has no name or class, and so just one @ before its kind. */
        const bool is_global_operator = fnmatch("\\?\\??@[YZ]*", link_name, 0) == 0;
        const char *kind = is_global_operator ? link_name + 2 : strstr(link_name, "@@");
        const bool has_this = kind != NULL && strchr("CDKLSTYZ", kind[2]) == NULL;
        return kind != NULL && fnmatch(has_this ? "??A*" : "?A*", kind + 2, 0) == 0 ? EMU16_CDECL
                                                                                    : EMU16_PASCAL;
    }
    return link_name[0] == '_' ? EMU16_CDECL : EMU16_PASCAL;
}

bool names_is_linker_constant(const char *link_name)
{
    static const char *const names[] = {"__AHSHIFT", "__AHINCR", "__acrtused", "__acrtmsg"};
    for (size_t i = 0; link_name[0] == '_' && i < COUNT_OF(names); i++) {
        if (strcmp(link_name, names[i]) == 0)
            return true;
    }
    return link_name[0] == 'F' && fnmatch("F[IJ]?RQQ", link_name, 0) == 0;
}

bool names_interpret(symbol_table *table, symbol_entry *symbol, bool is_watcom)
{
    const char *given = symbol->link_name;
    const size_t length = strlen(given);
    symbol->is_public |= symbol->name == NULL;
    symbol->is_absolute |= table->is_segmented && emu16_segment_of(symbol->address) == 0;
    if (symbol->is_absolute) {
        symbol->position = UINT32_MAX; /* out of the way of labels */
        symbol->is_code = false;
    }
    if (symbol->name == NULL)
        symbol->convention = is_watcom && strchr(given, '(') != NULL && given[1] != '?'
                                 ? EMU16_WATCOM
                                 : names_convention_of(given);

    /* Compilers add an underscore: Open Watcom after a function's name, and else before. */
    char name[NAME_SIZE_LIMIT];
    const char *plain = symbol->name != NULL ? symbol->name : given + (length > 1 && *given == '_');
    const bool is_cxx = names_from_cxx(plain, name);
    /* Zortech's C++ functions have Pascal's convention, unless their parameters end in "...". */
    if (is_cxx && strpbrk(plain, "?@( ") == NULL && given[length - 1] != 'e')
        symbol->convention = EMU16_PASCAL;
    if (is_cxx)
        symbol->name = symbols_keep(table, name, strlen(name));
    else if (symbol->name == NULL && is_watcom && symbol->is_code && length > 1 &&
             given[length - 1] == '_')
        symbol->name = symbols_keep(table, given, length - 1);
    else
        symbol->name = plain;
    return symbol->name != NULL;
}

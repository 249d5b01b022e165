#include "symbols/names.h"

#include <fnmatch.h>
#include <string.h>

/* After the name come letters for the function's kind, for that of `this`, and A if it is C's. */
static emu16_convention microsoft_convention(const char *link_name)
{
    /* A global operator has a code of one or two characters in place of a name and its @. */
    const bool is_global_operator =
        fnmatch("\\?\\?[!_]@*", link_name, 0) == 0 || fnmatch("\\?\\?_?@*", link_name, 0) == 0;
    const char *const end_mark = is_global_operator ? "@" : "@@";
    const char *end = strstr(link_name, end_mark);
    if (end == NULL)
        return EMU16_PASCAL;
    const char *kind = end + strlen(end_mark);
    const bool has_this = strchr("CDKLSTYZ", *kind) == NULL; /* those are static or global */
    return fnmatch(has_this ? "??A*" : "?A*", kind, 0) == 0 ? EMU16_CDECL : EMU16_PASCAL;
}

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
    if (link_name[0] == '?')
        return microsoft_convention(link_name);
    return link_name[0] == '_' ? EMU16_CDECL : EMU16_PASCAL;
}

bool names_is_linker_constant(const char *link_name)
{
    static const char *const names[] = {"__AHSHIFT", "__AHINCR", "__acrtused", "__acrtmsg"};
    for (size_t i = 0; link_name[0] == '_' && i < COUNT_OF(names); i++) {
        if (strcmp(link_name, names[i]) == 0)
            return true;
    }
    /* FIDRQQ and its kin are the fix-ups that turn x87 instructions into an emulator's calls. */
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

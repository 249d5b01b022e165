#include "alloc/entries.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const allocator_form pascal_forms[] = {{"GetMem", ALLOCATOR_ALLOCATE, ALLOCATOR_FAR, "s"},
                                              {"FreeMem", ALLOCATOR_FREE, ALLOCATOR_MODEL, "ps"},
                                              {"Release", ALLOCATOR_RELEASE, ALLOCATOR_MODEL, "p"},
                                              {0}};

static const allocator_form *find_form(const allocator_form *form, const char *like)
{
    for (; form != NULL && form->names != NULL; form++) {
        if (strcasecmp(form->names, like) == 0 && form->family != ALLOCATOR_HANDLE &&
            (form->role <= ALLOCATOR_FREE || form->role == ALLOCATOR_RELEASE))
            return form;
    }
    return NULL;
}

static bool parse_way(const char *word, allocator_entry *entry)
{
    static const char *const conventions[] = {
        [EMU16_WATCOM] = "watcom", [EMU16_CDECL] = "cdecl", [EMU16_PASCAL] = "pascal"};
    for (size_t i = 0; i < COUNT_OF(conventions); i++) {
        if (strcasecmp(word, conventions[i]) == 0) {
            entry->convention = (emu16_convention)i;
            return entry->has_convention = true;
        }
    }
    return strcasecmp(word, "var") == 0 &&
           (entry->takes_variable = entry->form->parameters[0] == 'p');
}

static emu16_far parse_address(const char *name)
{
    char segment[5];
    char offset[5];
    int length = 0;
    if (sscanf(name, "%4[0-9A-Fa-f]:%4[0-9A-Fa-f]%n", segment, offset, &length) != 2 ||
        name[length] != '\0')
        return 0;
    return emu16_make_far((uint16_t)strtoul(segment, NULL, 16),
                          (uint16_t)strtoul(offset, NULL, 16));
}

bool entries_parse(const emu16 *m, const char *text, allocator_entry *entry)
{
    *entry = (allocator_entry){0};
    const size_t length = strcspn(text, "=");
    char words[MAX_NAME_SIZE];
    snprintf(entry->name, sizeof entry->name, "%.*s", (int)length, text);
    snprintf(words, sizeof words, "%s", text + length + (text[length] != '\0'));
    entry->address = parse_address(entry->name);

    char *rest = words;
    const char *like = strsep(&rest, ",");
    entry->form = find_form(pascal_forms, like);
    entry->takes_variable = entry->form == &pascal_forms[0];
    if (entry->form != NULL && entry->address != 0)
        (void)parse_way("pascal", entry);
    for (const heap_kind *const *heap = machine_heaps(m); entry->form == NULL && *heap != NULL;
         heap++)
        entry->form = find_form((*heap)->functions, like);
    bool is_known = entry->form != NULL;
    while (is_known && rest != NULL)
        is_known = parse_way(strsep(&rest, ","), entry);
    return is_known;
}

const symbol_entry *entries_symbol_in(emu16 *m, const loaded_module *loaded, const char *name)
{
    if (loaded == NULL || loaded->symbols == NULL)
        return NULL;
    const symbol_entry *found = symbols_find(loaded->symbols, name);
    const char *mark = strchr(name, '!');
    emu16_symbol symbol;
    uint32_t position;
    if (found == NULL && mark != NULL && machine_has_symbol(m, name, &symbol) &&
        module_holding(m, symbol.address, &position) == loaded)
        return symbols_find(loaded->symbols, mark + 1);
    return found;
}

emu16_status entries_check(emu16 *m, const char *text)
{
    allocator_entry entry;
    if (!entries_parse(m, text, &entry))
        return machine_fail(
            m, EMU16_BAD_ARGUMENT,
            "\"%s\" is not NAME=LIKE, where LIKE is a function such as malloc, "
            "calloc, realloc, free, _nmalloc, _ffree, halloc, farmalloc, GetMem, FreeMem or "
            "Release, and may be followed by ,watcom ,cdecl ,pascal or ,var",
            text);
    if (entry.address != 0)
        return machine_view(m, entry.address, 1) != NULL
                   ? EMU16_OK
                   : machine_fail(m, EMU16_NOT_FOUND, "there is no code at %s", entry.name);
    emu16_symbol symbol;
    const emu16_status status = emu16_find_symbol(m, entry.name, &symbol);
    uint32_t position;
    if (status == EMU16_OK &&
        (!symbol.is_code ||
         (strchr(entry.name, '!') != NULL &&
          entries_symbol_in(m, module_holding(m, symbol.address, &position), entry.name) == NULL)))
        return machine_fail(m, EMU16_NOT_FOUND, "no function is named exactly %s", entry.name);
    return status;
}

bool entries_have_sized_free(const emu16 *m, const char *const *texts)
{
    allocator_entry entry;
    for (; texts != NULL && *texts != NULL; texts++) {
        if (entries_parse(m, *texts, &entry) && entry.form == &pascal_forms[1])
            return true;
    }
    return false;
}

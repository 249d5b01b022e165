/* Finding the allocation functions of the loaded modules, by their symbols. */
#include "alloc/allocator.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "machine/convention.h"

#define MAX_EXAMINED 24
#define MAX_NAME_SIZE 256

/* How each operator's name starts, as the three linkers spell it. */
static const struct {
    const char *spellings[5];
    allocator_form form;
} operators[] = {
    {{"operator new[](", "operator new [](", "W?$na", "@$bnwa$"},
     {"", ALLOCATOR_NEW_ARRAY, ALLOCATOR_FAR, "x"}},
    {{"operator new(", "W?$nw", "@$bnew$", "??2@"}, {"", ALLOCATOR_NEW, ALLOCATOR_FAR, "x"}},
    {{"operator delete[](", "operator delete [](", "W?$da", "@$bdla$"},
     {"", ALLOCATOR_DELETE_ARRAY, ALLOCATOR_FAR, "x"}},
    {{"operator delete(", "W?$dl", "@$bdele$", "??3@"}, {"", ALLOCATOR_DELETE, ALLOCATOR_FAR, "x"}},
};

/* That of the operators, and of the user's own functions. */
static const heap_kind plain_heap;

typedef struct search {
    emu16 *m;
    const loaded_module *module;
    allocator_list *found;
    bool failed;
} search;

/* Borland's maps do not show the model, but `free` does: it loads one word of arguments, or two. */
static allocator_family family_of_model(const search *in)
{
    const symbol_entry *symbol = symbols_find(in->module->symbols, "_free");
    allocator_family family =
        convention_has_far_data(in->module->model) ? ALLOCATOR_FAR : ALLOCATOR_NEAR;
    emu16_function release;
    if (in->module->symbols->model != 0 || symbol == NULL ||
        !module_function(in->m, in->module, symbol, &release))
        return family;

    const int32_t first_argument = release.is_far ? 6 : 4;
    instruction i = cpu_decode(machine_cpu(in->m), release.address);
    for (unsigned n = 0; n < MAX_EXAMINED && !flow_is_return(i.timing.flow); n++) {
        const operand *memory = instruction_memory(&i);
        const bool is_in_frame = memory->kind == OPERAND_MEMORY && memory->base == REGISTER_BP &&
                                 memory->index == REGISTER_NONE;
        if (is_in_frame &&
            memory->value == first_argument + (i.operation == OPERATION_LOAD_FAR ? 0 : 2))
            return ALLOCATOR_FAR;
        if (is_in_frame && memory->value == first_argument)
            family = ALLOCATOR_NEAR;
        i = cpu_decode(machine_cpu(in->m),
                       i.timing.flow == FLOW_JUMP ? i.target : instruction_end(&i));
    }
    return family;
}

static void fill_signature(allocator *function)
{
    const allocator_form *form = function->form;
    const bool is_far = function->family == ALLOCATOR_FAR || function->family == ALLOCATOR_HUGE;
    for (size_t i = 0; form->parameters[i] != '\0'; i++) {
        const bool is_long = form->parameters[i] == 'p' ? is_far : isupper(form->parameters[i]);
        function->interceptor.parameters[i] = is_long ? EMU16_ARGUMENT_32 : EMU16_ARGUMENT_16;
    }
    if (form->role < ALLOCATOR_FREE)
        function->interceptor.returns = is_far ? EMU16_ARGUMENT_32 : EMU16_ARGUMENT_16;
    else if (form->role == ALLOCATOR_FREE && function->heap->free_has_result)
        function->interceptor.returns = EMU16_ARGUMENT_16;
}

static void add(search *in, const symbol_entry *symbol, allocator function)
{
    emu16_function *code = &function.interceptor.function;
    if (symbol == NULL || !module_function(in->m, in->module, symbol, code))
        return;
    /* Of its names, messages use the one that backtraces do. */
    function.name = emu16_locate(in->m, code->address).symbol.name;
    function.name = function.name != NULL ? function.name : symbol->name;
    function.data_segment = in->module->data_segment;
    function.family = function.form->family;
    if (function.form->role == ALLOCATOR_BREAK && code->convention == EMU16_WATCOM)
        function.family = ALLOCATOR_NEAR;
    else if (function.family == ALLOCATOR_MODEL)
        function.family = family_of_model(in);
    fill_signature(&function);

    /* Of two names for one function, the one that fixes the pointer's width is the surer. */
    for (size_t i = 0; i < in->found->count; i++) {
        allocator *twin = &in->found->items[i];
        if (twin->interceptor.function.address != code->address)
            continue;
        if (twin->form->family == ALLOCATOR_MODEL && !twin->is_users)
            *twin = function;
        return;
    }
    in->failed |= !ARRAY_PUSH(in->found, function);
}

/* The linker's spelling does not count: a program's own `expand` is `_expand` there. */
static void add_form(search *in, const heap_kind *heap, const allocator_form *form)
{
    for (const char *names = form->names; *names != '\0'; names += strspn(names, " ")) {
        char name[MAX_NAME_SIZE] = "";
        const size_t length = strcspn(names, " ");
        const symbol_entry *symbol = symbols_find(in->module->symbols, memcpy(name, names, length));
        if (symbol != NULL && strcasecmp(symbol->name, name) == 0)
            add(in, symbol, (allocator){.form = form, .heap = heap});
        names += length;
    }
}

/* Open Watcom puts the result's type first. A class's own operators are not these. */
static void add_operator(search *in, const symbol_entry *symbol)
{
    const char *keyword = strstr(symbol->link_name, " operator ");
    const char *name = keyword != NULL ? keyword + 1 : symbol->link_name;
    for (size_t i = 0; i < COUNT_OF(operators) && strpbrk(name, "(?$") != NULL &&
                       strstr(symbol->name, "::") == NULL;
         i++) {
        for (const char *const *start = operators[i].spellings; *start != NULL; start++) {
            if (strncasecmp(name, *start, strlen(*start)) == 0)
                add(in, symbol, (allocator){.form = &operators[i].form, .heap = &plain_heap});
        }
    }
}

/* Splits NAME=LIKE. NULL unless LIKE is a function that a user's own can be like. */
static const allocator_form *form_of_entry(const emu16 *m, const char *entry, char *name)
{
    const char *like = strchr(entry, '=');
    snprintf(name, MAX_NAME_SIZE, "%.*s", (int)strcspn(entry, "="), entry);
    for (const heap_kind *const *heap = machine_heaps(m); like != NULL && *heap != NULL; heap++) {
        for (const allocator_form *form = (*heap)->functions; form != NULL && form->names != NULL;
             form++) {
            if (strcasecmp(form->names, like + 1) == 0 && form->role <= ALLOCATOR_FREE &&
                form->family != ALLOCATOR_HANDLE)
                return form;
        }
    }
    return NULL;
}

static void search_module(search *in, const char *const *users)
{
    const symbol_table *table = in->module->symbols;
    for (; users != NULL && *users != NULL; users++) {
        char name[MAX_NAME_SIZE];
        const allocator_form *form = form_of_entry(in->m, *users, name);
        add(in, symbols_find(table, name),
            (allocator){.form = form, .heap = &plain_heap, .is_users = true});
    }
    for (const heap_kind *const *heap = machine_heaps(in->m); *heap != NULL; heap++) {
        for (const allocator_form *form = (*heap)->functions; form != NULL && form->names != NULL;
             form++)
            add_form(in, *heap, form);
    }
    for (size_t i = 0; i < table->symbols.count; i++)
        add_operator(in, &table->symbols.items[i]);
}

bool allocators_recognise(emu16 *m, const char *const *users, allocator_list *found)
{
    search in = {.m = m, .found = found};
    for (size_t i = 0; (in.module = module_at(m, i)) != NULL; i++) {
        if (in.module->symbols != NULL && in.module->doubt == NULL)
            search_module(&in, users);
    }
    return !in.failed;
}

emu16_status allocators_check_entry(emu16 *m, const char *entry)
{
    char name[MAX_NAME_SIZE];
    if (form_of_entry(m, entry, name) == NULL)
        return machine_fail(m, EMU16_BAD_ARGUMENT,
                            "\"%s\" is not NAME=LIKE, where LIKE is a function such as malloc, "
                            "calloc, realloc, free, _nmalloc, _ffree, halloc or farmalloc",
                            entry);
    emu16_symbol symbol;
    const emu16_status status = emu16_find_symbol(m, name, &symbol);
    if (status == EMU16_OK && (!symbol.is_code || strchr(name, '!') != NULL))
        return machine_fail(m, EMU16_NOT_FOUND, "no function is named exactly %s", name);
    return status;
}

/* Finding the allocation functions of the loaded modules, by their symbols. */
#include "alloc/allocator.h"

#include <string.h>

#include "alloc/entries.h"

#define MAX_EXAMINED 24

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
static const heap_kind sized_heap = {.free_granule = 1};

typedef struct search {
    emu16 *m;
    const loaded_module *module;
    allocator_list *found;
    bool failed;
} search;

/* Borland's maps do not show the model, but `free` does: it loads one word of arguments, or two. */
static allocator_family family_of_model(const search *in)
{
    const symbol_table *table = in->module->symbols;
    const bool is_known = table == NULL || table->model != 0 || in->module->main.address != 0;
    const symbol_entry *symbol = is_known ? NULL : symbols_find(table, "_free");
    allocator_family family =
        convention_has_far_data(in->module->model) ? ALLOCATOR_FAR : ALLOCATOR_NEAR;
    emu16_function release;
    if (symbol == NULL || !module_function(in->m, in->module, symbol, &release))
        return family;

    const int32_t first_argument = release.is_far ? 6 : 4;
    instruction i = cpu_decode(machine_cpu(in->m), release.address);
    for (unsigned n = 0; n < MAX_EXAMINED && !flow_is_return(i.timing.flow); n++) {
        const operand *memory = instruction_memory(&i);
        if (operand_is_in_frame(memory) &&
            memory->value == first_argument + (i.operation == OPERATION_LOAD_FAR ? 0 : 2))
            return ALLOCATOR_FAR;
        if (operand_is_in_frame(memory) && memory->value == first_argument)
            family = ALLOCATOR_NEAR;
        i = cpu_decode(machine_cpu(in->m),
                       i.timing.flow == FLOW_JUMP ? i.target : instruction_end(&i));
    }
    return family;
}

static void add_at(search *in, allocator function)
{
    const emu16_function *code = &function.interceptor.function;
    /* Of its names, messages use the one that backtraces do. */
    const emu16_location place = emu16_locate(in->m, code->address);
    function.name =
        place.symbol.name != NULL && place.offset == 0 ? place.symbol.name : function.name;
    function.data_segment = in->module->data_segment;
    function.family = function.form->family;
    if (function.form->role == ALLOCATOR_BREAK && code->convention == EMU16_WATCOM)
        function.family = ALLOCATOR_NEAR;
    else if (function.family == ALLOCATOR_MODEL)
        function.family = family_of_model(in);
    allocator_fill_signature(&function);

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

static void add(search *in, const symbol_entry *symbol, allocator function)
{
    if (symbol == NULL ||
        !module_function(in->m, in->module, symbol, &function.interceptor.function))
        return;
    function.name = symbol->name;
    add_at(in, function);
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

/* A function with no symbol is taken to be called as main is. */
static bool find_entry(const search *in, const allocator_entry *entry, emu16_function *code)
{
    const loaded_module *loaded = in->module;
    if (entry->address == 0) {
        const symbol_entry *symbol =
            loaded->doubt == NULL ? entries_symbol_in(in->m, loaded, entry->name) : NULL;
        return symbol != NULL && module_function(in->m, loaded, symbol, code);
    }
    *code = (emu16_function){
        entry->address, loaded->main.address != 0 ? loaded->main.convention : EMU16_CDECL,
        function_returns_far(in->m, entry->address, loaded->model), loaded->data_segment};
    return true;
}

static void lay_out_variable(allocator *function)
{
    emu16_argument_kind kinds[EMU16_MAX_ARGUMENTS];
    const size_t count = allocator_list_parameters(function->form, ALLOCATOR_FAR, kinds);
    convention_lay_out(&function->interceptor.function, 'l', kinds, count, &function->layout);
    if (function->form->role == ALLOCATOR_ALLOCATE)
        convention_return_by_variable(&function->layout);
    else
        function->layout.places[0].is_variable = true;
}

/* An address is one in the program that the user has loaded, which is the oldest module. */
static void add_users(search *in, const char *const *users, bool is_oldest)
{
    const heap_kind *heap = entries_have_sized_free(in->m, users) ? &sized_heap : &plain_heap;
    for (; users != NULL && *users != NULL; users++) {
        allocator_entry entry;
        allocator function = {.heap = heap, .is_users = true};
        emu16_function *code = &function.interceptor.function;
        if (!entries_parse(in->m, *users, &entry) || (entry.address != 0 && !is_oldest) ||
            !find_entry(in, &entry, code))
            continue;
        function.form = entry.form;
        function.name = entry.form->names;
        code->convention = entry.has_convention   ? entry.convention
                           : entry.takes_variable ? EMU16_PASCAL
                                                  : code->convention;
        if (entry.takes_variable)
            lay_out_variable(&function);
        add_at(in, function);
    }
}

static void search_module(search *in)
{
    const symbol_table *table = in->module->symbols;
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
        add_users(&in, users, module_at(m, i + 1) == NULL);
        if (in.module->symbols != NULL && in.module->doubt == NULL)
            search_module(&in);
    }
    return !in.failed;
}

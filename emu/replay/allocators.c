#include "replay/allocators.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/error.h"
#include "machine/convention.h"
#include "machine/modules.h"

#define NULL_OFFSET 0xFFFFU /* a based pointer's NULL */

#define MAX_EXAMINED 24

/* The six functions of a C malloc family. `lead` is what precedes their usual parameters. */
#define FAMILY(prefix, odd_prefix, family, lead, heap)                                             \
    {prefix "malloc", ALLOCATOR_ALLOCATE, family, lead "s", heap},                                 \
        {prefix "calloc", ALLOCATOR_ZEROED, family, lead "ns", heap},                              \
        {prefix "realloc", ALLOCATOR_RESIZE, family, lead "ps", heap},                             \
        {odd_prefix "expand", ALLOCATOR_EXPAND, family, lead "ps", heap},                          \
        {odd_prefix "msize", ALLOCATOR_MEASURE, family, lead "p", heap},                           \
    {                                                                                              \
        prefix "free", ALLOCATOR_FREE, family, lead "p", heap                                      \
    }

static const allocator_form forms[] = {
    /* Open Watcom, Microsoft, and heap16's drop-in libraries. */
    FAMILY("", "_", ALLOCATOR_MODEL, "", ALLOCATOR_LIBRARY),
    FAMILY("_n", "_n", ALLOCATOR_NEAR, "", ALLOCATOR_LIBRARY),
    FAMILY("_f", "_f", ALLOCATOR_FAR, "", ALLOCATOR_LIBRARY),
    FAMILY("_b", "_b", ALLOCATOR_BASED, "g", ALLOCATOR_LIBRARY),
    {"halloc", ALLOCATOR_ZEROED, ALLOCATOR_HUGE, "Ns", ALLOCATOR_LIBRARY},
    {"hfree", ALLOCATOR_FREE, ALLOCATOR_HUGE, "p", ALLOCATOR_LIBRARY},
    {"sbrk", ALLOCATOR_BREAK, ALLOCATOR_MODEL, "s", ALLOCATOR_LIBRARY},
    {"heap16_debug_malloc_at", ALLOCATOR_ALLOCATE, ALLOCATOR_MODEL, "sXx", ALLOCATOR_LIBRARY},
    {"heap16_debug_calloc_at", ALLOCATOR_ZEROED, ALLOCATOR_MODEL, "nsXx", ALLOCATOR_LIBRARY},
    {"heap16_debug_realloc_at", ALLOCATOR_RESIZE, ALLOCATOR_MODEL, "psXx", ALLOCATOR_LIBRARY},
    {"heap16_debug_free_at", ALLOCATOR_FREE, ALLOCATOR_MODEL, "pXx", ALLOCATOR_LIBRARY},

    /* Borland. */
    {"farmalloc", ALLOCATOR_ALLOCATE, ALLOCATOR_FAR, "S", ALLOCATOR_LIBRARY},
    {"farcalloc", ALLOCATOR_ZEROED, ALLOCATOR_FAR, "NS", ALLOCATOR_LIBRARY},
    {"farrealloc", ALLOCATOR_RESIZE, ALLOCATOR_FAR, "pS", ALLOCATOR_LIBRARY},
    {"farfree", ALLOCATOR_FREE, ALLOCATOR_FAR, "p", ALLOCATOR_LIBRARY},

    /* heap16's other heaps. */
    FAMILY("heap16_msc_n", "heap16_msc_n", ALLOCATOR_NEAR, "", ALLOCATOR_MSC),
    FAMILY("heap16_msc_f", "heap16_msc_f", ALLOCATOR_FAR, "", ALLOCATOR_MSC),
    FAMILY("heap16_msc_b", "heap16_msc_b", ALLOCATOR_BASED, "g", ALLOCATOR_MSC),
    {"heap16_msc_halloc", ALLOCATOR_ZEROED, ALLOCATOR_HUGE, "Ns", ALLOCATOR_MSC},
    {"heap16_msc_hfree", ALLOCATOR_FREE, ALLOCATOR_HUGE, "p", ALLOCATOR_MSC},
    {"heap16_bc_farmalloc", ALLOCATOR_ALLOCATE, ALLOCATOR_FAR, "S", ALLOCATOR_BORLAND},
    {"heap16_bc_farcalloc", ALLOCATOR_ZEROED, ALLOCATOR_FAR, "NS", ALLOCATOR_BORLAND},
    {"heap16_bc_farrealloc", ALLOCATOR_RESIZE, ALLOCATOR_FAR, "pS", ALLOCATOR_BORLAND},
    {"heap16_bc_farfree", ALLOCATOR_FREE, ALLOCATOR_FAR, "p", ALLOCATOR_BORLAND},
    {"heap16_bc_nearmalloc", ALLOCATOR_ALLOCATE, ALLOCATOR_NEAR, "s", ALLOCATOR_BORLAND},
    {"heap16_bc_nearcalloc", ALLOCATOR_ZEROED, ALLOCATOR_NEAR, "ns", ALLOCATOR_BORLAND},
    {"heap16_bc_nearrealloc", ALLOCATOR_RESIZE, ALLOCATOR_NEAR, "ps", ALLOCATOR_BORLAND},
    {"heap16_bc_nearfree", ALLOCATOR_FREE, ALLOCATOR_NEAR, "p", ALLOCATOR_BORLAND},
    {"heap16_tp_GetMem", ALLOCATOR_ALLOCATE, ALLOCATOR_FAR, "s", ALLOCATOR_PASCAL},
    {"heap16_tp_FreeMem", ALLOCATOR_FREE, ALLOCATOR_FAR, "ps", ALLOCATOR_PASCAL},
    {"heap16_tp_Release", ALLOCATOR_RELEASE, ALLOCATOR_FAR, "p", ALLOCATOR_PASCAL},
    {"heap16_debug_malloc", ALLOCATOR_ALLOCATE, ALLOCATOR_FAR, "SXx", ALLOCATOR_DEBUG},
    {"heap16_debug_calloc", ALLOCATOR_ZEROED, ALLOCATOR_FAR, "nsXx", ALLOCATOR_DEBUG},
    {"heap16_debug_realloc", ALLOCATOR_RESIZE, ALLOCATOR_FAR, "pSXx", ALLOCATOR_DEBUG},
    {"heap16_debug_free", ALLOCATOR_FREE, ALLOCATOR_FAR, "pXx", ALLOCATOR_DEBUG},
    {"heap16_hh_Halloc", ALLOCATOR_ALLOCATE, ALLOCATOR_HANDLE, "S", ALLOCATOR_HANDLES},
    {"heap16_hh_Hfree", ALLOCATOR_FREE, ALLOCATOR_HANDLE, "p", ALLOCATOR_HANDLES},
    {"heap16_hh_Hclear", ALLOCATOR_RELEASE, ALLOCATOR_HANDLE, "", ALLOCATOR_HANDLES},
};

/*
 * Helpers whose arguments do not matter. Each name lists stems, which may follow any of the
 * prefixes.
 */
static const char *const stem_prefixes[] = {
    "",        "_",           "_n",           "_f",           "_b",          "far",
    "heap16_", "heap16_msc_", "heap16_msc_n", "heap16_msc_f", "heap16_msc_b"};

static const allocator_form stem_forms[] = {
    {" heapchk heapset heapcheck heapcheckfree heapchecknode heapfillfree debug_verify "
     "debug_examine debug_set_flags debug_set_interval hh_Hsize hh_Hpointer hh_Hpin hh_Hunpin ",
     ALLOCATOR_VERIFY, ALLOCATOR_FAR, "", ALLOCATOR_LIBRARY},
    {" heapwalk heapmin heapshrink heapgrow heapadd bheapseg bfreeseg memavl memmax freect "
     "coreleft reserve_near tp55_init tp60_init tp_done tp_Mark tp_MemAvail tp_MaxAvail "
     "hh_InitHeap hh_InitHeapDeferred hh_UnInitHeap debug_tidy debug_map debug_log_map "
     "debug_log_statistics debug_log_leaks debug_shutdown ",
     ALLOCATOR_UPKEEP, ALLOCATOR_FAR, "", ALLOCATOR_LIBRARY},
    {" dos_allocmem dos_setblock allocmem setblock spawnve spawnvpe ", ALLOCATOR_SYSTEM,
     ALLOCATOR_FAR, "", ALLOCATOR_LIBRARY},
};

/* How each name starts, as the three linkers spell it; `name` is for messages. */
static const struct {
    const char *spellings[5];
    allocator_form form;
} operators[] = {
    {{"operator new[](", "operator new [](", "W?$na", "@$bnwa$"},
     {"new[]", ALLOCATOR_NEW_ARRAY, ALLOCATOR_FAR, "x", ALLOCATOR_LIBRARY}},
    {{"operator new(", "W?$nw", "@$bnew$", "??2@"},
     {"new", ALLOCATOR_NEW, ALLOCATOR_FAR, "x", ALLOCATOR_LIBRARY}},
    {{"operator delete[](", "operator delete [](", "W?$da", "@$bdla$"},
     {"delete[]", ALLOCATOR_DELETE_ARRAY, ALLOCATOR_FAR, "x", ALLOCATOR_LIBRARY}},
    {{"operator delete(", "W?$dl", "@$bdele$", "??3@"},
     {"delete", ALLOCATOR_DELETE, ALLOCATOR_FAR, "x", ALLOCATOR_LIBRARY}},
};

typedef struct search {
    emu16 *m;
    const char *const *own;
    bool with_helpers;
    ARRAY(allocator) found;
    emu16_status status;
} search;

/* A linker that ignores case writes every name in capitals. */
static bool is_named(const char *name, const char *wanted, size_t length)
{
    if (strncasecmp(name, wanted, length) != 0 || name[length] != '\0')
        return false;
    bool has_small_letter = false;
    for (size_t i = 0; i < length; i++)
        has_small_letter |= islower((unsigned char)name[i]) != 0;
    return !has_small_letter || strncmp(name, wanted, length) == 0;
}

static const allocator_form *form_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(forms); i++)
        if (is_named(name, forms[i].name, strlen(forms[i].name)))
            return &forms[i];
    return NULL;
}

static const allocator_form *form_of_own(const char *entry)
{
    const char *like = strchr(entry, '=');
    const allocator_form *form = like == NULL ? NULL : form_named(like + 1);
    return form != NULL && form->role <= ALLOCATOR_FREE && form->family != ALLOCATOR_HANDLE ? form
                                                                                            : NULL;
}

static bool is_own(const char *entry, const emu16_symbol *symbol)
{
    const size_t length = strcspn(entry, "=");
    return is_named(symbol->name, entry, length) || is_named(symbol->link_name, entry, length);
}

static const allocator_form *form_by_stem(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(stem_prefixes); i++) {
        const size_t length = strlen(stem_prefixes[i]);
        char word[32];
        if (strncasecmp(name, stem_prefixes[i], length) != 0 ||
            snprintf(word, sizeof word, " %s ", name + length) >= (int)sizeof word)
            continue;
        for (size_t j = 0; j < COUNT_OF(stem_forms); j++)
            if (strcasestr(stem_forms[j].name, word) != NULL)
                return &stem_forms[j];
    }
    return NULL;
}

/* Open Watcom puts the result's type first. A class's own operators are not these. */
static const allocator_form *form_of_operator(const char *name)
{
    const char *keyword = strstr(name, " operator ");
    name = keyword != NULL ? keyword + 1 : name;
    for (size_t i = 0; i < COUNT_OF(operators); i++)
        for (const char *const *start = operators[i].spellings; *start != NULL; start++)
            if (strncasecmp(name, *start, strlen(*start)) == 0)
                return &operators[i].form;
    return NULL;
}

static const allocator_form *form_of(const search *in, const emu16_symbol *symbol, bool *is_users)
{
    for (const char *const *entry = in->own; entry != NULL && *entry != NULL; entry++) {
        *is_users = is_own(*entry, symbol);
        if (*is_users)
            return form_of_own(*entry);
    }
    const allocator_form *form = form_named(symbol->name);
    if (!in->with_helpers)
        return form != NULL && form->role <= ALLOCATOR_FREE && form->family != ALLOCATOR_HANDLE
                   ? form
                   : NULL;
    form = form != NULL ? form : form_by_stem(symbol->name);
    return form != NULL ? form : form_of_operator(symbol->link_name);
}

/*
 * Borland's maps do not show the memory model, but `free` does: it loads one word of arguments from
 * the stack, or two. ALLOCATOR_MODEL if it does neither near its start.
 */
static allocator_family family_by_code(emu16 *m, const emu16_function *release)
{
    const int32_t first_argument = release->is_far ? 6 : 4;
    allocator_family family = ALLOCATOR_MODEL;
    instruction i = cpu_decode(machine_cpu(m), release->address);
    for (unsigned n = 0; n < MAX_EXAMINED && !flow_is_return(i.timing.flow); n++) {
        const operand *memory = instruction_memory(&i);
        const bool is_in_frame = memory->kind == OPERAND_MEMORY && memory->base == REGISTER_BP &&
                                 memory->index == REGISTER_NONE;
        if (is_in_frame &&
            memory->value == first_argument + (i.operation == OPERATION_LOAD_FAR ? 0 : 2))
            return ALLOCATOR_FAR;
        if (is_in_frame && memory->value == first_argument)
            family = ALLOCATOR_NEAR;
        i = cpu_decode(machine_cpu(m), i.timing.flow == FLOW_JUMP ? i.target : instruction_end(&i));
    }
    return family;
}

static bool find_in_module(emu16 *m, const char *module_name, const char *link_name,
                           emu16_function *function)
{
    char name[256];
    snprintf(name, sizeof name, "%s!%s", module_name, link_name);
    return emu16_has_symbol(m, name, NULL) && emu16_find_function(m, name, function) == EMU16_OK;
}

/* Near or far, for the plain names of one module. */
static allocator_family family_of_model(emu16 *m, const char *module_name, emu16_far code)
{
    uint32_t position;
    char model = module_holding(m, code, &position)->symbols->model;
    emu16_function release;
    if (model == 0 && find_in_module(m, module_name, "_free", &release)) {
        const allocator_family family = family_by_code(m, &release);
        if (family != ALLOCATOR_MODEL)
            return family;
    }
    if (model == 0)
        model = emu16_model_of(m);
    return convention_has_far_data(model) ? ALLOCATOR_FAR : ALLOCATOR_NEAR;
}

static void fill_signature(allocator *function)
{
    const allocator_form *form = function->form;
    const emu16_argument_kind pointer =
        function->family == ALLOCATOR_FAR || function->family == ALLOCATOR_HUGE ? EMU16_ARGUMENT_32
                                                                                : EMU16_ARGUMENT_16;
    for (size_t i = 0; form->parameters[i] != '\0'; i++) {
        const char parameter = form->parameters[i];
        const bool is_long = isupper((unsigned char)parameter);
        function->interceptor.parameters[i] = parameter == 'p' ? pointer
                                              : is_long        ? EMU16_ARGUMENT_32
                                                               : EMU16_ARGUMENT_16;
    }
    if (form->role < ALLOCATOR_FREE)
        function->interceptor.returns = pointer;
    else if (form->role == ALLOCATOR_FREE && form->heap == ALLOCATOR_DEBUG)
        function->interceptor.returns = EMU16_ARGUMENT_16;
}

static bool consider(void *context, const emu16_symbol *symbol)
{
    search *in = context;
    bool is_users = false;
    const allocator_form *form = symbol->is_code ? form_of(in, symbol, &is_users) : NULL;
    if (form == NULL)
        return true;
    allocator function = {.form = form,
                          .name = symbol->name,
                          .heap = is_users ? ALLOCATOR_OWN : form->heap,
                          .family = form->family,
                          .data_segment = symbol->data_segment};
    emu16_function *code = &function.interceptor.function;
    if (!find_in_module(in->m, symbol->module, symbol->link_name, code) ||
        code->address != symbol->address)
        return true; /* a static function that shares the name */
    if (form->role == ALLOCATOR_BREAK && code->convention == EMU16_WATCOM)
        function.family = ALLOCATOR_NEAR;
    else if (form->family == ALLOCATOR_MODEL)
        function.family = family_of_model(in->m, symbol->module, symbol->address);
    fill_signature(&function);

    /* Of two names for one function, the one that fixes the pointer's width is the surer. */
    for (size_t i = 0; i < in->found.count; i++) {
        allocator *twin = &in->found.items[i];
        if (twin->interceptor.function.address != symbol->address)
            continue;
        if (twin->form->family == ALLOCATOR_MODEL)
            *twin = function;
        return true;
    }
    if (!ARRAY_PUSH(&in->found, function))
        in->status = error_no_memory(machine_error(in->m));
    return in->status == EMU16_OK;
}

static emu16_status check_own(emu16 *m, const char *entry)
{
    if (form_of_own(entry) == NULL)
        return machine_fail(m, EMU16_BAD_ARGUMENT,
                            "\"%s\" is not NAME=LIKE, where LIKE is a function such as malloc, "
                            "calloc, realloc, free, _nmalloc, _ffree, halloc or farmalloc",
                            entry);
    char name[256];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(entry, "="), entry);
    emu16_symbol symbol;
    const emu16_status status = emu16_find_symbol(m, name, &symbol);
    if (status == EMU16_OK && !(symbol.is_code && is_own(entry, &symbol)))
        return machine_fail(m, EMU16_NOT_FOUND, "no function is named exactly %s", name);
    return status;
}

emu16_status allocators_find(emu16 *m, const char *const *own, bool with_helpers, allocator **list,
                             size_t *count)
{
    search in = {.m = m, .own = own, .with_helpers = with_helpers};
    emu16_each_symbol(m, consider, &in);
    for (; own != NULL && *own != NULL && in.status == EMU16_OK; own++)
        in.status = check_own(m, *own);
    *list = in.found.items;
    *count = in.found.count;
    return in.status;
}

static emu16_far make_far(emu16 *m, const allocator *function, const uint32_t *arguments,
                          uint32_t pointer)
{
    const uint16_t offset = (uint16_t)pointer;
    if (function->family == ALLOCATOR_BASED)
        return offset == NULL_OFFSET ? 0 : emu16_make_far((uint16_t)arguments[0], offset);
    if (function->family != ALLOCATOR_NEAR)
        return pointer;
    const uint16_t segment =
        function->data_segment != 0 ? function->data_segment : emu16_get_registers(m).ds;
    return offset == 0 ? 0 : emu16_make_far(segment, offset);
}

emu16_far allocator_block(emu16 *m, const allocator *function, const uint32_t *arguments)
{
    const char *parameters = function->form->parameters;
    const char *block = strchr(parameters, 'p');
    return block == NULL ? 0 : make_far(m, function, arguments, arguments[block - parameters]);
}

void allocator_set_block(const allocator *function, uint32_t *arguments, emu16_far block)
{
    const char *parameters = function->form->parameters;
    const bool is_based = function->family == ALLOCATOR_BASED;
    if (is_based && block != 0)
        arguments[0] = emu16_segment_of(block);
    arguments[strcspn(parameters, "p")] = is_based && block == 0 ? NULL_OFFSET : block;
}

uint64_t allocator_size(const allocator *function, const uint32_t *arguments)
{
    if (function->form->role == ALLOCATOR_FREE)
        return 0;
    uint64_t size = 1;
    for (size_t i = 0; function->form->parameters[i] != '\0'; i++)
        if (strchr("sSnN", function->form->parameters[i]) != NULL)
            size *= arguments[i];
    return size;
}

emu16_far allocator_result(emu16 *m, const allocator *function, const emu16_activation *call)
{
    if (function->form->role == ALLOCATOR_FREE)
        return 0;
    return make_far(m, function, call->arguments, call->result.u32);
}

bool allocator_frees_for_zero(const allocator *function)
{
    return function->form->role == ALLOCATOR_RESIZE && function->heap != ALLOCATOR_DEBUG;
}

void allocator_fail(const allocator *function, emu16_activation *call)
{
    call->result.u32 = call->result.u16 = function->family == ALLOCATOR_BASED ? NULL_OFFSET : 0;
}

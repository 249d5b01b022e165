#include "replay/allocators.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/error.h"
#include "machine/machine.h"

#define NULL_OFFSET 0xFFFFU /* a based pointer's NULL */

/* The five functions of a C malloc family. `lead` is what precedes their usual parameters. */
#define FAMILY(prefix, expand, family, lead)                                                       \
    {prefix "malloc", ALLOCATOR_ALLOCATE, family, lead "s"},                                       \
        {prefix "calloc", ALLOCATOR_ZEROED, family, lead "ns"},                                    \
        {prefix "realloc", ALLOCATOR_RESIZE, family, lead "ps"},                                   \
        {expand, ALLOCATOR_EXPAND, family, lead "ps"},                                             \
    {                                                                                              \
        prefix "free", ALLOCATOR_FREE, family, lead "p"                                            \
    }

static const allocator_form forms[] = {
    /* Open Watcom, Microsoft, and heap16's drop-in libraries. */
    FAMILY("", "_expand", ALLOCATOR_MODEL, ""),
    FAMILY("_n", "_nexpand", ALLOCATOR_NEAR, ""),
    FAMILY("_f", "_fexpand", ALLOCATOR_FAR, ""),
    FAMILY("_b", "_bexpand", ALLOCATOR_BASED, "g"),
    {"halloc", ALLOCATOR_ZEROED, ALLOCATOR_HUGE, "Ns"},
    {"hfree", ALLOCATOR_FREE, ALLOCATOR_HUGE, "p"},

    /* Borland. */
    {"farmalloc", ALLOCATOR_ALLOCATE, ALLOCATOR_FAR, "S"},
    {"farcalloc", ALLOCATOR_ZEROED, ALLOCATOR_FAR, "NS"},
    {"farrealloc", ALLOCATOR_RESIZE, ALLOCATOR_FAR, "pS"},
    {"farfree", ALLOCATOR_FREE, ALLOCATOR_FAR, "p"},

    /* heap16's other heaps. */
    FAMILY("heap16_msc_n", "heap16_msc_nexpand", ALLOCATOR_NEAR, ""),
    FAMILY("heap16_msc_f", "heap16_msc_fexpand", ALLOCATOR_FAR, ""),
    FAMILY("heap16_msc_b", "heap16_msc_bexpand", ALLOCATOR_BASED, "g"),
    {"heap16_msc_halloc", ALLOCATOR_ZEROED, ALLOCATOR_HUGE, "Ns"},
    {"heap16_msc_hfree", ALLOCATOR_FREE, ALLOCATOR_HUGE, "p"},
    {"heap16_bc_farmalloc", ALLOCATOR_ALLOCATE, ALLOCATOR_FAR, "S"},
    {"heap16_bc_farcalloc", ALLOCATOR_ZEROED, ALLOCATOR_FAR, "NS"},
    {"heap16_bc_farrealloc", ALLOCATOR_RESIZE, ALLOCATOR_FAR, "pS"},
    {"heap16_bc_farfree", ALLOCATOR_FREE, ALLOCATOR_FAR, "p"},
    {"heap16_bc_nearmalloc", ALLOCATOR_ALLOCATE, ALLOCATOR_NEAR, "s"},
    {"heap16_bc_nearcalloc", ALLOCATOR_ZEROED, ALLOCATOR_NEAR, "ns"},
    {"heap16_bc_nearrealloc", ALLOCATOR_RESIZE, ALLOCATOR_NEAR, "ps"},
    {"heap16_bc_nearfree", ALLOCATOR_FREE, ALLOCATOR_NEAR, "p"},
    {"heap16_tp_GetMem", ALLOCATOR_ALLOCATE, ALLOCATOR_FAR, "s"},
    {"heap16_tp_FreeMem", ALLOCATOR_FREE, ALLOCATOR_FAR, "ps"},
};

typedef struct search {
    emu16 *m;
    const char *const *own;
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
    return like == NULL ? NULL : form_named(like + 1);
}

static bool is_own(const char *entry, const emu16_symbol *symbol)
{
    const size_t length = strcspn(entry, "=");
    return is_named(symbol->name, entry, length) || is_named(symbol->link_name, entry, length);
}

static const allocator_form *form_of(const search *in, const emu16_symbol *symbol)
{
    for (const char *const *entry = in->own; entry != NULL && *entry != NULL; entry++)
        if (is_own(*entry, symbol))
            return form_of_own(*entry);
    return form_named(symbol->name);
}

static emu16_argument_kind pointer_kind(allocator_family family)
{
    if (family == ALLOCATOR_MODEL)
        return EMU16_ARGUMENT_POINTER;
    return family == ALLOCATOR_NEAR || family == ALLOCATOR_BASED ? EMU16_ARGUMENT_16
                                                                 : EMU16_ARGUMENT_32;
}

static void fill_signature(emu16_interceptor *interceptor, const allocator_form *form)
{
    for (size_t i = 0; form->parameters[i] != '\0'; i++) {
        const char parameter = form->parameters[i];
        if (parameter == 'p')
            interceptor->parameters[i] = pointer_kind(form->family);
        else
            interceptor->parameters[i] =
                isupper((unsigned char)parameter) ? EMU16_ARGUMENT_32 : EMU16_ARGUMENT_16;
    }
    interceptor->returns =
        form->role == ALLOCATOR_FREE ? EMU16_ARGUMENT_END : pointer_kind(form->family);
}

static bool consider(void *context, const emu16_symbol *symbol)
{
    search *in = context;
    const allocator_form *form = symbol->is_code ? form_of(in, symbol) : NULL;
    if (form == NULL)
        return true;
    allocator function = {form, symbol->name, symbol->data_segment, {.context = NULL}};
    fill_signature(&function.interceptor, form);
    char name[256];
    snprintf(name, sizeof name, "%s!%s", symbol->module, symbol->link_name);
    if (emu16_find_function(in->m, name, &function.interceptor.function) != EMU16_OK ||
        function.interceptor.function.address != symbol->address)
        return true; /* a static function that shares the name */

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

emu16_status allocators_find(emu16 *m, const char *const *own, allocator **list, size_t *count)
{
    search in = {.m = m, .own = own};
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
    if (function->form->family == ALLOCATOR_BASED)
        return offset == NULL_OFFSET ? 0 : emu16_make_far((uint16_t)arguments[0], offset);
    if (function->form->family != ALLOCATOR_NEAR)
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
    if (function->form->family == ALLOCATOR_MODEL)
        return call->result.pointer;
    return make_far(m, function, call->arguments, call->result.u32);
}

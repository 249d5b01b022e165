/* Finding and intercepting the allocation functions of the modules that are loaded. */
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "check/checker.h"
#include "machine/modules.h"

static uint32_t tag_bits(const allocator *function)
{
    switch (function->form->role) {
    case ALLOCATOR_SYSTEM:
    case ALLOCATOR_BREAK:
        return 0;
    case ALLOCATOR_NEW:
        return IN_NEW;
    case ALLOCATOR_NEW_ARRAY:
        return IN_NEW_ARRAY;
    case ALLOCATOR_DELETE:
        return IN_DELETE;
    case ALLOCATOR_DELETE_ARRAY:
        return IN_DELETE_ARRAY;
    default:
        return function->heap == ALLOCATOR_OWN ? IN_POOL : IN_HEAP;
    }
}

static bool is_same(const allocator *a, const allocator *b)
{
    return a->interceptor.function.address == b->interceptor.function.address &&
           a->form == b->form && a->heap == b->heap && a->family == b->family &&
           a->data_segment == b->data_segment;
}

static emu16_status intercept(checker *c, const allocator *function)
{
    size_t index = 0;
    while (index < c->functions.count && !is_same(&c->functions.items[index].is, function))
        index++;
    if (index == UINT16_MAX ||
        (index == c->functions.count && !ARRAY_PUSH(&c->functions, (known_function){0})))
        return error_no_memory(machine_error(c->m));
    known_function *known = &c->functions.items[index];
    *known = (known_function){.is = *function, .is_loaded = true};
    /* Of its names, messages use the one that backtraces do. */
    const char *label = emu16_locate(c->m, function->interceptor.function.address).symbol.name;
    known->is.name = label != NULL ? label : function->name;
    emu16_interceptor *interceptor = &known->is.interceptor;
    interceptor->enter = heap_enter;
    interceptor->leave = heap_leave;
    interceptor->context = c;
    interceptor->tag = (uint32_t)index << TAG_INDEX_SHIFT | tag_bits(function);
    interceptor->is_innermost = true;
    c->knows_malloc |= function->form->role <= ALLOCATOR_RESIZE;
    return emu16_intercept(c->m, interceptor);
}

static void find_release(checker *c, known_function *function)
{
    for (size_t i = 0; i < c->functions.count; i++) {
        const allocator *other = &c->functions.items[i].is;
        if (c->functions.items[i].is_loaded && other->form->role == ALLOCATOR_FREE &&
            other->heap == function->is.heap && other->family == function->is.family &&
            other->data_segment == function->is.data_segment)
            function->release = (uint16_t)(i + 1);
    }
}

static bool note_symbol(void *context, const emu16_symbol *symbol)
{
    (void)symbol;
    ((checker *)context)->has_symbols = true;
    return false;
}

static emu16_status intercept_all(checker *c)
{
    emu16_remove_interceptors(c->m, c);
    for (size_t i = 0; i < c->functions.count; i++)
        c->functions.items[i].is_loaded = false;
    c->generation = modules_generation(c->m);
    if (c->generation == c->distrusted)
        return EMU16_OK;
    emu16_each_symbol(c->m, note_symbol, c);

    /* A name that is missing must not become the reason why the run ended. */
    const emu16_error before = *emu16_last_error(c->m);
    allocator *found;
    size_t count;
    emu16_status status = allocators_find(c->m, (const char *const *)c->own, true, &found, &count);
    if (status == EMU16_NOT_FOUND) {
        *machine_error(c->m) = before;
        status = EMU16_OK;
    }
    for (size_t i = 0; i < count && status == EMU16_OK; i++)
        status = intercept(c, &found[i]);
    free(found);
    for (size_t i = 0; i < c->functions.count; i++) {
        if (c->functions.items[i].is_loaded)
            find_release(c, &c->functions.items[i]);
    }
    return status == EMU16_OK ? programs_intercept(c) : status;
}

emu16_status functions_follow(checker *c)
{
    return c->generation == modules_generation(c->m) ? EMU16_OK : intercept_all(c);
}

static void free_names(char **names)
{
    for (size_t i = 0; names != NULL && names[i] != NULL; i++)
        free(names[i]);
    free((void *)names);
}

emu16_status functions_set_own(checker *c, const char *const *own)
{
    if (own == NULL || own[0] == NULL)
        return EMU16_OK;
    allocator *found;
    size_t count;
    const emu16_status status = allocators_find(c->m, own, false, &found, &count);
    free(found);
    if (status != EMU16_OK)
        return status;

    for (count = 0; own[count] != NULL;)
        count++;
    char **names = (char **)calloc(count + 1, sizeof *names);
    for (size_t i = 0; names != NULL && i < count; i++) {
        names[i] = strdup(own[i]);
        if (names[i] == NULL) {
            free_names(names);
            names = NULL;
        }
    }
    if (names == NULL)
        return error_no_memory(machine_error(c->m));
    free_names(c->own);
    c->own = names;
    return intercept_all(c);
}

void functions_free(checker *c)
{
    free_names(c->own);
    free(c->functions.items);
}

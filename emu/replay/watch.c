#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "emu16/allocations.h"
#include "machine/modules.h"
#include "replay/allocators.h"

struct emu16_allocation_watch {
    emu16 *machine;
    const char *const *own;
    emu16_allocation_listener *listen;
    void *context;
    emu16_observer observer;
    uint64_t generation; /* of the modules that `functions` came from */
    allocator *functions;
    size_t count;
    bool is_inside;
};

static emu16_status enter(void *context, emu16_activation *call)
{
    (void)call;
    emu16_allocation_watch *watch = context;
    watch->is_inside = true;
    return EMU16_OK;
}

/* Open Watcom's start-up claims the rest of DGROUP by allocating it and freeing it again. */
static bool is_heaps_own(emu16 *m, const allocator *function, emu16_far caller)
{
    if (function->form->family != ALLOCATOR_NEAR)
        return false;
    const char *name = emu16_locate(m, caller).symbol.name;
    return name != NULL && strcmp(name, "_nheapgrow") == 0;
}

static emu16_status leave(void *context, emu16_activation *call)
{
    if (call->depth > 0)
        return EMU16_OK;
    emu16_allocation_watch *watch = context;
    watch->is_inside = false;
    const allocator *function = &watch->functions[call->tag];
    if (is_heaps_own(watch->machine, function, call->caller))
        return EMU16_OK;
    const allocator_role role = function->form->role;
    const uint64_t size = allocator_size(function, call->arguments);
    emu16_allocation allocation = {.old_pointer =
                                       allocator_block(watch->machine, function, call->arguments),
                                   .pointer = allocator_result(watch->machine, function, call),
                                   .size = size > UINT32_MAX ? UINT32_MAX : (uint32_t)size,
                                   .caller = call->caller};

    if (allocation.old_pointer == 0 && (role == ALLOCATOR_FREE || role == ALLOCATOR_EXPAND))
        return EMU16_OK;
    if (allocation.old_pointer == 0)
        allocation.kind = EMU16_ALLOCATE;
    else if (role == ALLOCATOR_FREE ||
             (allocator_frees_for_zero(function) && size == 0 && allocation.pointer == 0))
        allocation.kind = EMU16_FREE;
    else
        allocation.kind = EMU16_RESIZE;
    watch->listen(watch->context, &allocation);
    return EMU16_OK;
}

static emu16_status intercept_all(emu16_allocation_watch *watch)
{
    emu16 *m = watch->machine;
    emu16_remove_interceptors(m, watch);
    free(watch->functions);
    watch->generation = modules_generation(m);
    emu16_status status = allocators_find(m, watch->own, false, &watch->functions, &watch->count);
    for (size_t i = 0; i < watch->count; i++) {
        emu16_interceptor *interceptor = &watch->functions[i].interceptor;
        interceptor->enter = enter;
        interceptor->leave = leave;
        interceptor->context = watch;
        interceptor->tag = (uint32_t)i;
        const emu16_status result = emu16_intercept(m, interceptor);
        status = status == EMU16_OK ? result : status;
    }
    return status;
}

/* One of the user's names may have left with its module; any other failure must not go unseen. */
static void follow_modules(void *context)
{
    emu16_allocation_watch *watch = context;
    watch->is_inside = false;
    if (watch->generation == modules_generation(watch->machine))
        return;
    const emu16_status status = intercept_all(watch);
    if (status != EMU16_OK && status != EMU16_NOT_FOUND)
        emu16_stop(watch->machine);
}

emu16_allocation_watch *emu16_watch_allocations(emu16 *m, const char *const *own,
                                                emu16_allocation_listener *listen, void *context)
{
    emu16_allocation_watch *watch = malloc(sizeof *watch);
    if (watch == NULL) {
        error_no_memory(machine_error(m));
        return NULL;
    }
    *watch = (emu16_allocation_watch){
        .machine = m,
        .own = own,
        .listen = listen,
        .context = context,
        .observer = {.loaded = follow_modules, .restored = follow_modules, .context = watch}};
    if (emu16_add_observer(m, &watch->observer) == EMU16_OK && intercept_all(watch) == EMU16_OK)
        return watch;
    emu16_end_watch(watch);
    return NULL;
}

size_t emu16_watched_functions(const emu16_allocation_watch *watch)
{
    return watch->count;
}

bool emu16_in_allocator(const emu16_allocation_watch *watch)
{
    return watch->is_inside;
}

void emu16_end_watch(emu16_allocation_watch *watch)
{
    if (watch == NULL)
        return;
    emu16_remove_observer(watch->machine, &watch->observer);
    emu16_remove_interceptors(watch->machine, watch);
    free(watch->functions);
    free(watch);
}

/* What emu16/win16.h offers to tests. */

#include "base/error.h"
#include "os/win16/calls.h"
#include "os/win16/loader.h"
#include "os/win16/win16.h"

#define FREE_LIBRARY_ORDINAL 96U
#define MAX_HOST_IMPORTS 4096U

/* NULL, with the last error set, on a DOS machine. */
static kernel *kernel_of(emu16 *m)
{
    if (machine_system_of(m) == &win16_system)
        return machine_system_state(m);
    machine_fail(m, EMU16_BAD_ARGUMENT, "this needs a Win16 machine, and the machine is %s",
                 emu16_target_of(m) == EMU16_TARGET_DOS ? "for DOS" : "a dump");
    return NULL;
}

emu16_status emu16_find_module(emu16 *m, const char *name, emu16_module *module)
{
    const kernel *k = kernel_of(m);
    if (k == NULL)
        return EMU16_BAD_ARGUMENT;
    const win16_module *found = module_named(k, name);
    if (found == NULL)
        return machine_fail(m, EMU16_NOT_FOUND, "no module named %s is loaded", name);
    *module = (emu16_module){.handle = found->handle,
                             .instance = found->instance,
                             .data_segment = found->data_segment,
                             .usage = module_usage(k, found),
                             .is_library = found->is_library};
    return EMU16_OK;
}

emu16_status emu16_unload(emu16 *m, const char *name)
{
    emu16_module module = {0};
    emu16_status status = emu16_find_module(m, name, &module);
    if (status != EMU16_OK)
        return status;
    const kernel *k = kernel_of(m);
    if (!module.is_library)
        return machine_fail(m, EMU16_BAD_ARGUMENT, "%s is a program, not a DLL", name);
    if (module_named(k, name)->loads == 0)
        return machine_fail(m, EMU16_BAD_ARGUMENT, "%s is loaded only because a module imports it",
                            name);
    const emu16_function free_library = {calls_find(k, "KERNEL", NULL, FREE_LIBRARY_ORDINAL),
                                         EMU16_PASCAL, true, 0};
    return emu16_invoke(m, &free_library, EMU16_U16(module.handle)).status;
}

uint16_t emu16_current_task(emu16 *m)
{
    const kernel *k = kernel_of(m);
    return k == NULL ? 0 : state_of(k)->current.handle;
}

emu16_status emu16_on_import(emu16 *m, const emu16_import *import)
{
    kernel *k = kernel_of(m);
    if (k == NULL)
        return EMU16_BAD_ARGUMENT;
    const char *name = import->name != NULL ? import->name : "";
    if (import->module == NULL || (*name == '\0' && import->ordinal == 0))
        return machine_fail(m, EMU16_BAD_ARGUMENT,
                            "an import needs a module, and a name or ordinal");
    emu16_import copy = *import;
    copy.module = kernel_intern(k, import->module);
    copy.name = kernel_intern(k, name);
    if (copy.module == NULL || copy.name == NULL)
        return error_no_memory(machine_error(m));

    emu16_import *known = calls_host_import(k, copy.module, name, copy.ordinal);
    if (known != NULL) {
        *known = copy;
        return EMU16_OK;
    }
    const win16_module *library = module_named(k, copy.module);
    if (library != NULL && library->is_library &&
        module_export(k, library, *name != '\0' ? name : NULL, copy.ordinal) != 0)
        return machine_fail(m, EMU16_BAD_ARGUMENT,
                            "%s is loaded and linked already; supply the function before that",
                            library->name);
    if (k->host_imports.count == MAX_HOST_IMPORTS)
        return machine_fail(m, EMU16_BAD_ARGUMENT, "a machine takes at most %u host functions",
                            MAX_HOST_IMPORTS);
    machine_note_handler(m);
    return ARRAY_PUSH(&k->host_imports, copy) ? EMU16_OK : error_no_memory(machine_error(m));
}

emu16_status emu16_set_hostile(emu16 *m, bool is_hostile)
{
    kernel *k = kernel_of(m);
    if (k == NULL)
        return EMU16_BAD_ARGUMENT;
    k->is_hostile = is_hostile;
    bits_fill(edit_state(k)->entries_stirred, 0, CPU_LDT_ENTRIES, false);
    return EMU16_OK;
}

emu16_status emu16_delay_reuse(emu16 *m, bool is_delayed)
{
    kernel *k = kernel_of(m);
    if (k == NULL)
        return EMU16_BAD_ARGUMENT;
    k->delays_reuse = is_delayed;
    return EMU16_OK;
}

typedef struct kernel_watch {
    emu16_observer observer;
    emu16_kernel_watcher *watcher;
    void *context;
} kernel_watch;

static void pass_block_event(void *context, const emu16_block_event *e)
{
    const kernel_watch *watch = context;
    if (e->source <= EMU16_FROM_LOCAL_HEAP && e->change <= EMU16_BLOCK_LOCKED_FREE &&
        e->segment_kind != EMU16_SEGMENT_FREE)
        watch->watcher(watch->context,
                       &(emu16_kernel_event){(emu16_kernel_event_kind)e->change, e->cause,
                                             e->source == EMU16_FROM_LOCAL_HEAP, e->segment_kind,
                                             e->owner, e->handle, e->place, e->old_place,
                                             e->requested, e->locks});
}

static void pass_exit(void *context, uint16_t task_handle)
{
    const kernel_watch *watch = context;
    watch->watcher(watch->context, &(emu16_kernel_event){.kind = EMU16_KERNEL_TASK_ENDING,
                                                         .cause = EMU16_CAUSE_TASK_END,
                                                         .owner = task_handle});
}

emu16_status emu16_watch_kernel(emu16 *m, emu16_kernel_watcher *watcher, void *context)
{
    if (kernel_of(m) == NULL)
        return EMU16_BAD_ARGUMENT;
    kernel_watch *watch = machine_attached(m, context);
    if (watch == NULL && (watch = machine_attach(m, context, sizeof *watch, NULL)) == NULL)
        return EMU16_NO_MEMORY;
    emu16_remove_observer(m, &watch->observer);
    *watch = (kernel_watch){
        {.block = pass_block_event, .exiting = pass_exit, .context = watch}, watcher, context};
    return watcher != NULL ? machine_observe(m, &watch->observer) : EMU16_OK;
}

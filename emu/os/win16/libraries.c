/*
 * KERNEL's functions for modules. DLLs' entry points and WEPs are run as the steps of a service
 * that is entered again after each.
 */
#include "os/win16/tasks.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "os/win16/blocks.h"
#include "os/win16/callbacks.h"
#include "os/win16/calls.h"
#include "os/win16/loader.h"
#include "os/win16/objects.h"
#include "os/win16/pointers.h"
#include "os/win16/search.h"
#include "os/win16/watchers.h"

#define WEP_FREE_DLL 0U

/* LoadLibrary's results below 32. */
enum load_error {
    LOAD_NOT_FOUND = 2,
    LOAD_NO_MEMORY = 8,
    LOAD_BAD_FILE = 11,
    LOAD_ENTRY_FAILED = 20
};

typedef struct library_frame {
    uint8_t running;        /* the number of the DLL whose entry point or WEP was called */
    uint8_t root;           /* the number of the DLL that is being loaded */
    uint16_t outer_library; /* the kernel's `starting_library` before this entry point */
    bool has_failed;        /* an entry point has refused, so the load is being undone */
} library_frame;

static void set_stage(kernel *k, const win16_module *module, module_stage stage)
{
    module_edit(k, module)->stage = (uint8_t)stage;
}

/* The oldest or the newest DLL of the set that is at this stage, or NULL. */
static const win16_module *pick(const kernel *k, uint64_t set, module_stage stage, bool is_newest)
{
    const win16_module *best = NULL;
    for (const win16_module *module; (module = modules_take(k, &set)) != NULL;) {
        if (module->is_library && module->stage == stage &&
            (best == NULL || (module->order > best->order) == is_newest))
            best = module;
    }
    return best;
}

/* Tells the watchers that these modules come or go. False while the call is diverted. */
static bool announce(kernel_call *call, uint64_t set, bool is_coming)
{
    for (const win16_module *module; (module = modules_take(call->k, &set)) != NULL;) {
        if (module->is_announced == is_coming)
            continue;
        module_edit(call->k, module)->is_announced = is_coming;
        CALL_FRAME(call, library_frame)->running = NO_MODULE;
        const notification start = module->is_library ? NFY_STARTDLL : NFY_STARTTASK;
        if (watchers_notify(call, is_coming ? start : NFY_DELMODULE, module->handle))
            return false;
    }
    return true;
}

const win16_module *libraries_start(kernel_call *call, const win16_module *root)
{
    kernel *k = call->k;
    library_frame *frame = CALL_FRAME(call, library_frame);
    const win16_module *library = module_numbered(k, frame->running);
    if (call->is_resumed && library != NULL) {
        edit_state(k)->starting_library = frame->outer_library;
        set_stage(k, library, word_answer(call) != 0 ? MODULE_STARTED : MODULE_STOPPED);
        if (word_answer(call) == 0)
            return library;
    }
    uint64_t needed = modules_with_imports(k, module_bit(root));
    if (!announce(call, needed, true))
        return NULL;
    while ((library = pick(k, needed, MODULE_PLACED, false)) != NULL && library->entry == 0)
        set_stage(k, library, MODULE_STARTED);
    if (library == NULL)
        return NULL;

    frame->running = library->number;
    frame->outer_library = state_of(k)->starting_library;
    call_back(call, library->entry, NULL, 0);
    if (!call->is_diverted)
        return NULL;
    set_stage(k, library, MODULE_STARTING);
    edit_state(k)->starting_library = (uint16_t)library->order;
    emu16_registers *r = call->registers;
    if (library->data_segment != 0)
        r->ds = library->data_segment;
    r->ax = library->handle;
    r->di = library->instance;
    r->cx = library->heap_size;
    r->es = r->si = 0; /* no command line */
    return NULL;
}

uint64_t libraries_unneeded(const kernel *k)
{
    uint64_t held = 0;
    const win16_module *module;
    for (uint64_t rest = state_of(k)->loaded; (module = modules_take(k, &rest)) != NULL;) {
        if (module->loads != 0 || module->stage == MODULE_STARTING ||
            module->stage == MODULE_STOPPING)
            held |= module_bit(module);
    }
    return state_of(k)->loaded & ~modules_with_imports(k, held);
}

bool libraries_stop_unneeded(kernel_call *call)
{
    kernel *k = call->k;
    library_frame *frame = CALL_FRAME(call, library_frame);
    const win16_module *library = module_numbered(k, frame->running);
    if (call->is_resumed && library != NULL && library->stage == MODULE_STOPPING)
        set_stage(k, library, MODULE_STOPPED);
    while ((library = pick(k, libraries_unneeded(k), MODULE_STARTED, true)) != NULL) {
        emu16_far wep = module_export(k, library, "WEP", 0);
        if (wep == 0) {
            set_stage(k, library, MODULE_STOPPED);
            continue;
        }
        frame->running = library->number;
        CALL_BACK(call, wep, WEP_FREE_DLL);
        if (call->is_diverted) {
            set_stage(k, library, MODULE_STOPPING);
            if (library->data_segment != 0)
                call->registers->ax = call->registers->ds = library->data_segment;
        }
        return false;
    }
    return announce(call, libraries_unneeded(k), false);
}

void libraries_report_failure(kernel_call *call, const win16_module *failed)
{
    call_ok(call,
            machine_fail(call->k->m, EMU16_BAD_FILE,
                         "the DLL %s refused to load: its entry point returned 0", failed->name));
}

static bool unload_unneeded(kernel_call *call)
{
    if (!libraries_stop_unneeded(call))
        return false;
    loader_unload(call->k, libraries_unneeded(call->k), EMU16_CAUSE_UNLOAD);
    return true;
}

/*
 * Starts the frame's root DLL, which holds one load, and takes that back if it fails. Returns its
 * instance; or 0, after a failure or with the call diverted.
 */
static uint16_t finish_load(kernel_call *call)
{
    library_frame *frame = CALL_FRAME(call, library_frame);
    const win16_module *root = module_numbered(call->k, frame->root);
    if (root != NULL && !frame->has_failed) {
        const win16_module *failed = libraries_start(call, root);
        if (failed == NULL)
            return call->is_diverted ? 0 : root->instance;
        module_edit(call->k, root)->loads -= root->loads != 0;
        frame->has_failed = true;
        edit_state(call->k)->refusing_module = failed->number;
    }
    unload_unneeded(call);
    return 0;
}

emu16_status libraries_begin_host_load(kernel *k, const win16_module *library)
{
    module_edit(k, library)->loads++;
    edit_state(k)->interrupted = *cpu_registers(k->cpu);
    return calls_enter_hidden(k, "StartLibrary", library->number);
}

static uint32_t start_library(kernel_call *call)
{
    kernel *k = call->k;
    if (!call->is_resumed)
        CALL_FRAME(call, library_frame)->root = (uint8_t)smaller(word_argument(call, 0), NO_MODULE);
    uint16_t instance = finish_load(call);
    if (call->is_diverted || call->status != EMU16_OK)
        return 0;
    *call->registers = state_of(k)->interrupted;
    call->is_diverted = true;
    call_ok(call, machine_pause(k->m));
    if (instance == 0)
        libraries_report_failure(call, &k->modules.items[state_of(k)->refusing_module]);
    return 0;
}

/* Cuts the folder and the extension off. */
static const char *stem_of(char *path)
{
    char *stem = path + (path_given_name(path) - path);
    stem[strcspn(stem, ".")] = '\0';
    return stem;
}

static const win16_module *module_in_file(const kernel *k, const char *stem)
{
    const win16_module *module;
    for (uint64_t rest = state_of(k)->loaded; (module = modules_take(k, &rest)) != NULL;) {
        char path[DOS_PATH_SIZE];
        memcpy(path, module->path, sizeof path);
        if (strcasecmp(stem, stem_of(path)) == 0)
            break;
    }
    return module;
}

static uint16_t load_error_for(kernel_call *call, emu16_status status)
{
    if (status == EMU16_NOT_FOUND)
        return LOAD_NOT_FOUND;
    if (status == EMU16_NO_MEMORY)
        return LOAD_NO_MEMORY;
    if (status != EMU16_BAD_FILE)
        call_ok(call, status);
    return LOAD_BAD_FILE;
}

/* A module that emu16 or host functions supply needs no file. */
static uint16_t handle_without_file(const kernel *k, const char *stem)
{
    for (size_t i = 0; i < k->host_imports.count; i++) {
        if (strcasecmp(stem, k->host_imports.items[i].module) == 0)
            return selector_after(FIRST_HOSTED_HANDLE, (unsigned)i);
    }
    return supplied_module_handle(stem);
}

static const char *name_without_file(const kernel *k, uint16_t handle)
{
    size_t index = (handle - FIRST_HOSTED_HANDLE) / SELECTOR_STEP;
    return handle % SELECTOR_STEP == 0 && index < k->host_imports.count
               ? k->host_imports.items[index].module
               : system_module_name(handle);
}

static uint32_t load_library(kernel_call *call)
{
    kernel *k = call->k;
    if (!call->is_resumed) {
        char path[SEARCH_PATH_SIZE + sizeof ".DLL"];
        char copy[SEARCH_PATH_SIZE];
        if (!call_ok(call, machine_read_string(k->m, call->arguments[0], copy, sizeof copy)))
            return 0;
        const char *dot = strrchr(copy, '.');
        (void)snprintf(path, sizeof path, "%s%s", copy, dot && !strpbrk(dot, "\\/") ? "" : ".DLL");
        const char *stem = stem_of(copy);
        if (system_module_handle(stem) != 0)
            return system_module_handle(stem);
        blocks_stir(k, 0, 0);
        const win16_module *library = module_named(k, stem);
        if (library == NULL && !machine_grants_object(k->m, call->service->name, 0))
            return LOAD_NO_MEMORY;
        const win16_module *caller = module_of_segment(k, emu16_segment_of(call->caller));
        emu16_status status =
            library && library->is_library ? EMU16_OK : loader_search(k, path, caller, &library);
        if (status == EMU16_NOT_FOUND && handle_without_file(k, stem) != 0)
            return handle_without_file(k, stem);
        if (status != EMU16_OK)
            return load_error_for(call, status);
        module_edit(k, library)->loads++;
        CALL_FRAME(call, library_frame)->root = library->number;
    }
    uint16_t instance = finish_load(call);
    if (instance != 0)
        object_record(k, EMU16_OBJECT_DLL_LOAD, instance);
    return instance != 0 ? instance : LOAD_ENTRY_FAILED;
}

static uint32_t free_library(kernel_call *call)
{
    if (!call->is_resumed) {
        const win16_module *library = module_of_handle(call->k, word_argument(call, 0));
        /* Programs commonly pass on whatever LoadLibrary gave, even an error. */
        if (library == NULL && word_argument(call, 0) >= FIRST_VALID_HANDLE &&
            name_without_file(call->k, word_argument(call, 0)) == NULL)
            object_tell_misuse(call, word_argument(call, 0), EMU16_OBJECT_UNKNOWN, "a loaded DLL");
        if (library == NULL || !library->is_library || library->loads == 0)
            return 0;
        object_forget(call->k, KIND(DLL_LOAD), library->instance);
        module_edit(call->k, library)->loads--;
    }
    return unload_unneeded(call);
}

/* Handle 0 means the running program. */
static const win16_module *module_argument(const kernel_call *call)
{
    uint16_t handle = word_argument(call, 0);
    return module_of_handle(call->k, handle != 0 ? handle : state_of(call->k)->current.handle);
}

static uint32_t get_module_handle(kernel_call *call)
{
    char name[SEARCH_PATH_SIZE];
    const win16_module *module = NULL;
    if (emu16_segment_of(call->arguments[0]) == 0) {
        module = module_of_handle(call->k, word_argument(call, 0));
    } else if (call_ok(call, machine_read_string(call->k->m, call->arguments[0], name,
                                                 SEARCH_PATH_SIZE))) {
        const char *stem = stem_of(name);
        if (system_module_handle(stem) != 0)
            return system_module_handle(stem);
        module = module_named(call->k, stem);
        module = module != NULL ? module : module_in_file(call->k, stem);
    }
    return module == NULL ? 0 : module->handle;
}

static uint32_t get_module_usage(kernel_call *call)
{
    const win16_module *module = module_of_handle(call->k, word_argument(call, 0));
    return module != NULL ? module_usage(call->k, module)
                          : name_without_file(call->k, word_argument(call, 0)) != NULL;
}

static uint32_t get_module_file_name(kernel_call *call)
{
    const win16_module *module = module_argument(call);
    const char *own = system_module_name(word_argument(call, 0));
    char path[DOS_PATH_SIZE];
    if (own != NULL)
        (void)snprintf(path, sizeof path, SYSTEM_FOLDER "\\%s.DLL", own);
    return module == NULL && own == NULL
               ? 0
               : call_give_text(call, call->arguments[1], signed_argument(call, 2),
                                module != NULL ? module->path : path);
}

/* The segment's handle, and its selector in the high word. */
static uint32_t get_code_handle(kernel_call *call)
{
    const uint16_t selector = block_find(call->k, emu16_segment_of(call->arguments[0]));
    return emu16_make_far(selector, block_handle(call->k, selector));
}

/* Whether emu16 or the host has the function. */
static bool is_known(kernel *k, const char *module, const char *name, uint16_t ordinal)
{
    emu16_far constant = 0;
    if (strcasecmp(module, "KERNEL") == 0)
        constant_resolve(k, name, ordinal, &constant);
    if (constant != 0 || calls_find(k, module, name, ordinal) != 0)
        return true;
    /* The host may have given the name where the guest gives the ordinal, or the reverse. */
    if (name != NULL)
        return calls_host_import(k, module, name, ordinal_of_name(module, name)) != NULL;
    const char *usual = ordinal_name(module, ordinal);
    return calls_host_import(k, module, usual != NULL ? usual : "", ordinal) != NULL;
}

static uint32_t get_proc_address(kernel_call *call)
{
    kernel *k = call->k;
    char text[NE_NAME_SIZE];
    const char *name = NULL;
    uint16_t ordinal = word_argument(call, 1);
    if (emu16_segment_of(call->arguments[1]) != 0) {
        if (!call_ok(call, machine_read_string(k->m, call->arguments[1], text, sizeof text)))
            return 0;
        name = text[0] == '#' ? NULL : text;
        ordinal = name != NULL ? 0 : (uint16_t)strtoul(text + 1, NULL, 10);
    }
    const win16_module *module = module_argument(call);
    const char *module_name = module ? module->name : name_without_file(k, word_argument(call, 0));
    emu16_far address = module ? module_export(k, module, name, ordinal) : 0;
    if (module != NULL && !module->is_library)
        return address;
    if (module_name != NULL && (address != 0 || is_known(k, module_name, name, ordinal)))
        call_ok(call, loader_resolve(k, module_name, name, ordinal, &address));
    return address;
}

const service library_services[] = {
    {0, "StartLibrary", "w:-", start_library, .traits = IS_HIDDEN},
    {46, "FreeModule", "w:w", free_library, .traits = 0},
    {47, "GetModuleHandle", "p:w", get_module_handle, .traits = ZERO_FAILS},
    {48, "GetModuleUsage", "w:w", get_module_usage, .traits = ZERO_FAILS},
    {49, "GetModuleFileName", "wpw:w", get_module_file_name, .traits = ZERO_FAILS},
    {50, "GetProcAddress", "wp:p", get_proc_address, .traits = ZERO_FAILS},
    {93, "GetCodeHandle", "p:d", get_code_handle, .traits = ZERO_FAILS},
    {95, "LoadLibrary", "p:w", load_library, .traits = SMALL_FAILS},
    {96, "FreeLibrary", "w:-", free_library, .traits = 0},
    {0}};

/* Programs and DLLs in memory. A set of modules is a word with a bit for each module's number. */
#ifndef EMU16_LOADER_H
#define EMU16_LOADER_H

#include "image/ne.h"
#include "os/services/services.h"
#include "os/win16/kernel.h"

#define MAX_MODULES 64U
#define NO_MODULE MAX_MODULES /* in place of a number */
#define FOLDER_SIZE 2048U

/* Modules that have no file. No LDT selector has such a value, nor any error of LoadLibrary's. */
#define FIRST_SYSTEM_HANDLE 0x0100U
#define FIRST_HOSTED_HANDLE 0x0200U

typedef enum module_stage {
    MODULE_PLACED,
    MODULE_STARTING,
    MODULE_STARTED,
    MODULE_STOPPING,
    MODULE_STOPPED
} module_stage;

typedef struct win16_module {
    uint8_t number;
    uint8_t stage; /* a module_stage */
    bool is_library;
    bool is_announced; /* its start has been told to TOOLHELP's watchers, and its end has not */
    uint16_t handle;   /* a block that holds the NE header and then the export tables */
    uint16_t table_sizes[3];
    uint16_t instance, data_segment;
    uint16_t first_segment, segment_count; /* their selectors are consecutive */
    uint16_t heap_size, stack_size;
    emu16_far entry, stack;
    uint32_t loads;     /* by LoadLibrary or the host, or as the running program */
    uint32_t order;     /* rises with each module, and is above those of its imports */
    uint32_t symbols;   /* from modules_add */
    uint32_t resources; /* which of the kernel's resource files, from 1; 0 if it has none */
    uint64_t imports;
    char name[NE_NAME_SIZE];
    char path[DOS_PATH_SIZE];
    char folder[FOLDER_SIZE]; /* on the host, with its last slash; empty if it has none */
} win16_module;

static inline uint64_t module_bit(const win16_module *module)
{
    return UINT64_C(1) << module->number;
}

/* From 1, as in its file. The selector must be one of its segments'. */
static inline uint16_t module_segment_number(const win16_module *module, uint16_t selector)
{
    return (uint16_t)(selector / SELECTOR_STEP - module->first_segment / SELECTOR_STEP + 1);
}

win16_module *module_edit(kernel *k, const win16_module *module);

/* Takes one module out of the set; NULL once it is empty. */
const win16_module *modules_take(const kernel *k, uint64_t *set);

/* The set together with all that it imports, directly or indirectly. */
uint64_t modules_with_imports(const kernel *k, uint64_t set);

/* Each gives NULL if no such module is loaded. */
const win16_module *module_numbered(const kernel *k, unsigned number);
const win16_module *module_named(const kernel *k, const char *name);
const win16_module *module_of_segment(const kernel *k, uint16_t selector);
/* By its handle, its instance or any of its segments, or by its task's handle. */
const win16_module *module_of_handle(const kernel *k, uint16_t handle);

uint16_t module_usage(const kernel *k, const win16_module *module);
ne_exports module_exports(const kernel *k, const win16_module *module);

/* 0 if the entry lies in no segment. */
emu16_far module_entry_address(const win16_module *module, const ne_entry *entry);

/* By name, or if that is NULL by ordinal. 0 if there is none. */
emu16_far module_export(const kernel *k, const win16_module *module, const char *name,
                        uint16_t ordinal);

/* Windows' own modules, which are never loaded from a file. 0 or NULL for any other. */
uint16_t system_module_handle(const char *name);

/* These two also know the modules that emu16 supplies only if the program has no such file. */
uint16_t supplied_module_handle(const char *name);
const char *system_module_name(uint16_t handle);

/* Finds the address of an import from any module. On failure it is 0, and the error is set. */
emu16_status loader_resolve(kernel *k, const char *module, const char *name, uint16_t ordinal,
                            emu16_far *address);

/*
 * Places a host file and the DLLs that it imports, none of them started, with no load counted. A
 * DLL that is loaded already is used as it is. After a failure nothing new is left.
 */
emu16_status loader_load(kernel *k, const machine_program *program, const win16_module **module);

/* The same for a file that `requester` (may be NULL) names. EMU16_NOT_FOUND if there is none. */
emu16_status loader_search(kernel *k, const char *file_name, const win16_module *requester,
                           const win16_module **module);

/*
 * Gives the guest a path for a file in the host's folder of `neighbour`, which may be NULL. Off the
 * drives that is a read-only copy. EMU16_NOT_FOUND if there is no such file, or it is hidden.
 */
emu16_status loader_lend_neighbour(kernel *k, const char *file_name, const win16_module *neighbour,
                                   char dos_path[DOS_PATH_SIZE]);

/*
 * Frees the modules' segments and shared blocks. When a task ends, their symbols stay until KERNEL
 * is next used, for reports on the finished run.
 */
void loader_unload(kernel *k, uint64_t set, emu16_block_cause cause);
void loader_forget_retired(kernel *k);

/* ---- constants.c ---- */

uint16_t windows_flags(const kernel *k);

/*
 * By name, or if that is NULL by ordinal. `*address` gets the value in both halves, or 0 if there
 * is no such constant. A selector for a fixed address is made on first use, which can fail.
 */
emu16_status constant_resolve(kernel *k, const char *name, uint16_t ordinal, emu16_far *address);

/* ---- names.c ---- */

/* `name` is in any case, and may be MODULE!name or MODULE!ordinal. */
bool names_find(emu16 *m, const char *name, emu16_symbol *symbol);
bool names_at(emu16 *m, emu16_far address, emu16_symbol *symbol);

#endif

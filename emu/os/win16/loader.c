/* Finding NE files, placing their segments and linking them. */
#include "os/win16/loader.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/bytes.h"
#include "base/file.h"
#include "decode/opcodes.h"
#include "machine/modules.h"
#include "os/win16/blocks.h"
#include "os/win16/calls.h"
#include "os/win16/resources.h"
#include "os/win16/search.h"
#include "os/win16/selectors.h"
#include "os/win16/stubs.h"
#include "os/win16/user/system.h"

#define LEAST_STACK 0x1400U
#define LEAST_HEAP 0x100U
#define MAX_LIBRARY_SIZE (64U << 20)
#define MAX_IMPORTED_MODULES 255U
#define MOVEABLE_REFERENCE 0xFFU
#define PROLOG_SIZE 3U

/* One file on its way into memory. */
typedef struct load {
    kernel *k;
    ne_file file;
    win16_module *module;
} load;

static emu16_error *error_of(const load *l)
{
    return machine_error(l->k->m);
}

static uint16_t segment_selector(const load *l, unsigned number)
{
    return number == 0 ? 0 : selector_after(l->module->first_segment, number - 1);
}

/* ---- Placing ---- */

static emu16_status place_tables(load *l)
{
    kernel *k = l->k;
    const ne_exports *exports = &l->file.exports;
    const ne_span tables[] = {exports->entries, exports->names[0], exports->names[1]};
    block_request request = {.size = NE_HEADER_SIZE, .kind = EMU16_SEGMENT_SYSTEM};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        request.size += l->module->table_sizes[i] = (uint16_t)tables[i].size;
    uint16_t handle = block_create_making_room(k, &request);
    if (handle == 0)
        return kernel_shortage(k, l->file.path);

    uint8_t *to = mempcpy(block_bytes(k, handle), l->file.header, NE_HEADER_SIZE);
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        to = mempcpy(to, tables[i].bytes, tables[i].size);
    edit_entry(k, handle)->owner = l->module->handle = l->module->instance = handle;
    edit_entry(k, handle)->module = l->module->number;
    edit_state(k)->loaded |= module_bit(l->module);
    return EMU16_OK;
}

/* Adds the stack and the local heap to the segments that hold them. 0 if they cannot fit. */
static uint32_t extend_segment(load *l, unsigned number, uint32_t size)
{
    const ne_file *file = &l->file;
    win16_module *module = l->module;
    if (!module->is_library && number == file->stack_segment) {
        uint32_t room = SEGMENT_SIZE - size;
        if (file->stack_size > room && file->sp == 0)
            return 0;
        uint32_t heap = number == file->data_segment ? smaller(file->heap_size, room) : 0;
        uint32_t least = file->sp == 0 ? smaller(LEAST_STACK, room - heap) : 0;
        module->stack_size = (uint16_t)larger(file->stack_size, least);
        size += smaller(module->stack_size, room);
        uint16_t sp = file->sp != 0 ? file->sp : (uint16_t)(smaller(size, UINT16_MAX) & ~1U);
        module->stack = emu16_make_far(segment_selector(l, number), sp);
    }
    if (number == file->data_segment && file->heap_size != 0) {
        /* LocalInit ends a heap up to two bytes short of its segment's end. */
        uint32_t room = SEGMENT_SIZE - smaller(size + 2, SEGMENT_SIZE);
        uint32_t heap = smaller(larger(file->heap_size, LEAST_HEAP), room);
        module->heap_size = heap < LEAST_HEAP ? 0 : (uint16_t)heap;
        size += module->heap_size == 0 ? 0 : heap + 2;
    }
    return size;
}

static emu16_status place_segment(load *l, unsigned number)
{
    kernel *k = l->k;
    ne_segment segment = ne_segment_at(&l->file, number);
    bool is_data = segment.flags & NE_SEGMENT_DATA;
    /* Windows 3.1 heeds the flag only in a DLL. */
    bool is_fixed = l->module->is_library && !(segment.flags & NE_SEGMENT_MOVEABLE);
    block_request request = {.size = extend_segment(l, number, segment.size),
                             .flags = is_fixed ? 0 : GMEM_MOVEABLE,
                             .owner = l->module->handle,
                             .kind = is_data ? EMU16_SEGMENT_PROGRAM : EMU16_SEGMENT_CODE,
                             .type = is_data ? CPU_SEGMENT_DATA : CPU_SEGMENT_CODE,
                             .is_fixed = is_fixed,
                             .selector = segment_selector(l, number)};
    if (is_data && (segment.flags & NE_SEGMENT_READ_ONLY) && number != l->file.data_segment)
        request.type = CPU_SEGMENT_READ_ONLY;
    if (request.size == 0)
        return ne_fail(&l->file, error_of(l), "its data and stack exceed 64 KiB");
    if (block_create_making_room(k, &request) == 0)
        return kernel_shortage(k, l->file.path);
    if (!ne_unpack(&segment, block_bytes(k, request.selector)))
        return ne_fail(&l->file, error_of(l), "the iterated data of segment %u is malformed",
                       number);
    return EMU16_OK;
}

/* Huge data steps from one segment to the next, so the selectors are consecutive. */
static emu16_status place_segments(load *l)
{
    kernel *k = l->k;
    const ne_file *file = &l->file;
    win16_module *module = l->module;
    module->segment_count = file->segment_count;
    module->first_segment = selectors_take(k, file->segment_count);
    if (module->first_segment == 0 && file->segment_count != 0)
        return kernel_shortage(k, file->path);
    emu16_status status = EMU16_OK;
    for (unsigned number = 1; number <= file->segment_count; number++) {
        if (status == EMU16_OK)
            status = place_segment(l, number);
        if (block_find(k, segment_selector(l, number)) == 0)
            selectors_return(k, segment_selector(l, number), 1);
    }
    module->data_segment = segment_selector(l, file->data_segment);
    if (module->data_segment != 0)
        module->instance = block_handle(k, module->data_segment);
    if (file->code_segment != 0)
        module->entry = emu16_make_far(segment_selector(l, file->code_segment), file->ip);
    return status;
}

/* ---- Linking ---- */

static bool is_hosted(const kernel *k, const win16_module *module, const char *name,
                      uint16_t *ordinal, char exported[NE_NAME_SIZE])
{
    if (k->host_imports.count == 0)
        return false;
    ne_exports exports = module_exports(k, module);
    if (name != NULL)
        *ordinal = ne_find_ordinal(&exports, name);
    ne_find_name(&exports, *ordinal, exported);
    const emu16_import *hosted = calls_host_import(k, module->name, exported, *ordinal);
    if (hosted != NULL && hosted->name[0] == '\0')
        exported[0] = '\0';
    return hosted != NULL && hosted->function != NULL;
}

emu16_status loader_resolve(kernel *k, const char *module, const char *name, uint16_t ordinal,
                            emu16_far *address)
{
    const win16_module *library = system_module_handle(module) ? NULL : module_named(k, module);
    char exported[NE_NAME_SIZE] = "";
    *address = 0;
    if (library == NULL)
        *address = calls_find(k, module, name, ordinal);
    else if (is_hosted(k, library, name, &ordinal, exported))
        name = exported[0] != '\0' ? exported : NULL;
    else
        *address = module_export(k, library, name, ordinal);
    if (*address == 0 && strcasecmp(module, "KERNEL") == 0) {
        emu16_status status = constant_resolve(k, name, ordinal, address);
        if (status != EMU16_OK)
            return status;
    }
    if (*address == 0)
        *address = calls_foreign_stub(k, module, name, ordinal);
    return *address != 0 ? EMU16_OK : machine_error(k->m)->code;
}

static emu16_status load_imports(load *l)
{
    if (l->file.module_count > MAX_IMPORTED_MODULES)
        return ne_fail(&l->file, error_of(l), "it imports from %u modules", l->file.module_count);
    for (unsigned number = 1; number <= l->file.module_count; number++) {
        char name[NE_NAME_SIZE + sizeof ".DLL"];
        if (!ne_module_name(&l->file, number, name))
            return ne_fail(&l->file, error_of(l), "imported module %u has no name", number);
        if (system_module_handle(name) != 0)
            continue;
        const win16_module *library = module_named(l->k, name);
        memcpy(name + strlen(name), ".DLL", sizeof ".DLL");
        emu16_status status = library ? EMU16_OK : loader_search(l->k, name, l->module, &library);
        /* A missing DLL matters only if it is called. */
        if (status != EMU16_OK && status != EMU16_NOT_FOUND)
            return status;
        if (library != NULL)
            l->module->imports |= module_bit(library);
    }
    return EMU16_OK;
}

/* `*value` stays 0 if the relocation names nothing. */
static emu16_status find_target(load *l, const ne_relocation *relocation, emu16_far *value)
{
    if (relocation->target == NE_TARGET_INTERNAL) {
        ne_entry entry = {.segment = (uint8_t)relocation->first, .offset = relocation->second};
        if (relocation->first != MOVEABLE_REFERENCE ||
            ne_find_entry(&l->file.exports, relocation->second, &entry))
            *value = module_entry_address(l->module, &entry);
        return EMU16_OK;
    }
    char module[NE_NAME_SIZE];
    char name[NE_NAME_SIZE];
    bool is_by_name = relocation->target == NE_TARGET_NAME;
    if (!ne_module_name(&l->file, relocation->first, module) ||
        (is_by_name ? !ne_imported_name(&l->file, relocation->second, name)
                    : relocation->second == 0))
        return EMU16_OK;
    return loader_resolve(l->k, module, is_by_name ? name : NULL, relocation->second, value);
}

static emu16_status relocate_segment(load *l, unsigned number)
{
    ne_segment segment = ne_segment_at(&l->file, number);
    ne_image image = {block_bytes(l->k, segment_selector(l, number)), segment.size, segment.size};
    for (size_t i = 0; i < ne_relocation_count(&segment); i++) {
        ne_relocation relocation = ne_relocation_at(&segment, i);
        if (relocation.target == NE_TARGET_X87)
            continue; /* the machine has an x87, so the instruction stays as it is */
        emu16_far value = 0;
        emu16_status status = find_target(l, &relocation, &value);
        if (status != EMU16_OK)
            return status;
        const char *flaw = value == 0 ? "has no target" : ne_relocate(&image, &relocation, value);
        if (flaw != NULL)
            return ne_fail(&l->file, error_of(l), "relocation %zu of segment %u %s", i + 1, number,
                           flaw);
    }
    return EMU16_OK;
}

/* Compilers start a far function by copying DS to AX, and leave it to the loader to change that. */
static void patch_prolog(load *l, const ne_entry *entry)
{
    static const uint8_t by_stack[PROLOG_SIZE] = {0x1E, 0x58, OPCODE_NOP}; /* push ds; pop ax */
    static const uint8_t by_move[PROLOG_SIZE] = {0x8C, 0xD8, OPCODE_NOP};  /* mov ax, ds */
    uint16_t selector = emu16_segment_of(module_entry_address(l->module, entry));
    const ldt_entry *block = entry_of(l->k, selector);
    if (selector == 0 || block->kind != EMU16_SEGMENT_CODE ||
        entry->offset + PROLOG_SIZE > block->size)
        return;
    uint8_t *prolog = cpu_poke(l->k->cpu, block->store + entry->offset, PROLOG_SIZE);
    if (memcmp(prolog, by_stack, PROLOG_SIZE) != 0 && memcmp(prolog, by_move, PROLOG_SIZE) != 0)
        return;
    if ((entry->flags & NE_ENTRY_SHARED_DATA) && l->module->data_segment != 0) {
        prolog[0] = OPCODE_MOV_AX;
        store16(prolog + 1, l->module->data_segment);
    } else if ((entry->flags & NE_ENTRY_EXPORTED) && (l->file.flags & NE_INSTANCE_DATA)) {
        memset(prolog, OPCODE_NOP, PROLOG_SIZE);
    }
}

static emu16_status link_module(load *l)
{
    emu16_status status = load_imports(l);
    for (unsigned number = 1; number <= l->file.segment_count && status == EMU16_OK; number++)
        status = relocate_segment(l, number);
    ne_entry_cursor cursor = {.rest = l->file.exports.entries};
    for (ne_entry entry; status == EMU16_OK && ne_next_entry(&cursor, &entry);)
        patch_prolog(l, &entry);
    return status;
}

static emu16_status add_symbols(load *l, const machine_program *program)
{
    uint16_t selectors[NE_MAX_SEGMENTS] = {0};
    for (unsigned i = 0; i < l->file.segment_count; i++)
        selectors[i] = segment_selector(l, i + 1);
    const loaded_module placed = {.name = l->module->name,
                                  .selectors = selectors,
                                  .selector_count = l->file.segment_count,
                                  .data_segment = l->module->data_segment,
                                  .is_library = l->module->is_library};
    return modules_add(l->k->m, program, placed, &l->module->symbols);
}

/* ---- Loading ---- */

static emu16_status check_program(const load *l)
{
    const ne_file *file = &l->file;
    if (state_of(l->k)->current.handle != state_of(l->k)->host.handle)
        return machine_fail(l->k->m, EMU16_BAD_ARGUMENT,
                            "%s cannot start until the running program has ended", file->path);
    if (file->code_segment == 0 || file->stack_segment == 0 || file->data_segment == 0)
        return ne_fail(file, error_of(l), "it lacks an entry point, a stack or a DGROUP");
    return EMU16_OK;
}

/* `dos_path` is NULL for a file that did not come from a drive. */
static emu16_status begin_module(load *l, const machine_program *program, const char *dos_path)
{
    kernel *k = l->k;
    loader_forget_retired(k);
    if (state_of(k)->loaded == UINT64_MAX)
        return machine_fail(k->m, EMU16_NO_MEMORY, "%s would be one module past the limit of %u",
                            program->path, MAX_MODULES);
    uint8_t number = (uint8_t)__builtin_ctzll(~state_of(k)->loaded);
    win16_module *module = l->module = RESERVED_EDIT(k, modules, number);
    *module = (win16_module){.number = number, .is_library = l->file.flags & NE_LIBRARY};
    memcpy(module->name, l->file.name, sizeof module->name);
    if (dos_path != NULL) {
        (void)snprintf(module->path, sizeof module->path, "%s", dos_path);
        return EMU16_OK;
    }
    /* In full, because the host may change its own folder before the guest calls LoadLibrary. */
    char *full = !program->is_off_host ? realpath(program->path, NULL) : NULL;
    size_t length = full == NULL ? 0 : (size_t)(strrchr(full, '/') + 1 - full);
    if (length != 0 && length < sizeof module->folder)
        memcpy(module->folder, full, length);
    free(full);
    return dos_place_program(k->dos, program, module->path);
}

static emu16_status load_file(kernel *k, const machine_program *program, const char *dos_path,
                              bool must_be_library, const win16_module **module)
{
    load l = {.k = k};
    emu16_status status =
        ne_open(&l.file, program->path, (ne_span){program->bytes, program->size}, error_of(&l));
    if (status != EMU16_OK)
        return status;
    bool is_library = l.file.flags & NE_LIBRARY;
    if (must_be_library && !is_library)
        return machine_fail(k->m, EMU16_BAD_FILE, "%s is a program, not a DLL", program->path);
    const win16_module *known = module_named(k, l.file.name);
    if (is_library && known != NULL && known->is_library) {
        *module = known;
        return EMU16_OK;
    }

    uint64_t before = state_of(k)->loaded;
    status = is_library ? EMU16_OK : check_program(&l);
    if (status == EMU16_OK)
        status = begin_module(&l, program, dos_path);
    if (status == EMU16_OK)
        status = place_tables(&l);
    if (status == EMU16_OK)
        status = place_segments(&l);
    if (status == EMU16_OK)
        status = link_module(&l);
    if (status == EMU16_OK)
        status = resources_keep(k, &l.file, l.module);
    if (status == EMU16_OK)
        status = add_symbols(&l, program);
    if (status != EMU16_OK) {
        loader_unload(k, state_of(k)->loaded & ~before, EMU16_CAUSE_UNLOAD);
        return status;
    }
    l.module->order = ++edit_state(k)->loads;
    *module = l.module;
    return EMU16_OK;
}

emu16_status loader_load(kernel *k, const machine_program *program, const win16_module **module)
{
    return load_file(k, program, NULL, false, module);
}

/* It takes only a regular file that the folder lists, so no name or link can lead outside. */
static bool find_in_folder(const char *folder, const char *file_name, char *path, size_t capacity)
{
    DIR *listing = folder[0] == '\0' ? NULL : opendir(folder);
    if (listing == NULL)
        return false;
    char best[NAME_MAX + 1] = "";
    for (const struct dirent *item; (item = readdir(listing)) != NULL;) {
        struct stat facts;
        if (strcasecmp(item->d_name, file_name) == 0 && strcmp(item->d_name, best) > 0 &&
            fstatat(dirfd(listing), item->d_name, &facts, AT_SYMLINK_NOFOLLOW) == 0 &&
            S_ISREG(facts.st_mode))
            (void)snprintf(best, sizeof best, "%s", item->d_name);
    }
    closedir(listing);
    (void)snprintf(path, capacity, "%s%s", folder, best);
    return best[0] != '\0';
}

static emu16_status load_beside(kernel *k, const char *file_name, const win16_module *neighbour,
                                const win16_module **module)
{
    char path[FOLDER_SIZE + NAME_MAX + 1];
    if (neighbour == NULL || !find_in_folder(neighbour->folder, file_name, path, sizeof path))
        return EMU16_NOT_FOUND;
    char *bytes = NULL;
    machine_program program = {.path = path};
    emu16_status status =
        file_read(path, MAX_LIBRARY_SIZE, &bytes, &program.size, machine_error(k->m));
    program.bytes = (const uint8_t *)bytes;
    if (status == EMU16_OK)
        status = load_file(k, &program, NULL, true, module);
    free(bytes);
    return status;
}

emu16_status loader_lend_neighbour(kernel *k, const char *file_name, const win16_module *neighbour,
                                   char dos_path[DOS_PATH_SIZE])
{
    char path[FOLDER_SIZE + NAME_MAX + 1];
    char *bytes = NULL;
    machine_program file = {.path = path};
    if (neighbour == NULL || file_name[0] == '.' ||
        !find_in_folder(neighbour->folder, file_name, path, sizeof path) ||
        file_read(path, MAX_LIBRARY_SIZE, &bytes, &file.size, NULL) != EMU16_OK)
        return EMU16_NOT_FOUND;
    file.bytes = (const uint8_t *)bytes;
    const emu16_status status = dos_place_program(k->dos, &file, dos_path);
    free(bytes);
    return status;
}

static emu16_status load_from_drive(kernel *k, const char *path, const win16_module **module)
{
    dos_file file;
    emu16_status status = dos_read_program(k->dos, path, &file);
    if (status == EMU16_OK)
        status =
            file.error ? EMU16_NOT_FOUND : load_file(k, &file.program, file.path, true, module);
    dos_release_program(&file);
    return status;
}

emu16_status loader_search(kernel *k, const char *file_name, const win16_module *requester,
                           const win16_module **module)
{
    if (path_given_name(file_name) != file_name)
        return load_from_drive(k, file_name, module);
    file_search search = {.name = file_name, .requester = requester};
    emu16_status status = EMU16_NOT_FOUND;
    while (status == EMU16_NOT_FOUND && search_next_place(k, &search)) {
        /* A module's own folder may lie outside the drive. */
        status = load_beside(k, file_name, search.neighbour, module);
        if (status == EMU16_NOT_FOUND)
            status = load_from_drive(k, search.path, module);
    }
    return status;
}

/* ---- Unloading ---- */

static void forget_symbols(kernel *k, uint64_t set)
{
    for (const win16_module *module; (module = modules_take(k, &set)) != NULL;) {
        if (module->symbols != 0)
            modules_remove(k->m, module->symbols);
    }
}

void loader_forget_retired(kernel *k)
{
    forget_symbols(k, state_of(k)->retired);
    edit_state(k)->retired = 0;
}

void loader_unload(kernel *k, uint64_t set, emu16_block_cause cause)
{
    const win16_module *module;
    for (uint64_t rest = set; (module = modules_take(k, &rest)) != NULL;) {
        user_forget_module(k, module->handle);
        blocks_free_owned(k, module->handle, module->is_library ? EMU16_CAUSE_UNLOAD : cause);
    }
    edit_state(k)->loaded &= ~set;
    for (uint64_t rest = state_of(k)->loaded; (module = modules_take(k, &rest)) != NULL;) {
        if (module->imports & set)
            module_edit(k, module)->imports &= ~set;
    }
    if (cause == EMU16_CAUSE_TASK_END)
        edit_state(k)->retired |= set;
    else
        forget_symbols(k, set);
}

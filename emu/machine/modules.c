/*
 * Maps and placements are kept on the host for the machine's life, once each, because a restore
 * may bring any of them back. The list of those loaded now is in the CPU's memory.
 */
#include "machine/modules.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/bytes.h"
#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "machine/module_list.h"

#define MAX_LOADED 512

typedef struct loaded_list {
    uint64_t generation;
    char model;
    uint32_t count;
    uint32_t ids[MAX_LOADED];
} loaded_list;

/* Tells one version of a file, or one built-in text, from all others. */
typedef struct map_origin {
    uint64_t device, inode, size, seconds, nanoseconds, built_in, is_segmented;
} map_origin;

typedef struct known_map {
    map_origin origin;
    map *map;
    char *text; /* as it was read, for dumps */
} known_map;

typedef struct modules {
    emu16_address loaded;
    uint64_t changes;
    ARRAY(known_map) maps;
    ARRAY(module) known; /* an id is an index plus one */
} modules;

static void free_placement(const module_placement *placement)
{
    free((void *)placement->name);
    free((void *)placement->selectors);
}

static void destroy(void *object)
{
    modules *all = object;
    for (size_t i = 0; i < all->maps.count; i++) {
        map_free(all->maps.items[i].map);
        free(all->maps.items[i].text);
    }
    for (size_t i = 0; i < all->known.count; i++)
        free_placement(&all->known.items[i].placement);
    free(all->maps.items);
    free(all->known.items);
    free(all);
}

static modules *open_modules(emu16 *m)
{
    modules *all = machine_attached(m, MACHINE_SLOT_MODULES);
    if (all != NULL)
        return all;
    const emu16_address loaded = cpu_reserve(machine_cpu(m), sizeof(loaded_list));
    all = loaded != 0 ? calloc(1, sizeof *all) : NULL;
    if (all != NULL) {
        all->loaded = loaded;
        machine_attach(m, MACHINE_SLOT_MODULES, all, destroy);
    }
    return all;
}

static const loaded_list *loaded_now(const emu16 *m)
{
    static const loaded_list none;
    const modules *all = machine_attached(m, MACHINE_SLOT_MODULES);
    return all != NULL ? cpu_peek(machine_cpu(m), all->loaded) : &none;
}

/* A DLL's model counts only where there is no program. */
static char find_model(const emu16 *m)
{
    const module *chosen = module_at(m, 0);
    const module *older;
    for (size_t i = 1; chosen != NULL && chosen->is_library && (older = module_at(m, i)) != NULL;
         i++)
        chosen = older->is_library ? chosen : older;
    return chosen != NULL && chosen->map != NULL ? chosen->map->model : 0;
}

static loaded_list *change_loaded(emu16 *m, modules *all)
{
    loaded_list *list = cpu_poke(machine_cpu(m), all->loaded, sizeof *list);
    list->generation = ++all->changes;
    return list;
}

/* ---- Finding the map ---- */

/* `built_in` is the map's text, or NULL to read `path`. */
static emu16_status get_map(modules *all, const char *path, const char *built_in, bool is_segmented,
                            const map **result, emu16_error *error)
{
    struct stat file = {0};
    const bool is_known_file = built_in == NULL && stat(path, &file) == 0;
    known_map entry = {.origin = {file.st_dev, file.st_ino, (uint64_t)file.st_size,
                                  (uint64_t)file.st_mtim.tv_sec, (uint64_t)file.st_mtim.tv_nsec,
                                  (uintptr_t)built_in, is_segmented}};
    for (size_t i = 0; (is_known_file || built_in != NULL) && i < all->maps.count; i++) {
        if (memcmp(&all->maps.items[i].origin, &entry.origin, sizeof entry.origin) == 0) {
            *result = all->maps.items[i].map;
            return EMU16_OK;
        }
    }
    if (!ARRAY_RESERVE(&all->maps, all->maps.count + 1))
        return error_no_memory(error);

    size_t size = 0;
    emu16_status status = EMU16_OK;
    if (built_in == NULL)
        status = file_read(path, MAP_MAX_BYTES, &entry.text, &size, error);
    else if ((entry.text = strdup(built_in)) != NULL)
        size = strlen(entry.text);
    /* The reader takes its copy apart. */
    char *text = entry.text != NULL ? malloc(size + 1) : NULL;
    if (text != NULL)
        status = map_read(path, memcpy(text, entry.text, size + 1), size, is_segmented, &entry.map,
                          error);
    else if (status == EMU16_OK)
        status = error_no_memory(error);
    if (status != EMU16_OK)
        free(entry.text);
    if (status == EMU16_OK) {
        all->maps.items[all->maps.count++] = entry;
        *result = entry.map;
    }
    return status;
}

/* GAME.MAP beside GAME.EXE may be a level rather than a linker's map, which is no error. */
static emu16_status get_map_beside(modules *all, const char *program, bool is_segmented,
                                   const map **result, emu16_error *error)
{
    static const char *const extensions[] = {"map", "MAP"};
    const char *dot = strrchr(program, '.');
    const size_t stem =
        dot != NULL && strchr(dot, '/') == NULL ? (size_t)(dot - program) : strlen(program);
    for (size_t i = 0; i < COUNT_OF(extensions); i++) {
        char *path;
        if (asprintf(&path, "%.*s.%s", (int)stem, program, extensions[i]) < 0)
            return error_no_memory(error);
        struct stat file;
        emu16_error cause;
        const emu16_status status = stat(path, &file) == 0 && S_ISREG(file.st_mode)
                                        ? get_map(all, path, NULL, is_segmented, result, &cause)
                                        : EMU16_NOT_FOUND;
        free(path);
        if (status != EMU16_OK && status != EMU16_NOT_FOUND)
            *error = cause;
        if (status != EMU16_NOT_FOUND)
            return status;
    }
    return EMU16_OK;
}

static emu16_status get_program_map(modules *all, const machine_program *program, bool is_segmented,
                                    const map **result, emu16_error *error)
{
    if (program->map_text != NULL)
        return get_map(all, program->path, program->map_text, is_segmented, result, error);
    if (program->map_path != NULL)
        return get_map(all, program->map_path, NULL, is_segmented, result, error);
    return get_map_beside(all, program->path, is_segmented, result, error);
}

/* ---- Placing it ---- */

bool module_relocate(const module *loaded, emu16_far in_map, emu16_far *address)
{
    const module_placement *place = &loaded->placement;
    uint16_t segment = emu16_segment_of(in_map);
    if (place->selectors == NULL)
        segment += place->load_segment;
    else if (segment >= 1 && segment <= place->selector_count && place->selectors[segment - 1] != 0)
        segment = place->selectors[segment - 1];
    else
        return false;
    *address = emu16_make_far(segment, emu16_offset_of(in_map));
    return true;
}

static bool is_same_module(const module *a, const module *b)
{
    const module_placement *p = &a->placement;
    const module_placement *q = &b->placement;
    return a->map == b->map && p->load_segment == q->load_segment &&
           p->data_segment == q->data_segment && p->selector_count == q->selector_count &&
           strcmp(p->name, q->name) == 0 &&
           (p->selectors == NULL || q->selectors == NULL ||
            memcmp(p->selectors, q->selectors, p->selector_count * sizeof *p->selectors) == 0);
}

/* The id of a module like `wanted`, whose name and selectors are copied. 0 if there is no memory.
 */
static uint32_t remember(modules *all, module wanted)
{
    module_placement *place = &wanted.placement;
    const size_t bytes = place->selector_count * sizeof *place->selectors;
    char *name = strdup(place->name);
    uint16_t *selectors = place->selectors != NULL ? malloc(bytes + 1) : NULL;
    const bool is_copied = name != NULL && (selectors != NULL || place->selectors == NULL);
    if (is_copied && selectors != NULL)
        memcpy(selectors, place->selectors, bytes);
    place->name = name;
    place->selectors = selectors;

    uint32_t id = 0;
    if (is_copied) {
        text_make_printable(name);
        for (size_t i = 0; id == 0 && i < all->known.count; i++)
            id = is_same_module(&all->known.items[i], &wanted) ? (uint32_t)i + 1 : 0;
        if (id == 0 && ARRAY_PUSH(&all->known, wanted))
            return (uint32_t)all->known.count;
    }
    free_placement(place);
    return id;
}

static bool is_library(const machine_program *program)
{
    enum {
        NE_POINTER = 0x3C,
        NE_FLAGS = 0x0C,
        NE_LIBRARY = 0x8000
    };
    const size_t header = program->size >= NE_POINTER + 4 ? load32(program->bytes + NE_POINTER) : 0;
    return header != 0 && header + NE_FLAGS + 2 <= program->size &&
           (load16(program->bytes + header + NE_FLAGS) & NE_LIBRARY) != 0;
}

emu16_status modules_add(emu16 *m, const machine_program *program,
                         const module_placement *placement, uint32_t *id)
{
    modules *all = open_modules(m);
    if (all == NULL)
        return error_no_memory(machine_error(m));
    if (loaded_now(m)->count == MAX_LOADED)
        return machine_fail(m, EMU16_NO_MEMORY, "more than the limit of %d modules are loaded",
                            MAX_LOADED);

    const bool is_segmented = placement->selectors != NULL;
    module loaded = {.placement = *placement, .is_library = is_segmented && is_library(program)};
    const emu16_status status =
        get_program_map(all, program, is_segmented, &loaded.map, machine_error(m));
    if (status != EMU16_OK)
        return status;
    emu16_far dgroup;
    if (placement->data_segment == 0 && loaded.map != NULL && loaded.map->has_dgroup &&
        module_relocate(&loaded, emu16_make_far(loaded.map->dgroup, 0), &dgroup))
        loaded.placement.data_segment = emu16_segment_of(dgroup);

    *id = remember(all, loaded);
    if (*id == 0)
        return error_no_memory(machine_error(m));
    loaded_list *list = change_loaded(m, all);
    list->ids[list->count++] = *id;
    list->model = find_model(m);
    machine_note_load(m);
    return EMU16_OK;
}

void modules_remove(emu16 *m, uint32_t id)
{
    for (uint32_t i = loaded_now(m)->count; i-- > 0;) {
        if (loaded_now(m)->ids[i] == id) {
            loaded_list *list = change_loaded(m, machine_attached(m, MACHINE_SLOT_MODULES));
            memmove(&list->ids[i], &list->ids[i + 1], (--list->count - i) * sizeof id);
            list->model = find_model(m);
            return;
        }
    }
}

const module *module_at(const emu16 *m, size_t index)
{
    const modules *all = machine_attached(m, MACHINE_SLOT_MODULES);
    const loaded_list *list = loaded_now(m);
    return index < list->count ? &all->known.items[list->ids[list->count - 1 - index] - 1] : NULL;
}

static const known_map *entry_of(const emu16 *m, const map *symbols)
{
    const modules *all = machine_attached(m, MACHINE_SLOT_MODULES);
    const known_map *entry = all->maps.items;
    while (entry->map != symbols)
        entry++;
    return entry;
}

const char *modules_map_text(const emu16 *m, const map *symbols)
{
    return entry_of(m, symbols)->text;
}

void modules_name_file(emu16 *m, size_t index, const char *name)
{
    const map *symbols = module_at(m, 0)->map;
    char *copy = symbols != NULL && index < symbols->files.count ? strdup(name) : NULL;
    if (copy != NULL) {
        free(symbols->files.items[index]);
        symbols->files.items[index] = copy;
    }
}

char modules_model(const emu16 *m)
{
    return loaded_now(m)->model;
}

char modules_model_of(const emu16 *m, const char *name)
{
    const module *loaded;
    for (size_t i = 0; (loaded = module_at(m, i)) != NULL; i++) {
        if (loaded->placement.name == name && loaded->map != NULL)
            return loaded->map->model;
    }
    return 0;
}

uint64_t modules_generation(const emu16 *m)
{
    return loaded_now(m)->generation;
}

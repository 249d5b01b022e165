#include "symbols/readers.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/bytes.h"
#include "base/error.h"
#include "base/file.h"
#include "symbols/layout.h"
#include "symbols/verify.h"

/* A table's source is this, and then the size and the bytes of each of its three files. */
#define SOURCE_MAGIC "emu16 symbols\x1A"
#define SOURCE_MAGIC_SIZE (sizeof SOURCE_MAGIC - 1)
#define FILE_COUNT 3
#define EACH_FILE(files)                                                                           \
    {                                                                                              \
        &(files)->program, &(files)->debug, &(files)->map                                          \
    }

const char *const map_extensions[] = {"map", NULL};
const char *const debug_extensions[] = {"tds", "sym", "dbg", NULL};

char *symbols_find_file(const char *program, const char *const *extensions)
{
    const char *dot = strrchr(basename(program), '.');
    const int stem_length = dot != NULL ? (int)(dot - program) : (int)strlen(program);
    char *found = NULL;
    for (const char *const *end = extensions; *end != NULL && found == NULL; end++) {
        char wanted[PATH_MAX];
        (void)snprintf(wanted, sizeof wanted, "%.*s.%s", stem_length, program, *end);
        found = file_find_in_any_case(wanted);
    }
    return found;
}

/* ---- A table's copy of its files ---- */

static bool split_source(const char *bytes, size_t size, symbol_files *files)
{
    if (size < SOURCE_MAGIC_SIZE || memcmp(bytes, SOURCE_MAGIC, SOURCE_MAGIC_SIZE) != 0)
        return false;
    symbol_file *const each[FILE_COUNT] = EACH_FILE(files);
    size_t at = SOURCE_MAGIC_SIZE;
    for (size_t i = 0; i < FILE_COUNT; i++) {
        if (size - at < 4 || load32(bytes + at) > size - at - 4)
            return false;
        const uint32_t length = load32(bytes + at);
        *each[i] = (symbol_file){files->map.path, length > 0 ? bytes + at + 4 : NULL, length};
        at += 4 + (size_t)length;
    }
    return true;
}

/* From now on, the table's code is that in its own copy. */
static bool keep_source(symbol_table *table, const symbol_files *files)
{
    const symbol_file *const each[FILE_COUNT] = EACH_FILE(files);
    size_t size = SOURCE_MAGIC_SIZE;
    for (size_t i = 0; i < FILE_COUNT; i++)
        size += 4 + each[i]->size;
    char *at = symbols_allocate(table, size);
    if (at == NULL)
        return false;
    table->source = at;
    table->source_size = size;
    at = mempcpy(at, SOURCE_MAGIC, SOURCE_MAGIC_SIZE);
    for (size_t i = 0; i < FILE_COUNT; i++) {
        store32(at, (uint32_t)each[i]->size);
        at = mempcpy(at + 4, each[i]->size > 0 ? each[i]->bytes : "", each[i]->size);
    }
    symbol_files kept = {0};
    split_source(table->source, size, &kept);
    table->code.count = 0;
    return table->doubt != NULL || layout_note_program(table, &kept.program, false);
}

bool symbols_are_from(const symbol_table *table, const symbol_files *files, bool is_segmented)
{
    symbol_files kept = {0};
    split_source(table->source, table->source_size, &kept);
    const symbol_file *const old[FILE_COUNT] = EACH_FILE(&kept);
    const symbol_file *const new[FILE_COUNT] = EACH_FILE(files);
    bool is_same = table->is_segmented == is_segmented && !files->is_map_named;
    for (size_t i = 0; is_same && i < FILE_COUNT; i++)
        is_same = old[i]->size == new[i]->size &&
                  (new[i]->size == 0 || memcmp(old[i]->bytes, new[i]->bytes, new[i]->size) == 0);
    return is_same;
}

/* ---- Reading ---- */

typedef struct loading {
    const symbol_file *program;
    bool is_segmented;
    const char *doubt;
    emu16_error *error;
} loading;

static emu16_status fill(const loading *l, symbol_reader *read, const symbol_file *file,
                         symbol_table *table)
{
    const bool is_map = read == map_read;
    table->is_segmented = l->is_segmented;
    if (!layout_note_program(table, l->program, !is_map))
        return error_no_memory(l->error);
    const emu16_status status = read(table, file, l->error);
    if (status != EMU16_OK)
        return status;
    return (is_map ? symbols_finish(table) : layout_infer_segments(table, l->program))
               ? EMU16_OK
               : error_no_memory(l->error);
}

/* Gives EMU16_DAMAGED for symbols that do not fit the program. */
static emu16_status verify(loading *l, const symbol_file *file, symbol_table *table)
{
    /* What is in the program's own file was linked with it. */
    if (l->program->bytes == NULL || file == l->program)
        return EMU16_OK;
    const symbols_verdict verdict =
        symbols_verify(table, (const uint8_t *)l->program->bytes, l->program->size);
    /* A packed program's names will be right, but its code cannot be examined or intercepted. */
    table->doubt = verdict == SYMBOLS_PACKED ? "it is packed" : NULL;
    if (verdict == SYMBOLS_MATCH || verdict == SYMBOLS_PACKED)
        return EMU16_OK;
    l->doubt = verdict == SYMBOLS_CUT ? "its map file is cut short"
               : table->is_from_map   ? "its map file is from another build"
                                      : "its symbol file is from another build";
    return error_set(l->error, EMU16_DAMAGED, "%s %s", file->path,
                     verdict == SYMBOLS_CUT ? "is cut short"
                                            : "is not from this build of the program");
}

/* With these out of place, a check would see no heap or never begin, and yet seem to pass. */
static const symbol_entry *misplaced_function(const symbol_table *table)
{
    static const char *const link_names[] = {"_malloc", "malloc_", "_main", "main_"};
    for (size_t i = 0; i < COUNT_OF(link_names); i++) {
        const symbol_entry *symbol = symbols_find(table, link_names[i]);
        if (symbol == NULL || symbol->is_code || symbol->is_absolute ||
            symbol->type != &type_unknown)
            continue;
        /* The program's own code may be in a segment of any class. */
        if (strstr(link_names[i], "main") == NULL ||
            symbols_segment_at(table, symbol->position) == NULL)
            return symbol;
    }
    return NULL;
}

static emu16_status check_code(loading *l, const symbol_file *file, const symbol_table *table)
{
    const symbol_entry *function = misplaced_function(table);
    if (function == NULL)
        return EMU16_OK;
    l->doubt = "its symbols do not show where its code is";
    return error_set(l->error, EMU16_DAMAGED, "%s has %s, but in no segment of code", file->path,
                     function->link_name);
}

static emu16_status read_with(loading *l, symbol_reader *read, const symbol_file *file,
                              symbol_table **result)
{
    if (file->bytes == NULL)
        return EMU16_NOT_FOUND;
    symbol_table *table = calloc(1, sizeof *table);
    if (table == NULL)
        return error_no_memory(l->error);
    emu16_status status = fill(l, read, file, table);
    if (status == EMU16_BAD_FILE && read == debug_info_read) {
        /* To DOS it means nothing, so it must not stop the program. */
        l->doubt = "its debug information cannot be read";
        status = EMU16_DAMAGED;
    }
    status = status == EMU16_OK ? verify(l, file, table) : status;
    status = status == EMU16_OK ? check_code(l, file, table) : status;
    if (status == EMU16_OK)
        *result = table;
    else
        symbols_free(table);
    return status;
}

/* GAME.MAP beside GAME.EXE may be a level rather than a linker's map, which is no error. */
static emu16_status read_all(loading *l, const symbol_files *files, symbol_table **debug,
                             symbol_table **map)
{
    emu16_status status = read_with(l, debug_info_read, &files->map, debug);
    if (status == EMU16_NOT_FOUND)
        status = read_with(l, map_read, &files->map, map);
    if (status == EMU16_DAMAGED && files->is_map_named)
        return l->error->code = EMU16_BAD_FILE;
    const bool is_ignored =
        !files->is_map_named && (status == EMU16_NOT_FOUND || status == EMU16_DAMAGED);
    if (status != EMU16_OK && !is_ignored)
        return status;
    status = EMU16_OK;
    if (*debug == NULL)
        status = read_with(l, debug_info_read, l->program, debug);
    if (*debug == NULL && status != EMU16_NO_MEMORY)
        status = read_with(l, debug_info_read, &files->debug, debug);
    return status == EMU16_NO_MEMORY ? status : EMU16_OK;
}

#define APPEND_ALL(to, from, is_done)                                                              \
    for (size_t i = 0; i < (from).count; i++)                                                      \
        (is_done) &= ARRAY_PUSH(&(to), (from).items[i]);

/* A map knows the segments best, and may name functions that the debug information leaves out. */
static bool absorb_map(symbol_table *table, symbol_table *map)
{
    bool is_done = ARRAY_RESERVE(&table->chunks, table->chunks.count + map->chunks.count);
    if (!is_done)
        return false;
    APPEND_ALL(table->chunks, map->chunks, is_done)
    map->chunks.count = 0;
    table->segments.count = 0;
    APPEND_ALL(table->segments, map->segments, is_done)
    APPEND_ALL(table->symbols, map->symbols, is_done)
    if (table->lines.count == 0) {
        table->files.count = 0;
        APPEND_ALL(table->files, map->files, is_done)
        APPEND_ALL(table->lines, map->lines, is_done)
    }
    table->has_dgroup = map->has_dgroup;
    table->dgroup = map->dgroup;
    table->has_entry = map->has_entry;
    table->entry = map->entry;
    table->has_statics |= map->has_statics;
    table->omits_statics &= !map->has_statics;
    table->doubt = table->doubt != NULL ? table->doubt : map->doubt;
    table->model = (char)(map->model != 0 ? map->model : table->model);
    return is_done && symbols_finish(table);
}

emu16_status symbols_load(const symbol_files *files, bool is_segmented, symbol_table **result,
                          const char **doubt, emu16_error *error)
{
    symbol_files kept = {.map = files->map};
    if (split_source(files->map.bytes, files->map.size, &kept))
        files = &kept;
    loading l = {&files->program, is_segmented, NULL, error};
    symbol_table *debug = NULL;
    symbol_table *map = NULL;
    emu16_status status = read_all(&l, files, &debug, &map);
    symbol_table *table = debug != NULL ? debug : map;
    if (status == EMU16_OK && debug != NULL && map != NULL && !absorb_map(debug, map))
        status = error_no_memory(error);
    if (status == EMU16_OK && table != NULL && !keep_source(table, files))
        status = error_no_memory(error);
    if (table != map)
        symbols_free(map);
    if (status != EMU16_OK) {
        symbols_free(table);
        return status;
    }
    if (table != NULL)
        table->model = layout_find_model(table);
    *result = table;
    *doubt = table != NULL ? table->doubt : l.doubt;
    return EMU16_OK;
}

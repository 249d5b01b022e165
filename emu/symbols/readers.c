#include "symbols/readers.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/error.h"

static symbol_reader *const readers[] = {map_read};
const char *const symbol_extensions[] = {"map", NULL};

static char *path_if_file(const char *program, int folder_length, const char *name)
{
    char *path;
    struct stat file;
    if (asprintf(&path, "%.*s%s", folder_length, program, name) < 0)
        return NULL;
    if (stat(path, &file) == 0 && S_ISREG(file.st_mode))
        return path;
    free(path);
    return NULL;
}

char *symbols_find_file(const char *program)
{
    const char *name = basename(program);
    const char *dot = strrchr(name, '.');
    const int folder_length = (int)(name - program);
    char *found = NULL;
    for (const char *const *end = symbol_extensions; *end != NULL && found == NULL; end++) {
        char wanted[PATH_MAX];
        snprintf(wanted, sizeof wanted, "%.*s.%s", dot != NULL ? (int)(dot - name) : NAME_MAX, name,
                 *end);
        found = path_if_file(program, folder_length, wanted);

        char folder_path[PATH_MAX];
        snprintf(folder_path, sizeof folder_path, "%.*s.", folder_length, program);
        DIR *folder = found == NULL ? opendir(folder_path) : NULL;
        for (const struct dirent *entry;
             folder != NULL && found == NULL && (entry = readdir(folder)) != NULL;) {
            if (strcasecmp(entry->d_name, wanted) == 0)
                found = path_if_file(program, folder_length, entry->d_name);
        }
        if (folder != NULL)
            closedir(folder);
    }
    return found;
}

static emu16_status read_with(symbol_reader *read, symbol_table *table, const symbol_file *file,
                              emu16_error *error)
{
    const emu16_status status = read(table, file, error);
    if (status != EMU16_OK)
        return status;
    table->source = symbols_keep(table, file->bytes, file->size);
    table->source_size = file->size;
    return table->source != NULL && symbols_finish(table) ? EMU16_OK : error_no_memory(error);
}

emu16_status symbols_read(const symbol_file *file, bool is_segmented, symbol_table **result,
                          emu16_error *error)
{
    emu16_status status = EMU16_NOT_FOUND;
    for (size_t i = 0; i < COUNT_OF(readers) && status == EMU16_NOT_FOUND; i++) {
        symbol_table *table = calloc(1, sizeof *table);
        if (table == NULL)
            return error_no_memory(error);
        table->is_segmented = is_segmented;
        status = read_with(readers[i], table, file, error);
        if (status == EMU16_OK)
            *result = table;
        else
            symbols_free(table);
    }
    return status;
}

#include "os/host/programs.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/file.h"
#include "os/host/sandbox.h"

static const char *const extensions[] = {".COM", ".EXE", ".BAT"};

static bool ends_with(const char *name, const char *extension)
{
    const char *dot = strrchr(name, '.');
    return dot != NULL && strcasecmp(dot, extension) == 0;
}

bool program_is_batch(const char *name)
{
    return ends_with(name, ".BAT");
}

bool program_is_shell(const char *name)
{
    name += strncasecmp(name, "C:\\", strlen("C:\\")) == 0 ? strlen("C:\\") : 0;
    return strcasecmp(name, "COMMAND") == 0 || strcasecmp(name, "COMMAND.COM") == 0;
}

static bool has_program_extension(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(extensions); i++)
        if (ends_with(name, extensions[i]))
            return true;
    return false;
}

static bool next_folder(program_search *search)
{
    search->folder = search->folders + strspn(search->folders, "; \"");
    search->folder_length = strcspn(search->folder, ";");
    search->folders = search->folder + search->folder_length;
    while (search->folder_length > 0 && strchr(" \"", search->folder[search->folder_length - 1]))
        search->folder_length--;
    search->tries = 0;
    return search->folder_length > 0 && path_given_name(search->name) == search->name;
}

bool program_search_next(program_search *search, char *path, size_t capacity)
{
    const bool is_whole = has_program_extension(search->name);
    while (search->tries < (is_whole ? 1 : COUNT_OF(extensions)) || next_folder(search)) {
        const size_t length = search->folder_length;
        const bool needs_separator =
            length > 0 && strchr("\\/:", search->folder[length - 1]) == NULL;
        const char *extension = is_whole ? "" : extensions[search->tries];
        search->tries++;
        if ((size_t)snprintf(path, capacity, "%.*s%s%s%s", (int)length,
                             length > 0 ? search->folder : "", needs_separator ? "\\" : "",
                             search->name, extension) < capacity)
            return true;
    }
    return false;
}

static const char *path_variable(const emu16_options *options)
{
    if (options->environment == NULL)
        return "C:\\";
    for (const char *const *string = options->environment; *string != NULL; string++)
        if (strncasecmp(*string, "PATH=", strlen("PATH=")) == 0)
            return *string + strlen("PATH=");
    return "";
}

/* A path with no drive and no leading backslash is the host's. */
static char *find_file(const sandbox *box, unsigned current_drive, const char *path)
{
    const bool has_drive = path[0] != '\0' && path[1] == ':';
    if (!has_drive && path[0] != '\\')
        return file_find_in_any_case(path);
    const char *root = sandbox_root(box, has_drive ? drive_of_letter(path[0]) : current_drive);
    const char *rest = has_drive ? path + 2 : path;
    char joined[PATH_MAX];
    if (root == NULL ||
        snprintf(joined, sizeof joined, "%s/%s", root, rest + strspn(rest, "\\/")) >= PATH_MAX)
        return NULL;
    return file_find_in_any_case(joined);
}

char *program_find_on_host(const emu16_options *options)
{
    sandbox *box = sandbox_create(options, NULL);
    if (box == NULL)
        return NULL;
    char path[PATH_MAX];
    unsigned drive = DRIVE_COUNT;
    if (options->start_folder != NULL && realpath(options->start_folder, path) != NULL)
        drive = sandbox_drive_holding(box, path, true);
    program_search search = {.name = options->program, .folders = path_variable(options)};
    char *found = NULL;
    while (found == NULL && program_search_next(&search, path, sizeof path))
        found = find_file(box, drive < DRIVE_COUNT ? drive : DRIVE_C, path);
    sandbox_destroy(box);
    return found;
}

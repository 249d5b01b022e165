#include "os/win16/search.h"

#include <stdio.h>
#include <string.h>

enum search_step {
    AS_NAMED,
    IN_WINDOWS,
    IN_SYSTEM,
    BESIDE_REQUESTER,
    BESIDE_PROGRAM,
    ALONG_PATH
};

const char *search_variable(const kernel *k, const char *name)
{
    size_t size = 0;
    for (const char *at = dos_environment(k->dos, &size); *at != '\0'; at += strlen(at) + 1)
        if (strncasecmp(at, name, strlen(name)) == 0)
            return at + strlen(name);
    return "";
}

static bool try_folder(file_search *search, const char *folder, size_t length)
{
    if (length == 0)
        return false;
    const char *separator = strchr("\\/:", folder[length - 1]) != NULL ? "" : "\\";
    return snprintf(search->path, sizeof search->path, "%.*s%s%s", (int)length, folder, separator,
                    path_given_name(search->name)) < (int)sizeof search->path;
}

static bool try_beside(file_search *search, const win16_module *module)
{
    search->neighbour = module;
    return module != NULL &&
           try_folder(search, module->path, (size_t)(path_given_name(module->path) - module->path));
}

static bool try_step(const kernel *k, file_search *search, unsigned step)
{
    search->neighbour = NULL;
    if (step == AS_NAMED)
        return snprintf(search->path, sizeof search->path, "%s", search->name) <
               (int)sizeof search->path;
    if (step == IN_WINDOWS || step == IN_SYSTEM) {
        const char *folder = step == IN_WINDOWS ? WINDOWS_FOLDER : SYSTEM_FOLDER;
        return try_folder(search, folder, strlen(folder));
    }
    if (step == BESIDE_REQUESTER)
        return try_beside(search, search->requester);
    if (step == BESIDE_PROGRAM) {
        search->rest_of_path_variable = search_variable(k, "PATH=");
        return try_beside(search, module_numbered(k, state_of(k)->current.module));
    }
    const char *folder = search->rest_of_path_variable;
    const size_t length = strcspn(folder, ";");
    search->rest_of_path_variable += length + (folder[length] != '\0');
    return try_folder(search, folder, length);
}

bool search_next_place(const kernel *k, file_search *search)
{
    while (search->step < ALONG_PATH || *search->rest_of_path_variable != '\0')
        if (try_step(k, search, search->step++))
            return true;
    return false;
}

bool search_find_file(kernel_call *call, const char *name, dos_name *found)
{
    file_search search = {.name = name};
    *found = (dos_name){0};
    while (search_next_place(call->k, &search) &&
           call_ok(call, dos_resolve_name(call->k->dos, search.path, found)) && !found->is_file &&
           path_given_name(name) == name)
        continue;
    return found->is_file && call->status == EMU16_OK;
}

bool search_read_file(kernel_call *call, const char *name, dos_file *file)
{
    dos_name found;
    *file = (dos_file){0};
    return search_find_file(call, name, &found) &&
           call_ok(call, dos_read_file(call->k->dos, found.path, file)) && file->error == DOS_OK;
}

/*
 * The functions that start another program. Only one runs at a time, so they fail as Windows does
 * if there is no such file, and otherwise stop the run.
 */
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"
#include "os/win16/pointers.h"
#include "os/win16/search.h"

#define NO_ASSOCIATION 31U
#define FOUND 33U /* any result above 32 */

static const char *const program_extensions[] = {".EXE", ".COM", ".BAT", ".PIF"};

static bool is_program(const char *path)
{
    const char *extension = strrchr(path_given_name(path), '.');
    for (size_t i = 0; extension != NULL && i < COUNT_OF(program_extensions); i++) {
        if (strcasecmp(extension, program_extensions[i]) == 0)
            return true;
    }
    return false;
}

/* A name with no extension is a program's. */
static bool find_with_extension(kernel_call *call, const char *name, dos_name *found)
{
    if (strchr(path_given_name(name), '.') != NULL)
        return search_find_file(call, name, found);
    for (size_t i = 0; i < COUNT_OF(program_extensions); i++) {
        char path[3 * SEARCH_PATH_SIZE];
        (void)snprintf(path, sizeof path, "%s%s", name, program_extensions[i]);
        if (search_find_file(call, path, found))
            return true;
    }
    return false;
}

/* Finds the first word of `command`: in `folder`, if one is given, and then by the search. */
static bool find(kernel_call *call, emu16_far command, emu16_far folder, dos_name *found)
{
    const char *line = command != 0 ? call_string(call, command) : NULL;
    const char *place = folder != 0 && line != NULL ? call_string(call, folder) : "";
    if (line == NULL || place == NULL)
        return false;
    line += strspn(line, " ");
    char name[SEARCH_PATH_SIZE];
    (void)snprintf(name, sizeof name, "%.*s", (int)strcspn(line, " "), line);
    if (*place != '\0' && path_given_name(name) == name) {
        char path[2 * SEARCH_PATH_SIZE];
        (void)snprintf(path, sizeof path, "%s%s%s", place,
                       place[strlen(place) - 1] == '\\' ? "" : "\\", name);
        if (find_with_extension(call, path, found))
            return true;
    }
    return find_with_extension(call, name, found);
}

static uint32_t refuse_to_start(kernel_call *call, const dos_name *program)
{
    char condition[sizeof program->path + sizeof "of "];
    (void)snprintf(condition, sizeof condition, "of %s", program->path);
    text_make_printable(condition);
    return call_unsupported(call, condition);
}

static uint32_t start_program(kernel_call *call)
{
    dos_name found;
    return find(call, call->arguments[0], 0, &found) ? refuse_to_start(call, &found)
                                                     : DOS_FILE_NOT_FOUND;
}

/* No kind of document has a program that opens it. */
static uint32_t shell_execute(kernel_call *call)
{
    dos_name found;
    if (!find(call, call->arguments[2], call->arguments[4], &found))
        return DOS_FILE_NOT_FOUND;
    return is_program(found.path) ? refuse_to_start(call, &found) : NO_ASSOCIATION;
}

static uint32_t find_executable(kernel_call *call)
{
    dos_name found;
    const bool exists = find(call, call->arguments[0], call->arguments[1], &found);
    const bool runs = exists && is_program(found.path);
    call_give_text(call, call->arguments[2], sizeof found.path, runs ? found.path : "");
    return runs ? FOUND : exists ? NO_ASSOCIATION : DOS_FILE_NOT_FOUND;
}

const service program_services[] = {
    {45, "LoadModule", "pp:w", start_program, .traits = SMALL_FAILS},
    {166, "WinExec", "pw:w", start_program, .traits = SMALL_FAILS},
    {0}};

const service shell_program_services[] = {
    {20, "ShellExecute", "wppppw:w", shell_execute, .traits = SMALL_FAILS},
    {21, "FindExecutable", "ppp:w", find_executable, .traits = SMALL_FAILS},
    {0}};

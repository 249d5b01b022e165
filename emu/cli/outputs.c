/* The files that options name for writing. A run must neither lose a file nor fail to save one. */
#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "base/file.h"
#include "cli/options.h"

typedef struct output {
    const char *option;
    const char *path;
    file_kind kind;
} output;

/* A file's identity, or its folder's and its name if it does not exist yet. */
typedef struct place {
    struct stat status;
    const char *name;
} place;

static bool find_place(const char *path, place *found)
{
    found->name = "";
    if (stat(path, &found->status) == 0)
        return true;
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s", path);
    const char *slash = strrchr(path, '/');
    found->name = slash != NULL ? slash + 1 : path;
    return stat(dirname(folder), &found->status) == 0;
}

static bool is_at(const place *target, const char *path)
{
    place other;
    return path != NULL && find_place(path, &other) &&
           other.status.st_dev == target->status.st_dev &&
           other.status.st_ino == target->status.st_ino && strcmp(other.name, target->name) == 0;
}

static bool is_input(const cli_settings *settings, const place *target)
{
    bool found = is_at(target, "/dev/stdin");
    for (const cli_option *option = cli_options; option->name != NULL; option++) {
        if (option->kind == CLI_FILE)
            found |= is_at(target, *(const char *const *)((const char *)settings + option->field));
    }
    /* The guest's arguments too, since it may read or write what they name. */
    for (const char *const *operand = settings->operands; *operand != NULL; operand++)
        found |= is_at(target, *operand);
    return found;
}

static int check_output(const cli_settings *settings, const output *outputs, size_t index)
{
    const char *path = outputs[index].path;
    place target;
    if (!find_place(path, &target))
        return cli_fail("cannot write %s: %s", path, strerror(errno));
    if (file_is_stream(path))
        return 0;
    if (is_input(settings, &target))
        return cli_fail("%s is an input, so it will not be overwritten", path);
    if (is_at(&target, "/dev/stdout") || is_at(&target, "/dev/stderr"))
        return cli_fail("%s and a standard stream would both write %s", outputs[index].option,
                        path);
    for (size_t i = 0; i < index; i++)
        if (is_at(&target, outputs[i].path))
            return cli_fail("%s and %s would both write %s", outputs[i].option,
                            outputs[index].option, path);
    emu16_error error;
    if (file_check_output(path, outputs[index].kind, &error) != EMU16_OK)
        return cli_fail("%s", error.message);
    /* The new file is made beside the old one. */
    char folder[PATH_MAX];
    if (realpath(path, folder) == NULL)
        snprintf(folder, sizeof folder, "%s", path);
    if (access(dirname(folder), W_OK) != 0)
        return cli_fail("cannot write %s: %s", path, strerror(errno));
    return 0;
}

int cli_check_outputs(const cli_settings *settings)
{
    /* The library checks EMU16_COVERAGE itself. It is listed so that no option collides. */
    const output outputs[] = {{"EMU16_COVERAGE", getenv("EMU16_COVERAGE"), FILE_COVERAGE},
                              {"--coverage", settings->coverage, FILE_COVERAGE},
                              {"--callgrind", settings->callgrind, FILE_CALLGRIND},
                              {"--html", settings->html, FILE_HTML},
                              {"--json", settings->json, FILE_JSON},
                              {"--sarif", settings->sarif, FILE_SARIF},
                              {"--trace", settings->trace_file, FILE_TRACE},
                              {"--dump", settings->dump, FILE_DUMP}};
    int status = 0;
    for (size_t i = 1; i < COUNT_OF(outputs) && status == 0; i++)
        if (outputs[i].path != NULL)
            status = check_output(settings, outputs, i);
    return status;
}

#include "report/sources.h"

#include <errno.h>
#include <fts.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "base/file.h"
#include "base/source_text.h"
#include "base/text.h"

#define MAX_WALKED_ENTRIES 500000U

typedef struct source_file {
    char *name; /* as the symbols give it */
    char *path; /* the real one, or NULL if the file was not found */
    source_text text;
} source_file;

struct sources {
    char root[PATH_MAX]; /* a real path without a slash at its end, so "" for the file system's */
    char program[PATH_MAX];
    char program_folder[PATH_MAX];
    bool may_walk; /* the root is a repository or the user's choice, not just any folder */
    ARRAY(char *) walked;
    ARRAY(source_file) files;
};

static bool is_source_code(const char *path)
{
    static const char *const extensions[] = {
        ".c",   ".h",   ".cc", ".cpp", ".cxx", ".hh",  ".hpp", ".hxx", ".inl", ".asm", ".s",
        ".inc", ".pas", ".pp", ".for", ".f",   ".bas", ".bi",  ".mod", ".def", ".y",   ".l"};
    const char *extension = strrchr(path, '.');
    for (size_t i = 0; extension != NULL && i < COUNT_OF(extensions); i++) {
        if (strcasecmp(extension, extensions[i]) == 0)
            return true;
    }
    return false;
}

/* The rest of a real path below the root, or NULL. */
static const char *below_root(const sources *all, const char *path)
{
    const size_t length = strlen(all->root);
    return strncmp(path, all->root, length) == 0 && path[length] == '/' ? path + length + 1 : NULL;
}

static void drop_last_name(char *path)
{
    char *slash = strrchr(path, '/');
    *(slash != NULL ? slash : path) = '\0';
}

static bool find_work_tree(const char *start, char root[PATH_MAX])
{
    if (realpath(start, root) == NULL)
        return false;
    for (; root[0] != '\0'; drop_last_name(root)) {
        char marker[PATH_MAX + sizeof "/.git"];
        (void)snprintf(marker, sizeof marker, "%s/.git", root);
        if (access(marker, F_OK) == 0)
            return true;
    }
    return false;
}

sources *sources_open(const char *program, const char *root, emu16_error *error)
{
    sources *all = calloc(1, sizeof *all);
    if (all == NULL) {
        error_no_memory(error);
        return NULL;
    }
    if (program != NULL && realpath(program, all->program) == NULL)
        (void)snprintf(all->program, sizeof all->program, "%s", program);
    memcpy(all->program_folder, all->program, sizeof all->program);
    drop_last_name(all->program_folder);

    const bool is_found = root == NULL && (find_work_tree(".", all->root) ||
                                           find_work_tree(all->program_folder, all->root));
    all->may_walk = is_found || root != NULL;
    root = root != NULL ? root : ".";
    struct stat status;
    errno = ENOTDIR;
    if (!is_found && (stat(root, &status) != 0 || !S_ISDIR(status.st_mode) ||
                      realpath(root, all->root) == NULL)) {
        error_set(error, EMU16_NOT_FOUND, "cannot look for sources in %s: %s", root,
                  strerror(errno));
        free(all);
        return NULL;
    }
    if (strcmp(all->root, "/") == 0)
        all->root[0] = '\0';
    return all;
}

const char *sources_program(const sources *all)
{
    const char *path = below_root(all, all->program);
    return path != NULL ? path : basename(all->program);
}

/* ---- From a name in the symbols to a file ---- */

static void walk_repository(sources *all)
{
    all->may_walk = false;
    FTS *walk = fts_open((char *[]){all->root, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    if (walk == NULL)
        return;
    FTSENT *entry;
    for (size_t seen = 0; seen < MAX_WALKED_ENTRIES && (entry = fts_read(walk)) != NULL; seen++) {
        if (entry->fts_level > 0 && entry->fts_name[0] == '.') {
            (void)fts_set(walk, entry, FTS_SKIP);
        } else if (entry->fts_info == FTS_F && is_source_code(entry->fts_name)) {
            char *path = strdup(entry->fts_path);
            if (path != NULL && !ARRAY_PUSH(&all->walked, path))
                free(path);
        }
    }
    (void)fts_close(walk);
}

static bool is_separator(char c)
{
    return c == '/' || c == '\\' || c == ':';
}

/* How many names at the end of the two paths are the same, in any case. */
static size_t names_in_common(const char *a, const char *b)
{
    const char *a_end = a + strlen(a);
    const char *b_end = b + strlen(b);
    for (size_t count = 0;; count++) {
        const char *a_name = a_end;
        const char *b_name = b_end;
        while (a_name > a && !is_separator(a_name[-1]))
            a_name--;
        while (b_name > b && !is_separator(b_name[-1]))
            b_name--;
        if (a_end - a_name != b_end - b_name ||
            strncasecmp(a_name, b_name, (size_t)(a_end - a_name)) != 0)
            return count;
        if (a_name == a || b_name == b)
            return count + 1;
        a_end = a_name - 1;
        b_end = b_name - 1;
    }
}

/* The file whose path ends most like `name`. A tie gives none, as a wrong line would mislead. */
static char *find_by_ending(sources *all, const char *name)
{
    if (all->may_walk)
        walk_repository(all);
    const char *best = NULL;
    size_t most = 0;
    for (size_t i = 0; i < all->walked.count; i++) {
        const size_t common = names_in_common(all->walked.items[i], name);
        if (common >= most)
            best = common > most ? all->walked.items[i] : NULL;
        most = common > most ? common : most;
    }
    return best != NULL ? strdup(best) : NULL;
}

/* A relative name is from where the compiler ran, which is often one of these folders. */
static char *find_file(sources *all, const char *name)
{
    const char *const folders[] = {all->program_folder, ".", all->root};
    const bool is_absolute = name[0] == '/';
    for (size_t i = 0; i < (is_absolute ? 1 : COUNT_OF(folders)); i++) {
        char path[2 * PATH_MAX];
        (void)snprintf(path, sizeof path, "%s/%s", is_absolute ? "" : folders[i], name);
        char *found = file_find_in_any_case(path + is_absolute);
        char *real = found != NULL ? realpath(found, NULL) : NULL;
        free(found);
        const bool exists = real != NULL;
        if (exists && below_root(all, real) != NULL && is_source_code(real))
            return real;
        free(real);
        if (exists && is_absolute)
            return NULL; /* it is somebody else's, such as a library's */
    }
    return find_by_ending(all, name);
}

static const source_file *file_named(sources *all, const char *name)
{
    for (size_t i = 0; i < all->files.count; i++) {
        if (strcmp(all->files.items[i].name, name) == 0)
            return &all->files.items[i];
    }
    char *copy = strdup(name);
    if (copy == NULL || !ARRAY_PUSH(&all->files, (source_file){.name = copy})) {
        free(copy);
        return NULL;
    }
    source_file *file = &all->files.items[all->files.count - 1];
    file->path = find_file(all, name);
    if (file->path != NULL)
        file->text = source_text_read(file->path);
    return file;
}

source_line sources_find(sources *all, const emu16_frame *frame)
{
    const source_file *file = frame->file != NULL ? file_named(all, frame->file) : NULL;
    char *line = file != NULL ? source_text_line(&file->text, frame->line) : NULL;
    if (line == NULL)
        return (source_line){0};
    for (char *tab = line; (tab = strchr(tab, '\t')) != NULL;)
        *tab = ' ';
    return (source_line){below_root(all, file->path), line + strspn(line, " ")};
}

void sources_close(sources *all)
{
    if (all == NULL)
        return;
    for (size_t i = 0; i < all->files.count; i++) {
        source_file *file = &all->files.items[i];
        free(file->name);
        free(file->path);
        source_text_free(&file->text);
    }
    for (size_t i = 0; i < all->walked.count; i++)
        free(all->walked.items[i]);
    free(all->files.items);
    free((void *)all->walked.items);
    free(all);
}

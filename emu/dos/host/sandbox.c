#include "dos/host/sandbox.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/error.h"

#define LISTINGS 16U
#define LINK_LIMIT 40U

typedef struct listed_name {
    char name[NAME_SIZE];
    char *host_name;
} listed_name;

/* A folder's names in order, kept so that a search or a look-up need not read it each time. */
typedef struct listing {
    struct stat folder;
    uint64_t last_use;
    ARRAY(listed_name) names;
} listing;

struct sandbox {
    int root;
    char root_path[PATH_MAX];
    listing listings[LISTINGS];
    uint64_t uses;
};

sandbox *sandbox_create(const char *root, emu16_error *error)
{
    sandbox *box = calloc(1, sizeof *box);
    if (box == NULL) {
        error_no_memory(error);
        return NULL;
    }
    box->root = -1;
    if (root == NULL)
        return box;
    if (realpath(root, box->root_path) != NULL)
        box->root = open(box->root_path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (box->root >= 0)
        return box;
    error_set(error, errno == ENOENT ? EMU16_NOT_FOUND : EMU16_HOST_ERROR,
              "cannot use %s as drive C: %s", root, strerror(errno));
    free(box);
    return NULL;
}

static void clear_listing(listing *list)
{
    for (size_t i = 0; i < list->names.count; i++)
        free(list->names.items[i].host_name);
    list->names.count = 0;
}

void sandbox_destroy(sandbox *box)
{
    if (box == NULL)
        return;
    for (size_t i = 0; i < LISTINGS; i++) {
        clear_listing(&box->listings[i]);
        free(box->listings[i].names.items);
    }
    if (box->root >= 0)
        close(box->root);
    free(box);
}

/* ---- Listings ---- */

static int compare_names(const void *left, const void *right)
{
    const listed_name *a = left;
    const listed_name *b = right;
    const int order = strcmp(a->name, b->name);
    return order != 0 ? order : strcmp(a->host_name, b->host_name);
}

static void read_listing(listing *list, int folder)
{
    const int descriptor = openat(folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor < 0)
        return;
    DIR *stream = fdopendir(descriptor);
    if (stream == NULL) {
        close(descriptor);
        return;
    }
    for (const struct dirent *entry = readdir(stream); entry != NULL; entry = readdir(stream)) {
        if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0)
            continue;
        listed_name item = {.host_name = strdup(entry->d_name)};
        name_of_host_file(entry->d_name, item.name);
        if (item.host_name == NULL || !ARRAY_PUSH(&list->names, item))
            free(item.host_name);
    }
    closedir(stream);
    if (list->names.count > 1)
        qsort(list->names.items, list->names.count, sizeof *list->names.items, compare_names);
}

/* The folder's listing if there is one, otherwise the one unused for longest. */
static listing *slot_for(sandbox *box, const struct stat *folder, bool *found)
{
    listing *oldest = box->listings;
    for (listing *list = box->listings; list < box->listings + LISTINGS; list++) {
        *found = list->folder.st_ino == folder->st_ino && list->folder.st_dev == folder->st_dev;
        if (*found)
            return list;
        if (list->last_use < oldest->last_use)
            oldest = list;
    }
    return oldest;
}

static const listing *listing_of(sandbox *box, int folder, bool afresh)
{
    static const listing empty;
    struct stat status;
    if (fstat(folder, &status) != 0)
        return &empty;
    bool found = false;
    listing *list = slot_for(box, &status, &found);
    if (afresh || !found ||
        memcmp(&list->folder.st_ctim, &status.st_ctim, sizeof status.st_ctim) != 0) {
        clear_listing(list);
        list->folder = status;
        read_listing(list, folder);
    }
    list->last_use = ++box->uses;
    return list;
}

/* Names that the guest makes are in lower case, and those are found without a listing. */
void sandbox_note_change(sandbox *box, const place *at)
{
    struct stat status;
    if (fstat(place_folder(at), &status) != 0)
        return;
    bool found = false;
    listing *list = slot_for(box, &status, &found);
    if (found)
        list->folder = status;
}

static size_t first_not_before(const listing *list, const char *name)
{
    size_t low = 0;
    for (size_t high = list->names.count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (strcmp(list->names.items[middle].name, name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* ---- Walking ---- */

static bool examine(place *at, const char *host_name)
{
    if (host_name != at->name)
        (void)snprintf(at->name, sizeof at->name, "%s", host_name);
    at->exists = fstatat(place_folder(at), at->name, &at->status, AT_SYMLINK_NOFOLLOW) == 0;
    return at->exists;
}

static bool descend(place *at)
{
    if (strcmp(at->name, ".") == 0)
        return true;
    if (at->depth + 1 == SANDBOX_DEPTH)
        return false;
    const int folder =
        openat(place_folder(at), at->name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (folder < 0)
        return false;
    at->folders[++at->depth] = folder;
    return true;
}

static bool ascend(place *at)
{
    if (at->depth == 0)
        return false;
    close(at->folders[at->depth--]);
    return true;
}

void sandbox_leave(place *at)
{
    while (ascend(at))
        continue;
}

/* What follows the root in an absolute host path, or NULL. */
static const char *below_root(const sandbox *box, const char *path)
{
    const size_t length = strcmp(box->root_path, "/") == 0 ? 0 : strlen(box->root_path);
    if (box->root < 0 || strncmp(path, box->root_path, length) != 0)
        return NULL;
    return path[length] == '/' || path[length] == '\0' ? path + length : NULL;
}

/* Puts the link's target in front of the names still to be walked. */
static bool expand_link(const sandbox *box, place *at, char pending[PATH_MAX])
{
    char target[PATH_MAX];
    const ssize_t length = readlinkat(place_folder(at), at->name, target, sizeof target - 1);
    if (length <= 0 || ++at->links > LINK_LIMIT)
        return false;
    target[length] = '\0';
    const char *relative = target;
    if (target[0] == '/') {
        relative = below_root(box, target);
        if (relative == NULL)
            return false;
        sandbox_leave(at);
    }
    char joined[PATH_MAX];
    if (snprintf(joined, sizeof joined, "%s/%s", relative, pending) >= (int)sizeof joined)
        return false;
    memcpy(pending, joined, sizeof joined);
    return true;
}

static bool take_name(place *at, char pending[PATH_MAX])
{
    const char *start = pending + strspn(pending, "/");
    const size_t length = strcspn(start, "/");
    if (length > NAME_MAX)
        return false;
    memcpy(at->name, start, length);
    at->name[length] = '\0';
    const char *rest = start + length + strspn(start + length, "/");
    memmove(pending, rest, strlen(rest) + 1);
    if (strcmp(at->name, "..") == 0)
        return ascend(at) && examine(at, ".");
    return examine(at, length == 0 ? "." : at->name);
}

bool sandbox_follow(const sandbox *box, place *at)
{
    char pending[PATH_MAX];
    pending[0] = '\0';
    if (!at->exists)
        return false;
    while (S_ISLNK(at->status.st_mode) || pending[0] != '\0') {
        const bool moved =
            S_ISLNK(at->status.st_mode) ? expand_link(box, at, pending) : descend(at);
        if (!moved || !take_name(at, pending))
            return false;
    }
    return S_ISREG(at->status.st_mode) || S_ISDIR(at->status.st_mode);
}

/* Two long names with one alias hide each other, so that the guest never gets the wrong file. */
static const char *listed_as(const listing *list, const char *name)
{
    const char *found = NULL;
    for (size_t i = first_not_before(list, name);
         i < list->names.count && strcmp(list->names.items[i].name, name) == 0; i++) {
        if (found == NULL)
            found = list->names.items[i].host_name;
        else if (strcasecmp(found, list->names.items[i].host_name) != 0)
            return NULL;
    }
    return found;
}

static void choose_name(sandbox *box, place *at, const char *name)
{
    char lower[NAME_SIZE] = "";
    for (size_t i = 0; i + 1 < NAME_SIZE && name[i] != '\0'; i++)
        lower[i] = name_lower(name[i]);
    if (examine(at, lower) || examine(at, name))
        return;
    const char *listed = listed_as(listing_of(box, place_folder(at), false), name);
    if (listed == NULL || !examine(at, listed))
        examine(at, lower);
}

bool sandbox_find(sandbox *box, const char *path, place *at)
{
    at->folders[0] = box->root;
    at->depth = at->links = 0;
    if (box->root < 0 || !examine(at, "."))
        return false;
    while (*path != '\0') {
        const size_t length = strcspn(path, "\\");
        char name[NAME_SIZE];
        (void)snprintf(name, sizeof name, "%.*s", (int)length, path);
        /* The callers pass legal names only; this is the last line of defence. */
        if (!name_allows(name[0]) || strchr(name, '/') != NULL)
            return false;
        if (!sandbox_follow(box, at) || !descend(at))
            return false;
        choose_name(box, at, name);
        path += length + (path[length] != '\0');
    }
    return true;
}

bool sandbox_next(sandbox *box, const char *path, const char *after, const char *mask,
                  char name[NAME_SIZE])
{
    place at;
    bool found = false;
    if (sandbox_find(box, path, &at) && sandbox_follow(box, &at) && descend(&at)) {
        const listing *list = listing_of(box, place_folder(&at), after[0] == '\0');
        for (size_t i = first_not_before(list, after); !found && i < list->names.count; i++) {
            const char *candidate = list->names.items[i].name;
            found = strcmp(candidate, after) != 0 && name_matches(candidate, mask);
            if (found)
                memcpy(name, candidate, NAME_SIZE);
        }
    }
    sandbox_leave(&at);
    return found;
}

bool sandbox_path_of(const sandbox *box, const char *host_path, char path[PATH_SIZE])
{
    char full[PATH_MAX];
    const char *relative = realpath(host_path, full) == NULL ? NULL : below_root(box, full);
    if (relative == NULL)
        return false;
    path[0] = '\0';
    char *rest = NULL;
    for (const char *part = strtok_r(full + (relative - full), "/", &rest); part != NULL;
         part = strtok_r(NULL, "/", &rest)) {
        char name[NAME_SIZE];
        name_of_host_file(part, name);
        if (!path_append(path, name))
            return false;
    }
    return true;
}

#include "os/host/sandbox.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/error.h"
#include "os/host/letters.h"

#define LISTINGS 16U
#define LINK_LIMIT 40U

/* A host name is listed under what DOS calls it, and under each other name that leads to it. */
typedef enum listed_kind {
    LISTED_OWN,
    LISTED_TWIN,        /* under its alias as a twin */
    LISTED_SHARED_NAME, /* a twin, under the name that it would have if it were alone */
    LISTED_CUT_NAME
} listed_kind;

typedef struct listed_name {
    char name[NAME_SIZE];
    char cut[NAME_SIZE]; /* empty unless `name` is an alias */
    listed_kind kind;
    char *host_name;
} listed_name;

/* A folder's names in order, kept so that a search or a look-up need not read it each time. */
typedef struct listing {
    struct stat folder;
    uint64_t last_use;
    ARRAY(listed_name) names;
} listing;

struct sandbox {
    struct {
        char *path; /* NULL if the drive has no folder */
        int folder;
    } roots[DRIVE_COUNT];
    listing listings[LISTINGS];
    uint64_t uses;
    place kept; /* the folder reached last */
    char kept_path[PATH_SIZE];
    unsigned places_in_use;
};

static emu16_status open_root(sandbox *box, unsigned drive, const char *folder, emu16_error *error)
{
    char *path = realpath(folder, NULL);
    box->roots[drive].folder = path != NULL ? open(path, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
    if (box->roots[drive].folder >= 0) {
        box->roots[drive].path = path;
        return EMU16_OK;
    }
    const int cause = errno;
    free(path);
    return error_set(error, cause == ENOENT ? EMU16_NOT_FOUND : EMU16_HOST_ERROR,
                     "cannot use %s as drive %c: %s", folder, 'A' + drive, strerror(cause));
}

sandbox *sandbox_create(const emu16_options *options, emu16_error *error)
{
    sandbox *box = calloc(1, sizeof *box);
    if (box == NULL) {
        error_no_memory(error);
        return NULL;
    }
    const char *folders[DRIVE_COUNT];
    emu16_status status = letters_assign(options, folders, error);
    for (unsigned drive = 0; drive < DRIVE_COUNT && status == EMU16_OK; drive++)
        if (folders[drive] != NULL)
            status = open_root(box, drive, folders[drive], error);
    if (status == EMU16_OK)
        return box;
    sandbox_destroy(box);
    return NULL;
}

const char *sandbox_root(const sandbox *box, unsigned drive)
{
    return drive < DRIVE_COUNT ? box->roots[drive].path : NULL;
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
    sandbox_forget_folder(box);
    for (size_t i = 0; i < LISTINGS; i++) {
        clear_listing(&box->listings[i]);
        free(box->listings[i].names.items);
    }
    for (unsigned drive = 0; drive < DRIVE_COUNT; drive++) {
        if (box->roots[drive].path != NULL)
            close(box->roots[drive].folder);
        free(box->roots[drive].path);
    }
    free(box);
}

/* ---- Listings ---- */

static int compare_names(const void *left, const void *right)
{
    const listed_name *a = left;
    const listed_name *b = right;
    int order = strcmp(a->name, b->name);
    if (order == 0)
        order = strcasecmp(a->host_name, b->host_name);
    return order != 0 ? order : strcmp(a->host_name, b->host_name);
}

static void add_listed(listing *list, const char *host_name, listed_kind kind)
{
    listed_name item = {.kind = kind};
    if (kind == LISTED_TWIN)
        name_twin_alias(host_name, item.name);
    if (kind == LISTED_CUT_NAME)
        name_cut(host_name, item.name);
    else if (kind == LISTED_TWIN || !name_of_host_file(host_name, item.name))
        name_cut(host_name, item.cut);
    item.host_name = strdup(host_name);
    if (item.host_name == NULL || !ARRAY_PUSH(&list->names, item))
        free(item.host_name);
}

static void add_host_name(listing *list, const char *host_name)
{
    const size_t index = list->names.count;
    add_listed(list, host_name, LISTED_OWN);
    if (index < list->names.count && list->names.items[index].cut[0] != '\0')
        add_listed(list, host_name, LISTED_CUT_NAME);
}

static void sort_listing(listing *list)
{
    if (list->names.count > 1)
        qsort(list->names.items, list->names.count, sizeof *list->names.items, compare_names);
}

/* The order puts twins side by side. */
static void separate_twins(listing *list)
{
    const size_t count = list->names.count;
    for (size_t i = 1; i < count; i++) {
        const listed_name *pair = &list->names.items[i - 1];
        if (pair[1].kind != LISTED_OWN || strcmp(pair[0].name, pair[1].name) != 0 ||
            strcasecmp(pair[0].host_name, pair[1].host_name) != 0)
            continue;
        for (size_t twin = i - 1; twin <= i; twin++) {
            if (list->names.items[twin].kind == LISTED_OWN)
                add_listed(list, list->names.items[twin].host_name, LISTED_TWIN);
            list->names.items[twin].kind = LISTED_SHARED_NAME;
        }
    }
    if (list->names.count > count)
        sort_listing(list);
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
        add_host_name(list, entry->d_name);
    }
    closedir(stream);
    sort_listing(list);
    separate_twins(list);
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

static bool is_listed(const listing *list, size_t index, const char *name)
{
    return index < list->names.count && strcmp(list->names.items[index].name, name) == 0;
}

static void insert_host_name(listing *list, const char *host_name)
{
    const size_t sorted = list->names.count;
    add_host_name(list, host_name);
    const size_t total = list->names.count;
    for (list->names.count = sorted; list->names.count < total; list->names.count++) {
        const listed_name added = list->names.items[list->names.count];
        const size_t index = first_not_before(list, added.name);
        listed_name *at = &list->names.items[index];
        memmove(at + 1, at, (list->names.count - index) * sizeof *at);
        *at = added;
    }
}

static bool has_capitals(const char *name)
{
    return strpbrk(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") != NULL;
}

/*
 * A short name in lower case is found without a listing. A name that the guest
 * removes stays listed, so whoever uses a listed name checks that it exists.
 */
void sandbox_note_change(sandbox *box, const place *at)
{
    struct stat status;
    if (fstat(place_folder(at), &status) != 0)
        return;
    bool found = false;
    listing *list = slot_for(box, &status, &found);
    if (!found)
        return;
    list->folder = status;
    if (at->is_new_twin)
        list->folder.st_ctim = (struct timespec){0}; /* so it is read again */
    char name[NAME_SIZE];
    if (name_of_host_file(at->name, name) && !has_capitals(at->name))
        return;
    for (size_t i = first_not_before(list, name); is_listed(list, i, name); i++)
        if (strcmp(list->names.items[i].host_name, at->name) == 0)
            return;
    insert_host_name(list, at->name);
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
    if (at->depth > at->cached_depth)
        close(place_folder(at));
    else
        at->cached_depth--;
    at->depth--;
    return true;
}

static void ascend_to(place *at, unsigned depth)
{
    while (at->depth > depth)
        ascend(at);
}

void sandbox_leave(place *at)
{
    ascend_to(at, 0);
    at->box->places_in_use--;
}

void sandbox_forget_folder(sandbox *box)
{
    ascend_to(&box->kept, 0);
    box->kept.links = 0;
    box->kept_path[0] = '\0';
}

/* What follows the root in an absolute host path, or NULL. */
static const char *below_root(const sandbox *box, unsigned drive, const char *path)
{
    const char *root = box->roots[drive].path;
    const size_t length = root == NULL || strcmp(root, "/") == 0 ? 0 : strlen(root);
    if (root == NULL || strncmp(path, root, length) != 0)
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
        relative = below_root(box, at->drive, target);
        if (relative == NULL)
            return false;
        ascend_to(at, 0);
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

static bool still_exists(const place *at, const listed_name *item)
{
    struct stat status;
    return fstatat(place_folder(at), item->host_name, &status, AT_SYMLINK_NOFOLLOW) == 0;
}

/* Two long names with one alias hide each other, so that the guest never gets the wrong file. */
static const char *listed_as(const listing *list, const place *at, const char *name)
{
    const char *found = NULL;
    for (size_t i = first_not_before(list, name); is_listed(list, i, name); i++) {
        const listed_name *item = &list->names.items[i];
        if (item->kind == LISTED_CUT_NAME || !still_exists(at, item))
            continue;
        if (found == NULL)
            found = item->host_name;
        else if (strcasecmp(found, item->host_name) != 0)
            return NULL;
    }
    return found;
}

static bool examine_in_lower_case(place *at, const char *name)
{
    size_t length = 0;
    for (; length < NAME_MAX && name[length] != '\0'; length++)
        at->name[length] = name_lower(name[length]);
    at->name[length] = '\0';
    return examine(at, at->name);
}

static void choose_name(sandbox *box, place *at, const char *name)
{
    if (examine_in_lower_case(at, name) || examine(at, name))
        return;
    const char *listed = listed_as(listing_of(box, place_folder(at), false), at, name);
    if (listed == NULL || !examine(at, listed))
        examine_in_lower_case(at, name);
}

void sandbox_spell(place *at, const char *spelling, bool keeps_case)
{
    /* A legal name has no slash, and is neither "." nor "..". */
    if (at->exists || spelling == NULL || !name_is_legal_long(spelling))
        return;
    char alias[NAME_SIZE];
    name_twin_alias(spelling, alias);
    at->is_new_twin = strcasecmp(at->name, alias) == 0;
    (at->is_new_twin || keeps_case ? examine : examine_in_lower_case)(at, spelling);
}

/* Caches the open folders of `at`, unless another place may be using the cached ones. */
static void keep_folder(sandbox *box, const char *path, place *at)
{
    if (box->places_in_use > 1)
        return;
    ascend_to(&box->kept, at->cached_depth);
    memcpy(box->kept.folders, at->folders, (at->depth + 1) * sizeof *at->folders);
    box->kept.depth = at->cached_depth = at->depth;
    box->kept.links = at->links;
    path_copy(box->kept_path, path);
}

static bool take_dos_name(sandbox *box, place *at, const char **path)
{
    const size_t length = strcspn(*path, "\\");
    char name[NAME_SIZE] = "";
    memcpy(name, *path, length < NAME_SIZE ? length : NAME_SIZE - 1);
    /* The callers pass legal names only; this is the last line of defence. */
    if (!name_allows(name[0]) || strchr(name, '/') != NULL)
        return false;
    choose_name(box, at, name);
    *path += length + ((*path)[length] != '\0');
    return true;
}

static bool enter_folder(sandbox *box, const char *path, place *at)
{
    const char *rest = box->kept_path[0] != '\0' ? path_within(path, box->kept_path) : NULL;
    at->drive = drive_of_letter(path[0]);
    at->box = box;
    box->places_in_use++;
    at->exists = at->is_new_twin = false;
    at->depth = at->cached_depth = rest != NULL ? box->kept.depth : 0;
    at->links = rest != NULL ? box->kept.links : 0;
    memcpy(at->folders, box->kept.folders, (at->depth + 1) * sizeof *at->folders);
    if (sandbox_root(box, at->drive) == NULL || path[1] != ':')
        return false;
    at->folders[0] = box->roots[at->drive].folder;
    for (rest = rest != NULL ? rest : path + 2 + (path[2] != '\0'); *rest != '\0';)
        if (!take_dos_name(box, at, &rest) || !sandbox_follow(box, at) || !descend(at))
            return false;
    keep_folder(box, path, at);
    return true;
}

bool sandbox_find(sandbox *box, const char *path, place *at)
{
    char folder[PATH_SIZE];
    path_folder_of(path, folder);
    const char *name = path_last_name(path);
    if (!enter_folder(box, folder, at))
        return false;
    return name[0] == '\0' ? examine(at, ".") : take_dos_name(box, at, &name);
}

static host_match identify(const listing *list, const place *at, const char *spelling,
                           char alias[NAME_SIZE])
{
    char name[NAME_SIZE];
    const bool is_short = name_of_host_file(spelling, name);
    const char *twin = NULL;
    const char *longer = NULL;
    unsigned twins = 0;
    unsigned longer_names = 0;
    for (size_t i = first_not_before(list, name); is_listed(list, i, name); i++) {
        const listed_name *item = &list->names.items[i];
        const bool is_same = strcasecmp(item->host_name, spelling) == 0;
        if (item->kind == LISTED_OWN && strcmp(item->host_name, spelling) == 0)
            return MATCH_EXACT;
        if ((item->kind == LISTED_OWN && (is_same || is_short)) || !still_exists(at, item))
            continue;
        if (item->kind == LISTED_CUT_NAME) {
            longer = item->host_name;
            longer_names++;
        } else if (!is_same && !is_short && strcasecmp(item->host_name, name) != 0) {
            return MATCH_CLASH;
        } else if (strcmp(item->host_name, spelling) == 0) {
            name_twin_alias(spelling, alias);
            return MATCH_TWIN;
        } else if (is_same && (++twins == 1 || !has_capitals(item->host_name))) {
            twin = item->host_name;
        }
    }
    if (twins > 1) {
        name_twin_alias(twin, alias);
        return MATCH_UNCERTAIN_TWIN;
    }
    if (longer_names != 1)
        return MATCH_NONE;
    name_alias(longer, alias);
    return MATCH_CUT;
}

host_match sandbox_identify(sandbox *box, const char *path, const char *spelling,
                            char alias[NAME_SIZE])
{
    place at;
    host_match match = MATCH_NONE;
    if (enter_folder(box, path, &at))
        match = identify(listing_of(box, place_folder(&at), false), &at, spelling, alias);
    sandbox_leave(&at);
    return match;
}

bool sandbox_next(sandbox *box, const char *path, const char *after, const char *mask,
                  host_entry *found)
{
    place at;
    const listed_name *next = NULL;
    if (enter_folder(box, path, &at)) {
        const listing *list = listing_of(box, place_folder(&at), after[0] == '\0');
        for (size_t i = first_not_before(list, after); next == NULL && i < list->names.count; i++) {
            const listed_name *item = &list->names.items[i];
            if ((item->kind == LISTED_OWN || item->kind == LISTED_TWIN) &&
                strcmp(item->name, after) != 0 && entry_matches(item->name, item->cut, mask))
                next = item;
        }
    }
    sandbox_leave(&at);
    if (next == NULL)
        return false;
    memcpy(found->name, next->name, NAME_SIZE);
    memcpy(found->cut, next->cut, NAME_SIZE);
    found->is_twin = next->kind == LISTED_TWIN;
    return true;
}

unsigned sandbox_drive_holding(const sandbox *box, const char *full, bool is_nearest)
{
    unsigned best = DRIVE_COUNT;
    const char *best_rest = NULL;
    for (unsigned i = 0; i < DRIVE_COUNT; i++) {
        const unsigned drive = (DRIVE_C + i) % DRIVE_COUNT;
        const char *rest = below_root(box, drive, full);
        if (rest != NULL &&
            (best_rest == NULL || (is_nearest ? rest > best_rest : rest < best_rest))) {
            best = drive;
            best_rest = rest;
        }
    }
    return best;
}

bool sandbox_path_on(sandbox *box, unsigned drive, const char *full, char path[PATH_SIZE])
{
    const char *relative = drive < DRIVE_COUNT ? below_root(box, drive, full) : NULL;
    if (relative == NULL)
        return false;
    char names[PATH_MAX];
    (void)snprintf(names, sizeof names, "%s", relative);
    path_set_root(path, drive);
    char *rest = NULL;
    for (const char *part = strtok_r(names, "/", &rest); part != NULL;
         part = strtok_r(NULL, "/", &rest)) {
        char name[NAME_SIZE];
        if (sandbox_identify(box, path, part, name) != MATCH_TWIN)
            name_of_host_file(part, name);
        if (!path_append(path, name))
            return false;
    }
    return true;
}

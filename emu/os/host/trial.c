#include "os/host/trial.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define PAGE 0x1000U
#define PAGES_IN_GROUP 0x400U
#define GROUPS (HOST_FILE_LIMIT / PAGE / PAGES_IN_GROUP + 1)

typedef struct page_group {
    uint8_t *pages[PAGES_IN_GROUP];
} page_group;

typedef struct page_table {
    page_group *groups[GROUPS];
} page_table;

/* A file's contents: the pages written, over what is left of the real file. */
struct trial_file {
    trial_file *next;
    host_entry entry;
    char origin[PATH_SIZE]; /* the real file */
    int live_descriptor;    /* the live run's descriptor for it, or -1 */
    uint32_t real_size;
    page_table *table;
};

typedef enum name_kind {
    NAME_REMOVED,
    NAME_NEW_FOLDER,
    NAME_NEW_FILE,
    NAME_MOVED
} name_kind;

/* One change. It hides all that was at or below `path` before. */
struct trial_name {
    const trial_name *older;
    name_kind kind;
    char path[PATH_SIZE];
    char origin[PATH_SIZE]; /* what moved here */
    char cut[NAME_SIZE];    /* of the new name, if that is long */
    const char *host_name;  /* that the new name would have */
    trial_file *file;       /* the new one */
};

static void close_last_read(trial *view)
{
    if (view->last_read != NULL && view->last_descriptor >= 0)
        close(view->last_descriptor);
    view->last_read = NULL;
}

void trial_back_to(trial *view, uint64_t point)
{
    close_last_read(view);
    undo_back_to(&view->changes, point);
}

/* ---- Names ---- */

/* Renames `past->origin` to its name before `change`. False if `change` created or removed it. */
static bool trace_back(trial_name *past, const trial_name *change)
{
    const char *within = path_within(past->origin, change->path);
    if (within == NULL)
        return true;
    char rest[PATH_SIZE];
    path_copy(rest, within);
    *past = *change;
    if (rest[0] != '\0' && (past->kind != NAME_MOVED || !path_append(past->origin, rest)))
        past->kind = NAME_REMOVED;
    return past->kind == NAME_MOVED;
}

static trial_name unchanged(const char *path)
{
    trial_name name = {.kind = NAME_MOVED};
    path_copy(name.origin, path);
    return name;
}

/* Returns the trial's own file or folder, or NAME_MOVED with the real path as its origin. */
static trial_name resolve(const trial *view, const char *path)
{
    trial_name past = unchanged(path);
    const trial_name *change = view->lists.names;
    while (change != NULL && trace_back(&past, change))
        change = change->older;
    return past;
}

/* The real file as the trial has changed it, or NULL. New files have no origin. */
static trial_file *known_file(const trial *view, uint64_t identity)
{
    trial_file *file = view->lists.files;
    while (file != NULL && (file->entry.identity != identity || file->origin[0] == '\0'))
        file = file->next;
    return file;
}

static dos_error look_up(const trial *view, const char *path, host_entry *entry)
{
    const trial_name name = resolve(view, path);
    if (name.kind == NAME_NEW_FOLDER) {
        *entry = (host_entry){.attributes = ATTRIBUTE_FOLDER, .stamp = drive_stamp_now(view->disk)};
    } else if (name.kind == NAME_NEW_FILE) {
        *entry = name.file->entry;
    } else if (name.kind == NAME_MOVED && drive_look_up(view->disk, name.origin, entry) == DOS_OK) {
        const trial_file *changed = known_file(view, entry->identity);
        if (changed != NULL)
            *entry = changed->entry;
    } else {
        return DOS_FILE_NOT_FOUND;
    }
    (void)snprintf(entry->name, sizeof entry->name, "%s", path_last_name(path));
    return DOS_OK;
}

/* Allocates a new head for one of the lists, and saves the old heads for undoing. */
static void *new_item(trial *view, size_t size)
{
    void *item = undo_allocate(&view->changes, size);
    return item != NULL && undo_save(&view->changes, &view->lists, sizeof view->lists) ? item
                                                                                       : NULL;
}

static const char *keep_host_name(trial *view, const host_request *naming)
{
    char *name = undo_allocate(&view->changes, strlen(naming->spelling) + 1);
    for (size_t i = 0; name != NULL && naming->spelling[i] != '\0'; i++)
        name[i] =
            (char)(naming->keeps_case ? naming->spelling[i] : name_lower(naming->spelling[i]));
    return name;
}

/* `naming` is the request that gives a new name, or NULL. */
static dos_error add_name(trial *view, const char *path, const host_request *naming,
                          trial_name name)
{
    trial_name *added = view->changes.bytes < TRIAL_LIMIT ? new_item(view, sizeof name) : NULL;
    if (added == NULL)
        return DOS_ACCESS_DENIED;
    *added = name;
    path_copy(added->path, path);
    char own[NAME_SIZE];
    added->host_name = naming != NULL ? keep_host_name(view, naming) : NULL;
    if (naming != NULL && !name_of_host_file(naming->spelling, own))
        name_cut(naming->spelling, added->cut);
    added->older = view->lists.names;
    view->lists.names = added;
    return DOS_OK;
}

static dos_error remove_name(trial *view, const char *path)
{
    return add_name(view, path, NULL, (trial_name){.kind = NAME_REMOVED});
}

static dos_error rename_path(trial *view, const host_request *request)
{
    const dos_error error = add_name(view, request->other, request, unchanged(request->path));
    return error != DOS_OK ? error : remove_name(view, request->path);
}

/* True, with `best` set, if `found` exists, the search wants it and it comes before `best`. */
static bool consider(const trial *view, const host_request *request, const host_entry *found,
                     host_entry *best)
{
    const char *name = found->name;
    char path[PATH_SIZE];
    host_entry entry;
    if (strcmp(name, request->other) <= 0 ||
        (best->name[0] != '\0' && strcmp(name, best->name) >= 0) ||
        !entry_matches(name, found->cut, request->mask) || !path_join(path, request->path, name) ||
        look_up(view, path, &entry) != DOS_OK)
        return false;
    *best = entry;
    entry_take_names(best, found);
    return true;
}

static dos_error next_entry(const trial *view, const host_request *request, host_entry *entry)
{
    trial_name folder = resolve(view, request->path);
    char after[NAME_SIZE];
    host_entry found;
    (void)snprintf(after, sizeof after, "%s", request->other);
    while (folder.kind == NAME_MOVED &&
           sandbox_next(view->disk->box, folder.origin, after, request->mask, &found) &&
           !consider(view, request, &found, entry))
        memcpy(after, found.name, sizeof after);

    folder = unchanged(request->path);
    for (const trial_name *change = view->lists.names;
         change != NULL && trace_back(&folder, change); change = change->older) {
        const char *rest = path_within(change->path, folder.origin);
        if (change->kind == NAME_REMOVED || rest == NULL || rest != path_last_name(change->path))
            continue;
        found = (host_entry){0};
        (void)snprintf(found.name, sizeof found.name, "%s", rest);
        memcpy(found.cut, change->cut, sizeof found.cut);
        consider(view, request, &found, entry);
    }
    return entry->name[0] != '\0' ? DOS_OK : DOS_NO_MORE_FILES;
}

/* The answer is about the real folder. DOS checks that the name in it still exists. */
static host_match identify(const trial *view, const host_request *request, char alias[NAME_SIZE])
{
    const trial_name folder = resolve(view, request->path);
    return folder.kind == NAME_MOVED
               ? sandbox_identify(view->disk->box, folder.origin, request->spelling, alias)
               : MATCH_NONE;
}

static host_reply long_name(const trial *view, const host_request *request)
{
    trial_name past = unchanged(request->path);
    for (const trial_name *change = view->lists.names; change != NULL; change = change->older) {
        if (change->host_name != NULL && strcmp(change->path, past.origin) == 0)
            return (host_reply){.size = (uint32_t)snprintf(request->buffer, SPELLING_SIZE, "%s",
                                                           change->host_name) +
                                        1};
        if (!trace_back(&past, change))
            break;
    }
    return drive_long_name(view->disk, past.kind == NAME_MOVED ? past.origin : request->path,
                           request->buffer);
}

/* ---- Files ---- */

static trial_file *add_file(trial *view, const host_entry *entry, const char *origin)
{
    trial_file *file = new_item(view, sizeof *file);
    if (file == NULL)
        return NULL;
    *file = (trial_file){.next = view->lists.files,
                         .entry = *entry,
                         .live_descriptor = -1,
                         .real_size = entry->size};
    path_copy(file->origin, origin);
    view->lists.files = file;
    return file;
}

static trial_file *real_file(trial *view, const host_entry *entry, const char *origin)
{
    trial_file *file = known_file(view, entry->identity);
    return file != NULL ? file : add_file(view, entry, origin);
}

static trial_file *file_at(trial *view, const char *path)
{
    const trial_name name = resolve(view, path);
    host_entry entry;
    if (name.kind == NAME_NEW_FILE)
        return name.file;
    if (name.kind != NAME_MOVED || drive_look_up(view->disk, name.origin, &entry) != DOS_OK)
        return NULL;
    return real_file(view, &entry, name.origin);
}

static trial_file *create_file(trial *view, const host_request *request)
{
    const host_entry entry = {.identity = ~view->changes.point,
                              .attributes = ATTRIBUTE_ARCHIVE,
                              .stamp = drive_stamp_now(view->disk)};
    trial_file *file = add_file(view, &entry, "");
    if (file == NULL || add_name(view, request->file->path, request,
                                 (trial_name){.kind = NAME_NEW_FILE, .file = file}) != DOS_OK)
        return NULL;
    return file;
}

/* A file that was open before the trial began. It may have no name by now. */
static trial_file *inherit_file(trial *view, const host_file *open)
{
    const int descriptor = drive_descriptor_of(view->disk, open);
    host_entry entry;
    if ((descriptor >= 0 ? drive_describe(view->disk, descriptor, &entry)
                         : drive_look_up(view->disk, open->path, &entry)) != DOS_OK)
        return NULL;
    trial_file *file = real_file(view, &entry, open->path);
    if (file != NULL && descriptor >= 0)
        file->live_descriptor = descriptor;
    return file;
}

static dos_error fill_slot(trial *view, unsigned slot, uint64_t serial, trial_file *file)
{
    if (file == NULL || !undo_save(&view->changes, &view->slots[slot], sizeof(trial_slot)))
        return DOS_ACCESS_DENIED;
    view->slots[slot] = (trial_slot){serial, file};
    return DOS_OK;
}

static uint8_t *page_at(const trial_file *file, uint32_t position)
{
    const uint32_t index = position / PAGE;
    const page_group *group =
        file->table == NULL ? NULL : file->table->groups[index / PAGES_IN_GROUP];
    return group == NULL ? NULL : group->pages[index % PAGES_IN_GROUP];
}

/* Reads within one page. */
static void read_piece(trial *view, const trial_file *file, uint32_t position, uint8_t *to,
                       uint32_t size)
{
    const uint8_t *page = page_at(file, position);
    if (page != NULL) {
        memcpy(to, page + position % PAGE, size);
        return;
    }
    memset(to, 0, size);
    if (position >= file->real_size)
        return;
    if (file->live_descriptor < 0 && view->last_read != file) {
        close_last_read(view);
        view->last_descriptor = drive_open_to_read(view->disk, file->origin);
        view->last_read = file;
    }
    drive_read(file->live_descriptor >= 0 ? file->live_descriptor : view->last_descriptor, to,
               smaller(file->real_size - position, size), position);
}

/* Allocates what the pointer at `link` leads to, unless that is there already. */
static bool fill_link(trial *view, void *link, size_t size)
{
    void *target = NULL;
    memcpy((void *)&target, link, sizeof target);
    if (target != NULL)
        return true;
    target = undo_allocate(&view->changes, size);
    if (target == NULL || !undo_save(&view->changes, link, sizeof target))
        return false;
    memcpy(link, (void *)&target, sizeof target);
    return true;
}

static uint8_t *own_page(trial *view, trial_file *file, uint32_t position)
{
    const uint32_t index = position / PAGE;
    if (page_at(file, position) != NULL)
        return page_at(file, position);
    uint8_t old[PAGE];
    read_piece(view, file, index * PAGE, old, PAGE);
    if (!fill_link(view, (void *)&file->table, sizeof(page_table)))
        return NULL;
    page_group **group = &file->table->groups[index / PAGES_IN_GROUP];
    if (!fill_link(view, (void *)group, sizeof(page_group)))
        return NULL;
    uint8_t **page = &(*group)->pages[index % PAGES_IN_GROUP];
    return fill_link(view, (void *)page, PAGE) ? memcpy(*page, old, PAGE) : NULL;
}

static uint32_t piece_at(uint32_t position, uint32_t end)
{
    return smaller(end - position, PAGE - position % PAGE);
}

static uint32_t read_file(trial *view, const trial_file *file, const host_request *request)
{
    const uint64_t wanted = (uint64_t)request->value + request->size;
    const uint32_t end = wanted < file->entry.size ? (uint32_t)wanted : file->entry.size;
    uint32_t done = 0;
    for (uint32_t at = request->value; at < end; at = request->value + done) {
        const uint32_t size = piece_at(at, end);
        read_piece(view, file, at, (uint8_t *)request->buffer + done, size);
        done += size;
    }
    return done;
}

static uint32_t write_file(trial *view, trial_file *file, const host_request *request)
{
    const uint32_t end = request->value + request->size;
    uint32_t done = 0;
    for (uint32_t at = request->value; at < end; at = request->value + done) {
        const uint32_t size = piece_at(at, end);
        uint8_t *page = view->changes.bytes < TRIAL_LIMIT ? own_page(view, file, at) : NULL;
        if (page == NULL || !undo_save(&view->changes, page + at % PAGE, size))
            break;
        memcpy(page + at % PAGE, (const uint8_t *)request->bytes + done, size);
        done += size;
        if (at + size > file->entry.size)
            file->entry.size = at + size;
    }
    return done;
}

/* What is cut off must read as zeros if the file grows again. */
static void resize_file(trial *view, trial_file *file, uint32_t size)
{
    if (size == 0)
        file->table = NULL;
    for (uint32_t at = size, piece = 0; file->table != NULL && at < file->entry.size; at += piece) {
        uint8_t *page = page_at(file, at);
        piece = piece_at(at, file->entry.size);
        if (page != NULL && undo_save(&view->changes, page + at % PAGE, piece))
            memset(page + at % PAGE, 0, piece);
    }
    if (size < file->real_size)
        file->real_size = size;
    file->entry.size = size;
}

static host_reply change_file(trial *view, trial_file *file, const host_request *request)
{
    host_reply reply = {0};
    if (view->changes.bytes >= TRIAL_LIMIT && request->action == HOST_WRITE)
        return reply;
    if (file == NULL || view->changes.bytes >= TRIAL_LIMIT ||
        !undo_save(&view->changes, file, sizeof *file))
        return (host_reply){.error = DOS_ACCESS_DENIED};
    if (request->action == HOST_SET_READ_ONLY) {
        file->entry.attributes &= (uint8_t)~ATTRIBUTE_READ_ONLY;
        file->entry.attributes |= request->value != 0 ? ATTRIBUTE_READ_ONLY : 0;
        return reply;
    }
    file->entry.stamp = request->action == HOST_STAMP && request->size == 0
                            ? request->value
                            : drive_stamp_now(view->disk);
    if (request->action == HOST_WRITE)
        reply.size = write_file(view, file, request);
    else if (request->action == HOST_RESIZE)
        resize_file(view, file, request->value);
    return reply;
}

static host_reply use_file(trial *view, const host_request *request)
{
    const host_file *open = request->file;
    if (view->slots[open->slot].serial != open->serial &&
        fill_slot(view, open->slot, open->serial, inherit_file(view, open)) != DOS_OK)
        return (host_reply){.error = DOS_ACCESS_DENIED};
    trial_file *file = view->slots[open->slot].file;
    if (request->action == HOST_READ)
        return (host_reply){.size = read_file(view, file, request)};
    if (request->action == HOST_DESCRIBE)
        return (host_reply){.entry = file->entry};
    return change_file(view, file, request);
}

static host_reply perform(trial *view, const host_request *request)
{
    host_reply reply = {0};
    switch (request->action) {
    case HOST_LOOK_UP:
        reply.error = look_up(view, request->path, &reply.entry);
        break;
    case HOST_IDENTIFY:
        reply.value = identify(view, request, reply.entry.name);
        break;
    case HOST_NEXT_ENTRY:
        reply.error = next_entry(view, request, &reply.entry);
        break;
    case HOST_LONG_NAME:
        reply = long_name(view, request);
        break;
    case HOST_MAKE_FOLDER:
        reply.error = add_name(view, request->path, request, (trial_name){.kind = NAME_NEW_FOLDER});
        break;
    case HOST_REMOVE:
        reply.error = remove_name(view, request->path);
        break;
    case HOST_RENAME:
        reply.error = rename_path(view, request);
        break;
    case HOST_SET_READ_ONLY:
        reply = change_file(view, file_at(view, request->path), request);
        break;
    case HOST_OPEN:
    case HOST_CREATE:
        reply.value = ++view->disk->last_serial;
        reply.error = fill_slot(view, request->file->slot, reply.value,
                                request->action == HOST_OPEN ? file_at(view, request->file->path)
                                                             : create_file(view, request));
        break;
    case HOST_CLOSE:
        break;
    default:
        reply = use_file(view, request);
    }
    return reply;
}

/* ---- Drives that share a folder ---- */

void trial_set_up(trial *view)
{
    sandbox *box = view->disk->box;
    for (unsigned letter = 0; letter < DRIVE_COUNT; letter++) {
        const char *root = sandbox_root(box, letter);
        const unsigned outer = root != NULL ? sandbox_drive_holding(box, root, false) : letter;
        if (outer != letter && !sandbox_path_on(box, outer, root, view->outer_paths[letter]))
            view->outer_paths[letter][0] = '\0';
    }
}

static const char *on_outer_drive(const trial *view, const char *path, char moved[PATH_SIZE])
{
    const unsigned letter = path != NULL ? drive_of_letter(path[0]) : DRIVE_COUNT;
    if (letter >= DRIVE_COUNT || view->outer_paths[letter][0] == '\0')
        return path;
    path_copy(moved, view->outer_paths[letter]);
    return path_is_root(path) || path_append(moved, path + strlen("C:\\")) ? moved : path;
}

host_reply trial_perform(trial *view, const host_request *request)
{
    char path[PATH_SIZE];
    char other[PATH_SIZE];
    host_file file;
    host_request moved = *request;
    moved.path = on_outer_drive(view, request->path, path);
    if (request->action == HOST_RENAME)
        moved.other = on_outer_drive(view, request->other, other);
    if (request->file != NULL && on_outer_drive(view, request->file->path, path) == path) {
        file = *request->file;
        path_copy(file.path, path);
        moved.file = &file;
    }
    return perform(view, &moved);
}

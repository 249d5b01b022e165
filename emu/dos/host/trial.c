#include "dos/host/trial.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"

#define PAGE 0x1000U
#define PAGE_LIMIT 0x10000U

/* A file's contents: the pages written, over what is left of the real file. */
typedef struct trial_file {
    struct trial_file *next;
    host_entry entry;
    char origin[PATH_SIZE]; /* the real file */
    int borrowed;           /* the live run's descriptor for it, or -1 */
    uint32_t real_size;
    ARRAY(uint8_t *) pages;
} trial_file;

typedef enum name_kind {
    NAME_REMOVED,
    NAME_NEW_FOLDER,
    NAME_NEW_FILE,
    NAME_MOVED
} name_kind;

/* Hides whatever the real drive has at or below `path`. */
typedef struct trial_name {
    name_kind kind;
    char path[PATH_SIZE];
    char origin[PATH_SIZE]; /* the real file or folder that moved here */
    trial_file *file;       /* the new one */
} trial_name;

struct trial {
    drive *disk;
    ARRAY(trial_name) names;
    trial_file *files;
    struct {
        uint64_t serial;
        trial_file *file;
    } slots[HOST_FILE_SLOTS];
    const trial_file *last_read; /* one real file is kept open, however many the guest uses */
    int last_descriptor;
    size_t page_count;
};

trial *trial_create(drive *disk)
{
    trial *view = calloc(1, sizeof *view);
    if (view != NULL) {
        view->disk = disk;
        view->last_descriptor = -1;
    }
    return view;
}

static void drop_pages_from(trial *view, trial_file *file, size_t first)
{
    while (file->pages.count > first) {
        uint8_t *page = file->pages.items[--file->pages.count];
        view->page_count -= page != NULL;
        free(page);
    }
}

void trial_destroy(trial *view)
{
    if (view == NULL)
        return;
    while (view->files != NULL) {
        trial_file *file = view->files;
        view->files = file->next;
        drop_pages_from(view, file, 0);
        free((void *)file->pages.items);
        free(file);
    }
    if (view->last_descriptor >= 0)
        close(view->last_descriptor);
    free(view->names.items);
    free(view);
}

/* ---- Names ---- */

static trial_file *known_file(const trial *view, uint64_t identity)
{
    trial_file *file = view->files;
    while (file != NULL && file->entry.identity != identity)
        file = file->next;
    return file;
}

/* What `path` is: something of the trial's own, or NAME_MOVED with the real path as its origin. */
static trial_name resolve(const trial *view, const char *path)
{
    static const trial_name root = {.kind = NAME_MOVED};
    const trial_name *nearest = &root;
    for (size_t i = 0; i < view->names.count; i++) {
        const trial_name *name = &view->names.items[i];
        if (path_within(path, name->path) != NULL && strlen(name->path) > strlen(nearest->path))
            nearest = name;
    }
    trial_name found = *nearest;
    const char *rest = path_within(path, nearest->path);
    if (rest[0] != '\0' && (found.kind != NAME_MOVED || !path_append(found.origin, rest)))
        found.kind = NAME_REMOVED;
    return found;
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
        if (changed != NULL && (entry->attributes & ATTRIBUTE_FOLDER) == 0)
            *entry = changed->entry;
    } else {
        return DOS_FILE_NOT_FOUND;
    }
    (void)snprintf(entry->name, sizeof entry->name, "%s", path_last_name(path));
    return DOS_OK;
}

static dos_error set_name(trial *view, const char *path, trial_name name)
{
    (void)snprintf(name.path, sizeof name.path, "%s", path);
    size_t kept = 0;
    for (size_t i = 0; i < view->names.count; i++)
        if (path_within(view->names.items[i].path, path) == NULL)
            view->names.items[kept++] = view->names.items[i];
    view->names.count = kept;
    return ARRAY_PUSH(&view->names, name) ? DOS_OK : DOS_ACCESS_DENIED;
}

static dos_error rename_path(trial *view, const char *from, const char *to)
{
    const dos_error error = set_name(view, to, resolve(view, from));
    for (size_t i = 0; error == DOS_OK && i < view->names.count; i++) {
        trial_name *name = &view->names.items[i];
        const char *rest = path_within(name->path, from);
        char moved[PATH_SIZE];
        (void)snprintf(moved, sizeof moved, "%s", to);
        if (rest != NULL && rest[0] != '\0' && path_append(moved, rest))
            memcpy(name->path, moved, sizeof moved);
    }
    return error != DOS_OK ? error : set_name(view, from, (trial_name){.kind = NAME_REMOVED});
}

/* Keeps in `best` whichever comes first. True if the folder has `name` and the search wants it. */
static bool consider(const trial *view, const host_request *request, const char *name,
                     host_entry *best)
{
    char path[PATH_SIZE];
    host_entry entry;
    (void)snprintf(path, sizeof path, "%s", request->path);
    if (strcmp(name, request->other) <= 0 || !name_matches(name, request->mask) ||
        !path_append(path, name) || look_up(view, path, &entry) != DOS_OK)
        return false;
    if (best->name[0] == '\0' || strcmp(name, best->name) < 0)
        *best = entry;
    return true;
}

static dos_error next_entry(const trial *view, const host_request *request, host_entry *entry)
{
    const trial_name folder = resolve(view, request->path);
    char after[NAME_SIZE];
    char name[NAME_SIZE];
    (void)snprintf(after, sizeof after, "%s", request->other);
    while (folder.kind == NAME_MOVED &&
           sandbox_next(view->disk->box, folder.origin, after, request->mask, name) &&
           !consider(view, request, name, entry))
        memcpy(after, name, sizeof after);
    for (size_t i = 0; i < view->names.count; i++) {
        const char *rest = path_within(view->names.items[i].path, request->path);
        if (rest != NULL && rest[0] != '\0' && strchr(rest, '\\') == NULL &&
            (entry->name[0] == '\0' || strcmp(rest, entry->name) < 0))
            consider(view, request, rest, entry);
    }
    return entry->name[0] != '\0' ? DOS_OK : DOS_NO_MORE_FILES;
}

/* ---- Files ---- */

static trial_file *add_file(trial *view, const host_entry *entry, const char *origin)
{
    trial_file *file = calloc(1, sizeof *file);
    if (file == NULL)
        return NULL;
    *file = (trial_file){
        .next = view->files, .entry = *entry, .borrowed = -1, .real_size = entry->size};
    view->files = file;
    (void)snprintf(file->origin, sizeof file->origin, "%s", origin);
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

static trial_file *create_file(trial *view, const char *path)
{
    const host_entry entry = {.attributes = ATTRIBUTE_ARCHIVE,
                              .stamp = drive_stamp_now(view->disk)};
    trial_file *file = add_file(view, &entry, "");
    if (file == NULL ||
        set_name(view, path, (trial_name){.kind = NAME_NEW_FILE, .file = file}) != DOS_OK)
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
        file->borrowed = descriptor;
    return file;
}

static dos_error fill_slot(trial *view, unsigned slot, uint64_t serial, trial_file *file)
{
    view->slots[slot].serial = file == NULL ? 0 : serial;
    view->slots[slot].file = file;
    return file == NULL ? DOS_ACCESS_DENIED : DOS_OK;
}

/* Reads within one page. */
static void read_piece(trial *view, const trial_file *file, uint32_t position, uint8_t *to,
                       uint32_t size)
{
    const size_t index = position / PAGE;
    if (index < file->pages.count && file->pages.items[index] != NULL) {
        memcpy(to, file->pages.items[index] + position % PAGE, size);
        return;
    }
    memset(to, 0, size);
    if (position >= file->real_size)
        return;
    if (file->borrowed < 0 && view->last_read != file) {
        if (view->last_descriptor >= 0)
            close(view->last_descriptor);
        view->last_descriptor = drive_open_to_read(view->disk, file->origin);
        view->last_read = file;
    }
    const uint32_t left = file->real_size - position;
    drive_read(file->borrowed >= 0 ? file->borrowed : view->last_descriptor, to,
               left < size ? left : size, position);
}

static uint8_t *own_page(trial *view, trial_file *file, uint32_t index)
{
    if (!ARRAY_RESERVE(&file->pages, (size_t)index + 1))
        return NULL;
    while (file->pages.count <= index)
        file->pages.items[file->pages.count++] = NULL;
    if (file->pages.items[index] == NULL && view->page_count < PAGE_LIMIT) {
        uint8_t *page = malloc(PAGE);
        if (page == NULL)
            return NULL;
        read_piece(view, file, index * PAGE, page, PAGE);
        file->pages.items[index] = page;
        view->page_count++;
    }
    return file->pages.items[index];
}

static uint32_t piece_at(uint32_t position, uint32_t end)
{
    const uint32_t to_page_end = PAGE - position % PAGE;
    return end - position < to_page_end ? end - position : to_page_end;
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
        uint8_t *page = own_page(view, file, at / PAGE);
        if (page == NULL)
            break;
        const uint32_t size = piece_at(at, end);
        memcpy(page + at % PAGE, (const uint8_t *)request->bytes + done, size);
        done += size;
        if (at + size > file->entry.size)
            file->entry.size = at + size;
    }
    return done;
}

static void resize_file(trial *view, trial_file *file, uint32_t size)
{
    const size_t last = size / PAGE;
    drop_pages_from(view, file, last + 1);
    if (last < file->pages.count && file->pages.items[last] != NULL)
        memset(file->pages.items[last] + size % PAGE, 0, PAGE - size % PAGE);
    if (size < file->real_size)
        file->real_size = size;
    file->entry.size = size;
}

static host_reply use_file(trial *view, const host_request *request)
{
    const host_file *open = request->file;
    host_reply reply = {0};
    if (view->slots[open->slot].serial != open->serial)
        reply.error = fill_slot(view, open->slot, open->serial, inherit_file(view, open));
    trial_file *file = view->slots[open->slot].file;
    if (file == NULL)
        return reply;
    if (request->action == HOST_WRITE || request->action == HOST_RESIZE)
        file->entry.stamp = drive_stamp_now(view->disk);
    if (request->action == HOST_READ)
        reply.size = read_file(view, file, request);
    else if (request->action == HOST_WRITE)
        reply.size = write_file(view, file, request);
    else if (request->action == HOST_RESIZE)
        resize_file(view, file, request->value);
    else if (request->action == HOST_STAMP)
        file->entry.stamp = request->value;
    reply.entry = file->entry;
    return reply;
}

static dos_error set_read_only(trial_file *file, bool read_only)
{
    if (file == NULL)
        return DOS_ACCESS_DENIED;
    file->entry.attributes &= (uint8_t)~ATTRIBUTE_READ_ONLY;
    file->entry.attributes |= read_only ? ATTRIBUTE_READ_ONLY : 0;
    return DOS_OK;
}

host_reply trial_perform(trial *view, const host_request *request)
{
    host_reply reply = {0};
    switch (request->action) {
    case HOST_LOOK_UP:
        reply.error = look_up(view, request->path, &reply.entry);
        break;
    case HOST_NEXT_ENTRY:
        reply.error = next_entry(view, request, &reply.entry);
        break;
    case HOST_MAKE_FOLDER:
        reply.error = set_name(view, request->path, (trial_name){.kind = NAME_NEW_FOLDER});
        break;
    case HOST_REMOVE:
        reply.error = set_name(view, request->path, (trial_name){.kind = NAME_REMOVED});
        break;
    case HOST_RENAME:
        reply.error = rename_path(view, request->path, request->other);
        break;
    case HOST_SET_READ_ONLY:
        reply.error = set_read_only(file_at(view, request->path), request->value != 0);
        break;
    case HOST_OPEN:
    case HOST_CREATE:
        reply.value = ++view->disk->last_serial;
        reply.error =
            fill_slot(view, request->file->slot, reply.value,
                      request->action == HOST_OPEN ? file_at(view, request->file->path)
                                                   : create_file(view, request->file->path));
        break;
    case HOST_CLOSE:
        break;
    default:
        reply = use_file(view, request);
    }
    return reply;
}

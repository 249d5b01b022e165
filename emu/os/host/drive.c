#include "os/host/drive.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "base/hash.h"
#include "os/host/stamp.h"

static dos_error error_from(int code)
{
    switch (code) {
    case ENOENT:
        return DOS_FILE_NOT_FOUND;
    case EMFILE:
    case ENFILE:
        return DOS_TOO_MANY_FILES;
    case EIO:
        return DOS_GENERAL_FAILURE;
    default:
        return DOS_ACCESS_DENIED;
    }
}

static dos_error outcome(int result)
{
    return result < 0 ? error_from(errno) : DOS_OK;
}

/* ---- Dates ---- */

static uint32_t stamp_of(const drive *disk, time_t when)
{
    struct tm t = {0};
    (disk->local_time ? localtime_r : gmtime_r)(&when, &t);
    return stamp_from_calendar(t);
}

uint32_t drive_stamp_now(const drive *disk)
{
    return stamp_of(disk, time(NULL));
}

static dos_error set_stamp(const drive *disk, int descriptor, const host_request *request)
{
    struct tm t = stamp_to_calendar(request->value);
    const struct timespec times[] = {{.tv_nsec = UTIME_OMIT},
                                     {.tv_sec = disk->local_time ? mktime(&t) : timegm(&t),
                                      .tv_nsec = request->size != 0 ? UTIME_NOW : 0}};
    return outcome(futimens(descriptor, times));
}

/* ---- Virtual files ---- */

static virtual_file *virtual_file_at(const drive *disk, const char *path)
{
    for (size_t i = 0; i < disk->virtual_files.count; i++)
        if (strcmp(disk->virtual_files.items[i].path, path) == 0)
            return &disk->virtual_files.items[i];
    return NULL;
}

static int virtual_descriptor(virtual_file *file)
{
    if (file->descriptor >= 0)
        return file->descriptor;
    const int descriptor = memfd_create(file->path, MFD_CLOEXEC);
    if (descriptor >= 0 && write(descriptor, file->bytes, file->size) == (ssize_t)file->size)
        file->descriptor = descriptor;
    else if (descriptor >= 0)
        close(descriptor);
    return file->descriptor;
}

bool drive_add_virtual(drive *disk, const char *path, const void *bytes, size_t size,
                       bool is_permanent)
{
    virtual_file copy = {.bytes = bytes, .size = size, .descriptor = -1};
    path_copy(copy.path, path);
    if (!ARRAY_RESERVE(&disk->virtual_files, disk->virtual_files.count + 1) ||
        (!is_permanent && virtual_descriptor(&copy) < 0))
        return false;
    virtual_file *earlier = virtual_file_at(disk, path);
    if (earlier != NULL && earlier->descriptor >= 0)
        close(earlier->descriptor);
    *(earlier != NULL ? earlier : &disk->virtual_files.items[disk->virtual_files.count++]) = copy;
    return true;
}

static bool look_up_virtual(const drive *disk, const char *path, host_entry *entry)
{
    virtual_file *file = virtual_file_at(disk, path);
    if (file == NULL || drive_describe(disk, virtual_descriptor(file), entry) != DOS_OK)
        return false;
    entry->attributes |= ATTRIBUTE_READ_ONLY;
    entry->is_virtual = true;
    (void)snprintf(entry->name, sizeof entry->name, "%s", path_last_name(path));
    return true;
}

/* ---- Paths ---- */

static host_entry entry_of(const drive *disk, const struct stat *status)
{
    host_entry entry = {.stamp = stamp_of(disk, status->st_mtime), .attributes = ATTRIBUTE_FOLDER};
    entry.identity = hash_mix(hash_mix(HASH_START, status->st_dev), status->st_ino);
    if (S_ISREG(status->st_mode)) {
        entry.size =
            status->st_size > HOST_FILE_LIMIT ? HOST_FILE_LIMIT : (uint32_t)status->st_size;
        entry.attributes = (status->st_mode & S_IWUSR) != 0
                               ? ATTRIBUTE_ARCHIVE
                               : ATTRIBUTE_ARCHIVE | ATTRIBUTE_READ_ONLY;
    }
    return entry;
}

dos_error drive_look_up(const drive *disk, const char *path, host_entry *entry)
{
    if (path_is_root(path)) {
        *entry = (host_entry){.attributes = ATTRIBUTE_FOLDER};
        return DOS_OK;
    }
    place at;
    bool found = sandbox_find(disk->box, path, &at);
    const bool hidden = found && at.name[0] == '.';
    found = found && sandbox_follow(disk->box, &at);
    if (found) {
        *entry = entry_of(disk, &at.status);
        entry->attributes |= hidden ? ATTRIBUTE_HIDDEN : 0;
        (void)snprintf(entry->name, sizeof entry->name, "%s", path_last_name(path));
    }
    sandbox_leave(&at);
    return found || look_up_virtual(disk, path, entry) ? DOS_OK : DOS_FILE_NOT_FOUND;
}

host_reply drive_long_name(const drive *disk, const char *path, char name[SPELLING_SIZE])
{
    place at;
    const bool exists = sandbox_find(disk->box, path, &at) && at.exists;
    (void)snprintf(name, SPELLING_SIZE, "%s", exists ? at.name : path_last_name(path));
    sandbox_leave(&at);
    return (host_reply){.size = (uint32_t)strlen(name) + 1};
}

static dos_error next_entry(const drive *disk, const host_request *request, host_entry *entry)
{
    char after[NAME_SIZE];
    host_entry found;
    (void)snprintf(after, sizeof after, "%s", request->other);
    while (sandbox_next(disk->box, request->path, after, request->mask, &found)) {
        char path[PATH_SIZE];
        if (path_join(path, request->path, found.name) &&
            drive_look_up(disk, path, entry) == DOS_OK) {
            entry_take_names(entry, &found);
            return DOS_OK;
        }
        memcpy(after, found.name, sizeof after);
    }
    return DOS_NO_MORE_FILES;
}

static dos_error open_pipe(int *descriptor)
{
    FILE *file = tmpfile();
    *descriptor = file != NULL ? fcntl(fileno(file), F_DUPFD_CLOEXEC, 0) : -1;
    const dos_error error = outcome(*descriptor);
    if (file != NULL)
        (void)fclose(file);
    return error;
}

/*
 * With a `creation` the file is new. The kind is checked again once the file is open, since
 * something else may have taken its place.
 */
static dos_error open_file(const drive *disk, const char *path, const host_request *creation,
                           int flags, int *descriptor)
{
    if (creation != NULL && strcmp(path, HOST_PIPE_PATH) == 0)
        return open_pipe(descriptor);
    place at;
    dos_error error = DOS_ACCESS_DENIED;
    *descriptor = -1;
    if (sandbox_find(disk->box, path, &at) &&
        ((flags & O_CREAT) != 0 || sandbox_follow(disk->box, &at))) {
        if (creation != NULL)
            sandbox_spell(&at, creation->spelling, creation->keeps_case);
        *descriptor = openat(place_folder(&at), at.name,
                             flags | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC, DEFFILEMODE);
        error = outcome(*descriptor);
        if (error == DOS_OK && (flags & O_CREAT) != 0)
            sandbox_note_change(disk->box, &at);
    } else if (flags == O_RDONLY && virtual_file_at(disk, path) != NULL) {
        *descriptor = fcntl(virtual_descriptor(virtual_file_at(disk, path)), F_DUPFD_CLOEXEC, 0);
        error = outcome(*descriptor);
    }
    sandbox_leave(&at);
    if (*descriptor >= 0 && (fstat(*descriptor, &at.status) != 0 || !S_ISREG(at.status.st_mode))) {
        close(*descriptor);
        *descriptor = -1;
        return DOS_ACCESS_DENIED;
    }
    return error;
}

int drive_open_to_read(const drive *disk, const char *path)
{
    int descriptor = -1;
    open_file(disk, path, NULL, O_RDONLY, &descriptor);
    return descriptor;
}

static dos_error set_read_only(const drive *disk, const char *path, bool read_only)
{
    const int descriptor = drive_open_to_read(disk, path);
    if (descriptor < 0)
        return DOS_ACCESS_DENIED;
    struct stat status;
    dos_error error = outcome(fstat(descriptor, &status));
    if (error == DOS_OK) {
        const mode_t mode = status.st_mode & ACCESSPERMS;
        const mode_t writers = S_IWUSR | S_IWGRP | S_IWOTH;
        error = outcome(fchmod(descriptor, read_only ? mode & ~writers : mode | S_IWUSR));
    }
    close(descriptor);
    return error;
}

static dos_error move_to(const drive *disk, const place *from, const host_request *request)
{
    place to;
    dos_error error = DOS_ACCESS_DENIED;
    if (sandbox_find(disk->box, request->other, &to)) {
        sandbox_spell(&to, request->spelling, request->keeps_case);
        if (!to.exists)
            error = outcome(renameat(place_folder(from), from->name, place_folder(&to), to.name));
        if (error == DOS_OK) {
            sandbox_note_change(disk->box, from);
            sandbox_note_change(disk->box, &to);
        }
    }
    sandbox_leave(&to);
    return error;
}

/* These act on a link itself, not on what it leads to. */
static dos_error change_name(const drive *disk, const host_request *request)
{
    place at;
    dos_error error = DOS_ACCESS_DENIED;
    if (sandbox_find(disk->box, request->path, &at)) {
        const int folder = place_folder(&at);
        if (request->action == HOST_MAKE_FOLDER)
            sandbox_spell(&at, request->spelling, request->keeps_case);
        if (request->action == HOST_MAKE_FOLDER)
            error = outcome(mkdirat(folder, at.name, ACCESSPERMS));
        else if (!at.exists)
            error = DOS_FILE_NOT_FOUND;
        else if (request->action == HOST_REMOVE)
            error =
                outcome(unlinkat(folder, at.name, S_ISDIR(at.status.st_mode) ? AT_REMOVEDIR : 0));
        else
            error = move_to(disk, &at, request);
        if (error == DOS_OK && request->action != HOST_RENAME)
            sandbox_note_change(disk->box, &at);
    }
    sandbox_leave(&at);
    return error;
}

/* ---- Open files ---- */

void drive_close_slot(drive *disk, unsigned slot)
{
    if (disk->slots[slot].serial != 0)
        close(disk->slots[slot].descriptor);
    disk->slots[slot].serial = 0;
}

void drive_release(drive *disk)
{
    for (unsigned slot = 0; slot < HOST_FILE_SLOTS; slot++)
        drive_close_slot(disk, slot);
    for (size_t i = 0; i < disk->virtual_files.count; i++)
        if (disk->virtual_files.items[i].descriptor >= 0)
            close(disk->virtual_files.items[i].descriptor);
    free(disk->virtual_files.items);
    sandbox_destroy(disk->box);
}

int drive_descriptor_of(const drive *disk, const host_file *file)
{
    return disk->slots[file->slot].serial == file->serial ? disk->slots[file->slot].descriptor : -1;
}

static dos_error fill_slot(drive *disk, const host_file *file, uint64_t serial,
                           const host_request *creation)
{
    const int flags = creation != NULL ? O_CREAT | O_EXCL : 0;
    drive_close_slot(disk, file->slot);
    const dos_error error =
        open_file(disk, file->path, creation, flags | (file->writable ? O_RDWR : O_RDONLY),
                  &disk->slots[file->slot].descriptor);
    if (error == DOS_OK)
        disk->slots[file->slot].serial = serial;
    return error;
}

dos_error drive_describe(const drive *disk, int descriptor, host_entry *entry)
{
    struct stat status;
    if (fstat(descriptor, &status) != 0)
        return error_from(errno);
    *entry = entry_of(disk, &status);
    return DOS_OK;
}

host_reply drive_read(int descriptor, void *buffer, uint32_t size, uint32_t position)
{
    host_reply reply = {0};
    while (reply.size < size && reply.error == DOS_OK) {
        const ssize_t got = pread(descriptor, (char *)buffer + reply.size, size - reply.size,
                                  (off_t)position + reply.size);
        if (got == 0)
            break;
        if (got > 0)
            reply.size += (uint32_t)got;
        else if (errno != EINTR)
            reply.error = error_from(errno);
    }
    return reply;
}

/* DOS reports a full disk by a short count, not by an error. */
static host_reply write_file(int descriptor, const host_request *request)
{
    host_reply reply = {0};
    while (reply.size < request->size && reply.error == DOS_OK) {
        const ssize_t put = pwrite(descriptor, (const char *)request->bytes + reply.size,
                                   request->size - reply.size, (off_t)request->value + reply.size);
        if (put > 0)
            reply.size += (uint32_t)put;
        else if (put == 0 || errno == ENOSPC || errno == EDQUOT || errno == EFBIG)
            break;
        else if (errno != EINTR)
            reply.error = error_from(errno);
    }
    return reply;
}

static host_reply use_file(drive *disk, const host_request *request)
{
    const host_file *file = request->file;
    host_reply reply = {0};
    if (drive_descriptor_of(disk, file) < 0 && fill_slot(disk, file, file->serial, NULL) != DOS_OK)
        return (host_reply){.error = DOS_ACCESS_DENIED};
    const int descriptor = drive_descriptor_of(disk, file);
    if (request->action == HOST_READ)
        reply = drive_read(descriptor, request->buffer, request->size, request->value);
    else if (request->action == HOST_WRITE)
        reply = write_file(descriptor, request);
    else if (request->action == HOST_RESIZE)
        reply.error = outcome(ftruncate(descriptor, request->value));
    else if (request->action == HOST_STAMP)
        reply.error = set_stamp(disk, descriptor, request);
    else
        reply.error = drive_describe(disk, descriptor, &reply.entry);
    return reply;
}

host_reply drive_perform(drive *disk, const host_request *request)
{
    host_reply reply = {0};
    switch (request->action) {
    case HOST_LOOK_UP:
        reply.error = drive_look_up(disk, request->path, &reply.entry);
        break;
    case HOST_IDENTIFY:
        reply.value =
            sandbox_identify(disk->box, request->path, request->spelling, reply.entry.name);
        break;
    case HOST_NEXT_ENTRY:
        reply.error = next_entry(disk, request, &reply.entry);
        break;
    case HOST_LONG_NAME:
        reply = drive_long_name(disk, request->path, request->buffer);
        break;
    case HOST_MAKE_FOLDER:
    case HOST_REMOVE:
    case HOST_RENAME:
        reply.error = change_name(disk, request);
        break;
    case HOST_SET_READ_ONLY:
        reply.error = set_read_only(disk, request->path, request->value != 0);
        break;
    case HOST_OPEN:
    case HOST_CREATE:
        reply.value = ++disk->last_serial;
        reply.error = fill_slot(disk, request->file, reply.value,
                                request->action == HOST_CREATE ? request : NULL);
        break;
    case HOST_CLOSE:
        drive_close_slot(disk, request->file->slot);
        break;
    default:
        reply = use_file(disk, request);
    }
    return reply;
}

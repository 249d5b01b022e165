#include "base/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "base/error.h"

#define HEAD_SIZE 1024U

static emu16_status refuse(const char *action, const char *path, emu16_error *error)
{
    return error_set(error, errno == ENOENT ? EMU16_NOT_FOUND : EMU16_HOST_ERROR,
                     "cannot %s %s: %s", action, path, strerror(errno));
}

static emu16_status refuse_size(const char *path, size_t limit, emu16_error *error)
{
    return error_set(error, EMU16_BAD_FILE, "%s is larger than the limit of %zu MiB", path,
                     limit >> 20);
}

static emu16_status read_all(int file, const char *path, size_t limit, char **bytes, size_t *size,
                             emu16_error *error)
{
    struct stat status;
    if (fstat(file, &status) != 0)
        return refuse("read", path, error);
    if ((size_t)status.st_size > limit)
        return refuse_size(path, limit, error);

    ARRAY(char) data = {0};
    emu16_status result = EMU16_OK;
    for (size_t room = (size_t)status.st_size + 2; result == EMU16_OK; room = data.count + 2) {
        if (!ARRAY_RESERVE(&data, room)) {
            result = error_no_memory(error);
            break;
        }
        const ssize_t got = read(file, data.items + data.count, data.capacity - data.count - 1);
        if (got == 0) {
            data.items[data.count] = '\0';
            *bytes = data.items;
            *size = data.count;
            return EMU16_OK;
        }
        if (got < 0 && errno != EINTR)
            result = refuse("read", path, error);
        if (got > 0)
            data.count += (size_t)got;
        if (data.count > limit)
            result = refuse_size(path, limit, error);
    }
    free(data.items);
    return result;
}

emu16_status file_read(const char *path, size_t limit, char **bytes, size_t *size,
                       emu16_error *error)
{
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return refuse("open", path, error);
    const emu16_status status = read_all(file, path, limit, bytes, size, error);
    close(file);
    return status;
}

static bool write_and_close(FILE *file, const void *bytes, size_t size)
{
    if (file == NULL)
        return false;
    const bool written = size == 0 || fwrite(bytes, 1, size, file) == size;
    return fclose(file) == 0 && written;
}

static const struct {
    const char *start;
    const char *mark; /* comes within the first HEAD_SIZE bytes */
    const char *name;
} kinds[] = {[FILE_JSON] = {"{", "\"emu16 report\"", "JSON report"},
             [FILE_HTML] = {"<!doctype html>", "<title>emu16 report</title>", "HTML report"},
             [FILE_TRACE] = {"# Recorded from ", "", "recorded trace"},
             [FILE_DUMP] = {"EMU16DMP", "", "dump"},
             [FILE_COVERAGE] = {"TN:", "\nSF:", "coverage file"},
             [FILE_CALLGRIND] = {"# callgrind format\n", "\ncreator: emu16\n", "profile"},
             [FILE_SARIF] = {"{\n  \"version\": \"2.1.0\"", "\"name\": \"emu16\"", "SARIF log"}};

bool file_is_kind(const char *path, file_kind kind)
{
    char head[HEAD_SIZE];
    const int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return false;
    const ssize_t size = pread(file, head, sizeof head, 0);
    close(file);
    const size_t length = strlen(kinds[kind].start);
    return size >= (ssize_t)length && memcmp(head, kinds[kind].start, length) == 0 &&
           memmem(head, (size_t)size, kinds[kind].mark, strlen(kinds[kind].mark)) != NULL;
}

/* The descriptor that a name such as /dev/stdout stands for, or -1. */
static int descriptor_named(const char *path)
{
    static const char *const names[] = {"/dev/stdout", "/dev/stderr", "/dev/fd/1", "/dev/fd/2"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcmp(path, names[i]) == 0)
            return i % 2 == 0 ? STDOUT_FILENO : STDERR_FILENO;
    return -1;
}

bool file_is_stream(const char *path)
{
    struct stat file;
    return descriptor_named(path) >= 0 ||
           (stat(path, &file) == 0 && (S_ISCHR(file.st_mode) || S_ISFIFO(file.st_mode)));
}

emu16_status file_check_output(const char *path, file_kind kind, emu16_error *error)
{
    struct stat old;
    if (file_is_stream(path) || (lstat(path, &old) != 0 && errno == ENOENT))
        return EMU16_OK;
    const bool is_readable = stat(path, &old) == 0 && access(path, R_OK) == 0;
    if (!is_readable || S_ISDIR(old.st_mode))
        return error_set(error, EMU16_HOST_ERROR, "cannot write %s: %s", path,
                         strerror(is_readable ? EISDIR : errno));
    if ((S_ISREG(old.st_mode) && old.st_size == 0) || file_is_kind(path, kind))
        return EMU16_OK;
    return error_set(error, EMU16_HOST_ERROR,
                     "%s is not an earlier %s, so it will not be overwritten; remove it or choose "
                     "another name",
                     path, kinds[kind].name);
}

emu16_status file_replace(const char *path, const void *bytes, size_t size, emu16_error *error)
{
    /* Opening /dev/stdout anew would start again at the top of a file that it is redirected to. */
    const int descriptor = descriptor_named(path);
    if (file_is_stream(path))
        return write_and_close(descriptor >= 0 ? fdopen(dup(descriptor), "w") : fopen(path, "we"),
                               bytes, size)
                   ? EMU16_OK
                   : refuse("write", path, error);

    struct stat old;
    const bool exists = stat(path, &old) == 0;
    char linked[PATH_MAX];
    const char *target = realpath(path, linked) != NULL ? linked : path;
    char *temporary;
    if (asprintf(&temporary, "%s.%d.tmp", target, gettid()) < 0)
        return error_no_memory(error);
    emu16_status status = EMU16_OK;
    if (!write_and_close(fopen(temporary, "wxe"), bytes, size) ||
        (exists && chmod(temporary, old.st_mode & ACCESSPERMS) != 0) ||
        rename(temporary, target) != 0) {
        status = refuse("write", path, error);
        unlink(temporary);
    }
    free(temporary);
    return status;
}

emu16_status file_save_output(const char *path, file_kind kind, const void *bytes, size_t size,
                              emu16_error *error)
{
    const emu16_status status = file_check_output(path, kind, error);
    return status == EMU16_OK ? file_replace(path, bytes, size, error) : status;
}

/* Respells `name`, the last part of `path`, as its folder has it. */
static void match_case(const char *path, char *name)
{
    char folder_path[PATH_MAX];
    (void)snprintf(folder_path, sizeof folder_path, "%.*s.", (int)(name - path), path);
    DIR *folder = access(path, F_OK) != 0 ? opendir(folder_path) : NULL;
    if (folder == NULL)
        return;
    for (const struct dirent *entry; (entry = readdir(folder)) != NULL;) {
        if (strcasecmp(entry->d_name, name) == 0) {
            memcpy(name, entry->d_name, strlen(name));
            break;
        }
    }
    closedir(folder);
}

char *file_find_in_any_case(const char *path)
{
    char *found = strdup(path);
    const bool is_exact = access(path, F_OK) == 0;
    for (char *name = found; name != NULL && !is_exact;) {
        char *end = strpbrk(name, "/\\");
        if (end != NULL)
            *end = '\0';
        if (*name != '\0')
            match_case(found, name);
        if (end != NULL)
            *end++ = '/';
        name = end;
    }
    struct stat status;
    if (found != NULL && stat(found, &status) == 0 && S_ISREG(status.st_mode))
        return found;
    free(found);
    return NULL;
}

#include "base/file.h"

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

emu16_status file_replace(const char *path, const void *bytes, size_t size, emu16_error *error)
{
    /* A device or a pipe, such as /dev/stdout, is written and never replaced. */
    struct stat old;
    const bool exists = stat(path, &old) == 0;
    if (exists && !S_ISREG(old.st_mode))
        return write_and_close(fopen(path, "we"), bytes, size) ? EMU16_OK
                                                               : refuse("write", path, error);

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

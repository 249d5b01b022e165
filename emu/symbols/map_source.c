/* wlink lists line numbers under the object file's name. The object file knows its source. */
#include "symbols/readers.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define OMF_HEADER_RECORD 0x80
#define OMF_NAME_OFFSET 4 /* after the type, the record's length and the name's length */

/* The name in an OMF file's first record. */
static bool read_source_name(const char *object, char name[static UINT8_MAX + 1])
{
    const int file = open(object, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return false;
    uint8_t record[OMF_NAME_OFFSET + UINT8_MAX];
    const ssize_t size = pread(file, record, sizeof record, 0);
    close(file);
    if (size <= OMF_NAME_OFFSET || record[0] != OMF_HEADER_RECORD)
        return false;
    const size_t length = record[OMF_NAME_OFFSET - 1];
    if (length == 0 || OMF_NAME_OFFSET + length > (size_t)size)
        return false;
    memcpy(name, record + OMF_NAME_OFFSET, length);
    name[length] = '\0';
    return true;
}

char *map_source_of(symbol_table *table, const char *map_path, const char *object)
{
    const char *extension = strrchr(object, '.');
    if (extension == NULL ||
        (strcasecmp(extension, ".o") != 0 && strcasecmp(extension, ".obj") != 0))
        return symbols_keep(table, object, strlen(object));

    const char *slash = strrchr(map_path, '/');
    const int folder = slash != NULL && object[0] != '/' ? (int)(slash + 1 - map_path) : 0;
    char path[PATH_MAX];
    char source[UINT8_MAX + 1];
    if (snprintf(path, sizeof path, "%.*s%s", folder, map_path, object) < (int)sizeof path &&
        read_source_name(path, source))
        return symbols_keep(table, source, strlen(source));

    static const char *const guesses[] = {".c", ".cpp", ".asm", ".C", ".CPP", ".ASM"};
    for (size_t i = 0; i < COUNT_OF(guesses); i++)
        if (snprintf(path, sizeof path, "%.*s%.*s%s", folder, map_path, (int)(extension - object),
                     object, guesses[i]) < (int)sizeof path &&
            access(path, F_OK) == 0)
            return symbols_keep(table, path + folder, strlen(path + folder));

    /* CMake calls the object of list.c list.c.obj. */
    const char *inner = memrchr(object, '.', (size_t)(extension - object));
    const bool has_two_extensions = inner != NULL && strchr(inner, '/') == NULL;
    return symbols_keep(table, object,
                        has_two_extensions ? (size_t)(extension - object) : strlen(object));
}

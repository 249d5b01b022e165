/*
 * publish-statics PREFIX IN.OBJ OUT.OBJ
 *
 * Open Watcom names an object's static functions in records that Turbo C 2's linker does not know.
 * This turns them into ordinary publics and externals, with a prefix that keeps them apart from
 * those of other objects.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    EXTDEF = 0x8C,
    PUBDEF = 0x90,
    LOCAL_EXTDEF = 0xB4,
    LOCAL_PUBDEF = 0xB6
};

#define HEADER_BYTES 3U
#define MOST_BYTES 0xFFFFU

/* A record's contents end with a checksum, which may be 0. */
static uint8_t contents[MOST_BYTES], changed[MOST_BYTES];
static size_t changed_size;

static void fail(const char *why)
{
    fprintf(stderr, "publish-statics: %s\n", why);
    exit(EXIT_FAILURE);
}

static void append(const void *bytes, size_t size)
{
    if (size > sizeof changed - changed_size)
        fail("a record is too long");
    memcpy(changed + changed_size, bytes, size);
    changed_size += size;
}

static size_t after_index(size_t at)
{
    return at + (contents[at] & 0x80 ? 2 : 1);
}

/* Each name is followed by a type's index, and in a public first by its offset. */
static void rename_all(const char *prefix, size_t end, int is_public)
{
    size_t at = is_public ? after_index(after_index(0)) : 0;
    changed_size = 0;
    append(contents, at);
    while (at < end) {
        const size_t length = contents[at] + strlen(prefix);
        const size_t type = at + 1 + contents[at] + (is_public ? 2 : 0);
        if (length > UINT8_MAX || type >= end)
            fail("a name does not fit its record");
        append(&(uint8_t){(uint8_t)length}, 1);
        append(prefix, strlen(prefix));
        append(contents + at + 1, after_index(type) - at - 1);
        at = after_index(type);
    }
    append("", 1);
}

int main(int argc, char **argv)
{
    FILE *in = argc == 4 ? fopen(argv[2], "rb") : NULL;
    FILE *out = in != NULL ? fopen(argv[3], "wb") : NULL;
    if (out == NULL)
        fail("needs a prefix, an object to read and one to write");
    for (uint8_t header[HEADER_BYTES]; fread(header, HEADER_BYTES, 1, in) == 1;) {
        size_t size = header[1] | (size_t)header[2] << 8;
        const uint8_t *bytes = contents;
        if (size == 0 || fread(contents, size, 1, in) != 1)
            fail("the object is cut short");
        if (header[0] == LOCAL_EXTDEF || header[0] == LOCAL_PUBDEF) {
            rename_all(argv[1], size - 1, header[0] == LOCAL_PUBDEF);
            bytes = changed;
            size = changed_size;
            header[0] = header[0] == LOCAL_PUBDEF ? PUBDEF : EXTDEF;
            header[1] = (uint8_t)size;
            header[2] = (uint8_t)(size >> 8);
        }
        if (fwrite(header, HEADER_BYTES, 1, out) != 1 || fwrite(bytes, size, 1, out) != 1)
            fail("cannot write the object");
    }
    fclose(in);
    return fclose(out) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

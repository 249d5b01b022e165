#include "os/host/names.h"

#include <stdint.h>
#include <string.h>

#include "base/hash.h"

#define ALIAS_STEM 2U

char name_upper(char letter)
{
    return (char)(letter >= 'a' && letter <= 'z' ? letter - 'a' + 'A' : letter);
}

char name_lower(char letter)
{
    return (char)(letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter);
}

char text_upper(char letter)
{
    static const char small[] = "\x81\x82\x83\x84\x85\x86\x87\x88\x89\x8A\x8B\x8C\x8D\x91\x93\x94"
                                "\x95\x96\x97\x98\xA0\xA1\xA2\xA3\xA4";
    static const char capital[] = "\x9A"
                                  "EA\x8E"
                                  "A\x8F\x80"
                                  "EEEIII\x92O\x99OUUYAIOU\xA5";
    _Static_assert(sizeof small == sizeof capital, "each letter has one capital");
    const char *at = memchr(small, letter, sizeof small - 1);
    if (at != NULL)
        return capital[at - small];
    return name_upper(letter);
}

bool name_allows(char letter)
{
    return (unsigned char)letter >= ' ' && strchr("\"*+,./:;<=>?[\\]|\x7F", letter) == NULL;
}

static bool fill_field(const char *text, size_t length, bool wildcards, char *field, size_t size)
{
    memset(field, ' ', size);
    for (size_t i = 0; i < length; i++) {
        if (wildcards && text[i] == '*') {
            if (i < size)
                memset(field + i, '?', size - i);
            return true;
        }
        if (!name_allows(text[i]) && !(wildcards && text[i] == '?'))
            return false;
        if (i < size)
            field[i] = name_upper(text[i]);
    }
    return true;
}

bool name_to_mask(const char *name, bool wildcards, char mask[MASK_SIZE])
{
    const size_t base = strcspn(name, ".");
    const char *extension = name[base] == '.' ? name + base + 1 : "";
    return fill_field(name, base, wildcards, mask, MASK_BASE) && mask[0] != ' ' &&
           fill_field(extension, strlen(extension), wildcards, mask + MASK_BASE,
                      MASK_SIZE - MASK_BASE);
}

static char *copy_unpadded(const char *field, size_t size, char *to)
{
    while (size > 0 && field[size - 1] == ' ')
        size--;
    memcpy(to, field, size);
    return to + size;
}

/* By hand, since printf would be much of the cost of opening a file. */
static void join_fields(const char *base, size_t base_size, const char *extension,
                        size_t extension_size, char *name)
{
    char *dot = copy_unpadded(base, base_size, name);
    char *end = copy_unpadded(extension, extension_size, dot + 1);
    *dot = '.';
    *(end == dot + 1 ? dot : end) = '\0';
}

void name_from_mask(const char mask[MASK_SIZE], char name[NAME_SIZE])
{
    join_fields(mask, MASK_BASE, mask + MASK_BASE, MASK_SIZE - MASK_BASE, name);
}

bool name_cut(const char *name, char cut[NAME_SIZE])
{
    char mask[MASK_SIZE];
    cut[0] = '\0';
    if (name_to_mask(name, false, mask))
        name_from_mask(mask, cut);
    return cut[0] != '\0';
}

void name_without_padding(const char *name, char plain[SPELLING_SIZE])
{
    const size_t base = strcspn(name, ".");
    const char *extension = name + base + (name[base] == '.');
    join_fields(name, base, extension, strlen(extension), plain);
}

void name_of_entry_to_mask(const char *name, char mask[MASK_SIZE])
{
    if (name_to_mask(name, false, mask))
        return;
    memset(mask, ' ', MASK_SIZE);
    memset(mask, '.', strnlen(name, 2));
}

bool name_matches(const char *name, const char mask[MASK_SIZE])
{
    char own[MASK_SIZE];
    name_of_entry_to_mask(name, own);
    for (size_t i = 0; i < MASK_SIZE; i++)
        if (mask[i] != '?' && mask[i] != own[i])
            return false;
    return true;
}

static size_t copy_legal(const char *from, const char *end, char *to, size_t size)
{
    size_t count = 0;
    for (; from < end && count < size; from++)
        if (*from > ' ' && name_allows(*from))
            to[count++] = name_upper(*from);
    return count;
}

static void make_alias(const char *host_name, bool heeds_case, char name[NAME_SIZE])
{
    char mask[MASK_SIZE];
    const char *end = host_name + strlen(host_name);
    const char *dot = strrchr(host_name, '.');
    if (dot == NULL || dot == host_name)
        dot = end;
    memset(mask, '_', ALIAS_STEM);
    memset(mask + MASK_BASE, ' ', MASK_SIZE - MASK_BASE);
    copy_legal(host_name, dot, mask, ALIAS_STEM);
    copy_legal(dot, end, mask + MASK_BASE, MASK_SIZE - MASK_BASE);
    mask[ALIAS_STEM] = '~';

    uint64_t hash = heeds_case ? ~HASH_START : HASH_START;
    for (const char *at = host_name; at < end; at++)
        hash = hash_mix(hash, (uint8_t)(heeds_case ? *at : name_upper(*at)));
    static const char digits[] = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";
    for (size_t i = ALIAS_STEM + 1; i < MASK_BASE; i++, hash /= sizeof digits - 1)
        mask[i] = digits[hash % (sizeof digits - 1)];
    name_from_mask(mask, name);
}

void name_alias(const char *host_name, char name[NAME_SIZE])
{
    make_alias(host_name, false, name);
}

void name_twin_alias(const char *host_name, char name[NAME_SIZE])
{
    make_alias(host_name, true, name);
}

bool name_of_host_file(const char *host_name, char name[NAME_SIZE])
{
    if (name_cut(host_name, name) && strlen(name) == strlen(host_name))
        return true;
    name_alias(host_name, name);
    return false;
}

bool name_is_legal_long(const char *name)
{
    for (const char *at = name; *at != '\0'; at++)
        if ((unsigned char)*at < ' ' || strchr("\"*/:<>?\\|\x7F", *at) != NULL)
            return false;
    return name[strspn(name, ". ")] != '\0';
}

static bool field_fits(const char *text, size_t length, const char *field, size_t size)
{
    for (size_t i = 0; i < size; i++)
        if (field[i] != '?' && field[i] != (i < length ? name_upper(text[i]) : ' '))
            return false;
    return length <= size || field[size - 1] == '?';
}

bool name_fits_uncut(const char *host_name, const char mask[MASK_SIZE])
{
    const char *dot = strrchr(host_name, '.');
    const size_t base = dot != NULL ? (size_t)(dot - host_name) : strlen(host_name);
    const char *extension = dot != NULL ? dot + 1 : "";
    return field_fits(host_name, base, mask, MASK_BASE) &&
           field_fits(extension, strlen(extension), mask + MASK_BASE, MASK_SIZE - MASK_BASE);
}

void path_set_root(char path[PATH_SIZE], unsigned drive)
{
    memcpy(path, (char[]){(char)('A' + drive), ':', '\0'}, sizeof "C:");
}

void path_copy(char to[PATH_SIZE], const char *from)
{
    *(char *)mempcpy(to, from, strnlen(from, PATH_SIZE - 1)) = '\0';
}

const char *path_given_name(const char *text)
{
    const char *name = text + strlen(text);
    while (name != text && strchr("\\/:", name[-1]) == NULL)
        name--;
    return name;
}

const char *path_last_name(const char *path)
{
    const char *separator = strrchr(path, '\\');
    if (separator != NULL)
        return separator + 1;
    return path_is_root(path) ? path + strlen(path) : path;
}

void path_remove_last(char *path)
{
    char *separator = strrchr(path, '\\');
    if (separator != NULL)
        *separator = '\0';
}

void path_folder_of(const char *path, char folder[PATH_SIZE])
{
    path_copy(folder, path);
    path_remove_last(folder);
}

bool path_append(char path[PATH_SIZE], const char *name)
{
    size_t length = strlen(path);
    const size_t added = strlen(name);
    const bool separated = length > 0 && added > 0;
    if (length + separated + added >= PATH_SIZE)
        return false;
    if (separated)
        path[length++] = '\\';
    memcpy(path + length, name, added + 1);
    return true;
}

bool path_join(char path[PATH_SIZE], const char *folder, const char *name)
{
    path_copy(path, folder);
    return path_append(path, name);
}

const char *path_within(const char *path, const char *folder)
{
    const size_t length = strlen(folder);
    if (strncmp(path, folder, length) != 0)
        return NULL;
    if (length == 0 || path[length] == '\0')
        return path + length;
    return path[length] == '\\' ? path + length + 1 : NULL;
}

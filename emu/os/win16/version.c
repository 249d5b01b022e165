/* VER's functions for version resources. A VER.DLL that a program brings takes their place. */
#include <string.h>
#include <strings.h>

#include "base/bytes.h"
#include "os/win16/pointers.h"
#include "os/win16/resources.h"
#include "os/win16/search.h"

#define NODE_HEADER_SIZE 4U

/* The version resource of the file that the first argument names. Release `file` afterwards. */
static ne_span find_version(kernel_call *call, dos_file *file)
{
    const char *name = call_string(call, call->arguments[0]);
    (void)search_read_file(call, name != NULL ? name : "", file);
    const ne_span whole = {file->program.bytes, file->program.size};
    ne_file image;
    emu16_error unwanted;
    if (whole.bytes == NULL || ne_open(&image, file->path, whole, &unwanted) != EMU16_OK)
        return (ne_span){0};
    const ne_span table = ne_resource_table(&image);
    return ne_resource_at(whole, table,
                          ne_find_resource(whole, table, (ne_resource_id){.number = RT_VERSION},
                                           (ne_resource_id){.number = 1}));
}

static uint32_t get_size(kernel_call *call)
{
    dos_file file;
    const uint32_t size = (uint32_t)find_version(call, &file).size;
    dos_release_program(&file);
    if (call->arguments[1] != 0)
        call_write_huge(call, call->arguments[1], NULL, sizeof(uint32_t));
    return size;
}

static uint32_t get_version(kernel_call *call)
{
    dos_file file;
    const ne_span version = find_version(call, &file);
    call_write_huge(call, call->arguments[3], version.bytes,
                    smaller((uint32_t)version.size, call->arguments[2]));
    dos_release_program(&file);
    return version.size != 0;
}

/* A node is its size, its value's size, a key, the value and its children, each at a multiple of 4.
 */
typedef struct node {
    uint32_t value, value_size, children, end; /* offsets; `end` is 0 if the node is malformed */
} node;

static uint32_t aligned(size_t offset)
{
    return (uint32_t)(offset + 3) & ~3U;
}

static node node_at(const uint8_t *bytes, uint32_t at, uint32_t limit)
{
    const uint32_t key = at + NODE_HEADER_SIZE;
    const uint32_t end = key < limit ? at + load16(bytes + at) : 0;
    if (end <= key || end > limit || memchr(bytes + key, '\0', end - key) == NULL)
        return (node){0};
    const uint32_t value = aligned(key + strlen((const char *)bytes + key) + 1);
    const uint32_t size = load16(bytes + at + 2);
    return (node){value, size, aligned(value + size), end};
}

static node child_named(const uint8_t *bytes, node parent, const char *name, size_t length)
{
    node child = node_at(bytes, parent.children, parent.end);
    for (uint32_t at = parent.children; child.end != 0; child = node_at(bytes, at, parent.end)) {
        const char *key = (const char *)bytes + at + NODE_HEADER_SIZE;
        if (strlen(key) == length && strncasecmp(key, name, length) == 0)
            break;
        at = aligned(child.end);
    }
    return child;
}

static uint32_t query_value(kernel_call *call)
{
    emu16 *m = call->k->m;
    const emu16_far block = call->arguments[0];
    const char *path = call_string(call, call->arguments[1]);
    uint16_t size = 0;
    if (path == NULL || !call_ok(call, machine_read(m, block, &size, sizeof size)))
        return false;
    const uint8_t *bytes = machine_view(m, block, size);
    node found = node_at(bytes, 0, bytes != NULL ? size : 0);
    for (size_t length; *(path += strspn(path, "\\")) != '\0'; path += length)
        found = child_named(bytes, found, path, length = strcspn(path, "\\"));
    const emu16_far value = emu16_far_add(block, (int32_t)found.value);
    return found.end != 0 && call_write_huge(call, call->arguments[2], &value, sizeof value) &&
           call_write_huge(call, call->arguments[3], &found.value_size, sizeof(uint16_t));
}

/* Only the commoner languages are known, each in its first variety. */
static uint32_t get_language_name(kernel_call *call)
{
    static const char *const names[] = {[0x04] = "Traditional Chinese",
                                        "Czech",
                                        "Danish",
                                        "German",
                                        "Greek",
                                        "U.S. English",
                                        "Castilian Spanish",
                                        "Finnish",
                                        "French",
                                        "Hebrew",
                                        "Hungarian",
                                        "Icelandic",
                                        "Italian",
                                        "Japanese",
                                        "Korean",
                                        "Dutch",
                                        "Norwegian - Bokm\xE5l",
                                        "Polish",
                                        "Brazilian Portuguese",
                                        [0x19] = "Russian",
                                        [0x1D] = "Swedish"};
    const unsigned index = word_argument(call, 0) - 0x400U;
    const char *name =
        index < COUNT_OF(names) && names[index] != NULL ? names[index] : "Unknown language";
    call_give_text(call, call->arguments[1], word_argument(call, 2), name);
    return (uint32_t)strlen(name);
}

const service version_services[] = {
    {6, "GetFileVersionInfoSize", "pp:d", get_size, .traits = ZERO_FAILS},
    {7, "GetFileVersionInfo", "pddp:w", get_version, .traits = ZERO_FAILS},
    {10, "VerLanguageName", "wpw:w", get_language_name, .traits = 0},
    {11, "VerQueryValue", "pppp:w", query_value, .traits = ZERO_FAILS},
    {0}};

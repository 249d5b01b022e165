/* Profile strings. Each call reads the INI file from drive C, and a change writes it back. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"
#include "os/win16/files.h"
#include "os/win16/pointers.h"
#include "os/win16/search.h"

#define MOST_BYTES (1U << 20)
#define CONTROL_Z 0x1A

typedef struct piece {
    const char *start, *end;
} piece;

/* One call's file, and where its section and key are. */
typedef struct profile {
    char path[SEARCH_PATH_SIZE];
    dos_file file;
    piece whole; /* as the file has it */
    piece text;  /* without a byte-order mark or a closing Ctrl-Z */
    const char *section_name, *key;
    piece section; /* from its heading to its last line that is not blank; NULL if there is none */
    piece line, value; /* of the key; likewise */
} profile;

static size_t length_of(piece part)
{
    return (size_t)(part.end - part.start);
}

static piece trimmed(piece part)
{
    while (part.start < part.end && (uint8_t)*part.start <= ' ')
        part.start++;
    while (part.start < part.end && (uint8_t)part.end[-1] <= ' ')
        part.end--;
    return part;
}

static bool is_named(piece part, const char *name)
{
    const piece wanted = trimmed((piece){name, name + strlen(name)});
    return length_of(part) == length_of(wanted) &&
           strncasecmp(part.start, wanted.start, length_of(part)) == 0;
}

/* Takes a line, with its ending, off the front. False after the last. */
static bool take_line(piece *rest, piece *line)
{
    const char *end = rest->start;
    while (end < rest->end && *end != '\r' && *end != '\n')
        end++;
    end += end < rest->end && *end == '\r';
    end += end < rest->end && *end == '\n';
    *line = (piece){rest->start, end};
    rest->start = end;
    return line->start != end;
}

/* False for a comment, and for a line that has no equals sign. */
static bool split(piece line, piece *key, piece *value)
{
    const char *equals = memchr(line.start, '=', length_of(line));
    if (equals == NULL || *trimmed(line).start == ';')
        return false;
    *key = trimmed((piece){line.start, equals});
    *value = trimmed((piece){equals + 1, line.end});
    return true;
}

/* Only the first section of a name counts, and the first key of a name in it. */
static void locate(profile *p)
{
    piece rest = p->text;
    for (piece line, key, value; take_line(&rest, &line);) {
        const piece content = trimmed(line);
        if (length_of(content) == 0)
            continue;
        if (*content.start == '[') {
            const char *close = memchr(content.start, ']', length_of(content));
            if (p->section.start != NULL)
                return;
            if (close != NULL &&
                is_named(trimmed((piece){content.start + 1, close}), p->section_name))
                p->section = line;
        } else if (p->section.start != NULL) {
            p->section.end = line.end;
            if (p->key != NULL && p->line.start == NULL && split(line, &key, &value) &&
                is_named(key, p->key)) {
                p->line = line;
                p->value = value;
            }
        }
    }
}

static const char *optional_string(kernel_call *call, unsigned index)
{
    return call->arguments[index] == 0 ? NULL : call_string(call, call->arguments[index]);
}

/* The row's value is the index of the file's name, or 0 for WIN.INI. Release the file afterwards.
 */
static bool open_profile(kernel_call *call, profile *p)
{
    *p = (profile){.section_name = optional_string(call, 0), .key = optional_string(call, 1)};
    const unsigned index = call->service->value;
    const char *name = index == 0 ? "WIN.INI" : optional_string(call, index);
    if (name == NULL || p->section_name == NULL || call->status != EMU16_OK)
        return false;
    (void)snprintf(p->path, sizeof p->path, "%s%s",
                   path_given_name(name) == name ? WINDOWS_FOLDER "\\" : "", name);
    if (!call_ok(call, dos_read_file(call->k->dos, p->path, &p->file)))
        return false;
    const char *bytes = p->file.program.size == 0 ? "" : (const char *)p->file.program.bytes;
    p->text = p->whole = (piece){bytes, bytes + p->file.program.size};
    if (length_of(p->text) >= 3 && memcmp(bytes, "\xEF\xBB\xBF", 3) == 0)
        p->text.start += 3;
    const char *end = memchr(p->text.start, CONTROL_Z, length_of(p->text));
    p->text.end = end != NULL ? end : p->text.end;
    locate(p);
    return true;
}

static piece unquoted(piece value)
{
    const bool is_quoted = length_of(value) >= 2 && value.end[-1] == *value.start &&
                           (*value.start == '"' || *value.start == '\'');
    return is_quoted ? (piece){value.start + 1, value.end - 1} : value;
}

/* Each key ends with a NUL and the list with another, even if it is cut short. */
static uint32_t give_keys(kernel_call *call, const profile *p)
{
    const int capacity = signed_argument(call, 4);
    text_buffer keys = {0};
    piece rest = p->section;
    for (piece line, key, value; take_line(&rest, &line);) {
        if (line.start != p->section.start && split(line, &key, &value) && length_of(key) != 0) {
            text_append(&keys, key.start, length_of(key));
            text_append(&keys, "", 1);
        }
    }
    const bool is_cut = keys.size + 1 > (size_t)capacity && capacity >= 2;
    if (is_cut)
        keys.bytes[capacity - 2] = '\0';
    const uint32_t length = call_give_bytes(call, call->arguments[3], capacity,
                                            keys.bytes != NULL ? keys.bytes : "", keys.size);
    free(keys.bytes);
    return length - is_cut;
}

static uint32_t get_string(kernel_call *call)
{
    profile p;
    uint32_t length = 0;
    const bool is_open = open_profile(call, &p);
    if (is_open && p.key == NULL && p.section.start != NULL) {
        length = give_keys(call, &p);
    } else if (call->status == EMU16_OK) {
        const char *fallback = p.line.start != NULL ? NULL : optional_string(call, 2);
        fallback = fallback != NULL ? fallback : "";
        const piece value = p.line.start != NULL ? unquoted(p.value)
                                                 : (piece){fallback, fallback + strlen(fallback)};
        length = call_give_bytes(call, call->arguments[3], signed_argument(call, 4), value.start,
                                 length_of(value));
    }
    dos_release_program(&p.file);
    return length;
}

static uint32_t get_integer(kernel_call *call)
{
    profile p;
    uint32_t result = call->arguments[2];
    if (open_profile(call, &p) && length_of(p.value) != 0) {
        char digits[16];
        const piece value = unquoted(p.value);
        (void)snprintf(digits, sizeof digits, "%.*s", (int)length_of(value), value.start);
        result = (uint32_t)strtoll(digits, NULL, 10);
    }
    dos_release_program(&p.file);
    return result;
}

/* The part of the file that a change replaces. A new line goes where this is empty. */
static piece replaced_part(const profile *p)
{
    if (p->section.start == NULL)
        return (piece){p->text.end, p->text.end};
    if (p->key == NULL)
        return p->section;
    return p->line.start != NULL ? p->line : (piece){p->section.end, p->section.end};
}

/* With no key the section goes, and with no value the key. All other bytes stay as they are. */
static bool rewrite(kernel_call *call, const profile *p, const char *value)
{
    const piece old = replaced_part(p);
    const bool adds = p->key != NULL && value != NULL;
    if (!adds && length_of(old) == 0)
        return true;
    text_buffer changed = {0};
    const emu16_writer out = text_buffer_writer(&changed);
    text_append(&changed, p->whole.start, (size_t)(old.start - p->whole.start));
    const bool is_first = old.start == p->text.start;
    if (adds && !is_first && old.start[-1] != '\n' && old.start[-1] != '\r')
        text_print(out, "\r\n");
    if (adds && p->section.start == NULL)
        text_print(out, "%s[%s]\r\n", is_first ? "" : "\r\n", p->section_name);
    if (adds)
        text_print(out, "%s=%s\r\n", p->key, value);
    text_append(&changed, old.end, (size_t)(p->whole.end - old.end));
    bool is_written = false;
    /* Windows always has its own folder, but drive C may lack it so far. */
    if (p->file.error == DOS_PATH_NOT_FOUND &&
        strncasecmp(p->path, WINDOWS_FOLDER "\\", sizeof WINDOWS_FOLDER) == 0)
        call_dos_on_path(call, &(emu16_registers){.ax = DOS_MAKE_FOLDER}, WINDOWS_FOLDER);
    if (!changed.failed && changed.size <= MOST_BYTES && call->status == EMU16_OK)
        call_ok(call, dos_write_file(call->k->dos, p->path, changed.bytes, (uint32_t)changed.size,
                                     &is_written));
    free(changed.bytes);
    return is_written;
}

static uint32_t write_string(kernel_call *call)
{
    profile p;
    const char *value = optional_string(call, 2);
    /* A file that exists but could not be read must not be replaced. */
    const bool is_written = open_profile(call, &p) &&
                            (p.file.error == DOS_OK || p.file.error == DOS_FILE_NOT_FOUND ||
                             p.file.error == DOS_PATH_NOT_FOUND) &&
                            rewrite(call, &p, value);
    dos_release_program(&p.file);
    return is_written;
}

const service profile_services[] = {
    {57, "GetProfileInt", "ppw:w", get_integer, .value = 0},
    {58, "GetProfileString", "ppppw:w", get_string, .value = 0},
    {59, "WriteProfileString", "ppp:w", write_string, ZERO_FAILS, .value = 0},
    {127, "GetPrivateProfileInt", "ppwp:w", get_integer, .value = 3},
    {128, "GetPrivateProfileString", "ppppwp:w", get_string, .value = 5},
    {129, "WritePrivateProfileString", "pppp:w", write_string, ZERO_FAILS, .value = 3},
    {0}};

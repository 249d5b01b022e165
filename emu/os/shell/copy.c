/* COPY, MOVE, REN and TYPE. Sources are read before a target is opened, so one may be both. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "os/shell/internal.h"

#define COPY_LIMIT (UINT32_C(256) << 20)

/* ---- Sources ---- */

/* A device is found too. Complains of failure. */
static bool find_sources(shell *sh, const char *given, bool opens_folder, found_files *found)
{
    found_file device = {0};
    if (path_parse(sh->dos, given, false, &device.path) == DOS_OK &&
        device.path.kind != FILE_ON_DISK)
        return ARRAY_PUSH(found, device);
    char pattern[DOS_TEXT_SIZE];
    if (opens_folder)
        operands_pattern(sh, given, pattern);
    const dos_error error = operands_match(sh, opens_folder ? pattern : given, 0, found);
    if (error != DOS_OK)
        shell_complain_of(sh, error, given);
    return error == DOS_OK;
}

/* Text ends at a Ctrl-Z. */
static dos_error read_to_end(shell *sh, dos_open_file *file, bool is_text, text_buffer *contents)
{
    dos_services *dos = sh->dos;
    host_reply reply = {0};
    for (bool has_more = true; has_more;) {
        reply = file_read_bytes(dos, file, dos->buffer, sizeof dos->buffer / 2);
        const uint8_t *end = is_text ? memchr(dos->buffer, CTRL_Z, reply.size) : NULL;
        text_append(contents, dos->buffer, end != NULL ? (size_t)(end - dos->buffer) : reply.size);
        if (contents->failed || contents->size > COPY_LIMIT)
            shell_refuse(sh, "%s is too large: the shell reads up to %u MiB at once",
                         file->host.path, COPY_LIMIT >> 20);
        has_more = end == NULL && reply.size > 0 && dos->status == EMU16_OK;
    }
    return reply.error;
}

/* Complains of failure. */
static bool read_source(shell *sh, const found_file *source, bool is_text, text_buffer *contents)
{
    dos_open_file *file = NULL;
    dos_error error =
        file_open(sh->dos, &source->path, &(file_opening){.action = EXISTING_OPEN}, &file);
    if (error == DOS_OK) {
        error = read_to_end(sh, file, is_text, contents);
        file_release(sh->dos, file);
    }
    if (error != DOS_OK)
        shell_complain_of(sh, error, source->path.text);
    return error == DOS_OK && sh->dos->status == EMU16_OK;
}

bool copy_read_text(shell *sh, const char *name, text_buffer *contents)
{
    if (name == NULL) {
        dos_open_file *input = handle_file(sh->dos, 0);
        const dos_error error =
            input != NULL ? read_to_end(sh, input, true, contents) : DOS_BAD_HANDLE;
        if (error != DOS_OK)
            shell_complain_of(sh, error, "the standard input");
        return error == DOS_OK;
    }
    found_files sources = {0};
    bool is_read = find_sources(sh, name, false, &sources);
    for (size_t i = 0; i < sources.count; i++)
        is_read &= read_source(sh, &sources.items[i], true, contents);
    free(sources.items);
    return is_read;
}

/* ---- Targets ---- */

typedef struct target {
    dos_path path;
    bool is_long; /* its name comes from a file's, so it keeps its case and borrows no file */
} target;

static char *fill_field(char *to, const char *pattern, size_t pattern_length, const char *name,
                        size_t length)
{
    for (size_t i = 0; i < pattern_length; i++) {
        if (pattern[i] == '*')
            return i < length ? mempcpy(to, name + i, length - i) : to;
        if (pattern[i] != '?' || i < length)
            *to++ = (char)(pattern[i] != '?' ? name_lower(pattern[i]) : name[i]);
    }
    return to;
}

/* Fills the wildcards in the last name of `pattern` from `name`, as "*.bak" and "a.c" give "a.bak".
 */
static void fill_wildcards(const char *pattern, const char *name, char text[DOS_TEXT_SIZE])
{
    const char *wanted = path_given_name(pattern);
    const char *wanted_dot = strchrnul(wanted, '.');
    const char *dot = strrchr(name, '.') != NULL ? strrchr(name, '.') : name + strlen(name);
    char filled[2 * DOS_TEXT_SIZE];
    char *end = mempcpy(filled, pattern, (size_t)(wanted - pattern));
    end = fill_field(end, wanted, (size_t)(wanted_dot - wanted), name, (size_t)(dot - name));
    *end++ = '.';
    wanted_dot += *wanted_dot != '\0';
    dot += *dot != '\0';
    *fill_field(end, wanted_dot, strlen(wanted_dot), dot, strlen(dot)) = '\0';
    operands_join(text, "", filled);
}

/* `given` is a file, a folder or a pattern. Complains of failure. */
static bool find_target(shell *sh, const char *given, bool may_be_folder, const found_file *source,
                        target *to)
{
    dos_services *dos = sh->dos;
    char text[DOS_TEXT_SIZE];
    const bool is_folder =
        may_be_folder && (*path_given_name(given) == '\0' || operands_is_folder(sh, given));
    const bool has_wildcards = name_has_wildcards(given);
    if (has_wildcards)
        fill_wildcards(given, source->path.spelling, text);
    else
        operands_join(text, is_folder ? given : "", is_folder ? source->path.spelling : given);
    const bool used_long_names = dos->uses_long_names;
    dos->uses_long_names = to->is_long = used_long_names || is_folder || has_wildcards;
    const dos_error error = path_parse(dos, text, false, &to->path);
    dos->uses_long_names = used_long_names;
    if (error != DOS_OK)
        shell_complain_of(sh, DOS_PATH_NOT_FOUND, text);
    return error == DOS_OK;
}

/* A `stamp` of 0 leaves the file the present time. Complains of failure. */
static bool write_target(shell *sh, const target *to, const text_buffer *contents, uint32_t stamp)
{
    dos_services *dos = sh->dos;
    dos_open_file *file = NULL;
    file_opening how = {.mode = MODE_WRITE, .action = EXISTING_REPLACE | MISSING_CREATE};
    const bool used_long_names = dos->uses_long_names;
    dos->uses_long_names = to->is_long;
    const dos_error error = file_open(dos, &to->path, &how, &file);
    dos->uses_long_names = used_long_names;
    if (error != DOS_OK) {
        shell_complain_of(sh, error, to->path.text);
        return false;
    }
    const bool is_whole =
        file_write_bytes(dos, file, contents->bytes, (uint32_t)contents->size).size ==
        contents->size;
    if (stamp != 0)
        (void)file_set_stamp(dos, file, stamp);
    file_release(dos, file);
    if (!is_whole)
        shell_complain(sh, "Insufficient disk space", to->path.text);
    return is_whole;
}

/* Two drives may show one folder, so the paths alone do not tell. */
static bool is_same_file(shell *sh, const found_file *source, const target *to)
{
    host_entry entry;
    if (to->path.kind != FILE_ON_DISK || to->path.claim != CLAIM_OWNS ||
        path_look_up(sh->dos, &to->path, &entry) != DOS_OK)
        return false;
    return entry.identity == source->entry.identity;
}

static bool copy_file(shell *sh, const found_file *source, const target *to, uint32_t switches)
{
    if (is_same_file(sh, source, to)) {
        shell_complain(sh, "File cannot be copied onto itself", source->path.text);
        return false;
    }
    const bool has_device = source->path.kind != FILE_ON_DISK || to->path.kind != FILE_ON_DISK;
    const bool is_text =
        (switches & SWITCH('B')) == 0 && (has_device || (switches & SWITCH('A')) != 0);
    text_buffer contents = {0};
    const bool is_done = read_source(sh, source, is_text, &contents) &&
                         write_target(sh, to, &contents, source->entry.stamp);
    free(contents.bytes);
    return is_done;
}

/* ---- Commands ---- */

static bool join_files(shell *sh, const found_files *sources, const target *to, bool is_text)
{
    text_buffer contents = {0};
    bool is_done = true;
    for (size_t i = 0; i < sources->count && is_done; i++)
        is_done = read_source(sh, &sources->items[i], is_text, &contents);
    if (is_text && to->path.kind == FILE_ON_DISK)
        text_append(&contents, &(char){CTRL_Z}, 1);
    is_done = is_done && write_target(sh, to, &contents, 0);
    free(contents.bytes);
    return is_done;
}

/* "copy *.txt all.txt" must not take in what an earlier run of it has made. */
static void drop_target(shell *sh, found_files *sources, const target *to)
{
    size_t kept = 0;
    for (size_t i = 0; i < sources->count; i++)
        if (!is_same_file(sh, &sources->items[i], to))
            sources->items[kept++] = sources->items[i];
    sources->count = kept;
}

static bool names_one_file(shell *sh, const char *given)
{
    return *path_given_name(given) != '\0' && !name_has_wildcards(given) &&
           !operands_is_folder(sh, given);
}

static size_t copy_sources(shell *sh, found_files *sources, const char *given, bool is_joined,
                           uint32_t switches)
{
    target to;
    size_t count = 0;
    if (!is_joined && (sources->count == 1 || !names_one_file(sh, given))) {
        for (size_t i = 0; i < sources->count; i++)
            count += find_target(sh, given, true, &sources->items[i], &to) &&
                     copy_file(sh, &sources->items[i], &to, switches);
        return count;
    }
    if (!find_target(sh, given, true, sources->items, &to))
        return 0;
    if (!is_joined)
        drop_target(sh, sources, &to);
    /* "copy file+,," only sets the date, and must not cut a binary file at a Ctrl-Z. */
    return join_files(sh, sources, &to,
                      (switches & SWITCH('B')) == 0 && (sources->count > 1 || !is_joined));
}

void copy_command(shell *sh, char *rest)
{
    operand_list operands;
    if (!operands_read(sh, rest, "+ABVY", 1, OPERAND_LIMIT, &operands))
        return;
    size_t named = 1;
    while (named < operands.count && operands.is_joined[named])
        named++;
    if (named + 1 < operands.count) {
        shell_complain(sh, "Too many parameters", operands.words[named + 1]);
        return;
    }
    found_files sources = {0};
    bool is_found = true;
    for (size_t i = 0; i < named && is_found; i++)
        is_found = find_sources(sh, operands.words[i], true, &sources);
    const char *given = named < operands.count ? operands.words[named] : "";
    const size_t count =
        is_found ? copy_sources(sh, &sources, given, operands.is_joined[1], operands.switches) : 0;
    shell_print(sh, "%9zu file(s) copied\r\n", count);
    free(sources.items);
}

/* A folder is found only by its own name. Complains of failure. */
static void find_to_rename(shell *sh, const char *given, found_files *found)
{
    const dos_error error =
        operands_match(sh, given, name_has_wildcards(given) ? 0 : ATTRIBUTE_FOLDER, found);
    if (error != DOS_OK)
        shell_complain_of(sh, error, given);
}

static dos_error rename_to(shell *sh, const found_file *source, const target *to)
{
    dos_services *dos = sh->dos;
    const bool used_long_names = dos->uses_long_names;
    dos->uses_long_names = to->is_long;
    const dos_error error = path_rename(dos, &source->path, &to->path);
    dos->uses_long_names = used_long_names;
    return error;
}

void rename_command(shell *sh, char *rest)
{
    operand_list operands;
    if (!operands_read(sh, rest, "", 2, 2, &operands))
        return;
    const char *from = operands.words[0];
    if (path_given_name(operands.words[1]) != operands.words[1]) {
        shell_complain(sh, "The new name cannot have a drive or a folder", operands.words[1]);
        return;
    }
    char folder[DOS_TEXT_SIZE];
    char given[DOS_TEXT_SIZE];
    (void)snprintf(folder, sizeof folder, "%.*s", (int)(path_given_name(from) - from), from);
    operands_join(given, folder, operands.words[1]);
    found_files sources = {0};
    find_to_rename(sh, from, &sources);
    for (size_t i = 0; i < sources.count; i++) {
        target to;
        if (find_target(sh, given, false, &sources.items[i], &to) &&
            rename_to(sh, &sources.items[i], &to) != DOS_OK)
            shell_complain(sh, "Duplicate file name or file not found",
                           sources.items[i].path.spelling);
    }
    free(sources.items);
}

/* Across drives or onto another file, the source goes only once the copy is whole. */
static void move_file(shell *sh, const found_file *source, const target *to)
{
    dos_error error = rename_to(sh, source, to);
    if (error != DOS_OK && (source->entry.attributes & ATTRIBUTE_FOLDER) == 0 &&
        to->path.kind == FILE_ON_DISK)
        error =
            copy_file(sh, source, to, SWITCH('B')) ? path_delete(sh->dos, &source->path) : DOS_OK;
    if (error != DOS_OK)
        shell_complain_of(sh, error, source->path.spelling);
}

void move_command(shell *sh, char *rest)
{
    operand_list operands;
    if (!operands_read(sh, rest, "Y", 2, OPERAND_LIMIT, &operands))
        return;
    found_files sources = {0};
    for (size_t i = 0; i + 1 < operands.count; i++)
        find_to_rename(sh, operands.words[i], &sources);
    const char *given = operands.words[operands.count - 1];
    if (sources.count > 1 && !operands_is_folder(sh, given)) {
        shell_complain(sh, "Cannot move several files to one", given);
        sources.count = 0;
    }
    for (size_t i = 0; i < sources.count; i++) {
        target to;
        if (find_target(sh, given, true, &sources.items[i], &to))
            move_file(sh, &sources.items[i], &to);
    }
    free(sources.items);
}

void type_command(shell *sh, char *rest)
{
    operand_list operands;
    if (!operands_read(sh, rest, "", 1, OPERAND_LIMIT, &operands))
        return;
    text_buffer contents = {0};
    for (size_t i = 0; i < operands.count; i++)
        copy_read_text(sh, operands.words[i], &contents);
    shell_write(sh, contents.bytes, contents.size);
    free(contents.bytes);
}

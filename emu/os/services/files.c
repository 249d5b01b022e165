#include "os/services/files.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "os/services/clock.h"
#include "os/services/console.h"
#include "os/services/paths.h"

#define PROGRAM_LIMIT (UINT32_C(64) << 20)

dos_open_file *file_at(dos_services *dos, unsigned slot)
{
    if (slot >= HOST_FILE_SLOTS || dos->saved->files[slot].kind == FILE_FREE)
        return NULL;
    return MACHINE_EDIT(dos->m, &dos->saved->files[slot]);
}

void files_set_up(dos_services *dos)
{
    static const char names[STANDARD_FILES][4] = {"CON", "CON", "CON", "AUX", "PRN"};
    for (uint8_t slot = 0; slot < STANDARD_FILES; slot++) {
        dos_open_file *file = MACHINE_EDIT(dos->m, &dos->saved->files[slot]);
        *file = (dos_open_file){.host.slot = slot, .kind = FILE_PORT, .mode = MODE_BOTH};
        memcpy(file->host.path, names[slot], sizeof names[slot]);
        if (slot > 2)
            continue;
        file->stream = slot;
        file->kind = dos->redirected[slot] ? FILE_REDIRECTED : FILE_CON;
    }
}

static bool changes_file(const file_opening *how)
{
    return (how->mode & MODE_ACCESS) != MODE_READ || (how->action & EXISTING_REPLACE) != 0;
}

static dos_error check_existing(const file_opening *how, const host_entry *entry)
{
    if ((how->action & (EXISTING_OPEN | EXISTING_REPLACE)) == 0)
        return DOS_FILE_EXISTS;
    const unsigned barred =
        changes_file(how) ? ATTRIBUTE_FOLDER | ATTRIBUTE_READ_ONLY : ATTRIBUTE_FOLDER;
    return (entry->attributes & barred) != 0 ? DOS_ACCESS_DENIED : DOS_OK;
}

static dos_error open_on_disk(dos_services *dos, const dos_path *path, const file_opening *how,
                              host_file *file)
{
    const bool starts_empty = !how->existed || (how->action & EXISTING_REPLACE) != 0;
    if (starts_empty && (how->attributes & (ATTRIBUTE_LABEL | ATTRIBUTE_FOLDER)) != 0)
        return DOS_ACCESS_DENIED;
    file->writable =
        path->claim >= CLAIM_SHARES && (starts_empty || (how->mode & MODE_ACCESS) != MODE_READ);
    const host_reply reply =
        dos_ask(dos, (host_request){.action = how->existed ? HOST_OPEN : HOST_CREATE,
                                    .file = file,
                                    .spelling = path->spelling,
                                    .keeps_case = dos->uses_long_names});
    file->serial = reply.value;
    dos_error error = reply.error;
    if (error == DOS_OK && starts_empty)
        spelling_note_created(dos, path);
    if (error == DOS_OK && starts_empty && how->existed)
        error = dos_ask(dos, (host_request){.action = HOST_RESIZE, .file = file}).error;
    if (error == DOS_OK && starts_empty && (how->attributes & ATTRIBUTE_READ_ONLY) != 0)
        dos_ask(dos, (host_request){.action = HOST_SET_READ_ONLY, .path = file->path, .value = 1});
    return error;
}

static dos_error open_entry(dos_services *dos, const dos_path *path, file_opening *how,
                            dos_open_file **file)
{
    if ((how->mode & MODE_ACCESS) > MODE_BOTH)
        return DOS_BAD_ACCESS;
    uint8_t slot = STANDARD_FILES;
    while (dos->saved->files[slot].kind != FILE_FREE)
        if (++slot == HOST_FILE_SLOTS)
            return DOS_TOO_MANY_FILES;

    host_entry entry;
    const bool is_pipe = strcmp(path->text, HOST_PIPE_PATH) == 0;
    dos_error error = is_pipe ? DOS_FILE_NOT_FOUND : path_look_up(dos, path, &entry);
    if (error == DOS_OK && entry.is_virtual && changes_file(how))
        error = DOS_FILE_NOT_FOUND;
    how->existed = error == DOS_OK;
    if (error == DOS_FILE_NOT_FOUND && (how->action & MISSING_CREATE) != 0)
        error = DOS_OK;
    else if (error == DOS_OK && path->kind == FILE_ON_DISK)
        error = check_existing(how, &entry);

    dos_open_file opened = {.host.slot = slot,
                            .references = 1,
                            .kind = (uint8_t)path->kind,
                            .mode = how->mode,
                            .claim = (uint8_t)path->claim};
    memcpy(opened.spelling, path->spelling, sizeof path->spelling);
    memcpy(opened.host.path, path->text, sizeof path->text);
    if (error == DOS_OK && path->kind == FILE_ON_DISK)
        error = open_on_disk(dos, path, how, &opened.host);
    if (error != DOS_OK)
        return error;
    *file = MACHINE_EDIT(dos->m, &dos->saved->files[slot]);
    **file = opened;
    return DOS_OK;
}

dos_error file_open(dos_services *dos, const dos_path *path, file_opening *how,
                    dos_open_file **file)
{
    if ((how->action & EXISTING_OPEN) != 0)
        return open_entry(dos, path, how, file);
    dos_path own;
    const dos_error error = spelling_own_path(path, &own);
    return error != DOS_OK ? error : open_entry(dos, &own, how, file);
}

dos_error file_open_pipe(dos_services *dos, dos_open_file **file)
{
    const dos_path path = {HOST_PIPE_PATH, FILE_ON_DISK, .claim = CLAIM_OWNS, .spelling = "PIPE"};
    return open_entry(dos, &path, &(file_opening){.mode = MODE_BOTH, .action = MISSING_CREATE},
                      file);
}

static dos_error copy_start(dos_services *dos, const host_file *from, const host_file *to,
                            uint32_t size)
{
    uint8_t piece[0x4000];
    for (uint32_t done = 0; done < size;) {
        const uint32_t wanted = smaller(size - done, sizeof piece);
        const host_reply got = dos_ask(
            dos,
            (host_request){
                .action = HOST_READ, .file = from, .buffer = piece, .size = wanted, .value = done});
        if (got.size == 0)
            return got.error;
        const host_request write = {
            .action = HOST_WRITE, .file = to, .bytes = piece, .size = got.size, .value = done};
        if (dos_ask(dos, write).size != got.size)
            return DOS_ACCESS_DENIED;
        done += got.size;
    }
    return DOS_OK;
}

/*
 * Call this before a change that keeps the first `kept` bytes. A borrowed file is left as it is,
 * and the entry moves to a copy. That waits until now because many programs open for writing only
 * to read.
 */
static dos_error prepare_change(dos_services *dos, dos_open_file *file, uint32_t kept)
{
    if (file->claim == CLAIM_OWNS || (file->claim == CLAIM_SHARES && kept > 0))
        return DOS_OK;
    dos_path borrowed = {.kind = FILE_ON_DISK, .claim = file->claim};
    memcpy(borrowed.text, file->host.path, sizeof borrowed.text);
    memcpy(borrowed.spelling, file->spelling, sizeof borrowed.spelling);
    dos_path own;
    dos_open_file *copy = NULL;
    file_opening how = {.mode = MODE_BOTH, .action = EXISTING_OPEN | MISSING_CREATE};
    dos_error error = spelling_own_path(&borrowed, &own);
    if (error == DOS_OK)
        error = open_entry(dos, &own, &how, &copy);
    if (error != DOS_OK)
        return error;
    if (!how.existed)
        error = copy_start(dos, &file->host, &copy->host, kept);
    file_release(dos, copy);
    if (error != DOS_OK) {
        dos_ask(dos, (host_request){.action = HOST_REMOVE, .path = own.text});
        return error;
    }
    memcpy(file->host.path, own.text, sizeof own.text);
    file->claim = CLAIM_OWNS;
    how.existed = true;
    return open_on_disk(dos, &own, &how, &file->host);
}

void file_retain(dos_open_file *file)
{
    if (file->references != 0)
        file->references++;
}

void file_release(dos_services *dos, dos_open_file *file)
{
    if (file->references == 0 || --file->references != 0)
        return;
    if (file->kind == FILE_ON_DISK) {
        if (file->stamp != 0)
            dos_ask(dos, (host_request){
                             .action = HOST_STAMP, .file = &file->host, .value = file->stamp});
        dos_ask(dos, (host_request){.action = HOST_CLOSE, .file = &file->host});
    }
    *file = (dos_open_file){0};
}

static host_reply refuse(dos_services *dos, const char *what)
{
    if (dos->status == EMU16_OK)
        dos->status = machine_unsupported(dos->m, what, dos->caller);
    return (host_reply){.error = DOS_GENERAL_FAILURE};
}

static host_reply refuse_port(dos_services *dos, const dos_open_file *file)
{
    char device[32];
    dos->trouble = TROUBLE_DEVICE;
    (void)snprintf(device, sizeof device, "the %.12s device", path_last_name(file->host.path));
    return refuse(dos, device);
}

host_reply file_read_bytes(dos_services *dos, dos_open_file *file, void *to, uint32_t size)
{
    host_reply reply = {0};
    if ((file->mode & MODE_ACCESS) == MODE_WRITE)
        reply.error = DOS_ACCESS_DENIED;
    else if (size == 0)
        return reply;
    else if (file->kind == FILE_ON_DISK)
        reply = dos_ask(dos, (host_request){.action = HOST_READ,
                                            .file = &file->host,
                                            .buffer = to,
                                            .size = size,
                                            .value = file->position});
    else if (file->kind == FILE_REDIRECTED && file->stream == 0)
        reply = dos_ask(dos, (host_request){.action = HOST_INPUT_READ, .buffer = to, .size = size});
    else if (file->kind == FILE_CON || file->stream == 2)
        reply.size = console_read(dos, file->is_raw, to, size);
    else if (file->kind == FILE_PORT)
        return refuse_port(dos, file);
    file->position += reply.size;
    return reply;
}

host_reply file_write_bytes(dos_services *dos, dos_open_file *file, const void *from, uint32_t size)
{
    host_reply reply = {.size = size};
    if ((file->mode & MODE_ACCESS) == MODE_READ ||
        (file->kind == FILE_REDIRECTED && file->stream == 0))
        return (host_reply){.error = DOS_ACCESS_DENIED};
    if (size == 0)
        return reply;
    if (file->kind == FILE_PORT)
        return refuse_port(dos, file);
    if (file->kind == FILE_REDIRECTED && file->position != file->sent)
        return refuse(dos, "writing to a standard stream anywhere but at its end");
    if (file->kind == FILE_ON_DISK) {
        const dos_error error = prepare_change(dos, file, HOST_FILE_LIMIT);
        if (error != DOS_OK)
            return (host_reply){.error = error};
        const uint32_t room = excess(HOST_FILE_LIMIT, file->position);
        reply = dos_ask(dos, (host_request){.action = HOST_WRITE,
                                            .file = &file->host,
                                            .bytes = from,
                                            .size = smaller(size, room),
                                            .value = file->position});
    } else if (file->kind != FILE_NUL) {
        console_write(dos, file->stream, from, size);
        file->sent += file->kind == FILE_REDIRECTED ? size : 0;
    }
    file->position += reply.size;
    file->written = true;
    return reply;
}

dos_error file_cut_here(dos_services *dos, dos_open_file *file)
{
    if ((file->mode & MODE_ACCESS) == MODE_READ)
        return DOS_ACCESS_DENIED;
    if (file->kind != FILE_ON_DISK || file->position > HOST_FILE_LIMIT)
        return DOS_OK;
    const dos_error error = prepare_change(dos, file, file->position);
    if (error != DOS_OK)
        return error;
    file->written = true;
    const host_request request = {
        .action = HOST_RESIZE, .file = &file->host, .value = file->position};
    return dos_ask(dos, request).error;
}

/* A stamp of the guest's present time becomes the host's, or make would find the file old. */
dos_error file_set_stamp(dos_services *dos, dos_open_file *file, uint32_t stamp)
{
    if (file->kind != FILE_ON_DISK)
        return DOS_OK;
    const dos_error error = prepare_change(dos, file, HOST_FILE_LIMIT);
    if (error != DOS_OK)
        return error;
    const bool is_touch = clock_is_fixed_present(dos, stamp);
    file->stamp = is_touch ? 0 : stamp;
    const host_request request = {
        .action = HOST_STAMP, .file = &file->host, .size = is_touch, .value = stamp};
    return dos_ask(dos, request).error;
}

host_entry file_describe(dos_services *dos, const dos_open_file *file)
{
    host_entry entry = {.size = file->sent};
    if (file->kind == FILE_ON_DISK)
        entry = dos_ask(dos, (host_request){.action = HOST_DESCRIBE, .file = &file->host}).entry;
    else
        entry.stamp = clock_stamp(dos);
    if (file->stamp != 0)
        entry.stamp = file->stamp;
    return entry;
}

dos_error file_seek(dos_services *dos, dos_open_file *file, uint8_t origin, uint32_t distance)
{
    if (origin > FROM_END)
        return DOS_BAD_FUNCTION;
    if (file->kind == FILE_REDIRECTED && file->stream == 0) {
        const host_reply reply = dos_ask(
            dos, (host_request){.action = HOST_INPUT_SEEK, .size = origin, .value = distance});
        file->position = (uint32_t)reply.value;
        return reply.error;
    }
    if (file->kind != FILE_ON_DISK && file->kind != FILE_REDIRECTED)
        file->position = 0;
    else if (origin == FROM_END)
        file->position = file_describe(dos, file).size + distance;
    else
        file->position = origin == FROM_HERE ? file->position + distance : distance;
    return DOS_OK;
}

bool file_has_input(dos_services *dos, const dos_open_file *file)
{
    char key = 0;
    if (file->kind == FILE_ON_DISK)
        return file->position < file_describe(dos, file).size;
    if (file->kind == FILE_CON)
        return console_peek_key(dos, &key);
    const host_request peek = {.action = HOST_INPUT_PEEK, .buffer = &key, .size = 1, .value = 1};
    return file->kind == FILE_REDIRECTED && file->stream == 0 && dos_ask(dos, peek).size == 1;
}

/* ---- Whole files ---- */

/* Adds a NUL. The guest may have every entry in use, in which case DOS too would fail. */
static dos_error read_whole(dos_services *dos, const dos_path *path, uint8_t **bytes, size_t *size)
{
    dos_open_file *file = NULL;
    file_opening how = {.mode = MODE_READ, .action = EXISTING_OPEN};
    dos_error error =
        path->kind == FILE_ON_DISK ? file_open(dos, path, &how, &file) : DOS_FILE_NOT_FOUND;
    if (error != DOS_OK)
        return error;
    const uint32_t length = file_describe(dos, file).size;
    *bytes = length > PROGRAM_LIMIT ? NULL : calloc(1, (size_t)length + 1);
    error = DOS_NO_MEMORY;
    if (*bytes != NULL) {
        const host_reply reply = file_read_bytes(dos, file, *bytes, length);
        *size = reply.size;
        error = reply.error;
    }
    file_release(dos, file);
    return error;
}

static symbol_file read_beside(dos_services *dos, const dos_path *path,
                               const char *const *extensions, const char *shown_as)
{
    size_t size = 0;
    uint8_t *bytes = NULL;
    for (const char *const *end = extensions; *end != NULL && bytes == NULL; end++) {
        char name[SPELLING_SIZE + NAME_SIZE];
        const char *dot = strrchr(path->spelling, '.');
        snprintf(name, sizeof name, "%.*s.%s",
                 dot != NULL ? (int)(dot - path->spelling) : (int)SPELLING_SIZE, path->spelling,
                 *end);
        dos_path beside = *path;
        path_remove_last(beside.text);
        if (spelling_append(dos, name, &beside))
            (void)read_whole(dos, &beside, &bytes, &size);
    }
    return bytes != NULL ? (symbol_file){shown_as, (const char *)bytes, size} : (symbol_file){0};
}

static emu16_status read_named(dos_services *dos, const char *name, bool wants_symbols,
                               dos_file *file)
{
    dos_enter(dos);
    *file = (dos_file){0};
    dos_path path;
    uint8_t *bytes = NULL;
    dos_error error = path_parse(dos, name, false, &path);
    if (error == DOS_OK)
        error = read_whole(dos, &path, &bytes, &file->program.size);
    file->program.bytes = bytes;
    file->error = (uint16_t)error;
    if (error == DOS_OK) {
        (void)snprintf(file->path, sizeof file->path, "%s", path.text);
        file->program.path = file->path;
        file->program.is_off_host = true;
    }
    if (error == DOS_OK && wants_symbols) {
        file->program.symbols = read_beside(dos, &path, map_extensions, file->path);
        file->program.debug = read_beside(dos, &path, debug_extensions, file->path);
    }
    return dos->status;
}

emu16_status dos_read_program(dos_services *dos, const char *name, dos_file *file)
{
    return read_named(dos, name, true, file);
}

emu16_status dos_read_file(dos_services *dos, const char *name, dos_file *file)
{
    return read_named(dos, name, false, file);
}

/* The file is cut only after the write, so a refused write loses nothing. */
emu16_status dos_write_file(dos_services *dos, const char *name, const void *bytes, uint32_t size,
                            bool *is_written)
{
    dos_enter(dos);
    dos_path path;
    dos_open_file *file = NULL;
    file_opening how = {.mode = MODE_WRITE, .action = EXISTING_OPEN | MISSING_CREATE};
    *is_written = path_parse(dos, name, false, &path) == DOS_OK && path.kind == FILE_ON_DISK &&
                  file_open(dos, &path, &how, &file) == DOS_OK;
    if (*is_written) {
        *is_written = (size == 0 || file_write_bytes(dos, file, bytes, size).size == size) &&
                      file_cut_here(dos, file) == DOS_OK;
        file_release(dos, file);
    }
    return dos->status;
}

void dos_release_program(dos_file *file)
{
    free((void *)file->program.bytes);
    free((void *)file->program.symbols.bytes);
    free((void *)file->program.debug.bytes);
    *file = (dos_file){0};
}

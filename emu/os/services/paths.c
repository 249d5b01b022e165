#include "os/services/paths.h"

#include <stdio.h>
#include <string.h>

#include "base/array.h"

#define LEAST_DRIVE_LETTERS 5U

static dos_file_kind kind_of_name(const char mask[MASK_SIZE])
{
    static const struct {
        const char *base;
        dos_file_kind kind;
    } devices[] = {{"CON     ", FILE_CON},  {"NUL     ", FILE_NUL},  {"AUX     ", FILE_PORT},
                   {"PRN     ", FILE_PORT}, {"CLOCK$  ", FILE_PORT}, {"COM1    ", FILE_PORT},
                   {"COM2    ", FILE_PORT}, {"COM3    ", FILE_PORT}, {"COM4    ", FILE_PORT},
                   {"LPT1    ", FILE_PORT}, {"LPT2    ", FILE_PORT}, {"LPT3    ", FILE_PORT}};
    for (size_t i = 0; i < COUNT_OF(devices); i++)
        if (memcmp(mask, devices[i].base, MASK_BASE) == 0)
            return devices[i].kind;
    return FILE_ON_DISK;
}

/* Programs look for a memory manager by opening its device. */
static dos_file_kind kind_of_driver(dos_services *dos, const char mask[MASK_SIZE])
{
    const uint8_t driver = memcmp(mask, "EMMXXXX0", MASK_BASE) == 0   ? DRIVER_EMS
                           : memcmp(mask, "XMSXXXX0", MASK_BASE) == 0 ? DRIVER_XMS
                                                                      : 0;
    dos->state->missed_drivers =
        driver != 0 ? dos->state->missed_drivers | (driver & ~dos->memory_drivers) : 0;
    return driver & dos->memory_drivers ? FILE_PORT : FILE_ON_DISK;
}

static bool is_folder(dos_services *dos, const char *path)
{
    const host_reply reply = dos_look_up(dos, path);
    return reply.error == DOS_OK && (reply.entry.attributes & ATTRIBUTE_FOLDER) != 0;
}

bool path_is_folder(dos_services *dos, const dos_path *path)
{
    return path->kind == FILE_ON_DISK && is_folder(dos, path->text);
}

void path_of_drive(const dos_services *dos, unsigned drive, dos_path *path)
{
    const dos_folder *folder = &dos->saved->folders[drive];
    *path =
        (dos_path){.kind = FILE_ON_DISK, .claim = folder->is_borrowed ? CLAIM_READS : CLAIM_OWNS};
    memcpy(path->text, folder->path, sizeof path->text);
    if (path->text[0] == '\0')
        path_set_root(path->text, drive);
}

void path_show(const char *path, char shown[DOS_PATH_SIZE])
{
    (void)snprintf(shown, DOS_PATH_SIZE, path_is_root(path) ? "%s\\" : "%s", path);
}

void path_show_current(const dos_services *dos, unsigned drive, char shown[DOS_PATH_SIZE])
{
    dos_path folder;
    path_of_drive(dos, drive, &folder);
    path_show(folder.text, shown);
}

void paths_set_up(dos_services *dos)
{
    const char *start = host_start_folder(dos->host);
    dos->drives = host_drives(dos->host);
    dos->state->drive = (uint8_t)drive_of_letter(start[0]);
    dos_folder *folder = MACHINE_EDIT(dos->m, &dos->saved->folders[dos->state->drive]);
    path_copy(folder->path, start);
}

static bool append_name(dos_services *dos, const char *name, bool wildcards, dos_path *path)
{
    path->kind = FILE_ON_DISK;
    path->spelling[0] = '\0';
    if (strcmp(name, ".") == 0 || strcmp(name, "..") == 0) {
        const bool has_parent = !path_is_root(path->text);
        if (name[1] == '.')
            path_remove_last(path->text);
        /* A folder above a borrowed one may be borrowed too, unless it is the root. */
        path->claim =
            path->claim >= CLAIM_SHARES || path_is_root(path->text) ? CLAIM_OWNS : CLAIM_READS;
        return name[1] != '.' || has_parent;
    }
    char mask[MASK_SIZE];
    char cut[NAME_SIZE];
    const bool is_legal = name_to_mask(name, wildcards, mask);
    if (is_legal)
        path->kind = kind_of_name(mask);
    if (is_legal && path->kind == FILE_ON_DISK)
        path->kind = kind_of_driver(dos, mask);
    if (path->kind == FILE_ON_DISK && !name_has_wildcards(name))
        return spelling_append(dos, name, path);
    if (!is_legal)
        return false;
    name_from_mask(mask, cut);
    if (path->kind != FILE_ON_DISK)
        path->claim = CLAIM_OWNS;
    path->has_wildcards = name_has_wildcards(name);
    return path_append(path->text, cut);
}

/* "CON:" is CON, and "\DEV\CON" too. */
static bool parse_device(const char *text, dos_path *path)
{
    const size_t prefix = strlen("\\DEV\\");
    if (strncasecmp(text, "\\DEV\\", prefix) == 0 || strncasecmp(text, "/DEV/", prefix) == 0)
        text += prefix;
    const size_t length = strcspn(text, ":");
    char name[NAME_SIZE];
    char mask[MASK_SIZE];
    if (length >= sizeof name || (text[length] != '\0' && text[length + 1] != '\0'))
        return false;
    (void)snprintf(name, sizeof name, "%.*s", (int)length, text);
    if (!name_to_mask(name, false, mask) || kind_of_name(mask) == FILE_ON_DISK)
        return false;
    path->kind = kind_of_name(mask);
    name_from_mask(mask, name);
    path_set_root(path->text, drive_of_letter(path->text[0]));
    path->claim = CLAIM_OWNS;
    return path_append(path->text, name);
}

dos_error path_parse(dos_services *dos, const char *text, bool wildcards, dos_path *path)
{
    const bool has_drive = text[0] != '\0' && text[1] == ':';
    const unsigned drive = has_drive ? drive_of_letter(text[0]) : dos->state->drive;
    path_of_drive(dos, is_drive(dos, drive) ? drive : dos->state->drive, path);
    text += has_drive ? 2 : 0;
    if (!is_drive(dos, drive) || text[0] == '\0')
        return DOS_PATH_NOT_FOUND;
    if (parse_device(text, path))
        return DOS_OK;
    if (text[0] == '\\' || text[0] == '/') {
        path_set_root(path->text, drive);
        path->claim = CLAIM_OWNS;
    }

    for (text += strspn(text, "\\/"); *text != '\0'; text += strspn(text, "\\/")) {
        char name[DOS_TEXT_SIZE];
        const size_t length = strcspn(text, "\\/");
        (void)snprintf(name, sizeof name, "%.*s", (int)length, text);
        text += length;
        const bool is_last = *text == '\0';
        if (!append_name(dos, name, wildcards && is_last, path))
            return is_last && strcmp(name, "..") != 0 ? DOS_FILE_NOT_FOUND : DOS_PATH_NOT_FOUND;
    }
    return DOS_OK;
}

static dos_error path_fetch(dos_services *dos, emu16_far text, dos_path *path)
{
    char copy[DOS_TEXT_SIZE];
    dos_fetch_text(dos, text, copy);
    return path_parse(dos, copy, false, path);
}

dos_error path_look_up(dos_services *dos, const dos_path *path, host_entry *entry)
{
    if (path->kind == FILE_ON_DISK) {
        const host_reply reply = dos_look_up(dos, path->text);
        *entry = reply.entry;
        /* A change would go to a copy, which can be written. */
        if (path->claim == CLAIM_BORROWS)
            entry->attributes &= (uint8_t)~ATTRIBUTE_READ_ONLY;
        if (reply.error == DOS_OK)
            return DOS_OK;
    }
    char folder[PATH_SIZE];
    path_folder_of(path->text, folder);
    if (!is_folder(dos, folder))
        return DOS_PATH_NOT_FOUND;
    *entry = (host_entry){0};
    (void)snprintf(entry->name, sizeof entry->name, "%s", path_last_name(path->text));
    return path->kind == FILE_ON_DISK ? DOS_FILE_NOT_FOUND : DOS_OK;
}

dos_error path_fetch_existing(dos_services *dos, dos_path *path, host_entry *entry)
{
    const dos_error error = path_fetch(dos, ds_dx(dos), path);
    if (error != DOS_OK)
        return error;
    return path->kind == FILE_ON_DISK ? path_look_up(dos, path, entry) : DOS_FILE_NOT_FOUND;
}

/* Looks up a file in order to change it. This fails if the name only borrows the file. */
static dos_error look_up_own(dos_services *dos, const dos_path *path, host_entry *entry)
{
    const dos_error error = path_look_up(dos, path, entry);
    if (error != DOS_OK || path->claim >= CLAIM_SHARES)
        return error;
    return path->claim == CLAIM_BORROWS ? DOS_FILE_NOT_FOUND : DOS_ACCESS_DENIED;
}

/* Gives the path for something new that is to be called `path`. */
static dos_error claim_unused(dos_services *dos, const dos_path *path, dos_path *own)
{
    host_entry entry;
    dos_error error = spelling_own_path(path, own);
    if (error == DOS_OK)
        error = path_look_up(dos, own, &entry);
    if (error == DOS_FILE_NOT_FOUND || (error == DOS_OK && entry.is_virtual))
        return DOS_OK;
    return error == DOS_OK ? DOS_ACCESS_DENIED : error;
}

dos_error path_make_folder(dos_services *dos, const dos_path *path)
{
    dos_path own;
    dos_error error = claim_unused(dos, path, &own);
    if (error == DOS_OK)
        error = dos_ask(dos, (host_request){.action = HOST_MAKE_FOLDER,
                                            .path = own.text,
                                            .spelling = own.spelling,
                                            .keeps_case = dos->uses_long_names})
                    .error;
    if (error == DOS_OK)
        spelling_note_created(dos, &own);
    return error;
}

/* Whether the current folder of the path's drive is that path, or lies below it. */
static const char *current_within(const dos_services *dos, const char *path)
{
    return path_within(dos->saved->folders[drive_of_letter(path[0])].path, path);
}

dos_error path_remove_folder(dos_services *dos, const dos_path *path)
{
    if (!path_is_folder(dos, path) || path->claim < CLAIM_SHARES)
        return DOS_PATH_NOT_FOUND;
    const char *below = current_within(dos, path->text);
    if (below != NULL && *below == '\0')
        return DOS_CURRENT_FOLDER;
    const host_request first = {
        .action = HOST_NEXT_ENTRY, .path = path->text, .other = "", .mask = MASK_ALL};
    if (path_is_root(path->text) || dos_ask(dos, first).error == DOS_OK)
        return DOS_ACCESS_DENIED;
    return dos_ask(dos, (host_request){.action = HOST_REMOVE, .path = path->text}).error;
}

dos_error path_change_folder(dos_services *dos, const dos_path *path)
{
    if (!path_is_folder(dos, path) || strlen(path->text) > HOST_FOLDER_LIMIT)
        return DOS_PATH_NOT_FOUND;
    dos_folder *folder = MACHINE_EDIT(dos->m, &dos->saved->folders[drive_of_letter(path->text[0])]);
    memcpy(folder->path, path->text, sizeof path->text);
    folder->is_borrowed = path->claim < CLAIM_SHARES && !path_is_root(path->text);
    return DOS_OK;
}

/* Functions 39h, 3Ah and 3Bh. */
static dos_error serve_folder(dos_services *dos)
{
    static dos_error (*const actions[])(dos_services *, const dos_path *) = {
        path_make_folder, path_remove_folder, path_change_folder};
    dos_path path;
    if (path_fetch(dos, ds_dx(dos), &path) != DOS_OK)
        return DOS_PATH_NOT_FOUND;
    return actions[dos->function->number - 0x39](dos, &path);
}

static dos_error serve_current_folder(dos_services *dos)
{
    if (!is_drive_number(dos, low_byte(dos->r.dx)))
        return DOS_BAD_DRIVE;
    char shown[DOS_PATH_SIZE];
    path_show_current(dos, drive_of_number(dos, low_byte(dos->r.dx)), shown);
    dos_store_text(dos, ds_si(dos), shown + strlen("C:\\"));
    dos->r.ax = 0x0100; /* as MS-DOS leaves it */
    return DOS_OK;
}

static void serve_select_drive(dos_services *dos)
{
    if (is_drive(dos, low_byte(dos->r.dx)))
        dos->state->drive = low_byte(dos->r.dx);
    unsigned letters = LEAST_DRIVE_LETTERS;
    while (dos->drives >> letters != 0)
        letters++;
    set_al(dos, letters);
}

static void serve_current_drive(dos_services *dos)
{
    set_al(dos, dos->state->drive);
}

dos_error path_delete(dos_services *dos, const dos_path *path)
{
    host_entry entry;
    const dos_error error = look_up_own(dos, path, &entry);
    if (error != DOS_OK)
        return error;
    if (!spelling_may_delete(dos, path))
        return DOS_FILE_NOT_FOUND;
    if (path->kind != FILE_ON_DISK ||
        (entry.attributes & (ATTRIBUTE_FOLDER | ATTRIBUTE_READ_ONLY)) != 0)
        return DOS_ACCESS_DENIED;
    return dos_ask(dos, (host_request){.action = HOST_REMOVE, .path = path->text}).error;
}

static dos_error serve_delete(dos_services *dos)
{
    dos_path path;
    const dos_error error = path_fetch(dos, ds_dx(dos), &path);
    return error != DOS_OK ? error : path_delete(dos, &path);
}

dos_error path_rename(dos_services *dos, const dos_path *from, const dos_path *to)
{
    host_entry entry;
    dos_path own;
    dos_error error = look_up_own(dos, from, &entry);
    if (error == DOS_OK)
        error = from->text[0] == to->text[0] ? claim_unused(dos, to, &own) : DOS_OTHER_DRIVE;
    if (error != DOS_OK)
        return error;
    if (from->kind != FILE_ON_DISK || entry.is_virtual ||
        path_within(own.text, from->text) != NULL || current_within(dos, from->text) != NULL)
        return DOS_ACCESS_DENIED;
    const host_request request = {.action = HOST_RENAME,
                                  .path = from->text,
                                  .other = own.text,
                                  .spelling = own.spelling,
                                  .keeps_case = dos->uses_long_names};
    error = dos_ask(dos, request).error;
    if (error == DOS_OK)
        spelling_note_created(dos, &own);
    return error;
}

static dos_error serve_rename(dos_services *dos)
{
    dos_path from;
    dos_path to;
    dos_error error = path_fetch(dos, ds_dx(dos), &from);
    if (error == DOS_OK)
        error = path_fetch(dos, es_di(dos), &to);
    return error != DOS_OK ? error : path_rename(dos, &from, &to);
}

dos_error path_set_attributes(dos_services *dos, const dos_path *path, uint16_t attributes)
{
    host_entry old;
    const dos_error error = path_look_up(dos, path, &old);
    if (error != DOS_OK)
        return error;
    if ((attributes & (ATTRIBUTE_LABEL | ATTRIBUTE_FOLDER)) != 0)
        return DOS_ACCESS_DENIED;
    if ((old.attributes & ATTRIBUTE_FOLDER) != 0 ||
        ((old.attributes ^ attributes) & ATTRIBUTE_READ_ONLY) == 0)
        return DOS_OK;
    if (path->claim < CLAIM_SHARES)
        return DOS_ACCESS_DENIED;
    const host_request request = {.action = HOST_SET_READ_ONLY,
                                  .path = path->text,
                                  .value = attributes & ATTRIBUTE_READ_ONLY};
    return dos_ask(dos, request).error;
}

static dos_error serve_attributes(dos_services *dos)
{
    if (low_byte(dos->r.ax) > 1)
        return DOS_BAD_FUNCTION;
    dos_path path;
    host_entry entry;
    const dos_error error = path_fetch_existing(dos, &path, &entry);
    if (error != DOS_OK)
        return error;
    if (low_byte(dos->r.ax) == 1)
        return path_set_attributes(dos, &path, dos->r.cx);
    dos->r.ax = dos->r.cx = entry.attributes;
    return DOS_OK;
}

/* Puts the given spelling back, so that creating or deleting the result affects the same file. */
static void restore_spelling(dos_services *dos, dos_path *path)
{
    if (path->spelling[0] == '\0' ||
        (path->claim == CLAIM_OWNS && dos_look_up(dos, path->text).error == DOS_OK))
        return;
    dos_path spelled = *path;
    char alias[NAME_SIZE];
    name_twin_alias(path->spelling, alias);
    if (path->claim != CLAIM_READS && strcmp(path_last_name(path->text), alias) != 0)
        for (char *letter = spelled.spelling; *letter != '\0'; letter++)
            *letter = name_upper(*letter);
    path_remove_last(spelled.text);
    if (path_append(spelled.text, spelled.spelling) || spelling_own_path(path, &spelled) == DOS_OK)
        *path = spelled;
}

static dos_error full_name(dos_services *dos, const char *text, dos_path *path,
                           char name[DOS_PATH_SIZE])
{
    const dos_error error = path_parse(dos, text, true, path);
    if (error != DOS_OK)
        return error;
    dos_path shown = *path;
    restore_spelling(dos, &shown);
    path_show(shown.text, name);
    if (shown.kind != FILE_ON_DISK)
        name[strlen("C:")] = '/';
    return DOS_OK;
}

emu16_status dos_resolve_name(dos_services *dos, const char *text, dos_name *name)
{
    dos_enter(dos);
    dos_path path;
    host_entry entry;
    *name = (dos_name){0};
    name->error = (uint16_t)full_name(dos, text, &path, name->path);
    name->is_file = name->error == DOS_OK && path_look_up(dos, &path, &entry) == DOS_OK &&
                    (entry.attributes & ATTRIBUTE_FOLDER) == 0;
    return dos->status;
}

static dos_error serve_true_name(dos_services *dos)
{
    char given[DOS_TEXT_SIZE];
    char text[DOS_PATH_SIZE];
    dos_path path;
    dos_fetch_text(dos, ds_si(dos), given);
    const dos_error error = full_name(dos, given, &path, text);
    if (error != DOS_OK)
        return error;
    dos_store_text(dos, es_di(dos), text);
    return DOS_OK;
}

const dos_function path_functions[] = {{0x0E, .perform = serve_select_drive},
                                       {0x19, .perform = serve_current_drive},
                                       {0x39, serve_folder, .reports = true},
                                       {0x3A, serve_folder, .reports = true},
                                       {0x3B, serve_folder, .reports = true},
                                       {0x41, serve_delete, .reports = true},
                                       {0x43, serve_attributes, .reports = true},
                                       {0x47, serve_current_folder, .reports = true},
                                       {0x56, serve_rename, .reports = true},
                                       {0x60, serve_true_name, .reports = true},
                                       {0}};

/* Function 71h of DOS 7: the calls that take and give long file names. */
#include "os/services/files.h"

#include <stdio.h>
#include <string.h>

#include "base/bytes.h"
#include "os/host/stamp.h"

#define FIRST_SEARCH_HANDLE 0x4000U
#define SECONDS_FROM_1601_TO_1970 INT64_C(11644473600)
#define TICKS_IN_SECOND 10000000U /* of a Windows file time */
#define KEEPS_CASE_AND_LONG_NAMES 0x4002U

/* Offsets in the record of a search, and in that of an open file. They begin alike. */
enum {
    RECORD_TIMES = 0x04, /* three, of eight bytes each */
    FOUND_SIZE = 0x20,
    FOUND_NAME = 0x2C,
    FOUND_ALIAS = 0x130,
    FOUND_RECORD_SIZE = 0x13E,
    OPEN_SIZE = 0x24,
    OPEN_LINKS = 0x28,
    OPEN_IDENTITY = 0x2C,
    OPEN_RECORD_SIZE = 0x34
};

/* ---- Times ---- */

static uint64_t windows_time(uint32_t stamp)
{
    struct tm calendar = stamp_to_calendar(stamp);
    return (uint64_t)(timegm(&calendar) + SECONDS_FROM_1601_TO_1970) * TICKS_IN_SECOND;
}

static void store_wide(uint8_t *to, uint64_t value)
{
    store32(to, (uint32_t)value);
    store32(to + 4, (uint32_t)(value >> 32));
}

/* A file has one time here, which stands for its creation and its last use too. */
static void begin_record(uint8_t *record, const host_entry *entry, bool has_dos_times)
{
    record[0] = entry->attributes;
    for (size_t i = 0; i < 3; i++)
        store_wide(record + RECORD_TIMES + 8 * i,
                   has_dos_times ? entry->stamp : windows_time(entry->stamp));
}

static dos_error convert_time(dos_services *dos)
{
    uint8_t bytes[8];
    if (low_byte(dos->r.bx) == 1) {
        store_wide(bytes, windows_time(make_dword(dos->r.dx, dos->r.cx)) +
                              (uint64_t)high_byte(dos->r.bx) * (TICKS_IN_SECOND / 100));
        dos_store(dos, es_di(dos), bytes, sizeof bytes);
        return DOS_OK;
    }
    if (low_byte(dos->r.bx) != 0)
        return DOS_BAD_FUNCTION;
    dos_fetch(dos, ds_si(dos), bytes, sizeof bytes);
    const uint64_t ticks = (uint64_t)load32(bytes + 4) << 32 | load32(bytes);
    const time_t seconds = (time_t)(ticks / TICKS_IN_SECOND) - SECONDS_FROM_1601_TO_1970;
    struct tm calendar = {0};
    gmtime_r(&seconds, &calendar);
    const uint32_t stamp = stamp_from_calendar(calendar);
    dos->r.bx = make_word((unsigned)(ticks / (TICKS_IN_SECOND / 100) % 200), 0);
    dos->r.cx = (uint16_t)stamp;
    dos->r.dx = (uint16_t)(stamp >> 16);
    return DOS_OK;
}

/* ---- Searches ---- */

static dos_error give_next(dos_services *dos, long_search *search)
{
    found_file found;
    if (!long_search_next(dos, search, &found))
        return DOS_NO_MORE_FILES;
    uint8_t record[FOUND_RECORD_SIZE] = {0};
    begin_record(record, &found.entry, dos->r.si == 1);
    store32(record + FOUND_SIZE, found.entry.size);
    memcpy(record + FOUND_NAME, found.path.spelling, strlen(found.path.spelling));
    if (strcmp(found.path.spelling, found.entry.name) != 0)
        memcpy(record + FOUND_ALIAS, found.entry.name, strlen(found.entry.name));
    dos_store(dos, es_di(dos), record, sizeof record);
    dos->r.cx = 0;
    return DOS_OK;
}

static dos_error begin_search(dos_services *dos, long_search *search)
{
    char text[DOS_TEXT_SIZE];
    dos_fetch_text(dos, ds_dx(dos), text);
    const dos_error error = long_search_begin(dos, text, low_byte(dos->r.cx), search);
    search->required_attributes = high_byte(dos->r.cx);
    return error;
}

static dos_error find_first(dos_services *dos)
{
    uint16_t slot = 0;
    while (dos->saved->long_searches[slot].owner != 0)
        if (++slot == DOS_LONG_SEARCHES)
            return DOS_TOO_MANY_FILES;
    long_search *search = MACHINE_EDIT(dos->m, &dos->saved->long_searches[slot]);
    const dos_error error = begin_search(dos, search);
    if (error != DOS_OK)
        return error;
    if (give_next(dos, search) != DOS_OK)
        return DOS_FILE_NOT_FOUND;
    search->owner = dos->state->psp;
    dos->r.ax = FIRST_SEARCH_HANDLE + slot;
    return DOS_OK;
}

/* The search whose handle is in BX, or NULL. */
static long_search *search_of_handle(dos_services *dos)
{
    const unsigned slot = dos->r.bx - FIRST_SEARCH_HANDLE;
    return slot < DOS_LONG_SEARCHES && dos->saved->long_searches[slot].owner != 0
               ? MACHINE_EDIT(dos->m, &dos->saved->long_searches[slot])
               : NULL;
}

static dos_error find_next(dos_services *dos)
{
    long_search *search = search_of_handle(dos);
    return search != NULL ? give_next(dos, search) : DOS_BAD_HANDLE;
}

static dos_error find_close(dos_services *dos)
{
    long_search *search = search_of_handle(dos);
    if (search == NULL)
        return DOS_BAD_HANDLE;
    search->owner = 0;
    return DOS_OK;
}

void long_names_close_searches(dos_services *dos)
{
    for (size_t slot = 0; dos_has_function(dos, 0x71) && slot < DOS_LONG_SEARCHES; slot++)
        if (dos->saved->long_searches[slot].owner == dos->state->psp)
            *(uint16_t *)MACHINE_EDIT(dos->m, &dos->saved->long_searches[slot].owner) = 0;
}

/* ---- Files ---- */

/* Many calls differ from the older function of the same number only in their names. */
static dos_error serve_as(dos_services *dos, uint8_t number)
{
    dos->function = dos->functions[number];
    return dos->function->serve(dos);
}

static dos_error serve_as_older(dos_services *dos)
{
    return serve_as(dos, low_byte(dos->r.ax));
}

static dos_error open_file(dos_services *dos)
{
    return serve_as(dos, 0x6C);
}

static dos_error delete_files(dos_services *dos)
{
    if (dos->r.si != 1)
        return serve_as_older(dos);
    long_search search;
    found_file found;
    dos_error outcome = begin_search(dos, &search);
    bool has_found = false;
    search.attributes &= (uint8_t)~ATTRIBUTE_FOLDER;
    while (long_search_next(dos, &search, &found)) {
        const dos_error error = path_delete(dos, &found.path);
        outcome = error != DOS_OK ? error : outcome;
        has_found = true;
    }
    return has_found || outcome != DOS_OK ? outcome : DOS_FILE_NOT_FOUND;
}

static dos_error set_time(dos_services *dos, const dos_path *path)
{
    dos_open_file *file = NULL;
    dos_error error = file_open(dos, path, &(file_opening){.action = EXISTING_OPEN}, &file);
    if (error != DOS_OK)
        return error;
    error = file_set_stamp(dos, file, make_dword(dos->r.di, dos->r.cx));
    file_release(dos, file);
    return error;
}

static dos_error serve_attributes(dos_services *dos)
{
    dos_path path;
    host_entry entry;
    const dos_error error = path_fetch_existing(dos, &path, &entry);
    if (error != DOS_OK)
        return error;
    switch (low_byte(dos->r.bx)) {
    case 0:
        dos->r.cx = entry.attributes;
        return DOS_OK;
    case 1:
        return path_set_attributes(dos, &path, dos->r.cx);
    case 2:
        dos->r.ax = (uint16_t)entry.size;
        dos->r.dx = (uint16_t)(entry.size >> 16);
        return DOS_OK;
    case 3:
        return set_time(dos, &path);
    case 5: /* the times of the last use and of the creation are not stored */
    case 7:
        return DOS_OK;
    case 8:
        dos->r.si = 0;
        /* fall through */
    case 4:
        dos->r.cx = (uint16_t)entry.stamp;
        /* fall through */
    case 6:
        dos->r.di = (uint16_t)(entry.stamp >> 16);
        return DOS_OK;
    default:
        return DOS_BAD_FUNCTION;
    }
}

static dos_error describe_open_file(dos_services *dos)
{
    const dos_open_file *file = handle_file(dos, dos->r.bx);
    if (file == NULL)
        return DOS_BAD_HANDLE;
    const host_entry entry = file_describe(dos, file);
    uint8_t record[OPEN_RECORD_SIZE] = {[OPEN_LINKS] = 1};
    begin_record(record, &entry, false);
    store32(record + OPEN_SIZE, entry.size);
    store_wide(record + OPEN_IDENTITY, entry.identity);
    dos_store(dos, ds_dx(dos), record, sizeof record);
    return DOS_OK;
}

/* ---- Names ---- */

/* With the host's names. A last name that does not exist stays as it was given. */
static dos_error spell_in_full(dos_services *dos, const dos_path *path, char full[DOS_TEXT_SIZE])
{
    char part[PATH_SIZE];
    size_t length = (size_t)snprintf(full, DOS_TEXT_SIZE, "%.2s\\", path->text) - 1;
    for (const char *end = path->text + length; *end != '\0';) {
        end += 1 + strcspn(end + 1, "\\");
        (void)snprintf(part, sizeof part, "%.*s", (int)(end - path->text), path->text);
        char name[SPELLING_SIZE];
        long_name_of(dos, part, name);
        const bool is_new =
            *end == '\0' && path->spelling[0] != '\0' && dos_look_up(dos, part).error != DOS_OK;
        length += (size_t)snprintf(full + length, DOS_TEXT_SIZE - length, "\\%s",
                                   is_new ? path->spelling : name);
        if (length >= DOS_TEXT_SIZE)
            return DOS_PATH_NOT_FOUND;
    }
    return DOS_OK;
}

static dos_error give_current_folder(dos_services *dos)
{
    if (!is_drive_number(dos, low_byte(dos->r.dx)))
        return DOS_BAD_DRIVE;
    dos_path path;
    char full[DOS_TEXT_SIZE];
    path_of_drive(dos, drive_of_number(dos, low_byte(dos->r.dx)), &path);
    const dos_error error = spell_in_full(dos, &path, full);
    if (error == DOS_OK)
        dos_store_text(dos, ds_si(dos), full + strlen("C:\\"));
    return error;
}

/* CL is 0 for any path, 1 for a file's 8.3 names, and 2 for its long ones. */
static dos_error give_full_name(dos_services *dos)
{
    const uint8_t form = low_byte(dos->r.cx);
    char text[DOS_TEXT_SIZE];
    dos_path path;
    dos_fetch_text(dos, ds_si(dos), text);
    dos_error error = form > 2 ? DOS_BAD_FUNCTION : path_parse(dos, text, form == 0, &path);
    if (error == DOS_OK && form != 0)
        error = path_look_up(dos, &path, &(host_entry){0});
    if (error == DOS_OK && form == 1)
        path_show(path.text, text);
    else if (error == DOS_OK)
        error = spell_in_full(dos, &path, text);
    if (error == DOS_OK)
        dos_store_text(dos, es_di(dos), text);
    return error;
}

static dos_error give_alias(dos_services *dos)
{
    char text[DOS_TEXT_SIZE];
    char name[NAME_SIZE];
    char mask[MASK_SIZE];
    dos_fetch_text(dos, ds_si(dos), text);
    if (!name_is_legal_long(text))
        return DOS_FILE_NOT_FOUND;
    name_of_host_file(text, name);
    name_of_entry_to_mask(name, mask);
    if (high_byte(dos->r.dx) == 0)
        dos_store(dos, es_di(dos), mask, sizeof mask);
    else
        dos_store_text(dos, es_di(dos), name);
    return DOS_OK;
}

static dos_error describe_volume(dos_services *dos)
{
    char text[DOS_TEXT_SIZE];
    dos_path path;
    dos_fetch_text(dos, ds_dx(dos), text);
    if (path_parse(dos, text, false, &path) != DOS_OK)
        return DOS_BAD_DRIVE;
    if (dos->r.cx >= sizeof "FAT")
        dos_store_text(dos, es_di(dos), "FAT");
    dos->r.bx = KEEPS_CASE_AND_LONG_NAMES;
    dos->r.cx = SPELLING_SIZE - 1;
    dos->r.dx = DOS_TEXT_SIZE;
    return DOS_OK;
}

static dos_error reset_drive(dos_services *dos)
{
    (void)dos; /* no buffer needs writing */
    return DOS_OK;
}

static dos_error serve_long_names(dos_services *dos)
{
    static const struct {
        uint8_t number;
        dos_error (*serve)(dos_services *dos);
    } calls[] = {{0x0D, reset_drive},         {0x39, serve_as_older}, {0x3A, serve_as_older},
                 {0x3B, serve_as_older},      {0x41, delete_files},   {0x43, serve_attributes},
                 {0x47, give_current_folder}, {0x4E, find_first},     {0x4F, find_next},
                 {0x56, serve_as_older},      {0x60, give_full_name}, {0x6C, open_file},
                 {0xA0, describe_volume},     {0xA1, find_close},     {0xA6, describe_open_file},
                 {0xA7, convert_time},        {0xA8, give_alias},     {0xA9, open_file}};
    dos->uses_long_names = true;
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        if (calls[i].number == low_byte(dos->r.ax))
            return calls[i].serve(dos);
    return DOS_NO_SUCH_LONG_CALL;
}

const dos_function long_name_functions[] = {{0x71, serve_long_names, .reports = true}, {0}};

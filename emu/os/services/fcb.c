/* The file control block services of DOS 1. */
#include "os/services/psp.h"

#include <stdio.h>
#include <string.h>

#include "base/bytes.h"
#include "os/services/files.h"
#include "os/services/paths.h"

enum {
    FCB_BLOCK = 0x0C,
    FCB_RECORD_SIZE = 0x0E,
    FCB_FILE_SIZE = 0x10,
    FCB_NEW_NAME = 0x11, /* for a rename */
    FCB_DATE = 0x14,
    FCB_TIME = 0x16,
    FCB_SLOT = 0x18,   /* DOS's own bytes: which open file or search this is */
    FCB_SERIAL = 0x19, /* four bytes */
    FCB_RECORD = 0x20,
    FCB_RANDOM_RECORD = 0x21,
    EXTENDED_MARK = 0xFF,
    EXTENDED_SIZE = 7,
    RECORDS_IN_BLOCK = 128,
    DEFAULT_RECORD_SIZE = 128
};

/* Offsets in what a search gives. */
enum {
    FOUND_ATTRIBUTES = 0x0C,
    FOUND_STAMP = 0x17,
    FOUND_FILE_SIZE = 0x1D,
    FOUND_END = 0x21
};

enum {
    PARSE_KEEP_DRIVE = 0x02,
    PARSE_KEEP_BASE = 0x04,
    PARSE_KEEP_EXTENSION = 0x08
};

enum {
    TRANSFER_END = 1, /* of the file, or of the disk */
    TRANSFER_WRAPS = 2,
    TRANSFER_PARTIAL = 3,
    FCB_FAILED = 0xFF
};

/* ---- Names ---- */

static void parse_field(const char **text, uint8_t *field, size_t size, bool keep)
{
    size_t length = 0;
    uint8_t filler = ' ';
    for (; **text != ' ' && (name_allows(**text) || **text == '*' || **text == '?'); ++*text) {
        if (**text == '*')
            filler = '?';
        if (filler == ' ' && length < size)
            field[length++] = (uint8_t)name_upper(**text);
    }
    if (length > 0 || filler != ' ' || !keep)
        memset(field + length, filler, size - length);
}

uint8_t fcb_parse_name(dos_services *dos, const char **text, uint8_t options, uint16_t offset,
                       uint8_t name[FCB_NAME_SIZE])
{
    const char *at = *text + strspn(*text, " \t");
    if ((options & PARSE_SKIP_SEPARATOR) != 0 && *at != '\0' && strchr(":;,=+", *at) != NULL)
        at += 1 + strspn(at + 1, " \t");
    bool is_bad_drive = false;
    if (name_allows(at[0]) && at[1] == ':') {
        name[0] = (uint8_t)(name_upper(at[0]) - 'A' + 1);
        is_bad_drive = name[0] == 0 || !is_drive_number(dos, name[0]);
        at += 2;
    } else if ((options & PARSE_KEEP_DRIVE) == 0) {
        name[0] = 0;
    }
    const char *start = at;
    parse_field(&at, name + 1, MASK_BASE, (options & PARSE_KEEP_BASE) != 0);
    const bool has_dot = *at == '.';
    at += has_dot;
    parse_field(&at, name + 1 + MASK_BASE, MASK_SIZE - MASK_BASE,
                !has_dot && (options & PARSE_KEEP_EXTENSION) != 0);
    *text = at;
    spelling_note_parsed(dos, offset, (const char *)name + 1, start, (size_t)(at - start));
    if (is_bad_drive)
        return PARSE_BAD_DRIVE;
    return memchr(name + 1, '?', MASK_SIZE) != NULL;
}

static void serve_parse_name(dos_services *dos)
{
    const uint8_t options = low_byte(dos->r.ax);
    const emu16_far target = es_di(dos);
    /* A command tail ends with a CR and no NUL, and what follows may not be the guest's. */
    char text[DOS_TEXT_SIZE] = "";
    for (uint16_t i = 0; i + 1U < sizeof text; i++) {
        dos_fetch(dos, emu16_far_add(ds_si(dos), i), text + i, 1);
        if ((uint8_t)text[i] < ' ' && text[i] != '\t')
            break;
    }
    uint8_t name[FCB_FILE_SIZE] = {0}; /* DOS also clears the two words after the name */
    if ((options & (PARSE_KEEP_DRIVE | PARSE_KEEP_BASE | PARSE_KEEP_EXTENSION)) != 0)
        dos_fetch(dos, target, name, FCB_NAME_SIZE);
    const char *end = text;
    set_al(dos, fcb_parse_name(dos, &end, options, dos->r.di, name));
    dos_store(dos, target, name, sizeof name);
    dos->r.si = (uint16_t)(dos->r.si + (end - text));
}

/* The FCB at DS:DX. */
typedef struct fcb {
    emu16_far address; /* past the extended part */
    bool is_extended;
    uint8_t attributes;
    uint8_t name[FCB_NAME_SIZE];
} fcb;

static emu16_far field(const fcb *block, int32_t offset)
{
    return emu16_far_add(block->address, offset);
}

static fcb fetch_fcb(dos_services *dos)
{
    fcb block = {.address = ds_dx(dos),
                 .is_extended = dos_fetch8(dos, ds_dx(dos)) == EXTENDED_MARK};
    if (block.is_extended) {
        block.address = field(&block, EXTENDED_SIZE);
        block.attributes = dos_fetch8(dos, field(&block, -1));
    }
    dos_fetch(dos, block.address, block.name, sizeof block.name);
    return block;
}

static unsigned drive_of(const dos_services *dos, const fcb *block)
{
    return drive_of_number(dos, block->name[0]);
}

static dos_error path_of_name(dos_services *dos, const fcb *block, const char *name, bool wildcards,
                              dos_path *path)
{
    char text[DOS_TEXT_SIZE];
    if (!is_drive(dos, drive_of(dos, block)))
        return DOS_PATH_NOT_FOUND;
    (void)snprintf(text, sizeof text, "%c:%s", 'A' + drive_of(dos, block), name);
    return path_parse(dos, text, wildcards, path);
}

/* `offset` is where the byte before the mask lies in the FCB. */
static dos_error path_of_mask(dos_services *dos, const fcb *block, int32_t offset, const char *mask,
                              bool wildcards, dos_path *path)
{
    char name[SPELLING_SIZE];
    spelling_of_mask(dos, emu16_offset_of(field(block, offset)), mask, name);
    if (strpbrk(name, "\\/:") != NULL || name[0] == '.')
        return DOS_FILE_NOT_FOUND;
    return path_of_name(dos, block, name, wildcards, path);
}

static dos_error path_of(dos_services *dos, const fcb *block, bool wildcards, dos_path *path)
{
    return path_of_mask(dos, block, 0, (const char *)block->name + 1, wildcards, path);
}

static dos_error answer(dos_services *dos, dos_error error)
{
    set_al(dos, error == DOS_OK ? 0 : FCB_FAILED);
    return error;
}

/* ---- Opening and closing ---- */

static dos_open_file *bound_file(dos_services *dos, const fcb *block)
{
    dos_open_file *file = file_at(dos, dos_fetch8(dos, field(block, FCB_SLOT)));
    const uint32_t serial = dos_fetch32(dos, field(block, FCB_SERIAL));
    return file != NULL && file->fcb_owner != 0 && (uint32_t)file->host.serial == serial ? file
                                                                                         : NULL;
}

/* Programs need not close an FCB, so a full table drops one; its next use opens it again. */
static bool make_room(dos_services *dos)
{
    for (unsigned slot = STANDARD_FILES; slot < HOST_FILE_SLOTS; slot++)
        if (dos->saved->files[slot].fcb_owner != 0) {
            file_release(dos, file_at(dos, slot));
            return true;
        }
    return false;
}

static dos_error bind_file(dos_services *dos, const fcb *block, uint8_t action,
                           dos_open_file **file)
{
    dos_path path;
    dos_error error = path_of(dos, block, false, &path);
    if (error != DOS_OK)
        return error;
    file_opening how = {.mode = MODE_BOTH, .action = action, .attributes = block->attributes};
    error = file_open(dos, &path, &how, file);
    if (error == DOS_TOO_MANY_FILES && make_room(dos))
        error = file_open(dos, &path, &how, file);
    if (error == DOS_ACCESS_DENIED && action == EXISTING_OPEN) {
        how.mode = MODE_READ;
        error = file_open(dos, &path, &how, file);
    }
    if (error != DOS_OK)
        return error;
    (*file)->fcb_owner = dos->state->psp;
    dos_store(dos, field(block, FCB_SLOT), &(*file)->host.slot, 1);
    dos_store32(dos, field(block, FCB_SERIAL), (uint32_t)(*file)->host.serial);
    return DOS_OK;
}

static dos_error serve_fcb_open(dos_services *dos)
{
    const bool creates = high_byte(dos->r.ax) == 0x16;
    const fcb block = fetch_fcb(dos);
    dos_open_file *file = NULL;
    const dos_error error =
        bind_file(dos, &block, creates ? MISSING_CREATE | EXISTING_REPLACE : EXISTING_OPEN, &file);
    if (error == DOS_OK) {
        const host_entry entry = file_describe(dos, file);
        dos_store(dos, block.address, &(uint8_t){(uint8_t)(drive_of(dos, &block) + 1)}, 1);
        dos_store16(dos, field(&block, FCB_BLOCK), 0);
        dos_store16(dos, field(&block, FCB_RECORD_SIZE), DEFAULT_RECORD_SIZE);
        dos_store32(dos, field(&block, FCB_FILE_SIZE), entry.size);
        dos_store16(dos, field(&block, FCB_DATE), (uint16_t)(entry.stamp >> 16));
        dos_store16(dos, field(&block, FCB_TIME), (uint16_t)entry.stamp);
    }
    return answer(dos, error);
}

static dos_error file_of(dos_services *dos, const fcb *block, dos_open_file **file)
{
    *file = bound_file(dos, block);
    return *file != NULL ? DOS_OK : bind_file(dos, block, EXISTING_OPEN, file);
}

static dos_error serve_fcb_close(dos_services *dos)
{
    const fcb block = fetch_fcb(dos);
    dos_open_file *file = NULL;
    const dos_error error = file_of(dos, &block, &file);
    if (error == DOS_OK)
        file_release(dos, file);
    return answer(dos, error);
}

/* ---- Folders ---- */

static dos_error find_first(dos_services *dos, const fcb *block, search_key *key, host_entry *entry)
{
    dos_path path;
    const dos_error error = path_of(dos, block, true, &path);
    return error != DOS_OK ? error : search_first(dos, &path, block->attributes, key, entry);
}

/* The drive and a directory entry, in the same kind of FCB as the search used. */
static void store_found(dos_services *dos, const fcb *block, const host_entry *entry)
{
    uint8_t result[EXTENDED_SIZE + FOUND_END] = {EXTENDED_MARK};
    uint8_t *plain = result + EXTENDED_SIZE;
    plain[-1] = block->attributes;
    plain[0] = (uint8_t)(drive_of(dos, block) + 1);
    name_of_entry_to_mask(entry->name, (char *)plain + 1);
    plain[FOUND_ATTRIBUTES] = entry->attributes;
    store32(plain + FOUND_STAMP, entry->stamp);
    store32(plain + FOUND_FILE_SIZE, entry->size);
    const uint8_t *start = block->is_extended ? result : plain;
    dos_store(dos, dos->state->transfer_area, start, (uint32_t)(result + sizeof result - start));
}

static dos_error serve_fcb_find(dos_services *dos)
{
    const fcb block = fetch_fcb(dos);
    search_key key = {.attributes = block.attributes};
    host_entry entry;
    dos_error error = DOS_OK;
    if (high_byte(dos->r.ax) == 0x11) {
        error = find_first(dos, &block, &key, &entry);
        dos_store(dos, field(&block, FCB_SLOT), &key.slot, 1);
        dos_store(dos, field(&block, FCB_SERIAL), key.serial, sizeof key.serial);
    } else {
        dos_path path;
        if (path_of(dos, &block, true, &path) == DOS_OK)
            name_to_mask(path_last_name(path.text), true, key.mask);
        key.slot = dos_fetch8(dos, field(&block, FCB_SLOT));
        dos_fetch(dos, field(&block, FCB_SERIAL), key.serial, sizeof key.serial);
        error = search_next(dos, &key, &entry);
    }
    if (error == DOS_OK)
        store_found(dos, &block, &entry);
    return answer(dos, error);
}

/* If the FCB's base name has no wildcards, that name decides which file may be changed. */
static dos_error path_of_found(dos_services *dos, const fcb *block, const host_entry *entry,
                               dos_path *path)
{
    char mask[MASK_SIZE];
    if (memchr(block->name + 1, '?', MASK_SIZE) == NULL)
        return path_of(dos, block, false, path);
    name_of_entry_to_mask(entry->name, mask);
    if (memcmp(mask, block->name + 1, MASK_BASE) == 0)
        return path_of_mask(dos, block, 0, mask, false, path);
    return path_of_name(dos, block, entry->name, false, path);
}

static dos_error serve_fcb_delete(dos_services *dos)
{
    const fcb block = fetch_fcb(dos);
    search_key key;
    host_entry entry;
    dos_error outcome = DOS_FILE_NOT_FOUND;
    for (dos_error error = find_first(dos, &block, &key, &entry); error == DOS_OK;
         error = search_next(dos, &key, &entry)) {
        dos_path path;
        if (path_of_found(dos, &block, &entry, &path) == DOS_OK &&
            path_delete(dos, &path) == DOS_OK)
            outcome = DOS_OK;
    }
    return answer(dos, outcome);
}

static dos_error rename_one(dos_services *dos, const fcb *block, const host_entry *entry,
                            const char pattern[MASK_SIZE])
{
    char mask[MASK_SIZE];
    name_of_entry_to_mask(entry->name, mask);
    for (size_t i = 0; i < MASK_SIZE; i++)
        if (pattern[i] != '?')
            mask[i] = pattern[i];
    dos_path from;
    dos_path to;
    dos_error error = path_of_found(dos, block, entry, &from);
    if (error == DOS_OK)
        error = path_of_mask(dos, block, FCB_NEW_NAME - 1, mask, false, &to);
    if (error != DOS_OK || strcmp(from.text, to.text) == 0)
        return error;
    return path_rename(dos, &from, &to);
}

static dos_error serve_fcb_rename(dos_services *dos)
{
    const fcb block = fetch_fcb(dos);
    char pattern[MASK_SIZE];
    dos_fetch(dos, field(&block, FCB_NEW_NAME), pattern, sizeof pattern);
    search_key key;
    host_entry entry;
    dos_error error = find_first(dos, &block, &key, &entry);
    while (error == DOS_OK) {
        if (entry.name[0] != '.')
            error = rename_one(dos, &block, &entry, pattern);
        if (error == DOS_OK && search_next(dos, &key, &entry) != DOS_OK)
            break;
    }
    return answer(dos, error);
}

/* ---- Records ---- */

static uint32_t record_size(dos_services *dos, const fcb *block)
{
    const uint16_t size = dos_fetch16(dos, field(block, FCB_RECORD_SIZE));
    return size == 0 ? DEFAULT_RECORD_SIZE : size;
}

/* The fourth byte counts only for small records. */
static uint32_t random_field_size(dos_services *dos, const fcb *block)
{
    return record_size(dos, block) < 64 ? 4 : 3;
}

static uint32_t random_record(dos_services *dos, const fcb *block)
{
    return dos_fetch_number(dos, field(block, FCB_RANDOM_RECORD), random_field_size(dos, block));
}

static void set_random_record(dos_services *dos, const fcb *block, uint32_t record)
{
    dos_store_number(dos, field(block, FCB_RANDOM_RECORD), record, random_field_size(dos, block));
}

static uint32_t current_record(dos_services *dos, const fcb *block)
{
    return dos_fetch16(dos, field(block, FCB_BLOCK)) * (uint32_t)RECORDS_IN_BLOCK +
           dos_fetch8(dos, field(block, FCB_RECORD));
}

static void set_current_record(dos_services *dos, const fcb *block, uint32_t record)
{
    dos_store16(dos, field(block, FCB_BLOCK), (uint16_t)(record / RECORDS_IN_BLOCK));
    dos_store(dos, field(block, FCB_RECORD), &(uint8_t){record % RECORDS_IN_BLOCK}, 1);
}

static dos_error serve_fcb_size(dos_services *dos)
{
    const fcb block = fetch_fcb(dos);
    search_key key;
    host_entry entry;
    const dos_error error = find_first(dos, &block, &key, &entry);
    const uint32_t size = record_size(dos, &block);
    if (error == DOS_OK)
        set_random_record(dos, &block, (entry.size + size - 1) / size);
    return answer(dos, error);
}

static void serve_fcb_set_record(dos_services *dos)
{
    const fcb block = fetch_fcb(dos);
    set_random_record(dos, &block, current_record(dos, &block));
}

/* These return AL and leave in `*count` the records done. */
static uint8_t read_records(dos_services *dos, dos_open_file *file, uint32_t size, uint32_t *count)
{
    const uint32_t wanted = *count * size;
    const uint32_t got = file_read_bytes(dos, file, dos->buffer, wanted).size;
    *count = (got + size - 1) / size;
    memset(dos->buffer + got, 0, *count * size - got);
    dos_store(dos, dos->state->transfer_area, dos->buffer, *count * size);
    if (got == wanted)
        return 0;
    return got % size != 0 ? TRANSFER_PARTIAL : TRANSFER_END;
}

static uint8_t write_records(dos_services *dos, dos_open_file *file, uint32_t size, uint32_t *count)
{
    const uint32_t wanted = *count * size;
    if (wanted == 0)
        return file_cut_here(dos, file) == DOS_OK ? 0 : TRANSFER_END;
    dos_fetch(dos, dos->state->transfer_area, dos->buffer, wanted);
    const uint32_t put = file_write_bytes(dos, file, dos->buffer, wanted).size;
    *count = put / size;
    return put == wanted ? 0 : TRANSFER_END;
}

static uint8_t transfer(dos_services *dos, const fcb *block, bool writes, uint32_t record,
                        uint32_t *count)
{
    const uint32_t size = record_size(dos, block);
    /* DOS transfers the whole records that fit in the transfer area's segment. */
    const uint32_t fitting = (0x10000U - emu16_offset_of(dos->state->transfer_area)) / size;
    const bool is_trimmed = *count > fitting;
    if (is_trimmed)
        *count = fitting;
    if (is_trimmed && fitting == 0)
        return TRANSFER_WRAPS;
    dos_open_file *file = NULL;
    if ((uint64_t)record * size > HOST_FILE_LIMIT || file_of(dos, block, &file) != DOS_OK) {
        *count = 0;
        return TRANSFER_END;
    }
    file->position = record * size;
    const uint8_t result =
        writes ? write_records(dos, file, size, count) : read_records(dos, file, size, count);
    if (writes) {
        dos_store32(dos, field(block, FCB_FILE_SIZE), file_describe(dos, file).size);
        /* Writing to a borrowed file has opened a copy, which has another serial. */
        dos_store32(dos, field(block, FCB_SERIAL), (uint32_t)file->host.serial);
    }
    return result == 0 && is_trimmed ? TRANSFER_WRAPS : result;
}

static void serve_fcb_transfer(dos_services *dos)
{
    const uint8_t function = high_byte(dos->r.ax);
    const bool is_sequential = function == 0x14 || function == 0x15;
    const bool is_block = function == 0x27 || function == 0x28;
    const bool writes = function == 0x15 || function == 0x22 || function == 0x28;
    const fcb block = fetch_fcb(dos);
    const uint32_t first = is_sequential ? current_record(dos, &block) : random_record(dos, &block);
    uint32_t count = is_block ? dos->r.cx : 1;
    set_al(dos, transfer(dos, &block, writes, first, &count));
    set_current_record(dos, &block, is_sequential || is_block ? first + count : first);
    if (is_block) {
        set_random_record(dos, &block, first + count);
        dos->r.cx = (uint16_t)count;
    }
}

const dos_function fcb_functions[] = {{0x0F, .serve = serve_fcb_open},
                                      {0x10, .serve = serve_fcb_close},
                                      {0x11, .serve = serve_fcb_find},
                                      {0x12, .serve = serve_fcb_find},
                                      {0x13, .serve = serve_fcb_delete},
                                      {0x14, .perform = serve_fcb_transfer},
                                      {0x15, .perform = serve_fcb_transfer},
                                      {0x16, .serve = serve_fcb_open},
                                      {0x17, .serve = serve_fcb_rename},
                                      {0x21, .perform = serve_fcb_transfer},
                                      {0x22, .perform = serve_fcb_transfer},
                                      {0x23, .serve = serve_fcb_size},
                                      {0x24, .perform = serve_fcb_set_record},
                                      {0x27, .perform = serve_fcb_transfer},
                                      {0x28, .perform = serve_fcb_transfer},
                                      {0x29, .perform = serve_parse_name},
                                      {0}};

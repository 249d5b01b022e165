/* Find first and find next. */
#include "os/services/paths.h"

#include <stdio.h>
#include <string.h>

#include "base/bytes.h"

#define ATTRIBUTE_DEVICE 0x40U

/* Offsets in the transfer area, from the end of the search_key. */
enum {
    FOUND_ATTRIBUTES = 0,
    FOUND_STAMP = 1,
    FOUND_FILE_SIZE = 5,
    FOUND_NAME = 9
};

/* DOS has no call that ends a search, so the least recently used one is evicted. */
static uint8_t oldest_slot(const dos_services *dos)
{
    const dos_search *searches = dos->saved->searches;
    unsigned oldest = 0;
    for (unsigned slot = 1; slot < DOS_SEARCHES && searches[oldest].last_use != 0; slot++)
        if (searches[slot].last_use < searches[oldest].last_use)
            oldest = slot;
    return (uint8_t)oldest;
}

bool search_wants(uint8_t attributes, const host_entry *entry)
{
    const unsigned special = ATTRIBUTE_HIDDEN | ATTRIBUTE_SYSTEM | ATTRIBUTE_FOLDER;
    return attributes != ATTRIBUTE_LABEL &&
           (entry->attributes & special & ~(unsigned)attributes) == 0;
}

/* True unless the mask fits the entry only once its name is cut, as *.HTM fits page.html. */
static bool fits_uncut(dos_services *dos, const char *folder, const char *mask,
                       const host_entry *entry)
{
    char path[PATH_SIZE];
    char host_name[SPELLING_SIZE];
    char own[NAME_SIZE];
    if (strchr(entry->name, '~') == NULL || !path_join(path, folder, entry->name))
        return true;
    long_name_of(dos, path, host_name);
    const bool asks_for_alias =
        memchr(mask, '~', MASK_BASE) != NULL && name_matches(entry->name, mask);
    return asks_for_alias || name_of_host_file(host_name, own) || name_fits_uncut(host_name, mask);
}

/*
 * An alias lets the guest delete the file, so a name that fits only once it is cut is shown cut,
 * and cannot. So is a name that this run has made. False if the entry has no name to be shown by.
 */
static bool choose_name(dos_services *dos, const char *folder, const char *mask, host_entry *entry)
{
    const bool fits = fits_uncut(dos, folder, mask, entry);
    if (entry->is_twin || (!spelling_shows_cut_name(dos, folder, entry, fits) && fits))
        return fits;
    memcpy(entry->name, entry->cut, sizeof entry->name);
    return entry->name[0] != '\0';
}

static dos_error advance(dos_services *dos, dos_search *search, const char *mask, host_entry *entry)
{
    while (search->dots_left > 0) {
        const char *name = search->dots_left-- == 2 ? "." : "..";
        if (!name_matches(name, mask))
            continue;
        *entry = dos_look_up(dos, search->folder).entry;
        (void)snprintf(entry->name, sizeof entry->name, "%s", name);
        return DOS_OK;
    }
    const host_request next = {
        .action = HOST_NEXT_ENTRY, .path = search->folder, .other = search->last, .mask = mask};
    host_reply reply;
    do {
        reply = dos_ask(dos, next);
        *entry = reply.entry;
        memcpy(search->last, entry->name, sizeof search->last);
    } while (reply.error == DOS_OK && !choose_name(dos, search->folder, mask, entry));
    return reply.error;
}

dos_error search_next(dos_services *dos, const search_key *key, host_entry *entry)
{
    const uint32_t serial = load32(key->serial);
    if (serial == 0 || dos->saved->searches[key->slot].serial != serial)
        return DOS_NO_MORE_FILES;
    dos_search *search = MACHINE_EDIT(dos->m, &dos->saved->searches[key->slot]);
    search->last_use = ++dos->state->search_uses;
    while (advance(dos, search, key->mask, entry) == DOS_OK)
        if (search_wants(key->attributes, entry))
            return DOS_OK;
    *search = (dos_search){0};
    return DOS_NO_MORE_FILES;
}

/* A long name is found under its cut name if that was asked for, or if this run created it. */
static void name_as_asked(dos_services *dos, const dos_path *path, host_entry *entry)
{
    char folder[PATH_SIZE];
    path_folder_of(path->text, folder);
    if (path->claim == CLAIM_BORROWS)
        spelling_note_search(dos, path->text);
    if (name_cut(path->spelling, entry->cut) &&
        (path->claim != CLAIM_OWNS || spelling_shows_cut_name(dos, folder, entry, true)))
        memcpy(entry->name, entry->cut, sizeof entry->name);
}

dos_error search_first(dos_services *dos, const dos_path *path, uint8_t attributes, search_key *key,
                       host_entry *entry)
{
    spelling_note_search(dos, "");
    *key = (search_key){.drive = (uint8_t)(drive_of_letter(path->text[0]) + 1),
                        .attributes = attributes};
    if (!name_to_mask(path_last_name(path->text), true, key->mask))
        return DOS_NO_MORE_FILES;
    if (!path->has_wildcards) {
        const dos_error error = path_look_up(dos, path, entry);
        if (error == DOS_PATH_NOT_FOUND)
            return error;
        if (error != DOS_OK || !search_wants(key->attributes, entry))
            return DOS_NO_MORE_FILES;
        if (path->kind == FILE_ON_DISK)
            name_as_asked(dos, path, entry);
        entry->attributes |= path->kind == FILE_ON_DISK ? 0 : ATTRIBUTE_DEVICE;
        return DOS_OK;
    }

    dos_path folder = {.kind = FILE_ON_DISK, .claim = CLAIM_OWNS};
    path_folder_of(path->text, folder.text);
    if (!path_is_folder(dos, &folder))
        return DOS_PATH_NOT_FOUND;
    key->slot = oldest_slot(dos);
    dos_search *search = MACHINE_EDIT(dos->m, &dos->saved->searches[key->slot]);
    *search = (dos_search){.serial = ++dos->state->search_uses,
                           .dots_left = path_is_root(folder.text) ? 0 : 2};
    memcpy(search->folder, folder.text, sizeof search->folder);
    store32(key->serial, search->serial);
    return search_next(dos, key, entry);
}

static void store_result(dos_services *dos, const host_entry *entry)
{
    uint8_t result[FOUND_NAME + NAME_SIZE] = {[FOUND_ATTRIBUTES] = entry->attributes};
    store32(result + FOUND_STAMP, entry->stamp);
    store32(result + FOUND_FILE_SIZE, entry->size);
    memcpy(result + FOUND_NAME, entry->name, strlen(entry->name) + 1);
    dos_store(dos, emu16_far_add(dos->state->transfer_area, sizeof(search_key)), result,
              sizeof result);
    dos->r.ax = 0;
}

static dos_error serve_find_first(dos_services *dos)
{
    char text[DOS_TEXT_SIZE];
    dos_path path;
    dos_fetch_text(dos, ds_dx(dos), text);
    dos_error error = path_parse(dos, text, true, &path);
    if (error != DOS_OK)
        return error;
    search_key key;
    host_entry entry;
    error = search_first(dos, &path, low_byte(dos->r.cx), &key, &entry);
    dos_store(dos, dos->state->transfer_area, &key, sizeof key);
    if (error == DOS_OK)
        store_result(dos, &entry);
    return error;
}

static dos_error serve_find_next(dos_services *dos)
{
    search_key key;
    host_entry entry;
    dos_fetch(dos, dos->state->transfer_area, &key, sizeof key);
    const dos_error error = search_next(dos, &key, &entry);
    if (error == DOS_OK)
        store_result(dos, &entry);
    return error;
}

const dos_function search_functions[] = {
    {0x4E, serve_find_first, .reports = true}, {0x4F, serve_find_next, .reports = true}, {0}};

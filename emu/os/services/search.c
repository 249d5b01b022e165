/* Find first and find next. */
#include "os/services/paths.h"

#include <stdio.h>
#include <string.h>

#include "base/bytes.h"

#define ATTRIBUTE_DEVICE 0x40U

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

static bool is_wanted(const search_key *key, const host_entry *entry)
{
    const unsigned special = ATTRIBUTE_HIDDEN | ATTRIBUTE_SYSTEM | ATTRIBUTE_FOLDER;
    return key->attributes != ATTRIBUTE_LABEL &&
           (entry->attributes & special & ~(unsigned)key->attributes) == 0;
}

/*
 * An alias lets the guest delete the file. So a mask that fits only because the name was cut, as
 * REPORT20.* fits report2024.txt, gets the cut name. So does a file that this run has named.
 */
static bool shows_cut_name(dos_services *dos, const char *folder, const char *mask,
                           const host_entry *entry)
{
    if (entry->is_twin)
        return false;
    return (mask[MASK_BASE - 1] != '?' && !name_matches(entry->name, mask)) ||
           spelling_owns_cut_name(dos, folder, entry);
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
    const host_reply reply = dos_ask(dos, (host_request){.action = HOST_NEXT_ENTRY,
                                                         .path = search->folder,
                                                         .other = search->last,
                                                         .mask = mask});
    *entry = reply.entry;
    memcpy(search->last, entry->name, sizeof search->last);
    if (reply.error == DOS_OK && shows_cut_name(dos, search->folder, mask, entry))
        memcpy(entry->name, entry->cut, sizeof entry->name);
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
        if (is_wanted(key, entry))
            return DOS_OK;
    *search = (dos_search){0};
    return DOS_NO_MORE_FILES;
}

/* A long name is found under its cut name if that was asked for, or if this run created it. */
static void name_as_asked(dos_services *dos, const dos_path *path, host_entry *entry)
{
    char folder[PATH_SIZE];
    memcpy(folder, path->text, sizeof folder);
    path_remove_last(folder);
    if (name_cut(path->spelling, entry->cut) &&
        (path->claim != CLAIM_OWNS || spelling_owns_cut_name(dos, folder, entry)))
        memcpy(entry->name, entry->cut, sizeof entry->name);
}

dos_error search_first(dos_services *dos, const dos_path *path, uint8_t attributes, search_key *key,
                       host_entry *entry)
{
    *key = (search_key){.drive = DRIVE_C + 1, .attributes = attributes};
    if (!name_to_mask(path_last_name(path->text), true, key->mask))
        return DOS_NO_MORE_FILES;
    if (!path->has_wildcards) {
        const dos_error error = path_look_up(dos, path, entry);
        if (error == DOS_PATH_NOT_FOUND)
            return error;
        if (error != DOS_OK || !is_wanted(key, entry))
            return DOS_NO_MORE_FILES;
        if (path->kind == FILE_ON_DISK)
            name_as_asked(dos, path, entry);
        entry->attributes |= path->kind == FILE_ON_DISK ? 0 : ATTRIBUTE_DEVICE;
        return DOS_OK;
    }

    dos_path folder = {.kind = FILE_ON_DISK, .claim = CLAIM_OWNS};
    memcpy(folder.text, path->text, sizeof folder.text);
    path_remove_last(folder.text);
    if (path_look_up(dos, &folder, entry) != DOS_OK || (entry->attributes & ATTRIBUTE_FOLDER) == 0)
        return DOS_PATH_NOT_FOUND;
    key->slot = oldest_slot(dos);
    dos_search *search = MACHINE_EDIT(dos->m, &dos->saved->searches[key->slot]);
    *search = (dos_search){.serial = ++dos->state->search_uses,
                           .dots_left = folder.text[0] == '\0' ? 0 : 2};
    memcpy(search->folder, folder.text, sizeof search->folder);
    store32(key->serial, search->serial);
    return search_next(dos, key, entry);
}

static void store_result(dos_services *dos, const host_entry *entry)
{
    uint8_t result[9 + NAME_SIZE] = {entry->attributes};
    store32(result + 1, entry->stamp);
    store32(result + 5, entry->size);
    memcpy(result + 9, entry->name, strlen(entry->name) + 1);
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

/*
 * Which host file a name means, given that the host has long names and names that differ in case.
 *
 * A name owns the host file that it spells. If there is none, it borrows the file that DOS would
 * take for the same one. A borrowed file may be read, but nothing may change it.
 */
#include "os/services/paths.h"

#include <stdio.h>
#include <string.h>

static dos_spellings *change(dos_services *dos)
{
    return MACHINE_EDIT(dos->m, &dos->saved->spellings);
}

static bool exists(dos_services *dos, const char *folder, const char *name)
{
    char path[PATH_SIZE];
    return path_join(path, folder, name) && dos_look_up(dos, path).error == DOS_OK;
}

/* ---- Long names that this run has created ---- */

void spelling_note_created(dos_services *dos, const dos_path *path)
{
    char name[NAME_SIZE];
    if (name_of_host_file(path->spelling, name))
        return;
    dos_spellings *all = change(dos);
    dos_created_name *created = &all->created[all->created_count++ % DOS_CREATED_NAMES];
    path_folder_of(path->text, created->folder);
    memcpy(created->alias, name, sizeof name);
    name_cut(path->spelling, created->cut);
    created->was_listed = false;
}

/* The newest file that this run created and whose name cuts to `cut`, or NULL. */
static const dos_created_name *created_as(dos_services *dos, const char *folder, const char *cut)
{
    const dos_spellings *all = &dos->saved->spellings;
    for (uint32_t age = 1; age <= all->created_count && age <= DOS_CREATED_NAMES; age++) {
        const dos_created_name *created =
            &all->created[(all->created_count - age) % DOS_CREATED_NAMES];
        if (strcmp(created->cut, cut) == 0 && strcmp(created->folder, folder) == 0 &&
            exists(dos, folder, created->alias))
            return created;
    }
    return NULL;
}

bool spelling_shows_cut_name(dos_services *dos, const char *folder, const host_entry *entry,
                             bool is_listed)
{
    const dos_created_name *created =
        entry->cut[0] == '\0' ? NULL : created_as(dos, folder, entry->cut);
    if (created == NULL || strcmp(created->alias, entry->name) != 0 ||
        exists(dos, folder, entry->cut))
        return false;
    *(bool *)MACHINE_EDIT(dos->m, &created->was_listed) = is_listed;
    return true;
}

/* ---- Deleting ---- */

void spelling_note_search(dos_services *dos, const char *borrowed)
{
    if (borrowed[0] == '\0' && dos->saved->spellings.found_instead[0] == '\0')
        return;
    path_copy(change(dos)->found_instead, borrowed);
    change(dos)->finder = dos->state->psp;
}

bool spelling_may_delete(dos_services *dos, const dos_path *path)
{
    const dos_spellings *all = &dos->saved->spellings;
    if (path->claim != CLAIM_SHARES)
        return all->finder != dos->state->psp || strcmp(all->found_instead, path->text) != 0;
    char folder[PATH_SIZE];
    char cut[NAME_SIZE];
    path_folder_of(path->text, folder);
    name_cut(path->spelling, cut);
    const dos_created_name *created = created_as(dos, folder, cut);
    return created != NULL && created->was_listed;
}

/* ---- Names that differ only in case ---- */

/*
 * A program often deletes a file and creates it again. If the file was a twin, its name would by
 * then mean the other twin, so it goes on meaning the first for as long as the other exists.
 */
static bool means_twin(dos_services *dos, const char *folder, const char *spelling,
                       const char *shared_name, host_match match, char alias[NAME_SIZE])
{
    const uint32_t count = dos->saved->spellings.twin_count;
    char path[PATH_SIZE];
    if (match == MATCH_EXACT || (count == 0 && match != MATCH_TWIN))
        return false;
    name_twin_alias(spelling, alias);
    if (!path_join(path, folder, alias))
        return false;
    for (uint32_t i = 0; i < count && i < DOS_TWINS; i++) {
        if (strcmp(dos->saved->spellings.twins[i], path) != 0)
            continue;
        if (match == MATCH_TWIN || exists(dos, folder, shared_name))
            return true;
        change(dos)->twins[i][0] = '\0';
    }
    if (match == MATCH_TWIN)
        path_copy(change(dos)->twins[change(dos)->twin_count++ % DOS_TWINS], path);
    return match == MATCH_TWIN;
}

/* ---- Paths ---- */

/* `name` starts as a new file's 8.3 name. It is replaced if the spelling means another file. */
static name_claim choose(dos_services *dos, const char *folder, const char *spelling, bool is_short,
                         char name[NAME_SIZE])
{
    const host_reply reply =
        dos_ask(dos, (host_request){.action = HOST_IDENTIFY, .path = folder, .spelling = spelling});
    const host_match match = (host_match)reply.value;
    if (match == MATCH_CLASH)
        return CLAIM_NONE;
    char alias[NAME_SIZE];
    if (means_twin(dos, folder, spelling, name, match, alias)) {
        memcpy(name, alias, NAME_SIZE);
        return CLAIM_OWNS;
    }
    if (match == MATCH_UNCERTAIN_TWIN) {
        memcpy(name, reply.entry.name, NAME_SIZE);
        return CLAIM_READS;
    }

    if (dos->uses_long_names)
        return CLAIM_OWNS;

    char cut[NAME_SIZE];
    const char *other = NULL;
    const dos_created_name *created = is_short ? created_as(dos, folder, name) : NULL;
    if (!is_short)
        other = name_cut(spelling, cut) ? cut : NULL;
    else if (created != NULL)
        other = created->alias;
    else if (match == MATCH_CUT)
        other = reply.entry.name;
    if (other == NULL || exists(dos, folder, name) || !exists(dos, folder, other))
        return CLAIM_OWNS;
    memcpy(name, other, NAME_SIZE);
    return created != NULL ? CLAIM_SHARES : CLAIM_BORROWS;
}

/* Windows drops the dots and blanks that end a long name. */
static void take_long_name(const char *name, char spelling[SPELLING_SIZE])
{
    size_t length = strlen(name);
    while (strchr(". ", name[length - 1]) != NULL)
        length--;
    (void)snprintf(spelling, SPELLING_SIZE, "%.*s", (int)length, name);
}

bool spelling_append(dos_services *dos, const char *name, dos_path *path)
{
    if (strlen(name) >= sizeof path->spelling)
        return false;
    char chosen[NAME_SIZE];
    const bool is_legal = dos->uses_long_names ? name_is_legal_long(name) : name_cut(name, chosen);
    if (is_legal && dos->uses_long_names)
        take_long_name(name, path->spelling);
    else if (is_legal)
        name_without_padding(name, path->spelling);
    else
        memcpy(path->spelling, name, strlen(name) + 1);
    const bool is_short = name_of_host_file(path->spelling, chosen);
    const bool is_in_borrowed_folder = path->claim < CLAIM_SHARES;
    const name_claim claim = choose(dos, path->text, path->spelling, is_short, chosen);
    if (claim == CLAIM_NONE || (!is_legal && !exists(dos, path->text, chosen)))
        return false;
    path->claim = claim;
    if (is_in_borrowed_folder)
        path->claim = exists(dos, path->text, chosen) ? CLAIM_READS : CLAIM_OWNS;
    return path_append(path->text, chosen);
}

dos_error spelling_own_path(const dos_path *path, dos_path *own)
{
    *own = *path;
    if (path->claim == CLAIM_OWNS)
        return DOS_OK;
    char name[NAME_SIZE];
    name_of_host_file(own->spelling, name);
    path_remove_last(own->text);
    const bool has_room = own->claim != CLAIM_READS && path_append(own->text, name);
    own->claim = CLAIM_OWNS;
    return has_room ? DOS_OK : DOS_ACCESS_DENIED;
}

/* ---- Names parsed into FCBs ---- */

void spelling_note_parsed(dos_services *dos, uint16_t fcb_offset, const char mask[MASK_SIZE],
                          const char *text, size_t length)
{
    if (length == 0 || mask[0] == ' ')
        return;
    dos_spellings *all = change(dos);
    dos_parsed_name *parsed = &all->parsed[all->parsed_count++ % DOS_PARSED_NAMES];
    parsed->fcb_offset = fcb_offset;
    memcpy(parsed->mask, mask, MASK_SIZE);
    (void)snprintf(parsed->text, sizeof parsed->text, "%.*s", (int)length, text);
}

/*
 * The newest parse of this base name into this FCB. Programs also copy FCBs, so any other parse of
 * it will do, as long as they all agree.
 */
static const dos_parsed_name *parse_of(const dos_spellings *all, uint16_t fcb_offset,
                                       const char mask[MASK_SIZE])
{
    const dos_parsed_name *found = NULL;
    bool all_agree = true;
    for (uint32_t age = 1; age <= all->parsed_count && age <= DOS_PARSED_NAMES; age++) {
        const dos_parsed_name *parsed = &all->parsed[(all->parsed_count - age) % DOS_PARSED_NAMES];
        if (memcmp(parsed->mask, mask, MASK_BASE) != 0)
            continue;
        if (parsed->fcb_offset == fcb_offset)
            return parsed;
        if (found == NULL)
            found = parsed;
        const size_t base = strcspn(found->text, ".");
        all_agree = all_agree && strcspn(parsed->text, ".") == base &&
                    strncasecmp(found->text, parsed->text, base) == 0;
    }
    return all_agree ? found : NULL;
}

void spelling_of_mask(dos_services *dos, uint16_t fcb_offset, const char mask[MASK_SIZE],
                      char name[SPELLING_SIZE])
{
    char cut[NAME_SIZE];
    name_from_mask(mask, cut);
    memcpy(name, cut, sizeof cut);
    const dos_parsed_name *parsed = parse_of(&dos->saved->spellings, fcb_offset, mask);
    if (parsed == NULL || memchr(mask, '?', MASK_BASE) != NULL || parsed->text[0] == '.')
        return;
    /* The program may have put in an extension of its own since. */
    const size_t base = strcspn(parsed->text, ".");
    const bool keeps_extension =
        parsed->text[base] == '.' && memcmp(parsed->mask, mask, MASK_SIZE) == 0;
    (void)snprintf(name, SPELLING_SIZE, "%.*s%s", (int)base, parsed->text,
                   keeps_extension ? parsed->text + base : cut + strcspn(cut, "."));
}

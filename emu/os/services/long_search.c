/* Searching a folder by the names that the host has. */
#include "os/services/paths.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

void long_name_of(dos_services *dos, const char *path, char name[SPELLING_SIZE])
{
    name[0] = '\0';
    dos_ask(dos, (host_request){.action = HOST_LONG_NAME, .path = path, .buffer = name});
}

/* True if a mask can hold all that the pattern says. */
static bool is_short_pattern(const char *pattern)
{
    char mask[MASK_SIZE];
    const size_t base = strcspn(pattern, ".");
    const char *extension = pattern + base + (pattern[base] == '.');
    const char *star = memchr(pattern, '*', base);
    const size_t named = star != NULL ? (size_t)(star - pattern) + 1 : base;
    return name_to_mask(pattern, true, mask) && named == base && base <= MASK_BASE &&
           strlen(extension) <= MASK_SIZE - MASK_BASE;
}

dos_error long_search_begin(dos_services *dos, const char *text, uint8_t attributes,
                            long_search *search)
{
    const char *name = path_given_name(text);
    *search = (long_search){
        .attributes = attributes, .is_single = !name_has_wildcards(name), .is_over = true};
    char folder[DOS_TEXT_SIZE];
    if (snprintf(folder, sizeof folder, "%.*s.", (int)(name - text), text) >= (int)sizeof folder ||
        strlen(name) >= sizeof search->pattern)
        return DOS_PATH_NOT_FOUND;
    dos_path path;
    host_entry entry;
    dos_error error = path_parse(dos, search->is_single ? text : folder, false, &path);
    if (error == DOS_OK)
        error = path.kind == FILE_ON_DISK ? path_look_up(dos, &path, &entry) : DOS_FILE_NOT_FOUND;
    if (!search->is_single && (error != DOS_OK || (entry.attributes & ATTRIBUTE_FOLDER) == 0))
        return DOS_PATH_NOT_FOUND;
    if (error != DOS_OK)
        return error;
    memcpy(search->path, path.text, sizeof path.text);
    search->claim = (uint8_t)path.claim;
    search->dots_left = path_is_root(path.text) ? 0 : 2;
    search->is_over = false;
    memset(search->mask, '?', MASK_SIZE);
    if (search->is_single || dos->uses_long_names || !is_short_pattern(name))
        memcpy(search->pattern, name, strlen(name) + 1);
    else
        name_to_mask(name, true, search->mask);
    return DOS_OK;
}

static bool fits_pattern(const char *name, const char *pattern)
{
    char escaped[2 * SPELLING_SIZE];
    char *end = escaped;
    for (; *pattern != '\0'; *end++ = *pattern++)
        if (*pattern == '[')
            *end++ = '\\';
    *end = '\0';
    /* A name with no extension ends in a dot, so that "*.*" and "*." fit it. */
    char dotted[SPELLING_SIZE + 1];
    (void)snprintf(dotted, sizeof dotted, "%s%s", name, strchr(name, '.') == NULL ? "." : "");
    return fnmatch(escaped, name, FNM_CASEFOLD) == 0 || fnmatch(escaped, dotted, FNM_CASEFOLD) == 0;
}

static bool fits(const long_search *search, const found_file *found)
{
    const char *name = found->path.spelling;
    if (!search_wants(search->attributes, &found->entry) ||
        (search->required_attributes & ~found->entry.attributes) != 0)
        return false;
    if (search->is_single)
        return true;
    if (search->pattern[0] != '\0')
        return fits_pattern(name, search->pattern);
    return found->entry.name[0] == '.' ? name_matches(name, search->mask)
                                       : name_fits_uncut(name, search->mask);
}

static bool advance(dos_services *dos, long_search *search, found_file *found)
{
    dos_path *path = &found->path;
    *path = (dos_path){.kind = FILE_ON_DISK, .claim = search->claim};
    memcpy(path->text, search->path, sizeof path->text);
    const bool is_dots = !search->is_single && search->dots_left > 0;
    const host_request next = {.action = HOST_NEXT_ENTRY,
                               .path = search->path,
                               .other = search->last,
                               .mask = search->mask};
    const host_reply reply =
        search->is_single || is_dots ? dos_look_up(dos, path->text) : dos_ask(dos, next);
    found->entry = reply.entry;
    search->is_over = search->is_single || reply.error != DOS_OK;
    if (reply.error != DOS_OK)
        return false;
    if (is_dots) {
        memset(path->spelling, '.', 3U - search->dots_left--);
        memcpy(found->entry.name, path->spelling, sizeof found->entry.name);
        return true;
    }
    if (!search->is_single) {
        memcpy(search->last, reply.entry.name, sizeof search->last);
        path->claim = search->claim < CLAIM_SHARES ? CLAIM_READS : CLAIM_OWNS;
        if (!path_append(path->text, reply.entry.name))
            return false;
    }
    /* A name that only borrows its file stays as it was given. */
    if (search->is_single && search->claim != CLAIM_OWNS)
        memcpy(path->spelling, search->pattern, sizeof path->spelling);
    else
        long_name_of(dos, path->text, path->spelling);
    return true;
}

bool long_search_next(dos_services *dos, long_search *search, found_file *found)
{
    while (!search->is_over)
        if (advance(dos, search, found) && fits(search, found))
            return true;
    return false;
}

/* The commands that list and delete files, and those for folders. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "os/host/stamp.h"
#include "os/shell/internal.h"

/* ---- Folders ---- */

/* The name is the whole of the text, blanks and all. */
static void take_folder_name(char *rest, char name[DOS_TEXT_SIZE])
{
    word_take(&rest, "", name);
    for (size_t length = strlen(name); length > 0 && strchr(BLANKS, name[length - 1]) != NULL;)
        name[--length] = '\0';
}

/* Complains of failure. */
static bool act_on_folder(shell *sh, const char *name,
                          dos_error (*act)(dos_services *, const dos_path *))
{
    dos_path path;
    dos_error error = path_parse(sh->dos, name, false, &path);
    if (error == DOS_OK)
        error = act(sh->dos, &path);
    if (error != DOS_OK)
        shell_complain_of(sh, error, name);
    return error == DOS_OK;
}

static void run_change_folder(shell *sh, char *rest)
{
    dos_services *dos = sh->dos;
    const bool selects_drive = word_accept(&rest, "/D");
    char name[DOS_TEXT_SIZE];
    take_folder_name(rest, name);
    const bool has_drive = name[0] != '\0' && name[1] == ':';
    const unsigned drive = has_drive ? drive_of_letter(name[0]) : dos->state->drive;
    if (is_drive(dos, drive) && name[has_drive ? 2 : 0] == '\0') {
        char shown[DOS_PATH_SIZE];
        path_show_current(dos, drive, shown);
        shell_print(sh, "%s\r\n", shown);
    } else if (act_on_folder(sh, name, path_change_folder) && selects_drive) {
        dos->state->drive = (uint8_t)drive;
    }
}

/* Makefiles rely on this and on DEL not to fail where nothing is left to do. */
static void run_make_folder(shell *sh, char *rest)
{
    char name[DOS_TEXT_SIZE];
    take_folder_name(rest, name);
    if (!act_on_folder(sh, name, path_make_folder) && name[0] != '\0' &&
        operands_is_folder(sh, name))
        sh->level->has_failed = false;
}

static void run_remove_folder(shell *sh, char *rest)
{
    char name[DOS_TEXT_SIZE];
    take_folder_name(rest, name);
    if (name[0] == '/')
        shell_complain(sh, "Invalid switch", name);
    else
        act_on_folder(sh, name, path_remove_folder);
}

/* ---- DEL ---- */

static bool is_everything(const shell *sh, const char *pattern)
{
    char mask[MASK_SIZE];
    const char *name = path_given_name(pattern);
    return (name_to_mask(name, true, mask) && memcmp(mask, MASK_ALL, MASK_SIZE) == 0 &&
            name[strspn(name, "*?.")] == '\0') ||
           (name[strspn(name, "*")] == '\0' && (sh->dos->uses_long_names || strlen(name) > 1));
}

static bool is_confirmed(shell *sh)
{
    char answer[SHELL_LINE_SIZE];
    shell_print(sh, "All files in directory will be deleted!\r\nAre you sure (Y/N)?");
    return shell_read_line(sh, answer) && name_upper(answer[strspn(answer, BLANKS)]) == 'Y';
}

/* False if a file stays that should have gone. */
static bool delete_fitting(shell *sh, const char *given, uint32_t switches)
{
    char pattern[DOS_TEXT_SIZE];
    operands_pattern(sh, given, pattern);
    if (is_everything(sh, pattern) && (switches & (SWITCH('Q') | SWITCH('Y'))) == 0 &&
        !is_confirmed(sh)) {
        shell_complain(sh, "Not confirmed, so nothing is deleted", pattern);
        return false;
    }
    found_files found = {0};
    const dos_error missing = operands_match(sh, pattern, 0, &found);
    if (missing != DOS_OK)
        shell_complain_of(sh, missing, pattern);
    bool is_done = true;
    for (size_t i = 0; i < found.count; i++) {
        const dos_path *path = &found.items[i].path;
        if ((switches & SWITCH('F')) != 0)
            (void)path_set_attributes(sh->dos, path, 0);
        const dos_error error = path_delete(sh->dos, path);
        if (error != DOS_OK)
            shell_complain_of(sh, error, path->spelling);
        is_done &= error == DOS_OK || error == DOS_FILE_NOT_FOUND;
    }
    free(found.items);
    return is_done;
}

static void run_delete(shell *sh, char *rest)
{
    operand_list operands;
    if (!operands_read(sh, rest, "FQY", 1, OPERAND_LIMIT, &operands))
        return;
    bool is_done = true;
    for (size_t i = 0; i < operands.count; i++)
        is_done &= delete_fitting(sh, operands.words[i], operands.switches);
    sh->level->has_failed = !is_done;
}

/* ---- DIR ---- */

static void list_entry(shell *sh, const found_file *found, bool is_bare)
{
    const host_entry *entry = &found->entry;
    char name[NAME_SIZE];
    const bool is_short = entry->name[0] == '.' || name_of_host_file(found->path.spelling, name);
    if (is_bare) {
        if (entry->name[0] != '.')
            shell_print(sh, "%s\r\n",
                        is_short && !sh->dos->uses_long_names ? entry->name : found->path.spelling);
        return;
    }
    char mask[MASK_SIZE];
    char size[16] = "<DIR>     ";
    const struct tm time = stamp_to_calendar(entry->stamp);
    name_of_entry_to_mask(entry->name, mask);
    if ((entry->attributes & ATTRIBUTE_FOLDER) == 0)
        (void)snprintf(size, sizeof size, "%10u", entry->size);
    shell_print(sh, "%.8s %.3s %s %02d-%02d-%02d  %2d:%02d%c%s%s\r\n", mask, mask + MASK_BASE, size,
                time.tm_mon + 1, time.tm_mday, time.tm_year % 100, (time.tm_hour + 11) % 12 + 1,
                time.tm_min, time.tm_hour < 12 ? 'a' : 'p', is_short ? "" : " ",
                is_short ? "" : found->path.spelling);
}

static void run_list(shell *sh, char *rest)
{
    operand_list operands;
    if (!operands_read(sh, rest, "ABOPW", 0, 1, &operands))
        return;
    const char *given = operands.count > 0 ? operands.words[0] : "";
    char pattern[DOS_TEXT_SIZE + 2];
    if (operands_is_folder(sh, given))
        operands_join(pattern, given, "*.*");
    else
        (void)snprintf(pattern, sizeof pattern, "%s%s", given,
                       strchr(path_given_name(given), '.') == NULL ? ".*" : "");
    const bool is_bare = (operands.switches & SWITCH('B')) != 0;
    const uint8_t hidden = (operands.switches & SWITCH('A')) != 0 ? ATTRIBUTE_HIDDEN : 0;
    found_files found = {0};
    const dos_error error = operands_match(sh, pattern, ATTRIBUTE_FOLDER | hidden, &found);
    uint64_t bytes = 0;
    for (size_t i = 0; i < found.count; i++) {
        list_entry(sh, &found.items[i], is_bare);
        bytes += found.items[i].entry.size;
    }
    if (error != DOS_OK)
        shell_complain_of(sh, error, pattern);
    else if (!is_bare)
        shell_print(sh, "%9zu file(s) %10llu bytes\r\n", found.count, (unsigned long long)bytes);
    free(found.items);
}

const shell_command file_commands[] = {{"CD", run_change_folder}, {"CHDIR", run_change_folder},
                                       {"MD", run_make_folder},   {"MKDIR", run_make_folder},
                                       {"RD", run_remove_folder}, {"RMDIR", run_remove_folder},
                                       {"DEL", run_delete},       {"ERASE", run_delete},
                                       {"DIR", run_list},         {"COPY", copy_command},
                                       {"REN", rename_command},   {"RENAME", rename_command},
                                       {"TYPE", type_command},    {0}};

/* Lists of files. DOS finds them, so they are named as the program would see them. */
#include <ctype.h>
#include <stdio.h>

#include "os/host/names.h"
#include "os/services/services.h"
#include "os/win16/user/user.h"

enum {
    DDL_DIRECTORY = 0x10,
    DDL_ATTRIBUTES = 0x37,
    DDL_DRIVES = 0x4000,
    DDL_EXCLUSIVE = 0x8000
};
enum {
    FOUND_ATTRIBUTES = 21,
    FOUND_NAME = 30,
    FOUND_SIZE = 43
};
enum {
    DOS_SET_DRIVE = 0x0E00,
    DOS_SET_TRANSFER = 0x1A00,
    DOS_GET_TRANSFER = 0x2F00,
    DOS_SET_FOLDER = 0x3B00,
    DOS_FIND_FIRST = 0x4E00,
    DOS_FIND_NEXT = 0x4F00
};

static bool ask_dos(user *u, emu16_registers *r, uint16_t function, emu16_far pointer)
{
    r->ax = function;
    r->ds = emu16_segment_of(pointer);
    r->dx = emu16_offset_of(pointer);
    return u->call->status == EMU16_OK &&
           call_ok(u->call, dos_call(u->k->dos, r, u->call->caller)) &&
           !(r->flags & CPU_FLAG_CARRY);
}

static void keep_name(user *u, blob *names, const char *name, bool is_folder)
{
    char line[20];
    const int length = snprintf(line, sizeof line, is_folder ? "[%.12s]" : "%.12s", name);
    for (int i = 0; i < length; i++)
        line[i] = (char)tolower((uint8_t)line[i]);
    blob_splice(u, names, names->size, 0, line, (size_t)length + 1);
}

static void find_names(user *u, job *j)
{
    char found[FOUND_SIZE] = "";
    const emu16_far area = scratch_push(u, found, sizeof found);
    emu16_registers r = {0};
    ask_dos(u, &r, DOS_GET_TRANSFER, 0);
    const emu16_far old_area = emu16_make_far(r.es, r.bx);
    ask_dos(u, &r, DOS_SET_TRANSFER, area);
    r.cx = j->wparam & DDL_ATTRIBUTES;
    for (uint16_t function = DOS_FIND_FIRST;
         j->held.size < INT16_MAX && ask_dos(u, &r, function, j->lparam);
         function = DOS_FIND_NEXT) {
        user_read(u, area, found, sizeof found);
        const bool is_wanted =
            !(j->wparam & DDL_EXCLUSIVE) || (found[FOUND_ATTRIBUTES] & j->wparam);
        if (is_wanted && strcmp(found + FOUND_NAME, ".") != 0)
            keep_name(u, &j->held, found + FOUND_NAME, found[FOUND_ATTRIBUTES] & DDL_DIRECTORY);
    }
    ask_dos(u, &r, DOS_SET_TRANSFER, old_area);
    for (unsigned drive = 0; (j->wparam & DDL_DRIVES) && drive < DRIVE_COUNT; drive++)
        if (dos_drives(u->k->dos) >> drive & 1U)
            keep_name(u, &j->held, (char[]){'-', (char)('a' + drive), '-', '\0'}, true);
}

ROUTINE(list_add_files)
{
    if (j->step == 0)
        find_names(u, j);
    if (j->local[0] == j->held.size)
        return BLOB_COUNT(w->control.list.items, list_item) - 1;
    const char *name = blob_text(u, j->held) + j->local[0];
    j->local[0] += (uint16_t)(strlen(name) + 1);
    user_write(u, scratch_of(u, j), name, strlen(name) + 1);
    queue_job(u, list_procedure, w->handle, LB_ADDSTRING, 0, scratch_of(u, j));
    return resume_at(u, 1);
}

static void fill(user *u, const window *list, uint16_t attributes, emu16_far pattern)
{
    queue_job(u, list_procedure, list->handle, LB_RESETCONTENT, 0, 0);
    if (!(attributes & DDL_EXCLUSIVE) || (attributes & DDL_ATTRIBUTES & ~DDL_DIRECTORY))
        queue_job(u, list_add_files, list->handle, 0,
                  attributes & (uint16_t) ~(DDL_DIRECTORY | DDL_DRIVES), pattern);
    if (attributes & (DDL_DIRECTORY | DDL_DRIVES))
        queue_job(u, list_add_files, list->handle, 0,
                  (attributes & (DDL_DIRECTORY | DDL_DRIVES)) | DDL_EXCLUSIVE,
                  scratch_string(u, "*.*"));
}

/* Goes to the folder that the path names, and leaves only the pattern in the path. */
static ROUTINE(list_directory)
{
    char path[DOS_PATH_SIZE];
    (void)snprintf(path, sizeof path, "%s", user_text(u, ARGUMENT(1)));
    size_t split = strlen(path);
    const bool has_pattern = strpbrk(path, "*?") != NULL;
    while (has_pattern && split != 0 && strchr("\\/:", path[split - 1]) == NULL)
        split--;
    const emu16_far pattern = scratch_string(u, has_pattern ? path + split : "*.*");
    path[split - (split > 1 && path[split - 1] == '\\' && path[split - 2] != ':')] = '\0';
    if (split != 0 && path[split - 1] != ':' &&
        !ask_dos(u, &(emu16_registers){0}, DOS_SET_FOLDER, scratch_string(u, path)))
        return false;
    if (split > 1 && path[1] == ':') {
        const unsigned drive = drive_of_letter(path[0]);
        if (drive >= DRIVE_COUNT || !(dos_drives(u->k->dos) >> drive & 1U))
            return false;
        ask_dos(u, &(emu16_registers){0}, DOS_SET_DRIVE, drive);
    }
    if (split != 0 && has_pattern)
        user_give_text(u, ARGUMENT(1), DOS_PATH_SIZE, user_text(u, pattern));
    const window *list = WORD_ARGUMENT(2) != 0 ? window_child(u, w, WORD_ARGUMENT(2)) : NULL;
    const window *label = WORD_ARGUMENT(3) != 0 ? window_child(u, w, WORD_ARGUMENT(3)) : NULL;
    if (list != NULL)
        fill(u, list, WORD_ARGUMENT(4), pattern);
    dos_name folder;
    if (label != NULL && call_ok(u->call, dos_resolve_name(u->k->dos, ".", &folder))) {
        for (char *c = folder.path; *c != '\0'; c++)
            *c = (char)tolower((uint8_t)*c);
        send_message(u, label->handle, WM_SETTEXT, 0, scratch_string(u, folder.path));
    }
    return true;
}

/* The Ex functions have the buffer's size before the list's ID. */
static ROUTINE(get_selection)
{
    const window *list = window_child(u, w, WORD_ARGUMENT(2 + ROW_VALUE));
    if (list == NULL || list->control.list.chosen == 0)
        return false;
    const char *item = blob_text(
        u, BLOB_ITEM(u, list->control.list.items, list_item, list->control.list.chosen - 1U)->text);
    char name[DOS_PATH_SIZE];
    if (strncmp(item, "[-", 2) == 0)
        (void)snprintf(name, sizeof name, "%.1s:", item + 2);
    else if (*item == '[')
        (void)snprintf(name, sizeof name, "%.*s\\", (int)strcspn(item + 1, "]"), item + 1);
    else
        (void)snprintf(name, sizeof name, "%s%s", item, strchr(item, '.') != NULL ? "" : ".");
    user_give_text(u, ARGUMENT(1), ROW_VALUE ? INT_ARGUMENT(2) : (int)sizeof name, name);
    return *item == '[';
}

const service user_directory_services[] = {
    {99, "DlgDirSelect", "wpw:w", ON_WINDOW(get_selection)},
    {100, "DlgDirList", "wpwww:w", ON_WINDOW(list_directory), .traits = ZERO_FAILS},
    {194, "DlgDirSelectComboBox", "wpw:w", ON_WINDOW(get_selection)},
    {195, "DlgDirListComboBox", "wpwww:w", ON_WINDOW(list_directory), .traits = ZERO_FAILS},
    {422, "DlgDirSelectEx", "wpww:w", ON_WINDOW(get_selection), .value = 1},
    {423, "DlgDirSelectComboBoxEx", "wpww:w", ON_WINDOW(get_selection), .value = 1},
    {0}};

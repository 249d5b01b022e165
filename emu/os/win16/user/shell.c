/* SHELL's functions for dropped files, icons in files, and the About box. */
#include "base/bytes.h"
#include "image/ne_resources.h"
#include "os/win16/blocks.h"
#include "os/win16/search.h"
#include "os/win16/user/user.h"

#define WS_EX_ACCEPTFILES 0x10U
#define NOT_AN_ICON_FILE 1U

/* This starts the global block of a WM_DROPFILES. An empty name ends the list of names. */
typedef struct dropped_files {
    uint16_t names_at;
    gdi_point place;
    uint16_t is_outside_client;
} dropped_files;

static ROUTINE(accept_files)
{
    w->extended_style =
        (w->extended_style & ~WS_EX_ACCEPTFILES) | (WORD_ARGUMENT(1) ? WS_EX_ACCEPTFILES : 0);
    return 0;
}

/* The selector of the block that is the first argument, or 0. */
static uint16_t drop_given(user *u, dropped_files *drop)
{
    const uint16_t block = block_find(u->k, WORD_ARGUMENT(0));
    if (block == 0 || entry_of(u->k, block)->kind != EMU16_SEGMENT_BLOCK)
        return 0;
    user_read(u, emu16_make_far(block, 0), drop, sizeof *drop);
    return block;
}

/* An index of -1 asks how many names there are. */
static ROUTINE(query_file)
{
    dropped_files drop;
    const uint16_t block = drop_given(u, &drop);
    if (block == 0)
        return 0;
    template_reader names = template_from_guest(u, emu16_make_far(block, drop.names_at));
    uint16_t count = 0;
    for (const char *name; *(name = template_text(&names)) != '\0'; count++) {
        if (count == WORD_ARGUMENT(1))
            return ARGUMENT(2) == 0 ? (uint32_t)strlen(name)
                                    : user_give_text(u, ARGUMENT(2), WORD_ARGUMENT(3), name);
    }
    return INT_ARGUMENT(1) == -1 ? count : 0;
}

static ROUTINE(query_point)
{
    dropped_files drop;
    if (drop_given(u, &drop) == 0)
        return false;
    user_write(u, ARGUMENT(1), &drop.place, sizeof drop.place);
    return !drop.is_outside_client;
}

static ROUTINE(finish_drop)
{
    const uint16_t block = drop_given(u, &(dropped_files){0});
    if (block != 0)
        block_free(u->k, block, EMU16_CAUSE_REQUEST);
    return 0;
}

/* -1 unless the file is a program, a DLL or an icon. */
static int count_icons(const dos_file *file)
{
    static const uint8_t icon_signature[] = {0, 0, 1, 0};
    const ne_span whole = {file->program.bytes, file->program.size};
    if (whole.size > sizeof icon_signature &&
        memcmp(whole.bytes, icon_signature, sizeof icon_signature) == 0)
        return 1;
    ne_file image;
    emu16_error unwanted;
    if (whole.size == 0 || ne_open(&image, file->path, whole, &unwanted) != EMU16_OK)
        return -1;
    return (int)ne_count_resources(ne_resource_table(&image), RT_GROUP_ICON);
}

/* An index of -1 asks how many icons there are. */
static ROUTINE(extract_icon)
{
    dos_file file;
    const bool exists = search_read_file(u->call, user_text(u, ARGUMENT(1)), &file);
    const int count = exists ? count_icons(&file) : 0;
    dos_release_program(&file);
    if (count < 0 || INT_ARGUMENT(2) == -1)
        return count < 0 ? NOT_AN_ICON_FILE : (uint32_t)count;
    return WORD_ARGUMENT(2) < count ? object_create(u->call, EMU16_OBJECT_ICON, 0) : 0;
}

static ROUTINE(show_about_box)
{
    const char *title = user_text(u, ARGUMENT(1));
    const char *text = user_text(u, ARGUMENT(2));
    show_message(u->call, title, text);
    prompt_ask(u, (user_prompt){PROMPT_BUTTONS, {IDOK}, .usual = IDOK}, title, text);
    return true;
}

const service shell_services[] = {
    {9, "DragAcceptFiles", "ww:-", ON_WINDOW(accept_files)},
    {11, "DragQueryFile", "wwpw:w", USER_CALL(query_file)},
    {12, "DragFinish", "w:-", USER_CALL(finish_drop)},
    {13, "DragQueryPoint", "wp:w", USER_CALL(query_point)},
    {22, "ShellAbout", "wppw:w", USER_CALL(show_about_box)},
    {34, "ExtractIcon", "wpw:w", USER_CALL(extract_icon), .traits = ZERO_FAILS},
    {0}};

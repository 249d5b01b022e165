/* The modal common dialogs, which have no windows here and only wait for an answer. */
#include <stdio.h>

#include "os/win16/search.h"
#include "os/win16/user/user.h"

enum {
    OFN_FILEMUSTEXIST = 0x1000,
    PDERR_NODEFAULTPRN = 0x1008,
    FNERR_BUFFERTOOSMALL = 0x3003
};

#pragma pack(push, 1)
/* The start of OPENFILENAME. */
typedef struct file_request {
    uint32_t size;
    uint16_t owner, instance;
    emu16_far filter, custom_filter;
    uint32_t custom_filter_size, filter_index;
    emu16_far path;
    uint32_t path_size;
    emu16_far name;
    uint32_t name_size;
    emu16_far folder, title;
    uint32_t flags;
    uint16_t name_at, extension_at;
    emu16_far usual_extension;
} file_request;
#pragma pack(pop)

static bool give_file(user *u, file_request *request)
{
    const char *typed = blob_text(u, u->s->prompt.text);
    const char *extension =
        strchr(path_given_name(typed), '.') == NULL ? user_text(u, request->usual_extension) : "";
    char wanted[256];
    (void)snprintf(wanted, sizeof wanted, "%s%s%.3s", typed, *extension != '\0' ? "." : "",
                   extension);
    dos_name name;
    if (!call_ok(u->call, dos_resolve_name(u->k->dos, wanted, &name)))
        return false;
    if (name.error != 0 || (!name.is_file && (request->flags & OFN_FILEMUSTEXIST)))
        return script_fail(u, "the dialog takes no \"%s\", as there is no such file", wanted);
    if (strlen(name.path) >= request->path_size) {
        u->s->dialog_error = FNERR_BUFFERTOOSMALL;
        return false;
    }
    const char *file = path_given_name(name.path);
    const char *dot = strchr(file, '.');
    user_give_text(u, request->path, sizeof name.path, name.path);
    user_give_text(u, request->name, (int)smaller(request->name_size, sizeof name.path), file);
    const uint16_t places[] = {
        (uint16_t)(file - name.path),
        (uint16_t)(dot != NULL ? (size_t)(dot + 1 - name.path) : strlen(name.path))};
    user_write(u, emu16_far_add(ARGUMENT(0), offsetof(file_request, name_at)), places,
               sizeof places);
    return true;
}

static ROUTINE(get_file_name)
{
    file_request request;
    user_read(u, ARGUMENT(0), &request, sizeof request);
    u->s->dialog_error = 0;
    if (j->step != 0)
        return u->answer == IDOK && give_file(u, &request);
    prompt_ask(u, (user_prompt){PROMPT_FILE, {IDCANCEL}, .usual = IDCANCEL},
               request.title != 0 ? user_text(u, request.title)
               : ROW_VALUE        ? "Save As"
                                  : "Open",
               "");
    return resume_at(u, 1);
}

/* OK keeps the colour or the font that the program has proposed. */
static ROUTINE(confirm_choice)
{
    u->s->dialog_error = 0;
    if (j->step != 0)
        return u->answer == IDOK;
    prompt_ask(u, (user_prompt){PROMPT_CHOICE, {IDOK, IDCANCEL}, .usual = IDCANCEL},
               ROW_VALUE ? "Font" : "Color", "");
    return resume_at(u, 1);
}

static ROUTINE(find_no_printer)
{
    u->s->dialog_error = PDERR_NODEFAULTPRN;
    return false;
}

static ROUTINE(get_error)
{
    return u->s->dialog_error;
}

static ROUTINE(get_file_title)
{
    const char *title = path_given_name(user_text(u, ARGUMENT(0)));
    if (*title == '\0' || strpbrk(title, "*[]") != NULL)
        return UINT16_MAX;
    if (strlen(title) >= WORD_ARGUMENT(2))
        return (uint32_t)strlen(title) + 1;
    user_give_text(u, ARGUMENT(1), WORD_ARGUMENT(2), title);
    return 0;
}

const service common_dialog_services[] = {
    {1, "GetOpenFileName", "p:w", USER_CALL(get_file_name)},
    {2, "GetSaveFileName", "p:w", USER_CALL(get_file_name), .value = true},
    {5, "ChooseColor", "p:w", USER_CALL(confirm_choice)},
    {15, "ChooseFont", "p:w", USER_CALL(confirm_choice), .value = true},
    {20, "PrintDlg", "p:w", USER_CALL(find_no_printer), .traits = ZERO_FAILS},
    {26, "CommDlgExtendedError", ":d", USER_CALL(get_error)},
    {27, "GetFileTitle", "ppw:w", USER_CALL(get_file_title)},
    {0}};

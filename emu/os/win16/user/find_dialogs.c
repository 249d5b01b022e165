/* The common Find and Replace dialogs. They are modeless, so unlike the others they are windows. */
#include "os/win16/user/user.h"

enum find_flag {
    FR_WHOLEWORD = 2,
    FR_MATCHCASE = 4,
    FR_FINDNEXT = 8,
    FR_REPLACE = 0x10,
    FR_REPLACEALL = 0x20,
    FR_DIALOGTERM = 0x40,
    FR_EVENTS = FR_FINDNEXT | FR_REPLACE | FR_REPLACEALL | FR_DIALOGTERM
};

/* As COMMDLG numbers its controls. */
enum {
    ID_REPLACE = 0x400,
    ID_REPLACE_ALL,
    ID_WHOLE_WORD = 0x410,
    ID_MATCH_CASE,
    ID_LABEL = 0x440,
    ID_WANTED = 0x480,
    ID_REPLACEMENT
};

#pragma pack(push, 1)
/* The start of FINDREPLACE. */
typedef struct find_request {
    uint32_t size;
    uint16_t owner, instance;
    uint32_t flags;
    emu16_far texts[2];
    uint16_t text_sizes[2];
} find_request;
#pragma pack(pop)

static const struct find_control {
    const char *class_name, *title;
    uint32_t style;
    uint16_t id, flag;
    bool is_for_replace;
} controls[] = {
    {"Static", "Fi&nd What:", 0, ID_LABEL, 0, false},
    {"Edit", "", WS_TABSTOP, ID_WANTED, 0, false},
    {"Static", "Re&place With:", 0, ID_LABEL + 1, 0, true},
    {"Edit", "", WS_TABSTOP, ID_REPLACEMENT, 0, true},
    {"Button", "Match &Whole Word Only", WS_TABSTOP | BS_AUTOCHECKBOX, ID_WHOLE_WORD, FR_WHOLEWORD,
     false},
    {"Button", "Match &Case", WS_TABSTOP | BS_AUTOCHECKBOX, ID_MATCH_CASE, FR_MATCHCASE, false},
    {"Button", "&Find Next", WS_TABSTOP | BS_DEFPUSHBUTTON, IDOK, FR_FINDNEXT, false},
    {"Button", "&Replace", WS_TABSTOP, ID_REPLACE, FR_REPLACE, true},
    {"Button", "Replace &All", WS_TABSTOP, ID_REPLACE_ALL, FR_REPLACEALL, true},
    {"Button", "Cancel", WS_TABSTOP, IDCANCEL, FR_DIALOGTERM, false}};

static void tell_owner(user *u, const window *w, uint16_t event)
{
    const emu16_far pointer = w->control.dialog.request;
    find_request request;
    user_read(u, pointer, &request, sizeof request);
    request.flags = (request.flags & ~(uint32_t)(FR_EVENTS | FR_WHOLEWORD | FR_MATCHCASE)) | event;
    for (size_t i = 0; i < COUNT_OF(controls); i++) {
        const window *control = window_child(u, w, controls[i].id);
        const unsigned text = controls[i].id - (unsigned)ID_WANTED;
        if (control != NULL && text < COUNT_OF(request.texts) && event != FR_DIALOGTERM)
            user_give_text(u, request.texts[text], request.text_sizes[text],
                           blob_text(u, control->text));
        if (control != NULL && (control->style & BS_TYPE) == BS_AUTOCHECKBOX &&
            (control->control.button & BUTTON_CHECKS))
            request.flags |= controls[i].flag;
    }
    user_write(u, emu16_far_add(pointer, offsetof(find_request, flags)), &request.flags,
               sizeof request.flags);
    send_message(u, request.owner, name_find(u, "commdlg_FindReplace", true), 0, pointer);
}

/* There is no searching for nothing. */
static ROUTINE(update_buttons)
{
    const window *wanted = window_child(u, w, ID_WANTED);
    for (size_t i = 0; i < COUNT_OF(controls) && wanted != NULL; i++) {
        const window *button = window_child(u, w, controls[i].id);
        if (button != NULL && (controls[i].flag & FR_EVENTS & ~FR_DIALOGTERM))
            window_enable(u, button->handle, wanted->text.size != 0);
    }
    return 0;
}

ROUTINE(find_procedure)
{
    if (j->message == WM_COMMAND && j->wparam == ID_WANTED)
        return pass_to(u, j, update_buttons);
    for (size_t i = 0; i < COUNT_OF(controls) && j->message == WM_COMMAND; i++) {
        if (controls[i].id == j->wparam && (controls[i].flag & FR_EVENTS))
            tell_owner(u, w, controls[i].flag);
    }
    if (j->message != WM_COMMAND)
        return pass_to(u, j, dialog_procedure);
    if (j->wparam == IDCANCEL)
        queue_job(u, window_destroy, w->handle, 0, 0, 0);
    return 0;
}

/* Its `wparam` is an index into `controls`. */
static ROUTINE(add_control)
{
    const struct find_control *control = &controls[j->wparam];
    find_request request;
    user_read(u, ARGUMENT(0), &request, sizeof request);
    if (j->step != 0) {
        if ((control->style & BS_TYPE) == BS_AUTOCHECKBOX)
            send_message(u, (uint16_t)u->answer, BM_SETCHECK, (request.flags & control->flag) != 0,
                         0);
        return 0;
    }
    const unsigned text = control->id - (unsigned)ID_WANTED;
    window_creation wanted = {
        .parent = w->handle, .menu = control->id, .style = control->style | WS_CHILD | WS_VISIBLE};
    wanted.class_name = scratch_string(u, control->class_name);
    wanted.title =
        text < COUNT_OF(request.texts) ? request.texts[text] : scratch_string(u, control->title);
    window_create(u, wanted, ENTRY_NONE);
    return resume_at(u, 1);
}

static ROUTINE(open_dialog)
{
    if (j->step == 0) {
        find_request request;
        user_read(u, ARGUMENT(0), &request, sizeof request);
        window_creation wanted = {.parent = request.owner,
                                  .style = WS_POPUP | WS_CAPTION | WS_SYSMENU};
        wanted.class_name = scratch_string(u, standard_class_names[ENTRY_DIALOG]);
        wanted.title = scratch_string(u, ROW_VALUE ? "Replace" : "Find");
        window_create(u, wanted, ENTRY_NONE);
        return resume_at(u, 1);
    }
    window *dialog = window_of(u, (uint16_t)u->answer);
    if (dialog == NULL)
        return 0;
    dialog->procedure = u->entries[ENTRY_FIND];
    dialog->control.dialog.request = ARGUMENT(0);
    for (size_t i = 0; i < COUNT_OF(controls); i++) {
        if (ROW_VALUE || !controls[i].is_for_replace)
            queue_job(u, add_control, dialog->handle, 0, (uint16_t)i, 0);
    }
    queue_job(u, update_buttons, dialog->handle, 0, 0, 0);
    window_show(u, dialog->handle, SW_SHOW);
    return dialog->handle;
}

const service find_dialog_services[] = {
    {11, "FindText", "p:w", USER_CALL(open_dialog), .traits = ZERO_FAILS},
    {12, "ReplaceText", "p:w", USER_CALL(open_dialog), .traits = ZERO_FAILS, .value = true},
    {0}};

/* Dialogs: making them from templates, their window procedure, and the modal loop. */
#include <stdio.h>

#include "base/bytes.h"
#include "image/ne_resources.h"
#include "os/win16/blocks.h"
#include "os/win16/user/user.h"

#define DWL_MSGRESULT 0U
#define DWL_DLGPROC 4U
#define DC_HASDEFID 0x534BU
#define FIRST_CLASS_CODE 0x80U
#define DIALOG_FAILURE UINT16_MAX

enum {
    DS_ABSALIGN = 1,
    DS_SETFONT = 0x40,
    DS_MODALFRAME = 0x80,
    DS_NOIDLEMSG = 0x100
};

/* A row's value. */
enum {
    IS_MODAL = 1,
    IS_INDIRECT = 2
};

/* Every font has the system font's size, so dialog units are the same in all dialogs. */
static gdi_rect from_dialog_units(gdi_rect r)
{
    return make_rect(r.left * SYSTEM_FONT_WIDTH / 4, r.top * SYSTEM_FONT_HEIGHT / 8,
                     width_of(r) * SYSTEM_FONT_WIDTH / 4, height_of(r) * SYSTEM_FONT_HEIGHT / 8);
}

static gdi_rect read_rect(template_reader *reader)
{
    const gdi_point place = point_from(template_number(reader, 4));
    const gdi_point size = point_from(template_number(reader, 4));
    return from_dialog_units(make_rect(place.x, place.y, size.x, size.y));
}

/* True if the next byte is at least `least`. */
static bool starts_with(const template_reader *reader, uint8_t least)
{
    return reader->at < reader->size && (uint8_t)reader->bytes[reader->at] >= least;
}

/* A text, or FFh and a number. */
static const char *read_name(template_reader *reader, char number[8])
{
    if (!starts_with(reader, 0xFF))
        return template_text(reader);
    (void)snprintf(number, 8, "#%u", template_number(reader, 3) >> 8);
    return number;
}

/* The template is found again at each step, as the guest may have moved its block. */
static template_reader open_template(user *u, uint16_t at)
{
    template_reader reader = {0};
    char number[8];
    if (!(ROW_VALUE & IS_INDIRECT))
        reader = template_from_resource(u, WORD_ARGUMENT(0), RT_DIALOG,
                                        user_name(u, ARGUMENT(1), number));
    else if (!(ROW_VALUE & IS_MODAL))
        reader = template_from_guest(u, ARGUMENT(1));
    else if (block_find(u->k, WORD_ARGUMENT(1)) != 0)
        reader = template_from_guest(u, emu16_make_far(block_find(u->k, WORD_ARGUMENT(1)), 0));
    reader.size = smaller((uint32_t)reader.size, UINT16_MAX);
    (void)template_number(&reader, at);
    return reader;
}

typedef struct dialog_header {
    uint32_t style;
    uint8_t controls;
    gdi_rect area;
    char number[8];
    const char *menu, *class_name, *title;
} dialog_header;

static void read_header(template_reader *reader, dialog_header *header)
{
    header->style = template_number(reader, 4);
    header->controls = (uint8_t)template_number(reader, 1);
    header->area = read_rect(reader);
    header->menu = read_name(reader, header->number);
    header->class_name = template_text(reader);
    header->title = template_text(reader);
    if (header->style & DS_SETFONT) {
        (void)template_number(reader, 2);
        (void)template_text(reader);
    }
}

static uint32_t create(user *u, window_creation wanted, gdi_rect area, const char *class_name,
                       const char *title, user_entry kind)
{
    wanted.instance = WORD_ARGUMENT(0);
    wanted.x = area.left;
    wanted.y = area.top;
    wanted.width = width_of(area);
    wanted.height = height_of(area);
    wanted.class_name = scratch_string(u, class_name);
    wanted.title = scratch_string(u, title);
    window_create(u, wanted, kind);
    return forward(u);
}

static ROUTINE(create_frame)
{
    template_reader reader = open_template(u, 0);
    dialog_header header;
    read_header(&reader, &header);
    if (reader.is_cut)
        return 0;
    const window_creation wanted = {.style = header.style & ~(uint32_t)WS_VISIBLE,
                                    .extended_style =
                                        header.style & DS_MODALFRAME ? WS_EX_DLGMODALFRAME : 0,
                                    .parent = WORD_ARGUMENT(2),
                                    .menu = *header.menu != '\0' && !(header.style & WS_CHILD)
                                                ? menu_load(u, WORD_ARGUMENT(0), header.menu)
                                                : 0};
    const gdi_rect margins = frame_margins(wanted.style, wanted.extended_style, wanted.menu != 0);
    const gdi_point origin = window_origin(
        u, header.style & (WS_CHILD | DS_ABSALIGN) ? NULL : window_of(u, wanted.parent));
    const gdi_rect frame = make_rect(header.area.left + origin.x, header.area.top + origin.y,
                                     width_of(header.area) + margins.left + margins.right,
                                     height_of(header.area) + margins.top + margins.bottom);
    return create(u, wanted, frame,
                  *header.class_name != '\0' ? header.class_name
                                             : standard_class_names[ENTRY_DIALOG],
                  header.title, ENTRY_DIALOG);
}

typedef struct control_header {
    window_creation wanted;
    gdi_rect area;
    char number[8];
    const char *class_name, *title;
} control_header;

static void read_control(template_reader *reader, control_header *control)
{
    control->area = read_rect(reader);
    control->wanted = (window_creation){.menu = (uint16_t)template_number(reader, 2),
                                        .extended_style = WS_EX_NOPARENTNOTIFY};
    control->wanted.style = (template_number(reader, 4) | WS_CHILD) & ~WS_POPUP;
    if (starts_with(reader, FIRST_CLASS_CODE)) {
        const uint32_t index = template_number(reader, 1) - FIRST_CLASS_CODE;
        control->class_name = index <= ENTRY_COMBO_BOX ? standard_class_names[index] : "";
    } else {
        control->class_name = template_text(reader);
    }
    control->title = read_name(reader, control->number);
    (void)template_number(reader, template_number(reader, 1));
}

/* Its `wparam` is the control's place in the template. */
static ROUTINE(create_control)
{
    template_reader reader = open_template(u, j->wparam);
    control_header control;
    read_control(&reader, &control);
    control.wanted.parent = w->handle;
    return reader.is_cut ? 0
                         : create(u, control.wanted, control.area, control.class_name,
                                  control.title, ENTRY_NONE);
}

/* A place in the window's extra bytes, or NULL if its class has too few for a dialog. */
static uint8_t *dialog_word(user *u, const window *w, size_t offset)
{
    const object *holder = object_find(u->k, w->handle, KIND(WINDOW));
    if (holder == NULL || holder->size < RECORD_HEADER + DWL_DLGPROC + sizeof(emu16_far))
        return NULL;
    return (uint8_t *)object_edit(u->k, w->handle) + RECORD_HEADER + offset;
}

static void set_up_control(user *u, window *dialog, const window *control)
{
    if (dialog->control.font != 0)
        send_message(u, control->handle, WM_SETFONT, dialog->control.font, false);
    if (window_is_button(control, BS_DEFPUSHBUTTON))
        dialog->control.dialog.default_id = control->menu;
}

static uint16_t first_control(user *u, const window *dialog)
{
    const window *first = dialog_next_tab(u, dialog, NULL, false);
    return first != NULL ? first->handle : 0;
}

/* Creates the controls one by one, and sends WM_INITDIALOG. Gives the dialog's handle, or 0. */
static ROUTINE(fill_dialog)
{
    enum {
        START,
        NEXT_CONTROL,
        FOCUS,
        DONE
    };
    uint16_t *at = &j->local[0];
    uint16_t *left = &j->local[1];
    uint16_t *shows = &j->local[2];
    if (j->step == DONE)
        return w->handle;
    if (j->step == FOCUS) {
        if ((uint16_t)u->answer != 0 && !w->control.dialog.has_ended && first_control(u, w) != 0)
            dialog_focus(u, window_of(u, first_control(u, w)));
        if (*shows && !w->control.dialog.has_ended)
            window_show(u, w->handle, SW_SHOW);
        return resume_at(u, DONE);
    }
    template_reader reader = open_template(u, *at);
    if (j->step == START) {
        dialog_header header;
        read_header(&reader, &header);
        *left = header.controls;
        *shows = (header.style & WS_VISIBLE) != 0;
        w->control.dialog.is_modal = ROW_VALUE & IS_MODAL;
        if (dialog_word(u, w, DWL_DLGPROC) != NULL)
            store32(dialog_word(u, w, DWL_DLGPROC), ARGUMENT(3));
        if (header.style & DS_SETFONT)
            send_message(u, w->handle, WM_SETFONT, w->control.font = gdi_stock(u->k, ANSI_VAR_FONT),
                         false);
    } else if (window_of(u, (uint16_t)u->answer) != NULL) {
        set_up_control(u, w, window_of(u, (uint16_t)u->answer));
    } else {
        queue_job(u, window_destroy, w->handle, 0, 0, 0);
        return 0;
    }
    *at = (uint16_t)reader.at;
    if ((*left)-- == 0) {
        send_message(u, w->handle, WM_INITDIALOG, first_control(u, w), ARGUMENT(4));
        return resume_at(u, FOCUS);
    }
    queue_job(u, create_control, w->handle, 0, *at, 0);
    read_control(&reader, &(control_header){0});
    *at = (uint16_t)reader.at;
    return resume_at(u, NEXT_CONTROL);
}

static ROUTINE(handle_message)
{
    enum {
        HOOK,
        FILTER,
        DISPATCH
    };
    if (j->step == HOOK && hook_queue(u, WH_MSGFILTER, 0, 0, j->lparam))
        return resume_at(u, FILTER);
    if (j->step != HOOK && (uint16_t)u->answer != 0)
        return 0;
    if (j->step != DISPATCH) {
        queue_job(u, dialog_filter, w->handle, 0, 0, j->lparam);
        return resume_at(u, DISPATCH);
    }
    key_translate(u, &u->s->latest);
    return pass_to(u, j, message_dispatch);
}

/* Returns when the dialog has ended or is gone. */
static ROUTINE(modal_loop)
{
    enum {
        START,
        LOOK,
        LOOKED,
        WAITED
    };
    uint16_t *has_told_owner = &j->local[0];
    uint16_t *has_appeared = &j->local[1];
    if (j->step == START) {
        scratch_push(u, &(user_message){0}, sizeof(user_message));
        return resume_at(u, LOOK);
    }
    /* The dialog appears only once the messages that WM_INITDIALOG has posted are dealt with. */
    const bool is_quiet = j->step == LOOKED &&
                          (!u->answer || u->s->latest.message == WM_TIMER || u->s->idle.is_flooded);
    if (is_quiet && !*has_appeared && !w->control.dialog.has_ended) {
        *has_appeared = true;
        window_show(u, w->handle, SW_SHOW);
        if (!u->answer)
            return resume_at(u, LOOK);
    }
    if (j->step != LOOK && u->answer && u->s->latest.message == WM_QUIT) {
        u->s->has_quit = true;
        u->s->exit_code = u->s->latest.wparam;
        return 0;
    }
    if (j->step != LOOK && u->answer) {
        queue_job(u, handle_message, w->handle, 0, 0, scratch_of(u, j));
        return resume_at(u, LOOK);
    }
    if (w->control.dialog.has_ended)
        return 0;
    if (j->step == LOOKED && !(w->style & DS_NOIDLEMSG) && w->owner != 0 && !*has_told_owner) {
        *has_told_owner = true;
        send_message(u, w->owner, WM_ENTERIDLE, 0, w->handle);
        return resume_at(u, LOOK);
    }
    message_take(u, scratch_of(u, j), j->step == LOOK ? PM_REMOVE : PM_REMOVE | PM_WAIT);
    *has_told_owner &= j->step == LOOK;
    return resume_at(u, j->step == LOOK ? LOOKED : WAITED);
}

static ROUTINE(open_dialog)
{
    enum {
        FRAME,
        FILL,
        RUN,
        END
    };
    uint16_t *dialog = &j->local[0];
    uint16_t *disabled = &j->local[1];
    const bool is_modal = ROW_VALUE & IS_MODAL;
    if (j->step == FRAME) {
        window *owner = window_of(u, WORD_ARGUMENT(2));
        owner = owner != NULL && owner->handle != DESKTOP ? window_top_level(u, owner) : NULL;
        *disabled = is_modal && owner != NULL && !(owner->style & WS_DISABLED) ? owner->handle : 0;
        window_enable(u, *disabled, false);
        queue_job(u, create_frame, 0, 0, 0, 0);
        return resume_at(u, FILL);
    }
    if (j->step != END && u->answer != 0) {
        *dialog = (uint16_t)u->answer;
        if (window_of(u, *dialog) != NULL)
            window_of(u, *dialog)->control.dialog.disabled_owner = *disabled;
        queue_job(u, j->step == FILL ? fill_dialog : modal_loop, *dialog, 0, 0, 0);
        return is_modal ? resume_at(u, j->step == FILL ? RUN : END) : forward(u);
    }
    const window *ended = window_of(u, *dialog);
    if (ended == NULL || !ended->control.dialog.has_ended)
        window_enable(u, *disabled, true);
    if (ended == NULL)
        return is_modal && j->step != END ? DIALOG_FAILURE : 0;

    queue_job(u, window_destroy, *dialog, 0, 0, 0);
    return ended->control.dialog.result;
}

/* This only hides the dialog. A modal one is destroyed when its loop next has control. */
static ROUTINE(end_dialog)
{
    w->control.dialog.has_ended = true;
    w->control.dialog.result = WORD_ARGUMENT(1);
    window_enable(u, w->control.dialog.disabled_owner, true);
    if (u->s->active == w->handle)
        focus_set(u, w->handle);
    window_change_in_place(u, w, SWP_HIDEWINDOW);
    queue_job(u, window_give_up_focus, w->handle, 0, 0, 0);
    return 0;
}

static void move_focus(user *u, const job *j, const window *w)
{
    const window *next = (uint16_t)j->lparam
                             ? window_of(u, j->wparam)
                             : dialog_next_tab(u, w, window_of(u, u->s->focus), j->wparam != 0);
    if (next != NULL)
        dialog_focus(u, next);
}

static void restore_focus(user *u, const window *w)
{
    const uint16_t saved = w->control.dialog.focus;
    const uint16_t next = window_is_within(u, saved, w->handle) ? saved : first_control(u, w);
    if (next == 0 || w->control.dialog.has_ended)
        return;
    if (next == saved)
        focus_set(u, next);
    else
        dialog_focus(u, window_of(u, next));
}

static uint32_t dialog_default(user *u, job *j, window *w)
{
    struct dialog_state *dialog = &w->control.dialog;
    const window *cancel = j->message == WM_CLOSE ? window_child(u, w, IDCANCEL) : NULL;
    switch (j->message) {
    case WM_ACTIVATE:
        if (j->wparam == 0 && window_is_within(u, u->s->focus, w->handle))
            dialog->focus = u->s->focus;
        else if (j->wparam != 0 && !window_is_within(u, u->s->focus, w->handle))
            restore_focus(u, w);
        return 0;
    case WM_SETFOCUS:
        restore_focus(u, w);
        return 0;
    case WM_NEXTDLGCTL:
        move_focus(u, j, w);
        return 0;
    case WM_CLOSE:
        if (cancel == NULL || !(cancel->style & WS_DISABLED))
            message_post(u, w->handle, WM_COMMAND, IDCANCEL, cancel != NULL ? cancel->handle : 0);
        return 0;
    case DM_GETDEFID:
        return dialog->default_id != 0 ? make_long(dialog->default_id, DC_HASDEFID) : 0;
    case DM_SETDEFID:
        dialog->default_id = j->wparam;
        return true;
    default:
        return control_default(u, j, w, ENTRY_DIALOG);
    }
}

ROUTINE(dialog_procedure)
{
    uint8_t *result = dialog_word(u, w, DWL_MSGRESULT);
    const emu16_far function = result != NULL ? load32(result + DWL_DLGPROC) : 0;
    if (j->step == 0 && function != 0) {
        store32(result, 0);
        queue_procedure(u, function, j);
        return resume_at(u, 1);
    }
    if (j->step == 0 || (uint16_t)u->answer == 0)
        return j->step == 0 && j->message == WM_INITDIALOG ? true : dialog_default(u, j, w);
    const bool answers_directly =
        j->message == WM_INITDIALOG || j->message == WM_CTLCOLOR || j->message == WM_COMPAREITEM;
    return answers_directly || result == NULL ? (uint32_t)(int16_t)u->answer : load32(result);
}

static ROUTINE(map_dialog_rect)
{
    gdi_rect r;
    user_read(u, ARGUMENT(1), &r, sizeof r);
    r = from_dialog_units(r);
    user_write(u, ARGUMENT(1), &r, sizeof r);
    return 0;
}

#define MODAL(flags) USER_CALL(open_dialog), .traits = ONES_FAIL, .value = IS_MODAL | (flags)
#define MODELESS(flags) USER_CALL(open_dialog), .traits = ZERO_FAILS, .value = (flags)

const service user_dialog_services[] = {
    {87, "DialogBox", "wpwp:w", MODAL(0)},
    {88, "EndDialog", "ww:-", ON_WINDOW(end_dialog)},
    {89, "CreateDialog", "wpwp:w", MODELESS(0)},
    {103, "MapDialogRect", "wp:-", ON_WINDOW(map_dialog_rect)},
    {218, "DialogBoxIndirect", "wwwp:w", MODAL(IS_INDIRECT)},
    {219, "CreateDialogIndirect", "wpwp:w", MODELESS(IS_INDIRECT)},
    {239, "DialogBoxParam", "wpwpd:w", MODAL(0)},
    {240, "DialogBoxIndirectParam", "wwwpd:w", MODAL(IS_INDIRECT)},
    {241, "CreateDialogParam", "wpwpd:w", MODELESS(0)},
    {242, "CreateDialogIndirectParam", "wpwpd:w", MODELESS(IS_INDIRECT)},
    {243, "GetDialogBaseUnits", ":d", serve_constant,
     .value = SYSTEM_FONT_HEIGHT << 16 | SYSTEM_FONT_WIDTH},
    {0}};

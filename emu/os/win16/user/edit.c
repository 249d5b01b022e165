/* The edit control. Lines end only where the text has a line break: nothing wraps. */
#include "os/win16/blocks.h"
#include "os/win16/user/user.h"

enum edit_message {
    EM_GETRECT = WM_USER + 2,
    EM_GETMODIFY = WM_USER + 8,
    EM_SETMODIFY,
    EM_GETLINECOUNT,
    EM_LINEINDEX,
    EM_SETHANDLE,
    EM_GETHANDLE,
    EM_LINELENGTH = WM_USER + 17,
    EM_REPLACESEL,
    EM_GETLINE = WM_USER + 20,
    EM_LIMITTEXT,
    EM_CANUNDO,
    EM_UNDO,
    EM_LINEFROMCHAR = WM_USER + 25,
    EM_SETPASSWORDCHAR = WM_USER + 28,
    EM_EMPTYUNDOBUFFER,
    EM_SETREADONLY = WM_USER + 31,
    EM_GETPASSWORDCHAR = WM_USER + 34
};

enum {
    ES_MULTILINE = 4,
    ES_UPPERCASE = 8,
    ES_LOWERCASE = 0x10,
    ES_PASSWORD = 0x20,
    ES_READONLY = 0x800,
    ES_WANTRETURN = 0x1000
};
enum {
    EN_SETFOCUS = 0x100,
    EN_KILLFOCUS = 0x200,
    EN_CHANGE = 0x300,
    EN_UPDATE = 0x400,
    EN_MAXTEXT = 0x501
};

#define USUAL_LIMIT 30000U
#define MOST_TEXT 0xFFFEU

static uint16_t selection_start(const window *w)
{
    return (uint16_t)smaller(smaller(w->control.edit.anchor, w->control.edit.caret), w->text.size);
}

static uint16_t selection_end(const window *w)
{
    return (uint16_t)smaller(larger(w->control.edit.anchor, w->control.edit.caret), w->text.size);
}

static void select_range(window *w, uint32_t anchor, uint32_t caret)
{
    w->control.edit.anchor = (uint16_t)smaller(anchor, w->text.size);
    w->control.edit.caret = (uint16_t)smaller(caret, w->text.size);
}

/* ---- The text's block in the local heap, which exists once the program has asked for it ---- */

#define CALL_LOCAL_HEAP(u, w, name, ...)                                                           \
    call_guest(u, calls_find((u)->k, "KERNEL", name, 0), 0, block_find((u)->k, (w)->instance),     \
               WORDS(__VA_ARGS__))

static emu16_far block_text(user *u, const window *w)
{
    const uint16_t segment = block_find(u->k, w->instance);
    uint16_t offset = w->control.edit.handle;
    /* A moveable block's handle points to its address. */
    const uint8_t *entry =
        offset % 4 != 0 ? machine_view(u->k->m, emu16_make_far(segment, offset), sizeof offset)
                        : NULL;
    if (entry != NULL)
        memcpy(&offset, entry, sizeof offset);
    return offset != 0 ? emu16_make_far(segment, offset) : 0;
}

static ROUTINE(store_in_block)
{
    uint16_t *handle = &w->control.edit.handle;
    const uint16_t size = (uint16_t)(w->text.size + 1);
    if (j->step != 0 && (uint16_t)u->answer != 0) {
        *handle = (uint16_t)u->answer;
        user_write(u, block_text(u, w), blob_text(u, w->text), size);
    }
    if (j->step != 0)
        return *handle;
    if (*handle == 0)
        CALL_LOCAL_HEAP(u, w, "LocalAlloc", GMEM_MOVEABLE, size);
    else
        CALL_LOCAL_HEAP(u, w, "LocalReAlloc", *handle, size, GMEM_MOVEABLE);
    return resume_at(u, 1);
}

static ROUTINE(free_block)
{
    CALL_LOCAL_HEAP(u, w, "LocalFree", w->control.edit.handle);
    w->control.edit.handle = 0;
    return 0;
}

/* ---- Changing the text ---- */

static void announce_change(user *u, window *w, bool notifies)
{
    if (w->style & (ES_UPPERCASE | ES_LOWERCASE)) {
        for (char *c = blob_text(u, w->text); *c != '\0'; c++)
            *c =
                (char)(w->style & ES_UPPERCASE ? ansi_upper((uint8_t)*c) : ansi_lower((uint8_t)*c));
    }
    if (w->control.edit.handle != 0)
        queue_job(u, store_in_block, w->handle, 0, 0, 0);
    if (notifies) {
        notify_parent(u, w, EN_UPDATE);
        notify_parent(u, w, EN_CHANGE);
    }
}

static void replace_selection(user *u, window *w, const char *text)
{
    struct edit_state *edit = &w->control.edit;
    const uint16_t start = selection_start(w);
    const uint32_t removed = selection_end(w) - start;
    const uint32_t wanted =
        (uint32_t)(w->style & ES_MULTILINE ? strlen(text) : strcspn(text, "\r\n"));
    const uint32_t added = smaller(
        wanted, excess(edit->limit != 0 ? edit->limit : USUAL_LIMIT, w->text.size - removed));
    if (added < wanted)
        notify_parent(u, w, EN_MAXTEXT);
    if ((added == 0 && removed == 0) || !blob_set_text(u, &edit->undo, blob_text(u, w->text)) ||
        !blob_splice(u, &w->text, start, removed, text, added))
        return;
    select_range(w, start + added, start + added);
    edit->is_modified = edit->can_undo = true;
    announce_change(u, w, true);
}

static void reset_text(user *u, window *w, emu16_far pointer)
{
    const char *text = user_text(u, pointer);
    blob_splice(u, &w->text, 0, w->text.size, text, strnlen(text, MOST_TEXT));
    select_range(w, 0, 0);
    w->control.edit.is_modified = w->control.edit.can_undo = false;
}

static bool undo(user *u, window *w)
{
    if (!w->control.edit.can_undo)
        return false;
    const blob undone = w->text;
    w->text = w->control.edit.undo;
    w->control.edit.undo = undone;
    announce_change(u, w, true);
    return true;
}

static ROUTINE(paste)
{
    if (j->step == 0) {
        queue_job(u, clipboard_fetch, 0, 0, CF_TEXT, 0);
        return resume_at(u, 1);
    }
    const uint16_t block = block_find(u->k, (uint16_t)u->answer);
    if (block != 0)
        replace_selection(u, w, user_text(u, emu16_make_far(block, 0)));
    return 0;
}

static void use_clipboard(user *u, window *w, uint16_t message)
{
    if ((message == WM_CUT || message == WM_COPY) && selection_end(w) > selection_start(w))
        clipboard_set_text(u, w->handle, blob_text(u, w->text) + selection_start(w),
                           selection_end(w) - selection_start(w));
    if (message == WM_PASTE && !(w->style & ES_READONLY))
        queue_job(u, paste, w->handle, 0, 0, 0);
    else if (message != WM_COPY && !(w->style & ES_READONLY))
        replace_selection(u, w, "");
}

/* ---- Lines ---- */

static uint32_t line_start(const char *text, uint32_t at)
{
    while (at != 0 && text[at - 1] != '\n')
        at--;
    return at;
}

static uint32_t line_length(const char *text, uint32_t start)
{
    return (uint32_t)strcspn(text + start, "\r\n");
}

static uint32_t line_number(const char *text, uint32_t at)
{
    uint32_t number = 0;
    while (at-- != 0)
        number += text[at] == '\n';
    return number;
}

/* UINT32_MAX past the last. */
static uint32_t line_index(const char *text, uint32_t number)
{
    const char *line = text;
    for (; number != 0; number--, line++) {
        if ((line = strchr(line, '\n')) == NULL)
            return UINT32_MAX;
    }
    return (uint32_t)(line - text);
}

static uint32_t copy_line(user *u, const job *j, const window *w)
{
    const char *text = blob_text(u, w->text);
    const uint32_t start = line_index(text, w->style & ES_MULTILINE ? j->wparam : 0);
    uint16_t room;
    user_read(u, j->lparam, &room, sizeof room);
    if (start == UINT32_MAX)
        return 0;
    user_write(u, j->lparam, text + start, smaller(room, line_length(text, start)));
    return smaller(room, line_length(text, start));
}

/* ---- The keyboard ---- */

/* A line break's two characters are passed together. */
static uint32_t step_from(const char *text, uint32_t at, bool goes_back)
{
    if (goes_back)
        return at >= 2 && text[at - 1] == '\n' && text[at - 2] == '\r' ? at - 2 : excess(at, 1);
    return at + (text[at] == '\r' && text[at + 1] == '\n' ? 2 : 1);
}

static void erase(user *u, window *w, bool goes_back)
{
    const uint16_t start = selection_start(w);
    if (start == selection_end(w))
        select_range(w, start, step_from(blob_text(u, w->text), start, goes_back));
    use_clipboard(u, w, WM_CLEAR);
}

static void obey_key(user *u, window *w, uint16_t key)
{
    const char *text = blob_text(u, w->text);
    uint32_t caret = smaller(w->control.edit.caret, w->text.size);
    const uint32_t start = line_start(text, caret);
    const bool has_shift = key_is_down(u, VK_SHIFT);
    if (key == VK_DELETE && has_shift && selection_start(w) != selection_end(w))
        use_clipboard(u, w, WM_CUT);
    else if (key == VK_DELETE)
        erase(u, w, has_shift);
    else if (key == VK_INSERT && has_shift != key_is_down(u, VK_CONTROL))
        use_clipboard(u, w, has_shift ? WM_PASTE : WM_COPY);
    if (key == VK_LEFT || key == VK_RIGHT)
        caret = step_from(text, caret, key == VK_LEFT);
    else if (key == VK_HOME)
        caret = key_is_down(u, VK_CONTROL) ? 0 : start;
    else if (key == VK_END)
        caret = key_is_down(u, VK_CONTROL) ? w->text.size : start + line_length(text, start);
    else
        return;
    select_range(w, has_shift ? w->control.edit.anchor : caret, caret);
}

static void take_character(user *u, window *w, uint8_t character)
{
    enum {
        CONTROL_C = 3,
        CONTROL_V = 22,
        CONTROL_X = 24,
        CONTROL_Z = 26
    };
    const bool is_layout = (character == '\r' || character == '\t') && (w->style & ES_MULTILINE);
    if (character == CONTROL_C || character == CONTROL_V || character == CONTROL_X)
        use_clipboard(u, w,
                      character == CONTROL_C   ? WM_COPY
                      : character == CONTROL_V ? WM_PASTE
                                               : WM_CUT);
    else if (character == CONTROL_Z && !(w->style & ES_READONLY))
        undo(u, w);
    else if (character == '\b')
        erase(u, w, true);
    else if ((character >= ' ' || is_layout) && !(w->style & ES_READONLY))
        replace_selection(u, w, character == '\r' ? "\r\n" : (const char[]){(char)character, '\0'});
}

/* The messages that change nothing. */
static uint32_t answer_query(user *u, job *j, window *w)
{
    const char *text = blob_text(u, w->text);
    const uint32_t at =
        j->wparam == UINT16_MAX ? selection_start(w) : smaller(j->wparam, w->text.size);
    const gdi_rect area = client_area(w);
    switch (j->message) {
    case WM_GETDLGCODE:
        return DLGC_WANTCHARS | DLGC_HASSETSEL | DLGC_WANTARROWS |
               ((w->style & ES_WANTRETURN) && j->wparam == VK_RETURN ? DLGC_WANTALLKEYS : 0);
    case EM_GETSEL:
        return make_long(selection_start(w), selection_end(w));
    case EM_GETRECT:
        user_write(u, j->lparam, &area, sizeof area);
        return 0;
    case EM_GETMODIFY:
        return w->control.edit.is_modified;
    case EM_CANUNDO:
        return w->control.edit.can_undo;
    case EM_GETPASSWORDCHAR:
        return w->control.edit.password;
    case EM_GETLINECOUNT:
        return line_number(text, w->text.size) + 1;
    case EM_LINEFROMCHAR:
        return line_number(text, at);
    case EM_LINEINDEX:
        return j->wparam == UINT16_MAX
                   ? line_start(text, smaller(w->control.edit.caret, w->text.size))
                   : line_index(text, j->wparam);
    case EM_LINELENGTH:
        /* For -1 it is what the selection leaves of the lines that it touches. */
        return j->wparam == UINT16_MAX
                   ? at - line_start(text, at) + line_length(text, selection_end(w))
                   : line_length(text, line_start(text, at));
    case EM_GETLINE:
        return copy_line(u, j, w);
    default:
        return control_default(u, j, w, ENTRY_EDIT);
    }
}

ROUTINE(edit_procedure)
{
    struct edit_state *edit = &w->control.edit;
    switch (j->message) {
    case WM_CREATE:
        edit->password = w->style & ES_PASSWORD ? '*' : 0;
        return 0;
    case WM_SETTEXT:
        reset_text(u, w, j->lparam);
        announce_change(u, w, !(w->style & ES_MULTILINE));
        break;
    case EM_SETHANDLE:
        edit->handle = j->wparam;
        reset_text(u, w, block_text(u, w));
        break;
    case EM_GETHANDLE:
        return edit->handle != 0 ? edit->handle : pass_to(u, j, store_in_block);
    case WM_NCDESTROY:
        return edit->handle != 0 ? pass_to(u, j, free_block) : 0;
    case WM_SETFOCUS:
    case WM_KILLFOCUS:
        notify_parent(u, w, j->message == WM_SETFOCUS ? EN_SETFOCUS : EN_KILLFOCUS);
        return 0;
    case WM_LBUTTONDOWN:
        focus_set(u, w->handle);
        return 0;
    case WM_KEYDOWN:
        obey_key(u, w, j->wparam);
        return 0;
    case WM_CHAR:
        take_character(u, w, (uint8_t)j->wparam);
        return 0;
    case WM_SYSCHAR:
        if (j->wparam != '\b')
            return answer_query(u, j, w);
        return !(w->style & ES_READONLY) && undo(u, w);
    case WM_CUT:
    case WM_COPY:
    case WM_PASTE:
    case WM_CLEAR:
        use_clipboard(u, w, j->message);
        break;
    case WM_UNDO:
    case EM_UNDO:
        return undo(u, w);
    case EM_REPLACESEL:
        replace_selection(u, w, user_text(u, j->lparam));
        break;
    case EM_SETSEL:
        select_range(w, (uint16_t)j->lparam == UINT16_MAX ? edit->caret : (uint16_t)j->lparam,
                     (uint16_t)j->lparam == UINT16_MAX ? edit->caret : j->lparam >> 16);
        break;
    case EM_SETMODIFY:
        edit->is_modified = j->wparam;
        break;
    case EM_LIMITTEXT:
        edit->limit = (uint16_t)(j->wparam != 0 ? smaller(j->wparam, MOST_TEXT) : MOST_TEXT);
        break;
    case EM_SETPASSWORDCHAR:
        edit->password = j->wparam;
        break;
    case EM_EMPTYUNDOBUFFER:
        edit->can_undo = false;
        break;
    case EM_SETREADONLY:
        w->style = j->wparam ? w->style | ES_READONLY : w->style & ~(uint32_t)ES_READONLY;
        break;
    default:
        return answer_query(u, j, w);
    }
    return true;
}

/* What a user could do next, as lines of a script. */
#include <stdio.h>
#include <stdlib.h>

#include "drive/drive.h"

/* A top-level window or an MDI child. */
static bool is_closable(user *u, const window *w)
{
    return window_is_visible(u, w) &&
           (w->parent == DESKTOP || window_of(u, w->parent)->kind == ENTRY_MDI_CLIENT);
}

scene scene_of(emu16 *m)
{
    kernel_call call;
    user *u = drive_enter(m, &call);
    scene seen = {0};
    for (window *w = &u->s->desktop; (w = window_after(u, w, &u->s->desktop)) != NULL;) {
        if (is_closable(u, w) && seen.count < COUNT_OF(seen.windows))
            seen.windows[seen.count++] = w->handle;
    }
    return seen;
}

static bool is_new(user *u, const window *w, const scene *since)
{
    for (size_t i = 0; i < since->count; i++) {
        if (since->windows[i] == w->handle)
            return false;
    }
    return is_closable(u, w) && since->count < COUNT_OF(since->windows);
}

/* The text's label, or "#id" where a script could not name it by that. */
static void append_name(text_buffer *out, const char *text, uint16_t id, bool is_shared)
{
    char label[LABEL_SIZE];
    label_from(text, strlen(text), label);
    bool is_plain = !is_shared && *label != '\0' && strpbrk(label, ">#\"") == NULL;
    for (const char *c = label; *c != '\0'; c++)
        is_plain &= (uint8_t)*c < 0x7F || (uint8_t)*c >= 0xA0;
    if (!is_plain)
        (void)snprintf(label, sizeof label, "#%u", id);
    text_append_latin1(out, label);
}

static bool has_namesake(user *u, const menu *holder, const menu_item *item)
{
    BLOB_EACH (menu_item, other, u, holder->items) {
        if (other < item &&
            label_matches(blob_text(u, other->text), 0, blob_text(u, item->text), item->text.size))
            return true;
    }
    return false;
}

/* `path` is the line so far. A pop-up that cannot be named is left out of it. */
static void list_menu(user *u, uint16_t handle, text_buffer *path, text_buffer *lines)
{
    const menu *listed = menu_visit(u, handle);
    if (listed == NULL)
        return;
    const size_t size = path->size;
    BLOB_EACH (menu_item, item, u, listed->items) {
        if (item->flags & MF_SEPARATOR)
            continue;
        append_name(path, blob_text(u, item->text), item->id, has_namesake(u, listed, item));
        if (path->failed)
            break;
        if (item->flags & MF_POPUP) {
            if (path->bytes[size] == '#')
                path->size = size;
            else
                text_append(path, " > ", 3);
            list_menu(u, item->id, path, lines);
        } else if (item->id < SC_SIZE) {
            text_append(lines, path->bytes, path->size);
            text_append(lines, "\n", 1);
        }
        path->size = size;
    }
}

static void list_menus(user *u, uint16_t first, uint16_t second, text_buffer *lines)
{
    text_buffer path = {0};
    text_append(&path, "menu ", 5);
    menu_begin_search(u);
    list_menu(u, first, &path, lines);
    list_menu(u, second, &path, lines);
    lines->failed |= path.failed;
    free(path.bytes);
}

static void list_buttons(user *u, window *front, text_buffer *lines)
{
    for (window *w = front; (w = window_after(u, w, front)) != NULL;) {
        if (!window_may_be_pressed(w) || !window_is_usable(w) || !window_is_visible(u, w))
            continue;
        text_append(lines, "press ", 6);
        append_name(lines, blob_text(u, w->text), w->menu,
                    script_find_control(u, front, blob_text(u, w->text), true) != w);
        text_append(lines, "\n", 1);
    }
}

/* A file dialog is only cancelled, as no file's name can be guessed. */
static void list_answers(user *u, const user_prompt *prompt, text_buffer *lines)
{
    if (prompt->kind == PROMPT_MENU)
        list_menus(u, prompt->menu, 0, lines);
    for (const uint8_t *id = prompt->buttons; *id != 0; id++) {
        if (*id != prompt_refusal(prompt))
            text_print(text_buffer_writer(lines), "press %s\n", prompt_button_name(*id));
    }
}

void choices_list(emu16 *m, const scene *since, text_buffer *lines)
{
    kernel_call call;
    user *u = drive_enter(m, &call);
    window *front = window_in_front(u);
    const window *owner = window_with_menu(u);
    if (u->s->prompt.kind != PROMPT_NONE) {
        list_answers(u, &u->s->prompt, lines);
    } else if (front != NULL && (since == NULL || is_new(u, front, since))) {
        if (owner != NULL && (since == NULL || owner == front))
            list_menus(u, owner->menu, owner->system_menu, lines);
        list_buttons(u, front, lines);
    }
}

void choices_list_items(emu16 *m, text_buffer *lines)
{
    const bool is_modal = choices_are_modal(m);
    kernel_call call;
    user *u = drive_enter(m, &call);
    const window *owner = is_modal ? NULL : window_with_menu(u);
    if (owner != NULL)
        list_menus(u, owner->menu, 0, lines);
}

bool choices_close(emu16 *m, const scene *since, bool is_closing, text_buffer *line)
{
    kernel_call call;
    user *u = drive_enter(m, &call);
    const window *front = window_in_front(u);
    const user_prompt *prompt = &u->s->prompt;
    if (is_closing && prompt->kind == PROMPT_BUTTONS) {
        /* Yes, No and Cancel ask whether to save. The others ask whether to go on. */
        const bool offers_saving = prompt->buttons[2] == IDCANCEL;
        text_print(text_buffer_writer(line), "press %s\n",
                   prompt_button_name(prompt->buttons[offers_saving]));
        return true;
    }
    if (prompt->kind != PROMPT_NONE ||
        (front != NULL && front->control.dialog.is_modal && is_new(u, front, since))) {
        text_append(line, "cancel\n", 7);
        return true;
    }
    for (window *w = &u->s->desktop; (w = window_after(u, w, &u->s->desktop)) != NULL;) {
        if (is_new(u, w, since) && (w == front || w->text.size != 0)) {
            text_print(text_buffer_writer(line), "close%s", w == front ? "" : " ");
            text_append_latin1(line, w == front ? "" : blob_text(u, w->text));
            text_append(line, "\n", 1);
            return true;
        }
    }
    return false;
}

bool choices_are_modal(emu16 *m)
{
    kernel_call call;
    user *u = drive_enter(m, &call);
    const window *front = window_in_front(u);
    return u->s->prompt.kind != PROMPT_NONE || (front != NULL && window_is_modal(u, front));
}

bool choices_allow_click(emu16 *m)
{
    kernel_call call;
    user *u = drive_enter(m, &call);
    const window *front = window_in_front(u);
    return u->s->prompt.kind == PROMPT_NONE && front != NULL && window_is_usable(front);
}

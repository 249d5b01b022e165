/* Carrying out a script's actions. */
#include "os/win16/user/script.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/text.h"

void label_from(const char *text, size_t length, char label[LABEL_SIZE])
{
    size_t size = 0;
    for (size_t i = 0; i < length && text[i] != '\t' && size + 1 < LABEL_SIZE; i++) {
        /* A resource's \a, which is stored as either, puts the shortcut at the right edge. */
        if ((text[i] == '\a' || text[i] == '\b') && size != 0)
            break;
        const bool is_blank = (uint8_t)text[i] <= ' ';
        if (text[i] != '&' && !(is_blank && size == 0))
            label[size++] = (char)(is_blank ? ' ' : text[i]);
    }
    while (size != 0 && strchr(" .:", label[size - 1]) != NULL)
        size--;
    label[size] = '\0';
}

static bool differ_only_in_case(const char *a, const char *b)
{
    for (; *a != '\0' && ansi_lower((uint8_t)*a) == ansi_lower((uint8_t)*b); a++)
        b++;
    return *a == *b;
}

bool label_matches(const char *text, uint16_t id, const char *wanted, size_t length)
{
    char label[LABEL_SIZE];
    char wanted_label[LABEL_SIZE];
    char number[8] = "";
    label_from(text, strlen(text), label);
    label_from(wanted, length, wanted_label);
    if (*wanted_label == '#')
        (void)snprintf(number, sizeof number, "#%u", id);
    if (*wanted_label == '\0')
        return length != 0 && strlen(text) == length && memcmp(text, wanted, length) == 0;
    return differ_only_in_case(label, wanted_label) || strcmp(number, wanted_label) == 0;
}

void label_add_to_list(const char *label, char *list, size_t size)
{
    const size_t length = strlen(list);
    if (*label != '\0')
        (void)snprintf(list + length, size - length, "%s%s", length != 0 ? ", " : "", label);
}

bool script_is_driving(const user *u)
{
    return u->s->script.pauses ||
           u->s->script.next < BLOB_COUNT(u->s->script.actions, script_action);
}

const script_action *script_current(user *u)
{
    return BLOB_ITEM(u, u->s->script.actions, script_action, u->s->script.next - 1);
}

bool script_fail(user *u, const char *format, ...)
{
    char cause[EMU16_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    text_buffer shown = {0};
    text_append_latin1(&shown, cause);
    struct script_state *script = &u->s->script;
    u->stop = error_at(machine_error(u->k->m), EMU16_NOT_FOUND, blob_text(u, script->name),
                       script_current(u)->line, "%s", shown.bytes != NULL ? shown.bytes : "");
    free(shown.bytes);
    script->next = BLOB_COUNT(script->actions, script_action);
    script->pauses = false;
    return false;
}

/* ---- Actions in the window in front ---- */

window *script_find_control(user *u, window *front, const char *name, bool only_buttons)
{
    for (window *w = front; (w = window_after(u, w, front)) != NULL;) {
        if (window_is_visible(u, w) &&
            (!only_buttons || (w->kind != ENTRY_STATIC && w->kind != ENTRY_EDIT)) &&
            label_matches(blob_text(u, w->text), w->menu, name, strlen(name)))
            return w;
    }
    return NULL;
}

static gdi_point middle_of(const window *w)
{
    return make_point(width_of(w->client) / 2, height_of(w->client) / 2);
}

/* A button that shows a picture may have no text, so the standard IDs have names too. */
static const window *find_button(user *u, window *front, const char *name)
{
    const window *button = script_find_control(u, front, name, true);
    for (uint16_t id = IDOK; button == NULL && id <= IDNO; id++) {
        const window *control = window_child(u, front, id);
        if (control != NULL && control->kind == ENTRY_NONE && window_is_visible(u, control) &&
            label_matches(prompt_button_name(id), id, name, strlen(name)))
            button = control;
    }
    return button;
}

static void fail_listing_buttons(user *u, window *front, const char *name)
{
    char list[256] = "";
    for (window *w = front; (w = window_after(u, w, front)) != NULL;) {
        char label[LABEL_SIZE];
        label_from(blob_text(u, w->text), w->text.size, label);
        if (*label == '\0')
            (void)snprintf(label, sizeof label, "#%u", w->menu);
        if (window_may_be_pressed(w) && window_is_visible(u, w))
            label_add_to_list(label, list, sizeof list);
    }
    script_fail(u, "\"%s\" has no button \"%s\"; it has: %s", blob_text(u, front->text), name,
                *list != '\0' ? list : "none");
}

static void press(user *u, window *front, const char *text)
{
    const window *button = find_button(u, front, text);
    if (button == NULL)
        fail_listing_buttons(u, front, text);
    else if (button->style & WS_DISABLED)
        script_fail(u, "the button \"%s\" is disabled", text);
    else
        mouse_click(u, button, middle_of(button), WM_LBUTTONDOWN);
}

/* A label stands for the control that follows it. */
static void focus(user *u, window *front, const char *text)
{
    const window *control = script_find_control(u, front, text, false);
    while (control != NULL && control->kind == ENTRY_STATIC)
        control = window_of(u, control->next);
    if (control == NULL || (control->style & WS_DISABLED))
        script_fail(u, "\"%s\" has no enabled control \"%s\"", blob_text(u, front->text), text);
    else
        dialog_focus(u, control);
}

static void type(user *u, const char *text)
{
    for (; *text != '\0'; text++) {
        const uint16_t key = key_for_character((uint8_t)*text);
        if (key != 0)
            key_press(u, key);
        else
            input_add(u, 0, WM_CHAR, (uint8_t)*text, 1);
    }
}

static int find_in_list(user *u, const window *w, const char *text)
{
    int index = 0;
    BLOB_EACH (list_item, item, u, w->control.list.items) {
        if (label_matches(blob_text(u, item->text), (uint16_t)(index + 1), text, strlen(text)))
            return index;
        index++;
    }
    return -1;
}

/* The list that has the focus comes first. */
static void select_item(user *u, window *front, const char *text)
{
    window *found = NULL;
    for (window *w = front; (w = window_after(u, w, front)) != NULL;) {
        if (window_is_visible(u, w) && window_is_usable(w) && find_in_list(u, w, text) >= 0 &&
            (found == NULL || w->handle == u->s->focus))
            found = w;
    }
    if (found == NULL) {
        script_fail(u, "no list in \"%s\" has an item \"%s\"", blob_text(u, front->text), text);
        return;
    }
    focus_set(u, found->handle);
    list_choose(u, found, (uint16_t)find_in_list(u, found, text));
}

static void click(user *u, window *front, const script_action *action)
{
    const gdi_point origin = window_origin(u, front);
    const gdi_point place = point_from(action->number);
    const gdi_point on_screen = make_point(origin.x + place.x, origin.y + place.y);
    const window *hit =
        u->s->capture != 0 ? window_of(u, u->s->capture) : window_at(u, front, on_screen);
    const gdi_point corner = window_origin(u, hit);
    const gdi_point inside = make_point(on_screen.x - corner.x, on_screen.y - corner.y);
    mouse_click(u, hit, inside, action->verb == VERB_RIGHT_CLICK ? WM_RBUTTONDOWN : WM_LBUTTONDOWN);
    if (action->verb == VERB_DOUBLE_CLICK)
        mouse_click(u, hit, inside,
                    class_of(u, hit)->is.style & CS_DBLCLKS ? WM_LBUTTONDBLCLK : WM_LBUTTONDOWN);
}

static void cancel(user *u, window *front)
{
    if (front->kind == ENTRY_DIALOG)
        dialog_ask_to_cancel(u, front);
    else
        script_fail(u, "there is no dialog to cancel");
}

/* The title may be that of any visible window. */
static void close_titled(user *u, window *front, const char *text)
{
    const window *w = *text != '\0' ? script_find_control(u, &u->s->desktop, text, true) : front;
    if (w == NULL) {
        script_fail(u, "there is no window \"%s\"", text);
        return;
    }
    idle_note_close(u, w);
    window_ask_to_close(u, w);
}

static void act_in_window(user *u, window *front, const script_action *action, const char *text)
{
    if (action->verb == VERB_PRESS)
        press(u, front, text);
    else if (action->verb == VERB_TYPE)
        type(u, text);
    else if (action->verb == VERB_KEY)
        key_press(u, (uint16_t)action->number);
    else if (action->verb == VERB_FOCUS)
        focus(u, front, text);
    else if (action->verb == VERB_SELECT)
        select_item(u, front, text);
    else if (action->verb == VERB_CANCEL)
        cancel(u, front);
    else if (action->verb == VERB_CLOSE)
        close_titled(u, front, text);
    else
        click(u, front, action);
}

/* ---- Other actions ---- */

static bool prompt_shows(user *u, const user_prompt *prompt, const char *text)
{
    for (const uint8_t *id = prompt->buttons; prompt->kind != PROMPT_MENU && *id != 0; id++) {
        if (strstr(prompt_button_name(*id), text))
            return true;
    }
    return strstr(blob_text(u, prompt->title), text) || strstr(blob_text(u, prompt->text), text);
}

static bool caption_shows(user *u, const window *w, const char *text)
{
    char shown[KEPT_TEXT + 1];
    shown[text_drop_prefixes(shown, blob_text(u, w->text), w->text.size)] = '\0';
    return strstr(blob_text(u, w->text), text) || strstr(shown, text);
}

static bool is_shown(user *u, const char *text)
{
    if (u->s->prompt.kind != PROMPT_NONE && prompt_shows(u, &u->s->prompt, text))
        return true;
    for (window *w = &u->s->desktop; (w = window_after(u, w, &u->s->desktop)) != NULL;) {
        char label[LABEL_SIZE];
        label_from(blob_text(u, w->text), w->text.size, label);
        if (!window_is_visible(u, w))
            continue;
        if (caption_shows(u, w, text) || strstr(label, text) ||
            strstr(blob_text(u, w->drawn), text))
            return true;
        BLOB_EACH (list_item, item, u, w->control.list.items) {
            if (strstr(blob_text(u, item->text), text))
                return true;
        }
    }
    return false;
}

static void expect(user *u, const window *front, const char *text)
{
    const blob title = u->s->prompt.kind != PROMPT_NONE ? u->s->prompt.title
                       : front != NULL                  ? front->text
                                                        : (blob){0};
    if (!is_shown(u, text))
        script_fail(u, "no window shows \"%s\"; the one in front is \"%s\"", text,
                    blob_text(u, title));
}

/* A key presses the default button, the refusing one, or the one that has it as its initial. */
static bool chooses_button(const user_prompt *prompt, uint8_t id, const script_action *action,
                           const char *text)
{
    const char *name = prompt_button_name(id);
    const uint8_t key = (uint8_t)action->number;
    if (action->verb != VERB_KEY)
        return action->verb == VERB_PRESS && label_matches(name, id, text, strlen(text));
    return key == VK_ESCAPE ? id == prompt_refusal(prompt)
                            : prompt->kind == PROMPT_BUTTONS &&
                                  (key == VK_RETURN ? id == prompt->usual : key == (uint8_t)*name);
}

static void answer_prompt(user *u, const script_action *action, const char *text)
{
    user_prompt *prompt = &u->s->prompt;
    char buttons[32] = "";
    for (const uint8_t *id = prompt->buttons; *id != 0; id++) {
        if (chooses_button(prompt, *id, action, text))
            prompt->answer = *id;
        (void)snprintf(buttons + strlen(buttons), sizeof buttons - strlen(buttons), "%s%s",
                       id == prompt->buttons ? "" : " or ", prompt_button_name(*id));
    }
    if (action->verb == VERB_CANCEL)
        prompt->answer = prompt_refusal(prompt);
    if (action->verb == VERB_FILE && prompt->kind == PROMPT_FILE &&
        blob_set_text(u, &prompt->text, text))
        prompt->answer = IDOK;
    if (prompt->answer == 0)
        script_fail(u, "\"%s\" is waiting for an answer: %spress %s",
                    prompt->kind == PROMPT_MENU ? "a pop-up menu" : blob_text(u, prompt->title),
                    prompt->kind == PROMPT_FILE ? "give it a file, or " : "", buttons);
}

void script_step(user *u)
{
    struct script_state *script = &u->s->script;
    if (script->next == BLOB_COUNT(script->actions, script_action)) {
        script->pauses = false;
        script->has_paused = true;
        u->stop = machine_fail(u->k->m, EMU16_STOPPED, "the program is waiting for its user");
        return;
    }
    script->next++;
    const script_action *action = script_current(u);
    if (action->verb != VERB_WAIT && action->verb != VERB_EXPECT)
        u->s->idle.closed_by_script = u->s->idle.insistence = 0;
    const char *text = blob_text(u, action->text);
    const prompt_kind prompt = u->s->prompt.kind;
    window *front = window_in_front(u);
    if (action->verb == VERB_WAIT)
        u->s->idle.wake_at = cpu_clock(u->k->cpu) + clock_from_milliseconds(action->number);
    else if (action->verb == VERB_EXPECT)
        expect(u, front, text);
    else if (action->verb == VERB_MENU && (prompt == PROMPT_NONE || prompt == PROMPT_MENU))
        queue_job(u, menu_choose, 0, 0, 0, 0);
    else if (action->verb == VERB_KEY && prompt == PROMPT_MENU && action->number != VK_ESCAPE)
        queue_job(u, menu_choose_by_key, 0, 0, (uint8_t)action->number, 0);
    else if (prompt != PROMPT_NONE)
        answer_prompt(u, action, text);
    else if (action->verb == VERB_FILE)
        script_fail(u, "no Open or Save As dialog is waiting");
    else if (front == NULL)
        script_fail(u, "the program has no window");
    else
        act_in_window(u, front, action, text);
}

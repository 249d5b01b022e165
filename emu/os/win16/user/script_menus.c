/* Choosing a menu item by its text or key. Opening a pop-up on the way may change its items. */
#include <ctype.h>

#include "os/win16/user/script.h"

#define MENU_HAS_CLOSED 0xFFFFU /* as the lparam of WM_MENUSELECT */

window *window_with_menu(user *u)
{
    window *w = window_in_front(u);
    for (unsigned depth = 0; w != NULL && w->menu == 0 && w->owner != 0 &&
                             !w->control.dialog.is_modal && depth < MAX_OWNER_DEPTH;
         depth++)
        w = window_of(u, w->owner);
    return w != NULL && !(w->style & WS_DISABLED) ? w : NULL;
}

static menu_item *search_for(user *u, uint16_t handle, const char *name, size_t length,
                             bool *is_exact)
{
    const menu *searched = menu_visit(u, handle);
    if (searched == NULL)
        return NULL;
    BLOB_EACH (menu_item, item, u, searched->items) {
        *is_exact = !(item->flags & MF_SEPARATOR) &&
                    label_matches(blob_text(u, item->text), item->flags & MF_POPUP ? 0 : item->id,
                                  name, length);
        if (*is_exact)
            return item;
    }
    menu_item *way = NULL;
    BLOB_EACH (menu_item, item, u, searched->items) {
        if (way == NULL && (item->flags & MF_POPUP) &&
            search_for(u, item->id, name, length, is_exact) != NULL)
            way = item;
    }
    *is_exact = false;
    return way;
}

/* The item that has this name, or else the pop-up that has it at some depth. */
static menu_item *find_way(user *u, uint16_t handle, const char *name, size_t length,
                           bool *is_exact)
{
    menu_begin_search(u);
    return search_for(u, handle, name, length, is_exact);
}

static uint32_t fail_listing(user *u, uint16_t handle, const char *problem, const char *name,
                             size_t length)
{
    char list[256] = "";
    const menu *shown = menu_of(u, handle);
    BLOB_EACH (menu_item, item, u, shown != NULL ? shown->items : (blob){0}) {
        char label[LABEL_SIZE];
        label_from(blob_text(u, item->text), item->text.size, label);
        label_add_to_list(label, list, sizeof list);
    }
    return script_fail(u, "%s \"%.*s\"; the menu has: %s", problem, (int)length, name,
                       *list != '\0' ? list : "nothing");
}

/*
 * In the jobs below, the window owns the menu, `wparam` is the menu, and the message is WM_COMMAND
 * or WM_SYSCOMMAND.
 */

static void tell_selection(user *u, const job *j, const menu_item *item)
{
    const unsigned flags = item->flags | MF_HILITE | (j->message == WM_SYSCOMMAND ? MF_SYSMENU : 0);
    if (!u->s->script.only_looks)
        send_message(u, j->window, WM_MENUSELECT, item->id, make_long(flags, j->wparam));
}

static uint32_t choose_item(user *u, const job *j, const menu_item *item)
{
    tell_selection(u, j, item);
    if (!u->s->script.only_looks) {
        send_message(u, j->window, WM_MENUSELECT, 0, MENU_HAS_CLOSED);
        input_add(u, j->window, j->message, item->id, 0);
    }
    u->s->prompt.answer = IDOK;
    return true;
}

static void open_popup(user *u, job *j, const menu_item *item)
{
    const uint32_t position =
        (uint32_t)(item - (menu_item *)blob_data(u, menu_of(u, j->wparam)->items));
    tell_selection(u, j, item);
    j->wparam = item->id;
    send_message(u, j->window, WM_INITMENUPOPUP, item->id, position);
}

/* Goes one menu further along the action's text. Its locals are the place there, and the depth. */
static ROUTINE(follow_path)
{
    const uint16_t handle = j->wparam;
    uint16_t *at = &j->local[0];
    const char *name = blob_text(u, script_current(u)->text) + *at;
    name += strspn(name, " ");
    size_t length = strcspn(name, ">");
    const char *rest = name + length + (name[length] != '\0');
    while (length != 0 && name[length - 1] == ' ')
        length--;
    bool is_exact;
    const menu_item *item =
        j->local[1]++ < MAX_MENU_DEPTH ? find_way(u, handle, name, length, &is_exact) : NULL;
    if (item == NULL)
        return fail_listing(u, handle, "there is no menu item", name, length);
    if (item->flags & (MF_GRAYED | MF_DISABLED))
        return script_fail(u, "the menu item \"%.*s\" is disabled", (int)length, name);
    if (!(item->flags & MF_POPUP)) {
        if (*rest != '\0')
            return script_fail(u, "the menu item \"%.*s\" has no submenu", (int)length, name);
        return choose_item(u, j, item);
    }
    if (is_exact && *rest == '\0')
        return fail_listing(u, item->id, "name an item of", name, length);
    if (is_exact)
        *at = (uint16_t)(rest - blob_text(u, script_current(u)->text));
    open_popup(u, j, item);
    return resume_at(u, 1);
}

ROUTINE(menu_choose)
{
    const user_prompt *prompt = &u->s->prompt;
    window *owner = prompt->kind == PROMPT_MENU ? window_of(u, prompt->owner) : window_with_menu(u);
    if (owner == NULL)
        return script_fail(u, "no window has a menu");
    const char *path = blob_text(u, script_current(u)->text);
    const uint16_t bar = prompt->kind == PROMPT_MENU ? prompt->menu : owner->menu;
    bool is_exact;
    const bool is_system =
        find_way(u, bar, path, strcspn(path, ">"), &is_exact) == NULL &&
        find_way(u, menu_system(u, owner), path, strcspn(path, ">"), &is_exact) != NULL;
    if (bar == 0 && !is_system)
        return script_fail(u, "the window in front, \"%s\", has no menu",
                           blob_text(u, owner->text));
    if (prompt->kind != PROMPT_MENU)
        send_message(u, owner->handle, WM_INITMENU, is_system ? owner->system_menu : bar, 0);
    queue_job(u, follow_path, owner->handle,
              is_system || (prompt->kind == PROMPT_MENU && prompt->is_system_menu) ? WM_SYSCOMMAND
                                                                                   : WM_COMMAND,
              is_system ? owner->system_menu : bar, 0);
    return 0;
}

/* An item without an ampersand answers to its first letter. */
static const menu_item *item_for_key(user *u, uint16_t handle, uint8_t key)
{
    const menu *searched = menu_of(u, handle);
    const menu_item *by_initial = NULL;
    BLOB_EACH (menu_item, item, u, searched != NULL ? searched->items : (blob){0}) {
        const char *text = blob_text(u, item->text);
        if (has_mnemonic(text, key))
            return item;
        if (by_initial == NULL && key != 0 && strchr(text, '&') == NULL &&
            toupper((uint8_t)*text) == toupper(key))
            by_initial = item;
    }
    return by_initial;
}

/* The key is the job's first local. A pop-up that it opens waits for the script's next line. */
static ROUTINE(follow_key)
{
    user_prompt *prompt = &u->s->prompt;
    const bool is_open = prompt->kind == PROMPT_MENU;
    const menu_item *item = item_for_key(u, j->wparam, (uint8_t)j->local[0]);
    if (item == NULL || (item->flags & (MF_GRAYED | MF_DISABLED)))
        return is_open && fail_listing(u, j->wparam, "no enabled menu item has the key",
                                       (const char *)j->local, 1);
    if (!(item->flags & MF_POPUP))
        return choose_item(u, j, item);
    open_popup(u, j, item);
    if (is_open)
        prompt->menu = j->wparam;
    else
        prompt_open_menu(u, w->handle, j->wparam, false);
    return true;
}

ROUTINE(menu_open_by_key)
{
    if (j->wparam == ' ' && menu_system(u, w) != 0) {
        send_message(u, w->handle, WM_INITMENU, w->system_menu, 0);
        send_message(u, w->handle, WM_INITMENUPOPUP, w->system_menu, make_long(0, true));
        prompt_open_menu(u, w->handle, w->system_menu, true);
    } else if (!(w->style & WS_CHILD) && w->menu != 0) {
        send_message(u, w->handle, WM_INITMENU, w->menu, 0);
        queue_job(u, follow_key, w->handle, WM_COMMAND, w->menu, 0)->local[0] = j->wparam;
    }
    return 0;
}

ROUTINE(menu_choose_by_key)
{
    const user_prompt *prompt = &u->s->prompt;
    queue_job(u, follow_key, prompt->owner, prompt->is_system_menu ? WM_SYSCOMMAND : WM_COMMAND,
              prompt->menu, 0)
        ->local[0] = j->wparam;
    return 0;
}

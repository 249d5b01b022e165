/* Menus: their items, templates and lifetime. */
#include "image/ne_resources.h"
#include "os/win16/user/user.h"

menu *menu_of(user *u, uint16_t handle)
{
    return record_of(u, handle, EMU16_OBJECT_MENU, sizeof(menu));
}

menu *menu_given(user *u, uint16_t handle)
{
    return object_check(u->call, handle, KIND(MENU)) != NULL ? menu_of(u, handle) : NULL;
}

uint16_t menu_create(user *u)
{
    const uint16_t handle = object_create(u->call, EMU16_OBJECT_MENU, RECORD_HEADER);
    menu *made = record_attach(u, handle, sizeof *made);
    return made != NULL ? made->handle = handle : 0;
}

bool menu_insert(user *u, menu *into, uint32_t position, menu_item item, const char *text)
{
    if (item.flags & MF_POPUP)
        object_hold(u->k, item.id, into->handle);
    if (item.flags & MF_SEPARATOR)
        item.flags |= MF_GRAYED | MF_DISABLED;
    return blob_set_text(u, &item.text, text) &&
           BLOB_INSERT(u, &into->items, smaller(position, BLOB_COUNT(into->items, menu_item)),
                       item);
}

void menu_remove(user *u, menu *from, menu_item *item, bool destroys)
{
    const uint16_t popup = item->flags & MF_POPUP ? item->id : 0;
    blob_free(u, &item->text);
    BLOB_REMOVE(u, &from->items, item);
    object_hold(u->k, popup, 0);
    if (destroys)
        menu_destroy(u, popup);
}

/* A menu goes before its pop-ups, so that one which holds itself ends the recursion. */
void menu_destroy(user *u, uint16_t handle)
{
    const menu *doomed = menu_of(u, handle);
    if (doomed == NULL)
        return;
    blob items = doomed->items;
    record_destroy(u, handle, sizeof *doomed);
    BLOB_EACH (menu_item, item, u, items) {
        blob_free(u, &item->text);
        if (item->flags & MF_POPUP)
            menu_destroy(u, item->id);
    }
    blob_free(u, &items);
}

static uint16_t read_menu(user *u, template_reader *reader, unsigned depth)
{
    const uint16_t handle = depth < MAX_MENU_DEPTH ? menu_create(u) : 0;
    for (bool is_last = handle == 0; !is_last;) {
        menu_item item = {.flags = (uint16_t)template_number(reader, 2)};
        is_last = item.flags & MF_END;
        item.flags &= (uint16_t)~MF_END;
        item.id = item.flags & MF_POPUP ? 0 : (uint16_t)template_number(reader, 2);
        const char *text = template_text(reader);
        if (item.flags & MF_POPUP)
            item.id = read_menu(u, reader, depth + 1);
        else if (*text == '\0' && item.id == 0)
            item.flags |= MF_SEPARATOR;
        if (!menu_insert(u, menu_of(u, handle), UINT32_MAX, item, text) || reader->is_cut ||
            ((item.flags & MF_POPUP) && item.id == 0)) {
            menu_destroy(u, handle);
            return 0;
        }
    }
    return handle;
}

uint16_t menu_from_template(user *u, template_reader *reader)
{
    const uint32_t version = template_number(reader, 2);
    (void)template_number(reader, template_number(reader, 2));
    return version != 0 || reader->is_cut ? 0 : read_menu(u, reader, 0);
}

uint16_t menu_load(user *u, uint16_t instance, const char *name)
{
    template_reader reader = template_from_resource(u, instance, RT_MENU, name);
    return menu_from_template(u, &reader);
}

uint16_t menu_system(user *u, window *w)
{
    static const struct {
        uint16_t id;
        const char *text;
    } items[] = {{SC_RESTORE, "&Restore"},
                 {SC_MOVE, "&Move"},
                 {SC_SIZE, "&Size"},
                 {SC_MINIMIZE, "Mi&nimize"},
                 {SC_MAXIMIZE, "Ma&ximize"},
                 {0, ""},
                 {SC_CLOSE, "&Close\tAlt+F4"},
                 {0, ""},
                 {SC_TASKLIST, "S&witch To...\tCtrl+Esc"}};
    if (menu_of(u, w->system_menu) != NULL || !(w->style & WS_SYSMENU))
        return w->system_menu;
    w->system_menu = menu_create(u);
    object_hold(u->k, w->system_menu, w->handle);
    for (size_t i = 0; i < COUNT_OF(items) && w->system_menu != 0; i++)
        menu_insert(u, menu_of(u, w->system_menu), UINT32_MAX,
                    (menu_item){.flags = items[i].id == 0 ? MF_SEPARATOR : 0, .id = items[i].id},
                    items[i].text);
    return w->system_menu;
}

void menu_begin_search(user *u)
{
    u->s->menu_searches++;
}

const menu *menu_visit(user *u, uint16_t handle)
{
    menu *visited = menu_of(u, handle);
    if (visited == NULL || visited->search == u->s->menu_searches)
        return NULL;
    visited->search = u->s->menu_searches;
    return visited;
}

static menu_item *find_command(user *u, uint16_t *handle, uint16_t id)
{
    const menu *searched = menu_visit(u, *handle);
    if (searched == NULL)
        return NULL;
    BLOB_EACH (menu_item, item, u, searched->items) {
        *handle = item->flags & MF_POPUP ? item->id : searched->handle;
        menu_item *found = item->flags & MF_POPUP ? find_command(u, handle, id)
                           : item->id == id       ? item
                                                  : NULL;
        if (found != NULL)
            return found;
    }
    return NULL;
}

menu_item *menu_find(user *u, uint16_t *handle, uint16_t which, uint16_t flags)
{
    const menu *top = menu_of(u, *handle);
    menu_begin_search(u);
    if (!(flags & MF_BYPOSITION))
        return find_command(u, handle, which);
    return top != NULL && which < BLOB_COUNT(top->items, menu_item)
               ? BLOB_ITEM(u, top->items, menu_item, which)
               : NULL;
}

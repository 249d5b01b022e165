/* The functions for menus. */
#include "os/win16/user/user.h"

/* ChangeMenu's own flags. */
enum {
    MF_CHANGE = 0x80,
    MF_APPEND = 0x100,
    MF_DELETE = 0x200,
    MF_REMOVE = 0x1000
};

#define MENU_FAILURE UINT16_MAX

/* The item that the first two arguments name. */
static menu_item *item_given(user *u, uint16_t flags, menu **holder)
{
    uint16_t handle = WORD_ARGUMENT(0);
    menu_item *item =
        menu_given(u, handle) != NULL ? menu_find(u, &handle, WORD_ARGUMENT(1), flags) : NULL;
    *holder = menu_of(u, item != NULL ? handle : WORD_ARGUMENT(0));
    return item;
}

typedef enum change {
    APPENDS,
    INSERTS,
    REPLACES
} change;

static bool put_item(user *u, change how, uint16_t flags, uint16_t id, emu16_far data)
{
    menu *holder;
    menu_item *old = item_given(u, flags, &holder);
    if (holder == NULL || (old == NULL && how == REPLACES) ||
        ((flags & MF_POPUP) && menu_given(u, id) == NULL))
        return false;
    const uint32_t position = old != NULL && how != APPENDS
                                  ? (uint32_t)(old - (menu_item *)blob_data(u, holder->items))
                                  : UINT32_MAX;
    const uint16_t handle = holder->handle;
    if (how == REPLACES)
        menu_remove(u, holder, old, !(flags & MF_POPUP) || id != old->id);
    const bool has_text = !(flags & (MF_BITMAP | MF_OWNERDRAW | MF_SEPARATOR));
    const menu_item item = {
        (uint16_t)((flags & ~MF_BYPOSITION) | (has_text && data == 0 ? MF_SEPARATOR : 0)), id,
        .data = data};
    return menu_of(u, handle) != NULL &&
           menu_insert(u, holder, position, item, has_text ? user_text(u, data) : "");
}

static bool remove_item(user *u, uint16_t flags, bool destroys)
{
    menu *holder;
    menu_item *item = item_given(u, flags, &holder);
    if (item != NULL)
        menu_remove(u, holder, item, destroys);
    return item != NULL;
}

static ROUTINE(append_menu)
{
    return put_item(u, APPENDS, WORD_ARGUMENT(1), WORD_ARGUMENT(2), ARGUMENT(3));
}

static ROUTINE(insert_menu)
{
    return put_item(u, (change)ROW_VALUE, WORD_ARGUMENT(2), WORD_ARGUMENT(3), ARGUMENT(4));
}

static ROUTINE(remove_menu)
{
    return remove_item(u, WORD_ARGUMENT(2), ROW_VALUE);
}

static ROUTINE(change_menu)
{
    const uint16_t flags = WORD_ARGUMENT(4);
    if (flags & (MF_DELETE | MF_REMOVE))
        return remove_item(u, flags & MF_REMOVE ? MF_BYPOSITION : flags, flags & MF_DELETE);
    return put_item(u,
                    flags & MF_APPEND   ? APPENDS
                    : flags & MF_CHANGE ? REPLACES
                                        : INSERTS,
                    flags & (uint16_t) ~(MF_APPEND | MF_CHANGE), WORD_ARGUMENT(3), ARGUMENT(2));
}

/* The row's value has the flags that may change. */
static ROUTINE(set_flags)
{
    menu *holder;
    menu_item *item = item_given(u, WORD_ARGUMENT(2), &holder);
    if (item == NULL)
        return MENU_FAILURE;
    const uint32_t old = item->flags & ROW_VALUE;
    item->flags = (uint16_t)((item->flags & ~ROW_VALUE) | (ARGUMENT(2) & ROW_VALUE));
    return old;
}

static ROUTINE(get_state)
{
    menu *holder;
    const menu_item *item = item_given(u, WORD_ARGUMENT(2), &holder);
    const menu *popup = item != NULL && (item->flags & MF_POPUP) ? menu_of(u, item->id) : NULL;
    if (popup != NULL)
        return BLOB_COUNT(popup->items, menu_item) << 8 | (item->flags & 0xFFU);
    return item != NULL ? item->flags : MENU_FAILURE;
}

static ROUTINE(get_string)
{
    menu *holder;
    const menu_item *item = item_given(u, WORD_ARGUMENT(4), &holder);
    return user_give_text(u, ARGUMENT(2), INT_ARGUMENT(3),
                          item != NULL ? blob_text(u, item->text) : "");
}

static ROUTINE(get_popup)
{
    menu *holder;
    const menu_item *item = item_given(u, MF_BYPOSITION, &holder);
    return item != NULL && (item->flags & MF_POPUP) ? item->id : 0;
}

static ROUTINE(get_id)
{
    menu *holder;
    const menu_item *item = item_given(u, MF_BYPOSITION, &holder);
    return item != NULL && !(item->flags & MF_POPUP) ? item->id : MENU_FAILURE;
}

static ROUTINE(get_count)
{
    const menu *counted = menu_given(u, WORD_ARGUMENT(0));
    return counted != NULL ? BLOB_COUNT(counted->items, menu_item) : MENU_FAILURE;
}

static ROUTINE(is_menu)
{
    return menu_of(u, WORD_ARGUMENT(0)) != NULL;
}

static ROUTINE(create)
{
    return menu_create(u);
}

static ROUTINE(destroy)
{
    const bool exists = menu_given(u, WORD_ARGUMENT(0)) != NULL;
    menu_destroy(u, WORD_ARGUMENT(0));
    return exists;
}

static ROUTINE(load)
{
    char number[8];
    return menu_load(u, WORD_ARGUMENT(0), user_name(u, ARGUMENT(1), number));
}

static ROUTINE(load_indirect)
{
    template_reader reader = template_from_guest(u, ARGUMENT(0));
    return menu_from_template(u, &reader);
}

static ROUTINE(get_menu)
{
    return w->menu;
}

bool window_set_menu(user *u, window *w, uint16_t handle)
{
    if ((w->style & WS_CHILD) || (handle != 0 && menu_given(u, handle) == NULL))
        return false;
    if ((w->menu == 0) != (handle == 0))
        window_change_in_place(u, w, SWP_FRAMECHANGED);
    object_hold(u->k, w->menu, 0);
    object_hold(u->k, handle, w->handle);
    w->menu = handle;
    return true;
}

static ROUTINE(set_menu)
{
    return window_set_menu(u, w, WORD_ARGUMENT(1));
}

static ROUTINE(get_system_menu)
{
    if (!WORD_ARGUMENT(1))
        return menu_system(u, w);
    menu_destroy(u, w->system_menu);
    return w->system_menu = 0;
}

static ROUTINE(set_system_menu)
{
    const uint16_t handle = WORD_ARGUMENT(1);
    if (menu_given(u, handle) == NULL)
        return false;
    if (handle != w->system_menu)
        menu_destroy(u, w->system_menu);
    w->system_menu = handle;
    object_hold(u->k, w->system_menu, w->handle);
    return true;
}

static ROUTINE(track_popup)
{
    enum {
        OPEN,
        ASK
    };
    const uint16_t owner = WORD_ARGUMENT(5);
    if (j->step == OPEN) {
        if (menu_given(u, WORD_ARGUMENT(0)) == NULL || window_given(u, owner) == NULL)
            return false;
        send_message(u, owner, WM_INITMENU, WORD_ARGUMENT(0), 0);
        send_message(u, owner, WM_INITMENUPOPUP, WORD_ARGUMENT(0), 0);
        return resume_at(u, ASK);
    }
    prompt_open_menu(u, owner, WORD_ARGUMENT(0), false);
    return true;
}

const service user_menu_services[] = {
    {150, "LoadMenu", "wp:w", USER_CALL(load), .traits = ZERO_FAILS},
    {151, "CreateMenu", ":w", USER_CALL(create), .traits = ZERO_FAILS},
    {152, "DestroyMenu", "w:w", USER_CALL(destroy), .traits = ZERO_FAILS},
    {153, "ChangeMenu", "wwpww:w", USER_CALL(change_menu), .traits = ZERO_FAILS},
    {154, "CheckMenuItem", "www:w", USER_CALL(set_flags), .value = MF_CHECKED},
    {155, "EnableMenuItem", "www:w", USER_CALL(set_flags), .value = MF_GRAYED | MF_DISABLED},
    {156, "GetSystemMenu", "ww:w", ON_WINDOW(get_system_menu)},
    {157, "GetMenu", "w:w", ON_WINDOW(get_menu)},
    {158, "SetMenu", "ww:w", ON_WINDOW(set_menu), .traits = ZERO_FAILS},
    {159, "GetSubMenu", "ww:w", USER_CALL(get_popup)},
    {161, "GetMenuString", "wwpww:w", USER_CALL(get_string)},
    {162, "HiliteMenuItem", "wwww:w", serve_constant, .value = true},
    {220, "LoadMenuIndirect", "p:w", USER_CALL(load_indirect), .traits = ZERO_FAILS},
    {250, "GetMenuState", "www:w", USER_CALL(get_state), .traits = ONES_FAIL},
    {263, "GetMenuItemCount", "w:w", USER_CALL(get_count), .traits = ONES_FAIL},
    {264, "GetMenuItemID", "ww:w", USER_CALL(get_id)},
    {280, "SetSystemMenu", "ww:w", ON_WINDOW(set_system_menu), .traits = ZERO_FAILS},
    {358, "IsMenu", "w:w", USER_CALL(is_menu)},
    {410, "InsertMenu", "wwwwp:w", USER_CALL(insert_menu), .traits = ZERO_FAILS, .value = INSERTS},
    {411, "AppendMenu", "wwwp:w", USER_CALL(append_menu), .traits = ZERO_FAILS},
    {412, "RemoveMenu", "www:w", USER_CALL(remove_menu), .traits = ZERO_FAILS},
    {413, "DeleteMenu", "www:w", USER_CALL(remove_menu), .traits = ZERO_FAILS, .value = true},
    {414, "ModifyMenu", "wwwwp:w", USER_CALL(insert_menu), .traits = ZERO_FAILS, .value = REPLACES},
    {415, "CreatePopupMenu", ":w", USER_CALL(create), .traits = ZERO_FAILS},
    {416, "TrackPopupMenu", "wwwwwwp:w", USER_CALL(track_popup)},
    {417, "GetMenuCheckMarkDimensions", ":d", serve_constant, .value = 14 << 16 | 14},
    {418, "SetMenuItemBitmaps", "wwwww:w", serve_constant, .value = true},
    {0}};

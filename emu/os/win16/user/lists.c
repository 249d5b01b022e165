/* List boxes and combo boxes. A combo box is one window, which holds its list and its text. */
#include <strings.h>

#include "os/win16/user/user.h"

enum {
    LBS_NOTIFY = 1,
    LBS_SORT = 2,
    LBS_MULTIPLESEL = 8,
    LBS_OWNERDRAWVARIABLE = 0x20,
    LBS_OWNERDRAW = 0x30,
    LBS_HASSTRINGS = 0x40,
    LBS_EXTENDEDSEL = 0x800
};
enum {
    CBS_TYPE = 3,
    CBS_DROPDOWNLIST = 3,
    CBS_SORT = 0x100,
    CBS_HASSTRINGS = 0x200
};
enum {
    LBN_SELCHANGE = 1,
    LBN_DBLCLK,
    CBN_EDITCHANGE = 5,
    CBN_SELENDOK = 9
};
enum {
    CB_GETEDITSEL = WM_USER,
    CB_LIMITTEXT,
    CB_SETEDITSEL,
    CB_ADDSTRING,
    CB_SHOWDROPDOWN = WM_USER + 15,
    CB_GETDROPPEDSTATE = WM_USER + 23
};

#define LB_ERR UINT32_MAX

static bool is_combo(const window *w)
{
    return w->kind == ENTRY_COMBO_BOX;
}

bool list_is_owner_drawn(const window *w)
{
    return (w->kind == ENTRY_LIST_BOX || is_combo(w)) && (w->style & LBS_OWNERDRAW);
}

uint16_t list_drawn_type(const window *w)
{
    return is_combo(w) ? ODT_COMBOBOX : ODT_LISTBOX;
}

static bool list_has_strings(const window *w)
{
    return !list_is_owner_drawn(w) || (w->style & (is_combo(w) ? CBS_HASSTRINGS : LBS_HASSTRINGS));
}

static bool is_multiple(const window *w)
{
    return !is_combo(w) && (w->style & (LBS_MULTIPLESEL | LBS_EXTENDEDSEL));
}

static uint32_t count_of(const window *w)
{
    return BLOB_COUNT(w->control.list.items, list_item);
}

static list_item *item_at(user *u, const window *w, uint32_t index)
{
    return index < count_of(w) ? BLOB_ITEM(u, w->control.list.items, list_item, index) : NULL;
}

gdi_rect list_item_rect(const window *w, unsigned index)
{
    const struct list_state *list = &w->control.list;
    return make_rect(0, (int16_t)((index - list->top) * list->item_height), width_of(w->client),
                     list->item_height);
}

void list_release(user *u, window *w)
{
    BLOB_EACH (list_item, item, u, w->control.list.items) {
        blob_free(u, &item->text);
    }
    blob_free(u, &w->control.list.items);
}

static uint32_t select_only(user *u, window *w, uint32_t index)
{
    list_item *old = item_at(u, w, w->control.list.chosen - 1U);
    list_item *item = item_at(u, w, index);
    if (old != NULL)
        old->is_selected = false;
    if (item != NULL)
        item->is_selected = true;
    w->control.list.chosen = item != NULL ? (uint16_t)(index + 1) : 0;
    if (is_combo(w))
        blob_set_text(u, &w->text, item != NULL ? blob_text(u, item->text) : "");
    return item != NULL ? index : LB_ERR;
}

/* In an extended list, a plain click or key drops the rest of the selection. */
static bool keeps_selection(const window *w)
{
    return is_multiple(w) && !(w->style & LBS_EXTENDEDSEL);
}

static void tell_of_choice(user *u, window *w)
{
    if (is_combo(w))
        notify_parent(u, w, CBN_SELENDOK);
    if (is_combo(w) || (w->style & LBS_NOTIFY))
        notify_parent(u, w, LBN_SELCHANGE);
}

/* The item must exist. It takes the caret. */
static void mark_item(user *u, window *w, uint32_t index, bool is_selected)
{
    item_at(u, w, index)->is_selected = is_selected;
    w->control.list.chosen = (uint16_t)(index + 1);
}

static void toggle_item(user *u, window *w, uint32_t index)
{
    mark_item(u, w, index, !item_at(u, w, index)->is_selected);
    tell_of_choice(u, w);
}

void list_choose(user *u, window *w, uint16_t index)
{
    for (uint32_t i = 0; is_multiple(w) && !keeps_selection(w) && i < count_of(w); i++)
        item_at(u, w, i)->is_selected = false;
    if (is_multiple(w))
        mark_item(u, w, index, true);
    else
        select_only(u, w, index);
    tell_of_choice(u, w);
}

/* The item is the job's lparam: a pointer to its text, or else its data. */
static uint32_t insert_item(user *u, const job *j, window *w, uint32_t index)
{
    list_item item = {.data = list_has_strings(w) ? 0 : j->lparam};
    if (index > count_of(w) || count_of(w) == INT16_MAX ||
        !blob_set_text(u, &item.text, list_has_strings(w) ? user_text(u, j->lparam) : "") ||
        !BLOB_INSERT(u, &w->control.list.items, index, item))
        return LB_ERR;
    if (w->control.list.chosen > index)
        w->control.list.chosen++;
    window_invalidate(u, w, NULL, true, false);
    return index;
}

static ROUTINE(compare_item)
{
    const list_item *item = item_at(u, w, j->wparam);
    /* COMPAREITEMSTRUCT */
    const uint16_t comparison[] = {list_drawn_type(w),
                                   w->menu,
                                   w->handle,
                                   UINT16_MAX,
                                   (uint16_t)j->lparam,
                                   (uint16_t)(j->lparam >> 16),
                                   j->wparam,
                                   (uint16_t)item->data,
                                   (uint16_t)(item->data >> 16)};
    send_message(u, w->parent, WM_COMPAREITEM, w->menu,
                 scratch_push(u, comparison, sizeof comparison));
    return forward(u);
}

/* A binary search, in which the parent compares items that have no text. */
static ROUTINE(add_in_order)
{
    uint16_t *low = &j->local[0];
    uint16_t *high = &j->local[1];
    if (j->step == 0)
        *high = (uint16_t)count_of(w);
    else if ((int16_t)u->answer < 0)
        *high = (uint16_t)((*low + *high) / 2);
    else
        *low = (uint16_t)((*low + *high) / 2 + 1);
    *high = (uint16_t)smaller(*high, count_of(w));
    if (*low >= *high)
        return insert_item(u, j, w, *high);
    const uint16_t middle = (uint16_t)((*low + *high) / 2);
    if (list_has_strings(w))
        u->answer =
            strcasecmp(user_text(u, j->lparam), blob_text(u, item_at(u, w, middle)->text)) < 0
                ? UINT32_MAX
                : 1;
    else
        queue_job(u, compare_item, w->handle, 0, middle, j->lparam);
    return resume_at(u, 1);
}

/* The parent of an owner-drawn list hears of each item that goes, so that it can free its data. */
static ROUTINE(delete_item)
{
    list_item *item = item_at(u, w, j->wparam);
    if (item == NULL)
        return LB_ERR;
    if (j->step == 0 && list_is_owner_drawn(w)) {
        /* DELETEITEMSTRUCT */
        const uint16_t deletion[] = {
            list_drawn_type(w),          w->menu, j->wparam, w->handle, (uint16_t)item->data,
            (uint16_t)(item->data >> 16)};
        send_message(u, w->parent, WM_DELETEITEM, w->menu,
                     scratch_push(u, deletion, sizeof deletion));
        return resume_at(u, 1);
    }
    struct list_state *list = &w->control.list;
    list->chosen =
        list->chosen == j->wparam + 1 ? 0 : (uint16_t)(list->chosen - (list->chosen > j->wparam));
    blob_free(u, &item->text);
    BLOB_REMOVE(u, &list->items, item);
    return count_of(w);
}

static ROUTINE(delete_all)
{
    if (count_of(w) == 0) {
        w->control.list.top = 0;
        select_only(u, w, LB_ERR);
        return true;
    }
    queue_job(u, delete_item, w->handle, 0, (uint16_t)(count_of(w) - 1), 0);
    return resume_at(u, 0);
}

static ROUTINE(measure_items)
{
    enum {
        HEIGHT = 4
    };
    /* MEASUREITEMSTRUCT */
    uint16_t measure[] = {list_drawn_type(w), w->menu, 0, 0, SYSTEM_FONT_HEIGHT, 0, 0};
    if (j->step != 0) {
        user_read(u, scratch_of(u, j), measure, sizeof measure);
    } else if (list_is_owner_drawn(w) && !(w->style & LBS_OWNERDRAWVARIABLE)) {
        send_message(u, w->parent, WM_MEASUREITEM, w->menu,
                     scratch_push(u, measure, sizeof measure));
        return resume_at(u, 1);
    }
    w->control.list.item_height = measure[HEIGHT];
    return 0;
}

static uint32_t find_item(user *u, const job *j, const window *w)
{
    const char *text = list_has_strings(w) ? user_text(u, j->lparam) : NULL;
    const size_t length = text != NULL ? strlen(text) + (j->message == LB_FINDSTRINGEXACT) : 0;
    for (uint32_t i = 0; i < count_of(w); i++) {
        const uint32_t index = ((j->wparam < count_of(w) ? j->wparam + 1U : 0) + i) % count_of(w);
        const list_item *item = item_at(u, w, index);
        if (text != NULL ? strncasecmp(blob_text(u, item->text), text, length) == 0
                         : item->data == j->lparam)
            return index;
    }
    return LB_ERR;
}

/* LB_SETSEL, LB_SELITEMRANGE, LB_GETSELCOUNT and LB_GETSELITEMS. */
static uint32_t use_selection(user *u, const job *j, const window *w)
{
    const bool is_all = j->message == LB_SETSEL && (uint16_t)j->lparam == UINT16_MAX;
    const uint32_t first = is_all ? 0 : (uint16_t)j->lparam;
    const uint32_t last = is_all ? UINT16_MAX : j->message == LB_SETSEL ? first : j->lparam >> 16;
    uint16_t count = 0;
    for (uint32_t i = 0; i < count_of(w); i++) {
        list_item *item = item_at(u, w, i);
        if (j->message == LB_SETSEL || j->message == LB_SELITEMRANGE)
            item->is_selected = i >= first && i <= last ? j->wparam != 0 : item->is_selected;
        else if (item->is_selected && j->message == LB_GETSELCOUNT)
            count++;
        else if (item->is_selected && count < j->wparam)
            user_write(u, emu16_far_add(j->lparam, 2 * count++), &(uint16_t){(uint16_t)i},
                       sizeof(uint16_t));
    }
    return count;
}

static uint32_t use_item(user *u, const job *j, const window *w, list_item *item)
{
    const gdi_rect area = list_item_rect(w, j->wparam);
    switch (j->message) {
    case LB_GETSEL:
        return item->is_selected;
    case LB_GETITEMDATA:
        return item->data;
    case LB_SETITEMDATA:
        item->data = j->lparam;
        return true;
    case LB_GETITEMRECT:
        user_write(u, j->lparam, &area, sizeof area);
        return true;
    default:
        if (j->message == LB_GETTEXT && list_has_strings(w))
            user_write(u, j->lparam, blob_text(u, item->text), item->text.size + 1);
        else if (j->message == LB_GETTEXT)
            user_write(u, j->lparam, &item->data, sizeof item->data);
        return list_has_strings(w) ? item->text.size : sizeof item->data;
    }
}

static void obey_key(user *u, window *w, uint16_t key)
{
    const uint32_t chosen = w->control.list.chosen;
    const uint32_t index = key == VK_DOWN   ? chosen
                           : key == VK_UP   ? excess(chosen, 2)
                           : key == VK_HOME ? 0
                           : key == VK_END  ? count_of(w) - 1
                                            : LB_ERR;
    if (key == VK_SPACE && keeps_selection(w) && excess(chosen, 1) < count_of(w))
        toggle_item(u, w, excess(chosen, 1));
    else if (index < count_of(w) && keeps_selection(w))
        w->control.list.chosen = (uint16_t)(index + 1);
    else if (index < count_of(w))
        list_choose(u, w, (uint16_t)index);
}

static void obey_click(user *u, const job *j, window *w)
{
    const uint32_t index =
        w->control.list.top + (j->lparam >> 16) / larger(w->control.list.item_height, 1);
    focus_set(u, w->handle);
    if (is_combo(w) || index >= count_of(w))
        return;
    const bool toggles = keeps_selection(w) || (is_multiple(w) && (j->wparam & MK_CONTROL));
    if (j->message == WM_LBUTTONDOWN && toggles)
        toggle_item(u, w, index);
    else if (j->message == WM_LBUTTONDOWN)
        list_choose(u, w, (uint16_t)index);
    else if (w->style & LBS_NOTIFY)
        notify_parent(u, w, LBN_DBLCLK);
}

static uint32_t serve_list(user *u, job *j, window *w, user_entry kind)
{
    struct list_state *list = &w->control.list;
    switch (j->message) {
    case WM_CREATE:
        return pass_to(u, j, measure_items);
    case WM_GETDLGCODE:
        return DLGC_WANTARROWS | DLGC_WANTCHARS;
    case WM_KEYDOWN:
        obey_key(u, w, j->wparam);
        return 0;
    case WM_LBUTTONDOWN:
    case WM_LBUTTONDBLCLK:
        obey_click(u, j, w);
        return 0;
    case LB_ADDSTRING:
        return w->style & (is_combo(w) ? CBS_SORT : LBS_SORT) ? pass_to(u, j, add_in_order)
                                                              : insert_item(u, j, w, count_of(w));
    case LB_INSERTSTRING:
        return insert_item(u, j, w, j->wparam == UINT16_MAX ? count_of(w) : j->wparam);
    case LB_DELETESTRING:
        return pass_to(u, j, delete_item);
    case WM_DESTROY:
    case LB_RESETCONTENT:
        return pass_to(u, j, delete_all);
    case LB_DIR:
        return pass_to(u, j, list_add_files);
    case LB_GETCOUNT:
        return count_of(w);
    case LB_GETCURSEL:
    case LB_GETCARETINDEX:
        return list->chosen - 1U;
    case LB_SETCURSEL:
        return is_multiple(w) ? LB_ERR : select_only(u, w, j->wparam);
    case LB_FINDSTRING:
    case LB_FINDSTRINGEXACT:
        return find_item(u, j, w);
    case LB_SELECTSTRING:
        return find_item(u, j, w) != LB_ERR ? select_only(u, w, find_item(u, j, w)) : LB_ERR;
    case LB_SETSEL:
    case LB_SELITEMRANGE:
    case LB_GETSELCOUNT:
    case LB_GETSELITEMS:
        return is_multiple(w) ? use_selection(u, j, w) : LB_ERR;
    case LB_GETSEL:
    case LB_GETTEXT:
    case LB_GETTEXTLEN:
    case LB_GETITEMDATA:
    case LB_SETITEMDATA:
    case LB_GETITEMRECT:
        return j->wparam < count_of(w) ? use_item(u, j, w, item_at(u, w, j->wparam)) : LB_ERR;
    case LB_GETTOPINDEX:
        return list->top;
    case LB_SETTOPINDEX:
        list->top = (uint16_t)smaller(j->wparam, excess(count_of(w), 1));
        return 0;
    case LB_GETITEMHEIGHT:
        return list->item_height;
    case LB_SETITEMHEIGHT:
        list->item_height = (uint8_t)j->lparam;
        return 0;
    case LB_GETHORIZONTALEXTENT:
        return list->extent;
    case LB_SETHORIZONTALEXTENT:
        list->extent = j->wparam;
        return 0;
    case LB_SETTABSTOPS:
        return true;
    default:
        return control_default(u, j, w, kind);
    }
}

ROUTINE(list_procedure)
{
    return serve_list(u, j, w, ENTRY_LIST_BOX);
}

/* The first character replaces a text that was chosen from the list. */
static void type_into_combo(user *u, window *w, char character)
{
    if (w->control.list.chosen != 0 || w->control.edit.caret > w->control.edit.anchor)
        select_only(u, w, LB_ERR);
    w->control.edit.caret = w->control.edit.anchor = 0;
    if (character == '\b' && w->text.size != 0)
        blob_splice(u, &w->text, w->text.size - 1, 1, NULL, 0);
    else if ((uint8_t)character >= ' ' &&
             w->text.size <
                 (w->control.edit.limit != 0 ? w->control.edit.limit : (uint32_t)INT16_MAX))
        blob_splice(u, &w->text, w->text.size, 0, &character, 1);
    notify_parent(u, w, CBN_EDITCHANGE);
}

ROUTINE(combo_procedure)
{
    /* What each message from CB_ADDSTRING on is to a list box, or 0 if a list box has no such. */
    static const uint16_t as_list[] = {LB_ADDSTRING,
                                       LB_DELETESTRING,
                                       LB_DIR,
                                       LB_GETCOUNT,
                                       LB_GETCURSEL,
                                       LB_GETTEXT,
                                       LB_GETTEXTLEN,
                                       LB_INSERTSTRING,
                                       LB_RESETCONTENT,
                                       LB_FINDSTRING,
                                       LB_SELECTSTRING,
                                       LB_SETCURSEL,
                                       0,
                                       LB_GETITEMDATA,
                                       LB_SETITEMDATA,
                                       0,
                                       LB_SETITEMHEIGHT,
                                       LB_GETITEMHEIGHT,
                                       0,
                                       0,
                                       0,
                                       LB_FINDSTRINGEXACT};
    switch (j->message) {
    case WM_CHAR:
        if ((w->style & CBS_TYPE) != CBS_DROPDOWNLIST)
            type_into_combo(u, w, (char)j->wparam);
        return 0;
    case CB_GETEDITSEL:
        return make_long(smaller(w->control.edit.anchor, w->text.size),
                         smaller(w->control.edit.caret, w->text.size));
    case CB_SETEDITSEL:
        w->control.edit.anchor = (uint16_t)j->lparam;
        w->control.edit.caret = (uint16_t)(j->lparam >> 16);
        return true;
    case CB_LIMITTEXT:
        w->control.edit.limit = j->wparam;
        return true;
    case CB_SHOWDROPDOWN:
        w->control.list.is_dropped = j->wparam;
        return true;
    case CB_GETDROPPEDSTATE:
        return w->control.list.is_dropped;
    default:
        if (j->message >= CB_ADDSTRING)
            j->message = j->message < CB_ADDSTRING + COUNT_OF(as_list)
                             ? as_list[j->message - CB_ADDSTRING]
                             : 0;
        return serve_list(u, j, w, ENTRY_COMBO_BOX);
    }
}

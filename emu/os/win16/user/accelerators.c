/* Accelerator tables. */
#include "base/bytes.h"
#include "image/ne_resources.h"
#include "os/win16/user/user.h"

#define ENTRY_SIZE 5U

enum {
    FVIRTKEY = 1,
    FSHIFT = 4,
    FCONTROL = 8,
    FALT = 0x10,
    FLAST = 0x80
};

/* The table is a resource, so loading it again gives the same handle. */
static ROUTINE(load)
{
    char number[8];
    const template_reader table = template_from_resource(u, WORD_ARGUMENT(0), RT_ACCELERATOR,
                                                         user_name(u, ARGUMENT(1), number));
    if (table.size == 0)
        return 0;
    EACH_OBJECT (known, u, ACCELERATORS) {
        if (object_find(u->k, known, KIND(ACCELERATORS))->size == table.size &&
            memcmp(object_data(u->k, known), table.bytes, table.size) == 0)
            return known;
    }
    return object_create_copy(u->call, EMU16_OBJECT_ACCELERATORS, table.bytes, table.size);
}

static bool matches(const user *u, const uint8_t *entry, const user_message *key)
{
    const unsigned held = (key_is_down(u, VK_SHIFT) ? FSHIFT : 0) |
                          (key_is_down(u, VK_CONTROL) ? FCONTROL : 0) |
                          (key_is_down(u, VK_MENU) ? FALT : 0);
    if (load16(entry + 1) != key->wparam)
        return false;
    if (entry[0] & FVIRTKEY)
        return (key->message == WM_KEYDOWN || key->message == WM_SYSKEYDOWN) &&
               (entry[0] & (FSHIFT | FCONTROL | FALT)) == held;
    return key->message == (entry[0] & FALT ? WM_SYSCHAR : WM_CHAR);
}

/* The command is in `wparam`. If a menu has it, the program may first disable it. */
static ROUTINE(send_command)
{
    uint16_t holder = w->style & WS_CHILD ? 0 : w->menu;
    uint16_t system = j->wparam >= SC_SIZE ? menu_system(u, w) : w->system_menu;
    const menu_item *item = menu_find(u, &holder, j->wparam, 0);
    if (item != NULL && j->step == 0) {
        send_message(u, w->handle, WM_INITMENU, w->menu, 0);
        uint16_t position = 0;
        BLOB_EACH (menu_item, top, u, menu_of(u, w->menu)->items) {
            if ((top->flags & MF_POPUP) && top->id == holder) {
                send_message(u, w->handle, WM_INITMENUPOPUP, holder, position);
                break;
            }
            position++;
        }
        return resume_at(u, 1);
    }
    if (!(w->style & WS_DISABLED) && (item == NULL || !(item->flags & (MF_GRAYED | MF_DISABLED))))
        send_message(u, w->handle,
                     item == NULL && menu_find(u, &system, j->wparam, 0) != NULL ? WM_SYSCOMMAND
                                                                                 : WM_COMMAND,
                     j->wparam, make_long(0, 1));
    return 0;
}

/* Message loops go on calling this after their window is destroyed, which is no mistake. */
static ROUTINE(translate)
{
    const user_message key = message_read(u, ARGUMENT(2));
    if (!is_key_message(key.message) || window_of(u, WORD_ARGUMENT(0)) == NULL)
        return false;
    const object *table = object_check(u->call, WORD_ARGUMENT(1), KIND(ACCELERATORS));
    for (uint32_t at = 0; table != NULL && at + ENTRY_SIZE <= table->size; at += ENTRY_SIZE) {
        const uint8_t *entry = (const uint8_t *)object_data(u->k, WORD_ARGUMENT(1)) + at;
        if (matches(u, entry, &key)) {
            queue_job(u, send_command, WORD_ARGUMENT(0), 0, load16(entry + 3), 0);
            return true;
        }
        if (entry[0] & FLAST)
            break;
    }
    return false;
}

const service user_accelerator_services[] = {
    {177, "LoadAccelerators", "wp:w", USER_CALL(load), .traits = ZERO_FAILS},
    {178, "TranslateAccelerator", "wwp:w", USER_CALL(translate)},
    {0}};

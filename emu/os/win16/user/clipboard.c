/* The clipboard. */
#include "base/bytes.h"
#include "os/win16/blocks.h"
#include "os/win16/user/user.h"

#define PICTURE_METAFILE_AT 6U /* in a METAFILEPICT */

enum {
    CF_METAFILEPICT = 3,
    CF_DSPMETAFILEPICT = 0x83,
    CF_PRIVATEFIRST = 0x200,
    CF_GDIOBJFIRST = 0x300
};

typedef struct format {
    uint16_t number;
    uint16_t handle; /* 0 until the owner has rendered it */
} format;

static format *find_format(user *u, uint16_t number)
{
    BLOB_EACH (format, candidate, u, u->s->clipboard.formats) {
        if (candidate->number == number)
            return candidate;
    }
    return NULL;
}

static void free_data(user *u, format data)
{
    if (data.number >= CF_PRIVATEFIRST && data.number < CF_GDIOBJFIRST)
        return;
    const uint16_t block = block_find(u->k, data.handle);
    const uint8_t *picture =
        machine_view(u->k->m, emu16_make_far(block, PICTURE_METAFILE_AT), sizeof(uint16_t));
    if ((data.number == CF_METAFILEPICT || data.number == CF_DSPMETAFILEPICT) && picture != NULL)
        metafile_discard(u->k, load16(picture));
    block_free_if_plain(u->k, block);
    object_discard(u, data.handle, EMU16_GDI_OBJECTS);
}

void clipboard_clear(user *u)
{
    BLOB_EACH (format, data, u, u->s->clipboard.formats) {
        free_data(u, *data);
    }
    blob_free(u, &u->s->clipboard.formats);
}

static bool set_data(user *u, format data)
{
    format *old = find_format(u, data.number);
    if (old == NULL)
        return BLOB_APPEND(u, &u->s->clipboard.formats, data);
    if (old->handle != data.handle)
        free_data(u, *old);
    *old = data;
    return true;
}

void clipboard_set_text(user *u, uint16_t owner, const char *text, size_t length)
{
    clipboard_clear(u);
    u->s->clipboard.owner = owner;
    const uint16_t block =
        block_create(u->k, &(block_request){.size = (uint32_t)length + 1,
                                            .flags = GMEM_MOVEABLE | GMEM_ZEROINIT,
                                            .owner = state_of(u->k)->current.handle,
                                            .kind = EMU16_SEGMENT_BLOCK});
    if (block != 0) {
        user_write(u, emu16_make_far(block, 0), text, length);
        set_data(u, (format){CF_TEXT, block_handle(u->k, block)});
    }
}

ROUTINE(clipboard_fetch)
{
    const format *data = find_format(u, j->wparam);
    if (data == NULL || data->handle != 0 || j->step != 0)
        return data != NULL ? data->handle : 0;
    send_message(u, u->s->clipboard.owner, WM_RENDERFORMAT, j->wparam, 0);
    return resume_at(u, 1);
}

static ROUTINE(open_clipboard)
{
    if (u->s->clipboard.is_open && u->s->clipboard.opener != WORD_ARGUMENT(0))
        return false;
    u->s->clipboard.opener = window_given(u, WORD_ARGUMENT(0)) != NULL ? WORD_ARGUMENT(0) : 0;
    return u->s->clipboard.is_open = true;
}

static ROUTINE(close_clipboard)
{
    const bool was_open = u->s->clipboard.is_open;
    if (u->s->clipboard.has_changed)
        send_message(u, u->s->clipboard.viewer, WM_DRAWCLIPBOARD, 0, 0);
    u->s->clipboard.is_open = u->s->clipboard.has_changed = false;
    u->s->clipboard.opener = 0;
    return was_open;
}

static ROUTINE(empty_clipboard)
{
    if (!u->s->clipboard.is_open)
        return false;
    if (j->step == 0) {
        send_message(u, u->s->clipboard.owner, WM_DESTROYCLIPBOARD, 0, 0);
        return resume_at(u, 1);
    }
    clipboard_clear(u);
    u->s->clipboard.owner = u->s->clipboard.opener;
    return u->s->clipboard.has_changed = true;
}

/* An owner renders a format without opening the clipboard. */
static ROUTINE(set_clipboard_data)
{
    const format data = {WORD_ARGUMENT(0), WORD_ARGUMENT(1)};
    const format *promised = find_format(u, data.number);
    if (!u->s->clipboard.is_open && (promised == NULL || promised->handle != 0))
        return 0;
    u->s->clipboard.has_changed |= promised == NULL || promised->handle != 0;
    return set_data(u, data) ? data.handle : 0;
}

static ROUTINE(get_clipboard_data)
{
    if (!u->s->clipboard.is_open)
        return 0;
    queue_job(u, clipboard_fetch, 0, 0, WORD_ARGUMENT(0), 0);
    return forward(u);
}

static ROUTINE(count_formats)
{
    return BLOB_COUNT(u->s->clipboard.formats, format);
}

static ROUTINE(next_format)
{
    uint16_t previous = 0;
    BLOB_EACH (format, data, u, u->s->clipboard.formats) {
        if (previous == WORD_ARGUMENT(0))
            return data->number;
        previous = data->number;
    }
    return 0;
}

static ROUTINE(has_format)
{
    return find_format(u, WORD_ARGUMENT(0)) != NULL;
}

static ROUTINE(get_best_format)
{
    for (int i = 0; i < INT_ARGUMENT(1); i++) {
        uint16_t number;
        user_read(u, emu16_far_add(ARGUMENT(0), 2 * i), &number, sizeof number);
        if (find_format(u, number) != NULL)
            return number;
    }
    return u->s->clipboard.formats.size != 0 ? UINT16_MAX : 0;
}

static ROUTINE(get_format_name)
{
    return user_give_text(u, ARGUMENT(1), INT_ARGUMENT(2), name_text(u, WORD_ARGUMENT(0)));
}

static ROUTINE(set_viewer)
{
    const uint16_t next = u->s->clipboard.viewer;
    u->s->clipboard.viewer = w->handle;
    send_message(u, w->handle, WM_DRAWCLIPBOARD, 0, 0);
    return next;
}

static ROUTINE(leave_chain)
{
    const uint16_t next = WORD_ARGUMENT(1);
    if (u->s->clipboard.viewer == w->handle)
        u->s->clipboard.viewer = next;
    else
        send_message(u, u->s->clipboard.viewer, WM_CHANGECBCHAIN, w->handle, next);
    return true;
}

const service user_clipboard_services[] = {
    {137, "OpenClipboard", "w:w", USER_CALL(open_clipboard), .traits = ZERO_FAILS},
    {138, "CloseClipboard", ":w", USER_CALL(close_clipboard), .traits = ZERO_FAILS},
    {139, "EmptyClipboard", ":w", USER_CALL(empty_clipboard), .traits = ZERO_FAILS},
    {141, "SetClipboardData", "ww:w", USER_CALL(set_clipboard_data)},
    {142, "GetClipboardData", "w:w", USER_CALL(get_clipboard_data)},
    {143, "CountClipboardFormats", ":w", USER_CALL(count_formats)},
    {144, "EnumClipboardFormats", "w:w", USER_CALL(next_format)},
    {146, "GetClipboardFormatName", "wpw:w", USER_CALL(get_format_name)},
    {147, "SetClipboardViewer", "w:w", ON_WINDOW(set_viewer)},
    {149, "ChangeClipboardChain", "ww:w", ON_WINDOW(leave_chain)},
    {193, "IsClipboardFormatAvailable", "w:w", USER_CALL(has_format)},
    {402, "GetPriorityClipboardFormat", "pw:w", USER_CALL(get_best_format)},
    {0}};

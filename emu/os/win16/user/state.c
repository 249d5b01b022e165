/* USER's state from start to end, its access to the guest's memory, and its names. */
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "base/error.h"
#include "os/win16/atoms.h"
#include "os/win16/pointers.h"

#include "os/win16/user/user.h"

extern const service user_sending_services[];

user *user_enter(kernel_call *call)
{
    user *u = call->k->user;
    u->call = call;
    u->s = cpu_poke(call->k->cpu, u->state, sizeof *u->s);
    return u;
}

emu16_status user_start(kernel *k)
{
    user *u = k->user = calloc(1, sizeof *u);
    if (u == NULL || (u->state = cpu_reserve(k->cpu, sizeof *u->s)) == 0)
        return error_no_memory(machine_error(k->m));
    u->k = k;
    for (size_t i = 0; i < COUNT_OF(u->entries); i++)
        u->entries[i] = calls_stub_named(k, user_sending_services[i].name);
    kernel_call call = {.k = k};
    user_enter(&call);
    const gdi_rect screen = {0, 0, SCREEN_WIDTH, SCREEN_HEIGHT};
    u->s->desktop = (window){.handle = DESKTOP,
                             .kind = ENTRY_DESKTOP,
                             .procedure = u->entries[ENTRY_DESKTOP],
                             .style = WS_VISIBLE | WS_CLIPCHILDREN,
                             .frame = screen,
                             .client = screen};
    classes_start(u);
    session_start(u);
    return call.status;
}

/* No other task will read the clipboard, and its blocks are not the program's to free. */
void user_leave_task(kernel_call *call)
{
    clipboard_clear(user_enter(call));
}

void user_end_task(kernel_call *call)
{
    user *u = user_enter(call);
    user_state *s = u->s;
    while (s->desktop.child != 0)
        window_release(u, window_of(u, s->desktop.child));
    classes_forget(u, 0, state_of(u->k)->current.handle);
    blob_free(u, &s->posted);
    blob_free(u, &s->input);
    s->has_quit = s->clipboard.is_open = false;
    s->prompt.kind = PROMPT_NONE;
    memset(s->keys, 0, sizeof s->keys);
    memset(&s->idle, 0, sizeof s->idle);
}

void user_forget_module(kernel *k, uint16_t module)
{
    kernel_call call = {.k = k};
    classes_forget(user_enter(&call), module, 0);
}

/* ---- The guest's memory ---- */

void user_read(user *u, emu16_far from, void *to, size_t size)
{
    if (u->call->status != EMU16_OK ||
        !call_ok(u->call, machine_read(u->k->m, from, to, (uint32_t)size)))
        memset(to, 0, size);
}

void user_write(user *u, emu16_far to, const void *from, size_t size)
{
    if (u->call->status == EMU16_OK)
        call_ok(u->call, machine_write(u->k->m, to, from, (uint32_t)size));
}

const char *user_text(user *u, emu16_far text)
{
    const char *found = text != 0 ? call_string(u->call, text) : NULL;
    return found != NULL ? found : "";
}

const char *user_name(user *u, emu16_far name, char number[8])
{
    if (emu16_segment_of(name) != 0)
        return user_text(u, name);
    (void)snprintf(number, 8, "#%u", emu16_offset_of(name));
    return number;
}

uint16_t user_give_text(user *u, emu16_far to, int capacity, const char *text)
{
    return to == 0 || u->call->status != EMU16_OK
               ? 0
               : (uint16_t)call_give_text(u->call, to, capacity, text);
}

/* ---- Names ---- */

uint16_t name_find(user *u, const char *text, bool may_add)
{
    uint32_t atom = FIRST_STRING_ATOM;
    BLOB_EACH (blob, name, u, u->s->names) {
        if (strcasecmp(blob_text(u, *name), text) == 0)
            return (uint16_t)atom;
        atom++;
    }
    blob added = {0};
    return may_add && *text != '\0' && atom < UINT16_MAX && blob_set_text(u, &added, text) &&
                   BLOB_APPEND(u, &u->s->names, added)
               ? (uint16_t)atom
               : 0;
}

const char *name_text(user *u, uint16_t atom)
{
    if (atom - FIRST_STRING_ATOM >= BLOB_COUNT(u->s->names, blob))
        return "";
    return blob_text(u, *BLOB_ITEM(u, u->s->names, blob, atom - FIRST_STRING_ATOM));
}

/* USER's state from start to end, and the small things that all its files use. */
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "base/bytes.h"
#include "base/error.h"
#include "os/win16/atoms.h"
#include "os/win16/pointers.h"
#include "os/win16/resources.h"
#include "os/win16/user/user.h"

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
    const user_rect screen = {0, 0, SCREEN_WIDTH, SCREEN_HEIGHT};
    u->s->desktop = (window){.handle = DESKTOP,
                             .kind = ENTRY_DESKTOP,
                             .procedure = u->entries[ENTRY_DESKTOP],
                             .style = WS_VISIBLE | WS_CLIPCHILDREN,
                             .frame = screen,
                             .client = screen};
    classes_start(u);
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
    if (capacity <= 0 || to == 0)
        return 0;
    const size_t length = strnlen(text, (size_t)capacity - 1);
    user_write(u, to, text, length);
    user_write(u, emu16_far_add(to, (int32_t)length), "", 1);
    return (uint16_t)length;
}

/* ---- Names ---- */

uint16_t name_find(user *u, const char *text, bool may_add)
{
    uint32_t atom = FIRST_STRING_ATOM;
    BLOB_EACH(blob, name, u, u->s->names)
    {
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
    return blob_text(u, ((blob *)blob_data(u, u->s->names))[atom - FIRST_STRING_ATOM]);
}

/* ---- Records ---- */

void *record_attach(user *u, uint16_t handle, size_t size)
{
    blob record = {0};
    if (handle == 0)
        return NULL;
    if (!blob_splice(u, &record, 0, 0, NULL, size)) {
        object_destroy(u->k, handle);
        return NULL;
    }
    store32(object_edit(u->k, handle), record.at);
    return blob_data(u, record);
}

static blob record_place(const user *u, uint16_t handle, size_t size)
{
    return (blob){load32(object_data(u->k, handle)), (uint32_t)size};
}

void *record_of(user *u, uint16_t handle, emu16_object_kind kind, size_t size)
{
    return object_find(u->k, handle, EMU16_OBJECTS_OF(kind)) != NULL
               ? blob_data(u, record_place(u, handle, size))
               : NULL;
}

void record_destroy(user *u, uint16_t handle, size_t size)
{
    blob record = record_place(u, handle, size);
    blob_free(u, &record);
    object_destroy(u->k, handle);
}

void object_discard(user *u, uint16_t handle, emu16_object_kinds kinds)
{
    const object *found = object_find(u->k, handle, kinds);
    if (found != NULL && !found->is_stock)
        object_destroy(u->k, handle);
}

/* ---- Templates ---- */

template_reader template_from_resource(user *u, uint16_t instance, uint16_t type, const char *name)
{
    const ne_span found = resource_find_id(u->k, instance, type, (ne_resource_id){.text = name});
    return (template_reader){.bytes = (const char *)found.bytes, .size = found.size};
}

template_reader template_from_guest(user *u, emu16_far start)
{
    uint8_t first;
    user_read(u, start, &first, sizeof first);
    const uint32_t end =
        smaller(cpu_get_descriptor(u->k->cpu, emu16_segment_of(start)).limit, UINT16_MAX) + 1;
    const uint32_t size = excess(end, emu16_offset_of(start));
    const char *bytes = (const char *)machine_view(u->k->m, start, size);
    return (template_reader){.bytes = bytes, .size = bytes != NULL ? size : 0};
}

uint32_t template_number(template_reader *reader, size_t size)
{
    reader->is_cut |= size > reader->size - reader->at;
    if (reader->is_cut || size == 0)
        return 0;
    reader->at += size;
    return load_sized(reader->bytes + reader->at - size, size);
}

const char *template_text(template_reader *reader)
{
    const size_t left = reader->size - reader->at;
    reader->is_cut |= left == 0 || memchr(reader->bytes + reader->at, '\0', left) == NULL;
    if (reader->is_cut)
        return "";
    const char *text = reader->bytes + reader->at;
    reader->at += strlen(text) + 1;
    return text;
}

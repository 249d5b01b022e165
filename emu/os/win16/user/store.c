#include "base/bytes.h"
#include "os/win16/pool.h"
#include "os/win16/user/user.h"

/* An empty blob has offset 0, where the pool starts with a zero. */
void *blob_data(user *u, blob b)
{
    return pool_edit(u->k, b.at, b.size + 1);
}

static uint32_t take(user *u, size_t size)
{
    const uint32_t at = pool_take(u->k, size + 1);
    if (at == 0)
        USER_FAIL(u, EMU16_NO_MEMORY, "windows, menus, lists and their text need more than %u MiB",
                  POOL_SIZE >> 20);
    return at;
}

void blob_free(user *u, blob *b)
{
    if (b->at != 0)
        pool_return(u->k, b->at, b->size + 1);
    *b = (blob){0};
}

bool blob_splice(user *u, blob *b, size_t at, size_t removed, const void *bytes, size_t added)
{
    const size_t size = b->size - removed + added;
    if (size == 0) {
        blob_free(u, b);
        return true;
    }
    const bool moves = b->at == 0 || !pool_is_same_room(b->size + 1, size + 1);
    const blob result = {moves ? take(u, size) : b->at, (uint32_t)size};
    if (result.at == 0)
        return false;
    const char *from = blob_data(u, *b);
    char *to = blob_data(u, result);
    if (moves)
        memcpy(to, from, at);
    memmove(to + at + added, from + at + removed, b->size - at - removed);
    if (bytes != NULL)
        memcpy(to + at, bytes, added);
    else
        memset(to + at, 0, added);
    to[size] = '\0';
    if (moves)
        blob_free(u, b);
    *b = result;
    return true;
}

bool blob_set_text(user *u, blob *b, const char *text)
{
    return blob_splice(u, b, 0, b->size, text, strlen(text));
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

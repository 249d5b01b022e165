#include "base/bytes.h"
#include "os/win16/user/user.h"

#define SMALLEST_CLASS 5U

static unsigned class_for(size_t size)
{
    unsigned bits = SMALLEST_CLASS;
    while ((size_t)1 << bits <= size)
        bits++;
    return bits;
}

void *blob_data(user *u, blob b)
{
    return cpu_poke(u->k->cpu, u->store + b.at, b.size + 1);
}

/* Offset 0 is never handed out. It holds the NUL of every empty blob. */
static uint32_t take(user *u, unsigned bits)
{
    store_state *store = &u->s->store;
    if (bits < STORE_CLASSES && store->free[bits] != 0) {
        const uint32_t at = store->free[bits];
        store->free[bits] = load32(blob_data(u, (blob){at, sizeof at}));
        return at;
    }
    const uint32_t at = larger(store->used, 1U << SMALLEST_CLASS);
    if (bits >= STORE_CLASSES || 1U << bits > STORE_SIZE - at) {
        USER_FAIL(u, EMU16_NO_MEMORY, "windows, menus, lists and their text need more than %u MiB",
                  STORE_SIZE >> 20);
        return 0;
    }
    store->used = at + (1U << bits);
    return at;
}

void blob_free(user *u, blob *b)
{
    if (b->at != 0) {
        uint32_t *list = &u->s->store.free[class_for(b->size)];
        store32(blob_data(u, (blob){b->at, sizeof *list}), *list);
        *list = b->at;
    }
    *b = (blob){0};
}

bool blob_splice(user *u, blob *b, size_t at, size_t removed, const void *bytes, size_t added)
{
    const size_t size = b->size - removed + added;
    if (size == 0) {
        blob_free(u, b);
        return true;
    }
    const bool moves = b->at == 0 || class_for(size) != class_for(b->size);
    const blob result = {moves ? take(u, class_for(size)) : b->at, (uint32_t)size};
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

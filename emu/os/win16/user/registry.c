/* SHELL's registration database. It starts empty, and is in no file. */
#include <strings.h>

#include "os/win16/user/user.h"

#define HKEY_CLASSES_ROOT 1U
#define FIRST_KEY 0x100U
#define MOST_KEYS 8192U
#define REG_SZ 1U

enum {
    ERROR_SUCCESS,
    ERROR_BADKEY = 2,
    ERROR_OUTOFMEMORY = 6,
    ERROR_INVALID_PARAMETER
};

typedef struct registry_key {
    uint32_t parent; /* 0 if the entry is free */
    blob name, value;
} registry_key;

static uint32_t end_of_keys(const user *u)
{
    return FIRST_KEY + BLOB_COUNT(u->s->registry, registry_key);
}

/* `handle` is from FIRST_KEY up to end_of_keys. */
static registry_key *key_at(user *u, uint32_t handle)
{
    return BLOB_ITEM(u, u->s->registry, registry_key, handle - FIRST_KEY);
}

static bool is_key(user *u, uint32_t handle)
{
    return handle == HKEY_CLASSES_ROOT ||
           (handle >= FIRST_KEY && handle < end_of_keys(u) && key_at(u, handle)->parent != 0);
}

/* The first key after `handle` that has this parent, or 0. */
static uint32_t next_child(user *u, uint32_t parent, uint32_t handle)
{
    for (handle = larger(handle + 1, FIRST_KEY); handle < end_of_keys(u); handle++) {
        if (key_at(u, handle)->parent == parent)
            return handle;
    }
    return 0;
}

static uint32_t add_key(user *u, uint32_t parent, const char *name, size_t length)
{
    const registry_key added = {0};
    uint32_t handle = next_child(u, 0, 0);
    if (handle == 0) {
        handle = end_of_keys(u);
        if (handle == FIRST_KEY + MOST_KEYS || !BLOB_APPEND(u, &u->s->registry, added))
            return 0;
    }
    key_at(u, handle)->parent = parent;
    return blob_splice(u, &key_at(u, handle)->name, 0, 0, name, length) ? handle : 0;
}

static uint32_t child_named(user *u, uint32_t parent, const char *name, size_t length)
{
    uint32_t handle = 0;
    while ((handle = next_child(u, parent, handle)) != 0) {
        const blob known = key_at(u, handle)->name;
        if (known.size == length && strncasecmp(blob_text(u, known), name, length) == 0)
            break;
    }
    return handle;
}

/* The key that the first two arguments name, as a key and a path below it; or 0. */
static uint32_t key_given(user *u, bool may_add)
{
    uint32_t handle = is_key(u, ARGUMENT(0)) ? ARGUMENT(0) : 0;
    for (const char *path = user_text(u, ARGUMENT(1)); handle != 0 && *path != '\0';) {
        const size_t length = strcspn(path, "\\");
        const uint32_t child = child_named(u, handle, path, length);
        handle = child == 0 && may_add && length != 0 ? add_key(u, handle, path, length) : child;
        path += length + (path[length] != '\0');
    }
    return handle;
}

static ROUTINE(open_key)
{
    const uint32_t handle = key_given(u, ROW_VALUE);
    if (handle == 0)
        return ERROR_BADKEY;
    user_write(u, ARGUMENT(2), &handle, sizeof handle);
    return ERROR_SUCCESS;
}

static ROUTINE(close_key)
{
    return is_key(u, ARGUMENT(0)) ? ERROR_SUCCESS : ERROR_BADKEY;
}

/* The keys below it go too, from the leaves up. */
static ROUTINE(delete_key)
{
    const uint32_t top = key_given(u, false);
    if (top < FIRST_KEY)
        return ERROR_BADKEY;
    for (uint32_t handle = top; key_at(u, top)->parent != 0;) {
        registry_key *key = key_at(u, handle);
        handle = next_child(u, handle, 0);
        if (handle == 0) {
            handle = key->parent;
            key->parent = 0;
            blob_free(u, &key->name);
            blob_free(u, &key->value);
        }
    }
    return ERROR_SUCCESS;
}

static ROUTINE(set_value)
{
    if (ARGUMENT(2) != REG_SZ)
        return ERROR_INVALID_PARAMETER;
    const uint32_t handle = key_given(u, true);
    if (handle < FIRST_KEY)
        return ERROR_BADKEY;
    return blob_set_text(u, &key_at(u, handle)->value, user_text(u, ARGUMENT(3)))
               ? ERROR_SUCCESS
               : ERROR_OUTOFMEMORY;
}

/* A value that is too long is cut short. The size that comes back counts the NUL. */
static ROUTINE(query_value)
{
    const uint32_t handle = key_given(u, false);
    if (handle == 0)
        return ERROR_BADKEY;
    const blob value = handle < FIRST_KEY ? (blob){0} : key_at(u, handle)->value;
    uint32_t size = value.size + 1;
    if (ARGUMENT(2) != 0) {
        user_read(u, ARGUMENT(3), &size, sizeof size);
        size = user_give_text(u, ARGUMENT(2), (int)smaller(size, UINT16_MAX), blob_text(u, value)) +
               1U;
    }
    user_write(u, ARGUMENT(3), &size, sizeof size);
    return ERROR_SUCCESS;
}

static ROUTINE(enumerate_keys)
{
    uint32_t handle = is_key(u, ARGUMENT(0)) ? next_child(u, ARGUMENT(0), 0) : 0;
    for (uint32_t left = ARGUMENT(1); left != 0 && handle != 0; left--)
        handle = next_child(u, ARGUMENT(0), handle);
    if (handle == 0)
        return ERROR_BADKEY;
    user_give_text(u, ARGUMENT(2), (int)smaller(ARGUMENT(3), UINT16_MAX),
                   blob_text(u, key_at(u, handle)->name));
    return ERROR_SUCCESS;
}

const service registry_services[] = {
    {1, "RegOpenKey", "dpp:d", USER_CALL(open_key), .traits = NONZERO_FAILS},
    {2, "RegCreateKey", "dpp:d", USER_CALL(open_key), .traits = NONZERO_FAILS, .value = true},
    {3, "RegCloseKey", "d:d", USER_CALL(close_key), .traits = NONZERO_FAILS},
    {4, "RegDeleteKey", "dp:d", USER_CALL(delete_key), .traits = NONZERO_FAILS},
    {5, "RegSetValue", "dpdpd:d", USER_CALL(set_value), .traits = NONZERO_FAILS},
    {6, "RegQueryValue", "dppp:d", USER_CALL(query_value), .traits = NONZERO_FAILS},
    {7, "RegEnumKey", "ddpd:d", USER_CALL(enumerate_keys), .traits = NONZERO_FAILS},
    {0}};

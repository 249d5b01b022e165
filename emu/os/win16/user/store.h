/* USER's text, lists and records. They lie in the pool, so snapshots hold them. */
#ifndef EMU16_USER_STORE_H
#define EMU16_USER_STORE_H

#include "base/array.h"
#include "emu16/base.h"

typedef struct user user;

/* A run of bytes that can grow. All zeros is an empty one. A NUL always follows its bytes. */
typedef struct blob {
    uint32_t at, size;
} blob;

/* For reading and writing, until the blob changes size or the service returns. */
void *blob_data(user *u, blob b);
#define blob_text(u, b) ((char *)blob_data(u, b))

/*
 * Replaces `removed` bytes at `at` by `added` others, which are zeros if `bytes` is NULL and may
 * not lie in the same blob. False, with the run ended and the blob unchanged, if the store is full.
 */
bool blob_splice(user *u, blob *b, size_t at, size_t removed, const void *bytes, size_t added);
bool blob_set_text(user *u, blob *b, const char *text);
void blob_free(user *u, blob *b);

/* A blob as an array. */
#define BLOB_COUNT(b, type) ((b).size / (uint32_t)sizeof(type))
#define BLOB_ITEM(u, b, type, index)                                                               \
    ((type *)blob_data(u, (blob){(b).at + (index) * (uint32_t)sizeof(type), sizeof(type)}))
#define BLOB_INSERT(u, b, index, item)                                                             \
    blob_splice(u, b, (index) * sizeof(item), 0, &(item), sizeof(item))
#define BLOB_APPEND(u, b, item) blob_splice(u, b, (b)->size, 0, &(item), sizeof(item))
#define BLOB_REMOVE(u, b, item)                                                                    \
    blob_splice(u, b, (size_t)((char *)(item)-blob_text(u, *(b))), sizeof *(item), NULL, 0)
/* NOLINTBEGIN(bugprone-macro-parentheses): these are declarations. */
#define BLOB_EACH(type, item, u, b)                                                                \
    for (type *item = blob_data(u, b), *item##_end = item + BLOB_COUNT(b, type);                   \
         item != item##_end; item++)
/* NOLINTEND(bugprone-macro-parentheses) */

#endif

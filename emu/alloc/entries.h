/* The entries of emu16_name_allocators: NAME=LIKE or ADDRESS=LIKE, and then any ways of calling. */
#ifndef EMU16_ENTRIES_H
#define EMU16_ENTRIES_H

#include "alloc/allocator.h"

#define MAX_NAME_SIZE 256

typedef struct allocator_entry {
    char name[MAX_NAME_SIZE];
    emu16_far address; /* 0 if `name` is a symbol's */
    const allocator_form *form;
    bool has_convention;
    emu16_convention convention;
    bool takes_variable; /* for its pointer, as a Pascal `var` parameter does */
} allocator_entry;

/* False unless LIKE is a function that a user's own can be like, and the rest is known too. */
bool entries_parse(const emu16 *m, const char *text, allocator_entry *entry);

/* The symbol that NAME or MODULE!NAME stands for in this module, or NULL. */
const symbol_entry *entries_symbol_in(emu16 *m, const loaded_module *loaded, const char *name);

/* Also looks the name up. Sets the last error if the entry is wrong. */
emu16_status entries_check(emu16 *m, const char *text);

/* Whether the heap of these entries, which are NULL-ended, is told the size of what it frees. */
bool entries_have_sized_free(const emu16 *m, const char *const *texts);

#endif

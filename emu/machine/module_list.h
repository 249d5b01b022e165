/* What modules.c keeps, for the symbol look-up. */
#ifndef EMU16_MODULE_LIST_H
#define EMU16_MODULE_LIST_H

#include "image/map.h"
#include "machine/modules.h"

typedef struct module {
    module_placement placement; /* owns its name and selectors */
    const map *map;             /* NULL if the program has none */
    bool is_library;
} module;

/* The loaded modules, from the newest at 0. NULL past the oldest. */
const module *module_at(const emu16 *m, size_t index);

/* Where an address of the module's map is now. False if its segment is not loaded. */
bool module_relocate(const module *loaded, emu16_far in_map, emu16_far *address);

/* The text that a module's map was read from. */
const char *modules_map_text(const emu16 *m, const map *symbols);

/* Renames one of the newest module's source files, whose object file may be gone. */
void modules_name_file(emu16 *m, size_t index, const char *name);

#endif

/* The loaded programs and DLLs, with the symbols of their map files. */
#ifndef EMU16_MODULES_H
#define EMU16_MODULES_H

#include "machine/machine.h"

/* Where a loader put a module. */
typedef struct module_placement {
    const char *name;
    uint16_t load_segment;     /* DOS: what the map's segment 0 is: the image, or a COM's PSP */
    const uint16_t *selectors; /* Win16: segment n's selector is at n - 1. NULL on DOS */
    uint16_t selector_count;
    uint16_t data_segment; /* DGROUP; 0 takes it from the map */
} module_placement;

/*
 * Reads the program's map, if it has one, and tells the observers. Which modules are loaded is part
 * of a snapshot. `*id` is never 0.
 */
emu16_status modules_add(emu16 *m, const machine_program *program,
                         const module_placement *placement, uint32_t *id);
void modules_remove(emu16 *m, uint32_t id);

/* The newest program's memory model letter, where its map shows it, otherwise 0. */
char modules_model(const emu16 *m);

/* The same for the module that an emu16_symbol names. */
char modules_model_of(const emu16 *m, const char *name);

/* Changes whenever a name might mean something else: on a load, an unload or such a restore. */
uint64_t modules_generation(const emu16 *m);

#endif

/* The loaded programs and DLLs, each with its symbols and its memory model. */
#ifndef EMU16_MODULES_H
#define EMU16_MODULES_H

#include "machine/machine.h"

/* The loader fills the members up to `is_library`. */
typedef struct loaded_module {
    const char *name;
    uint16_t load_segment;     /* DOS: the linker's segment 0, which is the image or a COM's PSP */
    const uint16_t *selectors; /* Win16: segment n's selector is at n - 1. NULL on DOS */
    uint16_t selector_count;
    uint16_t data_segment; /* DGROUP; 0 takes it from the symbols */
    uint16_t psp;          /* 0 on Win16 */
    bool is_library;

    symbol_table *symbols; /* NULL if it has none */
    const char *doubt; /* why it has no symbols that can be trusted, if a file had some; or NULL */
    char model;
    emu16_function main; /* as it was seen to be called; all 0 unless it was looked for and found */
} loaded_module;

/*
 * Reads the program's symbols, if it has any, and tells the observers. Which modules are loaded is
 * part of a snapshot. `*id` is never 0.
 */
emu16_status modules_add(emu16 *m, const machine_program *program, loaded_module placed,
                         uint32_t *id);
void modules_remove(emu16 *m, uint32_t id);

/* For modules_add: sets `symbols` and `doubt`, from the program and the files beside it. */
emu16_status modules_read_symbols(emu16 *m, const machine_program *program, loaded_module *loaded);

/* The loaded modules, from the newest at 0. NULL past the oldest. Good until the next load. */
const loaded_module *module_at(const emu16 *m, size_t index);

/* The module whose segments hold `address`, and the place in its symbol table; or NULL. */
const loaded_module *module_holding(const emu16 *m, emu16_far address, uint32_t *position);

/* How far the function or variable that holds `address` goes on from there; or UINT32_MAX. */
uint32_t module_rest_of_symbol(const emu16 *m, emu16_far address);

/* Where one of the linker's addresses is now. False if its segment is not loaded. */
bool module_relocate(const loaded_module *loaded, emu16_far linked, emu16_far *address);

/* Where the module's own symbol of that name is, or 0. */
emu16_far module_find(const loaded_module *loaded, const char *name);

/* How to call one of the module's symbols. False if it is no function, or is not loaded. */
bool module_function(emu16 *m, const loaded_module *loaded, const symbol_entry *symbol,
                     emu16_function *function);

/* Follows the code to a return instruction. A function that has none gets its model's default. */
bool function_returns_far(emu16 *m, emu16_far entry, char model);

/* Fills in what the symbols of the newest module left open, from the way its main is called. */
void modules_learn_from_main(emu16 *m, const emu16_function *main, char model);

/* Changes whenever a name might mean something else: on a load, an unload or such a restore. */
uint64_t modules_generation(const emu16 *m);

#endif

/* Finding a program by a name that may lack its folder and its extension. */
#ifndef EMU16_DOS_PROGRAMS_H
#define EMU16_DOS_PROGRAMS_H

#include "emu16/machine.h"

/* Start from {name, the value of PATH}. */
typedef struct program_search {
    const char *name;
    const char *folders; /* those that are still to come */
    const char *folder;
    size_t folder_length;
    unsigned tries; /* in this folder */
} program_search;

/*
 * Gives each path to try, in DOS's order: COM, EXE and BAT where the name says, and then in each
 * folder of PATH if the name has no folder. False after the last.
 */
bool program_search_next(program_search *search, char *path, size_t capacity);

bool program_is_batch(const char *name);

/* Whether the name asks for the built-in shell, if no file has it. */
bool program_is_shell(const char *name);

/* The host's path for `options->program`, which the caller frees. NULL if it cannot be found. */
char *program_find_on_host(const emu16_options *options);

#endif

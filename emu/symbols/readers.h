/* From files to a symbol table. A new kind of debug information is a line in debug_info.c. */
#ifndef EMU16_SYMBOL_READERS_H
#define EMU16_SYMBOL_READERS_H

#include "symbols/table.h"

#define SYMBOLS_MAX_FILE_SIZE ((size_t)64 << 20)

typedef struct symbol_file {
    const char *path; /* for messages, and for finding the files that it names */
    const char *bytes;
    size_t size;
} symbol_file;

/* Any of these may be absent, with no bytes. */
typedef struct symbol_files {
    symbol_file program;
    symbol_file debug; /* used if the program has no debug information in it */
    symbol_file map;   /* or debug information, or a table's `source` */
    bool is_map_named; /* the user asked for it, so it must be usable */
} symbol_files;

/* What those files beside a program may end in, in any case. NULL-ended. */
extern const char *const map_extensions[];
extern const char *const debug_extensions[];

/* The path of such a file beside `program`, which the caller frees; or NULL. */
char *symbols_find_file(const char *program, const char *const *extensions);

/*
 * Makes one table of all that is sound in the files, or leaves `*result` NULL. `*doubt` says why
 * there is none, or why it cannot be relied on, and is otherwise NULL. A broken map gives
 * EMU16_BAD_FILE with the place and the cause, and so does a named file that is damaged or from
 * another build. A named file that is in no known format, or is for the other system, gives
 * EMU16_NOT_FOUND. `error` must not be NULL.
 */
emu16_status symbols_load(const symbol_files *files, bool is_segmented, symbol_table **result,
                          const char **doubt, emu16_error *error);

/* Whether symbols_load would make the same table again. */
bool symbols_are_from(const symbol_table *table, const symbol_files *files, bool is_segmented);

/* Fills an empty table, or gives EMU16_NOT_FOUND for another format, or EMU16_BAD_FILE. */
typedef emu16_status symbol_reader(symbol_table *table, const symbol_file *file,
                                   emu16_error *error);

/* The maps of Open Watcom's wlink, Microsoft's LINK, Borland's TLINK and Turbo Pascal. */
symbol_reader map_read;

/* Open Watcom's, Microsoft's and Borland's, in a program or in a file of its own. */
symbol_reader debug_info_read;

/* The best guess at the source of `object`, a path in the map at `map_path`. NULL if no memory. */
char *map_source_of(symbol_table *table, const char *map_path, const char *object);

#endif

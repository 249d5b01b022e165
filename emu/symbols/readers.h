/* From a file to a symbol table. A new format is a reader here and a line in readers.c. */
#ifndef EMU16_SYMBOL_READERS_H
#define EMU16_SYMBOL_READERS_H

#include "symbols/table.h"

#define SYMBOLS_MAX_FILE_SIZE ((size_t)64 << 20)

typedef struct symbol_file {
    const char *path; /* for messages, and for finding the files that it names */
    const char *bytes;
    size_t size;
} symbol_file;

/* What a file of symbols beside a program may end in, in any case. NULL-ended. */
extern const char *const symbol_extensions[];

/* The path of such a file beside `program`, which the caller frees; or NULL. */
char *symbols_find_file(const char *program);

/*
 * Gives EMU16_NOT_FOUND if no reader takes the file for this kind of program, and EMU16_BAD_FILE
 * with the place and the cause if it is broken.
 */
emu16_status symbols_read(const symbol_file *file, bool is_segmented, symbol_table **result,
                          emu16_error *error);

/* Fills an empty table, and fails as symbols_read does. */
typedef emu16_status symbol_reader(symbol_table *table, const symbol_file *file,
                                   emu16_error *error);

/* The maps of Open Watcom's wlink, Microsoft's LINK, Borland's TLINK and Turbo Pascal. */
symbol_reader map_read;

/* The best guess at the source of `object`, a path in the map at `map_path`. NULL if no memory. */
char *map_source_of(symbol_table *table, const char *map_path, const char *object);

#endif

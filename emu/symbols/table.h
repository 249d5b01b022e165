/* All that is known of one module's names, lines, types and layout, whichever file it came from. */
#ifndef EMU16_SYMBOL_TABLE_H
#define EMU16_SYMBOL_TABLE_H

#include "base/array.h"
#include "emu16/call.h"
#include "symbols/types.h"

#define SYMBOLS_MAX 1000000U

/*
 * Addresses are the linker's: a paragraph from the image's start, or an NE segment number. A
 * position puts them in order, and is the same for all addresses of one byte.
 */
typedef struct symbol_segment {
    const char *name;
    uint32_t position, size;
    bool is_code, is_stack;
} symbol_segment;

/* A function or a variable. */
typedef struct symbol_entry {
    const char *name, *link_name;
    const symbol_type *type;
    emu16_far address;
    uint32_t position;
    uint32_t size;        /* 0 if unknown */
    uint32_t body_offset; /* where a function has its frame and arguments ready; 0 if unknown */
    uint32_t object;      /* counts the object files, where the reader can tell them apart */
    emu16_convention convention;
    bool is_code, is_static;
    bool is_public;   /* `link_name` is the linker's, rather than the source's over again */
    bool is_absolute; /* a number rather than a place */
} symbol_entry;

typedef enum variable_place {
    PLACE_UNKNOWN, /* optimised away, or somewhere that cannot be followed */
    PLACE_FRAME,
    PLACE_REGISTERS,
    PLACE_STATIC
} variable_place;

/* A function's variable or argument. */
typedef struct symbol_local {
    const char *name;
    const symbol_type *type;
    uint32_t function;   /* its position */
    uint32_t start, end; /* the positions of the code that can see it */
    variable_place place;
    int32_t offset;       /* in a frame, from BP */
    emu16_far address;    /* of a static one */
    char registers[4][3]; /* such as "ax" and "dx": the low one first, and then "" */
    bool is_argument;
} symbol_local;

typedef struct symbol_line {
    emu16_far address;
    uint32_t position;
    uint32_t number;
    uint32_t file; /* an index into `files` */
} symbol_line;

typedef struct symbol_name {
    const char *text;
    uint32_t symbol; /* an index into `symbols` */
    uint32_t rank;   /* of the symbols that share a spelling, the lowest is found */
} symbol_name;

/* A stretch of a program's bytes, from position `start` on. */
typedef struct symbol_code {
    const uint8_t *bytes;
    uint32_t start, size;
} symbol_code;

typedef struct symbol_table {
    bool is_segmented;  /* addresses hold NE segment numbers */
    bool is_cut;        /* the file ends early */
    const char *doubt;  /* why it cannot be relied on, or NULL */
    bool has_statics;   /* it lists static functions too, so none hides behind another's name */
    bool omits_statics; /* despite that, for objects that were compiled without types */
    bool is_from_map;
    bool has_dgroup, has_entry;
    uint16_t dgroup;
    emu16_far entry;
    char model; /* 0 if unknown */

    /* In order of position. Of the symbols at one position, the best label comes last. */
    ARRAY(symbol_segment) segments;
    ARRAY(symbol_entry) symbols;
    ARRAY(symbol_line) lines;
    ARRAY(const char *) files;
    const char *folder;         /* the program's on the host, with its slash; or NULL */
    ARRAY(symbol_local) locals; /* in order of function */
    ARRAY(symbol_type *) types;
    ARRAY(symbol_code) code;    /* empty if the program's file was not given */
    struct code_survey *survey; /* of the code that has no name; see unnamed.h */

    symbol_name *names; /* a hash table of both spellings of each name */
    size_t name_slots;
    ARRAY(char *) chunks; /* that names and types are cut from */
    char *spare;          /* what is left of the last chunk */
    size_t spare_size;
    const char *source; /* a copy of its files, for a dump; symbols_load takes it */
    size_t source_size;
} symbol_table;

/* ---- For readers, which push records in any order ---- */

/* Memory, or a NUL-ended copy, that lasts as long as the table. NULL if the host has none. */
void *symbols_allocate(symbol_table *table, size_t size);
char *symbols_keep(symbol_table *table, const char *bytes, size_t size);

/* Lets symbols_segment_at work before the table is finished. */
void symbols_sort_segments(symbol_table *table);

/* Sorts and indexes the records, again if there are more. False if the host is out of memory. */
bool symbols_finish(symbol_table *table);

/* ---- For everyone ---- */

void symbols_free(symbol_table *table);
uint32_t symbols_position(const symbol_table *table, emu16_far address);

/* By either spelling; a public symbol hides a static one. NULL if there is none. */
const symbol_entry *symbols_find(const symbol_table *table, const char *name);

/* The variables and arguments of the function at that position, in the order they were read. */
const symbol_local *symbols_locals_of(const symbol_table *table, uint32_t function, size_t *count);

/* The program's bytes from `position` to the end of its image or NE segment; or none. */
symbol_code symbols_code_at(const symbol_table *table, uint32_t position);

/*
 * The segment that holds `position`, and the nearest symbol or line before it there; or NULL. A
 * symbol whose size is known names nothing past it. For code, unnamed.h has a stricter answer.
 */
const symbol_segment *symbols_segment_at(const symbol_table *table, uint32_t position);
const symbol_entry *symbols_at(const symbol_table *table, uint32_t position);
const symbol_line *symbols_line_at(const symbol_table *table, uint32_t position);

#endif

/* All that is known of one module's names, lines and layout, whichever file it came from. */
#ifndef EMU16_SYMBOL_TABLE_H
#define EMU16_SYMBOL_TABLE_H

#include "base/array.h"
#include "emu16/call.h"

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
    emu16_far address;
    uint32_t position;
    uint32_t object; /* counts the object files, where the reader can tell them apart */
    emu16_convention convention;
    bool is_code, is_static;
    bool is_absolute; /* a number rather than a place */
} symbol_entry;

typedef struct symbol_line {
    emu16_far address;
    uint32_t position;
    uint32_t number;
    uint32_t file; /* an index into `files` */
} symbol_line;

typedef struct symbol_name {
    const char *text;
    uint32_t symbol, rank;
} symbol_name;

typedef struct symbol_table {
    bool is_segmented; /* addresses hold NE segment numbers */

    bool is_cut; /* the file ends early */
    bool has_dgroup, has_entry;
    uint16_t dgroup;
    emu16_far entry;
    char model; /* 0 if unknown */

    /* In order of position. Of the symbols at one position, the best label comes last. */
    ARRAY(symbol_segment) segments;
    ARRAY(symbol_entry) symbols;
    ARRAY(symbol_line) lines;
    ARRAY(const char *) files;

    symbol_name *names; /* a hash table of both spellings of each name */
    size_t name_slots;
    ARRAY(char *) strings;
    const char *source; /* the bytes that it was read from, which a dump keeps */
    size_t source_size;
} symbol_table;

/* ---- For readers, which push records in any order ---- */

/* A NUL-ended copy that lasts as long as the table. NULL if the host is out of memory. */
char *symbols_keep(symbol_table *table, const char *bytes, size_t size);

/* What the spelling of a linker's name implies. */
emu16_convention symbols_convention_of(const char *link_name);

/* Lets symbols_segment_at work before the table is finished. */
void symbols_sort_segments(symbol_table *table);

/* Sorts and indexes the records, and works out the model. False if the host is out of memory. */
bool symbols_finish(symbol_table *table);

/* ---- For everyone ---- */

void symbols_free(symbol_table *table);
uint32_t symbols_position(const symbol_table *table, emu16_far address);

/* By either spelling; a public symbol hides a static one. NULL if there is none. */
const symbol_entry *symbols_find(const symbol_table *table, const char *name);

/* The segment that holds `position`, and the nearest symbol or line before it there; or NULL. */
const symbol_segment *symbols_segment_at(const symbol_table *table, uint32_t position);
const symbol_entry *symbols_at(const symbol_table *table, uint32_t position);
const symbol_line *symbols_line_at(const symbol_table *table, uint32_t position);

#endif

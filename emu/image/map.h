/* Linker map files: Open Watcom's wlink, Microsoft's LINK, Borland's TLINK and Turbo Pascal. */
#ifndef EMU16_MAP_H
#define EMU16_MAP_H

#include "base/array.h"
#include "emu16/base.h"

#define MAP_MAX_BYTES ((size_t)64 << 20)
#define MAP_MAX_SYMBOLS 1000000U

/*
 * Addresses are the map's own: a paragraph from the image's start, or an NE segment number. A
 * position puts them in order, and is the same for all addresses of one byte.
 */
typedef struct map_segment {
    const char *name;
    uint32_t position, size;
    bool is_code;
} map_segment;

typedef struct map_symbol {
    const char *name, *link_name;
    emu16_far address;
    uint32_t position;
    uint32_t object; /* counts the object files, where the map lists symbols by them */
    bool is_code, is_static;
    bool is_absolute; /* a number rather than a place */
} map_symbol;

typedef struct map_line {
    emu16_far address;
    uint32_t position;
    uint32_t number;
    uint32_t file; /* an index into `files` */
} map_line;

typedef struct map_name {
    const char *text;
    uint32_t symbol, rank;
} map_name;

typedef struct map {
    bool is_segmented; /* addresses hold NE segment numbers */
    bool is_watcom;
    bool has_dgroup;
    uint16_t dgroup;
    char model; /* 0 where the map does not show it */
    /* In order of position. Of the symbols at one position, the best label comes last. */
    ARRAY(map_segment) segments;
    ARRAY(map_symbol) symbols;
    ARRAY(map_line) lines;
    ARRAY(char *) files;
    /* What the strings point into, and a hash table of both spellings of each name. */
    char *text, *source_names;
    map_name *names;
    size_t name_slots;
} map;

/*
 * Takes over `text`, a malloc'ed string of `size` bytes, even on failure. `path` is for messages,
 * and for finding the object files whose sources wlink does not name. Gives EMU16_NOT_FOUND if the
 * text is no linker's map for this system, and EMU16_BAD_FILE with the line and the cause if it is
 * a broken one.
 */
emu16_status map_read(const char *path, char *text, size_t size, bool is_segmented, map **result,
                      emu16_error *error);
void map_free(map *symbols);

uint32_t map_position(const map *symbols, emu16_far address);

/* By either spelling; a public symbol hides a static one. NULL if there is none. */
const map_symbol *map_find(const map *symbols, const char *name);

/* The segment that holds `position`, and the nearest symbol or line before it there; or NULL. */
const map_segment *map_segment_at(const map *symbols, uint32_t position);
const map_symbol *map_symbol_at(const map *symbols, uint32_t position);
const map_line *map_line_at(const map *symbols, uint32_t position);

#endif

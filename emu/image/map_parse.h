/* The first half of map_read: text to unsorted records. */
#ifndef EMU16_MAP_PARSE_H
#define EMU16_MAP_PARSE_H

#include "base/text.h"
#include "image/map.h"

/* Fills the arrays, with link names only. Fails as map_read does. */
emu16_status map_parse(map *symbols, text_lines *lines, emu16_error *error);

/* The best guess at the source of `object`, a path in the map at `map_path`. NULL if no memory. */
char *map_source_of(const char *map_path, const char *object);

#endif

/*
 * The .sym files that Microsoft's MAPSYM makes from a map, for SYMDEB, WDEB386 and Dr. Watson: a
 * header, and a chain of segments with their public names. A link counts paragraphs of the file.
 */
#include "base/pc.h"
#include "symbols/reading.h"

#include <fnmatch.h>

#define TRAILER_SIZE 4U
#define FIRST_VERSION 3U
#define LAST_VERSION 6U
#define HAS_LONG_OFFSETS 1U

/* Places in the header, and in a segment's. */
enum {
    SEGMENT_COUNT = 10,
    FIRST_SEGMENT = 12
};
enum {
    NEXT_SEGMENT = 0,
    SYMBOL_COUNT = 2,
    SYMBOL_PLACES = 4,
    SEGMENT_VALUE = 6,
    SEGMENT_FLAGS = 14,
    SEGMENT_NAME = 20
};

/* The file does not say which segments are code, so their names must. */
static bool is_code_name(const char *name)
{
    return name != NULL && (fnmatch("*TEXT", name, FNM_CASEFOLD) == 0 ||
                            fnmatch("*CODE*", name, FNM_CASEFOLD) == 0);
}

static void read_segment(cursor segment)
{
    cursor name = part_from(segment, SEGMENT_NAME);
    const bool is_code = is_code_name(take_counted_name(&name));
    const uint16_t value = (uint16_t)peek(segment, SEGMENT_VALUE, 2);
    const size_t offset_size = peek(segment, SEGMENT_FLAGS, 1) & HAS_LONG_OFFSETS ? 4 : 2;
    cursor places = part_at(segment, peek(segment, SYMBOL_PLACES, 2),
                            (size_t)2 * peek(segment, SYMBOL_COUNT, 2));
    while (has_more(&places)) {
        cursor symbol = part_from(segment, take(&places, 2));
        const emu16_far address = emu16_make_far(value, (uint16_t)take(&symbol, offset_size));
        add_public(segment.in, take_counted_name(&symbol), address)->is_code = is_code;
    }
}

/* There is no signature. But the first word leads to the trailer, which is 0 and a version. */
bool mapsym_read(cursor file)
{
    const cursor trailer = last_part(file, TRAILER_SIZE);
    if (file.size < PARAGRAPH + TRAILER_SIZE ||
        (size_t)PARAGRAPH * peek(file, 0, 2) != file.size - TRAILER_SIZE ||
        peek(trailer, 0, 2) != 0 || peek(trailer, 3, 1) < FIRST_VERSION ||
        peek(trailer, 3, 1) > LAST_VERSION)
        return false;
    size_t paragraph = peek(file, FIRST_SEGMENT, 2);
    for (uint32_t left = peek(file, SEGMENT_COUNT, 2);
         left > 0 && paragraph != 0 && reading_is_well(file.in); left--) {
        const cursor segment = part_from(file, PARAGRAPH * paragraph);
        read_segment(segment);
        paragraph = peek(segment, NEXT_SEGMENT, 2);
    }
    return true;
}

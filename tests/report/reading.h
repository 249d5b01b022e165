/* Reading a JSON report in a test. Loading one checks that its figures agree with each other. */
#ifndef TESTS_REPORT_READING_H
#define TESTS_REPORT_READING_H

#include <jansson.h>

#include "support/support.h"

#define EACH(item, array)                                                                          \
    for (size_t item##_index = 0; ((item) = json_array_get(array, item##_index)) != NULL;          \
         item##_index++)

/* The columns of the timeline, and of a segment's blocks. */
enum {
    OPERATION,
    LIVE_BYTES,
    HELD_BYTES,
    SELECTORS,
    LIVE_BLOCKS,
    OBJECTS,
    SHARES
};
enum {
    BLOCK_OFFSET,
    BLOCK_SIZE,
    BLOCK_SITE,
    BLOCK_LINE,
    BLOCK_ASKED,
    BLOCK_POINTER
};

/* These fail the test if there is no such member. */
json_t *member(const json_t *object, const char *name);
json_int_t number(const json_t *object, const char *name);
const char *text(const json_t *object, const char *name);
const json_t *frame_labelled(const json_t *run, const char *label);

json_int_t column(const json_t *row, size_t index);

/* The address that the page shows for a block. */
json_int_t pointer_of(const json_t *segment, const json_t *block);

/* A file of the scratch folder. It lasts until the next is loaded. */
const json_t *load_json(const char *name);

/* The runs of r.json, or the first of them. */
const json_t *load_runs(void);
const json_t *load_run(void);

#endif

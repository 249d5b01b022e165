/* The file of findings to leave out. docs/checker.md gives its format. */
#ifndef EMU16_SUPPRESSIONS_H
#define EMU16_SUPPRESSIONS_H

#include "base/array.h"
#include "emu16/check.h"

typedef struct suppression {
    uint64_t kinds; /* a bit for each */
    const char *pattern;
} suppression;

typedef struct suppressions {
    char *text;
    ARRAY(suppression) rules;
} suppressions;

/* Start from {0}, and free the list whatever the status. */
emu16_status suppressions_read(suppressions *list, const char *path, emu16_error *error);
void suppressions_free(suppressions *list);

bool suppressions_match(const suppressions *list, const emu16_finding *finding);

#endif

/*
 * Finding the source files that symbols name, in the user's repository. Those names are untrusted
 * and reports get shared, so only source code inside the repository is ever read.
 */
#ifndef EMU16_REPORT_SOURCES_H
#define EMU16_REPORT_SOURCES_H

#include "emu16/check.h"

typedef struct sources sources;

/* The arguments are as for emu16_start_sarif, and may be NULL. NULL on failure. */
sources *sources_open(const char *program, const char *root, emu16_error *error);
void sources_close(sources *all);

/* Both are NULL if the line is not in the repository, and otherwise last until sources_close. */
typedef struct source_line {
    const char *path; /* relative to the root */
    const char *text; /* without indentation */
} source_line;

/* A file that is not where its name says costs one walk of the repository, the first time. */
source_line sources_find(sources *all, const emu16_frame *frame);

/* The program's path relative to the root; or just its name, if it lies outside. */
const char *sources_program(const sources *all);

#endif

/* Running the cases of fixtures/guest/check, each with its bug and as its fixed twin. */
#ifndef TESTS_CORPUS_H
#define TESTS_CORPUS_H

#include "emu16/cmocka.h"
#include "support/rows.h"

typedef struct corpus_case {
    const char *name;
    emu16_finding_kind kind;
    const char *culprit; /* a function in the backtrace besides the case's own, or NULL */
    const char *words;   /* a part of the sentence, or NULL */
    bool is_hostile;
    bool has_no_bug;
    bool leaves_file_open; /* which is a note */
} corpus_case;

/* Ends with a NULL name. */
extern const corpus_case heap_cases[];

/* A checked machine at the start of one case. `variant` is "bug", or NULL for the twin. */
emu16 *open_case(const char *program, const char *name, const char *variant);

/* Adds two rows for each case: its first finding must be as the table says, and its twin must end
 * well with none. */
void add_cases(const char *image, path_finder *path_of, const corpus_case *cases);

/* One heap of every_heap.c, which takes the letter as its case's name. */
typedef struct heap_row {
    const char *image, *letter;
} heap_row;

/* Adds a row for each heap on each system. */
#define add_heap_rows(test) add_named_heap_rows(test, #test)
void add_named_heap_rows(CMUnitTestFunction test, const char *name);

#endif

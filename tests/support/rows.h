/* Makes each row of a table a cmocka test with its own name, so that one failure hides no other. */
#ifndef TESTS_ROWS_H
#define TESTS_ROWS_H

#include "base/array.h"
#include "support/support.h"

/*
 * Adds a test named "<test>: <label>" that finds `row` in *state. The label is given as to printf.
 * The row must last until run_rows returns.
 */
#define add_row(test, row, ...) add_named_row(test, row, #test, formatted(__VA_ARGS__))
void add_named_row(CMUnitTestFunction test, const void *row, const char *name, const char *label);

/* Adds a row for each string, which is both its state and its label. */
#define add_string_rows(test, strings)                                                             \
    for (size_t row_ = 0; row_ < COUNT_OF(strings); row_++)                                        \
    add_row(test, (strings)[row_], "%s", (strings)[row_])

/* Adds a row for each struct of a table, labelled with the string that is its member `label`. */
#define add_table_rows(test, table, label)                                                         \
    for (size_t row_ = 0; row_ < COUNT_OF(table); row_++)                                          \
    add_row(test, &(table)[row_], "%s", (table)[row_].label)

/* A copy that lasts until the process ends, for a row that is put together in a loop. */
#define kept_row(type, ...) kept_copy(&(type){__VA_ARGS__}, sizeof(type))

/* Runs the rows as one group. Returns 1 if any fails or none was added, and otherwise 0. */
int run_rows(void);

#endif

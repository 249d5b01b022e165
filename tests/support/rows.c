#include "support/rows.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

#define MOST_ROWS 4096

static struct CMUnitTest rows[MOST_ROWS];
static size_t row_count;

/* Labels are often a test's input, which need not be fit for a terminal. */
static const char *escaped(const char *label)
{
    const char *text = "";
    for (; *label != '\0'; label++) {
        const unsigned char byte = (unsigned char)*label;
        text = isprint(byte) ? formatted("%s%c", text, byte) : formatted("%s\\x%02X", text, byte);
    }
    return text;
}

static bool is_taken(const char *name)
{
    for (size_t i = 0; i < row_count; i++) {
        if (strcmp(rows[i].name, name) == 0)
            return true;
    }
    return false;
}

void add_named_row(CMUnitTestFunction test, const void *row, const char *name, const char *label)
{
    const char *plain = formatted("%s: %s", name, escaped(label));
    const char *unique = plain;
    for (unsigned repeat = 2; is_taken(unique); repeat++)
        unique = formatted("%s (%u)", plain, repeat);
    assert_true(row_count < MOST_ROWS);
    rows[row_count++] =
        (struct CMUnitTest){.name = unique, .test_func = test, .initial_state = (void *)row};
}

int run_rows(void)
{
    if (row_count == 0) {
        print_error("The table has no rows.\n");
        return 1;
    }
    /* An exit status cannot hold a count of failures: 256 would pass, and 77 mean a skip. */
    return _cmocka_run_group_tests("rows", rows, row_count, NULL, NULL) != 0;
}

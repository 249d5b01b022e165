/* Recording the calls to Open Watcom's own malloc family. */
#include <string.h>

#include "support/rows.h"

static const char *const images[] = {"family-dos-s.exe", "family-dos-l.exe", "family-win16-l.exe"};

/* The trace without its IDs, which depend on what the start-up code allocates. */
static const char *requests_in(const char *trace)
{
    const char *requests = "";
    for (const char *line = trace; *line != '\0'; line += strcspn(line, "\n") + 1) {
        const char *size = line + 2 + strcspn(line + 2, " \n");
        if (*line != '#')
            requests = formatted("%s%c%.*s;", requests, *line, (int)strcspn(size, "\n"), size);
    }
    return requests;
}

static void each_branch_of_the_family_is_recorded_once(void **state)
{
    const char *image = *state;
    const command_result result = run_emu16("run", "--trace=t", stock_image_path(image));
    assert_int_equal(result.status, 0);
    const char *trace = file_contents(scratch_path("t"), NULL);
    assert_null(strstr(trace, "NULL")); /* as the start-up code's claim on DGROUP would be */
    assert_contains(requests_in(trace),
                    "a 1010;r 1020;f;a 201;r 102;f;a 301;r 3020;f;a 80004;f;a 401;r 402;f;"
                    "a 12;f;");
}

int main(void)
{
    add_string_rows(each_branch_of_the_family_is_recorded_once, images);
    return run_rows();
}

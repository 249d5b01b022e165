/* The `# set` lines and the mistakes in a trace that no recording has. */
#include <string.h>

#include "heap16/debug.h"
#include "support/rows.h"

static command_result replay(const char *trace)
{
    return run_emu16("replay", "--heap", "debug", "--fields", scratch_text("test.trace", trace));
}

static void down_puts_the_start_of_a_run_last_in_the_map(void **state)
{
    (void)state;
    assert_contains(replay("a 1 2000\nm\n").out, "map=ASUF");
    assert_contains(replay("# set down 1\na 1 2000\nm\n").out, "map=AUSF");
}

static void interval_spaces_out_the_checks(void **state)
{
    (void)state;
    const char *trace =
        formatted("# set debug %lu\n# set interval 3\na 1 10\np 1 10 0\na 2 1\na 3 1\n",
                  HEAP16_DEBUG_DEFAULT_FLAGS | HEAP16_DEBUG_CHECK_HEAP);
    const char *fields = replay(trace).out;
    /* Only the third call meets the damaged fence. */
    assert_contains(fields, "a 3 1 -> ");
    assert_true(strstr(fields, "errno=11") > strstr(fields, "a 3 1 -> "));
}

static const struct refusal {
    const char *trace, *cause;
} refusals[] = {{"# set interval 65536\na 1 1\n", "interval must be at most 65535"},
                {"p 1 132 0\n", "ID 1 holds no block"},
                {"a 2 70000\nq 2 0\n", "ID 2 holds no block"}};

static void what_cannot_be_done_is_refused(void **state)
{
    const struct refusal *row = *state;
    assert_command_refused(replay(row->trace), row->cause);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(down_puts_the_start_of_a_run_last_in_the_map),
        cmocka_unit_test(interval_spaces_out_the_checks),
    };
    add_table_rows(what_cannot_be_done_is_refused, refusals, cause);
    return cmocka_run_group_tests(tests, NULL, NULL) + run_rows();
}

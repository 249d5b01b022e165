/* The `# set` lines of the handle heap. */
#include "support/rows.h"

static command_result replay(const char *trace)
{
    return run_emu16("replay", "--heap", "handles", "--fields", scratch_text("test.trace", trace));
}

static void handles_limits_the_blocks(void **state)
{
    (void)state;
    assert_contains(replay("# set handles 2\na 1 2\na 2 2\na 3 2\n").out,
                    " handle=2\na 3 2 -> addr=null HeapError=2\n");
}

static const struct refusal {
    const char *trace, *cause;
} refusals[] = {{"# set handles 6001\na 1 1\n", "handles must be from 1 to 6000"},
                {"# set arena 700000\na 1 1\n", "no room for the arena"},
                {"a 1 1\n# set deferred 1\nf 1\n", "before the first operation"}};

static void settings_that_cannot_be_met_are_refused(void **state)
{
    const struct refusal *row = *state;
    assert_command_refused(replay(row->trace), row->cause);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(handles_limits_the_blocks),
    };
    add_table_rows(settings_that_cannot_be_met_are_refused, refusals, cause);
    return cmocka_run_group_tests(tests, NULL, NULL) + run_rows();
}

/* Traces with what no recording has: the small model, and mistakes. */
#include "support/support.h"

static command_result replay(const char *trace)
{
    return run_emu16("replay", "--heap", "bc31-win", "--model", "s", "--fields",
                     scratch_text("test.trace", trace));
}

static void the_small_model_mixes_local_and_far_blocks(void **state)
{
    (void)state;
    const command_result result = replay("a 1 10\na 2 70000\nr 1 20\nr 2 20\nf 1\nf 2\n");
    assert_int_equal(result.status, 0);
    assert_contains(result.out, " heap=local live=0 ");
    assert_contains(result.out, "r 2 20 -> addr=0 gblock=1 live=1 bytes=20 count=0 calls=R:1:2:20");
}

static void the_limit_on_global_blocks_spares_local_ones(void **state)
{
    (void)state;
    const char *fields = replay("# set global 100\na 1 30000\na 2 70000\n").out;
    assert_contains(fields, " heap=local ");
    assert_contains(fields, "a 2 70000 -> addr=null ");
}

static void reading_needs_a_block(void **state)
{
    (void)state;
    assert_contains(replay("q 1 0\n").err, ":1: ID 1 holds no block");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_small_model_mixes_local_and_far_blocks),
        cmocka_unit_test(the_limit_on_global_blocks_spares_local_ones),
        cmocka_unit_test(reading_needs_a_block),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

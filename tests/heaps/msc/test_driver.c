/* The `# set` lines, with values that no recording has. */
#include "support/rows.h"

static command_result replay(const char *heap, const char *trace)
{
    return run_emu16("replay", "--heap", heap, "--fields", scratch_text("test.trace", trace));
}

static void nearstart_decides_where_a_step_ends(void **state)
{
    (void)state;
    assert_string_equal(replay("msc600-near", "# set nearstart 20000\na 1 10\ni\n").out,
                        "a 1 10 -> addr=0 size=10 rover=12 end=4574\n"
                        "i -> first=20002 amblksiz=8192 rover=12 end=4574\n");
}

static void dosfree_is_all_that_the_far_heap_gets(void **state)
{
    (void)state;
    assert_string_equal(replay("msc600-far", "# set dosfree 64\na 1 1002\na 1 1000\nb 1\n").out,
                        "a 1 1002 -> addr=null dos=64\n"
                        "a 1 1000 -> addr=0 size=1000 seg=0 off=22 dos=0\n"
                        "b 1 -> seg=none dos=0\n");
}

static void a_size_past_16_bits_fails(void **state)
{
    (void)state;
    assert_contains(replay("msc600-based", "a 1 10\nr 1 65546\n").out,
                    "r 1 65546 -> addr=null oldsize=10 ");
    assert_contains(replay("msc600-near", "v 65546\n").out, " freect=0 ");
}

static void a_based_call_names_the_segment_that_its_block_is_in(void **state)
{
    (void)state;
    const char *trace = "a 1 10\n# set bheapseg 500\nn 2 10\nx 1 20\nr 2 30\nf 1\nf 2\nw\n";
    const command_result result = replay("msc600-based", trace);
    assert_string_equal(result.err, "");
    assert_contains(result.out, "x 1 20 -> addr=0 size=20 ");
    assert_contains(result.out, "r 2 30 -> addr=0 size=30 heap=near ");
    assert_contains(result.out, ":504 status=-5 "); /* the second heap is still one free block */
}

static void a_request_just_too_large_for_510_rewinds_the_current_segment_only(void **state)
{
    (void)state;
    const char *trace = "# set dosfree 7000\na 1 100\na 2 50000\na 3 50000\nf 3\nf 1\nf 2\n"
                        "a 4 50100\nf 4\na 5 65520\na 6 10\n";
    assert_contains(replay("msc510-far", trace).out, "a 6 10 -> addr=0 ");
}

static void the_first_such_request_makes_two_segments(void **state)
{
    (void)state;
    assert_string_equal(replay("msc510-far", "# set dosfree 16384\na 1 65517\na 2 10\n").out,
                        "a 1 65517 -> addr=null dos=8190\n"
                        "a 2 10 -> addr=0 size=10 seg=4097 off=12 dos=8190\n");
}

static void freect_of_510_overlooks_an_exact_fit(void **state)
{
    static const char trace[] = "a 1 10000\na 2 50000\nf 1\nv 10000\n";
    (void)state;
    assert_contains(replay("msc510-near", trace).out, "freect=0 ");
    assert_contains(replay("msc600-near", trace).out, "freect=1 ");
}

static const struct refusal {
    const char *heap, *trace, *cause;
} refusals[] = {
    {"msc510-near", "# set nearstart 10\na 1 1\n", ":1: nearstart must be even and at least"},
    {"msc510-near", "a 1 1\n# set nearstart 9000\nf 1\n", ":2: nearstart must be set before"},
    {"msc510-far", "# set dosfree 60000\na 1 1\n", "dosfree can be at most"},
    {"msc600-far", "# set amblksiz 70000\na 1 1\n", "amblksiz can be at most 65535"},
    {"msc600-based", "# set bheapseg 0\na 1 1\n", "no based heap of 0 bytes"},
    {"msc600-near", "q 1 0\n", "ID 1 holds no block"},
};

static void settings_that_cannot_be_met_are_refused(void **state)
{
    const struct refusal *row = *state;
    const command_result result = replay(row->heap, row->trace);
    assert_int_equal(result.status, 125);
    assert_contains(result.err, row->cause);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nearstart_decides_where_a_step_ends),
        cmocka_unit_test(dosfree_is_all_that_the_far_heap_gets),
        cmocka_unit_test(a_size_past_16_bits_fails),
        cmocka_unit_test(a_based_call_names_the_segment_that_its_block_is_in),
        cmocka_unit_test(a_request_just_too_large_for_510_rewinds_the_current_segment_only),
        cmocka_unit_test(the_first_such_request_makes_two_segments),
        cmocka_unit_test(freect_of_510_overlooks_an_exact_fit),
    };
    add_table_rows(settings_that_cannot_be_met_are_refused, refusals, cause);
    return cmocka_run_group_tests(tests, NULL, NULL) + run_rows();
}

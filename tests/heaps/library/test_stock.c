/* Replays through Open Watcom's own malloc family. */
#include "support/replays.h"

static const char *const images[] = {"family-dos-s.exe", "family-dos-l.exe", "family-win16-l.exe"};

static void a_trace_replays_through_the_stock_library(void **state)
{
    (void)state;
    const char *trace = file_contents(FIXTURES_DIR "/traces/near.trace", NULL);
    for (size_t i = 0; i < 3; i++) {
        test_replay t = open_replay(trace, .program = stock_image_path(images[i]));
        emu16_assert_ok(t.m, emu16_replay_run(t.replay, 5000));
        const emu16_replay_totals totals = emu16_replay_totals_of(t.replay);
        assert_int_equal(totals.operations, 5000);
        assert_int_equal(totals.failures, 0);
        close_replay(&t);
    }
}

static void sizes_past_64_kib_go_to_halloc(void **state)
{
    (void)state;
    for (size_t i = 0; i < 3; i++) {
        test_replay t = open_replay("a 1 100\nr 1 70000\nr 1 140000\nr 2 66000\nr 1 50\nr 2 0\n"
                                    "a 3 65536\nr 3 4000000000\nf 3\n",
                                    .program = stock_image_path(images[i]));
        emu16_assert_ok(t.m, emu16_replay_run(t.replay, UINT64_MAX));
        const emu16_replay_totals totals = emu16_replay_totals_of(t.replay);
        assert_int_equal(totals.failures, 1);
        assert_int_equal(totals.peak_live_bytes, 206000);
        assert_int_equal(totals.live_bytes, 50);
        assert_true(totals.bytes < 65536);
        close_replay(&t);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_trace_replays_through_the_stock_library),
        cmocka_unit_test(sizes_past_64_kib_go_to_halloc),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

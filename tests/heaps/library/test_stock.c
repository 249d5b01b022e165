/* Replays through Open Watcom's own malloc family. */
#include "support/replays.h"
#include "support/rows.h"

static const char *const images[] = {"family-dos-s.exe", "family-dos-l.exe", "family-win16-l.exe"};

static void a_trace_replays_through_the_stock_library(void **state)
{
    const char *image = *state;
    const char *trace = file_contents(FIXTURES_DIR "/traces/near.trace", NULL);
    test_replay t = open_replay(trace, .program = stock_image_path(image));
    emu16_assert_ok(t.m, emu16_replay_run(t.replay, 5000));
    const emu16_replay_totals totals = emu16_replay_totals_of(t.replay);
    assert_int_equal(totals.operations, 5000);
    assert_int_equal(totals.failures, 0);
    close_replay(&t);
}

static void sizes_past_64_kib_go_to_halloc(void **state)
{
    const char *image = *state;
    test_replay t = open_replay("a 1 100\nr 1 70000\nr 1 140000\nr 2 66000\nr 1 50\nr 2 0\n"
                                "a 3 65536\nr 3 4000000000\nf 3\n",
                                .program = stock_image_path(image));
    emu16_assert_ok(t.m, emu16_replay_run(t.replay, UINT64_MAX));
    const emu16_replay_totals totals = emu16_replay_totals_of(t.replay);
    assert_int_equal(totals.failures, 1);
    assert_int_equal(totals.peak_live_bytes, 206000);
    assert_int_equal(totals.live_bytes, 50);
    assert_true(totals.bytes < 65536);
    close_replay(&t);
}

int main(void)
{
    add_string_rows(a_trace_replays_through_the_stock_library, images);
    add_string_rows(sizes_past_64_kib_go_to_halloc, images);
    return run_rows();
}

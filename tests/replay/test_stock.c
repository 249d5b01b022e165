/* Open Watcom's own malloc family, watched and replayed through. */
#include "replay/replays.h"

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
    (void)state;
    for (size_t i = 0; i < 3; i++) {
        const command_result result = run_emu16("run", "--trace=t", stock_image_path(images[i]));
        assert_int_equal(result.status, 0);
        const char *trace = file_contents(scratch_path("t"), NULL);
        assert_null(strstr(trace, "NULL")); /* as the start-up code's claim on DGROUP would be */
        assert_contains(requests_in(trace),
                        "a 1010;r 1020;f;a 201;r 102;f;a 301;r 3020;f;a 80004;f;a 401;r 402;f;"
                        "a 12;f;");
    }
}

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
        cmocka_unit_test(each_branch_of_the_family_is_recorded_once),
        cmocka_unit_test(a_trace_replays_through_the_stock_library),
        cmocka_unit_test(sizes_past_64_kib_go_to_halloc),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

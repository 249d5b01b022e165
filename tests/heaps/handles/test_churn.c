/* What deferred mode saves. The whole trace takes too long for a test, so this runs its start. */
#include "support/replays.h"

#define OPERATIONS 3000

static emu16_replay_totals replay_with(const char *settings)
{
    const char *trace = file_contents(FIXTURES_DIR "/traces/churn.trace", NULL);
    test_replay t = open_replay(formatted("%s%s", settings, trace), .heap = "handles");
    emu16_assert_ok(t.m, emu16_replay_run(t.replay, OPERATIONS));
    const emu16_replay_totals totals = emu16_replay_totals_of(t.replay);
    assert_int_equal(totals.failures, 0);
    close_replay(&t);
    return totals;
}

static void deferred_mode_is_ten_times_cheaper_in_a_tight_arena(void **state)
{
    (void)state;
    const emu16_replay_totals at_once = replay_with("");
    const unsigned arena = (unsigned)at_once.peak_live_bytes / 100 * 103;
    const emu16_replay_totals deferred =
        replay_with(formatted("# set deferred 1\n# set arena %u\n", arena));
    assert_true(10 * deferred.cost.cycles_8088 < at_once.cost.cycles_8088);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(deferred_mode_is_ten_times_cheaper_in_a_tight_arena),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

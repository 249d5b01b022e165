#include "replay/replay.h"
#include "support/replays.h"

#define TOY .program = image_path("toy-dos-l.exe")
#define MIXED "a 7 100\na 4000000000 50\nr 7 300\nf 4000000000\na 9 20\nr 9 0\nf 9\n"

static void assert_same_totals(emu16_replay_totals a, emu16_replay_totals b)
{
    assert_int_equal(a.operations, b.operations);
    assert_memory_equal(&a.cost, &b.cost, sizeof a.cost);
    assert_int_equal(a.system_calls, b.system_calls);
    assert_int_equal(a.live_bytes, b.live_bytes);
    assert_int_equal(a.peak_live_bytes, b.peak_live_bytes);
    assert_int_equal(a.peak_bytes, b.peak_bytes);
    assert_int_equal(a.worst_instructions, b.worst_instructions);
}

static void totals_follow_the_trace(void **state)
{
    (void)state;
    for (emu16_target target = EMU16_TARGET_DOS; target <= EMU16_TARGET_WIN16; target++) {
        test_replay t = open_replay(MIXED, .target = target);
        const uint64_t before = emu16_get_counts(t.m).instructions;
        emu16_assert_ok(t.m, emu16_replay_run(t.replay, UINT64_MAX));

        const emu16_replay_totals totals = emu16_replay_totals_of(t.replay);
        assert_int_equal(totals.operations, 7);
        assert_int_equal(totals.allocations, 3);
        assert_int_equal(totals.reallocations, 2);
        assert_int_equal(totals.frees, 2);
        assert_int_equal(totals.failures, 0);
        assert_int_equal(totals.live_blocks, 1);
        assert_int_equal(totals.live_bytes, 300);
        assert_int_equal(totals.peak_live_bytes, 350);
        assert_int_equal(totals.cost.instructions, emu16_get_counts(t.m).instructions - before);
        assert_true(totals.system_calls > 0 && totals.peak_bytes > 350 && totals.verified);
        assert_int_equal(totals.peak_selectors, target == EMU16_TARGET_WIN16);
        close_replay(&t);
    }
}

static void a_failed_request_leaves_null_or_the_old_block(void **state)
{
    (void)state;
    test_replay t = open_replay("a 1 1000\na 2 3500\nr 1 3500\na 3 70000\nf 2\nf 3\nf 1\nf 1", TOY);
    assert_contains(replay_listing(&t), "a 2 3500 -> addr=null\nr 1 3500 -> addr=null\n");
    const emu16_replay_totals totals = emu16_replay_totals_of(t.replay);
    assert_int_equal(totals.failures, 3);
    assert_int_equal(totals.live_bytes_at_first_failure, 1000);
    uint16_t frees;
    emu16_assert_ok(t.m, emu16_read_variable(t.m, "frees", &frees, sizeof frees));
    assert_int_equal(frees, 1);
    close_replay(&t);
}

static void assert_ends(const char *trace, emu16_status status, const char *message)
{
    const char *const images[] = {"toy-dos-l.exe", "toy-win16-s.exe"};
    for (size_t i = 0; i < 2; i++) {
        test_replay t = open_replay(trace, .program = image_path(images[i]), .budget = 100000);
        emu16_assert_status(t.m, emu16_replay_run(t.replay, UINT64_MAX), status);
        assert_contains(emu16_last_error(t.m)->message, message);
        assert_true(emu16_replay_position_of(t.replay).finished);
        close_replay(&t);
    }
}

static void a_heap_that_damages_a_block_is_caught(void **state)
{
    (void)state;
    assert_ends("a 1 20\na 2 13\nf 2\nf 1\na 3 1", EMU16_DAMAGED, "t:4: byte 0 of the block at");
    assert_ends("a 1 20\na 2 13\nr 1 30\na 3 1", EMU16_DAMAGED, "t:3: byte 0 of the block at");
    assert_ends("a 1 20\nr 1 77\na 3 1", EMU16_DAMAGED, "t:2: byte 0 of the block at");
    /* Blocks that are never freed are verified at the end. */
    assert_ends("\na 1 20\na 2 13\na 3 1", EMU16_DAMAGED, "from line 2, has changed");
}

static void a_heap_that_faults_or_hangs_is_stopped(void **state)
{
    (void)state;
    assert_ends("a 1 666", EMU16_FAULT, "malloc+");
    assert_ends("a 1 999", EMU16_OUT_OF_BUDGET, "");
}

static emu16_replay_totals free_run_totals(void)
{
    test_replay t = open_replay(MIXED, .heap = "fast");
    emu16_assert_ok(t.m, emu16_replay_run(t.replay, UINT64_MAX));
    const emu16_replay_totals totals = emu16_replay_totals_of(t.replay);
    close_replay(&t);
    return totals;
}

static void stepping_gives_what_a_free_run_gives(void **state)
{
    (void)state;
    test_replay t = open_replay(MIXED, .heap = "fast");
    emu16_assert_status(t.m, replay_end_call(t.replay), EMU16_BAD_ARGUMENT);
    while (replay_begin_call(t.replay) == EMU16_OK) {
        assert_true(emu16_replay_position_of(t.replay).in_call);
        while (emu16_call_pending(t.m))
            emu16_assert_ok(t.m, emu16_step(t.m, 1));
        emu16_assert_ok(t.m, replay_end_call(t.replay));
    }
    assert_int_equal(emu16_last_error(t.m)->code, EMU16_EXITED);
    assert_same_totals(emu16_replay_totals_of(t.replay), free_run_totals());
    close_replay(&t);
}

static void a_snapshot_takes_the_replay_back_into_a_call(void **state)
{
    (void)state;
    test_replay t = open_replay(MIXED, .heap = "fast");
    emu16_assert_ok(t.m, emu16_replay_run(t.replay, 2));
    emu16_assert_ok(t.m, replay_begin_call(t.replay));
    emu16_assert_ok(t.m, emu16_step(t.m, 5));
    emu16_snapshot *inside = emu16_take_snapshot(t.m);
    const char *first = replay_listing(&t);

    emu16_assert_ok(t.m, emu16_restore(t.m, inside));
    const emu16_replay_position position = emu16_replay_position_of(t.replay);
    assert_true(position.in_call && position.done == 2 && position.total == 7);
    assert_string_equal(position.text, "r 7 300");
    assert_string_equal(replay_listing(&t), first);
    assert_same_totals(emu16_replay_totals_of(t.replay), free_run_totals());
    emu16_free_snapshot(inside);
    close_replay(&t);
}

static void a_replay_goes_on_after_a_breakpoint(void **state)
{
    (void)state;
    test_replay t = open_replay(MIXED, .heap = "fast");
    emu16_symbol symbol;
    emu16_assert_ok(t.m, emu16_find_symbol(t.m, "realloc", &symbol));
    emu16_assert_ok(t.m, emu16_add_breakpoint(t.m, symbol.address));
    for (uint32_t line = 3; line <= 6; line += 3) {
        emu16_assert_status(t.m, emu16_replay_run(t.replay, UINT64_MAX), EMU16_STOPPED);
        assert_int_equal(emu16_replay_position_of(t.replay).line, line);
    }
    emu16_assert_ok(t.m, emu16_replay_run(t.replay, UINT64_MAX));
    assert_same_totals(emu16_replay_totals_of(t.replay), free_run_totals());
    close_replay(&t);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(totals_follow_the_trace),
        cmocka_unit_test(a_failed_request_leaves_null_or_the_old_block),
        cmocka_unit_test(a_heap_that_damages_a_block_is_caught),
        cmocka_unit_test(a_heap_that_faults_or_hangs_is_stopped),
        cmocka_unit_test(stepping_gives_what_a_free_run_gives),
        cmocka_unit_test(a_snapshot_takes_the_replay_back_into_a_call),
        cmocka_unit_test(a_replay_goes_on_after_a_breakpoint),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

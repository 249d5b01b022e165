/* The checker's options, as a user gives them. */
#include <string.h>

#include "support/corpus.h"

#define BUGS image_path("bugs-dos-l.exe")

static void a_finding_is_reported_and_the_run_carries_on(void **state)
{
    (void)state;
    command_result run = run_emu16("run", "--check", BUGS, "use_after_free", "bug");
    assert_int_equal(run.status, 123);
    assert_contains(run.out, "done");
    assert_contains(run.err, "emu16: use-after-free: a 2-byte read from ");
    assert_contains(run.err, " at fixtures/guest/check/heap.c:");
    assert_contains(run.err, "the block was freed at:\n    #0 ");
    assert_contains(run.err, "the checker found 1 error\n");

    run = run_emu16("run", "--check", BUGS, "use_after_free");
    assert_int_equal(run.status, 0);
    assert_string_equal(run.err, "");
    assert_int_equal(run_emu16("run", "--check", BUGS, "no_such_case").status, 2);
}

static void reachable_blocks_are_no_error(void **state)
{
    (void)state;
    const command_result run = run_emu16("run", "--check", BUGS, "reachable_list", "bug");
    assert_int_equal(run.status, 0);
    assert_contains(run.err, "18 bytes in 3 blocks from make_list at ");
}

static void it_stops_or_suppresses_on_request(void **state)
{
    (void)state;
    command_result run = run_emu16("run", "--stop-at-finding", BUGS, "past_dos_block", "bug");
    assert_int_equal(run.status, 123);
    assert_string_equal(run.out, "");
    assert_contains(run.err, "in the memory control block at ");

    run = run_emu16("run", "--suppressions", scratch_text("s", "leak: make_list\n"), BUGS,
                    "lost_list", "bug");
    assert_int_equal(run.status, 0);
    assert_string_equal(run.err, "");
    run = run_emu16("run", "--suppressions", scratch_text("s", "leek: x\n"), BUGS, "lost_list");
    assert_int_equal(run.status, 125);
}

static void a_replay_names_the_traces_line(void **state)
{
    (void)state;
    /* Turbo Pascal may free a block in pieces, but no piece twice. */
    const char *trace = scratch_text("twice.trace", "a 1 48\nd 16 16\nd 0 16\nd 32 16\nd 16 16\n");
    const command_result run = run_emu16("replay", "--check", "--heap", "tp60", trace);
    assert_int_equal(run.status, 123);
    assert_contains(run.err, "double-free: ");
    assert_contains(run.err, "twice.trace:5: in operation 5");
    assert_contains(run.err, "found 1 error\n");
}

static void the_debugger_stops_at_the_guilty_instruction_each_time(void **state)
{
    (void)state;
    const command_result run =
        run_emu16_with_input("continue\nreverse-continue\ncontinue\ncontinue\n", "debug", "--check",
                             BUGS, "use_after_reuse", "bug");
    const char *second = strstr(run.out, "History starts here");
    assert_non_null(second);
    assert_contains(second, "Stopped: use-after-free: ");
    assert_contains(second, "+ 4], 1\n(emu16) continue\ndone");
    assert_null(strstr(strstr(run.err, "use-after-free") + 1, "use-after-free"));
}

/* Turbo C 2's maps have no null segment, and do not name the check that it makes at exit. */
static void borlands_start_up_code_implies_a_null_zone(void **state)
{
    (void)state;
    char *map = (char *)formatted("%s", file_contents(image_path("bugs-dos-s.map"), NULL));
    strstr(map, "_NULL ")[1] = 'X';
    for (int is_borlands = 0; is_borlands <= 1; is_borlands++) {
        if (is_borlands)
            memcpy(strstr(map, "_pool_used"), "DGROUP@   ", sizeof "_pool_used" - 1);
        const command_result run =
            run_emu16("run", "--check", "--map", scratch_text("turbo.map", map),
                      image_path("bugs-dos-s.exe"), "null_near_write", "bug");
        assert_int_equal(strstr(run.err, "null near pointer") != NULL, is_borlands);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_finding_is_reported_and_the_run_carries_on),
        cmocka_unit_test(reachable_blocks_are_no_error),
        cmocka_unit_test(borlands_start_up_code_implies_a_null_zone),
        cmocka_unit_test(it_stops_or_suppresses_on_request),
        cmocka_unit_test(a_replay_names_the_traces_line),
        cmocka_unit_test(the_debugger_stops_at_the_guilty_instruction_each_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

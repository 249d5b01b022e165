/* The checker through the C API, on one machine that is restored for each test. */
#include "support/corpus.h"

static void call_case(emu16 *m, const char *name)
{
    emu16_assert_returns(emu16_call(m, name, EMU16_U16(1)));
}

static int forget_options(void **state)
{
    emu16_assert_ok(*state, emu16_configure_checker(*state, &(emu16_check_options){0}));
    return 0;
}

static void a_finding_has_its_instruction_block_and_three_stacks(void **state)
{
    emu16 *m = *state;
    call_case(m, "use_after_reuse");
    const emu16_finding found =
        emu16_assert_finding(m, EMU16_FOUND_USE_AFTER_FREE, "use_after_reuse");
    assert_true(found.is_write);
    assert_int_equal(found.size, 2);
    assert_int_equal(found.block_size, 6);
    assert_int_equal(found.offset, 4);
    assert_int_equal(found.pointer, found.block + 4);
    emu16_instruction guilty;
    emu16_assert_ok(m, emu16_disassemble(m, found.where.frames[0].address, &guilty));
    assert_string_equal(found.instruction, guilty.text);
    assert_contains(guilty.text, "+ 4], 1");
    assert_contains(found.where.frames[0].file, "check/heap.c");
    assert_string_equal(found.allocated.frames[0].function, "malloc");
    assert_string_equal(found.freed.frames[0].function, "free");
    assert_int_equal(found.freed.frames[1].line, found.allocated.frames[1].line + 3);
    assert_int_equal(found.where.frames[0].line, found.freed.frames[1].line + 2);
}

static void a_read_names_the_instruction_that_made_it(void **state)
{
    emu16 *m = *state;
    call_case(m, "underrun");
    assert_contains(emu16_assert_finding(m, EMU16_FOUND_UNDERRUN, "underrun").instruction,
                    "byte ptr");
}

static void repeats_are_folded_and_a_restore_takes_them_back(void **state)
{
    emu16 *m = *state;
    assert_int_equal(emu16_check_totals_of(m).findings, 0);
    call_case(m, "overread");
    emu16_snapshot *once = emu16_take_snapshot(m);
    call_case(m, "overread");
    call_case(m, "overread");
    call_case(m, "double_free");
    emu16_finding finding;
    assert_true(emu16_get_finding(m, 0, &finding));
    assert_int_equal(finding.count, 3);
    assert_int_equal(emu16_check_totals_of(m).errors, 2);

    emu16_assert_ok(m, emu16_restore(m, once));
    emu16_free_snapshot(once);
    assert_int_equal(emu16_assert_finding(m, EMU16_FOUND_OVERRUN, "overread").count, 1);
    assert_int_equal(emu16_check_totals_of(m).errors, 1);
}

static void a_restore_brings_back_a_freed_block(void **state)
{
    emu16 *m = *state;
    const emu16_far block = emu16_assert_not_null(emu16_call(m, "malloc", EMU16_U16(8)));
    emu16_snapshot *live = emu16_take_snapshot(m);
    emu16_assert_returns(emu16_call(m, "free", EMU16_PTR(block)));
    emu16_assert_ok(m, emu16_restore(m, live));
    emu16_free_snapshot(live);
    emu16_assert_returns(emu16_call(m, "memset", EMU16_PTR(block), EMU16_U16(0), EMU16_U16(8)));
    emu16_assert_returns(emu16_call(m, "free", EMU16_PTR(block)));
    emu16_assert_no_leaks(m);
}

static void a_leak_shows_where_it_was_allocated(void **state)
{
    emu16 *m = *state;
    const emu16_far block = emu16_assert_not_null(emu16_call(m, "malloc", EMU16_U16(8)));
    emu16_assert_not_null(emu16_call(m, "malloc", EMU16_U16(1)));
    const char *text = strstr(emu16_expect_no_leaks(m),
                              formatted("the block at %04X:%04X was allocated at:\n",
                                        emu16_segment_of(block), emu16_offset_of(block)));
    assert_non_null(text);
    assert_contains(text, " malloc");
    assert_null(strstr(text + 1, "the block at"));
}

static void expectations_fail_with_the_report(void **state)
{
    emu16 *m = *state;
    emu16_finding finding;
    assert_contains(emu16_expect_finding(m, EMU16_FOUND_LEAK, "f", &finding), "no error");
    call_case(m, "overread");
    assert_contains(emu16_expect_no_findings(m), "the block was allocated at");
    assert_contains(emu16_expect_finding(m, EMU16_FOUND_OVERRUN, "underrun", &finding), "overread");
    assert_null(emu16_expect_finding(m, EMU16_FOUND_OVERRUN, "overread", &finding));
    assert_non_null(emu16_expect_finding(m, EMU16_FOUND_OVERRUN, "overread", &finding));
}

static void a_stopped_run_can_go_on(void **state)
{
    emu16 *m = *state;
    emu16_assert_ok(m, emu16_configure_checker(m, &(emu16_check_options){.stop = true}));
    assert_int_equal(emu16_call(m, "past_dos_block", EMU16_U16(1)).status, EMU16_FINDING);
    assert_contains(emu16_last_error(m)->message, "after the 256-byte DOS block");
    emu16_assert_ok(m, emu16_run(m));
}

static void leaks_since_a_mark_name_the_call(void **state)
{
    emu16 *m = *state;
    call_case(m, "lost_list");
    emu16_mark_leaks(m);
    emu16_assert_returns(emu16_call(m, "error_path_leak", EMU16_U16(0)));
    emu16_assert_ok(m, emu16_find_leaks(m));
    assert_int_equal(emu16_check_totals_of(m).findings, 0);

    call_case(m, "error_path_leak");
    call_case(m, "reachable_list");
    emu16_assert_ok(m, emu16_find_leaks(m));
    const emu16_finding lost = emu16_assert_finding(m, EMU16_FOUND_LEAK, "read_line");
    assert_int_equal(lost.count, 50);
    assert_int_equal(lost.size, 50 * 128);
    assert_int_equal(emu16_assert_finding(m, EMU16_FOUND_REACHABLE, "make_list").count, 3);
}

static unsigned count_until_full(emu16 *m)
{
    unsigned count = 0;
    for (int i = 0; i < 40; i++)
        emu16_assert_returns(emu16_call(
            m, "free", EMU16_PTR(emu16_assert_not_null(emu16_call(m, "malloc", EMU16_U16(3000))))));
    while (emu16_assert_returns(emu16_call(m, "malloc", EMU16_U16(3000))).pointer != 0)
        count++;
    return count;
}

static void held_blocks_are_released_when_memory_runs_short(void **state)
{
    emu16 *plain =
        emu16_create_fixture(&(emu16_options){.program = image_path("bugs-dos-l.exe")}, NULL);
    assert_int_equal(count_until_full(*state), count_until_full(plain));
    assert_null(emu16_check_totals_of(plain).blind_spot);
    assert_int_equal(emu16_find_leaks(plain), EMU16_BAD_ARGUMENT);
    emu16_destroy(plain);
}

/* With the near heap full and DOS refusing, only the held block can serve the request. */
static void a_request_that_fails_is_made_again(void **state)
{
    emu16 *m = *state;
    const emu16_far block = emu16_assert_not_null(emu16_call(m, "malloc", EMU16_U16(1000)));
    emu16_set_memory_gate(m, refuse_all, NULL);
    while (emu16_assert_returns(emu16_call(m, "malloc", EMU16_U16(1000))).pointer != 0)
        continue;
    emu16_assert_returns(emu16_call(m, "free", EMU16_PTR(block)));
    assert_int_equal(emu16_assert_not_null(emu16_call(m, "malloc", EMU16_U16(1000))), block);
}

static void count_event(void *context, const emu16_block_event *event)
{
    ((int *)context)[event->change] += event->source == EMU16_FROM_HEAP;
}

static void an_observer_sees_the_programs_calls_and_not_the_checkers(void **state)
{
    emu16 *m = *state;
    int counts[EMU16_BLOCK_MEASURED + 1] = {0};
    const emu16_observer observer = {.block = count_event, .context = counts};
    emu16_assert_ok(m, emu16_add_observer(m, &observer));
    for (int i = 0; i < 30; i++) {
        const emu16_far block = emu16_assert_not_null(emu16_call(m, "malloc", EMU16_U16(4000)));
        const emu16_far grown =
            emu16_assert_not_null(emu16_call(m, "realloc", EMU16_PTR(block), EMU16_U16(5000)));
        emu16_assert_returns(emu16_call(m, "free", EMU16_PTR(grown)));
    }
    emu16_remove_observer(m, &observer);
    const int expected[EMU16_BLOCK_MEASURED + 1] = {
        [EMU16_BLOCK_ALLOCATED] = 30, [EMU16_BLOCK_RESIZED] = 30, [EMU16_BLOCK_FREED] = 30};
    assert_memory_equal(counts, expected, sizeof counts);
}

static void keeping_the_layout_reuses_a_block_at_once(void **state)
{
    emu16 *m = *state;
    emu16_assert_ok(m, emu16_configure_checker(m, &(emu16_check_options){.keep_layout = true}));
    call_case(m, "use_after_reuse");
    emu16_assert_no_findings(m);
    call_case(m, "use_after_free");
    emu16_assert_finding(m, EMU16_FOUND_USE_AFTER_FREE, "use_after_free");
}

static emu16_status suppress(emu16 *m, const char *text)
{
    return emu16_configure_checker(
        m, &(emu16_check_options){.suppressions = scratch_text("known.supp", text)});
}

static void suppressions_match_by_kind_and_frame(void **state)
{
    emu16 *m = *state;
    emu16_assert_ok(m, suppress(m, "\xEF\xBB\xBF# known\r\n\r\noverrun: overr*d  # why\r\n"
                                   "*-free : heap.c\r\nleak:underrun\r\n"));
    call_case(m, "overread");
    call_case(m, "overread");
    call_case(m, "double_free");
    call_case(m, "underrun");
    call_case(m, "far_overrun");
    emu16_assert_finding(m, EMU16_FOUND_UNDERRUN, "underrun");
    emu16_assert_finding(m, EMU16_FOUND_OVERRUN, "far_overrun");
    emu16_assert_no_findings(m);
    assert_int_equal(emu16_check_totals_of(m).suppressed, 2);
}

static void bad_options_are_explained(void **state)
{
    emu16 *m = *state;
    assert_int_equal(suppress(m, "leak: a\noverun: b\n"), EMU16_BAD_FILE);
    assert_contains(emu16_last_error(m)->message, "known.supp:2: no kind of finding is called");
    assert_contains(emu16_last_error(m)->message, "\"overrun\"");
    assert_int_equal(suppress(m, "read_config\n"), EMU16_BAD_FILE);
    assert_contains(emu16_last_error(m)->message, "KIND: PATTERN");
    const emu16_check_options options = {.allocators = (const char *[]){"pool_got=malloc", NULL}};
    assert_int_equal(emu16_configure_checker(m, &options), EMU16_NOT_FOUND);
    assert_contains(emu16_last_error(m)->message, "pool_get");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_finding_has_its_instruction_block_and_three_stacks),
        cmocka_unit_test(a_read_names_the_instruction_that_made_it),
        cmocka_unit_test(repeats_are_folded_and_a_restore_takes_them_back),
        cmocka_unit_test(a_restore_brings_back_a_freed_block),
        cmocka_unit_test(a_leak_shows_where_it_was_allocated),
        cmocka_unit_test(expectations_fail_with_the_report),
        cmocka_unit_test_teardown(a_stopped_run_can_go_on, forget_options),
        cmocka_unit_test(leaks_since_a_mark_name_the_call),
        cmocka_unit_test(held_blocks_are_released_when_memory_runs_short),
        cmocka_unit_test(a_request_that_fails_is_made_again),
        cmocka_unit_test(an_observer_sees_the_programs_calls_and_not_the_checkers),
        cmocka_unit_test_teardown(keeping_the_layout_reuses_a_block_at_once, forget_options),
        cmocka_unit_test_teardown(suppressions_match_by_kind_and_frame, forget_options),
        cmocka_unit_test(bad_options_are_explained),
    };
    return emu16_run_tests(tests, .program = image_path("bugs-dos-l.exe"), .check = true);
}

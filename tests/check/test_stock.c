/* The corpus again with Open Watcom's own C library, and the cases that need it. */
#include "support/corpus.h"

static const corpus_case library_cases[] = {
    {"overrun_in_memcpy", EMU16_FOUND_OVERRUN, .words = "15-byte block"},
    {"overread_in_memcpy", EMU16_FOUND_OVERRUN, .words = "read"},
    {"overrun_in_sprintf", EMU16_FOUND_OVERRUN, .culprit = "sprintf"},
    {"unterminated_string", EMU16_FOUND_OVERRUN, .words = "3-byte block"},
    {"overrun_in_fread", EMU16_FOUND_OVERRUN, .culprit = "fread"},
    {"overrun_by_dos", EMU16_FOUND_OVERRUN, .culprit = "fread", .words = "1024-byte write"},
    {"strdup_overrun", EMU16_FOUND_OVERRUN, .words = "7-byte block"},
    {"huge_overread", EMU16_FOUND_OVERRUN, .words = "0 bytes after the 80000-byte block"},
    {"huge_use_after_free", EMU16_FOUND_USE_AFTER_FREE, .words = "20000-byte block"},
    {"huge_freed_as_far", EMU16_FOUND_MISMATCHED_FREE, .words = "from halloc"},
    {"huge_wraps", EMU16_FOUND_SEGMENT_WRAP, .words = "68000-byte block"},
    {"huge_next_element", .has_no_bug = true},
    {"after_longjmp", EMU16_FOUND_OVERRUN, .words = "9-byte block"},
    {"unasked_slack", EMU16_FOUND_OVERRUN, .words = "9-byte block"},
    {"library_keeps", .has_no_bug = true, .leaves_file_open = true},
    {"new_overrun", EMU16_FOUND_OVERRUN, .words = "14-byte block"},
    {"use_after_delete", EMU16_FOUND_USE_AFTER_FREE, .words = "2-byte block"},
    {"new_freed", EMU16_FOUND_MISMATCHED_FREE, .words = "came from new"},
    {"array_deleted", EMU16_FOUND_MISMATCHED_FREE, .words = "came from new[]"},
    {"malloc_deleted", EMU16_FOUND_MISMATCHED_FREE, .words = "delete is given"},
    {"lost_object", EMU16_FOUND_LEAK, .words = "2-byte block"},
    {0}};

static void frames_that_longjmp_left_are_gone(void **state)
{
    (void)state;
    emu16 *m = open_case(stock_image_path("stockbugs-dos-h.exe"), "after_longjmp", "bug");
    emu16_assert_status(m, emu16_run(m), EMU16_EXITED);
    const emu16_stack where = emu16_assert_finding(m, EMU16_FOUND_OVERRUN, "memset").where;
    assert_string_equal(where.frames[1].function, "after_longjmp");
    assert_string_equal(where.frames[2].function, "run_case");
    emu16_destroy(m);
}

static void a_stream_that_exit_closes_was_left_open(void **state)
{
    (void)state;
    emu16 *m = open_case(stock_image_path("stockbugs-dos-h.exe"), "library_keeps", NULL);
    emu16_assert_status(m, emu16_run(m), EMU16_EXITED);
    assert_true(emu16_assert_finding(m, EMU16_FOUND_OPEN_FILE, "library_keeps").is_note);
    emu16_destroy(m);
}

static void blocks_that_were_lost_before_exec_are_leaks(void **state)
{
    (void)state;
    emu16 *m = open_case(stock_image_path("stockbugs-dos-h.exe"), "replaced_by_exec", "bug");
    emu16_assert_status(m, emu16_run(m), EMU16_EXITED);
    assert_contains(emu16_output(m, 1), "done");
    const emu16_finding leak = emu16_assert_finding(m, EMU16_FOUND_LEAK, "replaced_by_exec");
    assert_int_equal(leak.block_size, 1000);
    emu16_assert_no_findings(m);
    emu16_destroy(m);
}

static void an_element_past_a_huge_block_is_in_its_redzone(void **state)
{
    (void)state;
    emu16 *m = open_case(stock_image_path("stockbugs-dos-h.exe"), "huge_next_element", "bug");
    emu16_assert_status(m, emu16_run(m), EMU16_EXITED);
    assert_int_equal(emu16_assert_finding(m, EMU16_FOUND_OVERRUN, "huge_next_element").offset,
                     6440);
    emu16_destroy(m);
}

static void exec_works_and_ends_the_checking(void **state)
{
    (void)state;
    emu16 *m = open_case(stock_image_path("stockbugs-dos-h.exe"), "replaced_by_exec", NULL);
    emu16_assert_status(m, emu16_run(m), EMU16_EXITED);
    assert_contains(emu16_output(m, 1), "done");
    emu16_assert_no_findings(m);
    assert_false(emu16_check_totals_of(m).has_given_up);
    emu16_destroy(m);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(frames_that_longjmp_left_are_gone),
        cmocka_unit_test(a_stream_that_exit_closes_was_left_open),
        cmocka_unit_test(blocks_that_were_lost_before_exec_are_leaks),
        cmocka_unit_test(an_element_past_a_huge_block_is_in_its_redzone),
        cmocka_unit_test(exec_works_and_ends_the_checking),
    };
    const char *const images[] = {"stockbugs-dos-s.exe", "stockbugs-dos-h.exe",
                                  "stockbugs-win16-m.exe"};
    for (size_t i = 0; i < COUNT_OF(images); i++) {
        add_cases(images[i], stock_image_path, heap_cases);
        add_cases(images[i], stock_image_path, library_cases);
    }
    return cmocka_run_group_tests(tests, NULL, NULL) + run_rows();
}

/* What debug information adds: the bounds of variables, and their names. */
#include "support/corpus.h"

static const corpus_case variable_cases[] = {
    {"static_loop", EMU16_FOUND_OVERRUN,
     .words = "0 bytes after the 16-byte static variable table"},
    {"static_index", EMU16_FOUND_OVERRUN, .words = "static variable entries"},
    {"static_walk", EMU16_FOUND_OVERRUN, .culprit = "clear_bytes",
     .words = "static variable table"},
    {"local_index", EMU16_FOUND_OVERRUN, .words = "after the 8-byte local variable numbers"},
    {"local_below", EMU16_FOUND_UNDERRUN, .words = "1 byte before the 8-byte local variable text"},
    {"local_walk", EMU16_FOUND_OVERRUN, .culprit = "clear_bytes", .words = "local variable text"},
    {"local_strcpy", EMU16_FOUND_OVERRUN, .culprit = "strcpy", .words = "runs 1 byte past"},
    {"index_after_many_calls", EMU16_FOUND_OVERRUN, .culprit = "pick_byte",
     .words = "variable text"},
    {"distant_index", EMU16_FOUND_OVERRUN, .words = "305 bytes after the 16-byte static variable"},
    {"index_of_argument", EMU16_FOUND_OVERRUN, .culprit = "set_byte", .words = "variable table"},
    {"late_static_walk", EMU16_FOUND_OVERRUN, .culprit = "clear_bytes", .words = "variable table"},
    {"late_local_walk", EMU16_FOUND_OVERRUN, .culprit = "add_numbers",
     .words = "local variable first"},
    {"huge_index", EMU16_FOUND_OVERRUN, .words = "0 bytes after the 16-byte static variable table"},
    {"index_that_wraps", EMU16_FOUND_UNDERRUN, .words = "2 bytes before the 16-byte static"},
    {"constant_null_read", EMU16_FOUND_NULL_POINTER, .words = "read from 0000:0002"},
    {"overlap_downwards", EMU16_FOUND_OVERLAP, .words = "24 bytes"},
    {"index_from_one", EMU16_FOUND_UNDERRUN, .words = "variable month_days"},
    {"walk_downwards", EMU16_FOUND_UNDERRUN, .words = "variable next_table"},
    {"walk_across_calls", EMU16_FOUND_OVERRUN, .culprit = "put_byte", .words = "variable table"},
    {"compared_too_far", EMU16_FOUND_OVERRUN, .words = "by memcmp runs 1 byte past"},
    {"call_into_function", EMU16_FOUND_WILD_JUMP, .words = "middle of a function"},
    {"member_at_start_of_segment", .has_no_bug = true},
    {"second_half", .has_no_bug = true},
    {"distant_null_member", EMU16_FOUND_NULL_POINTER, .words = ":0028"},
    {"before_argument", EMU16_FOUND_UNDERRUN, .words = "variable line"},
    {"neighbours", .has_no_bug = true},
    {"write_after_return", EMU16_FOUND_USE_AFTER_RETURN, .words = "text of greeting"},
    {"passed_after_return", EMU16_FOUND_USE_AFTER_RETURN, .culprit = "strlen",
     .words = "text of greeting"},
    {"kept_after_return", EMU16_FOUND_USE_AFTER_RETURN, .words = "count of remember"},
    {"member_after_free", EMU16_FOUND_USE_AFTER_FREE, .words = "(stale_entry->value)"},
    {"overlapping_memcpy", EMU16_FOUND_OVERLAP, .culprit = "memcpy"},
    {"null_read", EMU16_FOUND_NULL_POINTER, .words = "2-byte read"},
    {"smashed_return", EMU16_FOUND_OVERRUN, .culprit = "fill_bytes", .words = "variable text"},
    {0}};

static void a_function_that_a_test_calls_has_its_frame_checked(void **state)
{
    (void)state;
    emu16 *m = emu16_create_fixture(
        &(emu16_options){.program = image_path("arrays-l-od.exe"), .check = true}, NULL);
    assert_non_null(m);
    emu16_assert_returns(emu16_call(m, "local_walk", EMU16_U16(1)));
    const emu16_finding found = emu16_assert_finding(m, EMU16_FOUND_OVERRUN, "local_walk");
    assert_int_equal(found.block_size, 8);
    assert_int_equal(found.offset, 8);
    assert_int_equal(found.where.count, 2);
    emu16_assert_no_findings(m);
    emu16_destroy(m);
}

static void a_smashed_frame_is_one_finding_and_ends_the_run(void **state)
{
    emu16 *m = open_case(image_path(*state), "smashed_return", "bug");
    emu16_assert_status(m, emu16_run(m), EMU16_FINDING);
    assert_int_equal(emu16_check_totals_of(m).findings, 1);
    emu16_destroy(m);
}

/* An optimiser leaves no variable, but only a constant segment. */
static const corpus_case unoptimised_cases[] = {
    {"null_member_of_local", EMU16_FOUND_NULL_POINTER, .words = "0000:0064 (item->value)"}, {0}};

static void smashed_registers_end_the_run(void **state)
{
    (void)state;
    emu16 *m = open_case(image_path("arrays-s-od.exe"), "smashed_registers", "bug");
    emu16_assert_status(m, emu16_run(m), EMU16_FINDING);
    assert_contains(emu16_last_error(m)->message, "saved registers");
    assert_int_equal(emu16_check_totals_of(m).findings, 1);
    emu16_destroy(m);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_function_that_a_test_calls_has_its_frame_checked),
        cmocka_unit_test(smashed_registers_end_the_run),
    };
    static const char *const images[] = {"arrays-s-od.exe", "arrays-l-od.exe", "arrays-m-oclrt.exe",
                                         "arrays-c-oclrt.exe"};
    for (size_t i = 0; i < COUNT_OF(images); i++)
        add_cases(images[i], image_path, variable_cases);
    add_cases("arrays-s-od.exe", image_path, unoptimised_cases);
    add_cases("arrays-l-od.exe", image_path, unoptimised_cases);
    add_row(a_smashed_frame_is_one_finding_and_ends_the_run, "arrays-l-od.exe", "with types");
    add_row(a_smashed_frame_is_one_finding_and_ends_the_run, "bugs-dos-s.exe", "without types");
    return cmocka_run_group_tests(tests, NULL, NULL) + run_rows();
}

#include "support/corpus.h"

static const corpus_case dos_cases[] = {
    {"past_dos_block", EMU16_FOUND_OVERRUN, .words = "0 bytes after the 256-byte DOS block"},
    {"into_mcb", EMU16_FOUND_MCB_WRITE, .words = "256-byte DOS block"},
    {"into_free_memory", EMU16_FOUND_WILD_ACCESS, .words = "not given to any program"},
    {"dos_use_after_free", EMU16_FOUND_USE_AFTER_FREE, .words = "4 bytes into"},
    {"dos_double_free", EMU16_FOUND_DOUBLE_FREE, .words = "49h"},
    {"dos_leak", EMU16_FOUND_LEAK, .words = "DOS block"},
    {"overread_by_dos", EMU16_FOUND_OVERRUN, .words = "3-byte read"},
    {"records_wrap", EMU16_FOUND_SEGMENT_WRAP, .words = ":0002 has wrapped"},
    {"members_wrap", EMU16_FOUND_SEGMENT_WRAP, .words = ":0002 has wrapped"},
    {"word_at_segment_end", EMU16_FOUND_SEGMENT_WRAP, .words = ":FFFF straddles"},
    {"string_instruction_wraps", EMU16_FOUND_SEGMENT_WRAP, .words = ":0000 has wrapped"},
    {"vector_written_blindly", EMU16_FOUND_NULL_POINTER, .words = "0000:0180"},
    {"null_beside_hook", EMU16_FOUND_NULL_POINTER, .words = "0000:0000"},

    {"vector_left_hooked", EMU16_FOUND_DANGLING_VECTOR, .words = "62h still pointing to"},
    {"file_left_open", EMU16_FOUND_OPEN_FILE, .words = "LEFT.TXT"},
    {"into_rom", EMU16_FOUND_WILD_ACCESS, .words = "ROM"},
    {"null_call", EMU16_FOUND_WILD_JUMP, .words = "null pointer"},
    {"mixed_return", EMU16_FOUND_WILD_JUMP, .words = "is far, but the call was near"},
    {"jump_into_data", EMU16_FOUND_WILD_JUMP, .words = "leads into data"},
    {"long_counter_wraps", EMU16_FOUND_SEGMENT_WRAP, .words = "102400-byte"},
    {"vectors_listed", .has_no_bug = true},
    {"handler_stack", .has_no_bug = true},
    {"private_stack", .has_no_bug = true},
    {0}};

static const corpus_case small_dos_cases[] = {{"near_pointer_to_stack", EMU16_FOUND_STACK_SEGMENT,
                                               .culprit = "write_near", .words = "of draw_near"},
                                              {0}};

static const corpus_case win16_cases[] = {
    {"local_overrun", EMU16_FOUND_OVERRUN, .words = "10-byte local block"},
    {"local_next_element", EMU16_FOUND_OVERRUN, .words = "28 bytes after the 60-byte local block"},
    {"local_underrun", EMU16_FOUND_UNDERRUN, .words = "10-byte local block"},
    {"local_use_after_free", EMU16_FOUND_USE_AFTER_FREE, .words = "local block"},
    {"local_double_free", EMU16_FOUND_DOUBLE_FREE, .culprit = "LocalFree"},
    {"local_moved", EMU16_FOUND_USE_AFTER_MOVE, .is_hostile = true},
    {"local_discarded", EMU16_FOUND_USE_AFTER_DISCARD, .words = "local block"},
    {"local_locked_free", EMU16_FOUND_LOCKED_FREE, .culprit = "LocalFree"},
    {"global_slack", EMU16_FOUND_OVERRUN, .words = "10-byte global block"},
    {"global_past_limit", EMU16_FOUND_OVERRUN, .words = "0 bytes after the 64-byte global block"},
    {"overrun_by_kernel", EMU16_FOUND_OVERRUN, .culprit = "lstrcpy"},
    {"global_use_after_free", EMU16_FOUND_USE_AFTER_FREE, .words = "global block"},
    {"global_double_free", EMU16_FOUND_DOUBLE_FREE, .culprit = "GlobalFree"},
    {"global_discarded", EMU16_FOUND_USE_AFTER_DISCARD, .is_hostile = true},
    {"global_locked_free", EMU16_FOUND_LOCKED_FREE, .culprit = "GlobalFree"},
    {"global_leak", EMU16_FOUND_LEAK, .culprit = "GlobalAlloc"},
    {"selector_leak", EMU16_FOUND_LEAK, .culprit = "AllocSelector", .words = "selector"},
    {0}};

static emu16 *run_twice_with_one_dll(const char *variant, emu16_status second)
{
    const char *const arguments[] = {"dll_outlives_task", variant, NULL};
    emu16 *m =
        emu16_create(&(emu16_options){.program = image_path("cache.dll"), .check = true}, NULL);
    assert_non_null(m);
    emu16_assert_ok(m, emu16_load(m, image_path("bugs-win16-l.exe"), arguments));
    emu16_assert_status(m, emu16_run(m), EMU16_EXITED);
    emu16_assert_no_findings(m);
    emu16_assert_ok(m, emu16_load(m, image_path("bugs-win16-l.exe"), arguments));
    emu16_assert_status(m, emu16_run(m), second);
    return m;
}

static void a_dll_uses_the_memory_of_an_ended_task(void **state)
{
    (void)state;
    emu16 *m = run_twice_with_one_dll("bug", EMU16_FAULT);
    const emu16_finding finding =
        emu16_assert_finding(m, EMU16_FOUND_USE_AFTER_TASK, "CACHE_TOUCH");
    /* The first task's frames keep their names, though its code is gone. */
    assert_string_equal(finding.allocated.frames[2].function, "dll_outlives_task");
    emu16_destroy(m);

    m = run_twice_with_one_dll(NULL, EMU16_EXITED);
    emu16_assert_no_findings(m);
    emu16_destroy(m);
}

static void a_selector_that_outlives_its_task_is_a_leak_though_a_variable_holds_it(void **state)
{
    (void)state;
    emu16 *m = open_case(image_path("bugs-win16-l.exe"), "selector_leak", NULL);
    emu16_assert_ok(m, emu16_run_to(m, "selector_leak"));
    const emu16_far held =
        emu16_make_far(emu16_assert_returns(emu16_call(m, "AllocSelector", EMU16_U16(0))).u16, 0);
    emu16_symbol variable;
    emu16_assert_ok(m, emu16_find_symbol(m, "kept", &variable));
    emu16_assert_ok(m, emu16_write(m, variable.address, &held, sizeof held));
    emu16_assert_status(m, emu16_run(m), EMU16_EXITED);
    emu16_assert_finding(m, EMU16_FOUND_LEAK, "AllocSelector");
    emu16_destroy(m);
}

static void a_variable_that_points_to_a_local_block_is_not_its_handle(void **state)
{
    (void)state;
    emu16 *m = open_case(image_path("bugs-win16-l.exe"), "selector_leak", NULL);
    emu16_assert_ok(m, emu16_run_to(m, "selector_leak"));
    const uint16_t block =
        emu16_assert_returns(emu16_call(m, "LocalAlloc", EMU16_U16(0), EMU16_U16(8))).u16;
    emu16_symbol variable;
    emu16_assert_ok(m, emu16_find_symbol(m, "kept", &variable));
    const emu16_far word = variable.address | 2;
    emu16_assert_ok(m, emu16_write(m, word, &block, sizeof block));
    emu16_call(m, "LocalFree", EMU16_U16(emu16_offset_of(word)));
    emu16_assert_finding(m, EMU16_FOUND_FOREIGN_FREE, "LocalFree");
    emu16_destroy(m);
}

static void a_note_neither_stops_nor_fails_a_run(void **state)
{
    (void)state;
    emu16 *m = open_case(image_path("bugs-dos-s.exe"), "file_left_open", "bug");
    emu16_assert_ok(m, emu16_configure_checker(m, &(emu16_check_options){.stop = true}));
    emu16_assert_status(m, emu16_run(m), EMU16_EXITED);
    emu16_assert_no_findings(m);
    assert_int_equal(emu16_check_totals_of(m).errors, 0);
    assert_true(emu16_assert_finding(m, EMU16_FOUND_OPEN_FILE, "file_left_open").is_note);
    emu16_destroy(m);
}

static void a_write_above_the_top_of_memory_is_found(void **state)
{
    (void)state;
    emu16 *m = emu16_create(
        &(emu16_options){.program = image_path("bugs-dos-s.exe"),
                         .arguments = (const char *[]){"into_free_memory", "bug", NULL},
                         .memory_kib = 128,
                         .check = true},
        NULL);
    assert_non_null(m);
    emu16_assert_status(m, emu16_run(m), EMU16_EXITED);
    assert_contains(emu16_assert_finding(m, EMU16_FOUND_WILD_ACCESS, "into_free_memory").message,
                    "above the top of memory");
    emu16_destroy(m);
}

static void a_stack_overflow_is_one_finding_whatever_follows(void **state)
{
    (void)state;
    emu16 *m = open_case(image_path("bugs-dos-s.exe"), "frame_wraps", "bug");
    emu16_assert_status(m, emu16_run(m), EMU16_EXITED);
    const emu16_finding finding =
        emu16_assert_finding(m, EMU16_FOUND_STACK_OVERFLOW, "use_wrapped_frame");
    assert_contains(finding.message, "has outgrown");
    assert_int_equal(emu16_check_totals_of(m).findings, 1);
    emu16_destroy(m);
}

static void findings_resume_at_the_next_call_after_a_stack_overflow(void **state)
{
    (void)state;
    emu16 *m = open_case(image_path("bugs-dos-s.exe"), "frame_wraps", NULL);
    emu16_assert_ok(m, emu16_run_to(m, NULL));
    emu16_assert_returns(emu16_call(m, "frame_wraps", EMU16_U16(1)));
    emu16_assert_finding(m, EMU16_FOUND_STACK_OVERFLOW, "use_wrapped_frame");
    emu16_assert_no_findings(m);
    emu16_assert_returns(emu16_call(m, "into_rom", EMU16_U16(1)));
    emu16_assert_finding(m, EMU16_FOUND_WILD_ACCESS, "into_rom");
    emu16_destroy(m);
}

static void findings_resume_in_the_next_program_after_a_stack_overflow(void **state)
{
    (void)state;
    const char *program = image_path("bugs-dos-s.exe");
    emu16 *m = open_case(program, "frame_wraps", "bug");
    emu16_assert_status(m, emu16_run(m), EMU16_EXITED);
    emu16_assert_ok(m, emu16_load(m, program, (const char *[]){"into_rom", "bug", NULL}));
    emu16_assert_status(m, emu16_run(m), EMU16_EXITED);
    emu16_assert_finding(m, EMU16_FOUND_WILD_ACCESS, "into_rom");
    emu16_destroy(m);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(findings_resume_at_the_next_call_after_a_stack_overflow),
        cmocka_unit_test(findings_resume_in_the_next_program_after_a_stack_overflow),
        cmocka_unit_test(a_variable_that_points_to_a_local_block_is_not_its_handle),
        cmocka_unit_test(a_note_neither_stops_nor_fails_a_run),
        cmocka_unit_test(a_write_above_the_top_of_memory_is_found),
        cmocka_unit_test(a_stack_overflow_is_one_finding_whatever_follows),
        cmocka_unit_test(a_dll_uses_the_memory_of_an_ended_task),
        cmocka_unit_test(a_selector_that_outlives_its_task_is_a_leak_though_a_variable_holds_it),
    };
    add_cases("bugs-dos-s.exe", image_path, small_dos_cases);
    for (const char *model = "sl"; *model != '\0'; model++) {
        const char *dos = formatted("bugs-dos-%c.exe", *model);
        const char *win16 = formatted("bugs-win16-%c.exe", *model);
        add_cases(dos, image_path, heap_cases);
        add_cases(dos, image_path, dos_cases);
        add_cases(win16, image_path, heap_cases);
        add_cases(win16, image_path, win16_cases);
    }
    return cmocka_run_group_tests(tests, NULL, NULL) + run_rows();
}

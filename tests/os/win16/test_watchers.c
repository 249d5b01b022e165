/* TOOLHELP's callbacks, the clock, and DLLs that come without symbols. */
#include <string.h>

#include "api_calls.h"

static emu16 *watching(const char *job, bool is_checked)
{
    return machine(.program = image_path("desk.exe"), .arguments = ARGUMENTS("watch", job),
                   .check = is_checked);
}

static void a_watcher_hears_of_modules_text_and_the_exit(void **state)
{
    (void)state;
    emu16 *m = watching("notices", true);
    assert_int_equal(run_to_exit(m), 7);
    assert_string_equal(emu16_output(m, 1),
                        "VENDOR starts with 2\nVENDOR ends with 0\nheard\nexit 7");
    emu16_assert_no_findings(m);
}

static emu16_status note_notification(emu16 *m, void *context, const uint32_t *arguments,
                                      uint32_t *result)
{
    (void)m;
    char *heard = context;
    const char digit = (char)('0' + arguments[0]);
    if (*heard == '\0' || heard[strlen(heard) - 1] != digit)
        heard[strlen(heard)] = digit;
    *result = false;
    return EMU16_OK;
}

static void the_hosts_watcher_hears_of_each_program(void **state)
{
    (void)state;
    char heard[32] = "";
    emu16 *m = empty_machine();
    emu16_on_import(m, &(emu16_import){.module = "KERNEL",
                                       .name = "DebugBreak",
                                       .parameters = {EMU16_ARGUMENT_16, EMU16_ARGUMENT_32},
                                       .function = note_notification,
                                       .context = heard});
    const emu16_far watcher =
        api(m, "GetProcAddress", api(m, "GetModuleHandle", guest_text(m, "KERNEL")),
            guest_text(m, "DebugBreak"));
    assert_true(api(m, "NotifyRegister", 0, watcher, 0));
    for (int i = 0; i < 2; i++) {
        emu16_assert_ok(m, emu16_load(m, image_path("desk.exe"), NULL));
        assert_int_equal(run_to_exit(m), 0);
    }
    /* Segments are loaded, the task starts and exits, segments are freed, and the module goes. */
    assert_string_equal(heard, "1452614526");
}

static void a_watcher_may_recover_from_a_fault_or_pass_it_on(void **state)
{
    (void)state;
    emu16 *m = watching("faults", false);
    emu16_assert_status(m, emu16_run(m), EMU16_FAULT);
    assert_int_equal(emu16_last_error(m)->fault.kind, EMU16_FAULT_NULL_SELECTOR);
    assert_string_equal(emu16_output(m, 1), "13");
}

static void a_watcher_hides_no_fault_from_the_checker(void **state)
{
    (void)state;
    emu16 *m = watching("faults", true);
    emu16_assert_status(m, emu16_run(m), EMU16_FAULT);
    emu16_assert_finding(m, EMU16_FOUND_NULL_POINTER, NULL);
    assert_string_equal(emu16_output(m, 1), "");
}

static void a_stack_is_traced_through_near_and_far_frames(void **state)
{
    (void)state;
    emu16 *m = machine(.program = image_path("keeper.dll"));
    const int16_t module = (int16_t)api(m, "GetModuleHandle", guest_text(m, "KEEPER"));
    const int16_t code =
        (int16_t)emu16_segment_of(api(m, "GetProcAddress", module, guest_text(m, "bump")));
    const int16_t stack =
        (int16_t)emu16_segment_of(guest_words(m, 0, 6, 0x11, 15, 0x22, code, 0, 0, 0, 0));
    const emu16_far entry = guest_words(m, 20, 0, 0, 0, 0, 0, 0, 0, 0, 0);
    const int16_t task = (int16_t)api(m, "GetCurrentTask", 0);
    assert_true(api(m, "StackTraceCSIPFirst", entry, stack, 7, 0x10, 2));
    assert_true(api(m, "StackTraceNext", entry));
    assert_words(m, entry, 20, 0, task, stack, 6, 7, 0x11, 0, 0, 1);
    assert_true(api(m, "StackTraceNext", entry));
    assert_words(m, entry, 20, 0, task, stack, 14, code, 0x22, module, 1, 0);
    assert_false(api(m, "StackTraceNext", entry));
}

static void timer_events_interrupt_a_busy_program_and_wake_an_idle_one(void **state)
{
    (void)state;
    for (int is_checked = 0; is_checked < 2; is_checked++) {
        emu16 *m = watching("events", is_checked);
        assert_int_equal(run_to_exit(m), 110);
        assert_string_equal(emu16_output(m, 1), "70");
    }
}

static void waiting_for_the_clock_takes_few_instructions(void **state)
{
    (void)state;
    emu16 *m = watching("minute", false);
    assert_int_equal(run_to_exit(m), 0);
    assert_true(emu16_get_counts(m).instructions < 2000000);
    assert_int_equal(api(m, "GetTickCount", 0) / 10, 6000);
}

static void a_dll_that_stays_loaded_is_one_leak(void **state)
{
    (void)state;
    emu16 *m = watching("keep", true);
    (void)run_to_exit(m);
    assert_contains(emu16_assert_finding(m, EMU16_FOUND_LEAK, NULL).message, "the DLL load");
    emu16_assert_no_findings(m);
}

static void harmless_slips_with_locks_are_notes_only_in_a_stripped_dll(void **state)
{
    (void)state;
    assert_int_equal(run_emu16("run", "--check", image_path("desk.exe"), "watch", "slip").status,
                     123);
    copy_without_map("vendor.dll");
    const command_result result =
        run_emu16("run", "--check", image_path("desk.exe"), "watch", "slip");
    assert_contains(result.err, "note: extra-unlock");
    assert_contains(result.err, "note: locked-free");
    assert_int_equal(result.status, 0);
    /* Only the code of the export itself has its name. */
    assert_contains(strstr(result.err, "#1 "), " VENDOR:1+");
    assert_contains(strstr(result.err, "#2 "), " SLIP+");
    assert_true(strstr(result.err, " VENDOR:1+") < strstr(result.err, "#2 "));
}

static void the_console_is_found_without_symbols(void **state)
{
    (void)state;
    copy_without_map("desk.exe");
    const command_result result = run_emu16_with_input("a", "run", "desk.exe", "console");
    assert_string_equal(result.out, "b");
    assert_int_equal(result.status, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_watcher_hears_of_modules_text_and_the_exit),
        cmocka_unit_test(the_hosts_watcher_hears_of_each_program),
        cmocka_unit_test(a_watcher_may_recover_from_a_fault_or_pass_it_on),
        cmocka_unit_test(a_watcher_hides_no_fault_from_the_checker),
        cmocka_unit_test(a_stack_is_traced_through_near_and_far_frames),
        cmocka_unit_test(timer_events_interrupt_a_busy_program_and_wake_an_idle_one),
        cmocka_unit_test(waiting_for_the_clock_takes_few_instructions),
        cmocka_unit_test(a_dll_that_stays_loaded_is_one_leak),
        cmocka_unit_test(harmless_slips_with_locks_are_notes_only_in_a_stripped_dll),
        cmocka_unit_test(the_console_is_found_without_symbols),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/*
 * The host's C examples in the manual of release 0.1.0, and every name that it mentions. The guest
 * programs and their functions are replaced by fixtures. This file must also compile against that
 * release's headers, so do not bring it up to date.
 */
#include <arpa/inet.h>
#include <stdio.h>
#include <unistd.h>

#include <emu16/cmocka.h>

#define TOOL IMAGES "subject-dos-l.exe"

static char written[1 << 16];

static void keep_text(void *context, const char *bytes, size_t size)
{
    (void)context;
    const size_t length = strlen(written);
    snprintf(written + length, sizeof written - length, "%.*s", (int)size, bytes);
}

static const emu16_writer out = {keep_text, NULL};

static void assert_wrote(const char *text)
{
    if (strstr(written, text) == NULL)
        fail_msg("\"%s\" is not in: %s", text, written);
    written[0] = '\0';
}

static emu16_far address_of(emu16 *m, const char *name)
{
    emu16_symbol symbol;
    emu16_assert_ok(m, emu16_find_symbol(m, name, &symbol));
    return symbol.address;
}

/* ---- README.md and testing.md, on the fast heap for Win16 ---- */

static void small_blocks_share_one_selector(void **state)
{
    emu16 *m = *state;
    unsigned before = emu16_selector_count(m);
    for (int i = 0; i < 1000; i++)
        emu16_assert_not_null(emu16_call(m, "malloc", EMU16_U16(16)));
    emu16_assert_selectors(m, before + 1);
}

static bool count_segment(void *context, const emu16_segment *segment)
{
    *(unsigned *)context += segment->kind == EMU16_SEGMENT_BLOCK;
    return true;
}

static bool count_block(void *context, const emu16_block *block)
{
    *(unsigned *)context += block->used && block->size >= 1000;
    return true;
}

static void a_survey_shows_a_block(void **state)
{
    emu16 *m = *state;
    emu16_survey before;
    emu16_assert_ok(m, emu16_take_survey(m, &before));
    const emu16_far pointer = emu16_assert_not_null(emu16_call(m, "malloc", EMU16_U16(1000)));

    emu16_survey survey;
    emu16_assert_ok(m, emu16_take_survey(m, &survey));
    emu16_write_segment_map(&survey, out);
    assert_wrote("fast");
    emu16_write_owner(m, &survey, pointer, out);
    assert_wrote("the start of a used block");
    for (size_t i = 0; i < survey.segment_count; i++)
        emu16_write_blocks(&survey.segments[i], out);
    assert_wrote("used   fast");
    emu16_write_changes(&before, &survey, out);
    assert_wrote("+ block");
    emu16_free_survey(&survey);
    emu16_free_survey(&before);

    unsigned segments = 0;
    unsigned blocks = 0;
    emu16_assert_ok(m, emu16_each_segment(m, count_segment, &segments));
    emu16_assert_ok(m, emu16_each_block(m, NULL, count_block, &blocks));
    emu16_assert_segments(m, segments);
    assert_int_equal(blocks, 1);
    emu16_assert_services(m, "GlobalAlloc", 1);
}

static int allocate_first(void **state)
{
    emu16_test_setup(state);
    emu16_assert_not_null(emu16_call(*state, "malloc", EMU16_U16(8)));
    return 0;
}

static void the_mark_can_be_moved(void **state)
{
    emu16 *m = *state;
    assert_non_null(emu16_expect_no_leaks(m));
    emu16_set_mark(m);
    emu16_assert_no_leaks(m);
}

static void an_overrun_damages_the_heap(void **state)
{
    emu16 *m = *state;
    const emu16_far block = emu16_assert_not_null(emu16_call(m, "malloc", EMU16_U16(6)));
    emu16_assert_ok(m, emu16_write(m, block, "Ada", 4));
    emu16_assert_heap_intact(m);
    emu16_assert_ok(m, emu16_write(m, block, "Margaret Hamilton", 18));
    assert_non_null(emu16_expect_heap_intact(m));
    unsigned blocks = 0;
    emu16_assert_status(m, emu16_each_block(m, NULL, count_block, &blocks), EMU16_DAMAGED);
}

/* ---- c-api.md, tutorial.md and debugging.md ---- */

static void a_program_runs_to_its_exit(void **state)
{
    (void)state;
    emu16_error error;
    emu16 *m = emu16_create(&(emu16_options){.program = TOOL, .drive = IMAGES}, &error);
    if (m == NULL)
        fail_msg("%s", error.message);
    if (emu16_run(m) == EMU16_EXITED)
        snprintf(written, sizeof written, "%s-> %d\n", emu16_output(m, 1), emu16_exit_code(m));
    else
        puts(emu16_last_error(m)->message);
    emu16_destroy(m);
    assert_wrote("-> 3");
}

static void functions_are_called_by_name(void **state)
{
    (void)state;
    emu16 *m = emu16_create(&(emu16_options){.program = IMAGES "bugs-dos-l.exe"}, NULL);
    emu16_assert_ok(m, emu16_run_to(m, NULL));
    emu16_far block = emu16_call(m, "malloc", EMU16_U16(100)).pointer;
    emu16_write(m, block, "hello", 6);
    uint16_t length = emu16_call(m, "strlen", EMU16_PTR(block)).u16;
    assert_int_equal(length, 5);
    emu16_destroy(m);
}

static void a_call_leaks_nothing(void **state)
{
    emu16 *m = *state;
    emu16_assert_returns(emu16_call(m, "sum_to", EMU16_U16(3)));
    emu16_assert_no_leaks(m);
}

static emu16_status answer_42(emu16 *m, void *context)
{
    (void)context;
    emu16_registers r = emu16_get_registers(m);
    r.ax = 42;
    emu16_set_registers(m, &r);
    return EMU16_OK;
}

static void code_without_a_name_is_invoked(void **state)
{
    emu16 *m = *state;
    const emu16_far code = emu16_assert_not_null(emu16_call(m, "malloc", EMU16_U16(8)));
    emu16_assert_ok(
        m, emu16_write(m, code, "\xCD\x60\xCB\x46\xCB", 5)); /* int 60h; retf; inc si; retf */
    emu16_function function = {.address = code, .convention = EMU16_CDECL, .is_far = true};
    emu16_on_interrupt(m, 0x60, answer_42, NULL);
    const emu16_result result = emu16_invoke(m, &function, EMU16_U32(1));
    emu16_on_interrupt(m, 0x60, NULL, NULL);
    assert_int_equal(emu16_assert_returns(result).u16, 42);
    function.address += 3;
    emu16_assert_status(m, emu16_invoke(m, &function).status, EMU16_BAD_RETURN);
}

static void a_fault_says_where(void **state)
{
    emu16 *m = *state;
    const emu16_fault fault =
        emu16_assert_fault(emu16_call(m, "divide", EMU16_U16(1), EMU16_U16(0)), EMU16_FAULT_DIVIDE);
    assert_non_null(strstr(emu16_label_of(m, fault.instruction).text, "divide+"));
}

static void a_call_is_stepped(void **state)
{
    emu16 *m = *state;
    emu16_begin_call(m, "malloc", EMU16_U16(16));
    while (emu16_call_pending(m) && emu16_step(m, 1) == EMU16_OK) {
        const emu16_registers r = emu16_get_registers(m);
        emu16_instruction next;
        emu16_disassemble(m, emu16_make_far(r.cs, r.ip), &next);
        keep_text(NULL, emu16_label_of(m, next.address).text, sizeof(emu16_label));
        keep_text(NULL, next.text, sizeof next.text);
    }
    assert_wrote("retf");
    emu16_assert_not_null(emu16_call_result(m));
}

static void a_snapshot_outlasts_a_breakpoint(void **state)
{
    emu16 *m = *state;
    const uint64_t before = emu16_get_counts(m).instructions;
    emu16_snapshot *snapshot = emu16_take_snapshot(m);
    emu16_assert_ok(m, emu16_add_breakpoint(m, address_of(m, "sum_to")));
    emu16_assert_status(m, emu16_run(m), EMU16_STOPPED);
    emu16_remove_breakpoint(m, address_of(m, "sum_to"));
    assert_true(emu16_get_counts(m).instructions > before);
    emu16_assert_ok(m, emu16_restore(m, snapshot));
    assert_int_equal(emu16_get_counts(m).instructions, before);
    emu16_free_snapshot(snapshot);
}

static void run_script(emu16 *m, emu16_debugger *d)
{
    char commands[] = "backtrace\n";
    FILE *in = fmemopen(commands, strlen(commands), "r");
    FILE *log = fmemopen(written, sizeof written, "w");
    const emu16_status status =
        d != NULL ? emu16_debug_prompt(d, in, log) : emu16_debug_last_call(m, in, log);
    fclose(in);
    fclose(log);
    emu16_assert_ok(m, status);
}

static void the_debugger_is_driven_from_c(void **state)
{
    emu16 *m = *state;
    emu16_debugger *d = emu16_create_debugger(m, NULL);
    assert_int_equal(emu16_debug_break(d, &(emu16_breakpoint){.place = address_of(m, "divide")}),
                     1);
    assert_int_equal(emu16_debug_move(d, EMU16_CONTINUE, false).reason, EMU16_PAUSE_BREAKPOINT);
    assert_int_equal(emu16_debug_move(d, EMU16_FINISH, false).reason, EMU16_PAUSE_ARRIVED);
    emu16_past_write write;
    emu16_assert_ok(m, emu16_debug_last_write(d, address_of(m, "score"), &write));
    assert_int_equal(write.after, 3);
    emu16_assert_ok(m, emu16_debug_command(d, "print score", out));
    assert_wrote("3 (0x3)");
    run_script(m, d);
    assert_wrote("main+");

    /* The test holds the port itself, so that the server fails instead of waiting for gdb. */
    const int holder = socket(AF_INET, SOCK_STREAM, 0);
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    assert_int_equal(bind(holder, (struct sockaddr *)&address, size), 0);
    assert_int_equal(listen(holder, 1), 0);
    assert_int_equal(getsockname(holder, (struct sockaddr *)&address, &size), 0);
    emu16_assert_status(m, emu16_debug_serve_gdb(d, ntohs(address.sin_port), out),
                        EMU16_HOST_ERROR);
    close(holder);
    emu16_destroy_debugger(d);
}

static void a_fixture_of_ones_own_keeps_its_last_call(void **state)
{
    (void)state;
    emu16 *m = emu16_create_fixture(&(emu16_options){.program = TOOL}, NULL);
    emu16_assert_ok(m, emu16_reset_fixture(m));
    emu16_assert_ok(m, emu16_keep_last_call(m));
    assert_null(emu16_expect_status(m, emu16_call(m, "sum_to", EMU16_U16(3)).status, EMU16_OK));
    run_script(m, NULL);
    assert_wrote("sum_to");
    emu16_destroy(m);
}

/* ---- checker.md ---- */

static void update_is_sound(void **state)
{
    emu16_mark_leaks(*state);
    emu16_assert_returns(emu16_call(*state, "use_after_free", EMU16_U16(0)));
    emu16_assert_ok(*state, emu16_find_leaks(*state));
    emu16_assert_no_findings(*state);
}

static void known_bug(void **state)
{
    emu16_call(*state, "use_after_free", EMU16_U16(1));
    const emu16_finding finding =
        emu16_assert_finding(*state, EMU16_FOUND_USE_AFTER_FREE, "use_after_free");
    assert_int_equal(finding.count, 1);
}

static void a_request_fails_on_demand(void **state)
{
    emu16 *m = *state;
    emu16_assert_ok(m, emu16_fail_request(m, EMU16_LEVEL_MALLOC, 2, NULL));
    emu16_assert_not_null(emu16_call(m, "malloc", EMU16_U16(4)));
    emu16_assert_null(emu16_call(m, "malloc", EMU16_U16(4)));
}

static void count_trial(void *context, const emu16_trial *trial)
{
    *(int *)context += trial->outcome == EMU16_TRIAL_SURVIVED;
}

static void each_site_fails_in_turn(void **state)
{
    (void)state;
    emu16 *m = emu16_create_fixture(
        &(emu16_options){.program = IMAGES "scarce-dos-l.exe", .check = true}, NULL);
    int survived = 0;
    emu16_assert_ok(m, emu16_begin_call(m, "careful"));
    emu16_assert_ok(m, emu16_sweep_failures(m, EMU16_LEVEL_DEFAULT, count_trial, &survived));
    assert_int_equal(survived, 1);
    emu16_destroy(m);
}

/* ---- win16.md ---- */

static void a_dll_outlives_two_tasks(void **state)
{
    (void)state;
    emu16_error error;
    emu16 *m = emu16_create(&(emu16_options){.program = IMAGES "keeper.dll"}, &error);
    unsigned before = emu16_selector_count(m);

    for (int i = 0; i < 2; i++) {
        emu16_assert_ok(m, emu16_load(m, IMAGES "client.exe", (const char *const[]){"keep", NULL}));
        emu16_assert_status(m, emu16_run(m), EMU16_EXITED);
    }
    emu16_assert_selectors(m, before + 2);
    emu16_assert_returns(emu16_call(m, "Bump"));
    emu16_assert_ok(m, emu16_unload(m, "KEEPER"));
    emu16_destroy(m);
}

static emu16_status beep(emu16 *m, void *context, const uint32_t *arguments, uint32_t *result)
{
    (void)m, (void)arguments;
    *result = 0;
    ++*(int *)context;
    return EMU16_OK;
}

static void the_host_supplies_an_import(void **state)
{
    (void)state;
    emu16 *m = emu16_create(&(emu16_options){.program = IMAGES "client.exe",
                                             .arguments = (const char *const[]){"beep", NULL}},
                            NULL);
    int beeps = 0;
    emu16_on_import(m, &(emu16_import){.module = "USER",
                                       .name = "MessageBeep",
                                       .parameters = {EMU16_ARGUMENT_16},
                                       .function = beep,
                                       .context = &beeps});
    emu16_assert_status(m, emu16_run(m), EMU16_EXITED);
    assert_int_equal(beeps, 1);
    emu16_destroy(m);
}

static void count_hostile_move(void *context, const emu16_kernel_event *event)
{
    const emu16_kernel_cause cause = event->cause;
    const emu16_kernel_place from = event->old_place;
    *(int *)context += event->kind == EMU16_KERNEL_MOVED && cause == EMU16_CAUSE_HOSTILE &&
                       from.address != event->place.address;
}

static void a_hostile_kernel_is_watched(void **state)
{
    (void)state;
    const uint16_t moveable = 2;
    emu16 *m = emu16_create(&(emu16_options){.program = IMAGES "keeper.dll"}, NULL);
    int moves = 0;
    emu16_assert_ok(m, emu16_set_hostile(m, true));
    emu16_assert_ok(m, emu16_delay_reuse(m, true));
    emu16_assert_ok(m, emu16_watch_kernel(m, count_hostile_move, &moves));
    for (int i = 0; i < 2; i++)
        emu16_assert_returns(emu16_call(m, "Keep", EMU16_U16(moveable), EMU16_U16(100)));
    assert_true(moves > 0);
    emu16_destroy(m);
}

int main(void)
{
    const struct CMUnitTest heap[] = {
        cmocka_unit_test(small_blocks_share_one_selector),
        cmocka_unit_test(a_survey_shows_a_block),
        cmocka_unit_test_setup(the_mark_can_be_moved, allocate_first),
        cmocka_unit_test(an_overrun_damages_the_heap),
    };
    const struct CMUnitTest program[] = {
        cmocka_unit_test(a_call_leaks_nothing),
        cmocka_unit_test(code_without_a_name_is_invoked),
        cmocka_unit_test(a_fault_says_where),
        cmocka_unit_test(a_call_is_stepped),
        cmocka_unit_test(a_snapshot_outlasts_a_breakpoint),
        cmocka_unit_test(the_debugger_is_driven_from_c),
    };
    const struct CMUnitTest checked[] = {
        cmocka_unit_test(update_is_sound),
        cmocka_unit_test(known_bug),
        cmocka_unit_test(a_request_fails_on_demand),
    };
    const struct CMUnitTest own_machines[] = {
        cmocka_unit_test(a_program_runs_to_its_exit),
        cmocka_unit_test(functions_are_called_by_name),
        cmocka_unit_test(a_fixture_of_ones_own_keeps_its_last_call),
        cmocka_unit_test(each_site_fails_in_turn),
        cmocka_unit_test(a_dll_outlives_two_tasks),
        cmocka_unit_test(the_host_supplies_an_import),
        cmocka_unit_test(a_hostile_kernel_is_watched),
    };
    return emu16_run_tests(heap, .heap = "fast", .target = EMU16_TARGET_WIN16) +
           emu16_run_tests(program, .program = TOOL) +
           emu16_run_tests(checked, .program = IMAGES "bugs-dos-l.exe", .check = true) +
           cmocka_run_group_tests(own_machines, NULL, NULL);
}

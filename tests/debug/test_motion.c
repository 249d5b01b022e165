/* Moving through a run, both ways, through the C API. */
#include "emu16/cmocka.h"
#include "support/peek.h"
#include "support/support.h"

static emu16_debugger *debugger;

static int open_debugger(void **state)
{
    emu16_test_setup(state);
    debugger = emu16_create_debugger(*state, NULL);
    return debugger == NULL;
}

static int close_debugger(void **state)
{
    (void)state;
    emu16_destroy_debugger(debugger);
    return 0;
}

static emu16_location place(emu16 *m)
{
    const emu16_registers r = emu16_get_registers(m);
    return emu16_locate(m, emu16_make_far(r.cs, r.ip));
}

static uint16_t total(emu16 *m)
{
    uint16_t value = 0;
    emu16_assert_ok(m, emu16_read_variable(m, "total", &value, sizeof value));
    return value;
}

static void move(emu16_motion motion, bool backwards, emu16_pause_reason expected)
{
    assert_int_equal(emu16_debug_move(debugger, motion, backwards).reason, expected);
}

static unsigned break_at(emu16 *m, const char *function)
{
    return emu16_debug_break(debugger, &(emu16_breakpoint){.place = symbol_address(m, function)});
}

static void stepping_back_retraces_every_instruction(void **state)
{
    emu16 *m = *state;
    emu16_registers trail[2000];
    size_t count = 0;
    do
        trail[count++] = emu16_get_registers(m);
    while (count < 2000 &&
           emu16_debug_move(debugger, EMU16_STEP_INSTRUCTION, false).reason != EMU16_PAUSE_END);
    assert_int_equal(emu16_exit_code(m), 7);
    while (count-- > 0) {
        move(EMU16_STEP_INSTRUCTION, true, EMU16_PAUSE_ARRIVED);
        const emu16_registers r = emu16_get_registers(m);
        assert_memory_equal(&r, &trail[count], sizeof r);
    }
    move(EMU16_STEP_INSTRUCTION, true, EMU16_PAUSE_START);
}

static void breakpoints_are_met_in_both_directions(void **state)
{
    emu16 *m = *state;
    const unsigned number = break_at(m, "add_to_total");
    for (unsigned amount = 2; amount <= 6; amount += 2) {
        assert_int_equal(emu16_debug_move(debugger, EMU16_CONTINUE, false).breakpoint, number);
        assert_int_equal(emu16_get_registers(m).ax, amount);
    }
    assert_int_equal(emu16_debug_move(debugger, EMU16_CONTINUE, false).status, EMU16_EXITED);
    for (unsigned amount = 6; amount >= 2; amount -= 2) {
        move(EMU16_CONTINUE, true, EMU16_PAUSE_BREAKPOINT);
        assert_int_equal(emu16_get_registers(m).ax, amount);
    }
    move(EMU16_CONTINUE, true, EMU16_PAUSE_START);
    assert_true(emu16_debug_delete(debugger, number));
    assert_false(emu16_debug_delete(debugger, number));
    move(EMU16_CONTINUE, false, EMU16_PAUSE_END);
}

static void the_past_can_be_searched_after_the_program_has_ended(void **state)
{
    emu16 *m = *state;
    const emu16_far function = symbol_address(m, "twice");
    const emu16_far variable = symbol_address(m, "total");
    move(EMU16_CONTINUE, false, EMU16_PAUSE_END);
    emu16_past_write write;
    emu16_assert_ok(m, emu16_debug_last_write(debugger, variable, &write));
    assert_int_equal(write.after, 12);
    assert_int_not_equal(emu16_debug_break(debugger, &(emu16_breakpoint){.place = function}), 0);
    assert_int_equal(emu16_exit_code(m), 7);
    move(EMU16_CONTINUE, true, EMU16_PAUSE_BREAKPOINT);
    assert_int_equal(emu16_get_registers(m).ax, 3);
    move(EMU16_CONTINUE, false, EMU16_PAUSE_END);
}

static void a_watchpoint_stops_after_the_write_or_backwards_before_it(void **state)
{
    emu16 *m = *state;
    emu16_debug_break(debugger, &(emu16_breakpoint){.trigger = EMU16_ON_CHANGE,
                                                    .place = symbol_address(m, "total"),
                                                    .size = 2});
    move(EMU16_CONTINUE, false, EMU16_PAUSE_BREAKPOINT);
    move(EMU16_CONTINUE, false, EMU16_PAUSE_BREAKPOINT);
    const uint64_t after = emu16_get_counts(m).instructions;
    assert_int_equal(total(m), 6);
    assert_string_equal(place(m).symbol.name, "add_to_total");
    move(EMU16_STEP_INSTRUCTION, true, EMU16_PAUSE_BREAKPOINT);
    assert_int_equal(total(m), 2);
    move(EMU16_STEP_INSTRUCTION, false, EMU16_PAUSE_BREAKPOINT);
    move(EMU16_CONTINUE, true, EMU16_PAUSE_BREAKPOINT);
    assert_int_equal(emu16_get_counts(m).instructions, after - 1);
    move(EMU16_CONTINUE, true, EMU16_PAUSE_BREAKPOINT);
    assert_int_equal(total(m), 0);
}

static void a_service_that_reads_watched_memory_stops_the_run(void **state)
{
    emu16 *m = *state;
    break_at(m, "guest_print");
    move(EMU16_CONTINUE, false, EMU16_PAUSE_BREAKPOINT);
    const emu16_registers r = emu16_get_registers(m);
    const emu16_far last_letter = emu16_make_far(r.dx, (uint16_t)(r.ax + 4));
    emu16_debug_break(
        debugger, &(emu16_breakpoint){.trigger = EMU16_ON_READ, .place = last_letter, .size = 1});
    move(EMU16_CONTINUE, false, EMU16_PAUSE_BREAKPOINT);
    assert_int_equal(emu16_service_count(m, NULL), 0);
    move(EMU16_CONTINUE, false, EMU16_PAUSE_BREAKPOINT);
    assert_int_equal(emu16_service_count(m, "21h/40h"), 1);
}

static void lines_and_calls_are_stepped_both_ways(void **state)
{
    emu16 *m = *state;
    emu16_debug_break(
        debugger, &(emu16_breakpoint){.place = symbol_address(m, "twice"), .is_temporary = true});
    move(EMU16_CONTINUE, false, EMU16_PAUSE_BREAKPOINT);
    move(EMU16_FINISH, true, EMU16_PAUSE_ARRIVED);
    assert_string_equal(place(m).symbol.name, "middle");
    const uint32_t line = place(m).line;
    move(EMU16_NEXT_INSTRUCTION, false, EMU16_PAUSE_ARRIVED);
    assert_int_equal(emu16_get_registers(m).ax, 2);
    move(EMU16_NEXT_INSTRUCTION, true, EMU16_PAUSE_ARRIVED);
    assert_int_equal(emu16_get_registers(m).ax, 1);

    move(EMU16_NEXT_LINE, false, EMU16_PAUSE_ARRIVED);
    assert_int_equal(place(m).line, line + 1);
    move(EMU16_NEXT_LINE, false, EMU16_PAUSE_ARRIVED);
    assert_int_equal(total(m), 2);
    move(EMU16_NEXT_LINE, true, EMU16_PAUSE_ARRIVED);
    assert_int_equal(place(m).line, line + 1);
    assert_int_equal(total(m), 0);
    move(EMU16_STEP_LINE, false, EMU16_PAUSE_ARRIVED);
    assert_string_equal(place(m).symbol.name, "add_to_total");
    move(EMU16_FINISH, false, EMU16_PAUSE_ARRIVED);
    move(EMU16_STEP_LINE, true, EMU16_PAUSE_ARRIVED);
    assert_string_equal(place(m).symbol.name, "add_to_total");
}

static void finish_passes_over_deeper_calls_of_the_same_function(void **state)
{
    emu16 *m = *state;
    emu16_destroy_debugger(debugger);
    emu16_assert_ok(m, emu16_begin_call(m, "sum_down", EMU16_U16(9)));
    debugger = emu16_create_debugger(m, NULL);
    const unsigned number = break_at(m, "sum_down");
    for (int i = 0; i < 4; i++)
        move(EMU16_CONTINUE, false, EMU16_PAUSE_BREAKPOINT);
    assert_int_equal(emu16_get_registers(m).ax, 6);
    emu16_debug_delete(debugger, number);
    move(EMU16_FINISH, false, EMU16_PAUSE_ARRIVED);
    assert_int_equal(emu16_get_registers(m).ax, 21);
    assert_int_equal(emu16_debug_move(debugger, EMU16_CONTINUE, false).status, EMU16_OK);
    assert_int_equal(emu16_call_result(m).u16, 45);
}

static void the_last_write_is_found_many_checkpoints_back(void **state)
{
    emu16 *m = *state;
    emu16_destroy_debugger(debugger);
    emu16_assert_ok(m, emu16_begin_call(m, "long_loop", EMU16_U16(2500)));
    debugger = emu16_create_debugger(m, NULL);
    move(EMU16_CONTINUE, false, EMU16_PAUSE_END);
    const uint64_t end = emu16_get_counts(m).instructions;
    assert_true(end > 2000000);

    emu16_past_write write;
    emu16_assert_ok(m, emu16_debug_last_write(debugger, symbol_address(m, "total"), &write));
    assert_string_equal(emu16_locate(m, write.frames[0]).symbol.name, "add_to_total");
    assert_string_equal(emu16_locate(m, write.frames[1]).symbol.name, "long_loop");
    assert_int_equal(write.after, 5);
    assert_int_equal(emu16_get_counts(m).instructions, end);
    assert_int_equal(emu16_debug_last_write(debugger, symbol_address(m, "greeting"), &write),
                     EMU16_NOT_FOUND);
}

static void an_interrupt_ends_a_run_that_would_not_end(void **state)
{
    emu16 *m = *state;
    emu16_destroy_debugger(debugger);
    emu16_assert_ok(m, emu16_begin_call(m, "spin"));
    debugger = emu16_create_debugger(m, NULL);
    emu16_debug_interrupt(debugger);
    move(EMU16_CONTINUE, false, EMU16_PAUSE_INTERRUPTED);
}

static void a_change_starts_a_new_history(void **state)
{
    emu16 *m = *state;
    break_at(m, "outer");
    move(EMU16_CONTINUE, false, EMU16_PAUSE_BREAKPOINT);
    emu16_assert_ok(m, emu16_write_variable(m, "total", &(uint16_t){100}, 2));
    emu16_debug_note_change(debugger);
    move(EMU16_FINISH, false, EMU16_PAUSE_ARRIVED);
    assert_int_equal(total(m), 112);
    assert_int_equal(emu16_debug_go_to(debugger, 0).reason, EMU16_PAUSE_START);
    assert_int_equal(total(m), 100);
}

#define debug_test(function)                                                                       \
    cmocka_unit_test_setup_teardown(function, open_debugger, close_debugger)

int main(void)
{
    const struct CMUnitTest tests[] = {
        debug_test(stepping_back_retraces_every_instruction),
        debug_test(breakpoints_are_met_in_both_directions),
        debug_test(the_past_can_be_searched_after_the_program_has_ended),
        debug_test(a_watchpoint_stops_after_the_write_or_backwards_before_it),
        debug_test(a_service_that_reads_watched_memory_stops_the_run),
        debug_test(lines_and_calls_are_stepped_both_ways),
        debug_test(finish_passes_over_deeper_calls_of_the_same_function),
        debug_test(the_last_write_is_found_many_checkpoints_back),
        debug_test(an_interrupt_ends_a_run_that_would_not_end),
        debug_test(a_change_starts_a_new_history),
    };
    return emu16_run_tests(tests, .program = image_path("calls-dos-l.exe")) +
           emu16_run_tests(tests, .program = image_path("calls-win16-l.exe"));
}

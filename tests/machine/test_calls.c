/* Calling, stepping and watching compiled code, on each target. */
#include "emu16/cmocka.h"
#include "support/peek.h"
#include "support/support.h"

static uint16_t call_16(emu16 *m, const char *name, uint16_t argument)
{
    return emu16_assert_returns(emu16_call(m, name, EMU16_U16(argument))).u16;
}

/* The names of the innermost frames, joined by spaces. */
static const char *backtrace(emu16 *m)
{
    emu16_far frames[16];
    const size_t count = emu16_backtrace(m, frames, 16);
    const char *names = "";
    for (size_t i = 0; i < count; i++)
        names =
            formatted("%s%s%s", names, i == 0 ? "" : " ", emu16_locate(m, frames[i]).symbol.name);
    return names;
}

static void each_convention_passes_mixed_arguments(void **state)
{
    static const char *const names[] = {"mix_watcom", "mix_cdecl", "mix_pascal"};
    for (size_t i = 0; i < 3; i++) {
        const emu16_result result =
            emu16_assert_returns(emu16_call(*state, names[i], EMU16_U16(1), EMU16_U32(0x10000002),
                                            EMU16_U16(3), EMU16_U32(0x00100400), EMU16_U16(0x50)));
        assert_int_equal(result.u32, 1 + 0x20000004 + 0x30 + 0x00401000 + 0x5000);
    }
}

static void near_and_far_are_found_from_the_code(void **state)
{
    assert_int_equal(call_16(*state, "near_next", 21), 22);
    assert_int_equal(call_16(*state, "far_previous", 21), 20);
}

static void pointers_take_the_width_of_the_model(void **state)
{
    emu16 *m = *state;
    const emu16_far text = symbol_address(m, "greeting");
    emu16_assert_null(emu16_call(m, "find_letter", EMU16_PTR(text), EMU16_U16('w')));
    emu16_assert_ok(m, emu16_write_variable(m, "greeting", "a word", 7));
    assert_int_equal(
        emu16_assert_not_null(emu16_call(m, "find_letter", EMU16_PTR(text), EMU16_U16('w'))),
        text + 2);
}

static void a_call_leaves_the_program_as_it_was(void **state)
{
    emu16 *m = *state;
    const emu16_registers before = emu16_get_registers(m);
    assert_int_equal(call_16(m, "sum_down", 10), 55);
    const emu16_registers after = emu16_get_registers(m);
    assert_memory_equal(&before, &after, sizeof before);
    emu16_assert_status(m, emu16_run(m), EMU16_EXITED);
    assert_string_equal(emu16_output(m, 1), "start\n13\n");
    assert_int_equal(emu16_exit_code(m), 7);
}

static void a_broken_convention_is_named(void **state)
{
    emu16 *m = *state;
    assert_int_equal(emu16_call(m, "clobber_si").status, EMU16_BAD_RETURN);
    assert_contains(emu16_last_error(m)->message, "clobber_si changed SI");
    assert_int_equal(emu16_call(m, "clobber_bx").status, EMU16_BAD_RETURN);
    emu16_assert_returns(emu16_call(m, "clobber_bx", EMU16_U16(0), EMU16_U16(0), EMU16_U16(0)));
    assert_int_equal(emu16_call(m, "pop_too_much").status, EMU16_BAD_RETURN);
    assert_contains(emu16_last_error(m)->message, "SP off by 2");
    assert_int_equal(emu16_call(m, "total").status, EMU16_BAD_ARGUMENT);
    assert_int_equal(emu16_call(m, "twize").status, EMU16_NOT_FOUND);
}

/* Calls a function that clears SI and DI, in a program whose map has this variable. */
static emu16_status call_beside(const char *variable)
{
    static const uint8_t code[] = {0xCD, 0x20, 0x31, 0xF6, 0x31, 0xFF, 0xC3, 0x00};
    scratch_text("unit.map", formatted(" Start  Stop   Length Name  Class\n"
                                       " 00000H 00106H 00107H Unit  CODE\n"
                                       " 00107H 00107H 00001H DATA  DATA\n"
                                       "  Address  Publics by Value\n"
                                       " 0000:0102  Clear\n"
                                       " 0010:0007  %s\n"
                                       "Program entry point at 0000:0100\n",
                                       variable));
    emu16_error error;
    emu16 *m = emu16_create(
        &(emu16_options){.program = scratch_file("unit.com", code, sizeof code)}, &error);
    assert_non_null(m);
    const emu16_status status = emu16_call(m, "Clear").status;
    emu16_destroy(m);
    return status;
}

static void only_turbo_pascal_may_change_si_and_di(void **state)
{
    (void)state;
    assert_int_equal(call_beside("PrefixSeg"), EMU16_OK);
    assert_int_equal(call_beside("Total"), EMU16_BAD_RETURN);
}

static void the_machine_outlives_any_number_of_faults(void **state)
{
    emu16 *m = *state;
    for (int i = 0; i < 100; i++) {
        emu16_assert_fault(emu16_call(m, "divide", EMU16_U16(1), EMU16_U16(0)), EMU16_FAULT_DIVIDE);
        assert_contains(emu16_last_error(m)->message, " divide+");
        const emu16_fault fault = emu16_assert_fault(emu16_call(m, "invalid"), EMU16_FAULT_OPCODE);
        assert_int_equal(fault.instruction, symbol_address(m, "invalid") + 1);
        assert_int_equal(call_16(m, "twice", 4), 8);
    }
}

static void protection_faults_name_the_selector_and_offset(void **state)
{
    emu16 *m = *state;
    const uint16_t handle =
        emu16_assert_returns(emu16_call(m, "GlobalAlloc", EMU16_U16(2), EMU16_U32(32))).u16;
    const emu16_far block =
        emu16_assert_returns(emu16_call(m, "GlobalLock", EMU16_U16(handle))).u32;
    emu16_assert_returns(emu16_call(m, "poke", EMU16_U32(block + 30), EMU16_U16(1)));
    const emu16_fault fault = emu16_assert_fault(
        emu16_call(m, "poke", EMU16_U32(block + 31), EMU16_U16(1)), EMU16_FAULT_LIMIT);
    assert_int_equal(fault.access, block + 31);
    assert_contains(emu16_last_error(m)->message, " poke+");
    assert_contains(emu16_last_error(m)->message,
                    formatted("a 2-byte write to %04X:001F", emu16_segment_of(block)));

    emu16_assert_fault(emu16_call(m, "poke", EMU16_U32(symbol_address(m, "twice")), EMU16_U16(1)),
                       EMU16_FAULT_READ_ONLY);
    emu16_assert_fault(emu16_call(m, "poke", EMU16_U32(0), EMU16_U16(1)),
                       EMU16_FAULT_NULL_SELECTOR);
    emu16_assert_fault(emu16_call(m, "recurse"), EMU16_FAULT_STACK);
    assert_int_equal(call_16(m, "GlobalFree", handle), 0);
    emu16_assert_fault(emu16_call(m, "poke", EMU16_U32(block), EMU16_U16(1)),
                       EMU16_FAULT_BAD_SELECTOR);
    assert_int_equal(emu16_write(m, block, "x", 1), EMU16_BAD_ARGUMENT);
}

static void the_budget_ends_a_runaway_call_exactly(void **state)
{
    emu16 *m = *state;
    emu16_set_budget(m, 1234567);
    for (int i = 0; i < 10; i++) {
        const uint64_t start = emu16_get_counts(m).instructions;
        assert_int_equal(emu16_call(m, i % 2 ? "spin" : "long_loop", EMU16_U16(60000)).status,
                         EMU16_OUT_OF_BUDGET);
        assert_int_equal(emu16_get_counts(m).instructions - start, 1234567);
    }
    assert_int_equal(call_16(m, "twice", 4), 8);
}

static void stepping_through_calls_ends_like_a_free_run(void **state)
{
    emu16 *m = *state;
    emu16_snapshot *start = emu16_take_snapshot(m);
    const uint64_t before = emu16_get_counts(m).instructions;
    const uint16_t result = call_16(m, "outer", 5);
    const emu16_counts counts = emu16_get_counts(m);

    emu16_assert_ok(m, emu16_restore(m, start));
    emu16_assert_ok(m, emu16_begin_call(m, "outer", EMU16_U16(5)));
    uint64_t steps = 0;
    for (; emu16_call_pending(m); steps++)
        emu16_assert_ok(m, emu16_step(m, 1));
    const emu16_counts stepped = emu16_get_counts(m);
    assert_int_equal(emu16_call_result(m).u16, result);
    assert_int_equal(steps, counts.instructions - before);
    assert_memory_equal(&stepped, &counts, sizeof counts);
    emu16_free_snapshot(start);
}

static void a_breakpoint_leaves_the_call_pending(void **state)
{
    emu16 *m = *state;
    const emu16_far twice = symbol_address(m, "twice");
    emu16_assert_ok(m, emu16_add_breakpoint(m, twice));
    emu16_assert_status(m, emu16_call(m, "outer", EMU16_U16(2)).status, EMU16_STOPPED);
    assert_string_equal(backtrace(m), "twice middle outer");
    assert_int_equal(call_16(m, "sum_down", 3), 6);
    assert_int_equal(emu16_get_registers(m).ax, 1);
    emu16_assert_status(m, emu16_run(m), EMU16_STOPPED);
    assert_int_equal(emu16_get_registers(m).ax, 2);
    emu16_assert_ok(m, emu16_run(m));
    assert_int_equal(emu16_call_result(m).u16, 7);

    emu16_assert_status(m, emu16_call(m, "twice", EMU16_U16(2)).status, EMU16_STOPPED);
    emu16_remove_breakpoint(m, twice);
    emu16_assert_ok(m, emu16_run(m));
}

typedef struct call_record {
    unsigned entered, left, deepest;
} call_record;

/* Makes sum_down(2) answer 100 without running, and adds 1000 to the outermost result. */
static emu16_status on_enter(void *context, emu16_activation *call)
{
    call_record *record = context;
    record->entered++;
    record->deepest = call->depth;
    call->skip = call->arguments[0] == 2;
    call->result.u16 = 100;
    if (call->arguments[0] == 9)
        call->arguments[0] = 4;
    return EMU16_OK;
}

static emu16_status on_leave(void *context, emu16_activation *call)
{
    ((call_record *)context)->left++;
    if (call->depth == 0)
        call->result.u16 += 1000;
    return EMU16_OK;
}

static void an_interceptor_changes_arguments_and_results(void **state)
{
    emu16 *m = *state;
    call_record record = {0};
    emu16_interceptor interceptor = {.parameters = {EMU16_ARGUMENT_16},
                                     .returns = EMU16_ARGUMENT_16,
                                     .enter = on_enter,
                                     .leave = on_leave,
                                     .context = &record};
    emu16_assert_ok(m, emu16_find_function(m, "sum_down", &interceptor.function));
    emu16_assert_ok(m, emu16_intercept(m, &interceptor));
    assert_int_equal(call_16(m, "sum_down", 9), 1000 + 4 + 3 + 100);
    assert_int_equal(record.entered, 3);
    assert_int_equal(record.left, 2);
    assert_int_equal(record.deepest, 2);
    assert_int_equal(call_16(m, "sum_down", 2), 100);
    emu16_remove_interceptors(m, &record);
    assert_int_equal(call_16(m, "sum_down", 9), 45);
}

static emu16_status answer_interrupt(emu16 *m, void *context)
{
    emu16_registers r = emu16_get_registers(m);
    r.ax = *(const uint16_t *)context;
    emu16_set_registers(m, &r);
    return EMU16_OK;
}

static void the_host_can_serve_an_interrupt(void **state)
{
    emu16 *m = *state;
    uint16_t answer = 77;
    emu16_on_interrupt(m, 0x60, answer_interrupt, &answer);
    assert_int_equal(call_16(m, "interrupt_60", 0), 77);
    emu16_on_interrupt(m, 0x60, NULL, NULL);
    assert_int_equal(emu16_call(m, "interrupt_60").status, EMU16_UNSUPPORTED);
}

static void a_snapshot_holds_variables_output_and_the_log(void **state)
{
    emu16 *m = *state;
    emu16_snapshot *start = emu16_take_snapshot(m);
    emu16_assert_status(m, emu16_run(m), EMU16_EXITED);
    assert_true(emu16_service_count(m, NULL) > 0);
    emu16_assert_ok(m, emu16_restore(m, start));
    uint16_t total = 1;
    emu16_assert_ok(m, emu16_read_variable(m, "total", &total, sizeof total));
    assert_int_equal(total, 0);
    assert_string_equal(emu16_output(m, 1), "");
    assert_int_equal(emu16_service_count(m, NULL), 0);
    assert_int_equal(emu16_exit_code(m), -1);

    emu16 *other = emu16_create(NULL, NULL);
    assert_int_equal(emu16_restore(other, start), EMU16_BAD_ARGUMENT);
    emu16_destroy(other);
    emu16_free_snapshot(start);
}

typedef struct tally {
    uint64_t instructions, writes;
} tally;

static void count_code(void *context, const emu16_code_run *run)
{
    ((tally *)context)->instructions += run->instructions;
}

static void count_write(void *context, const emu16_access *access)
{
    ((tally *)context)->writes += access->is_write;
}

static void each_of_two_observers_hears_all(void **state)
{
    emu16 *m = *state;
    tally tallies[2] = {0};
    emu16_observer observers[2];
    for (size_t i = 0; i < 2; i++) {
        observers[i] =
            (emu16_observer){.code = count_code, .access = count_write, .context = &tallies[i]};
        emu16_assert_ok(m, emu16_add_observer(m, &observers[i]));
    }
    const uint64_t before = emu16_get_counts(m).instructions;
    call_16(m, "outer", 5);
    for (size_t i = 0; i < 2; i++)
        emu16_remove_observer(m, &observers[i]);
    assert_int_equal(tallies[0].instructions, emu16_get_counts(m).instructions - before);
    assert_true(tallies[0].writes >= 5);
    assert_memory_equal(&tallies[0], &tallies[1], sizeof tallies[0]);
}

static void a_double_needs_to_know_the_compiler(void **state)
{
    (void)state;
    emu16 *m = emu16_create(&(emu16_options){.program = scratch_text("ret.com", "\xC3")}, NULL);
    const emu16_function function = {emu16_make_far(emu16_get_registers(m).cs, 0x100), EMU16_CDECL,
                                     .is_far = false};
    assert_int_equal(emu16_invoke(m, &function, EMU16_RETURNS_DOUBLE).status, EMU16_BAD_ARGUMENT);
    assert_contains(emu16_last_error(m)->message, "name it with EMU16_BUILT_BY");
    emu16_destroy(m);
}

/* Last, because tracking stays on. */
static void tracked_backtraces_are_right_after_a_long_jump(void **state)
{
    emu16 *m = *state;
    emu16_assert_ok(m, emu16_track_calls(m));
    emu16_assert_ok(m, emu16_begin_call(m, "jump_out"));
    emu16_assert_ok(m, emu16_run_to(m, "leap"));
    assert_string_equal(backtrace(m), "leap dive dive dive dive jump_out");
    emu16_assert_ok(m, emu16_run_to(m, "twice"));
    assert_string_equal(backtrace(m), "twice jump_out");
    emu16_assert_ok(m, emu16_begin_call(m, "checks_stack"));
    emu16_assert_ok(m, emu16_run_to(m, "spin"));
    assert_string_equal(backtrace(m), "spin checks_stack");
}

static void a_searched_backtrace_ends_at_main(void **state)
{
    assert_string_equal(backtrace(*state), "main");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_convention_passes_mixed_arguments),
        cmocka_unit_test(near_and_far_are_found_from_the_code),
        cmocka_unit_test(pointers_take_the_width_of_the_model),
        cmocka_unit_test(a_call_leaves_the_program_as_it_was),
        cmocka_unit_test(a_broken_convention_is_named),
        cmocka_unit_test(only_turbo_pascal_may_change_si_and_di),
        cmocka_unit_test(the_machine_outlives_any_number_of_faults),
        cmocka_unit_test(the_budget_ends_a_runaway_call_exactly),
        cmocka_unit_test(stepping_through_calls_ends_like_a_free_run),
        cmocka_unit_test(a_breakpoint_leaves_the_call_pending),
        cmocka_unit_test(an_interceptor_changes_arguments_and_results),
        cmocka_unit_test(the_host_can_serve_an_interrupt),
        cmocka_unit_test(a_snapshot_holds_variables_output_and_the_log),
        cmocka_unit_test(each_of_two_observers_hears_all),
        cmocka_unit_test(a_double_needs_to_know_the_compiler),
        cmocka_unit_test(a_searched_backtrace_ends_at_main),
        cmocka_unit_test(tracked_backtraces_are_right_after_a_long_jump),
    };
    const struct CMUnitTest win16_tests[] = {
        cmocka_unit_test(protection_faults_name_the_selector_and_offset),
    };
    return emu16_run_tests(tests, .program = image_path("calls-dos-s.exe")) +
           emu16_run_tests(tests, .program = image_path("calls-dos-l.exe")) +
           emu16_run_tests(tests, .program = image_path("calls-dos-l.exe"), .real_mode = true) +
           emu16_run_tests(tests, .program = image_path("calls-win16-l.exe")) +
           emu16_run_tests(win16_tests, .program = image_path("calls-win16-l.exe"));
}

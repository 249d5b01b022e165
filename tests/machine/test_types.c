/* Calls that pass more than integers and guest pointers. */
#include "base/array.h"
#include "machine/typed_calls.h"
#include "support/peek.h"
#include "support/support.h"

static void assert_refused(emu16_result result, emu16_status status, const char *reason)
{
    emu16_assert_status(result.machine, result.status, status);
    assert_contains(emu16_last_error(result.machine)->message, reason);
    assert_false(emu16_call_pending(result.machine));
}

static void long_longs_go_both_ways(void **state)
{
    static const char *const names[] = {"usual_64", "cdecl_64", "pascal_64"};
    static const uint64_t values[] = {0x0123456789ABCDEF, 0xFEDCBA9876543210};
    for (size_t i = 0; i < 2 * COUNT_OF(names); i++) {
        const emu16_result result =
            emu16_call(*state, names[i / 2], EMU16_U64(values[0]), EMU16_U16(i % 2),
                       EMU16_U64(values[1]), EMU16_U32(0), EMU16_RETURNS_U64);
        assert_int_equal(emu16_assert_returns(result).u64, values[i % 2]);
    }
}

static void other_compilers_can_be_named(void **state)
{
    emu16 *m = *state;
    emu16_result result = emu16_call(m, "microsoft_double", EMU16_DOUBLE(0.1), EMU16_RETURNS_DOUBLE,
                                     EMU16_BUILT_BY(EMU16_MICROSOFT));
    assert_true(emu16_assert_returns(result).f64 == 0.1);
    char text[12] = "";
    emu16_assert_returns(emu16_call(m, "microsoft_4", EMU16_STRUCT("abcd", 4),
                                    EMU16_RETURNS_STRUCT(text, 4),
                                    EMU16_BUILT_BY(EMU16_MICROSOFT)));
    assert_string_equal(text, "abcd");
    result = emu16_call(m, "microsoft_double", EMU16_DOUBLE(0.5), EMU16_RETURNS_FLOAT,
                        EMU16_BUILT_BY(EMU16_MICROSOFT_5));
    assert_true(emu16_assert_returns(result).f64 == 0.5);
    emu16_assert_returns(emu16_call(m, "microsoft_double", EMU16_STRUCT("12345678", 8),
                                    EMU16_RETURNS_STRUCT(text, 8), EMU16_BUILT_BY(EMU16_TURBO_C)));
    assert_string_equal(text, "12345678");
    emu16_assert_returns(emu16_call(m, "borland_11", EMU16_U16(1), EMU16_STRUCT("abcdefghijk", 11),
                                    EMU16_RETURNS_STRUCT(text, 11), EMU16_BUILT_BY(EMU16_BORLAND)));
    assert_string_equal(text, "a!cdefghijk");
    result = emu16_call(m, "borland_double", EMU16_DOUBLE(0.2), EMU16_RETURNS_DOUBLE,
                        EMU16_BUILT_BY(EMU16_BORLAND));
    assert_true(emu16_assert_returns(result).f64 == 0.2);
}

static void large_buffers_need_no_large_stack(void **state)
{
    emu16 *m = *state;
    static char text[20000];
    static char copy[sizeof text];
    memset(text, 'x', sizeof text - 1);
    for (int i = 0; i < 5; i++) {
        const emu16_result result = emu16_call(m, "copy_until", EMU16_OUT(copy, sizeof copy),
                                               EMU16_STRING(text), EMU16_U16(0), EMU16_PTR(0));
        assert_int_equal(emu16_assert_returns(result).u16, sizeof text - 1);
        assert_string_equal(copy, text);
    }
    emu16_assert_no_leaks(m);
    emu16_assert_heap_intact(m);
}

static void large_buffers_leave_the_program_as_it_was(void **state)
{
    emu16 *m = *state;
    static char buffer[20000];
    const uint32_t held = emu16_get_holdings(m).bytes;
    emu16_assert_returns(emu16_call(m, "set_byte", EMU16_OUT(buffer, sizeof buffer), EMU16_U16(0)));
    emu16_assert_returns(emu16_call(m, "divide", EMU16_U16(1), EMU16_U16(1)));
    assert_int_equal(emu16_get_holdings(m).bytes, held);
    emu16_assert_heap_intact(m);
}

static void mistakes_are_refused(void **state)
{
    emu16 *m = *state;
    static char large[70000];
    assert_refused(emu16_call(m, "set_byte", EMU16_OUT(large, sizeof large), EMU16_U16(0)),
                   EMU16_NO_MEMORY, "pass a block of the guest's own");
    assert_refused(emu16_call(m, "usual_8", EMU16_STRUCT(large, 0)), EMU16_BAD_ARGUMENT,
                   "a structure by value has from 1");
    assert_refused(emu16_call(m, "recall", EMU16_RETURNS_FLOAT, EMU16_RETURNS_U64),
                   EMU16_BAD_ARGUMENT, "one result at most");
    assert_refused(emu16_call(m, "divide", EMU16_U16(1), EMU16_U16(1), EMU16_RETURNS_DOUBLE),
                   EMU16_BAD_RETURN, "left nothing on the x87's stack");
    const emu16_callback wrong = {.function = compare_ints, .parameters = {EMU16_ARGUMENT_STRING}};
    assert_refused(emu16_call(m, "sort", EMU16_PTR(0), EMU16_U16(0), EMU16_CALLBACK(&wrong)),
                   EMU16_BAD_ARGUMENT, "only numbers and pointers");

    assert_null(emu16_string_at(m, 0));
    assert_contains(emu16_expect_string(m, 0, "a"), "is null");
    emu16_assert_ok(m, emu16_write_variable(m, "kept", "a\033c", 4));
    assert_contains(emu16_expect_string(m, symbol_address(m, "kept"), "abc"), "differs at byte 1");
    assert_null(strchr(emu16_expect_string(m, symbol_address(m, "kept"), "abc"), '\033'));
}

static emu16_value divide_by_zero(emu16 *m, const emu16_value *arguments, void *context)
{
    (void)arguments;
    (void)context;
    return (emu16_value){.u16 = emu16_call(m, "divide", EMU16_U16(1), EMU16_U16(0)).u16};
}

static void a_fault_under_a_callback_fails_the_outer_call(void **state)
{
    emu16 *m = *state;
    const emu16_registers before = emu16_get_registers(m);
    const emu16_callback compare = {.function = divide_by_zero, .returns = EMU16_ARGUMENT_16};
    int16_t numbers[] = {2, 1};
    for (int i = 0; i < 20; i++)
        emu16_assert_fault(emu16_call(m, "sort", EMU16_INOUT(numbers, sizeof numbers), EMU16_U16(2),
                                      EMU16_CALLBACK(&compare)),
                           EMU16_FAULT_DIVIDE);
    assert_int_equal(emu16_call(m, "divide", EMU16_U16(6), EMU16_U16(2)).u16, 3);
    assert_int_equal(emu16_get_registers(m).sp, before.sp);
}

static void a_stepped_call_copies_back_unless_restored(void **state)
{
    emu16 *m = *state;
    char bytes[2] = "";
    emu16_assert_ok(m, emu16_begin_call(m, "set_byte", EMU16_OUT(bytes, 2), EMU16_U16(1)));
    emu16_snapshot *start = emu16_take_snapshot(m);
    emu16_assert_ok(m, emu16_run(m));
    assert_int_equal(bytes[1], 1);
    bytes[1] = 9;
    emu16_assert_ok(m, emu16_restore(m, start));
    emu16_assert_ok(m, emu16_run(m));
    assert_int_equal(bytes[1], 9);
    emu16_free_snapshot(start);
}

/* Whatever the bytes at an address would mean as code, they must not run. */
static void every_address_for_a_callback_works(void **state)
{
    emu16 *m = *state;
    static int calls[100];
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        const emu16_callback compare = {
            .function = compare_ints,
            .parameters = {EMU16_ARGUMENT_POINTER, EMU16_ARGUMENT_POINTER},
            .returns = EMU16_ARGUMENT_16,
            .context = &calls[i]};
        int16_t numbers[] = {2, 1};
        calls[i] = 0;
        emu16_assert_returns(emu16_call(m, "sort", EMU16_INOUT(numbers, sizeof numbers),
                                        EMU16_U16(2), EMU16_CALLBACK(&compare)));
        assert_int_equal(numbers[0], 1);
        assert_int_equal(calls[i], 1);
    }
}

static void an_emulated_instruction_is_not_taken_for_a_return(void **state)
{
    emu16_function function;
    emu16_assert_ok(*state, emu16_find_function(*state, "emulated", &function));
    assert_true(function.is_far);
}

int main(void)
{
    static const char *const with_x87[] = {"types_x87-dos-s.exe", "types_x87-dos-l.exe",
                                           "types_x87-win16-l.exe", "typesdll.dll"};
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(long_longs_go_both_ways),
        cmocka_unit_test(other_compilers_can_be_named),
        cmocka_unit_test(large_buffers_need_no_large_stack),
        cmocka_unit_test(large_buffers_leave_the_program_as_it_was),
        cmocka_unit_test(mistakes_are_refused),
        cmocka_unit_test(a_fault_under_a_callback_fails_the_outer_call),
        cmocka_unit_test(a_stepped_call_copies_back_unless_restored),
        cmocka_unit_test(every_address_for_a_callback_works),
        cmocka_unit_test(an_emulated_instruction_is_not_taken_for_a_return),
    };
    int failures = run_typed_calls(image_path("types_fpc-dos-m.exe")) +
                   run_typed_calls(image_path("types_fpc-win16-s.exe"));
    for (size_t i = 0; i < COUNT_OF(with_x87); i++) {
        const char *program = image_path(with_x87[i]);
        failures += run_typed_calls(program) + emu16_run_tests(tests, .program = program) +
                    emu16_run_tests(tests, .program = program, .check = true);
    }
    return failures != 0;
}

/* Calls into Open Watcom's C library, under each of its floating-point options. */
#include "machine/typed_calls.h"
#include "support/rows.h"

static void the_library_takes_what_c_passes(void **state)
{
    emu16 *m = *state;
    char text[40];
    emu16_assert_returns(emu16_call(m, "sprintf", EMU16_OUT(text, sizeof text),
                                    EMU16_STRING("%d %s %ld %.3f"), EMU16_U16(-4),
                                    EMU16_STRING("four"), EMU16_U32(400000), EMU16_DOUBLE(0.125)));
    assert_string_equal(text, "-4 four 400000 0.125");

    double number = 0;
    emu16_assert_returns(emu16_call(m, "sscanf", EMU16_STRING("2.5"), EMU16_STRING("%lf"),
                                    EMU16_OUT(&number, sizeof number)));
    assert_true(number == 2.5);

    emu16_far end = 0;
    emu16_result result =
        emu16_call(m, "strtod", EMU16_STRING("1.5e3 m"), EMU16_OUT_PTR(&end), EMU16_RETURNS_DOUBLE);
    assert_true(emu16_assert_returns(result).f64 == 1500);
    emu16_assert_string(m, end, " m");
    result = emu16_call(m, "pow", EMU16_DOUBLE(2), EMU16_DOUBLE(10), EMU16_RETURNS_DOUBLE);
    assert_true(emu16_assert_returns(result).f64 == 1024);

    int32_t long_parts[2];
    emu16_assert_returns(emu16_call(m, "ldiv", EMU16_U32(700003), EMU16_U32(7),
                                    EMU16_RETURNS_STRUCT(long_parts, sizeof long_parts)));
    assert_memory_equal(long_parts, ((int32_t[]){100000, 3}), sizeof long_parts);
    int16_t parts[2];
    emu16_assert_returns(emu16_call(m, "div", EMU16_U16(17), EMU16_U16(5),
                                    EMU16_RETURNS_STRUCT(parts, sizeof parts)));
    assert_memory_equal(parts, ((int16_t[]){3, 2}), sizeof parts);

    int calls = 0;
    const emu16_callback compare = {.function = compare_ints,
                                    .parameters = {EMU16_ARGUMENT_POINTER, EMU16_ARGUMENT_POINTER},
                                    .returns = EMU16_ARGUMENT_16,
                                    .context = &calls};
    int16_t numbers[] = {3, -1, 2, 0};
    emu16_assert_returns(emu16_call(m, "qsort", EMU16_INOUT(numbers, sizeof numbers), EMU16_U16(4),
                                    EMU16_U16(2), EMU16_CALLBACK(&compare)));
    assert_memory_equal(numbers, ((int16_t[]){-1, 0, 2, 3}), sizeof numbers);
    emu16_assert_no_leaks(m);
}

static int run_on(const char *program)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_library_takes_what_c_passes)};
    return run_typed_calls(program) + emu16_run_tests(tests, .program = program) +
           emu16_run_tests(tests, .program = program, .check = true);
}

static void the_library_is_installed(void **state)
{
    (void)state;
    assert_non_null(stock_image_path("libc_fpi-dos-s.exe"));
}

int main(void)
{
    static const char *const options[] = {"fpi", "fpi87", "fpc"};
    static const char *const targets[] = {"dos-s", "dos-l", "win16-s", "win16-l"};
    const struct CMUnitTest first[] = {cmocka_unit_test(the_library_is_installed)};
    int failures = cmocka_run_group_tests(first, NULL, NULL);
    for (size_t i = 0; HAVE_WATCOM && i < COUNT_OF(options) * COUNT_OF(targets); i++)
        failures += run_on(stock_image_path(formatted(
            "libc_%s-%s.exe", options[i / COUNT_OF(targets)], targets[i % COUNT_OF(targets)])));
    return failures != 0;
}

#include <emu16/cmocka.h>

static void words_are_counted(void **state)
{
    const emu16_result result = emu16_call(*state, "count_words", EMU16_STRING(" one  two"));
    assert_int_equal(emu16_assert_returns(result).u16, 2);
}

static void shouting_leaks_nothing(void **state)
{
    emu16 *m = *state;
    const emu16_far copy = emu16_assert_not_null(emu16_call(m, "shout", EMU16_STRING("hey")));
    emu16_assert_string(m, copy, "HEY");
    emu16_assert_returns(emu16_call(m, "free", EMU16_PTR(copy)));
    emu16_assert_no_leaks(m);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(words_are_counted),
        cmocka_unit_test(shouting_leaks_nothing),
    };
    return emu16_run_tests(tests, .program = "words.exe", .check = true);
}

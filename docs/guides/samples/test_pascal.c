#include <emu16/cmocka.h>

static void words_are_counted(void **state)
{
    const emu16_result result = emu16_call(*state, "CountWords", EMU16_STRING(" one  two"));
    assert_int_equal(emu16_assert_returns(result).u16, 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(words_are_counted)};
    return emu16_run_tests(tests, .program = "words.exe");
}

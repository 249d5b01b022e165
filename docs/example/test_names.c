#include <emu16/cmocka.h>

static void a_thousand_names_share_one_selector(void **state)
{
    emu16 *m = *state;
    const emu16_far name = emu16_assert_not_null(emu16_call(m, "malloc", EMU16_U16(4)));
    emu16_assert_ok(m, emu16_write(m, name, "Ada", 4));
    const unsigned before = emu16_selector_count(m);
    emu16_set_mark(m);

    for (unsigned i = 1; i <= 1000; i++)
        assert_int_equal(emu16_assert_returns(emu16_call(m, "NamesAdd", EMU16_PTR(name))).u16, i);
    emu16_assert_selectors(m, before);

    emu16_assert_returns(emu16_call(m, "NamesClear"));
    emu16_assert_no_leaks(m);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_thousand_names_share_one_selector)};
    return emu16_run_tests(tests, .program = NAMES_PATH);
}

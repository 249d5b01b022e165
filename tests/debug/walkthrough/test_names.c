/* The test of docs/walkthrough.md. It fails, on purpose. */
#include <emu16/cmocka.h>

static void remember(emu16 *m, const char *name)
{
    emu16_symbol typed;
    emu16_assert_ok(m, emu16_find_symbol(m, "typed", &typed));
    emu16_assert_ok(m, emu16_write(m, typed.address, name, strlen(name) + 1));
    emu16_assert_not_null(emu16_call(m, "remember", EMU16_PTR(typed.address)));
}

static void names_leave_the_heap_intact(void **state)
{
    remember(*state, "Ada");
    emu16_assert_heap_intact(*state);
    remember(*state, "Margaret");
    emu16_assert_heap_intact(*state);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(names_leave_the_heap_intact)};
    return emu16_run_tests(tests, .program = NAMES_PROGRAM);
}

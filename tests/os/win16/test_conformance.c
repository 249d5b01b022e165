/* Runs each check of the guest program kernel16.exe, in both of Windows' modes. */
#include "machines.h"

static void run_check(const char *name, bool is_standard)
{
    emu16 *m = machine(.standard_mode = is_standard, .drive = scratch_folder());
    const emu16_holdings before = emu16_get_holdings(m);
    emu16_assert_ok(m, emu16_load(m, image_path("kernel16.exe"), ARGUMENTS(name)));
    const int failures = run_to_exit(m);
    assert_string_equal(emu16_output(m, 1), "ok\n");
    assert_int_equal(failures, 0);

    /* The checks free little, so the end of the task must. Only __0040H, an import, stays. */
    emu16_assert_selectors(m, before.selectors + 1);
    assert_int_equal(emu16_get_holdings(m).bytes, before.bytes);
}

static void check_holds(void **state)
{
    run_check(*state, false);
    run_check(*state, true);
}

int main(void)
{
    const char *const *names = conformance_checks();
    struct CMUnitTest tests[MOST_CHECKS];
    size_t count = 0;
    for (; names[count] != NULL; count++)
        tests[count] = (struct CMUnitTest){
            .name = names[count], .test_func = check_holds, .initial_state = (void *)names[count]};
    return _cmocka_run_group_tests("conformance", tests, count, NULL, NULL);
}

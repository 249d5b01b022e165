/* Runs each check of the guest program kernel16.exe, in both of Windows' modes. */
#include "machines.h"
#include "support/rows.h"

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
    for (const char *const *name = conformance_checks(); *name != NULL; name++)
        add_row(check_holds, *name, "%s", *name);
    return run_rows();
}

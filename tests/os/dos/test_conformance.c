/* The guest's own checks of DOS, in real mode and in virtual-8086 mode. */
#include "rig.h"
#include "support/rows.h"

static uint64_t run_suite(const char *suite, bool real_mode)
{
    emu16_options options = options_for_suite(suite);
    options.real_mode = real_mode;
    emu16 *m = start_conform(suite, options);
    emu16_assert_status(m, emu16_run(m), EMU16_EXITED);
    if (emu16_exit_code(m) != 0)
        fail_msg("%s", emu16_output(m, 1));
    assert_contains(emu16_output(m, 1), "\r\nend:");
    emu16_assert_heap_intact(m);
    const uint64_t instructions = emu16_get_counts(m).instructions;
    emu16_destroy(m);
    return instructions;
}

static void passes_alike_in_both_modes(void **state)
{
    assert_int_equal(run_suite(*state, false), run_suite(*state, true));
}

int main(void)
{
    const char *const suites[] = {"memory",  "damage",  "upper",  "loading", "children", "files",
                                  "folders", "records", "system", "vectors", "ems",      "xms"};
    add_string_rows(passes_alike_in_both_modes, suites);
    return run_rows();
}

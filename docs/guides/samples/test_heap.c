#include <emu16/cmocka.h>

static void small_blocks_share_one_selector(void **state)
{
    emu16 *m = *state; /* a Windows machine with heap16's malloc */
    const unsigned before = emu16_selector_count(m);
    for (int i = 0; i < 1000; i++)
        emu16_assert_not_null(emu16_call(m, "malloc", EMU16_U16(16)));
    emu16_assert_selectors(m, before + 1); /* a failure prints who owns each selector */
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(small_blocks_share_one_selector)};
    return emu16_run_tests(tests, .heap = "fast", .target = EMU16_TARGET_WIN16);
}

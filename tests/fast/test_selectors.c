/* How many selectors the fast heap takes on Win16, and when it gives them back. */
#include "heaps.h"

static void small_blocks_share_one_selector(void **state)
{
    emu16 *m = *state;
    unsigned before = emu16_selector_count(m);

    for (int i = 0; i < 1000; i++)
        emu16_assert_not_null(emu16_call(m, "malloc", EMU16_U16(16)));

    emu16_assert_selectors(m, before + 1);
    emu16_assert_services(m, "GlobalAlloc", 1);
}

static void raw_global_blocks_take_one_selector_each(void **state)
{
    emu16 *m = *state;
    unsigned before = emu16_selector_count(m);
    uint16_t handles[1000];

    for (int i = 0; i < 1000; i++)
        handles[i] = emu16_call(m, "raw_alloc", EMU16_U16(16)).u16;
    emu16_assert_selectors(m, before + 1000);

    for (int i = 0; i < 1000; i++)
        emu16_assert_returns(emu16_call(m, "raw_free", EMU16_U16(handles[i])));
    emu16_assert_selectors(m, before);
}

static void twenty_thousand_blocks_take_six_and_all_but_a_spare_come_back(void **state)
{
    enum {
        COUNT = 20000,
        STRIDE = 7919 /* a prime, so the blocks are freed once each and out of order */
    };
    static emu16_far blocks[COUNT];
    emu16 *m = *state;
    unsigned before = emu16_selector_count(m);

    for (int i = 0; i < COUNT; i++)
        blocks[i] = emu16_assert_not_null(emu16_call(m, "malloc", EMU16_U16(16)));
    emu16_assert_selectors(m, before + 6);

    for (int i = 0; i < COUNT; i++)
        heap_free(m, PLAIN, blocks[i * STRIDE % COUNT]);
    emu16_assert_selectors(m, before + 1);
    emu16_assert_no_leaks(m);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(small_blocks_share_one_selector),
        cmocka_unit_test(raw_global_blocks_take_one_selector_each),
        cmocka_unit_test(twenty_thousand_blocks_take_six_and_all_but_a_spare_come_back),
    };
    return run_on_heaps(tests, "win16-l");
}

/* The Microsoft heaps on KERNEL's global and local heaps. */
#include "calls.h"

static void the_far_heap_fills_one_selector_before_it_takes_another(void **state)
{
    emu16 *m = *state;
    const unsigned before = emu16_selector_count(m);
    emu16_far blocks[66];
    for (size_t i = 0; i < 65; i++)
        blocks[i] = fmalloc(1000);
    emu16_assert_selectors(m, before + 1);
    blocks[65] = fmalloc(1000);
    emu16_assert_selectors(m, before + 2);

    for (size_t i = 0; i < 66; i++)
        ffree(blocks[i]);
    assert_int_equal(STATUS("fheapmin"), 0);
    emu16_assert_selectors(m, before);
}

static void in_510_growth_is_one_call_to_kernel(void **state)
{
    emu16 *m = *state;
    select_version(HEAP16_MSC_510);
    const emu16_far first = fmalloc(1000);
    emu16_clear_service_log(m);

    assert_int_equal(fmalloc(1000), first + 1002);
    emu16_assert_services(m, "GlobalReAlloc", 1);
}

static void the_near_heap_lives_in_the_local_heap(void **state)
{
    emu16 *m = *state;
    const unsigned before = emu16_selector_count(m);
    CALL("reserve_near");
    for (int i = 0; i < 40; i++)
        set_word(m, in_dgroup(m, nmalloc(1000) + 998), 0xFFFF);

    emu16_assert_selectors(m, before);
    assert_int_not_equal(nmalloc(CALL("memmax").u16), 0);
    assert_int_equal(nmalloc(30000), 0);
    assert_int_equal(STATUS("nheapchk"), HEAP16_MSC_HEAPOK);
    emu16_assert_heap_intact(m);
}

static void a_based_heap_is_one_selector(void **state)
{
    emu16 *m = *state;
    const unsigned before = emu16_selector_count(m);
    const uint16_t first = bheapseg(100);
    const uint16_t second = bheapseg(100);
    assert_int_equal(bmalloc(first, 60000), 22);
    emu16_assert_selectors(m, before + 2);

    assert_int_equal(STATUS("bfreeseg", U16(first)), 0);
    assert_int_equal(bmalloc(first, 10), HEAP16_MSC_NULLOFF);
    assert_int_equal(STATUS("bfreeseg", U16(second)), 0);
    emu16_assert_selectors(m, before);
}

static void halloc_takes_a_selector_for_each_64_kib(void **state)
{
    emu16 *m = *state;
    const unsigned before = emu16_selector_count(m);
    const emu16_far array = CALL("halloc", U32(50000), U16(4)).u32;
    emu16_assert_selectors(m, before + 4);

    CALL("hfree", U32(array));
    emu16_assert_selectors(m, before);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_far_heap_fills_one_selector_before_it_takes_another),
        cmocka_unit_test(in_510_growth_is_one_call_to_kernel),
        cmocka_unit_test(the_near_heap_lives_in_the_local_heap),
        cmocka_unit_test(a_based_heap_is_one_selector),
        cmocka_unit_test(halloc_takes_a_selector_for_each_64_kib),
    };
    return emu16_run_tests(tests, .heap = "msc600-far", .target = EMU16_TARGET_WIN16);
}

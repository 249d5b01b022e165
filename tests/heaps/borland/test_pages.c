/* The suballocator, how the versions differ, and the host's walker. */
#include "calls.h"
#include "support/rows.h"

static void blocks_are_cut_from_the_top_down(void **state)
{
    emu16 *m = *state;
    assert_int_equal(emu16_offset_of(bc_malloc(100)), 4094 - 100);
    assert_int_equal(emu16_offset_of(bc_malloc(1)), 4094 - 104 - 4);
}

static void holes_merge_only_when_a_search_finds_one_too_small(void **state)
{
    emu16 *m = *state;
    const emu16_far upper = bc_malloc(1000);
    const emu16_far lower = bc_malloc(1000);
    bc_malloc(2068);
    bc_free(upper);
    bc_free(lower);
    assert_string_equal(blocks_of(m, "borland"), "u2068+20 f1000+4 f1000+4 ");

    assert_int_equal(bc_malloc(2004), lower);
}

static void as_shipped_a_large_request_gets_a_large_page(void **state)
{
    emu16 *m = *state;
    emu16_clear_service_log(m);
    const emu16_far large = bc_malloc(5000);
    assert_string_equal(kernel_calls(m), "GlobalAlloc(2h,5120) GlobalLock");
    assert_int_equal(emu16_offset_of(large), 118);
    assert_int_equal(bc_malloc(90), large - 96);

    assert_int_equal(emu16_offset_of(bc_malloc(65260)), 18);
    assert_int_equal(emu16_offset_of(bc_malloc(65261)), 0);
}

static void in_ti863_a_large_request_comes_back_at_offset_0(void **state)
{
    emu16 *m = *state;
    select_version(HEAP16_BC_TI863);
    emu16_clear_service_log(m);

    assert_int_equal(emu16_offset_of(bc_malloc(4076)), 18);
    assert_string_equal(kernel_calls(m), "GlobalAlloc(2h,4096) GlobalLock");
    assert_int_equal(emu16_offset_of(bc_malloc(4077)), 0);
    assert_string_equal(kernel_calls(m), "GlobalAlloc(2h,4077) GlobalLock");
}

static void in_ti863_only_ddeshare_bypasses_the_pages(void **state)
{
    emu16 *m = *state;
    select_version(HEAP16_BC_TI863);
    set_win_alloc_flag(m, 0x1000);
    assert_int_not_equal(emu16_offset_of(bc_malloc(10)), 0);
    set_win_alloc_flag(m, GMEM_DDESHARE);
    assert_int_equal(emu16_offset_of(bc_malloc(10)), 0);
}

static void in_30_every_calloc_takes_a_selector(void **state)
{
    emu16 *m = *state;
    const unsigned before = emu16_selector_count(m);
    select_version(HEAP16_BC_30);
    bc_calloc(10, 10);
    bc_calloc(10, 10);
    emu16_assert_selectors(m, before + 2);

    assert_int_equal(bc_calloc(0, 0), 0);
    emu16_assert_selectors(m, before + 2);
}

static void in_31_calloc_clears_a_block_of_a_page(void **state)
{
    emu16 *m = *state;
    const emu16_far dirty = bc_malloc(4076);
    set_word(m, dirty + 4074, 0xFFFF);
    bc_free(dirty);

    assert_int_equal(bc_calloc(4, 1019), dirty);
    assert_int_equal(word_at(m, dirty + 4074), 0);
}

static void farcalloc_refuses_a_product_that_wraps(void **state)
{
    emu16 *m = *state;
    assert_int_equal(CALL("heap16_bc_farcalloc", U32(0x10000), U32(0x10001)).u32, 0);
    assert_int_equal(CALL("heap16_bc_farcalloc", U32(4), U32(0x40000001)).u32, 0);
    assert_int_not_equal(CALL("heap16_bc_farcalloc", U32(3), U32(70000)).u32, 0);
}

static void realloc_moves_a_block_even_to_shrink_it(void **state)
{
    emu16 *m = *state;
    const emu16_far block = bc_malloc(100);
    set_word(m, block + 8, 0x1234);

    const emu16_far moved = bc_realloc(block, 10);
    assert_int_equal(moved, block - 16);
    assert_int_equal(word_at(m, moved + 8), 0x1234);
    assert_int_equal(bc_realloc(moved, 0), 0);
    emu16_assert_no_leaks(m);
}

static void a_block_past_64_kib_stays_a_global_block(void **state)
{
    emu16 *m = *state;
    const unsigned before = emu16_selector_count(m);
    const emu16_far huge = CALL("heap16_bc_farmalloc", U32(200000)).u32;
    set_word(m, huge, 0x1234);
    emu16_assert_selectors(m, before + 4);

    const emu16_far small = CALL("heap16_bc_farrealloc", U32(huge), U32(10)).u32;
    assert_int_equal(emu16_offset_of(small), 0);
    assert_int_equal(word_at(m, small), 0x1234);
    emu16_assert_selectors(m, before + 1);
}

/* Returns the selectors that stay after two pages have been emptied, the newer one first. */
static unsigned empty_two_pages(emu16 *m)
{
    const unsigned before = emu16_selector_count(m);
    const emu16_far older = bc_malloc(3000);
    bc_free(bc_malloc(3000));
    bc_free(older);
    return emu16_selector_count(m) - before;
}

static void as_shipped_a_wrong_count_lets_the_last_page_go(void **state)
{
    assert_int_equal(empty_two_pages(*state), 0);
}

static void in_ti863_the_last_page_is_kept(void **state)
{
    emu16 *m = *state;
    select_version(HEAP16_BC_TI863);
    assert_int_equal(empty_two_pages(m), 1);
    assert_int_equal((int16_t)CALL("heap16_bc_select", U16(HEAP16_BC_30)).u16, -1);
}

static bool refuse_twice(void *context, const char *service, uint32_t bytes)
{
    (void)service, (void)bytes;
    return ++*(unsigned *)context > 2;
}

static emu16_far new_while_short(emu16 *m, uint16_t *handler_calls)
{
    unsigned requests = 0;
    emu16_set_memory_gate(m, refuse_twice, &requests);
    const emu16_result result = emu16_call(m, "client_new", U16(0));
    emu16_set_memory_gate(m, NULL, NULL);
    emu16_assert_ok(m, emu16_read_variable(m, "handler_calls", handler_calls, 2));
    return emu16_assert_returns(result).u32;
}

static void new_retries_for_as_long_as_a_handler_is_installed(void **state)
{
    emu16 *m = *state;
    uint16_t handler_calls;
    assert_int_equal(new_while_short(m, &handler_calls), 0);

    CALL("client_install_handler", U16(1));
    assert_int_equal(new_while_short(m, &handler_calls), 0);
    assert_int_equal(handler_calls, 1);

    CALL("client_install_handler", U16(100));
    const emu16_far block = new_while_short(m, &handler_calls);
    assert_int_equal(handler_calls, 1 + 2);
    assert_int_equal(word_at(m, block - 4), 4 + 4); /* new makes a size of 0 into 1 */
}

static void the_walker_finds_the_heaps_of_an_exe_and_its_dll(void **state)
{
    emu16 *m = *state;
    bc_malloc(100);
    assert_string_equal(blocks_of(m, "borland"), "f3972+20 u100+4 ");

    emu16_assert_ok(m, emu16_load(m, image_path("bclib-win16-s.dll"), NULL));
    CALL("bclib-win16-s!client_malloc", U16(200));
    assert_contains(blocks_of(m, "borland"), "f3972+20 u100+4 ");
    assert_contains(blocks_of(m, "borland"), "f3872+20 u200+4 ");
}

static const struct damage {
    uint16_t offset, value;
    const char *cause;
} damages[] = {
    {2, 0x1234, "a link leads to no page"},     {4, 1, "does not link back"},
    {8, 8192, "a page gives its size as 8192"}, {12, 0, "do not add up"},
    {3990, 0, "a block gives its size as 0"},   {3990, 105, "the list of holes disagree"},
    {3992, 2, "does not point to its page"},    {4094, 1, "last word is not zero"},
};

static void the_walker_names_each_kind_of_damage(void **state)
{
    const struct damage *row = *state;
    emu16 *m = emu16_create_fixture(&(emu16_options){.heap = "bc31-win"}, NULL);
    assert_non_null(m);
    const uint16_t page = emu16_segment_of(bc_malloc(100));
    set_word(m, emu16_make_far(page, row->offset), row->value);
    assert_contains(blocks_of(m, "borland"), row->cause);
    emu16_destroy(m);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(blocks_are_cut_from_the_top_down),
        cmocka_unit_test(holes_merge_only_when_a_search_finds_one_too_small),
        cmocka_unit_test(as_shipped_a_large_request_gets_a_large_page),
        cmocka_unit_test(in_ti863_a_large_request_comes_back_at_offset_0),
        cmocka_unit_test(in_ti863_only_ddeshare_bypasses_the_pages),
        cmocka_unit_test(in_30_every_calloc_takes_a_selector),
        cmocka_unit_test(in_31_calloc_clears_a_block_of_a_page),
        cmocka_unit_test(farcalloc_refuses_a_product_that_wraps),
        cmocka_unit_test(realloc_moves_a_block_even_to_shrink_it),
        cmocka_unit_test(a_block_past_64_kib_stays_a_global_block),
        cmocka_unit_test(as_shipped_a_wrong_count_lets_the_last_page_go),
        cmocka_unit_test(in_ti863_the_last_page_is_kept),
        cmocka_unit_test(new_retries_for_as_long_as_a_handler_is_installed),
        cmocka_unit_test(the_walker_finds_the_heaps_of_an_exe_and_its_dll),
    };
    add_table_rows(the_walker_names_each_kind_of_damage, damages, cause);
    return emu16_run_tests(tests, .heap = "bc31-win") + run_rows();
}

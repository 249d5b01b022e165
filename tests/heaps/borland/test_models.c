/* Selectors and KERNEL calls in each model, for an EXE and a DLL, under each version. */
#include "base/array.h"
#include "calls.h"

#define LDT_BUDGET 200

static const int versions[] = {HEAP16_BC_30, HEAP16_BC_31, HEAP16_BC_TI863};

static void start_afresh(emu16 *m, int version, uint16_t flags)
{
    emu16_assert_ok(m, emu16_reset_fixture(m));
    select_version(version);
    set_win_alloc_flag(m, flags);
    emu16_clear_service_log(m);
}

#define for_each_version(m, flags)                                                                 \
    for (size_t v = 0; v < COUNT_OF(versions) && (start_afresh(m, versions[v], flags), true); v++)

/* ---- Small and medium EXEs ---- */

static void each_call_is_one_call_to_the_local_heap(void **state)
{
    emu16 *m = *state;
    for_each_version(m, 0)
    {
        const emu16_far block = bc_malloc(100);
        assert_string_equal(kernel_calls(m), "LocalAlloc(0h,100)");
        bc_calloc(10, 20);
        assert_string_equal(kernel_calls(m), "LocalAlloc(40h,200)");
        const emu16_far moved = bc_realloc(block, 300);
        assert_int_not_equal(moved, 0);
        assert_int_not_equal(moved, block);
        assert_string_equal(kernel_calls(m), "LocalReAlloc");
        bc_free(moved);
        assert_string_equal(kernel_calls(m), "LocalFree");
    }
}

static void the_local_heap_takes_no_selector_even_with_ddeshare(void **state)
{
    emu16 *m = *state;
    const unsigned before = emu16_selector_count(m);
    for_each_version(m, GMEM_DDESHARE)
    {
        assert_int_equal(malloc_many(300, 16), 300);
        emu16_assert_services(m, "LocalAlloc", 300);
        emu16_assert_services(m, "GlobalAlloc", 0);
        emu16_assert_selectors(m, before);
    }
}

static void the_local_heap_runs_out_at_64_kib(void **state)
{
    emu16 *m = *state;
    const unsigned granted = malloc_many(100, 1000);
    assert_true(granted > 50 && granted < 66);
    assert_int_equal(bc_calloc(256, 257), 0);

    CALL("client_install_handler", U16(3));
    emu16_clear_service_log(m);
    assert_int_equal(bc_new(1000), 0);
    emu16_assert_services(m, "LocalAlloc", 4);
}

static void near_realloc_also_allocates_and_frees(void **state)
{
    emu16 *m = *state;
    assert_int_equal(bc_malloc(0), 0);
    const emu16_far block = bc_realloc(0, 10);
    assert_int_not_equal(block, 0);
    assert_int_equal(bc_realloc(block, 0), 0);
    emu16_assert_no_leaks(m);
}

static void the_far_forms_still_use_pages(void **state)
{
    emu16 *m = *state;
    emu16_clear_service_log(m);
    CALL("heap16_bc_farmalloc", U32(100));
    assert_string_equal(kernel_calls(m), "GlobalAlloc(2h,4096) GlobalLock");
}

/* ---- Compact and large EXEs, and every DLL ---- */

static void small_blocks_share_a_page(void **state)
{
    emu16 *m = *state;
    const unsigned before = emu16_selector_count(m);
    for_each_version(m, 0)
    {
        assert_int_equal(malloc_many(204, 16), 204); /* 4,080 bytes hold 204 blocks of 20 */
        assert_string_equal(kernel_calls(m), "GlobalAlloc(2h,4096) GlobalLock");
        emu16_assert_selectors(m, before + 1);

        assert_int_equal(malloc_many(796, 16), 796);
        emu16_assert_selectors(m, before + 5);
        emu16_assert_heap_intact(m);
    }
}

static void with_ddeshare_each_block_takes_a_selector(void **state)
{
    emu16 *m = *state;
    const unsigned before = emu16_selector_count(m);
    for_each_version(m, GMEM_DDESHARE)
    {
        const emu16_far block = bc_malloc(16);
        assert_int_equal(emu16_offset_of(block), 0);
        assert_string_equal(kernel_calls(m), "GlobalAlloc(2002h,16) GlobalLock");
        bc_free(block);
        assert_string_equal(kernel_calls(m), "GlobalHandle GlobalUnlock GlobalFree");

        assert_int_equal(malloc_many(100, 16), 100);
        emu16_assert_selectors(m, before + 100);
    }
}

static void pages_put_off_running_out_of_selectors(void **state)
{
    emu16 *m = *state;
    const unsigned left = LDT_BUDGET - emu16_selector_count(m);
    for_each_version(m, GMEM_DDESHARE)
    {
        assert_int_equal(malloc_many(60000, 500), left);
        emu16_assert_services(m, "GlobalAlloc", left + 1);
        emu16_assert_selectors(m, LDT_BUDGET);
    }
    for_each_version(m, 0)
    {
        assert_int_equal(malloc_many(60000, 500), left * 8);
        emu16_assert_services(m, "GlobalAlloc", left + 1);
        emu16_assert_selectors(m, LDT_BUDGET);
    }
}

int main(void)
{
    const struct CMUnitTest local[] = {
        cmocka_unit_test(each_call_is_one_call_to_the_local_heap),
        cmocka_unit_test(the_local_heap_takes_no_selector_even_with_ddeshare),
        cmocka_unit_test(the_local_heap_runs_out_at_64_kib),
        cmocka_unit_test(near_realloc_also_allocates_and_frees),
        cmocka_unit_test(the_far_forms_still_use_pages),
    };
    const struct CMUnitTest global[] = {
        cmocka_unit_test(small_blocks_share_a_page),
        cmocka_unit_test(with_ddeshare_each_block_takes_a_selector),
        cmocka_unit_test(pages_put_off_running_out_of_selectors),
    };
    int failures = 0;
    for (const char *model = "smcl"; *model != '\0'; model++) {
        print_message("The EXE of model %c\n", *model);
        if (*model == 's' || *model == 'm')
            failures += emu16_run_tests(local, .heap = "bc31-win", .model = *model);
        else
            failures += emu16_run_tests(global, .heap = "bc31-win", .model = *model,
                                        .selectors = LDT_BUDGET);
        print_message("The DLL of model %c\n", *model);
        failures += emu16_run_tests(global, .selectors = LDT_BUDGET,
                                    .program = image_path(formatted("bclib-win16-%c.dll", *model)));
    }
    return failures;
}

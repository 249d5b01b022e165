/* Programs and a DLL that are linked with Open Watcom's own C library. */
#include "machines.h"
#include "support/rows.h"

static void programs_run_in_every_model(void **state)
{
    const char *model = *state;
    emu16 *m = machine(.program = stock_image_path(formatted("stock-win16-%c.exe", *model)),
                       .arguments = ARGUMENTS("two", "words"), .drive = scratch_folder(),
                       .environment = ARGUMENTS("WHO=me"), .standard_mode = *model == 'm');
    assert_int_equal(run_to_exit(m), 3);
    assert_string_equal(emu16_output(m, 1),
                        "[two words] 0 1 me\r\n1.4142 780000\r\n2/3 = 0.667\r\n1 1\r\n");
}

static void the_dll_works_by_itself(void **state)
{
    (void)state;
    emu16 *m = machine(.program = stock_image_path("stockdll.dll"));
    char text[sizeof "1/8 = 0.125"];
    const emu16_far result = call32(m, "describe_ratio", EMU16_U16(1), EMU16_U16(8));
    emu16_assert_ok(m, emu16_read(m, result, text, sizeof text));
    assert_string_equal(text, "1/8 = 0.125");
    assert_string_equal(segment_of(m, emu16_segment_of(result)).owner_name, "STOCKDLL");
    emu16_assert_ok(m, emu16_unload(m, "STOCKDLL"));
    const unsigned left = emu16_selector_count(m);
    assert_int_equal(left, emu16_selector_count(empty_machine()));
}

static void the_far_heap_grows_one_segment_before_it_starts_another(void **state)
{
    (void)state;
    emu16 *m = machine(.program = stock_image_path("stock-win16-s.exe"));
    emu16_assert_ok(m, emu16_run_to(m, NULL));
    emu16_clear_service_log(m);
    const emu16_far first = call32(m, "_fmalloc", EMU16_U16(100));
    assert_int_equal(emu16_offset_of(first), 0x18);
    assert_string_equal(emu16_service_at(m, 0)->name, "GlobalAlloc");
    assert_int_equal(emu16_service_at(m, 0)->arguments[0], MOVEABLE);
    assert_int_equal(emu16_service_at(m, 0)->arguments[1], 8192);
    for (int number = 2; number <= 700; number++) {
        const emu16_far block = call32(m, "_fmalloc", EMU16_U16(100));
        assert_int_equal(emu16_segment_of(block) == emu16_segment_of(first), number < 642);
    }
    emu16_assert_services(m, "GlobalAlloc", 2);
    emu16_assert_services(m, "GlobalReAlloc", 7);
    assert_int_equal(segment_of(m, emu16_segment_of(first)).size, 65504);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_dll_works_by_itself),
        cmocka_unit_test(the_far_heap_grows_one_segment_before_it_starts_another),
    };
    for (const char *model = "smcl"; *model != '\0'; model++)
        add_row(programs_run_in_every_model, model, "%c", *model);
    return cmocka_run_group_tests(tests, NULL, NULL) + run_rows();
}

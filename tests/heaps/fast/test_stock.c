/* The fast heap linked ahead of Open Watcom's C library. */
#include "heaps.h"
#include "machine/machine.h"
#include "support/rows.h"

#define GMEM_SHARE 0x2000

static void assert_only_heap16_is_linked(emu16 *m)
{
    emu16_symbol symbol;
    assert_true(machine_has_symbol(m, "heap16_near_arena", &symbol));
    assert_false(machine_has_symbol(m, "__nheapbeg", &symbol));
    assert_false(machine_has_symbol(m, "__fheapbeg", &symbol));
}

static const char *const variants[] = {"dos-s",   "dos-m",   "dos-c",   "dos-l",  "dos-h",
                                       "win16-s", "win16-m", "win16-c", "win16-l"};

static void the_library_and_the_program_share_one_heap_in_every_model(void **state)
{
    const char *variant = *state;
    const char *program = stock_image_path(formatted("fast_dropin-%s.exe", variant));
    emu16 *m = start_machine((emu16_options){.program = program, .drive = scratch_folder()});
    assert_only_heap16_is_linked(m);
    emu16_assert_status(m, emu16_run(m), EMU16_EXITED);
    if (emu16_exit_code(m) != 0)
        fail_msg("%s failed at line %d", variant, emu16_exit_code(m));
    emu16_destroy(m);
}

static void new_and_delete_use_it(void **state)
{
    const char *model = *state;
    const char *program = stock_image_path(formatted("fast_dropin_new-dos-%c.exe", *model));
    emu16 *m = start_machine((emu16_options){.program = program});
    assert_only_heap16_is_linked(m);
    uint32_t before = heap_totals_of(m).used_bytes;

    emu16_far array = emu16_assert_not_null(emu16_call(m, "make_array", EMU16_U16(250)));
    assert_int_equal(heap_totals_of(m).used_bytes, before + 1000);
    emu16_assert_returns(emu16_call(m, "drop_array", EMU16_PTR(array)));
    assert_int_equal(heap_totals_of(m).used_bytes, before);
    emu16_destroy(m);
}

static void a_dlls_segments_are_its_own_and_not_its_callers(void **state)
{
    (void)state;
    emu16 *m = start_machine((emu16_options){.program = stock_image_path("fastdll.dll")});
    assert_only_heap16_is_linked(m);
    uint32_t before = heap_totals_of(m).used_blocks;

    emu16_far name = emu16_assert_returns(emu16_call(m, "copy_name")).u32;
    emu16_far in_dgroup = emu16_assert_returns(emu16_call(m, "take_near", EMU16_U16(3000))).u32;
    assert_int_equal(emu16_segment_of(in_dgroup), data_segment_of(m));
    assert_int_equal(heap_totals_of(m).used_blocks, before + 2);
    assert_true(segment_at(m, name).flags & GMEM_SHARE);

    assert_true(emu16_assert_returns(emu16_call(m, "drop", EMU16_U32(name))).u16);
    assert_true(emu16_assert_returns(emu16_call(m, "drop", EMU16_U32(in_dgroup))).u16);
    assert_int_equal(heap_totals_of(m).used_blocks, before);
    emu16_destroy(m);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_dlls_segments_are_its_own_and_not_its_callers),
    };
    add_string_rows(the_library_and_the_program_share_one_heap_in_every_model, variants);
    for (const char *model = "sl"; *model != '\0'; model++)
        add_row(new_and_delete_use_it, model, "%c", *model);
    return cmocka_run_group_tests(tests, NULL, NULL) + run_rows();
}

/* A program that is linked with Open Watcom's own library. */
#include "rig.h"

static const char *program(void)
{
    return scratch_copy("stock.exe", stock_image_path("stock-dos-l.exe"));
}

static void the_far_heap_allocates_and_then_grows(void **state)
{
    (void)state;
    emu16 *m = emu16_create(&(emu16_options){.program = stock_image_path("stock-dos-l.exe")}, NULL);
    emu16_assert_ok(m, emu16_run_to(m, NULL));
    emu16_clear_service_log(m);
    emu16_assert_not_null(emu16_call(m, "malloc", EMU16_U16(100)));
    emu16_assert_not_null(emu16_call(m, "malloc", EMU16_U16(9000)));
    emu16_assert_services(m, NULL, 2);
    const emu16_service_call *first = emu16_service_at(m, 0);
    const emu16_service_call *second = emu16_service_at(m, 1);
    assert_string_equal(first->name, "21h/48h");
    assert_int_equal(first->arguments[0], 0x200);
    assert_string_equal(second->name, "21h/4Ah");
    assert_int_equal(second->arguments[0], first->result);
    assert_int_equal(second->arguments[1], 0x433);
    emu16_destroy(m);
}

static uint64_t run_floating_point(const char *setting, bool real_mode)
{
    const emu16_options options = {.program = program(),
                                   .arguments = (const char *const[]){"float", NULL},
                                   .environment = (const char *const[]){setting, NULL},
                                   .real_mode = real_mode};
    emu16 *m = emu16_create(&options, NULL);
    emu16_assert_status(m, emu16_run(m), EMU16_EXITED);
    assert_string_equal(emu16_output(m, 1), "1.414214 0.909297\r\n");
    const uint64_t instructions = emu16_get_counts(m).instructions;
    emu16_destroy(m);
    return instructions;
}

static void floating_point_works_with_and_without_the_x87(void **state)
{
    (void)state;
    const uint64_t with_x87 = run_floating_point(NULL, false);
    const uint64_t emulated = run_floating_point("NO87=1", false);
    assert_true(emulated > with_x87 + 1000);
    assert_int_equal(run_floating_point(NULL, true), with_x87);
    assert_int_equal(run_floating_point("NO87=1", true), emulated);
}

static void streams_and_files_pass_through(void **state)
{
    (void)state;
    const command_result result = run_emu16_with_input("one\ntwo\r\n", "run", program(), "copy");
    assert_int_equal(result.status, 0);
    assert_string_equal(result.out, "one\r\ntwo\r\n");
    assert_string_equal(file_contents(scratch_path("copy.txt"), NULL), result.out);
}

static void arguments_arrive_as_given(void **state)
{
    (void)state;
    const command_result result = run_emu16("run", program(), "a b", "c\\d", "e\"f", "g h\\", "i");
    assert_string_equal(result.out, "[a b][c\\d][e\"f][g h\\][i]");
    assert_int_equal(result.status, 6);
}

static void a_program_spawns_itself(void **state)
{
    (void)state;
    const command_result result = run_emu16("run", program(), "spawn");
    assert_string_equal(result.out, "[one][two]");
    assert_int_equal(result.status, 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_far_heap_allocates_and_then_grows),
        cmocka_unit_test(floating_point_works_with_and_without_the_x87),
        cmocka_unit_test(streams_and_files_pass_through),
        cmocka_unit_test(arguments_arrive_as_given),
        cmocka_unit_test(a_program_spawns_itself),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

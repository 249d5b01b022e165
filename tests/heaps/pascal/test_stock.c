/* The Turbo Pascal heap in a program with Open Watcom's start-up code and C library. */
#include "support/rows.h"

static void a_ported_program_runs_in_every_model(void **state)
{
    const char *model = *state;
    const command_result result =
        run_emu16("run", stock_image_path(formatted("pascal-stock-dos-%c.exe", *model)));
    assert_string_equal(result.out, "20000 free\r\nsum 50005000, 100000 free, empty\r\n");
    assert_string_equal(result.err, "Runtime error 203.\r\n");
    assert_int_equal(result.status, 203);
}

static void the_heap_can_take_all_memory(void **state)
{
    const char *model = *state;
    const char *image = stock_image_path(formatted("pascal-whole-dos-%c.exe", *model));
    assert_int_equal(run_emu16("run", image).status, 0);
}

static void the_macros_work_in_cpp(void **state)
{
    (void)state;
    assert_int_equal(run_emu16("run", stock_image_path("pascal-cpp-dos-s.exe")).status, 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_macros_work_in_cpp),
    };
    for (const char *model = "smclh"; *model != '\0'; model++) {
        add_row(a_ported_program_runs_in_every_model, model, "%c", *model);
        add_row(the_heap_can_take_all_memory, model, "%c", *model);
    }
    return cmocka_run_group_tests(tests, NULL, NULL) + run_rows();
}

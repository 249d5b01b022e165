/* The handle heap in a program with Open Watcom's start-up code and huge-pointer arithmetic. */
#include "support/support.h"

static void a_huge_array_survives_a_move_in_every_model(void **state)
{
    (void)state;
    const char *const variants[] = {"dos-s", "dos-m",   "dos-c",  "dos-l",
                                    "dos-h", "win16-s", "win16-l"};
    for (size_t i = 0; i < sizeof variants / sizeof *variants; i++) {
        const command_result result =
            run_emu16("run", stock_image_path(formatted("handles-stock-%s.exe", variants[i])));
        assert_string_equal(result.out, "799980000 at the base");
        assert_int_equal(result.status, 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_huge_array_survives_a_move_in_every_model),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

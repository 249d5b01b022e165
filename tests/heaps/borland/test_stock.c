/* Programs with Open Watcom's own start-up code and C library. */
#include "support/support.h"

static void both_heaps_work_side_by_side(void **state)
{
    (void)state;
    assert_int_equal(run_emu16("run", stock_image_path("borland-stock-win16-s.exe")).status, 0);
    assert_int_equal(run_emu16("run", stock_image_path("borland-stock-win16-l.exe")).status, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(both_heaps_work_side_by_side),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

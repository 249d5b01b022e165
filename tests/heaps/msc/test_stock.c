/* Programs with Open Watcom's own start-up code and C library. */
#include "support/support.h"

static void both_heaps_grow_side_by_side(void **state)
{
    (void)state;
    for (const char *model = "smclh"; *model != '\0'; model++) {
        const char *image = stock_image_path(formatted("msc-stock-dos-%c.exe", *model));
        for (int version = 0; version < 3; version++) {
            const command_result result = run_emu16("run", image, formatted("%d", version));
            assert_contains(result.out, "8 blocks intact, heapchk -2, near block granted");
            assert_int_equal(result.status, 0);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(both_heaps_grow_side_by_side),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

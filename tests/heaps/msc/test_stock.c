/* Programs with Open Watcom's own start-up code and C library. */
#include "support/rows.h"

static void both_heaps_grow_side_by_side(void **state)
{
    const char *model = *state;
    const char *image = stock_image_path(formatted("msc-stock-dos-%c.exe", *model));
    for (int version = 0; version < 3; version++) {
        const command_result result = run_emu16("run", image, formatted("%d", version));
        assert_contains(result.out, "8 blocks intact, heapchk -2, near block granted");
        assert_int_equal(result.status, 0);
    }
}

int main(void)
{
    for (const char *model = "smclh"; *model != '\0'; model++)
        add_row(both_heaps_grow_side_by_side, model, "%c", *model);
    return run_rows();
}

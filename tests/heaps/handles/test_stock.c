/* The handle heap in a program with Open Watcom's start-up code and huge-pointer arithmetic. */
#include "support/rows.h"

static const char *const variants[] = {"dos-s", "dos-m",   "dos-c",  "dos-l",
                                       "dos-h", "win16-s", "win16-l"};

static void a_huge_array_survives_a_move_in_every_model(void **state)
{
    const char *variant = *state;
    const command_result result =
        run_emu16("run", stock_image_path(formatted("handles-stock-%s.exe", variant)));
    assert_string_equal(result.out, "799980000 at the base");
    assert_int_equal(result.status, 0);
}

/* The checker fails a program that leaves a handle of XMS or EMS behind. */
static void exit_gives_the_stores_back(void **state)
{
    const char *variant = *state;
    const command_result result =
        run_emu16("run", "--check", "--xms", "300", "--ems", "300",
                  stock_image_path(formatted("handles-swap-stock-%s.exe", variant)), "1", "7");
    assert_string_equal(result.out, "intact\n");
    assert_int_equal(result.status, 0);
    assert_string_equal(run_tool("find", ".", "-type", "f", "-size", "+100k").out, "");
}

int main(void)
{
    static const char *const swappers[] = {"dos-s", "dos-l"};
    add_string_rows(exit_gives_the_stores_back, swappers);
    add_string_rows(a_huge_array_survives_a_move_in_every_model, variants);
    return run_rows();
}

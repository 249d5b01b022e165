/* A run that is long enough for the debugger to drop some of its checkpoints. */
#include "emu16/cmocka.h"
#include "support/support.h"

/* The debugger keeps 512 checkpoints, at first a million instructions apart. */
#define LONG_RUN UINT64_C(600000000)

static void every_moment_of_a_long_run_can_be_reached_again(void **state)
{
    (void)state;
    /* again: add ax, 1; adc dx, 0; jmp again */
    static const uint8_t code[] = {0x83, 0xC0, 0x01, 0x83, 0xD2, 0x00, 0xEB, 0xF8};
    emu16 *m = emu16_create(
        &(emu16_options){.program = scratch_file("count.com", code, sizeof code)}, NULL);
    const emu16_registers start = emu16_get_registers(m);
    emu16_debugger *d = emu16_create_debugger(m, NULL);
    static const uint64_t moments[] = {LONG_RUN, 3000003, LONG_RUN - 3, 300000003, 0};
    for (size_t i = 0; i < COUNT_OF(moments); i++) {
        emu16_debug_go_to(d, moments[i]);
        const emu16_registers r = emu16_get_registers(m);
        assert_int_equal(emu16_get_counts(m).instructions, moments[i]);
        assert_int_equal(emu16_make_far(r.dx, r.ax) - emu16_make_far(start.dx, start.ax),
                         moments[i] / 3);
    }
    emu16_destroy_debugger(d);
    emu16_destroy(m);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_moment_of_a_long_run_can_be_reached_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Unmasked x87 exceptions, which WIN87EM passes to the program. */
#include "machines.h"

#define WORD(value) (uint8_t)(value), (uint8_t)((value) >> 8)

/* Returns WIN87EM's status in DX, and in AX what the handler was given, or 0. */
static uint32_t overflow_with(bool has_handler)
{
    emu16 *m = machine(.program = image_path("keeper.dll"));
    emu16_symbol math;
    emu16_assert_ok(m, emu16_find_symbol(m, "WIN87EM!1", &math));
    const uint16_t data = call16(m, "KERNEL!15", EMU16_U16(ZEROED), EMU16_U32(0x100));
    const uint16_t code = call16(m, "KERNEL!171", EMU16_U16(data));
#define FPMATH(function) 0xBB, function, 0, 0x9A, WORD(math.address), WORD(math.address >> 16)
    /* clang-format off */
    const uint8_t handler[] = {0xA2, 0xF0, 0, 0x31, 0xC9, 0xCB};   /* mov [0F0h], al; xor cx, cx */
    const uint8_t function[] = {
        0x1E, 0xB8, WORD(data), 0x8E, 0xD8,                        /* push ds; ds = data */
        0xB8, 0x80, 0, 0xBA, WORD(has_handler ? code : 0), FPMATH(3),
        0xB8, 0x77, 0x03, FPMATH(4),                               /* unmask overflow */
        0xB9, 15, 0, 0xD9, 0xE8, 0xD8, 0xC0,                       /* cx = 15; load 2 */
        0xD8, 0xC8, 0x49, 0x7F, 0xFB, 0x9B,                        /* square it that often; fwait */
        FPMATH(8), 0x92, 0xA1, 0xF0, 0, 0x1F, 0xCB};
    /* clang-format on */
    emu16_assert_ok(m, emu16_write(m, emu16_make_far(data, 0), function, sizeof function));
    emu16_assert_ok(m, emu16_write(m, emu16_make_far(data, 0x80), handler, sizeof handler));
    emu16_function entry;
    emu16_assert_ok(m, emu16_find_function(m, "bump", &entry));
    entry.address = emu16_make_far(code, 0);
    return emu16_assert_returns(emu16_invoke(m, &entry)).u32;
}

static void the_handler_gets_the_code_and_the_status_keeps_the_flag(void **state)
{
    (void)state;
    assert_int_equal(overflow_with(true) & 0x00FFFFFF, 0x00080084);
}

static void with_no_handler_the_program_goes_on(void **state)
{
    (void)state;
    assert_int_equal(overflow_with(false) & 0x0088FFFF, 0x00880000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_handler_gets_the_code_and_the_status_keeps_the_flag),
        cmocka_unit_test(with_no_handler_the_program_goes_on),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

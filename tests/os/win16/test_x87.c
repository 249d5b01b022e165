/* Unmasked x87 exceptions, which WIN87EM passes to the program. */
#include "machines.h"
#include "ne_writer.h"
#include "support/peek.h"

/* `math` is the address of __FPMATH. */
#define FPMATH(function) 0xBB, function, 0, 0x9A, WORD(math), WORD(math >> 16)
#define EXIT_WITH(code) 0xB8, code, 0x4C, 0xCD, 0x21

/* Unmasks overflow, loads 2, squares it 15 times, and waits. */
#define OVERFLOW                                                                                   \
    0xB8, 0x77, 0x03, FPMATH(4), 0xB9, 15, 0, 0xD9, 0xE8, 0xD8, 0xC0, 0xD8, 0xC8, 0x49, 0x7F,      \
        0xFB, 0x9B

/* Returns WIN87EM's status in DX, and in AX what the handler was given, or 0. */
static uint32_t overflow_with(bool has_handler)
{
    emu16 *m = machine(.program = image_path("keeper.dll"));
    const emu16_far math = symbol_address(m, "WIN87EM!1");
    const uint16_t data = global_alloc(m, ZEROED, 0x100);
    const uint16_t code = call16(m, "AllocDStoCSAlias", EMU16_U16(data));
    /* clang-format off */
    const uint8_t handler[] = {0xA2, 0xF0, 0, 0x31, 0xC9, 0xCB};   /* mov [0F0h], al; xor cx, cx */
    const uint8_t function[] = {
        0x1E, 0xB8, WORD(data), 0x8E, 0xD8,                        /* push ds; ds = data */
        0xB8, 0x80, 0, 0xBA, WORD(has_handler ? code : 0), FPMATH(3),
        OVERFLOW, FPMATH(8), 0x92, 0xA1, 0xF0, 0, 0x1F, 0xCB};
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

static int run_program(emu16 *m, piece code)
{
    const ne_plan plan = {.name = "SAMPLE",
                          .flags = 2,
                          .segments = {{.size = 64, .data = code}, {.flags = 1, .size = 32}}};
    emu16_assert_ok(m, emu16_load(m, ne_write(&plan), NULL));
    return run_to_exit(m);
}

static void a_handler_goes_with_its_program(void **state)
{
    (void)state;
    emu16 *m = empty_machine();
    const emu16_far math = symbol_address(m, "WIN87EM!1");
    /* mov dx, cs; mov ax, 2 */
    assert_int_equal(run_program(m, BYTES(0x8C, 0xCA, 0xB8, 2, 0, FPMATH(3), EXIT_WITH(0))), 0);
    /* The next program has the same selectors. It jumps over what lies at offset 2. */
    assert_int_equal(run_program(m, BYTES(0xEB, 5, EXIT_WITH(9), OVERFLOW, EXIT_WITH(0))), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_handler_gets_the_code_and_the_status_keeps_the_flag),
        cmocka_unit_test(with_no_handler_the_program_goes_on),
        cmocka_unit_test(a_handler_goes_with_its_program),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

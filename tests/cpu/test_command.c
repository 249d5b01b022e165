/* The command links Unicorn in its own way, so its slow paths are tried there too. */
#include "support/support.h"

static void accesses_of_every_width_work_across_a_page_boundary(void **state)
{
    (void)state;
    static const uint8_t program[] = {
        0xB8, 0x00, 0x50, 0x8E, 0xD8,       /* mov ax, 5000h; mov ds, ax */
        0xBB, 0xFF, 0x0F,                   /* mov bx, 0FFFh */
        0xC7, 0x07, 0x15, 0x00,             /* mov word [bx], 21 */
        0xDF, 0x07, 0xD9, 0x1F,             /* fild word [bx]; fstp dword [bx] */
        0xD9, 0x07, 0xDD, 0x17,             /* fld dword [bx]; fst qword [bx] */
        0xDC, 0x07, 0xDB, 0x3F,             /* fadd qword [bx]; fstp tbyte [bx] */
        0xDB, 0x2F, 0xDF, 0x1F,             /* fld tbyte [bx]; fistp word [bx] */
        0x8B, 0x07, 0xB4, 0x4C, 0xCD, 0x21, /* mov ax, [bx]; exit */
    };
    assert_int_equal(run_emu16("run", scratch_file("wide.com", program, sizeof program)).status,
                     42);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(accesses_of_every_width_work_across_a_page_boundary),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

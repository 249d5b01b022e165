/* The ways into DOS and the BIOS that are not a plain INT 21h. */
#include "support/support.h"

#define EXIT_WITH_AL 0xB4, 0x4C, 0xCD, 0x21

static void expect_status(int status, const uint8_t *code, size_t size)
{
    const char *program = scratch_file("test.com", code, size);
    assert_int_equal(run_emu16("run", "--max-instructions", "1e5", program).status, status);
    assert_int_equal(run_emu16("run", "--max-instructions", "1e5", "--real-mode", program).status,
                     status);
}

#define EXPECT(status, ...)                                                                        \
    expect_status(status, (const uint8_t[]){__VA_ARGS__}, sizeof(const uint8_t[]){__VA_ARGS__})

static void each_hlt_waits_for_one_tick(void **state)
{
    (void)state;
    EXPECT(100, 0xB9, 100, 0,      /* mov cx, 100 */
           0xFB, 0xF4, 0xE2, 0xFC, /* again: sti; hlt; loop again */
           0xB4, 0x00, 0xCD, 0x1A, /* get the ticks */
           0x88, 0xD0, EXIT_WITH_AL);
    EXPECT(123, 0xFA, 0xF4, 0xC3); /* cli; hlt */
}

static void hlt_is_ended_by_the_programs_timer_handler(void **state)
{
    (void)state;
    EXPECT(1, 0xB8, 0x1C, 0x25, 0xBA, 0x0F, 0x01, 0xCD, 0x21, /* set vector 1Ch */
           0xB0, 0x00, 0xF4, EXIT_WITH_AL,                    /* mov al, 0; hlt */
           0x40, 0xCF);                                       /* handler: inc ax; iret */
}

static void vectors_that_lead_to_an_iret_return(void **state)
{
    (void)state;
    EXPECT(0x80, 0xB0, 0x7F, 0x04, 0x01, 0xCE, EXIT_WITH_AL); /* mov al, 7Fh; add al, 1; into */
    EXPECT(7, 0xB0, 7, 0xCD, 0x05, 0xCD, 0x0B, 0xCD, 0x2B, 0xCD, 0x4A, 0xCD, 0x70, EXIT_WITH_AL);
}

static void call_5_enters_dos(void **state)
{
    (void)state;
    EXPECT(2, 0xB1, 0x19, 0xE8, 0x00, 0xFF, /* mov cl, 19h; call 5: the current drive */
           0x89, 0xE3, 0x8D, 0x5F, 0x02,    /* mov bx, sp; add 2, which gives 0 */
           0x00, 0xD8, EXIT_WITH_AL);       /* add al, bl */
    EXPECT(0, 0xB0, 9, 0xB1, 0x30, 0xE8, 0xFE, 0xFE, EXIT_WITH_AL); /* too high a function */
}

static void an_interrupt_frame_wraps_with_the_stack(void **state)
{
    (void)state;
    EXPECT(5, 0xB8, 0x60, 0x25, 0xBA, 0x16, 0x01, 0xCD, 0x21, /* set vector 60h */
           0xB8, 0x00, 0x50, 0x8E, 0xD0, 0xBC, 0x04, 0x00,    /* the stack is 5000:0004 */
           0xCD, 0x60, EXIT_WITH_AL,                          /* int 60h */
           0xB0, 0x05, 0xCF);                                 /* handler: mov al, 5; iret */
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_hlt_waits_for_one_tick),
        cmocka_unit_test(hlt_is_ended_by_the_programs_timer_handler),
        cmocka_unit_test(vectors_that_lead_to_an_iret_return),
        cmocka_unit_test(call_5_enters_dos),
        cmocka_unit_test(an_interrupt_frame_wraps_with_the_stack),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

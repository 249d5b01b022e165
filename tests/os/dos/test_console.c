/* Standard input and output, at a terminal and redirected. */
#include "rig.h"

#define ZERO_FLAG 0x40U
#define END_OF_INPUT 0x1AU

static recorder record;

static emu16 *start(const char *input, bool redirected)
{
    record = (recorder){.input = input};
    return start_conform(NULL, (emu16_options){.console = recording_console(&record, redirected)});
}

static uint8_t al_after(emu16 *m, uint16_t ax)
{
    return (uint8_t)guest_dos(m, ax, 0, 0, NULL).ax;
}

static dos_result interrupt(emu16 *m, uint8_t vector, uint16_t ax, uint16_t dx)
{
    dos_result r = {.ax = ax, .dx = dx};
    emu16_assert_ok(m, try_interrupt(m, vector, &r, NULL));
    return r;
}

static void a_terminal_gives_one_line_at_a_time(void **state)
{
    (void)state;
    emu16 *m = start("one\ntwo\r\nlast", false);
    assert_int_equal(guest_dos(m, 0x4400, 0, 0, NULL).dx & 0x83, 0x83);
    assert_string_equal(guest_read(m, 0, 100), "one\r\n");
    assert_string_equal(guest_read(m, 0, 2), "tw");
    assert_string_equal(guest_read(m, 0, 100), "o\r\n");
    assert_string_equal(guest_read(m, 0, 100), "last");
    assert_string_equal(guest_read(m, 0, 100), "");
    emu16_destroy(m);
}

static void redirected_input_is_a_file(void **state)
{
    (void)state;
    emu16 *m = start("one\n\x1Atwo\r\n", true);
    assert_int_equal(guest_dos(m, 0x4400, 0, 0, NULL).dx & 0x80, 0);
    assert_string_equal(guest_read(m, 0, 6), "one\n\x1At");
    assert_int_equal(guest_dos(m, 0x4202, 0, 0, NULL).ax, 10);
    assert_int_equal(al_after(m, 0x0B00), 0);
    guest_seek(m, 0, 1);
    assert_int_equal(al_after(m, 0x0B00), 0xFF);
    assert_string_equal(guest_read(m, 0, 2), "ne");
    emu16_destroy(m);
}

static void redirected_output_can_be_measured_but_not_rewritten(void **state)
{
    (void)state;
    emu16 *m = start(NULL, true);
    guest_write(m, 1, "abc");
    guest_seek(m, 1, 0);
    assert_int_equal(guest_dos(m, 0x4202, 1, 0, NULL).ax, 3);
    guest_write(m, 1, "d");
    guest_seek(m, 1, 0);
    dos_result rewrite = {.ax = 0x4000, .bx = 1, .cx = 1};
    emu16_assert_status(m, try_interrupt(m, 0x21, &rewrite, "x"), EMU16_UNSUPPORTED);
    assert_string_equal(record.output[1], "abcd");
    emu16_destroy(m);
}

static void characters_and_lines_are_read(void **state)
{
    (void)state;
    for (int redirected = 0; redirected <= 1; redirected++) {
        emu16 *m = start("abfar too long\r\nnext\n", redirected);
        assert_int_equal(al_after(m, 0x0800), 'a');
        assert_int_equal(al_after(m, 0x0C01), 'b');
        guest_dos(m, 0x0A00, 0, 0, "\4");
        assert_memory_equal(guest_buffer(m), "\4\3far\r", 6);
        guest_dos(m, 0x0A00, 0, 0, "\x20");
        assert_memory_equal(guest_buffer(m), "\x20\4next\r", 7);
        assert_int_equal(al_after(m, 0x0700), END_OF_INPUT);
        assert_string_equal(record.output[1], redirected ? "bfar\rnext\r" : "");
        emu16_destroy(m);
    }
}

static void the_bios_reads_keys_from_standard_input(void **state)
{
    (void)state;
    emu16 *m = start("Q\r\n", true);
    assert_int_equal(interrupt(m, 0x16, 0x0100, 0).flags & ZERO_FLAG, 0);
    assert_int_equal(interrupt(m, 0x16, 0x0000, 0).ax, 0x1051);
    assert_int_equal(interrupt(m, 0x16, 0x1000, 0).ax, 0x1C0D);
    assert_int_equal(interrupt(m, 0x16, 0x0100, 0).flags & ZERO_FLAG, ZERO_FLAG);
    emu16_destroy(m);
}

static void only_a_polling_loop_waits_for_a_terminal(void **state)
{
    (void)state;
    emu16 *m = start("k", false);
    assert_int_equal(al_after(m, 0x0B00), 0);
    assert_string_equal(record.input, "k");
    emu16_destroy(m);

    /* Calls 06h until it gives a key, and exits with that. */
    static const char poll[] = "\xB4\x06\xB2\xFF\xCD\x21\x74\xF8\xB4\x4C\xCD\x21";
    const emu16_options options = {.program = scratch_file("poll.com", poll, sizeof poll),
                                   .console = recording_console(&record, false)};
    m = emu16_create(&options, NULL);
    emu16_assert_status(m, emu16_run(m), EMU16_EXITED);
    assert_int_equal(emu16_exit_code(m), 'k');
    emu16_destroy(m);
}

static void the_screen_is_standard_error_once_output_is_redirected(void **state)
{
    (void)state;
    for (int redirected = 0; redirected <= 1; redirected++) {
        emu16 *m = start(NULL, redirected);
        guest_dos(m, 0x0900, 0, 0, "out$not");
        interrupt(m, 0x21, 0x0200, '!');
        guest_write(m, 2, "error ");
        guest_write(m, guest_open(m, "con", 1), "con");
        interrupt(m, 0x10, 0x0E00 + '1', 0);
        interrupt(m, 0x29, '2', 0);
        assert_string_equal(record.output[1], redirected ? "out!" : "out!con12");
        assert_string_equal(record.output[2], redirected ? "error con12" : "error ");
        emu16_destroy(m);
    }
}

static void draw_at(emu16 *m, uint16_t row, uint16_t column, const char *text)
{
    for (; *text != '\0'; text++, column++) {
        const emu16_far cell = emu16_make_far(0xB800, (uint16_t)((row * 80 + column) * 2));
        emu16_assert_ok(m, emu16_write(m, cell, text, 1));
    }
    interrupt(m, 0x10, 0x0200, (uint16_t)(row << 8 | column));
}

static void text_drawn_on_the_screen_arrives_as_lines(void **state)
{
    (void)state;
    emu16 *m = start(NULL, false);
    interrupt(m, 0x10, 0x0003, 0);
    draw_at(m, 0, 0, "one ");
    draw_at(m, 0, 4, "line");
    draw_at(m, 2, 3, "\x1B[m ");
    guest_write(m, 1, "|");
    assert_string_equal(record.output[1], "one line\r\n\r\n   ?[m |");

    record.output[1][0] = '\0';
    draw_at(m, 0, 0, "On");
    emu16_assert_ok(m, try_interrupt(m, 0x10, &(dos_result){.ax = 0x0900 + '-', .cx = 3}, NULL));
    assert_int_equal(interrupt(m, 0x10, 0x0800, 0).ax, '-');
    emu16_assert_status(m, try_interrupt(m, 0x20, &(dos_result){0}, NULL), EMU16_EXITED);
    assert_string_equal(record.output[1], "\r\nO ---");
    emu16_destroy(m);
}

static void scrolled_text_is_not_repeated(void **state)
{
    (void)state;
    emu16 *m = start(NULL, false);
    draw_at(m, 24, 0, "");
    guest_write(m, 1, ">");
    record.output[1][0] = '\0';
    for (int i = 0; i < 2; i++) {
        draw_at(m, 24, 0, "same");
        interrupt(m, 0x10, 0x0601, 0x184F);
        draw_at(m, 24, 0, "");
    }
    interrupt(m, 0x10, 0x0E00 + '!', 0);
    assert_string_equal(record.output[1], "same\r\nsame\r\n!");
    char above[2];
    emu16_assert_ok(m, emu16_read(m, emu16_make_far(0xB800, 22 * 160), above, sizeof above));
    assert_int_equal(above[0], 's');
    assert_int_equal(interrupt(m, 0x10, 0x0300, 0).dx, 0x1801);
    emu16_destroy(m);
}

static void the_probe_for_a_3270_adapter_finds_none(void **state)
{
    (void)state;
    emu16 *m = start_conform(NULL, (emu16_options){0});
    dos_result r = {.ax = 0x3000};
    emu16_assert_ok(m, try_interrupt(m, 0x10, &r, NULL));
    assert_int_equal(r.cx | r.dx, 0);
    emu16_destroy(m);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_probe_for_a_3270_adapter_finds_none),
        cmocka_unit_test(a_terminal_gives_one_line_at_a_time),
        cmocka_unit_test(redirected_input_is_a_file),
        cmocka_unit_test(redirected_output_can_be_measured_but_not_rewritten),
        cmocka_unit_test(characters_and_lines_are_read),
        cmocka_unit_test(the_bios_reads_keys_from_standard_input),
        cmocka_unit_test(only_a_polling_loop_waits_for_a_terminal),
        cmocka_unit_test(the_screen_is_standard_error_once_output_is_redirected),
        cmocka_unit_test(text_drawn_on_the_screen_arrives_as_lines),
        cmocka_unit_test(scrolled_text_is_not_repeated),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

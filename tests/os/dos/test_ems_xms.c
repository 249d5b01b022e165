/* EMS and XMS as the tools see them. The conformance program checks the services themselves. */
#include "rig.h"
#include "support/peek.h"
#include "support/rows.h"

#define FRAME 0xE000U
#define BOTH "--ems", "256", "--xms", "1024"

static const char *swapper(void)
{
    return image_path("swapper-dos-s.exe");
}

static emu16 *start(emu16_options options)
{
    options.program = swapper();
    options.ems_kib = 256;
    options.xms_kib = 1024;
    emu16_error error;
    emu16 *m = emu16_create(&options, &error);
    if (m == NULL)
        fail_msg("%s", error.message);
    emu16_assert_status(m, emu16_run_to(m, NULL), EMU16_OK);
    return m;
}

static void call(emu16 *m, const char *function)
{
    emu16_assert_ok(m, emu16_call(m, function).status);
}

static void map(emu16 *m, uint16_t page, uint16_t physical)
{
    assert_int_equal(
        emu16_call(m, "ems_map", EMU16_U16(1), EMU16_U16(page), EMU16_U16(physical)).u16, 0);
}

/* Page 1 is mapped before page 0, and the word 1234h lies in both. */
static emu16 *start_with_pages(bool real_mode)
{
    emu16 *m = start((emu16_options){.real_mode = real_mode});
    call(m, "take_some");
    map(m, 1, 0);
    map(m, 0, 1);
    emu16_assert_status(m, emu16_write(m, emu16_make_far(FRAME, 0x3FFF), "\x34\x12", 2), EMU16_OK);
    return m;
}

typedef struct misuse {
    const char *name;
    emu16_finding_kind kind;
    const char *message;
} misuse;

static const misuse misuses[] = {
    {"use_after_unmap", EMU16_FOUND_USE_AFTER_UNMAP,
     "E000:0006 is in the EMS page frame, where page 1 of handle 1 has been mapped out"},
    {"use_after_free", EMU16_FOUND_USE_AFTER_FREE,
     "32768-byte EMS block with handle 1, which has been freed"},
    {"free_twice", EMU16_FOUND_DOUBLE_FREE, "XMS/0Ah is given the 2048-byte XMS block"},
    {"map_a_wrong_handle", EMU16_FOUND_WRONG_HANDLE,
     "INT 67h/44h is given 0063h, which is no EMS handle"},
    {"move_past_a_handle", EMU16_FOUND_OVERRUN, "16 bytes from offset 1016 of the 1024-byte XMS"},
    {"move_past_a_buffer", EMU16_FOUND_OVERRUN, "runs 2 bytes past the 16-byte DOS block"},
    {"carry_an_unset_value", EMU16_FOUND_UNINITIALISED, "from an EMS or XMS block"}};

static void is_found(void **state)
{
    const misuse *row = *state;
    emu16 *m = start((emu16_options){.check = true});
    (void)emu16_call(m, row->name);
    emu16_finding finding;
    assert_true(emu16_get_finding(m, 0, &finding));
    assert_contains(finding.message, row->message);
    assert_int_equal(finding.kind, row->kind);
    assert_int_equal(emu16_check_totals_of(m).errors, 1);
    emu16_destroy(m);
}

static void a_set_value_stays_set_through_pages_and_moves(void **state)
{
    (void)state;
    emu16 *m = start((emu16_options){.check = true});
    call(m, "carry_a_set_value");
    uint16_t seen = 0;
    emu16_assert_status(m, emu16_read_variable(m, "seen", &seen, sizeof seen), EMU16_OK);
    assert_int_equal(seen, 1);
    assert_int_equal(emu16_check_totals_of(m).findings, 0);
    emu16_destroy(m);
}

static void every_handle_left_at_exit_is_a_leak(void **state)
{
    (void)state;
    const command_result result = run_emu16("run", "--check", BOTH, swapper());
    assert_int_equal(result.status, 123);
    assert_contains(result.err, "leak: the 32768-byte EMS block with handle 1 is never freed");
    assert_contains(result.err, "leak: the 716800-byte XMS block with handle 1 is never freed");
    assert_contains(result.err, "leak: the HMA is never freed");
    assert_contains(result.err, "take_some");
}

static void each_request_can_be_made_to_fail(void **state)
{
    (void)state;
    for (int n = 1; n <= 4; n++)
        assert_int_equal(
            run_emu16("run", "--fail-alloc", formatted("%d", n), BOTH, swapper()).status, n <= 3);
}

static void a_snapshot_holds_pages_and_mappings(void **state)
{
    (void)state;
    for (int real_mode = 0; real_mode <= 1; real_mode++) {
        emu16 *m = start_with_pages(real_mode);
        emu16_snapshot *snapshot = emu16_take_snapshot(m);
        map(m, 0, 0);
        assert_int_equal(word_at(m, emu16_make_far(FRAME, 0)), 0x12);
        call(m, "use_after_unmap");
        emu16_assert_status(m, emu16_restore(m, snapshot), EMU16_OK);
        assert_int_equal(word_at(m, emu16_make_far(FRAME, 0x3FFF)), 0x1234);
        assert_int_equal(emu16_segment_count(m), 3);
        emu16_free_snapshot(snapshot);
        emu16_destroy(m);
    }
}

static void a_dump_shows_handles_and_the_frame(void **state)
{
    (void)state;
    emu16 *m = start_with_pages(false);
    const char *path = scratch_path("pages.dump");
    emu16_assert_status(m, emu16_write_dump(m, path, NULL), EMU16_OK);
    emu16_destroy(m);
    const command_result result =
        run_emu16_with_input("segments\nwhatis E000:0010\n", "debug", path);
    assert_contains(result.out, "0001     ems      SWAPPER");
    assert_contains(result.out, "0000     xms      SWAPPER");
    assert_contains(result.out, "at offset 16400 of EMS handle 0001 (32768 bytes");
    m = emu16_open_dump(path, NULL);
    assert_int_equal(word_at(m, emu16_make_far(FRAME, 0x3FFF)), 0x1234);
    emu16_destroy(m);
}

static void the_leak_assertion_sees_handles(void **state)
{
    (void)state;
    emu16 *m = start((emu16_options){0});
    assert_null(emu16_expect_mark(m));
    call(m, "carry_a_set_value");
    assert_null(emu16_expect_no_leaks(m));
    call(m, "use_after_unmap");
    assert_contains(emu16_expect_no_leaks(m), "32768 bytes in 1 block");
    emu16_destroy(m);
}

static void reports_have_the_blocks_and_their_sites(void **state)
{
    (void)state;
    const char *path = scratch_path("pages.json");
    assert_int_equal(run_emu16("run", "--json", path, BOTH, swapper()).status, 0);
    const char *report = file_contents(path, NULL);
    assert_contains(report, "\"kind\":\"ems\",\"owner\":\"SWAPPER-\",\"heap\":null,\"selectors\":0,"
                            "\"site\":0,\"size\":32768");
    assert_contains(report, "\"live_bytes\":815088,\"live_blocks\":3");
}

static void a_program_that_needs_one_is_told_the_option(void **state)
{
    (void)state;
    assert_contains(run_emu16("run", swapper()).err, "--xms KIB");
    const command_result result = run_emu16("run", "--xms", "64", swapper());
    assert_int_equal(result.status, 125);
    assert_contains(result.err, "INT 67h/43h needs expanded memory, which --ems KIB provides");
    assert_contains(run_emu16("run", "--ems", "32769", swapper()).err, "up to 32768 KiB of EMS");
}

static void a_locked_bit_test_across_two_pages_is_only_a_fault(void **state)
{
    (void)state;
    /* clang-format off */
    static const char code[] =
        "\xB4\x43\xBB\x04\x00\xCD\x67"         /* allocate four pages */
        "\xB8\x00\x44\xBB\x02\x00\xCD\x67"     /* map page 2 at E000h */
        "\xB8\x01\x44\xBB\x03\x00\xCD\x67"     /* page 3 at E400h */
        "\xB8\x02\x44\xBB\x02\x00\xCD\x67"     /* page 2 again at E800h */
        "\xB8\x03\x44\xBB\x00\x00\xCD\x67"     /* and page 0 after that */
        "\x68\x00\xE8\x07"                     /* push 0E800h; pop es */
        "\x26\xC7\x06\xFF\x3F\x90\xCB"         /* write a NOP and a RETF across the last two */
        "\x9A\xFF\x3F\x00\xE8"                 /* call them */
        "\x26\xC6\x06\xFF\x3F\xF0"             /* write LOCK there */
        "\x26\xC7\x06\x00\x40\x0F\xA3"         /* BT */
        "\x26\xC6\x06\x02\x40\xC0"             /* AX, AX */
        "\x9A\xFF\x3F\x00\xE8\xC3";            /* call it */
    /* clang-format on */
    const char *program = scratch_file("edge.com", code, sizeof code);
    assert_contains(run_emu16("run", BOTH, program).err, "invalid opcode at E800:3FFF");
    assert_contains(run_emu16("run", BOTH, "--real-mode", program).err,
                    "invalid opcode at E800:3FFF");
}

int main(void)
{
    add_table_rows(is_found, misuses, name);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_set_value_stays_set_through_pages_and_moves),
        cmocka_unit_test(every_handle_left_at_exit_is_a_leak),
        cmocka_unit_test(each_request_can_be_made_to_fail),
        cmocka_unit_test(a_snapshot_holds_pages_and_mappings),
        cmocka_unit_test(a_dump_shows_handles_and_the_frame),
        cmocka_unit_test(a_locked_bit_test_across_two_pages_is_only_a_fault),
        cmocka_unit_test(the_leak_assertion_sees_handles),
        cmocka_unit_test(reports_have_the_blocks_and_their_sites),
        cmocka_unit_test(a_program_that_needs_one_is_told_the_option)};
    return run_rows() | (cmocka_run_group_tests(tests, NULL, NULL) != 0);
}

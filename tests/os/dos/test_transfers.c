/* Buffers at the end of a segment, file dates and capitals. */
#include <sys/stat.h>

#include "rig.h"

#define SEGMENT 0x6000U

static emu16 *m;
static const char *drive;

static int set_up(void **state)
{
    (void)state;
    drive = new_drive();
    host_write(drive, "data", "0123456789");
    m = start_conform(NULL, (emu16_options){.drive = drive});
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    emu16_destroy(m);
    return 0;
}

static const char *text_at(uint16_t segment, uint16_t offset, size_t size)
{
    char text[16] = "";
    emu16_assert_ok(m, emu16_read(m, emu16_make_far(segment, offset), text, size));
    return formatted("%s", text);
}

static void a_handle_transfer_goes_on_linearly(void **state)
{
    (void)state;
    dos_result r = {
        .ax = 0x3F00, .bx = guest_open(m, "data", 2), .cx = 6, .dx = 0xFFFE, .ds = SEGMENT};
    assert_int_equal(guest_call(m, r, NULL).ax, 6);
    assert_string_equal(text_at(SEGMENT + 0xFFF, 0xE, 6), "012345");
    assert_string_equal(text_at(SEGMENT, 0, 4), "");
    r.ax = 0x4000;
    assert_int_equal(guest_call(m, r, NULL).ax, 6);
    assert_string_equal(file_contents(host_path(drive, "data"), NULL), "012345012345");
}

static dos_result call_on_fcb(uint8_t function, uint16_t count)
{
    return guest_call(
        m, (dos_result){.ax = (uint16_t)(function << 8), .cx = count, .dx = 0x100, .ds = SEGMENT},
        NULL);
}

static void an_fcb_transfer_is_trimmed(void **state)
{
    (void)state;
    emu16_assert_ok(m, emu16_write(m, emu16_make_far(SEGMENT, 0x100), "\0DATA       ", 12));
    call_on_fcb(0x0F, 0);
    emu16_assert_ok(m, emu16_write(m, emu16_make_far(SEGMENT, 0x10E), "\2", 2));
    guest_call(m, (dos_result){.ax = 0x1A00, .dx = 0xFFFB, .ds = SEGMENT}, NULL);
    for (uint8_t function = 0x27; function <= 0x28; function++) {
        const dos_result r = call_on_fcb(function, 100);
        assert_int_equal(r.ax & 0xFF, 2);
        assert_int_equal(r.cx, 2);
    }
    assert_string_equal(text_at(SEGMENT, 0xFFFB, 5), "0123");
    assert_string_equal(text_at(SEGMENT, 0, 4), "");

    /* With room for no record, a write must not be taken for a truncation. */
    guest_call(m, (dos_result){.ax = 0x1A00, .dx = 0xFFFF, .ds = SEGMENT}, NULL);
    assert_int_equal(call_on_fcb(0x28, 1).ax & 0xFF, 2);
    assert_string_equal(file_contents(host_path(drive, "data"), NULL), "0123012389");
}

static time_t date_after_stamping(uint16_t date)
{
    const uint16_t handle = guest_open(m, "data", 2);
    guest_call(m, (dos_result){.ax = 0x5701, .bx = handle, .dx = date}, NULL);
    guest_close(m, handle);
    struct stat status;
    assert_int_equal(stat(host_path(drive, "data"), &status), 0);
    return status.st_mtime;
}

static void a_touched_file_is_newer_than_the_others(void **state)
{
    (void)state;
    const uint16_t first_day = 15 << 9 | 1 << 5 | 1;
    struct stat other;
    assert_int_equal(stat(host_path(drive, "conform.exe"), &other), 0);
    assert_int_equal(date_after_stamping(first_day), 788918400);
    guest_call(m, (dos_result){.ax = 0x2A00}, NULL);
    assert_true(date_after_stamping(first_day) >= other.st_mtime);
    assert_int_equal(date_after_stamping(first_day + 1), 788918400 + 86400);
}

static void accented_letters_have_capitals(void **state)
{
    (void)state;
    guest_dos(m, 0x6522, 0, 0, "a\x84\x82\xA4\xE1");
    assert_string_equal(guest_buffer(m), "A\x8E"
                                         "E\xA5\xE1");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_handle_transfer_goes_on_linearly),
        TEST(an_fcb_transfer_is_trimmed),
        TEST(a_touched_file_is_newer_than_the_others),
        TEST(accented_letters_have_capitals),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

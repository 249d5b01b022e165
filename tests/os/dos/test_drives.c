/* Several drives, the folder that the guest starts in, versions of DOS, and long names. */
#include <sys/stat.h>
#include <unistd.h>

#include "base/bytes.h"
#include "machine/machine.h"
#include "rig.h"

#define RESULT_AT 128
#define LONG_NAME "My Notes+.v2.txt"
#define DRIVES(...)                                                                                \
    .drives = (const char *const[])                                                                \
    {                                                                                              \
        __VA_ARGS__, NULL                                                                          \
    }

static emu16 *m;
static const char *c, *d;

static int set_up(void **state)
{
    (void)state;
    c = new_drive();
    d = new_drive();
    assert_int_equal(mkdir(host_path(c, "sub"), ACCESSPERMS), 0);
    assert_int_equal(mkdir(host_path(d, "deep"), ACCESSPERMS), 0);
    host_write(c, "sub/a", "on c");
    host_write(d, "deep/a", "on d");
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    emu16_destroy(m);
    m = NULL;
    return 0;
}

static void start(emu16_options options)
{
    emu16_destroy(m);
    options.drive = c;
    m = start_conform(NULL, options);
}

static uint16_t buffer_offset(void)
{
    return guest_dos(m, 0x1900, 0, 0, "").dx;
}

static const char *current_folder(uint16_t ax, uint16_t drive)
{
    assert_int_equal(
        error_of(guest_call(m, (dos_result){.ax = ax, .dx = drive, .si = buffer_offset()}, NULL)),
        0);
    return guest_buffer(m);
}

static uint8_t current_drive(void)
{
    return (uint8_t)guest_dos(m, 0x1900, 0, 0, NULL).ax;
}

static void each_drive_has_a_current_folder(void **state)
{
    (void)state;
    start((emu16_options){DRIVES(formatted("h=%s", d), d)});
    assert_int_equal(guest_error(m, 0x3B00, "H:deep"), 0);
    assert_int_equal(guest_error(m, 0x3B00, "sub"), 0);
    assert_string_equal(guest_contents(m, "a"), "on c");
    assert_string_equal(guest_contents(m, "h:a"), "on d");
    assert_string_equal(guest_contents(m, "d:deep\\a"), "on d");
    assert_int_equal(guest_error(m, 0x3D00, "e:a"), 3);
    assert_string_equal(current_folder(0x4700, 8), "DEEP");
    assert_string_equal(current_folder(0x4700, 4), "");

    emu16_snapshot *before = emu16_take_snapshot(m);
    assert_int_equal((uint8_t)guest_call(m, (dos_result){.ax = 0x0E00, .dx = 7}, NULL).ax, 8);
    guest_call(m, (dos_result){.ax = 0x0E00, .dx = 4}, NULL);
    assert_int_equal(current_drive(), 7);
    assert_string_equal(guest_list(m, "*.*"), ". .. A ");
    assert_int_equal(guest_dos(m, 0x4400, guest_open(m, "a", 0), 0, NULL).dx & 0x3F, 7);
    assert_int_equal(guest_rename(m, "a", "c:b"), 0x11);
    emu16_assert_ok(m, emu16_restore(m, before));
    emu16_free_snapshot(before);
    assert_int_equal(current_drive(), 2);
}

static void an_fcb_names_its_drive(void **state)
{
    (void)state;
    start((emu16_options){DRIVES(d)});
    assert_int_equal((uint8_t)guest_dos(m, 0x1600, 0, 0, "\4NEW     TXT").ax, 0);
    assert_int_equal(access(host_path(d, "new.txt"), F_OK), 0);
    assert_int_equal((uint8_t)guest_dos(m, 0x1300, 0, 0, "\3????????TXT").ax, 0xFF);
    assert_int_equal((uint8_t)guest_dos(m, 0x1300, 0, 0, "\4????????TXT").ax, 0);
    assert_int_equal(access(host_path(d, "new.txt"), F_OK), -1);
}

static void a_second_drive_is_sealed(void **state)
{
    (void)state;
    host_write(d, "../secret", "outside");
    host_link(d, "up", "..");
    host_link(d, "across", host_path(c, "sub/a"));
    host_link(d, "within", host_path(d, "deep/a"));
    start((emu16_options){DRIVES(d), .dos_version = 700});
    assert_int_equal(guest_error(m, 0x3D00, "d:..\\secret"), 3);
    assert_int_equal(guest_error(m, 0x3D00, "d:up\\secret"), 3);
    assert_int_equal(guest_error(m, 0x3D00, "d:across"), 2);
    assert_int_equal(guest_error(m, 0x7141, "d:deep\\...\\..\\secret"), 3);
    assert_int_equal(guest_error(m, 0x7139, "d:\\.. \\made"), 3);
    assert_string_equal(guest_contents(m, "d:within"), "on d");
}

static void a_trial_shows_one_folder_alike_on_two_drives(void **state)
{
    (void)state;
    start((emu16_options){DRIVES(host_path(c, "sub"))});
    const char *before = describe_tree(c);
    machine_set_effects(m, MACHINE_EFFECTS_TRIAL);
    guest_write(m, guest_create(m, "d:new"), "made");
    assert_string_equal(guest_contents(m, "c:sub\\new"), "made");
    assert_int_equal(guest_error(m, 0x4100, "c:sub\\a"), 0);
    assert_string_equal(guest_list(m, "d:*.*"), "NEW ");
    assert_string_equal(describe_tree(c), before);
}

static void the_guest_starts_on_the_nearest_drive(void **state)
{
    (void)state;
    start((emu16_options){DRIVES(d), .start_folder = host_path(d, "deep")});
    assert_int_equal(current_drive(), 3);
    assert_string_equal(current_folder(0x4700, 0), "DEEP");
    start((emu16_options){DRIVES(formatted("A=%s/sub", c)), .start_folder = host_path(c, "sub")});
    assert_int_equal(current_drive(), 0);
    start((emu16_options){DRIVES(formatted("A=%s", c)), .start_folder = host_path(c, "sub")});
    assert_int_equal(current_drive(), 2);
    start((emu16_options){.start_folder = d});
    assert_string_equal(current_folder(0x4700, 0), "");
}

static void assert_refused(emu16_options options, const char *cause)
{
    emu16_error error;
    assert_null(emu16_create(&options, &error));
    assert_contains(error.message, cause);
}

static void wrong_options_are_explained(void **state)
{
    (void)state;
    assert_refused((emu16_options){.drive = c, DRIVES("c=.")}, "drive C is given twice");
    assert_refused((emu16_options){DRIVES("e=")}, "drive E is given no folder");
    assert_refused((emu16_options){DRIVES("e=/no/such")}, "cannot use /no/such as drive E");
    assert_refused((emu16_options){.dos_version = 110}, "2.00 to 8.00, not 1.10");
    const char *deep = c;
    for (int i = 0; i < 8; i++)
        assert_int_equal(mkdir(deep = host_path(deep, "abcdefgh"), ACCESSPERMS), 0);
    assert_refused((emu16_options){.drive = c, .start_folder = deep}, "too deep in drive C");
    assert_contains(run_emu16("run", "--dos-version", "3.300", "x").err, "such as 3.30");
}

static void a_program_is_found_as_dos_would_find_it(void **state)
{
    (void)state;
    static const char exits[] = "\xB8\x07\x4C\xCD\x21"; /* mov ax, 4C07h; int 21h */
    host_write(d, "deep/Tool.COM", exits);
    host_write(d, "deep/tool.bat", "exit 9");
    scratch_text("here.bat", "@exit 8");
    const char *drive = formatted("T=%s", d);
    assert_int_equal(
        run_emu16("run", "--drive", drive, "--env", "PATH=X:\\;t:\\deep", "TOOL").status, 7);
    assert_int_equal(run_emu16("run", "--drive", drive, "t:\\DEEP\\tool.bat").status, 9);
    assert_int_equal(run_emu16("run", host_path(d, "deep/tool")).status, 7);
    assert_int_equal(run_emu16("run", "HERE").status, 8);
    assert_contains(run_emu16("run", "tool").err, "cannot open tool");
}

static void the_version_decides_which_calls_exist(void **state)
{
    (void)state;
    start((emu16_options){.dos_version = 330});
    assert_int_equal(guest_dos(m, 0x3000, 0, 0, NULL).ax, 0x1E03);
    assert_int_equal(guest_dos(m, 0x3306, 0, 0, NULL).ax, 0x33FF);
    assert_int_equal(guest_dos(m, 0x6601, 0, 0, NULL).bx, 437);
    assert_int_equal(guest_dos(m, 0x6C01, 0, 0, NULL).ax, 0x6C00);
    start((emu16_options){.dos_version = 211});
    assert_int_equal(guest_dos(m, 0x6201, 0, 0, NULL).ax, 0x6200);
    start((emu16_options){.dos_version = 622});
    assert_int_equal(guest_dos(m, 0x3306, 0, 0, NULL).bx, 0x1606);
    assert_int_equal(guest_dos(m, 0x7139, 0, 0, "new").ax, 0x7100);
    assert_contains(run_emu16("run", "--dos-version", "3.3", "command", "/c", "ver").out, "3.30");
}

static const char *long_list(const char *pattern)
{
    const uint16_t record = buffer_offset() + RESULT_AT;
    const char *names = "";
    dos_result r =
        guest_call(m, (dos_result){.ax = 0x714E, .cx = 0x10, .di = record, .si = 1}, pattern);
    const uint16_t handle = r.ax;
    if (error_of(r) != 0)
        return "";
    for (; error_of(r) == 0;
         r = guest_call(m, (dos_result){.ax = 0x714F, .bx = handle, .di = record}, NULL))
        names = formatted("%s%s|", names, guest_buffer(m) + RESULT_AT + 0x2C);
    assert_int_equal(r.ax, 0x12);
    assert_int_equal(error_of(guest_dos(m, 0x71A1, handle, 0, NULL)), 0);
    assert_int_equal(error_of(guest_dos(m, 0x71A1, handle, 0, NULL)), 6);
    return names;
}

static const char *full_name(uint16_t form, const char *name)
{
    const uint16_t text = guest_dos(m, 0x1900, 0, 0, name).dx;
    assert_int_equal(error_of(guest_call(
                         m, (dos_result){.ax = 0x7160, .cx = form, .si = text, .di = text}, NULL)),
                     0);
    return formatted("%s", guest_buffer(m));
}

static void use_long_names(void)
{
    assert_int_equal(guest_error(m, 0x7139, "Long Folder"), 0);
    assert_int_equal(guest_error(m, 0x713B, "LONG FOLDER"), 0);
    assert_string_equal(current_folder(0x7147, 0), "Long Folder");
    const uint16_t text = guest_dos(m, 0x1900, 0, 0, LONG_NAME).dx;
    const dos_result made =
        guest_call(m, (dos_result){.ax = 0x716C, .bx = 2, .dx = 0x10, .si = text}, NULL);
    assert_int_equal(error_of(made), 0);
    guest_write(m, made.ax, "notes");
    assert_int_equal(error_of(guest_dos(m, 0x71A6, made.ax, 0, "")), 0);
    assert_int_equal(load32((const uint8_t *)guest_buffer(m) + 0x24), 5);
    guest_close(m, made.ax);
    assert_int_equal(guest_error(m, 0x7139, "Mixed"), 0);

    assert_string_equal(long_list("*"), ".|..|Mixed|" LONG_NAME "|");
    assert_string_equal(long_list("*notes*.TXT"), LONG_NAME "|");
    assert_string_equal(long_list("*.tx"), "");
    const char *alias = full_name(1, LONG_NAME);
    assert_string_equal(guest_contents(m, alias), "notes");
    assert_string_equal(full_name(2, alias), "C:\\Long Folder\\" LONG_NAME);
    assert_int_equal(guest_dos(m, 0x7143, 2, 0, LONG_NAME).ax, 5);
    assert_int_equal(guest_error(m, 0x713A, "mixed"), 0);
}

static void long_names_keep_their_spelling(void **state)
{
    (void)state;
    start((emu16_options){.dos_version = 710});
    use_long_names();
    assert_string_equal(file_contents(host_path(c, "Long Folder/" LONG_NAME), NULL), "notes");
    assert_int_equal(error_of(guest_call(m, (dos_result){.ax = 0x7141, .si = 1}, "*.v2.*")), 0);
    assert_string_equal(long_list("*.txt"), "");
    assert_int_equal(guest_error(m, 0x71FF, ""), 0x7100);

    /* 1 January 1995 at noon, to a Windows file time and back. */
    const uint16_t place = buffer_offset();
    guest_call(m, (dos_result){.ax = 0x71A7, .bx = 1, .cx = 0x6000, .dx = 0x1E21, .di = place},
               NULL);
    assert_int_equal(load32((const uint8_t *)guest_buffer(m) + 4),
                     UINT64_C(124334352000000000) >> 32);
    const dos_result back = guest_call(m, (dos_result){.ax = 0x71A7, .si = place}, NULL);
    assert_int_equal((uint32_t)back.dx << 16 | back.cx, 0x1E216000);
}

static void long_name_calls_describe_and_stamp(void **state)
{
    (void)state;
    start((emu16_options){.dos_version = 700});
    const uint16_t text = buffer_offset();
    const uint16_t result = text + RESULT_AT;
    const dos_result volume =
        guest_call(m, (dos_result){.ax = 0x71A0, .cx = 32, .di = result}, "C:\\");
    assert_int_equal(volume.bx & 0x4003,
                     0x4002); /* it has long names, and keeps but ignores case */
    assert_int_equal(volume.cx, 255);
    assert_string_equal(guest_buffer(m) + RESULT_AT, "FAT");
    assert_int_equal(guest_error(m, 0x710D, NULL), 0);

    /* The alias of a name is the one that opens its file. */
    host_write(c, LONG_NAME, "notes");
    guest_dos(m, 0x1900, 0, 0, LONG_NAME);
    guest_call(m, (dos_result){.ax = 0x71A8, .dx = 0x0100, .si = text, .di = result}, NULL);
    assert_string_equal(guest_contents(m, formatted("%.12s", guest_buffer(m) + RESULT_AT)),
                        "notes");

    /* 1 January 1995 at noon. */
    guest_call(m, (dos_result){.ax = 0x7143, .bx = 3, .cx = 0x6000, .di = 0x1E21}, LONG_NAME);
    struct stat status;
    assert_int_equal(stat(host_path(c, LONG_NAME), &status), 0);
    assert_int_equal(status.st_mtime, 788961600);
}

static void long_names_work_on_trial(void **state)
{
    (void)state;
    start((emu16_options){.dos_version = 700});
    const char *before = describe_tree(c);
    machine_set_effects(m, MACHINE_EFFECTS_TRIAL);
    use_long_names();
    assert_string_equal(describe_tree(c), before);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(each_drive_has_a_current_folder),
        TEST(an_fcb_names_its_drive),
        TEST(a_second_drive_is_sealed),
        TEST(a_trial_shows_one_folder_alike_on_two_drives),
        TEST(the_guest_starts_on_the_nearest_drive),
        TEST(wrong_options_are_explained),
        TEST(a_program_is_found_as_dos_would_find_it),
        TEST(the_version_decides_which_calls_exist),
        TEST(long_names_keep_their_spelling),
        TEST(long_name_calls_describe_and_stamp),
        TEST(long_names_work_on_trial),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* No name that the guest gives harms another host file, and cut names find what was written. */
#include <sys/stat.h>
#include <unistd.h>

#include "machine/machine.h"
#include "rig.h"

#define LONG "report2024.txt"
#define CUT "report20.txt"
#define FCB_AT 64

static emu16 *m;
static const char *drive;

static void next_run(void)
{
    emu16_destroy(m);
    m = start_conform(NULL, (emu16_options){.drive = drive});
}

static int set_up(void **state)
{
    (void)state;
    drive = new_drive();
    next_run();
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    emu16_destroy(m);
    m = NULL;
    return 0;
}

static void save(const char *name, const char *text)
{
    const uint16_t handle = guest_create(m, name);
    guest_write(m, handle, text);
    guest_close(m, handle);
}

static void append(const char *name, const char *text)
{
    const uint16_t handle = guest_open(m, name, 1);
    dos_result to_end = {.ax = 0x4202, .bx = handle};
    emu16_assert_ok(m, try_interrupt(m, 0x21, &to_end, NULL));
    guest_write(m, handle, text);
    guest_close(m, handle);
}

static const char *on_host(const char *name)
{
    const char *path = host_path(drive, name);
    return access(path, F_OK) == 0 ? file_contents(path, NULL) : "(none)";
}

/* Parses the name into an FCB, and returns AL of `function` on that. */
static uint8_t through_fcb(uint8_t function, const char *name)
{
    dos_result r = guest_dos(m, 0x1900, 0, 0, name);
    const uint16_t fcb = r.dx + FCB_AT;
    r = (dos_result){.ax = 0x2900, .si = r.dx, .di = fcb};
    emu16_assert_ok(m, try_interrupt(m, 0x21, &r, NULL));
    r = (dos_result){.ax = (uint16_t)(function << 8), .dx = fcb};
    emu16_assert_ok(m, try_interrupt(m, 0x21, &r, NULL));
    return (uint8_t)r.ax;
}

static void try_every_change(const char *name)
{
    assert_string_equal(guest_contents(m, name), "mine");
    assert_int_equal(guest_error(m, 0x4100, name), 2);
    assert_int_equal(guest_rename(m, name, "moved"), 2);
    assert_int_equal(through_fcb(0x13, name), 0xFF);
    assert_int_equal(error_of(guest_dos(m, 0x4301, 0, 1, name)), 5);

    append(name, " and more");
    assert_string_equal(guest_contents(m, name), "mine and more");
    assert_int_equal(guest_error(m, 0x4100, name), 0);

    /* This is how most C libraries open with "w". */
    const uint16_t handle = guest_open(m, name, 2);
    guest_write(m, handle, "");
    guest_write(m, handle, "new");
    guest_close(m, handle);
    assert_string_equal(guest_contents(m, name), "new");
    assert_int_equal(guest_rename(m, name, "moved"), 0);
    assert_int_equal(guest_rename(m, "moved", name), 0);
    assert_int_equal(through_fcb(0x13, name), 0);

    assert_int_equal(through_fcb(0x16, name), 0);
    assert_string_equal(guest_contents(m, name), "");
    assert_int_equal(guest_error(m, 0x4100, name), 0);
    assert_int_equal(guest_error(m, 0x3900, name), 0);
    assert_int_equal(guest_error(m, 0x3A00, name), 0);
    assert_int_equal(guest_error(m, 0x5B00, name), 0);
    save(name, "last");
    assert_string_equal(guest_contents(m, name), "last");
}

static void a_long_name_spares_the_file_with_its_cut_name(void **state)
{
    (void)state;
    host_write(drive, CUT, "mine");
    assert_int_equal(through_fcb(0x13, "report2024*.txt"), 0xFF);
    save(LONG, "scrap");
    assert_int_equal(through_fcb(0x13, "report2024.*"), 0);
    try_every_change(LONG);
    assert_string_equal(on_host(CUT), "mine");
    assert_string_equal(on_host(LONG), "last");
}

static void a_cut_name_spares_the_long_file(void **state)
{
    (void)state;
    host_write(drive, LONG, "mine");
    assert_int_equal(through_fcb(0x13, "report20.*"), 0xFF);
    try_every_change(CUT);
    assert_string_equal(on_host(LONG), "mine");
    assert_string_equal(on_host(CUT), "last");
}

static void a_trial_sees_the_same_and_changes_nothing(void **state)
{
    (void)state;
    host_write(drive, CUT, "mine");
    const char *before = describe_tree(drive);
    machine_set_effects(m, MACHINE_EFFECTS_TRIAL);
    try_every_change(LONG);
    assert_string_equal(guest_contents(m, CUT), "mine");
    save("abcdefghij.klmn", "cut");
    assert_string_equal(guest_list(m, "abc*.*"), "ABCDEFGH.KLM ");
    assert_string_equal(describe_tree(drive), before);
}

static void long_names_with_one_cut_name_stay_apart(void **state)
{
    (void)state;
    save("longsource1.obj", "one");
    assert_int_equal(guest_error(m, 0x3D00, "longsource2.obj"), 2);
    save("LONGSOURCE2.OBJ", "two");
    assert_string_equal(guest_contents(m, "longsour.obj"), "two");
    next_run();
    assert_string_equal(guest_contents(m, "longsource1.obj"), "one");
    assert_string_equal(on_host("longsource2.obj"), "two");
    assert_int_equal(guest_error(m, 0x3D00, "longsour.obj"), 2);
    assert_int_equal(through_fcb(0x13, "long*.obj"), 0);
    assert_string_equal(guest_list(m, "*.obj"), "");
}

static void a_cut_name_finds_what_the_long_one_wrote(void **state)
{
    (void)state;
    assert_int_equal(guest_error(m, 0x3900, "directory1"), 0);
    save("directory1\\" LONG, "a");
    append("director\\" CUT, "b");
    assert_string_equal(guest_list(m, "director\\*.txt"), "REPORT20.TXT ");
    assert_string_equal(on_host("directory1/" LONG), "ab");
    save(LONG, "scrap");
    assert_int_equal(guest_error(m, 0x4100, CUT), 2);
    assert_string_equal(on_host(LONG), "scrap");
    assert_string_equal(guest_list(m, "*.txt"), "REPORT20.TXT ");
    assert_int_equal(guest_error(m, 0x4100, CUT), 0);
    assert_string_equal(on_host(LONG), "(none)");

    next_run();
    guest_close(m, guest_open(m, "directory1\\" CUT, 2));
    assert_string_equal(on_host("directory1/" CUT), "(none)");
    assert_string_equal(guest_contents(m, "director\\" CUT), "ab");
    assert_string_equal(guest_list(m, "director\\report2024.*"), "REPORT20.TXT ");
    assert_string_equal(guest_list(m, "director\\report2024*.txt"), "REPORT20.TXT ");
}

static void a_search_gives_no_name_that_deletes_what_it_does_not_fit(void **state)
{
    (void)state;
    host_write(drive, "page.html", "old");
    host_write(drive, "a.b.html", "dots");
    save("index.html", "new");
    assert_string_equal(guest_list(m, "*.htm"), "INDEX.HTM PAGE.HTM ");
    assert_int_equal(guest_error(m, 0x4100, "PAGE.HTM"), 2);
    assert_int_equal(guest_error(m, 0x4100, "INDEX.HTM"), 2);
    assert_int_equal(through_fcb(0x13, "*.htm"), 0xFF);
    assert_string_equal(on_host("page.html"), "old");
    assert_string_equal(on_host("index.html"), "new");
    assert_string_equal(on_host("a.b.html"), "dots");
    assert_int_equal(through_fcb(0x13, "*.h*"), 0);
    assert_string_equal(guest_list(m, "*.h*"), "");

    host_write(drive, CUT, "mine");
    assert_string_equal(guest_list(m, LONG), "REPORT20.TXT ");
    assert_int_equal(guest_error(m, 0x4100, CUT), 2);
    assert_string_equal(guest_list(m, CUT), "REPORT20.TXT ");
    assert_int_equal(guest_error(m, 0x4100, CUT), 0);
}

static void padding_does_not_make_a_name_long(void **state)
{
    (void)state;
    save("plain.", "a");
    save("pad     .c  ", "b");
    assert_string_equal(on_host("plain"), "a");
    assert_string_equal(on_host("pad.c"), "b");
}

static void files_in_a_borrowed_folder_are_safe(void **state)
{
    (void)state;
    assert_int_equal(mkdir(host_path(drive, "reports2"), ACCESSPERMS), 0);
    host_write(drive, "reports2/a", "mine");
    assert_int_equal(guest_error(m, 0x3C00, "reports2024\\a"), 5);
    assert_int_equal(guest_error(m, 0x3B00, "reports2024"), 0);
    assert_int_equal(guest_error(m, 0x4100, "a"), 5);
    assert_string_equal(guest_contents(m, "a"), "mine");
}

static void a_full_name_means_what_the_name_meant(void **state)
{
    (void)state;
    host_write(drive, CUT, "mine");
    dos_result r = guest_dos(m, 0x1900, 0, 0, LONG);
    r = (dos_result){.ax = 0x6000, .si = r.dx, .di = r.dx};
    emu16_assert_ok(m, try_interrupt(m, 0x21, &r, NULL));
    save(formatted("%s", guest_buffer(m)), "new");
    assert_string_equal(on_host(CUT), "mine");
    assert_string_equal(on_host(LONG), "new");
}

static void names_that_differ_in_case_stay_apart(void **state)
{
    (void)state;
    host_write(drive, "data.txt", "lower");
    host_write(drive, "DATA.TXT", "upper");
    assert_int_equal(guest_error(m, 0x4100, "Data.txt"), 5);
    assert_int_equal(guest_error(m, 0x3C00, "Data.txt"), 5);
    assert_string_equal(guest_contents(m, "Data.txt"), "lower");
    assert_int_equal(strlen(guest_list(m, "data.*")), 2 * strlen("DA~12345.TXT "));

    assert_int_equal(guest_error(m, 0x4100, "DATA.TXT"), 0);
    assert_string_equal(guest_list(m, "data.*"), "DATA.TXT ");
    assert_int_equal(guest_error(m, 0x4100, "DATA.TXT"), 2);
    save("DATA.TXT", "again");
    assert_string_equal(guest_contents(m, "DATA.TXT"), "again");
    assert_string_equal(on_host("DATA.TXT"), "again");
    assert_string_equal(on_host("data.txt"), "lower");

    assert_int_equal(through_fcb(0x13, "*.txt"), 0);
    assert_string_equal(guest_list(m, "*.txt"), "");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_long_name_spares_the_file_with_its_cut_name),
        TEST(a_cut_name_spares_the_long_file),
        TEST(a_trial_sees_the_same_and_changes_nothing),
        TEST(long_names_with_one_cut_name_stay_apart),
        TEST(a_cut_name_finds_what_the_long_one_wrote),
        TEST(a_search_gives_no_name_that_deletes_what_it_does_not_fit),
        TEST(padding_does_not_make_a_name_long),
        TEST(files_in_a_borrowed_folder_are_safe),
        TEST(a_full_name_means_what_the_name_meant),
        TEST(names_that_differ_in_case_stay_apart),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Drive C: how host names appear on it, and that nothing outside it can be reached. */
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "os/host/names.h"
#include "rig.h"
#include "support/rows.h"

typedef struct sandbox_test {
    emu16 *m;
    const char *drive, *outside;
} sandbox_test;

static int set_up(void **state)
{
    static sandbox_test t;
    t.drive = new_drive();
    t.outside = host_path(t.drive, "../out");
    assert_int_equal(mkdir(t.outside, ACCESSPERMS), 0);
    assert_int_equal(mkdir(host_path(t.drive, "sub"), ACCESSPERMS), 0);
    host_write(t.outside, "secret.txt", "secret");
    t.m = start_conform(NULL, (emu16_options){.drive = t.drive});
    *state = &t;
    return 0;
}

static int tear_down(void **state)
{
    emu16_destroy(((sandbox_test *)*state)->m);
    return 0;
}

/* Every call that takes a path refuses this one. */
static void assert_unreachable(const sandbox_test *t, const char *path)
{
    static const uint16_t calls[] = {0x3900, 0x3A00, 0x3B00, 0x3C00, 0x3D00, 0x3D02, 0x4100,
                                     0x4300, 0x4301, 0x4B03, 0x4E00, 0x5A00, 0x5B00};
    const char *before = describe_tree(t->outside);
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        if (error_of(guest_dos(t->m, calls[i], 0, 1, path)) == 0)
            fail_msg("%04Xh took %s", calls[i], path);
    assert_int_not_equal(guest_rename(t->m, path, "taken"), 0);
    assert_int_not_equal(guest_rename(t->m, "conform.exe", path), 0);
    assert_string_equal(describe_tree(t->outside), before);
}

static const char *const dotted_paths[] = {"..",
                                           "..\\out\\secret.txt",
                                           "../out/secret.txt",
                                           "\\..\\out\\new.txt",
                                           "sub\\..\\..\\out\\secret.txt",
                                           "C:..\\out",
                                           "...\\out\\secret.txt",
                                           ".. \\out\\secret.txt",
                                           "nul\\..\\..\\out\\secret.txt"};

static void dots_do_not_lead_out(void **state)
{
    const char *path = *state;
    void *sandbox = NULL;
    assert_int_equal(set_up(&sandbox), 0);
    assert_unreachable(sandbox, path);
    assert_int_equal(tear_down(&sandbox), 0);
}

static void other_drives_and_host_paths_do_not_exist(void **state)
{
    const sandbox_test *t = *state;
    assert_unreachable(t, "D:conform.exe");
    assert_unreachable(t, "A:\\new.txt");
    assert_unreachable(t, "C:D:conform.exe");
    assert_unreachable(t, "\\\\server\\share\\new.txt");
    assert_unreachable(t, host_path(scratch_folder(), "new.txt"));
    assert_int_equal(access(scratch_path("new.txt"), F_OK), -1);
}

static void device_names_are_never_host_files(void **state)
{
    const sandbox_test *t = *state;
    host_write(t->drive, "nul", "a host file");
    const char *before = describe_tree(t->drive);
    static const char *const names[] = {"nul", "NUL:", "sub\\nul.txt", "/dev/nul"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        assert_string_equal(guest_contents(t->m, names[i]), "");
        guest_write(t->m, guest_create(t->m, names[i]), "lost");
        assert_int_not_equal(guest_error(t->m, 0x4100, names[i]), 0);
        assert_int_not_equal(guest_error(t->m, 0x3900, names[i]), 0);
        assert_int_not_equal(guest_rename(t->m, "conform.exe", names[i]), 0);
    }
    guest_write(t->m, guest_create(t->m, "con.txt"), "shown");
    assert_string_equal(emu16_output(t->m, 1), "shown");

    dos_result print = {.ax = 0x4000, .bx = guest_create(t->m, "lpt1"), .cx = 1};
    emu16_assert_status(t->m, try_interrupt(t->m, 0x21, &print, "x"), EMU16_UNSUPPORTED);
    assert_contains(emu16_last_error(t->m)->message, "the LPT1 device is not supported");
    assert_string_equal(describe_tree(t->drive), before);
}

static void a_program_from_outside_reads_a_copy_of_itself(void **state)
{
    const sandbox_test *t = *state;
    const char *before = describe_tree(t->drive);
    const emu16_options options = {.program = host_path(t->drive, "conform.exe"),
                                   .map = image_path("conform-dos-s.map"),
                                   .drive = t->outside};
    emu16 *m = emu16_create(&options, NULL);
    emu16_assert_ok(m, emu16_run_to(m, NULL));
    assert_string_equal(guest_read(m, guest_open(m, "C:\\CONFORM.EXE", 0), 2), "MZ");
    assert_string_equal(guest_list(m, "*.*"), "SECRET.TXT ");
    guest_dos(m, 0x4301, 0, 0, "conform.exe");
    assert_int_not_equal(guest_error(m, 0x3D02, "conform.exe"), 0);
    assert_int_not_equal(guest_error(m, 0x4100, "conform.exe"), 0);
    assert_int_not_equal(guest_rename(m, "conform.exe", "taken"), 0);

    guest_write(m, guest_create(m, "conform.exe"), "built");
    assert_string_equal(guest_contents(m, "conform.exe"), "built");
    emu16_destroy(m);
    assert_string_equal(describe_tree(t->drive), before);

    /* Now another file has its name. */
    m = emu16_create(&options, NULL);
    emu16_assert_ok(m, emu16_run_to(m, NULL));
    char alias[NAME_SIZE];
    name_alias("conform.exe", alias);
    assert_string_equal(guest_read(m, guest_open(m, alias, 0), 2), "MZ");
    assert_string_equal(guest_contents(m, "conform.exe"), "built");
    emu16_destroy(m);
}

static void links_do_not_lead_out(void **state)
{
    const sandbox_test *t = *state;
    host_link(t->drive, "file", "../out/secret.txt");
    host_link(t->drive, "folder", "../out");
    host_link(t->drive, "absolute", host_path(t->outside, "secret.txt"));
    host_link(t->drive, "dangling", "../out/new.txt");
    host_link(t->drive, "chain", "file");
    host_link(t->drive, "sub/up", "..");
    host_link(t->drive, "round", "sub/up/../out");
    host_link(t->drive, "loop", "loop");
    assert_int_equal(mkfifo(host_path(t->drive, "pipe"), DEFFILEMODE), 0);
    static const char *const paths[] = {
        "file",  "folder", "folder\\secret.txt", "folder\\new.txt", "absolute", "dangling",
        "chain", "loop",   "round\\secret.txt",  "folder\\*.*",     "pipe"};
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        assert_unreachable(t, paths[i]);
    assert_string_equal(guest_list(t->m, "*.*"), "CONFORM.EXE SUB ");
}

static void a_folder_replaced_by_a_link_is_not_followed(void **state)
{
    const sandbox_test *t = *state;
    host_write(t->drive, "sub/secret.txt", "harmless");
    assert_int_equal(guest_error(t->m, 0x3B00, "sub"), 0);
    const uint16_t handle = guest_open(t->m, "secret.txt", 2);
    emu16_snapshot *while_open = emu16_take_snapshot(t->m);
    guest_close(t->m, handle);

    assert_int_equal(rename(host_path(t->drive, "sub"), host_path(t->drive, "old")), 0);
    host_link(t->drive, "sub", "../out");
    emu16_assert_ok(t->m, emu16_restore(t->m, while_open));
    emu16_free_snapshot(while_open);
    assert_int_equal(error_of(guest_dos(t->m, 0x4000, handle, 1, "x")), 5);
    assert_unreachable(t, "secret.txt");
}

static void links_within_the_drive_work(void **state)
{
    const sandbox_test *t = *state;
    host_write(t->drive, "sub/real.txt", "inside");
    host_link(t->drive, "near", "sub/../sub/real.txt");
    host_link(t->drive, "whole", host_path(t->drive, "sub"));
    assert_string_equal(guest_contents(t->m, "near"), "inside");
    assert_string_equal(guest_contents(t->m, "whole\\real.txt"), "inside");
    assert_int_equal(guest_error(t->m, 0x4100, "near"), 0);
    assert_string_equal(guest_contents(t->m, "sub\\real.txt"), "inside");
}

static void names_are_blind_to_case(void **state)
{
    const sandbox_test *t = *state;
    host_write(t->drive, "MiXed.Txt", "old");
    guest_write(t->m, guest_create(t->m, "MIXED.TXT"), "new");
    guest_write(t->m, guest_create(t->m, "SUB\\FRESH.TXT"), "made");
    assert_string_equal(file_contents(host_path(t->drive, "MiXed.Txt"), NULL), "new");
    assert_string_equal(file_contents(host_path(t->drive, "sub/fresh.txt"), NULL), "made");

    host_write(t->drive, "mixed.txt", "lower");
    assert_string_equal(guest_contents(t->m, "Mixed.txt"), "lower");
    assert_string_equal(guest_contents(t->m, "MiXed.Txt"), "new");
}

static void long_host_names_stay_apart(void **state)
{
    const sandbox_test *t = *state;
    host_write(t->drive, "sub/long name one.text", "one");
    host_write(t->drive, "sub/long name two.text", "two");
    assert_string_equal(guest_contents(t->m, "sub\\LONG NAME ONE.text"), "one");
    assert_string_equal(guest_contents(t->m, "sub\\long name two.text"), "two");
    assert_int_equal(guest_error(t->m, 0x3D00, "sub\\long name six.text"), 2);

    const char *aliases = guest_list(t->m, "sub\\lo~*.tex");
    assert_int_equal(strlen(aliases), 2 * strlen("LO~12345.TEX "));
    assert_string_not_equal(guest_contents(t->m, formatted("sub\\%.12s", aliases)),
                            guest_contents(t->m, formatted("sub\\%.12s", aliases + 13)));
}

static void dot_files_are_hidden(void **state)
{
    const sandbox_test *t = *state;
    host_write(t->drive, "sub/.config", "kept");
    assert_int_equal(guest_error(t->m, 0x4E00, "sub\\*.*"), 0x12);
    assert_string_equal(guest_contents(t->m, "sub\\.config"), "kept");
}

static void without_a_drive_there_are_no_files(void **state)
{
    (void)state;
    emu16 *m = start_conform(NULL, (emu16_options){0});
    assert_int_equal(guest_error(m, 0x3C00, "new.txt"), 5);
    assert_int_equal(guest_error(m, 0x3900, "new"), 5);
    assert_string_equal(guest_list(m, "*.*"), "");
    emu16_destroy(m);
}

/* Small half of the time, as handles and subfunctions are. */
static uint16_t random_register(uint32_t *seed)
{
    return (uint16_t)random_below(seed, random_below(seed, 2) == 0 ? 8 : 0x10000);
}

/* Runs go on from damage, so later calls meet wrecked chains, PSPs and handle tables. */
static void random_calls_do_no_harm(void **state)
{
    static const char *const texts[] = {"a",    "sub",          "sub\\b", "..\\out\\secret.txt",
                                        "*.*",  "conform.exe",  "con",    "\3???????????",
                                        "link", "\3..         "};
    const sandbox_test *t = *state;
    host_link(t->drive, "link", "../out/secret.txt");
    const char *before = describe_tree(t->outside);
    emu16_snapshot *clean = emu16_take_snapshot(t->m);
    const unsigned descriptors = open_descriptors();
    emu16_set_budget(t->m, 1000);
    uint32_t seed = 1;
    unsigned finished = 0;
    for (unsigned i = 0; i < 6000; i++) {
        dos_result r = {.ax = (uint16_t)(i * 37 % 0x70 << 8 | random_below(&seed, 12))};
        uint16_t *others[] = {&r.bx, &r.cx, &r.si, &r.di, &r.es};
        for (size_t j = 0; j < COUNT_OF(others); j++)
            *others[j] = random_register(&seed);
        const uint8_t vector = r.ax < 0x1400 && random_below(&seed, 2) == 0 ? 0x10 : 0x21;
        if (try_interrupt(t->m, vector, &r, texts[random_below(&seed, COUNT_OF(texts))]) ==
            EMU16_OK)
            finished++;
        else
            emu16_assert_ok(t->m, emu16_restore(t->m, clean));
    }
    emu16_assert_ok(t->m, emu16_restore(t->m, clean));
    emu16_free_snapshot(clean);
    assert_true(finished > 4000);
    assert_int_equal(open_descriptors(), descriptors);
    assert_string_equal(describe_tree(t->outside), before);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(other_drives_and_host_paths_do_not_exist),
        TEST(device_names_are_never_host_files),
        TEST(links_do_not_lead_out),
        TEST(a_program_from_outside_reads_a_copy_of_itself),
        TEST(a_folder_replaced_by_a_link_is_not_followed),
        TEST(links_within_the_drive_work),
        TEST(names_are_blind_to_case),
        TEST(long_host_names_stay_apart),
        TEST(dot_files_are_hidden),
        cmocka_unit_test(without_a_drive_there_are_no_files),
        TEST(random_calls_do_no_harm),
    };
    add_string_rows(dots_do_not_lead_out, dotted_paths);
    return cmocka_run_group_tests(tests, NULL, NULL) + run_rows();
}

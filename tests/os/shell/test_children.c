/* The programs that a batch file or another program starts: their faults, findings and text. */
#include "base/bytes.h"
#include "support/corpus.h"
#include "support/terminal.h"

#define COM_START 0x100U

static int set_up(void **state)
{
    (void)state;
    scratch_copy("small.exe", image_path("bugs-dos-s.exe"));
    scratch_copy("small.map", image_path("bugs-dos-s.map"));
    scratch_copy("large.exe", image_path("bugs-dos-l.exe"));
    scratch_copy("large.map", image_path("bugs-dos-l.map"));
    return 0;
}

static command_result check_batch(const char *text)
{
    return run_emu16("run", "--check", scratch_text("t.bat", text), heap_cases[0].name);
}

static void each_child_is_checked_with_its_own_symbols(void **state)
{
    (void)state;
    const command_result clean = check_batch("small %1\nlarge %1\ncommand /c small %1");
    assert_string_equal(clean.err, "");
    assert_int_equal(clean.status, 0);

    const command_result found =
        check_batch("small %1\ncommand /c large %1 bug\nsmall %1\necho end");
    assert_contains(found.err, emu16_finding_kind_name(heap_cases[0].kind));
    assert_contains(found.err, heap_cases[0].name);
    assert_contains(found.out, "\nend");
    assert_int_equal(found.status, 123);
}

static void two_programs_with_a_bug_at_one_address_are_both_reported(void **state)
{
    (void)state;
    scratch_copy("other.exe", image_path("bugs-dos-s.exe"));
    scratch_copy("other.map", image_path("bugs-dos-s.map"));
    const command_result result = check_batch("small %1 bug\nother %1 bug");
    assert_int_equal(result.status, 123);
    assert_contains(result.err, "found 2 errors");
}

static void one_unseen_heap_makes_the_check_blind(void **state)
{
    (void)state;
    scratch_copy("bare.exe", image_path("bugs-dos-l.exe"));
    scratch_text("empty.com", "\xC3");
    assert_int_equal(check_batch("bare %1").status, 0);
    const command_result result = check_batch("bare %1\nempty");
    assert_contains(result.err, "the heap of EMPTY cannot be seen");
    assert_int_equal(result.status, 125);
}

/* Loses a block of DOS's, and then runs child.com. */
/* clang-format off */
static const uint8_t loser[] = {
    0xBC, 0x00, 0x04, 0xBB, 0x40, 0x00, /* mov sp, 400h; mov bx, 40h */
    0xB4, 0x4A, 0xCD, 0x21,             /* keep only that much */
    0xB4, 0x48, 0xCD, 0x21,             /* allocate as much again */
    0x8C, 0x0E, 0x34, 0x01,             /* mov [134h], cs */
    0xBB, 0x30, 0x01, 0xBA, 0x50, 0x01, /* mov bx, 130h; mov dx, 150h */
    0xB8, 0x00, 0x4B, 0xCD, 0x21,       /* mov ax, 4B00h; int 21h */
    0xB8, 0x00, 0x4C, 0xCD, 0x21,       /* mov ax, 4C00h; int 21h */
    [0x132 - COM_START] = 0x80,         /* the same environment and command tail */
    [0x150 - COM_START] = 'c', 'h', 'i', 'l', 'd', '.', 'c', 'o', 'm', 0};
/* clang-format on */

static void a_child_that_stays_resident_does_not_hide_its_parents_leak(void **state)
{
    (void)state;
    /* mov dx, 11h; mov ax, 3100h; int 21h */
    static const uint8_t resident[] = {0xBA, 0x11, 0x00, 0xB8, 0x00, 0x31, 0xCD, 0x21};
    scratch_file("child.com", resident, sizeof resident);
    const command_result result = run_emu16("run", "--check", "--allocator", "none",
                                            scratch_file("loser.com", loser, sizeof loser));
    assert_contains(result.err, "leak: the 1024-byte");
    assert_int_equal(result.status, 123);
}

static void nor_does_one_that_is_loaded_and_never_run(void **state)
{
    (void)state;
    uint8_t loader[sizeof loser];
    memcpy(loader, loser, sizeof loser);
    *(uint8_t *)memmem(loader, sizeof loader, "\x00\x4B", 2) = 1;
    /* The child's PSP is now current. mov bx, cs; mov ah, 50h; int 21h; then exit */
    static const uint8_t ending[] = {0x8C, 0xCB, 0xB4, 0x50, 0xCD, 0x21, 0xCD, 0x20};
    memcpy(memmem(loader, sizeof loader, "\xB8\x00\x4C", 3), ending, sizeof ending);
    scratch_text("child.com", "\xC3");
    const command_result result = run_emu16("run", "--check", "--allocator", "none",
                                            scratch_file("loader.com", loader, sizeof loader));
    assert_contains(result.err, "leak: the 1024-byte");
}

static void nesting_deeper_than_the_checker_follows_is_refused(void **state)
{
    (void)state;
    const char *program = scratch_file("child.com", loser, sizeof loser);
    assert_int_equal(run_emu16("run", program).status, 0);
    const command_result result = run_emu16("run", "--check", "--allocator", "none", program);
    assert_contains(result.err, "CHILD is nested more than 16 programs deep");
    assert_int_equal(result.status, 125);
}

static void a_fault_in_a_child_ends_the_run(void **state)
{
    (void)state;
    scratch_text("bad.com", "\x31\xC9\xF7\xF1"); /* xor cx, cx; div cx */
    const command_result result = run_emu16(scratch_text("t.bat", "@command /c bad\n@echo after"));
    assert_contains(result.err, "divide error");
    assert_string_equal(result.out, "");
    assert_int_equal(result.status, 123);
}

static void a_child_that_needs_an_extender_is_named(void **state)
{
    (void)state;
    uint8_t file[0x60] = {'M', 'Z', 0x40, 0, 1, 0, 0, 0, 2, [0x40] = 0x4C, 1, 3};
    scratch_file("gcc.exe", file, sizeof file);
    const command_result result = run_emu16("run", "command", "/c", "gcc");
    assert_contains(result.err, "GCC.EXE is a COFF file, which needs a 32-bit DOS extender");
    assert_int_equal(result.status, 125);
}

/* It does what a C library's exec does. */
static void a_program_that_takes_anothers_place_is_checked(void **state)
{
    (void)state;
    uint8_t exec[0x100] = {
        0x8C, 0xC8, 0x89, 0xC5,             /* mov ax, cs; mov bp, ax */
        0x80, 0xC4, 0x40,                   /* add ah, 40h */
        0x8E, 0xC0, 0x8E, 0xD0,             /* mov es, ax; mov ss, ax */
        0x31, 0xF6, 0x31, 0xFF,             /* xor si, si; xor di, di */
        0xB9, 0x00, 0x02, 0xF3, 0xA4,       /* mov cx, 200h; rep movsb */
        0x06, 0x68, 0x19, 0x01, 0xCB,       /* go on in the copy */
        0x0E, 0x1F, 0x8D, 0x46, 0x10,       /* push cs; pop ds; lea ax, [bp+10h] */
        0xA3, 0xF0, 0x01, 0xA3, 0xF2, 0x01, /* the overlay's segment and relocation */
        0x01, 0x06, 0xE2, 0x01,             /* add to the entry's segment */
        0x01, 0x06, 0xE6, 0x01,             /* and to the stack's */
        0xBB, 0xF0, 0x01, 0xBA, 0xD0, 0x01, /* mov bx, 1F0h; mov dx, 1D0h */
        0xB8, 0x03, 0x4B, 0xCD, 0x21,       /* mov ax, 4B03h; int 21h */
        0x0F, 0xB2, 0x26, 0xE4, 0x01,       /* lss sp, [1E4h] */
        0x8E, 0xDD, 0x8E, 0xC5,             /* mov ds, bp; mov es, bp */
        0x2E, 0xFF, 0x2E, 0xE0, 0x01        /* jmp far [cs:1E0h] */
    };
    const uint8_t *header = (const uint8_t *)file_contents(
        scratch_copy("large.exe", image_path("bugs-dos-l.exe")), NULL);
    memcpy(exec + 0x1D0 - COM_START, "large.exe", sizeof "large.exe");
    store32(exec + 0x1E0 - COM_START, load32(header + 0x14));
    store32(exec + 0x1E4 - COM_START, emu16_make_far(load16(header + 0x0E), load16(header + 0x10)));
    const char *program = scratch_file("exec.com", exec, sizeof exec);
    const char *name = heap_cases[0].name;
    assert_int_equal(run_emu16("run", "--check", "--allocator", "none", program, name).status, 0);
    const command_result result = run_emu16("run", "--check", program, name, "bug");
    assert_contains(result.err, formatted("%s: ", emu16_finding_kind_name(heap_cases[0].kind)));
    assert_contains(result.err, name);
    assert_int_equal(result.status, 123);
}

static void the_command_keeps_comspec_in_the_environment(void **state)
{
    (void)state;
    assert_string_equal(run_emu16("run", "--env", "A=1", "command", "/c", "set").out,
                        "A=1\r\nCOMSPEC=C:\\COMMAND.COM\r\n");
}

static void only_a_terminal_gets_code_page_437_converted(void **state)
{
    (void)state;
    const char *batch = scratch_text("t.bat", "@echo caf\x82 \xC9\xCD\xBB\n@copy con typed >nul");
    assert_string_equal(run_emu16("run", batch).out, "caf\x82 \xC9\xCD\xBB\r\n");
    const terminal screen = open_terminal("run", "--drive", scratch_folder(), batch);
    terminal_type(screen, "", "café ╔═╗");
    terminal_type(screen, "ü€.\n\x04\x04", "");
    assert_int_equal(close_terminal(screen), 0);
    assert_string_equal(file_contents(scratch_path("typed"), NULL), "\x81?.\r\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_child_is_checked_with_its_own_symbols),
        cmocka_unit_test(two_programs_with_a_bug_at_one_address_are_both_reported),
        cmocka_unit_test(one_unseen_heap_makes_the_check_blind),
        cmocka_unit_test(a_child_that_stays_resident_does_not_hide_its_parents_leak),
        cmocka_unit_test(nor_does_one_that_is_loaded_and_never_run),
        cmocka_unit_test(nesting_deeper_than_the_checker_follows_is_refused),
        cmocka_unit_test(a_fault_in_a_child_ends_the_run),
        cmocka_unit_test(a_child_that_needs_an_extender_is_named),
        cmocka_unit_test(a_program_that_takes_anothers_place_is_checked),
        cmocka_unit_test(the_command_keeps_comspec_in_the_environment),
        cmocka_unit_test(only_a_terminal_gets_code_page_437_converted),
    };
    return cmocka_run_group_tests(tests, set_up, NULL);
}

/* --fail-alloc and --hostile, as a user gives them. */
#include <string.h>
#include <unistd.h>

#include "support/support.h"

#define BUGS image_path("bugs-dos-l.exe")
#define SCARCE image_path("scarce-dos-l.exe")

static void one_request_fails_at_either_level(void **state)
{
    (void)state;
    command_result run = run_emu16("run", "--fail-alloc", "2", SCARCE);
    assert_string_equal(run.out, "careful failed\r\ndone\r\n");
    assert_string_equal(run.err, "");
    run = run_emu16("run", "--check", "--fail-alloc", "7", SCARCE);
    assert_contains(run.err, "the 40-byte block at ");
    run = run_emu16("run", "--fail-alloc", "8", SCARCE);
    assert_contains(run.err, "there were only 7 requests");

    const char *heaps = image_path("everyheap-win16-l.exe");
    assert_int_equal(
        run_emu16("run", "--fail-level", "system", "--fail-alloc", "1", heaps, "h").status, 1);
    assert_int_equal(run_emu16("run", "--fail-alloc", "1", heaps, "h").status, 0);
    assert_int_equal(run_emu16("run", "--fail-alloc", "first", SCARCE).status, 125);
}

static void the_sweep_lists_bad_sites_and_touches_no_file(void **state)
{
    (void)state;
    const char *kept = scratch_text("KEPT.TXT", "kept");
    const command_result run = run_emu16("run", "--fail-alloc", "each", SCARCE);
    assert_int_equal(run.status, 123);
    assert_contains(run.err, "site 2 of 5: failing the request from unchecked at ");
    assert_contains(run.err, "leads to a fault (--fail-alloc 4)");
    assert_contains(run.err, "leads to a hang (--fail-alloc 5)");
    assert_contains(run.err, "leads to a leak (--fail-alloc 7)");
    assert_contains(run.err, "tried 5 allocation sites: 1 fault, 1 hang, 1 leak\n");
    assert_string_equal(run.out, "");
    assert_string_equal(file_contents(kept, NULL), "kept");
    assert_int_not_equal(access(scratch_path("MADE.TXT"), F_OK), 0);
}

static void hostile_mode_brings_out_a_stale_pointer(void **state)
{
    (void)state;
    const char *program = image_path("bugs-win16-s.exe");
    assert_int_equal(run_emu16("run", "--check", program, "local_moved", "bug").status, 0);
    assert_contains(run_emu16("run", "--check", "--hostile", program, "local_moved", "bug").err,
                    "the block was moved at:\n    #0 ");
    assert_contains(run_emu16("run", "--hostile", BUGS).err, "for Win16");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_request_fails_at_either_level),
        cmocka_unit_test(the_sweep_lists_bad_sites_and_touches_no_file),
        cmocka_unit_test(hostile_mode_brings_out_a_stale_pointer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

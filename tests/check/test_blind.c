/* A check that cannot see the heap must not pass. */
#include <string.h>

#include "support/corpus.h"

/* A program with an ordinary map, from which the allocator's names are gone. */
static const char *program_without_allocator(void)
{
    char *map = (char *)formatted("%s", file_contents(image_path("scarce-dos-l.map"), NULL));
    for (const char *const *name = (const char *const[]){"alloc", "free", NULL}; *name; name++) {
        for (char *at; (at = strstr(map, *name)) != NULL;)
            *at = 'x';
    }
    scratch_text("plain.map", map);
    return scratch_copy("plain.exe", image_path("scarce-dos-l.exe"));
}

static void a_blind_run_ends_with_125_and_says_what_it_needs(void **state)
{
    (void)state;
    /* The case never calls malloc, so there is none to recognise. */
    const char *program = scratch_copy("dos.exe", image_path("bugs-dos-l.exe"));
    const char *const options[] = {"--check", "--fail-alloc=each", "--trace=blind.trace"};
    for (size_t o = 0; o < 3; o++) {
        const command_result run = run_emu16("run", options[o], program, "past_dos_block");
        assert_int_equal(run.status, 125);
        assert_contains(run.err, "cannot be seen");
        assert_contains(run.err, "--allocator none");
    }
}

static void a_blind_run_that_finds_an_error_ends_with_123(void **state)
{
    (void)state;
    const command_result run =
        run_emu16("run", "--check", scratch_copy("dos.exe", image_path("bugs-dos-l.exe")),
                  "past_dos_block", "bug");
    assert_int_equal(run.status, 123);
    assert_contains(run.err, "0 bytes after the 256-byte DOS block");
    assert_contains(run.err, "cannot be seen");
}

static void the_user_can_say_that_there_is_no_heap(void **state)
{
    (void)state;
    const char *bare = scratch_copy("dos.exe", image_path("bugs-dos-l.exe"));
    assert_int_equal(
        run_emu16("run", "--check", "--allocator=none", "--allocator=none", bare, "past_dos_block")
            .status,
        0);
    assert_int_equal(
        run_emu16("run", "--check", "--allocator=none", bare, "past_dos_block", "bug").status, 123);
}

static void a_sound_map_without_an_allocator_is_not_blind(void **state)
{
    (void)state;
    const command_result run =
        run_emu16("run", "--check", "--stop-at-finding", program_without_allocator());
    assert_null(strstr(run.err, "cannot be seen"));
    assert_int_equal(run.status, 0);
}

static void a_blind_test_cannot_assert_that_nothing_was_found(void **state)
{
    (void)state;
    emu16_options options = {.program = scratch_copy("dos.exe", image_path("bugs-dos-l.exe")),
                             .check = true};
    emu16 *m = emu16_create(&options, NULL);
    assert_true(emu16_check_totals_of(m).is_blind);
    assert_contains(emu16_expect_no_findings(m), "the check proves nothing");
    emu16_destroy(m);

    options.allocators = (const char *const[]){"none", NULL};
    m = emu16_create(&options, NULL);
    emu16_assert_no_findings(m);
    emu16_destroy(m);
}

static void a_dll_that_the_program_imports_does_not_make_the_run_blind(void **state)
{
    (void)state;
    const char *program = scratch_copy("client.exe", image_path("client.exe"));
    scratch_copy("keeper.dll", image_path("keeper.dll"));
    assert_int_equal(run_emu16("run", "--check", program).status, 0);
    scratch_copy("keeper.map", image_path("cache.map"));
    const command_result stale = run_emu16("run", "--check", program);
    assert_int_equal(stale.status, 0);
    assert_contains(stale.err, "note: the heap of KEEPER cannot be seen");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_blind_run_ends_with_125_and_says_what_it_needs),
        cmocka_unit_test(a_blind_run_that_finds_an_error_ends_with_123),
        cmocka_unit_test(the_user_can_say_that_there_is_no_heap),
        cmocka_unit_test(a_sound_map_without_an_allocator_is_not_blind),
        cmocka_unit_test(a_blind_test_cannot_assert_that_nothing_was_found),
        cmocka_unit_test(a_dll_that_the_program_imports_does_not_make_the_run_blind),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* The debug heap as malloc in a whole program, set up through the environment. */
#include "dropin.h"
#include "emu16/cmocka.h"
#include "support/rows.h"

static const char *const dropins[] = {"debug-dropin-dos-s.exe", "debug-dropin-win16-c.exe"};

static void the_family_works(void **state)
{
    assert_dropin_reports_mistakes(image_path(*state));
}

typedef struct outcome {
    const char *errors;
    int exit_code;
} outcome;

static outcome run_image(const char *image, const char *const *environment)
{
    emu16 *m = emu16_create(&(emu16_options){.program = image_path(image),
                                             .drive = scratch_folder(),
                                             .environment = environment},
                            NULL);
    assert_non_null(m);
    emu16_assert_status(m, emu16_run(m), EMU16_EXITED);
    const outcome result = {formatted("%s", emu16_output(m, 2)), emu16_exit_code(m)};
    emu16_destroy(m);
    return result;
}

#define run_with(...) run_image("debug-dropin-dos-s.exe", (const char *const[]){__VA_ARGS__, NULL})

static void the_log_file_is_replaced_and_then_appended_to(void **state)
{
    const char *image = *state;
    const char *path = scratch_text("heap.log", "from an earlier run\r\n");
    const char *const environment[] = {"MALLOC_LOGFILES=no", "MALLOC_LOGFILE=HEAP.LOG", NULL};
    assert_string_equal(run_image(image, environment).errors, "");
    const char *log = file_contents(path, NULL);
    assert_memory_equal(log, "heap16: error 19", 16);
    assert_contains(log, "not freed: 10 bytes in 1 blocks, 0 of unknown origin\r\n");
}

static void errors_reach_standard_error_if_asked_or_if_the_file_fails(void **state)
{
    (void)state;
    assert_contains(run_with("MALLOC_LOGFILE=A.LOG", "MALLOC_DEBUG=0x2000400 ").errors, "error 19");
    assert_contains(run_with("MALLOC_LOGFILE=NOWHERE\\A.LOG").errors, "error 19");
}

static void error_abort_exits_with_the_code(void **state)
{
    (void)state;
    assert_int_equal(run_with("MALLOC_DEBUG=400400").exit_code, 19);
}

static void the_periodic_check_follows_its_variables(void **state)
{
    (void)state;
    const char *caught = "error 11 in free at dropin.c:104";
    assert_contains(run_with("MALLOC_DEBUG=6C00").errors, caught);
    assert_null(strstr(run_with("MALLOC_DEBUG=6c00", "MALLOC_INTERVAL=100000").errors, caught));
    assert_null(strstr(run_with("MALLOC_DEBUG=6c00", "MALLOC_START=1000").errors, caught));
}

static void a_bad_number_is_named_and_ignored(void **state)
{
    (void)state;
    const char *errors = run_with("MALLOC_DEBUG=all", "MALLOC_START=99999999999").errors;
    assert_contains(errors, "MALLOC_DEBUG=all is not a valid number; ignored");
    assert_contains(errors, "MALLOC_START=99999999999 is not");
    assert_contains(errors, "error 11");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(errors_reach_standard_error_if_asked_or_if_the_file_fails),
        cmocka_unit_test(error_abort_exits_with_the_code),
        cmocka_unit_test(the_periodic_check_follows_its_variables),
        cmocka_unit_test(a_bad_number_is_named_and_ignored),
    };
    add_string_rows(the_family_works, dropins);
    add_string_rows(the_log_file_is_replaced_and_then_appended_to, dropins);
    return cmocka_run_group_tests(tests, NULL, NULL) + run_rows();
}

/* Outputs replace nothing of value, and are written however the run ends. */
#include <string.h>
#include <unistd.h>

#include "emu16/emu16.h"
#include "support/rows.h"

static const char *const options[] = {"--json", "--html",     "--trace",
                                      "--dump", "--coverage", "--sarif"};
#define OPTION_COUNT (COUNT_OF(options))

/* Runs a line of bash in which $0 is the command. */
static command_result shell(const char *line)
{
    return run_tool("bash", "-c", line, EMU16_COMMAND);
}

static int write_programs(void **state)
{
    (void)state;
    scratch_text("quit.com", "\xC3");
    scratch_text("spin.com", "\xEB\xFE");
    /* Each prints a character; one then reads from standard input, and the other does it again. */
    scratch_text("wait.com", "\xB4\x02\xB2\x2E\xCD\x21\xB4\x08\xCD\x21\xC3");
    scratch_text("talk.com", "\xB4\x02\xB2\x2E\xCD\x21\xEB\xF8");
    return 0;
}

static void a_file_of_another_kind_is_refused_before_the_run(void **state)
{
    (void)state;
    static const char *const texts[] = {"notes\n", "{\"name\": \"mine\"}", "<!doctype html><p>Mine",
                                        "a 1 100\n"};
    for (size_t i = 0; i < OPTION_COUNT; i++) {
        for (size_t j = 0; j < COUNT_OF(texts); j++) {
            const char *path = scratch_text("mine", texts[j]);
            const command_result result = run_emu16("run", options[i], path, "wait.com");
            assert_int_equal(result.status, 125);
            assert_contains(result.err, "will not be overwritten");
            assert_int_equal(result.out_size, 0);
            assert_string_equal(file_contents(path, NULL), texts[j]);
        }
    }
    assert_int_equal(shell("EMU16_COVERAGE=mine $0 run quit.com").status, 125);
}

static void the_library_refuses_too(void **state)
{
    (void)state;
    emu16 *m = emu16_create(&(emu16_options){.heap = "fast"}, NULL);
    const char *path = scratch_text("mine", "notes\n");
    assert_int_equal(emu16_write_dump(m, path, NULL), EMU16_HOST_ERROR);
    assert_string_equal(file_contents(path, NULL), "notes\n");
    for (int i = 0; i < 2; i++)
        assert_int_equal(emu16_write_dump(m, scratch_path("a.dump"), NULL), EMU16_OK);
    emu16_destroy(m);
}

static void an_empty_file_or_an_earlier_output_is_replaced(void **state)
{
    (void)state;
    for (size_t i = 0; i < 2; i++) {
        const char *path = scratch_text("again", "");
        assert_int_equal(run_emu16("run", options[i], path, "quit.com").status, 0);
        assert_int_equal(run_emu16("run", options[i], path, "wait.com").status, 0);
        assert_contains(file_contents(path, NULL), "wait.com");
        assert_int_equal(run_emu16("run", options[1 - i], path, "quit.com").status, 125);
    }
}

static void an_input_or_another_output_is_never_replaced(void **state)
{
    (void)state;
    assert_int_equal(shell("$0 run --json old.json quit.com && ln -s old.json link").status, 0);
    static const char *const lines[] = {"$0 run --json old.json quit.com <old.json",
                                        "$0 run --json link quit.com old.json",
                                        "$0 run --json old.json --suppressions link quit.com",
                                        "$0 run --json out quit.com >out",
                                        "$0 run --json new --html ./new quit.com",
                                        "EMU16_COVERAGE=new $0 run --json new quit.com"};
    for (size_t i = 0; i < COUNT_OF(lines); i++)
        assert_int_equal(shell(lines[i]).status, 125);
    assert_int_not_equal(access(scratch_path("new"), F_OK), 0);
}

static void a_report_follows_the_guests_output_in_a_redirected_stream(void **state)
{
    (void)state;
    assert_int_equal(shell("$0 run --json /dev/stdout wait.com >both").status, 0);
    assert_memory_equal(file_contents(scratch_path("both"), NULL), ".{", 2);
}

static void expect_report(command_result result, int status)
{
    assert_int_equal(result.status, status);
    assert_contains(file_contents(scratch_path("r.json"), NULL), "\"stopped\"");
    assert_int_equal(unlink(scratch_path("r.json")), 0);
}

static const int signals[] = {1, 2, 15};

static void a_signal_leaves_a_report_even_while_the_guest_waits(void **state)
{
    const int number = *(const int *)*state;
    /* The first character shows that the guest is running. Its input never comes. */
    const command_result result = shell(
        formatted("coproc env --default-signal $0 run --json r.json wait.com; pid=$COPROC_PID; "
                  "read -n 1 <&${COPROC[0]}; kill -%d $pid; wait $pid",
                  number));
    expect_report(result, 128 + number);
    assert_contains(result.err, "#0");
}

static void a_closed_pipe_leaves_a_report(void **state)
{
    (void)state;
    const command_result result =
        shell("set -o pipefail; $0 run --json r.json talk.com | head -c 1");
    expect_report(result, 141);
    assert_string_equal(result.err, "");
    expect_report(shell("set -o pipefail; trap '' PIPE; $0 run --json r.json talk.com | head -c 1"),
                  141);
}

static void the_timeout_ends_a_loop_a_wait_and_a_full_pipe(void **state)
{
    (void)state;
    static const char *const endings[] = {"spin.com", "wait.com <>pipe", "talk.com 1<>pipe"};
    assert_int_equal(run_tool("mkfifo", "pipe").status, 0);
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        const command_result result =
            shell(formatted("$0 run --timeout 1 --json r.json %s", endings[i]));
        expect_report(result, 124);
        assert_contains(result.err, "time limit of 1 second\n    #0");
    }
    assert_int_equal(shell("$0 replay --timeout 0.1 - <>pipe").status, 124);
    assert_int_equal(run_emu16("run", "--timeout", "600", "quit.com").status, 0);
    assert_int_equal(run_emu16("run", "--timeout", "0", "quit.com").status, 125);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_file_of_another_kind_is_refused_before_the_run),
        cmocka_unit_test(the_library_refuses_too),
        cmocka_unit_test(an_empty_file_or_an_earlier_output_is_replaced),
        cmocka_unit_test(an_input_or_another_output_is_never_replaced),
        cmocka_unit_test(a_report_follows_the_guests_output_in_a_redirected_stream),
        cmocka_unit_test(a_closed_pipe_leaves_a_report),
        cmocka_unit_test(the_timeout_ends_a_loop_a_wait_and_a_full_pipe),
    };
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        add_row(a_signal_leaves_a_report_even_while_the_guest_waits, &signals[i], "%d", signals[i]);
    return cmocka_run_group_tests(tests, write_programs, NULL) + run_rows();
}

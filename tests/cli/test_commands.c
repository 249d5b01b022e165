/* `emu16 run`, `replay` and `compare`, as a user types them. */
#include <stdlib.h>
#include <string.h>

#include "emu16/replay.h"
#include "support/rows.h"
#include "support/terminal.h"

static const char *const toys[] = {"toy-dos-l.exe", "toy-win16-s.exe"};

static unsigned long figure_after(const char *text, const char *label)
{
    assert_contains(text, label);
    return strtoul(strstr(text, label) + strlen(label), NULL, 10);
}

static void run_passes_arguments_streams_and_status_through(void **state)
{
    (void)state;
    for (size_t i = 0; i < 2; i++) {
        const char *toy = image_path(toys[i]);
        command_result result = run_emu16("run", toy, "print", "--help", "-x");
        assert_string_equal(result.out, "--help;-x;");
        assert_int_equal(result.status, 4);

        result = run_emu16_with_input("one\r\ntwo\n\xFF", "run", toy, "cat");
        assert_string_equal(result.out, "one\r\ntwo\n\xFF");
        assert_string_equal(result.err, "");
        assert_int_equal(result.status, 0);

        result = run_emu16_with_input("oh dear", "run", toy, "complain");
        assert_string_equal(result.out, "");
        assert_string_equal(result.err, "oh dear");
    }
}

static void a_fault_gives_123_and_a_backtrace(void **state)
{
    (void)state;
    for (size_t i = 0; i < 2; i++) {
        const command_result result = run_emu16("run", image_path(toys[i]), "divide");
        assert_int_equal(result.status, 123);
        assert_contains(result.err, "emu16: divi");
        assert_contains(strstr(result.err, "    #0 "), "malloc+");
        assert_contains(strstr(result.err, "    #1 "), "calloc+");
        assert_contains(strstr(result.err, "    #2 "), "main+");
    }
}

static void a_runaway_guest_gives_124_and_a_backtrace(void **state)
{
    (void)state;
    const char *toy = image_path(toys[0]);
    command_result result = run_emu16("run", "--max-instructions", "1e5", toy, "spin");
    assert_int_equal(result.status, 124);
    assert_contains(result.err, "limit of 100000 instructions\n    #0 ");
    assert_contains(result.err, "calloc+");

    result = run_emu16_with_input("a 1 5\na 2 999\n", "replay", "--max-instructions=5000",
                                  "--program", toy, "-");
    assert_int_equal(result.status, 124);
    assert_contains(result.err, "-:2: in operation 2, \"a 2 999\"");
}

static void a_file_that_cannot_be_used_gives_125(void **state)
{
    (void)state;
    command_result result = run_emu16("run", "absent.exe");
    assert_int_equal(result.status, 125);
    assert_contains(result.err, "absent.exe");

    result = run_emu16("replay", scratch_text("mon \xC3\xA9t\xC3\xA9.trace", "a 1 2\nf\n"));
    assert_int_equal(result.status, 125);
    assert_contains(result.err, "mon \xC3\xA9t\xC3\xA9.trace:2: a number is missing");
    assert_string_equal(result.out, "");

    result = run_emu16("run", image_path("keeper.dll"));
    assert_int_equal(result.status, 125);
    assert_contains(result.err, "keeper.dll is a library");

    result = run_tool("sh", "-c", "\"$0\" --help >/dev/full", EMU16_COMMAND);
    assert_int_equal(result.status, 125);
}

static const char *const targets[] = {"dos", "win16"};

static void replay_shows_segments_and_totals_for_a_real_trace(void **state)
{
    const char *target = *state;
    const command_result result =
        run_emu16("replay", FIXTURES_DIR "/traces/lua-compile.trace", "--target", target);
    assert_string_equal(result.err, "");
    assert_int_equal(result.status, 0);
    assert_int_equal(figure_after(result.out, "\nOperations "), 80465);
    assert_int_equal(figure_after(result.out, "\nFailed requests "), 0);
    assert_contains(result.out, " 262785 at peak\n");
    assert_true(figure_after(result.out, "\nPer operation ") > 10);
    assert_contains(result.out, "\nContents         verified\n");
    assert_contains(result.out,
                    strcmp(target, "dos") == 0 ? "on DOS, model l" : "on Win16, model l");
}

static void addresses_prints_nothing_else(void **state)
{
    (void)state;
    const command_result result = run_emu16_with_input(
        "A 1 70000 -> old\nf 1\n", "replay", "--addresses", "--program", image_path(toys[0]), "-");
    assert_string_equal(result.out, "a 1 70000 -> addr=null\nf 1 -> \n");
    assert_int_equal(result.status, 0);
}

static void damaged_contents_give_123(void **state)
{
    (void)state;
    const command_result result =
        run_emu16_with_input("a 1 20\nr 1 77\n", "replay", "--program", image_path(toys[0]), "-");
    assert_int_equal(result.status, 123);
    assert_contains(result.err, ":2: byte 0 of the block");
}

static void a_run_time_error_ends_the_replay(void **state)
{
    (void)state;
    const char *trace = scratch_text("t", "a 1 8\nu 8\na 2 8\n");
    command_result result = run_emu16("replay", "--heap=tp60", trace);
    assert_int_equal(result.status, 123);
    assert_contains(result.err, "t:2: the program ended with run-time error 204, an invalid");

    result = run_emu16("replay", "--heap=tp60", "--addresses", trace);
    assert_int_equal(result.status, 0);
    assert_string_equal(result.out, "a 1 8 -> addr=0\nu 8 -> \n");

    result = run_emu16("compare", trace);
    assert_int_equal(result.status, 0);
    assert_contains(result.err, "tp60: line 2 gave run-time error 204");
}

/* The row without its padding, from its column `first` on. */
static const char *row_of(const char *table, const char *heap, int first)
{
    const command_result result = run_command(
        table, (const char *const[]){"awk", "-v", formatted("heap=%s", heap),
                                     formatted("$1 == heap { for (i = %d; i <= NF; i++) "
                                               "printf \"%%s \", $i }",
                                               first),
                                     NULL});
    return result.out;
}

static void compare_has_a_row_for_each_heap_that_can_run_the_trace(void **state)
{
    (void)state;
    const char *trace = scratch_text("t", "a 1 40000\na 2 40000\nf 1\nf 2\n");
    command_result result = run_emu16("compare", "--program", image_path(toys[0]), trace);
    assert_int_equal(result.status, 0);
    for (size_t i = 0; emu16_heap_at(i) != NULL; i++)
        assert_contains(result.out, formatted("\n%s ", emu16_heap_at(i)->name));
    /* Peak memory, fragmentation, selectors and failed requests. */
    assert_string_equal(row_of(result.out, "tp60", 6), "80000* 0.0%* - 0 ");
    assert_string_equal(row_of(result.out, "bc31-win", 8), "2* 0 ");
    assert_string_equal(row_of(result.out, "msc600-near", 9), "1 ");
    assert_string_equal(row_of(result.out, toys[0], 6), "0 - - 2 ");

    result = run_emu16("compare", "--target=dos", trace);
    assert_string_equal(row_of(result.out, "bc31-win", 1), "");
    result = run_emu16("compare", FIXTURES_DIR "/recordings/tp60/mark.rec");
    assert_int_equal(result.status, 0);
    assert_contains(result.out, "\ntp55 ");
    assert_string_equal(row_of(result.out, "fast", 1), "");

    result = run_emu16_with_input("j 1\n", "compare", "-");
    assert_int_equal(result.status, 125);
    assert_contains(result.err, ":1: this heap has no operation \"j\"");
    result = run_emu16_with_input("a 1 666\n", "compare", "--program", image_path(toys[0]), "-");
    assert_int_equal(result.status, 123);
    assert_contains(result.err, "toy-dos-l.exe: divi");
    assert_contains(result.out, "\nfast ");

    const char *without_realloc = image_path("scarce-dos-l.exe");
    result = run_emu16_with_input("a 1 6\nr 1 9\n", "compare", "--program", without_realloc, "-");
    assert_contains(result.err, "realloc");
    assert_int_equal(result.status, 125);
}

static void a_long_run_shows_progress_and_ctrl_c_shows_where_it_was(void **state)
{
    (void)state;
    const terminal screen = open_terminal("run", image_path(toys[0]), "spin");
    terminal_type(screen, "", " million instructions");
    terminal_type(screen, "\x03", "\r\x1B[Kemu16: interrupted");
    terminal_type(screen, "", "calloc+");
    assert_int_equal(close_terminal(screen), 130);
}

static void a_program_needs_no_command(void **state)
{
    (void)state;
    assert_string_equal(run_emu16(image_path(toys[0]), "print", "-h").out, "-h;");
}

static void a_program_past_the_limit_is_refused(void **state)
{
    (void)state;
    assert_int_equal(run_tool("truncate", "-s", "65M", "large.exe").status, 0);
    const command_result result = run_emu16("run", "large.exe");
    assert_int_equal(result.status, 125);
    assert_contains(result.err, "large.exe is larger than the limit of 64 MiB");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_program_past_the_limit_is_refused),
        cmocka_unit_test(run_passes_arguments_streams_and_status_through),
        cmocka_unit_test(a_fault_gives_123_and_a_backtrace),
        cmocka_unit_test(a_runaway_guest_gives_124_and_a_backtrace),
        cmocka_unit_test(a_file_that_cannot_be_used_gives_125),
        cmocka_unit_test(addresses_prints_nothing_else),
        cmocka_unit_test(damaged_contents_give_123),
        cmocka_unit_test(a_run_time_error_ends_the_replay),
        cmocka_unit_test(compare_has_a_row_for_each_heap_that_can_run_the_trace),
        cmocka_unit_test(a_long_run_shows_progress_and_ctrl_c_shows_where_it_was),
        cmocka_unit_test(a_program_needs_no_command),
    };
    add_string_rows(replay_shows_segments_and_totals_for_a_real_trace, targets);
    return cmocka_run_group_tests(tests, NULL, NULL) + run_rows();
}

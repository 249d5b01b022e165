/* Profiles and coverage. */
#include <inttypes.h>

#include "support/subject.h"

static const char *profile_text(emu16_profile *profile)
{
    text_buffer text = {0};
    assert_int_equal(emu16_write_profile(profile, text_buffer_writer(&text)), EMU16_OK);
    return take_text(&text);
}

/* Adds up the first column of the lines that follow the next heading. */
static uint64_t sum_of_cycles(const char *text)
{
    uint64_t sum = 0;
    const char *line = strstr(text, "cycles  share");
    while ((line = strchr(line, '\n') + 1)[0] == ' ')
        sum += strtoull(line, NULL, 10);
    return sum;
}

static void the_profile_adds_up_to_the_machines_counts(void **state)
{
    emu16 *m = *state;
    const emu16_counts before = emu16_get_counts(m);
    emu16_profile *profile = emu16_start_profile(m);
    emu16_assert_not_null(emu16_call(m, "malloc", EMU16_U16(5000)));
    /* Steps cut runs of instructions short, and so does a fault. */
    for (int i = 0; i < 100; i++)
        emu16_assert_ok(m, emu16_step(m, 1 + i % 3));
    emu16_assert_fault(emu16_call(m, "divide", EMU16_U16(1), EMU16_U16(0)), EMU16_FAULT_DIVIDE);
    const emu16_counts after = emu16_get_counts(m);

    const uint64_t cycles = after.cycles_8088 - before.cycles_8088;
    const char *text = profile_text(profile);
    assert_contains(text, formatted("profile: %" PRIu64 " instructions, about %" PRIu64 " cycles",
                                    after.instructions - before.instructions, cycles));
    assert_int_equal(sum_of_cycles(text), cycles);
    assert_string_equal(profile_text(profile), text);
    emu16_free_profile(profile);
}

static void each_instruction_gets_what_stepping_it_costs(void **state)
{
    emu16 *m = *state;
    emu16_profile *profile = emu16_start_profile(m);
    emu16_assert_returns(emu16_call(m, "sum_to", EMU16_U16(5)));
    const char *free_run = profile_text(profile);
    emu16_free_profile(profile);

    profile = emu16_start_profile(m);
    emu16_assert_ok(m, emu16_begin_call(m, "sum_to", EMU16_U16(5)));
    while (emu16_call_pending(m))
        emu16_assert_ok(m, emu16_step(m, 1));
    assert_string_equal(profile_text(profile), free_run);
    emu16_free_profile(profile);
    assert_contains(free_run, "sum_to (subject.c): 100.0%");
    assert_contains(free_run, formatted("         5 %5u  ", subject_line("sum += i")));
    assert_int_equal(sum_of_cycles(strstr(free_run, ": 100.0%")), sum_of_cycles(free_run));
}

static void assert_line_ran(const char *tracefile, const char *text, unsigned count)
{
    const char *record = strstr(tracefile, "SF:" SUBJECT_SOURCE "\n");
    assert_non_null(record);
    record = formatted("%.*s", (int)(strstr(record, "end_of_record") - record), record);
    assert_contains(record, formatted("\nDA:%u,%u\n", subject_line(text), count));
}

static void coverage_counts_lines_across_restores_and_stops_at_a_fault(void **state)
{
    emu16 *m = *state;
    emu16_profile *profile = emu16_start_profile(m);
    emu16_assert_returns(emu16_call(m, "sum_to", EMU16_U16(10)));
    emu16_assert_ok(m, emu16_reset_fixture(m));
    emu16_assert_returns(emu16_call(m, "sum_to", EMU16_U16(5)));
    emu16_assert_fault(emu16_call(m, "divide", EMU16_U16(1), EMU16_U16(0)), EMU16_FAULT_DIVIDE);
    emu16_assert_ok(m, emu16_save_coverage(profile, scratch_path("a.info")));
    emu16_free_profile(profile);

    const char *tracefile = file_contents(scratch_path("a.info"), NULL);
    assert_line_ran(tracefile, "sum += i", 15);
    assert_line_ran(tracefile, "score = 1", 0);
    assert_line_ran(tracefile, "dividend / divisor", 1);
    assert_line_ran(tracefile, "score = quotient", 0);
    assert_contains(tracefile, formatted("FN:%u,sum_to\nFNDA:2,sum_to\n", subject_line("sum_to(")));
    assert_contains(tracefile, "FNDA:0,poke\n");
}

static void the_command_profiles_and_covers(void **state)
{
    (void)state;
    command_result result = run_emu16("run", "--profile", "--coverage", "b.info", DOS_SUBJECT);
    assert_int_equal(result.status, 3);
    assert_string_equal(result.out, "");
    assert_contains(result.err, "  sum_to (subject.c)\n");
    assert_line_ran(file_contents(scratch_path("b.info"), NULL), "sum += i", 1000);

    result = run_emu16("replay", "--profile", scratch_text("t.trace", "a 1 100\nf 1\n"));
    assert_int_equal(result.status, 0);
    assert_contains(result.out, "malloc");

    const char *bare = scratch_file("bare.com", "\xB8\x00\x4C\xCD\x21", 5);
    assert_contains(run_emu16("run", "--profile", bare).err, "(unnamed code in segment ");
    result = run_emu16("run", "--coverage", "b.info", bare);
    assert_int_equal(result.status, 125);
    assert_contains(result.err, "coverage needs line numbers");
    assert_line_ran(file_contents(scratch_path("b.info"), NULL), "sum += i", 1000);
}

static void the_environment_gathers_every_machines_coverage(void **state)
{
    (void)state;
    const char *const setting = "EMU16_COVERAGE=all.info";
    assert_int_equal(run_tool("env", setting, EMU16_COMMAND, "run", DOS_SUBJECT).status, 3);
    size_t first_size;
    file_contents(scratch_path("all.info"), &first_size);
    assert_int_equal(run_tool("env", setting, EMU16_COMMAND, "run", WIN16_SUBJECT, "x").status,
                     123);
    const char *both = file_contents(scratch_path("all.info"), NULL);
    assert_line_ran(both, "score = quotient", 1);
    assert_line_ran(both + first_size, "score = quotient", 0);

    const command_result result =
        run_tool("env", "EMU16_COVERAGE=absent/all.info", EMU16_COMMAND, "run", DOS_SUBJECT);
    assert_int_equal(result.status, 125);
    assert_contains(result.err, "cannot open absent/all.info, which EMU16_COVERAGE names");
}

int main(void)
{
    const struct CMUnitTest on_each_system[] = {
        cmocka_unit_test(the_profile_adds_up_to_the_machines_counts),
        cmocka_unit_test(each_instruction_gets_what_stepping_it_costs),
        cmocka_unit_test(coverage_counts_lines_across_restores_and_stops_at_a_fault),
    };
    const struct CMUnitTest commands[] = {
        cmocka_unit_test(the_command_profiles_and_covers),
        cmocka_unit_test(the_environment_gathers_every_machines_coverage),
    };
    return emu16_run_tests(on_each_system, .program = DOS_SUBJECT) +
           emu16_run_tests(on_each_system, .program = WIN16_SUBJECT) +
           cmocka_run_group_tests(commands, NULL, NULL);
}

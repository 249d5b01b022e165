/* Inclusive costs, callers, callgrind's format and branch coverage. */
#include <inttypes.h>
#include <stdio.h>

#include "emu16/cmocka.h"
#include "support/support.h"

#define GRAPH image_path("graph-dos-s.exe")

typedef struct function_costs {
    uint64_t own, inclusive, calls;
} function_costs;

/* Adds up a callgrind file as its viewers do. With `caller`, only its calls count. */
static function_costs costs_in(const char *file, const char *function, const char *caller)
{
    function_costs sum = {0};
    char current[64] = "";
    char callee[64] = "";
    bool is_call = false;
    bool is_wanted = false;
    for (const char *line = file; *line != '\0'; line = strchr(line, '\n') + 1) {
        if (sscanf(line, "fn=%63[^\n]", current) == 1 || sscanf(line, "cfn=%63[^\n]", callee) == 1)
            continue;
        if (strncmp(line, "calls=", 6) == 0) {
            is_call = true;
            is_wanted =
                strcmp(callee, function) == 0 && (caller == NULL || strcmp(current, caller) == 0);
            sum.calls += is_wanted ? strtoull(line + 6, NULL, 10) : 0;
        } else if (strncmp(line, "0x", 2) == 0) {
            const uint64_t cycles = strtoull(strchr(strchr(line, ' ') + 1, ' '), NULL, 10);
            sum.inclusive += is_call && is_wanted ? cycles : 0;
            sum.own += !is_call && strcmp(current, function) == 0 ? cycles : 0;
            is_call = false;
        }
    }
    return sum;
}

typedef struct profiled {
    const char *file;
    uint64_t cycles;
} profiled;

static profiled profile_call(emu16 *m, const char *function, uint16_t argument)
{
    emu16_profile *profile = emu16_start_profile(m);
    const uint64_t before = emu16_get_counts(m).cycles_8088;
    emu16_assert_returns(emu16_call(m, function, EMU16_U16(argument)));
    emu16_assert_ok(m, emu16_save_callgrind(profile, scratch_path("callgrind.out")));
    emu16_free_profile(profile);
    return (profiled){file_contents(scratch_path("callgrind.out"), NULL),
                      emu16_get_counts(m).cycles_8088 - before};
}

static void recursion_is_counted_once(void **state)
{
    const profiled p = profile_call(*state, "even", 10);
    const function_costs even = costs_in(p.file, "even", NULL);
    const function_costs odd = costs_in(p.file, "odd", "even");
    assert_int_equal(even.inclusive, p.cycles);
    assert_int_equal(even.own + odd.own, p.cycles);
    assert_int_equal(even.calls, 6);
    assert_int_equal(odd.calls, 5);
    assert_true(odd.inclusive > odd.own && odd.inclusive < p.cycles);
}

static void longjmp_ends_the_calls_that_it_leaves(void **state)
{
    const profiled p = profile_call(*state, "escapes", 0);
    const function_costs dive = costs_in(p.file, "dive", NULL);
    assert_int_equal(dive.calls, 4);
    assert_int_equal(dive.inclusive, dive.own + costs_in(p.file, "leap", NULL).own);
    const function_costs after = costs_in(p.file, "count_down", "escapes");
    assert_int_equal(after.inclusive, after.own);
    assert_int_equal(after.calls, 1); /* though it loops to its first instruction */
    assert_int_equal(costs_in(p.file, "escapes", NULL).inclusive, p.cycles);
}

static void a_jump_to_a_function_is_a_call(void **state)
{
    static const char *const pairs[][2] = {{"tail", "leaf"}, {"falls", "fallen"}, {"ping", "pong"}};
    for (size_t i = 0; i < 3; i++) {
        const profiled p = profile_call(*state, pairs[i][0], 1001);
        const function_costs second = costs_in(p.file, pairs[i][1], pairs[i][0]);
        assert_int_equal(costs_in(p.file, pairs[i][0], NULL).inclusive, p.cycles);
        assert_int_equal(second.inclusive, second.own);
        assert_int_equal(second.calls, i == 2 ? 1000 : 1);
    }
}

static void only_a_software_interrupt_is_charged_to_the_code_that_it_interrupts(void **state)
{
    emu16 *m = *state;
    emu16_assert_returns(emu16_call(m, "hook", EMU16_U16(0x60)));
    profiled p = profile_call(m, "interrupts", 0);
    assert_int_equal(costs_in(p.file, "handler", "interrupts").calls, 1);
    assert_int_equal(costs_in(p.file, "interrupts", NULL).inclusive, p.cycles);

    emu16_assert_returns(emu16_call(m, "hook", EMU16_U16(8)));
    p = profile_call(m, "busy", 0);
    const function_costs handler = costs_in(p.file, "handler", "(host or interrupt)");
    assert_int_equal(handler.calls, 4);
    assert_int_equal(costs_in(p.file, "busy", NULL).inclusive, p.cycles - handler.inclusive);
    const function_costs shared = costs_in(p.file, "count_down", NULL);
    assert_int_equal(shared.inclusive, shared.own);
    assert_int_equal(shared.calls, 44);
}

static unsigned line_of(const char *text)
{
    return line_with(FIXTURES_DIR "/guest/machine/graph.c", text);
}

static void coverage_has_branches_and_static_functions(void **state)
{
    emu16 *m = *state;
    emu16_profile *profile = emu16_start_profile(m);
    for (int i = -1; i < 3; i++)
        emu16_assert_returns(emu16_call(m, "classify", EMU16_U16(i)));
    emu16_assert_returns(emu16_call(m, "escapes"));
    emu16_assert_ok(m, emu16_save_coverage(profile, scratch_path("a.info")));
    emu16_free_profile(profile);
    const char *tracefile = file_contents(scratch_path("a.info"), NULL);
    const unsigned sign = line_of("the sign");
    const unsigned never = line_of("never reached");
    assert_contains(tracefile, formatted("BRDA:%u,0,0,3\nBRDA:%u,0,1,1\n", sign, sign));
    assert_contains(tracefile, formatted("BRDA:%u,0,0,-\nBRDA:%u,0,1,-\n", never, never));
    assert_contains(tracefile, "FNDA:4,dive\n");
    assert_contains(tracefile, "FNDA:0,unused\n");
}

static void the_command_shows_callers_and_keeps_other_files(void **state)
{
    (void)state;
    for (int i = 0; i < 2; i++) {
        const command_result result = run_emu16("run", "--profile", "--callgrind", "a.out", GRAPH);
        assert_int_equal(result.status, 0);
        const char *file = file_contents(scratch_path("a.out"), NULL);
        const char *row = strstr(strstr(result.err, "   inclusive"), "  3  even (graph.c)\n");
        assert_non_null(row);
        assert_int_equal(strtoull(strchr(row, '\n'), NULL, 10),
                         costs_in(file, "even", "main").inclusive);
        assert_contains(row, "   0   0.0%          2      from odd (graph.c)\n");
    }
    const char *notes = scratch_text("notes.txt", "mine");
    assert_int_equal(run_emu16("run", "--callgrind", notes, GRAPH).status, 125);
    assert_string_equal(file_contents(notes, NULL), "mine");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(recursion_is_counted_once),
        cmocka_unit_test(longjmp_ends_the_calls_that_it_leaves),
        cmocka_unit_test(a_jump_to_a_function_is_a_call),
        cmocka_unit_test(only_a_software_interrupt_is_charged_to_the_code_that_it_interrupts),
        cmocka_unit_test(coverage_has_branches_and_static_functions),
        cmocka_unit_test(the_command_shows_callers_and_keeps_other_files),
    };
    return emu16_run_tests(tests, .program = GRAPH);
}

/* Each assertion passes when it should, fails when it should, and says why. */
#include "support/subject.h"

#define assert_says(failure, part) assert_contains((failure) != NULL ? (failure) : "passed", part)

static emu16_result allocate(emu16 *m, unsigned size)
{
    return emu16_call(m, "malloc", EMU16_U16(size));
}

static emu16_result divide_by(emu16 *m, unsigned divisor)
{
    return emu16_call(m, "divide", EMU16_U16(6), EMU16_U16(divisor));
}

static uint16_t take_segment(emu16 *m, uint32_t bytes)
{
    return emu16_assert_returns(emu16_call(m, "take_segment", EMU16_U32(bytes))).u16;
}

static void a_failed_call_shows_its_cause_and_line(void **state)
{
    emu16 *m = *state;
    assert_int_equal(emu16_assert_returns(divide_by(m, 2)).u16, 3);
    const char *failure = emu16_expect_status(m, divide_by(m, 0).status, EMU16_OK);
    assert_says(failure, "expected \"ok\", but got \"fault\": divide error");
    assert_says(failure, formatted("subject.c:%u\n", subject_line("dividend / divisor")));
    failure = emu16_expect_pointer(emu16_call(m, "mallco"), false);
    assert_says(failure, "did you mean malloc?");
    failure = emu16_expect_status(m, EMU16_OK, EMU16_EXITED);
    assert_says(failure, "expected \"exited\", but it succeeded");
}

static void null_and_not_null_show_the_heap(void **state)
{
    emu16 *m = *state;
    const char *failure = emu16_expect_pointer(allocate(m, 100), true);
    assert_says(failure, "expected NULL, but the result ");
    assert_says(failure, "is the start of a used block");
    emu16_assert_null(allocate(m, 0xFFFF));
    failure = emu16_expect_pointer(allocate(m, 0xFFFF), false);
    assert_says(failure, "expected a pointer, but the call returned NULL\nsegment  kind");
    assert_says(failure, " fast ");
}

static void an_expected_fault_must_be_of_its_kind(void **state)
{
    emu16 *m = *state;
    const emu16_fault fault = emu16_assert_fault(divide_by(m, 0), EMU16_FAULT_DIVIDE);
    assert_string_equal(emu16_locate(m, fault.instruction).symbol.name, "divide");
    const char *failure = emu16_expect_fault(divide_by(m, 1), EMU16_FAULT_DIVIDE);
    assert_says(failure, "expected a divide error, but it succeeded");
    failure = emu16_expect_fault(divide_by(m, 0), EMU16_FAULT_OPCODE);
    assert_says(failure, "expected an invalid opcode, but got \"fault\": divide error");
}

static void a_wrong_count_lists_the_segments_or_the_calls(void **state)
{
    emu16 *m = *state;
    const unsigned before = emu16_segment_count(m);
    const uint16_t segment = take_segment(m, 4096);
    emu16_assert_segments(m, before + 1);
    const char *failure = emu16_expect_segments(m, before);
    assert_says(failure, formatted("from the system: %u, but expected %u", before + 1, before));
    assert_says(failure, formatted("\n%04X     block ", segment));

    const char *service = emu16_target_of(m) == EMU16_TARGET_DOS ? "21h/48h" : "GlobalAlloc";
    emu16_assert_services(m, service, 1);
    failure = emu16_expect_services(m, service, 2);
    assert_says(failure,
                formatted("calls to %s: 1, but expected 2\ncall 0: %s(", service, service));
    assert_says(failure, " heap16_os_get+");
}

static void damage_is_shown_with_the_blocks_before_it(void **state)
{
    emu16 *m = *state;
    emu16_far last = 0;
    for (int i = 0; i < 5; i++) {
        const emu16_far block = emu16_assert_not_null(allocate(m, 100));
        last = block > last ? block : last;
    }
    emu16_assert_heap_intact(m);
    emu16_assert_ok(m, emu16_write(m, last - 8, "\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF", 8));
    const char *failure = emu16_expect_heap_intact(m);
    assert_says(failure, formatted("the fast heap is damaged at %04X:", emu16_segment_of(last)));
    assert_says(failure, formatted("\n%04X     block ", emu16_segment_of(last)));
    assert_says(failure, "  used   fast\n");
    failure = emu16_expect_no_leaks(m);
    assert_says(failure, "is damaged");
}

static void leaks_are_counted_from_the_mark(void **state)
{
    emu16 *m = *state;
    emu16_assert_no_leaks(m);
    const emu16_far block = emu16_assert_not_null(allocate(m, 100));
    const uint16_t segment = take_segment(m, 4096);
    const char *failure = emu16_expect_no_leaks(m);
    assert_says(failure, " bytes in 2 blocks\n");
    assert_says(failure, formatted("%04X:0000    4096        0  used   system\n", segment));
    assert_says(failure, formatted("%04X:%04X     10", block >> 16, block & 0xFFFF));

    emu16_assert_returns(emu16_call(m, "return_segment", EMU16_U16(segment)));
    emu16_assert_returns(emu16_call(m, "free", EMU16_PTR(block)));
    emu16_assert_no_leaks(m); /* whether or not the heap keeps its empty segment */

    const emu16_far old = emu16_assert_not_null(allocate(m, 100));
    emu16_set_mark(m);
    emu16_assert_no_leaks(m);
    emu16_assert_not_null(allocate(m, 100));
    failure = emu16_expect_no_leaks(m);
    assert_says(failure, " bytes in 1 block\n");
    emu16_assert_returns(emu16_call(m, "free", EMU16_PTR(old)));
    emu16_assert_no_leaks(m); /* as if the block had moved */
}

static void each_test_starts_afresh(void **state)
{
    emu16 *m = *state;
    uint16_t score;
    emu16_assert_ok(m, emu16_read_variable(m, "score", &score, sizeof score));
    assert_int_equal(score, 7);
    emu16_assert_services(m, NULL, 0);
    emu16_assert_no_leaks(m);
    emu16_assert_returns(divide_by(m, 1));
    emu16_assert_not_null(allocate(m, 100));
    emu16_set_mark(m);
    emu16_set_budget(m, 1);
}

static void a_wrong_selector_count_says_who_owns_them(void **state)
{
    emu16 *m = *state;
    const unsigned before = emu16_selector_count(m);
    for (int i = 0; i < 1000; i++)
        take_segment(m, 32);
    emu16_assert_selectors(m, before + 1000);
    const char *failure = emu16_expect_selectors(m, before + 1);
    assert_says(failure,
                formatted("selectors in use: %u, but expected %u\n", before + 1000, before + 1));
    assert_says(failure, "block         1000            0\n");
    assert_says(failure, "and 999 more like it");
    assert_true(strlen(failure) < 1000);
}

static void a_limit_fault_shows_its_segment(void **state)
{
    emu16 *m = *state;
    const uint16_t segment = take_segment(m, 64);
    const emu16_result result = emu16_call(m, "poke", EMU16_PTR(emu16_make_far(segment, 64)));
    assert_int_equal(emu16_assert_fault(result, EMU16_FAULT_LIMIT).access,
                     emu16_make_far(segment, 64));
    const char *failure = emu16_expect_status(m, result.status, EMU16_OK);
    assert_says(failure, formatted("\n%04X     block ", segment));
}

/* ---- The macros, which a child process runs so that they can fail ---- */

#define DOOMED(name, assertion)                                                                    \
    static void name(void **state)                                                                 \
    {                                                                                              \
        emu16 *m = *state;                                                                         \
        assertion;                                                                                 \
    }

DOOMED(returns, emu16_assert_returns(divide_by(m, 0)))
DOOMED(not_null, emu16_assert_not_null(allocate(m, 0xFFFF)))
DOOMED(null, emu16_assert_null(allocate(m, 1)))
DOOMED(fault, emu16_assert_fault(divide_by(m, 1), EMU16_FAULT_DIVIDE))
DOOMED(status, emu16_assert_status(m, emu16_run(m), EMU16_FAULT))
DOOMED(ok, emu16_assert_ok(m, EMU16_NOT_FOUND))
DOOMED(selectors, emu16_assert_selectors(m, 1))
DOOMED(segments, emu16_assert_segments(m, 99))
DOOMED(services, emu16_assert_services(m, "21h/48h", 1))
DOOMED(no_leaks, (allocate(m, 1), emu16_assert_no_leaks(m)))
DOOMED(intact, (emu16_write(m, emu16_make_far(take_segment(m, 16) - 1, 0), "?", 1),
                emu16_assert_heap_intact(m)))

static void frees_twice(void **state)
{
    const emu16_far block = allocate(*state, 1).pointer;
    (void)emu16_call(*state, "free", EMU16_PTR(block));
    (void)emu16_call(*state, "free", EMU16_PTR(block));
}

static void overruns_and_then_fails(void **state)
{
    (void)emu16_call(*state, "memset", EMU16_PTR(allocate(*state, 1).pointer), EMU16_U16(0),
                     EMU16_U16(2));
    fail();
}

static int run_checked_tests(void)
{
    const struct CMUnitTest doomed[] = {cmocka_unit_test(frees_twice),
                                        cmocka_unit_test(overruns_and_then_fails)};
    return emu16_run_tests(doomed, .program = image_path("bugs-dos-l.exe"), .check = true);
}

static int run_doomed_tests(const char *program)
{
    const struct CMUnitTest doomed[] = {
        cmocka_unit_test(returns),   cmocka_unit_test(not_null), cmocka_unit_test(null),
        cmocka_unit_test(fault),     cmocka_unit_test(status),   cmocka_unit_test(ok),
        cmocka_unit_test(selectors), cmocka_unit_test(segments), cmocka_unit_test(services),
        cmocka_unit_test(no_leaks),  cmocka_unit_test(intact),
    };
    return emu16_run_tests(doomed, .program = program);
}

/* Which stream cmocka prints on depends on its version. */
static const char *output_of_doomed_tests(const char *program)
{
    const command_result result = run_tool("/proc/self/exe", program);
    assert_int_equal(result.status, 11);
    return formatted("%s%s", result.out, result.err);
}

static void every_macro_fails_its_test_at_the_callers_line(void **state)
{
    (void)state;
    const char *output = output_of_doomed_tests(DOS_SUBJECT);
    assert_contains(output, "DOS has no selectors");
    assert_contains(output, "test_assertions.c:");
    assert_null(strstr(output, "cmocka.h"));
    assert_contains(output_of_doomed_tests("absent.exe"), "emu16: cannot open absent.exe");
}

static void a_finding_fails_the_test_itself_and_is_shown_once(void **state)
{
    (void)state;
    const command_result result = run_tool("/proc/self/exe", "--check");
    const char *output = formatted("%s%s", result.out, result.err);
    assert_int_equal(result.status, 2);
    assert_contains(output, "[  FAILED  ] frees_twice");
    assert_contains(output, "overrun: ");
    assert_contains(output, "double-free: ");
    assert_null(strstr(strstr(output, "double-free: ") + 1, "double-free: "));
    assert_null(strstr(output, "teardown"));
}

static void a_leak_is_found_in_a_heap_that_cannot_be_walked(void **state)
{
    (void)state;
    /* The map now has malloc and free, but none of the names that a walk starts from. */
    scratch_text("other.map",
                 run_tool("sed", "s/_heap16_/_other1_/", image_path("bugs-dos-l.map")).out);
    const emu16_options options = {.program =
                                       scratch_copy("other.exe", image_path("bugs-dos-l.exe"))};
    emu16 *m = emu16_create_fixture(&options, NULL);
    (void)emu16_call(m, "free", EMU16_PTR(allocate(m, 1).pointer));
    emu16_assert_ok(m, emu16_mark_leaks(m));
    const emu16_far block = emu16_assert_not_null(allocate(m, 30));
    assert_contains(emu16_expect_no_leaks(m), "30 bytes in 1 block");
    emu16_assert_returns(emu16_call(m, "free", EMU16_PTR(block)));
    emu16_assert_no_leaks(m);
    emu16_destroy(m);
}

static void a_load_of_a_dll_leaks_until_it_is_undone(void **state)
{
    (void)state;
    emu16 *m = emu16_create(&(emu16_options){.program = image_path("keeper.dll")}, NULL);
    const emu16_far name = emu16_make_far(
        emu16_assert_returns(emu16_call(m, "GlobalAlloc", EMU16_U16(0), EMU16_U32(16))).u16, 0);
    emu16_assert_ok(m, emu16_write(m, name, "KEEPER", sizeof "KEEPER"));
    emu16_set_mark(m);
    const uint16_t library =
        emu16_assert_returns(emu16_call(m, "LoadLibrary", EMU16_U32(name))).u16;
    const char *failure = emu16_expect_no_leaks(m);
    assert_says(failure, "a load of KEEPER has not been undone");
    emu16_assert_returns(emu16_call(m, "FreeLibrary", EMU16_U16(library)));
    emu16_assert_no_leaks(m);
    emu16_destroy(m);
}

static void a_heap_in_memory_that_was_given_back_is_damaged(void **state)
{
    emu16 *m = *state;
    const emu16_far block = emu16_assert_not_null(allocate(m, 100));
    emu16_assert_returns(emu16_call(m, "return_segment", EMU16_U16(emu16_segment_of(block))));
    assert_says(emu16_expect_heap_intact(m), "the fast heap is damaged");
}

int main(int argc, char **argv)
{
    if (argc > 1)
        return strcmp(argv[1], "--check") == 0 ? run_checked_tests() : run_doomed_tests(argv[1]);
    const struct CMUnitTest on_each_system[] = {
        cmocka_unit_test(a_heap_in_memory_that_was_given_back_is_damaged),
        cmocka_unit_test(a_failed_call_shows_its_cause_and_line),
        cmocka_unit_test(null_and_not_null_show_the_heap),
        cmocka_unit_test(an_expected_fault_must_be_of_its_kind),
        cmocka_unit_test(a_wrong_count_lists_the_segments_or_the_calls),
        cmocka_unit_test(damage_is_shown_with_the_blocks_before_it),
        cmocka_unit_test(leaks_are_counted_from_the_mark),
        cmocka_unit_test(each_test_starts_afresh),
        cmocka_unit_test(each_test_starts_afresh),
    };
    const struct CMUnitTest on_win16[] = {
        cmocka_unit_test(a_wrong_selector_count_says_who_owns_them),
        cmocka_unit_test(a_limit_fault_shows_its_segment),
        cmocka_unit_test(a_load_of_a_dll_leaks_until_it_is_undone),
        cmocka_unit_test(a_finding_fails_the_test_itself_and_is_shown_once),
        cmocka_unit_test(a_leak_is_found_in_a_heap_that_cannot_be_walked),
        cmocka_unit_test(every_macro_fails_its_test_at_the_callers_line),
    };
    return emu16_run_tests(on_each_system, .program = DOS_SUBJECT) +
           emu16_run_tests(on_each_system, .program = WIN16_SUBJECT) +
           emu16_run_tests(on_win16, .program = WIN16_SUBJECT);
}

#include "base/text.h"
#include "machine/machine.h"
#include "support/replays.h"
#include "support/rows.h"

#define TOY_TRACE "a 1 10\na 2 21\nr 1 40\nf 2\na 2 5\n# a request for 9000 bytes gave NULL\nf 1\n"

static const char *const toys[] = {"toy-dos-l.exe", "toy-win16-s.exe"};

static emu16 *open_toy(size_t index)
{
    emu16 *m = emu16_create(&(emu16_options){.program = image_path(toys[index]),
                                             .arguments = (const char *[]){"allocate", NULL}},
                            NULL);
    assert_non_null(m);
    return m;
}

static void list_event(void *text, const emu16_block_event *event)
{
    static const char letters[] = "armdfLB!s";
    if (event->source >= EMU16_FROM_HEAP)
        text_print(text_buffer_writer(text), "%c%u%s ", letters[event->change], event->requested,
                   event->source == EMU16_FROM_POOL ? "(pool)"
                   : event->is_for_heap             ? "(arena)"
                                                    : "");
}

/* The toy's calloc and realloc call its malloc, and its pool takes a block from malloc too. */
static void each_request_is_one_event(void **state)
{
    (void)state;
    for (size_t i = 0; i < 2; i++) {
        emu16 *m = open_toy(i);
        text_buffer text = {0};
        const emu16_observer observer = {.block = list_event, .context = &text};
        emu16_assert_ok(m, emu16_add_observer(m, &observer));
        emu16_assert_ok(m, emu16_name_allocators(
                               m, (const char *[]){"pool_get=malloc", "pool_put=free", NULL}));
        emu16_assert_status(m, emu16_run(m), EMU16_EXITED);
        assert_string_equal(
            text.bytes,
            "a10 a21 r40 f21 a5 !9000 f40 a108(arena) a8(pool) f108(arena) f8(pool) f5 ");
        emu16_destroy(m);
        free(text.bytes);
    }
}

static void a_program_that_is_loaded_later_is_watched(void **state)
{
    (void)state;
    emu16 *m = emu16_create(NULL, NULL);
    text_buffer text = {0};
    emu16_recorder *recorder = emu16_start_recorder(m, text_buffer_writer(&text));
    emu16_assert_ok(m, emu16_load(m, image_path(toys[0]), (const char *[]){"allocate", NULL}));
    emu16_assert_status(m, emu16_run(m), EMU16_EXITED);
    assert_string_equal(text.bytes, TOY_TRACE "a 1 108\nf 1\nf 2\n");

    assert_int_equal(emu16_end_recorder(recorder), EMU16_OK);
    free(text.bytes);
    emu16_destroy(m);
}

static void a_replay_reports_the_same_kinds(void **state)
{
    (void)state;
    test_replay t = open_replay("a 5 10\na 6 21\nr 5 40\nf 6\nf 6\nr 7 5\nr 5 9000\nr 5 0\n",
                                .program = image_path(toys[0]));
    text_buffer text = {0};
    const emu16_observer observer = {.block = list_event, .context = &text};
    emu16_assert_ok(t.m, machine_observe(t.m, &observer));
    emu16_assert_ok(t.m, emu16_replay_run(t.replay, UINT64_MAX));
    assert_string_equal(text.bytes, "a10 a21 r40 f21 a5 !9000 f40 ");
    free(text.bytes);
    close_replay(&t);
}

static void run_records_a_trace_with_the_users_own_functions(void **state)
{
    (void)state;
    for (size_t i = 0; i < 2; i++) {
        const command_result result =
            run_emu16("run", "--trace", "out.trace", "--allocator", "pool_get=malloc",
                      "--allocator", "pool_put=free", image_path(toys[i]), "allocate");
        assert_string_equal(result.out, "refused");
        assert_int_equal(result.status, 0);
        assert_string_equal(file_contents(scratch_path("out.trace"), NULL),
                            formatted("# Recorded from %s (%s)\n" TOY_TRACE "a 1 8\nf 1\nf 2\n",
                                      toys[i], i == 0 ? "DOS, model l" : "Win16, model s"));
        assert_int_equal(run_emu16("replay", "out.trace").status, 0);
    }
}

static void an_allocator_may_be_named_with_its_module(void **state)
{
    (void)state;
    const char *toy = scratch_copy("toy.exe", image_path(toys[0]));
    scratch_copy("toy.map", image_path("toy-dos-l.map"));
    assert_int_equal(run_emu16("run", "--trace=named", "--allocator=TOY!pool_get=malloc",
                               "--allocator=toy.exe!pool_put=free", toy, "allocate")
                         .status,
                     0);
    assert_contains(file_contents(scratch_path("named"), NULL), TOY_TRACE "a 1 8\nf 1\nf 2\n");
    assert_int_equal(
        run_emu16("run", "--check", "--allocator=OTHER!pool_get=malloc", toy, "allocate").status,
        125);
}

static const char *const checker_options[] = {"--check", "--fail-alloc=each"};

static void the_checker_and_its_trials_leave_the_trace_as_it_is(void **state)
{
    const char *option = *state;
    run_emu16("run", "--trace=checked", option, image_path(toys[0]), "allocate");
    assert_string_equal(strchr(file_contents(scratch_path("checked"), NULL), '\n') + 1,
                        TOY_TRACE "a 1 108\nf 1\nf 2\n");
}

static void assert_refused(command_result result, const char *cause)
{
    assert_int_equal(result.status, 125);
    assert_string_equal(result.out, "");
    assert_contains(result.err, cause);
    assert_string_equal(file_contents(scratch_path("kept"), NULL),
                        "# Recorded from an earlier run");
}

static void a_trace_that_cannot_be_made_is_refused_before_the_run(void **state)
{
    (void)state;
    const char *toy = image_path(toys[0]);

    scratch_text("kept", "# Recorded from an earlier run");

    assert_refused(run_emu16("run", "--trace=kept", "--allocator=pool_got=malloc", toy, "allocate"),
                   "did you mean pool_get?");
    assert_refused(run_emu16("run", "--trace=kept", "--allocator=pool_get=new", toy, "allocate"),
                   "is not NAME=LIKE");
    assert_refused(run_emu16("run", "--trace=kept", "--gdb=1234", toy), "cannot follow");
    assert_refused(run_emu16("run", "--trace=absent/t", toy, "allocate"), "absent/t");
}

static void count_move(void *moves, const emu16_block_event *event)
{
    *(unsigned *)moves += event->change == EMU16_BLOCK_MOVED;
}

static void an_ems_block_is_followed_when_it_moves(void **state)
{
    (void)state;
    static const char code[] =
        "\xB4\x43\xBB\x02\x00\xCD\x67\x89\xD5" /* two pages; handle in BP */
        "\xB4\x43\xBB\x01\x00\xCD\x67\x52"     /* one page, just after them; push handle */
        "\xB4\x51\xBB\x05\x00\x89\xEA\xCD\x67" /* five pages instead of the two */
        "\x5A\xB4\x45\xCD\x67"                 /* free the one page */
        "\xB8\x00\x4C\xCD\x21";
    emu16 *m = emu16_create(&(emu16_options){.program = scratch_file("move.com", code, sizeof code),
                                             .ems_kib = 256,
                                             .check = true},
                            NULL);
    unsigned moves = 0;
    const emu16_observer observer = {.block = count_move, .context = &moves};
    emu16_assert_ok(m, emu16_add_observer(m, &observer));
    emu16_assert_status(m, emu16_run(m), EMU16_EXITED);
    assert_int_equal(moves, 1);
    assert_int_equal(emu16_assert_finding(m, EMU16_FOUND_LEAK, NULL).size, 5 * 16384);
    assert_int_equal(emu16_check_totals_of(m).findings, 1);
    emu16_destroy(m);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_ems_block_is_followed_when_it_moves),
        cmocka_unit_test(each_request_is_one_event),
        cmocka_unit_test(an_allocator_may_be_named_with_its_module),
        cmocka_unit_test(a_program_that_is_loaded_later_is_watched),
        cmocka_unit_test(a_replay_reports_the_same_kinds),
        cmocka_unit_test(run_records_a_trace_with_the_users_own_functions),
        cmocka_unit_test(a_trace_that_cannot_be_made_is_refused_before_the_run),
    };
    add_string_rows(the_checker_and_its_trials_leave_the_trace_as_it_is, checker_options);
    return cmocka_run_group_tests(tests, NULL, NULL) + run_rows();
}

/* The settings and extra operations of tp55 and tp60 in a trace. */
#include "support/rows.h"

static command_result replay(const char *heap, const char *trace)
{
    return run_emu16("replay", "--heap", heap, "--fields", scratch_text("t.trace", trace));
}

static void heapsize_stands_for_the_m_directive(void **state)
{
    (void)state;
    assert_contains(replay("tp60", "# set heapsize 4096\na 1 96\n").out, "MemAvail=4000 ");
}

static void heap_error_frees_the_block_that_the_id_holds_by_then(void **state)
{
    (void)state;
    assert_contains(
        replay("tp60", "# set heapsize 4096\ne 2 1\na 2 1000\na 1 3000\na 3 2000\n").out,
        "a 3 2000 -> addr=1000 HeapPtr=3000 FreeList=3000 MemAvail=1096 "
        "MaxAvail=1096 HeapError=2000,0\n");
}

static const struct refusal {
    const char *trace, *cause;
} refusals[] = {{"n 8\n", "6.0 has no FreeMin"},
                {"d 0 65536\n", "at most 65535"},
                {"e 5\n", "from 0 to 4"},
                {"# set heapsize 700000\na 1 1\n", "DOS has no room"},
                {"a 1 1\n# set heapsize 4096\nf 1\n", "before the first"}};

static void what_turbo_pascal_cannot_do_is_refused(void **state)
{
    const struct refusal *row = *state;
    assert_command_refused(replay("tp60", row->trace), row->cause);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(heapsize_stands_for_the_m_directive),
        cmocka_unit_test(heap_error_frees_the_block_that_the_id_holds_by_then),
    };
    add_table_rows(what_turbo_pascal_cannot_do_is_refused, refusals, cause);
    return cmocka_run_group_tests(tests, NULL, NULL) + run_rows();
}

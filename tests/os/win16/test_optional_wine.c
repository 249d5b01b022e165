/* Runs the conformance program under Wine, and compares its verdicts with emu16's. */
#include "base/array.h"
#include "machines.h"

/* Where Wine 8.0 departs from Microsoft's documents or traces, or does not model the matter. */
static const struct {
    const char *check, *wine;
} differences[] = {
    {"calls_clobber_registers", "keeps ES, and leaves CX alone in GlobalAlloc"},
    {"plain_locks_do_not_count", "counts every lock"},
    {"lock_count_sticks_at_255", "lets the count wrap"},
    {"locked_block_is_not_freed", "frees it"},
    {"bad_handles_are_refused", "locks a freed handle"},
    {"largest_block_is_limited", "refuses the documented largest size"},
    {"freed_selector_comes_back_first", "takes the lowest free selector"},
    {"shortage_discards_the_oldest", "does not run short"},
    {"owner_may_refuse_a_discard", "does not run short"},
    {"free_all_frees_the_tasks_blocks", "leaves the blocks"},
    {"moveable_blocks_come_from_the_top", "takes them from the low end"},
    {"compaction_moves_unlocked_blocks_up", "grows any heap, and compacts downwards"},
    {"local_shortage_discards", "grows any heap"},
    {"bad_local_handles_are_refused", "frees the heap's own block, and crashes"},
    {"only_local_shrink_gives_memory_back", "does not shrink"},
    {"notify_function_is_consulted", "grows the heap without asking"},
    {"alias_of_a_huge_block_is_tiled", "frees only the first selector"},
    {"selector_can_be_aimed", "does not count a blank selector as writable"},
    {"constants_are_imported", "has the BIOS data at another linear address"},
    {"fixed_block_of_a_library_stays_put", "grows it without GMEM_MOVEABLE"},
    {"module_knows_its_file", "keeps the host's lower case"},
    {"divide_error_reaches_its_handler", "does not pass the exception on"},
    {"x87_is_reached_through_win87em", "pops no value"},
    {"interrupts_describe_the_machine", "does not run the BIOS tick count"},
    {"clocks_advance", "does not run the BIOS tick count"}};

/* One X server and one prefix serve all the checks, which are the script's arguments. */
static const char script[] =
    "export WINEPREFIX=\"$PWD/prefix\" WINEARCH=win32 WINEDEBUG=-all\n"
    "export WINEDLLOVERRIDES=mscoree,mshtml,winedbg.exe=\n"
    "wine wineboot -i || exit\n"
    "for check; do timeout 10 wine kernel16.exe \"$check\" >\"$check.out\" 2>/dev/null; done\n"
    "for job in order checks walks; do timeout 10 wine desk.exe $job >$job.desk 2>/dev/null; done\n"
    "wineserver -k\n"
    "wineserver -w\n";

static const char *known_difference(const char *check)
{
    for (size_t i = 0; i < COUNT_OF(differences); i++) {
        if (strcmp(check, differences[i].check) == 0)
            return differences[i].wine;
    }
    return NULL;
}

static void wine_agrees_but_for_the_known_differences(void **state)
{
    (void)state;
    if (run_command(NULL, ARGUMENTS("sh", "-c", "command -v wine && command -v xvfb-run")).status)
        skip_because("it needs the packages wine, wine32:i386, xvfb and xauth");
    copy_without_map("kernel16.exe");
    copy_without_map("keeper.dll");
    copy_without_map("desk.exe");
    const char *const *checks = conformance_checks();
    const char *command[5 + MOST_CHECKS] = {"xvfb-run", "-a", "sh", scratch_text("run.sh", script)};
    for (size_t i = 0; checks[i] != NULL; i++)
        command[4 + i] = checks[i];
    const command_result result = run_command(NULL, command);
    if (result.status != 0)
        fail_msg("Wine did not start: %s", result.err);

    unsigned surprises = 0;
    for (; *checks != NULL; checks++) {
        const char *ours = run_emu16("run", "kernel16.exe", *checks).out;
        const char *theirs = file_contents(scratch_path(formatted("%s.out", *checks)), NULL);
        const char *difference = known_difference(*checks);
        const bool is_same = strcmp(ours, theirs) == 0;
        if (is_same != (difference == NULL))
            print_error("%s: emu16 printed\n%sand Wine\n%s", *checks, ours, theirs);
        else if (!is_same)
            print_message("%s: Wine %s\n", *checks, difference);
        surprises += is_same != (difference == NULL);
    }
    assert_int_equal(surprises, 0);
    assert_string_equal(run_emu16("run", "desk.exe", "checks").out,
                        file_contents(scratch_path("checks.desk"), NULL));

    /* Wine also shows a metafile's closing record, and its walk of the brushes finds no yellow. */
    assert_string_equal(file_contents(scratch_path("walks.desk"), NULL), "531 1051 0 brushes 1\n");

    const char *choice = scratch_text("order.txt", "key M");
    assert_string_equal(run_emu16("run", "--script", choice, "desk.exe", "order").out,
                        file_contents(scratch_path("order.desk"), NULL));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(wine_agrees_but_for_the_known_differences)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

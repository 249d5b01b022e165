/*
 * Fails when the heap gets slower, greedier or larger. The counts are exact, and the margin only
 * allows for their rounding here. After an improvement, lower the figures to what `emu16 replay`
 * prints.
 */
#include "support/replays.h"
#include "support/rows.h"

typedef struct limits {
    const char *trace;
    double instructions, bus_bytes; /* for each operation */
    unsigned longest;
    unsigned peak_bytes;
} limits;

static const limits on_dos[] = {
    {"awk-index", 39.1, 130.2, 407, 152592},   {"churn", 48.6, 157.8, 528, 264976},
    {"fill", 76.1, 254.2, 968, 574336},        {"grow", 97.2, 416.2, 302, 217120},
    {"lua-compile", 81.6, 268.1, 447, 291792}, {"lua-trees", 51.2, 164.9, 359, 94208},
    {"near", 45.9, 146.6, 340, 46080},         {"phases", 68.8, 227.4, 441, 206816},
};

static emu16_replay_totals replay(const char *name, emu16_target target)
{
    const char *trace = file_contents(formatted(FIXTURES_DIR "/traces/%s.trace", name), NULL);
    test_replay t =
        open_replay(trace, .target = target, .model = strcmp(name, "near") == 0 ? 's' : 'l');
    emu16_assert_ok(t.m, emu16_replay_run(t.replay, UINT64_MAX));
    const emu16_replay_totals totals = emu16_replay_totals_of(t.replay);
    close_replay(&t);
    return totals;
}

static void assert_at_most(const char *trace, const char *what, double found, double limit)
{
    if (found > limit + 0.05)
        fail_msg("%s: %s rose from %.1f to %.1f", trace, what, limit, found);
}

static void no_trace_costs_more_than_it_did(void **state)
{
    const limits *l = *state;
    emu16_replay_totals totals = replay(l->trace, EMU16_TARGET_DOS);
    double operations = (double)totals.operations;
    assert_at_most(l->trace, "instructions", (double)totals.cost.instructions / operations,
                   l->instructions);
    assert_at_most(l->trace, "bus bytes", (double)totals.cost.bus_bytes / operations, l->bus_bytes);
    assert_at_most(l->trace, "the longest call", (double)totals.worst_instructions, l->longest);
    assert_at_most(l->trace, "peak memory", totals.peak_bytes, l->peak_bytes);
    if (totals.failures != 0)
        assert_true(totals.live_bytes_at_first_failure >= 580226);
}

static void a_megabyte_of_blocks_fits_seventeen_selectors(void **state)
{
    (void)state;
    assert_true(replay("fill", EMU16_TARGET_WIN16).peak_selectors <= 17);
}

static unsigned long segment_size(const char *map, const char *name)
{
    const char *line = strstr(map, formatted("\n%s ", name));
    assert_non_null(line);
    const char *size = strchr(line + 1, '\n');
    while (size[-1] != ' ')
        size--;
    return strtoul(size, NULL, 16);
}

static const char *const maps[] = {"fast_minimal-dos-l.map", "fast_minimal-win16-l.map"};

/* The data segments hold the start-up code's variables too. */
static void malloc_realloc_and_free_take_5_kib_of_code_and_1_of_dgroup(void **state)
{
    const char *name = *state;
    const char *map = file_contents(image_path(name), NULL);
    assert_at_most(name, "code", (double)segment_size(map, "HEAP16_TEXT"), 5120);
    assert_at_most(name, "data", (double)(segment_size(map, "_DATA") + segment_size(map, "_BSS")),
                   1024);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_megabyte_of_blocks_fits_seventeen_selectors),
    };
    add_table_rows(no_trace_costs_more_than_it_did, on_dos, trace);
    add_string_rows(malloc_realloc_and_free_take_5_kib_of_code_and_1_of_dgroup, maps);
    return cmocka_run_group_tests(tests, NULL, NULL) + run_rows();
}

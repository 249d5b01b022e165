/* The handle heap with blocks in XMS, EMS and a file, and what the tools make of that. */
#include <string.h>
#include <sys/stat.h>

#include "emu16/cmocka.h"
#include "emu16/hooks.h"
#include "emu16/services.h"
#include "heap16/handles.h"
#include "support/rows.h"
#include "variables.h"

#define PROGRAM "handles-swap-dos-s.exe"
#define POOL_KIB 10000U

typedef struct store {
    const char *name, *number;
} store;

static const store stores[] = {{"XMS", "1"}, {"EMS", "2"}, {"a file", "4"}};

static const char *new_folder(void)
{
    static unsigned count;
    const char *folder = scratch_path(formatted("drive%u", count++));
    assert_int_equal(mkdir(folder, 0700), 0);
    return folder;
}

static const char *files_in(const char *folder)
{
    return run_tool("find", folder, "-type", "f").out;
}

static bool count_handle(void *context, const emu16_segment *segment)
{
    *(unsigned *)context += emu16_is_ems_or_xms(segment->kind);
    return true;
}

static unsigned handles_held(emu16 *m)
{
    unsigned count = 0;
    emu16_assert_ok(m, emu16_each_segment(m, count_handle, &count));
    return count;
}

/* ---- Whole programs ---- */

static bool one_in(uint32_t *seed, unsigned odds)
{
    return random_below(seed, odds) == 0;
}

static bool refuse_at_random(void *context, const char *service, uint32_t bytes)
{
    (void)bytes;
    return strncmp(service, "21h", 3) == 0 || !one_in(context, 3);
}

static emu16_status fail_at_random(void *context, emu16_activation *call)
{
    call->skip = one_in(context, 12);
    call->result.u16 = 0;
    return EMU16_OK;
}

static void intercept_transfers(emu16 *m, emu16_status (*enter)(void *, emu16_activation *),
                                void *context)
{
    emu16_interceptor way = {.returns = EMU16_ARGUMENT_16, .enter = enter, .context = context};
    way.parameters[0] = way.parameters[2] = way.parameters[3] = EMU16_ARGUMENT_16;
    way.parameters[1] = EMU16_ARGUMENT_32;
    emu16_assert_ok(m, emu16_find_function(m, "heap16_hh_transfer", &way.function));
    emu16_assert_ok(m, emu16_intercept(m, &way));
}

static void eight_mib_come_back_whatever_is_refused(void **state)
{
    const store *row = *state;
    const char *drive = new_folder();
    emu16 *m = emu16_create(&(emu16_options){.program = image_path(PROGRAM),
                                             .arguments = (const char *[]){"8", row->number, NULL},
                                             .drive = drive,
                                             .xms_kib = POOL_KIB,
                                             .ems_kib = POOL_KIB},
                            NULL);
    assert_non_null(m);
    uint32_t seed = 1;
    emu16_set_memory_gate(m, refuse_at_random, &seed);
    intercept_transfers(m, fail_at_random, &seed);
    emu16_assert_status(m, emu16_run(m), EMU16_EXITED);
    assert_string_equal(emu16_output(m, 1), "intact after refusals\n");
    assert_int_equal(handles_held(m), 0);
    assert_string_equal(files_in(drive), "");
    emu16_destroy(m);
}

static command_result run_checked(const char *what, const char *where)
{
    const char *drive = new_folder();
    const command_result result = run_emu16("run", "--check", "--drive", drive, "--xms", "2000",
                                            "--ems", "2000", image_path(PROGRAM), what, where);
    assert_string_equal(files_in(drive), "");
    return result;
}

static void a_sound_program_has_no_findings(void **state)
{
    const store *row = *state;
    for (const char *what = "1pk"; *what != '\0'; what++) {
        const command_result result = run_checked(formatted("%c", *what), row->number);
        assert_null(strstr(result.out, "failed"));
        assert_int_equal(result.status, 0);
    }
}

/* Each run needs most of the pool, so the second fails unless the first has given it back. */
static void the_stores_go_back_however_the_program_ends(void **state)
{
    const store *row = *state;
    const char *drive = new_folder();
    const char *script = formatted("@swap t %s\r\n@swap t %s\r\n", row->number, row->number);
    assert_int_equal(run_tool("sh", "-c",
                              "cp \"$0\" \"$1\"/swap.exe && printf %s \"$2\" >\"$1\"/twice.bat",
                              image_path(PROGRAM), drive, script)
                         .status,
                     0);
    const command_result result = run_emu16("run", "--drive", drive, "--xms", "1500", "--ems",
                                            "1500", formatted("%s/twice.bat", drive));
    assert_string_equal(result.out, "intact\nintact\n");
    assert_string_equal(run_tool("find", drive, "-type", "f", "-size", "+100k").out, "");
}

static uint32_t dos_vector(emu16 *m)
{
    uint32_t vector;
    emu16_assert_ok(m, emu16_read(m, emu16_make_far(0, 4 * 0x21), &vector, sizeof vector));
    return vector;
}

static void a_stale_pointer_is_found_even_if_its_place_is_taken(void **state)
{
    const store *row = *state;
    const char *vacated = run_checked("s", row->number).err;
    assert_contains(vacated, "use-after-move");
    assert_contains(vacated, "which has been swapped out");
    assert_contains(vacated, "use_stale_pointer");
    assert_contains(run_checked("r", row->number).err, "from before blocks were swapped out");
}

static void a_swapped_block_leaks_only_if_nothing_names_it(void **state)
{
    const store *row = *state;
    assert_contains(run_checked("k", row->number).err, "no error: 1004 bytes in 1 block");
    const char *lost = run_checked("l", row->number).err;
    assert_contains(lost, "the 1004-byte swapped-out block with handle 4323 is lost");
    assert_contains(lost, "no error: 1002 bytes in 1 block");
}

static void the_report_and_the_trace_count_each_block_once(void **state)
{
    (void)state;
    assert_int_equal(run_emu16("run", "--xms", "2000", "--trace", "swap.trace", "--json",
                               "swap.json", image_path(PROGRAM), "p", "1")
                         .status,
                     0);
    unsigned counts[2] = {0};
    for (const char *line = file_contents(scratch_path("swap.trace"), NULL); *line != '\0';
         line = strchr(line, '\n') + 1) {
        counts[0] += *line == 'a';
        counts[1] += *line == 'f';
        assert_int_not_equal(*line, 'r');
    }
    assert_int_equal(counts[0], 61);
    assert_int_equal(counts[1], 61);
    const char *report = file_contents(scratch_path("swap.json"), NULL);
    assert_contains(report, "\"operations\":122,");
    assert_contains(report, "\"peak_live_bytes\":31000,");
}

/* ---- A call at a time ---- */

#define hh(name, ...) emu16_assert_returns(emu16_call(m, "heap16_hh_" name, __VA_ARGS__))
#define Halloc(bytes) hh("Halloc", EMU16_U32(bytes)).u16
#define with_handle(name, handle) hh(name, EMU16_U16(handle))

static emu16 *open_machine(emu16_options options)
{
    options.program = options.program != NULL ? options.program : image_path("handles-dos-l.exe");
    emu16 *m = emu16_create_fixture(&options, NULL);
    assert_non_null(m);
    return m;
}

static unsigned init(emu16 *m, uint32_t bytes, uint32_t total, unsigned where)
{
    return hh("InitHeapSwapping", EMU16_U16(100), EMU16_U32(bytes), EMU16_U32(total),
              EMU16_U16(where))
        .u16;
}

static void the_stores_fill_in_turn_and_only_when_needed(void **state)
{
    (void)state;
    const char *drive = new_folder();
    assert_int_equal(mkdir(formatted("%s/SPARE", drive), 0700), 0);
    emu16 *m = open_machine(
        (emu16_options){.drive = drive,
                        .environment = (const char *[]){"TEMP=C:\\GONE", "TMP=C:\\SPARE\\", NULL},
                        .xms_kib = 128,
                        .ems_kib = 128});
    const uint32_t unhooked = dos_vector(m);
    assert_int_equal(init(m, 50000, 1000000, HEAP16_HH_ANY_STORE), 1);
    static const unsigned held[] = {0, 1, 2, 2, 2, 2};
    for (unsigned i = 0; i < COUNT_OF(held); i++) {
        assert_int_equal(Halloc(50000), i + 1);
        assert_int_equal(handles_held(m), held[i]);
        assert_int_equal(dos_vector(m) == unhooked, i == 0);
        assert_int_equal(strstr(files_in(drive), "/SPARE/") != NULL, i == 5);
    }
    assert_int_equal(variable(m, "HeapSwapped", 4), 250000);
    assert_int_equal(variable(m, "HeapUnused", 4), 700000);
    assert_int_equal(with_handle("UnInitHeap", 0).u16, 1);
    assert_int_equal(dos_vector(m), unhooked);
    assert_int_equal(handles_held(m), 0);
    assert_string_equal(files_in(drive), "");
    emu16_assert_no_leaks(m);
    emu16_destroy(m);
}

static void full_stores_fail_halloc_and_strand_no_block(void **state)
{
    (void)state;
    emu16 *m = open_machine((emu16_options){.xms_kib = 64});
    assert_int_equal(init(m, 20000, 1000000, HEAP16_HH_XMS | HEAP16_HH_EMS), 1);
    assert_fails(m, Halloc(20001), HEAP16_HH_ERR_SIZETOOLARGE);
    for (unsigned handle = 1; handle <= 4; handle++)
        assert_int_equal(Halloc(16000), handle);
    assert_fails(m, Halloc(16000), HEAP16_HH_ERR_SIZETOOLARGE);
    for (unsigned handle = 1; handle <= 4; handle++)
        assert_int_not_equal(with_handle("Hpin", handle).u32 * with_handle("Hunpin", handle).u16,
                             0);

    assert_int_not_equal(with_handle("Hpin", 4).u32, 0);
    assert_fails(m, with_handle("Hpointer", 1).u32, HEAP16_HH_ERR_SIZETOOLARGE);
    assert_int_equal(with_handle("Hsize", 1).u32, 16000);
    assert_int_equal(with_handle("Hfree", 1).u16, 1);
    assert_int_equal(variable(m, "HeapSwapped", 4), 32000);
    emu16_assert_heap_intact(m);
    emu16_destroy(m);
}

static void a_block_in_use_outlasts_those_that_are_not(void **state)
{
    (void)state;
    emu16 *m = open_machine((emu16_options){.xms_kib = 256});
    assert_int_equal(init(m, 5000, 100000, HEAP16_HH_XMS), 1);
    const unsigned favourite = Halloc(1000);
    const emu16_far place = with_handle("Hpointer", favourite).u32;
    for (int i = 0; i < 30; i++) {
        assert_int_not_equal(Halloc(1000), 0);
        assert_int_equal(with_handle("Hpointer", favourite).u32, place);
    }
    emu16_destroy(m);
}

static void the_walker_counts_blocks_that_are_out(void **state)
{
    (void)state;
    emu16 *m = open_machine((emu16_options){.xms_kib = 256});
    assert_int_equal(init(m, 5000, 100000, HEAP16_HH_XMS), 1);
    assert_int_equal(Halloc(4000) + Halloc(3000), 3);
    emu16_assert_ok(m, emu16_mark_leaks(m));
    assert_int_not_equal(with_handle("Hpointer", 1).u32, 0);
    emu16_assert_no_leaks(m);

    assert_int_equal(Halloc(2002), 3);
    assert_int_not_equal(with_handle("Hpointer", 1).u32, 0);
    assert_int_equal(variable(m, "HeapSwapped", 4), 5002);
    const char *complaint = emu16_expect_no_leaks(m);
    assert_non_null(complaint);
    assert_contains(complaint, "F000:0003");
    emu16_destroy(m);
}

static void bad_sizes_are_refused(void **state)
{
    emu16 *m = open_machine((emu16_options){.program = image_path(*state)});
    assert_fails(m, init(m, 0, 1000, HEAP16_HH_ANY_STORE), HEAP16_HH_ERR_SIZETOOSMALL);
    assert_fails(m, init(m, 1000, 999, HEAP16_HH_ANY_STORE), HEAP16_HH_ERR_SIZETOOSMALL);
    assert_fails(m, init(m, 1000, HEAP16_HH_MAX_TOTAL + 1, HEAP16_HH_ANY_STORE),
                 HEAP16_HH_ERR_SIZETOOLARGE);
    emu16_assert_no_leaks(m);
    assert_int_equal(init(m, 1000, 200000, HEAP16_HH_ANY_STORE), 1);
    assert_int_equal(variable(m, "HeapUnused", 4), 200000);
    assert_fails(m, init(m, 1000, 200000, HEAP16_HH_ANY_STORE), HEAP16_HH_ERR_ALREADYINIT);
    emu16_destroy(m);
}

/* The estimated 8088 cycles of Hpointer in release 0.1.0, which could not swap. */
#define PLAIN_CYCLES 1303U

static void a_resident_block_costs_less_than_twice_as_much(void **state)
{
    (void)state;
    emu16 *m = open_machine((emu16_options){0});
    assert_int_equal(init(m, 5000, 100000, HEAP16_HH_XMS), 1);
    const unsigned handle = Halloc(1000);
    const uint64_t before = emu16_get_counts(m).cycles_8088;
    assert_int_not_equal(with_handle("Hpointer", handle).u32, 0);
    assert_uint_in_range(emu16_get_counts(m).cycles_8088 - before, 1, 2 * PLAIN_CYCLES);
    emu16_destroy(m);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_report_and_the_trace_count_each_block_once),
        cmocka_unit_test(the_stores_fill_in_turn_and_only_when_needed),
        cmocka_unit_test(full_stores_fail_halloc_and_strand_no_block),
        cmocka_unit_test(a_block_in_use_outlasts_those_that_are_not),
        cmocka_unit_test(the_walker_counts_blocks_that_are_out),
        cmocka_unit_test(a_resident_block_costs_less_than_twice_as_much),
    };
    static const char *const images[] = {"handles-dos-l.exe", "handles-win16-l.exe"};
    add_string_rows(bad_sizes_are_refused, images);
    add_table_rows(eight_mib_come_back_whatever_is_refused, stores, name);
    add_table_rows(a_sound_program_has_no_findings, stores, name);
    add_table_rows(the_stores_go_back_however_the_program_ends, stores, name);
    add_table_rows(a_stale_pointer_is_found_even_if_its_place_is_taken, stores, name);
    add_table_rows(a_swapped_block_leaks_only_if_nothing_names_it, stores, name);
    return cmocka_run_group_tests(tests, NULL, NULL) + run_rows();
}

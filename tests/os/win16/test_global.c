/* The global heap as the host sees it: counts, limits, faults, the log and snapshots. */
#include "machine/machine.h"
#include "machines.h"
#include "support/rows.h"

#define KIB 1024U

static emu16 *started(emu16 *m)
{
    emu16_assert_ok(m, emu16_load(m, image_path("kernel16.exe"), NULL));
    emu16_assert_ok(m, emu16_run_to(m, NULL));
    return m;
}

static uint16_t resize(emu16 *m, uint16_t handle, uint32_t size)
{
    return call16(m, "GlobalReAlloc", EMU16_U16(handle), EMU16_U32(size), EMU16_U16(MOVEABLE));
}

/* Has the guest write one byte. */
static emu16_result poke(emu16 *m, uint16_t selector, uint16_t offset)
{
    return emu16_call(m, "fill", EMU16_U16(selector), EMU16_U16(offset), EMU16_U16(1),
                      EMU16_U16(0));
}

static void each_block_takes_a_selector_and_gives_it_back(void **state)
{
    (void)state;
    emu16 *m = empty_machine();
    const emu16_holdings before = emu16_get_holdings(m);
    uint16_t handles[1000];
    for (size_t i = 0; i < 1000; i++)
        handles[i] = global_alloc(m, MOVEABLE, 16);
    emu16_assert_selectors(m, before.selectors + 1000);
    for (size_t i = 0; i < 1000; i++)
        assert_int_equal(call16(m, "GlobalFree", EMU16_U16(handles[i])), 0);
    emu16_assert_selectors(m, before.selectors);
    assert_int_equal(emu16_get_holdings(m).peak_selectors, before.selectors + 1000);
    assert_int_equal(emu16_get_holdings(m).peak_bytes, before.bytes + 32000);
    emu16_reset_peaks(m);
    assert_int_equal(emu16_get_holdings(m).peak_bytes, before.bytes);
}

static const struct budget {
    uint32_t option, entries;
    bool is_standard;
} budgets[] = {{100, 100, false}, {101, 101, true}, {0, 8192, false}, {0, 8192, true}};

static void selectors_run_out_at_the_budget(void **state)
{
    const struct budget *row = *state;
    emu16 *m = started(machine(.selectors = row->option, .standard_mode = row->is_standard));
    const unsigned left = row->entries - emu16_selector_count(m);
    assert_int_equal(call16(m, "exhaust_selectors"), row->is_standard ? left / 2 : left);
    emu16_assert_selectors(m, row->entries - (row->is_standard ? left % 2 : 0));
}

static void growth_without_a_selector_to_spare_fails_cleanly(void **state)
{
    (void)state;
    emu16 *m = started(machine(.selectors = 40));
    const uint16_t block = global_alloc(m, MOVEABLE, 100);
    call16(m, "exhaust_selectors");
    assert_int_equal(resize(m, block, 70000), 0);
    emu16_assert_selectors(m, 40);
    assert_int_equal(segment_of(m, block).size, 128);
    assert_int_equal(resize(m, block, 60000), block);
}

static void memory_runs_out_at_the_cap(void **state)
{
    (void)state;
    emu16 *m = machine(.memory_kib = 256);
    const uint32_t left = 256 * KIB - emu16_get_holdings(m).bytes;
    assert_int_equal(call32(m, "GlobalCompact", EMU16_U32(0)), left);
    assert_int_equal(global_alloc(m, MOVEABLE, left + 1), 0);
    assert_int_not_equal(global_alloc(m, MOVEABLE, left), 0);
    assert_int_equal(global_alloc(m, MOVEABLE, 1), 0);
    assert_int_equal(local_alloc(m, FIXED, 5000), 0);
}

static const struct impossible_limit {
    emu16_options options;
    const char *message;
} impossible_limits[] = {{{.selectors = 3}, "no room for Windows itself"},
                         {{.memory_kib = 8}, "no room for Windows itself"},
                         {{.selectors = 8193}, "the LDT has 8192 entries"},
                         {{.memory_kib = UINT32_MAX}, "at most 262144 KiB"},
                         {{.selectors = 8}, "of 8 selectors are in use"}};

static void impossible_limits_are_refused(void **state)
{
    const struct impossible_limit *row = *state;
    emu16_options options = row->options;
    options.program = image_path("kernel16.exe");
    emu16_error error;
    assert_null(emu16_create(&options, &error));
    assert_contains(error.message, row->message);
}

static void assert_limit(emu16 *m, uint16_t selector, uint16_t limit)
{
    emu16_assert_returns(poke(m, selector, limit));
    const emu16_fault fault = emu16_assert_fault(poke(m, selector, limit + 1), EMU16_FAULT_LIMIT);
    assert_int_equal(fault.access, emu16_make_far(selector, limit + 1));
}

static void limits_stay_exact_as_a_block_changes(void **state)
{
    (void)state;
    emu16 *m = started(empty_machine());
    const uint16_t selector = global_alloc(m, DISCARDABLE, 100) + 1;
    assert_limit(m, selector, 127);
    resize(m, selector, 5000);
    assert_limit(m, selector, 5023);
    resize(m, selector, 70000);
    assert_limit(m, selector + 8, 70016 - 65536 - 1);
    resize(m, selector, 40);
    assert_limit(m, selector, 63);
    emu16_assert_fault(poke(m, selector + 8, 0), EMU16_FAULT_BAD_SELECTOR);
    resize(m, selector, 0);
    emu16_assert_fault(poke(m, selector, 0), EMU16_FAULT_BAD_SELECTOR);
    resize(m, selector, 33);
    assert_limit(m, selector, 63);
    call16(m, "GlobalFree", EMU16_U16(selector));
    emu16_assert_fault(poke(m, selector, 0), EMU16_FAULT_BAD_SELECTOR);
}

static void dgroups_limit_follows_its_growth(void **state)
{
    (void)state;
    emu16 *m = started(empty_machine());
    const uint16_t dgroup = emu16_get_registers(m).ds;
    assert_int_not_equal(local_alloc(m, FIXED, 20000), 0);
    assert_limit(m, dgroup, (uint16_t)(segment_of(m, dgroup).size - 1));
}

static void a_fixed_segments_heap_does_not_grow(void **state)
{
    (void)state;
    emu16 *m = machine(.program = image_path("keeper.dll"));
    emu16_function allocate;
    emu16_assert_ok(m, emu16_find_function(m, "LocalAlloc", &allocate));
    for (int flags = FIXED; flags <= MOVEABLE; flags += MOVEABLE) {
        allocate.data_segment = call16(m, "keep", EMU16_U16(flags), EMU16_U16(1024)) | 1;
        assert_true(call16(m, "LocalInit", EMU16_U16(allocate.data_segment), EMU16_U16(0),
                           EMU16_U16(1000)));
        const emu16_result block = emu16_invoke(m, &allocate, EMU16_U16(FIXED), EMU16_U16(2000));
        assert_int_equal(emu16_assert_returns(block).u16 != 0, flags == MOVEABLE);
    }
}

static void a_bad_pointer_faults_at_the_call(void **state)
{
    (void)state;
    emu16 *m = empty_machine();
    const emu16_far text = emu16_make_far(global_alloc(m, MOVEABLE, 32) + 1, 0);
    emu16_assert_ok(m, emu16_write(m, text, "thirty-two bytes without a NUL..", 32));
    const emu16_fault fault =
        emu16_assert_fault(emu16_call(m, "lstrlen", EMU16_U32(text)), EMU16_FAULT_LIMIT);
    const emu16_registers r = emu16_get_registers(m);
    assert_int_equal(fault.instruction, emu16_make_far(r.cs, r.ip));
    assert_string_equal(strchr(emu16_label_of(m, fault.instruction).text, ' '), " lstrlen");
}

static void kernels_own_segments_are_safe_from_the_guest(void **state)
{
    (void)state;
    emu16 *m = started(empty_machine());
    const emu16_registers r = emu16_get_registers(m);
    const uint16_t selectors[] = {7, r.cs, r.ss, emu16_current_task(m)};
    for (size_t i = 0; i < 4; i++) {
        assert_int_equal(call16(m, "GlobalFree", EMU16_U16(selectors[i])), selectors[i]);
        assert_int_equal(call16(m, "FreeSelector", EMU16_U16(selectors[i])), selectors[i]);
        assert_int_equal(resize(m, selectors[i], 0), 0);
        assert_int_equal(resize(m, selectors[i], 100000), 0);
    }
    assert_int_equal(call16(m, "SetSelectorBase", EMU16_U16(7), EMU16_U32(0)), 0);
    assert_int_equal(run_to_exit(m), 0);
}

static void calls_are_logged(void **state)
{
    (void)state;
    emu16 *m = empty_machine();
    const uint16_t handle = global_alloc(m, MOVEABLE, 70000);
    global_alloc(m, MOVEABLE, UINT32_MAX);
    const emu16_service_call *call = emu16_service_at(m, 0);
    assert_string_equal(call->name, "GlobalAlloc");
    assert_int_equal(call->arguments[0], MOVEABLE);
    assert_int_equal(call->arguments[1], 70000);
    assert_int_equal(call->result, handle);
    assert_false(call->failed);
    assert_true(emu16_service_at(m, 1)->failed);
}

static bool refuse_and_add_up(void *context, const char *service, uint32_t bytes)
{
    *(uint32_t *)context += bytes;
    return strstr(service, "Alloc") == NULL;
}

static void the_gate_is_asked_once_for_each_request(void **state)
{
    (void)state;
    emu16 *m = empty_machine();
    const uint16_t global = global_alloc(m, MOVEABLE, 100);
    const uint16_t local = local_alloc(m, MOVEABLE, 100);
    uint32_t asked = 0;
    emu16_set_memory_gate(m, refuse_and_add_up, &asked);
    assert_int_equal(global_alloc(m, MOVEABLE, 1), 0);
    assert_int_equal(local_alloc(m, FIXED, 20), 0);
    assert_int_equal(resize(m, global, 300), 0);
    assert_int_equal(call16(m, "LocalReAlloc", EMU16_U16(local), EMU16_U16(4000), EMU16_U16(0)), 0);
    assert_int_equal(resize(m, global, 10), global);
    assert_int_equal(asked, 4321);
}

static void a_snapshot_holds_the_heap(void **state)
{
    (void)state;
    emu16 *m = empty_machine();
    const uint16_t kept = global_alloc(m, MOVEABLE, 100);
    const unsigned selectors = emu16_selector_count(m);
    emu16_snapshot *snapshot = emu16_take_snapshot(m);
    const uint16_t next = global_alloc(m, MOVEABLE, 200000);
    call16(m, "GlobalFree", EMU16_U16(kept));
    emu16_assert_ok(m, emu16_load(m, image_path("keeper.dll"), NULL));

    emu16_assert_ok(m, emu16_restore(m, snapshot));
    emu16_free_snapshot(snapshot);
    emu16_assert_selectors(m, selectors);
    assert_false(machine_has_symbol(m, "bump", NULL));
    assert_int_equal(call32(m, "GlobalSize", EMU16_U16(kept)), 128);
    assert_int_equal(global_alloc(m, MOVEABLE, 200000), next);
}

static void an_alias_outlives_its_task(void **state)
{
    (void)state;
    emu16 *m = started(empty_machine());
    const uint16_t alias = call16(m, "AllocSelector", EMU16_U16(0));
    assert_string_equal(segment_of(m, alias).owner_name, "KERNEL16");
    run_to_exit(m);
    assert_int_equal(segment_of(m, alias).kind, EMU16_SEGMENT_ALIAS);
    assert_string_equal(segment_of(m, alias).owner_name, "(ended task)");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_block_takes_a_selector_and_gives_it_back),
        cmocka_unit_test(growth_without_a_selector_to_spare_fails_cleanly),
        cmocka_unit_test(memory_runs_out_at_the_cap),
        cmocka_unit_test(limits_stay_exact_as_a_block_changes),
        cmocka_unit_test(dgroups_limit_follows_its_growth),
        cmocka_unit_test(a_fixed_segments_heap_does_not_grow),
        cmocka_unit_test(a_bad_pointer_faults_at_the_call),
        cmocka_unit_test(kernels_own_segments_are_safe_from_the_guest),
        cmocka_unit_test(calls_are_logged),
        cmocka_unit_test(the_gate_is_asked_once_for_each_request),
        cmocka_unit_test(a_snapshot_holds_the_heap),
        cmocka_unit_test(an_alias_outlives_its_task),
    };
    for (size_t i = 0; i < COUNT_OF(budgets); i++)
        add_row(selectors_run_out_at_the_budget, &budgets[i], "%u in %s mode", budgets[i].entries,
                budgets[i].is_standard ? "standard" : "enhanced");
    add_table_rows(impossible_limits_are_refused, impossible_limits, message);
    return cmocka_run_group_tests(tests, NULL, NULL) + run_rows();
}

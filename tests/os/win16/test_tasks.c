/* Tasks and DLLs: who owns what, host functions, KERNEL's events, and the command. */
#include <stdio.h>

#include "api_calls.h"
#include "os/win16/calls.h"

static emu16 *with_keeper(void)
{
    return machine(.program = image_path("keeper.dll"));
}

static emu16_module module_of(emu16 *m, const char *name)
{
    emu16_module module;
    emu16_assert_ok(m, emu16_find_module(m, name, &module));
    return module;
}

static void a_dll_alone_can_be_called(void **state)
{
    (void)state;
    emu16 *m = with_keeper();
    assert_string_equal(emu16_output(m, 2), "keeper starts\n");
    assert_true(call16(m, "stack_is_foreign"));
    assert_int_equal(call16(m, "bump"), 1);
    assert_int_equal(call16(m, "KEEPER!3"), 2);
    assert_int_not_equal(call16(m, "keep_local", EMU16_U16(5000)), 0);
    assert_true(segment_of(m, module_of(m, "keeper").data_segment).size > 5000);
    emu16_assert_heap_intact(m);
}

static void exports_have_names_without_a_map(void **state)
{
    (void)state;
    emu16 *m = machine(.program = scratch_copy("bare.dll", image_path("keeper.dll")));
    assert_int_equal(call16(m, "Bump"), 1);
    emu16_symbol symbol;
    emu16_assert_ok(m, emu16_find_symbol(m, "keeper!recall", &symbol));
    assert_contains(emu16_label_of(m, emu16_far_add(symbol.address, 3)).text, "RECALL+3");
    emu16_assert_ok(m, emu16_find_symbol(m, "KERNEL!15", &symbol));
    assert_contains(emu16_label_of(m, symbol.address).text, " GlobalAlloc");
}

static void unloading_runs_wep_and_returns_everything(void **state)
{
    (void)state;
    emu16 *m = empty_machine();
    const unsigned before = emu16_selector_count(m);
    for (int i = 0; i < 2; i++)
        emu16_assert_ok(m, emu16_load(m, image_path("keeper.dll"), NULL));
    assert_int_equal(module_of(m, "KEEPER").usage, 2);
    call16(m, "keep", EMU16_U16(SHARED), EMU16_U16(10));
    emu16_assert_ok(m, emu16_unload(m, "KEEPER"));
    assert_string_equal(emu16_output(m, 2), "keeper starts\n");
    emu16_assert_ok(m, emu16_unload(m, "KEEPER"));
    assert_string_equal(emu16_output(m, 2), "keeper starts\nkeeper ends\n");
    emu16_assert_selectors(m, before);
    emu16_assert_status(m, emu16_call(m, "bump").status, EMU16_NOT_FOUND);
    emu16_assert_status(m, emu16_unload(m, "KEEPER"), EMU16_NOT_FOUND);
}

static void two_tasks_leave_only_the_dlls_shared_blocks(void **state)
{
    (void)state;
    emu16 *m = with_keeper();
    const unsigned before = emu16_selector_count(m);
    assert_int_equal(run_client(m, "keep"), 0);
    emu16_assert_selectors(m, before + 1);
    assert_int_equal(call16(m, "recall", EMU16_U16(1)), 1);
    emu16_assert_fault(emu16_call(m, "recall", EMU16_U16(0)), EMU16_FAULT_BAD_SELECTOR);

    assert_int_equal(run_client(m, "keep"), 0);
    assert_string_equal(emu16_output(m, 1), "12");
    emu16_assert_selectors(m, before + 2);
    assert_int_equal(call16(m, "recall", EMU16_U16(3)), 3);
    emu16_assert_ok(m, emu16_unload(m, "KEEPER"));
    const unsigned left = emu16_selector_count(m);
    assert_int_equal(left, emu16_selector_count(empty_machine()));
}

static void an_imported_dll_comes_and_goes_with_the_task(void **state)
{
    (void)state;
    emu16 *m = empty_machine();
    const unsigned before = emu16_selector_count(m);
    emu16_assert_ok(m, emu16_load(m, image_path("client.exe"), ARGUMENTS("keep")));
    assert_string_equal(emu16_output(m, 2), "");
    emu16_assert_status(m, emu16_unload(m, "KEEPER"), EMU16_BAD_ARGUMENT);
    emu16_assert_status(m, emu16_load(m, image_path("kernel16.exe"), NULL), EMU16_BAD_ARGUMENT);
    run_to_exit(m);
    assert_string_equal(emu16_output(m, 2), "keeper starts\nkeeper ends\n");
    emu16_assert_selectors(m, before);
    assert_int_not_equal(global_alloc(m, MOVEABLE, 1), 0);
}

static void a_dll_that_a_task_never_frees_stays(void **state)
{
    (void)state;
    emu16 *m = empty_machine();
    run_client(m, "hold");
    assert_int_equal(module_of(m, "KEEPER").usage, 1);
    assert_int_equal(call16(m, "bump"), 1);
}

static void a_dll_can_be_loaded_under_a_running_program(void **state)
{
    (void)state;
    emu16 *m =
        machine(.program = image_path("kernel16.exe"), .arguments = ARGUMENTS("sizes_round_up"));
    emu16_assert_ok(m, emu16_run_to(m, NULL));
    emu16_assert_ok(m, emu16_load(m, image_path("keeper.dll"), NULL));
    const uint16_t block = call16(m, "keep", EMU16_U16(MOVEABLE), EMU16_U16(10));
    assert_int_equal(segment_of(m, block).owner, emu16_current_task(m));
    assert_int_equal(run_to_exit(m), 0);
    assert_string_equal(emu16_output(m, 1), "ok\n");
}

static void a_run_can_be_saved_at_every_instruction(void **state)
{
    (void)state;
    emu16 *m = machine(.program = image_path("client.exe"), .arguments = ARGUMENTS("keep"));
    emu16_snapshot *start = emu16_take_snapshot(m);
    run_to_exit(m);
    const uint64_t instructions = emu16_get_counts(m).instructions;
    emu16_assert_ok(m, emu16_restore(m, start));
    emu16_free_snapshot(start);

    emu16_status status = EMU16_OK;
    while (status == EMU16_OK) {
        emu16_snapshot *here = emu16_take_snapshot(m);
        emu16_step(m, 7);
        emu16_assert_ok(m, emu16_restore(m, here));
        emu16_free_snapshot(here);
        status = emu16_step(m, 1);
    }
    emu16_assert_status(m, status, EMU16_EXITED);
    assert_int_equal(emu16_get_counts(m).instructions, instructions);
    assert_string_equal(emu16_output(m, 2), "keeper starts\nkeeper ends\n");
}

/* ---- Host functions ---- */

static emu16_status remember(emu16 *m, void *context, const uint32_t *arguments, uint32_t *result)
{
    (void)m;
    *(uint32_t *)context = arguments[0];
    *result = 77;
    return EMU16_OK;
}

static emu16_status measure(emu16 *m, void *context, const uint32_t *arguments, uint32_t *result)
{
    (void)context;
    char text[5];
    const emu16_status status = emu16_read(m, arguments[1], text, sizeof text);
    *result = arguments[0] * (uint32_t)strnlen(text, sizeof text) + arguments[2];
    return status;
}

static emu16_status subtract(emu16 *m, void *context, const uint32_t *arguments, uint32_t *result)
{
    (void)m;
    (void)context;
    *result = arguments[0] - arguments[1];
    return EMU16_OK;
}

static void an_unsupported_import_stops_until_the_host_supplies_it(void **state)
{
    (void)state;
    emu16 *m = machine(.program = image_path("client.exe"), .arguments = ARGUMENTS("comm"));
    for (int i = 0; i < 2; i++) {
        emu16_assert_status(m, emu16_run(m), EMU16_UNSUPPORTED);
        assert_contains(emu16_last_error(m)->message, "USER.CloseComm is not supported");
        assert_contains(emu16_last_error(m)->message, " main+");
    }
    uint32_t port = 0;
    const emu16_import closing = {"user", "closecomm", .parameters = {EMU16_ARGUMENT_16},
                                  .function = remember, .context = &port};
    emu16_assert_ok(m, emu16_on_import(m, &closing));
    assert_int_equal(run_to_exit(m), 0);
    assert_int_equal(port, 16);
    emu16_assert_services(m, "CloseComm", 1);
}

static void the_host_can_stand_in_for_a_whole_dll(void **state)
{
    (void)state;
    emu16 *m = machine(.program = image_path("client.exe"), .arguments = ARGUMENTS("absent"));
    emu16_assert_status(m, emu16_run(m), EMU16_UNSUPPORTED);
    assert_contains(emu16_last_error(m)->message, "ABSENT.7, whose DLL was not found,");
    const emu16_import imports[] = {
        {"ABSENT",
         "Measure",
         0,
         {EMU16_ARGUMENT_16, EMU16_ARGUMENT_POINTER, EMU16_ARGUMENT_32},
         .function = measure},
        {"ABSENT", NULL, 7, {EMU16_ARGUMENT_16, EMU16_ARGUMENT_16}, true, .function = subtract}};
    emu16_assert_ok(m, emu16_on_import(m, &imports[0]));
    emu16_assert_ok(m, emu16_on_import(m, &imports[1]));
    assert_int_equal(run_to_exit(m), 0);
    assert_string_equal(emu16_output(m, 1), "100054");
}

static void the_host_can_replace_kernels_function_for_a_while(void **state)
{
    (void)state;
    emu16 *m = empty_machine();
    uint32_t handle = 0;
    emu16_import size = {"KERNEL", "GlobalSize", .parameters = {EMU16_ARGUMENT_16},
                         .function = remember, .context = &handle};
    const uint16_t block = global_alloc(m, MOVEABLE, 1);
    emu16_assert_ok(m, emu16_on_import(m, &size));
    assert_int_equal(call32(m, "GlobalSize", EMU16_U16(block)), 77);
    assert_int_equal(handle, block);
    size.function = NULL;
    emu16_assert_ok(m, emu16_on_import(m, &size));
    assert_int_equal(call32(m, "GlobalSize", EMU16_U16(block)), 32);
}

static void the_host_can_replace_an_export_before_its_dll_loads(void **state)
{
    (void)state;
    uint32_t unused;
    const emu16_import bump = {"KEEPER", "bump", .function = remember, .context = &unused};
    emu16 *m = empty_machine();
    emu16_assert_ok(m, emu16_on_import(m, &bump));
    run_client(m, "keep");
    assert_string_equal(emu16_output(m, 1), "77");
    m = with_keeper();
    emu16_assert_status(m, emu16_on_import(m, &bump), EMU16_BAD_ARGUMENT);
}

static void a_dos_machine_refuses_win16_calls(void **state)
{
    (void)state;
    emu16 *m = make_win16_machine(&(emu16_options){.target = EMU16_TARGET_DOS});
    emu16_assert_status(m, emu16_set_hostile(m, true), EMU16_BAD_ARGUMENT);
    emu16_assert_status(m, emu16_unload(m, "KEEPER"), EMU16_BAD_ARGUMENT);
}

/* ---- Events ---- */

static char story[1024];

/* Notes what happens to allocated blocks: a letter for the kind, one for the cause, and the size.
 */
static void note_event(void *context, const emu16_kernel_event *event)
{
    (void)context;
    if (event->is_local || event->segment_kind == EMU16_SEGMENT_BLOCK ||
        event->kind == EMU16_KERNEL_TASK_ENDING)
        (void)snprintf(story + strlen(story), sizeof story - strlen(story), "%c%c%u ",
                       "ARMDFLT"[event->kind], "rchtu"[event->cause], event -> place.size);
}

static emu16 *watched(emu16 *m)
{
    story[0] = '\0';
    emu16_assert_ok(m, emu16_watch_kernel(m, note_event, NULL));
    return m;
}

static void kernel_tells_why_each_block_goes(void **state)
{
    (void)state;
    emu16 *m = watched(empty_machine());
    run_client(m, "keep");
    assert_string_equal(story, "Ar128 Ar224 Ar320 Tt0 Ft128 Ft320 Fu224 ");
}

static void kernel_tells_of_freeing_a_locked_block(void **state)
{
    (void)state;
    emu16 *m = watched(empty_machine());
    const uint16_t global = global_alloc(m, DISCARDABLE, 1);
    const uint16_t local = local_alloc(m, MOVEABLE, 10);
    call16(m, "GlobalLock", EMU16_U16(global));
    call16(m, "GlobalFree", EMU16_U16(global));
    call16(m, "LocalLock", EMU16_U16(local));
    call16(m, "LocalFree", EMU16_U16(local));
    assert_string_equal(story, "Ar32 Ar10 Lr32 Lr10 Fr10 ");
}

static void hostile_mode_makes_stale_pointers_show(void **state)
{
    (void)state;
    emu16 *m = empty_machine();
    const uint16_t ds = emu16_get_registers(m).ds;
    global_alloc(m, MOVEABLE, 32);
    global_alloc(m, DISCARDABLE, 64);
    call16(m, "GlobalLock", EMU16_U16(global_alloc(m, MOVEABLE, 96)));
    local_alloc(m, LOCAL_DISCARDABLE, 10);
    call16(m, "LocalLock", EMU16_U16(local_alloc(m, MOVEABLE, 14)));
    const uint16_t loose = local_alloc(m, MOVEABLE | ZEROED, 18);
    const uint16_t stale = word_in(m, ds, loose);

    emu16_assert_ok(watched(m), emu16_set_hostile(m, true));
    local_alloc(m, FIXED | NOCOMPACT, 8);
    assert_string_equal(story, "Ar8 ");
    const uint16_t fresh = local_alloc(m, FIXED, 8);
    assert_string_equal(story, "Ar8 Dh64 Mh32 Dh10 Mh18 Ar8 ");
    assert_int_equal(word_in(m, ds, stale + 8), 0xDDDD);
    assert_int_equal(word_in(m, ds, word_in(m, ds, loose) + 8), 0);
    assert_int_equal(word_in(m, ds, fresh), 0xDDDD);
}

static void among_many_blocks_a_hostile_move_follows_each_use(void **state)
{
    (void)state;
    emu16 *m = empty_machine();
    emu16_assert_ok(m, emu16_set_hostile(m, true));
    const uint16_t asked = global_alloc(m, MOVEABLE, 64);
    const uint16_t locked = global_alloc(m, MOVEABLE, 96);
    for (unsigned i = 0; i <= EMU16_HOSTILE_SELECTORS; i++)
        global_alloc(m, MOVEABLE, 32);
    call16(m, "GetSelectorBase", EMU16_U16(asked | 1));
    call16(m, "GlobalLock", EMU16_U16(locked));
    global_alloc(watched(m), MOVEABLE, 128);
    assert_string_equal(story, "Mh64 Mh32 Ar128 ");
    call16(m, "GlobalUnlock", EMU16_U16(locked));
    global_alloc(m, MOVEABLE, 160);
    assert_string_equal(story, "Mh64 Mh32 Ar128 Mh96 Mh128 Ar160 ");
}

static void reuse_can_be_delayed_without_costing_a_request(void **state)
{
    (void)state;
    emu16 *m = machine(.selectors = 8);
    emu16_assert_ok(m, emu16_delay_reuse(m, true));
    const uint16_t ds = emu16_get_registers(m).ds;
    uint16_t globals[10];
    uint16_t locals[10];
    uint16_t places[10];
    for (size_t i = 0; i < 10; i++) {
        globals[i] = global_alloc(m, MOVEABLE, 100000);
        locals[i] = local_alloc(m, MOVEABLE, 400);
        places[i] = word_in(m, ds, locals[i]);
        for (size_t j = 0; j < i; j++)
            assert_true(globals[i] != globals[j] && locals[i] != locals[j] &&
                        abs(places[i] - places[j]) >= 400);
        assert_int_equal(call16(m, "GlobalFree", EMU16_U16(globals[i])), 0);
        assert_int_equal(call16(m, "LocalFree", EMU16_U16(locals[i])), 0);
    }
    assert_int_not_equal(local_alloc(m, FIXED, 48000), 0);
}

/* ---- The command ---- */

static void output_and_exit_code_reach_the_shell(void **state)
{
    (void)state;
    command_result result = run_emu16("run", image_path("client.exe"), "keep");
    assert_int_equal(result.status, 0);
    assert_string_equal(result.out, "1");

    result = run_emu16("run", image_path("client.exe"), "ask");
    assert_int_equal(result.status, 7);
    assert_contains(result.err, "Question: Caf\xC3\xA9 ?[2J?\n");

    result = run_emu16("run", image_path("client.exe"), "fatal");
    assert_int_equal(result.status, 255);
    assert_contains(result.err, "FatalAppExit: no way on\nkeeper ends\n");

    result = run_emu16("run", image_path("client.exe"), "comm");
    assert_int_equal(result.status, 125);
    assert_contains(result.err, "USER.CloseComm");
}

static void the_manual_lists_every_service(void **state)
{
    (void)state;
    const char *manual = formatted("%s%s", file_contents(SOURCE_DIR "/docs/win16.md", NULL),
                                   file_contents(SOURCE_DIR "/docs/windows.md", NULL));
    const kernel *k = machine_system_state(empty_machine());
    for (size_t i = 0; i < k->services.count; i++) {
        if (!(k->services.items[i].traits & IS_HIDDEN))
            assert_contains(manual, formatted("`%s`", k->services.items[i].name));
    }
}

static void thunks_selectors_and_loads_can_be_refused(void **state)
{
    (void)state;
    emu16 *m = machine(.program = image_path("desk.exe"));
    const uint16_t data = module_of(m, "desk").data_segment;
    const struct {
        const char *name;
        int64_t arguments[EMU16_MAX_ARGUMENTS];
        uint32_t failure;
    } calls[] = {{"MakeProcInstance", {emu16_make_far(data, 0), data}, 0},
                 {"AllocSelector", {0}, 0},
                 {"AllocSelector", {data}, 0},
                 {"AllocSelectorArray", {2}, 0},
                 {"AllocDStoCSAlias", {data}, 0},
                 {"LoadLibrary", {guest_text(m, "keeper.dll")}, 8}};
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        const unsigned objects = emu16_object_count(m, EMU16_ALL_OBJECTS);
        emu16_assert_ok(m, emu16_fail_request(m, EMU16_LEVEL_SYSTEM, 1, NULL));
        assert_int_equal(api_call(m, calls[i].name, calls[i].arguments), calls[i].failure);
        emu16_assert_objects(m, EMU16_ALL_OBJECTS, objects);
        assert_true(api_call(m, calls[i].name, calls[i].arguments) > 32);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_dll_alone_can_be_called),
        cmocka_unit_test(exports_have_names_without_a_map),
        cmocka_unit_test(unloading_runs_wep_and_returns_everything),
        cmocka_unit_test(two_tasks_leave_only_the_dlls_shared_blocks),
        cmocka_unit_test(an_imported_dll_comes_and_goes_with_the_task),
        cmocka_unit_test(a_dll_that_a_task_never_frees_stays),
        cmocka_unit_test(a_dll_can_be_loaded_under_a_running_program),
        cmocka_unit_test(a_run_can_be_saved_at_every_instruction),
        cmocka_unit_test(an_unsupported_import_stops_until_the_host_supplies_it),
        cmocka_unit_test(the_host_can_stand_in_for_a_whole_dll),
        cmocka_unit_test(the_host_can_replace_kernels_function_for_a_while),
        cmocka_unit_test(the_host_can_replace_an_export_before_its_dll_loads),
        cmocka_unit_test(a_dos_machine_refuses_win16_calls),
        cmocka_unit_test(kernel_tells_why_each_block_goes),
        cmocka_unit_test(kernel_tells_of_freeing_a_locked_block),
        cmocka_unit_test(hostile_mode_makes_stale_pointers_show),
        cmocka_unit_test(among_many_blocks_a_hostile_move_follows_each_use),
        cmocka_unit_test(reuse_can_be_delayed_without_costing_a_request),
        cmocka_unit_test(output_and_exit_code_reach_the_shell),
        cmocka_unit_test(the_manual_lists_every_service),
        cmocka_unit_test(thunks_selectors_and_loads_can_be_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

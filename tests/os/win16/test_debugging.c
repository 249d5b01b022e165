/* What the debugging KERNEL reported, and what programs use to look for their own leaks. */
#include <string.h>

#include "api_calls.h"
#include "base/bytes.h"
#include "emu16/drive.h"
#include "support/rows.h"

static emu16 *checked_run(const char *job, emu16_status ending)
{
    emu16 *m =
        machine(.program = image_path("owner.exe"), .arguments = ARGUMENTS(job), .check = true);
    emu16_assert_status(m, emu16_run(m), ending);
    return m;
}

static const struct mistake {
    const char *job;
    emu16_finding_kind kind;
    const char *words;
} mistakes[] = {
    {"leaks_pens", EMU16_FOUND_LEAK, "2 more from here are never given to DeleteObject"},
    {"leaks_dc", EMU16_FOUND_LEAK, "the device context"},
    {"leaks_atom", EMU16_FOUND_LEAK, "the global atom \"Topic\" is never"},
    {"leaks_thunk", EMU16_FOUND_LEAK, "FreeProcInstance"},
    {"leaks_load", EMU16_FOUND_LEAK, "\"KEEPER\" is never given to FreeLibrary"},
    {"deletes_twice", EMU16_FOUND_STALE_HANDLE, "DeleteObject is given the pen"},
    {"draws_on_pen", EMU16_FOUND_WRONG_HANDLE, "but needs a device context"},
    {"deletes_selected", EMU16_FOUND_SELECTED_DELETE, "still selected"},
    {"locks_freed", EMU16_FOUND_STALE_HANDLE, "20-byte global block"},
    {"locks_freed_local", EMU16_FOUND_STALE_HANDLE, "20-byte local block"},
    {"locks_nothing", EMU16_FOUND_WRONG_HANDLE, "7776h"},
    {"unlocks_twice", EMU16_FOUND_EXTRA_UNLOCK, "GlobalUnlock"},
    {"unlocks_local", EMU16_FOUND_EXTRA_UNLOCK, "LocalUnlock"},
    {"frees_locked", EMU16_FOUND_LOCKED_FREE, "takes_lock"},
    {"alias_of_freed", EMU16_FOUND_USE_AFTER_FREE, "5 bytes into the 200-byte global block"},
    {"alias_of_moved", EMU16_FOUND_USE_AFTER_MOVE, "is an alias of it"}};

static void a_mistake_is_one_finding(void **state)
{
    const struct mistake *row = *state;
    emu16 *m =
        checked_run(row->job, strstr(row->job, "alias") != NULL ? EMU16_FAULT : EMU16_EXITED);
    assert_contains(emu16_assert_finding(m, row->kind, row->job).message, row->words);
    emu16_assert_no_findings(m);
}

static void a_lock_that_stays_is_named_where_it_was_taken(void **state)
{
    (void)state;
    emu16 *m = checked_run("keeps_lock", EMU16_EXITED);
    emu16_assert_finding(m, EMU16_FOUND_LEFT_LOCKED, "takes_lock");
    emu16_assert_no_findings(m);
}

static void a_stale_handle_comes_with_its_history(void **state)
{
    (void)state;
    emu16 *m = checked_run("deletes_twice", EMU16_EXITED);
    const emu16_finding finding = emu16_assert_finding(m, EMU16_FOUND_STALE_HANDLE, NULL);
    assert_string_equal(finding.allocated.frames[0].function, "CreatePen");
    assert_string_equal(finding.freed.frames[0].function, "DeleteObject");
}

static void a_tidy_program_has_no_finding_and_leaves_nothing(void **state)
{
    (void)state;
    emu16 *m = checked_run("is_tidy", EMU16_EXITED);
    emu16_assert_no_findings(m);
    emu16_assert_objects(m, EMU16_ALL_OBJECTS, 0);
    assert_contains(emu16_output(m, 1), "7");
}

static void a_wrong_count_says_where_the_objects_were_made(void **state)
{
    (void)state;
    const char *failure =
        emu16_expect_objects(checked_run("leaks_pens", EMU16_EXITED), EMU16_GDI_OBJECTS, 0);
    assert_contains(failure, "objects in use: 3, but expected 0");
    assert_contains(failure, "pen: 3 made at");
    assert_contains(failure, "leaks_pens");
}

static void a_thunk_takes_a_selector_until_it_is_freed(void **state)
{
    (void)state;
    emu16 *m = machine(.program = image_path("desk.exe"), .check = true);
    emu16_assert_ok(m, emu16_drive(m, ""));
    const unsigned before = emu16_selector_count(m);
    const uint32_t thunks[] = {api(m, "MakeProcInstance", 0x70010, 0),
                               api(m, "MakeProcInstance", 0x70020, 0)};
    for (size_t i = 0; i < 2; i++) {
        emu16_assert_selectors(m, before + 1);
        api(m, "FreeProcInstance", thunks[i]);
    }
    emu16_assert_selectors(m, before);
    emu16_assert_no_findings(m);
    api(m, "FreeProcInstance", thunks[0]);
    emu16_assert_finding(m, EMU16_FOUND_WRONG_HANDLE, NULL);
}

static void selectors_and_aliases_are_counted_apart(void **state)
{
    (void)state;
    emu16 *m = empty_machine();
    api(m, "AllocSelectorArray", 3);
    const uint32_t alias = api(m, "AllocSelector", global_alloc(m, FIXED, 100000));
    emu16_assert_objects(m, EMU16_OBJECTS_OF(EMU16_OBJECT_SELECTOR), 3);
    emu16_assert_objects(m, EMU16_OBJECTS_OF(EMU16_OBJECT_ALIAS), 2);
    api(m, "FreeSelector", alias);
    emu16_assert_objects(m, EMU16_ALL_OBJECTS, 3);
}

static void dpmi_dos_memory_and_callbacks_work(void **state)
{
    (void)state;
    emu16 *m = emu16_create_fixture(&(emu16_options){.program = image_path("owner.exe")}, NULL);
    assert_non_null(m);
    const unsigned before = emu16_selector_count(m);
    assert_int_equal(call16(m, "descriptors"), 0);
    assert_int_equal(call16(m, "callbacks"), 0);
    emu16_assert_selectors(m, before + 1); /* that of the real-mode segment */
    emu16_destroy(m);
}

static void fixed_blocks_use_up_the_first_megabyte(void **state)
{
    (void)state;
    emu16 *m = machine(.program = image_path("keeper.dll"));
    uint16_t first = 0;
    for (unsigned size = 0x8000; size >= 32; size /= 2) {
        for (int i = 0; i < (size == 0x8000 ? 20 : 2); i++) {
            const uint16_t block = call16(m, "keep", EMU16_U16(FIXED), EMU16_U16(size));
            assert_int_not_equal(block, 0);
            first = first != 0 ? first : block;
        }
    }
    assert_int_equal(api(m, "GlobalDosAlloc", 64), 0);
    emu16_assert_status(m, emu16_load(m, image_path("owner.exe"), NULL), EMU16_NO_MEMORY);
    assert_contains(emu16_last_error(m)->message, "first megabyte");
    api(m, "GlobalFree", first);
    assert_int_not_equal(api(m, "GlobalDosAlloc", 64), 0);
    emu16_assert_ok(m, emu16_load(m, image_path("owner.exe"), NULL));
}

/* One of TOOLHELP's structures, with its size set. */
static emu16_far structure(emu16 *m, uint32_t size)
{
    const emu16_far made = guest_buffer(m);
    emu16_assert_ok(m, emu16_write(m, made, &size, sizeof size));
    return made;
}

static uint16_t field(emu16 *m, emu16_far structure_start, unsigned offset)
{
    return load16(text_at(m, structure_start) + offset);
}

static void toolhelp_walks_the_global_heap(void **state)
{
    (void)state;
    emu16 *m = machine(.program = image_path("keeper.dll"));
    const emu16_far entry = structure(m, 36);
    const emu16_far totals = structure(m, 10);
    assert_false(api(m, "GlobalFirst", totals, 0));
    const uint16_t block = global_alloc(m, DISCARDABLE, 1000);
    unsigned count = 0;
    unsigned types = 0;
    for (bool has = api(m, "GlobalFirst", entry, 0); has; has = api(m, "GlobalNext", entry, 0)) {
        count++;
        types |= 1U << field(m, entry, 24);
    }
    assert_int_equal(types, 0x15B); /* unknown, DGROUP, code, task, module and internal */
    unsigned discardable = 0;
    unsigned data = 0;
    for (bool has = api(m, "GlobalFirst", entry, 1); has; has = api(m, "GlobalNext", entry, 1)) {
        discardable++;
        if (field(m, entry, 24) == 3) /* code */
            continue;
        data++;
        assert_words(m, entry + 8, 1024, 0, (int16_t)block);
        assert_int_equal(field(m, entry, 22), emu16_current_task(m));
    }
    assert_true(data == 1 && discardable > data);
    assert_true(api(m, "GlobalInfo", totals));
    assert_words(m, totals + 4, (int16_t)count, 1, (int16_t)discardable);
    assert_true(api(m, "GlobalFirst", entry, 2));
    assert_int_equal(field(m, entry, 24), 7); /* free */
    /* GetFreeSpace counts the discardable block too. */
    assert_int_equal(load32(text_at(m, entry) + 8), api(m, "GetFreeSpace", 0) - 1024);
    assert_false(api(m, "GlobalNext", entry, 2));
}

static void toolhelp_walks_local_heaps_modules_and_tasks(void **state)
{
    (void)state;
    emu16 *m = machine(.program = image_path("keeper.dll"));
    const emu16_far entry = structure(m, 22);
    const uint16_t heap = emu16_get_registers(m).ds;
    const uint16_t block = local_alloc(m, MOVEABLE, 50);
    api(m, "LocalLock", block);
    unsigned found = 0;
    for (bool has = api(m, "LocalFirst", entry, heap); has; has = api(m, "LocalNext", entry)) {
        if (field(m, entry, 4) == block && ++found)
            assert_words(m, entry + 8, (int16_t)api(m, "LocalSize", block), 4, 1);
    }
    assert_int_equal(found, 1);

    const emu16_far module = structure(m, 276);
    assert_true(api(m, "ModuleFirst", module));
    assert_string_equal(text_at(m, module + 4), "KEEPER");
    assert_false(api(m, "ModuleNext", module));
    const emu16_far task = structure(m, 40);
    assert_true(api(m, "TaskFirst", task));
    assert_int_equal(field(m, task, 4), emu16_current_task(m));
    const emu16_far memory = structure(m, 42);
    assert_true(api(m, "MemManInfo", memory));
    assert_int_equal(load32(text_at(m, memory + 4)), api(m, "GetFreeSpace", 0));
    assert_int_equal(field(m, memory, 40), 4096);
}

static void a_local_walk_may_free_each_block_that_it_meets(void **state)
{
    (void)state;
    emu16 *m = empty_machine();
    const emu16_far entry = structure(m, 22);
    const uint16_t heap = emu16_get_registers(m).ds;
    const uint32_t room = api(m, "LocalCountFree", 0);
    for (int i = 0; i < 3; i++)
        local_alloc(m, FIXED, 100);
    for (bool has = api(m, "LocalFirst", entry, heap); has; has = api(m, "LocalNext", entry)) {
        if (field(m, entry, 8) == 100 && field(m, entry, 10) == 1) /* fixed */
            assert_int_equal(api(m, "LocalFree", field(m, entry, 4)), 0);
    }
    assert_int_equal(api(m, "LocalCountFree", 0), room);
}

int main(void)
{
    const struct CMUnitTest tests[] = {

        cmocka_unit_test(a_lock_that_stays_is_named_where_it_was_taken),
        cmocka_unit_test(a_stale_handle_comes_with_its_history),
        cmocka_unit_test(a_tidy_program_has_no_finding_and_leaves_nothing),
        cmocka_unit_test(a_wrong_count_says_where_the_objects_were_made),
        cmocka_unit_test(a_thunk_takes_a_selector_until_it_is_freed),
        cmocka_unit_test(selectors_and_aliases_are_counted_apart),
        cmocka_unit_test(dpmi_dos_memory_and_callbacks_work),
        cmocka_unit_test(fixed_blocks_use_up_the_first_megabyte),
        cmocka_unit_test(toolhelp_walks_the_global_heap),
        cmocka_unit_test(toolhelp_walks_local_heaps_modules_and_tasks),
        cmocka_unit_test(a_local_walk_may_free_each_block_that_it_meets),
    };
    add_table_rows(a_mistake_is_one_finding, mistakes, job);
    return cmocka_run_group_tests(tests, NULL, NULL) + run_rows();
}

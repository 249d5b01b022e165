/* Files and the console across snapshots: live, journalled and on trial. */
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "machine/machine.h"
#include "os/host/journal.h"
#include "rig.h"
#include "support/rows.h"

static const char *const suites[] = {"files", "folders", "records", "loading"};

static void assert_passes(emu16 *m)
{
    emu16_assert_status(m, emu16_run(m), EMU16_EXITED);
    assert_int_equal(emu16_exit_code(m), 0);
}

static void restore(emu16 *m, const emu16_snapshot *snapshot)
{
    emu16_assert_ok(m, emu16_restore(m, snapshot));
}

static void finish(emu16 *m, emu16_snapshot *snapshot)
{
    emu16_free_snapshot(snapshot);
    emu16_destroy(m);
}

static emu16 *start_recorded(const char *suite, const char *drive, recorder *record)
{
    return start_conform(
        suite, (emu16_options){.drive = drive, .console = recording_console(record, true)});
}

static const char *plain_output(const char *suite)
{
    emu16 *m = start_conform(suite, (emu16_options){.drive = new_drive()});
    assert_passes(m);
    const char *output = formatted("%s", emu16_output(m, 1));
    emu16_destroy(m);
    return output;
}

static void a_restore_neither_leaks_nor_mixes_up_files(void **state)
{
    (void)state;
    const char *drive = new_drive();
    host_write(drive, "first", "abcdef");
    host_write(drive, "second", "uvwxyz");
    const unsigned without_machine = open_descriptors();
    emu16 *m = start_conform(NULL, (emu16_options){.drive = drive});
    const uint16_t handle = guest_open(m, "first", 0);
    assert_string_equal(guest_read(m, handle, 2), "ab");
    emu16_snapshot *snapshot = emu16_take_snapshot(m);
    const unsigned at_snapshot = open_descriptors();
    for (int i = 0; i < 3; i++) {
        guest_close(m, handle);
        assert_int_equal(guest_open(m, "second", 0), handle);
        guest_open(m, "second", 0);
        restore(m, snapshot);
        assert_string_equal(guest_read(m, handle, 2), "cd");
        assert_int_equal(open_descriptors(), at_snapshot);
    }
    finish(m, snapshot);
    assert_int_equal(open_descriptors(), without_machine);
}

/* Goes back over each stretch before it goes on, as a debugger does. */
static void a_journalled_run_has_each_effect_once(void **state)
{
    const char *suite = *state;
    recorder record = {0};
    const char *drive = new_drive();
    emu16 *m = start_recorded(suite, drive, &record);
    machine_set_effects(m, MACHINE_EFFECTS_JOURNAL);
    emu16_snapshot *start = emu16_take_snapshot(m);
    for (uint64_t count = 1000; emu16_step(m, count) == EMU16_OK; count += count / 2)
        restore(m, start);
    assert_int_equal(emu16_exit_code(m), 0);
    const uint64_t instructions = emu16_get_counts(m).instructions;
    const char *tree = describe_tree(drive);
    restore(m, start);
    assert_passes(m);
    assert_int_equal(emu16_get_counts(m).instructions, instructions);
    assert_string_equal(describe_tree(drive), tree);
    assert_string_equal(record.output[1], plain_output(suite));
    finish(m, start);
}

static void the_journal_replays_input_and_the_real_clock(void **state)
{
    (void)state;
    recorder record = {.input = "abcdef"};
    emu16 *m = start_conform(
        NULL, (emu16_options){.console = recording_console(&record, true), .real_clock = true});
    machine_set_effects(m, MACHINE_EFFECTS_JOURNAL);
    emu16_snapshot *start = emu16_take_snapshot(m);
    assert_string_equal(guest_read(m, 0, 2), "ab");
    const uint16_t time = guest_dos(m, 0x2C00, 0, 0, NULL).dx;
    usleep(20000);
    restore(m, start);
    assert_string_equal(guest_read(m, 0, 2), "ab");
    assert_int_equal(guest_dos(m, 0x2C00, 0, 0, NULL).dx, time);
    assert_int_not_equal(guest_dos(m, 0x2C00, 0, 0, NULL).dx, time);
    assert_string_equal(guest_read(m, 0, 2), "cd");
    finish(m, start);
}

static void a_run_that_leaves_the_journal_goes_live(void **state)
{
    (void)state;
    const char *drive = new_drive();
    emu16 *m = start_conform(NULL, (emu16_options){.drive = drive});
    machine_set_effects(m, MACHINE_EFFECTS_JOURNAL);
    const uint16_t handle = guest_create(m, "log");
    emu16_snapshot *start = emu16_take_snapshot(m);
    guest_write(m, handle, "old");
    guest_close(m, handle);
    restore(m, start);
    guest_write(m, handle, "new");
    assert_string_equal(file_contents(host_path(drive, "log"), NULL), "new");
    finish(m, start);
}

static void the_journal_is_bounded_and_says_what_it_forgot(void **state)
{
    (void)state;
    static uint8_t bytes[JOURNAL_LIMIT / 16];
    const host_request request = {.action = HOST_READ, .buffer = bytes, .size = sizeof bytes};
    host_reply reply = {.size = sizeof bytes};
    journal log = {0};
    for (uint8_t number = 0; number < 17; number++) {
        bytes[0] = number;
        assert_int_equal(journal_replay(&log, number, &request, &reply), JOURNAL_NEW);
        assert_true(journal_append(&log, &request, &reply));
        assert_true(log.data.count <= JOURNAL_LIMIT);
    }
    assert_int_equal(journal_replay(&log, 0, &request, &reply), JOURNAL_FORGOTTEN);
    assert_int_equal(journal_replay(&log, 10, &request, &reply), JOURNAL_REPLAYED);
    assert_int_equal(bytes[0], 10);
    journal_clear(&log);
}

/* From each of many points the rest of the suite passes on trial, and then for real. */
static void trials_pass_and_leave_no_trace(void **state)
{
    const char *suite = *state;
    recorder record = {0};
    const char *drive = new_drive();
    emu16 *m = start_recorded(suite, drive, &record);
    uint64_t stride = 300;
    do {
        const char *tree = describe_tree(drive);
        const unsigned descriptors = open_descriptors();
        emu16_snapshot *here = emu16_take_snapshot(m);
        machine_set_effects(m, MACHINE_EFFECTS_TRIAL);
        assert_passes(m);
        restore(m, here);
        machine_set_effects(m, MACHINE_EFFECTS_LIVE);
        emu16_free_snapshot(here);
        assert_string_equal(describe_tree(drive), tree);
        assert_int_equal(open_descriptors(), descriptors);
        stride += stride / 8;
    } while (emu16_step(m, stride) == EMU16_OK);
    assert_int_equal(emu16_exit_code(m), 0);
    assert_string_equal(record.output[1], plain_output(suite));
    emu16_destroy(m);
}

static void a_trial_sees_its_own_changes_over_the_real_files(void **state)
{
    (void)state;
    const char *drive = new_drive();
    assert_int_equal(mkdir(host_path(drive, "sub"), ACCESSPERMS), 0);
    host_write(drive, "sub/b", "0123456789");
    host_write(drive, "sub/d", "doomed");
    emu16 *m = start_conform(NULL, (emu16_options){.drive = drive});
    const uint16_t shared = guest_open(m, "sub\\b", 2);
    const uint16_t nameless = guest_create(m, "temp");
    guest_write(m, nameless, "still here");
    guest_seek(m, nameless, 6);
    assert_int_equal(guest_error(m, 0x4100, "temp"), 0);
    emu16_snapshot *here = emu16_take_snapshot(m);

    machine_set_effects(m, MACHINE_EFFECTS_TRIAL);
    assert_string_equal(guest_read(m, nameless, 9), "here");
    guest_close(m, nameless);
    guest_write(m, shared, "ab");
    guest_create(m, "sub\\a");
    guest_create(m, "sub\\c");
    assert_int_equal(guest_error(m, 0x4100, "sub\\d"), 0);
    assert_int_equal(guest_rename(m, "sub", "moved"), 0);
    assert_string_equal(guest_list(m, "*.*"), "CONFORM.EXE MOVED ");
    assert_string_equal(guest_list(m, "moved\\*.*"), ". .. A B C ");
    assert_string_equal(guest_contents(m, "moved\\b"), "ab23456789");

    guest_write(m, shared, "");
    guest_seek(m, shared, 4);
    guest_write(m, shared, "!");
    guest_seek(m, shared, 0);
    guest_read(m, shared, 9);
    assert_memory_equal(guest_buffer(m), "ab\0\0!", 5);

    restore(m, here);
    assert_string_equal(guest_contents(m, "sub\\b"), "0123456789");
    restore(m, here);
    machine_set_effects(m, MACHINE_EFFECTS_LIVE);
    assert_string_equal(guest_read(m, nameless, 9), "here");
    assert_string_equal(guest_list(m, "sub\\*.*"), ". .. B D ");
    finish(m, here);
}

/* The whole run is a trial, and each stretch is run to the end and taken back first. */
static void a_snapshot_within_a_trial_keeps_the_changes_before_it(void **state)
{
    const char *suite = *state;
    const char *drive = new_drive();
    const char *tree = describe_tree(drive);
    emu16 *m = start_conform(suite, (emu16_options){.drive = drive});
    machine_set_effects(m, MACHINE_EFFECTS_TRIAL);
    for (uint64_t stride = 300; emu16_step(m, stride) == EMU16_OK; stride += stride / 4) {
        emu16_snapshot *here = emu16_take_snapshot(m);
        assert_passes(m);
        restore(m, here);
        emu16_free_snapshot(here);
    }
    assert_int_equal(emu16_exit_code(m), 0);
    assert_string_equal(describe_tree(drive), tree);
    emu16_destroy(m);
}

static const char *random_path(uint32_t *seed)
{
    static const char *const paths[] = {"a", "b", "c", "a\\a", "a\\b", "b\\a", "c\\c", "a\\a\\a"};
    return paths[random_below(seed, COUNT_OF(paths))];
}

/* Makes one call, and describes all that came of it. */
static const char *random_file_call(emu16 *m, uint32_t *seed)
{
    static const uint16_t calls[] = {0x3900, 0x3A00, 0x3C00, 0x3D02, 0x3E00, 0x3E00, 0x3F00, 0x4000,
                                     0x4000, 0x4100, 0x4200, 0x4202, 0x4301, 0x4E00, 0x5600};
    const uint16_t call = calls[random_below(seed, COUNT_OF(calls))];
    const char *path = random_path(seed);
    if (call == 0x4E00)
        return formatted("%s%s", guest_list(m, "*.*"), guest_list(m, formatted("%s\\*.*", path)));
    if (call == 0x5600)
        return formatted("%u", guest_rename(m, path, random_path(seed)));
    dos_result r = {.ax = call, .bx = (uint16_t)(5 + random_below(seed, 4))};
    if (call == 0x4200)
        r.dx = (uint16_t)(random_below(seed, 3) * 4090);
    else if (call == 0x4301)
        r.cx = random_below(seed, 4) == 0;
    else if (call == 0x3F00 || call == 0x4000)
        r.cx = (uint16_t)(random_below(seed, 4) * 5);
    emu16_assert_ok(m, try_interrupt(m, 0x21, &r, call >> 8 == 0x42 ? NULL : path));
    const char *seen = formatted("%04X: %u %u ", call, error_of(r), r.ax);
    for (uint16_t i = 0; call == 0x3F00 && i < r.cx; i++)
        seen = formatted("%s%02X", seen, (uint8_t)guest_buffer(m)[i]);
    return seen;
}

static void a_trial_answers_random_calls_as_the_drive_does(void **state)
{
    (void)state;
    for (uint32_t round = 1; round <= 10; round++) {
        emu16 *live = start_conform(NULL, (emu16_options){.drive = new_drive()});
        emu16 *tried = start_conform(NULL, (emu16_options){.drive = new_drive()});
        uint32_t seeds[] = {round, round};
        for (unsigned i = 0; i < 400; i++) {
            if (i == round * 20)
                machine_set_effects(tried, MACHINE_EFFECTS_TRIAL);
            assert_string_equal(random_file_call(tried, &seeds[0]),
                                random_file_call(live, &seeds[1]));
        }
        emu16_destroy(live);
        emu16_destroy(tried);
    }
}

static void a_trial_leaves_the_input_to_the_live_run(void **state)
{
    (void)state;
    for (int redirected = 0; redirected <= 1; redirected++) {
        recorder record = {.input = "abcdef"};
        emu16 *m =
            start_conform(NULL, (emu16_options){.console = recording_console(&record, redirected)});
        emu16_snapshot *here = emu16_take_snapshot(m);
        machine_set_effects(m, MACHINE_EFFECTS_TRIAL);
        assert_string_equal(guest_read(m, 0, 2), redirected ? "ab" : "");
        emu16_snapshot *within = emu16_take_snapshot(m);
        guest_read(m, 0, 1);
        restore(m, within);
        emu16_free_snapshot(within);
        assert_string_equal(guest_read(m, 0, 2), redirected ? "cd" : "");
        restore(m, here);
        machine_set_effects(m, MACHINE_EFFECTS_LIVE);
        assert_string_equal(guest_read(m, 0, 9), "abcdef");
        finish(m, here);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_restore_neither_leaks_nor_mixes_up_files),
        cmocka_unit_test(the_journal_replays_input_and_the_real_clock),
        cmocka_unit_test(a_run_that_leaves_the_journal_goes_live),
        cmocka_unit_test(the_journal_is_bounded_and_says_what_it_forgot),
        cmocka_unit_test(a_trial_sees_its_own_changes_over_the_real_files),
        cmocka_unit_test(a_trial_answers_random_calls_as_the_drive_does),
        cmocka_unit_test(a_trial_leaves_the_input_to_the_live_run),
    };
    add_string_rows(a_journalled_run_has_each_effect_once, suites);
    add_string_rows(trials_pass_and_leave_no_trace, suites);
    add_string_rows(a_snapshot_within_a_trial_keeps_the_changes_before_it, suites);
    return cmocka_run_group_tests(tests, NULL, NULL) + run_rows();
}

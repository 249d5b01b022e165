/* Whatever is done again and again must not make the process grow. */
#include <stdlib.h>

#include "growth.h"

static void many_calls_leave_the_process_no_larger(void **state)
{
    (void)state;
    calls_leave_the_process_no_larger(300000);
}

static void repeat(void (*action)(void *context), void *context, unsigned count)
{
    for (unsigned i = 0; i < count / 10; i++)
        action(context);
    const footprint before = process_footprint();
    for (unsigned i = 0; i < count; i++)
        action(context);
    assert_no_larger(before);
}

static void create_run_and_destroy(void *options)
{
    emu16 *m = emu16_create(options, NULL);
    assert_non_null(m);
    emu16_assert_status(m, emu16_run(m), EMU16_EXITED);
    emu16_destroy(m);
}

static void destroyed_machines_leave_nothing(void **state)
{
    skip_if_sanitized();
    repeat(create_run_and_destroy,
           &(emu16_options){.program = image_path(*state), .drive = scratch_folder()}, 200);
}

static void save_call_and_restore(void *m)
{
    emu16_snapshot *snapshot = emu16_take_snapshot(m);
    emu16_assert_returns(emu16_call(m, "outer", EMU16_U16(3)));
    emu16_assert_ok(m, emu16_restore(m, snapshot));
    emu16_free_snapshot(snapshot);
}

static void freed_snapshots_leave_nothing(void **state)
{
    skip_if_sanitized();
    emu16 *m = emu16_create_fixture(&(emu16_options){.program = image_path(*state)}, NULL);
    assert_non_null(m);
    repeat(save_call_and_restore, m, 1000);
    emu16_destroy(m);
}

#define ON(test, image) ((struct CMUnitTest){#test " " image, test, NULL, NULL, (void *)(image)})

int main(void)
{
    /* Gathering coverage fills malloc's own caches, which would count as growth. */
    unsetenv("EMU16_COVERAGE");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(many_calls_leave_the_process_no_larger),
        ON(destroyed_machines_leave_nothing, "calls-dos-l.exe"),
        ON(destroyed_machines_leave_nothing, "calls-win16-l.exe"),
        ON(freed_snapshots_leave_nothing, "calls-dos-l.exe"),
        ON(freed_snapshots_leave_nothing, "calls-win16-l.exe"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

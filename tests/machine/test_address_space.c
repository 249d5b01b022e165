/* Machines under a limit on address space, as "ulimit -v" sets. */
#include <stdio.h>
#include <sys/resource.h>

#include "emu16/emu16.h"
#include "support/support.h"

#define MOST_MACHINES 400

static void set_limit(rlim_t kib)
{
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    skip_because("the sanitizers need terabytes of address space");
#endif
    struct rlimit limit;
    assert_int_equal(getrlimit(RLIMIT_AS, &limit), 0);
    limit.rlim_cur = kib * 1024 < limit.rlim_max ? kib * 1024 : limit.rlim_max;
    assert_int_equal(setrlimit(RLIMIT_AS, &limit), 0);
}

/* Makes machines until one is refused, and has each of them work. */
static size_t count_that_fit(emu16_options options)
{
    static emu16 *machines[MOST_MACHINES];
    options.heap = "fast";
    emu16_error error;
    size_t count = 0;
    while (count < MOST_MACHINES && (machines[count] = emu16_create(&options, &error)) != NULL)
        count++;
    assert_int_equal(error.code, EMU16_NO_MEMORY);
    for (size_t i = 0; i < count; i++) {
        assert_int_not_equal(emu16_call(machines[i], "malloc", EMU16_U16(16)).pointer, 0);
        emu16_destroy(machines[i]);
    }
    return count;
}

static void many_machines_fit_in_four_gigabytes(void **state)
{
    (void)state;
    set_limit(4000000);
    assert_true(count_that_fit((emu16_options){0}) >= 50);
    assert_true(count_that_fit((emu16_options){.check = true}) >= 10);
    assert_true(count_that_fit((emu16_options){.target = EMU16_TARGET_WIN16}) >= 10);
}

static void running_out_at_any_step_is_an_error(void **state)
{
    (void)state;
    for (rlim_t kib = 100000; kib < 500000; kib += 7000) {
        set_limit(kib);
        (void)count_that_fit((emu16_options){.check = true});
        (void)count_that_fit((emu16_options){.target = EMU16_TARGET_WIN16});
    }
    set_limit(4000000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(many_machines_fit_in_four_gigabytes),
        cmocka_unit_test(running_out_at_any_step_is_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

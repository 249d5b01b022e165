/* heap16's two malloc families keep the promises of Open Watcom's library reference. */
#include "cases.h"
#include "support/support.h"

static void assert_contract_holds(const char *heap)
{
    static const char *const variants[] = {"dos-s", "dos-l", "win16-l"};
    unsigned failures = 0;

    for (size_t i = 0; i < sizeof variants / sizeof *variants; i++)
        failures += failed_cases(image_path(formatted("contract-%s-%s.exe", heap, variants[i])));
    assert_int_equal(failures, 0);
}

static void the_fast_heap_keeps_them(void **state)
{
    (void)state;
    assert_contract_holds("fast");
}

static void the_debug_heap_keeps_them(void **state)
{
    (void)state;
    assert_contract_holds("debug");
}

static void the_debug_heap_keeps_them_in_a_dll(void **state)
{
    (void)state;
    assert_int_equal(failed_cases(image_path("debugdll.dll")), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_fast_heap_keeps_them),
        cmocka_unit_test(the_debug_heap_keeps_them),
        cmocka_unit_test(the_debug_heap_keeps_them_in_a_dll),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "growth.h"

static void ten_million_calls_leave_the_process_no_larger(void **state)
{
    (void)state;
    calls_leave_the_process_no_larger(10000000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ten_million_calls_leave_the_process_no_larger),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

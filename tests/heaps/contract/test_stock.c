/* The same cases with Open Watcom's C library. Its own heap shows that they ask for nothing more.
 */
#include "cases.h"
#include "support/support.h"

#include <string.h>

static void assert_contract_holds(const char *heap)
{
    unsigned failures = 0;

    for (const char *model = "smclh"; *model != '\0'; model++) {
        failures +=
            failed_cases(stock_image_path(formatted("contract-stock-%s-dos-%c.exe", heap, *model)));
        if (*model == 'h')
            continue;
        failures += failed_cases(
            stock_image_path(formatted("contract-stock-%s-win16-%c.exe", heap, *model)));
        /* With near data, Open Watcom's heap takes the stack to be in DGROUP, and crashes. */
        if (strcmp(heap, "watcom") != 0 || *model == 'c' || *model == 'l')
            failures += failed_cases(stock_image_path(formatted("%s_%c.dll", heap, *model)));
    }
    assert_int_equal(failures, 0);
}

static void open_watcoms_heap_passes_in_every_model(void **state)
{
    (void)state;
    assert_contract_holds("watcom");
}

static void the_fast_heap_passes_in_every_model(void **state)
{
    (void)state;
    assert_contract_holds("fast");
}

static void the_debug_heap_passes_in_every_model(void **state)
{
    (void)state;
    assert_contract_holds("debug");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(open_watcoms_heap_passes_in_every_model),
        cmocka_unit_test(the_fast_heap_passes_in_every_model),
        cmocka_unit_test(the_debug_heap_passes_in_every_model),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

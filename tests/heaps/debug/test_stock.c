/* The debug heap in place of Open Watcom's malloc family. */
#include "dropin.h"
#include "support/support.h"

static void one_library_replaces_malloc_in_every_model(void **state)
{
    (void)state;
    for (const char *model = "smclh"; *model != '\0'; model++) {
        assert_dropin_reports_mistakes(
            stock_image_path(formatted("debug-stock-dos-%c.exe", *model)));
        if (*model != 'h')
            assert_dropin_reports_mistakes(
                stock_image_path(formatted("debug-stock-win16-%c.exe", *model)));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_library_replaces_malloc_in_every_model),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

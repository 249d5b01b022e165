#include "support/support.h"

#include <string.h>

static void the_shared_library_exports_only_its_own_names(void **state)
{
    const char *library = BUILD_DIR "/libemu16.so";
    command_result nm = run_tool("nm", "-DP", "--defined-only", library);

    (void)state;
    assert_int_equal(nm.status, 0);
    assert_contains(nm.out, "emu16_status_name ");
    for (const char *line = nm.out; *line != '\0'; line = strchr(line, '\n') + 1)
        assert_memory_equal(line, "emu16_", strlen("emu16_"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_shared_library_exports_only_its_own_names),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "cases.h"

#include "emu16/cmocka.h"
#include "emu16/win16.h"
#include "support/support.h"

#include <string.h>

#define LEAST_CASES 19

/* In the order of FILE_NUMBER, from 1. */
static const char *const files[] = {"blocks.c", "growth.c", "library.c", "new.cpp"};

unsigned failed_cases(const char *program)
{
    const char *name = strrchr(program, '/') + 1;
    const bool is_dos = strstr(name, "-dos-") != NULL;
    /* Windows gets little enough memory for a case to use it all. */
    const emu16_options options = {
        .program = program, .drive = scratch_folder(), .memory_kib = is_dos ? 0 : 1024};
    unsigned failures = 0;

    assert_int_equal(run_tool("cp", program, scratch_path("child.exe")).status, 0);
    for (uint16_t number = 0;; number++) {
        emu16 *m = emu16_create_fixture(&options, NULL);
        assert_non_null(m);
        /* This fills new memory with a pattern, so that only a request for zeros gives them. */
        if (!is_dos)
            emu16_assert_ok(m, emu16_set_hostile(m, true));
        const emu16_result result = emu16_call(m, "run_case", EMU16_U16(number));
        const int place = (int16_t)emu16_assert_returns(result).u16;
        emu16_assert_heap_intact(m);
        emu16_destroy(m);
        if (place < 0) {
            assert_true(number >= LEAST_CASES);
            return failures;
        }
        if (place != 0) {
            assert_true(place > 1000 && (size_t)place / 1000 <= sizeof files / sizeof *files);
            print_error("%s failed at %s:%d\n", name, files[place / 1000 - 1], place % 1000);
            failures++;
        }
    }
}

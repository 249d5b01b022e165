#include "dropin.h"

#include "support/support.h"

void assert_dropin_reports_mistakes(const char *program)
{
    const command_result result = run_emu16("run", program);
    assert_string_equal(result.out, "carried on");
    assert_contains(result.err, "error 19 in free at dropin.c:105: block already free");
    assert_contains(result.err, "error 11 in shutdown: write past the end of the block");
    assert_contains(result.err, "not freed: 10 bytes in 1 blocks, 0 of unknown origin");
    assert_contains(result.err, ", 10 bytes from dropin.c:100");
    assert_int_equal(result.status, 0);
}

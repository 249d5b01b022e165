/* Upper memory and the EMS page frame under DOSBox, which has 63 KiB of one and both by default. */
#include "heaps.h"
#include "support/rows.h"

static const char *const endings[] = {"cfk", "cfkt"};

static void both_are_used_and_given_back(void **state)
{
    install_high("dos-l");
    const command_result result =
        run_tool("env", "SDL_VIDEODRIVER=dummy", "SDL_AUDIODRIVER=dummy",
                 formatted("HOME=%s", scratch_folder()), "timeout", "60", "dosbox", "-c",
                 "cycles 200000", "-c", "mount c .", "-c", "c:", "-c",
                 formatted("high %s > result.out", (const char *)*state), "-c", "exit");
    if (result.status == 127)
        skip_because("dosbox is not installed");
    const char *output = file_contents(scratch_path("RESULT.OUT"), NULL);
    assert_int_equal(figure(output, "frame "), 1);
    assert_int_equal(figure(output, "intact "), 1);
    assert_true(figure(output, "bytes ") > 660000); /* the parent holds 70 KiB */
    assert_int_equal(figure(output, "paragraphs lost "), 0);
    assert_int_equal(figure(output, "pages lost "), 0);
    assert_int_equal(figure(output, "vectors changed "), 0);
}

int main(void)
{
    add_string_rows(both_are_used_and_given_back, endings);
    return run_rows();
}

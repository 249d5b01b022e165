/* The swapping heap on DOSBox's own XMS, EMS and files. Later runs show what is left over. */
#include "support/rows.h"

static void eight_mib_come_back(void **state)
{
    const char *where = *state;
    scratch_copy("SWAP.EXE", image_path("handles-swap-dos-s.exe"));
    /* 16 MiB have no room for a second run unless the first has given its memory back. */
    const char *settings = scratch_text(
        "dosbox.conf", formatted("[dosbox]\nmemsize=16\n[mixer]\nnosound=true\n[cpu]\ncycles=max\n"
                                 "[autoexec]\nmount c \"%s\"\nc:\nmd temp\nset TEMP=c:\\temp\n"
                                 "swap t %s > result.out\nswap 8 %s >> result.out\n"
                                 "swap 8 %s >> result.out\nexit\n",
                                 scratch_folder(), where, where, where));
    const command_result result = run_tool("env", "SDL_VIDEODRIVER=dummy", "SDL_AUDIODRIVER=dummy",
                                           formatted("HOME=%s", scratch_folder()), "timeout", "120",
                                           "dosbox", "-conf", settings);
    if (result.status == 127)
        skip_because("dosbox is not installed");
    assert_string_equal(file_contents(scratch_path("RESULT.OUT"), NULL),
                        "intact\nintact\nintact\n");
    assert_string_equal(run_tool("ls", "TEMP").out, "");
}

int main(void)
{
    static const char *const stores[] = {"1", "2", "4"};
    add_string_rows(eight_mib_come_back, stores);
    return run_rows();
}

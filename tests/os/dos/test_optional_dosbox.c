/* Runs the conformance program under DOSBox 0.74 and under emu16, and compares each case. */
#include <stdio.h>

#include "base/array.h"
#include "rig.h"
#include "support/rows.h"

/* Where DOSBox departs from MS-DOS, or is simply another PC. */
static const struct {
    const char *name, *dosbox;
} differences[] = {
    {"shrinking merges", "does not take in the next block when it shrinks"},
    {"resizing revives", "leaves the owner when the size is the same"},
    {"strategies as in DOS 4", "always has the call of DOS 5"},
    {"unlinked", "gives upper memory that is not linked"},
    {"linked", "gives low memory under strategy 81h"},
    {"bad strategies", "ignores BH"},
    {"a COM file in less than 64 KiB", "puts its stack elsewhere"},
    {"its name", "writes another in the MCB"},
    {"its environment", "makes it five paragraphs larger"},
    {"files that do not load", "has other codes, and runs a truncated file"},
    {"the result is given once", "keeps it"},
    {"seeking", "takes any origin"},
    {"writing nothing truncates", "still reads the old bytes"},
    {"a duplicate shares the position", "still reads the old bytes"},
    {"access modes", "gives error 5 for a bad mode"},
    {"a read-only file", "does not set attributes"},
    {"a date outlasts later writes", "does not set dates"},
    {"NUL", "gives bytes on a read"},
    {"folders are found only on request", "gives folders the host's size"},
    {"parsing names", "stops at blanks around a separator"},
    {"a last record that is short", "leaves CX as it was"},
    {"renaming by pattern", "takes no wildcards there"},
    {"deleting by pattern", "has nothing renamed to delete"},
    {"nothing else is installed", "has an XMS driver"},
    {"an x87 exception", "raises none"},
    {"setting the date", "takes 29 February 1999"},
    {"setting the time", "does not set it"},
    {"the mappable pages", "takes any subfunction"},
    {"more pages than exist", "gives 88h"},
    {"naming handles", "does not find the name again"},
    {"a name that is taken", "takes it"},
    {"attributes", "lacks 52h"},
    {"a damaged array", "takes it"},
    {"moves that overlap", "reports no overlap"},
    {"moves that are refused", "gives 8Ah, or no error"},
    {"mapping and calling", "lacks 56h"},
    {"the hardware", "lacks 59h"},
    {"register sets", "lacks 5Bh and 5Ch"},
    {"the system's key", "lacks 5Dh"},
    {"finding XMS", "has no HMA"},
    {"requesting the HMA", "has none"},
    {"releasing the HMA", "has none"},
    {"nested local enables", "does not count them"},
    {"a move reaches the HMA", "wraps while A20 is off"},
    {"a move onto its own end", "repeats bytes"},
    {"an odd length", "takes it"},
    {"more than 64 MiB", "ignores the upper half of EDX"},
    {"resizing upper memory", "lacks 12h"},
    {"releasing upper memory", "gives B1h for a wrong segment"},
};

static bool is_known(const char *line)
{
    for (size_t i = 0; i < COUNT_OF(differences); i++) {
        const char *start = formatted("%s:", differences[i].name);
        if (strncmp(line, start, strlen(start)) == 0) {
            print_message("%s DOSBox %s\n", start, differences[i].dosbox);
            return true;
        }
    }
    return false;
}

static const char *run_in_dosbox(const char *suite, const emu16_options *options)
{
    const char *drive = new_drive();
    const char *settings = scratch_text(
        "dosbox.conf", formatted("[mixer]\nnosound=true\n[cpu]\ncore=normal\ncycles=fixed 50000\n"
                                 "[dos]\nems=%s\numb=%s\n"
                                 "[autoexec]\nmount c \"%s\"\nc:\nconform %s > result.out\nexit\n",
                                 options->ems_kib != 0 ? "true" : "false",
                                 options->upper_memory ? "true" : "false", drive, suite));
    const command_result result = run_tool("env", "SDL_VIDEODRIVER=dummy", "SDL_AUDIODRIVER=dummy",
                                           formatted("HOME=%s", scratch_folder()), "timeout", "60",
                                           "dosbox", "-conf", settings);
    if (result.status == 127)
        skip_because("dosbox is not installed");
    assert_int_equal(result.status, 0);
    return file_contents(host_path(drive, "RESULT.OUT"), NULL);
}

static const char *take_line(const char **text)
{
    *text += strspn(*text, "\r\n");
    const size_t length = strcspn(*text, "\r\n");
    *text += length;
    return formatted("%.*s", (int)length, *text - length);
}

static void agrees_with_dosbox(void **state)
{
    const char *suite = *state;
    const emu16_options options = options_for_suite(suite);
    const char *theirs = run_in_dosbox(suite, &options);
    emu16 *m = start_conform(suite, options);
    emu16_assert_status(m, emu16_run(m), EMU16_EXITED);
    unsigned same = 0;
    for (const char *ours = emu16_output(m, 1); *ours != '\0';) {
        const char *our_line = take_line(&ours);
        const char *their_line = take_line(&theirs);
        if (strcmp(our_line, their_line) == 0)
            same += strcmp(our_line, "end:") != 0;
        else if (!is_known(their_line))
            fail_msg("emu16:  %s\nDOSBox: %s", our_line, their_line);
    }
    print_message("%u cases agree\n", same);
    assert_true(same > 0);
    emu16_destroy(m);
}

/* DOSBox ends when it meets a damaged chain, so that suite is left out. */
int main(void)
{
    const char *const suites[] = {"memory",  "upper",  "loading", "children", "files", "folders",
                                  "records", "system", "vectors", "ems",      "xms"};
    add_string_rows(agrees_with_dosbox, suites);
    return run_rows();
}

/* The debug heap in place of Open Watcom's malloc family. */
#include "dropin.h"
#include "support/rows.h"

static const char *const variants[] = {"dos-s",   "dos-m",   "dos-c",   "dos-l",  "dos-h",
                                       "win16-s", "win16-m", "win16-c", "win16-l"};

static void one_library_replaces_malloc_in_every_model(void **state)
{
    const char *variant = *state;
    assert_dropin_reports_mistakes(stock_image_path(formatted("debug-stock-%s.exe", variant)));
}

static void what_the_librarys_winmain_takes_is_no_leak(void **state)
{
    const char *model = *state;
    const char *image = stock_image_path(formatted("debug-windowed-win16-%c.exe", *model));
    assert_string_equal(run_emu16("run", image).err, "");
    assert_contains(run_emu16("run", image, "WATCLASS").err, "not freed: 9 bytes in 1 blocks");
}

int main(void)
{
    add_string_rows(one_library_replaces_malloc_in_every_model, variants);
    for (const char *model = "smcl"; *model != '\0'; model++)
        add_row(what_the_librarys_winmain_takes_is_no_leak, model, "%c", *model);
    return run_rows();
}

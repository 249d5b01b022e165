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

int main(void)
{
    add_string_rows(one_library_replaces_malloc_in_every_model, variants);
    return run_rows();
}

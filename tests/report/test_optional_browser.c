/* Uses the HTML report in headless Chromium. */
#include <string.h>

#include "samples.h"

/* What visit.js saw in r.html, with '<', '>' and '&' as HTML spells them. */
static const char *visit(void)
{
    if (run_tool("sh", "-c", "command -v chromium").status != 0)
        skip_because("Chromium is not installed");
    const char *page = file_contents(scratch_path("r.html"), NULL);
    const char *data = strstr(page, "<script");
    const char *script = file_contents(SOURCE_DIR "/tests/report/visit.js", NULL);
    const char *path =
        scratch_text("visit.html", formatted("%.*s<script>%s</script>%s", (int)(data - page), page,
                                             script, data));
    /* Chromium's sandbox refuses root, which containers run as. No host name resolves. */
    const command_result result =
        run_tool("chromium", "--headless", "--no-sandbox", "--disable-gpu",
                 "--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND",
                 "--window-size=1280,900", formatted("--user-data-dir=%s", scratch_path("profile")),
                 "--dump-dom", path);
    assert_int_equal(result.status, 0);
    assert_null(strstr(result.out, "error: "));
    assert_contains(result.out, "a site changes the map: true\na click zooms: true\n");
    assert_contains(result.out, "the slider changes the map: true\n");
    assert_contains(result.out, "images: 0\nrequests: 0");
    return result.out;
}

static void a_block_shows_its_call_site_as_text(void **state)
{
    (void)state;
    assert_int_equal(run_emu16("run", "--check", "--html", "r.html", program_with_markup()).status,
                     3);
    const char *seen = visit();
    assert_contains(seen, "bytes, usedallocated bychecked_malloc subject.c:");
    assert_contains(seen, "&lt;/script&gt;&lt;img src=x onerror=alert(1)&gt;&lt;!-- subject.c:");
    assert_contains(seen, "slider: end: operation 60 of 60\nmaps: 1\n");
    assert_contains(seen, "findings: Findingsreachable: 980 bytes in 49 blocks");
}

static void heaps_are_drawn_side_by_side(void **state)
{
    (void)state;
    assert_int_equal(run_emu16("compare", "--html", "r.html", trace_of_many_blocks(500)).status, 0);
    const char *seen = visit();
    assert_contains(seen, "allocated at line ");
    assert_contains(seen, "slider: end: operation 1,000 of 1,000\n");
    assert_null(strstr(seen, "maps: 1\n"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_block_shows_its_call_site_as_text),
        cmocka_unit_test(heaps_are_drawn_side_by_side),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

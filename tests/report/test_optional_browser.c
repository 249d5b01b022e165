/* Uses the HTML report in headless Chromium. */
#include <stdbool.h>
#include <string.h>

#include "base/array.h"
#include "samples.h"

/* What visit.js saw in r.html, with '<', '>' and '&' as HTML spells them. */
static const char *visit(bool is_narrow_and_dark)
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
                 is_narrow_and_dark ? "--window-size=500,900" : "--window-size=1280,900",
                 formatted("--blink-settings=preferredColorScheme=%d", !is_narrow_and_dark),
                 formatted("--user-data-dir=%s", scratch_path("profile")), "--dump-dom", path);
    assert_int_equal(result.status, 0);
    const char *start = strstr(result.out, "<pre>");
    assert_non_null(start);
    const char *seen = formatted("%.*s", (int)(strstr(start, "</pre>") - start), start);
    if (strstr(seen, "error: ") != NULL)
        fail_msg("%.600s", strstr(seen, "error: "));
    static const char *const truths[] = {"the tip follows the slider",
                                         "a tap shows the block",
                                         "closing returns the focus",
                                         "keys step through the blocks",
                                         "the chart is true and shows the peak",
                                         "the slider changes the map",
                                         "all cards show one moment",
                                         "fits"};
    for (size_t i = 0; i < COUNT_OF(truths); i++)
        assert_contains(seen, formatted("\n%s: true\n", truths[i]));
    assert_contains(seen, is_narrow_and_dark ? "dark: true\n" : "dark: false\n");
    assert_contains(seen, "images: 0\nrequests: 0");
    return seen;
}

static void a_block_shows_its_call_site_as_text(void **state)
{
    (void)state;
    assert_int_equal(run_emu16("run", "--check", "--source-root", SOURCE_DIR, "--html", "r.html",
                               program_with_markup())
                         .status,
                     3);
    const char *seen = visit(true);
    assert_contains(seen, "allocated bychecked_malloc subject.c:");
    assert_contains(seen, "&lt;/script&gt;&lt;img src=x onerror=alert(1)&gt;&lt;!-- subject.c:");
    assert_contains(seen, "malloc(size);");
    assert_contains(seen, "a site changes the map: true\n");
    assert_contains(seen, "Peak live bytes 8,096 ");
    assert_contains(seen, "in all8,096 100%");
    assert_contains(seen, "dragged past the edge: end, operation 60 of 60\n");
    assert_contains(seen, "findings: Findingsnote: reachable: 980 bytes in 49 blocks");
}

static void selectors_have_a_chart_by_owner(void **state)
{
    (void)state;
    run_emu16("run", "--memory", "640", "--html", "r.html", image_path("subject-win16-l.exe"));
    const char *owners = strstr(visit(false), "owners: By ownerSelectors");
    assert_non_null(owners);
    assert_contains(owners, "KERNEL");
}

/* Each row of the command's table without its system, or else only the heaps' names. */
static const char *rows_of(const char *table, bool has_figures)
{
    const char *program = has_figures ? "/ (dos|win16) / { printf \"%s%s %s %s %s %s %s %s\", s, "
                                        "$1, $4, $5, $6, $7, $8, $9; s = \"; \" }"
                                      : "/ (dos|win16) / { printf \"%s%s\", s, $1; s = \" \" }";
    return run_command(table, (const char *const[]){"awk", program, NULL}).out;
}

static void a_comparison_has_the_commands_table(void **state)
{
    (void)state;
    const char *trace = trace_of_many_blocks(2000);
    const command_result result = run_emu16("compare", "--html", "r.html", trace);
    assert_contains(result.out, "These failed some requests");
    const char *seen = visit(false);
    assert_contains(seen, formatted("table: %s\n", rows_of(result.out, true)));
    assert_contains(seen,
                    formatted("by cycles: %s\ncards follow: true\n",
                              rows_of(run_emu16("compare", "--sort", "8088", trace).out, false)));
    assert_contains(seen, "allocated at line ");
    assert_contains(seen, "dragged past the edge: end, operation 4,000 of 4,000\n");
}

static void a_report_of_version_1_is_drawn(void **state)
{
    (void)state;
    run_emu16("report", "--html", "r.html", FIXTURES_DIR "/reports/version-1.json");
    const char *seen = visit(false);
    assert_contains(seen, "allocated byuse_after_free ");
    assert_contains(seen, "findings: Findingsuse-after-free: ");
    assert_null(strstr(seen, "NaN"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_block_shows_its_call_site_as_text),
        cmocka_unit_test(selectors_have_a_chart_by_owner),
        cmocka_unit_test(a_comparison_has_the_commands_table),
        cmocka_unit_test(a_report_of_version_1_is_drawn),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

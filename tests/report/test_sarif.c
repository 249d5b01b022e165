/* --sarif, and the C API behind it. */
#include <stdio.h>
#include <string.h>

#include "base/array.h"
#include "emu16/report.h"
#include "reading.h"
#include "report/sources.h"
#include "support/subject.h"

#define BUGS image_path("bugs-dos-l.exe")

static const json_t *first(const json_t *object, const char *name)
{
    const json_t *item = json_array_get(member(object, name), 0);
    assert_non_null(item);
    return item;
}

static const json_t *load_log(void)
{
    const json_t *log = load_json("r.sarif");
    assert_string_equal(text(log, "version"), "2.1.0");
    const json_t *run = first(log, "runs");
    const json_t *result;
    const json_t *rule;
    EACH(result, member(run, "results"))
    {
        EACH(rule, member(member(member(run, "tool"), "driver"), "rules"))
        if (strcmp(text(rule, "id"), text(result, "ruleId")) == 0)
            break;
        assert_non_null(rule);
    }
    return run;
}

static const json_t *result_of(const json_t *run, const char *rule)
{
    const json_t *result;
    EACH(result, member(run, "results"))
    if (strcmp(text(result, "ruleId"), rule) == 0)
        break;
    assert_non_null(result);
    return result;
}

static const char *uri_of(const json_t *location)
{
    return text(member(member(location, "physicalLocation"), "artifactLocation"), "uri");
}

/* The line that a location names, read from the file itself. */
static const char *line_at(const char *root, const json_t *location)
{
    const char *line = file_contents(formatted("%s/%s", root, uri_of(location)), NULL);
    for (json_int_t i = number(member(member(location, "physicalLocation"), "region"), "startLine");
         i > 1; i--)
        line = strchr(line, '\n') + 1;
    return formatted("%.*s", (int)strcspn(line, "\n"), line);
}

static const char *fingerprint_of(const json_t *result)
{
    return formatted("%s", text(member(result, "partialFingerprints"), "emu16/v1"));
}

static bool is_complete(const json_t *run)
{
    return json_is_true(member(first(run, "invocations"), "executionSuccessful"));
}

static const json_t *check(const char *program, const char *test, const char *twin)
{
    run_emu16("run", "--sarif", "r.sarif", "--source-root", SOURCE_DIR, program, test, twin);
    return load_log();
}

/* The innermost frame is in free, whose source is in this repository too. */
static void a_finding_is_on_the_callers_line_with_its_allocation_and_free(void **state)
{
    (void)state;
    const json_t *run = check(BUGS, "double_free", "bug");
    const json_t *result = result_of(run, "double-free");
    assert_true(is_complete(run));
    assert_string_equal(text(result, "level"), "error");
    const json_t *location = first(result, "locations");
    assert_memory_equal(uri_of(location), "fixtures/guest/", strlen("fixtures/guest/"));
    assert_string_equal(text(first(location, "logicalLocations"), "name"), "double_free");
    assert_contains(line_at(SOURCE_DIR, location), "free(");

    const json_t *related = member(result, "relatedLocations");
    assert_contains(line_at(SOURCE_DIR, json_array_get(related, 0)), "alloc(");
    assert_contains(line_at(SOURCE_DIR, json_array_get(related, 1)), "free(");
    assert_contains(text(member(result, "message"), "text"),
                    "[Allocated here](1). [Freed here](2).");
    assert_int_equal(json_array_size(member(result, "stacks")), 3);
    assert_int_equal(json_array_size(member(check(BUGS, "double_free", "clean"), "results")), 0);
}

static void every_kind_has_a_rule(void **state)
{
    (void)state;
    const json_t *rules =
        member(member(member(check(BUGS, "double_free", "clean"), "tool"), "driver"), "rules");
    for (emu16_finding_kind kind = 0; strcmp(emu16_finding_kind_name(kind), "unknown") != 0; kind++)
        assert_string_equal(text(json_array_get(rules, kind), "id"), emu16_finding_kind_name(kind));
}

static void a_note_is_a_note_and_a_fault_is_a_result(void **state)
{
    (void)state;
    assert_string_equal(text(result_of(check(DOS_SUBJECT, NULL, NULL), "reachable"), "level"),
                        "note");
    const json_t *fault = result_of(check(DOS_SUBJECT, "fault", NULL), "fault");
    assert_contains(text(member(fault, "message"), "text"), "divide error");
    assert_string_equal(uri_of(first(fault, "locations")), SUBJECT_SOURCE);
}

static void a_run_that_is_cut_short_is_no_pass(void **state)
{
    (void)state;
    run_emu16("run", "--sarif", "r.sarif", "--max-instructions", "100", BUGS);
    assert_false(is_complete(load_log()));
}

static void failed_trials_are_results(void **state)
{
    (void)state;
    run_emu16("run", "--sarif", "r.sarif", "--fail-alloc", "each", image_path("scarce-dos-l.exe"));
    assert_contains(text(member(first(load_log(), "results"), "message"), "text"), "--fail-alloc ");
}

static void the_program_is_named_as_it_was_found(void **state)
{
    (void)state;
    scratch_text("divide.com", "\x31\xC9\xF7\xF1"); /* xor cx, cx; div cx */
    run_emu16("run", "--sarif", "r.sarif", "--source-root", ".", "divide");
    assert_string_equal(uri_of(first(first(load_log(), "results"), "locations")), "divide.com");
}

static void without_lines_a_finding_is_on_the_program(void **state)
{
    (void)state;
    static const char code[] = "\x31\xC0\x8E\xC0\x26\xA2\x10\x00\x26\xA2\x10\x00\xB4\x4C\xCD\x21";
    scratch_file("null #1.com", code, sizeof code);
    assert_int_equal(
        run_emu16("run", "--sarif", "r.sarif", "--source-root", ".", "null #1.com").status, 123);
    const json_t *results = member(load_log(), "results");
    assert_int_equal(json_array_size(results), 2);
    assert_string_equal(uri_of(first(json_array_get(results, 0), "locations")), "null%20%231.com");
    assert_string_not_equal(fingerprint_of(json_array_get(results, 0)),
                            fingerprint_of(json_array_get(results, 1)));
}

/* ---- Through the C API ---- */

static const json_t *log_finding(const char *source, emu16_frame frame, const char *message)
{
    assert_int_equal(run_tool("mkdir", "-p", "repo/src").status, 0);
    scratch_text("repo/src/game.c", source);
    emu16_finding finding = {.kind = EMU16_FOUND_OVERRUN, .count = 1, .where = {1, {frame}}};
    snprintf(finding.message, sizeof finding.message, "%s", message);
    emu16_error error;
    emu16_sarif *log = emu16_start_sarif("game.exe", scratch_path("repo"), &error);
    for (int i = 0; i < 2; i++)
        emu16_add_trial_to_sarif(log,
                                 &(emu16_trial){.outcome = EMU16_TRIAL_FAULT, .finding = &finding});
    assert_int_equal(emu16_save_sarif(log, scratch_path("r.sarif"), &error), EMU16_OK);
    emu16_free_sarif(log);
    const json_t *run = load_log();
    assert_int_equal(json_array_size(member(run, "results")), 1);
    assert_int_equal(number(first(run, "results"), "occurrenceCount"), 2);
    return first(run, "results");
}

static void a_fingerprint_outlasts_edits_elsewhere(void **state)
{
    (void)state;
    const char *before = fingerprint_of(
        log_finding("p[9] = 0;\n", (emu16_frame){0x100010, 4, "f", "game.c", 1, false}, "at 1"));
    const emu16_frame moved = {0x200020, 8, "f", "C:\\WORK\\SRC\\GAME.C", 3, false};
    const json_t *result = log_finding("\r\n\r\n\tp[9]=0;\r\n\x1A", moved, "at 2");
    assert_string_equal(uri_of(first(result, "locations")), "src/game.c");
    assert_string_equal(fingerprint_of(result), before);
    assert_string_not_equal(fingerprint_of(log_finding("\n\nq[9] = 0;\n", moved, "at 2")), before);
}

static void names_in_a_message_stay_text(void **state)
{
    (void)state;
    const json_t *result =
        log_finding("x\n", (emu16_frame){0, 4, "f", "game.c", 1, false}, "{0} [a](b) \xFF");
    assert_contains(text(member(result, "message"), "text"), "{{0}} \\[a\\](b) ?");
}

static void only_source_code_inside_the_repository_is_found(void **state)
{
    (void)state;
    assert_int_equal(run_tool("mkdir", "-p", "top/a", "top/b", "top/build").status, 0);
    const char *const files[] = {"top/a/util.c", "top/b/util.c", "top/notes.txt",
                                 "top/main.c",   "main.c",       "outside.c"};
    for (size_t i = 0; i < COUNT_OF(files); i++)
        scratch_text(files[i], "one line\n");
    assert_int_equal(run_tool("ln", "-s", "../outside.c", "top/link.c").status, 0);
    const char *const cases[][2] = {{"..\\A\\UTIL.C", "a/util.c"},
                                    {"/elsewhere/b/util.c", "b/util.c"},
                                    {"main.c", "main.c"},
                                    {"util.c", "none"},
                                    {"notes.txt", "none"},
                                    {"../outside.c", "none"},
                                    {"link.c", "none"},
                                    {scratch_path("main.c"), "none"}};
    emu16_error error;
    sources *all =
        sources_open(scratch_file("top/build/p.exe", "", 0), scratch_path("top"), &error);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *path = sources_find(all, &(emu16_frame){.file = cases[i][0], .line = 1}).path;
        assert_string_equal(path != NULL ? path : "none", cases[i][1]);
    }
    assert_null(sources_find(all, &(emu16_frame){.file = "main.c", .line = 9}).path);
    assert_string_equal(sources_program(all), "build/p.exe");
    sources_close(all);
    assert_null(sources_open(NULL, scratch_path("absent"), &error));
    assert_contains(error.message, "cannot look for sources in");
}

static void paths_are_from_the_top_of_the_work_tree(void **state)
{
    (void)state;
    assert_int_equal(run_tool("mkdir", "-p", "tree/.git", "tree/build", "tree/src").status, 0);
    scratch_copy("tree/src/subject.c", SOURCE_DIR "/" SUBJECT_SOURCE);
    run_tool("cp", DOS_SUBJECT, image_path("subject-dos-l.map"), "tree/build");
    run_tool("env", "-C", "tree/build", EMU16_COMMAND, "run", "--sarif", "../../r.sarif",
             "subject-dos-l.exe", "fault");
    assert_string_equal(uri_of(first(result_of(load_log(), "fault"), "locations")),
                        "src/subject.c");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_finding_is_on_the_callers_line_with_its_allocation_and_free),
        cmocka_unit_test(every_kind_has_a_rule),
        cmocka_unit_test(a_note_is_a_note_and_a_fault_is_a_result),
        cmocka_unit_test(a_run_that_is_cut_short_is_no_pass),
        cmocka_unit_test(failed_trials_are_results),
        cmocka_unit_test(the_program_is_named_as_it_was_found),
        cmocka_unit_test(without_lines_a_finding_is_on_the_program),
        cmocka_unit_test(a_fingerprint_outlasts_edits_elsewhere),
        cmocka_unit_test(names_in_a_message_stay_text),
        cmocka_unit_test(only_source_code_inside_the_repository_is_found),
        cmocka_unit_test(paths_are_from_the_top_of_the_work_tree),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

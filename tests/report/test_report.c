/* --json and --html. */
#include <jansson.h>
#include <string.h>

#include "base/array.h"
#include "samples.h"
#include "support/subject.h"

#define EACH(item, array)                                                                          \
    for (size_t item##_index = 0; ((item) = json_array_get(array, item##_index)) != NULL;          \
         item##_index++)

static json_t *member(const json_t *object, const char *name)
{
    json_t *value = json_object_get(object, name);
    if (value == NULL)
        fail_msg("the report has no \"%s\"", name);
    return value;
}

static json_int_t number(const json_t *object, const char *name)
{
    assert_true(json_is_integer(member(object, name)));
    return json_integer_value(member(object, name));
}

static const char *text(const json_t *object, const char *name)
{
    const char *value = json_string_value(member(object, name));
    return value != NULL ? value : "";
}

static json_int_t column(const json_t *row, size_t index)
{
    return json_integer_value(json_array_get(row, index));
}

/* However coarse a frame is, its parts add up. */
static void check_segment(const json_t *segment)
{
    assert_int_equal(number(segment, "used") + number(segment, "free") +
                         number(segment, "overhead") + number(segment, "other"),
                     number(segment, "size"));
    json_int_t used = 0;
    json_int_t free = 0;
    const json_t *row;
    EACH(row, member(segment, "blocks"))
    used += column(row, 1);
    EACH(row, member(segment, "holes"))
    free += column(row, 1);
    EACH(row, member(segment, "groups"))
    {
        used += column(row, 3);
        free += column(row, 4);
    }
    if (number(segment, "count") == 1 && *text(segment, "heap") != '\0') {
        assert_int_equal(used, number(segment, "used"));
        assert_int_equal(free, number(segment, "free"));
    }
}

static void check_run(const json_t *run)
{
    const json_int_t peak = number(member(run, "totals"), "peak_live_bytes");
    json_int_t most = 0;
    json_int_t by_site = 0;
    json_int_t operation = 0;
    const json_t *item;
    const json_t *segment;
    EACH(item, member(run, "timeline"))
    most = column(item, 1) > most ? column(item, 1) : most;
    EACH(item, member(run, "sites"))
    by_site += number(item, "bytes_at_peak");
    assert_int_equal(most, peak);
    assert_int_equal(by_site, peak);
    EACH(item, member(run, "frames"))
    {
        assert_true(number(item, "operation") >= operation);
        operation = number(item, "operation");
        if (strcmp(text(item, "label"), "peak") == 0)
            assert_true(number(item, "live_bytes") * 102 >= peak * 100);
        EACH(segment, member(item, "segments"))
        check_segment(segment);
    }
    assert_int_equal(operation, number(member(run, "totals"), "operations"));
}

/* Loads and checks r.json. It lasts until the test ends. */
static const json_t *load_runs(void **state)
{
    json_decref(*state);
    json_error_t error;
    *state = json_load_file(scratch_path("r.json"), 0, &error);
    if (*state == NULL)
        fail_msg("%s", error.text);
    assert_int_equal(number(*state, "version"), 1);
    const json_t *run;
    EACH(run, member(*state, "runs"))
    check_run(run);
    return member(*state, "runs");
}

static const json_t *load_run(void **state)
{
    return json_array_get(load_runs(state), 0);
}

static int forget(void **state)
{
    json_decref(*state);
    return 0;
}

static const json_t *frame_labelled(const json_t *run, const char *label)
{
    const json_t *frame;
    EACH(frame, member(run, "frames"))
    if (strcmp(text(frame, "label"), label) == 0)
        break;
    assert_non_null(frame);
    return frame;
}

/* The index of the first site whose frame number `depth` is in `function`. */
static json_int_t site_in(const json_t *run, size_t depth, const char *function)
{
    const json_t *site;
    EACH(site, member(run, "sites"))
    {
        const json_t *name =
            json_object_get(json_array_get(member(site, "stack"), depth), "function");
        if (name != NULL && strcmp(json_string_value(name), function) == 0)
            return (json_int_t)site_index;
    }
    fail_msg("no site is in %s", function);
    return -1;
}

/* Blocks, and segments that are a block, from one site. */
static unsigned count_from_site(const json_t *frame, json_int_t site)
{
    unsigned count = 0;
    const json_t *segment;
    const json_t *block;
    EACH(segment, member(frame, "segments"))
    {
        count += number(segment, "site") == site;
        EACH(block, member(segment, "blocks"))
        count += column(block, 2) == site;
    }
    return count;
}

static void assert_site(const json_t *run, json_int_t index, int bytes, int blocks, int at_end)
{
    const json_t *site = json_array_get(member(run, "sites"), (size_t)index);
    assert_int_equal(number(site, "bytes_at_peak"), bytes);
    assert_int_equal(number(site, "blocks_at_peak"), blocks);
    assert_int_equal(number(site, "bytes_at_end"), at_end);
    assert_int_equal(count_from_site(frame_labelled(run, "peak"), index), blocks);
}

static void a_programs_peak_is_shared_out_by_call_site(void **state)
{
    const char *const programs[] = {"subject-dos-l.exe", "subject-win16-l.exe"};
    for (size_t i = 0; i < COUNT_OF(programs); i++) {
        assert_int_equal(
            run_emu16("run", "--memory", "640", "--json", "r.json", image_path(programs[i])).status,
            3);
        const json_t *run = load_run(state);
        const json_t *totals = member(run, "totals");
        assert_int_equal(number(member(run, "outcome"), "exit_code"), 3);
        assert_int_equal(number(totals, "operations"), 60);
        assert_int_equal(number(totals, "failures"), 1);
        assert_int_equal(number(totals, "peak_live_bytes"), 3000 + 1000 + 4096);
        assert_int_equal(number(totals, "live_bytes"), 49 * 20 + 500);
        assert_int_equal(number(totals, "peak_selectors") > 0, i == 1);
        assert_site(run, site_in(run, 1, "load_levels"), 3000, 3, 0);
        assert_site(run, site_in(run, 1, "add_names"), 1000, 50, 980);
        assert_int_equal(count_from_site(frame_labelled(run, "end"), site_in(run, 1, "add_names")),
                         49);
        assert_site(run, site_in(run, 1, "take_segment"), 4096, 1, 0);
    }
}

static void a_fault_is_reported_too(void **state)
{
    const char *program = image_path("subject-dos-l.exe");
    assert_int_equal(run_emu16("run", "--json", "r.json", program, "fault").status, 123);
    const json_t *outcome = member(load_run(state), "outcome");
    assert_string_equal(text(outcome, "status"), "fault");
    assert_contains(text(outcome, "message"), "divide error");
}

static void a_runaway_is_reported_with_its_place(void **state)
{
    const char *loop = scratch_file("loop.com", "\xEB\xFE", 2);
    assert_int_equal(
        run_emu16("run", "--max-instructions", "1000", "--json", "r.json", loop).status, 124);
    assert_contains(text(member(load_run(state), "outcome"), "message"), "budget ran out at ");
}

static void without_a_heap_requests_to_the_system_count(void **state)
{
    size_t size;
    const char *bytes = file_contents(image_path("subject-dos-l.exe"), &size);
    assert_int_equal(run_emu16("run", "--allocator=none", "--json", "r.json",
                               scratch_file("bare.exe", bytes, size))
                         .status,
                     3);
    const json_t *run = load_run(state);
    assert_true(json_is_false(member(run, "sees_malloc")));
    assert_true(number(member(run, "totals"), "peak_live_bytes") >= 3000 + 1000 + 4096);
}

static void a_replay_names_each_blocks_line(void **state)
{
    const char *trace =
        scratch_text("t.trace", "a 1 100\na 2 3000\n\nr 1 200\nf 2\na 3 700000\nf 3\n");
    const command_result result = run_emu16("replay", "--json", "r.json", trace);
    const json_t *run = load_run(state);
    const json_t *totals = member(run, "totals");
    assert_string_equal(text(run, "heap"), "fast");
    assert_int_equal(number(totals, "peak_live_bytes"), 3200);
    assert_int_equal(number(totals, "failures"), 1);
    assert_contains(result.out,
                    formatted("%lld at peak (bytes", number(totals, "peak_held_bytes")));

    json_int_t line = 0;
    const json_t *segment;
    const json_t *block;
    EACH(segment, member(frame_labelled(run, "end"), "segments"))
    EACH(block, member(segment, "blocks"))
    line = line * 10 + column(block, 3);
    assert_int_equal(line, 4);
    assert_int_equal(number(totals, "operations"), 6); /* the last one does nothing */
}

static void compare_has_a_run_for_each_heap(void **state)
{
    const command_result result =
        run_emu16("compare", "--json", "r.json", trace_of_many_blocks(100));
    assert_int_equal(result.status, 0);
    const json_t *runs = load_runs(state);
    const json_t *run;
    assert_true(json_array_size(runs) > 1);
    EACH(run, runs)
    {
        assert_contains(result.out, formatted("\n%s ", text(run, "heap")));
        assert_int_equal(number(member(run, "totals"), "operations"), 200);
        assert_true(number(frame_labelled(run, "peak"), "held_bytes") > 0);
    }
}

static void a_large_run_is_coarsened_to_fit(void **state)
{
    const char *trace = trace_of_many_blocks(40000);
    assert_int_equal(run_emu16("replay", "--target", "win16", "--html", "r.html", trace).status, 0);
    size_t size;
    const char *page = file_contents(scratch_path("r.html"), &size);
    assert_true(size < 5000000);

    const char *data = strstr(page, "{\"format\"");
    scratch_file("r.json", data, (size_t)(strstr(data, "</script>") - data));
    const json_t *run = load_run(state);
    assert_true(json_array_size(member(run, "frames")) >= 24);
    assert_true(json_array_size(member(run, "timeline")) <= 1026);
    assert_non_null(strstr(data, "\"groups\":[["));
}

static void names_stay_text_and_the_page_loads_nothing(void **state)
{
    assert_int_equal(
        run_emu16("run", "--json", "r.json", "--html", "r.html", program_with_markup()).status, 3);
    site_in(load_run(state), 1, MARKUP);
    const char *page = file_contents(scratch_path("r.html"), NULL);
    assert_contains(page, "\\u003c/script>\\u003cimg");
    assert_null(strstr(page, "<img"));
    assert_null(strstr(page, "<b>"));
    assert_null(strstr(page, "innerHTML"));
    assert_contains(page, "default-src 'none'");
}

static const char *function_at(const json_t *finding, const char *stack, size_t depth)
{
    return text(json_array_get(member(finding, stack), depth), "function");
}

static void the_checkers_findings_are_listed(void **state)
{
    const char *bugs = image_path("bugs-dos-l.exe");
    assert_int_equal(
        run_emu16("run", "--check", "--json", "r.json", bugs, "use_after_free", "bug").status, 123);
    const json_t *check = member(load_run(state), "check");
    const json_t *finding = json_array_get(member(check, "findings"), 0);
    assert_int_equal(number(check, "errors"), 1);
    assert_string_equal(text(finding, "kind"), "use-after-free");
    assert_true(json_is_true(member(finding, "is_error")));
    assert_string_equal(function_at(finding, "stack", 0), "use_after_free");
    assert_string_equal(function_at(finding, "freed", 1), "use_after_free");
    assert_string_equal(function_at(finding, "allocated", 1), "use_after_free");

    assert_int_equal(run_emu16("run", "--json", "r.json", bugs, "use_after_free", "bug").status, 0);
    assert_true(json_is_null(member(load_run(state), "check")));
}

static void a_page_shows_the_first_findings_and_the_json_all(void **state)
{
    static const char start[] = "\x31\xC0\x8E\xC0"; /* xor ax, ax; mov es, ax */
    static const char write[] = "\x26\xA2\x10\x00"; /* mov es:[10h], al */
    static const char end[] = "\xB4\x4C\xCD\x21";   /* mov ah, 4Ch; int 21h */
    char code[152][4];
    for (size_t i = 0; i < COUNT_OF(code); i++)
        memcpy(code[i], i == 0 ? start : i <= 150 ? write : end, sizeof code[i]);
    const char *program = scratch_file("nulls.com", code, sizeof code);
    assert_int_equal(
        run_emu16("run", "--check", "--json", "r.json", "--html", "r.html", program).status, 123);
    assert_int_equal(json_array_size(member(member(load_run(state), "check"), "findings")), 150);
    assert_non_null(strstr(file_contents(scratch_path("r.html"), NULL), "\"omitted\":50,"));
}

static void trials_of_failure_stay_out_of_the_report(void **state)
{
    const char *const programs[] = {DOS_SUBJECT, WIN16_SUBJECT};
    for (size_t i = 0; i < COUNT_OF(programs); i++) {
        const command_result result = run_emu16("run", "--memory", "640", "--fail-alloc", "each",
                                                "--json", "r.json", programs[i]);
        assert_contains(result.err, "tried 3 allocation sites");
        const json_t *run = load_run(state);
        assert_int_equal(number(member(run, "totals"), "operations"), 60);
        assert_int_equal(count_from_site(frame_labelled(run, "end"), site_in(run, 1, "add_names")),
                         49);
    }
}

static void a_report_that_cannot_be_written_is_an_error(void **state)
{
    (void)state;
    const command_result result =
        run_emu16("run", "--html", "absent/r.html", image_path("subject-dos-l.exe"));
    assert_int_equal(result.status, 125);
    assert_contains(result.err, "cannot write absent/r.html");
}

/* ---- Through the C API ---- */

typedef void scene(emu16 *m);

static const json_t *report_on(void **state, const char *program, scene *play)
{
    emu16_error error;
    emu16 *m = emu16_create_fixture(&(emu16_options){.program = program}, &error);
    assert_non_null(m);
    const char *const own[] = {"take_from_pool=malloc", NULL};
    emu16_report *report = emu16_start_report(m, &(emu16_report_options){.allocators = own});
    assert_non_null(report);
    play(m);
    const char *path = scratch_path("r.json");
    assert_int_equal(emu16_save_reports(&report, 1, EMU16_REPORT_JSON, path, &error),
                     EMU16_BAD_ARGUMENT);
    emu16_end_report(report, EMU16_OK);
    emu16_destroy(m);
    assert_int_equal(emu16_save_reports(&report, 1, EMU16_REPORT_JSON, path, &error), EMU16_OK);
    emu16_free_report(report);
    return load_run(state);
}

#define CALL(...) emu16_assert_returns(emu16_call(__VA_ARGS__))

static void use_kernel(emu16 *m)
{
    const emu16_argument moveable = EMU16_U16(0x02);
    const uint16_t global = CALL(m, "GlobalAlloc", moveable, EMU16_U32(1000)).u16;
    const uint16_t local = CALL(m, "LocalAlloc", moveable, EMU16_U16(10)).u16;
    CALL(m, "GlobalReAlloc", EMU16_U16(global), EMU16_U32(2000), moveable);
    CALL(m, "GlobalReAlloc", EMU16_U16(global), EMU16_U32(0), EMU16_U16(0x180)); /* discardable */
    CALL(m, "LocalReAlloc", EMU16_U16(local), EMU16_U16(100), moveable);
    CALL(m, "LocalFree", EMU16_U16(CALL(m, "LocalAlloc", EMU16_U16(0), EMU16_U16(20)).u16));
    CALL(m, "GlobalFree", EMU16_U16(CALL(m, "GlobalAlloc", EMU16_U16(0), EMU16_U32(500)).u16));
}

static void global_and_local_blocks_are_followed_by_their_handles(void **state)
{
    const json_t *run = report_on(state, WIN16_SUBJECT, use_kernel);
    assert_int_equal(number(member(run, "totals"), "operations"), 8);
    assert_int_equal(number(member(run, "totals"), "peak_live_bytes"), 2000 + 100 + 500);
    assert_int_equal(number(member(run, "totals"), "live_bytes"), 2000 + 100);
    unsigned known = 0;
    for (size_t i = 0; i < json_array_size(member(run, "sites")); i++)
        known += count_from_site(frame_labelled(run, "end"), (json_int_t)i);
    assert_int_equal(known, 2);
}

static void use_pool(emu16 *m)
{
    for (int size = 10; size <= 30; size += 10)
        CALL(m, "take_from_pool", EMU16_U16(size));
}

static void blocks_of_an_unknown_heap_come_from_the_requests(void **state)
{
    const json_t *run = report_on(state, DOS_SUBJECT, use_pool);
    const json_t *segment;
    EACH(segment, member(frame_labelled(run, "end"), "segments"))
    if (strcmp(text(segment, "heap"), "unknown") == 0)
        break;
    assert_int_equal(number(segment, "used"), 60);
    assert_int_equal(json_array_size(member(segment, "blocks")), 3);
}

static void use_most_selectors(emu16 *m)
{
    for (int i = 0; i < 6000; i++)
        CALL(m, "GlobalAlloc", EMU16_U16(0), EMU16_U32(32));
}

static void thousands_of_segments_are_joined_but_all_counted(void **state)
{
    const json_t *run = report_on(state, WIN16_SUBJECT, use_most_selectors);
    const json_t *frame;
    const json_t *segment;
    json_int_t most = 0;
    EACH(frame, member(run, "frames"))
    {
        json_int_t selectors = 0;
        EACH(segment, member(frame, "segments"))
        {
            selectors += number(segment, "selectors");
            most = number(segment, "count") > most ? number(segment, "count") : most;
        }
        assert_int_equal(selectors, number(frame, "selectors"));
    }
    assert_true(most > 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(a_programs_peak_is_shared_out_by_call_site, forget),
        cmocka_unit_test_teardown(a_fault_is_reported_too, forget),
        cmocka_unit_test_teardown(a_runaway_is_reported_with_its_place, forget),
        cmocka_unit_test_teardown(without_a_heap_requests_to_the_system_count, forget),
        cmocka_unit_test_teardown(a_replay_names_each_blocks_line, forget),
        cmocka_unit_test_teardown(compare_has_a_run_for_each_heap, forget),
        cmocka_unit_test_teardown(a_large_run_is_coarsened_to_fit, forget),
        cmocka_unit_test_teardown(names_stay_text_and_the_page_loads_nothing, forget),
        cmocka_unit_test_teardown(global_and_local_blocks_are_followed_by_their_handles, forget),
        cmocka_unit_test_teardown(blocks_of_an_unknown_heap_come_from_the_requests, forget),
        cmocka_unit_test_teardown(thousands_of_segments_are_joined_but_all_counted, forget),
        cmocka_unit_test_teardown(the_checkers_findings_are_listed, forget),
        cmocka_unit_test_teardown(a_page_shows_the_first_findings_and_the_json_all, forget),
        cmocka_unit_test_teardown(trials_of_failure_stay_out_of_the_report, forget),
        cmocka_unit_test(a_report_that_cannot_be_written_is_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
